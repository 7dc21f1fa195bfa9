//! The protobuf messages inside a chunk. Tags and codes are the format: none may change or be reused.
//!
//! A reference to a row is its index plus one, and 0 means none. So does an optional number in a column.

use prost::Message;

use crate::notice::Fields;
use crate::{
    CallGraph, Clock, Failure, Language, ModuleKind, Problem, Role, State, Unit, Unsupported, Walk, printable,
};

/// A value's code is its position in these lists.
pub(super) const KINDS: [ModuleKind; 3] = [ModuleKind::User, ModuleKind::Kernel, ModuleKind::Jit];
pub(super) const STATES: [State; 3] = [State::Running, State::Blocked, State::Preempted];
pub(super) const WALKS: [Walk; 13] = [
    Walk::Imported,
    Walk::Whole,
    Walk::CutByDump,
    Walk::CutByMaxStack,
    Walk::NoFramePointer,
    Walk::NoUnwindInfo,
    Walk::NoUserState,
    Walk::ThirtyTwoBit,
    Walk::FramePointerOverwritten,
    Walk::Lost,
    Walk::CutByAbsentPage,
    Walk::NotCopied,
    Walk::TooFewRegisters,
];
pub(super) const PROBLEMS: [Option<Problem>; 9] = [
    None,
    Some(Problem::Stripped),
    Some(Problem::DamagedDebugInfo),
    Some(Problem::Unreadable),
    Some(Problem::Replaced),
    Some(Problem::Unsupported),
    Some(Problem::NoJitMap),
    Some(Problem::KernelHidden),
    Some(Problem::PartialDebugInfo),
];

/// Each language has a block of codes for its roles, from 1.
const CODES_OF_A_LANGUAGE: u32 = 16;

fn roles(language: Language) -> [Option<Role>; 7] {
    [
        None,
        Some(Role::Interpreted(language)),
        Some(Role::Interpreter(language)),
        Some(Role::UnreadInterpreter(language, Unsupported::TooOld)),
        Some(Role::UnreadInterpreter(language, Unsupported::TooNew)),
        Some(Role::UnreadInterpreter(language, Unsupported::FreeThreaded)),
        Some(Role::UnreadInterpreter(language, Unsupported::Implementation)),
    ]
}

pub(super) fn encode_role(role: Option<Role>) -> u32 {
    let language = role.map(Role::language);
    language
        .map_or(0, |language| encode(Language::ALL, language) * CODES_OF_A_LANGUAGE + encode(&roles(language), role))
}

pub(super) fn decode_role(code: u32) -> Option<Role> {
    let &language = Language::ALL.get((code / CODES_OF_A_LANGUAGE) as usize)?;
    decode(&roles(language), code % CODES_OF_A_LANGUAGE)
}

pub(super) fn encode<T: PartialEq>(values: &[T], value: T) -> u32 {
    values.iter().position(|known| *known == value).unwrap_or(0) as u32
}

pub(super) fn decode<T: Copy, const N: usize>(values: &[T; N], code: u32) -> T {
    values.get(code as usize).copied().unwrap_or(values[0])
}

/// A column as the differences between neighbours, which are small.
pub(super) fn to_deltas(values: impl Iterator<Item = u64>) -> Vec<i64> {
    values.scan(0, |last: &mut u64, value| Some(value.wrapping_sub(std::mem::replace(last, value)) as i64)).collect()
}

