//! The programs and libraries in which a probe may be set.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use foldhash::HashSet;
use prof_symbols::{Binary, DebugSearch, ElfAddress, Functions, open_regular};

use super::Site;
use crate::process::listing;
use crate::{Options, Target};

/// Of a command's words, so many are tried as names of files.
const MOST_WORDS: usize = 64;

/// An ELF file for this machine.
pub(crate) struct Candidate {
    pub path: PathBuf,
    file: File,
    /// Its device and inode.
    pub identity: (u64, u64),
    binary: Arc<Binary>,
}

impl Candidate {
    pub(crate) fn new(path: PathBuf, file: File) -> Option<Self> {
        let binary = Binary::from_file(file.try_clone().ok()?).ok().filter(Binary::is_native)?;
        let identity = file.metadata().ok().map(|facts| (facts.dev(), facts.ino()))?;
        Some(Self { path, file, identity, binary: Arc::new(binary) })
    }

    fn at(path: &Path) -> Option<Self> {
        Self::new(path.to_owned(), open_regular(path).ok()?)
    }

    fn loader(&self) -> Option<Self> {
        let section = self.binary.section_range(".interp")?;
        let path = self.binary.read(ElfAddress(section.start), (section.end - section.start) as usize)?;
        Self::at(Path::new(OsStr::from_bytes(path.strip_suffix(b"\0")?)))
    }

    pub(crate) fn site(&self, address: u64) -> Option<Site<'_>> {
        Some(Site { file: &self.file, offset: self.binary.file_offset(address)? })
    }

    pub(crate) fn functions(&self, debug_dirs: &[PathBuf]) -> Functions {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        Functions::of(self.binary.clone(), &path, &DebugSearch::new(debug_dirs.to_vec(), ""))
    }
}

/// What running processes have mapped, or what a command is likely to.
pub(crate) fn files_of_target(options: &Options) -> Vec<Candidate> {
    let mut files: Vec<Candidate> = match &options.target {
        Target::Tasks { processes, threads, selector } => {
            let selected = selector.find(processes).unwrap_or_default();
            processes.iter().chain(threads).chain(&selected).flat_map(|&id| mapped_by(id)).collect()
        }
        _ => {
            // `env LD_PRELOAD=x.so timeout 5 ./server` names all that it will run.
            let words = options.command.iter().flat_map(|word| word.as_bytes().split(|byte| b" =:;".contains(byte)));
            let named = words.take(MOST_WORDS).filter_map(|word| program(OsStr::from_bytes(word)));
            let first = options.command.first().and_then(|name| program(name)).map(|found| found.path);
            let linked = first.into_iter().chain(["/bin/sh".into()]).flat_map(|path| libraries_of(&path));
            // musl's loader is its C library too, and glibc's `ldd` does not find it.
            let named = named.flat_map(|file| file.loader().into_iter().chain([file]));
            // Without `ldd`, prof's own C library is the best guess.
            linked.chain(named).chain(mapped_by(std::process::id())).collect()
        }
    };
    let mut seen = HashSet::default();
    files.retain(|file| seen.insert(file.identity));
    files
}

/// The command's program, if it loads no library.
pub(crate) fn standalone_program(options: &Options) -> Option<Candidate> {
    program(options.command.first()?).filter(|file| file.binary.section_range(".interp").is_none())
}

/// By its path, as a file of the target such as `libc`, or as a program in `PATH`. Running processes may each have
/// a copy of their own.
pub(super) fn named(name: &str, options: &Options) -> Vec<Candidate> {
    let is_called_so = |file: &Candidate| {
        let own = file.path.file_name().unwrap_or_default().to_string_lossy();
        own.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(".so"))
    };
    // A process may have its own root, or a build that has since been replaced.
    let is_meant = |file: &Candidate| file.path == Path::new(name) || is_called_so(file);
    let most = if matches!(options.target, Target::Tasks { .. }) { usize::MAX } else { 1 };
    let found: Vec<Candidate> = files_of_target(options).into_iter().filter(is_meant).take(most).collect();
    if found.is_empty() { Vec::from_iter(program(name.as_ref())) } else { found }
}

fn mapped_by(id: u32) -> impl Iterator<Item = Candidate> {
    listing::regions(id).into_iter().filter_map(move |region| {
        let (start, end) = (region.addresses.start, region.addresses.end);
        let file = open_regular(Path::new(&format!("/proc/{id}/map_files/{start:x}-{end:x}"))).ok()?;
        let path = region.path.as_os_str().as_bytes();
        Candidate::new(OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)).into(), file)
    })
}

fn program(name: &OsStr) -> Option<Candidate> {
    if name.as_bytes().contains(&b'/') {
        return Candidate::at(Path::new(name));
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).chain([".".into()]).find_map(|folder| Candidate::at(&folder.join(name)))
}

/// The loader knows best. It is asked only about programs that are about to run anyway.
fn libraries_of(program: &Path) -> Vec<Candidate> {
    let listing = Command::new("ldd").arg(program).stdin(Stdio::null()).stderr(Stdio::null()).output();
    let listing = listing.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let paths = listing.lines().filter_map(|line| Some(line.rsplit("=> ").next()?.rsplit_once(" (")?.0.trim()));
    paths.filter_map(|path| Candidate::at(Path::new(path))).collect()
}
