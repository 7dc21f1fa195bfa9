//! The flags that choose samples and simplify stacks, which are the same in every reading command.

mod calls;
mod details;
mod explain;
mod losses;
mod moment;

use std::ops::Range;
use std::time::Duration;

use prof_flame::select::{Filter, Simplify, Space, hide_interpreter_machinery};
use prof_flame::{Amount, Verdict, Weight};
use prof_model::{Profile, State, Walk};
use regex::Regex;

use crate::values::{CpuList, one_of, parse_cpus, parse_length};
use crate::{advice, messages};
pub(crate) use calls::{cut as cut_into_calls, describe_broken_stacks};
use losses::{samples_of_touched_runs, verdict_of_part};
use moment::Moment;
pub(crate) use moment::Period;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Selection")]
pub(crate) struct SelectArgs {
    /// Keep only these processes
    #[arg(long, value_name = "NAME|PID", value_delimiter = ',')]
    process: Vec<String>,
    /// Keep only these threads
    #[arg(long, value_name = "NAME|TID", value_delimiter = ',')]
    thread: Vec<String>,
    /// Keep only these hosts of a merged recording
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    host: Vec<String>,
    /// Keep only these cgroups: a path, a part of one, a systemd unit, a container or a pod
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    cgroup: Vec<String>,
    /// Keep only samples taken in these binaries, libraries or scripts
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    module: Vec<String>,
    /// Keep only these CPUs, as in 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_cpus)]
    cpu: Vec<CpuList>,
    /// Keep samples from then on: 90s after the start, -5m before the end, '5m ago', 03:10, '2025-03-01 03:10'
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    since: Option<Moment>,
    /// Keep samples before then
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    until: Option<Moment>,
    /// Keep only samples that were running user code, or only those in the kernel
    #[arg(long, value_parser = one_of(&[("user", Space::User), ("kernel", Space::Kernel)]))]
    space: Option<Space>,
    /// Keep only these parts of a wall-clock recording
    #[arg(long, value_delimiter = ',', value_parser = one_of(STATES))]
    state: Vec<State>,
    /// Keep only the waits of a wall-clock recording that are longer, as in 50ms; with --calls, only such calls
    #[arg(long, value_name = "DURATION", value_parser = parse_length)]
    pub longer_than: Option<u64>,
    /// Keep only the calls of this function in a wall-clock recording; prof report compares the slow with the usual
    #[arg(long, value_name = "FUNCTION")]
    pub calls: Option<String>,
    /// Keep only stacks with a function that matches
    #[arg(long, value_name = "REGEX")]
    focus: Vec<Regex>,
    /// Drop stacks with a function that matches
    #[arg(long, value_name = "REGEX")]
    ignore: Vec<Regex>,
    /// Leave out functions that match; their callers get their samples
    #[arg(long, value_name = "REGEX")]
    hide: Vec<Regex>,
    /// Leave out all functions but those that match
    #[arg(long, value_name = "REGEX")]
    only: Vec<Regex>,
    /// Show a recursive function, or a cycle of them, once
    #[arg(long)]
    fold_recursion: bool,
    /// Merge numbered threads: worker-1 and worker-2 become worker-*
    #[arg(long)]
    pub merge_threads: bool,
    /// Leave out inlined functions
    #[arg(long)]
    pub no_inline: bool,
    /// Show an interpreter's own functions between the frames of its language
    #[arg(long)]
    pub interpreter_frames: bool,
    /// Split each function by source line
    #[arg(long)]
    pub lines: bool,
    /// Tell functions without a name apart by where they start, as [postgres+0x1234]
    #[arg(long)]
    pub split_unnamed: bool,
    /// What to add up [default: samples if all periods are equal, else period]
    #[arg(long, value_parser = one_of(&[("samples", Weight::Samples), ("period", Weight::Period)]))]
    pub weight: Option<Weight>,
}

const STATES: &[(&str, State)] =
    &[("running", State::Running), ("blocked", State::Blocked), ("preempted", State::Preempted)];

pub(crate) struct Selected {
    pub profile: Profile,
    pub weight: Weight,
    /// Of the samples that were kept, before any frame was hidden or merged.
    pub verdict: Verdict,
}

