//! Tells what a chunk will take in memory before it is decoded: two bytes of it can become a row of hundreds.

use crate::allowance::Needs;

/// An upper bound, from the sizes of a chunk's fields.
#[derive(Default)]
pub(super) struct Cost {
    pub needs: Needs,
    pub runs: usize,
}

impl Cost {
    /// Counts up to the first field that cannot be read, which is as far as decoding gets.
    pub(super) fn of(mut chunk: &[u8]) -> Self {
        let mut cost = Self::default();
        while let Some((tag, size)) = next_field(&mut chunk) {
            let (row, for_each_byte) = match tag {
                STACKS if size <= USUAL_STACKS_SIZE => {
                    // A row has two numbers.
                    cost.needs.calls += size as u64 / 2;
                    (64, 0)
                }
                RUNS | OTHER_RUNS => (256, 16),
                STRINGS => (64, 2),
                SAMPLES | OTHER_SAMPLES => (256, 8),
                _ => (64, 16),
            };
            cost.needs.bytes += row + for_each_byte * size as u64;
            cost.runs += usize::from(matches!(tag, RUNS | OTHER_RUNS));
        }
        // Decoding can pass over a group, which no writer uses, and go on.
        cost.needs.bytes += 128 * chunk.len() as u64;
        cost
    }
}

/// No writer puts more into one chunk.
const USUAL_STACKS_SIZE: usize = 4 << 20;

const RUNS: usize = 2;
const STRINGS: usize = 3;
const STACKS: usize = 7;
const SAMPLES: usize = 10;
const OTHER_RUNS: usize = 13;
const OTHER_SAMPLES: usize = 14;

/// Passes over one protobuf field, and gives its tag and the size of its content.
fn next_field(bytes: &mut &[u8]) -> Option<(usize, usize)> {
    let varint = |bytes: &mut &[u8]| prost::decode_length_delimiter(bytes).ok();
    let key = varint(bytes)?;
    let size = match key & 7 {
        0 => varint(bytes).map(|_| 0)?,
        1 => 8,
        2 => varint(bytes)?,
        5 => 4,
        _ => return None,
    };
    bytes.split_off(..size).map(|_| (key >> 3, size))
}