pub(super) fn from_deltas(deltas: &[i64]) -> impl Iterator<Item = u64> + '_ {
    deltas.iter().scan(0u64, |value, &delta| {
        *value = value.wrapping_add(delta as u64);
        Some(*value)
    })
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Chunk {
    /// The number of rows that earlier chunks added to each table.
    #[prost(message, required, tag = "1")]
    pub before: Rows,
    /// If there are any, they replace all earlier ones.
    #[prost(message, repeated, tag = "2")]
    pub runs: Vec<Run>,
    #[prost(string, repeated, tag = "3")]
    pub strings: Vec<String>,
    #[prost(message, repeated, tag = "4")]
    pub modules: Vec<Module>,
    #[prost(message, required, tag = "5")]
    pub frames: Frames,
    #[prost(message, required, tag = "6")]
    pub names: Names,
    #[prost(message, required, tag = "7")]
    pub stacks: Stacks,
    #[prost(message, repeated, tag = "8")]
    pub processes: Vec<Process>,
    #[prost(message, repeated, tag = "9")]
    pub threads: Vec<Thread>,
    #[prost(message, required, tag = "10")]
    pub samples: Samples,
    #[prost(message, repeated, tag = "11")]
    pub problems: Vec<ModuleProblem>,
    /// Set in the chunk that closes the recording.
    #[prost(bool, tag = "12")]
    pub last: bool,
    /// The runs of the events after the first. If there are any, they replace all earlier ones.
    #[prost(message, repeated, tag = "13")]
    pub other_runs: Vec<Run>,
    #[prost(message, repeated, tag = "14")]
    pub other_samples: Vec<Samples>,
    #[prost(message, repeated, tag = "15")]
    pub roles: Vec<ModuleRole>,
    #[prost(message, optional, tag = "16")]
    pub starts: Option<Starts>,
    #[prost(message, repeated, tag = "17")]
    pub attributes: Vec<Attributes>,
    /// It means nothing: see [`Allowance::padding`](crate::Allowance::padding).
    #[prost(bytes = "vec", tag = "30")]
    pub padding: Vec<u8>,
}

impl Chunk {
    /// Whether the columns of each table have as many rows as each other.
    pub(super) fn has_even_columns(&self) -> bool {
        let Self { frames, names, stacks, samples, other_samples, .. } = self;
        let symbols: u64 = names.depth.iter().map(|&depth| u64::from(depth)).sum();
        frames.module.len() == frames.address_delta.len()
            && names.frame_delta.len() == names.depth.len()
            && [names.name.len(), names.file.len(), names.line.len()].map(|rows| rows as u64) == [symbols; 3]
            && [0, names.name.len()].contains(&names.start_line.len())
            && self.starts.iter().all(|starts| starts.frame_delta.len() == starts.distance.len())
            && stacks.parent_distance.len() == stacks.frame_delta.len()
            && other_samples.iter().chain([samples]).all(Samples::has_even_columns)
    }
}

