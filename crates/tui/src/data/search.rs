//! Finds functions by a part of their name, or by a regular expression between slashes.

use prof_flame::outline::Outline;
use regex::RegexBuilder;

/// Next and previous go through this many matches, the widest.
const MOST_STOPS: usize = 100;

#[derive(Default)]
pub(crate) struct Matches {
    /// For each entry. It is empty without a search.
    entries: Vec<bool>,
    /// Of the stacks with a match anywhere.
    pub weight: f64,
    /// Nodes that match and lie inside no other match, the widest first.
    pub widest: Vec<u32>,
}

impl Matches {
    /// Case is ignored unless the text has a capital letter.
    pub(crate) fn of(outline: &Outline, text: &str) -> Self {
        if text.is_empty() {
            return Self::default();
        }
        let build =
            |pattern: &str| RegexBuilder::new(pattern).case_insensitive(!text.contains(char::is_uppercase)).build();
        let asked_for = text.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')).filter(|rest| !rest.is_empty());
        let pattern = asked_for.and_then(|pattern| build(pattern).ok()).or_else(|| build(&regex::escape(text)).ok());
        let is_match = |name: &str| pattern.as_ref().is_some_and(|pattern| pattern.is_match(name));
        Self::among(
            outline,
            outline.entries.iter().map(|entry| !entry.name.is_heading && is_match(&entry.name.text)).collect(),
        )
    }

    pub(crate) fn among(outline: &Outline, entries: Vec<bool>) -> Self {
        let weight_of = |node: &u32| outline.total[*node as usize][0];
        let mut widest: Vec<u32> = outline.outermost(|entry| entries[entry as usize]).collect();
        let weight = widest.iter().map(weight_of).fold(0.0, |sum, weight| sum + weight);
        let wider = |a: &u32, b: &u32| weight_of(b).total_cmp(&weight_of(a)).then(a.cmp(b));
        if widest.len() > MOST_STOPS {
            widest.select_nth_unstable_by(MOST_STOPS, wider);
            widest.truncate(MOST_STOPS);
        }
        widest.sort_by(wider);
        Self { entries, weight, widest }
    }

    pub(crate) fn has(&self, entry: u32) -> bool {
        self.entries.get(entry as usize) == Some(&true)
    }
}
