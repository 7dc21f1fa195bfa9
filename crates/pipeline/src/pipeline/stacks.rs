//! From a sample's chains, registers and dump to a row of the profile's stack table.

use prof_model::{FrameId, Marker, StackId, Walk};
use prof_runtimes::Weaver;
use prof_unwind::copy::parts;
use prof_unwind::{CodeAddress, Hints, Pieces, Place, Registers, Rule, UserState, Walked};

use super::Walking;
use super::code::{Code, Frames};
use super::codes::Codes;
use super::kernel::Kernel;
use super::locator::{Generated, Locator};
use super::paths::Paths;
use super::tasks::Program;
use super::timeline::WalkedStack;
use crate::records::{SP_AND_PC, Sample, words};

pub(super) struct Stacks {
    pub codes: Codes,
    pub kernel: Kernel,
    pub hints: Hints,
    pub weaver: Weaver,
    pub walking: Walking,
    /// The user-space frames of the current sample, leaf first.
    walked: Vec<Walked>,
    /// All its frames, root first.
    path: Vec<FrameId>,
    pub paths: Paths,
    pub unknown: Option<FrameId>,
}

impl Stacks {
    pub(super) fn new(walking: Walking, kernel: Kernel) -> Self {
        let (codes, hints, weaver, walked, path, paths, unknown) = Default::default();
        Self { codes, kernel, hints, weaver, walking, walked, path, paths, unknown }
    }

    /// `is_kernel_worker` says that the thread never runs in user space, although its process does.
    pub(super) fn of(
        &mut self,
        sample: &Sample<&[u8]>,
        tid: u32,
        program: &mut Program,
        is_kernel_worker: impl FnOnce() -> bool,
        frames: &mut Frames<'_>,
    ) -> WalkedStack {
        self.walked.clear();
        let walk = match self.walk_user_space(sample, tid, program, frames) {
            Some(walk) => walk,
            None if !self.walking.has_callers => Walk::Imported,
            None if !program.is_entering && (program.space.is_empty() || is_kernel_worker()) => Walk::Whole,
            None => {
                self.walked.push(Walked::Missing(Marker::Truncated));
                Walk::NoUserState
            }
        };
        if sample.facts.in_allocator && matches!(self.walked[..], [Walked::Frame(_), Walked::Frame(_), ..]) {
            self.walked.remove(0);
        }
        (self.row(sample.kernel_chain, frames), walk)
    }

    pub(super) fn of_kernel(&mut self, chain: &[u8], frames: &mut Frames<'_>) -> Option<StackId> {
        self.walked.clear();
        self.row(chain, frames)
    }

    /// Of the frames that were walked, with the kernel's on top.
    fn row(&mut self, kernel_chain: &[u8], frames: &mut Frames<'_>) -> Option<StackId> {
        self.path.clear();
        self.path.extend(self.walked.iter().rev().map(|&walked| match walked {
            Walked::Frame(reached) => reached.frame,
            Walked::Interpreted(frame) => frame,
            Walked::Missing(marker) => frames.profile.marker(marker),
        }));
        for (index, address) in words(kernel_chain).enumerate().rev() {
            let address = if index == 0 { CodeAddress::Instruction(address) } else { CodeAddress::Return(address) };
            self.path.push(self.kernel.frame(address, frames));
        }
        self.paths.stack(&self.path, frames.profile)
    }

    /// Gives `None` if the sample has no user-space state, or that of a program which exec has replaced.
    fn walk_user_space(
        &mut self,
        sample: &Sample<&[u8]>,
        tid: u32,
        program: &mut Program,
        frames: &mut Frames<'_>,
    ) -> Option<Walk> {
        let Walking { register_mask, has_callers, has_user_chain, max_stack, relies_on_chain } = self.walking;
        let is_from_proc = sample.facts.has_only_sp_and_pc;
        let registers = Registers::from_perf(if is_from_proc { SP_AND_PC } else { register_mask }, sample.registers);
        // A sleeper has no chain, but all of its stack.
        let relies_on_chain = relies_on_chain && !is_from_proc && sample.copy.is_empty();
        let pieces = (!sample.copy.is_empty()).then(|| Pieces::of(sample.copy, sample.facts.copy_is_short));
        let state = UserState {
            chain: if has_user_chain || registers.is_none() { sample.user_chain } else { &[] },
            registers,
            stack: sample.stack,
            pieces: pieces.as_ref(),
            dump_is_full: sample.facts.dump_is_full,
            chain_is_full: (sample.kernel_chain.len() + sample.user_chain.len()) / 8 >= max_stack as usize,
            in_kernel: !sample.kernel_chain.is_empty(),
            // Only pointer authentication needs it.
            highest_address: if cfg!(target_arch = "aarch64") { program.space.highest_address() } else { u64::MAX },
            relies_on_chain,
        };
        let (address, space, codes) = (state.leaf()?, &*program.space, &mut self.codes);
        if space.find(address.inside()).is_none() {
            if program.is_entering && !sample.kernel_chain.is_empty() {
                return None;
            }
            self.unknown.get_or_insert_with(|| frames.profile.add_frame(None, None));
        }
        program.is_entering = false;

        let has_copied_frames = !sample.facts.copy_is_short && parts(sample.copy).any(|part| part.runtime != 0);
        let runtimes = &mut program.runtimes;
        if has_copied_frames || space.has_generated_code {
            runtimes.look(space, codes);
        }
        let claim = runtimes.instances().find_map(|it| it.claim(frames.time, &mut self.weaver, frames.profile));
        let rule = runtimes.rule_of_generated_code();
        let is_woven = has_copied_frames && runtimes.instances().any(|it| it.weaves_generated_code());
        let mut locator = Locator::new(space, Generated { claim, rule, has_copied_frames, is_woven }, codes, frames);
        let nowhere = self.unknown.map(|frame| Place { frame, rule: Rule::UNKNOWN, address, rules: None });
        let leaf = locator.locate(address).or(nowhere)?;
        let walk = if !has_callers {
            self.walked.extend(state.first_frame(&leaf));
            Walk::Imported
        } else if sample.facts.is_32_bit {
            self.walked.extend(state.first_frame(&leaf).into_iter().chain([Walked::Missing(Marker::Truncated)]));
            Walk::ThirtyTwoBit
        } else {
            let roots = &mut program.roots[usize::from(self.walking.relies_on_chain)];
            let walk = prof_unwind::walk(
                &state,
                leaf,
                #[inline(always)]
                |address| locator.locate(address),
                runtimes,
                roots,
                &mut self.walked,
            );
            self.hints.learn(tid, &state, &self.walked, walk);
            if is_from_proc && !matches!(walk, Walk::Whole | Walk::CutByDump) { Walk::TooFewRegisters } else { walk }
        };
        for instance in runtimes.instances() {
            instance.name(&mut self.walked, &mut self.weaver, frames.profile);
            if has_copied_frames {
                instance.weave(sample.copy, &mut self.walked, &mut self.weaver, frames.profile);
            }
        }
        Some(walk)
    }

    pub(super) fn forget_profile(&mut self) {
        self.codes.iter().for_each(Code::forget_profile);
        self.kernel.forget_profile();
        self.paths = Paths::default();
        (self.unknown, self.weaver) = Default::default();
    }
}
