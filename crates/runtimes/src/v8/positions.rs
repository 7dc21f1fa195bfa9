//! Decodes the tables that lead from a place in code to a place in a source.

/// A place in a script's source, and the inlining that it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Position(i64);

impl Position {
    pub(super) fn in_source(self) -> Option<u32> {
        let is_of_builtin = self.0 & 1 != 0;
        ((self.0 >> 1) as u32 & 0x3fff_ffff).checked_sub(1).filter(|_| !is_of_builtin)
    }

    /// Of inlined code: the index of its function among the literals, unless that is the code's own function, and the
    /// position of its call.
    pub(super) fn inlining(self, inlinings: &[u8]) -> Option<Option<(Option<u32>, Self)>> {
        let Some(index) = usize::from((self.0 >> 31) as u16).checked_sub(1) else { return Some(None) };
        let (call, rest) = inlinings.as_chunks::<16>().0.get(index)?.split_first_chunk()?;
        let function = i32::from_le_bytes(*rest.first_chunk()?);
        Some(Some((function.try_into().ok(), Self(i64::from_le_bytes(*call)))))
    }
}

/// Takes a number of seven bits a byte, lowest first.
pub(super) fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let (number, rest) = bytes.split_at(last + 1);
    *bytes = rest;
    Some(number.iter().rfold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

/// The table has pairs of differences. The lowest bits of the first are flags, such as that a statement begins there.
pub(super) fn position_at(mut table: &[u8], flags: u32, offset: i32) -> Option<Position> {
    let (mut reached, mut position, mut found) = (-1_i64, 0_i64, None);
    while !table.is_empty() {
        reached = reached.saturating_add((take_number(&mut table)? >> flags).cast_signed());
        if reached > offset.into() {
            break;
        }
        let zigzag = take_number(&mut table)?;
        position = position.wrapping_add((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
        found = Some(Position(position));
    }
    found
}

/// Baseline code has the size of its prologue, and then that of the code of each bytecode. `sizes` has the size of each
/// bytecode, once for each of the three widths of operands.
pub(super) fn bytecode_at(mut table: &[u8], bytecode: &[u8], sizes: &[u8], offset: i32) -> Option<i32> {
    let offset = u64::try_from(offset).ok()?;
    let (mut end, mut current, mut next) = (take_number(&mut table)?, -1, 0);
    while end <= offset {
        end = end.saturating_add(take_number(&mut table)?);
        current = i32::try_from(next).ok()?;
        // Two prefixes widen the operands, and a debugger has its own two.
        let width = match bytecode.get(next)? {
            prefix @ 0..4 => 1 + usize::from(prefix % 2),
            _ => 0,
        };
        next += width.min(1);
        next += usize::from(*sizes.get(width * sizes.len() / 3 + usize::from(*bytecode.get(next)?))?);
    }
    Some(current)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_holds_until_the_next_one() {
        // The function starts at 211, and its bytecodes at 0 and 3 are at 246 and 244.
        let table = [0x01, 0xd0, 0x06, 0x02, 0x8c, 0x01, 0x07, 0x07];
        let positions = [-1, 0, 2, 3, 99].map(|offset| position_at(&table, 1, offset)?.in_source());
        assert_eq!(positions, [211, 246, 246, 244, 244].map(Some));
        assert_eq!(position_at(&table[..5], 1, 3), None, "a table that was cut inside a number");
    }

    #[test]
    fn baseline_code_is_followed_past_wide_bytecodes() {
        let sizes = [[1, 1, 1, 1, 2], [1, 1, 1, 1, 3], [1, 1, 1, 1, 5]].concat();
        let (table, bytecode) = ([10, 4, 0x80, 1, 2], [4, 9, 0, 4, 9, 9, 4, 9]);
        let offsets = [9, 10, 13, 14, 141, 142, 144].map(|offset| bytecode_at(&table, &bytecode, &sizes, offset));
        assert_eq!(offsets, [Some(-1), Some(0), Some(0), Some(2), Some(2), Some(6), None]);
    }
}
