//! Tells from a module's path what kind of code it holds.

use prof_model::ModuleKind;

/// Mappings of a process whose names are in brackets, as those of the kernel and its modules are.
const USER_MAPPINGS: [&str; 8] = ["[vdso", "[vsyscall", "[vectors", "[sigpage", "[heap", "[stack", "[anon", "[uprobes"];

pub(super) fn module_kind(path: &str) -> ModuleKind {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_kernel_module = name.rsplit('.').take(2).any(|extension| extension == "ko") && name != "ko";
    let is_between = |start, end| name.starts_with(start) && name.ends_with(end);
    if is_between("perf-", ".map")
        || is_between("jitted-", ".so")
        || is_between("jit-", ".dump")
        || path.starts_with("[JIT")
    {
        ModuleKind::Jit
    } else if USER_MAPPINGS.iter().any(|mapping| path.starts_with(mapping)) {
        ModuleKind::User
    } else if path.starts_with('[') || name.starts_with("vmlinux") || is_kernel_module {
        ModuleKind::Kernel
    } else {
        ModuleKind::User
    }
}
