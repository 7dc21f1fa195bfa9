//! The events that can be sampled, under perf's names.

pub(crate) mod counters;
mod nearest;

use std::fmt;
use std::str::FromStr;

pub(crate) use nearest::nearest;
use perf_event_open::event::hw::Hardware;
use perf_event_open::event::sw::Software;

use crate::Rate;

/// An event as perf spells it: `cpu-clock`, `cycles:u`, `page-faults/period=10/`, `block:block_rq_issue`. The calls of
/// a function are `uprobe:BINARY:FUNCTION`.
#[derive(Clone, Debug)]
pub struct Event {
    /// Without its rate.
    name: String,
    rate: Option<Rate>,
    pub(crate) counter: Counted,
    pub(crate) in_user: bool,
    pub(crate) in_kernel: bool,
    /// How many `p`s follow the name. `P` asks for whatever the machine can do, and gets the safest.
    pub(crate) precision: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Counted {
    Software(Software),
    Hardware(Hardware),
    Traced(Traced),
}

#[derive(Clone, Debug)]
pub(crate) enum Traced {
    Tracepoint(String),
    Function { binary: String, function: String },
}

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
#[non_exhaustive]
pub struct UnknownEvent {
    problem: String,
}

impl Event {
    /// Whether its period is in nanoseconds.
    pub fn is_clock(&self) -> bool {
        matches!(self.counter, Counted::Software(Software::CpuClock | Software::TaskClock))
    }

    /// Whether the kernel counts it in software, and it comes in bursts that a low frequency misjudges.
    pub fn is_bursty(&self) -> bool {
        matches!(self.counter, Counted::Software(_)) && !self.is_clock()
    }

    /// Whether it is a tracepoint or a probe.
    pub fn is_traced(&self) -> bool {
        matches!(self.counter, Counted::Traced(_))
    }

    /// The rate that was written with its name, as in `cycles/freq=99/`. It is for the caller to apply.
    pub fn rate(&self) -> Option<Rate> {
        self.rate
    }

    /// As perf names it where the kernel may not be sampled: `cpu-clock:u`.
    pub(crate) fn name_in_user_space(&self) -> String {
        if !self.in_kernel || self.is_traced() {
            return self.name.clone();
        }
        let (name, modifiers) = self.name.split_once(':').unwrap_or((&self.name, ""));
        format!("{name}:u{}", modifiers.replace(['u', 'k'], ""))
    }

    pub(crate) fn is_probe(&self) -> bool {
        matches!(self.counter, Counted::Traced(Traced::Function { .. }))
    }

    pub(crate) fn is_tracepoint(&self) -> bool {
        matches!(self.counter, Counted::Traced(Traced::Tracepoint(_)))
    }

    /// Whether it never happens in user space.
    pub(crate) fn needs_kernel(&self) -> bool {
        let is_scheduling = matches!(self.counter, Counted::Software(Software::CtxSwitch | Software::CpuMigration));
        !self.in_user || is_scheduling || self.is_tracepoint()
    }

    /// `tracepoints` is asked only for suggestions.
    pub(crate) fn parse(text: &str, tracepoints: impl FnOnce() -> Vec<String>) -> Result<Self, UnknownEvent> {
        let parsed = split_rate(text).and_then(|(name, rate)| Ok(Self { rate, ..Self::named(&name, tracepoints)? }));
        parsed.map_err(|problem| UnknownEvent { problem })
    }

    fn plain(name: &str, counter: Counted) -> Self {
        Self { name: name.to_owned(), rate: None, counter, in_user: true, in_kernel: true, precision: 0 }
    }

