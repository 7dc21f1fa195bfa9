//! What sort of code a frame is.

use crate::Language;

/// Code has one kind. Where several would fit, the kernel wins over inlining, and that over the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FrameKind {
    User,
    Inlined,
    Kernel,
    Jit,
    /// A function of a language that a runtime runs, whether or not it has compiled it.
    Interpreted(Language),
    /// No frame: the root of a tree, or a thread's name in it.
    Heading,
    /// No code: a [`Marker`](crate::Marker) for frames that are missing.
    Marker,
}

impl FrameKind {
    /// What folded text puts after a name to say its kind.
    pub const fn suffix(self) -> &'static str {
        match self {
            Self::Kernel => "_[k]",
            Self::Jit => "_[j]",
            Self::Inlined => "_[i]",
            Self::User | Self::Interpreted(_) | Self::Heading | Self::Marker => "",
        }
    }

    pub const fn language(self) -> Option<Language> {
        if let Self::Interpreted(language) = self { Some(language) } else { None }
    }

    pub const fn is_interpreted(self) -> bool {
        self.language().is_some()
    }

    /// Text has only names in which to say a kind. This is the one place that reads them, as they enter a profile.
    pub(crate) fn stated_by(name: &str, has_module: bool) -> Option<Self> {
        match name.as_bytes().last()? {
            // async-profiler's marks for Java that was interpreted, and compiled by the first tier.
            b']' if name.ends_with("_[0]") || name.ends_with("_[1]") => Some(Self::Jit),
            b']' => [Self::Kernel, Self::Jit, Self::Inlined].into_iter().find(|kind| name.ends_with(kind.suffix())),
            b')' if !has_module => Language::of_spelling(name).map(|(language, _)| Self::Interpreted(language)),
            _ => None,
        }
    }
}
