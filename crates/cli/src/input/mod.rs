//! Opens the inputs of a reading command, tells their kinds apart, and merges them.

use std::path::PathBuf;

use anyhow::Context;
use prof_model::{Merger, Profile};

/// The flags that say how to read an input.
#[derive(clap::Args)]
pub(crate) struct ReadArgs {}

/// What a command needs from its inputs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// Each sample with its time. Without this, text is summed as it is read, in far less memory.
    pub times: bool,
    /// The address of each frame of `perf script` text. Without this, frames of one name are one frame.
    pub addresses: bool,
    /// With no input named, read stdin if it is a pipe or a file.
    pub filter: bool,
}

pub(crate) struct Input {
    pub profile: Profile,
    /// The first column of two-column folded text.
    pub baseline: Option<Profile>,
}

impl ReadArgs {
    pub(crate) fn read(&self, paths: &[PathBuf], _needs: Needs) -> anyhow::Result<Input> {
        let default = [PathBuf::from("prof.data")];
        let mut merger = Merger::default();
        for path in if paths.is_empty() { &default } else { paths } {
            let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            merger.add(&prof_model::file::read(&bytes)?.profile)?;
        }
        Ok(Input { profile: merger.finish(), baseline: None })
    }
}
