//! Turns the lines of a call chain into frames, and those into the steps of a stack.

use prof_model::{FrameId, Marker, ModuleKind, Symbol};

use super::frame::{FrameLine, SourceLine};
use crate::import::modules::module_kind;
use crate::import::tables::{Step, Tables};

/// A frame's line.
#[derive(Clone, Copy)]
pub(in crate::import::text) struct Entry {
    frame: FrameId,
    pub(super) address: u64,
    inlined: bool,
    /// It is no frame, and its address is a cookie.
    pub(super) is_cookie: bool,
}

impl Entry {
    pub(super) fn of(line: &FrameLine, keeps_address: bool, tables: &mut Tables) -> Self {
        if line.is_cookie() {
            return Self { address: line.address, is_cookie: true, ..Self::marker(Marker::Truncated, tables) };
        }
        let module = line.module_or_kernel().map(|path| tables.module(path, || module_kind(path)));
        let address = keeps_address.then_some(line.address);
        let mut frame = |name| {
            let symbol = tables.symbol(name);
            tables.frame(module, address, symbol)
        };
        // Java's perf-map-agent writes a method and those inlined into it as `Lone;::a->Ltwo;::b`.
        let is_chain = line.symbol.starts_with('L') && line.module.map(module_kind) == Some(ModuleKind::Jit);
        let frame = if is_chain && line.symbol.contains("->L") {
            let frames: Vec<FrameId> = line.symbol.split("->").map(frame).collect();
            tables.join(&frames)
        } else {
            frame(line.symbol)
        };
        Self { frame, address: line.address, inlined: line.inlined, is_cookie: false }
    }

    pub(super) fn marker(marker: Marker, tables: &mut Tables) -> Self {
        Self { frame: tables.profile.marker(marker), address: 0, inlined: false, is_cookie: false }
    }

    pub(super) fn add_source(&mut self, source: &SourceLine, tables: &mut Tables) {
        self.inlined |= source.inlined;
        let profile = &mut tables.profile;
        if let (Some((file, line)), &[symbol]) = (source.place, profile.symbols(self.frame)) {
            let symbol = Symbol { file: Some(profile.intern(file)), line: Some(line), ..symbol };
            let (module, address) = (profile[self.frame].module, profile[self.frame].address);
            self.frame = tables.frame(module, address, Some(symbol));
        }
    }
}

/// From the root.
pub(super) fn steps(from_leaf: &[Entry]) -> impl Iterator<Item = Step> {
    // perf also calls a function inlined whose symbol has another name, and then its caller is elsewhere.
    let mut outer_address = None;
    from_leaf.iter().rev().map(move |entry| {
        let shares_address = outer_address.replace(entry.address) == Some(entry.address);
        Step { frame: entry.frame, inlined: entry.inlined && shares_address }
    })
}
