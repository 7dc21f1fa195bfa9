//! A body of code that any number of processes run, and the addresses at which samples have found it.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use prof_model::{FrameId, ModuleId, ModuleKind, Problem, Profile};
use prof_runtimes::Recognised;
use prof_unwind::{CodeAddress, Place, Rule, Rules};

use crate::naming::{Namer, Wanted};

pub(super) struct Code {
    pub path: String,
    pub build_id: Vec<u8>,
    pub kind: ModuleKind,
    pub problem: Option<Problem>,
    pub runtime: Option<Recognised>,
    pub rules: Option<Rules>,
    /// Holds at every address of code that has no rules.
    pub default_rule: Rule,
    pub namer: Option<Namer>,
    /// Since when no process has had it mapped.
    pub unused_since: Cell<Option<u64>>,
    seen: RefCell<Seen>,
}

/// What the current profile holds of this code.
#[derive(Default)]
struct Seen {
    module: Option<ModuleId>,
    sites: HashMap<u64, (FrameId, Rule)>,
    embedded: HashMap<u64, FrameId>,
    /// A runtime may list its generated code late, so its frames are named more than once.
    generated: Vec<Wanted>,
    /// So many of those wait for the end of the profile to be named once more.
    settled: usize,
}

/// The profile, and the frames of it that await their names.
pub(super) struct Frames<'a> {
    pub profile: &'a mut Profile,
    pub unnamed: &'a mut Vec<Wanted>,
    pub time: u64,
}

impl Code {
    pub(super) fn new(path: String, kind: ModuleKind) -> Self {
        let (build_id, problem, runtime, rules, namer, unused_since, seen) = Default::default();
        Self { path, build_id, kind, problem, runtime, rules, default_rule: Rule::UNKNOWN, namer, unused_since, seen }
    }

    pub(super) fn with(mut self, describe: impl FnOnce(&mut Self)) -> Self {
        describe(&mut self);
        self
    }

    /// Each address is examined, and sent to be named, once.
    #[inline(always)]
    pub(super) fn place(&self, address: CodeAddress, frames: &mut Frames<'_>) -> Place<'_> {
        let known = self.seen.borrow().sites.get(&address.key()).copied();
        let (frame, rule) = known.unwrap_or_else(|| self.add_site(address, frames));
        Place { frame, rule, address, rules: self.rules.as_ref() }
    }

    /// For an address that it [embeds](Self::embeds), in a walk that needs no rule there. Finding one is slow.
    pub(super) fn embedded_place(&self, address: CodeAddress, frames: &mut Frames<'_>) -> Place<'_> {
        let known = self.seen.borrow().embedded.get(&address.inside()).copied();
        let frame = known.unwrap_or_else(|| {
            let frame = self.add_frame(address.inside(), frames);
            *self.seen.borrow_mut().embedded.entry(address.inside()).or_insert(frame)
        });
        Place { frame, rule: Rule::GENERATED, address, rules: self.rules.as_ref() }
    }

    /// Whether the address is in generated code that is part of a runtime's file.
    pub(super) fn embeds(&self, address: CodeAddress) -> bool {
        let build = self.runtime.as_ref().and_then(|runtime| runtime.build.as_ref().ok());
        build.is_some_and(|build| build.embedded_code().contains(&address.inside()))
    }

    pub(super) fn module(&self, profile: &mut Profile) -> ModuleId {
        *self.seen.borrow_mut().module.get_or_insert_with(|| {
            let module = profile.add_module(&self.path, &self.build_id, self.kind);
            profile.set_problem(module, self.problem);
            profile.set_role(module, self.runtime.as_ref().map(Recognised::role));
            module
        })
    }

    #[cold]
    #[inline(never)]
    fn add_site(&self, address: CodeAddress, frames: &mut Frames<'_>) -> (FrameId, Rule) {
        let rule = self.rules.as_ref().map_or(self.default_rule, |rules| rules.rule(address));
        let frame = self.add_frame(rule.address_to_name(address), frames);
        self.seen.borrow_mut().sites.insert(address.key(), (frame, rule));
        (frame, rule)
    }

    fn add_frame(&self, address: u64, frames: &mut Frames<'_>) -> FrameId {
        let module = self.module(frames.profile);
        let frame = frames.profile.add_frame(Some(module), Some(address));
        if let Some(namer) = self.namer.clone() {
            let wanted = Wanted { namer, module, frame, address, time: frames.time };
            if self.kind == ModuleKind::Jit {
                self.seen.borrow_mut().generated.push(wanted.clone());
            }
            frames.unnamed.push(wanted);
        }
        frame
    }

    pub(super) fn name_generated_again(&self, unnamed: &mut Vec<Wanted>) {
        unnamed.extend_from_slice(&self.seen.borrow().generated);
    }

    /// A jitdump gives new frames all the time, but says nothing new about those from before `settled`.
    pub(super) fn name_unsettled_again(&self, settled: u64, unnamed: &mut Vec<Wanted>) {
        let mut seen = self.seen.borrow_mut();
        unnamed.extend_from_slice(&seen.generated[seen.settled..]);
        if self.namer.as_ref().is_some_and(Namer::has_jitdump) {
            seen.settled = seen.generated.partition_point(|wanted| wanted.time < settled);
        }
    }

    /// Makes new frames from now on, because the addresses may come to mean other functions.
    pub(super) fn forget_sites(&self) {
        self.seen.borrow_mut().sites.clear();
    }

    pub(super) fn forget_profile(&self) {
        self.seen.take();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::files::{Opener, Recorded};
    use crate::records::{Identity, Region, Task};

    #[test]
    fn a_frame_of_a_jitdump_is_named_again_a_bounded_number_of_times() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("jit-1.dump");
        std::fs::write(&path, "").unwrap();
        let region = Region::new(0..1, 0, path.as_os_str().as_encoded_bytes(), Identity::Unknown);
        let mapping = Opener::new(Recorded::default()).mapping(0, Task { pid: 1, tid: 1 }, region);
        let namer = Namer::of_jit(Arc::clone(mapping.jit.as_ref().unwrap()));
        namer.add_jitdump(&mapping.file.unwrap());
        let code = Code::new(String::new(), ModuleKind::Jit).with(|code| code.namer = Some(namer));

        let (mut profile, mut unnamed) = (Profile::default(), Vec::new());
        for time in 0..1000 {
            code.forget_sites();
            code.place(CodeAddress::Instruction(8), &mut Frames { profile: &mut profile, unnamed: &mut unnamed, time });
            code.name_unsettled_again(time.saturating_sub(2), &mut unnamed);
        }
        assert!((2000..=5000).contains(&unnamed.len()), "{}", unnamed.len());
    }
}
