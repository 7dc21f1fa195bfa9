// For a test: prints a column of the table in `layout.rs`, and checks the constants of `frames.h`, by CPython's
// headers.
#define Py_BUILD_CORE
#include <Python.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#if PY_MINOR_VERSION >= 13
#define ROW(offset, published) offsetof(_Py_DebugOffsets, published)
#define UNTIL_3_13(offset) 0
_Static_assert(offsetof(_Py_DebugOffsets, free_threaded) == 16, "");
#else
#define ROW(offset, published) offset
#define UNTIL_3_13(offset) offset
#endif

_Static_assert(FRAME_OWNED_BY_FRAME_OBJECT == 2, "later owners are shims");
_Static_assert(offsetof(PyThreadState, datastack_limit) == offsetof(PyThreadState, datastack_top) + 8, "");
_Static_assert(offsetof(PyObject, ob_type) == 8 && offsetof(PyVarObject, ob_size) == 16, "");
_Static_assert(offsetof(PyASCIIObject, length) == 16 && offsetof(PyASCIIObject, state) == 32, "");
_Static_assert(sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject) == (PY_MINOR_VERSION == 11 ? 24 : 16), "");
_Static_assert(offsetof(PyBytesObject, ob_sval) == 32, "");

static const size_t column[] = {
    ROW(offsetof(_PyRuntimeState, interpreters.head), runtime_state.interpreters_head),
    ROW(offsetof(PyInterpreterState, next), interpreter_state.next),
    ROW(offsetof(PyInterpreterState, threads.head), interpreter_state.threads_head),
    ROW(offsetof(PyThreadState, next), thread_state.next),
    ROW(offsetof(PyThreadState, thread_id), thread_state.thread_id),
    ROW(offsetof(PyThreadState, cframe), thread_state.current_frame),
    UNTIL_3_13(offsetof(PyThreadState, datastack_top)),
    UNTIL_3_13(offsetof(_PyCFrame, current_frame)),
    UNTIL_3_13(offsetof(_PyCFrame, previous)),
    ROW(offsetof(_PyInterpreterFrame, previous), interpreter_frame.previous),
    ROW(offsetof(_PyInterpreterFrame, f_code), interpreter_frame.executable),
    ROW(offsetof(_PyInterpreterFrame, prev_instr), interpreter_frame.instr_ptr),
    ROW(offsetof(_PyInterpreterFrame, owner), interpreter_frame.owner),
    ROW(offsetof(PyCodeObject, co_filename), code_object.filename),
    ROW(offsetof(PyCodeObject, co_qualname), code_object.qualname),
    ROW(offsetof(PyCodeObject, co_linetable), code_object.linetable),
    ROW(offsetof(PyCodeObject, co_firstlineno), code_object.firstlineno),
    ROW(offsetof(PyCodeObject, co_code_adaptive), code_object.co_code_adaptive),
    ROW(sizeof(PyASCIIObject), unicode_object.asciiobject_size),
};

int main(void) {
    for (size_t row = 0; row < sizeof column / sizeof *column; row++) {
        printf("%zu\n", column[row]);
    }
}
