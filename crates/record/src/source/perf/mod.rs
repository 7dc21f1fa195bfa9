//! Live records, from the kernel's perf events.

mod coverage;
mod drain;
mod equipment;
mod events;
mod family;
mod plan;
mod reader;
mod refusal;
mod scope;
mod tether;
mod tracks;
mod upkeep;

pub(crate) use drain::Drain;
pub use drain::Stopper;
pub(crate) use events::Events;
pub use refusal::Refusal;
pub(crate) use tracks::Sampling;
