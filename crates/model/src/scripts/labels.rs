//! Adds folders to the labels of files that have one base name.

use foldhash::{HashMap, HashSet};

use super::{Script, base_name, end_of, respell, shared_depth};
use crate::{Language, Profile};

/// Makes `index (views.py)` into `index (billing/views.py)` if any of the profiles has another `views.py`.
///
/// A label never gets shorter, so a selection or an export keeps the names of the profile that it came from.
pub fn tell_scripts_apart(profiles: &mut [&mut Profile]) {
    let labels = labels_with_folders(profiles);
    for profile in profiles.iter_mut().filter(|_| !labels.is_empty()) {
        respell(profile, |script| Some((labels.get(script.path)?.clone(), script.path.to_owned())));
    }
}

/// By path.
fn labels_with_folders(profiles: &[&mut Profile]) -> HashMap<String, String> {
    let scripts = profiles.iter().flat_map(|profile| Script::all(profile));
    let (paths, mut in_use): (HashSet<&str>, HashSet<&str>) = scripts.map(|it| (it.path, it.label)).unzip();
    if paths.is_empty() {
        return HashMap::default();
    }
    // Text has labels and no paths.
    for profile in profiles {
        let in_text = profile.tables.symbols.iter().filter(|symbol| symbol.file.is_none());
        in_use.extend(in_text.filter_map(|symbol| Some(Language::of_spelling(&profile[symbol.name])?.1)));
    }
    // In this order, the paths that end most like one are its neighbours.
    let mut paths = Vec::from_iter(paths);
    paths.sort_unstable_by(|one, other| one.rsplit('/').cmp(other.rsplit('/')));
    let label = |(index, &path): (usize, &&str)| {
        let neighbours = [index.wrapping_sub(1), index + 1].into_iter().filter_map(|index| paths.get(index));
        let needed = 1 + neighbours.map(|other| shared_depth(path, other)).max().unwrap_or(0);
        let longer = (needed + 1..=path.split('/').count()).rev().map(|depth| end_of(path, depth));
        let label = longer.into_iter().find(|end| in_use.contains(end)).unwrap_or(end_of(path, needed));
        (label != base_name(path)).then(|| (path.to_owned(), label.to_owned()))
    };
    paths.iter().enumerate().filter_map(label).collect()
}
