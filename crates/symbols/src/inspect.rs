//! What a binary offers a profiler, judged without running it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gimli::{AArch64, BaseAddresses, CfaRule, CieOrFde, LittleEndian, RegisterRule, UnwindSection, Vendor, X86_64};
use object::elf;
use prof_model::Problem;

use crate::elf::STUB_SECTIONS;
use crate::{Binary, BinaryNames, DebugSearch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BinaryReport {
    /// Of the functions that set up a stack frame, how many keep a frame pointer. It is read from the call
    /// frame information, and is `None` without that or on an unknown processor.
    pub frame_pointer_percent: Option<f64>,
    /// It has call frame information, which `--call-graph dwarf` needs.
    pub has_cfi: bool,
    /// Hidden functions have names too, in the binary or in a debug file that was found.
    pub has_symbols: bool,
    /// There is DWARF for inlined functions and lines, likewise.
    pub has_debug_info: bool,
    /// What is wrong with its symbols or its DWARF.
    pub problem: Option<Problem>,
}

pub fn inspect(binary: Arc<Binary>, path: &Path, search: &DebugSearch) -> BinaryReport {
    let mut tally = Tally::default();
    let vendor = if binary.machine() == elf::EM_AARCH64 { Vendor::AArch64 } else { Vendor::Default };
    if let Some(section) = binary.section(".eh_frame") {
        let bases = BaseAddresses::default().set_eh_frame(section.address);
        let mut table = gimli::EhFrame::new(&section.data, LittleEndian);
        table.set_vendor(vendor);
        tally.count(&table, &bases, &binary);
    }
    if let Some(section) = binary.section(".debug_frame") {
        let mut table = gimli::DebugFrame::new(&section.data, LittleEndian);
        table.set_vendor(vendor);
        tally.count(&table, &BaseAddresses::default(), &binary);
    }
    let measured = (tally.with_frame > 0).then(|| 100.0 * tally.with_frame_pointer as f64 / tally.with_frame as f64);
    // Go always keeps frame pointers, and never mentions them in its call frame information.
    let frame_pointer_percent = if binary.is_go() { Some(100.0) } else { measured };
    let mut names = BinaryNames::open(binary, path, None, search);
    names.check();
    BinaryReport {
        frame_pointer_percent,
        has_cfi: tally.functions > 0,
        has_symbols: names.has_symbols(),
        has_debug_info: names.has_debug_info(),
        problem: names.problem(),
    }
}

#[derive(Default)]
struct Tally {
    functions: u64,
    with_frame: u64,
    with_frame_pointer: u64,
}

/// What a function has on the stack, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Frame {
    None,
    Unlinked,
    Linked,
}

impl Tally {
    fn count<'a, Table: UnwindSection<gimli::EndianSlice<'a, LittleEndian>>>(
        &mut self,
        table: &Table,
        bases: &BaseAddresses,
        binary: &Binary,
    ) {
        // The linker and the C library wrote these, whatever flags the program was built with.
        let entry = binary.entry().0;
        let stubs = STUB_SECTIONS.into_iter().filter_map(|name| binary.section_range(name));
        let foreign: Vec<Range<u64>> = stubs.chain(std::iter::once(entry..entry.saturating_add(1))).collect();
        let mut context = gimli::UnwindContext::new();
        let mut entries = table.entries(bases);
        while let Ok(Some(entry)) = entries.next() {
            let CieOrFde::Fde(function) = entry else { continue };
            let Ok(function) = function.parse(Table::cie_from_offset) else { continue };
            if foreign.iter().any(|range| range.contains(&function.initial_address())) {
                continue;
            }
            let Ok(mut rows) = function.rows(table, bases, &mut context) else { continue };
            let mut frame = Frame::None;
            while let Ok(Some(row)) = rows.next_row() {
                frame = frame.max(frame_of(row, binary.machine()));
            }
            self.functions += 1;
            self.with_frame += u64::from(frame != Frame::None);
            self.with_frame_pointer += u64::from(frame == Frame::Linked);
        }
    }
}

fn frame_of(row: &gimli::UnwindTableRow<usize>, machine: u16) -> Frame {
    match machine {
        elf::EM_X86_64 => match *row.cfa() {
            CfaRule::RegisterAndOffset { register: X86_64::RBP, .. } => Frame::Linked,
            CfaRule::RegisterAndOffset { register: X86_64::RSP, offset } if offset > 8 => Frame::Unlinked,
            _ => Frame::None,
        },
        // gcc describes every frame by the stack pointer, so the sign is the pair of saved registers.
        elf::EM_AARCH64 => match (row.register(AArch64::X29), row.register(AArch64::X30)) {
            (Some(RegisterRule::Offset(frame)), Some(RegisterRule::Offset(link))) if link.wrapping_sub(frame) == 8 => {
                Frame::Linked
            }
            (_, Some(RegisterRule::Offset(_))) => Frame::Unlinked,
            _ => Frame::None,
        },
        _ => Frame::None,
    }
}
