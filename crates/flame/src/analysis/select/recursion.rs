//! Spots a call that completes a second turn of a cycle.

/// The most functions in a cycle that is folded.
const LONGEST_CYCLE: usize = 32;

/// Given the names of a stack from its leaf on, the length of the shortest cycle that it ends with twice.
///
/// Dropping one of two equal turns leaves every function on the stack, so no function's total changes.
pub(super) fn repeated_cycle<T: PartialEq>(from_leaf: impl Iterator<Item = T>) -> Option<usize> {
    let names: Vec<T> = from_leaf.take(2 * LONGEST_CYCLE).collect();
    (1..=names.len() / 2).find(|&length| names[..length] == names[length..2 * length])
}
