//! The events of `-e`, and the rate of each.

use prof_model::Profile;
use prof_record::{Event, Rate, UnknownEvent};

use crate::messages::wrong_usage;

const DEFAULT_FREQUENCY: u64 = 99;
/// The kernel sets the period from the last few events, so at 99 Hz one burst gets the weight of thousands.
const BURSTY_FREQUENCY: u64 = 4000;
/// Each has rings of its own.
const MOST_EVENTS: usize = 32;

/// The value of one `-e`.
#[derive(Clone)]
pub(crate) struct Listed(Vec<Event>);

/// A comma between brackets is part of a function's name.
pub(crate) fn parse(text: &str) -> Result<Listed, UnknownEvent> {
    let mut depth = 0_u32;
    let names = text.split(|character| {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    });
    names.map(|name| prof_record::parse_event(name.trim())).collect::<Result<_, _>>().map(Listed)
}

pub(crate) fn names(listed: &[Listed]) -> Vec<String> {
    listed.iter().flat_map(|list| &list.0).map(ToString::to_string).collect()
}

/// There is at least one. Among several events, `-F` leaves tracepoints exact, and `-c` leaves clocks alone.
pub(crate) fn with_rates(
    listed: &[Listed],
    frequency: Option<u64>,
    period: Option<u64>,
    default_frequency: Option<u64>,
) -> anyhow::Result<Vec<(Event, Rate)>> {
    let events: Vec<&Event> = listed.iter().flat_map(|list| &list.0).collect();
    if !(1..=MOST_EVENTS).contains(&events.len()) {
        return Err(wrong_usage(format_args!("a recording takes 1 to {MOST_EVENTS} events")));
    }
    let names = names(listed);
    if let Some((_, name)) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
        return Err(wrong_usage(format_args!("-e names {name} twice")));
    }
    let applies_to = |event: &Event, is_exempt: fn(&Event) -> bool| {
        !is_exempt(event) || events.iter().all(|other| is_exempt(other) || other.rate().is_some())
    };
    let rate = |event: &Event| {
        let period = period.filter(|_| applies_to(event, Event::is_clock)).map(Rate::Period);
        let frequency = frequency.filter(|_| applies_to(event, Event::is_traced)).map(Rate::Frequency);
        event.rate().or(period).or(frequency).unwrap_or(match () {
            () if event.is_traced() => Rate::Period(1),
            () if event.is_bursty() => Rate::Frequency(BURSTY_FREQUENCY),
            () => Rate::Frequency(default_frequency.unwrap_or(DEFAULT_FREQUENCY)),
        })
    };
    Ok(events.iter().map(|&event| (event.clone(), rate(event))).collect())
}

/// Whether the selected event is a tracepoint or a probe.
pub(crate) fn is_traced(profile: &Profile) -> bool {
    let name = profile.event().filter(|name| name.contains(':'));
    name.and_then(|name| name.parse::<Event>().ok()).is_some_and(|event| event.is_traced())
}

#[cfg(test)]
mod tests {
    use Rate::{Frequency, Period};

    use super::*;

    #[test]
    fn each_event_gets_the_rate_that_suits_it() {
        let rates = |text, frequency, period| -> Vec<Rate> {
            with_rates(&[parse(text).unwrap()], frequency, period, None)
                .unwrap()
                .into_iter()
                .map(|(_, rate)| rate)
                .collect()
        };
        let three = "cpu-clock,faults,uprobe:a:map<int, int>::at";
        assert_eq!(rates(three, None, None), [Frequency(99), Frequency(4000), Period(1)]);
        assert_eq!(rates(three, Some(7), None), [Frequency(7), Frequency(7), Period(1)]);
        assert_eq!(rates(three, None, Some(7)), [Frequency(99), Period(7), Period(7)]);
        assert_eq!(rates("a:b,cpu-clock/freq=5/", Some(7), None), [Frequency(7), Frequency(5)]);
        assert_eq!(rates("cpu-clock", None, Some(7)), [Period(7)]);
    }
}
