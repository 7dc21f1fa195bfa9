//! Reads several inputs into one, and skips the intervals of a folder that lie outside the selected time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::Context;
use prof_model::{Clock, Condensing, Profile, Run};

use super::progress::Progress;
use super::source::{self, Origin, Source};
use super::sum::Sum;
use super::{Input, Needs, ReadArgs, content};
use crate::messages;
use crate::selection::SelectArgs;

/// One reading of a command's inputs.
pub(super) struct Reader<'a> {
    pub args: &'a ReadArgs,
    pub needs: Needs,
    pub progress: &'a Progress,
}

impl Reader<'_> {
    pub(super) fn read_all(&self, mut sources: Vec<Source>, select: &SelectArgs) -> anyhow::Result<Input> {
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
