//! Where each version of PHP keeps what `frames.h` reads.

use prof_model::Unsupported;
use prof_symbols::Binary;

use crate::counting::Evaluator;
use crate::machine_code::{function, with_cold_parts};
use crate::variable::Variable;

const OLDEST: (u8, u8) = (8, 1);
/// The version follows it, in every kind of build.
const HEADER: &[u8] = b"X-Powered-By: PHP/";

/// The fields of `struct php` in their order, with a column for each minor version.
pub(super) const OFFSETS: [[u32; 5]; 5] = [
    [488, 488, 488, 488, 512], // The innermost frame, in the executor's globals
    [68, 80, 76, 96, 96],      // A function's count of instructions
    [72, 88, 80, 104, 104],    // Its instructions
    [144, 152, 144, 168, 168], // Its file
    [152, 160, 152, 176, 176], // Its first line
];

pub(super) struct Layout {
    globals: Variable,
    column: usize,
    pub evaluator: Evaluator,
}

impl Layout {
    /// Gives `None` for a file that is not PHP.
    pub(super) fn of(binary: &Binary) -> Option<Result<Self, Unsupported>> {
        let evaluator = function(binary, "execute_ex").filter(|_| binary.is_native())?;
        let column = match version(binary)? {
            version if version < OLDEST => return Some(Err(Unsupported::TooOld)),
            (8, minor) if usize::from(minor - OLDEST.1) < OFFSETS[0].len() => usize::from(minor - OLDEST.1),
            _ => return Some(Err(Unsupported::TooNew)),
        };
        let Some(globals) = binary.exported("executor_globals") else { return Some(Err(Unsupported::FreeThreaded)) };
        let globals = Variable::of(binary, "executor_globals", globals.0);
        let evaluator = Evaluator { entry: with_cold_parts(binary, &[evaluator]), loops: Vec::new() };
        Some(Ok(Self { globals, column, evaluator }))
    }

    /// As `struct php`.
    pub(super) fn loaded_at(&self, bias: u64) -> crate::Layout {
        crate::Layout::new(super::PHP.id, &[self.globals.loaded_at(bias)], OFFSETS.map(|row| row[self.column]))
    }
}

fn version(binary: &Binary) -> Option<(u8, u8)> {
    let data = binary.section(".rodata")?.data;
    let mut numbers = data[memchr::memmem::find(&data, HEADER)? + HEADER.len()..].split(|&byte| byte == b'.');
    let mut number = || str::from_utf8(numbers.next()?).ok()?.parse().ok();
    number().zip(number())
}
