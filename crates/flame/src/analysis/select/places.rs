//! Chooses samples by where they ran: in which cgroup, and in which module.

use prof_model::{FrameId, Label, Profile, Stack, StackId, ThreadId};

use super::filter::keep;
use super::{Criterion, Filter, FilterError};
use crate::analysis::innermost;

/// Docker shows this many digits of a container's id.
const SHORT_ID: usize = 12;

impl Filter {
    pub(super) fn by_place(&self, profile: &mut Profile) -> Result<(), FilterError> {
        if !self.cgroups.is_empty() {
            let chosen: Vec<_> = profile.threads().map(|(thread, _)| self.has_thread(profile, thread)).collect();
            keep(profile, Criterion::Cgroup, |sample| chosen[sample.thread?.index()])?;
        }
        if !self.modules.is_empty() {
            let frames: Vec<_> = profile.frames().map(|(frame, _)| self.has_frame(profile, frame)).collect();
            let scripts = innermost::frames(profile, |frame| profile.frame_kind(frame).is_interpreted());
            let of_script = |script: Option<FrameId>| frames[script?.index()];
            let is_chosen =
                |(id, row): (StackId, &Stack)| frames[row.frame.index()].max(of_script(scripts[id.index()]));
            let stacks: Vec<_> = profile.stacks().map(is_chosen).collect();
            keep(profile, Criterion::Module, |sample| stacks[sample.stack?.index()])?;
        }
        Ok(())
    }

    fn has_thread(&self, profile: &Profile, thread: ThreadId) -> Option<bool> {
        let (path, label) = (profile.label(thread, Label::CGROUP)?, |key| profile.label(thread, key));
        Some(self.cgroups.iter().any(|wanted| {
            let within = wanted.strip_prefix("/sys/fs/cgroup").unwrap_or(wanted).trim_matches('/');
            let is_in_path = match wanted.starts_with('/') {
                true => within.is_empty() || format!("{path}/").starts_with(&format!("/{within}/")),
                false => format!("{path}/").contains(&format!("/{within}/")),
            };
            let is_unit = |unit: &str| unit == wanted || unit.strip_suffix(".service") == Some(wanted);
            let is_id = |id: &str| id == wanted || id.get(..SHORT_ID).is_some_and(|short| wanted.starts_with(short));
            is_in_path
                || label(Label::UNIT).is_some_and(is_unit)
                || label(Label::CONTAINER).is_some_and(is_id)
                || label(Label::POD) == Some(wanted)
        }))
    }

    fn has_frame(&self, profile: &Profile, frame: FrameId) -> Option<bool> {
        let call = profile.calls(frame).next()?;
        let paths = [call.module.map(|module| &profile[profile[module].path]), call.script()];
        let is_wanted = |path: &str| {
            self.modules.iter().any(|wanted| {
                let name = path.rsplit('/').next().unwrap_or(path);
                let ends_path = path.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
                // `libc` is `libc.so.6`, and `kernel` is `[kernel.kallsyms]`.
                let rest = name.trim_matches(['[', ']']).strip_prefix(wanted);
                ends_path || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            })
        };
        paths.into_iter().flatten().map(is_wanted).max()
    }
}
