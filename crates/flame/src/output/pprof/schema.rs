//! The fields of pprof's `profile.proto` that prof writes or reads. A string is an index into the string table.

use prost::Message;

/// The most bytes in a protobuf message.
pub(crate) const MAX_SIZE: u64 = 2 << 30;
/// What a reader keeps of each label of a thread.
pub(crate) const LABEL_COST: u64 = 96;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Profile {
    #[prost(message, repeated, tag = "1")]
    pub sample_types: Vec<ValueType>,
    /// Each is an encoded [`Sample`], which takes an eighth of the memory.
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub samples: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = "3")]
    pub mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    pub locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    pub functions: Vec<Function>,
    /// They should be UTF-8, but Go writes whatever a program gives it as a label.
    #[prost(bytes = "vec", repeated, tag = "6")]
    pub strings: Vec<Vec<u8>>,
    #[prost(int64, tag = "9")]
    pub time_nanos: i64,
    #[prost(int64, tag = "10")]
    pub duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    pub period_type: Option<ValueType>,
    #[prost(int64, tag = "12")]
    pub period: i64,
    #[prost(int64, repeated, tag = "13")]
    pub comments: Vec<i64>,
    #[prost(int64, tag = "14")]
    pub default_sample_type: i64,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct ValueType {
    #[prost(int64, tag = "1")]
    pub name: i64,
    #[prost(int64, tag = "2")]
    pub unit: i64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Sample {
    /// From the leaf.
    #[prost(uint64, repeated, tag = "1")]
    pub locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    pub values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    pub labels: Vec<Label>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct Label {
    #[prost(int64, tag = "1")]
    pub key: i64,
    #[prost(int64, tag = "2")]
    pub value: i64,
    /// In place of a string.
    #[prost(int64, tag = "3")]
    pub number: i64,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct Mapping {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "3")]
    pub memory_limit: u64,
    #[prost(int64, tag = "5")]
    pub file: i64,
    #[prost(int64, tag = "6")]
    pub build_id: i64,
    #[prost(bool, tag = "7")]
    pub has_functions: bool,
    #[prost(bool, tag = "8")]
    pub has_files: bool,
    #[prost(bool, tag = "9")]
    pub has_lines: bool,
    #[prost(bool, tag = "10")]
    pub has_inlined: bool,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Location {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "2")]
    pub mapping: u64,
    #[prost(uint64, tag = "3")]
    pub address: u64,
    /// From the innermost inlined function.
    #[prost(message, repeated, tag = "4")]
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct Line {
    #[prost(uint64, tag = "1")]
    pub function: u64,
    #[prost(int64, tag = "2")]
    pub line: i64,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct Function {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(int64, tag = "2")]
    pub name: i64,
    #[prost(int64, tag = "4")]
    pub file: i64,
    /// Go's compiler finds a call by its distance from this line.
    #[prost(int64, tag = "5")]
    pub start_line: i64,
}

/// A field that no reader knows, and so all skip: see [`Allowance::padding`](prof_model::Allowance::padding).
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Padding {
    #[prost(bytes = "vec", tag = "1000")]
    pub bytes: Vec<u8>,
}

/// The most memory that decoding a message takes, with one sample decoded at a time.
pub(crate) fn decoding_cost(bytes: &[u8]) -> u64 {
    const SAMPLES: usize = 2;
    const STRINGS: usize = 6;
    const PADDING: usize = 1000;
    let (mut cost, mut largest_sample) = (0, 0);
    for (key, size) in fields(bytes) {
        let for_each_byte = match key >> 3 {
            PADDING => 0,
            SAMPLES | STRINGS => 2,
            _ => 48,
        };
        cost += 96 + for_each_byte * size as u64;
        largest_sample = largest_sample.max(if key >> 3 == SAMPLES { size as u64 } else { 0 });
    }
    cost + 48 * largest_sample
}

/// The key and the size of each field, up to the first that is not whole.
pub(crate) fn fields(mut bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    std::iter::from_fn(move || {
        let key = prost::decode_length_delimiter(&mut bytes).ok()?;
        let value = prost::decode_length_delimiter(&mut bytes).ok()?;
        let size = match key & 7 {
            0 => 0,
            2 => value,
            _ => return Some((0, std::mem::take(&mut bytes).len())),
        };
        bytes.split_off(..size).map(|_| (key, size))
    })
}
