//! An instruction that runs exactly once in each call of a function.

use std::collections::BTreeSet;
use std::ops::Range;

use prof_symbols::ElfAddress;

use super::{Code, Flow, Instruction, Trap};

/// A jump within a function.
struct Edge {
    from: u64,
    to: u64,
}

impl Code<'_> {
    /// Nearly always the first. The error is a clause with its fix.
    pub(crate) fn counting_site(&self, entry: u64) -> Result<Instruction, &'static str> {
        const UNBOUNDED: &str = "nothing tells where its code ends, so a loop could count as calls. Probe a caller";
        const LOOPS: &str = "it starts with a loop, whose turns would count as calls. Probe a caller, or build it \
                             with -fpatchable-function-entry=1";
        const REFUSED: &str = "the kernel can set no breakpoint on its first instructions. Probe a caller";
        let function = self.functions.around(entry).ok_or(UNBOUNDED)?;
        let body = self.decode(&(entry..function.end)).ok_or(UNBOUNDED)?;
        let (edges, mut passed, mut problem) = (self.edges(&body, &function), BTreeSet::new(), REFUSED);
        for &instruction in &body {
            let run = entry..=instruction.address;
            if edges.iter().any(|edge| run.contains(&edge.to) && !passed.contains(&edge.from)) {
                problem = LOOPS;
            } else if instruction.trap.is_some() {
                return Ok(instruction);
            }
            // A branch that only leads back to what has been passed cannot keep a call from going on.
            match instruction.flow {
                Flow::Next => {}
                Flow::Branch(target) if run.contains(&target) => drop(passed.insert(instruction.address)),
                Flow::Branch(target) => {
                    passed.extend([self.retry_after_growing_stack(&body, target).ok_or(problem)?])
                }
                _ => break,
            }
        }
        Err(problem)
    }

    /// The cheapest instruction at which the arguments and the stack are still as the caller left them.
    pub(crate) fn entry_site(&self, entry: u64) -> Option<Instruction> {
        let emulated = || {
            let function = self.functions.around(entry)?;
            let body = self.decode(&(entry..function.end))?;
            let can_pass =
                |it: &&Instruction| it.trap != Some(Trap::Emulated) && it.flow == Flow::Next && it.keeps_arguments;
            let site = *body.iter().find(|it| !can_pass(it)).filter(|it| it.trap == Some(Trap::Emulated))?;
            self.edges(&body, &function).iter().all(|edge| !(entry..=site.address).contains(&edge.to)).then_some(site)
        };
        emulated().or_else(|| self.instruction_at(entry))
    }

    /// The function to which this one passes every call, by its first jump or call.
    pub(crate) fn first_callee(&self, entry: u64) -> Option<u64> {
        let body = self.decode(&(entry..self.functions.around(entry)?.end))?;
        match body.iter().find(|instruction| instruction.flow != Flow::Next)?.flow {
            Flow::Jump(callee) | Flow::Call(Some(callee)) => Some(callee),
            _ => None,
        }
    }

    /// Those from the parts that the compiler has set aside as cold too.
    fn edges(&self, body: &[Instruction], function: &Range<u64>) -> Vec<Edge> {
        let outside = body.iter().filter_map(|instruction| instruction.flow.target());
        let is_cold = |target: &u64| self.functions.name_at(*target).is_none_or(|name| name.contains(".cold"));
        let parts = outside.filter(|target| !function.contains(target)).filter(is_cold);
        let parts: BTreeSet<_> =
            parts.filter_map(|at| self.functions.around(at)).map(|it| (it.start, it.end)).collect();
        let cold = parts.into_iter().filter_map(|(start, end)| self.decode(&(start..end))).flatten();
        let mut edges = Vec::new();
        for Instruction { address: from, flow, .. } in body.iter().copied().chain(cold) {
            edges.extend(flow.target().map(|to| Edge { from, to }));
            if let Flow::IndirectJump { table: Some(table) } = flow {
                let cases =
                    (table..).step_by(8).map_while(|slot| self.word_at(slot).filter(|to| function.contains(to)));
                edges.extend(cases.map(|to| Edge { from, to }));
            }
        }
        edges
    }

    /// Go's functions check their stack first, and start again once it has grown. Gives the jump that does so.
    fn retry_after_growing_stack(&self, body: &[Instruction], start: u64) -> Option<u64> {
        let first = body.binary_search_by_key(&start, |instruction| instruction.address).ok()?;
        let mut turns = body[first..].iter().filter(|instruction| instruction.flow != Flow::Next);
        let (Flow::Call(Some(callee)), retry) = (turns.next()?.flow, turns.next()?) else { return None };
        let grows = self.functions.name_at(callee)?.contains("morestack");
        (grows && retry.flow == Flow::Jump(body.first()?.address)).then_some(retry.address)
    }

    fn word_at(&self, address: u64) -> Option<u64> {
        Some(u64::from_le_bytes(self.functions.binary().read(ElfAddress(address), 8)?.try_into().ok()?))
    }
}
