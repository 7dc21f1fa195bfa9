//! The flags that say what to sample and how, spelled as perf spells them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use prof_model::CallGraph;
use prof_record::{BesideWall, Mode, Options, Rate, Target};

use crate::events;
use crate::messages::wrong_usage;
use crate::targets::TaskArgs;
use crate::values::{CpuList, parse_cpus, parse_duration, parse_folder};
use crate::walk::Walk;

const HEAP_FREQUENCY: u64 = 500;

#[derive(clap::Args)]
pub(crate) struct SampleArgs {
    /// The command to run and sample. With another target, it only sets the duration
    #[arg(trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,

    /// Sample every process [default without a command or another target]
    #[arg(short, long = "all-cpus", help_heading = "Target")]
    all: bool,
    /// Sample only these CPUs, such as 0-3,8
    #[arg(short = 'C', long, value_name = "LIST", value_parser = parse_cpus, help_heading = "Target")]
    cpu: Option<CpuList>,
    #[command(flatten)]
    tasks: TaskArgs,
    /// Sample a cgroup and those below it, by its path, its systemd unit or its container's id
    #[arg(short = 'G', long, value_name = "NAME", help_heading = "Target")]
    cgroup: Option<PathBuf>,
    /// Begin only after this long, such as 2s. A bare number is milliseconds, as for perf
    #[arg(short = 'D', long, value_parser = parse_delay, help_heading = "Target")]
    delay: Option<Duration>,
    /// Stop after this long, such as 30s or 5m. A command that still runs is sent SIGTERM
    #[arg(long, value_parser = parse_duration, help_heading = "Target")]
    duration: Option<Duration>,

    /// Samples a second on each busy CPU, or `max` [default: 99; 4000 for software events such as page-faults; every
    /// hit of a tracepoint or probe; 500 allocations with --heap]
    #[arg(short = 'F', long, value_name = "HZ", value_parser = parse_frequency, help_heading = "Sampling")]
    freq: Option<u64>,
    /// Sample once in this many events, or bytes with --heap, instead of at a frequency
    #[arg(short, long, value_name = "N", conflicts_with = "freq", help_heading = "Sampling",
          value_parser = clap::value_parser!(u64).range(1..1 << 63))]
    count: Option<u64>,
    /// The events to sample, repeated or with commas: cycles:u, page-faults/period=10/, syscalls:sys_enter_write,
    /// uprobe:BINARY:FUNCTION. `prof list` shows them
    #[arg(short, long, default_value = "cpu-clock", value_parser = events::parse, help_heading = "Sampling")]
    event: Vec<events::Listed>,
    /// Walk stacks by frame pointer
    #[arg(short = 'g', help_heading = "Sampling")]
    frame_pointers: bool,
    /// How to walk stacks: fp; dwarf[,SIZE] to unwind a dump of SIZE bytes (8192, at most 65528); full[,SIZE] to
    /// copy whole stacks with BPF (1M, at most 8M); or auto for the best that this machine and user allow [default: fp
    /// in record, auto in top and cargo]
    #[arg(long, value_name = "HOW", value_parser = Walk::parse, help_heading = "Sampling")]
    call_graph: Option<Walk>,
    /// Record elapsed time: running, blocked and preempted
    #[arg(long, conflicts_with_all = ["cpu", "idle"], help_heading = "Sampling")]
    wall: bool,
    /// With --wall, add the event `wakeups`: each wait, and the stack that ended it. It needs BPF
    #[arg(long, requires = "wall", help_heading = "Sampling")]
    wakers: bool,
    /// Record what is allocated, and what of it is still held at the end. It slows each call of malloc and free
    #[arg(long, conflicts_with_all = ["event", "wall", "idle", "all", "cpu", "cgroup", "tid"], help_heading = "Sampling")]
    heap: bool,
    /// How much slower the probes of --heap or uprobe: may make the target, or `none`. Past it, the recording ends
    /// [default: 20; none for a command]
    #[arg(long, value_name = "PERCENT", value_parser = parse_slowdown, help_heading = "Sampling")]
    max_slowdown: Option<MaxSlowdown>,
    /// perf's, which is answered with the command that does it
    #[arg(long, hide = true)]
    filter: Option<String>,
    /// Keep the samples of idle CPUs
    #[arg(long, help_heading = "Sampling")]
    idle: bool,
    /// Keep each process's title as ps shows it. Arguments may hold secrets
    #[arg(long, help_heading = "Sampling")]
    command_lines: bool,
    /// Look for debug files in this folder too; may be repeated
    #[arg(long, value_name = "DIR", value_parser = parse_folder, help_heading = "Sampling")]
    debug_dir: Vec<PathBuf>,

    /// For a subcommand that has another than the usual one.
    #[arg(skip)]
    pub default_frequency: Option<u64>,
}

