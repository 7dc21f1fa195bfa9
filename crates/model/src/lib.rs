//! The one model between all of prof's readers and all of its writers, and the file that stores it.
//!
//! | Where | What |
//! |---|---|
//! | [`Profile`] | The tables, and the only way to add to them |
//! | [`Sample`], [`Stack`], [`Frame`], [`Module`], [`Thread`], [`Process`] | Their rows |
//! | [`Run`], [`Notice`] | How and when the samples were taken, and what went wrong |
//! | [`Track`] | The runs and samples of one event |
//! | [`Attributes`], [`Label`] | Further facts about a sample, and about a thread |
//! | [`FrameKind`], [`Role`], [`Marker`] | What a frame or a module holds |
//! | [`Language`] | The table of languages |
//! | [`Copier`], [`Merger`] | Rows from one profile in another, and one profile out of many |
//! | [`Allowance`] | How much a small input may unpack to |
//! | [`mod@file`] | The recording format |
//! | [`tidy_name`], [`printable`] | How a name from a profiled program is spelled |
//! | [`tell_scripts_apart`], [`match_scripts`] | How much of its file's path the name of an interpreted function has |
//! | [`event_name`], [`event_matches`] | When two of perf's names mean the same event |

#![forbid(unsafe_code)]

mod allowance;
mod call;
mod condense;
mod copier;
mod event;
pub mod file;
mod join;
mod kind;
mod label;
mod language;
mod marker;
mod merge;
mod names;
mod notice;
mod printable;
mod profile;
mod rows;
mod run;
mod scripts;
mod table;
mod track;
mod unnamed;

pub use allowance::Allowance;
pub use call::Call;
pub use condense::Condensing;
pub use copier::Copier;
pub use event::{event_matches, event_name};
pub use hex::encode as hex;
pub use kind::FrameKind;
pub use label::Label;
pub use language::{Chore, Interpreter, Language, Role, Traits, Unsupported};
pub use marker::Marker;
pub use merge::{MergeError, Merger};
pub use names::tidy_name;
pub use notice::Notice;
pub use printable::printable;
pub use profile::Profile;
pub use rows::{
    Attributes, Counterpart, Frame, Module, ModuleKind, Problem, Process, Sample, Stack, State, Symbol, Thread, Walk,
};
pub use run::{CallGraph, Clock, Failure, Measure, Run, Unit, union_of_spans};
pub use scripts::{match_scripts, tell_scripts_apart};
pub use table::{AttributesId, FrameId, LabelsId, ModuleId, ProcessId, StackId, StrId, ThreadId};
pub use track::Track;
