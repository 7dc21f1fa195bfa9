//! Strings as runtimes keep them.

/// Code points of one, two or four bytes each.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub width: u8,
    pub bytes: &'a [u8],
}

impl Text<'_> {
    pub(crate) fn decode(self) -> String {
        let point = |bytes: &[u8]| bytes.iter().rfold(0, |point, &byte| point << 8 | u32::from(byte));
        let points = self.bytes.chunks_exact(self.width.clamp(1, 4).into()).map(point);
        points.map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
}
