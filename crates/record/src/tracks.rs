//! Tells the pipeline what each track of a recording holds.

use prof_model::{CallGraph, Clock, Run, Unit};
use prof_pipeline::{Consumers, Settings, TrackSettings, Walking, host};
use prof_unwind::REGISTER_MASK;

use crate::source::perf::{Events, Sampling};
use crate::{BesideWall, Event, Mode, Options, Rate, machine};

pub(crate) fn of(options: &Options, events: &Events) -> Settings {
    let common = Run { notices: events.notices.clone(), ..common_run(options) };
    let keeps_idle = matches!(options.mode, Mode::Events { keeps_idle: true, .. });
    let mut tracks: Vec<_> = events.samplings().iter().map(|it| of_event(it, keeps_idle, &common)).collect();
    let consumers = match (&options.mode, tracks.first_mut()) {
        (Mode::Wall { beside, .. }, Some(TrackSettings { run, .. })) => {
            (run.event, run.uneven_periods) = (Run::WALL_CLOCK.to_owned(), true);
            let run = Run { event: Run::WAKEUPS.to_owned(), frequency: None, ..run.clone() };
            let with_wakers = matches!(beside, BesideWall::Wakers);
            tracks.extend(with_wakers.then_some(TrackSettings { run, keeps_idle: true, period: 0 }));
            Consumers::Wall { watched: events.watched(), with_wakers }
        }
        (Mode::Heap(_), _) => {
            let bytes = Run { unit: Unit::Bytes, uneven_periods: true, ..common };
            let runs = [Run::HEAP_HELD, Run::HEAP_ALLOCATED].map(|it| Run { event: it.to_owned(), ..bytes.clone() });
            tracks.extend(runs.map(|run| TrackSettings { run, ..TrackSettings::default() }));
            Consumers::Heap
        }
        _ => Consumers::Events,
    };
    settings_of(tracks, consumers)
}

/// For one stack of each thread.
pub(crate) fn of_dump(options: &Options) -> Settings {
    let (event, call_graph) = (Event::default().to_string(), Some(CallGraph::FULL));
    let run = Run { event, unit: Unit::Nanoseconds, call_graph, ..common_run(options) };
    settings_of(vec![TrackSettings { run, keeps_idle: false, period: 1 }], Consumers::Events)
}

fn common_run(options: &Options) -> Run {
    Run {
        host: host::name(),
        target: options.description.clone(),
        call_graph: Some(options.call_graph),
        max_stack: Some(host::max_stack()),
        clock: Clock::Unix,
        ..Run::default()
    }
}

fn of_event(
    Sampling { event, rate, call_graph, in_kernel, .. }: &Sampling,
    keeps_idle: bool,
    common: &Run,
) -> TrackSettings {
    let (frequency, period) = match *rate {
        Rate::Frequency(frequency) => (Some(frequency), 0),
        Rate::Period(period) => (None, period),
    };
    let run = Run {
        event: if *in_kernel { event.to_string() } else { event.name_in_user_space() },
        unit: if event.is_clock() { Unit::Nanoseconds } else { Unit::Events },
        frequency,
        call_graph: Some(*call_graph),
        ..common.clone()
    };
    // A tracepoint that an idle CPU hits belongs to its total.
    TrackSettings { run, keeps_idle: keeps_idle || event.is_traced(), period }
}

fn settings_of(tracks: Vec<TrackSettings>, consumers: Consumers) -> Settings {
    let call_graph = tracks.first().and_then(|track| track.run.call_graph);
    let (max_stack, relies_on_chain) = (host::max_stack(), call_graph == Some(CallGraph::FramePointer));
    Settings {
        tracks,
        consumers,
        walking: Walking {
            register_mask: REGISTER_MASK,
            has_callers: true,
            has_user_chain: true,
            max_stack,
            relies_on_chain,
        },
        clock_offset: machine::unix_clock_offset(),
        kernel_build_id: prof_symbols::kernel_build_id().unwrap_or_default(),
        kernel_is_running: true,
    }
}
