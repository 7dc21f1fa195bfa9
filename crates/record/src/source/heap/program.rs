//! `bpf/programs/heap.c` in the kernel.

use std::fs::File;
use std::io;
use std::sync::Arc;

use aya::maps::{MapData, PerCpuArray};
use perf_event_open::count::Counter;
use prof_model::CallGraph;

use super::allocators::Shape;
use crate::source::bpf::{self, Outlets, StackCopier, Trigger};
use crate::{BpfObstacle, Options, Rate};

static OBJECT: &[u8] = aya::include_bytes_aligned!("../bpf/programs/heap.o");

pub(super) struct Program {
    /// For each shape of call, and for returns.
    entries: Vec<(Option<Shape>, File)>,
    tallies: PerCpuArray<MapData, [u64; 2]>,
}

/// A flood of stacks must not cost a release, which would look like a leak.
pub(crate) struct Rings {
    pub allocations: Outlets,
    pub releases: Outlets,
}

#[derive(Default)]
pub(super) struct Tally {
    pub hits: u64,
    /// The bytes of chosen allocations that the table had no room for.
    pub untracked: u64,
}

impl Program {
    pub(super) fn load(options: &Options) -> Result<(Self, Rings, Option<Arc<StackCopier>>), BpfObstacle> {
        let size_limit = match options.call_graph {
            CallGraph::Full { size } => size.clamp(CallGraph::SMALLEST_COPY, CallGraph::LARGEST_COPY),
            _ => 0,
        };
        let (knob, value) = match options.rate {
            Rate::Frequency(frequency) => ("frequency", frequency),
            Rate::Period(bytes) => ("fixed_length", bytes),
        };
        let mut object =
            bpf::load(OBJECT, &[("size_limit", size_limit), (knob, value.try_into().unwrap_or(u32::MAX))])?;
        let shapes = std::iter::once(None).chain(Shape::ALL.map(Some));
        let entries =
            shapes.map(|shape| Ok((shape, bpf::load_probe(&mut object, shape.map_or("on_return", Shape::program))?)));
        let entries = entries.collect::<Result<_, BpfObstacle>>()?;
        let tallies = bpf::take_map(&mut object, "tallies")?.try_into().map_err(bpf::behind)?;
        let allocations = Outlets::take(&mut object, "allocation_rings")?;
        let rings = Rings { allocations, releases: Outlets::take(&mut object, "release_rings")? };
        let copier = (size_limit > 0).then(|| StackCopier::within(&mut object, &[Trigger::Allocation])).transpose()?;
        Ok((Self { entries, tallies }, rings, copier.map(Arc::new)))
    }

    pub(super) fn attach(&self, shape: Option<Shape>, event: &Counter) -> io::Result<()> {
        let (_, program) = self.entries.iter().find(|(own, _)| *own == shape).ok_or(io::ErrorKind::NotFound)?;
        event.attach_bpf(program)
    }

    pub(super) fn tally(&self) -> Tally {
        let Ok(by_cpu) = self.tallies.get(&0, 0) else { return Tally::default() };
        let [hits, untracked] = std::array::from_fn(|field| by_cpu.iter().map(|tally| tally[field]).sum());
        Tally { hits, untracked }
    }
}
