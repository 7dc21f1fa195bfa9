//! Live records, from the kernel's perf events.

mod coverage;
mod drain;
mod equipment;
mod events;
mod family;
mod plan;
mod reader;
mod refusal;
mod scheduling;
mod scope;
mod tether;
mod toll;
mod tracks;
mod upkeep;
mod waiters;

pub(crate) use drain::Drain;
pub use drain::Stopper;
pub(crate) use events::Events;
pub use refusal::Refusal;
pub(crate) use scope::existing_tasks;
pub(crate) use tracks::Sampling;
