//! Makes a mode's plan, and loads what that needs in the kernel besides perf events.

use std::sync::Arc;

use prof_model::{CallGraph, Notice};

use super::plan::{Plan, Sampling, Waits};
use crate::event::{Counted, Traced};
use crate::process::CgroupNames;
use crate::source::bpf::{StackCopier, Trigger};
use crate::source::heap::Heap;
use crate::source::trace::{Prices, Probes, Trace};
use crate::{BesideWall, Error, Event, Mode, Options, Rate, Target, machine};

/// A BPF program on a tracepoint would run for every process of the machine, so those get a dump.
const TRACEPOINT_DUMP: u32 = 16 << 10;

impl Plan {
    /// This may start processes, so it comes before any event that they would inherit.
    pub(super) fn prepare(options: &Options, notices: &mut Vec<Notice>) -> Result<Self, Error> {
        let (mut plan, events) = (Self::default(), options.mode.events());
        plan.watches_names = matches!(&options.target, Target::Tasks { selector, .. } if selector.is_open_ended());
        match &options.mode {
            Mode::Heap(rate) => {
                let heap = Heap::prepare(options, *rate)?;
                (plan.probes, plan.heap) = (Some(heap.probes()), Some(Arc::new(heap)));
            }
            Mode::Wall { beside, .. } => {
                let has_wakers = matches!(beside, BesideWall::Wakers);
                let waker_copier = has_wakers.then(|| waker_copier(options)).flatten().map(Arc::new);
                plan.waits = Some(Waits { has_wakers, scheduler: None, waker_copier });
            }
            // Only then does prof hear of every new cgroup, and has every stack from a sample.
            Mode::Events { cpus, .. } => {
                plan.has_cgroup_ids =
                    options.target == Target::Machine && cpus.is_none() && CgroupNames::here().is_some();
                // What samples do not carry must be asked of a process while it lives.
                plan.has_long_rounds = options.is_read_seldom
                    && plan.has_cgroup_ids
                    && !options.command_lines
                    && !matches!(options.call_graph, CallGraph::Full { .. })
                    && events.iter().all(|(event, _)| event.is_clock());
            }
        }
        if let Some((event, _)) = events.iter().find(|(event, _)| event.is_probe()) {
            plan.prepare_probes(options).map_err(untraceable(event))?;
        }
        for (event, rate) in events {
            let sampling = plan.prepare_event(event, allowed_rate(event, *rate, notices), options)?;
            if sampling.event.is_tracepoint() && sampling.call_graph != options.call_graph {
                notices.push(Notice::TracepointsByDump { dump_size: TRACEPOINT_DUMP.into() });
            }
            plan.events.push(sampling);
        }
        let of_wakers = plan.waits.as_ref().and_then(|waits| waits.waker_copier.clone());
        let mut copiers = plan.events.iter().filter_map(|sampling| sampling.copier.clone()).chain(of_wakers);
        if let Some(first) = copiers.next() {
            copiers.for_each(|follower| first.pass_on_to(follower));
        }
        Ok(plan)
    }

    fn prepare_probes(&mut self, options: &Options) -> Result<(), String> {
        let probes = self.probes.insert(Arc::new(Probes::new()?));
        self.prices = options.max_slowdown.map(|_| Prices::measure(probes, &|_, _| Ok(None))).transpose()?;
        Ok(())
    }

    fn prepare_event(&self, event: &Event, rate: Rate, options: &Options) -> Result<Sampling, Error> {
        let (call_graph, copier) = match options.call_graph {
            CallGraph::Full { .. } if event.is_tracepoint() => (CallGraph::Dwarf { dump_size: TRACEPOINT_DUMP }, None),
            CallGraph::Full { size } => {
                let size = size.clamp(CallGraph::SMALLEST_COPY, CallGraph::LARGEST_COPY);
                let triggers: &[Trigger] = match () {
                    () if event.is_probe() => &[Trigger::Probe],
                    () if self.waits.is_some() && self.events.is_empty() => &[Trigger::Tick, Trigger::Switch],
                    () => &[Trigger::Tick],
                };
                let copier = StackCopier::load(size, triggers).map_err(Error::NoBpf)?;
                // Here any program may start, and its first samples must not lack their frames.
                if matches!(options.target, Target::Children | Target::Machine) {
                    copier.prepare_for_any_runtime().map_err(Error::NoBpf)?;
                }
                (CallGraph::Full { size }, Some(Arc::new(copier)))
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
        Ok(Sampling { event: event.clone(), rate, in_kernel: event.in_kernel, call_graph, copier, trace })
    }
}

/// Where the kernel refuses it, a waker's stack is walked through a dump.
fn waker_copier(options: &Options) -> Option<StackCopier> {
    let CallGraph::Full { size } = options.call_graph else { return None };
    let size = size.clamp(CallGraph::SMALLEST_COPY, CallGraph::LARGEST_COPY);
    let copier = StackCopier::load(size, &[Trigger::Waking]).ok()?;
    if matches!(options.target, Target::Children | Target::Machine) {
        copier.prepare_for_any_runtime().ok()?;
    }
    Some(copier)
}

fn allowed_rate(event: &Event, rate: Rate, notices: &mut Vec<Notice>) -> Rate {
    const SHORTEST_TICK: u64 = 10_000;
    match (rate, machine::max_frequency()) {
        (Rate::Frequency(frequency), Some(most)) if frequency > most => {
            notices.push(Notice::FrequencyLowered { asked: frequency, allowed: most });
            Rate::Frequency(most)
        }
        (Rate::Period(..SHORTEST_TICK), _) if event.is_clock() => {
            notices.push(Notice::PeriodRaised { period: SHORTEST_TICK });
            Rate::Period(SHORTEST_TICK)
        }
        (rate, _) => rate,
    }
}

fn untraceable(event: &Event) -> impl FnOnce(String) -> Error {
    move |problem| Error::Untraceable { event: event.to_string(), problem }
}
