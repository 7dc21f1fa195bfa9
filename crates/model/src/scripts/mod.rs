//! Source files that are part of a function's name, as in `index (views.py)`, whichever language it is in.
//!
//! The part in parentheses is the file's label: the end of its path. `labels` makes it long enough to tell the file
//! from all others, and `moves` finds the same file under another path in another recording.

mod labels;
mod moves;

use foldhash::HashMap;
pub use labels::tell_scripts_apart;
pub(crate) use moves::{Certainty, Scripts};

use crate::{FrameId, Profile, StrId, Symbol};

/// Far above any real name or path. It bounds the text that a small file can make us write.
const LONGEST_TEXT: usize = 1024;

/// Gives each script one name in both profiles, also where a program was run from two different folders.
pub fn match_scripts(before: &mut Profile, after: &mut Profile) {
    let moved = Scripts::of(after).absorb(Scripts::of(before), Certainty::Likely);
    move_scripts(before, &moved);
    tell_scripts_apart(&mut [before, after]);
}

/// Replaces the paths that are keys of `moved`.
pub(crate) fn move_scripts(profile: &mut Profile, moved: &HashMap<String, String>) {
    respell(profile, |script| {
        let path = moved.get(script.path)?;
        let label = if ends_with(path, script.label) { script.label } else { base_name(path) };
        Some((label.to_owned(), path.clone()))
    });
}

/// A function whose name ends with the label of its file.
#[derive(Clone, Copy)]
struct Script<'a> {
    function: &'a str,
    label: &'a str,
    path: &'a str,
}

impl<'a> Script<'a> {
    fn of(symbol: &Symbol, profile: &'a Profile) -> Option<Self> {
        let (name, path) = (profile[symbol.name].strip_suffix(')')?, &profile[symbol.file?]);
        let openings = name.match_indices(" (").take_while(|_| name.len().max(path.len()) <= LONGEST_TEXT);
        let mut splits = openings.map(|(at, opening)| (&name[..at], &name[at + opening.len()..]));
        splits.find(|(_, label)| ends_with(path, label)).map(|(function, label)| Self { function, label, path })
    }

    fn all(profile: &'a Profile) -> impl Iterator<Item = Self> {
        profile.frames().flat_map(|(frame, _)| profile.symbols(frame)).filter_map(|symbol| Self::of(symbol, profile))
    }
}

/// `change` gives a script's new label and path, or nothing to keep them.
fn respell(profile: &mut Profile, change: impl Fn(Script<'_>) -> Option<(String, String)>) {
    type NameAndFile = (StrId, Option<StrId>);
    let mut known: HashMap<NameAndFile, Option<(StrId, StrId)>> = HashMap::default();
    for frame in (0..profile.tables.frames.len()).map(FrameId::at) {
        for index in profile[frame].symbols.clone().map(|index| index as usize) {
            let symbol = profile.tables.symbols[index];
            let Some(script) = Script::of(&symbol, profile) else { continue };
            let texts = (!known.contains_key(&(symbol.name, symbol.file)))
                .then(|| change(script).map(|(label, path)| (format!("{} ({label})", script.function), path)));
            let intern = || texts.flatten().map(|(name, path)| (profile.intern(&name), profile.intern(&path)));
            if let Some((name, file)) = *known.entry((symbol.name, symbol.file)).or_insert_with(intern) {
                profile.tables_mut().symbols[index] = Symbol { name, file: Some(file), ..symbol };
            }
        }
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// By whole components.
fn ends_with(path: &str, end: &str) -> bool {
    path.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

/// How many components two paths end with alike.
fn shared_depth(one: &str, other: &str) -> usize {
    one.rsplit('/').zip(other.rsplit('/')).take_while(|(one, other)| one == other).count()
}

/// The last `depth` components, or all that there are.
fn end_of(path: &str, depth: usize) -> &str {
    let slash = depth.checked_sub(1).and_then(|skipped| path.rmatch_indices('/').nth(skipped));
    slash.map_or(path, |(at, _)| &path[at + 1..])
}
