//! The events of this machine.

use perf_event_open::config::{Cpu, Opts, Proc};
use perf_event_open::count::Counter;
use perf_event_open::event::tp::Tracepoint;

use crate::event::{Counted, Event, UnknownEvent, counters};
use crate::source::perf::Events;
use crate::source::trace::{Probes, Tracefs};
use crate::{Mode, Options, Rate, Target};

/// The events of one kind that this user can open here.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EventList {
    pub kind: &'static str,
    pub names: Vec<String>,
    /// Why there are none, and what to do about it.
    pub obstacle: Option<String>,
}

/// Opens events and closes them again. It samples nothing.
pub fn list_events() -> Vec<EventList> {
    let refusal = |name: &str| {
        let options = Options {
            mode: Mode::of(name.parse().unwrap_or_default(), Rate::Frequency(99)),
            ..Options::new(Target::Children)
        };
        Events::open(&options).err().map(|error| error.to_string())
    };
    let (software, hardware) = (counters::names().into_iter().filter_map(|name| name.parse::<Event>().ok()))
        .partition(|event| matches!(event.counter, Counted::Software(_)));
    let counted = |events: Vec<Event>| match refusal(&events[0].to_string()) {
        Some(obstacle) => Err(obstacle),
        None => Ok(events.into_iter().filter(opens).map(|event| event.to_string()).collect()),
    };
    let probes = Probes::obstacle().map_or_else(|| Ok(vec!["uprobe:BINARY:FUNCTION".to_owned()]), Err);
    let kinds = [
        ("software", counted(software)),
        ("hardware", counted(hardware)),
        ("tracepoint", tracepoints()),
        ("probe", probes),
    ];
    let list = |(kind, names): (_, Result<Vec<String>, String>)| EventList {
        kind,
        obstacle: names.as_ref().err().cloned(),
        names: names.unwrap_or_default(),
    };
    kinds.into_iter().map(list).collect()
}

fn opens(event: &Event) -> bool {
    let mut opts = Opts::default();
    (opts.exclude.kernel, opts.exclude.hv) = (!event.needs_kernel(), true);
    match &event.counter {
        Counted::Software(event) => Counter::new(event, (Proc::CURRENT, Cpu::ALL), opts).is_ok(),
        Counted::Hardware(event) => Counter::new(event, (Proc::CURRENT, Cpu::ALL), opts).is_ok(),
        _ => false,
    }
}

/// One stands for all: closing each takes the kernel tens of milliseconds.
fn tracepoints() -> Result<Vec<String>, String> {
    let tracefs = Tracefs::open()?;
    let id = tracefs.id("sched:sched_process_exit").ok_or("this user may not read tracefs. Use sudo")?;
    let opened = Counter::new(Tracepoint { id }, (Proc::CURRENT, Cpu::ALL), Opts::default());
    opened.map(|_| tracefs.tracepoints()).map_err(|error| format!("the kernel refuses them: {error}. Use sudo"))
}

/// Reads an event's name. The error for a wrong one has the nearest of this machine.
pub fn parse_event(text: &str) -> Result<Event, UnknownEvent> {
    Event::parse(text, || Tracefs::open().map(|tracefs| tracefs.tracepoints()).unwrap_or_default())
}
