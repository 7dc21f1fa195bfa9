//! Live records, from the kernel's perf events.

mod anchors;
mod coverage;
mod descendants;
mod drain;
mod events;
mod hotplug;
mod plan;
mod probe_cost;
mod reader;
mod refusal;
mod resources;
mod scheduling;
mod scope;
mod tracks;
mod waiters;

pub(crate) use drain::Drain;
pub use drain::Stopper;
pub(crate) use events::Events;
pub use refusal::Refusal;
pub(crate) use scope::existing_tasks;
pub(crate) use tracks::Sampling;
