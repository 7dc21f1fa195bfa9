//! Writes numbers by way of integers, several times as fast as `{:.2}`. A large graph has a million of them.

use std::fmt;

/// A number that is not negative, to two decimals, without trailing zeros.
#[derive(Clone, Copy)]
pub(crate) struct Decimal(pub f64);

impl Decimal {
    pub(crate) fn push_to(self, text: &mut String) {
        let hundredths = (self.0 * 100.0).round() as u64;
        text.push_str(itoa::Buffer::new().format(hundredths / 100));
        let digit = |number: u64| char::from(b'0' + (number % 10) as u8);
        match hundredths % 100 {
            0 => {}
            fraction if fraction.is_multiple_of(10) => text.extend(['.', digit(fraction / 10)]),
            fraction => text.extend(['.', digit(fraction / 10), digit(fraction)]),
        }
    }
}

/// A number with all its digits.
#[derive(Clone, Copy)]
pub(crate) struct Exact(pub f64);

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = self.0 as u64;
        if whole as f64 == self.0 { f.write_str(itoa::Buffer::new().format(whole)) } else { self.0.fmt(f) }
    }
}

#[cfg(test)]
mod tests {
    use super::{Decimal, Exact};

    #[test]
    fn writes_the_digits_that_matter() {
        let mut texts: [String; 4] = Default::default();
        [0.0, 0.054, 1.5, 11.999].into_iter().zip(&mut texts).for_each(|(n, text)| Decimal(n).push_to(text));
        assert_eq!(texts, ["0", "0.05", "1.5", "12"]);
        assert_eq!([7.0, 0.125, 1e20].map(|n| Exact(n).to_string()), ["7", "0.125", "100000000000000000000"]);
    }
}
