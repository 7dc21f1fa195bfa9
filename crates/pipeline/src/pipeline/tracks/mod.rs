//! A consumer for each kind of track. It keeps that kind's state, and writes its rows to the output.

mod events;
mod heap;
mod waits;
mod wakers;
mod wall;

pub(super) use events::Events;
pub use events::TrackSettings;
pub(super) use heap::Heap;
pub(super) use wakers::{Waker, Wakers};
pub(super) use wall::Wall;
