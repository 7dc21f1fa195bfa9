//! A column as the differences between neighbours, which are small.

pub(super) fn to_deltas(values: impl Iterator<Item = u64>) -> Vec<i64> {
    values.scan(0, |last: &mut u64, value| Some(value.wrapping_sub(std::mem::replace(last, value)) as i64)).collect()
}

pub(super) fn from_deltas(deltas: &[i64]) -> impl Iterator<Item = u64> + '_ {
    deltas.iter().scan(0u64, |value, &delta| {
        *value = value.wrapping_add(delta as u64);
        Some(*value)
    })
}
