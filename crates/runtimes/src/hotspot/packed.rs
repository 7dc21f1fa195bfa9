//! The JVM's packed integers, and the table of lines that is made of them.

pub(super) struct Packed<'a> {
    pub bytes: &'a [u8],
    /// What has been added to each byte of an integer.
    pub excess: u8,
}

impl Packed<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    /// Up to five digits, each worth 64 times the one before. A byte below 192 is the last.
    pub(super) fn unsigned(&mut self) -> Option<u32> {
        let mut sum = 0_u32;
        for position in 0..5 {
            let byte = self.byte()?;
            sum = sum.wrapping_add(u32::from(byte.checked_sub(self.excess)?) << (6 * position));
            if byte < 192 {
                break;
            }
        }
        Some(sum)
    }

    fn signed(&mut self) -> Option<i32> {
        self.unsigned().map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    /// Where in the bytecode each line starts, in the order of the bytecode.
    pub(super) fn lines(mut self) -> Vec<(u32, u32)> {
        let (mut offset, mut line) = (0_u32, 0_u32);
        let mut lines: Vec<_> = std::iter::from_fn(|| {
            let (bytes, lines) = match self.byte()? {
                0 => return None,
                0xff => (self.signed()?, self.signed()?),
                both => (i32::from(both >> 3), i32::from(both & 7)),
            };
            (offset, line) = (offset.wrapping_add_signed(bytes), line.wrapping_add_signed(lines));
            Some((offset, line))
        })
        .collect();
        lines.sort_by_key(|&(offset, _)| offset);
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::Packed;

    #[test]
    fn both_encodings_give_the_same_lines() {
        // Line 300 at 0, two lines on at 5, and one line back at 9.
        let (old, new) = ([0xff, 0, 216, 6, 5 << 3 | 2, 0xff, 8, 1, 0], [0xff, 1, 217, 7, 5 << 3 | 2, 0xff, 9, 2, 0]);
        for (bytes, excess) in [(&old, 0), (&new, 1)] {
            assert_eq!(Packed { bytes, excess }.lines(), [(0, 300), (5, 302), (9, 301)]);
        }
    }
}
