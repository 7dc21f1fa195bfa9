//! What is read about a live process: its threads, its mapped files and its lists of generated code.

pub(crate) mod cgroup;
mod describer;
mod jit;
pub(crate) mod listing;
mod mapped_file;
mod opener;
mod quotas;
pub(crate) mod thread;

pub(crate) use describer::Describer;
pub(crate) use jit::JitSource;
pub(crate) use mapped_file::MappedFile;
pub(crate) use opener::{Mapping, Opener};
pub(crate) use quotas::Quotas;
