//! `prof top`.

mod command;

use std::process::ExitCode;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use anyhow::Context;
use command::{Command, Tail};
use prof_record::{Overrun, Recorder};
use prof_symbols::DebugSearch;
use prof_tui::{Feed, Source, Viewer};
use rustix::process::{Resource, getrlimit};

use crate::advice;
use crate::memory::return_free_memory;
use crate::sampling::SampleArgs;
use crate::signals::Signals;
use crate::values::parse_duration;
use crate::viewer::{self, Host};
use crate::walk::Walk;

/// The profile is copied for each drawing, and all its frames are named again after each cut. This keeps both cheap.
const SECONDS_TO_A_CUT: u64 = 10;
/// A frequent event is cut sooner, at this many bytes.
const LARGEST_PART: usize = 4 << 20;
const FIRST_GRAPH: Duration = Duration::from_millis(500);
/// A round of the recorder comes a little late or early.
const SLACK: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(mut_arg("heap", |heap| heap.hide(true)))]
pub(crate) struct Args {
    /// How much of the latest time the graph shows, up to 5m
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_window)]
    window: Duration,
    #[command(flatten)]
    sampling: SampleArgs,
}

fn parse_window(text: &str) -> Result<Duration, &'static str> {
    Some(parse_duration(text)?).filter(|&window| window <= prof_tui::HISTORY).ok_or("only the last 5m are kept")
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    args.sampling.default_to(Walk::Auto);
    let mut options = args.sampling.options()?;
    let search = DebugSearch::from_environment(options.debug_dirs.clone());
    if matches!(options.mode, prof_record::Mode::Heap(_)) {
        return Err(crate::messages::wrong_usage("--heap knows what is held only at the end: use prof record --heap"));
    }
    viewer::check_terminal("use `prof record --duration 10s`, which prints a summary and writes a graph")?;
    let (signals, descriptors) = (Signals::block().with_quit().for_recording(&options), getrlimit(Resource::Nofile));
    let (viewer, tail, walk) = (Viewer::default(), Tail::default(), args.sampling.walk());
    let (feed, output, (started, outcome)) = (viewer.feed(), tail.clone(), channel());
    let (overran, overrun) = channel();
    // The thread that opens the events must also start the command. It is never joined: it may be waiting for names.
    let sample = move || {
        let start = || {
            let recorder = walk.start(&mut options)?;
            let launch = |words| Command::start(words, output, signals, descriptors, recorder.stopper());
            let command = args.sampling.command.split_first().map(launch).transpose()?.transpose();
            anyhow::Ok((recorder, command))
        };
        match start() {
            Ok((mut recorder, command)) => {
                let chosen_walk = walk.choice(&options).map(|walk| format!(" ({walk})")).unwrap_or_default();
                let title = options.description + &chosen_walk;
                let _ = started.send(Ok((command.clone(), recorder.stopper(), title)));
                recorder.skip(options.delay);
                let overrun = feed_viewer(recorder, &feed).inspect(|overrun| drop(overran.send(overrun.clone())));
                let end = command.ok().flatten().map_or_else(|| "Ended".to_owned(), |command| command.end());
                feed.ended(overrun.map_or(end, |_| "Ended: the probes slowed the target too much".to_owned()));
            }
            Err(error) => drop(started.send(Err(error))),
        }
    };
    std::thread::Builder::new().name("prof-sampler".to_owned()).spawn(sample).context("cannot start a thread")?;
    let (command, stopper, title) = outcome.recv()??;
    let command = match command {
        Ok(command) => command,
        Err(status) => return Ok(status),
    };
    let output = command.is_some().then(|| Box::new(move || tail.text()) as _);
    let (source, to_end) = (Source::Live { window: args.window }, command.clone());
    let end_command = move || to_end.iter().for_each(Command::terminate);
    let shown = Host::new(output, None, search).show(viewer, &title, source, signals, end_command);
    command.iter().for_each(Command::leave);
    stopper.close();
    shown?;
    overrun.try_recv().map_or(Ok(ExitCode::SUCCESS), |overrun| Err(anyhow::Error::msg(advice::after_overrun(&overrun))))
}

/// Hands the samples over once a second, and sooner at the start.
fn feed_viewer(mut recorder: Recorder, feed: &Feed) -> Option<Overrun> {
    let (start, mut next, mut last_cut) = (Instant::now(), FIRST_GRAPH, 0);
    while recorder.advance() {
        let elapsed = start.elapsed() + SLACK;
        let is_large = prof_tui::size_of_part(recorder.profile()) > LARGEST_PART;
        if elapsed < next && !is_large {
            continue;
        }
        next = Duration::from_secs(elapsed.as_secs() + 1);
        if is_large || elapsed.as_secs() >= last_cut + SECONDS_TO_A_CUT {
            last_cut = elapsed.as_secs();
            feed.samples(recorder.cut(), true);
            return_free_memory();
        } else {
            recorder.await_names();
            feed.samples(recorder.profile().clone(), false);
        }
    }
    feed.samples(recorder.cut(), true);
    recorder.overrun().cloned()
}
