//! The files behind mappings, and the lists in which runtimes name the code that they generate.

mod jit;
mod mapped_file;
mod opener;
mod recorded;

pub(crate) use jit::JitSource;
pub(crate) use mapped_file::MappedFile;
pub(crate) use opener::{Mapping, Opener, Origin};
pub(crate) use recorded::Recorded;
