//! Which functions a call in Maglev's code stands for.
//!
//! In node 24, Maglev records no positions. But a call may have to be resumed by the interpreter, so it has a
//! safepoint. That leads to a translation: the instructions for rebuilding the frame of each inlined function.

use super::layout::Version;
use super::parts::Code;
use super::positions::take_number;

/// These two instructions start the frame of a function.
const INTERPRETED_FRAMES: [u8; 2] = [0, 1];
const BEGINNINGS: [u8; 2] = [14, 15];

/// The index of a function among the literals, and an offset into its bytecode.
pub(super) type Call = (u32, i32);

/// Outermost first.
pub(super) fn calls(code: &Code, version: &Version, return_offset: i32) -> Option<Vec<Call>> {
    let point = deopt_point(&code.safepoints, return_offset.try_into().ok()?)?;
    // Each has an offset into bytecode, the start of its translation, and its exit.
    let fields = code.deopt_points.as_chunks().0;
    let start = u64::from_le_bytes(*fields.get(version.first_deopt_point() + 3 * point + 1)?) >> 32;
    translate(&code.translations, start as usize, version.translation_operands)
}

fn deopt_point(table: &[u8], return_offset: usize) -> Option<usize> {
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte));
    let (header, entries) = table.split_at_checked(16)?;
    let (count, format) = (number(&header[4..8]), number(&header[8..12]));
    let [register_size, pc_size, point_size] = [1, 4, 7].map(|shift| format >> shift & 7);
    // An entry has its offset, its point and its exit plus one, a count of slots, and a mask of registers.
    let entries = entries.chunks_exact(2 * pc_size + point_size + 1 + register_size).take(count * (format & 1));
    let mut entries = entries.map(|entry| entry.split_at(pc_size));
    let (_, rest) = entries.find(|&(pc, rest)| {
        number(pc) == return_offset || number(&rest[point_size..][..pc_size]) == return_offset + 1
    })?;
    number(&rest[..point_size]).checked_sub(1)
}

/// An instruction and its first two operands.
type Instruction = (u8, [u64; 2]);

/// A translation may say that its next instructions are those that an earlier one has in the same places.
fn translate(all: &[u8], start: usize, operands: &[u8]) -> Option<Vec<Call>> {
    let mut own = instructions(all.get(start..)?, operands);
    let (_, [distance, _]) = own.next().filter(|(opcode, _)| BEGINNINGS.contains(opcode))?;
    let mut earlier = instructions(all.get(start.checked_sub(distance.try_into().ok()?)?..)?, operands).skip(1);
    let (repeat, mut expanded) = (operands.len().checked_sub(1)?, Vec::new());
    for (opcode, values) in own.take_while(|(opcode, _)| !BEGINNINGS.contains(opcode)) {
        match usize::from(opcode).checked_sub(repeat) {
            None => {
                earlier.next();
                expanded.push((opcode, values));
            }
            Some(0) => expanded.extend(earlier.by_ref().take(values[0] as usize)),
            // The opcodes past the last one hold a short count.
            Some(count) => expanded.extend(earlier.by_ref().take(count - 1)),
        }
    }
    let signed =
        |number: u64| if number & 1 == 0 { (number >> 1) as i32 } else { ((number >> 1) as i32).wrapping_neg() };
    let frames = expanded.into_iter().filter(|(opcode, _)| INTERPRETED_FRAMES.contains(opcode));
    Some(frames.map(|(_, [offset, literal])| (signed(literal).cast_unsigned(), signed(offset))).collect())
}

fn instructions(mut bytes: &[u8], operands: &[u8]) -> impl Iterator<Item = Instruction> {
    std::iter::from_fn(move || {
        let (opcode, mut values) = (*bytes.split_off_first()?, [0; 2]);
        for index in 0..usize::from(operands.get(usize::from(opcode)).copied().unwrap_or(0)) {
            let value = take_number(&mut bytes)?;
            values.get_mut(index).into_iter().for_each(|slot| *slot = value);
        }
        Some((opcode, values))
    })
}
