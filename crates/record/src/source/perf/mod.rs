//! Live records, from the kernel's perf events.

mod adoption;
mod anchors;
mod arrivals;
mod attributes;
mod channel;
mod coverage;
mod descendants;
mod drain;
mod events;
mod hotplug;
mod plan;
mod poller;
mod prepare;
mod probe_cost;
mod reader;
mod refusal;
mod ring_size;
mod scheduling;
mod scope;
mod waiters;

pub(crate) use drain::Drain;
pub use drain::Stopper;
pub(crate) use events::Events;
pub(crate) use plan::Sampling;
pub use refusal::Refusal;
pub(crate) use scope::existing_tasks;
