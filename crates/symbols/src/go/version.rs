//! The release of Go that built a binary.

use super::word;
use crate::Binary;

const HEADER_SIZE: u64 = 32;
/// A flag that is set since Go 1.18: the version follows the header. Before, the header pointed to it.
const IS_INLINE: u8 = 2;
const LONGEST: u64 = 127;

/// The 24 of Go 1.24.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GoVersion(pub u32);

impl GoVersion {
    pub fn of(binary: &Binary) -> Option<Self> {
        let info = binary.section_extent(".go.buildinfo").ok()?;
        let text = if info.read(15, 1).ok()?[0] & IS_INLINE != 0 {
            info.read_up_to(HEADER_SIZE + 1, info.read(HEADER_SIZE, 1).ok()?[0].into())
        } else {
            let string = binary.rest_of_segment(word(&info, 2)?)?;
            binary.rest_of_segment(word(&string, 0)?)?.read(0, word(&string, 1)?.min(LONGEST))
        };
        // As in `go1.24.2`, `go1.25rc1` and `devel go1.26-1a2b3c`.
        let text = String::from_utf8_lossy(&text.ok()?).into_owned();
        text.split_once("go1.")?.1.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok().map(Self)
    }
}
