use std::hint::black_box;

/// Takes about a tenth of a second.
///
/// ```
/// panic!("this must not be said to pass");
/// ```
#[inline(never)]
pub fn spin() -> u64 {
    let (mut state, mut left) = (black_box(1), black_box(40_000_000));
    while left > 0 {
        (state, left) = (mix(state), left - 1);
    }
    black_box(state)
}

#[inline(always)]
fn mix(state: u64) -> u64 {
    (state ^ (state >> 29)) * 0x9e37_79b9 % 0x1_0000_000f
}

#[cfg(test)]
mod tests {
    #[test]
    fn first() {
        assert_ne!(super::spin(), 0);
    }

    #[test]
    fn second() {
        assert_ne!(super::spin(), 1);
    }

    #[test]
    #[ignore]
    fn fails() {
        panic!();
    }
}
