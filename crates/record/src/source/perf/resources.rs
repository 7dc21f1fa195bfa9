//! What an event needs in the kernel besides its perf events, and keeps when those are opened anew.

use std::sync::Arc;

use prof_model::CallGraph;

use crate::event::{Counted, Traced};
use crate::source::bpf::{StackCopier, Trigger};
use crate::source::heap::Heap;
use crate::source::trace::{Prices, Probes, Trace};
use crate::{Error, Event, Options};

/// A BPF program on a tracepoint would run for every process of the machine, so those get a dump.
pub(super) const TRACEPOINT_DUMP: u32 = 16 << 10;

#[derive(Clone)]
pub(super) struct Resources {
    pub call_graph: CallGraph,
    /// Present if whole stacks are copied.
    pub copier: Option<Arc<StackCopier>>,
    /// Present for a tracepoint or a probe.
    pub trace: Option<Arc<Trace>>,
    pub heap: Option<Arc<Heap>>,
    /// Present if the recording has any.
    pub probes: Option<Arc<Probes>>,
    /// Present for a probe that has a budget.
    pub prices: Option<Prices>,
}

impl Resources {
    /// By track. This may start processes, so it comes before any event that they would inherit.
    pub(super) fn for_all(options: &Options) -> Result<Vec<Self>, Error> {
        let plain =
            Self { call_graph: options.call_graph, copier: None, trace: None, heap: None, probes: None, prices: None };
        if options.heap {
            let heap = Arc::new(Heap::prepare(options)?);
            let releases = Self { probes: Some(heap.probes()), heap: Some(heap.clone()), ..plain };
            return Ok(vec![releases.clone(), Self { copier: heap.copier.clone(), ..releases }]);
        }
        let events = || std::iter::once(&options.event).chain(options.further_events.iter().map(|(event, _)| event));
        let plain = match events().find(|event| event.is_probe()) {
            Some(event) => plain.with_probes(options).map_err(untraceable(event))?,
            None => plain,
        };
        let equip = |(track, event)| plain.for_event(event, options.wall && track == 0, options);
        let all: Vec<Self> = events().enumerate().map(equip).collect::<Result<_, _>>()?;
        let mut copiers = all.iter().filter_map(|resources| resources.copier.clone());
        if let Some(first) = copiers.next() {
            copiers.for_each(|follower| first.pass_on_to(follower));
        }
        Ok(all)
    }

    pub(super) fn probe_ids(&self) -> impl Iterator<Item = u64> {
        let own = self.trace.iter().filter(|trace| trace.trap.is_some()).flat_map(|trace| &trace.ids);
        own.chain(self.heap.iter().flat_map(|heap| &heap.foreseen)).copied()
    }

    fn with_probes(self, options: &Options) -> Result<Self, String> {
        let probes = Probes::new()?;
        let prices = options.max_slowdown.map(|_| Prices::measure(&probes, &|_, _| Ok(None))).transpose()?;
        Ok(Self { probes: Some(Arc::new(probes)), prices, ..self })
    }

    fn for_event(&self, event: &Event, at_switches: bool, options: &Options) -> Result<Self, Error> {
        let (call_graph, copier) = match options.call_graph {
            CallGraph::Full { .. } if event.is_tracepoint() => (CallGraph::Dwarf { dump_size: TRACEPOINT_DUMP }, None),
            CallGraph::Full { size } => {
                let size = size.clamp(CallGraph::SMALLEST_COPY, CallGraph::LARGEST_COPY);
                let triggers: &[Trigger] = match () {
                    () if event.is_probe() => &[Trigger::Probe],
                    () if at_switches => &[Trigger::Tick, Trigger::Switch],
                    () => &[Trigger::Tick],
                };
                (CallGraph::Full { size }, Some(Arc::new(StackCopier::load(size, triggers).map_err(Error::NoBpf)?)))
            }
            other => (other, None),
        };
        let trace = match (&event.counter, &self.probes) {
            (Counted::Traced(Traced::Tracepoint(name)), _) => Some(Trace::of_tracepoint(name)),
            (Counted::Traced(Traced::Function { binary, function }), Some(probes)) => {
                Some(Trace::of_function((binary, function), options, probes, &|_, holder| {
                    copier.iter().try_for_each(|copier| copier.attach(Trigger::Probe, holder)).map(|()| None)
                }))
            }
            _ => None,
        };
        let trace = trace.transpose().map_err(untraceable(event))?.map(Arc::new);
        Ok(Self { call_graph, copier, trace, ..self.clone() })
    }
}

fn untraceable(event: &Event) -> impl FnOnce(String) -> Error {
    move |problem| Error::Untraceable { event: event.to_string(), problem }
}
