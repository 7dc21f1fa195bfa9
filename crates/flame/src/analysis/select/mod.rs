//! Chooses samples and simplifies their stacks. Both give a [`Profile`](prof_model::Profile), so every writer gains.
//!
//! Apply a [`Filter`], take the [`Verdict`](crate::Verdict), then apply a [`Simplify`].

mod filter;
mod long_waits;
mod machinery;
mod places;
mod pools;
mod recursion;
mod simplify;

pub(crate) use filter::part_within;
pub use filter::{Criterion, Filter, FilterError, Space};
pub use machinery::{hide_interpreter_machinery, tidy_interpreted};
pub use simplify::Simplify;
pub(crate) use simplify::with_line;
