//! Stacks of a made-up program, the same on every run.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

const FUNCTIONS: usize = 5000;
/// Of 100 calls that a function makes, how many go to its first callee, its first two, and so on.
const CALLEE_SHARES: [usize; 6] = [80, 90, 95, 97, 99, 100];
const DEPTH: usize = 60;

/// Random walks over a graph of calls. No stack comes twice.
#[derive(Default)]
pub(super) struct Stacks {
    state: u64,
    seen: HashSet<u64>,
}

pub(super) fn function_names() -> Vec<String> {
    (0..FUNCTIONS).map(|function| format!("module_{}::function_{function}", function % 97)).collect()
}

impl Stacks {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }
}

impl Iterator for Stacks {
    /// Indices of function names, from the root.
    type Item = [usize; DEPTH];

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let mut stack = [0; DEPTH];
            for depth in 1..DEPTH {
                let call = self.below(100);
                let callee = CALLEE_SHARES.partition_point(|&share| share <= call);
                stack[depth] = (stack[depth - 1] * 31 + callee * 769 + 1) % FUNCTIONS;
            }
            let mut hasher = DefaultHasher::new();
            stack.hash(&mut hasher);
            if self.seen.insert(hasher.finish()) {
                return Some(stack);
            }
        }
    }
}
