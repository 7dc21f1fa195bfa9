//! Chooses samples and simplifies their stacks. Both give a [`Profile`](prof_model::Profile), so every writer gains.
//!
//! Apply a [`Filter`], take the [`Verdict`](crate::Verdict), then apply a [`Simplify`].

mod filter;
mod machinery;
mod pools;
mod recursion;
mod simplify;

pub use filter::{Criterion, Filter, FilterError, Space};
pub use machinery::hide_interpreter_machinery;
pub use simplify::Simplify;
