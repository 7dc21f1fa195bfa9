//! The full name of the function that an entry stands for.

use std::collections::hash_map;
use std::sync::Arc;

use foldhash::HashMap;
use gimli::constants as dw;

use super::entry::{Reference, Text};
use super::ranges::MAX_RANGES;
use super::sections::Sections;
use super::unit::Unit;
use crate::error::{BinaryError, Result};
use crate::spelling::{is_mangled, spell_go_symbol, spell_plain, spell_symbol};

/// How many entries one name may be put together from. References can form a loop.
const MAX_ENTRIES: u32 = 64;

/// The identity of a file's sections, and an offset in them.
type Key = (usize, u64);

fn key(sections: &Arc<Sections>, offset: u64) -> Key {
    (Arc::as_ptr(sections).addr(), offset)
}

#[derive(Clone)]
pub(super) struct Declaration {
    pub(super) name: Arc<str>,
    /// Line and column.
    pub(super) position: (u64, u64),
}

/// A namespace, type or function.
struct Scope {
    offset: u64,
    tag: gimli::DwTag,
    parent: Option<u32>,
    /// Of a class without a name: its place among those of its parent, from 1, in the order of the source.
    ordinal: u32,
}

#[derive(Default)]
pub(super) struct Namer {
    /// The units that references led to.
    units: HashMap<Key, Arc<Unit>>,
    scopes: HashMap<Key, Vec<Scope>>,
    declarations: HashMap<Key, Declaration>,
}

/// The state of putting one name together.
struct Query {
    /// Of the unit with the code: those that dwz makes state none.
    language: Option<gimli::DwLang>,
    entries_left: u32,
}

impl Namer {
    pub(super) fn declaration(&mut self, unit: &Arc<Unit>, function: Reference) -> Result<Declaration> {
        let mut query = Query { language: unit.root.language, entries_left: MAX_ENTRIES };
        self.resolve(unit, function, dw::DW_TAG_subprogram, &mut query)
    }

    fn resolve(
        &mut self,
        from: &Arc<Unit>,
        to: Reference,
        tag: gimli::DwTag,
        query: &mut Query,
    ) -> Result<Declaration> {
        let (unit, offset) = self.follow(from, to)?;
        let key = key(&unit.sections, unit.offset.saturating_add(offset));
        if let Some(known) = self.declarations.get(&key) {
            return Ok(known.clone());
        }
        query.entries_left = query.entries_left.checked_sub(1).ok_or(BinaryError::Damaged)?;
        let entry = unit.entry(offset)?;
        let text = |text: &Option<Text>| text.as_ref().map(|text| unit.text(text)).transpose();
        // In C a linkage name is an assembler label, such as glibc's `__GI_memcpy`.
        let mangled = text(&entry.linkage_name)?.filter(|name| tag == dw::DW_TAG_subprogram && is_mangled(name));

        let mut position = entry.declared_at;
        let name = match (mangled, entry.origin) {
            (Some(mangled), _) => spell_symbol(&mangled),
            (None, Some(origin)) => {
                let origin = self.resolve(&unit, origin, tag, query)?;
                position = if position.0 == 0 { origin.position } else { position };
                origin.name
            }
            (None, None) => {
                let own = text(&entry.name)?.or(text(&entry.linkage_name)?);
                let own = own.as_deref().unwrap_or(unnamed(tag));
                match query.language {
                    Some(dw::DW_LANG_Go) => spell_go_symbol(own),
                    Some(language) if has_scopes(language) => self.qualify(&unit, offset, own, query)?,
                    _ => spell_plain(own),
                }
            }
        };
        Ok(self.declarations.entry(key).or_insert(Declaration { name, position }).clone())
    }

