//! Finds two of the runtime's variables by what they hold, since a stripped binary has no names for them.

use std::ops::Range;

use prof_symbols::{Binary, ElfAddress, GoModule};
use prof_unwind::words;

use super::layout::Layout;
use crate::Memory;

const LARGEST_SEARCH: u64 = 64 << 20;
/// A goroutine has one byte for its reason.
const MOST_REASONS: usize = 256;
const LONGEST_REASON: u64 = 64;
/// The reasons 1 and 2. Reason 0 is empty.
const FIRST_REASONS: [&str; 2] = ["GC assist marking", "IO wait"];

fn searched(addresses: &Range<u64>) -> usize {
    addresses.end.saturating_sub(addresses.start).min(LARGEST_SEARCH) as usize
}

pub(super) fn zeroed_variables(module: &GoModule, bias: u64, memory: &dyn Memory) -> Option<Vec<u64>> {
    Some(words(&memory.bytes(module.bss.start.wrapping_add(bias), searched(&module.bss))?).collect())
}

/// The array and the length of `allgs`. It is the only slice of goroutines, each of which holds its own address.
pub(super) fn all_goroutines(variables: &[u64], layout: &Layout, memory: &dyn Memory) -> Option<(u64, usize)> {
    let starts_with_goroutine = |array: u64| {
        let first = memory.word(array).filter(|&first| first != 0);
        first.is_some_and(|first| memory.word(first.wrapping_add(layout.sched_g)) == Some(first))
    };
    variables.windows(3).find_map(|slice| {
        let &[array, length, capacity] = slice else { return None };
        let is_slice = array != 0 && (1..=capacity).contains(&length) && capacity <= u32::MAX.into();
        (is_slice && starts_with_goroutine(array)).then_some((array, length as usize))
    })
}

/// `waitReasonStrings`, whose order differs between releases. Other strings may follow the last.
pub(super) fn wait_reasons(binary: &Binary, module: &GoModule) -> Option<Vec<String>> {
    let variables: Vec<u64> = words(&binary.read(ElfAddress(module.data.start), searched(&module.data))?).collect();
    let text = |&[address, length]: &[u64; 2]| match length {
        0 => Some(String::new()),
        1..=LONGEST_REASON => String::from_utf8(binary.read(ElfAddress(address), length as usize)?).ok(),
        _ => None,
    };
    let is_start = |words: &[u64]| {
        let mut strings = words.as_chunks::<2>().0.iter().skip(1).zip(FIRST_REASONS);
        strings.all(|(string, reason)| string[1] == reason.len() as u64 && text(string).is_some_and(|it| it == reason))
    };
    let start = variables.windows(6).position(is_start)?;
    Some(variables[start..].as_chunks().0.iter().take(MOST_REASONS).map_while(text).collect())
}