    fn named(text: &str, tracepoints: impl FnOnce() -> Vec<String>) -> Result<Self, String> {
        let (name, rest) = text.split_once(':').unwrap_or((text, ""));
        if let Some(counter) = counters::named(name) {
            if !rest.chars().all(|modifier| "ukpP".contains(modifier)) {
                return Err("no such event. The modifiers are :u, :k, :p and :P".to_owned());
            }
            let (user, kernel, precision) = (rest.contains('u'), rest.contains('k'), rest.matches('p').count());
            let (in_user, in_kernel) = (user || !kernel, kernel || !user);
            return Ok(Self { in_user, in_kernel, precision, ..Self::plain(text, counter) });
        }
        if let Some(advice) = with_perf(name, rest) {
            return Err(advice);
        }
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let traced = match rest.split_once(':') {
            Some((binary, function)) if name == "uprobe" && !binary.is_empty() && !function.is_empty() => {
                Traced::Function { binary: binary.to_owned(), function: function.to_owned() }
            }
            _ if name == "uprobe" => return Err("write uprobe:BINARY:FUNCTION, such as uprobe:libc:malloc".to_owned()),
            None if is_word(name) && is_word(rest) => Traced::Tracepoint(text.to_owned()),
            _ => return Err(format!("no such event. {}", nearest(text, &tracepoints()))),
        };
        Ok(Self::plain(text, Counted::Traced(traced)))
    }
}

impl Default for Event {
    fn default() -> Self {
        Self::plain("cpu-clock", Counted::Software(Software::CpuClock))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl FromStr for Event {
    type Err = UnknownEvent;

    fn from_str(text: &str) -> Result<Self, UnknownEvent> {
        Self::parse(text, Vec::new)
    }
}

/// For the probes that prof does not set.
fn with_perf(kind: &str, place: &str) -> Option<String> {
    let (binary, function) = place.split_once(':').unwrap_or(("BINARY", place));
    let (what, definition, event) = match kind {
        "kprobe" => ("kernel functions", function.to_owned(), format!("probe:{function}")),
        "kretprobe" => ("kernel functions", format!("{function}%return"), format!("probe:{function}__return")),
        "uretprobe" => ("returns", format!("-x {binary} {function}%return"), format!("'probe_*:{function}__return'")),
        "usdt" => ("USDT markers", format!("-x {binary} %{function}"), "'sdt_*:*'".to_owned()),
        _ => return None,
    };
    Some(format!(
        "prof does not probe {what}. perf does, and prof reads its file: \
         perf probe {definition} && perf record -a -g -e {event} -- sleep 10 && prof report perf.data"
    ))
}

/// `cycles/freq=99/u` is `cycles:u` at 99 Hz.
fn split_rate(text: &str) -> Result<(String, Option<Rate>), String> {
    let terms = [("/freq=", Rate::Frequency as fn(u64) -> Rate), ("/period=", Rate::Period)];
    let Some(((name, rest), rate)) = terms.into_iter().find_map(|(term, rate)| Some((text.rsplit_once(term)?, rate)))
    else {
        return Ok((text.to_owned(), None));
    };
    let (number, modifiers) = rest.split_once('/').unwrap_or((rest, ""));
    let number = number.parse().ok().filter(|number| (1..1 << 63).contains(number));
    let number = number.ok_or("write a whole number above zero, as in cycles/freq=99/ or page-faults/period=10/")?;
    let modifiers = modifiers.trim_start_matches(':');
    Ok((if modifiers.is_empty() { name.to_owned() } else { format!("{name}:{modifiers}") }, Some(rate(number))))
}

#[cfg(test)]
mod tests {
    use perf_event_open::event::hw::{Op, OpResult, Type};

    use super::*;

    #[test]
    fn reads_names_and_modifiers() {
        let event: Event = "L1-dcache-load-misses:upp".parse().unwrap();
        assert!(matches!(event.counter, Counted::Hardware(Hardware::Cache(Type::L1d, Op::Read, OpResult::Miss))));
        assert_eq!((event.in_user, event.in_kernel, event.precision), (true, false, 2));
        for (name, in_user_space) in
            [("cpu-clock", "cpu-clock:u"), ("cycles:ukp", "cycles:up"), ("cycles:u", "cycles:u")]
        {
            assert_eq!(name.parse::<Event>().unwrap().name_in_user_space(), in_user_space);
        }
        assert!("cs".parse::<Event>().unwrap().needs_kernel());
        assert!("sched:sched_switch".parse::<Event>().unwrap().is_tracepoint());
        assert!(counters::names().iter().all(|name| name.parse::<Event>().is_ok()));
        for wrong in ["cycles:x", "cycles/freq=0/", "uprobe:libc", "../a:b", "a:b:c", ""] {
            assert!(wrong.parse::<Event>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn reads_rates() {
        let read = |text: &str| text.parse::<Event>().map(|event| (event.to_string(), event.rate())).unwrap();
        assert_eq!(read("cycles/freq=99/u"), ("cycles:u".to_owned(), Some(Rate::Frequency(99))));
        assert_eq!(read("uprobe:/a/b:c::d/period=5/"), ("uprobe:/a/b:c::d".to_owned(), Some(Rate::Period(5))));
    }
}
