//! Follows the paths through a function. `read` gives up to a number of bytes of code at an address.

use std::ops::Range;

use foldhash::HashMap;
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, Register};

use super::machine::{Machine, Value};
use crate::abi::{FP, RA, SP};
use crate::frame::CodeAddress;
use crate::row::{Cfa, Recover, Row};

const MOST_INSTRUCTIONS: usize = 10_000;
const PAGE: u64 = 1024;
const LONGEST_INSTRUCTION: u64 = 15;
/// `rbx` and `r12` to `r15`, which a callee keeps and which are not followed.
const UNTRACKED: [u16; 5] = [3, 12, 13, 14, 15];

/// The row at `address`, from what `function` has done on the way there.
pub(crate) fn row_from_start(
    read: &impl Fn(u64, u64) -> Vec<u8>,
    function: &Range<u64>,
    address: CodeAddress,
) -> Option<Row> {
    let is_there = |instruction: &Instruction, _: &Machine| match address {
        CodeAddress::Instruction(address) => instruction.ip() == address,
        CodeAddress::Return(address) => instruction.next_ip() == address && is_call(instruction),
    };
    let machine = explore(read, function.start, Machine::START, |at| function.contains(&at), is_there)?;
    let fp = match machine.saved_fp {
        _ if machine.fp == Value::FIRST_FP => None,
        Some(Value::Offset(SP, slot)) => Some(Recover::At(slot - 8)),
        _ => Some(Recover::Undefined),
    };
    let cfa = match (machine.sp, machine.fp) {
        (_, Value::Offset(SP, -8)) if fp == Some(Recover::At(-16)) => Cfa::Offset(FP, 16),
        (Value::Offset(SP, depth @ ..=0), _) => Cfa::Offset(SP, 8 - depth),
        _ => return None,
    };
    Some(row(cfa, fp))
}

/// The row at `address`, from what the code has yet to undo before it returns. Its function may be known to `end`.
pub(crate) fn row_to_return(
    read: &impl Fn(u64, u64) -> Vec<u8>,
    end: Option<u64>,
    address: CodeAddress,
) -> Option<Row> {
    let leaves = |instruction: &Instruction, machine: &Machine| {
        let through_table = instruction.is_jmp_near_indirect() && instruction.is_ip_rel_memory_operand();
        // A call that never returns is followed by another function, which leaves the stack as it finds it.
        (instruction.mnemonic() == Mnemonic::Ret || through_table)
            && ![machine.sp_at_last_call, machine.last_push].contains(&Some(machine.sp))
    };
    let sp_at_last_call = matches!(address, CodeAddress::Return(_)).then_some(Machine::START.sp);
    let start = Machine { sp_at_last_call, ..Machine::START };
    let machine = explore(read, address.next(), start, |at| Some(at) != end, leaves)?;
    let Value::Offset(base, height @ 0..) = machine.sp else { return None };
    let fp = match machine.fp {
        Value::FIRST_FP => None,
        Value::Loaded(same, slot) if same == base => Some(Recover::At(slot - height - 8)),
        _ => Some(Recover::Undefined),
    };
    Some(row(Cfa::Offset(base, height + 8), fp))
}

/// The function that the call before `return_address` names, if it looks like one that names any.
pub(crate) fn direct_callee(read: &impl Fn(u64, u64) -> Vec<u8>, return_address: u64) -> Option<u64> {
    let call = decode(&read(return_address.checked_sub(5)?, 5), return_address - 5);
    (call.is_call_near() && call.next_ip() == return_address).then(|| call.near_branch_target())
}

pub(crate) fn follows_indirect_call(read: &impl Fn(u64, u64) -> Vec<u8>, return_address: u64) -> bool {
    const LONGEST_CALL: u64 = 8;
    (2..=LONGEST_CALL).filter_map(|size| return_address.checked_sub(size)).any(|start| {
        let call = decode(&read(start, return_address - start), start);
        call.is_call_near_indirect() && call.next_ip() == return_address
    })
}

pub(crate) fn jumps_indirectly(code: &[u8]) -> bool {
    Decoder::new(64, code, DecoderOptions::NONE).into_iter().any(|instruction| instruction.is_jmp_near_indirect())
}

/// Whether `code` zeroes the frame pointer without having saved it, and ends in a call. It can then never return.
pub(crate) fn discards_frame_pointer(code: &[u8]) -> bool {
    let instructions: Vec<Instruction> = Decoder::new(64, code, DecoderOptions::NONE).into_iter().collect();
    let is_frame_pointer = |register: Register| register.full_register() == Register::RBP;
    let mentions = |instruction: &&Instruction| {
        (0..instruction.op_count()).any(|operand| is_frame_pointer(instruction.op_register(operand)))
    };
    let zeroes = |instruction: &Instruction| match instruction.mnemonic() {
        Mnemonic::Xor => instruction.op0_register() == instruction.op1_register(),
        Mnemonic::Mov => instruction.try_immediate(1).is_ok_and(|value| value == 0),
        _ => false,
    };
    instructions.last().is_some_and(is_call) && instructions.iter().find(mentions).is_some_and(zeroes)
}

fn row(cfa: Cfa, fp: Option<Recover>) -> Row {
    let rules = UNTRACKED.map(|register| (register, Recover::Undefined)).into_iter();
    Row::new(cfa, rules.chain([(RA, Recover::At(-8))]).chain(fp.map(|rule| (FP, rule))).collect())
}

