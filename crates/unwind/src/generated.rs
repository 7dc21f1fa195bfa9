//! Where a runtime has its say in a walk: in the code that it has generated, which has no unwind tables.

use crate::dump::Dump;
use crate::frame::{CodeAddress, Registers, Stuck};
use crate::place::Place;

pub trait Stepper {
    /// Moves the frame's registers to its caller. With `None`, they are untouched, and the frame is left by its rule.
    ///
    /// A walk may start over, so the same depth can come up twice.
    fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>>;
}

pub struct GeneratedFrame<'walk, 'code> {
    /// In the process.
    pub address: CodeAddress,
    /// Its position in what the walk gives, where the leaf has 0.
    pub depth: usize,
    pub registers: &'walk mut Registers,
    pub stack: Dump<'walk>,
    pub callee: Option<Place<'code>>,
    pub locate: &'walk mut dyn FnMut(CodeAddress) -> Option<Place<'code>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller {
    pub address: CodeAddress,
    /// The generated code does its caller's work, and gets no frame of its own.
    pub replaces_callee: bool,
    /// Frames between the two are not on the stack.
    pub follows_gap: bool,
}

impl From<CodeAddress> for Caller {
    fn from(address: CodeAddress) -> Self {
        Self { address, replaces_callee: false, follows_gap: false }
    }
}