impl SelectArgs {
    /// Whether the input must be read sample by sample.
    pub(crate) fn needs_times(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    pub(crate) fn needs_cpus(&self) -> bool {
        !self.cpu.is_empty()
    }

    /// Whether some flag keeps parts of calls.
    pub(crate) fn takes_calls_apart(&self) -> bool {
        let lists = [self.state.len(), self.focus.len(), self.ignore.len(), self.module.len(), self.cpu.len()];
        lists.iter().any(|&length| length > 0) || self.space.is_some()
    }

    /// The same flags, for this stretch of time if there is one.
    pub(crate) fn during(&self, period: Option<&Period>) -> Self {
        let mut select = self.clone();
        if let Some(Period { since, until }) = period.cloned() {
            (select.since, select.until) = (since, until);
        }
        select
    }

    /// A summary may have shown the function that is asked for as `[postgres+0x1234]`.
    pub(crate) fn prepare_for(&mut self, function: &str) {
        self.split_unnamed |= function.contains("+0x");
    }

    /// The Unix times to keep of an input that lasts for `span`. A wrong window is reported by [`Self::apply`].
    pub(crate) fn window_in(&self, span: &Range<u64>) -> Option<Range<u64>> {
        self.needs_times().then(|| moment::window_in(self.since.as_ref(), self.until.as_ref(), span).ok())?
    }

    /// The times to keep, on the profile's clock.
    pub(crate) fn window(&self, profile: &Profile) -> anyhow::Result<Option<Range<u64>>> {
        moment::window(self.since.as_ref(), self.until.as_ref(), profile)
    }

    pub(crate) fn asks_for_waits(&self) -> bool {
        self.state.iter().any(|&state| state != State::Running)
    }

    pub(crate) fn apply(&self, mut profile: Profile) -> anyhow::Result<Selected> {
        let weight = self.weight.unwrap_or_else(|| Weight::default_for(&profile));
        if self.weight.is_some() && !weight.is_known_for(&profile) {
            anyhow::bail!("the input does not give every sample's period: use --weight samples");
        }
        let filter = Filter {
            hosts: self.host.clone(),
            processes: self.process.clone(),
            threads: self.thread.clone(),
            cpus: self.cpu.iter().flat_map(|list| &list.cpus).copied().collect(),
            time: self.window(&profile)?,
            states: self.state.clone(),
            space: self.space,
            focus: self.focus.clone(),
            ignore: self.ignore.clone(),
            cgroups: self.cgroup.clone(),
            modules: self.module.clone(),
            longer_than: self.longer_than.filter(|_| self.calls.is_none()),
        };
        let simplify = Simplify {
            hide: self.hide.clone(),
            only: self.only.clone(),
            without_inlined: self.no_inline,
            fold_recursion: self.fold_recursion,
            merge_threads: self.merge_threads,
            lines: self.lines,
        };
        // A table may have shown the function of a pattern as `[postgres+0x1234]`.
        let mut patterns = self.focus.iter().chain(&self.ignore).chain(&self.hide).chain(&self.only);
        let calls_unnamed = self.calls.as_ref().is_some_and(|function| function.contains("+0x"));
        if self.split_unnamed || calls_unnamed || patterns.any(|pattern| pattern.as_str().contains("0x")) {
            profile.split_unnamed();
        }
        prof_model::tell_scripts_apart(&mut [&mut profile]);
        let has_hidden = !self.interpreter_frames && hide_interpreter_machinery(&mut profile);
        let all_samples = samples_of_touched_runs(&profile, &filter);
        if let Some(function) = &self.calls {
            calls::keep(&mut profile, function, self.longer_than)?;
        }
        let filtered = filter.apply(&mut profile).map_err(|error| explain::filter_error(error, &profile))?;
        let filtered = filtered || self.calls.is_some();
        check_all_have_weight(&profile, weight)?;
        self.warn_of_missing_details(&profile);
        let verdict = if filtered { verdict_of_part(&mut profile, all_samples) } else { advice::verdict(&profile) };
        if filtered || has_hidden || simplify.changes_stacks() {
            profile = simplify.apply(&profile);
        }
        Ok(Selected { profile, weight, verdict })
    }

    /// The flags that leave something out, so that a graph does not pass for the whole profile.
    pub(crate) fn describe(&self) -> Option<String> {
        fn each<T>(flag: &str, values: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> Vec<String> {
            values.into_iter().map(|value| format!("--{flag} {}", show(value))).collect()
        }
        let flags = [
            each("host", &self.host, String::clone),
            each("process", &self.process, String::clone),
            each("thread", &self.thread, String::clone),
            each("cgroup", &self.cgroup, String::clone),
            each("module", &self.module, String::clone),
            each("cpu", &self.cpu, |list| list.text.clone()),
            each("space", self.space, |space| format!("{space:?}").to_lowercase()),
            each("state", &self.state, |state| state.name().to_owned()),
            each("calls", &self.calls, String::clone),
            each("longer-than", self.longer_than, |it| {
                humantime::format_duration(Duration::from_nanos(it)).to_string()
            }),
            each("focus", &self.focus, Regex::to_string),
            each("ignore", &self.ignore, Regex::to_string),
            each("hide", &self.hide, Regex::to_string),
            each("only", &self.only, Regex::to_string),
        ];
        Some(flags.concat()).filter(|flags| !flags.is_empty()).map(|flags| format!("Selected with {}", flags.join(" ")))
    }

    fn warn_of_missing_details(&self, profile: &Profile) {
        let by_pid = self.process.iter().any(|process| process.parse::<u32>().is_ok());
        if by_pid && profile.processes().all(|(_, process)| process.pid.is_none()) {
            messages::warning(
                "the input has thread ids only, so --process finds just the main thread; run perf script -F +pid",
            );
        }
        if self.lines {
            details::warn_of_missing_lines(profile);
        }
        if self.split_unnamed {
            details::warn_of_missing_starts(profile);
        }
    }
}

/// The samples that pass a filter, which may be none, and their verdict.
pub(crate) fn part(mut profile: Profile, filter: &Filter) -> (Profile, Verdict) {
    let all_samples = samples_of_touched_runs(&profile, filter);
    if filter.apply(&mut profile).is_err() {
        profile.samples.clear();
    }
    let verdict =
        if all_samples > 0.0 { verdict_of_part(&mut profile, all_samples) } else { advice::verdict(&profile) };
    (profile, verdict)
}

/// Folded text that is added to a wall-clock recording has counts where that has times.
fn check_all_have_weight(profile: &Profile, weight: Weight) -> anyhow::Result<()> {
    let counted =
        profile.samples.iter().filter(|sample| sample.walk == Walk::Imported && sample.state == State::Running);
    let weightless: f64 = counted.filter(|sample| weight.of(sample) == 0.0).map(|sample| sample.count).sum();
    anyhow::ensure!(
        weightless == 0.0,
        "{} have no period, as in folded text, and cannot be added to times: read them on their own",
        Amount(weightless, "samples")
    );
    Ok(())
}
