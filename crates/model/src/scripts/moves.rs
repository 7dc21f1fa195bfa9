//! Finds the same files in two recordings of a program that ran from different folders, as two releases do.
//!
//! `1/billing/views.py` is `2/billing/views.py`, but `billing/views.py` is not `search/views.py`, even if each
//! recording has only one of them. So files are never matched one by one: there must be evidence that a folder moved.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Bound;

use foldhash::{HashMap, HashSet};

use super::{Script, base_name, end_of, shared_depth};
use crate::{FrameId, Profile};

/// The program, its packages and the standard library may each have moved.
const MOST_MOVES: usize = 8;
const MOST_CANDIDATES: usize = 64;
/// A name that more files have, such as `__init__.py`, is no evidence.
const MOST_NAMESAKES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Certainty {
    /// A comparison is of one program, so a folder has moved unless something speaks against that.
    Likely,
    /// A sum may be of many programs, and cannot be taken apart again.
    Evident,
}

/// Those of some recordings, by where they would be had no folder moved.
#[derive(Debug, Default)]
pub(crate) struct Scripts(BTreeMap<String, File>);

#[derive(Debug, Default)]
struct File {
    /// Where it was first seen.
    path: String,
    functions: HashSet<String>,
    /// No other script calls one of its functions.
    is_entry: bool,
}

/// Two folders, each empty or with a slash at its end, and the files that both have below them.
struct Move<'a> {
    from: &'a str,
    to: &'a str,
    files: Vec<&'a str>,
}

impl Scripts {
    pub(crate) fn of(profile: &Profile) -> Self {
        let scripts_of = |frame| profile.symbols(frame).iter().filter_map(|symbol| Script::of(symbol, profile));
        let is_script: Vec<bool> = profile.frames().map(|(frame, _)| scripts_of(frame).next().is_some()).collect();
        if !is_script.contains(&true) {
            return Self::default();
        }
        let (mut is_in_script, mut entries) = (Vec::<bool>::new(), HashSet::<FrameId>::default());
        for (_, stack) in profile.stacks() {
            let is_called = stack.parent.is_some_and(|parent| is_in_script[parent.index()]);
            entries.extend((!is_called && is_script[stack.frame.index()]).then_some(stack.frame));
            is_in_script.push(is_called || is_script[stack.frame.index()]);
        }
        let mut files: BTreeMap<&str, (HashSet<&str>, bool)> = BTreeMap::new();
        for (frame, _) in profile.frames() {
            for (depth, script) in scripts_of(frame).enumerate() {
                let (functions, is_entry) = files.entry(script.path).or_default();
                functions.insert(script.function);
                *is_entry |= depth == 0 && entries.contains(&frame);
            }
        }
        let own = |(path, (functions, is_entry)): (&str, (HashSet<&str>, bool))| {
            let functions = functions.into_iter().map(str::to_owned).collect();
            (path.to_owned(), File { path: path.to_owned(), functions, is_entry })
        };
        Self(files.into_iter().map(own).collect())
    }

    /// Adds the files of another recording. For each that is here under another path, gives that path by its own.
    pub(crate) fn absorb(&mut self, mut other: Self, certainty: Certainty) -> HashMap<String, String> {
        for _ in 0..MOST_MOVES {
            let mut moves = self.possible_moves(&other).into_iter().take(MOST_CANDIDATES);
            let Some(best) = moves.find(|it| it.is_credible(&other, self, certainty)) else { break };
            let (from, to) = (best.from.to_owned(), best.to.to_owned());
            let relocate = |(path, file): (String, File)| match path.strip_prefix(&from) {
                Some(rest) if !self.0.contains_key(&path) && is_below(&path, &from, &to) => {
                    (format!("{to}{rest}"), file)
                }
                _ => (path, file),
            };
            other.0 = other.0.into_iter().map(relocate).collect();
        }
        let mut moved = HashMap::default();
        for (place, file) in other.0 {
            let known = self.0.entry(place).or_insert_with(|| File { path: file.path.clone(), ..File::default() });
            known.functions.extend(file.functions);
            known.is_entry |= file.is_entry;
            moved.extend((known.path != file.path).then(|| (file.path, known.path.clone())));
        }
        moved
    }

