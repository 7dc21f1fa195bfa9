//! Turns the lines of a call chain into frames, and those into a sample's stack.

use prof_model::{FrameId, Marker, ModuleKind, Sample, Symbol};

use super::deferred::{self, Waiting};
use super::frame::{FrameLine, SourceLine, module_kind};
use super::{Current, Script};
use crate::import::tables::Step;

/// A frame's line.
#[derive(Clone, Copy)]
pub(in crate::import::text) struct Entry {
    frame: FrameId,
    address: u64,
    inlined: bool,
    /// It is no frame, and its address is a cookie.
    is_cookie: bool,
}

impl Script {
    pub(super) fn entry(&mut self, line: &FrameLine) -> Entry {
        if deferred::is_cookie(line) {
            return Entry { address: line.address, is_cookie: true, ..self.marker(Marker::Truncated) };
        }
        let tables = &mut self.tables;
        let module = line.module_or_kernel().map(|path| tables.module(path, || module_kind(path)));
        let address = self.keeps_addresses.then_some(line.address);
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
        Entry { frame, address: line.address, inlined: line.inlined, is_cookie: false }
    }

    pub(super) fn marker(&mut self, marker: Marker) -> Entry {
        Entry { frame: self.tables.profile.marker(marker), address: 0, inlined: false, is_cookie: false }
    }

    pub(super) fn add_source(&mut self, source: &SourceLine) {
        let Some(entry) = self.entries.last_mut() else { return };
        entry.inlined |= source.inlined;
        let profile = &mut self.tables.profile;
        if let (Some((file, line)), &[symbol]) = (source.place, profile.symbols(entry.frame)) {
            let symbol = Symbol { file: Some(profile.intern(file)), line: Some(line), ..symbol };
            let (module, address) = (profile[entry.frame].module, profile[entry.frame].address);
            entry.frame = self.tables.frame(module, address, Some(symbol));
        }
    }

    pub(super) fn close_sample(&mut self) {
        let mut entries = std::mem::take(&mut self.entries);
        match (std::mem::replace(&mut self.current, Current::None), entries.last()) {
            (Current::Sample(track, sample), Some(root)) if root.is_cookie => {
                self.deferred.hold(root.address, (track, sample, entries.clone()));
            }
            (Current::Sample(track, sample), _) => self.add_sample(track, sample, &entries),
            (Current::Deferred(cookie), Some(_)) => {
                self.deferred.release(cookie).into_iter().for_each(|waiting| self.complete(waiting, &entries));
            }
            _ => {}
        }
        entries.clear();
        (self.entries, self.entry_is_from_header) = (entries, false);
    }

    fn complete(&mut self, (track, sample, mut entries): Waiting, user_frames: &[Entry]) {
        entries.pop();
        entries.extend(user_frames);
        self.add_sample(track, sample, &entries);
    }

    pub(super) fn add_sample(&mut self, track: usize, sample: Sample, from_leaf: &[Entry]) {
        // perf also calls a function inlined whose symbol has another name, and then its caller is elsewhere.
        let mut outer_address = None;
        self.steps.clear();
        self.steps.extend(from_leaf.iter().rev().map(|entry| {
            let shares_address = outer_address.replace(entry.address) == Some(entry.address);
            Step { frame: entry.frame, inlined: entry.inlined && shares_address }
        }));
        self.events.add(track, Sample { stack: self.tables.stack(&self.steps), ..sample });
    }
}
