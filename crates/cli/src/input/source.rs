//! Where inputs come from: files, folders of rotated recordings, and stdin.

use std::collections::HashSet;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::ops::Range;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use prof_model::union_of_spans;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;

use crate::{interval_name, messages};

const DEFAULT_RECORDING: &str = "prof.data";
const STDIN: &str = "-";
/// How long stdin may stay silent before prof says what it is waiting for.
const PATIENCE: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

pub(super) struct Source {
    path: PathBuf,
    pub origin: Origin,
    /// The Unix times outside which it has no samples, for an interval that lies between two others.
    pub bounds: Option<Range<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Named,
    /// Stdin, for want of a name.
    Implied,
    Folder,
    /// The last of a folder, which the recorder may still be writing.
    Newest,
}

pub(super) fn list(paths: &[PathBuf], is_filter: bool) -> anyhow::Result<Vec<Source>> {
    if paths.is_empty() {
        return if is_filter && stdin_is_pipe_or_file() {
            Ok(vec![Source { path: STDIN.into(), origin: Origin::Implied, bounds: None }])
        } else {
            list(&[default_recording()?], is_filter)
        };
    }
    if paths.iter().filter(|path| *path == Path::new(STDIN)).count() > 1 {
        return Err(messages::wrong_usage("stdin can be read only once, and - is given twice"));
    }
    let mut sources = Vec::new();
    for path in paths {
        if path != Path::new(STDIN) && path.is_dir() {
            sources.extend(recordings_in(path).with_context(|| format!("cannot read the folder {}", path.display()))?);
        } else {
            sources.push(Source { path: path.clone(), origin: Origin::Named, bounds: None });
        }
    }
    Ok(sources)
}

/// Whether each is a file that `--rotate` named, and no two began at once. Then no sample is in two of them.
pub(super) fn are_distinct_intervals(sources: &[Source]) -> bool {
    let mut starts = HashSet::new();
    sources.iter().all(|source| source.start().is_some_and(|start| starts.insert(start)))
}

/// From the first start to the last, if each is a file that `--rotate` named.
pub(super) fn span_of_starts(sources: &[Source]) -> Option<Range<u64>> {
    let starts = sources.iter().map(|source| u64::try_from(source.start()?.as_nanosecond()).ok());
    union_of_spans(starts.collect::<Option<Vec<_>>>()?.into_iter().map(|start| start..start))
}

fn stdin_is_pipe_or_file() -> bool {
    let kind = rustix::fs::fstat(io::stdin()).map(|status| FileType::from_raw_mode(status.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket | FileType::RegularFile))
}

fn default_recording() -> anyhow::Result<PathBuf> {
    match (Path::new(DEFAULT_RECORDING).try_exists(), Path::new("perf.data").exists()) {
        (Ok(false), true) => bail!("there is no {DEFAULT_RECORDING} here: to read perf.data, name it as the input"),
        (Ok(false), false) => {
            bail!("there is no {DEFAULT_RECORDING} here: run `prof record` first, or name an input (- is stdin)")
        }
        _ => Ok(DEFAULT_RECORDING.into()),
    }
}

fn recordings_in(folder: &Path) -> anyhow::Result<Vec<Source>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "data") && path.is_file());
    if paths.is_empty() {
        ensure!(
            !folder.join("data").exists(),
            "it comes from `perf record --threads`: give prof its `perf script` text"
        );
        bail!("it has no recordings (*.data)");
    }
    // The recorder's names sort by time.
    paths.sort();
    let sources = paths.iter().enumerate().map(|(index, path)| {
        let (before, after) = (paths[..index].last(), paths.get(index + 1));
        let bounds = before.zip(after).and_then(|(before, after)| bounds_between(before, path, after));
        Source { path: path.clone(), origin: if after.is_some() { Origin::Folder } else { Origin::Newest }, bounds }
    });
    Ok(sources.collect())
}

fn bounds_between(before: &Path, path: &Path, after: &Path) -> Option<Range<u64>> {
    /// Names are cut to the millisecond, and some file systems keep whole seconds.
    const SLACK: u64 = 2_000_000_000;
    let [Some(_), Some(start), Some(next_start)] =
        [before, path, after].map(|path| interval_name::start_of(path.file_name()?))
    else {
        return None;
    };
    // Intervals that were copied together from several hosts overlap, but none goes on after its last write.
    let written = Timestamp::try_from(fs::metadata(path).ok()?.modified().ok()?).ok()?;
    let nanoseconds = |time: Timestamp| u64::try_from(time.as_nanosecond()).ok();
    Some(nanoseconds(start)?..nanoseconds(next_start.max(written))?.saturating_add(SLACK))
}

impl Source {
    pub(super) fn open(&self) -> anyhow::Result<File> {
        if !self.is_stdin() {
            return File::open(&self.path).map_err(|error| match error.kind() {
                io::ErrorKind::PermissionDenied => anyhow::anyhow!("{error}; read it as its owner, or with sudo"),
                _ => error.into(),
            });
        }
        let stdin = io::stdin();
        let is_silent = || poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PATIENCE)) == Ok(0);
        if stdin.is_terminal() {
            messages::note("reading stdin, which is the terminal; Ctrl-D ends it");
        } else if self.origin == Origin::Implied && is_silent() {
            messages::note(format_args!("waiting for input on stdin; to read {DEFAULT_RECORDING} instead, name it"));
        }
        Ok(stdin.as_fd().try_clone_to_owned()?.into())
    }

    pub(super) fn is_empty_or_gone(&self) -> bool {
        fs::metadata(&self.path).map_or_else(|error| error.kind() == io::ErrorKind::NotFound, |file| file.len() == 0)
    }

    fn start(&self) -> Option<Timestamp> {
        interval_name::start_of(self.path.file_name()?)
    }

    pub(super) fn is_terminal(&self) -> bool {
        self.is_stdin() && io::stdin().is_terminal()
    }

    fn is_stdin(&self) -> bool {
        self.path == Path::new(STDIN)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_stdin() { f.write_str("stdin") } else { self.path.display().fmt(f) }
    }
}
