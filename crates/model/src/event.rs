//! When two of perf's names mean the same event.

use std::borrow::Cow;

use crate::Run;

/// How the PMUs of a CPU with several kinds of core are named.
const CORE_PMUS: [&str; 6] = ["cpu_core", "cpu_atom", "cpu_lowpower", "armv8_", "armv9_", "apple_"];

/// The name of an event on any kind of core: `cycles:u` for `cpu_atom/cycles/u`. Other names stay.
pub fn event_name(perf_name: &str) -> Cow<'_, str> {
    let on_core = perf_name.split_once('/').filter(|(pmu, _)| CORE_PMUS.iter().any(|core| pmu.starts_with(core)));
    match on_core.and_then(|(_, rest)| rest.rsplit_once('/')) {
        Some((event, "")) => Cow::Borrowed(event),
        Some((event, modifiers)) => Cow::Owned(format!("{event}:{}", modifiers.trim_start_matches(':'))),
        None => Cow::Borrowed(perf_name),
    }
}

/// Whether a user who asks for `wanted` means this event. They may leave out its PMU, terms and modifiers.
pub fn event_matches(perf_name: &str, wanted: &str) -> bool {
    let name = event_name(perf_name);
    [perf_name, &name, bare(&name)].contains(&wanted)
}

/// `cycles` for `cycles:ppp` and `cycles/period=9/`. The second half of `sched:sched_switch` stays.
pub(crate) fn bare(event: &str) -> &str {
    let is_modifiers = |text: &str| text.chars().all(|c| "ukhIGHpPSDWe".contains(c));
    match (event.split_once('/'), event.rsplit_once(':')) {
        (Some((name, terms)), _) if ["period=", "freq=", "call-graph="].iter().any(|t| terms.starts_with(t)) => name,
        (_, Some((name, modifiers))) if is_modifiers(modifiers) => name,
        _ => event,
    }
}

impl Run {
    /// Whether only user space was sampled, as by `cpu-clock:u`.
    pub fn lacks_kernel(&self) -> bool {
        leaves_out(&self.event, 'k')
    }

    /// Whether only the kernel was sampled.
    pub fn lacks_user_space(&self) -> bool {
        leaves_out(&self.event, 'u')
    }
}

fn leaves_out(event: &str, space: char) -> bool {
    let modifiers = event[bare(event).len()..].rsplit(['/', ':']).next().unwrap_or_default();
    modifiers.contains(['u', 'k']) && !modifiers.contains(space)
}

#[cfg(test)]
mod tests {
    use super::{event_matches, event_name, leaves_out};

    #[test]
    fn modifiers_tell_what_is_left_out() {
        let events =
            ["cpu-clock", "cycles:P", "cycles:uk", "cycles:ppu", "cpu-clock/freq=9/u", "cycles:k", "block:unplug"];
        assert_eq!(events.map(|event| leaves_out(event, 'k')), [false, false, false, true, true, false, false]);
    }

    #[test]
    fn the_kinds_of_core_share_a_name() {
        assert_eq!(event_name("cpu_atom/cycles/"), "cycles");
        assert_eq!(event_name("cpu_core/cycles/P"), "cycles:P");
        assert_eq!(event_name("cpu_core/cycles:P/"), "cycles:P");
        assert_eq!(event_name("msr/tsc/"), "msr/tsc/");
    }

    #[test]
    fn a_filter_may_be_less_exact_than_the_name() {
        assert!(event_matches("cpu_core/cycles/P", "cycles"));
        assert!(event_matches("cpu-clock/freq=99/", "cpu-clock"));
        assert!(!event_matches("cpu_core/cycles/", "cpu_atom/cycles/"));
        assert!(!event_matches("cycles:k", "cycles:u"));
        assert!(!event_matches("sched:sched_switch", "sched"));
    }
}
