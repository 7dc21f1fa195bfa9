//! Everything between a [`Profile`](prof_model::Profile) and what people look at. It needs no Linux interface.
//!
//! | Stage | Module |
//! |---|---|
//! | Read any format | [`import`] |
//! | Choose samples and simplify their stacks | [`select`], [`Weight`] |
//! | Say how far the profile can be trusted | [`Verdict`] |
//! | Refuse a view that would be far larger than its input | [`size`] |
//! | Merge equal stacks | [`tree`] |
//! | Cut the time of threads into the calls of a function | [`calls`] |
//! | Compare two profiles | [`diff`] |
//! | Write | [`svg`], [`html`], [`report`], [`script`], [`pprof`], [`otlp`], [`firefox`] |

#![forbid(unsafe_code)]

#[cfg(test)]
mod agreement;
mod analysis;
mod decimal;
pub mod import;
mod output;

pub use analysis::lengths::Lengths;
pub use analysis::verdict::{Cause, Finding, Verdict};
pub use analysis::weight::{Amount, Weight};
pub use analysis::{calls, diff, report, select, size, tree};
pub use output::{firefox, html, otlp, pprof, script, svg};

/// A tree that the terminal viewer can open and close.
pub mod outline {
    pub use crate::analysis::tree::outline::{Entry, Name, Outline, Weights};
    pub use crate::output::short_name::{Elide, elide, shorten};
}
