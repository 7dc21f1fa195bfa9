//! The Firefox Profiler's format.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use foldhash::HashMap;
use fxprof_processed_profile as fx;
use prof_model::{FrameKind, Language, ProcessId, Profile, Sample, StackId, State, ThreadId, Unit};

use crate::Weight;

const MILLISECOND: u64 = 1_000_000;
/// A heavier sample is written as several.
const MOST_WEIGHT: f64 = i32::MAX as f64;
const MOST_ADDED_SAMPLES: f64 = 1e6;

/// Whether the format can hold these weights. [`write()`] fails if it cannot.
pub fn can_hold(profile: &Profile) -> bool {
    let heaviest = Weight::Samples.total(profile).max(Weight::Period.total(profile) / MILLISECOND as f64);
    heaviest <= MOST_WEIGHT * MOST_ADDED_SAMPLES
}

/// Writes JSON. A weight there is a whole number of samples or of milliseconds, so a period that is no time is
/// left out. Samples without times follow each other, a millisecond for each.
pub fn write(output: &mut dyn Write, profile: &Profile, weight: Weight) -> io::Result<()> {
    if !can_hold(profile) {
        return Err(io::Error::other("the weights are too large for Firefox Profiler's format"));
    }
    let mut by_thread: BTreeMap<Option<ThreadId>, Vec<&Sample>> = BTreeMap::new();
    for sample in &profile.samples {
        by_thread.entry(sample.thread).or_default().push(sample);
    }
    let mut export = Export::new(profile, weight);
    for (thread, mut samples) in by_thread {
        samples.sort_by_key(|sample| sample.time);
        export.add_thread(thread, &samples);
    }
    Ok(serde_json::to_writer(output, &export.target)?)
}

struct Export<'a> {
    profile: &'a Profile,
    target: fx::Profile,
    periods_are_times: bool,
    by_time: bool,
    start: u64,
    /// The nanoseconds that a sample without a time takes for each unit of its weight.
    tick: f64,
    processes: HashMap<Option<ProcessId>, fx::ProcessHandle>,
    categories: HashMap<FrameKind, fx::CategoryHandle>,
    /// Each thread has a stack table of its own. These are the current thread's.
    stacks: HashMap<StackId, Option<fx::StackHandle>>,
}

impl<'a> Export<'a> {
    fn new(profile: &'a Profile, weight: Weight) -> Self {
        let start = profile.samples.iter().filter_map(|sample| sample.time).min().unwrap_or(0);
        let run = profile.runs.first().cloned().unwrap_or_default();
        let periods_are_times = run.unit == Unit::Nanoseconds;
        let running = profile.samples.iter().find(|sample| sample.state == State::Running && periods_are_times);
        let interval = run.frequency.and_then(|hertz| 1_000_000_000u64.checked_div(hertz));
        let interval = interval.or(running.map(|sample| sample.period)).filter(|&interval| interval > 0);
        let date = Duration::from_nanos(if profile.has_dates() { start } else { 0 });
        let mut target = fx::Profile::new(
            if run.target.is_empty() { "prof" } else { &run.target },
            fx::ReferenceTimestamp::from_duration_since_unix_epoch(date),
            fx::SamplingInterval::from_nanos(interval.unwrap_or(MILLISECOND)),
        );
        target.set_symbolicated(true);
        let categories = [
            (FrameKind::User, "User", fx::CategoryColor::Yellow),
            (FrameKind::Inlined, "Inlined", fx::CategoryColor::LightBlue),
            (FrameKind::Kernel, "Kernel", fx::CategoryColor::Orange),
            (FrameKind::Jit, "JIT", fx::CategoryColor::Green),
        ];
        let languages = profile.languages().into_iter();
        let categories = categories
            .into_iter()
            .chain(languages.map(|language| (FrameKind::Interpreted(language), language.name(), color_of(language))))
            .map(|(kind, name, colour)| (kind, target.add_category(name, colour)))
            .collect();
        Self {
            profile,
            target,
            periods_are_times,
            by_time: periods_are_times && weight == Weight::Period,
            start,
            tick: (MILLISECOND as f64).min(i64::MAX as f64 / Weight::Samples.total(profile)),
            processes: HashMap::default(),
            categories,
            stacks: HashMap::default(),
        }
    }

