//! The lines that a reader left out.

use std::fmt;

const NUMBERS_SHOWN: usize = 5;
const CHARACTERS_SHOWN: usize = 60;

/// It displays as a clause with their count, their first numbers, and how the first of them begins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unreadable {
    count: u64,
    numbers: Vec<u64>,
    first: String,
}

impl Unreadable {
    pub(super) fn add(&mut self, number: u64, text: &[u8]) {
        self.count += 1;
        if self.numbers.is_empty() {
            self.first = String::from_utf8_lossy(text).trim().chars().take(CHARACTERS_SHOWN).collect();
        }
        if self.numbers.len() < NUMBERS_SHOWN {
            self.numbers.push(number);
        }
    }

    pub(super) fn are_most_of(&self, lines: u64) -> bool {
        2 * self.count > lines
    }

    pub(super) fn if_any(self) -> Option<Self> {
        (self.count > 0).then_some(self)
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, first, .. } = self;
        let numbers = self.numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
        let more = if *count > self.numbers.len() as u64 { " and more" } else { "" };
        match count {
            1 => write!(f, "left out 1 unreadable line, line {numbers}: {first:?}"),
            _ => write!(f, "left out {count} unreadable lines, lines {numbers}{more}; the first is {first:?}"),
        }
    }
}
