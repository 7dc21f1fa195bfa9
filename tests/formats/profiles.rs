//! Small profiles whose right answers are plain to see.

use prof_model::file::Writer;
use prof_model::{Clock, Process, Profile, Run, Sample, State, Thread, Unit, Walk};

use crate::support::Folder;

pub(crate) const SCRIPT: &str = "\
# hostname : web-1
app    70/70    [000]    10.000000:   10000000 cpu-clock: 
\tffffffff81000010 copy_user ([kernel.kallsyms])
\t            1100 next (inlined)
\t            1100 parse (/srv/app)
\t            1200 main (/srv/app)

io 1    70/71    [001]    10.010000:   10000000 cpu-clock: 
\t            9000 [unknown] (/usr/lib/libz.so.1)
\t            1300 work (/srv/app)

io 1    70/71    [001]    10.020000:   10000000 cpu-clock: 
\t            9000 [unknown] (/usr/lib/libz.so.1)
\t            1300 work (/srv/app)

";
pub(crate) const FOLDED: &str = "app;main;parse;next;copy_user 1\nio_1;work;[libz.so.1] 2\n";

pub(crate) const SECOND: u64 = 1_000_000_000;
pub(crate) const START: u64 = 1_750_000_000 * SECOND;

/// A folder that holds [`SCRIPT`] as `app.perf`.
pub(crate) fn folder() -> Folder {
    let folder = Folder::default();
    folder.write("app.perf", SCRIPT);
    folder
}

/// One thread's samples, each a function under `main`, the second at which it was taken, and a state.
pub(crate) fn profile(event: &str, samples: &[(&str, u64, State)]) -> Profile {
    let mut profile = Profile::default();
    let (name, host) = (profile.intern("app"), Some(profile.intern("web-2")));
    let process = profile.add_process(Process { pid: Some(70), name, host });
    let thread = Some(profile.add_thread(Thread::new(process, Some(70), name)));
    let main = profile.add_named_frame(None, "main");
    let main = Some(profile.stack(None, main));
    for &(function, second, state) in samples {
        let frame = profile.add_named_frame(None, function);
        let (stack, time) = (Some(profile.stack(main, frame)), Some(START + second * SECOND));
        let period = if state == State::Running { 10_000_000 } else { 30_000_000 };
        profile.samples.push(Sample { time, thread, stack, period, state, walk: Walk::Whole, ..Sample::default() });
    }
    profile.runs.push(Run {
        event: event.to_owned(),
        unit: if event.ends_with("clock") { Unit::Nanoseconds } else { Unit::Events },
        frequency: Some(50),
        clock: Clock::Unix,
        span: Some(START + samples[0].1 * SECOND..START + (samples[samples.len() - 1].1 + 1) * SECOND),
        ..Run::default()
    });
    profile
}

pub(crate) fn recording(profile: &Profile) -> Vec<u8> {
    Writer::new(Vec::new()).unwrap().finish(profile).unwrap()
}

/// A recording of one sample.
pub(crate) fn recording_of(function: &str, second: u64) -> Vec<u8> {
    recording(&profile("cpu-clock", &[(function, second, State::Running)]))
}

pub(crate) fn wall_clock_recording() -> Vec<u8> {
    recording(&profile(Run::WALL_CLOCK, &[("spin", 0, State::Running), ("sleep", 1, State::Blocked)]))
}
