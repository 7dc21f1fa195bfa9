// For a test: prints a column of the table in `offsets.rs`, and checks the constants that hold in every version, by
// CPython's headers.
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#define VERSION PY_MINOR_VERSION
#if VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define VALUE(name, value) printf(#name " %zu\n", (size_t)(value))
#define FIELD(name, type, field) VALUE(name, offsetof(type, field))
#define PUBLISHED(name, field) printf(#name " P+%zu\n", offsetof(_Py_DebugOffsets, field))
#define FOLLOWS_HEADER(type, field, distance) _Static_assert(offsetof(type, field) == sizeof(PyObject) + (distance), "")

FOLLOWS_HEADER(PyObject, ob_type, -8);
FOLLOWS_HEADER(PyVarObject, ob_size, 0);
FOLLOWS_HEADER(PyASCIIObject, length, 0);
FOLLOWS_HEADER(PyASCIIObject, state, 16);
FOLLOWS_HEADER(PyBytesObject, ob_sval, 16);
FOLLOWS_HEADER(PyWeakReference, wr_object, 0);
FOLLOWS_HEADER(PyDictObject, ma_keys, 16);
FOLLOWS_HEADER(PyDictObject, ma_values, 24);
FOLLOWS_HEADER(PySetObject, used, 8);
FOLLOWS_HEADER(PySetObject, mask, 16);
FOLLOWS_HEADER(PySetObject, table, 24);
FOLLOWS_HEADER(PyTypeObject, tp_name, 8);
FOLLOWS_HEADER(PyTypeObject, tp_basicsize, 16);
FOLLOWS_HEADER(PyTypeObject, tp_flags, 152);
FOLLOWS_HEADER(PyTypeObject, tp_base, 240);
FOLLOWS_HEADER(PyTypeObject, tp_dictoffset, 272);
_Static_assert(sizeof(setentry) == 16 && offsetof(setentry, key) == 0 && PyLong_SHIFT == 30, "");
#if VERSION >= 11
_Static_assert(FRAME_OWNED_BY_FRAME_OBJECT == 2, "later owners are shims");
_Static_assert(offsetof(PyThreadState, datastack_limit) == offsetof(PyThreadState, datastack_top) + 8, "");
_Static_assert(offsetof(PyDictKeysObject, dk_log2_index_bytes) == 9 && offsetof(PyDictKeysObject, dk_kind) == 10, "");
_Static_assert(offsetof(PyDictKeysObject, dk_nentries) == 24 && offsetof(PyDictKeysObject, dk_indices) == 32, "");
_Static_assert(DICT_KEYS_GENERAL == 0 && Py_TPFLAGS_MANAGED_DICT == 1 << 4, "");
_Static_assert(FRAME_CREATED == (VERSION < 13 ? -2 : -3) && FRAME_EXECUTING == 0, "");
_Static_assert(offsetof(PyDictValues, values) == (VERSION < 13 ? 0 : 8), "");
#endif
#if VERSION >= 13
_Static_assert(offsetof(_Py_DebugOffsets, free_threaded) == 16 && Py_TPFLAGS_INLINE_VALUES == 1 << 2, "");
_Static_assert(offsetof(PyDictValues, valid) == 3, "");
#endif
#if VERSION >= 14 && defined(Py_GIL_DISABLED)
_Static_assert(offsetof(_PyCodeArray, entries) == 8, "");
#endif

static void print_published(void) {
#if VERSION >= 13
    PUBLISHED(interpreters, runtime_state.interpreters_head);
    PUBLISHED(interpreter_next, interpreter_state.next);
    PUBLISHED(interpreter_threads, interpreter_state.threads_head);
    PUBLISHED(interpreter_modules, interpreter_state.imports_modules);
    PUBLISHED(thread_next, thread_state.next);
    PUBLISHED(thread_id, thread_state.thread_id);
    PUBLISHED(thread_frame, thread_state.current_frame);
    PUBLISHED(frame_previous, interpreter_frame.previous);
    PUBLISHED(frame_code, interpreter_frame.executable);
    PUBLISHED(frame_instruction, interpreter_frame.instr_ptr);
    PUBLISHED(frame_owner, interpreter_frame.owner);
    PUBLISHED(frame_locals, interpreter_frame.localsplus);
    PUBLISHED(frame_values, interpreter_frame.localsplus);
    PUBLISHED(code_file, code_object.filename);
    PUBLISHED(code_name, code_object.qualname);
    PUBLISHED(code_lines, code_object.linetable);
    PUBLISHED(code_first_line, code_object.firstlineno);
    PUBLISHED(code_instructions, code_object.co_code_adaptive);
    PUBLISHED(ascii_size, unicode_object.asciiobject_size);
#endif
#if VERSION >= 14
    PUBLISHED(frame_top, interpreter_frame.stackpointer);
    PUBLISHED(frame_copy, interpreter_frame.tlbc_index);
    PUBLISHED(code_copies, code_object.co_tlbc);
    PUBLISHED(generator_frame, gen_object.gi_iframe);
    PUBLISHED(generator_state, gen_object.gi_frame_state);
#endif
}

