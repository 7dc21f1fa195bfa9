use super::{Chore, Traits};

pub(super) const TRAITS: Traits = Traits {
    name: "Java",
    hue: 130,
    extensions: &[],
    pseudo_files: &[],
    library_files: &[r"^(java|javax|jdk|sun)/"],
    interpreter: None,
    chores: &[
        Chore {
            name: "garbage collection",
            threads: r"^(GC Thread|G1 |ParGC|Gang worker|CMS |Shenandoah|[XZ](Worker|Driver|Director))",
            functions: r"^(ConcurrentGCThread|GCTaskThread)::run$|^VM_\w*(Collect|GC|G1|Parallel|Shenandoah)\w*::doit$",
        },
        Chore {
            name: "compiling",
            threads: r"^(C[12] Compiler|JVMCI)",
            functions: r"^CompileBroker::compiler_thread_loop$",
        },
    ],
};