#[derive(Clone, Copy)]
struct MaxSlowdown(Option<u32>);

impl SampleArgs {
    pub(crate) fn options(&self) -> anyhow::Result<Options> {
        let (mode, (target, description)) = (self.mode()?, self.target());
        let mut options = Options { mode, description, ..Options::new(target) };
        (options.command, options.command_lines) = (self.command.clone(), self.command_lines);
        if let Some(MaxSlowdown(percent)) = self.max_slowdown {
            options.max_slowdown = percent;
        }
        // A service that is restarted comes back under its name.
        let may_return = matches!(&options.target, Target::Tasks { selector, .. } if selector.is_open_ended());
        options.ends_with_target = self.command.is_empty() && !may_return;
        (options.delay, options.duration) = (self.delay.unwrap_or_default(), self.duration);
        options.debug_dirs.clone_from(&self.debug_dir);
        Ok(options)
    }

    pub(crate) fn walk(&self) -> Walk {
        self.call_graph.unwrap_or(Walk::Fixed(CallGraph::FramePointer))
    }

    pub(crate) fn default_to(&mut self, walk: Walk) {
        self.call_graph = self.call_graph.or((!self.frame_pointers).then_some(walk));
    }

    pub(crate) fn has_duration(&self) -> bool {
        self.duration.is_some()
    }

    /// The flags' own conflicts leave one mode.
    fn mode(&self) -> anyhow::Result<Mode> {
        if let Some(filter) = &self.filter {
            return Err(wrong_usage(format_args!(
                "prof does not filter by a tracepoint's fields. perf does, and prof reads its file: \
                 perf record -a -g -e {} --filter {} -- sleep 10 && prof report perf.data",
                events::names(&self.event).join(","),
                shell_words::quote(filter)
            )));
        }
        if self.heap {
            return Ok(Mode::Heap(
                self.count.map_or(Rate::Frequency(self.freq.unwrap_or(HEAP_FREQUENCY)), Rate::Period),
            ));
        }
        let mut events = events::with_rates(&self.event, self.freq, self.count, self.default_frequency)?;
        if !self.wall {
            return Ok(Mode::Events { events, cpus: self.cpu.clone().map(|list| list.cpus), keeps_idle: self.idle });
        }
        let clock = events.remove(0);
        if !clock.0.is_clock() {
            return Err(wrong_usage("--wall measures time, so it takes no event but cpu-clock as its first"));
        }
        anyhow::ensure!(!self.wakers || events.is_empty(), "--wakers goes with no other event; record that on its own");
        Ok(Mode::Wall { clock, beside: if self.wakers { BesideWall::Wakers } else { BesideWall::Events(events) } })
    }

    fn target(&self) -> (Target, String) {
        if let Some(tasks) = self.tasks.target() {
            tasks
        } else if let Some(cgroup) = &self.cgroup {
            (Target::Cgroup(cgroup.clone()), format!("cgroup {}", cgroup.display()))
        } else if let Some(list) = &self.cpu {
            (Target::Machine, format!("{} {}", if list.cpus.len() == 1 { "CPU" } else { "CPUs" }, list.text))
        } else if self.all || self.command.is_empty() {
            (Target::Machine, "all CPUs".to_owned())
        } else {
            (Target::Children, self.command.join(" ".as_ref()).to_string_lossy().into_owned())
        }
    }
}

fn parse_delay(text: &str) -> Result<Duration, &'static str> {
    text.parse().map(Duration::from_millis).or_else(|_| parse_duration(text))
}

/// The recorder lowers a frequency to the kernel's limit.
fn parse_frequency(text: &str) -> Result<u64, &'static str> {
    let frequency = if text == "max" { Some(u32::MAX.into()) } else { text.parse().ok() };
    frequency.filter(|&frequency| frequency > 0).ok_or("write a whole number above zero, or max")
}

fn parse_slowdown(text: &str) -> Result<MaxSlowdown, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok().filter(|&percent| percent > 0);
    (percent.is_some() || text == "none")
        .then_some(MaxSlowdown(percent))
        .ok_or("write a whole number above zero, or none")
}
