//! What differs between processors: their instructions, and the registers to which the JVM gives a role.
//!
//! Registers go by their DWARF numbers. Frames are alike on both: each begins with the return address and the caller's
//! frame pointer.

#[cfg(any(test, target_arch = "aarch64"))]
#[cfg_attr(not(target_arch = "aarch64"), expect(dead_code, reason = "only its decoder is tested elsewhere"))]
mod aarch64;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub(super) use aarch64::*;
#[cfg(target_arch = "x86_64")]
pub(super) use x86_64::*;

/// Where an instruction leads, and what it says about the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Control {
    Next,
    Nop,
    /// It reads a page that the JVM protects when it wants the thread to stop.
    Poll,
    /// It saves a return address that is still in a register.
    #[cfg_attr(not(any(test, target_arch = "aarch64")), expect(dead_code, reason = "a call pushes it"))]
    EnterFrame,
    /// It begins to take down a frame that has a frame pointer.
    LeaveFrame,
    /// With its target, if that is fixed.
    Call(Option<u64>),
    Branch(u64),
    Jump(u64),
    /// To what this register holds or, without one, to what a method or a table holds.
    JumpTo(Option<u16>),
    /// To the interpreter's code for the next bytecode.
    Dispatch,
    Return,
    Trap,
}
