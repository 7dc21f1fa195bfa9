//! What a box or a row stands for.

use prof_model::{Call, FrameKind};

/// A [`FrameKind`], or no frame at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    User,
    Inlined,
    Kernel,
    Jit,
    Interpreted,
    /// No code: the root, or a thread's name.
    Heading,
    /// No code: a sign that frames are missing.
    Marker,
}

impl Kind {
    pub(crate) fn of(call: &Call<'_>) -> Self {
        match call.frame_kind {
            FrameKind::Inlined => Self::Inlined,
            FrameKind::Kernel => Self::Kernel,
            FrameKind::Jit => Self::Jit,
            FrameKind::Interpreted => Self::Interpreted,
            FrameKind::Marker => Self::Marker,
            _ => Self::User,
        }
    }
}
