//! Spots two builds of which only one can show inlined functions.

use foldhash::{HashMap, HashSet};
use prof_model::Profile;

/// Whether some function has inlined frames on one side, and on the other comes from a build of the same file that
/// has no debug information. A file that only one side has may be the other's under a new name.
pub fn differ_in_inlining(before: &Profile, after: &Profile) -> bool {
    let (before, after) = (files(before), files(after));
    lacks_what_is_in(&before, &after) || lacks_what_is_in(&after, &before)
}

#[derive(Default)]
struct File<'a> {
    has_details: bool,
    functions: HashSet<&'a str>,
    /// The functions into which others were inlined.
    hosts: HashSet<&'a str>,
}

/// By their names.
type Files<'a> = HashMap<&'a str, File<'a>>;

fn files(profile: &Profile) -> Files<'_> {
    let mut files = Files::default();
    for (frame, _) in profile.frames() {
        let (Some(module), [function, inlined @ ..]) = (profile[frame].module, profile.symbols(frame)) else {
            continue;
        };
        let file = files.entry(&profile[profile[module].label]).or_default();
        file.has_details |= !inlined.is_empty() || function.line.is_some();
        file.functions.insert(&profile[function.name]);
        file.hosts.extend((!inlined.is_empty()).then(|| &profile[function.name]));
    }
    files
}

fn lacks_what_is_in(own: &Files<'_>, other: &Files<'_>) -> bool {
    let renamed = other.iter().filter(|(name, _)| !own.contains_key(*name));
    let renamed_hosts: HashSet<&str> = renamed.flat_map(|(_, file)| &file.hosts).copied().collect();
    own.iter()
        .filter(|(_, file)| !file.has_details)
        .any(|(name, file)| !file.functions.is_disjoint(other.get(name).map_or(&renamed_hosts, |twin| &twin.hosts)))
}
