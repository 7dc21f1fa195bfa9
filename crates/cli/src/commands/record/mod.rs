//! `prof record`.

mod ending;
mod events;
mod faults;
mod flags;
mod session;
mod sinks;
mod summary;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Context;
use ending::Ending;
pub(crate) use flags::Args;
use prof_flame::Cause;
use prof_model::Notice;
use prof_record::Options;
use rustix::process::{Resource, getrlimit};
use session::{Cutting, Ended, Session};
use summary::Progress;

use crate::hangup::Connection;
use crate::launch::{self, Launched, Programs};
use crate::signals::Signals;
use crate::{advice, graph, messages, output};

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    sample(&args, args.options()?, args.sampling.command.split_first().map(Programs::one))
}

pub(super) fn sample(args: &Args, mut options: Options, mut programs: Option<Programs>) -> anyhow::Result<ExitCode> {
    let flame = Some(args.flame.as_path()).filter(|_| !args.no_flame && args.rotate.is_none());
    // Before any thread is started, since threads inherit the mask.
    let (signals, descriptors) = (Signals::block().for_recording(&options), getrlimit(Resource::Nofile));
    // Now, since a terminal that has hung up is no terminal any more.
    let connection = Connection::find();
    check_graph(args, flame)?;
    let ending = Arc::<Ending>::default();
    let sinks = sinks::open(args, &ending)?;

    let mut recorder = args.sampling.walk().start(&mut options)?;
    // A service may never come to its summary.
    if let Some(walk) = args.sampling.walk().choice(&options).filter(|_| args.rotate.is_some() && !args.quiet) {
        messages::note(format_args!("recording with {walk}"));
    }
    recorder
        .notices()
        .iter()
        .filter(|notice| args.sampling.walk().heeds(notice))
        .map(advice::describe)
        .for_each(messages::note);
    let stdout_is_taken = [args.output.as_deref(), flame].contains(&Some(Path::new("-")));
    for program in programs.iter_mut().flat_map(Programs::iter_mut).filter(|_| stdout_is_taken) {
        program.stdout(std::io::stderr());
    }
    let start = |programs| Launched::start(programs, signals, descriptors, recorder.stopper());
    let command = match programs.map(start).transpose() {
        Ok(command) => command,
        Err(status) => return Ok(status),
    };
    ending.clone().watch_terminal(connection, recorder.stopper(), command.clone()).context("cannot start a thread")?;
    ending.clone().watch(signals, recorder.stopper(), command.clone()).context("cannot start a thread")?;

    recorder.skip(options.delay);
    let progress = Progress::new(args.quiet, command.is_some() || options.duration.is_some());
    let (cutting, ends_with_sinks) =
        (args.rotate.map_or(Cutting::Never, Cutting::Every), command.is_none() && flame.is_none());
    let mut session = Session { recorder, cutting, sinks, ends_with_sinks, progress };
    let ended = session.run(command.as_ref(), || {
        let command = command.as_ref().filter(|_| !ending.was_signalled.load(Ordering::SeqCst))?;
        command.cut_short();
        command.failure()
    });
    let is_complete = conclude(args, &mut session, ended, flame, &options);
    ending.all_is_written.store(true, Ordering::SeqCst);
    session.recorder.stopper().close();
    // Freeing every symbol table one by one would only keep the user waiting.
    std::mem::forget(session);

    if command.as_ref().is_some_and(|command| launch::is_running(command.last())) {
        messages::note("waiting for the command to exit; Ctrl-C leaves it running");
    }
    let status = command.map_or(Ok(ExitCode::SUCCESS), Launched::status).context("cannot wait for the command")?;
    Ok(if is_complete { status } else { ExitCode::FAILURE })
}

fn check_graph(args: &Args, flame: Option<&Path>) -> anyhow::Result<()> {
    if args.output.as_deref().is_some_and(|path| graph::has_graph_extension(path) || Some(path) == flame) {
        return Err(messages::wrong_usage("-o names the recording, as in -o run.data; --flame names the graph"));
    }
    if let Some(flame) = flame {
        graph::check_name(flame)?;
        output::check_writable(flame)?;
    }
    Ok(())
}

/// Draws the graph, closes the sinks and prints the summary. Returns whether everything was kept.
fn conclude(args: &Args, session: &mut Session, ended: Ended, flame: Option<&Path>, options: &Options) -> bool {
    let Ended { mut profile, saved, totals, is_only_interval } = ended;
    prof_flame::select::tidy_interpreted(&mut profile);
    let mut verdict = advice::verdict(&profile);
    if args.split_unnamed || flame.is_some_and(graph::is_page) {
        profile.split_unnamed();
    }
    let drawn = flame.map_or(Ok(()), |flame| graph::write_default(flame, &profile, &verdict));
    let closed: Vec<_> = session.sinks.iter_mut().map(|sink| sink.close()).collect();
    let totals = totals.without(session.sinks.iter().map(|sink| sink.unkept()).reduce(f64::min).unwrap_or_default());
    let overrun = session.recorder.overrun();
    verdict.findings.retain(|finding| !matches!(finding.cause, Cause::Notice(Notice::ProbesOverran { .. })));
    let overrun = overrun.map(|overrun| anyhow::Error::msg(advice::after_overrun(overrun)));
    // These were told at the start.
    verdict.findings.retain(|finding| !finding.is_among(session.recorder.notices()));
    if args.quiet && is_only_interval {
        verdict.findings.retain(|finding| !advice::can_wait(finding, &profile));
        messages::findings(&verdict);
    } else if !args.quiet {
        advice::give_command_lines(&mut verdict, &profile);
        summary::print_totals(totals, &options.description, args.sampling.walk().choice(options));
        profile.split_unnamed();
        if is_only_interval && events::apply_to(&profile) {
            events::print(&profile, &verdict);
        } else if is_only_interval {
            summary::print_findings(&profile, &verdict);
        }
        let recordings =
            session.sinks.iter().zip(&saved).filter_map(|(sink, saved)| sink.path().filter(|_| saved.is_ok()));
        summary::print_written(&recordings.chain(flame.filter(|_| drawn.is_ok())).collect::<Vec<_>>());
    }
    let failures = saved.into_iter().chain([drawn]).chain(closed).filter_map(Result::err).chain(overrun);
    failures.inspect(|error| messages::error(format_args!("{error:#}"))).count() == 0
}
