//! The common step, by framehop, which tracks only the stack pointer, the frame pointer and the return address.

use std::sync::Arc;

use framehop::{
    CacheNative, ExplicitModuleSectionInfo, FrameAddress, MayAllocateDuringUnwind, Module, Unwinder, UnwinderNative,
};
use prof_symbols::Section;

use super::arch;
use super::cfi::Cfi;
use super::dump::Dump;
use super::frame::{CodeAddress, Registers, Stuck};

/// framehop keeps addresses in 32 bits.
pub(super) const ADDRESS_LIMIT: u64 = u32::MAX as u64;

/// A framehop cache holds 509 rules, so a large file gets one for each this many bytes of CFI.
const BYTES_PER_CACHE: usize = 32 << 10;
const MOST_CACHES: usize = 256;

/// Serves one file, at the file's own addresses, for every process that maps it.
pub(super) struct FastStepper {
    unwinder: UnwinderNative<Arc<[u8]>, MayAllocateDuringUnwind>,
    caches: Vec<Option<CacheNative<MayAllocateDuringUnwind>>>,
}

impl FastStepper {
    pub(super) fn new(cfi: &Cfi) -> Self {
        let addresses = |section: &Section| section.address..section.address.saturating_add(section.data.len() as u64);
        let sections = ExplicitModuleSectionInfo {
            eh_frame_svma: cfi.eh_frame.as_ref().map(addresses),
            eh_frame: cfi.eh_frame.as_ref().map(|section| section.data.clone()),
            eh_frame_hdr_svma: cfi.eh_frame_hdr.as_ref().map(addresses),
            eh_frame_hdr: cfi.eh_frame_hdr.as_ref().map(|section| section.data.clone()),
            ..ExplicitModuleSectionInfo::default()
        };
        let mut unwinder = UnwinderNative::new();
        unwinder.add_module(Module::new(String::new(), 0..ADDRESS_LIMIT, 0, sections));
        let size = cfi.eh_frame.as_ref().map_or(0, |section| section.data.len());
        let caches = (size / BYTES_PER_CACHE).next_power_of_two().min(MOST_CACHES);
        Self { unwinder, caches: std::iter::repeat_with(|| None).take(caches).collect() }
    }

    /// Moves `registers` to the caller, or leaves them alone.
    pub(super) fn step(&mut self, at: CodeAddress, registers: &mut Registers, dump: &Dump<'_>) -> Result<u64, Stuck> {
        let address = match at {
            CodeAddress::Instruction(address) => Some(FrameAddress::from_instruction_pointer(address)),
            CodeAddress::Return(address) => FrameAddress::from_return_address(address),
        };
        let (address, mut stepped) = address.zip(arch::to_framehop(registers)).ok_or(Stuck::NoRule)?;
        let shard = (at.inside() >> 9) as usize & (self.caches.len() - 1);
        let cache = self.caches[shard].get_or_insert_with(CacheNative::new);
        match self.unwinder.unwind_frame(address, &mut stepped, cache, &mut |slot| dump.word(slot).map_err(drop)) {
            Ok(Some(return_address)) => {
                arch::from_framehop(&stepped, registers);
                Ok(return_address)
            }
            Err(framehop::Error::CouldNotReadStack(_)) => Err(Stuck::OutsideDump),
            _ => Err(Stuck::NoRule),
        }
    }
}
