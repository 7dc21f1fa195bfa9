//! Strings as runtimes keep them.

/// Code points of one, two or four bytes each, or with a width of 0, UTF-8.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub width: u8,
    pub bytes: &'a [u8],
}

impl<'a> Text<'a> {
    pub(crate) fn utf8(bytes: &'a [u8]) -> Self {
        Self { width: 0, bytes }
    }

    pub(crate) fn decode(self) -> String {
        if self.width == 0 {
            return String::from_utf8_lossy(self.bytes).into_owned();
        }
        let point = |bytes: &[u8]| bytes.iter().rfold(0, |point, &byte| point << 8 | u32::from(byte));
        let points = self.bytes.chunks_exact(self.width.clamp(1, 4).into()).map(point);
        points.map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
}
