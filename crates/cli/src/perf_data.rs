//! Reads the `perf.data` of `perf record`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use prof_model::Profile;
use prof_record::PerfData;

/// `path` is given when the input is a plain file, in which a reader can seek.
pub(crate) fn read(
    input: impl Read,
    path: Option<&Path>,
    event: Option<&str>,
    debug_dirs: &[PathBuf],
) -> anyhow::Result<Profile> {
    let mut reader = PerfData::default();
    (reader.event, reader.debug_dirs) = (event.map(str::to_owned), debug_dirs.to_vec());
    Ok(match path {
        Some(path) => reader.read_file(File::open(path)?)?,
        None => reader.read_stream(input)?,
    })
}
