use std::fmt::{Debug, Display};
use std::fs::File;
use std::io::{self, Read};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use prof_model::{CallGraph, Profile};
use prof_record::*;

#[rustfmt::skip]
#[allow(clippy::too_many_lines)]
pub(crate) fn api() {
    fields!(Ability { what: &'static str, obstacle: Option<String> });
    variants!(Error { Refused { 0: Refusal }, NoSuchTask { 0: u32 }, NoSuchCgroup { 0: PathBuf }, NoCpu,
        TooFewDescriptors { threads: usize, cpus: usize, needed: u64, limit: u64 }, TooLittleLockedMemory { needed_kib:
        u64 }, System { action: &'static str, source: io::Error } });
    fields!(Options { target: Target, cpus: Option<Vec<u32>>, event: Event, rate: Rate, call_graph: CallGraph, wall:
        bool, idle: bool, duration: Option<Duration>, ends_with_target: bool, debug_dirs: Vec<PathBuf>, description:
        String });
    fields!(PerfData { event: Option<String>, debug_dirs: Vec<PathBuf> });
    variants!(PerfDataError { Damaged, Unfinished, BigEndian, Threaded, NoSuchEvent { present: String }, TooLarge, Io {
        0: io::Error } });
    only!(Rate { Frequency { 0: u64 }, Period { 0: u64 } });
    variants!(Refusal { Paranoid { level: i32, needed: i32, wish: &'static str }, MissingCapability { level: i32 },
        ForeignProcess { pid: u32 }, Seccomp, HardenedKernel { level: i32 }, SecurityPolicy, NoPmu { event: String },
        NoPerfEvents });
    fields!(Survey { kernel_release: String, paranoid_level: Option<i32>, max_stack: u32, abilities: Vec<Ability> });
    variants!(Target { Children, Machine, Tasks { processes: Vec<u32>, threads: Vec<u32> }, Cgroup { 0: PathBuf } });

    let _: u32 = LARGEST_DUMP;
    calls! {
        Event::is_clock(&Event) -> bool;
        Event::is_bursty(&Event) -> bool;
        Options::new(Target) -> Options;
        PerfData::read_file(&PerfData, File) -> Result<Profile, PerfDataError>;
        PerfData::read_stream(&PerfData, &mut dyn Read) -> Result<Profile, PerfDataError>;
        Recorder::start(&Options) -> Result<Recorder, Error>;
        Recorder::notices(&Recorder) -> &[String];
        Recorder::stopper(&Recorder) -> Stopper;
        Recorder::advance(&mut Recorder) -> bool;
        Recorder::profile(&Recorder) -> &Profile;
        Recorder::await_names(&mut Recorder);
        Recorder::cut(&mut Recorder) -> Profile;
        Stopper::stop(&Stopper);
        parse_cpu_list(&str) -> Option<Vec<u32>>;
        survey() -> Survey;
    }

    traits!([Ability, Event, Options, PerfData, Rate, Refusal, Stopper, Survey, Target, UnknownEvent]: RefUnwindSafe +
        Send + Sync + Unpin + UnwindSafe);
    traits!([Ability, Options, Stopper, Survey]: Clone + Debug);
    traits!([Error, PerfDataError]: Send + Sync + Unpin);
    traits!([Error]: Debug + Display + From<Refusal> + std::error::Error);
    traits!([Event]: Clone + Debug + Default + Display + FromStr);
    traits!([PerfData]: Clone + Debug + Default);
    traits!([PerfDataError]: Debug + Display + From<io::Error> + std::error::Error);
    traits!([Rate]: Clone + Copy + Debug + Eq + PartialEq);
    traits!([Recorder]: Unpin);
    traits!([Refusal]: Debug + Display + Eq + PartialEq + std::error::Error);
    traits!([Target]: Clone + Debug + Eq + PartialEq);
    traits!([UnknownEvent]: Debug + Display + std::error::Error);
}
