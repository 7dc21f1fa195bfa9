//! Chooses samples by where they ran: in which cgroup, and in which module.

use prof_model::{FrameId, FrameKind, Label, Profile, ThreadId};

use super::filter::{keep, on_each_track};
use super::{Criterion, FilterError};
use crate::analysis::innermost;

/// Docker shows this many digits of a container's id.
const SHORT_ID: usize = 12;

/// More of what a [`Filter`](super::Filter) is. An empty list lets every sample through.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Places {
    /// Each a path, which takes in all below it; one part of a path; or a unit, a container or a pod.
    pub cgroups: Vec<String>,
    /// Each the name or the end of the path of the leaf's module, or of the innermost interpreted function's file.
    pub modules: Vec<String>,
}

impl Places {
    /// As [`Filter::apply`](super::Filter::apply).
    pub fn apply(&self, profile: &mut Profile) -> Result<bool, FilterError> {
        on_each_track(profile, |profile| {
            let count = profile.samples.len();
            if count > 0 && !self.cgroups.is_empty() {
                let chosen: Vec<_> = profile.threads().map(|(thread, _)| self.has_thread(profile, thread)).collect();
                keep(profile, Criterion::Cgroup, |sample| chosen[sample.thread?.index()])?;
            }
            if count > 0 && !self.modules.is_empty() {
                let frames: Vec<_> = profile.frames().map(|(frame, _)| self.has_frame(profile, frame)).collect();
                let scripts = innermost::frames(profile, |frame| profile.frame_kind(frame) == FrameKind::Interpreted);
                let of_script = |script: Option<FrameId>| frames[script?.index()];
                let stacks: Vec<_> = profile
                    .stacks()
                    .map(|(id, row)| frames[row.frame.index()].max(of_script(scripts[id.index()])))
                    .collect();
                keep(profile, Criterion::Module, |sample| stacks[sample.stack?.index()])?;
            }
            Ok(profile.samples.len() < count)
        })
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
