use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use prof_symbols::{Binary, BinaryNames, DebugSearch, ElfAddress, Name, open_regular};
use tempfile::TempDir;

pub(crate) use crate::skip::skip;

/// The deepest stack in `hidden` of `inlined.c`.
pub(crate) const INLINED: &str = "hidden:15;middle:9;inner:5";

/// Builds `work`, moves its symbols and DWARF to `work.debug`, and keeps the original as `full`.
pub(crate) const SPLIT: &str = "cc -O2 -g -Wl,--build-id $SOURCES/inlined.c -o full &&
    objcopy --only-keep-debug full work.debug && strip full -o work";

/// A folder of built files.
pub(crate) struct Fixture(TempDir);

impl Fixture {
    #[track_caller]
    pub(crate) fn build(script: &str) -> Self {
        let fixture = Self(TempDir::new().unwrap());
        fixture.sh(script);
        fixture
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/names/sources");
        let mut shell = Command::new("sh");
        let output = shell.args(["-ec", script]).current_dir(&self.0).env("SOURCES", sources).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn binary(&self, name: &str) -> Arc<Binary> {
        Arc::new(Binary::from_file(open_regular(&self.path(name)).unwrap()).unwrap())
    }

    pub(crate) fn names(&self, name: &str) -> BinaryNames {
        self.names_with(name, &no_search())
    }

    pub(crate) fn names_with(&self, name: &str, search: &DebugSearch) -> BinaryNames {
        BinaryNames::open(self.binary(name), &self.path(name), None, search)
    }

    #[track_caller]
    pub(crate) fn function(&self, file: &str, symbol: &str) -> Range<u64> {
        self.binary(file).symbol_named(symbol).unwrap()
    }

    /// Every stack in the code of a file.
    pub(crate) fn all_stacks(&self, name: &str) -> BTreeSet<String> {
        let text = self.binary(name).section_range(".text").unwrap();
        stacks(&mut self.names(name), text)
    }

    /// `ab/cdef.debug`, under a `.build-id` folder.
    pub(crate) fn build_id_path(&self, name: &str) -> String {
        let id: String = self.binary(name).build_id().iter().map(|byte| format!("{byte:02x}")).collect();
        format!(".build-id/{}/{}.debug", &id[..2], &id[2..])
    }
}

pub(crate) fn no_search() -> DebugSearch {
    DebugSearch::new(Vec::new(), "")
}

/// The distinct stacks at some addresses, as `function:line;inlined:line`. An unknown address gives "".
pub(crate) fn stacks(names: &mut BinaryNames, addresses: Range<u64>) -> BTreeSet<String> {
    let frame = |Name { function, line, .. }| line.map_or(function.to_string(), |line| format!("{function}:{line}"));
    addresses.map(|at| names.lookup(ElfAddress(at)).into_iter().map(frame).collect::<Vec<_>>().join(";")).collect()
}

#[track_caller]
pub(crate) fn assert_has(stacks: &BTreeSet<String>, stack: &str) {
    assert!(stacks.contains(stack), "no {stack} in {stacks:#?}");
}

#[track_caller]
pub(crate) fn assert_only(stacks: &BTreeSet<String>, stack: &str) {
    assert_eq!(Vec::from_iter(stacks), [stack]);
}

/// Whether a program is installed. If not, the test is skipped.
#[track_caller]
pub(crate) fn have(program: &str) -> bool {
    crate::skip::have(&[program])
}