    fn add_thread(&mut self, thread: Option<ThreadId>, samples: &[&Sample]) {
        let handle = self.thread(thread);
        self.stacks.clear();
        let (mut exact, mut written) = (0.0, 0.0);
        for sample in samples {
            let time = sample.time.map_or((exact * self.tick) as u64, |time| time - self.start);
            // Each sample takes over what rounding left of those before it, so that the thread's total is right.
            exact += if self.by_time { sample.period as f64 / MILLISECOND as f64 } else { sample.count };
            let mut weight = f64::round(exact) - written;
            written += weight;
            let on_cpu = if self.periods_are_times && sample.state == State::Running { sample.period } else { 0 };
            let (time, on_cpu) = (fx::Timestamp::from_nanos_since_reference(time), fx::CpuDelta::from_nanos(on_cpu));
            let stack = self.stack(handle, sample.stack);
            while weight > MOST_WEIGHT {
                self.target.add_sample(handle, time, stack, fx::CpuDelta::ZERO, i32::MAX);
                weight -= MOST_WEIGHT;
            }
            self.target.add_sample(handle, time, stack, on_cpu, weight as i32);
        }
    }

    fn thread(&mut self, thread: Option<ThreadId>) -> fx::ThreadHandle {
        let Self { profile, target, .. } = self;
        let zero = fx::Timestamp::from_nanos_since_reference(0);
        let thread = thread.map(|thread| profile[thread]);
        let process = thread.map(|thread| profile[thread.process]);
        let (pid, tid) = (process.and_then(|process| process.pid), thread.and_then(|thread| thread.tid));
        let handle = *self.processes.entry(thread.map(|thread| thread.process)).or_insert_with(|| {
            target.add_process(process.map_or("all", |process| &profile[process.name]), pid.or(tid).unwrap_or(0), zero)
        });
        let handle = target.add_thread(handle, tid.unwrap_or(0), zero, pid == tid);
        target.set_thread_name(handle, thread.map_or("all", |thread| &profile[thread.name]));
        if self.by_time {
            target.set_thread_samples_weight_type(handle, fx::WeightType::TracingMs);
        }
        handle
    }

    fn stack(&mut self, thread: fx::ThreadHandle, leaf: Option<StackId>) -> Option<fx::StackHandle> {
        let profile = self.profile;
        let from_leaf = std::iter::successors(leaf, |&stack| profile[stack].parent);
        let new: Vec<StackId> = from_leaf.take_while(|stack| !self.stacks.contains_key(stack)).collect();
        let known = new.last().map_or(leaf, |&outermost| profile[outermost].parent);
        let mut handle = known.and_then(|stack| self.stacks[&stack]);
        for stack in new.into_iter().rev() {
            for call in profile.calls(profile[stack].frame) {
                let (name, kind) = (call.function, call.kind);
                let info = fx::FrameInfo {
                    frame: fx::Frame::Label(self.target.intern_string(name)),
                    category_pair: self.categories.get(&kind).copied().unwrap_or(fx::CategoryHandle::OTHER).into(),
                    // The viewer can then hide native frames, whatever the language.
                    flags: if kind.is_interpreted() { fx::FrameFlags::IS_JS } else { fx::FrameFlags::empty() },
                };
                let frame = self.target.intern_frame(thread, info);
                handle = Some(self.target.intern_stack(thread, handle, frame));
            }
            self.stacks.insert(stack, handle);
        }
        handle
    }
}

/// The nearest that the format has.
fn color_of(language: Language) -> fx::CategoryColor {
    match language.traits().hue {
        15..45 => fx::CategoryColor::Brown,
        45..75 => fx::CategoryColor::Yellow,
        75..165 => fx::CategoryColor::LightGreen,
        165..240 => fx::CategoryColor::Blue,
        240..290 => fx::CategoryColor::Purple,
        290..340 => fx::CategoryColor::Magenta,
        _ => fx::CategoryColor::Red,
    }
}

#[cfg(test)]
mod tests {
    use prof_model::{Clock, Run};

    use super::*;

    #[test]
    fn a_profile_has_a_date_only_if_all_its_runs_do() {
        let date = |clocks: &[Clock]| {
            let (mut profile, mut json) = (Profile::default(), Vec::new());
            profile.runs.extend(clocks.iter().map(|&clock| Run { clock, ..Run::default() }));
            profile.samples.push(Sample { time: Some(7 * MILLISECOND), ..Sample::default() });
            write(&mut json, &profile, Weight::Samples).unwrap();
            serde_json::from_slice::<serde_json::Value>(&json).unwrap()["meta"]["startTime"].as_f64()
        };
        assert_eq!(date(&[Clock::Unix, Clock::Unix]), Some(7.0));
        assert_eq!(date(&[Clock::Unix, Clock::Relative]), Some(0.0));
    }
}
