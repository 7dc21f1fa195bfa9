//! The value of `--call-graph`, and what `auto` comes to on this machine.

use prof_model::{CallGraph, Notice};
use prof_record::{Error, Options, Recorder};

const DEFAULT_DUMP: u32 = 8192;
const LARGEST_DUMP: u32 = CallGraph::LARGEST_DUMP;
const DEEPEST_DUMP: CallGraph = CallGraph::Dwarf { dump_size: LARGEST_DUMP };
/// A ring of this size holds 16 of the deepest dumps.
const AMPLE_RING: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Walk {
    Auto,
    Fixed(CallGraph),
}

impl Walk {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        Ok(Self::Fixed(match text.split_once(',') {
            None if text == "auto" => return Ok(Self::Auto),
            None if text == "fp" => CallGraph::FramePointer,
            None if text == "dwarf" => CallGraph::Dwarf { dump_size: DEFAULT_DUMP },
            None if text == "full" => CallGraph::FULL,
            Some(("dwarf", size)) => match parse_size(size) {
                Some(size @ 1..=LARGEST_DUMP) => CallGraph::Dwarf { dump_size: size.next_multiple_of(8) },
                _ => Err(format!(
                    "the kernel copies 8 to {LARGEST_DUMP} bytes; for the most, write dwarf,{LARGEST_DUMP}"
                ))?,
            },
            Some(("full", size)) => match parse_size(size) {
                Some(size @ CallGraph::SMALLEST_COPY..=CallGraph::LARGEST_COPY) => CallGraph::Full { size },
                _ => Err("prof copies 4K to 8M of a stack; for the most, write full,8M")?,
            },
            _ => Err("write auto, fp, dwarf, dwarf,SIZE, full or full,SIZE")?,
        }))
    }

    /// Starts sampling, and leaves the walk that was taken in `options`. Only trying tells what the kernel allows.
    pub(crate) fn start(self, options: &mut Options) -> Result<Recorder, Error> {
        let mut start_with = |call_graph| {
            options.call_graph = call_graph;
            Recorder::start(options)
        };
        if let Self::Fixed(call_graph) = self {
            return start_with(call_graph);
        }
        let is_too_much = |error: &Error| matches!(error, Error::NoBpf(_) | Error::TooLittleLockedMemory { .. });
        for call_graph in [CallGraph::FULL, DEEPEST_DUMP, CallGraph::Dwarf { dump_size: DEFAULT_DUMP }] {
            match start_with(call_graph) {
                Err(error) if is_too_much(&error) => {}
                started => return started,
            }
        }
        start_with(CallGraph::FramePointer)
    }

    /// Without BPF, `auto` asks for more than the usual `ulimit -l` allows. That is worth a word only if little is left.
    pub(crate) fn heeds(self, notice: &Notice) -> bool {
        !matches!((self, notice), (Self::Auto, Notice::SmallRings { bytes: AMPLE_RING.. }))
    }

    /// The flag that `auto` came to, once the recorder has started with these options.
    pub(crate) fn choice(self, options: &Options) -> Option<String> {
        (self == Self::Auto).then(|| format!("--call-graph {}", spell(options.call_graph)))
    }
}

/// As the value of `--call-graph`.
fn spell(call_graph: CallGraph) -> String {
    match call_graph {
        CallGraph::FULL => "full".to_owned(),
        CallGraph::Full { size } if size.is_multiple_of(1 << 20) => format!("full,{}M", size >> 20),
        CallGraph::Full { size } => format!("full,{size}"),
        CallGraph::Dwarf { dump_size: DEFAULT_DUMP } => "dwarf".to_owned(),
        CallGraph::Dwarf { dump_size } => format!("dwarf,{dump_size}"),
        _ => "fp".to_owned(),
    }
}

fn parse_size(text: &str) -> Option<u32> {
    parse_size::Config::new().with_binary().parse_size(text).ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_is_spelled_as_it_is_read() {
        for text in ["fp", "dwarf", "dwarf,65528", "full", "full,8M", "full,5000"] {
            assert!(matches!(Walk::parse(text), Ok(Walk::Fixed(call_graph)) if spell(call_graph) == text), "{text}");
        }
    }
}
