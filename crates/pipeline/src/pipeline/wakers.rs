//! The event `wakeups`: each wait, with the stack that ended it.

use prof_model::{FrameId, Profile, StackId, Walk};

use super::Pipeline;
use super::code::Frames;
use super::timeline::WalkedStack;
use crate::records::{Sample, Stamp, Task};

const INTERRUPT: &str = "an interrupt";

impl Pipeline {
    /// `stamp` and `sample` are the waker's.
    pub(super) fn waking(&mut self, stamp: Stamp, sample: &Sample<&[u8]>, waiter: Task) {
        let began = self.runs.start;
        let Some(wait) = self.tasks.get(waiter).1.timeline.blocked_until(stamp.time, began) else { return };
        let (waker, (waker_stack, waker_walk)) = self.waker(stamp, sample);
        let (stack, walk) = self.waits.stack_of(wait.cause, &mut self.profile);
        let link = self.profile.woken_by(&waker);
        let stack = joined(stack, link, waker_stack, &mut self.profile);
        let walk = if matches!(walk, Walk::Whole | Walk::Imported) { waker_walk } else { walk };
        let (program, thread) = self.tasks.get(waiter);
        let row = thread.row(waiter, program, &mut self.profile);
        self.waits.wakeups.add(&wait, (Some(stack), walk), row, self.runs.clock_offset);
    }

    /// The thread that an interrupt happens to meet has nothing to do with it.
    fn waker(&mut self, stamp: Stamp, sample: &Sample<&[u8]>) -> (String, WalkedStack) {
        let mut frames = Frames { profile: &mut self.profile, unnamed: &mut self.naming.unnamed, time: stamp.time };
        let kernel_chain = sample.kernel_chain;
        let is_idle = stamp.task.pid == 0 && sample.registers.is_empty();
        if let Some(chain) = self.stacks.kernel.within_interrupt(kernel_chain).or(is_idle.then_some(kernel_chain)) {
            return (INTERRUPT.to_owned(), (self.stacks.of_kernel(chain, &mut frames), Walk::Whole));
        }
        let task = if stamp.task.pid == 0 { Task::OUTSIDE } else { stamp.task };
        let (program, thread) = self.tasks.get(task);
        (thread.name.clone(), self.stacks.of(sample, task.tid, program, || true, &mut frames))
    }
}

fn joined(waiter: Option<StackId>, link: FrameId, waker: Option<StackId>, profile: &mut Profile) -> StackId {
    let frames: Vec<FrameId> = profile.frames_from_leaf(waker).collect();
    let start = profile.stack(waiter, link);
    frames.into_iter().fold(start, |stack, frame| profile.stack(Some(stack), frame))
}
