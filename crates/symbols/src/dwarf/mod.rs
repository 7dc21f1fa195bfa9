//! Inlined functions and source lines, from DWARF, by addr2line.
//!
//! A profile touches a small part of a program, while addr2line prepares every unit that it is given. So it is given
//! one unit at a time, when an address first falls in it.
//!
//! | Where | What |
//! |---|---|
//! | [`reader`], [`sections`] | Sections, read in pieces |
//! | [`index`], [`unit`], [`split`] | From an address to its unit |
//! | [`walk`], [`limits`] | What a unit must keep to |
//! | [`naming`] | Full names, which addr2line has only for functions with a linkage name |

mod index;
mod limits;
mod naming;
mod reader;
mod sections;
mod split;
mod unit;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use addr2line::{Context, Location, LookupContinuation, LookupResult};
use foldhash::HashMap;
use gimli::{AttributeValue, DwarfFileType};

use self::index::UnitIndex;
use self::naming::Namer;
use self::reader::Reader;
use self::sections::Sections;
use self::split::SplitUnits;
use self::unit::Unit;
use crate::cache::Cache;
use crate::error::Result;
use crate::search::SplitFiles;
use crate::{Binary, Name};

pub(crate) struct Dwarf {
    sections: Arc<Sections>,
    index: UnitIndex,
    /// By offset; `None` for a damaged one.
    units: HashMap<usize, Option<CodeUnit>>,
    split: SplitUnits,
    /// The rest of a split unit was not found, so it has lines but no inlined functions.
    pub(crate) lacks_split_unit: bool,
    namer: Namer,
    /// Source files, as addr2line spells them and as we do.
    paths: HashMap<Box<str>, Arc<str>>,
}

/// A unit that an address fell in.
struct CodeUnit {
    /// Never locked: this only lets threads share a [`BinaryNames`](crate::BinaryNames).
    context: Mutex<Context<Reader>>,
    /// What a skeleton leaves out, until addr2line asks for it.
    split: Option<Arc<gimli::Dwarf<Reader>>>,
    /// The unit with the functions.
    entries: Arc<Unit>,
    language: Option<gimli::DwLang>,
}

impl Dwarf {
    pub(crate) fn open(
        file: &Binary,
        supplement: Option<&Binary>,
        split: SplitFiles,
        cache: Option<&Cache>,
    ) -> Result<Self> {
        let mut sections = Sections::read(file, DwarfFileType::Main, cache)?;
        sections.supplement =
            supplement.map(|file| Sections::read(file, DwarfFileType::Main, cache)).transpose()?.map(Arc::new);
        Ok(Self {
            sections: Arc::new(sections),
            index: UnitIndex::read(file)?,
            units: HashMap::default(),
            split: SplitUnits::new(split),
            lacks_split_unit: false,
            namer: Namer::default(),
            paths: HashMap::default(),
        })
    }

    /// The function at an address, called `symbol` if that is given, then those inlined into it.
    pub(crate) fn frames(&mut self, address: u64, symbol: Option<Arc<str>>) -> Result<Vec<Name>> {
        let Some(offset) = self.index.unit_at(address, &self.sections)? else { return Ok(Vec::new()) };
        if !self.units.contains_key(&offset) {
            self.units.insert(offset, None);
            let unit = self.read_unit(offset)?;
            self.units.insert(offset, Some(unit));
        }
        let Some(Some(unit)) = self.units.get_mut(&offset) else { return Ok(Vec::new()) };
        let context = unit.context.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut lookup = context.find_frames(address);
        let mut found = loop {
            match lookup {
                LookupResult::Output(found) => break found?,
                LookupResult::Load { continuation, .. } => lookup = continuation.resume(unit.split.take()),
            }
        };
        let mut innermost_first = Vec::new();
        while let Some(frame) = found.next()? {
            innermost_first.push(frame);
        }

        let mut frames: Vec<Name> = Vec::new();
        let (mut caller, is_go) = (None, unit.language == Some(gimli::DW_LANG_Go));
        for frame in innermost_first.into_iter().rev() {
            let declared = frame.dw_die_offset.map(|entry| self.namer.declaration(&unit.entries, entry, unit.language));
            let declared = declared.transpose()?;
            let Location { file, line, column } =
                frame.location.unwrap_or(Location { file: None, line: None, column: None });
            let name = declared.as_ref().map(|declared| declared.name.clone());
            let function = match caller {
                None => symbol.clone().or(name.clone()),
                // gcc splits a function in two and inlines one half into the other, as a call from the
                // function's own name. The source has no such call. Go splits none, and has no columns to tell that
                // from a recursion on one line.
                Some(call) if !is_go && Some(&call) == declared.as_ref() => frames.pop().map(|half| half.function),
                Some(_) => name.clone(),
            };
            let position = (line.unwrap_or(0).into(), column.unwrap_or(0).into());
            caller = name.map(|name| naming::Declaration { name, position });
            let file = file.filter(|file| !file.is_empty()).map(|file| tidy_path(&mut self.paths, file));
            let start_line = declared.and_then(|declared| u32::try_from(declared.position.0).ok()?.try_into().ok());
            frames.extend(function.map(|function| Name { function, file, line, start_line }));
        }
        Ok(frames)
    }

    /// Reads every unit, or as many as a search has time for, and keeps none.
    pub(crate) fn check(&mut self) -> Result<()> {
        let sections = self.sections.clone();
        sections.search_units().map_while(Result::ok).try_for_each(|offset| self.read_unit(offset).map(drop))
    }

    fn read_unit(&mut self, offset: usize) -> Result<CodeUnit> {
        let linked = Unit::read(&self.sections, offset)?;
        let split = self.split.find(&linked);
        self.lacks_split_unit |= linked.parsed.dwo_id.is_some() && split.is_none();
        limits::check_lines(&linked)?;
        [&linked].into_iter().chain(&split).try_for_each(limits::check_entries)?;

        let context = Context::from_arc_dwarf(linked.dwarf.clone())?;
        let (split, entries) = (split.as_ref().map(|unit| unit.dwarf.clone()), split.unwrap_or(linked).keep());
        let language = match entries.root()?.attr_value(gimli::DW_AT_language) {
            Some(AttributeValue::Language(language)) => Some(language),
            _ => None,
        };
        Ok(CodeUnit { context: context.into(), split, entries, language })
    }
}

/// Without `.` and doubled slashes, so that one file has one name.
fn tidy_path(known: &mut HashMap<Box<str>, Arc<str>>, path: &str) -> Arc<str> {
    if let Some(tidy) = known.get(path) {
        return tidy.clone();
    }
    let tidy = Path::new(path).components().collect::<PathBuf>();
    known.entry(path.into()).or_insert(tidy.to_string_lossy().into()).clone()
}
