//! `bpf/programs/heap.c` in the kernel.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};

use aya::maps::{HashMap, MapData, PerCpuArray};
use perf_event_open::count::Counter;
use prof_model::CallGraph;

use crate::process::listing;
use crate::source::bpf::{self, BpfOutputs, StackCopier, Trigger};
use crate::{BpfObstacle, Rate, machine};

static OBJECT: &[u8] = aya::include_bytes_aligned!("../bpf/programs/heap.o");

/// For `bpf_find_vma` and `bpf_loop`.
const OLDEST_KERNEL: (u32, u32) = (5, 17);

pub(super) struct Program {
    program: File,
    tallies: PerCpuArray<MapData, [u64; 3]>,
    /// By process and address.
    chosen_blocks: Mutex<HashMap<MapData, [u64; 2], u8>>,
}

/// A flood of stacks must not cost a release, which would look like a leak.
pub(crate) struct Rings {
    pub allocations: BpfOutputs,
    pub releases: BpfOutputs,
}

#[derive(Default)]
pub(super) struct Tally {
    pub hits: u64,
    /// Of all hits, in nanoseconds.
    pub cost: u64,
    /// The bytes of chosen allocations that the table had no room for.
    pub untracked: u64,
}

impl Program {
    pub(super) fn load(
        call_graph: CallGraph,
        rate: Rate,
    ) -> Result<(Self, Rings, Option<Arc<StackCopier>>), BpfObstacle> {
        let size_limit = match call_graph {
            CallGraph::Full { size } => size.clamp(CallGraph::SMALLEST_COPY, CallGraph::LARGEST_COPY),
            _ => 0,
        };
        let (knob, value) = match rate {
            Rate::Frequency(frequency) => ("frequency", frequency),
            Rate::Period(bytes) => ("fixed_length", bytes),
        };
        let mut object =
            bpf::load(OBJECT, &[("size_limit", size_limit), (knob, value.try_into().unwrap_or(u32::MAX))])?;
        let program = bpf::load_probe(&mut object, "on_site").map_err(|it| it.on_kernel_before(OLDEST_KERNEL))?;
        let program = bpf::as_file(program)?;
        let tallies = bpf::take_map(&mut object, "tallies")?.try_into().map_err(bpf::behind)?;
        let chosen_blocks = Mutex::new(bpf::take_map(&mut object, "chosen_blocks")?.try_into().map_err(bpf::behind)?);
        let allocations = BpfOutputs::take(&mut object, "allocation_rings")?;
        let rings = Rings { allocations, releases: BpfOutputs::take(&mut object, "release_rings")? };
        let copier = (size_limit > 0).then(|| StackCopier::within(&mut object, &[Trigger::Allocation])).transpose()?;
        Ok((Self { program, tallies, chosen_blocks }, rings, copier.map(Arc::new)))
    }

    /// The cookie tells the program what the probe of this event is for. aya links only events of its own.
    pub(super) fn attach(&self, cookie: u64, event: &Counter) -> io::Result<Option<OwnedFd>> {
        const LINK_CREATE: libc::c_long = 28;
        const TO_PERF_EVENT: i32 = 41;
        #[repr(C)]
        struct Link {
            program: i32,
            event: i32,
            kind: i32,
            flags: u32,
            cookie: u64,
        }
        let (program, event) = (self.program.as_raw_fd(), event.file().as_raw_fd());
        let link = Link { program, event, kind: TO_PERF_EVENT, flags: 0, cookie };
        // SAFETY: the kernel only reads the request, whose size it is given.
        match unsafe { libc::syscall(libc::SYS_bpf, LINK_CREATE, &raw const link, size_of::<Link>()) } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, so nothing else owns it.
            descriptor => Ok(Some(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })),
        }
    }

    /// The table has the machine's own process ids, which cannot be looked up from a container.
    pub(super) fn forget_exited(&self) {
        // The listing starts again whenever the target frees the block that it has reached.
        const MOST_KEYS: usize = 1 << 19;
        if !machine::is_in_first_pid_namespace() {
            return;
        }
        let mut table = self.chosen_blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let blocks: Vec<[u64; 2]> = table.keys().take(MOST_KEYS).map_while(Result::ok).collect();
        let mut exited = foldhash::HashMap::default();
        for block @ [pid, _] in blocks {
            if *exited.entry(pid).or_insert_with(|| listing::threads(pid as u32).is_empty()) {
                let _ = table.remove(&block);
            }
        }
    }

    pub(super) fn tally(&self) -> Tally {
        let Ok(by_cpu) = self.tallies.get(&0, 0) else { return Tally::default() };
        let [hits, cost, untracked] = std::array::from_fn(|field| by_cpu.iter().map(|tally| tally[field]).sum());
        Tally { hits, cost, untracked }
    }
}
