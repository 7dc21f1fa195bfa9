//! Tells the pipeline what each track of a recording holds.

use prof_model::{CallGraph, Clock, Run, Unit};
use prof_pipeline::{Settings, TrackSettings, Walking, host};
use prof_unwind::REGISTER_MASK;

use crate::source::perf::{Events, Sampling};
use crate::{BesideWall, Event, Mode, Options, Rate, machine};

/// The settings with the first track, and the other tracks.
pub(crate) fn of(options: &Options, events: &Events) -> (Settings, Vec<TrackSettings>) {
    let common = Run { notes: events.notices.clone(), ..common_run(options) };
    let keeps_idle = matches!(options.mode, Mode::Events { keeps_idle: true, .. });
    let mut tracks: Vec<_> = events.samplings().iter().map(|it| of_event(it, keeps_idle, &common)).collect();
    match (&options.mode, tracks.first_mut()) {
        (Mode::Wall { beside, .. }, Some(TrackSettings { run, .. })) => {
            (run.event, run.uneven_periods) = (Run::WALL_CLOCK.to_owned(), true);
            let run = Run { event: Run::WAKEUPS.to_owned(), frequency: None, ..run.clone() };
            tracks.extend(matches!(beside, BesideWall::Wakers).then_some(TrackSettings {
                run,
                keeps_idle: true,
                period: 0,
            }));
        }
        (Mode::Heap(_), _) => tracks.extend([Run::HEAP_HELD, Run::HEAP_ALLOCATED].map(|event| {
            let run = Run { event: event.to_owned(), unit: Unit::Bytes, uneven_periods: true, ..common.clone() };
            TrackSettings { run, keeps_idle: false, period: 0 }
        })),
        _ => {}
    }
    let mut tracks = tracks.into_iter();
    let first = tracks.next().unwrap_or(TrackSettings { run: common, keeps_idle, period: 0 });
    let watched = matches!(options.mode, Mode::Wall { .. }).then(|| events.watched());
    (Settings { watched, ..settings_of(first) }, tracks.collect())
}

/// For one stack of each thread.
pub(crate) fn of_dump(options: &Options) -> Settings {
    let (event, call_graph) = (Event::default().to_string(), Some(CallGraph::FULL));
    let run = Run { event, unit: Unit::Nanoseconds, call_graph, ..common_run(options) };
    settings_of(TrackSettings { run, keeps_idle: false, period: 1 })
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

fn settings_of(TrackSettings { run, keeps_idle, period }: TrackSettings) -> Settings {
    let (max_stack, relies_on_chain) = (host::max_stack(), run.call_graph == Some(CallGraph::FramePointer));
    Settings {
        run,
        walking: Walking {
            register_mask: REGISTER_MASK,
            has_callers: true,
            has_user_chain: true,
            max_stack,
            relies_on_chain,
        },
        keeps_idle,
        period,
        clock_offset: machine::unix_clock_offset(),
        kernel_build_id: prof_symbols::kernel_build_id().unwrap_or_default(),
        kernel_is_running: true,
        watched: None,
    }
}
