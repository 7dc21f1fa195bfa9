//! Defines uprobes. A definition does nothing until a perf event is opened on it, and then only to that event's tasks.
//!
//! `perf_event_open` can make a uprobe without tracefs, but not one that children inherit: each fork would read the
//! path from the target's memory, at prof's address, and fail.
//!
//! Each definition has one site, so the kernel refuses to remove it while it is in use. With several, many kernels free
//! all but the last before they check, and crash later.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::{Mutex, PoisonError};

use perf_event_open::config::{Cpu, OnExecve, Opts, Proc};
use perf_event_open::count::Counter;
use perf_event_open::event::tp::Tracepoint;

use super::Tracefs;
use super::janitor::{DIGITS, Janitor};
use crate::machine;

pub(super) const GROUP_PREFIX: &str = "prof_";

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub file: &'a File,
    pub offset: u64,
}

/// Gives the site of this index its BPF program through an event, and returns the link between them if there is one.
pub(crate) type Equip<'a> = &'a (dyn Fn(usize, &Counter) -> io::Result<Option<OwnedFd>> + Sync);

/// All that one recording defines.
pub(crate) struct Probes {
    tracefs: Tracefs,
    definitions: File,
    janitor: Janitor,
    group: String,
    count: Mutex<usize>,
}

impl Probes {
    /// Errors are clauses with their fix.
    pub(crate) fn new() -> Result<Self, String> {
        let tracefs = Tracefs::open()?;
        let definitions = definitions(&tracefs)?;
        // Under the lock, every definition of a running prof has an event.
        let _ = locked(&tracefs).map(|_lock| sweep(&tracefs.defined_probes(), &definitions));
        // A process id alone is not unique among containers.
        let group = format!("{GROUP_PREFIX}{}_{:x}", std::process::id(), machine::now());
        machine::raise_descriptor_limit();
        let janitor = Janitor::start(&definitions, &format!("{group}/{group}_"));
        let janitor = janitor.map_err(|error| format!("cannot start a process: {error}"))?;
        Ok(Self { tracefs, definitions, janitor, group, count: Mutex::new(0) })
    }

    pub(crate) fn obstacle() -> Option<String> {
        Tracefs::open().and_then(|tracefs| definitions(&tracefs)).err()
    }

    /// Gives the id of each site's tracepoint. Its program runs wherever any event has set the breakpoint.
    pub(crate) fn define(&self, sites: &[Site<'_>], equip: Equip<'_>) -> Result<Vec<u64>, String> {
        let define_all = || {
            let (mut count, _lock) =
                (self.count.lock().unwrap_or_else(PoisonError::into_inner), locked(&self.tracefs)?);
            let define = |(index, site)| {
                let id = self.write(*count, site)?;
                *count += 1;
                self.hold(id, |holder| equip(index, holder)).map(|()| id)
            };
            sites.iter().enumerate().map(define).collect::<io::Result<_>>()
        };
        // The events that hold the probes belong to a thread that then exits, so they put breakpoints into no process.
        let defined = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, define_all)?;
            thread.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
        });
        defined.map_err(|error| format!("the kernel refuses the probe: {error}"))
    }

    pub(crate) fn hits(&self) -> u64 {
        self.tracefs.hits(&self.group)
    }

    pub(crate) fn close(&self) {
        self.janitor.dismiss();
    }

    fn write(&self, number: usize, Site { file, offset }: &Site<'_>) -> io::Result<u64> {
        // The kernel lists hits by the event's name alone.
        let (group, event) = (&self.group, format!("{}_{number:0DIGITS$}", self.group));
        // This path leads to the very file, even if it was deleted or is in a container.
        let line = format!("p:{group}/{event} /proc/self/fd/{}:{offset:#x}\n", file.as_raw_fd());
        (&self.definitions).write_all(line.as_bytes())?;
        self.tracefs.id(&format!("{group}:{event}")).ok_or(io::ErrorKind::NotFound.into())
    }

    /// The holder is not inherited: from Linux 6.10 on, each copy would take the program off the probe as its task exits.
    fn hold(&self, id: u64, equip: impl FnOnce(&Counter) -> io::Result<Option<OwnedFd>>) -> io::Result<()> {
        let dormant = Opts { on_execve: Some(OnExecve::Enable), ..Opts::default() };
        let holder = Counter::new(Tracepoint { id }, (Proc::CURRENT, Cpu::ALL), dormant)?;
        let link = equip(&holder)?;
        link.iter().map(AsFd::as_fd).chain([holder.file().as_fd()]).try_for_each(|it| self.janitor.hold(it))
    }
}

fn definitions(tracefs: &Tracefs) -> Result<File, String> {
    tracefs.probe_definitions().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "this kernel has no uprobes. Boot one built with CONFIG_UPROBE_EVENTS".into(),
        _ => format!("tracefs takes no probe from this user: {error}. Use sudo"),
    })
}

/// Until the file is closed.
fn locked(tracefs: &Tracefs) -> io::Result<File> {
    tracefs.probe_definitions().and_then(|file| file.lock().map(|()| file))
}

/// Removes what a prof left that was killed together with its janitor.
fn sweep(listing: &str, mut definitions: impl Write) {
    let mut groups = BTreeMap::<&str, BTreeMap<&str, usize>>::new();
    for name in listing.lines().filter_map(|line| line.split(' ').next()?.get(2..)) {
        if let Some((group, event)) = name.split_once('/').filter(|(group, _)| is_ours(group)) {
            *groups.entry(group).or_default().entry(event).or_default() += 1;
        }
    }
    for (group, events) in groups {
        // One that is in use shows that the whole group has an owner.
        let mut harmless = events.into_iter().filter(|&(_, sites)| sites == 1);
        let _ = harmless.try_for_each(|(event, _)| definitions.write_all(format!("-:{group}/{event}\n").as_bytes()));
    }
}

fn is_ours(group: &str) -> bool {
    let parts = group.strip_prefix(GROUP_PREFIX).and_then(|rest| rest.split_once('_'));
    parts.is_some_and(|(pid, time)| pid.parse::<u32>().is_ok() && u64::from_str_radix(time, 16).is_ok())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sweep_touches_neither_others_probes_nor_one_with_several_sites() {
        let listing = "p:prof_7_1f/site000000 /a:0x1\n\
                       p:prof_8_2e/probe1 /a:0x1\n\
                       p:prof_8_2e/probe1 /a:0x2\n\
                       p:probe_libc/malloc /a:0x3\n\
                       p:prof_of_mine/free /a:0x4\n";
        let mut written = Vec::new();
        super::sweep(listing, &mut written);
        assert_eq!(written, b"-:prof_7_1f/site000000\n");
    }
}
