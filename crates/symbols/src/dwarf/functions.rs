//! The functions of a unit, and the calls that were inlined into each.

use std::collections::hash_map;
use std::ops::Range;

use foldhash::HashMap;
use gimli::constants as dw;

use super::entry::Reference;
use super::ranges::{MAX_RANGES, RangeMap};
use super::unit::Unit;
use crate::error::{BinaryError, Result};

const MAX_INLINE_DEPTH: usize = 1024;

pub(super) struct Functions {
    /// An index into `entries`.
    by_address: RangeMap<usize>,
    /// The offsets of each function's entry and of all entries inside it.
    entries: Vec<Range<u64>>,
    /// Read when a function is first asked for.
    bodies: HashMap<usize, Body>,
}

/// The inlined calls of a function, each before those inside it.
#[derive(Default)]
struct Body {
    calls: Vec<InlinedCall>,
    code: Vec<Range<u64>>,
}

pub(super) struct InlinedCall {
    pub(super) callee: Reference,
    pub(super) file: Option<u64>,
    /// Line and column.
    pub(super) position: (u64, u64),
    /// Its part of [`Body::code`].
    code: Range<usize>,
    /// The index of the first call that is not inside this one.
    end: usize,
}

impl Functions {
    pub(super) fn read(unit: &Unit, code_start: u64) -> Result<Self> {
        let mut by_address = RangeMap::new(code_start);
        let mut entries: Vec<Range<u64>> = Vec::new();
        let mut open: Vec<(isize, usize)> = Vec::new();
        unit.walk(unit.all_entries(), |cursor| {
            while let Some((_, index)) = open.pop_if(|(depth, _)| *depth >= cursor.depth) {
                entries[index].end = cursor.offset;
            }
            if cursor.tag != dw::DW_TAG_subprogram {
                return Ok(());
            }
            let entry = cursor.read()?;
            if entry.low.is_some() || entry.ranges.is_some() {
                unit.code_of(&entry, |range| by_address.add(range, entries.len()))?;
                open.push((cursor.depth, entries.len()));
                entries.push(cursor.offset..unit.all_entries().end);
            }
            if entries.len() > MAX_RANGES { Err(BinaryError::TooLarge) } else { Ok(()) }
        })?;
        by_address.sort();
        Ok(Self { by_address, entries, bodies: HashMap::default() })
    }

    /// The entry of the function at an address, and the inlined calls there from the outermost in.
    pub(super) fn at(&mut self, unit: &Unit, address: u64) -> Result<Option<(Reference, Vec<&InlinedCall>)>> {
        let Some(&function) = self.by_address.get(address) else { return Ok(None) };
        let entries = self.entries[function].clone();
        let body = match self.bodies.entry(function) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(slot) => {
                // A damaged function stays empty, and is not read again for each of its addresses.
                let body = slot.insert(Body::default());
                *body = Body::read(unit, entries.clone())?;
                body
            }
        };
        let mut calls = Vec::new();
        let mut candidates = 0..body.calls.len();
        while let Some(call) = body.calls[candidates.clone()].first() {
            if body.code[call.code.clone()].iter().any(|range| range.contains(&address)) {
                calls.push(call);
                candidates = candidates.start + 1..call.end;
            } else {
                candidates.start = call.end;
            }
        }
        Ok(Some((Reference::Unit(entries.start), calls)))
    }
}

impl Body {
    fn read(unit: &Unit, entries: Range<u64>) -> Result<Self> {
        let mut body = Self::default();
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut nested_function = None;
        unit.walk(entries, |cursor| {
            while let Some((_, index)) = open.pop_if(|(depth, _)| *depth >= cursor.depth) {
                body.calls[index].end = body.calls.len();
            }
            nested_function.take_if(|depth| *depth >= cursor.depth);
            if cursor.tag == dw::DW_TAG_subprogram && cursor.depth > 0 {
                nested_function.get_or_insert(cursor.depth);
            }
            if cursor.tag != dw::DW_TAG_inlined_subroutine || nested_function.is_some() {
                return Ok(());
            }
            if open.len() >= MAX_INLINE_DEPTH || body.calls.len() >= MAX_RANGES {
                return Err(BinaryError::TooLarge);
            }
            let entry = cursor.read()?;
            let first = body.code.len();
            unit.code_of(&entry, |range| {
                body.code.push(range);
                if body.code.len() > MAX_RANGES { Err(BinaryError::TooLarge) } else { Ok(()) }
            })?;
            open.push((cursor.depth, body.calls.len()));
            body.calls.push(InlinedCall {
                callee: entry.origin.unwrap_or(Reference::Unit(cursor.offset)),
                file: entry.call_file,
                position: entry.called_at,
                code: first..body.code.len(),
                end: 0,
            });
            Ok(())
        })?;
        for (_, index) in open {
            body.calls[index].end = body.calls.len();
        }
        body.calls.shrink_to_fit();
        body.code.shrink_to_fit();
        Ok(body)
    }
}
