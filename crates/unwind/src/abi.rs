//! The registers of this processor, by their DWARF numbers.

#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    pub const FP: u16 = 6;
    pub const SP: u16 = 7;
    /// Where CFI puts the return address.
    pub const RA: u16 = 16;
    pub const PC: u16 = 16;
    pub(crate) const REGISTER_COUNT: usize = 17;

    /// The registers to ask perf for. The kernel refuses the segment registers.
    pub const REGISTER_MASK: u64 = 0xff_01ff;

    pub(crate) fn register_of_perf_index(index: u32) -> Option<u16> {
        match index {
            0..=8 => Some([0, 3, 2, 1, 4, 5, FP, SP, PC][index as usize]),
            16..=23 => Some(index as u16 - 8),
            _ => None,
        }
    }
}

/// Here perf has the same numbers.
#[cfg(target_arch = "aarch64")]
mod aarch64 {
    pub const FP: u16 = 29;
    pub const RA: u16 = 30;
    pub const SP: u16 = 31;
    pub const PC: u16 = 32;
    pub(crate) const REGISTER_COUNT: usize = 33;
    pub const REGISTER_MASK: u64 = (1 << REGISTER_COUNT) - 1;

    pub(crate) fn register_of_perf_index(index: u32) -> Option<u16> {
        u16::try_from(index).ok().filter(|&register| register <= PC)
    }
}
