//! Every system call of the recorder.

mod collector;
mod coverage;
mod drain;
mod events;
mod jit;
mod machine;
mod mapped_file;
mod opener;
mod plan;
mod processes;
mod refusal;
mod scope;

pub(crate) use collector::Queue;
pub(crate) use drain::Drain;
pub use drain::Stopper;
pub(crate) use events::Events;
pub(crate) use jit::JitSource;
pub(crate) use machine::{
    can_open_mapped_files, host_name, kernel_release, max_stack, paranoid_level, unix_clock_offset,
};
pub(crate) use mapped_file::MappedFile;
pub(crate) use opener::Opener;
pub use refusal::Refusal;
