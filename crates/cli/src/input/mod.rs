//! Opens the inputs of a reading command, tells their kinds apart, and merges them.

mod content;
mod progress;
mod source;
mod sum;

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::Context;
use prof_flame::size::{self, View};
use prof_model::{Clock, Condensing, Profile, Run};
use prof_symbols::{DebugSearch, Lacking, name_afterwards};

use crate::selection::SelectArgs;
use crate::{advice, messages};
use progress::Progress;
use source::{Origin, Source};
use sum::Sum;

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

/// One reading of a command's inputs.
struct Reader<'a> {
    args: &'a ReadArgs,
    needs: Needs,
    progress: &'a Progress,
}

impl Reader<'_> {
    fn read_all(&self, mut sources: Vec<Source>, select: &SelectArgs) -> anyhow::Result<Input> {
        self.progress.expect_more(sources.len());
        if let [source] = sources.as_slice() {
            return self.read_one(source);
        }
        let resolution = self.needs.sums.filter(|_| select.calls.is_none() && source::are_distinct_intervals(&sources));
        let keeps_cpus = select.needs_cpus();
        let condensing = |window| resolution.map(|resolution| Condensing { window, resolution, keeps_cpus });
        let mut sum = Sum::default();
        if !select.needs_times() {
            sum.condensing = condensing(0..u64::MAX);
            self.add_all(&sources, &mut sum)?;
            return sum.finish();
        }
        // Inputs without bounds tell the span, from which --since and --until count.
        let mut inner: VecDeque<Source> = sources.extract_if(.., |source| source.bounds.is_some()).collect();
        let (mut sources, mut ends) = (VecDeque::from(sources), Vec::new());
        // Where the file at an end of a folder is empty or damaged, its neighbour is the end.
        let mut next_source = |span: Option<Range<u64>>| {
            let is_end = |source: &Source| {
                span.as_ref().zip(source.bounds.as_ref()).is_none_or(|(span, own)| !span.contains(&own.start))
            };
            sources.pop_front().or_else(|| {
                inner.pop_front_if(|source| is_end(source)).or_else(|| inner.pop_back_if(|source| is_end(source)))
            })
        };
        while let Some(source) = next_source(sum.span.clone()) {
            let Some(input) = self.read_among_others(&source)? else { continue };
            sum.cover(&input.profile);
            if source.origin == Origin::Named {
                sum.add(&input, &source)?;
            } else {
                ends.push((input, source));
            }
        }
        let window = sum.span.as_ref().and_then(|span| select.window_in(span));
        let is_outside = |part: Option<Range<u64>>| {
            part.zip(window.as_ref()).is_some_and(|(part, window)| part.end < window.start || window.end <= part.start)
        };
        for (mut input, source) in ends {
            if input.profile.has_dates() && is_outside(input.profile.span()) {
                input.profile = only_the_span_of(&input.profile);
            }
            sum.add(&input, &source)?;
        }
        inner.retain(|source| !is_outside(source.bounds.clone()));
        self.progress.expect_more(inner.len());
        sum.condensing = window.and_then(condensing);
        self.add_all(inner.make_contiguous(), &mut sum)?;
        sum.finish()
    }

    /// In their order. The intervals of a long recording are decoded by other threads meanwhile.
    fn add_all(&self, sources: &[Source], sum: &mut Sum) -> anyhow::Result<()> {
        const MANY: usize = 64;
        const MOST_DECODERS: usize = 4;
        let mut add = |input: anyhow::Result<Option<Input>>, source: &Source| {
            input?.iter().try_for_each(|input| sum.add(input, source))
        };
        if sources.len() < MANY || !source::are_distinct_intervals(sources) {
            return sources.iter().try_for_each(|source| add(self.read_among_others(source), source));
        }
        let count = thread::available_parallelism().map_or(1, usize::from).min(MOST_DECODERS);
        thread::scope(|scope| {
            let start = |first| {
                let (sender, inputs) = sync_channel(1);
                let mut own = sources.iter().skip(first).step_by(count);
                let decode = move || _ = own.try_for_each(|source| sender.send(self.read_among_others(source)).ok());
                thread::Builder::new().spawn_scoped(scope, decode).map(|_| inputs)
            };
            let decoders: Vec<_> = (0..count).map(start).collect::<Result<_, _>>().context("cannot start a thread")?;
            sources.iter().zip(decoders.iter().cycle()).try_for_each(|(source, inputs)| add(inputs.recv()?, source))
        })
    }

    fn read_among_others(&self, source: &Source) -> anyhow::Result<Option<Input>> {
        match self.read_one(source) {
            // A header alone has no clock, and would cost the sum its dates.
            Ok(Input { profile, .. })
                if profile.samples.is_empty() && profile.runs.iter().all(|run| is_blank(run, source)) => {}
            Ok(input) => return Ok(Some(input)),
            Err(error) if source.origin == Origin::Named => return Err(error),
            // The recorder has just made this file, or has deleted it since the folder was listed.
            Err(_) if source.is_empty_or_gone() => {}
            Err(error) => messages::warning(format_args!("{error:#}; it is left out")),
        }
        Ok(None)
    }

    fn read_one(&self, source: &Source) -> anyhow::Result<Input> {
        let file = source.open().inspect(|file| self.progress.begin(file));
        let input = file.and_then(|file| content::read(file, source, self.args, self.needs));
        self.progress.end();
        input.with_context(|| format!("cannot read {source}"))
    }
}

fn is_blank(run: &Run, source: &Source) -> bool {
    (run.unfinished || source.origin != Origin::Named) && run.span.is_none() && run.event.is_empty()
}

/// It may be of another event than the intervals that are wanted.
fn only_the_span_of(interval: &Profile) -> Profile {
    let mut profile = Profile::default();
    profile.allowance = interval.allowance;
    profile.runs.push(Run { span: interval.span(), clock: Clock::Unix, ..Run::default() });
    profile
}

/// Refuses views that would take far more memory or time than the input's size can account for.
pub(crate) fn afford(profile: &Profile, views: &[View]) -> anyhow::Result<()> {
    size::check(profile, views).map_err(|error| anyhow::anyhow!("{error}; {TRUST_IT}"))
}

pub(crate) fn parse_folder(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir()).ok_or("there is no such folder")
}
