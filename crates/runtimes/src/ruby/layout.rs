//! Where each version of Ruby keeps what `frames.h` reads.

use std::ops::Range;
use std::sync::Arc;

use prof_model::Unsupported;
use prof_symbols::Binary;

use crate::counting::Evaluator;
use crate::machine_code::{callees, function, tail_callees, variables, with_cold_parts};

const VERSIONS: [(u32, u32); 5] = [(3, 1), (3, 2), (3, 3), (3, 4), (4, 0)];

/// The fields of `struct ruby` in their order, with a column for each version.
pub(super) const OFFSETS: [[u32; VERSIONS.len()]; 8] = [
    [31, 32, 33, 34, 40],           // The version
    [40, 48, 48, 48, 48],           // A thread's context
    [64, 64, 56, 56, 56],           // The size of a frame
    [120, 112, 112, 112, 112],      // The lines in the body of some code
    [169, 169, 169, 170, 171],      // The last id of an operator
    [0, 0, 152, 152, 152],          // A class's name
    [4096, 4096, 4096, 8192, 8192], // The flag of a singleton class
    [0, 0, 128, 128, 136],          // Its owner
];

/// In the structure of all symbols, which begins with their count.
const TABLE_OF_NAMES: u64 = 16;
/// The loop that runs instructions has about 20 KB, and nothing else near it a quarter of that.
const SMALLEST_LOOP: u64 = 10 << 10;

pub(super) struct Layout {
    pub binary: Arc<Binary>,
    symbols: Option<u64>,
    column: usize,
    pub evaluator: Evaluator,
}

impl Layout {
    /// Gives `None` for a file that is not Ruby.
    pub(super) fn of(binary: &Arc<Binary>) -> Option<Result<Self, Unsupported>> {
        let numbers = binary.read(binary.exported("ruby_api_version").filter(|_| binary.is_native())?, 8)?;
        let &[major, minor] = numbers.as_chunks().0 else { return None };
        let version = (u32::from_le_bytes(major), u32::from_le_bytes(minor));
        Some(match VERSIONS.iter().position(|&known| known == version) {
            Some(column) => evaluator(binary)
                .map(|evaluator| Self { binary: binary.clone(), symbols: symbols(binary), column, evaluator })
                .ok_or(Unsupported::Implementation),
            None if version < VERSIONS[0] => Err(Unsupported::TooOld),
            None => Err(Unsupported::TooNew),
        })
    }

    /// As `struct ruby`.
    pub(super) fn loaded_at(&self, bias: u64) -> crate::Layout {
        let names = self.symbols.map_or(0, |symbols| symbols.wrapping_add(bias).wrapping_add(TABLE_OF_NAMES));
        let thread_local_step: i64 = if cfg!(target_arch = "x86_64") { -8 } else { 8 };
        let wide = [names, thread_local_step.cast_unsigned()];
        crate::Layout::new(super::RUBY.id, &wide, OFFSETS.map(|row| row[self.column]))
    }
}

/// From 3.3 it is not exported, but `rb_iseq_eval` ends by jumping to it.
fn evaluator(binary: &Binary) -> Option<Evaluator> {
    let entry = function(binary, "rb_vm_exec").or_else(|| {
        tail_callees(binary, &[function(binary, "rb_iseq_eval")?]).into_iter().max_by_key(|code| code.end - code.start)
    })?;
    let entry = with_cold_parts(binary, &[entry]);
    let is_loop = |code: &Range<u64>| code.end - code.start >= SMALLEST_LOOP;
    let core = function(binary, "vm_exec_core").or_else(|| {
        let near = callees(binary, &entry);
        near.iter().find(|code| is_loop(code)).cloned().or_else(|| callees(binary, &near).into_iter().find(is_loop))
    });
    Some(Evaluator { entry, loops: with_cold_parts(binary, core.as_slice()) })
}

/// In a stripped file, `rb_id2str` leads to code that reads first the count of symbols and then their table.
fn symbols(binary: &Binary) -> Option<u64> {
    binary.exported("ruby_global_symbols").map(|address| address.0).or_else(|| {
        let start = [function(binary, "rb_id2str")?];
        start.iter().chain(&callees(binary, &start)).find_map(|code| {
            variables(binary, code)
                .windows(2)
                .find(|two| two[0].wrapping_add(TABLE_OF_NAMES) == two[1])
                .map(|two| two[0])
        })
    })
}