fn decode(code: &[u8], address: u64) -> Instruction {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).decode()
}

fn is_call(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Call
}

/// The state before an instruction that `is_goal`. Any call may fail to return, so paths with the fewest come first.
fn explore(
    read: &impl Fn(u64, u64) -> Vec<u8>,
    start: u64,
    machine: Machine,
    may_enter: impl Fn(u64) -> bool,
    is_goal: impl Fn(&Instruction, &Machine) -> bool,
) -> Option<Machine> {
    let (mut pages, mut visited) = (HashMap::default(), HashMap::default());
    let (mut facts, mut after_calls) = (InstructionInfoFactory::new(), vec![(start, machine)]);
    for calls in 0.. {
        let (mut paths, mut found) = (std::mem::take(&mut after_calls), None);
        while let Some((at, mut machine)) = paths.pop() {
            if let Some(&(calls_then, sp)) = visited.get(&at) {
                // A loop moves the stack pointer, and no frame pointer makes up for it.
                if calls_then == calls && sp != machine.sp && !matches!(machine.fp, Value::Offset(SP, _)) {
                    return None;
                }
                continue;
            }
            if !may_enter(at) || visited.len() == MOST_INSTRUCTIONS {
                continue;
            }
            visited.insert(at, (calls, machine.sp));
            // A page may begin before the segment does, so each is read from the first address that is wanted.
            let page: &mut (u64, Vec<u8>) = pages.entry(at / PAGE).or_insert((u64::MAX, Vec::new()));
            if at < page.0 {
                *page = (at, read(at, PAGE - at % PAGE + LONGEST_INSTRUCTION));
            }
            let instruction = decode(page.1.get((at - page.0) as usize..).unwrap_or_default(), at);
            if is_goal(&instruction, &machine) {
                found.get_or_insert(machine);
            }
            let (next, target) = (instruction.next_ip(), instruction.near_branch_target());
            match instruction.flow_control() {
                _ if is_call(&instruction) => {
                    after_calls.push((next, Machine { sp_at_last_call: Some(machine.sp), ..machine }));
                }
                _ if instruction.mnemonic() == Mnemonic::Hlt => {}
                FlowControl::Next | FlowControl::Call => {
                    machine.run(&instruction, &mut facts);
                    paths.push((next, machine));
                }
                FlowControl::ConditionalBranch => paths.extend([(target, machine), (next, machine)]),
                FlowControl::UnconditionalBranch => paths.push((target, machine)),
                _ => {}
            }
        }
        if found.is_some() || after_calls.is_empty() {
            return found;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn reader(code: &[u8]) -> impl Fn(u64, u64) -> Vec<u8> {
        |address, size| code.iter().skip(address as usize).take(size as usize).copied().collect()
    }

    /// The CFA and the frame pointer's rule, from the start and to the return.
    fn both_ways(code: &[u8], address: CodeAddress) -> [Option<(Cfa, Option<Recover>)>; 2] {
        let read = reader(code);
        [row_from_start(&read, &(0..code.len() as u64), address), row_to_return(&read, None, address)]
            .map(|row| row.map(|row| (row.cfa.clone(), row.rule(FP).cloned())))
    }

    #[test]
    fn a_pointer_to_a_buffer_is_no_frame_pointer() {
        // push rbp; sub rsp, 32; mov rbp, rsp; call; add rsp, 32; pop rbp; ret
        let code = b"\x55\x48\x83\xec\x20\x48\x89\xe5\xe8\0\0\0\0\x48\x83\xc4\x20\x5d\xc3";
        let expected = Some((Cfa::Offset(SP, 48), Some(Recover::At(-16))));
        assert_eq!(both_ways(code, CodeAddress::Return(13)), [expected.clone(), expected]);
    }

    #[test]
    fn an_early_exit_after_the_prologue_in_memory_has_no_frame() {
        // je early; push rbp; mov rbp, rsp; nop; leave; ret; early: nop; ret
        let code = b"\x74\x07\x55\x48\x89\xe5\x90\xc9\xc3\x90\xc3";
        let (framed, bare) = (Some((Cfa::Offset(FP, 16), Some(Recover::At(-16)))), Some((Cfa::Offset(SP, 8), None)));
        assert_eq!(both_ways(code, CodeAddress::Instruction(6)), [framed.clone(), framed]);
        assert_eq!(both_ways(code, CodeAddress::Instruction(9)), [bare.clone(), bare]);
    }

    #[test]
    fn the_function_after_a_call_that_never_returns_says_nothing() {
        // push rbx; call; then: push rbp; pop rbp; ret
        let [from_start, to_return] = both_ways(b"\x53\xe8\0\0\0\0\x55\x5d\xc3", CodeAddress::Return(6));
        assert_eq!((from_start, to_return), (Some((Cfa::Offset(SP, 16), None)), None));
    }

    #[test]
    fn a_loop_that_grows_the_stack_leaves_its_depth_unknown() {
        // again: push rax; jne again; nop
        assert_eq!(both_ways(b"\x50\x75\xfd\x90", CodeAddress::Instruction(3))[0], None);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_bytes_give_a_frame_above_the_stack_pointer_or_none(
            code in prop::collection::vec(any::<u8>(), 0..200),
            address in 0..200_u64,
        ) {
            for (cfa, _) in both_ways(&code, CodeAddress::Instruction(address)).into_iter().flatten() {
                prop_assert!(matches!(cfa, Cfa::Offset(_, 8..)));
            }
        }
    }
}
