//! Merges equal stacks into a tree.