    /// gcc gives no linkage name to lambdas and to what is static or in an anonymous namespace.
    fn qualify(&mut self, unit: &Arc<Unit>, offset: u64, own: &str, query: &mut Query) -> Result<Arc<str>> {
        let scopes = match self.scopes.entry(key(&unit.sections, unit.offset)) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(slot) => slot.insert(read_scopes(unit)?),
        };
        let index = scopes.binary_search_by_key(&offset, |scope| scope.offset).ok();
        let Some(parent) = index.and_then(|index| scopes[index].parent) else { return Ok(spell_plain(own)) };
        let Scope { offset, tag, ordinal, .. } = scopes[parent as usize];
        let outer = self.resolve(unit, Reference::Unit(offset), tag, query)?.name;
        // A lambda's type has no name. Its line would tell it apart too, but an edit above it would rename it.
        let outer = match outer.strip_suffix(unnamed(tag)) {
            Some(function) if own.starts_with("operator()") => format!("{function}{{lambda#{ordinal}}}").into(),
            _ => outer,
        };
        Ok(spell_plain(&format!("{outer}::{own}")))
    }

    /// The unit that a reference leads to, and the offset in it.
    fn follow(&mut self, from: &Arc<Unit>, to: Reference) -> Result<(Arc<Unit>, u64)> {
        let (sections, offset) = match to {
            Reference::Unit(offset) => return Ok((from.clone(), offset)),
            Reference::File(offset) => (&from.sections, offset),
            Reference::Supplement(offset) => (from.sections.supplement.as_ref().ok_or(BinaryError::Damaged)?, offset),
        };
        let starts = sections.unit_offsets();
        let &start = starts[..starts.partition_point(|&start| start <= offset)].last().ok_or(BinaryError::Damaged)?;
        let unit = match self.units.entry(key(sections, start)) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(slot) => slot.insert(Arc::new(Unit::read(sections, start)?)),
        };
        Ok((unit.clone(), offset - start))
    }
}

fn has_scopes(language: gimli::DwLang) -> bool {
    matches!(
        language,
        dw::DW_LANG_C_plus_plus
            | dw::DW_LANG_C_plus_plus_03
            | dw::DW_LANG_C_plus_plus_11
            | dw::DW_LANG_C_plus_plus_14
            | dw::DW_LANG_C_plus_plus_17
            | dw::DW_LANG_C_plus_plus_20
            | dw::DW_LANG_Rust
    )
}

fn unnamed(tag: gimli::DwTag) -> &'static str {
    match tag {
        dw::DW_TAG_namespace => "(anonymous namespace)",
        dw::DW_TAG_subprogram => "{unnamed function}",
        _ => "{unnamed type}",
    }
}

fn read_scopes(unit: &Unit) -> Result<Vec<Scope>> {
    let mut scopes = Vec::new();
    let mut nameless = Vec::new();
    let mut open: Vec<(isize, u32)> = Vec::new();
    unit.walk(unit.all_entries(), |cursor| {
        while open.pop_if(|(depth, _)| *depth >= cursor.depth).is_some() {}
        if matches!(
            cursor.tag,
            dw::DW_TAG_namespace
                | dw::DW_TAG_class_type
                | dw::DW_TAG_structure_type
                | dw::DW_TAG_union_type
                | dw::DW_TAG_enumeration_type
                | dw::DW_TAG_subprogram
        ) {
            let parent = open.last().map(|&(_, index)| index);
            open.push((cursor.depth, scopes.len() as u32));
            if matches!(cursor.tag, dw::DW_TAG_class_type | dw::DW_TAG_structure_type) && !cursor.has_name() {
                nameless.push((parent, cursor.read()?.declared_at, scopes.len()));
            }
            scopes.push(Scope { offset: cursor.offset, tag: cursor.tag, parent, ordinal: 0 });
        }
        if scopes.len() > MAX_RANGES { Err(BinaryError::TooLarge) } else { Ok(()) }
    })?;
    nameless.sort_unstable();
    for siblings in nameless.chunk_by(|a, b| a.0 == b.0) {
        (1..).zip(siblings).for_each(|(ordinal, &(_, _, index))| scopes[index].ordinal = ordinal);
    }
    scopes.shrink_to_fit();
    Ok(scopes)
}
