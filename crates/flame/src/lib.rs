//! Everything between a [`Profile`](prof_model::Profile) and what people look at. It needs no Linux interface.
//!
//! | Stage | Module |
//! |---|---|
//! | Read `perf script` text and folded text | [`text`] |
//! | Choose samples and simplify their stacks | [`select`], [`Weight`] |
//! | Say how far the profile can be trusted | [`Verdict`] |
//! | Merge equal stacks | [`tree`] |
//! | Compare two profiles | [`diff`] |
//! | Write | [`svg`], [`html`], [`report`], [`script`], [`pprof`], [`firefox`] |

#![forbid(unsafe_code)]

mod decimal;
pub mod diff;
pub mod firefox;
pub mod html;
mod kind;
pub mod pprof;
pub mod report;
pub mod script;
pub mod select;
pub mod svg;
pub mod text;
pub mod tree;
mod verdict;
mod weight;

pub use verdict::{Finding, Verdict};
pub use weight::{Amount, Weight};
