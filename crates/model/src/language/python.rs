use super::{Interpreter, Traits, Unsupported};

pub(super) const TRAITS: Traits = Traits {
    name: "Python",
    hue: 257,
    extensions: &[".py"],
    pseudo_files: &["<frozen ", "<string>"],
    library_files: &[r"/lib/python3[\d.t]*/(asyncio/|concurrent/|multiprocessing/|http/|urllib/)?\w+\.py$"],
    interpreter: Some(Interpreter {
        file_names: &["python", "libpython"],
        evaluators: &["_PyEval_EvalFrameDefault"],
        trampolines: &["py::"],
        // A builtin that calls back, such as `builtin_sorted`, is none of these.
        machinery: &[
            r"^_?Py(Eval|Object|Iter|Number|Mapping|Function|CFunction|Method|Gen|Run)_",
            r"(?i)vectorcall|fastcall|stackref",
            r"^(_TAIL_CALL|cfunction|method|slot|wrap|wrapper|wrapperdescr|pymain|pyrun|_Py_slot)_",
            r"^(do_call_core|object_vacall|callmethod|call_(function|method|unbound\w*|attribute)|type_call)$",
            r"^(property_descr_[gs]et|_?gen_(send|iternext|throw)\w*|async_gen_\w+|context_run|binary_op1?)$",
            r"^(do_richcompare|Py_(Run|Bytes)?Main|run_mod|run_eval_code_obj|thread_run|t_bootstrap|pythread_wrapper)$",
        ],
        // These manage memory and the GIL.
        not_machinery: &[
            r"^_?PyObject_(Malloc|Calloc|Realloc|Free|New|GC_)",
            r"^_?PyEval_(Save|Restore|Acquire|Release)",
        ],
        supported: "CPython 3.9 to 3.14",
        describe: |unsupported| match unsupported {
            Unsupported::TooOld => "CPython 3.8 or older",
            Unsupported::TooNew => "newer than CPython 3.14",
            Unsupported::FreeThreaded => "a free-threaded build",
            Unsupported::Implementation => "PyPy",
        },
        without_bpf: Some("Restart CPython 3.12 or later with -X perf"),
    }),
    chores: &[],
};
