//! The full name of the function that an entry stands for.

use std::collections::hash_map;
use std::sync::Arc;

use foldhash::HashMap;
use gimli::{AttributeValue, UnitOffset, constants as dw};

use super::reader::Reader;
use super::sections::Sections;
use super::unit::{ORIGIN, Unit};
use super::walk::walk;
use crate::error::{BinaryError, Result};
use crate::spelling::{is_mangled, spell_go_symbol, spell_plain, spell_symbol};

/// How many entries one name may be put together from. References can form a loop.
const MAX_ENTRIES: u32 = 64;
/// Of one unit.
const MAX_SCOPES: usize = 8 << 20;

/// The identity of a file's sections, and an offset in them.
type Key = (usize, usize);

fn key(sections: &Arc<Sections>, offset: usize) -> Key {
    (Arc::as_ptr(sections).addr(), offset)
}

#[derive(Clone, PartialEq)]
pub(super) struct Declaration {
    pub(super) name: Arc<str>,
    /// Line and column.
    pub(super) position: (u64, u64),
}

/// A namespace, type or function.
struct Scope {
    offset: UnitOffset,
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
    pub(super) fn declaration(
        &mut self,
        unit: &Arc<Unit>,
        function: UnitOffset,
        language: Option<gimli::DwLang>,
    ) -> Result<Declaration> {
        self.resolve(unit, function, dw::DW_TAG_subprogram, &mut Query { language, entries_left: MAX_ENTRIES })
    }

    fn resolve(
        &mut self,
        unit: &Arc<Unit>,
        offset: UnitOffset,
        tag: gimli::DwTag,
        query: &mut Query,
    ) -> Result<Declaration> {
        let key = key(&unit.sections, unit.offset.saturating_add(offset.0));
        if let Some(known) = self.declarations.get(&key) {
            return Ok(known.clone());
        }
        query.entries_left = query.entries_left.checked_sub(1).ok_or(BinaryError::Damaged)?;
        let entry = unit.parsed.entry(offset)?;
        let text = |name| entry.attr_value(name).map(|value| unit.text(value)).transpose();
        let linkage_name = text(dw::DW_AT_linkage_name)?.or(text(dw::DW_AT_MIPS_linkage_name)?);
        // In C a linkage name is an assembler label, such as glibc's `__GI_memcpy`.
        let mangled = linkage_name.as_deref().filter(|name| tag == dw::DW_TAG_subprogram && is_mangled(name));

        let number = |name| entry.attr(name).and_then(gimli::Attribute::udata_value).unwrap_or(0);
        let mut position = (number(dw::DW_AT_decl_line), number(dw::DW_AT_decl_column));
        let name = match (mangled, entry.attr_value(ORIGIN)) {
            (Some(mangled), _) => spell_symbol(mangled),
            (None, Some(origin)) => {
                let (unit, offset) = self.follow(unit, origin)?;
                let origin = self.resolve(&unit, offset, tag, query)?;
                position = if position.0 == 0 { origin.position } else { position };
                origin.name
            }
            (None, None) => {
                let own = text(dw::DW_AT_name)?.or(linkage_name);
                let own = own.as_deref().unwrap_or(unnamed(tag));
                if own.is_empty() && tag == dw::DW_TAG_subprogram {
                    return Err(BinaryError::Damaged);
                }
                match query.language {
                    Some(dw::DW_LANG_Go) => spell_go_symbol(own),
                    Some(language) if has_scopes(language) => self.qualify(unit, offset, own, query)?,
                    _ => spell_plain(own),
                }
            }
        };
        Ok(self.declarations.entry(key).or_insert(Declaration { name, position }).clone())
    }

    /// gcc gives no linkage name to lambdas and to what is static or in an anonymous namespace.
    fn qualify(&mut self, unit: &Arc<Unit>, offset: UnitOffset, own: &str, query: &mut Query) -> Result<Arc<str>> {
        let scopes = match self.scopes.entry(key(&unit.sections, unit.offset)) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(slot) => slot.insert(read_scopes(unit)?),
        };
        let index = scopes.binary_search_by_key(&offset, |scope| scope.offset).ok();
        let Some(parent) = index.and_then(|index| scopes[index].parent) else { return Ok(spell_plain(own)) };
        let Scope { offset, tag, ordinal, .. } = scopes[parent as usize];
        let outer = self.resolve(unit, offset, tag, query)?.name;
        // A lambda's type has no name. Its line would tell it apart too, but an edit above it would rename it.
        let outer = match outer.strip_suffix(unnamed(tag)) {
            Some(function) if own.starts_with("operator()") => format!("{function}{{lambda#{ordinal}}}").into(),
            _ => outer,
        };
        Ok(spell_plain(&format!("{outer}::{own}")))
    }

    /// The unit that a reference leads to, and the offset in it.
    fn follow(&mut self, from: &Arc<Unit>, to: AttributeValue<Reader>) -> Result<(Arc<Unit>, UnitOffset)> {
        let (sections, offset) = match (to, &from.sections.supplement) {
            (AttributeValue::UnitRef(offset), _) => return Ok((from.clone(), offset)),
            (AttributeValue::DebugInfoRef(offset), _) => (&from.sections, offset.0),
            (AttributeValue::DebugInfoRefSup(offset), Some(supplement)) => (supplement, offset.0),
            _ => return Err(BinaryError::Damaged),
        };
        let starts = sections.unit_offsets();
        let &start = starts[..starts.partition_point(|&start| start <= offset)].last().ok_or(BinaryError::Damaged)?;
        let unit = match self.units.entry(key(sections, start)) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(slot) => slot.insert(Unit::read(sections, start)?.keep()),
        };
        Ok((unit.clone(), UnitOffset(offset - start)))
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
    let mut open: Vec<(usize, u32)> = Vec::new();
    walk(unit, |entry| {
        while open.pop_if(|(depth, _)| *depth >= entry.depth).is_some() {}
        if matches!(
            entry.tag(),
            dw::DW_TAG_namespace
                | dw::DW_TAG_class_type
                | dw::DW_TAG_structure_type
                | dw::DW_TAG_union_type
                | dw::DW_TAG_enumeration_type
                | dw::DW_TAG_subprogram
        ) {
            let parent = open.last().map(|&(_, index)| index);
            open.push((entry.depth, scopes.len() as u32));
            if matches!(entry.tag(), dw::DW_TAG_class_type | dw::DW_TAG_structure_type)
                && entry.attribute(dw::DW_AT_name)?.is_none()
            {
                let number = |name| Ok::<_, BinaryError>(entry.attribute(name)?.and_then(|found| found.udata_value()));
                nameless.push((parent, (number(dw::DW_AT_decl_line)?, number(dw::DW_AT_decl_column)?), scopes.len()));
            }
            scopes.push(Scope { offset: entry.offset, tag: entry.tag(), parent, ordinal: 0 });
        }
        if scopes.len() > MAX_SCOPES { Err(BinaryError::TooLarge) } else { Ok(()) }
    })?;
    nameless.sort_unstable();
    for siblings in nameless.chunk_by(|a, b| a.0 == b.0) {
        (1..).zip(siblings).for_each(|(ordinal, &(_, _, index))| scopes[index].ordinal = ordinal);
    }
    scopes.shrink_to_fit();
    Ok(scopes)
}
