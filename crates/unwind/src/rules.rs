//! Decides, once for each address of a file, how a frame there is left.

use std::cell::{OnceCell, RefCell};
use std::num::NonZeroU32;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use prof_symbols::{Binary, ElfAddress};

use super::cfi::Cfi;
use super::dump::Dump;
use super::entry::{Entries, Entry};
use super::fast::{self, FastStepper};
use super::frame::{CodeAddress, Registers, Stuck};
use super::instructions::{code_at, starts_stack};
use super::row::{Cfa, Recover, Row};
use super::rule::{Knowledge, Rule, Step};
use super::{abi, arch, decode, undescribed};

/// Tells a function that begins a stack of its own, although its unwind tables lead on.
pub type StackStarter = Box<dyn Fn(&Binary, &Range<u64>) -> bool>;

/// The unwind rules of one file, at its own addresses. Nothing is read until it is needed.
pub struct Rules {
    binary: Arc<Binary>,
    is_go: bool,
    stack_starter: Option<StackStarter>,
    cfi: OnceCell<Cfi>,
    fast: OnceCell<RefCell<FastStepper>>,
    rows: RefCell<HashMap<u64, Option<Rc<Row>>>>,
    entries: Entries,
    direct_calls: RefCell<HashMap<u64, bool>>,
    indirect_calls: RefCell<HashMap<u64, bool>>,
}

impl Rules {
    pub fn new(binary: Arc<Binary>, stack_starter: Option<StackStarter>) -> Self {
        let is_go = binary.section_range(".go.buildinfo").is_some();
        let (cfi, fast, rows, entries, direct_calls, indirect_calls) = Default::default();
        Self { binary, is_go, stack_starter, cfi, fast, rows, entries, direct_calls, indirect_calls }
    }

    pub fn file_is_unchanged(&self) -> bool {
        self.binary.is_unchanged()
    }

    /// Callers remember the answer.
    pub fn rule(&self, address: CodeAddress) -> Rule {
        let (row, in_eh_frame) = match self.cfi().in_eh_frame(address.inside()) {
            Some(described)
                if described.row.rule(abi::FP).is_none()
                    && starts_stack(&self.binary, described.function.start, address) =>
            {
                return Rule::ROOT;
            }
            Some(described)
                if self.stack_starter.as_ref().is_some_and(|starts| starts(&self.binary, &described.function)) =>
            {
                return Rule::ROOT;
            }
            Some(described) => (described.row, true),
            None => match self.outside_eh_frame(address) {
                Knowledge::Row(row) => (row, false),
                Knowledge::Rule(rule) => return rule,
            },
        };
        if row.rule(abi::RA) == Some(&Recover::Undefined) {
            return Rule::ROOT;
        }
        let plain = in_eh_frame && address.next() < fast::ADDRESS_LIMIT && !row.is_signal_frame && arch::is_plain(&row);
        Rule {
            step: if plain { Step::Plain } else { Step::Full },
            frame_record: arch::frame_record(&row).and_then(|distance| NonZeroU32::new(distance.try_into().ok()?)),
            is_signal_frame: row.is_signal_frame,
            is_generated: false,
        }
    }

    pub(super) fn step_fast(&self, at: CodeAddress, registers: &mut Registers, dump: &Dump<'_>) -> Result<u64, Stuck> {
        self.fast.get_or_init(|| FastStepper::new(self.cfi()).into()).borrow_mut().step(at, registers, dump)
    }

    pub(super) fn row(&self, address: CodeAddress) -> Option<Rc<Row>> {
        let find = || match self.cfi().in_eh_frame(address.inside()) {
            Some(described) => Some(described.row),
            None => match self.outside_eh_frame(address) {
                Knowledge::Row(row) => Some(row),
                Knowledge::Rule(_) => None,
            },
        };
        self.rows.borrow_mut().entry(address.key()).or_insert_with(|| find().map(Rc::new)).clone()
    }

    pub(super) fn entry(&self, address: CodeAddress) -> Entry {
        self.entries.at(address, &self.binary, self.cfi(), self.is_go)
    }

    /// Whether the call before `return_address` goes to a function of this file that cannot hand over to generated code.
    pub(super) fn calls_within_file(&self, return_address: u64) -> bool {
        let read = |address, size| code_at(&self.binary, address, size);
        *self.direct_calls.borrow_mut().entry(return_address).or_insert_with(|| {
            let callee = decode::direct_callee(&read, return_address);
            let function = callee.and_then(|callee| self.cfi().in_eh_frame(callee)).map(|found| found.function);
            let function = function.filter(|function| Some(function.start) == callee);
            function.is_some_and(|code| !decode::jumps_indirectly(&read(code.start, code.end.wrapping_sub(code.start))))
        })
    }

    pub fn symbol(&self, address: CodeAddress) -> Option<&str> {
        self.binary.symbol_at(ElfAddress(address.inside())).map(|(name, _)| name)
    }

    /// How far the caller's stack pointer lies above the frame's, unless a frame pointer says that.
    pub fn frame_size(&self, address: CodeAddress) -> Option<u64> {
        let Cfa::Offset(abi::SP, size) = self.row(address)?.cfa else { return None };
        size.try_into().ok()
    }

    pub fn calls_indirectly(&self, return_address: u64) -> bool {
        let read = |address, size| code_at(&self.binary, address, size);
        let mut known = self.indirect_calls.borrow_mut();
        *known.entry(return_address).or_insert_with(|| decode::follows_indirect_call(&read, return_address))
    }

    fn cfi(&self) -> &Cfi {
        self.cfi.get_or_init(|| Cfi::read(&self.binary))
    }

    fn outside_eh_frame(&self, address: CodeAddress) -> Knowledge {
        if let Some(row) = arch::signal_row(&code_at(&self.binary, address.next(), 12)) {
            return Knowledge::Row(row);
        }
        // Go keeps frame pointers in every function that calls, and its CFI does not mention them.
        if self.is_go && matches!(address, CodeAddress::Return(_)) {
            return Knowledge::FRAMED;
        }
        let row = self.cfi().in_debug_frame(&self.binary, address.inside()).map(|described| described.row);
        match row {
            Some(row) if !self.is_go => Knowledge::Row(row),
            Some(row) if row.cfa == Cfa::Offset(abi::SP, arch::ENTRY_CFA_OFFSET) => {
                Knowledge::Row(arch::frameless_row(0))
            }
            _ => undescribed::examine(&self.binary, address, self.is_go),
        }
    }
}
