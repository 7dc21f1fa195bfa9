//! `prof record`.

mod flags;
mod folder;
mod growing;
mod launch;
mod session;
mod signals;
mod summary;

use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use anyhow::Context;
pub(crate) use flags::Args;
use folder::Folder;
use launch::Launched;
use prof_record::Recorder;
use rustix::process::{Resource, getrlimit};
use session::{Destination, Ended, Session};
use signals::Signals;
use summary::Progress;

use crate::{advice, graph, messages, output, pushing};
use prof_push::Pusher;

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = args.options()?;
    let flame = Some(args.flame.as_path()).filter(|_| !args.no_flame && args.rotate.is_none());
    let destination = check_outputs(&args, flame)?;
    let (signals, descriptors) = (Signals::block(), getrlimit(Resource::Nofile));
    let pusher = args.push.as_ref().map(|url| args.push_args.start(url)).transpose()?;

    let recorder = Recorder::start(&options)?;
    recorder.notices().iter().for_each(messages::note);
    let stdout_is_taken = [args.output.as_deref(), flame].contains(&Some(Path::new("-")));
    let start = |command| Launched::start(command, stdout_is_taken, signals, descriptors, recorder.stopper());
    let mut command = match args.command.split_first().map(start).transpose() {
        Ok(command) => command,
        Err(status) => return Ok(status),
    };
    let ending =
        signals.watch(recorder.stopper(), command.as_ref().map(Launched::pid)).context("cannot start a thread")?;

    let progress = Progress::new(args.quiet, command.is_some() || options.duration.is_some());
    let mut session = Session { recorder, destination, interval: args.rotate, pusher, progress };
    let ended = session.run(|| {
        command.iter_mut().filter(|_| !ending.was_signalled.load(Ordering::SeqCst)).for_each(Launched::cut_short);
    });
    let is_complete = conclude(&args, &session, ended, flame, &options.description);
    match session.pusher.take().map(Pusher::finish) {
        Some(delivery) if !delivery.is_complete() => messages::warning(pushing::describe(&delivery)),
        Some(delivery) if !args.quiet => messages::note(pushing::describe(&delivery)),
        _ => {}
    }
    ending.all_is_written.store(true, Ordering::SeqCst);
    // Freeing every symbol table one by one would only keep the user waiting.
    std::mem::forget(session);

    if command.as_ref().is_some_and(Launched::is_running) {
        messages::note("waiting for the command to exit; Ctrl-C leaves it running");
    }
    let status = command.map_or(Ok(ExitCode::SUCCESS), Launched::status).context("cannot wait for the command")?;
    Ok(if is_complete { status } else { ExitCode::FAILURE })
}

/// Nothing starts unless its result can be kept.
fn check_outputs(args: &Args, flame: Option<&Path>) -> anyhow::Result<Destination> {
    if args.output.as_deref().is_some_and(|path| graph::has_graph_extension(path) || Some(path) == flame) {
        return Err(messages::wrong_usage("-o names the recording, as in -o run.data; --flame names the graph"));
    }
    if let Some(flame) = flame {
        graph::check_name(flame)?;
        output::check_writable(flame)?;
    }
    match (&args.output, args.rotate) {
        (Some(folder), Some(_)) => Folder::open(folder, args.keep).map(Destination::Folder),
        (None, Some(_)) => Ok(Destination::Nowhere),
        (file, None) => {
            let file = file.clone().unwrap_or_else(|| "prof.data".into());
            output::check_writable(&file).map(|()| Destination::File(file))
        }
    }
}

/// Draws the graph and prints the summary. Returns whether everything could be written.
fn conclude(args: &Args, session: &Session, ended: Ended, flame: Option<&Path>, target: &str) -> bool {
    let Ended { profile, saved, totals, is_only_interval } = ended;
    let mut verdict = advice::verdict(&profile);
    let drawn = flame.map_or(Ok(()), |flame| graph::write_default(flame, &profile, &verdict));
    // These were told at the start.
    verdict.findings.retain(|finding| !session.recorder.notices().contains(&finding.problem));
    if args.quiet && is_only_interval {
        verdict.findings.iter().for_each(|finding| messages::warning(&finding.problem));
    } else if !args.quiet {
        summary::print_totals(totals, target);
        if is_only_interval {
            summary::print_findings(&profile, &verdict);
        }
        let recording = match &session.destination {
            Destination::File(path) => Some(path.as_path()),
            Destination::Folder(_) | Destination::Nowhere => args.output.as_deref(),
        };
        let written = [recording.filter(|_| saved.is_ok()), flame.filter(|_| drawn.is_ok())];
        summary::print_written(&written.into_iter().flatten().collect::<Vec<_>>());
    }
    let failures = [saved, drawn].into_iter().filter_map(Result::err);
    failures.inspect(|error| messages::error(format_args!("{error:#}"))).count() == 0
}