impl Samples {
    fn has_even_columns(&self) -> bool {
        let Self { time_delta, thread, cpu, stack_delta, count, period_delta, walk, state, attributes, .. } = self;
        let columns = [thread.len(), cpu.len(), stack_delta.len(), period_delta.len(), walk.len(), state.len()];
        columns == [time_delta.len(); 6]
            && [count.len(), attributes.len()].iter().all(|rows| [0, time_delta.len()].contains(rows))
    }
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(super) struct Rows {
    #[prost(uint32, tag = "1")]
    pub strings: u32,
    #[prost(uint32, tag = "2")]
    pub modules: u32,
    #[prost(uint32, tag = "3")]
    pub frames: u32,
    #[prost(uint32, tag = "4")]
    pub stacks: u32,
    #[prost(uint32, tag = "5")]
    pub processes: u32,
    #[prost(uint32, tag = "6")]
    pub threads: u32,
    #[prost(uint32, tag = "7")]
    pub samples: u32,
    #[prost(uint32, tag = "8")]
    pub attributes: u32,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(super) struct Attributes {
    #[prost(uint32, tag = "1")]
    pub wait_count: u32,
    #[prost(uint64, tag = "2")]
    pub wait_length: u64,
    #[prost(uint32, tag = "3")]
    pub file: u32,
    #[prost(uint32, tag = "4")]
    pub peer: u32,
    #[prost(uint32, tag = "5")]
    pub counterpart: u32,
    #[prost(uint32, tag = "6")]
    pub counterpart_pid: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Module {
    #[prost(uint32, tag = "1")]
    pub path: u32,
    #[prost(bytes = "vec", tag = "2")]
    pub build_id: Vec<u8>,
    #[prost(uint32, tag = "3")]
    pub kind: u32,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(super) struct ModuleProblem {
    #[prost(uint32, tag = "1")]
    pub module: u32,
    #[prost(uint32, tag = "2")]
    pub problem: u32,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(super) struct ModuleRole {
    #[prost(uint32, tag = "1")]
    pub module: u32,
    #[prost(uint32, tag = "2")]
    pub role: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Frames {
    #[prost(uint32, repeated, tag = "1")]
    pub module: Vec<u32>,
    #[prost(sint64, repeated, tag = "2")]
    pub address_delta: Vec<i64>,
}

/// For frames without a name, of this chunk or an earlier one: how far each lies past the start of its function.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Starts {
    #[prost(sint64, repeated, tag = "1")]
    pub frame_delta: Vec<i64>,
    #[prost(uint64, repeated, tag = "2")]
    pub distance: Vec<u64>,
}

/// Names for frames of this chunk or an earlier one. Each frame takes the next `depth` rows of the other columns.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Names {
    #[prost(sint64, repeated, tag = "1")]
    pub frame_delta: Vec<i64>,
    #[prost(uint32, repeated, tag = "2")]
    pub depth: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub name: Vec<u32>,
    #[prost(uint32, repeated, tag = "4")]
    pub file: Vec<u32>,
    #[prost(uint64, repeated, tag = "5")]
    pub line: Vec<u64>,
    /// Empty if none is known.
    #[prost(uint32, repeated, tag = "6")]
    pub start_line: Vec<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Stacks {
    /// How many rows back the parent is, or 0 for a root.
    #[prost(uint32, repeated, tag = "1")]
    pub parent_distance: Vec<u32>,
    #[prost(sint64, repeated, tag = "2")]
    pub frame_delta: Vec<i64>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(super) struct Process {
    #[prost(uint32, optional, tag = "1")]
    pub pid: Option<u32>,
    #[prost(uint32, tag = "2")]
    pub name: u32,
    #[prost(uint32, tag = "3")]
    pub host: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Thread {
    #[prost(uint32, tag = "1")]
    pub process: u32,
    #[prost(uint32, optional, tag = "2")]
    pub tid: Option<u32>,
    #[prost(uint32, tag = "3")]
    pub name: u32,
    /// Keys and values in turn.
    #[prost(uint32, repeated, tag = "4")]
    pub labels: Vec<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Samples {
    #[prost(sint64, repeated, tag = "1")]
    pub time_delta: Vec<i64>,
    #[prost(uint32, repeated, tag = "2")]
    pub thread: Vec<u32>,
    #[prost(uint64, repeated, tag = "3")]
    pub cpu: Vec<u64>,
    #[prost(sint64, repeated, tag = "4")]
    pub stack_delta: Vec<i64>,
    /// Empty if every count is 1.
    #[prost(double, repeated, tag = "5")]
    pub count: Vec<f64>,
    #[prost(sint64, repeated, tag = "6")]
    pub period_delta: Vec<i64>,
    #[prost(uint32, repeated, tag = "7")]
    pub walk: Vec<u32>,
    #[prost(uint32, repeated, tag = "8")]
    pub state: Vec<u32>,
    /// In `other_samples`: which of the other events, from 0.
    #[prost(uint32, tag = "9")]
    pub track: u32,
    /// Empty if no sample has any.
    #[prost(uint32, repeated, tag = "10")]
    pub attributes: Vec<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Run {
    #[prost(string, tag = "1")]
    host: String,
    #[prost(string, tag = "2")]
    target: String,
    #[prost(string, tag = "3")]
    event: String,
    #[prost(bool, tag = "4")]
    nanoseconds: bool,
    #[prost(uint64, optional, tag = "5")]
    frequency: Option<u64>,
    /// 0 for a frame-pointer walk, and absent if prof did not walk the stacks.
    #[prost(uint32, optional, tag = "6")]
    dump_size: Option<u32>,
    #[prost(uint32, optional, tag = "7")]
    max_stack: Option<u32>,
    #[prost(bool, tag = "8")]
    unix_clock: bool,
    #[prost(uint64, optional, tag = "9")]
    start: Option<u64>,
    #[prost(uint64, tag = "10")]
    end: u64,
    #[prost(uint64, tag = "11")]
    lost: u64,
    #[prost(uint64, tag = "12")]
    throttled: u64,
    #[prost(uint64, tag = "13")]
    idle: u64,
    #[prost(bool, tag = "14")]
    uneven_periods: bool,
    #[prost(bool, tag = "15")]
    unfinished: bool,
    /// Only the first release wrote these.
    #[prost(string, repeated, tag = "16")]
    notes: Vec<String>,
    #[prost(message, repeated, tag = "28")]
    notices: Vec<Notice>,
    /// `dump_size` is the limit on a copy of the whole stack.
    #[prost(bool, tag = "20")]
    full_copy: bool,
    #[prost(bool, tag = "25")]
    bytes: bool,
    #[prost(bool, tag = "26")]
    is_gap: bool,
    /// The command's exit status, or less than 0 the signal that killed it.
    #[prost(sint32, tag = "27")]
    failure: i32,
    /// In `other_runs`: which of the other events, from 0.
    #[prost(uint32, tag = "31")]
    pub track: u32,
}

#[derive(Clone, PartialEq, Message)]
struct Notice {
    #[prost(uint32, tag = "1")]
    code: u32,
    #[prost(uint64, repeated, tag = "2")]
    numbers: Vec<u64>,
    #[prost(string, repeated, tag = "3")]
    texts: Vec<String>,
}

impl From<&crate::Notice> for Notice {
    fn from(notice: &crate::Notice) -> Self {
        let (code, Fields { numbers, texts }) = notice.encode();
        Self { code, numbers, texts }
    }
}

impl From<&Notice> for crate::Notice {
    fn from(Notice { code, numbers, texts }: &Notice) -> Self {
        Self::decode(*code, Fields { numbers: numbers.clone(), texts: texts.clone() }).unwrap_or(Self::Unknown)
    }
}

impl From<&crate::Run> for Run {
    fn from(run: &crate::Run) -> Self {
        Self {
            host: run.host.clone(),
            target: run.target.clone(),
            event: run.event.clone(),
            nanoseconds: run.unit == Unit::Nanoseconds,
            bytes: run.unit == Unit::Bytes,
            frequency: run.frequency,
            dump_size: run.call_graph.map(|call_graph| match call_graph {
                CallGraph::FramePointer => 0,
                CallGraph::Dwarf { dump_size: size } | CallGraph::Full { size } => size,
            }),
            full_copy: matches!(run.call_graph, Some(CallGraph::Full { .. })),
            max_stack: run.max_stack,
            unix_clock: run.clock == Clock::Unix,
            start: run.span.as_ref().map(|span| span.start),
            end: run.span.as_ref().map_or(0, |span| span.end),
            lost: run.lost,
            throttled: run.throttled,
            idle: run.idle,
            uneven_periods: run.uneven_periods,
            unfinished: run.unfinished,
            is_gap: run.is_gap,
            failure: match run.failure {
                None => 0,
                Some(Failure::Status(status)) => status.into(),
                Some(Failure::Signal(signal)) => -i32::from(signal),
            },
            notes: Vec::new(),
            notices: run.notices.iter().map(Notice::from).collect(),
            track: 0,
        }
    }
}

impl Run {
    /// The first release told only in a note that it could not sample the kernel.
    fn unwritten_modifier(&self) -> &'static str {
        let lacks_kernel = self.notes.iter().any(|note| note.starts_with("Only user space is sampled"));
        if lacks_kernel && !self.bytes && !self.event.contains(':') { ":u" } else { "" }
    }
}

impl From<&Run> for crate::Run {
    fn from(run: &Run) -> Self {
        let sentences = run.notes.iter().map(|note| crate::Notice::Sentence { text: printable(note).into_owned() });
        Self {
            host: printable(&run.host).into_owned(),
            target: printable(&run.target).into_owned(),
            event: printable(&run.event).into_owned() + run.unwritten_modifier(),
            unit: match (run.nanoseconds, run.bytes) {
                (true, _) => Unit::Nanoseconds,
                (_, true) => Unit::Bytes,
                _ => Unit::Events,
            },
            frequency: run.frequency,
            call_graph: run.dump_size.map(|dump_size| match dump_size {
                0 => CallGraph::FramePointer,
                size if run.full_copy => CallGraph::Full { size },
                _ => CallGraph::Dwarf { dump_size },
            }),
            max_stack: run.max_stack,
            clock: if run.unix_clock { Clock::Unix } else { Clock::Relative },
            span: run.start.map(|start| start..run.end.max(start)),
            lost: run.lost,
            throttled: run.throttled,
            idle: run.idle,
            uneven_periods: run.uneven_periods,
            unfinished: run.unfinished,
            is_gap: run.is_gap,
            failure: match run.failure {
                status @ 1..=255 => Some(Failure::Status(status as u8)),
                negated @ -255..=-1 => Some(Failure::Signal(-negated as u8)),
                _ => None,
            },
            notices: sentences.chain(run.notices.iter().map(crate::Notice::from)).collect(),
        }
    }
}
