//! Reads the `perf.data` of `perf record`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use prof_model::{Problem, Profile};
use prof_record::PerfData;

use crate::messages;

/// `path` is given when the input is a plain file, in which a reader can seek.
pub(super) fn read(
    input: impl Read,
    path: Option<&Path>,
    event: Option<&str>,
    debug_dirs: &[PathBuf],
) -> anyhow::Result<Profile> {
    let mut reader = PerfData::default();
    (reader.event, reader.debug_dirs) = (event.map(str::to_owned), debug_dirs.to_vec());
    let mut profile = match path {
        Some(path) => reader.read_file(File::open(path)?)?,
        None => reader.read_stream(input)?,
    };
    // They are about this reading of the file, and commands that show no verdict must tell them too.
    profile.runs.iter_mut().flat_map(|run| run.notes.drain(..)).for_each(messages::note);
    for (_, module) in profile.modules().filter(|(_, module)| module.problem == Some(Problem::Replaced)) {
        let path = &profile[module.path];
        messages::warning(format_args!("{path} is not the build that perf sampled, so it is not used; put that back"));
    }
    Ok(profile)
}
