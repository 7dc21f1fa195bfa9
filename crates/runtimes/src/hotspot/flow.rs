//! Which scopes of a compiled method can come just before an address, and just after it.
//!
//! Compilers lay blocks out in any order, so the scope at the next address is often that of an unrelated method.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::processor::{Control, Instruction};

/// The instructions that are more than a step to the next, and the places that jumps lead to, in order.
pub(super) struct Flow {
    points: Vec<Point>,
    /// By the position of a label: those of the jumps to it.
    sources: HashMap<usize, Vec<usize>>,
}

#[derive(Clone, Copy)]
struct Point {
    address: u64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Label {
        is_entered_from_above: bool,
    },
    /// With the address that its scope is listed under.
    Call(u64),
    Poll,
    Branch(u64),
    Jump(u64),
    /// It leaves the method, or goes to a place that only a table knows.
    Exit,
    Trap,
}

/// Scopes are given by the addresses that they are listed under.
#[derive(Default)]
pub(super) struct Surroundings {
    /// The poll of a loop that the address is in, if the loop can go round without meeting another scope.
    pub polls: Vec<u64>,
    /// All the nearest scopes. It is absent if a path begins or ends without one.
    pub nearest: Option<Vec<u64>>,
}

impl Flow {
    pub(super) fn of(code: &[u8], start: u64, has_scope: impl Fn(u64) -> bool) -> Self {
        let (mut instructions, mut offset) = (Vec::new(), 0);
        let address_at = |offset: usize| start.wrapping_add(offset as u64);
        while let Some(instruction) = code.get(offset..).and_then(|rest| Instruction::decode(rest, address_at(offset)))
        {
            let (address, control) = (address_at(offset), instruction.control());
            offset += instruction.size();
            instructions.push((address, control, Kind::of(control, address..address_at(offset), &has_scope)));
        }
        let targets: HashSet<u64> = instructions.iter().filter_map(|&(_, _, kind)| kind?.target()).collect();
        let (mut points, mut is_entered_from_above) = (Vec::new(), true);
        for (address, control, kind) in instructions {
            if targets.contains(&address) {
                points.push(Point { address, kind: Kind::Label { is_entered_from_above } });
                is_entered_from_above = true;
            }
            points.extend(kind.map(|kind| Point { address, kind }));
            if control != Control::Nop {
                is_entered_from_above = !matches!(kind, Some(Kind::Jump(_) | Kind::Exit | Kind::Trap));
            }
        }
        let mut flow = Self { points, sources: HashMap::default() };
        for position in 0..flow.points.len() {
            if let Some(label) = flow.points[position].kind.target().and_then(|target| flow.label(target)) {
                flow.sources.entry(label).or_default().push(position);
            }
        }
        flow
    }

    pub(super) fn has_safepoint(&self, scope: u64) -> bool {
        self.points.iter().any(|it| it.kind == Kind::Call(scope) || (it.address, it.kind) == (scope, Kind::Poll))
    }

    /// Of the instruction that holds this address.
    pub(super) fn around(&self, address: u64) -> Surroundings {
        let is_before = |point: &Point| (point.address, !matches!(point.kind, Kind::Label { .. })) < (address, true);
        let next = self.points.partition_point(is_before);
        let ((mut before, is_closed), (after, is_closed_after)) = (self.before(next), self.after(next));
        let is_poll = |&scope: &u64| self.points.iter().any(|it| it.address == scope && it.kind == Kind::Poll);
        let polls = before.iter().copied().filter(|scope| after.contains(scope) && is_poll(scope)).collect();
        before.extend(after);
        Surroundings { polls, nearest: (is_closed && is_closed_after).then_some(before) }
    }

    /// Both start in the straight code that leads up to a point, and say whether every path met a scope.
    fn after(&self, next: usize) -> (Vec<u64>, bool) {
        self.search(next, |position, paths| match self.points.get(position).map(|point| (point.address, point.kind)) {
            Some((_, Kind::Call(scope)) | (scope, Kind::Poll)) => Ok(Some(scope)),
            Some((_, Kind::Trap)) => Ok(None),
            Some((_, Kind::Exit)) | None => Err(()),
            Some((_, kind)) => {
                paths.extend((!matches!(kind, Kind::Jump(_))).then_some(position + 1));
                paths.extend(kind.target().map(|target| self.label(target).ok_or(())).transpose()?);
                Ok(None)
            }
        })
    }

