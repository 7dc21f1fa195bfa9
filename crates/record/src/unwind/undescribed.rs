//! Code that has no call frame information: what its instructions tell about its frame.

use prof_symbols::{Binary, ElfAddress};

use super::arch;
use super::frame::CodeAddress;
use super::rules::{Knowledge, Rule, code_at};

/// How far the dynamic loader's start-up code reaches past its entry point.
const START_CODE_SIZE: u64 = 96;
/// Without a symbol, this much code before a call stands in for its function.
const NEIGHBOURHOOD: u64 = 4096;

pub(super) fn examine(binary: &Binary, address: CodeAddress, is_go: bool) -> Knowledge {
    let here = address.next();
    let code = code_at(binary, here, 12);
    let past_entry = here.wrapping_sub(binary.entry().0);
    if let Some(row) = arch::signal_row(&code) {
        return Knowledge::Row(row);
    }
    let function = binary.symbol_at(ElfAddress(address.inside())).map(|(_, range)| range);
    let sets_frame_pointer =
        |start: u64, end: u64| arch::find_frame_setup(&code_at(binary, start, end.saturating_sub(start))).is_some();
    let keeps_frame_pointer = match (address, function) {
        (CodeAddress::Return(_), _) if past_entry < START_CODE_SIZE => return Knowledge::Rule(Rule::ROOT),
        (CodeAddress::Return(_), Some(function)) => sets_frame_pointer(function.start, function.end),
        (CodeAddress::Return(_), None) => sets_frame_pointer(here.saturating_sub(NEIGHBOURHOOD), here),
        (CodeAddress::Instruction(_), _) if past_entry == 0 => return Knowledge::Rule(Rule::ROOT),
        (CodeAddress::Instruction(_), function) => {
            let at_start = function.as_ref().is_some_and(|function| function.start == here);
            let words = plt_words(binary, here, &code).or(arch::words_outside_frame(&code)).or(at_start.then_some(0));
            let has_frame = function.as_ref().map(|function| sets_frame_pointer(function.start, here));
            let is_stackless = function.is_some_and(|function| {
                let size = function.end - function.start;
                let code = code_at(binary, function.start, size);
                code.len() as u64 == size && arch::is_stackless(&code)
            });
            // A Go function that has not set its frame pointer has no frame. Others may have moved the stack.
            if let Some(words) = words.or((is_stackless || (is_go && has_frame == Some(false))).then_some(0)) {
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
