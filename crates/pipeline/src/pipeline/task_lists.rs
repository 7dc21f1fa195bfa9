//! Has a live process's schedulers list the tasks that are on no thread, and makes their stacks.

use prof_model::{FrameId, Profile, StackId};
use prof_runtimes::{LiveProcess, LoadedFile, Memory, TaskList, TaskStacks, Weaver};
use prof_unwind::CodeAddress;

use super::Pipeline;
use super::code::Frames;
use super::space::{AddressSpace, Mapped};
use super::stacks::Stacks;
use crate::records::Task;

impl Pipeline {
    /// `memory` is that of the task's process.
    pub fn list_tasks(&mut self, task: Task, memory: &dyn Memory) -> Vec<TaskList> {
        let space = &*self.tasks.get(task).0.space;
        let files: Vec<_> = space.all().filter_map(loaded_file).collect();
        let frames =
            Frames { profile: &mut self.output.profile, unnamed: &mut self.naming.unnamed, time: self.output.now };
        let mut stacks = StacksOfProcess { space, stacks: &mut self.stacks, frames, path: Vec::new() };
        prof_runtimes::list_tasks(&LiveProcess { files: &files, memory }, &mut stacks)
    }
}

fn loaded_file(Mapped { region, file, .. }: &Mapped) -> Option<LoadedFile<'_>> {
    let (file, addresses) = (file.as_ref()?, &region.addresses);
    let binary = file.binary().ok()?;
    let bias = binary.load_bias(addresses.start, addresses.end - addresses.start, region.file_offset)?;
    Some(LoadedFile { binary, path: &file.path, bias })
}

struct StacksOfProcess<'a> {
    space: &'a AddressSpace,
    stacks: &'a mut Stacks,
    frames: Frames<'a>,
    path: Vec<FrameId>,
}

impl TaskStacks for StacksOfProcess<'_> {
    fn native(&mut self, address: CodeAddress) -> FrameId {
        let Some((_, mapped)) = self.space.find(address.inside()) else {
            return *self.stacks.unknown.get_or_insert_with(|| self.frames.profile.add_frame(None, None));
        };
        let (code, bias) = mapped.loaded.get_or_init(|| self.stacks.codes.load(mapped));
        code.place(address.unbiased(*bias), &mut self.frames).frame
    }

    fn weaver(&mut self) -> (&mut Weaver, &mut Profile) {
        (&mut self.stacks.weaver, self.frames.profile)
    }

    fn stack(&mut self, frames: &[FrameId]) -> Option<StackId> {
        self.path.clear();
        self.path.extend(frames.iter().rev());
        self.stacks.paths.stack(&self.path, self.frames.profile)
    }
}
