//! The programs on the scheduler's tracepoints: wake-ups, wakers, and context switches at less cost than perf's.

use std::io;
use std::os::fd::AsRawFd;
use std::sync::{Mutex, PoisonError};

use aya::maps::{Array, HashMap, Map, MapData};
use aya::programs::{BtfTracePoint, RawTracePoint};
use aya::{Btf, Ebpf};
use perf_event_open::count::Counter;
use prof_pipeline::records::{Switch, Task};
use syscalls::Sysno;

use super::hazard::Hazard;
use super::locked_memory::with_locked_memory;
use super::object::{BpfOutputs, program, take_map};
use super::obstacle::{BpfObstacle, behind};
use super::{StackCopier, Trigger};
use crate::process::thread::takes_descriptor;

static OBJECT: &[u8] = aya::include_bytes_aligned!("programs/scheduler.o");
/// `struct switcher`.
type Switcher = [u64; (24 + 2 * 24 + 8 + 8 + 127 * 8 + Scheduler::LARGEST_DUMP as usize) / 8];

/// Whose reports are wanted.
#[derive(Clone, Copy)]
pub(crate) enum Targets {
    /// Those given to [`Scheduler::follow`].
    Listed,
    All,
    /// By its id, and those below it.
    Cgroup(u64),
}

#[derive(Clone, Copy)]
pub(crate) enum Tracing {
    Alone = 1,
    /// Not itself, but the programs that it starts.
    Launcher = 2,
    WithChildren = 3,
}

pub(crate) struct Scheduler {
    /// It reports context switches and their stacks, so perf need not.
    pub takes_over: bool,
    /// The programs stay attached as long as this lives.
    _object: Ebpf,
    _namings: Array<MapData, u32>,
    _waker_copier: Option<Array<MapData, i32>>,
    targets: Mutex<HashMap<MapData, u32, u32>>,
    frequent_switchers: HashMap<MapData, u32, Switcher>,
    /// For reports, and for snapshots.
    rings: [BpfOutputs; 2],
}

impl Scheduler {
    /// The most of a stack that it copies.
    pub(crate) const LARGEST_DUMP: u32 = 8192;

    /// It says nothing until an enabled event is [connected](Self::connect).
    pub(crate) fn load(
        targets: Targets,
        dump_size: u32,
        takes_over: bool,
        wakers: bool,
        waker_copier: Option<&StackCopier>,
    ) -> Result<Self, BpfObstacle> {
        // Only switches and wakers come with stacks, and perf can report the switches.
        let may_read = Hazard::ReadInInterrupt.rule_out().is_ok();
        let takes_over = takes_over && may_read;
        if wakers {
            Hazard::ReadInInterrupt.rule_out()?;
        }
        let (scope, cgroup) = match targets {
            Targets::Listed => (0, 0),
            Targets::All => (1, 0),
            Targets::Cgroup(id) => (2, id),
        };
        let (dump_size, low, high) = (dump_size.min(Self::LARGEST_DUMP), cgroup as u32, (cgroup >> 32) as u32);
        let constants = [("scope", scope), ("cgroup_low", low), ("cgroup_high", high), ("dump_size", dump_size)];
        let (mut object, btf) = (super::load(OBJECT, &constants)?, Btf::from_sys_fs().map_err(behind)?);
        // A tracepoint runs its programs in the order in which they came. Without this one, wakers have their dumps.
        let waker_copier = waker_copier.and_then(|copier| hand_wakers_to(copier, &mut object));
        let is_listed = matches!(targets, Targets::Listed);
        let hooks = [
            ("on_exit", "sched_process_exit", true),
            ("on_exec", "sched_process_exec", is_listed),
            ("on_fork", "sched_process_fork", is_listed),
            ("on_birth", "sched_wakeup_new", true),
            ("on_wakeup", "sched_wakeup", true),
            ("on_waking", "sched_waking", wakers),
            ("on_switch", "sched_switch", takes_over),
            ("on_block", "sched_switch", !takes_over && may_read),
        ];
        for (name, tracepoint, _) in hooks.into_iter().filter(|&(.., is_wanted)| is_wanted) {
            let hook = program::<BtfTracePoint>(&mut object, name)?;
            with_locked_memory(|| hook.load(tracepoint, &btf).and_then(|()| hook.attach()))?;
        }
        let namings = name_descriptors(&mut object)?;
        Ok(Self {
            takes_over,
            targets: Mutex::new(take_map(&mut object, "targets")?.try_into().map_err(behind)?),
            frequent_switchers: take_map(&mut object, "frequent_switchers")?.try_into().map_err(behind)?,
            rings: [BpfOutputs::take(&mut object, "report_rings")?, BpfOutputs::take(&mut object, "snapshot_rings")?],
            _object: object,
            _namings: namings,
            _waker_copier: waker_copier,
        })
    }