    /// Pairs each file that only `other` has with the one, of those that are only here, whose path ends most like it.
    /// The move that explains the most pairs comes first.
    fn possible_moves<'a>(&'a self, other: &'a Self) -> Vec<Move<'a>> {
        let mut namesakes: HashMap<&str, [Vec<&str>; 2]> = HashMap::default();
        for path in other.0.keys().filter(|&path| !self.0.contains_key(path)) {
            namesakes.entry(base_name(path)).or_default()[0].push(path);
        }
        for path in self.0.keys() {
            if let Some([_, here]) = namesakes.get_mut(base_name(path)).filter(|_| !other.0.contains_key(path)) {
                here.push(path);
            }
        }
        let mut moves: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        for [there, here] in namesakes.values().filter(|sides| sides.iter().all(|it| it.len() <= MOST_NAMESAKES)) {
            for &from in there {
                let Some(to) = closest(from, here).filter(|to| closest(to, there) == Some(from)) else { continue };
                let file = end_of(from, shared_depth(from, to));
                let folder = |path: &'a str| &path[..path.len() - file.len()];
                moves.entry((folder(from), folder(to))).or_default().push(file);
            }
        }
        let mut moves = Vec::from_iter(moves.into_iter().map(|((from, to), files)| Move { from, to, files }));
        moves.sort_by_key(|it| Reverse(it.files.len()));
        moves
    }

    /// All paths below a folder.
    fn below<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a str> {
        let from_folder = self.0.range::<str, _>((Bound::Included(folder), Bound::Unbounded));
        from_folder.map(|(path, _)| path.as_str()).take_while(move |path| path.starts_with(folder))
    }
}

impl Move<'_> {
    fn is_credible(&self, source: &Scripts, target: &Scripts, certainty: Certainty) -> bool {
        let Self { from, to, .. } = *self;
        let has = |side: &Scripts, folder, other| side.below(folder).any(|path| is_below(path, folder, other));
        if has(target, from, to) || has(source, to, from) {
            return false;
        }
        let pair = |file| source.0.get(&format!("{from}{file}")).zip(target.0.get(&format!("{to}{file}")));
        let pairs: Vec<(&File, &File)> = self.files.iter().filter_map(pair).collect();
        let holds_program = self.files.iter().any(|file| file.contains('/'))
            || pairs.iter().any(|(old, new)| old.is_entry && new.is_entry);
        match certainty {
            Certainty::Likely => holds_program || !self.is_between_packages(source, target),
            Certainty::Evident => {
                holds_program && have_same_functions(&pairs) && !self.is_between_packages(source, target)
            }
        }
    }

    /// Whether both folders lie in one that has scripts of its own, and has not moved.
    fn is_between_packages(&self, source: &Scripts, target: &Scripts) -> bool {
        let shared = self.from.split_inclusive('/').zip(self.to.split_inclusive('/')).take_while(|(a, b)| a == b);
        let parent: String = shared.map(|(folder, _)| folder).collect();
        source.below(&parent).any(|path| !path[parent.len()..].contains('/') && target.0.contains_key(path))
    }
}

/// Two services may each have an `app.py`. Sampling misses functions, so three in four of the fewer are enough.
fn have_same_functions(pairs: &[(&File, &File)]) -> bool {
    let shared: usize = pairs.iter().map(|(old, new)| old.functions.intersection(&new.functions).count()).sum();
    let fewer: usize = pairs.iter().map(|(old, new)| old.functions.len().min(new.functions.len())).sum();
    4 * shared >= 3 * fewer
}

/// Of two folders that hold a path, the inner one counts. An empty folder holds the relative paths.
fn is_below(path: &str, folder: &str, other: &str) -> bool {
    let holds = |folder: &str| path.starts_with(folder) && !(folder.is_empty() && path.starts_with('/'));
    holds(folder) && !(holds(other) && other.len() > folder.len())
}

/// The candidate whose end is most like that of `path`, unless there is a tie.
fn closest<'a>(path: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let depth = candidates.iter().map(|candidate| shared_depth(path, candidate)).max()?;
    let mut best = candidates.iter().copied().filter(|candidate| shared_depth(path, candidate) == depth);
    best.next().filter(|_| best.next().is_none())
}
