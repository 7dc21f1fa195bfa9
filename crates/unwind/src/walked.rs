//! What a walk gives.

use prof_model::{FrameId, Marker};

use crate::frame::CodeAddress;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walked {
    Frame(Reached),
    /// No walk finds these. They are put in afterwards.
    Interpreted(FrameId),
    Missing(Marker),
}

impl Walked {
    pub fn reached(&self) -> Option<&Reached> {
        match self {
            Self::Frame(reached) => Some(reached),
            Self::Interpreted(_) | Self::Missing(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reached {
    pub frame: FrameId,
    /// In the process.
    pub address: CodeAddress,
    /// Where its part of the stack begins. The chain does not tell.
    pub stack_pointer: Option<u64>,
}
