//! Where events come from. All hits of a tracepoint or a probe end in one function, so only callers tell them apart.

use std::collections::HashMap;

use prof_flame::Weight;
use prof_model::{Call, FrameKind, Profile, StackId};

use super::Whole;
use super::grid::{Cell, Column, Grid};

const DEPTH: usize = 4;
/// How the names start of code that only passes a request on.
const PLUMBING: [&str; 12] = [
    "operator new",
    "std::",
    "__gnu_cxx::",
    "core::",
    "alloc::",
    "hashbrown::",
    "__rust",
    "__rdl_",
    "perf_trace_",
    "__traceiter_",
    "trace_",
    "__libc_start",
];

/// The commonest ends of stacks, each from the innermost function outwards. Empty if there are no samples.
pub(crate) fn origins(profile: &Profile, rows: usize, width: usize) -> String {
    let mut by_stack: HashMap<Option<StackId>, f64> = HashMap::new();
    profile.samples.iter().for_each(|sample| *by_stack.entry(sample.stack).or_default() += Weight::Period.of(sample));
    let mut sums: HashMap<String, f64> = HashMap::new();
    by_stack.into_iter().for_each(|(stack, weight)| *sums.entry(origin(profile, stack)).or_default() += weight);
    let mut sums: Vec<(String, f64)> = sums.into_iter().collect();
    sums.sort_by(|left, right| right.1.total_cmp(&left.1).then_with(|| left.0.cmp(&right.0)));

    let whole = Whole::of(profile, Weight::Period);
    let mut grid = Grid::new([
        Column::number("Share"),
        Column::number(if whole.unit == "B" { "Size" } else { "Count" }),
        Column::text("").optional(),
        Column::text("From"),
    ]);
    for (origin, weight) in sums.into_iter().take(rows) {
        grid.push([whole.percent(weight), whole.amount(weight), whole.bar(weight, weight), Cell::plain(origin)]);
    }
    grid.fit(width)
}

/// In the terms nearest to the program's author: its own language, else user space, else the kernel.
fn origin(profile: &Profile, stack: Option<StackId>) -> String {
    let calls = || profile.frames_from_leaf(stack).flat_map(|frame| profile.calls(frame).rev());
    let is_own = |call: &Call<'_>| !PLUMBING.iter().any(|start| call.name.trim_start_matches('<').starts_with(start));
    let choices: [&dyn Fn(&Call<'_>) -> bool; 3] = [
        &|call| call.kind.is_interpreted(),
        &|call| call.kind != FrameKind::Kernel && call.module.is_some() && is_own(call),
        &is_own,
    ];
    let shown = choices.into_iter().find(|shown| calls().any(|call| shown(&call))).unwrap_or(&|_| true);
    let mut names: Vec<&str> = Vec::new();
    for call in calls().filter(shown) {
        names.extend((names.last() != Some(&call.name)).then_some(call.name));
        if names.len() == DEPTH || call.name == "main" {
            break;
        }
    }
    names.join(" ← ")
}
