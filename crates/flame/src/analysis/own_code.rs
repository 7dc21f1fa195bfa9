//! Tells a program's own functions from those of its runtime and of the kernel.

use std::sync::LazyLock;

use prof_model::{Call, FrameKind, Language, ModuleId, Profile};
use regex::RegexSet;

const SYSTEM_LIBRARIES: &str = r"/(libc|libpthread|librt|libm|libstdc\+\+|libc\+\+|libgcc_s|ld)[-.][^/]*$|^\[vdso\]$";
/// For where a frame has no module, or the C library is linked in.
const SYSTEM_FUNCTIONS: &str = r"^_*(pthread_|libc_|lll_|futex|gthread_)|^((u|nano|clock_nano)?sleep|syscall)$";

static SYSTEM_FILES: LazyLock<RegexSet> = LazyLock::new(|| set(&[SYSTEM_LIBRARIES]));
static RUNTIME_FILES: LazyLock<RegexSet> = LazyLock::new(|| {
    set(&[
        SYSTEM_LIBRARIES,
        r"/(libjvm|libjava|libnio|libnet|libjli|libuv|libevent\w*|libev|libgomp|libssl|libcrypto)[-.][^/]*$",
    ])
});
/// The sources of what is inlined from a standard library, whose names may lack their modules.
static RUNTIME_SOURCES: LazyLock<RegexSet> =
    LazyLock::new(|| set(&[r"^/rustc/\w+/library/|/rustlib/src/|/include/c\+\+/"]));
/// Installed packages, and the scripts that start them. A program may be all of these.
static PACKAGE_SOURCES: LazyLock<RegexSet> = LazyLock::new(|| {
    set(&[r"/lib/python3|-packages/|^<frozen |/bin/[^/.]+$", r"/node_modules/|/\.cargo/(registry|git)/|/pkg/mod/"])
});
static LIBRARY_FILES: LazyLock<RegexSet> =
    LazyLock::new(|| set(&Vec::from_iter(Language::ALL.iter().flat_map(|it| it.traits().library_files).copied())));
static RUNTIME_FUNCTIONS: LazyLock<RegexSet> = LazyLock::new(|| {
    set(&[
        r"^<?(std|core|alloc|parking_lot(_core)?|lock_api|crossbeam\w*|mio|rustix|nix|tokio|__gnu_cxx)::",
        r"^(runtime|syscall|sync|os|net|time|bufio|io)\.|^(internal|runtime)/",
        r"^(java|jdk|sun)[./]|^Interpreter$|^uv_",
        SYSTEM_FUNCTIONS,
    ])
});
/// What runtimes wait with, whatever they wait for.
static WAITING_FUNCTIONS: LazyLock<RegexSet> = LazyLock::new(|| {
    set(&[
        SYSTEM_FUNCTIONS,
        r"^(os::)?(Platform(Monitor|Mutex|Event|Parker)|Monitor(Locker)?|Mutex|(Posix)?Semaphore|Parker)::",
        r"^java\.lang\.(Object\.wait|Thread\.sleep)|^java\.util\.concurrent\.locks\.|\.Unsafe\.park$",
        r"^java\.util\.concurrent\.ForkJoinPool\.(un)?managedBlock$",
        r"^uv_(cond|sem|mutex|rwlock)_",
        r"^runtime\.(futex|notet?sleep|mPark|usleep)",
        r"^<?(std|core|parking_lot(_core)?|lock_api)::",
    ])
});

/// Whether it is part of a language's runtime, or a common library that runtimes bring along. Users build neither.
pub fn is_runtime(profile: &Profile, module: ModuleId) -> bool {
    profile[module].role.is_some() || RUNTIME_FILES.is_match(&profile[profile[module].path])
}

