//! How a frame is left.

use std::num::NonZeroU32;

use crate::frame::CodeAddress;
use crate::row::Row;

/// What is known about leaving a frame. It is one word, since a walk copies it several times a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(8))]
pub struct Rule {
    pub(super) step: Step,
    /// Present if the frame keeps a frame pointer: the distance from that to the caller's stack pointer.
    pub(super) frame_record: Option<NonZeroU32>,
    pub(super) is_signal_frame: bool,
    /// The process's runtime is asked first.
    pub(super) is_generated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Nothing called this frame.
    Root,
    /// Its row is one that framehop gets right.
    Plain,
    /// Its row may need any register.
    Full,
    /// It has no row, but keeps a frame pointer.
    FramePointer,
    Unknown,
}

impl Rule {
    pub const UNKNOWN: Self =
        Self { step: Step::Unknown, frame_record: None, is_signal_frame: false, is_generated: false };
    pub(super) const FRAME_POINTER: Self =
        Self { step: Step::FramePointer, frame_record: NonZeroU32::new(16), ..Self::UNKNOWN };
    /// Generated code that is taken to keep a frame pointer.
    pub const GENERATED: Self = Self { is_generated: true, ..Self::FRAME_POINTER };
    /// Generated code that only its runtime can leave.
    pub const GENERATED_FRAMELESS: Self = Self { is_generated: true, ..Self::UNKNOWN };
    pub(super) const ROOT: Self = Self { step: Step::Root, ..Self::UNKNOWN };

    /// The address by which to name the frame. A signal handler "returns" to a function's first instruction.
    pub fn address_to_name(self, address: CodeAddress) -> u64 {
        if self.is_signal_frame { address.next() } else { address.inside() }
    }
}

/// What can be learned about an address.
pub(super) enum Knowledge {
    Row(Row),
    Rule(Rule),
}

impl Knowledge {
    pub(super) const FRAMED: Self = Self::Rule(Rule::FRAME_POINTER);
}
