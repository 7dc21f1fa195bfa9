//! Events whose samples become rows as they come, and the rows that stand for time which no sample does.

use prof_model::{Marker, Process, Profile, Run, Sample, Thread, ThreadId};

use crate::pipeline::output::Output;
use crate::pipeline::timeline::WalkedStack;
use crate::records::Stamp;

/// What differs from one event to the next.
#[derive(Clone, Default)]
pub struct TrackSettings {
    /// How the samples are taken. Each profile starts with a copy.
    pub run: Run,
    pub keeps_idle: bool,
    /// For samples that do not carry one.
    pub period: u64,
}

/// By track.
pub(in crate::pipeline) struct Events(pub Vec<TrackSettings>);

impl Events {
    pub(in crate::pipeline) fn keeps_idle(&self, track: usize) -> bool {
        self.0.get(track).is_some_and(|track| track.keeps_idle)
    }

    pub(in crate::pipeline) fn row(
        &self,
        stamp: Stamp,
        thread: ThreadId,
        (stack, walk): WalkedStack,
        period: Option<u64>,
        output: &Output,
    ) -> Sample {
        Sample {
            time: (stamp.time > 0).then(|| output.date(stamp.time)),
            thread: Some(thread),
            cpu: stamp.cpu,
            stack,
            period: period.or(self.0.get(stamp.track).map(|track| track.period)).unwrap_or_default(),
            walk,
            ..Sample::default()
        }
    }

    /// Left out, this time would make all that was sampled look larger than it is.
    pub(in crate::pipeline) fn add_unsampled(
        time: u64,
        periods: u64,
        period: u64,
        includes_kernel: bool,
        output: &mut Output,
    ) {
        let (time, profile) = (Some(output.date(time)), &mut output.profile);
        let frame = profile.marker(if includes_kernel { Marker::ShortTasksOrKernel } else { Marker::ShortTasks });
        let (thread, stack) = (Some(unsampled_thread(profile)), Some(profile.stack(None, frame)));
        let (count, period) = (periods as f64, periods.saturating_mul(period));
        output.add(0, [Sample { time, thread, stack, count, period, ..Sample::default() }]);
    }
}

/// The time is the sum of all tasks, live or not, so it is none of theirs.
fn unsampled_thread(profile: &mut Profile) -> ThreadId {
    let name = profile.intern("[not sampled]");
    let known = profile.threads().find(|(_, thread)| thread.name == name && thread.tid.is_none()).map(|(id, _)| id);
    known.unwrap_or_else(|| {
        let host = profile.runs.first().map(|run| run.host.clone()).map(|host| profile.intern(&host));
        let process = profile.add_process(Process { pid: None, name, host });
        profile.add_thread(Thread::new(process, None, name))
    })
}
