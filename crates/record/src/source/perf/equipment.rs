//! What an event needs in the kernel besides its perf events, and keeps when those are opened anew.

use std::sync::Arc;

use prof_model::CallGraph;

use crate::source::bpf::{StackCopier, Trigger};
use crate::source::heap::Heap;
use crate::source::trace::Trace;
use crate::{Error, Event, Options};

/// A BPF program on a tracepoint would run for every process of the machine, so those get a dump.
pub(super) const TRACEPOINT_DUMP: u32 = 16 << 10;

#[derive(Clone)]
pub(super) struct Equipment {
    pub call_graph: CallGraph,
    /// Present if whole stacks are copied.
    pub copier: Option<Arc<StackCopier>>,
    /// Present for a tracepoint or a probe.
    pub trace: Option<Arc<Trace>>,
    pub heap: Option<Arc<Heap>>,
}

impl Equipment {
    /// By track. This may start processes, so it comes before any event that they would inherit.
    pub(super) fn for_all(options: &Options) -> Result<Vec<Self>, Error> {
        if options.heap {
            let heap = Arc::new(Heap::prepare(options)?);
            let with = |copier| Self { call_graph: options.call_graph, copier, trace: None, heap: Some(heap.clone()) };
            return Ok(vec![with(None), with(heap.copier.clone())]);
        }
        let further = options.further_events.iter().map(|(event, _)| Self::for_event(event, false, options));
        let first = std::iter::once(Self::for_event(&options.event, options.wall, options));
        let all: Vec<Self> = first.chain(further).collect::<Result<_, _>>()?;
        let mut copiers = all.iter().filter_map(|equipment| equipment.copier.clone());
        if let Some(first) = copiers.next() {
            copiers.for_each(|follower| first.pass_on_to(follower));
        }
        Ok(all)
    }

    pub(super) fn probe_ids(&self) -> impl Iterator<Item = u64> {
        let own = self.trace.iter().filter(|trace| trace.is_probe()).map(|trace| trace.id);
        own.chain(self.heap.iter().flat_map(|heap| heap.probe_ids()))
    }

    fn for_event(event: &Event, at_switches: bool, options: &Options) -> Result<Self, Error> {
        let trace = Trace::of(event, options)?.map(Arc::new);
        let CallGraph::Full { size } = options.call_graph else {
            return Ok(Self { call_graph: options.call_graph, copier: None, trace, heap: None });
        };
        if event.is_tracepoint() {
            return Ok(Self {
                call_graph: CallGraph::Dwarf { dump_size: TRACEPOINT_DUMP },
                copier: None,
                trace,
                heap: None,
            });
        }
        let size = size.clamp(CallGraph::SMALLEST_COPY, CallGraph::LARGEST_COPY);
        let triggers: &[Trigger] = match () {
            () if event.is_traced() => &[Trigger::Probe],
            () if at_switches => &[Trigger::Tick, Trigger::Switch],
            () => &[Trigger::Tick],
        };
        let copier = StackCopier::load(size, triggers).map_err(Error::NoBpf)?;
        Ok(Self { call_graph: CallGraph::Full { size }, copier: Some(Arc::new(copier)), trace, heap: None })
    }
}
