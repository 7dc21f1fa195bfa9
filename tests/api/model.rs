use std::borrow::Cow;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::ops::{Index, Range};
use std::panic::{RefUnwindSafe, UnwindSafe};

use prof_model::*;

#[rustfmt::skip]
#[allow(clippy::too_many_lines)]
pub(crate) fn api() {
    fields!(Call { name: &str, name_id: Option<StrId>, module: Option<ModuleId>, kind: ModuleKind, file: Option<&str>,
        line: Option<u32>, inlined: bool });
    variants!(CallGraph { FramePointer, Dwarf { dump_size: u32 } });
    variants!(Clock { Relative, Unix });
    fields!(Frame { module: Option<ModuleId>, address: Option<u64> });
    variants!(Marker { Truncated, Gap });
    variants!(MergeError { DifferentEvents { present: String, added: String } });
    fields!(Module { path: StrId, build_id: Vec<u8>, kind: ModuleKind, problem: Option<Problem>, label: StrId });
    only!(ModuleKind { User, Kernel, Jit });
    variants!(Problem { Stripped, DamagedDebugInfo, Unreadable, Replaced, Unsupported, NoJitMap, KernelHidden });
    exactly!(Process { pid: Option<u32>, name: StrId, host: Option<StrId> });
    fields!(Profile { runs: Vec<Run>, samples: Vec<Sample> });
    exactly!(Run { host: String, target: String, event: String, unit: Unit, frequency: Option<u64>, call_graph:
        Option<CallGraph>, max_stack: Option<u32>, clock: Clock, span: Option<Range<u64>>, lost: u64, throttled: u64,
        idle: u64, uneven_periods: bool, unfinished: bool, notes: Vec<String> });
    exactly!(Sample { time: Option<u64>, thread: Option<ThreadId>, cpu: Option<u32>, stack: Option<StackId>, count: f64,
        period: u64, walk: Walk, state: State });
    exactly!(Stack { parent: Option<StackId>, frame: FrameId });
    only!(State { Running, Blocked, Preempted });
    exactly!(Symbol { name: StrId, file: Option<StrId>, line: Option<u32> });
    exactly!(Thread { process: ProcessId, tid: Option<u32>, name: StrId });
    variants!(Unit { Events, Nanoseconds });
    variants!(Walk { Imported, Whole, CutByDump, CutByMaxStack, NoFramePointer, NoUnwindInfo, NoUserState, ThirtyTwoBit,
        FramePointerOverwritten, Lost });
    variants!(file::ReadError { NotARecording, CutInHeader, NewerVersion { 0: u32 }, TooLarge });
    fields!(file::Recording { profile: Profile, damage: Option<file::Damage> });

    let _: u32 = CallGraph::LARGEST_DUMP;
    let _: &str = Profile::UNKNOWN;
    let _: &str = Run::WALL_CLOCK;
    let _: &[u8; 8] = file::MAGIC;
    calls! {
        FrameId::index(FrameId) -> usize;
        Marker::name(Marker) -> &'static str;
        Marker::named(&str) -> Option<Marker>;
        Merger::add(&mut Merger, &Profile) -> Result<(), MergeError>;
        Merger::finish(Merger) -> Profile;
        ModuleId::index(ModuleId) -> usize;
        ProcessId::index(ProcessId) -> usize;
        Profile::intern(&mut Profile, &str) -> StrId;
        Profile::add_module(&mut Profile, &str, &[u8], ModuleKind) -> ModuleId;
        Profile::set_problem(&mut Profile, ModuleId, Option<Problem>);
        Profile::add_frame(&mut Profile, Option<ModuleId>, Option<u64>) -> FrameId;
        Profile::name_frame(&mut Profile, FrameId, &[Symbol]);
        Profile::add_named_frame(&mut Profile, Option<ModuleId>, &str) -> FrameId;
        Profile::marker(&mut Profile, Marker) -> FrameId;
        Profile::stack(&mut Profile, Option<StackId>, FrameId) -> StackId;
        Profile::add_process(&mut Profile, Process) -> ProcessId;
        Profile::rename_process(&mut Profile, ProcessId, StrId);
        Profile::add_thread(&mut Profile, Thread) -> ThreadId;
        Profile::symbols(&Profile, FrameId) -> &[Symbol];
        Profile::event(&Profile) -> Option<&str>;
        Profile::is_wall_clock(&Profile) -> bool;
        Profile::has_dates(&Profile) -> bool;
        Profile::span(&Profile) -> Option<Range<u64>>;
        StackId::index(StackId) -> usize;
        State::name(State) -> &'static str;
        StrId::index(StrId) -> usize;
        ThreadId::index(ThreadId) -> usize;
        event_matches(&str, &str) -> bool;
        event_name(&str) -> Cow<str>;
        printable(&str) -> Cow<str>;
        tidy_name(&str) -> Cow<str>;
        file::Writer::new(Vec<u8>) -> io::Result<file::Writer<Vec<u8>>>;
        file::Writer::append(&mut file::Writer<Vec<u8>>, &Profile) -> io::Result<()>;
        file::Writer::finish(file::Writer<Vec<u8>>, &Profile) -> io::Result<Vec<u8>>;
        file::read(&[u8]) -> Result<file::Recording, file::ReadError>;
    }
    opaque!(Profile::calls(&Profile, FrameId) -> impl DoubleEndedIterator<Item = Call<'a>> + ExactSizeIterator);
    opaque!(Profile::frames_from_leaf(&Profile, Option<StackId>) -> impl Iterator<Item = FrameId>);
    opaque!(Profile::modules(&Profile) -> impl DoubleEndedIterator<Item = (ModuleId, &'a Module)> + ExactSizeIterator);
    opaque!(Profile::frames(&Profile) -> impl DoubleEndedIterator<Item = (FrameId, &'a Frame)> + ExactSizeIterator);
    opaque!(Profile::stacks(&Profile) -> impl DoubleEndedIterator<Item = (StackId, &'a Stack)> + ExactSizeIterator);
    opaque!(Profile::processes(&Profile) -> impl DoubleEndedIterator<Item = (ProcessId, &'a Process)> +
        ExactSizeIterator);
    opaque!(Profile::threads(&Profile) -> impl DoubleEndedIterator<Item = (ThreadId, &'a Thread)> + ExactSizeIterator);

    traits!([Call, CallGraph, Clock, Frame, FrameId, Marker, MergeError, Merger, Module, ModuleId, ModuleKind, Problem,
        Process, ProcessId, Profile, Run, Sample, Stack, StackId, State, StrId, Symbol, Thread, ThreadId, Unit, Walk,
        file::Damage, file::ReadError, file::Recording, file::Writer<Vec<u8>>]: RefUnwindSafe + Send + Sync + Unpin +
        UnwindSafe);
    traits!([Call, CallGraph]: Clone + Copy + Debug + Eq + PartialEq);
    traits!([Clock, Unit]: Clone + Copy + Debug + Default + Eq + PartialEq);
    traits!([Frame]: Clone + Debug + Eq + PartialEq);
    traits!([FrameId, ModuleId, ModuleKind, Problem, ProcessId, StackId, State, StrId, ThreadId, Walk]: Clone + Copy +
        Debug + Eq + Hash + Ord + PartialEq + PartialOrd);
    traits!([Marker, Process, Stack, Symbol, Thread]: Clone + Copy + Debug + Eq + Hash + PartialEq);
    traits!([MergeError, file::ReadError]: Debug + Display + Eq + PartialEq + std::error::Error);
    traits!([Merger]: Debug + Default);
    traits!([Module]: Clone + Debug + Eq + Hash + PartialEq);
    traits!([Profile]: Clone + Debug + Default + Index<FrameId> + Index<ModuleId> + Index<ProcessId> + Index<StackId> +
        Index<StrId> + Index<ThreadId>);
    traits!([Run]: Clone + Debug + Default + Eq + PartialEq);
    traits!([Sample]: Clone + Copy + Debug + Default + PartialEq);
    traits!([file::Damage]: Clone + Copy + Debug + Default + Display + Eq + PartialEq);
    traits!([file::Recording, file::Writer<Vec<u8>>]: Debug);
}
