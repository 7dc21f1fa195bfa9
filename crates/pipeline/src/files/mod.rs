//! The files behind mappings, and the lists in which runtimes name the code that they generate.

mod jit;
mod mapped_file;
mod opener;
mod recorded;

pub use jit::JitSource;
pub use mapped_file::MappedFile;
pub use opener::{Mapping, Opener, Origin};
pub use recorded::Recorded;
