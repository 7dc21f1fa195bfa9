//! Chooses a function's colour from its name and kind.

use prof_model::{FrameKind, Language};
use std::collections::{BTreeMap, BTreeSet};

use super::color::{Color, Family, seed_of};
use crate::analysis::tree::Label;

/// `Kind` is our own; the others have the names and the meanings that they have in `flamegraph.pl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Palette {
    Hot,
    Kind,
    Mem,
    Io,
    Wakeup,
    Chain,
    Java,
    Js,
    Perl,
    Red,
    Green,
    Blue,
    Aqua,
    Yellow,
    Purple,
    Orange,
}

#[derive(Clone, Debug, Default)]
pub struct Colors {
    /// Without one, a wall-clock profile is coloured by state and any other is [`Palette::Hot`].
    pub palette: Option<Palette>,
    /// Mixed into every name, so that another salt gives other shades.
    pub salt: u64,
    /// Colours by name, which win over the palette. The names that were missing are added.
    pub remembered: Option<BTreeMap<String, Color>>,
}

const KINDS: [(FrameKind, &str, Family); 4] = [
    (FrameKind::User, "user", Family::ORANGE),
    (FrameKind::Inlined, "inlined", Family::YELLOW),
    (FrameKind::Kernel, "kernel", Family::BLUE),
    (FrameKind::Jit, "JIT", Family::GREEN),
];

impl Colors {
    pub(super) fn depend_on_kind(&self) -> bool {
        matches!(self.palette, Some(Palette::Kind | Palette::Java | Palette::Js | Palette::Perl))
    }

    pub(super) fn of(&mut self, label: &Label<'_>) -> Color {
        let color = match label.kind {
            FrameKind::Heading => return Color::HEADING,
            FrameKind::Marker => return Color::GREY,
            _ if matches!(&*label.name, "-" | "--") => return Color::GREY,
            _ => family(self.palette.unwrap_or(Palette::Hot), label).pick(seed_of(&label.name) ^ self.salt),
        };
        self.remembered.as_mut().map_or(color, |known| *known.entry(label.name.to_string()).or_insert(color))
    }

    pub(super) fn legend(&self, languages: &BTreeSet<Language>) -> Vec<(String, Color)> {
        let language = |name| {
            let others = [("C++", Family::YELLOW), ("other native", Family::RED), ("kernel", Family::ORANGE)];
            [(name, Family::GREEN), ("inlined", Family::AQUA)].into_iter().chain(others).collect()
        };
        let families: Vec<(&str, Family)> = match self.palette {
            Some(Palette::Kind) => (KINDS.into_iter())
                .map(|(_, meaning, family)| (meaning, family))
                .chain(languages.iter().map(|&language| (language.name(), Family::of(language))))
                .collect(),
            Some(Palette::Java) => language("Java"),
            Some(Palette::Js) => language("JavaScript"),
            Some(Palette::Perl) => language("Perl"),
            Some(Palette::Chain) => vec![("blocked", Family::BLUE), ("waker", Family::AQUA)],
            _ => Vec::new(),
        };
        families.into_iter().map(|(meaning, family)| (meaning.to_owned(), family.pick(Family::TYPICAL))).collect()
    }
}

fn family(palette: Palette, label: &Label<'_>) -> Family {
    let name = &*label.name;
    let language = |is_written_in_it: bool| match label.kind {
        FrameKind::Kernel => Family::ORANGE,
        FrameKind::Inlined => Family::AQUA,
        kind if kind == FrameKind::Jit || is_written_in_it => Family::GREEN,
        _ if name.contains("::") => Family::YELLOW,
        _ => Family::RED,
    };
    match palette {
        Palette::Hot => Family::WARM,
        Palette::Kind => match label.kind {
            FrameKind::Interpreted(language) => Family::of(language),
            own => KINDS.iter().find(|(kind, ..)| *kind == own).unwrap_or(&KINDS[0]).2,
        },
        Palette::Java => language(name.contains(":::") || is_in_java_package(name)),
        Palette::Js => language(name.contains(".js") || name.contains(".mjs") || name.starts_with("JS:")),
        Palette::Perl => language(name.contains("Perl") || name.contains(".pl") || name.contains(".pm")),
        Palette::Chain if name.ends_with("_[w]") => Family::AQUA,
        Palette::Io | Palette::Blue | Palette::Chain => Family::BLUE,
        Palette::Mem | Palette::Green => Family::GREEN,
        Palette::Wakeup | Palette::Aqua => Family::AQUA,
        Palette::Red => Family::RED,
        Palette::Yellow => Family::YELLOW,
        Palette::Purple => Family::PURPLE,
        Palette::Orange => Family::ORANGE,
    }
}

fn is_in_java_package(name: &str) -> bool {
    let top = name.trim_start_matches('L').split_once(['/', '.']).map(|(top, _)| top);
    matches!(top, Some("java" | "javax" | "jdk" | "sun" | "com" | "org" | "net" | "io"))
}
