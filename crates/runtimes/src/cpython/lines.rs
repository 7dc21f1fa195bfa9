//! Reads the three formats of a code object's table of lines.

/// A longer table is cut.
pub(super) const LONGEST_TABLE: usize = 8192;

/// The line of the instruction this many bytes into the code, or in 3.10 this many instructions. A frame that has not
/// started is before the first.
pub(super) fn line_at(minor_version: u8, table: &[u8], first_line: u32, instruction: i32) -> Option<u32> {
    let Ok(instruction) = u32::try_from(instruction) else { return Some(first_line) };
    let line = match minor_version {
        9 => in_steps(table, first_line, instruction),
        10 => in_ranges(table, first_line, 2 * instruction),
        _ => in_locations(table, first_line, instruction / 2),
    };
    line.filter(|&line| line > 0)
}

/// Each pair says after how many bytes the line changes, and by how much.
fn in_steps(table: &[u8], mut line: u32, mut ahead: u32) -> Option<u32> {
    for &[bytes, step] in table.as_chunks().0 {
        let Some(further) = ahead.checked_sub(bytes.into()) else { return Some(line) };
        (ahead, line) = (further, line.checked_add_signed(step.cast_signed().into())?);
    }
    (table.len() < LONGEST_TABLE).then_some(line)
}

/// Each pair says how many bytes a line has, and how far it is from the last.
fn in_ranges(table: &[u8], mut line: u32, mut ahead: u32) -> Option<u32> {
    for &[bytes, step] in table.as_chunks().0 {
        let step = Some(step.cast_signed()).filter(|&step| step != i8::MIN);
        line = line.checked_add_signed(step.unwrap_or(0).into())?;
        let Some(further) = ahead.checked_sub(bytes.into()) else { return step.and(Some(line)) };
        ahead = further;
    }
    None
}

fn in_locations(table: &[u8], mut line: u32, mut ahead: u32) -> Option<u32> {
    // Only the first byte of an entry has its top bit set. It gives the entry's form, and how many code units it covers.
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let (&head, rest) = entry.split_first()?;
        let (form, units) = (head >> 3 & 15, u32::from(head & 7) + 1);
        line = line.checked_add_signed(match form {
            10..=12 => i32::from(form - 10),
            13 | 14 => signed_number(rest)?,
            _ => 0,
        })?;
        match ahead.checked_sub(units) {
            Some(further) => ahead = further,
            None => return (form != 15).then_some(line),
        }
    }
    None
}

/// Six bits a byte, lowest first, with the sign in the lowest bit.
fn signed_number(bytes: &[u8]) -> Option<i32> {
    let last = bytes.iter().take(5).position(|byte| byte & 0x40 == 0)?;
    let number = bytes[..=last].iter().rfold(0, |number, byte| number << 6 | i32::from(byte & 0x3f));
    Some(if number & 1 == 0 { number >> 1 } else { -(number >> 1) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::line_at;

    #[test]
    fn follows_each_form_of_entry() {
        // One unit on the first line, two on the next, one with no line, one 40 lines on, and one 2 lines back.
        let table = [0x80, 0, 0xd9, 4, 9, 0xf8, 0xe8, 0x50, 0x01, 0xf0, 0x05, 0, 1, 1];
        let lines = [-2, 0, 2, 4, 6, 8, 10, 12].map(|instruction| line_at(11, &table, 7, instruction));
        assert_eq!(lines, [Some(7), Some(7), Some(8), Some(8), None, Some(48), Some(46), None]);
        assert_eq!(line_at(11, &table[..8], 7, 8), None, "a table that was cut inside a number");
    }

    #[test]
    fn follows_the_pairs_of_older_versions() {
        // Two instructions on the next line, one 130 lines on, and then one 2 lines back, which 3.10 follows with none.
        let lines = [-1, 0, 2, 4, 6, 8].map(|instruction| line_at(9, &[0, 1, 4, 127, 0, 3, 2, 0xfe], 7, instruction));
        assert_eq!(lines, [7, 8, 8, 138, 136, 136].map(Some));
        let table = [4, 1, 0, 127, 2, 3, 2, 0xfe, 2, 0x80];
        let lines = [-1, 0, 1, 2, 3, 4, 5].map(|instruction| line_at(10, &table, 7, instruction));
        assert_eq!(lines, [Some(7), Some(8), Some(8), Some(138), Some(136), None, None]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_table_gives_a_real_line_or_none(table: Vec<u8>, first_line: u32, instruction in 0..200, minor in 9..12_u8) {
            prop_assert_ne!(line_at(minor, &table, first_line, instruction), Some(0));
        }
    }
}
