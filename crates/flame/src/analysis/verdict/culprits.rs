//! The modules behind a fault.

use std::collections::BTreeMap;

use prof_model::{ModuleId, Profile};

use super::{NOTABLE_PERCENT, percent};

const MOST_MODULES_NAMED: usize = 3;

/// The causes worth telling, largest first. Where only their sum is notable, that is the largest.
pub(super) fn notable<K>(
    causes: BTreeMap<K, Culprits<'_>>,
    whole: f64,
) -> impl Iterator<Item = (K, f64, Culprits<'_>)> {
    let mut causes: Vec<_> =
        causes.into_iter().map(|(key, cause)| (key, percent(cause.weight(), whole), cause)).collect();
    causes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let sum: f64 = causes.iter().map(|cause| cause.1).sum();
    (causes.into_iter().enumerate())
        .filter(move |(rank, cause)| cause.1 > NOTABLE_PERCENT || (*rank == 0 && sum > NOTABLE_PERCENT))
        .map(|(_, cause)| cause)
}

/// The modules behind one fault, by file name, with the weight that each caused.
#[derive(Default)]
pub(super) struct Culprits<'a>(BTreeMap<&'a str, (f64, Option<ModuleId>)>);

impl<'a> Culprits<'a> {
    pub(super) fn add(&mut self, profile: &'a Profile, module: Option<ModuleId>, weight: f64) {
        let name = module.and_then(|module| profile[profile[module].path].rsplit('/').next()).unwrap_or("unknown code");
        self.0.entry(name).or_insert((0.0, module)).0 += weight;
    }

    fn weight(&self) -> f64 {
        self.0.values().map(|(weight, _)| weight).sum()
    }

    pub(super) fn worst(&self) -> Option<ModuleId> {
        self.0.values().max_by(|a, b| a.0.total_cmp(&b.0))?.1
    }

    /// The few that matter, worst first.
    pub(super) fn names(&self) -> String {
        let mut ranked: Vec<_> = self.0.iter().map(|(&name, &(weight, _))| (name, weight)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let least = ranked.first().map_or(0.0, |worst| worst.1 / 10.0);
        let mut names: Vec<&str> = ranked.iter().filter(|module| module.1 >= least).map(|module| module.0).collect();
        if names.len() > MOST_MODULES_NAMED {
            names.splice(MOST_MODULES_NAMED.., ["others"]);
        }
        match names.split_last() {
            Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
            _ => names.concat(),
        }
    }
}
