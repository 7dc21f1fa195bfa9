//! Why a file, or a part of one, could not be read.

use std::io;

use prof_model::Problem;

pub(crate) type Result<T, E = BinaryError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum BinaryError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a little-endian ELF file")]
    NotElf,
    #[error("the file is damaged or cut short")]
    Damaged,
    #[error("a part of the file is past prof's limits")]
    TooLarge,
    #[error("the file was overwritten after it was opened")]
    Changed,
    #[error("a part of the debug information is in a file that was not found")]
    PartMissing,
}

impl BinaryError {
    /// How a recording states this error.
    pub fn problem(&self) -> Problem {
        match self {
            Self::Io(_) => Problem::Unreadable,
            Self::NotElf | Self::Damaged | Self::TooLarge => Problem::Unsupported,
            Self::Changed => Problem::Replaced,
            Self::PartMissing => Problem::PartialDebugInfo,
        }
    }
}

impl From<gimli::Error> for BinaryError {
    fn from(error: gimli::Error) -> Self {
        // That is the one failure of reading for which our reader of sections uses it.
        if error == gimli::Error::Io { Self::Changed } else { Self::Damaged }
    }
}

impl From<object::Error> for BinaryError {
    fn from(_: object::Error) -> Self {
        Self::Damaged
    }
}
