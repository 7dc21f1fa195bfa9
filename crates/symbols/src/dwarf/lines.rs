//! The source file and line of each address of a unit.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use gimli::LittleEndian;

use super::entry::Text;
use super::ranges::RangeMap;
use super::sections::prefixed;
use super::unit::Unit;
use crate::error::{BinaryError, Result};

const MAX_ROWS: usize = 16 << 20;
const MAX_PROGRAM_SIZE: u64 = 128 << 20;

struct Row {
    address: u64,
    file: u32,
    line: u32,
}

#[derive(Default)]
struct SourceFile {
    folder: usize,
    name: Option<Text>,
    path: OnceLock<Option<Arc<str>>>,
}

pub(super) struct Lines {
    rows: Vec<Row>,
    /// The rows of each unbroken run of code.
    sequences: RangeMap<Range<usize>>,
    folders: Vec<Option<Text>>,
    files: Vec<SourceFile>,
}

impl Lines {
    pub(super) fn read(unit: &Unit, code_start: u64) -> Result<Self> {
        let mut lines = Self { rows: vec![], sequences: RangeMap::new(code_start), folders: vec![], files: vec![] };
        let Some(offset) = unit.root.line_program else { return Ok(lines) };
        let program = prefixed(&unit.sections.line, offset)?;
        if program.len() > MAX_PROGRAM_SIZE {
            return Err(BinaryError::TooLarge);
        }
        let bytes = program.load()?;
        let section = gimli::DebugLine::new(&bytes, LittleEndian);
        let mut program = section.program(gimli::DebugLineOffset(0), unit.encoding.address_size, None, None)?.rows();
        let mut first = 0;
        while let Some((_, row)) = program.next_row()? {
            let address = row.address();
            if row.end_sequence() {
                if let Some(start) = lines.rows.get(first) {
                    lines.sequences.add(start.address..address, first..lines.rows.len())?;
                }
                first = lines.rows.len();
                continue;
            }
            // Of several rows for one address, the last is the one whose code is there.
            if lines.rows[first..].last().is_some_and(|last| last.address == address) {
                lines.rows.pop();
            }
            let (file, line) = (row.file_index() as u32, row.line().map_or(0, |line| line.get() as u32));
            if lines.rows[first..].last().is_none_or(|last| (last.file, last.line) != (file, line)) {
                lines.rows.push(Row { address, file, line });
            }
            if lines.rows.len() > MAX_ROWS {
                return Err(BinaryError::TooLarge);
            }
        }
        lines.rows.shrink_to_fit();
        lines.sequences.sort();

        let header = program.header();
        // Before DWARF 5 both lists count from 1.
        if header.version() < 5 {
            lines.folders.push(None);
            lines.files.push(SourceFile::default());
        }
        lines.folders.extend(header.include_directories().iter().map(|folder| Text::of(*folder)));
        lines.files.extend(header.file_names().iter().map(|file| SourceFile {
            folder: file.directory_index() as usize,
            name: Text::of(file.path_name()),
            path: OnceLock::new(),
        }));
        Ok(lines)
    }

    /// The index of the file, and the line.
    pub(super) fn at(&self, address: u64) -> Option<(u64, u64)> {
        let rows = &self.rows[self.sequences.get(address)?.clone()];
        let row = rows[..rows.partition_point(|row| row.address <= address)].last()?;
        Some((row.file.into(), row.line.into()))
    }

    pub(super) fn path(&self, unit: &Unit, index: u64) -> Option<Arc<str>> {
        let file = self.files.get(usize::try_from(index).ok()?)?;
        let join = || {
            let folder = self.folders.get(file.folder).and_then(Option::as_ref);
            // Folder 0 is the compiler's own, which the others are relative to.
            let base = unit.root.folder.as_ref().filter(|_| file.folder != 0 || folder.is_none());
            let parts = [base, folder, Some(file.name.as_ref()?)].into_iter().flatten();
            let path: PathBuf = parts.map(|part| unit.text(part).ok()).collect::<Option<_>>()?;
            Some(path.components().collect::<PathBuf>().to_string_lossy().into())
        };
        file.path.get_or_init(join).clone()
    }
}
