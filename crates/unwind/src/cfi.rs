//! Finds the row of call frame information for an address, in `.eh_frame` or else in `.debug_frame`.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, NativeEndian, RegisterRule,
    UnwindContext, UnwindExpression, UnwindSection,
};
use prof_symbols::{Binary, Section};

use super::arch;
use super::row::{Cfa, Recover, Row};

/// Finding a row runs its function's instructions from the start, so a huge function would stall the walk.
const LARGEST_DESCRIPTION: usize = 1 << 20;

type Bytes<'a> = EndianSlice<'a, NativeEndian>;

pub(super) struct Cfi {
    pub eh_frame: Option<Section>,
    /// Only if it holds a search table.
    pub eh_frame_hdr: Option<Section>,
    /// For a binary whose linker made no search table.
    eh_frame_index: OnceCell<Index>,
    debug_frame: OnceCell<Option<(Section, Index)>>,
    bases: BaseAddresses,
    context: RefCell<UnwindContext<usize>>,
}

pub(super) struct Described {
    pub row: Row,
    pub function: Range<u64>,
}

impl Cfi {
    pub(super) fn read(binary: &Binary) -> Self {
        let (eh_frame, eh_frame_hdr) = (binary.section(".eh_frame"), binary.section(".eh_frame_hdr"));
        let address = |section: &Option<Section>| section.as_ref().map_or(0, |section| section.address);
        let bases = BaseAddresses::default().set_eh_frame(address(&eh_frame)).set_eh_frame_hdr(address(&eh_frame_hdr));
        let eh_frame_hdr = eh_frame_hdr.filter(|section| {
            let header = EhFrameHdr::new(&section.data, NativeEndian).parse(&bases, 8);
            header.is_ok_and(|header| header.table().is_some())
        });
        let (eh_frame_index, debug_frame, context) = Default::default();
        Self { eh_frame, eh_frame_hdr, eh_frame_index, debug_frame, bases, context }
    }

    pub(super) fn in_eh_frame(&self, address: u64) -> Option<Described> {
        let eh_frame = self.eh_frame.as_ref()?;
        let mut section = EhFrame::new(&eh_frame.data, NativeEndian);
        section.set_vendor(arch::VENDOR);
        let header = self.eh_frame_hdr.as_ref();
        let header = header.and_then(|header| EhFrameHdr::new(&header.data, NativeEndian).parse(&self.bases, 8).ok());
        let offset = match header.as_ref().and_then(|header| header.table()) {
            Some(table) => {
                let entry = table.lookup(address, &self.bases).ok()?.direct().ok()?;
                usize::try_from(entry.checked_sub(eh_frame.address)?).ok()?
            }
            None => self.eh_frame_index.get_or_init(|| Index::of(&section, &self.bases)).find(address)?,
        };
        self.describe(&section, offset, address)
    }

    pub(super) fn in_debug_frame(&self, binary: &Binary, address: u64) -> Option<Described> {
        fn parsed(section: &Section) -> DebugFrame<Bytes<'_>> {
            let mut section = DebugFrame::new(&section.data, NativeEndian);
            section.set_vendor(arch::VENDOR);
            section
        }
        let read = || {
            let section = binary.section(".debug_frame")?;
            let index = Index::of(&parsed(&section), &self.bases);
            Some((section, index))
        };
        let (section, index) = self.debug_frame.get_or_init(read).as_ref()?;
        self.describe(&parsed(section), index.find(address)?, address)
    }

    fn describe<'a, S: UnwindSection<Bytes<'a>>>(&self, section: &S, offset: usize, address: u64) -> Option<Described> {
        let function = section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()?;
        if !function.contains(address) || function.entry_len().max(function.cie().entry_len()) > LARGEST_DESCRIPTION {
            return None;
        }
        let mut context = self.context.borrow_mut();
        let found = function.unwind_info_for_address(section, &self.bases, &mut context, address).ok()?;
        let code = |expression: &UnwindExpression<usize>| Some(Box::from(expression.get(section).ok()?.0.slice()));
        let cfa = match found.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => Cfa::Offset(register.0, *offset),
            CfaRule::Expression(expression) => Cfa::Expression(code(expression)?),
        };
        let mut row = Row { is_signal_frame: function.is_signal_trampoline(), ..Row::new(cfa, Vec::new()) };
        for (register, rule) in found.registers() {
            let rule = match rule {
                RegisterRule::Constant(_) => {
                    row.signs_return_address = true;
                    continue;
                }
                RegisterRule::SameValue => continue,
                RegisterRule::Offset(offset) => Recover::At(*offset),
                RegisterRule::ValOffset(offset) => Recover::Offset(*offset),
                RegisterRule::Register(other) => Recover::InRegister(other.0),
                RegisterRule::Expression(expression) => Recover::AtExpression(code(expression)?),
                RegisterRule::ValExpression(expression) => Recover::Expression(code(expression)?),
                RegisterRule::Undefined | RegisterRule::Architectural => Recover::Undefined,
            };
            row.rules.push((register.0, rule));
        }
        Some(Described { row, function: function.initial_address()..function.end_address() })
    }
}

/// The first address of each function and the offset of its description, sorted.
struct Index(Vec<(u64, usize)>);

impl Index {
    /// A damaged section gives the functions before the damage.
    fn of<'a, S: UnwindSection<Bytes<'a>>>(section: &S, bases: &BaseAddresses) -> Self {
        let (mut entries, mut functions) = (section.entries(bases), Vec::new());
        while let Ok(Some(entry)) = entries.next() {
            // A linker leaves the functions that it discarded at address 0.
            if let CieOrFde::Fde(partial) = entry
                && let Ok(function) = partial.parse(S::cie_from_offset)
                && function.initial_address() != 0
                && function.len() > 0
            {
                functions.push((function.initial_address(), function.offset()));
            }
        }
        functions.sort_unstable();
        Self(functions)
    }

    fn find(&self, address: u64) -> Option<usize> {
        let after = self.0.partition_point(|&(start, _)| start <= address);
        Some(self.0[after.checked_sub(1)?].1)
    }
}
