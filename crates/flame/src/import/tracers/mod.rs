//! The stacks that bpftrace and bcc's tools print: a frame a line, from the leaf, and then a count.

pub(super) mod bcc;
pub(super) mod bpftrace;
mod entries;
mod frame;
#[cfg(test)]
mod tests;
