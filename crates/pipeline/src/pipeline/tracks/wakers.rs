//! The event `wakeups`: each wait, with the stack that ended it.

use prof_model::{Counterpart, FrameId, Profile, StackId, Walk};

use super::waits::{self, Rows};
use crate::pipeline::code::Frames;
use crate::pipeline::output::Output;
use crate::pipeline::stacks::Stacks;
use crate::pipeline::tasks::Tasks;
use crate::pipeline::timeline::{Wait, WalkedStack};
use crate::records::{Sample, Task};

const INTERRUPT: &str = "an interrupt";

pub(in crate::pipeline) struct Wakers {
    track: usize,
    rows: Rows,
}

impl Wakers {
    pub(in crate::pipeline) fn new(track: usize) -> Self {
        Self { track, rows: Rows::default() }
    }

    pub(in crate::pipeline) fn add(
        &mut self,
        waiter: Task,
        wait: &Wait,
        waker: &Waker,
        tasks: &mut Tasks,
        output: &mut Output,
    ) {
        let (profile, (waker_stack, waker_walk)) = (&mut output.profile, waker.stack);
        let (stack, walk) = waits::stack_of(wait.cause, profile);
        let link = profile.woken_by(&waker.name);
        let stack = joined(stack, link, waker_stack, profile);
        let walk = if matches!(walk, Walk::Whole | Walk::Imported) { waker_walk } else { walk };
        let (program, thread) = tasks.get(waiter);
        let row = thread.row(waiter, program, profile);
        self.rows.add(&Wait { counterpart: waker.process, ..*wait }, (Some(stack), walk), row, output);
    }

    pub(in crate::pipeline) fn write(&mut self, output: &mut Output) {
        self.rows.write(self.track, output);
    }
}

pub(in crate::pipeline) struct Waker {
    name: String,
    process: Option<Counterpart>,
    stack: WalkedStack,
}

impl Waker {
    /// The thread that an interrupt happens to meet has nothing to do with it.
    pub(in crate::pipeline) fn of(
        task: Task,
        sample: &Sample<&[u8]>,
        tasks: &mut Tasks,
        stacks: &mut Stacks,
        frames: &mut Frames<'_>,
    ) -> Self {
        let kernel_chain = sample.kernel_chain;
        let is_idle = task.pid == 0 && sample.registers.is_empty();
        if let Some(chain) = stacks.kernel.within_interrupt(kernel_chain).or(is_idle.then_some(kernel_chain)) {
            let stack = (stacks.of_kernel(chain, frames), Walk::Whole);
            return Self { name: INTERRUPT.to_owned(), process: None, stack };
        }
        let task = if task.pid == 0 { Task::OUTSIDE } else { task };
        let (program, thread) = tasks.get(task);
        let process = Some(Counterpart { name: frames.profile.intern(&program.name), pid: task.pid.try_into().ok() });
        Self { name: thread.name.clone(), process, stack: stacks.of(sample, task.tid, program, || true, frames) }
    }
}

fn joined(waiter: Option<StackId>, link: FrameId, waker: Option<StackId>, profile: &mut Profile) -> StackId {
    let frames: Vec<FrameId> = profile.frames_from_leaf(waker).collect();
    let start = profile.stack(waiter, link);
    frames.into_iter().fold(start, |stack, frame| profile.stack(Some(stack), frame))
}
