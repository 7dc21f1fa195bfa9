//! Recognises a build of CPython, and tells `frames.h` where that keeps things.

use std::sync::{Arc, OnceLock};

use prof_model::Unsupported;
use prof_symbols::{Binary, ElfAddress};

use super::offsets::Offsets;
use crate::counting::Evaluator;
use crate::machine_code;
use crate::variable::Variable;

const EVALUATOR: &str = "_PyEval_EvalFrameDefault";
pub(super) const FIRST_WITH_INLINE_FRAMES: u8 = 11;
/// From this version on, a binary publishes its offsets, in the `_Py_DebugOffsets` at the start of its runtime state.
const FIRST_TO_PUBLISH: u8 = 13;
const FREE_THREADED_FLAG: u32 = 16;
/// The versions that lack `Py_Version`, each with a function that it was the first to export.
const UNNUMBERED: [(u8, &str); 2] = [(10, "PyIter_Send"), (9, "PyCMethod_New")];

pub(super) struct Layout {
    pub offsets: Offsets,
    pub minor_version: u8,
    pub is_free_threaded: bool,
    pub runtime: Variable,
    code_type: Variable,
    binary: Arc<Binary>,
    evaluator: OnceLock<Evaluator>,
}

impl Layout {
    /// Gives `None` for a file that is not CPython, or is older than 3.7.
    pub(super) fn of(binary: &Arc<Binary>) -> Option<Result<Self, Unsupported>> {
        binary.is_native().then_some(())?;
        let runtime = binary.section_range(".PyRuntime").map(|section| section.start).or_else(|| {
            // A program that has only a copy of the variable lacks the function.
            binary.dynamic_symbols(&[EVALUATOR]).first()?;
            Some(binary.exported("_PyRuntime")?.0)
        })?;
        let code_type = binary.exported("PyCode_Type")?.0;
        let word_at = |address: u64| Some(u32::from_le_bytes(binary.read(ElfAddress(address), 4)?.try_into().ok()?));
        let [major, minor_version, ..] = match binary.exported("Py_Version") {
            Some(version) => word_at(version.0)?.to_be_bytes(),
            None => match UNNUMBERED.into_iter().find(|(_, function)| binary.exported(function).is_some()) {
                Some((minor, _)) => [3, minor, 0, 0],
                None => return Some(Err(Unsupported::TooOld)),
            },
        };
        let published = |position: u32| word_at(runtime.wrapping_add(position.into()));
        let is_free_threaded = minor_version >= FIRST_TO_PUBLISH && published(FREE_THREADED_FLAG)? != 0;
        let Some(offsets) = Offsets::of((minor_version, is_free_threaded), published).filter(|_| major == 3) else {
            return Some(Err(Unsupported::TooNew));
        };
        Some(Ok(Self {
            offsets,
            minor_version,
            is_free_threaded,
            runtime: Variable::of(binary, "_PyRuntime", runtime),
            code_type: Variable::of(binary, "PyCode_Type", code_type),
            binary: binary.clone(),
            evaluator: OnceLock::new(),
        }))
    }

    /// Until 3.11, each frame is an object with a call of the evaluator to itself, and code has no qualified name.
    pub(super) fn has_frame_objects(&self) -> bool {
        self.minor_version < FIRST_WITH_INLINE_FRAMES
    }

    pub(super) fn evaluator(&self) -> &Evaluator {
        self.evaluator.get_or_init(|| {
            let function = machine_code::function(&self.binary, EVALUATOR);
            Evaluator { entry: machine_code::with_cold_parts(&self.binary, function.as_slice()), loops: Vec::new() }
        })
    }

    /// As `struct cpython`.
    #[rustfmt::skip]
    pub(super) fn loaded_at(&self, bias: u64) -> crate::Layout {
        let (addresses, at) = ([self.runtime, self.code_type].map(|variable| variable.loaded_at(bias)), &self.offsets);
        let fields = [
            at.interpreters, at.interpreter_next, at.interpreter_threads,
            at.thread_next, at.thread_id, at.thread_frame, at.thread_free,
            at.c_frame_current, at.c_frame_previous,
            at.frame_previous, at.frame_code, at.frame_instruction, at.frame_owner, at.frame_top, at.frame_copy,
            at.code_file, at.code_name, at.code_lines, at.code_first_line, at.code_instructions, at.code_copies,
            at.header_size, at.ascii_size, at.non_ascii_extra, at.string_kind_bit,
            self.minor_version.into(),
        ];
        crate::Layout::new(super::parts::ID, &addresses, fields.map(|field| field as u32))
    }
}
