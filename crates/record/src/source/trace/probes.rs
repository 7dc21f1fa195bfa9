//! Defines uprobes. A definition does nothing until a perf event is opened on it, and then only to that event's tasks.
//!
//! `perf_event_open` can make a uprobe without tracefs, but not one that children inherit: each fork would read the
//! path from the target's memory, at prof's address, and fail.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

use perf_event_open::config::{OnExecve, Opts, Target};
use perf_event_open::count::Counter;
use perf_event_open::event::tp::Tracepoint;

use super::Tracefs;
use super::janitor::Janitor;
use crate::machine;

pub(super) const GROUP_PREFIX: &str = "prof_";

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub file: &'a File,
    pub offset: u64,
}

pub(crate) struct Probes {
    tracefs: Tracefs,
    definitions: File,
    janitor: Janitor,
    group: String,
    count: usize,
}

impl Probes {
    /// Errors are clauses with their fix.
    pub(crate) fn new() -> Result<Self, String> {
        let tracefs = Tracefs::open()?;
        let definitions = definitions(&tracefs)?;
        let janitor = Janitor::start(&definitions).map_err(|error| format!("cannot start a process: {error}"))?;
        // A process id alone is not unique among containers.
        let group = format!("{GROUP_PREFIX}{}_{:x}", std::process::id(), machine::now());
        Ok(Self { tracefs, definitions, janitor, group, count: 0 })
    }

    pub(crate) fn obstacle() -> Option<String> {
        Tracefs::open().and_then(|tracefs| definitions(&tracefs)).err()
    }

    /// One event for the calls of all these functions.
    pub(crate) fn at_entries(&mut self, sites: &[Site<'_>]) -> Result<u64, String> {
        self.define('p', sites)
    }

    pub(crate) fn at_returns(&mut self, sites: &[Site<'_>]) -> Result<u64, String> {
        self.define('r', sites)
    }

    fn define(&mut self, kind: char, sites: &[Site<'_>]) -> Result<u64, String> {
        self.count += 1;
        let (group, event) = (&self.group, format!("probe{}", self.count));
        let refused = |error| format!("the kernel refuses the probe: {error}");
        self.janitor.will_write(&format!("-:{group}/{event}")).map_err(refused)?;
        for Site { file, offset } in sites {
            // This path leads to the very file, even if it was deleted or is in a container.
            let line = format!("{kind}:{group}/{event} /proc/self/fd/{}:{offset:#x}\n", file.as_raw_fd());
            self.definitions.write_all(line.as_bytes()).map_err(refused)?;
        }
        self.tracefs.id(&format!("{group}:{event}")).ok_or_else(|| refused(io::ErrorKind::NotFound.into()))
    }
}

fn definitions(tracefs: &Tracefs) -> Result<File, String> {
    tracefs.probe_definitions().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "this kernel has no uprobes. Boot one built with CONFIG_UPROBE_EVENTS".into(),
        _ => format!("tracefs takes no probe from this user: {error}. Use sudo"),
    })
}

/// An event through which to give a probe its BPF program, which then runs wherever any event has set the breakpoint.
///
/// It is not inherited: from Linux 6.10 on, each copy would take the program off the probe as its task exits.
/// `on_execve` must be that of the others, since a process's first event decides whether breakpoints are set at once.
pub(crate) fn program_holder(id: u64, target: Target, on_execve: Option<OnExecve>) -> io::Result<Counter> {
    Counter::new(Tracepoint { id }, target, Opts { on_execve, ..Opts::default() })
}
