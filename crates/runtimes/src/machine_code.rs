//! Finds what a stripped file does not name, by following the instructions of what it exports.
//!
//! Only x86-64 is decoded. Elsewhere, a function leads nowhere.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};
use prof_symbols::{Binary, ElfAddress};

const LARGEST_FUNCTION: u64 = 1 << 20;

/// A function that the file exports, or lists in its symbol table.
pub(crate) fn function(binary: &Binary, name: &str) -> Option<Range<u64>> {
    binary.symbol_at(binary.exported(name)?).map(|(_, code)| code)
}

fn instructions(binary: &Binary, code: &Range<u64>) -> Vec<Instruction> {
    let size = code.end.saturating_sub(code.start).min(LARGEST_FUNCTION) as usize;
    let bytes = binary.read(ElfAddress(code.start), size).filter(|_| cfg!(target_arch = "x86_64")).unwrap_or_default();
    Decoder::with_ip(64, &bytes, code.start, DecoderOptions::NONE).into_iter().collect()
}

fn reached_by(binary: &Binary, functions: &[Range<u64>], flows: &[FlowControl]) -> Vec<Range<u64>> {
    let all = functions.iter().flat_map(|code| instructions(binary, code));
    let targets = all.filter(|it| flows.contains(&it.flow_control())).map(|it| it.near_branch_target());
    binary.functions_around(targets.filter(|target| !functions.iter().any(|code| code.contains(target))))
}

/// GCC moves a function's rare paths to one of their own. No other is the target of its conditional jumps.
pub(crate) fn with_cold_parts(binary: &Binary, functions: &[Range<u64>]) -> Vec<Range<u64>> {
    [functions, &reached_by(binary, functions, &[FlowControl::ConditionalBranch])].concat()
}

/// The functions that these end by jumping to.
pub(crate) fn tail_callees(binary: &Binary, functions: &[Range<u64>]) -> Vec<Range<u64>> {
    reached_by(binary, functions, &[FlowControl::UnconditionalBranch])
}

pub(crate) fn callees(binary: &Binary, functions: &[Range<u64>]) -> Vec<Range<u64>> {
    reached_by(binary, functions, &[FlowControl::Call, FlowControl::UnconditionalBranch])
}

/// The variables that some code reads or writes, in its order.
pub(crate) fn variables(binary: &Binary, code: &Range<u64>) -> Vec<u64> {
    operands(binary, code, false)
}

/// The variables and functions of which it only takes the address.
pub(crate) fn addresses_taken(binary: &Binary, code: &Range<u64>) -> Vec<u64> {
    operands(binary, code, true)
}

fn operands(binary: &Binary, code: &Range<u64>, is_address: bool) -> Vec<u64> {
    let is_wanted = |it: &&Instruction| it.is_ip_rel_memory_operand() && (it.mnemonic() == Mnemonic::Lea) == is_address;
    instructions(binary, code).iter().filter(is_wanted).map(Instruction::ip_rel_memory_address).collect()
}