    pub(crate) fn follow(&self, tid: u32, tracing: Tracing) -> io::Result<()> {
        let mut targets = self.targets.lock().unwrap_or_else(PoisonError::into_inner);
        targets.insert(tid, tracing as u32, 0).map_err(io::Error::other)
    }

    /// `output` is a `bpf-output` event on that CPU.
    pub(crate) fn connect(&self, for_snapshots: bool, cpu: u32, output: &Counter) -> io::Result<()> {
        self.rings[usize::from(for_snapshots)].connect(cpu, output)
    }

    /// The waits of switcher threads, which the programs will report only when they end.
    pub(crate) fn open_waits(&self) -> impl Iterator<Item = OpenWait> {
        self.frequent_switchers.keys().flatten().filter_map(|tid| self.open_wait(tid))
    }

    pub(crate) fn open_wait(&self, tid: u32) -> Option<OpenWait> {
        let [left_at, woken_at, pid_and_reason, ..] = self.frequent_switchers.get(&tid, 0).ok()?;
        let switch = if pid_and_reason >> 32 == 0 { Switch::Blocked } else { Switch::Preempted };
        let (task, woken_at) = (Task { pid: pid_and_reason as u32, tid }, (woken_at > 0).then_some(woken_at));
        (left_at > 0).then_some(OpenWait { task, switch, left_at, woken_at })
    }
}

/// Gives the map that holds the copier's program, which the kernel empties when it is closed.
fn hand_wakers_to(copier: &StackCopier, object: &mut Ebpf) -> Option<Array<MapData, i32>> {
    // To the kernel it is an array of descriptors.
    let Map::ProgramArray(programs) = take_map(object, "waker_copier").ok()? else { return None };
    let mut programs: Array<MapData, i32> = Map::Array(programs).try_into().ok()?;
    programs.set(0, copier.program(Trigger::Waking)?.as_raw_fd(), 0).ok()?;
    let hook = program::<RawTracePoint>(object, "before_waking").ok()?;
    with_locked_memory(|| hook.load().and_then(|()| hook.attach("sched_waking"))).ok()?;
    Some(programs)
}

/// Tells the programs which system calls wait for a descriptor, by the numbers of `enum naming`.
fn name_descriptors(object: &mut Ebpf) -> Result<Array<MapData, u32>, BpfObstacle> {
    let mut namings: Array<MapData, u32> = take_map(object, "namings")?.try_into().map_err(behind)?;
    let naming = |call: Sysno| match call.name() {
        "poll" | "ppoll" => Some((call, 2)),
        name => takes_descriptor(name).then_some((call, 1)),
    };
    let mut calls = Sysno::iter().filter_map(naming);
    calls.try_for_each(|(call, naming)| namings.set(call.id() as u32, naming, 0)).map_err(behind)?;
    Ok(namings)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct OpenWait {
    pub task: Task,
    pub switch: Switch,
    pub left_at: u64,
    pub woken_at: Option<u64>,
}
