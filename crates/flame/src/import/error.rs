//! Why an input was not read.

use std::io;

use prof_model::file;

use super::unreadable::Unreadable;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(io::Error),
    #[error(transparent)]
    Recording(file::ReadError),
    #[error("it is empty")]
    Empty,
    #[error("it is {0}")]
    OtherKind(&'static str),
    #[error("it is {0}")]
    Malformed(&'static str),
    #[error(
        "it is OTLP, but damaged, of another signal than profiles, or of a release with other messages than {}",
        crate::otlp::RELEASE
    )]
    Otlp,
    #[error("its JSON is damaged, or not that of a profile: {0}")]
    Json(String),
    #[error("most of its lines are neither `perf script` text nor folded stacks; a graph would have {0}")]
    MostlyUnreadable(Unreadable),
    #[error("it has no stacks: every count is 0")]
    NoCounts,
    #[error(
        "its samples have no stacks: run `perf record` with -g, and if `perf script` has -F, give it the fields ip and sym"
    )]
    NoStacks,
    #[error("it has no samples of the event {wanted}, only of: {}", present.join(", "))]
    NoSuchEvent { wanted: String, present: Vec<String> },
    #[error("it has a line of over 16 MiB, which is more than any stack")]
    LongLine,
    #[error("it is past the limit of 2 GiB for its format")]
    TooLarge,
    #[error("it unpacks to far more than a real profile of its size")]
    PastAllowance,
    #[error("it is a perf.data, which only prof-input reads")]
    PerfData,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl From<file::ReadError> for Error {
    fn from(error: file::ReadError) -> Self {
        if error == file::ReadError::PastAllowance { Self::PastAllowance } else { Self::Recording(error) }
    }
}
