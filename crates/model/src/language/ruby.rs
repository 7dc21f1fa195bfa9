use super::{Interpreter, Traits, Unsupported};

pub(super) const TRAITS: Traits = Traits {
    name: "Ruby",
    hue: 335,
    extensions: &[".rb", ".ru", ".rake", ".erb"],
    pseudo_files: &["<internal:", "(eval"],
    library_files: &[r"/lib/ruby/\d", "^<internal:"],
    interpreter: Some(Interpreter {
        file_names: &["ruby", "libruby"],
        evaluators: &["rb_vm_exec", "vm_exec_core"],
        trampolines: &[],
        machinery: &[
            r"^(rb_)?vm_(exec|call|send|invoke|yield|opt_send)|^(jit|mjit|yjit)_exec|^(ractor_safe_)?call_cfunc",
            r"^rb_(yield|funcall|call0?$|call_super|check_funcall|block_call|iterate|lambda_call|proc_call|method_call)",
            r"^rb_(ensure|ec_ensure|protect|v?rescue2?|catch\w*|ec_exec_node|iseq_eval\w*|obj_call_init\w*)$",
            r"^(invoke_(block|iseq|bmethod)\w*|ruby_run_node|rb_main|thread_(do_start\w*|start_func_\d))",
        ],
        not_machinery: &[],
        supported: "CRuby 3.1 to 4.0",
        describe: |unsupported| match unsupported {
            Unsupported::TooOld => "Ruby 3.0 or older",
            Unsupported::TooNew => "newer than Ruby 4.0",
            _ => "a build whose evaluator cannot be found",
        },
        without_bpf: None,
    }),
    chores: &[],
};
