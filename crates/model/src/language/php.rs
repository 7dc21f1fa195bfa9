use super::{Interpreter, Traits, Unsupported};

pub(super) const TRAITS: Traits = Traits {
    name: "PHP",
    hue: 228,
    extensions: &[".php", ".phtml", ".phar"],
    pseudo_files: &["Command line code", "Standard input code"],
    library_files: &[],
    interpreter: Some(Interpreter {
        file_names: &["php", "libphp"],
        evaluators: &["execute_ex"],
        trampolines: &[],
        // The C function of a builtin, such as `zif_usort`, stands just above the frame that has its name in PHP.
        machinery: &[
            r"^(dtrace_|zend_|php_)?execute(_ex|_internal|_scripts?|_script_ex)?(\.cold)?$",
            r"^ZEND_\w+_HANDLER|^zend_\w+_helper_SPEC|^zi[fm]_|^do_cli$",
            r"^(zend_call_\w+|_call_user_function_impl|zend_generator_(resume|iterator_\w+)|zend_fiber_execute)$",
        ],
        not_machinery: &[],
        supported: "PHP 8.1 to 8.5, built without thread safety",
        describe: |unsupported| match unsupported {
            Unsupported::TooOld => "PHP 8.0 or older",
            Unsupported::TooNew => "newer than PHP 8.5",
            _ => "a thread-safe (ZTS) build",
        },
        without_bpf: None,
    }),
    chores: &[],
};
