//! Decides, once for each address of a file, how a frame there is left.

use std::cell::{OnceCell, RefCell};
use std::num::NonZeroU32;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use prof_symbols::{Binary, ElfAddress};

use super::cfi::Cfi;
use super::dump::Dump;
use super::entry::{Entries, Entry};
use super::fast::{self, FastStepper};
use super::frame::{CodeAddress, Registers, Stuck};
use super::greenlet::Bootstrap;
use super::row::{Cfa, Recover, Row};
use super::{arch, decode, undescribed};

/// What is known about leaving a frame. It is one word, since a walk copies it several times a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(8))]
pub struct Rule {
    pub(super) step: Step,
    /// Present if the frame keeps a frame pointer: the distance from that to the caller's stack pointer.
    pub(super) frame_record: Option<NonZeroU32>,
    pub(super) is_signal_frame: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Nothing called this frame.
    Root,
    /// Its row is one that framehop gets right.
    Plain,
    /// Its row may need any register.
    Full,
    /// It has no row, but keeps a frame pointer.
    FramePointer,
    Unknown,
}

impl Rule {
    pub const UNKNOWN: Self = Self { step: Step::Unknown, frame_record: None, is_signal_frame: false };
    pub const FRAME_POINTER: Self =
        Self { step: Step::FramePointer, frame_record: NonZeroU32::new(16), ..Self::UNKNOWN };
    pub(super) const ROOT: Self = Self { step: Step::Root, ..Self::UNKNOWN };

    /// The address by which to name the frame. A signal handler "returns" to a function's first instruction.
    pub fn address_to_name(self, address: CodeAddress) -> u64 {
        if self.is_signal_frame { address.next() } else { address.inside() }
    }
}

/// What can be learned about an address.
pub(super) enum Knowledge {
    Row(Row),
    Rule(Rule),
}

impl Knowledge {
    pub(super) const FRAMED: Self = Self::Rule(Rule::FRAME_POINTER);
}

/// The unwind rules of one file, at its own addresses. Nothing is read until it is needed.
pub struct Rules {
    binary: Arc<Binary>,
    is_go: bool,
    pub(super) is_cpython: bool,
    greenlet_bootstrap: Option<Bootstrap>,
    cfi: OnceCell<Cfi>,
    fast: OnceCell<RefCell<FastStepper>>,
    rows: RefCell<HashMap<u64, Option<Rc<Row>>>>,
    entries: Entries,
    direct_calls: RefCell<HashMap<u64, bool>>,
    indirect_calls: RefCell<HashMap<u64, bool>>,
}

impl Rules {
    pub fn new(binary: Arc<Binary>, path: &Path) -> Self {
        let is_go = binary.section_range(".go.buildinfo").is_some();
        let is_cpython = binary.section_range(".PyRuntime").is_some();
        let greenlet_bootstrap = Bootstrap::of(&binary, path);
        let (cfi, fast, rows, entries, direct_calls, indirect_calls) = Default::default();
        Self { binary, is_go, is_cpython, greenlet_bootstrap, cfi, fast, rows, entries, direct_calls, indirect_calls }
    }

    pub fn file_is_unchanged(&self) -> bool {
        self.binary.is_unchanged()
    }

    /// Callers remember the answer.
    pub fn rule(&self, address: CodeAddress) -> Rule {
        let (row, in_eh_frame) = match self.cfi().in_eh_frame(address.inside()) {
            Some(described)
                if described.row.rule(arch::FP).is_none()
                    && starts_stack(&self.binary, described.function.start, address) =>
            {
                return Rule::ROOT;
            }
            Some(described)
                if self.greenlet_bootstrap.as_ref().is_some_and(|it| it.is(&described.function, &self.binary)) =>
            {
                return Rule::ROOT;
            }
            Some(described) => (described.row, true),
            None => match self.outside_eh_frame(address) {
                Knowledge::Row(row) => (row, false),
                Knowledge::Rule(rule) => return rule,
            },
        };
        if row.rule(arch::RA) == Some(&Recover::Undefined) {
            return Rule::ROOT;
        }
        let plain = in_eh_frame && address.next() < fast::ADDRESS_LIMIT && !row.is_signal_frame && arch::is_plain(&row);
        Rule {
            step: if plain { Step::Plain } else { Step::Full },
            frame_record: arch::frame_record(&row).and_then(|distance| NonZeroU32::new(distance.try_into().ok()?)),
            is_signal_frame: row.is_signal_frame,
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

    pub(super) fn has_name(&self, address: CodeAddress) -> bool {
        self.binary.symbol_at(ElfAddress(address.inside())).is_some()
    }

    pub(super) fn calls_indirectly(&self, return_address: u64) -> bool {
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
            Some(row) if row.cfa == Cfa::Offset(arch::SP, arch::ENTRY_CFA_OFFSET) => {
                Knowledge::Row(arch::frameless_row(0))
            }
            _ => undescribed::examine(&self.binary, address, self.is_go),
        }
    }
}

/// Whether the stub at `start` clears the frame pointer before its call, which is the ABI's mark of the outermost frame.
pub(super) fn starts_stack(binary: &Binary, start: u64, address: CodeAddress) -> bool {
    const LONGEST_STUB: u64 = 48;
    let CodeAddress::Return(end) = address else { return false };
    let size = end.wrapping_sub(start);
    size <= LONGEST_STUB && decode::discards_frame_pointer(&code_at(binary, start, size))
}

/// Up to `size` bytes of code: fewer where the segment ends.
pub(super) fn code_at(binary: &Binary, address: u64, size: u64) -> Vec<u8> {
    const MOST: u64 = 64 << 10;
    let size = size.min(MOST) as usize;
    let (mut code, mut piece) = (Vec::new(), size);
    while piece > 0 {
        match binary.read(ElfAddress(address.wrapping_add(code.len() as u64)), piece) {
            Some(bytes) => code.extend(bytes),
            None => piece /= 2,
        }
        piece = piece.min(size - code.len());
    }
    code
}
