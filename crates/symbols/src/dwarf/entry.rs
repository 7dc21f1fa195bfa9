//! The few attributes of a debugging entry that a profiler needs.

use gimli::{Abbreviation, AttributeValue, EntriesRaw, constants as dw};

use super::Slice;

/// A string, or where it is.
#[derive(Clone)]
pub(super) enum Text {
    Inline(String),
    Offset(u64),
    LineOffset(u64),
    SupplementOffset(u64),
    Index(u64),
}

/// Another entry, by what its offset counts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reference {
    Unit(u64),
    File(u64),
    Supplement(u64),
}

#[derive(Clone, Copy)]
pub(super) enum Address {
    Direct(u64),
    Index(usize),
    /// From the start of the same code.
    Relative(u64),
}

#[derive(Clone, Copy)]
pub(super) enum RangeList {
    Offset(usize),
    Index(usize),
}

#[derive(Clone, Default)]
pub(super) struct Entry {
    pub(super) name: Option<Text>,
    pub(super) linkage_name: Option<Text>,
    /// The entry that this one is an instance or the definition of, and that has the rest.
    pub(super) origin: Option<Reference>,
    pub(super) low: Option<Address>,
    pub(super) high: Option<Address>,
    pub(super) ranges: Option<RangeList>,
    pub(super) call_file: Option<u64>,
    /// Line and column.
    pub(super) called_at: (u64, u64),
    pub(super) declared_at: (u64, u64),
    pub(super) is_external: bool,

    // Only the root of a unit has these.
    pub(super) language: Option<gimli::DwLang>,
    pub(super) folder: Option<Text>,
    pub(super) line_program: Option<u64>,
    pub(super) split_name: Option<Text>,
    pub(super) split_id: Option<u64>,
    pub(super) address_base: Option<usize>,
    pub(super) range_base: Option<usize>,
    pub(super) string_base: Option<u64>,
}

impl Entry {
    /// Reads the attributes that follow `abbreviation`.
    pub(super) fn read(entries: &mut EntriesRaw<'_, Slice<'_>>, abbreviation: &Abbreviation) -> gimli::Result<Self> {
        let mut entry = Self::default();
        for specification in abbreviation.attributes() {
            let attribute = entries.read_attribute(*specification)?;
            let number = || attribute.udata_value().unwrap_or(0);
            match (attribute.name(), attribute.value()) {
                (dw::DW_AT_name, value) => entry.name = Text::of(value),
                (dw::DW_AT_linkage_name | dw::DW_AT_MIPS_linkage_name, value) => entry.linkage_name = Text::of(value),
                (dw::DW_AT_abstract_origin | dw::DW_AT_specification, value) => entry.origin = Reference::of(value),
                (dw::DW_AT_low_pc, value) => entry.low = Address::of(value),
                (dw::DW_AT_high_pc, value) => entry.high = Address::of(value),
                (_, AttributeValue::RangeListsRef(offset)) => entry.ranges = Some(RangeList::Offset(offset.0)),
                (_, AttributeValue::DebugRngListsIndex(index)) => entry.ranges = Some(RangeList::Index(index.0)),
                (dw::DW_AT_call_file, AttributeValue::FileIndex(index)) => entry.call_file = Some(index),
                (dw::DW_AT_call_line, _) => entry.called_at.0 = number(),
                (dw::DW_AT_call_column, _) => entry.called_at.1 = number(),
                (dw::DW_AT_decl_line, _) => entry.declared_at.0 = number(),
                (dw::DW_AT_decl_column, _) => entry.declared_at.1 = number(),
                (dw::DW_AT_external, AttributeValue::Flag(flag)) => entry.is_external = flag,
                (dw::DW_AT_comp_dir, value) => entry.folder = Text::of(value),
                (dw::DW_AT_dwo_name | dw::DW_AT_GNU_dwo_name, value) => entry.split_name = Text::of(value),
                (_, AttributeValue::Language(language)) => entry.language = Some(language),
                (_, AttributeValue::DebugLineRef(offset)) => entry.line_program = Some(offset.0 as u64),
                (_, AttributeValue::DwoId(id)) => entry.split_id = Some(id.0),
                (_, AttributeValue::DebugAddrBase(base)) => entry.address_base = Some(base.0),
                (_, AttributeValue::DebugRngListsBase(base)) => entry.range_base = Some(base.0),
                (_, AttributeValue::DebugStrOffsetsBase(base)) => entry.string_base = Some(base.0 as u64),
                _ => {}
            }
        }
        Ok(entry)
    }
}

impl Text {
    pub(super) fn of(value: AttributeValue<Slice<'_>>) -> Option<Self> {
        Some(match value {
            AttributeValue::String(text) => Self::Inline(text.to_string_lossy().into_owned()),
            AttributeValue::DebugStrRef(offset) => Self::Offset(offset.0 as u64),
            AttributeValue::DebugLineStrRef(offset) => Self::LineOffset(offset.0 as u64),
            AttributeValue::DebugStrRefSup(offset) => Self::SupplementOffset(offset.0 as u64),
            AttributeValue::DebugStrOffsetsIndex(index) => Self::Index(index.0 as u64),
            _ => return None,
        })
    }
}

impl Reference {
    fn of(value: AttributeValue<Slice<'_>>) -> Option<Self> {
        Some(match value {
            AttributeValue::UnitRef(offset) => Self::Unit(offset.0 as u64),
            AttributeValue::DebugInfoRef(offset) => Self::File(offset.0 as u64),
            AttributeValue::DebugInfoRefSup(offset) => Self::Supplement(offset.0 as u64),
            _ => return None,
        })
    }
}

impl Address {
    fn of(value: AttributeValue<Slice<'_>>) -> Option<Self> {
        Some(match value {
            AttributeValue::Addr(address) => Self::Direct(address),
            AttributeValue::DebugAddrIndex(index) => Self::Index(index.0),
            AttributeValue::Udata(size) => Self::Relative(size),
            _ => return None,
        })
    }
}
