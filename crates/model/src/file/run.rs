//! The protobuf message of a run, and its conversions. Tags are the format: none may change or be reused.

use prost::Message;

use crate::notice::Fields;
use crate::{CallGraph, Clock, Failure, Unit, printable};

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