pub(crate) fn is_own(profile: &Profile, call: &Call<'_>) -> bool {
    let (is_interpreted, module) = (call.language.is_some(), call.module.map(|id| &profile[id]));
    let file = if is_interpreted { call.file } else { module.map(|module| &profile[module.path]) };
    let is_builtin = call.script().is_none() && call.language.is_some_and(|it| !it.traits().extensions.is_empty());
    !matches!(call.kind, FrameKind::Kernel | FrameKind::Marker)
        && !is_builtin
        && !file.is_some_and(|file| RUNTIME_FILES.is_match(file) || LIBRARY_FILES.is_match(file))
        && !call.file.is_some_and(|source| RUNTIME_SOURCES.is_match(source))
        && (is_interpreted
            || !(RUNTIME_FUNCTIONS.is_match(call.function) || module.is_some_and(|it| it.is_read_from_runtime())))
}

/// Which of these calls, from the leaf on, is the innermost that is the program's own.
///
/// In an interpreter, only the interpreted frames are the program's. A caller with a name says more than none, and
/// one that its authors wrote more than a package that they installed.
pub(crate) fn position(profile: &Profile, calls: &[Call<'_>]) -> Option<usize> {
    let is_own = |call: &Call<'_>| is_own(profile, call);
    let innermost = |is_wanted: &dyn Fn(&Call<'_>) -> bool| {
        let is_packaged = |call: &Call<'_>| call.file.is_some_and(|source| PACKAGE_SOURCES.is_match(source));
        let mut wanted = calls.iter().enumerate().filter(|(_, call)| is_wanted(call) && is_own(call));
        let (first, call) = wanted.next()?;
        let written = is_packaged(call).then(|| wanted.find(|(_, call)| call.file.is_some() && !is_packaged(call)));
        Some(written.flatten().map_or(first, |(position, _)| position))
    };
    let interpreted = innermost(&|call| call.language.is_some());
    let is_named = |call: &Call<'_>| call.module.is_none_or(|module| call.name_id != Some(profile[module].label));
    let named = || innermost(&|call| is_named(call) && call.function != "_start");
    interpreted.or_else(named).or_else(|| calls.iter().position(is_own))
}

/// Of calls that are all the runtime's, from the leaf on, the innermost that says what the thread waits in order to do.
pub(crate) fn waiter_in_runtime(profile: &Profile, calls: &[Call<'_>]) -> Option<usize> {
    let is_telling = |call: &Call<'_>| {
        !matches!(call.kind, FrameKind::Kernel | FrameKind::Marker)
            && call.marker.is_none()
            && !call.module.is_some_and(|module| SYSTEM_FILES.is_match(&profile[profile[module].path]))
            && !call.file.is_some_and(|source| RUNTIME_SOURCES.is_match(source))
            && !WAITING_FUNCTIONS.is_match(call.function)
    };
    let interpreted = calls.iter().position(|call| call.language.is_some() && is_telling(call));
    interpreted.or_else(|| calls.iter().position(is_telling))
}

pub(crate) fn set(patterns: &[&str]) -> RegexSet {
    RegexSet::new(patterns).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use prof_model::Symbol;

    use super::*;

    #[test]
    fn a_package_is_the_program_only_where_nothing_else_is() {
        let (hyper, option) = ("/root/.cargo/registry/src/hyper/conn.rs", "/rustc/1/library/core/src/option.rs");
        let cases: [(&[&str], usize); 3] =
            [(&[option, hyper, "src/cart.rs", hyper], 2), (&[option, hyper, hyper], 1), (&[hyper, "/srv/bin/shop"], 0)];
        for (files, expected) in cases {
            let mut profile = Profile::default();
            let frames = Vec::from_iter(files.iter().map(|file| {
                let (frame, name, file) = (profile.add_frame(None, None), profile.intern("f"), profile.intern(file));
                profile.name_frame(frame, &[Symbol { file: Some(file), ..Symbol::named(name) }]);
                frame
            }));
            let calls = Vec::from_iter(frames.into_iter().flat_map(|frame| profile.calls(frame)));
            assert_eq!(position(&profile, &calls), Some(expected), "{files:?}");
        }
    }
}
