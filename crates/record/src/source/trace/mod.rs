//! Tracepoints, and probes on the functions of programs. perf events know both by a number that tracefs gives.

mod files;
mod janitor;
mod probes;
mod tracefs;

pub(crate) use files::{Candidate, files_of_target, own_files, standalone_program};
pub(crate) use probes::{Probes, Site, program_holder};
pub(crate) use tracefs::Tracefs;

use crate::event::{Counted, Traced, nearest};
use crate::{Error, Event, Options};

/// A name that stands for more is a template whose copies are best probed one by one.
const MOST_SITES: usize = 1024;

/// An event that can be opened for as long as this lives.
pub(crate) struct Trace {
    pub id: u64,
    probes: Option<Probes>,
}

impl Trace {
    /// `None` for an event that needs no tracefs.
    pub(crate) fn of(event: &Event, options: &Options) -> Result<Option<Self>, Error> {
        let resolved = match &event.counter {
            Counted::Traced(Traced::Tracepoint(name)) => tracepoint(name),
            Counted::Traced(Traced::Function { binary, function }) => probe(binary, function, options),
            _ => return Ok(None),
        };
        resolved.map(Some).map_err(|problem| Error::Untraceable { event: event.to_string(), problem })
    }

    pub(crate) fn is_probe(&self) -> bool {
        self.probes.is_some()
    }
}

fn tracepoint(name: &str) -> Result<Trace, String> {
    let tracefs = Tracefs::open()?;
    let missing = || format!("this kernel has no such tracepoint. {}", nearest(name, &tracefs.tracepoints()));
    Ok(Trace { id: tracefs.id(name).ok_or_else(missing)?, probes: None })
}

fn probe(binary: &str, function: &str, options: &Options) -> Result<Trace, String> {
    let candidate = files::named(binary, options)
        .ok_or_else(|| format!("no ELF program or library is called {binary}. Give its path"))?;
    let functions = candidate.functions(&options.debug_dirs);
    let path = candidate.path.display();
    let found = functions.spelled(function);
    if found.is_empty() {
        let fix = match &functions.resembling(function)[..] {
            [] if functions.is_stripped() => "It is stripped: install its debug file, or pass --debug-dir".to_owned(),
            [] => "If every call was inlined, probe a caller".to_owned(),
            names => format!("The nearest: {}", names.join(", ")),
        };
        return Err(format!("{path} has no function {function}. {fix}"));
    } else if found.iter().any(|entry| entry.is_resolver) {
        let names = functions.resembling(function).join(", ");
        return Err(format!(
            "{function} only chooses, once, the code for this CPU, so a probe would see no calls. Probe that code, \
             whose names come with the debug file{}{names}",
            if names.is_empty() { "" } else { ": " }
        ));
    } else if found.len() > MOST_SITES {
        return Err(format!("{} functions have that name, and {MOST_SITES} is the most. Probe a caller", found.len()));
    }
    let sites: Vec<Site<'_>> = found.iter().map(|entry| Site { file: &candidate.file, offset: entry.offset }).collect();
    let mut probes = Probes::new()?;
    Ok(Trace { id: probes.at_entries(&sites)?, probes: Some(probes) })
}
