//! Reads `co_linetable`, whose format has held since 3.11.

/// The line of the instruction this many bytes into the code. A frame that has not started is before the first.
pub(super) fn line_at(table: &[u8], first_line: u32, instruction: i32) -> Option<u32> {
    let Ok(mut ahead) = u32::try_from(instruction.div_euclid(2)) else { return Some(first_line) };
    let mut line = first_line;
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
            None => return (form != 15 && line > 0).then_some(line),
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
        let lines = [-2, 0, 2, 4, 6, 8, 10, 12].map(|instruction| line_at(&table, 7, instruction));
        assert_eq!(lines, [Some(7), Some(7), Some(8), Some(8), None, Some(48), Some(46), None]);
        assert_eq!(line_at(&table[..8], 7, 8), None, "a table that was cut inside a number");
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_table_gives_a_real_line_or_none(table: Vec<u8>, first_line: u32, instruction in 0..200) {
            prop_assert_ne!(line_at(&table, first_line, instruction), Some(0));
        }
    }
}
