//! The instructions by which a function leaves, tail calls included.
//!
//! The kernel's own probe on returns replaces the return address, which kills a program that changes stacks, throws an
//! exception or runs under seccomp. A breakpoint on each `ret` changes nothing.

use std::collections::BTreeMap;

use super::{Code, Flow, Instruction};

/// An allocator's function passes the rare cases on to a few others. Code without bounds comes in many pieces.
const MOST_FUNCTIONS: usize = 256;
const RETURN_FIRST_ARGUMENT: [&str; 3] = ["memset", "memcpy", "memmove"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Return,
    /// A tail call of a function that is known to return its first argument.
    WithFirstArgument,
}

#[derive(Debug, Default)]
pub(crate) struct Exits {
    pub sites: Vec<(Instruction, Exit)>,
    /// It has a tail call of a function that is probed, or of one in another file.
    pub passes_on: bool,
    /// It has a tail call or a `switch` whose target cannot be told.
    pub jumps_through_pointer: bool,
    /// It calls no function but by the tail calls of `passes_on`, and does not return by itself.
    pub only_passes_on: bool,
}

impl Code<'_> {
    /// Tail calls are followed, but not into a function that `is_probed`. The error is a clause.
    pub(crate) fn exits(&self, entry: u64, is_probed: impl Fn(u64) -> bool) -> Result<Exits, &'static str> {
        let (mut exits, mut does_more) = (Exits::default(), false);
        let (mut decoded, mut targets) = (BTreeMap::<u64, Vec<Instruction>>::new(), vec![entry]);
        while let Some(target) = targets.pop() {
            let function = self.functions.around(target).or_else(|| self.up_to_first_jump(target));
            let function = function.ok_or("nothing tells where its code ends")?;
            if !decoded.contains_key(&function.start) {
                let body = self.decode(&function).filter(|_| decoded.len() < MOST_FUNCTIONS);
                let body = body.ok_or("its code is too large to follow")?;
                for &instruction in &body {
                    let (flow, is_certain) = (instruction.flow, !matches!(instruction.flow, Flow::Branch(_)));
                    let outside = flow.target().filter(|target| !function.contains(target));
                    let import = match flow {
                        Flow::JumpThrough(slot) => self.functions.import_in_slot(slot),
                        _ => outside.and_then(|stub| self.functions.import_at(stub)),
                    };
                    let callee = import.clone().or_else(|| self.functions.name_at(outside?).map(str::to_owned));
                    // A library calls its own exported functions through stubs too.
                    let own = import.as_ref().and_then(|name| self.functions.binary().symbol_named(name));
                    let (outside, is_foreign) = own.map_or((outside, import.is_some()), |own| (Some(own.start), false));
                    match (flow, outside) {
                        _ if is_certain && callee.is_some_and(|name| returns_first_argument(&name)) => {
                            exits.sites.push((instruction, Exit::WithFirstArgument));
                        }
                        _ if is_foreign => (exits.passes_on, does_more) = (true, true),
                        (_, Some(target)) if is_probed(target) => exits.passes_on = true,
                        (_, Some(target)) => targets.push(target),
                        (Flow::Return, _) => exits.sites.push((instruction, Exit::Return)),
                        (Flow::IndirectJump { .. } | Flow::JumpThrough(_), _) => exits.jumps_through_pointer = true,
                        (Flow::Call(_), _) => does_more = true,
                        (Flow::Invalid, _) => return Err("its code cannot be decoded"),
                        _ => {}
                    }
                }
                decoded.insert(function.start, body);
            }
            if decoded[&function.start].binary_search_by_key(&target, |instruction| instruction.address).is_err() {
                return Err("it jumps into the middle of an instruction");
            }
        }
        exits.only_passes_on = exits.passes_on && exits.sites.is_empty() && !exits.jumps_through_pointer && !does_more;
        Ok(exits)
    }
}

fn returns_first_argument(function: &str) -> bool {
    RETURN_FIRST_ARGUMENT.contains(&function.trim_start_matches("__libc_").trim_end_matches("_ifunc"))
}
