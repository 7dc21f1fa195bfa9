//! Which scopes of a compiled method can come just before an address, and just after it.
//!
//! Compilers lay blocks out in any order, so the scope at the next address is often that of an unrelated method.
//!
//! Optimised code has few calls, but many guards: branches to an uncommon trap, which goes on in the interpreter. The
//! trap's scope says where in the bytecode its guard is.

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
    /// That of the instruction before, which for a branch is its comparison.
    previous: u64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Label {
        is_entered_from_above: bool,
    },
    /// With the address that its scope is listed under.
    Call(u64),
    /// A call of the uncommon trap, which does not return.
    Deoptimisation(u64),
    Poll,
    Branch(u64),
    /// A branch that leads straight to a deoptimisation.
    Guard {
        target: u64,
        scope: u64,
    },
    Jump(u64),
    /// It leaves the method, or goes to a place that only a table knows.
    Exit,
    Trap,
}

/// Whether a search for scopes ends at guards.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guards {
    Count,
    Pass,
}

/// Scopes are given by the addresses that they are listed under.
#[derive(Default)]
pub(super) struct Surroundings {
    /// The poll of a loop that the address is in, if the loop can go round without a call.
    pub polls: Vec<u64>,
    /// All the nearest scopes. It is absent if a path begins or ends without one.
    pub nearest: Option<Vec<u64>>,
}

impl Flow {
    pub(super) fn of(code: &[u8], start: u64, has_scope: impl Fn(u64) -> bool, is_trap: impl Fn(u64) -> bool) -> Self {
        let (mut instructions, mut offset) = (Vec::new(), 0);
        let address_at = |offset: usize| start.wrapping_add(offset as u64);
        while let Some(instruction) = code.get(offset..).and_then(|rest| Instruction::decode(rest, address_at(offset)))
        {
            let (address, control) = (address_at(offset), instruction.control());
            offset += instruction.size();
            instructions.push((address, control, Kind::of(control, address..address_at(offset), &has_scope, &is_trap)));
        }
        let targets: HashSet<u64> = instructions.iter().filter_map(|&(_, _, kind)| kind?.target()).collect();
        let (mut points, mut is_entered_from_above, mut previous) = (Vec::new(), true, start);
        for (address, control, kind) in instructions {
            if targets.contains(&address) {
                points.push(Point { address, previous, kind: Kind::Label { is_entered_from_above } });
                is_entered_from_above = true;
            }
            points.extend(kind.map(|kind| Point { address, previous, kind }));
            previous = address;
            if control != Control::Nop {
                is_entered_from_above =
                    !matches!(kind, Some(Kind::Jump(_) | Kind::Exit | Kind::Trap | Kind::Deoptimisation(_)));
            }
        }
        let mut flow = Self { points, sources: HashMap::default() };
        for position in 0..flow.points.len() {
            if let Some(label) = flow.points[position].kind.target().and_then(|target| flow.label(target)) {
                flow.sources.entry(label).or_default().push(position);
                if let (Kind::Branch(target), Some(Kind::Deoptimisation(scope))) =
                    (flow.points[position].kind, flow.points.get(label + 1).map(|point| point.kind))
                {
                    flow.points[position].kind = Kind::Guard { target, scope };
                }
            }
        }
        flow
    }

    pub(super) fn has_safepoint(&self, scope: u64) -> bool {
        self.points.iter().any(|point| point.scope(Guards::Pass) == Some(scope))
    }

    /// Of the instruction that holds this address.
    pub(super) fn around(&self, address: u64) -> Surroundings {
        let is_before = |point: &Point| (point.address, !matches!(point.kind, Kind::Label { .. })) < (address, true);
        let next = self.points.partition_point(is_before);
        if let Some(&Point { previous, kind: Kind::Guard { scope, .. }, .. }) = self.points.get(next)
            && address >= previous
        {
            return Surroundings { polls: Vec::new(), nearest: Some(vec![scope]) };
        }
        let ((mut nearest, is_closed), (after, is_closed_after)) =
            (self.before(next, Guards::Count), self.after(next, Guards::Count));
        nearest.extend(after);
        Surroundings { polls: self.polls_around(next), nearest: (is_closed && is_closed_after).then_some(nearest) }
    }

    fn polls_around(&self, next: usize) -> Vec<u64> {
        let mut polls = Vec::from_iter(self.points.iter().filter(|it| it.kind == Kind::Poll).map(|it| it.address));
        for search in [Self::before, Self::after] {
            if !polls.is_empty() {
                let (found, _) = search(self, next, Guards::Pass);
                polls.retain(|poll| found.contains(poll));
            }
        }
        polls
    }

