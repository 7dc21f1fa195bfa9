//! What sort of code a frame is.

use prof_model::{Call, Marker, ModuleKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    User,
    Inlined,
    Kernel,
    Jit,
    /// No code: the root, or a thread's name.
    Heading,
    /// No code: a sign that frames are missing.
    Marker,
}

impl Kind {
    /// A call's kind, and its name without the suffix by which folded text says that kind.
    pub(crate) fn split<'a>(call: &Call<'a>) -> (&'a str, Self) {
        let annotated = [Self::Kernel, Self::Jit, Self::Inlined]
            .into_iter()
            .find_map(|kind| Some((call.name.strip_suffix(kind.suffix())?, kind)));
        annotated.unwrap_or_else(|| {
            let kind = match call.kind {
                _ if Marker::named(call.name).is_some() => Self::Marker,
                ModuleKind::Kernel => Self::Kernel,
                _ if call.inlined => Self::Inlined,
                ModuleKind::Jit => Self::Jit,
                ModuleKind::User => Self::User,
            };
            (call.name, kind)
        })
    }

    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Kernel => "_[k]",
            Self::Jit => "_[j]",
            Self::Inlined => "_[i]",
            Self::User | Self::Heading | Self::Marker => "",
        }
    }
}
