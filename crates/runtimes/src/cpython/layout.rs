//! Where each version of CPython keeps what `frames.h` reads.

use prof_model::Unsupported;
use prof_symbols::{Binary, ElfAddress};

const OLDEST: u8 = 11;
/// From this version on, a binary publishes its offsets, in the `_Py_DebugOffsets` at the start of its runtime state.
const FIRST_TO_PUBLISH: u8 = 13;
const FREE_THREADED_FLAG: u16 = 16;
/// Marks the address of a slot of the global offset table, in place of that of the variable itself.
const IS_SLOT: u64 = 1;

/// The fields of `struct cpython` in their order, with a column for each version. Before 3.13 it has the field's
/// offset, and from then on where that offset is published.
const OFFSETS: [[u16; 4]; 19] = [
    [40, 40, 40, 40],     // The runtime's first interpreter
    [0, 0, 64, 64],       // An interpreter's successor
    [16, 72, 72, 72],     // Its first thread
    [8, 8, 168, 192],     // A thread's successor
    [152, 136, 192, 216], // Its `pthread_self`
    [56, 56, 184, 208],   // Its innermost C frame, or from 3.13 its innermost frame
    [304, 240, 0, 0],     // The free part of its stack of frames, whose end is the next field
    [8, 0, 0, 0],         // A C frame's innermost frame
    [16, 8, 0, 0],        // Its caller
    [48, 8, 232, 256],    // A frame's caller
    [32, 0, 240, 264],    // Its code
    [56, 56, 248, 272],   // Its instruction
    [69, 70, 264, 288],   // Its owner
    [112, 112, 280, 320], // A code object's file
    [128, 128, 296, 336], // Its qualified name
    [136, 136, 304, 344], // Its line table
    [72, 68, 312, 352],   // Its first line
    [184, 192, 344, 384], // Its instructions
    [48, 40, 560, 640],   // The characters of an ASCII string
];

pub(super) struct Layout {
    runtime: u64,
    code_type: u64,
    offsets: [u32; OFFSETS.len()],
    minor_version: u8,
}

impl Layout {
    /// Gives `None` for a file that is not CPython, or is older than 3.10.
    pub(super) fn of(binary: &Binary) -> Option<Result<Self, Unsupported>> {
        let runtime = binary.section_range(".PyRuntime").filter(|_| binary.is_native())?.start;
        let code_type = binary.exported("PyCode_Type")?.0;
        let Some(version) = binary.exported("Py_Version") else { return Some(Err(Unsupported::TooOld)) };
        let word_at = |address: u64| Some(u32::from_le_bytes(binary.read(ElfAddress(address), 4)?.try_into().ok()?));
        let [major, minor_version, ..] = word_at(version.0)?.to_be_bytes();
        let column = minor_version.checked_sub(OLDEST).map(usize::from);
        let Some(column) = column.filter(|&column| major == 3 && column < OFFSETS[0].len()) else {
            return Some(Err(Unsupported::TooNew));
        };
        let mut offsets = OFFSETS.map(|row| u32::from(row[column]));
        if minor_version >= FIRST_TO_PUBLISH {
            let published = |position: u32| word_at(runtime.wrapping_add(position.into()));
            if published(FREE_THREADED_FLAG.into())? != 0 {
                return Some(Err(Unsupported::FreeThreaded));
            }
            for offset in offsets.iter_mut().filter(|position| **position != 0) {
                *offset = published(*offset)?;
            }
        }
        // A program that links the library and names one of its variables gets a copy of it, which is the live one.
        let live = |name, address| binary.slot_of(name).map_or(address, |slot| slot.0 | IS_SLOT);
        let (runtime, code_type) = (live("_PyRuntime", runtime), live("PyCode_Type", code_type));
        Some(Ok(Self { runtime, code_type, offsets, minor_version }))
    }

    /// As `struct cpython`.
    pub(super) fn loaded_at(&self, bias: u64) -> crate::Layout {
        let addresses = [self.runtime, self.code_type].map(|address| address.wrapping_add(bias));
        crate::Layout::new(super::ID, &addresses, self.offsets.into_iter().chain([self.minor_version.into()]))
    }
}

#[cfg(test)]
#[allow(dead_code, unreachable_pub, reason = "it serves the tests of several crates")]
#[path = "../../../../tests/support/skip.rs"]
mod skip;

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_offsets_are_those_of_each_versions_headers() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("offsets.c"), include_str!("offsets.c")).unwrap();
        for (column, minor) in (OLDEST..).take(OFFSETS[0].len()).enumerate() {
            let headers = format!("python3.{minor} -c 'import sysconfig; print(sysconfig.get_path(\"include\"))'");
            if !skip::have_package(&format!("python3.{minor}-dev"), &format!("test -e \"$({headers})/Python.h\"")) {
                continue;
            }
            let script = format!("cc -I\"$({headers})\" offsets.c && ./a.out");
            let output = Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap();
            let expected: String = OFFSETS.iter().map(|row| format!("{}\n", row[column])).collect();
            let complaint = String::from_utf8_lossy(&output.stderr);
            assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "3.{minor}: {complaint}");
        }
    }
}