    /// Both start in the straight code that leads up to a point, and say whether every path met a scope.
    fn after(&self, next: usize, guards: Guards) -> (Vec<u64>, bool) {
        self.search(next, |position, paths| {
            let point = self.points.get(position).ok_or(())?;
            match (point.scope(guards), point.kind) {
                (Some(scope), _) => return Ok(Some(scope)),
                (_, Kind::Trap) => {}
                (_, Kind::Exit) => return Err(()),
                (_, kind) => {
                    paths.extend((!matches!(kind, Kind::Jump(_))).then_some(position + 1));
                    paths.extend(kind.target().map(|target| self.label(target).ok_or(())).transpose()?);
                }
            }
            Ok(None)
        })
    }

    fn before(&self, next: usize, guards: Guards) -> (Vec<u64>, bool) {
        self.search(next, |position, paths| {
            let previous = position.checked_sub(1).ok_or(())?;
            match (self.points[previous].scope(guards), self.points[previous].kind) {
                // Only an exception or a table leads here.
                (_, Kind::Jump(_) | Kind::Exit | Kind::Trap | Kind::Deoptimisation(_)) => return Err(()),
                (Some(scope), _) => return Ok(Some(scope)),
                (_, Kind::Label { is_entered_from_above }) => {
                    paths.extend(is_entered_from_above.then_some(previous));
                    paths.extend(self.sources.get(&previous).into_iter().flatten());
                }
                _ => paths.push(previous),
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

impl Point {
    fn scope(&self, guards: Guards) -> Option<u64> {
        match self.kind {
            Kind::Call(scope) | Kind::Deoptimisation(scope) => Some(scope),
            Kind::Guard { scope, .. } if guards == Guards::Count => Some(scope),
            Kind::Poll => Some(self.address),
            _ => None,
        }
    }
}

impl Kind {
    fn of(
        control: Control,
        Range { start, end }: Range<u64>,
        has_scope: impl Fn(u64) -> bool,
        is_trap: impl Fn(u64) -> bool,
    ) -> Option<Self> {
        match control {
            Control::Next | Control::Nop | Control::EnterFrame | Control::LeaveFrame => None,
            Control::Poll => has_scope(start).then_some(Self::Poll),
            Control::Call(_) if !has_scope(end) => None,
            Control::Call(Some(target)) if is_trap(target) => Some(Self::Deoptimisation(end)),
            Control::Call(_) => Some(Self::Call(end)),
            Control::Branch(target) => Some(Self::Branch(target)),
            Control::Jump(target) => Some(Self::Jump(target)),
            Control::Return | Control::JumpTo(_) | Control::Dispatch => Some(Self::Exit),
            Control::Trap => Some(Self::Trap),
        }
    }

    fn target(self) -> Option<u64> {
        match self {
            Self::Branch(target) | Self::Guard { target, .. } | Self::Jump(target) => Some(target),
            _ => None,
        }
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
        let flow = Flow::of(code, 0, |address| [5, 12, 14, 23].contains(&address), |_| false);
        let around = |address| {
            let found = flow.around(address);
            (found.polls, found.nearest)
        };
        assert_eq!(around(5), (vec![], Some(vec![5, 14])));
        assert_eq!([around(12).0, around(16).0], [[14], [14]]);
        assert_eq!(around(23), (vec![], None));
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn code_between_two_guards_has_the_scopes_of_their_traps() {
        // 0: jne 9; 2: inc eax; 4: test eax, eax; 6: jne 14; 8: ret; 9: call 100; 14: call 100
        let code = b"\x75\x07\xff\xc0\x85\xc0\x75\x06\xc3\xe8\x56\0\0\0\xe8\x51\0\0\0";
        let nearest = |trap, at| Flow::of(code, 0, |it| [14, 19].contains(&it), |to| to == trap).around(at).nearest;
        assert_eq!([nearest(100, 2), nearest(100, 4), nearest(200, 2)], [Some(vec![14, 19]), Some(vec![19]), None]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_bytes_give_only_listed_scopes(code in prop::collection::vec(any::<u8>(), 0..200), at in 0..220_u64) {
            let found = Flow::of(&code, 0, |address| address % 3 == 0, |target| target % 2 == 0).around(at);
            prop_assert!(found.nearest.iter().flatten().chain(&found.polls).all(|scope| scope % 3 == 0));
        }
    }
}
