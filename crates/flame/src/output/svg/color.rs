//! Colours, and the families that they are picked from.

use std::fmt;

use prof_model::Language;

/// Red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub [u8; 3]);

impl Color {
    pub(super) const PAPER: Self = Self([0xff, 0xfd, 0xf9]);
    pub(super) const HEADING: Self = Self([0xe6, 0xd5, 0xbd]);
    pub(super) const GREY: Self = Self([0xd6, 0xd6, 0xd6]);

    /// Reads `#rrggbb` or `rgb(r,g,b)`.
    pub fn parse(text: &str) -> Option<Self> {
        let channels: Option<Vec<u8>> = match text.strip_prefix('#') {
            Some(digits) => hex::decode(digits).ok(),
            None => {
                text.strip_prefix("rgb(")?.strip_suffix(')')?.split(',').map(|part| part.trim().parse().ok()).collect()
            }
        };
        channels?.try_into().ok().map(Self)
    }

    /// `hue` is in degrees; the others go from 0 to 1.
    fn from_hsl(hue: f64, saturation: f64, lightness: f64) -> Self {
        let reach = saturation * lightness.min(1.0 - lightness);
        Self([0.0, 8.0, 4.0].map(|phase: f64| {
            let position = (phase + hue / 30.0).rem_euclid(12.0);
            (255.0 * (lightness - reach * (position - 3.0).min(9.0 - position).clamp(-1.0, 1.0))).round() as u8
        }))
    }

    /// `part` of the way to `other`.
    pub(super) fn towards(self, other: Self, part: f64) -> Self {
        Self([0, 1, 2].map(|i| (f64::from(self.0[i]) * (1.0 - part) + f64::from(other.0[i]) * part).round() as u8))
    }

    pub(super) fn is_dark(self) -> bool {
        let [red, green, blue] = self.0.map(f64::from);
        0.3 * red + 0.6 * green + 0.1 * blue < 110.0
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{:06x}", u32::from_be_bytes([0, red, green, blue]))
    }
}

/// Colours that look related and are light enough for dark text.
#[derive(Clone, Copy)]
pub(super) struct Family {
    hues: (f64, f64),
    saturation: f64,
    lightness: f64,
}

impl Family {
    pub(super) const WARM: Self = Self { hues: (6.0, 46.0), saturation: 0.93, lightness: 0.66 };
    pub(super) const RED: Self = Self { hues: (-4.0, 8.0), saturation: 0.85, lightness: 0.72 };
    pub(super) const ORANGE: Self = Self { hues: (24.0, 34.0), saturation: 0.95, lightness: 0.63 };
    pub(super) const YELLOW: Self = Self { hues: (46.0, 55.0), saturation: 0.82, lightness: 0.64 };
    pub(super) const GREEN: Self = Self { hues: (95.0, 135.0), saturation: 0.5, lightness: 0.65 };
    pub(super) const AQUA: Self = Self { hues: (168.0, 188.0), saturation: 0.55, lightness: 0.66 };
    pub(super) const BLUE: Self = Self { hues: (204.0, 222.0), saturation: 0.8, lightness: 0.73 };
    pub(super) const PURPLE: Self = Self { hues: (275.0, 300.0), saturation: 0.58, lightness: 0.75 };

    /// The seed that gives the colour in the middle, for legends.
    pub(super) const TYPICAL: u64 = 0x8080 << 48;

    pub(super) fn of(language: Language) -> Self {
        let hue = f64::from(language.traits().hue);
        Self { hues: (hue - 7.0, hue + 7.0), saturation: 0.75, lightness: 0.8 }
    }

    pub(super) fn pick(self, seed: u64) -> Color {
        let [hue, shade, ..] = seed.to_be_bytes().map(|byte| f64::from(byte) / 255.0);
        let (first, last) = self.hues;
        Color::from_hsl(first + hue * (last - first), self.saturation, self.lightness + 0.1 * (shade - 0.5))
    }
}

/// The same on every run and in every release, which no library's hash promises. Its high bits are the well mixed ones.
pub(super) fn seed_of(name: &str) -> u64 {
    let mix = |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = name.as_bytes().as_chunks();
    let words = words.iter().map(|&word| u64::from_le_bytes(word));
    words.chain(rest.iter().map(|&byte| byte.into())).chain([0]).fold(1, mix)
}
