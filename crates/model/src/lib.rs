//! The one model between all of prof's readers and all of its writers, and the file that stores it.
//!
//! | Where | What |
//! |---|---|
//! | [`Profile`] | The tables, and the only way to add to them |
//! | [`Sample`], [`Stack`], [`Frame`], [`Module`], [`Thread`], [`Process`] | Their rows |
//! | [`Run`] | How and when the samples were taken |
//! | [`Merger`] | One profile out of many |
//! | [`mod@file`] | The recording format |
//! | [`tidy_name`], [`printable`] | How a name from a profiled program is spelled |
//! | [`event_name`], [`event_matches`] | When two of perf's names mean the same event |

#![forbid(unsafe_code)]

mod event;
pub mod file;
mod join;
mod merge;
mod names;
mod printable;
mod profile;
mod rows;
mod run;
mod table;

pub use event::{event_matches, event_name};
pub use merge::{MergeError, Merger};
pub use names::tidy_name;
pub use printable::{hex, printable};
pub use profile::{Call, Profile};
pub use rows::{Frame, Marker, Module, ModuleKind, Problem, Process, Sample, Stack, State, Symbol, Thread, Walk};
pub use run::{CallGraph, Clock, Run, Unit};
pub use table::{FrameId, ModuleId, ProcessId, StackId, StrId, ThreadId};
