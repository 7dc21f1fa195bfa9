//! Source files, whose paths come from a profiled program and so cannot be trusted.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use prof_symbols::open_regular;

const LARGEST_FILE: u64 = 32 << 20;
const LARGEST_TOTAL: usize = 512 << 20;
const LONGEST_LINE: usize = 400;
/// Only these are opened, so that a binary cannot have root print a key or a password file.
const EXTENSIONS: &str = "c h cc cp cpp cxx c++ hh hpp hxx h++ tcc ipp inl inc def i ii cu cuh m mm s asm y yy l ll rs go \
                          zig d nim swift f f77 f90 f95 f03 for adb ads pas ml hs jl cr v py pyx pxd java kt scala groovy \
                          clj js mjs cjs jsx ts mts cts tsx php phtml rb ru rake erb";

#[derive(Debug)]
pub struct SourceFile {
    /// As the debug information has it.
    pub stated: String,
    /// Where it was looked for.
    pub path: PathBuf,
    pub state: SourceState,
    lines: Vec<String>,
}

#[derive(Debug)]
pub enum SourceState {
    Read,
    /// It was read, but was written after the binary.
    Newer,
    /// It was read, but lacks a line that the binary has code for.
    TooShort,
    /// Its name, or that of the file which it links to, is not one of source code.
    NotOpened,
    Unreadable(io::Error),
}

impl SourceFile {
    pub fn was_read(&self) -> bool {
        matches!(self.state, SourceState::Read | SourceState::Newer | SourceState::TooShort)
    }
}

pub(crate) struct Sources<'a> {
    map: &'a [(PathBuf, PathBuf)],
    /// Of the binary whose files are asked for next.
    pub built: Option<SystemTime>,
    files: BTreeMap<String, SourceFile>,
    bytes_read: usize,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(map: &'a [(PathBuf, PathBuf)]) -> Self {
        Self { map, built: None, files: BTreeMap::new(), bytes_read: 0 }
    }

    /// Empty if it cannot be had.
    pub(crate) fn line(&mut self, stated: &str, number: usize) -> &str {
        let file = self.file(stated);
        if number > file.lines.len() && matches!(file.state, SourceState::Read | SourceState::Newer) {
            file.state = SourceState::TooShort;
        }
        number.checked_sub(1).and_then(|index| file.lines.get(index)).map_or("", String::as_str)
    }

    pub(crate) fn length(&mut self, stated: &str) -> usize {
        self.file(stated).lines.len()
    }

    pub(crate) fn into_files(self) -> Vec<SourceFile> {
        self.files.into_values().collect()
    }

    fn file(&mut self, stated: &str) -> &mut SourceFile {
        let Self { map, built, files, bytes_read } = self;
        files.entry(stated.to_owned()).or_insert_with(|| {
            let mapped = map.iter().find_map(|(from, to)| Some(to.join(Path::new(stated).strip_prefix(from).ok()?)));
            let path = mapped.unwrap_or_else(|| stated.into());
            let (state, text) = match read(&path, *built) {
                _ if *bytes_read > LARGEST_TOTAL => {
                    (SourceState::Unreadable(io::ErrorKind::FileTooLarge.into()), String::new())
                }
                outcome => outcome.unwrap_or_else(|error| (SourceState::Unreadable(error), String::new())),
            };
            *bytes_read += text.len();
            let lines = text.trim_start_matches('\u{feff}').lines().map(tidy).collect();
            SourceFile { stated: stated.to_owned(), path, state, lines }
        })
    }
}

fn read(path: &Path, built: Option<SystemTime>) -> io::Result<(SourceState, String)> {
    let real = path.canonicalize()?;
    if !is_source(&real) {
        return Ok((SourceState::NotOpened, String::new()));
    }
    let (file, mut bytes) = (open_regular(&real)?, Vec::new());
    let modified = file.metadata()?.modified()?;
    if file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let state = if built.is_some_and(|built| modified > built) { SourceState::Newer } else { SourceState::Read };
    Ok((state, String::from_utf8_lossy(&bytes).into_owned()))
}

fn is_source(path: &Path) -> bool {
    match path.extension() {
        Some(extension) => EXTENSIONS.split_whitespace().any(|known| extension.eq_ignore_ascii_case(known)),
        // Such as `<vector>`.
        None => path.ancestors().any(|folder| folder.ends_with("include/c++")),
    }
}

fn tidy(line: &str) -> String {
    let line = line.trim_end();
    line[..line.floor_char_boundary(LONGEST_LINE)].replace('\t', "    ")
}
