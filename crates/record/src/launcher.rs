//! Lets one thread start several sampled commands, one after another.
//!
//! To switch faster, the kernel lets a child trade events with its parent if it has inherited all of them. A child that
//! then calls `exec` uses up the original's "start at exec", and no later child is sampled.

use perf_event_open::config::{Cpu, Opts, Proc};
use perf_event_open::count::Counter;
use perf_event_open::event::hw::Hardware;
use perf_event_open::event::sw::Software;

/// Events that never count, and that no child inherits.
pub struct Launcher {
    _events: [Option<Counter>; 2],
}

impl Launcher {
    /// Call it before [`Recorder::start`](crate::Recorder::start), which explains a kernel that refuses.
    pub fn on_this_thread() -> Self {
        let (mut opts, target) = (Opts::default(), (Proc::CURRENT, Cpu::ALL));
        (opts.exclude.kernel, opts.exclude.hv) = (true, true);
        let software = Counter::new(Software::Dummy, target, &opts).ok();
        // Before Linux 6.2, a task's hardware events are traded apart from the others.
        let hardware = Counter::new(Hardware::CpuCycle, target, &opts).ok();
        Self { _events: [software, hardware] }
    }
}
