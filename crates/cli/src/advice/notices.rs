//! The words for each notice.

use std::collections::{BTreeMap, BTreeSet};

use prof_flame::{Cause, Finding};
use prof_model::{Marker, Notice, Profile, printable};
use prof_record::VISIBLE_ALLOCATORS;

/// Each interval of a long recording may say the same with figures of its own.
pub(super) fn findings(profile: &Profile) -> Vec<Finding> {
    const MOST_ALIKE: usize = 3;
    let mut alike: BTreeMap<_, BTreeSet<&Notice>> = BTreeMap::new();
    for notice in profile.runs.iter().flat_map(|run| &run.notices) {
        alike.entry(notice.topic()).or_default().insert(notice);
    }
    let finding = |notice: &Notice, more: &str| Finding {
        cause: Cause::Notice(notice.clone()),
        ..Finding::new(describe(notice) + more)
    };
    let tell = |notices: BTreeSet<&Notice>| match notices.last().filter(|_| notices.len() > MOST_ALIKE) {
        Some(one) => vec![finding(one, &format!(" That is one of {} such notes, each of one run.", notices.len()))],
        None => notices.into_iter().map(|notice| finding(notice, "")).collect(),
    };
    let mut findings: Vec<Finding> = alike.into_values().flat_map(tell).collect();
    findings.sort_by(|one, other| one.problem.cmp(&other.problem));
    findings
}

/// One or more sentences.
pub(crate) fn describe(notice: &Notice) -> String {
    printable(&words(notice)).into_owned()
}

