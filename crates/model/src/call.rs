//! Frames as outputs show them.

use std::num::NonZeroU32;

use crate::{FrameId, FrameKind, Language, Marker, ModuleId, ModuleKind, Profile, Role, StrId};

/// A frame as outputs show it: one function, inlined or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<'a> {
    /// The function; without one, its module's label or `[unknown]`.
    pub name: &'a str,
    /// The handle of `name`, which `[unknown]` alone may lack.
    pub name_id: Option<StrId>,
    pub module: Option<ModuleId>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    /// The line on which the function is declared.
    pub start_line: Option<NonZeroU32>,
    /// `name` without the [suffix](FrameKind::suffix) that it may have from folded text.
    pub function: &'a str,
    pub kind: FrameKind,
    /// Unlike `kind`, it is also that of an inlined function.
    pub language: Option<Language>,
    pub marker: Option<Marker>,
}

impl<'a> Call<'a> {
    /// The source file of an interpreted function, which text keeps only in its name.
    pub fn script(&self) -> Option<&'a str> {
        self.language.and_then(|_| self.file.or_else(|| Some(Language::of_spelling(self.name)?.1)))
    }
}

impl Profile {
    /// What outputs show for a frame, outermost first: always at least one call.
    pub fn calls(&self, frame: FrameId) -> impl DoubleEndedIterator<Item = Call<'_>> + ExactSizeIterator {
        let module = self[frame].module;
        let module_kind = module.map_or(ModuleKind::User, |module| self[module].kind);
        let language = match module.and_then(|module| self[module].role) {
            Some(Role::Interpreted(language)) => Some(language),
            _ => None,
        };
        let symbols = self.symbols(frame);
        (0..symbols.len().max(1)).map(move |depth| {
            let symbol = symbols.get(depth);
            let name_id = symbol.map(|symbol| symbol.name).or_else(|| self.label_of(frame));
            let name = name_id.map_or(Self::UNKNOWN, |name| &self[name]);
            let stated = symbol.and_then(|symbol| symbol.kind);
            Call {
                name,
                function: &name[..name.len() - stated.map_or(0, |kind| kind.suffix().len())],
                kind: stated.unwrap_or(match (module_kind, language) {
                    (ModuleKind::Kernel, _) => FrameKind::Kernel,
                    _ if depth > 0 => FrameKind::Inlined,
                    (_, Some(language)) => FrameKind::Interpreted(language),
                    (ModuleKind::Jit, None) => FrameKind::Jit,
                    (ModuleKind::User, None) => FrameKind::User,
                }),
                language: stated.map_or(language, FrameKind::language),
                marker: symbol.and_then(|symbol| symbol.marker),
                name_id,
                module,
                file: symbol.and_then(|symbol| symbol.file).map(|file| &self[file]),
                line: symbol.and_then(|symbol| symbol.line),
                start_line: symbol.and_then(|symbol| symbol.start_line),
            }
        })
    }

    /// The kind of a frame's own function.
    pub fn frame_kind(&self, frame: FrameId) -> FrameKind {
        self.calls(frame).next().map_or(FrameKind::User, |call| call.kind)
    }
}
