//! Frames as outputs show them.

use std::num::NonZeroU32;

use crate::kind::python_file;
use crate::{FrameId, FrameKind, ModuleId, ModuleKind, Profile, Role, StrId};

/// A frame as outputs show it: one function, inlined or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The function; without one, its module's label or `[unknown]`.
    pub name: &'a str,
    /// The handle of `name`, which `[unknown]` alone may lack.
    pub name_id: Option<StrId>,
    pub module: Option<ModuleId>,
    pub kind: ModuleKind,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    /// The line on which the function is declared.
    pub start_line: Option<NonZeroU32>,
    pub inlined: bool,
    /// `name` without the [suffix](FrameKind::suffix) that it may have from folded text.
    pub function: &'a str,
    pub frame_kind: FrameKind,
}

impl<'a> Call<'a> {
    /// The source file of an interpreted function, which text keeps only in its name.
    pub fn script(&self) -> Option<&'a str> {
        (self.frame_kind == FrameKind::Interpreted).then(|| self.file.or_else(|| python_file(self.name)))?
    }
}

impl Profile {
    /// What outputs show for a frame, outermost first: always at least one call.
    pub fn calls(&self, frame: FrameId) -> impl DoubleEndedIterator<Item = Call<'_>> + ExactSizeIterator {
        let module = self[frame].module;
        let kind = module.map_or(ModuleKind::User, |module| self[module].kind);
        let is_interpreted = module.is_some_and(|module| matches!(self[module].role, Some(Role::Interpreted(_))));
        let (symbols, first) = (self.symbols(frame), self[frame].symbols.start as usize);
        (0..symbols.len().max(1)).map(move |depth| {
            let symbol = symbols.get(depth);
            let name_id = symbol.map(|symbol| symbol.name).or_else(|| self.label_of(frame));
            let name = name_id.map_or(Self::UNKNOWN, |name| &self[name]);
            let stated = symbol.and_then(|_| self.stated_kinds[first + depth]);
            Call {
                name,
                function: &name[..name.len() - stated.map_or(0, |kind| kind.suffix().len())],
                frame_kind: stated.unwrap_or(match kind {
                    ModuleKind::Kernel => FrameKind::Kernel,
                    _ if depth > 0 => FrameKind::Inlined,
                    _ if is_interpreted => FrameKind::Interpreted,
                    ModuleKind::Jit => FrameKind::Jit,
                    ModuleKind::User => FrameKind::User,
                }),
                name_id,
                module,
                kind,
                file: symbol.and_then(|symbol| symbol.file).map(|file| &self[file]),
                line: symbol.and_then(|symbol| symbol.line),
                start_line: symbol.and_then(|symbol| symbol.start_line),
                inlined: depth > 0,
            }
        })
    }

    /// The kind of a frame's own function.
    pub fn frame_kind(&self, frame: FrameId) -> FrameKind {
        self.calls(frame).next().map_or(FrameKind::User, |call| call.frame_kind)
    }
}