    fn before(&self, next: usize) -> (Vec<u64>, bool) {
        self.search(next, |position, paths| {
            let previous = position.checked_sub(1).ok_or(())?;
            match (self.points[previous].address, self.points[previous].kind) {
                (_, Kind::Call(scope)) | (scope, Kind::Poll) => return Ok(Some(scope)),
                (_, Kind::Branch(_)) => paths.push(previous),
                (_, Kind::Label { is_entered_from_above }) => {
                    paths.extend(is_entered_from_above.then_some(previous));
                    paths.extend(self.sources.get(&previous).into_iter().flatten());
                }
                // Only an exception or a table leads here.
                (_, Kind::Jump(_) | Kind::Exit | Kind::Trap) => return Err(()),
            }
            Ok(None)
        })
    }

    fn search(
        &self,
        start: usize,
        visit: impl Fn(usize, &mut Vec<usize>) -> Result<Option<u64>, ()>,
    ) -> (Vec<u64>, bool) {
        let (mut paths, mut visited) = (vec![start], vec![false; self.points.len() + 1]);
        let (mut scopes, mut is_closed) = (Vec::new(), true);
        while let Some(position) = paths.pop() {
            if !std::mem::replace(&mut visited[position], true) {
                let found = visit(position, &mut paths);
                is_closed &= found.is_ok();
                scopes.extend(found.ok().flatten());
            }
        }
        (scopes, is_closed)
    }

    fn label(&self, address: u64) -> Option<usize> {
        let position = self.points.partition_point(|point| point.address < address);
        self.points.get(position).is_some_and(|point| point.address == address).then_some(position)
    }
}

impl Kind {
    fn of(control: Control, Range { start, end }: Range<u64>, has_scope: impl Fn(u64) -> bool) -> Option<Self> {
        match control {
            Control::Next | Control::Nop | Control::EnterFrame | Control::LeaveFrame => None,
            Control::Poll => has_scope(start).then_some(Self::Poll),
            Control::Call => has_scope(end).then_some(Self::Call(end)),
            Control::Branch(target) => Some(Self::Branch(target)),
            Control::Jump(target) => Some(Self::Jump(target)),
            Control::Return | Control::JumpTo(_) | Control::Dispatch => Some(Self::Exit),
            Control::Trap => Some(Self::Trap),
        }
    }

    fn target(self) -> Option<u64> {
        if let Self::Branch(target) | Self::Jump(target) = self { Some(target) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Flow;

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn the_scopes_around_an_address_are_those_of_its_paths_and_not_of_its_neighbours() {
        // 0: call; 5: jmp 12; 7: call; 12: inc eax; 14: test [rbx], eax; 16: jne 12; 18: call; 23: inc eax; 25: ret
        let code = b"\xe8\0\0\0\x01\xeb\x05\xe8\0\0\0\x01\xff\xc0\x85\x03\x75\xfa\xe8\0\0\0\x01\xff\xc0\xc3";
        let flow = Flow::of(code, 0, |address| [5, 12, 14, 23].contains(&address));
        let around = |address| {
            let found = flow.around(address);
            (found.polls, found.nearest)
        };
        assert_eq!(around(5), (vec![], Some(vec![5, 14])));
        assert_eq!([around(12).0, around(16).0], [[14], [14]]);
        assert_eq!(around(23), (vec![], None));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_bytes_give_only_listed_scopes(code in prop::collection::vec(any::<u8>(), 0..200), at in 0..220_u64) {
            let found = Flow::of(&code, 0, |address| address % 3 == 0).around(at);
            prop_assert!(found.nearest.iter().flatten().chain(&found.polls).all(|scope| scope % 3 == 0));
        }
    }
}
