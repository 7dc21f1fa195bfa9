//! What a hit of a probe costs a target, as timed on prof itself. Most of that is the trap, which BPF cannot time.

use std::fs::File;
use std::hint::black_box;

use perf_event_open::config::{CallChain, Cpu, Inherit, Opts, Proc, RegsMask, SampleOn, Size};
use perf_event_open::count::Counter;
use perf_event_open::event::tp::Tracepoint;
use prof_unwind::REGISTER_MASK;
use rustix::time::ClockId;

use super::code::{SPECIMEN_SITES, Trap, specimen};
use super::probes::{Equip, Probes, Site};
use crate::machine;
use crate::process::listing;

const ROUNDS: usize = 9;
const CALLS_A_ROUND: u64 = 100;
const INHERITED: u64 = 32;
/// The bytes of stack in the sample that is timed.
const DUMP: u32 = 1024;
/// Room for all those samples, as a power of two.
const RING_PAGES: u8 = 9;

/// In nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prices {
    emulated: u64,
    stepped: u64,
    sample: u64,
    /// Of copying one event to a new task, and of closing it at the exit.
    inheritance: u64,
}

impl Prices {
    /// `equip` gets the first instruction of an allocator that fails, and then its last. The error is a clause.
    pub(crate) fn measure(probes: &Probes, equip: Equip<'_>) -> Result<Self, String> {
        let address = specimen as *const () as u64;
        let own_code = listing::regions("self").into_iter().find(|region| region.addresses.contains(&address));
        let (own_code, file) =
            own_code.zip(File::open("/proc/self/exe").ok()).ok_or("prof cannot read its own file")?;
        let start = own_code.file_offset + (address - own_code.addresses.start);
        let ids =
            probes.define(&SPECIMEN_SITES.map(|(offset, _)| Site { file: &file, offset: start + offset }), equip)?;
        Self::time_sites(ids[0], ids[1]).map_err(|error| format!("a probe cannot be timed: {error}"))
    }

    pub(crate) fn of_trap(self, trap: Trap) -> u64 {
        if trap == Trap::Emulated { self.emulated } else { self.stepped }
    }

    /// Of a sample that holds so many bytes of a stack. More of them cost about a tenth as much as the first.
    pub(crate) fn of_sample(self, bytes: usize) -> u64 {
        self.sample + self.sample * (bytes as u64 / u64::from(DUMP)).saturating_sub(1) / 10
    }

    pub(crate) fn of_inheriting(self, events: usize) -> u64 {
        self.inheritance * events as u64
    }

    fn time_sites(first: u64, last: u64) -> std::io::Result<Self> {
        let open = |id, opts: &Opts| Counter::new(Tracepoint { id }, (Proc::CURRENT, Cpu::ALL), opts);
        let mut sampling = Opts { sample_on: SampleOn::Count(1), ..Opts::default() };
        let format = &mut sampling.sample_format;
        format.call_chain =
            Some(CallChain { exclude_user: false, exclude_kernel: false, defer_user: false, max_stack_frames: 0 });
        (format.user_regs, format.user_stack) = (Some(RegsMask(REGISTER_MASK)), Some(Size(DUMP)));

        let entry = open(first, &sampling)?;
        let (_ring, at_first) = (entry.sampler(RING_PAGES)?, time_call());
        let sampled = entry.enable().map(|()| time_call())?;
        let _exit = entry.disable().and_then(|()| open(last, &Opts::default()))?;
        let at_last = time_call().saturating_sub(at_first);
        let (emulated, stepped) =
            if SPECIMEN_SITES[0].1 == Trap::Emulated { (at_first, at_last) } else { (at_last, at_first) };
        let (alone, inherits) = (time_start(), Opts { inherit: Some(Inherit::NewChild), ..Opts::default() });
        let _inherited = (0..INHERITED).map(|_| open(first, &inherits)).collect::<std::io::Result<Vec<_>>>()?;
        let inheritance = time_start().saturating_sub(alone) / INHERITED;
        Ok(Self { emulated, stepped, sample: sampled.saturating_sub(at_first), inheritance })
    }
}

fn time_call() -> u64 {
    median(ClockId::ThreadCPUTime, || (0..CALLS_A_ROUND).for_each(|_| _ = black_box(specimen(1)))) / CALLS_A_ROUND
}

fn time_start() -> u64 {
    median(ClockId::ProcessCPUTime, || drop(std::thread::Builder::new().spawn(|| ()).map(|thread| thread.join())))
}

fn median(clock: ClockId, work: impl Fn()) -> u64 {
    let mut rounds = [0; ROUNDS].map(|_: u64| {
        let start = machine::nanoseconds(clock);
        work();
        machine::nanoseconds(clock) - start
    });
    rounds.sort_unstable();
    rounds[ROUNDS / 2]
}
