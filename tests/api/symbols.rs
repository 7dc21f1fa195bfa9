use std::fmt::{Debug, Display};
use std::fs::File;
use std::hash::Hash;
use std::io;
use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use prof_model::Problem;
use prof_symbols::*;

#[rustfmt::skip]
#[allow(clippy::too_many_lines)]
pub(crate) fn api() {
    variants!(BinaryError { Io { 0: io::Error }, NotElf, Damaged, TooLarge, Changed });
    fields!(BinaryReport { frame_pointer_percent: Option<f64>, has_cfi: bool, has_symbols: bool, has_debug_info: bool
        });
    exactly!(ElfAddress { 0: u64 });
    fields!(Name { function: Arc<str>, file: Option<Arc<str>>, line: Option<u32> });
    fields!(Section { address: u64, data: Arc<[u8]> });

    calls! {
        Binary::from_file(File) -> Result<Binary, BinaryError>;
        Binary::from_bytes(Vec<u8>) -> Result<Binary, BinaryError>;
        Binary::build_id(&Binary) -> &[u8];
        Binary::is_native(&Binary) -> bool;
        Binary::is_unchanged(&Binary) -> bool;
        Binary::entry(&Binary) -> ElfAddress;
        Binary::load_bias(&Binary, u64, u64, u64) -> Option<u64>;
        Binary::section(&Binary, &str) -> Option<Section>;
        Binary::read(&Binary, ElfAddress, usize) -> Option<Vec<u8>>;
        Binary::symbol_at(&Binary, ElfAddress) -> Option<(&str, Range<u64>)>;
        Binary::symbol_named(&Binary, &str) -> Option<Range<u64>>;
        Binary::section_range(&Binary, &str) -> Option<Range<u64>>;
        BinaryError::problem(&BinaryError) -> Problem;
        BinaryNames::open(Arc<Binary>, &Path, Option<&Root>, &DebugSearch) -> BinaryNames;
        BinaryNames::lookup(&mut BinaryNames, ElfAddress) -> Vec<Name>;
        BinaryNames::problem(&BinaryNames) -> Option<Problem>;
        DebugSearch::new(Vec<PathBuf>, &str) -> DebugSearch;
        DebugSearch::with_cache(DebugSearch, PathBuf) -> DebugSearch;
        DebugSearch::with_patience(DebugSearch, Duration) -> DebugSearch;
        JitNames::read_perf_map(&mut JitNames, &File);
        JitNames::read_jitdump(&mut JitNames, &File);
        JitNames::lookup(&JitNames, u64, u64) -> Option<Name>;
        KernelNames::load() -> Result<KernelNames, Problem>;
        KernelNames::lookup(&KernelNames, u64) -> Option<Name>;
        KernelNames::address_of(&KernelNames, &str) -> Option<u64>;
        Root::open(&Path) -> io::Result<Root>;
        Root::open_file(&Root, &Path) -> io::Result<File>;
        Root::open_folder(&Root, &Path) -> io::Result<Root>;
        inspect(Arc<Binary>, &Path, &DebugSearch) -> BinaryReport;
        kernel_build_id() -> Option<Vec<u8>>;
        open_regular(&Path) -> io::Result<File>;
    }

    traits!([Binary, BinaryError, BinaryNames]: Send + Sync + Unpin);
    traits!([Binary]: Debug);
    traits!([BinaryError]: Debug + Display + From<io::Error> + std::error::Error);
    traits!([BinaryReport, DebugSearch, ElfAddress, JitNames, KernelNames, Name, Root, Section]: RefUnwindSafe + Send +
        Sync + Unpin + UnwindSafe);
    traits!([BinaryReport]: Clone + Copy + Debug + PartialEq);
    traits!([ElfAddress]: Clone + Copy + Debug + Eq + Hash + Ord + PartialEq + PartialOrd);
    traits!([JitNames]: Default);
    traits!([Name]: Clone + Debug + Eq + PartialEq);
    traits!([Root, Section]: Clone + Debug);
}
