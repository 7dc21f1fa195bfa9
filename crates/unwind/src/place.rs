//! An address that a walk has come to.

use prof_model::FrameId;

use crate::entry::Entry;
use crate::frame::CodeAddress;
use crate::rule::{Rule, Step};
use crate::rules::Rules;

/// An address, and all that is known about it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub frame: FrameId,
    pub rule: Rule,
    /// In its file.
    pub address: CodeAddress,
    pub rules: Option<&'a Rules>,
}

impl Place<'_> {
    pub(crate) fn entry(&self) -> Entry {
        self.rules.map_or(Entry::None, |rules| rules.entry(self.address))
    }

    pub(crate) fn shares_file_with(&self, other: &Self) -> bool {
        self.rules.map(std::ptr::from_ref) == other.rules.map(std::ptr::from_ref)
    }

    pub fn is_generated(&self) -> bool {
        self.rule.is_generated
    }

    /// Generated code is taken to keep a frame pointer. If it keeps none, that leads to a more distant ancestor.
    pub(crate) fn is_cut_off_from(&self, caller: &Self) -> bool {
        self.rule == Rule::GENERATED
            && matches!(caller.rule.step, Step::Plain | Step::Full)
            && caller.rules.is_some_and(|rules| rules.calls_within_file(caller.address.next()))
    }

    /// A library that makes a stack can plant zeros for its first function's return address and frame pointer.
    /// Assembly whose tables forget a push could show the same, but only as a leaf.
    pub(crate) fn returns_nowhere(&self, return_address: Option<CodeAddress>, frame_pointer_is_null: bool) -> bool {
        return_address == Some(CodeAddress::Return(0))
            && frame_pointer_is_null
            && matches!(self.rule.step, Step::Plain | Step::Full)
            && (self.rule.frame_record.is_some() || matches!(self.address, CodeAddress::Return(_)))
    }

    /// Whether a frame-pointer chain ends here by rights.
    pub(crate) fn ends_chain(&self) -> bool {
        self.rule.frame_record.is_none()
            && matches!(self.address, CodeAddress::Return(_))
            && self.entry() == Entry::Starter
    }
}
