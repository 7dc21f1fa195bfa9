//! Runs the terminal viewer for `prof top` and `prof view`, and does for it what needs files or flags.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use prof_flame::Verdict;
use prof_flame::select::{Filter, Simplify, tidy_interpreted};
use prof_model::Profile;
use prof_symbols::DebugSearch;
use prof_tui::{Selection, Settings, Source, Viewer};

use crate::hangup::Connection;
use crate::signals::Signals;
use crate::{advice, annotation, graph, messages, output, selection};

/// After a signal, a viewer that has not ended in this time is stuck on a terminal that takes no output.
const PATIENCE: Duration = Duration::from_secs(3);

/// `instead` says what to run where there is none.
pub(crate) fn check_terminal(instead: &str) -> anyhow::Result<()> {
    ensure!(std::io::stdout().is_terminal(), "stdout is no terminal. Over SSH, use ssh -t; or else {instead}");
    ensure!(
        std::env::var_os("TERM").is_none_or(|name| name != "dumb"),
        "TERM is dumb, so nothing can be drawn; {instead}"
    );
    Ok(())
}

fn start_thread<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<()> {
    std::thread::Builder::new().name(name.to_owned()).spawn(work).map(drop).context("cannot start a thread")
}

/// Gives the latest output of the command that is sampled.
type Output = Box<dyn Fn() -> String + Send + Sync>;

pub(crate) struct Host {
    output: Option<Output>,
    /// A live view has none.
    inputs: Option<Vec<PathBuf>>,
    search: DebugSearch,
    saved: Mutex<Vec<String>>,
}

impl Host {
    pub(crate) fn new(output: Option<Output>, inputs: Option<Vec<PathBuf>>, search: DebugSearch) -> Self {
        Self { output, inputs, search, saved: Mutex::default() }
    }

    /// Returns once the user has left, a signal has come, or the terminal has gone away.
    ///
    /// It calls `on_signal` at once, since a terminal that takes no output can keep it from returning.
    pub(crate) fn show(
        self,
        viewer: Viewer,
        title: &str,
        source: Source,
        signals: Signals,
        on_signal: impl FnOnce() + Send + 'static,
    ) -> anyhow::Result<()> {
        let feed = viewer.feed();
        let quit_on_hangup = move || Connection::Stdout.await_loss().then(|| feed.quit());
        start_thread("prof-terminal", quit_on_hangup)?;
        let feed = viewer.feed();
        let quit_on_signal = move || {
            let (signal, _) = signals.next();
            feed.quit();
            on_signal();
            std::thread::sleep(PATIENCE);
            // SAFETY: `_exit` takes no pointer and runs nothing of ours.
            unsafe { libc::_exit(128 + signal) }
        };
        start_thread::<()>("prof-signals", quit_on_signal)?;
        let has_colors = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let (host, title) = (Arc::new(self), prof_model::printable(title).into_owned());
        let outcome = viewer.run(Settings { title, source, has_colors }, host.clone());
        host.saved.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(messages::styled);
        if Connection::Stdout.is_lost() { Ok(()) } else { outcome.context("cannot draw on the terminal") }
    }

    fn write(&self, Selection { profile, weight, verdict }: &Selection) -> anyhow::Result<String> {
        // It would count twice.
        let here = Path::new(".").canonicalize().ok();
        let is_read = self.inputs.iter().flatten().any(|input| input.canonicalize().ok() == here);
        ensure!(!is_read, "a recording saved in the working folder would be read with the others: run prof elsewhere");
        let stem = Zoned::now().strftime("prof-%Y%m%d-%H%M%S").to_string();
        let stems = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        let paths = |stem: String| ["data", "html"].map(|extension| Path::new(&stem).with_extension(extension));
        let is_free = |paths: &[PathBuf; 2]| paths.iter().all(|path| path.symlink_metadata().is_err());
        let [recording, page] = stems.map(paths).find(is_free).unwrap_or_default();
        // It leaves out the names of all that was not selected.
        let profile = Simplify::default().apply(profile);
        output::to_recording(&recording, &profile)?;
        graph::write_weighted(&page, &profile, *weight, verdict)?;
        let message = format!("Wrote {} and {}.", recording.display(), page.display());
        self.saved.lock().unwrap_or_else(PoisonError::into_inner).push(message.clone());
        Ok(message)
    }
}

impl prof_tui::Host for Host {
    fn select(&self, mut profile: Profile, filter: &Filter) -> (Profile, Verdict) {
        // The flags of `prof view` have decided this already.
        if self.inputs.is_none() {
            tidy_interpreted(&mut profile);
        }
        let (mut profile, mut verdict) = selection::part(profile, filter);
        profile.split_unnamed();
        if self.inputs.is_none() {
            advice::give_command_lines(&mut verdict, &profile);
        }
        (profile, verdict)
    }

    fn save(&self, selection: &Selection) -> Result<String, String> {
        self.write(selection).map_err(|error| format!("{error:#}"))
    }

    fn annotate(
        &self,
        Selection { profile, weight, .. }: &Selection,
        function: &str,
        width: usize,
    ) -> Result<String, String> {
        let text = annotation::text(profile, *weight, function, width, &self.search, &Default::default());
        text.map(|styled| anstream::adapter::strip_str(&styled).to_string()).map_err(|error| format!("{error:#}"))
    }

    fn time_of_day(&self, unix_nanoseconds: u64) -> String {
        let time = Timestamp::from_nanosecond(unix_nanoseconds.into()).unwrap_or_default();
        time.to_zoned(TimeZone::system()).strftime("%T").to_string()
    }

    fn has_command(&self) -> bool {
        self.output.is_some()
    }

    fn output(&self) -> String {
        self.output.as_ref().map(|output| output()).unwrap_or_default()
    }
}
