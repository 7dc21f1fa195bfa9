//! Split DWARF: the binary holds a skeleton of each unit, and a `.dwo` file or a `.dwp` package the rest.

use std::path::PathBuf;
use std::sync::Arc;

use gimli::{DwarfFileType, LittleEndian, Reader as _, SectionId};

use super::reader::{LARGE_PAGE, Reader};
use super::sections::Sections;
use super::unit::Unit;
use crate::Binary;
use crate::extent::Bytes;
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
        let id = skeleton.parsed.dwo_id?;
        let packages = self.packages.get_or_insert_with(|| {
            let read = |file: Arc<Binary>| {
                let index = file.section_extent(".debug_cu_index").ok()?.load().ok()?;
                Some((Sections::read(&file, DwarfFileType::Dwo, None).ok()?, index))
            };
            self.files.packages().filter_map(read).collect()
        });
        let mut packaged = packages.iter().filter_map(|(sections, index)| contribution(sections, index, id.0));
        packaged.find_map(|sections| complete(skeleton, sections)).or_else(|| {
            let folder = skeleton.parsed.comp_dir.as_ref().and_then(|folder| folder.to_string_lossy().ok());
            let name = skeleton.text(skeleton.parsed.dwo_name().ok()??).ok()?;
            let path = PathBuf::from(&*folder.unwrap_or_default()).join(name);
            self.files.objects(path).find_map(|file| in_object(skeleton, file))
        })
    }
}

/// The parts of a package that were one `.dwo` file.
fn contribution(package: &Sections, index: &[u8], id: u64) -> Option<Sections> {
    let index = gimli::DebugCuIndex::new(index, LittleEndian).index().ok()?;
    index.sections(index.find(id)?).ok()?.try_fold(package.clone(), |sections, part| {
        let (id, whole) = (part.section.section_id(), package.get(part.section.section_id()));
        let is_needed = !whole.is_empty();
        Some(if is_needed {
            sections.with(id, whole.part(part.offset as usize, part.size as usize).ok()?)
        } else {
            sections
        })
    })
}

fn in_object(skeleton: &Unit, mut file: Arc<Binary>) -> Option<Unit> {
    if file.file().len() <= SMALL_OBJECT {
        file = Arc::new(Binary::from_bytes(file.file().load().ok()?.into_vec()).ok()?);
    }
    let sections = Sections::read(&file, DwarfFileType::Dwo, None).ok()?;
    // With `-fdebug-types-section`, gcc gives each type a section before that of the code.
    let mut parts = file.section_extents(".debug_info.dwo").rev().flatten();
    parts
        .find_map(|info| complete(skeleton, sections.clone().with(SectionId::DebugInfo, Reader::new(info, LARGE_PAGE))))
}

/// The unit in `sections` that has the skeleton's id, with what only the linker knew.
fn complete(skeleton: &Unit, sections: Sections) -> Option<Unit> {
    let linked = [SectionId::DebugAddr, SectionId::DebugRanges].into_iter();
    let sections = Arc::new(linked.fold(sections, |sections, id| sections.with(id, skeleton.sections.get(id).clone())));
    let mut units = sections.search_units().flatten().filter_map(|offset| Unit::read(&sections, offset).ok());
    let mut unit = units.find(|unit| unit.parsed.dwo_id == skeleton.parsed.dwo_id)?;
    unit.parsed.copy_relocated_attributes(&skeleton.parsed);
    Some(unit)
}
