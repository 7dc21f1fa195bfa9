//! The protobuf messages inside a chunk. Tags are the format: none may change or be reused.
//!
//! A reference to a row is its index plus one, and 0 means none. So does an optional number in a column.

use prost::Message;

use super::run::Run;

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
