//! Colours that work on light and dark terminals alike, and what stands for them where there are none.
//!
//! Text keeps the terminal's own colours. Where a background is set, so is the text on it.

use prof_flame::outline::{Entry, Weights};
use prof_model::FrameKind;
use ratatui_core::style::{Color, Modifier, Style};

pub(super) const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub(super) const FAINT: Style = Style::new().add_modifier(Modifier::DIM);
pub(super) const CURSOR: Style = Style::new().add_modifier(Modifier::REVERSED);
pub(super) const HEADING: Style = STRONG.add_modifier(Modifier::UNDERLINED);

/// Of the 256, where themes leave all but the first 16 alone.
const BLACK: Color = Color::Indexed(16);
const WARM: &[u8] = &[209, 215, 216, 173, 210, 214, 180, 208];
const YELLOW: &[u8] = &[221, 222, 228, 229];
const BLUE: &[u8] = &[111, 117, 153, 110];
const GREEN: &[u8] = &[114, 150, 151, 108];
const GREY: &[u8] = &[250, 252];

#[derive(Clone, Copy)]
pub(super) struct Theme {
    pub has_colors: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    None,
    /// It lies above the zoomed box, and is wider than it looks.
    Caller,
    Match,
    Selected,
}

impl Theme {
    pub(super) fn warning(self) -> Style {
        if self.has_colors { on(220) } else { STRONG }
    }

    pub(super) fn strip(self, is_chosen: bool) -> Style {
        match (self.has_colors, is_chosen) {
            (true, true) => Style::new().fg(Color::Indexed(202)),
            (true, false) => Style::new().fg(Color::Indexed(245)),
            (false, true) => Style::new(),
            (false, false) => FAINT,
        }
    }

    /// Blue is the kernel, or in a profile with waits, a box that mostly waits.
    pub(super) fn of_box(self, entry: &Entry, [weight, waiting]: Weights, has_waits: bool, mark: Mark) -> Style {
        let family = match (self.has_colors, mark, entry.kind) {
            (false, Mark::None, _) => return Style::new(),
            (false, Mark::Caller, _) => return FAINT,
            (false, Mark::Match, _) => return HEADING,
            (false, Mark::Selected, _) => return CURSOR.patch(STRONG),
            (_, Mark::Selected, _) => return STRONG.fg(Color::Indexed(231)).bg(Color::Indexed(26)),
            (_, Mark::Match, _) => return on(213).patch(STRONG),
            (_, Mark::Caller, _) => return on(247),
            (.., FrameKind::Heading | FrameKind::Marker) => GREY,
            _ if has_waits => [WARM, BLUE][usize::from(2.0 * waiting > weight)],
            (.., FrameKind::Kernel) => BLUE,
            (.., FrameKind::Inlined) => YELLOW,
            (.., FrameKind::Jit | FrameKind::Interpreted(_)) => GREEN,
            _ => WARM,
        };
        let seed = entry.name.text.bytes().fold(0_usize, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
        on(family[seed % family.len()])
    }
}

fn on(background: u8) -> Style {
    Style::new().fg(BLACK).bg(Color::Indexed(background))
}
