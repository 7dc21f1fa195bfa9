//! Tells a program's own functions from those of its runtime and of the kernel.

use std::sync::LazyLock;

use prof_model::{Call, FrameKind, Language, Profile};
use regex::RegexSet;

static RUNTIME_FILES: LazyLock<RegexSet> = LazyLock::new(|| {
    set(&[
        r"/(libc|libpthread|librt|libm|libstdc\+\+|libc\+\+|libgcc_s|ld)[-.][^/]*$|^\[vdso\]$",
        r"/(libjvm|libjava|libnio|libnet|libjli|libuv|libevent\w*|libev|libgomp|libssl|libcrypto)[-.][^/]*$",
    ])
});
static LIBRARY_FILES: LazyLock<RegexSet> =
    LazyLock::new(|| set(&Vec::from_iter(Language::ALL.iter().flat_map(|it| it.traits().library_files).copied())));
static RUNTIME_FUNCTIONS: LazyLock<RegexSet> = LazyLock::new(|| {
    set(&[
        r"^<?(std|core|alloc|parking_lot(_core)?|lock_api|crossbeam\w*|mio|rustix|nix|tokio|__gnu_cxx)::",
        r"^(runtime|syscall|sync|os|net|time|bufio|io)\.|^(internal|runtime)/",
        r"^(java|jdk|sun)[./]|^Interpreter$|^uv_",
        r"^_*(pthread_|libc_|lll_|futex|gthread_)|^((u|nano|clock_nano)?sleep|syscall)$",
    ])
});

pub(crate) fn is_own(profile: &Profile, call: &Call<'_>) -> bool {
    let (is_interpreted, module) = (call.language.is_some(), call.module.map(|id| &profile[id]));
    let file = if is_interpreted { call.file } else { module.map(|module| &profile[module.path]) };
    !matches!(call.kind, FrameKind::Kernel | FrameKind::Marker)
        && !file.is_some_and(|file| RUNTIME_FILES.is_match(file) || LIBRARY_FILES.is_match(file))
        && (is_interpreted
            || !(RUNTIME_FUNCTIONS.is_match(call.function) || module.is_some_and(|it| it.is_read_from_runtime())))
}

/// Which of these calls, from the leaf on, is the innermost that is the program's own.
///
/// In an interpreter, only the interpreted frames are the program's. A caller with a name says more than none.
pub(crate) fn position(profile: &Profile, calls: &[Call<'_>]) -> Option<usize> {
    let is_own = |call: &Call<'_>| is_own(profile, call);
    let interpreted = calls.iter().position(|call| call.language.is_some() && is_own(call));
    let is_named = |call: &Call<'_>| call.module.is_none_or(|module| call.name_id != Some(profile[module].label));
    let named = || calls.iter().position(|call| is_own(call) && is_named(call) && call.function != "_start");
    interpreted.or_else(named).or_else(|| calls.iter().position(is_own))
}

pub(crate) fn set(patterns: &[&str]) -> RegexSet {
    RegexSet::new(patterns).unwrap_or_default()
}
