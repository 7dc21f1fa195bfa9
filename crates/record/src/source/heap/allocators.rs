//! The functions of allocators, by the order of their arguments.

use std::collections::BTreeMap;

use prof_symbols::Functions;

/// Those of glibc and musl have none. The others are jemalloc's, also as Rust's crate builds it, and two more allocators'.
const PREFIXES: [&str; 5] = ["", "je_", "_rjem_", "tc_", "mi_"];
/// An allocator that has one of these serves C++ itself. The standard library's `new` calls `malloc`.
const OWN_NEW: [&str; 5] =
    ["mallocx", "je_mallocx", "tc_malloc", "mi_malloc", "MallocExtension_Internal_MarkThreadIdle"];

/// Each has a program in `heap.c`. What releases comes first, so that no release is missed while they are attached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shape {
    Free,
    Munmap,
    Mremap,
    Realloc,
    Mmap,
    Calloc,
    Memalign,
    PosixMemalign,
    Malloc,
}

impl Shape {
    pub(super) const ALL: [Self; 9] = [
        Self::Free,
        Self::Munmap,
        Self::Mremap,
        Self::Realloc,
        Self::Mmap,
        Self::Calloc,
        Self::Memalign,
        Self::PosixMemalign,
        Self::Malloc,
    ];

    pub(super) fn program(self) -> &'static str {
        match self {
            Self::Free => "on_free",
            Self::Munmap => "on_munmap",
            Self::Mremap => "on_mremap",
            Self::Realloc => "on_realloc",
            Self::Mmap => "on_mmap",
            Self::Calloc => "on_calloc",
            Self::Memalign => "on_memalign",
            Self::PosixMemalign => "on_posix_memalign",
            Self::Malloc => "on_malloc",
        }
    }

    pub(super) fn has_result(self) -> bool {
        !matches!(self, Self::Free | Self::Munmap)
    }

    fn of(name: &str) -> Option<Self> {
        Some(match name {
            "malloc" | "valloc" | "pvalloc" | "mallocx" => Self::Malloc,
            "calloc" => Self::Calloc,
            "memalign" | "aligned_alloc" => Self::Memalign,
            "posix_memalign" => Self::PosixMemalign,
            "realloc" | "rallocx" => Self::Realloc,
            "free" | "free_sized" | "free_aligned_sized" | "dallocx" | "sdallocx" => Self::Free,
            _ => return None,
        })
    }

    fn of_others(name: &str) -> Option<Self> {
        Some(match name {
            "mi_zalloc" | "mi_malloc_small" | "mi_zalloc_small" | "mi_malloc_aligned" | "mi_zalloc_aligned" => {
                Self::Malloc
            }
            "mi_mallocn" | "mi_calloc_aligned" => Self::Calloc,
            "mi_realloc_aligned" | "mi_rezalloc" | "mi_reallocf" => Self::Realloc,
            "mi_free_size" | "mi_free_aligned" | "mi_free_size_aligned" => Self::Free,
            "mmap" | "mmap64" => Self::Mmap,
            "mremap" => Self::Mremap,
            "munmap" => Self::Munmap,
            _ => return None,
        })
    }

    /// `new` and `delete`, with or without brackets, a size, an alignment or `nothrow`. Placement allocates nothing.
    fn of_operator(name: &str) -> Option<Self> {
        match name.get(..5)? {
            "_Znwm" | "_Znam" if !name.ends_with("Pv") => Some(Self::Malloc),
            "_ZdlP" | "_ZdaP" if !name.ends_with("S_") => Some(Self::Free),
            _ => None,
        }
    }
}

/// What one file has of an allocator.
#[derive(Default)]
pub(super) struct Allocator {
    /// By offset in the file, since many names share one function.
    pub functions: BTreeMap<u64, Shape>,
    /// Its `new` is probed.
    pub serves_new: bool,
}

impl Allocator {
    pub(super) fn find(functions: &Functions) -> Self {
        let (mut found, mut operators) = (Self::default(), Vec::new());
        functions.each(|name, entry| {
            let prefixed = || PREFIXES.iter().find_map(|prefix| Shape::of(name.strip_prefix(prefix)?));
            found.serves_new |= OWN_NEW.contains(&name);
            // A name with a dot is a piece of a function.
            if !entry.is_resolver && !name.contains('.') {
                found.functions.extend(Shape::of_others(name).or_else(prefixed).map(|shape| (entry.offset, shape)));
                operators.extend(Shape::of_operator(name).map(|shape| (entry.offset, shape)));
            }
        });
        found.serves_new &= !operators.is_empty();
        found.functions.extend(operators.into_iter().filter(|_| found.serves_new));
        // A function that only happens to be called `free` is no allocator.
        if !found.functions.values().any(|&shape| shape == Shape::Malloc) {
            found.functions.clear();
        }
        found
    }
}
