//! The scripts, functions and code of one process, as far as samples have described them.

use std::cell::OnceCell;
use std::num::NonZeroU32;

use foldhash::HashMap;
use prof_model::{Language, Profile, Symbol};

use super::layout::Version;
use super::parts::{Code, Description, Function, Key, Script, Site, Tier};
use super::positions::{Position, bytecode_at, position_at};
use super::source::Outline;
use super::{Node, maglev};
use crate::Memory;

/// What is in use is described again every nine seconds, so what has not been for this long can go.
const LIFETIME: u64 = 20_000_000_000;
/// Far above what V8 inlines. It ends a table that leads round in a circle.
const DEEPEST_INLINING: usize = 256;

/// Each entry has the time at which it was last described.
#[derive(Default)]
pub(super) struct Catalog {
    scripts: HashMap<Key, (u64, Source)>,
    functions: HashMap<Key, (u64, Function)>,
    codes: HashMap<Key, (u64, Box<Code>)>,
    swept: u64,
}

struct Source {
    script: Script,
    outline: OnceCell<Outline>,
}

/// A function, and a place in its script's source.
pub(super) type Place = (Key, Option<u32>);

impl Catalog {
    pub(super) fn learn(&mut self, time: u64, description: Description) {
        match description {
            Description::Script(key, script, outline) => {
                let known = self.scripts.remove(&key).filter(|(_, known)| known.script.source.1 == script.source.1);
                let outline = outline.or_else(|| known?.1.outline.into_inner());
                let outline = outline.map(OnceCell::from).unwrap_or_default();
                self.scripts.insert(key, (time, Source { script, outline }));
            }
            Description::Function(key, function) => drop(self.functions.insert(key, (time, function))),
            Description::Code(key, code) => drop(self.codes.insert(key, (time, code))),
        }
    }

    /// Says whether it was time to.
    pub(super) fn sweep(&mut self, now: u64) -> bool {
        let is_recent = |time: u64| now.saturating_sub(time) < LIFETIME;
        if is_recent(self.swept) {
            return false;
        }
        self.scripts.retain(|_, (time, _)| is_recent(*time));
        self.functions.retain(|_, (time, _)| is_recent(*time));
        self.codes.retain(|_, (time, _)| is_recent(*time));
        self.swept = now;
        true
    }

    /// Whether a later sample could tell no more about a site.
    pub(super) fn knows_all_of(&self, site: Site, places: &[Place]) -> bool {
        let source = |key| self.scripts.get(&self.functions.get(key)?.1.script);
        (site.code.0 == 0 || self.codes.contains_key(&site.code))
            && places.iter().all(|(key, _)| source(key).is_some_and(|(_, source)| source.outline.get().is_some()))
    }

    /// The site's function, and then those that are inlined there.
    pub(super) fn places(&self, site: Site, node: &Node) -> Vec<Place> {
        let code = self.codes.get(&site.code).map(|(_, code)| &**code);
        // A return address may already belong to the next line.
        let inside = site.offset.saturating_sub((!site.is_leaf).into());
        let version = node.version;
        let places = match site.tier {
            Tier::Interpreted => Some(vec![self.in_bytecode(site.function, site.offset, version)]),
            Tier::Baseline => code
                .and_then(|code| bytecode_at(&code.positions, &code.bytecode, node.bytecode_sizes(), inside))
                .map(|offset| vec![self.in_bytecode(site.function, offset, version)]),
            Tier::Maglev if !version.maglev_has_positions => {
                code.filter(|_| !site.is_leaf).and_then(|code| self.by_translation(site, code, version))
            }
            Tier::Maglev | Tier::TurboFan => code.and_then(|code| by_positions(site.function, code, inside, version)),
            Tier::Unplaced | Tier::RegExp | Tier::Wasm => None,
        };
        places.filter(|places| !places.is_empty()).unwrap_or_else(|| vec![(site.function, None)])
    }

    fn in_bytecode(&self, key: Key, offset: i32, version: &Version) -> Place {
        let position = |(_, it): &(u64, Function)| position_at(&it.positions, version.position_flags, offset);
        (key, self.functions.get(&key).and_then(position).and_then(Position::in_source))
    }

    fn by_translation(&self, site: Site, code: &Code, version: &Version) -> Option<Vec<Place>> {
        let calls = maglev::calls(code, version, site.offset)?;
        let &(own_literal, _) = calls.first()?;
        let function = |literal| match literal == own_literal {
            true => Some(site.function),
            false => inlined(code, literal),
        };
        Some(
            calls
                .into_iter()
                .filter_map(|(literal, offset)| Some(self.in_bytecode(function(literal)?, offset, version)))
                .collect(),
        )
    }

    pub(super) fn symbol(&self, (key, position): Place, memory: &dyn Memory, profile: &mut Profile) -> Option<Symbol> {
        let (_, function) = self.functions.get(&key)?;
        let (_, Source { script, outline }) = self.scripts.get(&function.script)?;
        // A read that fails is tried again, since a process is opened only once it has generated code.
        let outline =
            outline.get().or_else(|| Outline::read(memory, script.source).map(|it| outline.get_or_init(|| it)));
        let line = |position| {
            let line = if position == 0 { 1 } else { outline?.line(position) };
            line.checked_add_signed(script.line_offset).filter(|&line| line > 0)
        };
        let (start_line, path) = (line(function.start), path_of(script.name.as_deref()));
        let name = match (function.name.as_str(), start_line) {
            ("", Some(line)) => &format!("<anonymous:{line}>"),
            ("", None) => "<anonymous>",
            (name, _) => &as_member(name, outline.and_then(|it| it.classes.at(function.start))),
        };
        let name = match path.starts_with("node:") {
            true => format!("{name} ({path})"),
            false => Language::JavaScript.spell(name, &path),
        };
        let (file, start_line) = (Some(profile.intern(&path)), start_line.and_then(NonZeroU32::new));
        Some(Symbol { file, line: position.and_then(line), start_line, ..Symbol::named(profile.intern(&name)) })
    }
}

/// A constructor has the name of its class, and a name that V8 inferred may have that in it.
fn as_member(name: &str, class: Option<&str>) -> String {
    match class {
        Some(class) if class != name && !name.contains('.') => format!("{class}.{name}"),
        _ => name.to_owned(),
    }
}

fn by_positions(own: Key, code: &Code, offset: i32, version: &Version) -> Option<Vec<Place>> {
    let mut position = position_at(&code.positions, version.position_flags, offset).filter(|_| offset < code.exits)?;
    let mut places = Vec::new();
    for _ in 0..DEEPEST_INLINING {
        let Some((literal, call)) = position.inlining(&code.inlinings)? else {
            places.push((own, position.in_source()));
            places.reverse();
            return Some(places);
        };
        places.extend(literal.map_or(Some(own), |literal| inlined(code, literal)).map(|it| (it, position.in_source())));
        position = call;
    }
    None
}

/// Gives `None` for a builtin, and a key that leads nowhere for what is not known.
fn inlined(code: &Code, literal: u32) -> Option<Key> {
    code.inlined.iter().find(|&&(index, _)| index == literal).map_or(Some(Key::default()), |&(_, key)| key)
}

/// A module is named by a URL, which may be its whole source.
fn path_of(name: Option<&str>) -> String {
    let Some(name) = name else { return "<unknown>".to_owned() };
    if let Some(url) = name.strip_prefix("file://") {
        let path = url.split(['?', '#']).next().unwrap_or(url);
        return percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned();
    }
    match name {
        "" => "<eval>",
        _ if name.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")) => "<data URL>",
        _ => name,
    }
    .to_owned()
}
