//! Code that has no call frame information: what its instructions tell about its frame.

use std::ops::Range;

use prof_symbols::{Binary, ElfAddress};

use super::frame::CodeAddress;
use super::instructions::{code_at, starts_stack};
use super::row::{Cfa, Recover, Row};
use super::rule::{Knowledge, Rule};
use super::{abi, arch, decode};

/// How far the dynamic loader's start-up code reaches past its entry point.
const START_CODE_SIZE: u64 = 96;
/// From the clearing of the frame pointer to the end of the call, with a move of an argument between them.
const LONGEST_NAMELESS_STUB: u64 = 10;
/// Without a symbol, this much code before a call stands in for its function.
const NEIGHBOURHOOD: u64 = 4096;

pub(super) fn examine(binary: &Binary, address: CodeAddress, is_go: bool) -> Knowledge {
    let here = address.next();
    let read = |address, size| code_at(binary, address, size);
    let code = read(here, 12);
    let symbol = binary.symbol_at(ElfAddress(address.inside()));
    if matches!(address, CodeAddress::Instruction(_))
        && let Some(words) = plt_words(binary, here, &code)
    {
        return Knowledge::Row(arch::frameless_row(words));
    }
    // A library's entry point is often just the start of its code.
    let is_near_entry = binary.entry().0 != 0 && here.wrapping_sub(binary.entry().0) < START_CODE_SIZE;
    if is_near_entry && symbol.as_ref().is_some_and(|(name, _)| name.contains("_start") && name.starts_with('_')) {
        return Knowledge::Rule(Rule::ROOT);
    }
    let end = symbol.as_ref().map(|(_, range)| range.end);
    // The cold part of a function is jumped to, with the frame already there.
    let function = symbol.filter(|(name, _)| !name.contains(".cold")).map(|(_, range)| range);
    if function.as_ref().is_some_and(|function| starts_stack(binary, function.start, address)) {
        return Knowledge::Rule(Rule::ROOT);
    }
    if let Some(row) = function.as_ref().and_then(|function| decode::row_from_start(&read, function, address)) {
        return of_row(row);
    }
    let row = decode::row_to_return(&read, end, address);
    let follows_stub =
        || (1..=LONGEST_NAMELESS_STUB).any(|size| starts_stack(binary, here.wrapping_sub(size), address));
    if end.is_none() && row.is_none() && (is_near_entry || follows_stub()) {
        return Knowledge::Rule(Rule::ROOT);
    }
    let guess = by_landmarks(binary, address, &code, function, is_go);
    let Some(row) = row else { return guess };
    // An epilogue shows where the frame pointer was saved, but not that it was then set.
    let seems_framed = match (&guess, address) {
        (Knowledge::Rule(_), CodeAddress::Instruction(_)) if is_go => true,
        (guess, _) => matches!(guess, Knowledge::Rule(Rule::FRAME_POINTER)),
    };
    if seems_framed && row.rule(abi::FP) == Some(&Recover::At(-16)) { Knowledge::FRAMED } else { of_row(row) }
}

/// A step by the frame pointer is the quicker of the two.
fn of_row(row: Row) -> Knowledge {
    let is_framed = row.cfa == Cfa::Offset(abi::FP, 16) && arch::frame_record(&row).is_some();
    if is_framed { Knowledge::FRAMED } else { Knowledge::Row(row) }
}

/// Looks only for the instructions that set up a frame and take it down.
fn by_landmarks(
    binary: &Binary,
    address: CodeAddress,
    code: &[u8],
    function: Option<Range<u64>>,
    is_go: bool,
) -> Knowledge {
    let here = address.next();
    let sets_frame_pointer =
        |start: u64, end: u64| arch::find_frame_setup(&code_at(binary, start, end.saturating_sub(start))).is_some();
    let keeps_frame_pointer = match (address, function) {
        (CodeAddress::Return(_), Some(function)) => sets_frame_pointer(function.start, function.end),
        (CodeAddress::Return(_), None) => {
            let start = binary.section_range(".text").map_or(0, |text| text.start).min(here);
            sets_frame_pointer(here.saturating_sub(NEIGHBOURHOOD).max(start), here)
        }
        (CodeAddress::Instruction(_), function) => {
            let at_start = function.as_ref().is_some_and(|function| function.start == here);
            let has_frame = function.as_ref().map(|function| sets_frame_pointer(function.start, here));
            let is_stackless = function.is_some_and(|function| {
                let size = function.end - function.start;
                let code = code_at(binary, function.start, size);
                code.len() as u64 == size && arch::is_stackless(&code)
            });
            // A Go function that has not set its frame pointer has no frame. Others may have moved the stack.
            let is_bare = at_start || is_stackless || (is_go && has_frame == Some(false));
            if let Some(words) = arch::words_outside_frame(code).or(is_bare.then_some(0)) {
                return Knowledge::Row(arch::frameless_row(words));
            }
            has_frame == Some(true)
        }
    };
    Knowledge::Rule(if keeps_frame_pointer { Rule::FRAME_POINTER } else { Rule::UNKNOWN })
}

/// GNU ld describes its PLT on x86-64, and other linkers do not.
fn plt_words(binary: &Binary, address: u64, code: &[u8]) -> Option<i64> {
    let offset_in = |name| Some(address - binary.section_range(name).filter(|range| range.contains(&address))?.start);
    let in_other_stubs = || [".plt.sec", ".plt.got", ".iplt"].into_iter().find_map(offset_in).map(|_| 0);
    offset_in(".plt").map(|offset| arch::plt_words(code, offset)).or_else(in_other_stubs)
}
