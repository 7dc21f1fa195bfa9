//! Folded text: one line a stack, as `stackcollapse-perf.pl` writes it.

use std::borrow::Cow;
use std::io::{self, Write};

use prof_model::{Call, Frame, FrameKind, ModuleKind, Profile, Thread};

use super::{Label, Naming, NodeId, Order, ROOT, Tree};
use crate::Weight;
use crate::decimal::Exact;

/// What folded text adds to names.
#[derive(Clone, Copy, Debug, Default)]
pub struct Annotations {
    /// `thread-PID`
    pub pid: bool,
    /// `thread-PID/TID`
    pub tid: bool,
    /// `function_[k]`
    pub kernel: bool,
    /// `function_[j]`
    pub jit: bool,
    /// `[libfoo.so <1a2b>]`, for a frame without a name.
    pub addresses: bool,
}

pub(crate) fn folded_thread_name(name: &str) -> String {
    if name.is_empty() { Profile::UNKNOWN.to_owned() } else { name.replace(' ', "_").replace(';', ":") }
}

impl Naming for Annotations {
    fn thread<'a>(&self, profile: &'a Profile, thread: &Thread) -> Option<Label<'a>> {
        let name = folded_thread_name(&profile[thread.name]);
        let id = |id: Option<u32>| id.map_or_else(|| "?".to_owned(), |id| id.to_string());
        let pid = profile[thread.process].pid;
        Some(Label::plain(match (self.pid, self.tid) {
            (_, true) => format!("{name}-{}/{}", id(pid), id(thread.tid)),
            (true, false) => format!("{name}-{}", id(pid)),
            (false, false) => name,
        }))
    }

    fn call<'a>(&self, profile: &'a Profile, frame: &Frame, call: &Call<'a>) -> Label<'a> {
        let mut name: Cow<'a, str> =
            if call.name.contains(';') { call.name.replace(';', ":").into() } else { call.name.into() };
        let unnamed = call.name == Profile::UNKNOWN || call.name_id == call.module.map(|module| profile[module].label);
        if self.addresses
            && unnamed
            && let (Some(address), Some(open)) = (frame.address, name.strip_suffix(']'))
        {
            name = format!("{open} <{address:x}>]").into();
        }
        let suffix = match call.module.map(|module| profile[module].kind) {
            Some(ModuleKind::Kernel) if self.kernel => FrameKind::Kernel.suffix(),
            Some(ModuleKind::Jit) if self.jit => FrameKind::Jit.suffix(),
            _ => "",
        };
        if !name.ends_with(suffix) {
            name.to_mut().push_str(suffix);
        }
        Label::plain(name)
    }
}

/// A node's own line, or the lines of all that it calls. They sort apart: `a`, then `a.b`, then `a;c`.
#[derive(Clone, Copy)]
struct Lines {
    node: NodeId,
    of_callees: bool,
    /// The length of the text that comes before the node's name.
    prefix: usize,
}

/// Writes `thread;root;...;leaf weight` for each distinct stack, in the order of the stacks' bytes.
pub fn write_folded(
    output: &mut dyn Write,
    profile: &Profile,
    weight: Weight,
    annotations: &Annotations,
) -> io::Result<()> {
    let mut tree = Tree::new();
    tree.add(profile, annotations, Order::CallersFirst, |sample| [weight.of(sample)]);
    let (mut line, mut pending) = (Vec::new(), Vec::new());
    push_children(&tree, ROOT, 0, &mut pending);
    while let Some(Lines { node, of_callees, prefix }) = pending.pop() {
        line.truncate(prefix);
        line.extend_from_slice(tree.label(node).name.as_bytes());
        if of_callees {
            line.push(b';');
            push_children(&tree, node, line.len(), &mut pending);
        } else {
            writeln!(line, " {}", Exact(without_rounding_error(tree[node].own[0])))?;
            output.write_all(&line)?;
        }
    }
    Ok(())
}

fn push_children(tree: &Tree<'_, 1>, parent: NodeId, prefix: usize, pending: &mut Vec<Lines>) {
    let start = pending.len();
    for node in tree.children(parent) {
        pending.extend((tree[node].own[0] > 0.0).then_some(Lines { node, of_callees: false, prefix }));
        pending.extend(tree.children(node).next().map(|_| Lines { node, of_callees: true, prefix }));
    }
    let text = |lines: &Lines| tree.label(lines.node).name.bytes().chain(lines.of_callees.then_some(b';'));
    pending[start..].sort_unstable_by(|a, b| text(b).cmp(text(a)));
}

/// 0.3 for the sum of 0.1 and 0.2.
fn without_rounding_error(sum: f64) -> f64 {
    if sum.fract() == 0.0 { sum } else { format!("{sum:.13e}").parse().unwrap_or(sum) }
}