#[expect(clippy::too_many_lines, reason = "a table, which the compiler keeps complete")]
fn words(notice: &Notice) -> String {
    match *notice {
        Notice::Unknown => "The recording has a notice that only a newer prof can show.".into(),
        Notice::Sentence { ref text } => text.clone(),

        Notice::SeveralRecordings => {
            "The file holds several recordings, and only the first is read: join them with `prof merge`.".into()
        }
        Notice::CutShort { bytes } => {
            format!("The recording is cut short: its last {bytes} bytes are part of a chunk.")
        }
        Notice::Damaged { bytes } => format!(
            "{bytes} bytes of the recording are damaged: the samples in them are missing, and frames that they defined \
             show as [unknown] or [truncated]."
        ),
        Notice::PerfDataCutShort => "The perf.data is cut short or damaged, so its last samples are missing.".into(),
        Notice::PerfDataWithoutCallers => {
            "perf recorded no callers, so each stack is one frame: record with -g or --call-graph dwarf.".into()
        }
        Notice::OtherEvents { ref shown, ref others } => {
            format!("Only the event {shown} is shown; --event-filter picks another: {others}.")
        }

        Notice::OnlyUserSpace => "Only user space is sampled: time in the kernel is left out. For that too, use sudo \
                                  or `sysctl kernel.perf_event_paranoid=1`."
            .into(),
        Notice::FrequencyLowered { asked, allowed } => {
            format!(
                "The frequency is {allowed} Hz, not {asked}: that is the limit in kernel.perf_event_max_sample_rate."
            )
        }
        Notice::PeriodRaised { period } => format!("The period is {period} ns: the kernel's timer goes no faster."),
        Notice::SmallRings { bytes } => {
            format!("The limit on locked memory (ulimit -l) allows sample buffers of only {} KiB.", bytes >> 10)
        }
        Notice::NoProcFs => "/proc is not mounted, so the kernel, the vDSO and JIT code have no names.".into(),
        Notice::OfflineCpus { count: 1, cpu } => format!("CPU {cpu} is not online, so it is not sampled."),
        Notice::OfflineCpus { count, .. } => format!("{count} of the CPUs are not online, so they are not sampled."),
        Notice::ChildrenLeftOut { parent } => format!(
            "Process {parent} has children that ran before the start, and are not sampled. For them too, add --children."
        ),
        Notice::TracepointsByDump { dump_size } => {
            format!("Tracepoints are walked as by --call-graph dwarf,{dump_size}, without an interpreter's frames.")
        }
        Notice::ProbesMissFirstCalls => {
            "Before Linux 6.12, probes can miss the first calls of a process that forks or starts a thread at once."
                .into()
        }

        Notice::ClockStepped { by, is_ahead: true } => {
            format!("The clock jumped {:.2} s ahead, as after a suspend; later samples have the new time.", seconds(by))
        }
        Notice::ClockStepped { by, is_ahead: false } => {
            format!("The clock was set {:.2} s back; later samples have the new time.", seconds(by))
        }
        Notice::CpusCameOnline { count, cpu, are_sampled } => {
            let cpus = if count == 1 { format!("CPU {cpu}") } else { format!("{count} CPUs") };
            match are_sampled {
                true => {
                    format!(
                        "{cpus} came online during the recording, and up to about a second of work there is missing."
                    )
                }
                false => {
                    format!("{cpus} came online after the start: what the target ran there is missing. Use -a or -G.")
                }
            }
        }
        Notice::CgroupMadeAnew { ref path } => format!(
            "The cgroup {path} was made anew, as when its service restarts; up to its first half second is missing."
        ),
        Notice::CgroupGone { ref path } => {
            format!("The cgroup {path} did not exist for part of the time, as when its service is stopped.")
        }
        Notice::CannotFollowMachine { ref error } => {
            format!("The CPUs or the cgroup changed, and some are no longer sampled: {error}.")
        }
        Notice::LateProcessLeftOut { pid, ref error } => {
            format!("Process {pid} started later, and is not sampled: {error}.")
        }

        Notice::LostMappings => "Records of mappings and processes were lost. Code that /proc could not confirm \
                                 afterwards is [unknown], and a process may have its earlier name."
            .into(),
        Notice::LostSwitches => format!(
            "Records of context switches were lost. Until a thread was seen again, its time is under {}: it may have \
             run, or waited anywhere.",
            Marker::LostSwitches.name()
        ),
        Notice::TooFewDescriptors => "Some mapped files have no names because prof ran short of file descriptors. \
                                      Raise the hard limit, `ulimit -n`."
            .into(),
        Notice::UnknownRuntime { ref language, ref why } => {
            format!("A runtime of {language} shows only its native frames and what a perf map lists, since {why}.")
        }
        Notice::UnreadableRuntime { ref language } => format!(
            "A runtime of {language} shows only its native frames and what a perf map lists, since its memory could \
             not be read. Unless it exited at once, record as root or with CAP_SYS_PTRACE."
        ),
        Notice::HiddenInterrupts => "Interrupts on idle CPUs are left out with the idling: without the kernel's \
                                     symbols they cannot be told apart."
            .into(),
        Notice::UnseenThreads { count, ref names, has_more_names } => {
            let who =
                if count == 1 { "thread never ran, and its stack" } else { "threads never ran, and their stacks" };
            let more = if has_more_names { ", and others" } else { "" };
            format!(
                "{count} {who} could not be read: {names}{more}. A thread that has exited has none; without BPF, prof \
                 must be allowed to trace it."
            )
        }
        Notice::ShortTasks { percent, tasks, lacks_kernel } => format!(
            "{percent}% of the target's CPU time is in no sample: its {tasks} threads and processes are too short for \
             this rate{}, or raise -F.",
            if lacks_kernel { ", or were in the kernel. Use sudo" } else { ". Record with -a" }
        ),
        Notice::TimeInKernel { percent } => format!(
            "{percent}% of the target's CPU time is in no sample: it ran in the kernel, which this user may not \
             sample, or too briefly for this rate. Use sudo."
        ),
        Notice::UnusedDebuginfod { ref server, ref why } => {
            format!("The debuginfod server {server} is not used: {why}.")
        }

        Notice::CgroupThrottled { ref cgroup, quota, throttled_periods, periods, time } => format!(
            "The cgroup {cgroup} used up its quota of {:.2} CPUs in {throttled_periods} of the {periods} periods in \
             which it ran. Its threads stood still for the rest of each, wherever they were (that is {:.2} \
             CPU-seconds, summed over the CPUs): raise the quota, or run fewer at once.",
            quota as f64 / 100.0,
            seconds(time)
        ),
        Notice::HiddenRunQueue { queued, hidden } => format!(
            "By the kernel's schedstat the threads waited {:.2} s for a CPU. {:.2} s of that came after wake-ups, \
             which prof sees only with BPF, and is shown as blocked.",
            seconds(queued),
            seconds(hidden)
        ),

        Notice::ProbesOverran { ref victim, percent, allowed_percent } => {
            let by = match percent {
                0 => "more than 10 times".to_owned(),
                1..100 => format!("about {percent}%"),
                _ => format!("about {:.1} times", 1.0 + percent as f64 / 100.0),
            };
            format!(
                "The probes made {victim} {by} slower, where {allowed_percent}% was allowed, so prof took them out and \
                 ended the recording."
            )
        }
        Notice::HeapBreakpoints => {
            "--heap puts breakpoints into the target's allocator. Each call then costs it microseconds.".into()
        }
        Notice::ProbeCost { time, hits } => format!(
            "The probes cost the target about {:.2} s of CPU time, at {:.1} µs a hit.",
            seconds(time),
            time as f64 / hits as f64 / 1e3
        ),
        Notice::NoAllocatorCalls => format!("No call of an allocator was seen. {VISIBLE_ALLOCATORS}."),
        Notice::UnsafeAllocator { ref path, ref problem } => format!("The allocator in {path} is not seen: {problem}."),
        Notice::UnforeseenAllocator { ref path, is_probed } => format!(
            "The allocator in {path} was not foreseen, so {}. Name that file in the command.",
            if is_probed { "its first half second may be missing" } else { "it is missing in some processes" }
        ),
        Notice::BlockTableFull { bytes } => format!(
            "The table of sampled blocks was full, so up to {:.1} MB are missing from what is held. Lower -F.",
            bytes as f64 / 1e6
        ),
        Notice::LostReleases { count } => {
            format!("{count} releases were lost, so some of what seems held was freed. Lower -F.")
        }
        Notice::UnseenGrowth { bytes, percent, may_be_free } => {
            let cause = if may_be_free {
                "As much was allocated and freed again, so the allocator has probably kept it."
            } else {
                "An allocator without symbols, a runtime's own heap or memory that was mapped before the start would \
                 do that. To see who touches it first, sample -e page-faults."
            };
            let megabytes = bytes as f64 / 1e6;
            format!("Memory grew by {megabytes:.1} MB more than prof saw, which is {percent}% of what is held. {cause}")
        }
        Notice::HeldByMappings { percent } => format!(
            "{percent}% of what is held came straight from the kernel, as by mmap. If that feeds an allocator which \
             prof cannot see, as in Python, Go or a stripped binary, its stacks only show who needed the next piece."
        ),
        Notice::SharedGrowth { bytes } => format!(
            "A process also touched {:.1} MB more of shared memory or huge pages, as from memfd, /dev/shm or System V. \
             That has no stacks here, and may have been there before. To see who touches it, sample -e page-faults.",
            bytes as f64 / 1e6
        ),
        Notice::HeldByExited { percent } => {
            format!("{percent}% of what is held was left by processes that exited earlier, and so gave it back.")
        }
    }
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}
