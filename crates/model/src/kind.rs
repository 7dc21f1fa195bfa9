//! What sort of code a frame is.

use crate::Marker;

/// Code has one kind. Where several would fit, the kernel wins over inlining, and that over the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FrameKind {
    User,
    Inlined,
    Kernel,
    Jit,
    /// A function of a language that an interpreter runs.
    Interpreted,
    /// No code: a [`Marker`].
    Marker,
}

impl FrameKind {
    /// What folded text puts after a name to say its kind.
    pub const fn suffix(self) -> &'static str {
        match self {
            Self::Kernel => "_[k]",
            Self::Jit => "_[j]",
            Self::Inlined => "_[i]",
            Self::User | Self::Interpreted | Self::Marker => "",
        }
    }

    /// Text has only names in which to say a kind. This is the one place that reads them, as they enter a profile.
    pub(crate) fn stated_by(name: &str, has_module: bool) -> Option<Self> {
        match name.as_bytes().last()? {
            b']' if Marker::named(name).is_some() => Some(Self::Marker),
            // async-profiler's marks for Java that was interpreted, and compiled by the first tier.
            b']' if name.ends_with("_[0]") || name.ends_with("_[1]") => Some(Self::Jit),
            b']' => [Self::Kernel, Self::Jit, Self::Inlined].into_iter().find(|kind| name.ends_with(kind.suffix())),
            b')' if !has_module => python_file(name).map(|_| Self::Interpreted),
            _ => None,
        }
    }
}

/// The file of `parse (service.py)`, or of py-spy's `parse (app/service.py:12)`.
pub(crate) fn python_file(name: &str) -> Option<&str> {
    let (_, place) = name.strip_suffix(')')?.split_once(" (")?;
    let file = place.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok()).map_or(place, |(file, _)| file);
    (file.ends_with(".py") || (file.starts_with('<') && file.ends_with('>'))).then_some(file)
}

/// A language whose functions prof names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Language {
    Python,
}

impl Language {
    /// It is also the path of the module that holds the language's functions.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Python => "Python",
        }
    }
}

/// What a module has to do with an interpreted language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It is no file: its frames are functions of the language.
    Interpreted(Language),
    /// It is the binary or the library that runs them.
    Interpreter(Language),
    /// The same, of a kind whose frames prof cannot read.
    UnreadInterpreter(Language, Unsupported),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Unsupported {
    TooOld,
    TooNew,
    FreeThreaded,
    /// It is another implementation of the language.
    Implementation,
}
