//! Inlined functions and source lines, from DWARF.
//!
//! A profile touches a small part of a program, so a unit is read when an address first falls in it, and a
//! function likewise. The addr2line crate instead parses the start of every unit up front, needs all sections
//! in memory, and recurses as deep as a file tells it to.

mod entry;
mod functions;
mod lines;
mod naming;
mod ranges;
mod sections;
mod split;
mod unit;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::functions::Functions;
use self::lines::Lines;
use self::naming::Namer;
use self::ranges::RangeMap;
use self::sections::Sections;
use self::split::SplitUnits;
use self::unit::Unit;
use crate::error::Result;
use crate::search::SplitFiles;
use crate::{Binary, Name};

pub(crate) type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

pub(crate) struct Dwarf {
    sections: Arc<Sections>,
    code_start: u64,
    /// The offset of the unit that has each address.
    unit_ranges: RangeMap<u64>,
    /// The units in `.debug_aranges`, until an address that none of them has makes us read the others.
    listed: Option<HashSet<u64>>,
    /// `None` for a damaged unit.
    units: HashMap<u64, Option<CodeUnit>>,
    split: SplitUnits,
    namer: Namer,
}

/// A unit that an address fell in.
struct CodeUnit {
    /// The unit with the line table.
    linked: Arc<Unit>,
    /// The unit with the functions: another one only in split DWARF.
    full: Arc<Unit>,
    functions: Functions,
    lines: Lines,
}

impl Dwarf {
    pub(crate) fn open(file: &Binary, supplement: Option<&Binary>, split: SplitFiles) -> Result<Self> {
        let mut sections = Sections::read(file, "")?;
        sections.supplement = supplement.map(|file| Sections::read(file, "")).transpose()?.map(Arc::new);
        let code_start = file.code_start();
        let mut unit_ranges = RangeMap::new(code_start);
        let mut listed = HashSet::default();
        let aranges = file.section_extent(".debug_aranges")?.load()?;
        let mut headers = gimli::DebugAranges::new(&aranges, gimli::LittleEndian).headers();
        // What a damaged list leaves out is found like what a compiler left out.
        while let Ok(Some(header)) = headers.next() {
            let unit = header.debug_info_offset().0 as u64;
            listed.insert(unit);
            for entry in header.entries().flatten() {
                unit_ranges.add(entry.range().begin..entry.range().end, unit)?;
            }
        }
        unit_ranges.sort();
        Ok(Self {
            sections: Arc::new(sections),
            code_start,
            unit_ranges,
            listed: Some(listed),
            units: HashMap::default(),
            split: SplitUnits::new(split),
            namer: Namer::default(),
        })
    }

    /// The function at an address, called `symbol` if that is given, then those inlined into it.
    pub(crate) fn frames(&mut self, address: u64, symbol: Option<Arc<str>>) -> Result<Vec<Name>> {
        let Some(offset) = self.unit_at(address)? else { return Ok(Vec::new()) };
        if !self.units.contains_key(&offset) {
            self.units.insert(offset, None);
            let unit = self.read_unit(offset)?;
            self.units.insert(offset, Some(unit));
        }
        let Some(Some(CodeUnit { linked, full, functions, lines })) = self.units.get_mut(&offset) else {
            return Ok(Vec::new());
        };
        let located = |function, file: Option<u64>, line: u64| Name {
            function,
            file: file.and_then(|file| lines.path(linked, file)),
            line: line.try_into().ok().filter(|&line| line != 0),
        };

        let mut frames = Vec::new();
        let mut current = symbol;
        if let Some((function, calls)) = functions.at(full, address)? {
            let mut caller = self.namer.declaration(full, function)?.name;
            let mut shown = current.unwrap_or_else(|| caller.clone());
            for call in calls {
                let callee = self.namer.declaration(full, call.callee)?;
                // gcc splits a function in two and inlines one half into the other, as a call from the
                // function's own name. The source has no such call.
                if callee.name == caller && callee.position == call.position {
                    continue;
                }
                frames.push(located(shown, call.file, call.position.0));
                (caller, shown) = (callee.name.clone(), callee.name);
            }
            current = Some(shown);
        }
        let (file, line) = lines.at(address).unzip();
        frames.extend(current.map(|function| located(function, file, line.unwrap_or(0))));
        Ok(frames)
    }

    fn unit_at(&mut self, address: u64) -> Result<Option<u64>> {
        if self.unit_ranges.get(address).is_none()
            && let Some(listed) = self.listed.take()
        {
            let mut outcome = Ok(());
            for offset in self.sections.search_units() {
                let added = offset.and_then(|offset| {
                    if listed.contains(&offset) {
                        return Ok(());
                    }
                    let unit = Unit::read(&self.sections, offset)?;
                    unit.code_of(&unit.root, |range| self.unit_ranges.add(range, offset))
                });
                outcome = outcome.and(added);
            }
            self.unit_ranges.sort();
            outcome?;
        }
        Ok(self.unit_ranges.get(address).copied())
    }

    fn read_unit(&mut self, offset: u64) -> Result<CodeUnit> {
        let linked = Arc::new(Unit::read(&self.sections, offset)?);
        let full = self.split.find(&linked).map_or_else(|| linked.clone(), Arc::new);
        let functions = Functions::read(&full, self.code_start)?;
        Ok(CodeUnit { lines: Lines::read(&linked, self.code_start)?, linked, full, functions })
    }
}
