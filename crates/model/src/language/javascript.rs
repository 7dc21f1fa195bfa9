use super::{Chore, Interpreter, Traits, Unsupported};

/// V8 has one pool of threads for all its work.
const NO_THREAD: &str = "^$";

pub(super) const TRAITS: Traits = Traits {
    name: "JavaScript",
    hue: 165,
    extensions: &[".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"],
    pseudo_files: &["node:", "<eval>", "<data URL>"],
    library_files: &["^node:"],
    interpreter: Some(Interpreter {
        file_names: &["node", "libnode"],
        // The entry to microtasks is not one: much of its time is between functions.
        evaluators: &["Builtins_InterpreterEntryTrampoline", "Builtins_JSEntry"],
        // As its perf map begins the names of functions.
        trampolines: &["JS:", "LazyCompile:", "Function:"],
        // A builtin that calls back, such as `Builtins_ArrayMap`, is none of these.
        machinery: &[
            r"^Builtins_(JSEntry|JS(Construct|RunMicrotasks)Entry|JSConstructStub|JSBuiltinsConstructStub|CEntry)",
            r"^Builtins_(Call|Construct|InterpreterPushArgs|AdaptorWithBuiltinExitFrame|\w+Handler$)",
            r"^v8::internal::(\(anonymous namespace\)::)?(Invoke|Execution::|HandleApiCall|Builtin_HandleApi)",
            r"^v8::(Function::Call|internal::FunctionCallbackArguments::Call)",
        ],
        not_machinery: &[],
        supported: "a usual build of node 18, 20, 22, 24 or 26",
        describe: |unsupported| match unsupported {
            Unsupported::TooOld => "older than node 18",
            Unsupported::TooNew => "a version that prof does not know",
            _ => "a build with compressed pointers, or for another processor",
        },
        without_bpf: Some("Restart node with --perf-basic-prof --interpreted-frames-native-stack"),
    }),
    chores: &[
        Chore {
            name: "garbage collection",
            threads: NO_THREAD,
            functions: concat!(
                r"^v8::internal::(Heap::CollectGarbage$|",
                r"(IncrementalMarking|ConcurrentMarking|Sweeper|Scavenger\w*|PageEvacuationJob|PointersUpdatingJob)::)"
            ),
        },
        Chore {
            name: "compiling",
            threads: NO_THREAD,
            functions: r"^v8::internal::(Compiler|OptimizedCompilationJob|(baseline::)?Baseline\w*Compiler)::",
        },
    ],
};