static void print_before_they_were_published(void) {
#if VERSION < 13
    FIELD(interpreters, _PyRuntimeState, interpreters.head);
    FIELD(interpreter_next, PyInterpreterState, next);
    FIELD(thread_next, PyThreadState, next);
    FIELD(thread_id, PyThreadState, thread_id);
    FIELD(code_file, PyCodeObject, co_filename);
    FIELD(code_first_line, PyCodeObject, co_firstlineno);
    VALUE(ascii_size, sizeof(PyASCIIObject));
#endif
#if VERSION < 12
    FIELD(interpreter_modules, PyInterpreterState, modules);
#elif VERSION == 12
    FIELD(interpreter_modules, PyInterpreterState, imports.modules);
#endif
#if VERSION == 9
    FIELD(frame_top, PyFrameObject, f_stacktop);
    FIELD(code_lines, PyCodeObject, co_lnotab);
#elif VERSION < 13
    FIELD(code_lines, PyCodeObject, co_linetable);
#endif
#if VERSION == 10
    FIELD(frame_top, PyFrameObject, f_stackdepth);
#endif
#if VERSION < 11
    FIELD(interpreter_threads, PyInterpreterState, tstate_head);
    FIELD(thread_frame, PyThreadState, frame);
    FIELD(frame_previous, PyFrameObject, f_back);
    FIELD(frame_code, PyFrameObject, f_code);
    FIELD(frame_instruction, PyFrameObject, f_lasti);
    FIELD(frame_locals, PyFrameObject, f_localsplus);
    FIELD(frame_values, PyFrameObject, f_valuestack);
    FIELD(code_name, PyCodeObject, co_name);
    FIELD(generator_frame, PyGenObject, gi_frame);
#elif VERSION < 13
    FIELD(interpreter_threads, PyInterpreterState, threads.head);
    FIELD(thread_frame, PyThreadState, cframe);
    FIELD(thread_free, PyThreadState, datastack_top);
    FIELD(c_frame_current, _PyCFrame, current_frame);
    FIELD(c_frame_previous, _PyCFrame, previous);
    FIELD(frame_previous, _PyInterpreterFrame, previous);
    FIELD(frame_code, _PyInterpreterFrame, f_code);
    FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
    FIELD(frame_owner, _PyInterpreterFrame, owner);
    FIELD(frame_locals, _PyInterpreterFrame, localsplus);
    FIELD(frame_values, _PyInterpreterFrame, localsplus);
    FIELD(code_name, PyCodeObject, co_qualname);
    FIELD(code_instructions, PyCodeObject, co_code_adaptive);
#endif
#if VERSION >= 11 && VERSION < 14
    FIELD(frame_top, _PyInterpreterFrame, stacktop);
    FIELD(generator_frame, PyGenObject, gi_iframe);
    FIELD(generator_state, PyGenObject, gi_frame_state);
#endif
}

static void print_unpublished(void) {
    union {
        PyASCIIObject string;
        unsigned words[sizeof(PyASCIIObject) / sizeof(unsigned)];
    } probe = {0};
    probe.string.state.kind = 1;
    VALUE(string_kind_bit, __builtin_ctz(probe.words[offsetof(PyASCIIObject, state) / sizeof(unsigned)]));
    VALUE(non_ascii_extra, sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject));
    VALUE(header_size, sizeof(PyObject));
    FIELD(type_keys, PyHeapTypeObject, ht_cached_keys);
#if VERSION == 12
    VALUE(managed_dict, (char *)&probe - (char *)_PyObject_DictOrValuesPointer((PyObject *)&probe));
#elif VERSION >= 11
    VALUE(managed_dict, -MANAGED_DICT_OFFSET);
#endif
#if VERSION >= 14
    FIELD(thread_tasks, _PyThreadStateImpl, asyncio_tasks_head);
#endif
}

int main(void) {
    print_published();
    print_before_they_were_published();
    print_unpublished();
}
