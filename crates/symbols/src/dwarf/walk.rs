//! A quick pass over the entries of a unit, without recursion however deep they nest.

use gimli::{Abbreviation, Attribute, DwAt, EntriesRaw, LittleEndian, Reader as _, UnitOffset};

use super::unit::Unit;
use crate::error::{BinaryError, Result};

/// How much of a unit may follow its last entry.
const MAX_PADDING: usize = 8;

pub(super) type Slice<'a> = gimli::EndianSlice<'a, LittleEndian>;

pub(super) struct Entry<'a> {
    pub(super) offset: UnitOffset,
    pub(super) depth: usize,
    abbreviation: &'a Abbreviation,
    unit: &'a Unit,
    /// The rest of the unit, from its first attribute on.
    rest: Slice<'a>,
}

impl<'a> Entry<'a> {
    pub(super) fn tag(&self) -> gimli::DwTag {
        self.abbreviation.tag()
    }

    pub(super) fn attribute(&self, name: DwAt) -> Result<Option<Attribute<Slice<'a>>>> {
        let all = self.abbreviation.attributes();
        let Some(index) = all.iter().position(|attribute| attribute.name() == name) else { return Ok(None) };
        Ok(Some(self.after(index)?.read_attribute(all[index])?))
    }

    /// What follows the first `count` attributes. Its offsets count from the first.
    fn after(&self, count: usize) -> Result<EntriesRaw<'a, Slice<'a>>> {
        let unit = &self.unit.parsed;
        let mut rest = EntriesRaw::new(self.rest, unit.encoding(), &unit.abbreviations, UnitOffset(0));
        rest.skip_attributes(&self.abbreviation.attributes()[..count])?;
        Ok(rest)
    }
}

pub(super) fn walk(unit: &Unit, mut visit: impl FnMut(&Entry<'_>) -> Result<()>) -> Result<()> {
    let gimli::Unit { header, abbreviations, .. } = &unit.parsed;
    // Most kinds of entry have one size, and stepping over them at once halves the time.
    let size_of = |kind: &Abbreviation| kind.attributes().iter().map(|attribute| attribute.size(header)).sum();
    let sizes: Vec<Option<usize>> = (1..).map_while(|code| abbreviations.get(code)).map(size_of).collect();

    let bytes = unit.sections.unit_bytes(unit.offset)?.load()?;
    let (mut rest, mut depth) = (Slice::new(&bytes, LittleEndian), 0_usize);
    rest.skip(header.root_offset().0)?;
    while !rest.is_empty() {
        let offset = UnitOffset(bytes.len() - rest.len());
        let code = rest.read_uleb128()?;
        if code == 0 {
            depth = depth.saturating_sub(1);
            // Zeros close every entry that is open, so a stretch of them looks like the end of the unit.
            if depth == 0 && rest.len() > MAX_PADDING {
                return Err(BinaryError::Damaged);
            }
            continue;
        }
        let abbreviation = abbreviations.get(code).ok_or(BinaryError::Damaged)?;
        let entry = Entry { offset, depth, abbreviation, unit, rest };
        visit(&entry)?;
        rest.skip(match sizes.get(code as usize - 1) {
            Some(&Some(size)) => size,
            _ => entry.after(abbreviation.attributes().len())?.next_offset().0,
        })?;
        depth += usize::from(abbreviation.has_children());
    }
    Ok(())
}
