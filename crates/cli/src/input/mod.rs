//! The inputs of a reading command: the flags that name them, and what the command needs from them.

mod content;
mod progress;
mod reader;
mod source;
mod sum;

use std::num::NonZeroU64;
use std::path::PathBuf;

use prof_flame::size::{self, View};
use prof_model::Profile;
use prof_symbols::{DebugSearch, Lacking, name_afterwards};

use crate::selection::SelectArgs;
use crate::values::parse_folder;
use crate::{advice, messages};
use progress::Progress;
use reader::Reader;
use source::Source;

/// What to do about an input that is past the allowance of its size.
const TRUST_IT: &str = "if it is real, --trust-input reads it, in as much memory and time as it takes";

/// What to read. A command with another default says so in its own help.
#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// Recordings, folders of them, perf.data files, text, or other profilers' files; - is stdin [default: prof.data]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// An input, as perf takes it
    #[arg(short, long, value_name = "INPUT")]
    input: Vec<PathBuf>,
}

impl Inputs {
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        [&self.input[..], &self.inputs].concat()
    }

    /// Roughly how many nanoseconds `select` keeps of the intervals of `--rotate`, going by their names.
    pub(crate) fn rotated_duration(&self, select: &SelectArgs) -> Option<u64> {
        let span = source::span_of_starts(&source::list(&self.paths(), false).ok()?)?;
        let window = select.window_in(&span).unwrap_or(0..u64::MAX);
        span.end.min(window.end).checked_sub(span.start.max(window.start))
    }
}

/// The flags that say how to read an input.
#[derive(clap::Args)]
pub(crate) struct ReadArgs {
    /// The event to read from an input that has several [default: all if the output holds several, else the first]
    #[arg(long, value_name = "EVENT")]
    event_filter: Option<String>,
    /// Look in this folder too for debug files, to name what was recorded without them; may be repeated
    #[arg(long, value_name = "DIR", value_parser = parse_folder)]
    debug_dir: Vec<PathBuf>,
    /// Read even an input that unpacks to far more than a real one of its size
    #[arg(long)]
    trust_input: bool,
}

/// What a command needs from its inputs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// Each sample with its time. Without this, text is summed as it is read, in far less memory.
    pub times: bool,
    /// It only adds weights up between multiples of this many nanoseconds, so a long recording may be summed as it is
    /// read.
    pub sums: Option<NonZeroU64>,
    /// The address of each frame of `perf script` text. Without this, frames of one name are one frame.
    pub addresses: bool,
    /// Each event as a track. Without this, only the first is read.
    pub all_events: bool,
    /// With no input named, read stdin if it is a pipe or a file.
    pub filter: bool,
}

impl Needs {
    /// For `sums`: over the whole recording.
    pub(crate) const TOTALS: Option<NonZeroU64> = Some(NonZeroU64::MAX);
    /// All that the input says of one event.
    pub(crate) const EVERYTHING: Self =
        Self { times: true, sums: None, addresses: true, all_events: false, filter: false };
}

pub(crate) struct Input {
    pub profile: Profile,
    /// The first column of two-column folded text.
    pub baseline: Option<Profile>,
}

impl ReadArgs {
    /// Reads at least what `select` keeps, and names what can be named by now.
    pub(crate) fn read(&self, paths: &[PathBuf], needs: Needs, select: &SelectArgs) -> anyhow::Result<Input> {
        let sources = source::list(paths, needs.filter)?;
        let is_typed = sources.iter().any(Source::is_terminal);
        let needs = Needs { times: needs.times || select.needs_times(), ..needs };
        let mut input =
            Progress::during(!is_typed, |progress| Reader { args: self, needs, progress }.read_all(sources, select))?;
        let lacking = if select.lines || !self.debug_dir.is_empty() { Lacking::Lines } else { Lacking::Names };
        let search = self.debug_search();
        if name_afterwards(&mut input.profile, &search, lacking) > 0 {
            search.notices().iter().map(advice::describe).for_each(messages::warning);
        }
        Ok(input)
    }

    pub(crate) fn debug_search(&self) -> DebugSearch {
        DebugSearch::from_environment(self.debug_dir.clone())
    }

    /// For commands that have no use for the first of two columns.
    pub(crate) fn read_profile(&self, paths: &[PathBuf], needs: Needs, select: &SelectArgs) -> anyhow::Result<Profile> {
        let input = self.read(paths, needs, select)?;
        if input.baseline.is_some() {
            messages::note("the input has two columns of counts; this is the second");
        }
        Ok(input.profile)
    }
}

/// Refuses views that would take far more memory or time than the input's size can account for.
pub(crate) fn afford(profile: &Profile, views: &[View]) -> anyhow::Result<()> {
    size::check(profile, views).map_err(|error| anyhow::anyhow!("{error}; {TRUST_IT}"))
}
