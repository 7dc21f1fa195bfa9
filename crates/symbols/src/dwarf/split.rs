//! Split DWARF: the binary holds a skeleton of each unit, and a `.dwo` file or a `.dwp` package the rest.

use std::path::PathBuf;
use std::sync::Arc;

use gimli::{IndexSectionId, LittleEndian};

use super::sections::Sections;
use super::unit::Unit;
use crate::extent::{Bytes, Extent};
use crate::search::SplitFiles;

/// Each unit keeps its `.dwo` open only if it is larger than this; there can be thousands.
const SMALL_OBJECT: u64 = 1 << 20;

pub(super) struct SplitUnits {
    files: SplitFiles,
    /// Each package's sections and index, read when the first skeleton is met.
    packages: Option<Vec<(Sections, Bytes)>>,
}

impl SplitUnits {
    pub(super) fn new(files: SplitFiles) -> Self {
        Self { files, packages: None }
    }

    pub(super) fn find(&mut self, skeleton: &Unit) -> Option<Unit> {
        let id = skeleton.root.split_id?;
        let packages = self.packages.get_or_insert_with(|| {
            let read = |file: Arc<crate::Binary>| {
                Some((Sections::read(&file, ".dwo").ok()?, file.section_extent(".debug_cu_index").ok()?.load().ok()?))
            };
            self.files.packages().filter_map(read).collect()
        });
        let mut packaged = packages.iter().filter_map(|(sections, index)| contribution(sections, index, id));
        packaged.find_map(|sections| complete(skeleton, sections)).or_else(|| {
            let parts = [&skeleton.root.folder, &skeleton.root.split_name].into_iter().flatten();
            let path: PathBuf = parts.filter_map(|part| skeleton.text(part).ok()).collect();
            self.files.objects(path).find_map(|mut file| {
                if file.file().len() <= SMALL_OBJECT {
                    file = Arc::new(crate::Binary::from_bytes(file.file().load().ok()?.to_vec()).ok()?);
                }
                complete(skeleton, Sections::read(&file, ".dwo").ok()?)
            })
        })
    }
}

/// The parts of a package that were one `.dwo` file.
fn contribution(package: &Sections, index: &[u8], id: u64) -> Option<Sections> {
    let index = gimli::DebugCuIndex::new(index, LittleEndian).index().ok()?;
    let mut sections = package.clone();
    for part in index.sections(index.find(id)?).ok()? {
        let narrow = |whole: &Extent| whole.part(part.offset.into(), part.size.into()).ok();
        let narrow_bytes = |whole: &Bytes| narrow(&whole.clone().into())?.load().ok();
        match part.section {
            IndexSectionId::DebugInfo => sections.info = narrow(&package.info)?,
            IndexSectionId::DebugStrOffsets => sections.string_offsets = narrow(&package.string_offsets)?,
            IndexSectionId::DebugAbbrev => sections.abbreviations = narrow_bytes(&package.abbreviations)?,
            IndexSectionId::DebugRngLists => sections.range_lists = narrow_bytes(&package.range_lists)?,
            _ => {}
        }
    }
    Some(sections)
}

/// The unit in `sections` that has the skeleton's id.
fn complete(skeleton: &Unit, mut sections: Sections) -> Option<Unit> {
    sections.addresses = skeleton.sections.addresses.clone();
    sections.ranges = skeleton.sections.ranges.clone();
    let sections = Arc::new(sections);
    let mut units = sections.search_units().flatten().filter_map(|offset| Unit::read(&sections, offset).ok());
    let mut unit = units.find(|unit| unit.root.split_id == skeleton.root.split_id)?;
    unit.adopt(skeleton);
    Some(unit)
}
