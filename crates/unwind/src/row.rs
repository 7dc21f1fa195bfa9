//! One row of call frame information, applied to all registers. This is the walker that framehop falls back on.

use gimli::{EndianSlice, EvaluationResult, Expression, Location, NativeEndian, Value};

use super::abi;
use super::dump::Dump;
use super::frame::{CodeAddress, Registers, Stuck};

/// Real expressions have a dozen operations. A hostile one can loop.
const MOST_OPERATIONS: u32 = 200;

/// How to get from a frame's registers to its caller's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub cfa: Cfa,
    /// A register that is not listed keeps its value.
    pub rules: Vec<(u16, Recover)>,
    /// The "caller" was interrupted by a signal.
    pub is_signal_frame: bool,
    pub signs_return_address: bool,
}

/// The canonical frame address: the caller's stack pointer before its call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cfa {
    Offset(u16, i64),
    Expression(Box<[u8]>),
}

/// Where a register of the caller is. Offsets count from the CFA.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Recover {
    Undefined,
    At(i64),
    Offset(i64),
    InRegister(u16),
    AtExpression(Box<[u8]>),
    Expression(Box<[u8]>),
}

impl Row {
    pub(super) fn new(cfa: Cfa, rules: Vec<(u16, Recover)>) -> Self {
        Self { cfa, rules, is_signal_frame: false, signs_return_address: false }
    }

    /// The kernel saved these registers one after another, from `offset` above the stack pointer.
    pub(super) fn signal_frame(offset: i64, saved: impl IntoIterator<Item = u16>) -> Self {
        let rules = saved.into_iter().zip((offset..).step_by(8).map(Recover::At)).collect();
        Self { is_signal_frame: true, ..Self::new(Cfa::Offset(abi::SP, 0), rules) }
    }

    pub(super) fn rule(&self, register: u16) -> Option<&Recover> {
        self.rules.iter().find(|(listed, _)| *listed == register).map(|(_, rule)| rule)
    }

    /// The caller's address and registers.
    pub(super) fn apply(&self, callee: &Registers, dump: &Dump<'_>) -> Result<(CodeAddress, Registers), Stuck> {
        let value_of = |register| callee.get(register).ok_or(Stuck::NoRule);
        let cfa = match &self.cfa {
            Cfa::Offset(register, offset) => value_of(*register)?.wrapping_add_signed(*offset),
            Cfa::Expression(code) => evaluate(code, None, callee, dump)?,
        };
        let return_register = if self.is_signal_frame && self.rule(abi::PC).is_some() { abi::PC } else { abi::RA };
        let mut caller = callee.clone();
        caller.set(abi::SP, Some(cfa));
        for (register, rule) in &self.rules {
            // An epilogue pops registers without telling the CFI. Their slots are then below the stack pointer.
            let load = |slot: u64| {
                let popped = slot < dump.start && dump.start - slot <= 128 && *register != return_register;
                if popped { value_of(*register) } else { dump.word(slot) }
            };
            let value = match rule {
                Recover::Undefined => Err(Stuck::NoRule),
                Recover::At(offset) => load(cfa.wrapping_add_signed(*offset)),
                Recover::Offset(offset) => Ok(cfa.wrapping_add_signed(*offset)),
                Recover::InRegister(other) => value_of(*other),
                Recover::AtExpression(code) => evaluate(code, Some(cfa), callee, dump).and_then(load),
                Recover::Expression(code) => evaluate(code, Some(cfa), callee, dump),
            };
            caller.set(*register, if *register == return_register { Some(value?) } else { value.ok() });
        }
        let address = caller.get(return_register).ok_or(Stuck::NoRule)?;
        let address =
            if self.is_signal_frame { CodeAddress::Instruction(address) } else { CodeAddress::Return(address) };
        Ok((address, caller))
    }
}

fn evaluate(code: &[u8], cfa: Option<u64>, registers: &Registers, dump: &Dump<'_>) -> Result<u64, Stuck> {
    let encoding = gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };
    let mut evaluation = Expression(EndianSlice::new(code, NativeEndian)).evaluation(encoding);
    evaluation.set_max_iterations(MOST_OPERATIONS);
    if let Some(cfa) = cfa {
        evaluation.set_initial_value(cfa);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state {
            Ok(EvaluationResult::Complete) => break,
            Ok(EvaluationResult::RequiresRegister { register, .. }) => {
                evaluation.resume_with_register(Value::Generic(registers.get(register.0).ok_or(Stuck::NoRule)?))
            }
            Ok(EvaluationResult::RequiresMemory { address, size: size @ 1..=8, .. }) => {
                evaluation.resume_with_memory(Value::Generic(dump.word(address)? & u64::MAX >> (64 - 8 * size)))
            }
            _ => return Err(Stuck::NoRule),
        };
    }
    match evaluation.as_result() {
        [gimli::Piece { location: Location::Address { address }, .. }] => Ok(*address),
        _ => Err(Stuck::NoRule),
    }
}
