//! Reads one input, and tells what was odd about it.

use std::fs::File;
use std::sync::Once;

use anyhow::anyhow;
use prof_flame::import;
use prof_input::{Error, Events, Format, Options};
use prof_model::file::{Limit, ReadError};
use prof_model::{Problem, Profile};

use super::source::{Origin, Source};
use super::{Input, Needs, ReadArgs, TRUST_IT};
use crate::{advice, messages};

pub(super) fn read(file: File, source: &Source, args: &ReadArgs, needs: Needs) -> anyhow::Result<Input> {
    let mut options = Options::default();
    options.import.events = match &args.event_filter {
        Some(event) => Events::Named(event.clone()),
        None if needs.all_events => Events::All,
        None => Events::First,
    };
    (options.import.times, options.import.addresses) = (needs.times, needs.addresses);
    (options.import.is_trusted, options.debug_dirs) = (args.trust_input, args.debug_dir.clone());
    let mut input = prof_input::read(file, &options).map_err(|error| explain(error, source))?;
    if let Some(unreadable) = &input.unreadable {
        messages::warning(format_args!("{source}: {unreadable}"));
    }
    match (input.format, &input.damage) {
        (_, Some(damage)) => messages::warning(format_args!("{source}: {}", advice::describe(damage))),
        (Format::PerfData, _) => tell_of_perf_data(&mut input.profile),
        _ => tell_if_unfinished(&mut input.profile, source),
    }
    match (&args.event_filter, input.profile.event()) {
        (Some(_), None) => messages::warning(format_args!("{source} names no event, so all of it is read")),
        (None, Some(event)) if !input.other_events.is_empty() => tell_of_events(source, event, &input.other_events),
        _ => {}
    }
    Ok(Input { profile: input.profile, baseline: input.baseline })
}

fn explain(error: Error, source: &Source) -> anyhow::Error {
    match error {
        Error::Import(import::Error::Empty) if source.origin == Origin::Implied => {
            anyhow!("{error}; to read a file instead, name it")
        }
        Error::Import(import::Error::PastAllowance) => anyhow!("{error}; {TRUST_IT}"),
        Error::Import(import::Error::Recording(ReadError::PastLimit(Limit::Size))) => anyhow!("{error}, with --rotate"),
        _ => error.into(),
    }
}

fn tell_of_perf_data(profile: &mut Profile) {
    // They are about this reading of the file, and commands that show no verdict must tell them too.
    let runs = profile.tracks_mut().flat_map(|track| &mut track.runs);
    let mut notices: Vec<String> = runs.flat_map(|run| run.notices.drain(..)).map(|it| advice::describe(&it)).collect();
    notices.sort();
    notices.dedup();
    notices.into_iter().for_each(messages::note);
    for (_, module) in profile.modules().filter(|(_, module)| module.problem == Some(Problem::Replaced)) {
        let path = &profile[module.path];
        messages::warning(format_args!("{path} is not the build that perf sampled, so it is not used; put that back"));
    }
}

fn tell_if_unfinished(profile: &mut Profile, source: &Source) {
    if !profile.runs.last().is_some_and(|run| run.unfinished) {
        return;
    } else if source.origin != Origin::Newest {
        return messages::warning(format_args!("{source} is unfinished: its recorder is still running, or was killed"));
    }
    profile.tracks_mut().filter_map(|track| track.runs.last_mut()).for_each(|run| run.unfinished = false);
}

/// Once is enough for a folder of a thousand intervals.
fn tell_of_events(source: &Source, event: &str, others: &[String]) {
    const MOST_NAMED: usize = 20;
    static TOLD: Once = Once::new();
    let others = others[..others.len().min(MOST_NAMED)].join(", ");
    TOLD.call_once(|| {
        messages::note(format_args!(
            "{source} has several events; this is {event}, and --event-filter picks another: {others}"
        ));
    });
}
