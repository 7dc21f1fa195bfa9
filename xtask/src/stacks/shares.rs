//! Judges folded stacks by one rule, whichever tool walked them.

/// A stack is whole if one of these is among its first frames. In a stripped program, the very first has no name.
const ROOTS: [&str; 10] = [
    "_start",
    "__libc_start_main",
    "__libc_start_call_main",
    "_dl_start",
    "start_thread",
    "runtime.goexit",
    "runtime.mstart",
    "runtime.mcall",
    "runtime.morestack",
    "runtime.rt0_go",
];
const FIRST_FRAMES: usize = 2;
const MARKERS: [&str; 2] = ["[truncated]", "[gap]"];

/// Percentages.
#[derive(Debug, PartialEq)]
pub(super) struct Shares {
    pub whole: f64,
    pub named: f64,
}

impl Shares {
    pub(super) fn of(folded: &str) -> Self {
        let (mut stacks, mut whole, mut frames, mut named) = (0.0, 0.0, 0.0, 0.0);
        for (stack, count) in folded.lines().filter_map(|line| line.rsplit_once(' ')) {
            let count: f64 = count.parse().unwrap_or_default();
            let (markers, names): (Vec<_>, Vec<_>) = stack.split(';').skip(1).partition(|name| MARKERS.contains(name));
            let is_root = |name: &&str| ROOTS.iter().any(|root| name.starts_with(root));
            stacks += count;
            whole += if markers.is_empty() && names.iter().take(FIRST_FRAMES).any(is_root) { count } else { 0.0 };
            frames += count * names.len() as f64;
            named += count * names.iter().filter(|name| !name.starts_with('[')).count() as f64;
        }
        Self { whole: 100.0 * whole / stacks, named: 100.0 * named / frames }
    }
}

#[cfg(test)]
mod tests {
    use super::Shares;

    #[test]
    fn a_whole_stack_has_a_root_and_no_gap() {
        let folded = "a;[a];__libc_start_main;main;f 1\na;_start;[gap];f 1\na;[truncated];[unknown];f 2\n";
        assert_eq!(Shares::of(folded), Shares { whole: 25.0, named: 70.0 });
    }
}
