//! Tells which of the frames that the BPF program saw are real: those that the native walk came through.

use prof_unwind::{CodeAddress, Reached};

use super::parts::{Candidate, Origin, Site, Tier};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shown {
    Native,
    Site(Site),
    Unknown,
}

/// What stands for a frame that was walked, innermost first.
pub(super) type Replacement = (Shown, Option<Site>);

/// In the order of their frame pointers, and otherwise as they were found.
pub(super) struct Candidates(Vec<Candidate>);

impl Candidates {
    pub(super) fn new(mut all: Vec<Candidate>) -> Self {
        all.sort_by_key(|candidate| candidate.fp);
        Self(all)
    }

    /// Those in a frame, which ends with its record just below its caller's stack pointer.
    pub(super) fn below(&self, caller: Option<&Reached>) -> &[Candidate] {
        let Some(fp) = caller.and_then(|caller| caller.stack_pointer?.checked_sub(16)) else { return &[] };
        let from = &self.0[self.0.partition_point(|candidate| candidate.fp < fp)..];
        &from[..from.partition_point(|candidate| candidate.fp == fp)]
    }

    fn leaf(&self) -> Option<&Candidate> {
        self.0.iter().find(|candidate| candidate.origin == Origin::InstructionPointer)
    }

    /// Of a frame in code that the process has generated.
    pub(super) fn of_generated(&self, address: CodeAddress, within: &[Candidate]) -> Replacement {
        let owner = within.iter().find(|it| it.origin != Origin::InstructionPointer).map(|it| unplaced(it.site));
        if let CodeAddress::Return(address) = address {
            let exact = within.iter().find(|it| it.origin != Origin::InstructionPointer && it.pc == address);
            return (exact.map(|it| it.site).or(owner).map_or(Shown::Unknown, Shown::Site), None);
        }
        let leaf = self.leaf().filter(|leaf| leaf.pc == address.next()).map(|leaf| leaf.site);
        match (leaf, owner) {
            (Some(leaf), Some(owner)) if leaf.function == owner.function => (Shown::Site(leaf), None),
            // It has not built its frame yet, or has left it.
            (Some(leaf), _) => (Shown::Site(leaf), running(within)),
            (None, Some(owner)) if owner.tier == Tier::Wasm => (Shown::Site(owner), None),
            (None, _) => (Shown::Unknown, running(within)),
        }
    }
}

/// Of a frame in a builtin. That may be the interpreter, or have no frame of its own and stand in its caller's.
pub(super) fn of_builtin(address: CodeAddress, within: &[Candidate]) -> Replacement {
    let CodeAddress::Return(address) = address else { return (Shown::Native, running(within)) };
    match within.iter().find(|it| it.origin == Origin::FrameRecord && it.pc == address) {
        Some(exact) if exact.site.tier == Tier::Interpreted => (Shown::Site(exact.site), None),
        _ => (Shown::Native, within.first().map(|it| unplaced(it.site))),
    }
}

/// The function whose frame the thread is in, while it runs other code.
fn running(within: &[Candidate]) -> Option<Site> {
    let from = |origin| within.iter().find(|it| it.origin == origin).map(|it| it.site);
    // The interpreter saves its place only when it calls.
    from(Origin::TopOfStack).or_else(|| from(Origin::FramePointer).map(unplaced))
}

fn unplaced(site: Site) -> Site {
    let tier = if matches!(site.tier, Tier::RegExp | Tier::Wasm) { site.tier } else { Tier::Unplaced };
    Site { tier, code: Default::default(), offset: 0, is_leaf: false, ..site }
}
