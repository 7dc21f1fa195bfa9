//! Reads the `perf.data` of `perf record`.

use std::io::Read;
use std::path::{Path, PathBuf};

use prof_model::Profile;

/// `path` is given when the input is a plain file, in which a reader can seek.
pub(crate) fn read(
    _input: impl Read,
    _path: Option<&Path>,
    _event: Option<&str>,
    _debug_dirs: &[PathBuf],
) -> anyhow::Result<Profile> {
    anyhow::bail!("it is a perf.data: give prof the output of `perf script`")
}
