//! What each function of each allocator does, and which of its arguments says what.

use Argument::{Arena, Block, Count, Other, Output, Size};

/// Those of glibc and musl have none. The others are jemalloc's, also as Rust's crate builds it, and tcmalloc's.
const PREFIXES: [&str; 5] = ["", "je_", "_rjem_", "_rjem_je_", "tc_"];
/// As `heap.c` has it.
const PRICE_UNIT: u64 = 16;

/// In the order of `heap.c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Return,
    ReturnFirstArgument,
    /// Given a block, it resizes that.
    Allocate,
    /// The same, but the block is freed even if it fails.
    Replace,
    ResizeInPlace,
    DuplicateString,
    Free,
    DestroyArena,
    Mmap,
    Mremap,
    Munmap,
    Mprotect,
    Brk,
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Argument {
    Block,
    Size,
    Count,
    /// Where the new block's address is stored.
    Output,
    Arena,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Signature {
    pub role: Role,
    /// It takes an arena before the other arguments.
    has_arena: bool,
    arguments: &'static [Argument],
}

impl Role {
    pub(super) fn has_result(self) -> bool {
        use Role::*;
        matches!(self, Allocate | Replace | ResizeInPlace | DuplicateString | Mmap | Mremap)
    }

    /// Breakpoints are set in this order, so that whatever is seen to begin is seen to end.
    pub(super) fn rank(self) -> u8 {
        match self {
            Self::Return | Self::ReturnFirstArgument => 0,
            Self::Free | Self::DestroyArena | Self::Munmap | Self::Exit => 1,
            _ => 2,
        }
    }
}

impl Signature {
    pub(super) const MALLOC: Self = Self::new(Role::Allocate, &[Size]);

    pub(super) const fn new(role: Role, arguments: &'static [Argument]) -> Self {
        Self { role, has_arena: false, arguments }
    }

    pub(super) fn of(symbol: &str) -> Option<Self> {
        let usual = || PREFIXES.iter().find_map(|prefix| Self::of_usual(symbol.strip_prefix(prefix)?));
        Self::of_kernel(symbol)
            .or_else(usual)
            .or_else(|| Self::of_tcmalloc(symbol.strip_prefix("tc_")?))
            .or_else(|| Self::of_mimalloc(symbol.strip_prefix("mi_")?))
    }

    /// Of what an allocator may serve itself, where the standard libraries call `malloc`. Placement allocates nothing.
    pub(super) fn of_replacement(symbol: &str) -> Option<Self> {
        match symbol.get(..5)? {
            "_Znwm" | "_Znam" if !symbol.ends_with("Pv") => Some(Self::MALLOC),
            "_ZdlP" | "_ZdaP" if !symbol.ends_with("S_") => Some(Self::new(Role::Free, &[Block])),
            _ if ["strdup", "strndup", "reallocarray", "reallocf", "cfree"].contains(&symbol) => {
                Self::of_mimalloc(symbol)
            }
            _ => None,
        }
    }

    /// The `struct site` of `heap.c`. A hit costs `price` nanoseconds.
    pub(super) fn cookie(self, price: u64) -> u64 {
        let arguments = || self.has_arena.then_some(&Arena).into_iter().chain(self.arguments);
        let position = |wanted| arguments().position(|&argument| argument == wanted).map_or(0, |index| index as u8 + 1);
        let [block, size, count, output, arena] = [Block, Size, Count, Output, Arena].map(position);
        let [low, high] = u16::try_from(price / PRICE_UNIT).unwrap_or(u16::MAX).to_le_bytes();
        u64::from_le_bytes([self.role as u8, block, size, count, output, arena, low, high])
    }

    /// `sbrk` calls `brk`, and a new thread gets its stack from `mmap` and `mprotect`.
    fn of_kernel(name: &str) -> Option<Self> {
        let role = match name.trim_start_matches("__") {
            "mmap" | "mmap64" => Role::Mmap,
            "mremap" => Role::Mremap,
            "munmap" => Role::Munmap,
            "mprotect" => Role::Mprotect,
            "brk" => Role::Brk,
            "_exit" => Role::Exit,
            _ => return None,
        };
        Some(Self::new(role, &[]))
    }

    fn of_usual(name: &str) -> Option<Self> {
        // Redis adds such forms to its jemalloc. Their further arguments come last.
        Some(match name.trim_end_matches("_with_usize") {
            "malloc" | "valloc" | "pvalloc" | "mallocx" => Self::MALLOC,
            "calloc" => Self::new(Role::Allocate, &[Count, Size]),
            "memalign" | "aligned_alloc" => Self::new(Role::Allocate, &[Other, Size]),
            "posix_memalign" => Self::new(Role::Allocate, &[Output, Other, Size]),
            "realloc" | "rallocx" => Self::new(Role::Allocate, &[Block, Size]),
            "xallocx" => Self::new(Role::ResizeInPlace, &[Block, Size]),
            "free" | "free_sized" | "free_aligned_sized" | "dallocx" | "sdallocx" | "sdallocx_noflags" => {
                Self::new(Role::Free, &[Block])
            }
            _ => return None,
        })
    }

    fn of_tcmalloc(name: &str) -> Option<Self> {
        match name.split('_').next()? {
            "new" | "newarray" => Some(Self::MALLOC),
            "delete" | "deletearray" | "cfree" => Some(Self::new(Role::Free, &[Block])),
            _ => (name == "malloc_skip_new_handler").then_some(Self::MALLOC),
        }
    }

    /// Its names say which arguments come first, and which follow those that matter here.
    fn of_mimalloc(name: &str) -> Option<Self> {
        let (has_arena, name) = name.strip_prefix("heap_").map_or((false, name), |rest| (true, rest));
        let suffixes = ["_nothrow", "_at", "_aligned", "_small"];
        let signature = match suffixes.iter().fold(name, |name, suffix| name.trim_end_matches(suffix)) {
            "zalloc" | "alloc_new" => Self::MALLOC,
            "new" if !has_arena => Self::MALLOC,
            "mallocn" | "new_n" | "alloc_new_n" => Self::new(Role::Allocate, &[Count, Size]),
            "rezalloc" | "new_realloc" => Self::new(Role::Allocate, &[Block, Size]),
            "reallocf" => Self::new(Role::Replace, &[Block, Size]),
            "reallocn"
            | "recalloc"
            | "reallocarray"
            | "new_reallocn"
            | "aligned_recalloc"
            | "aligned_offset_recalloc" => Self::new(Role::Allocate, &[Block, Count, Size]),
            "strdup" => Self::new(Role::DuplicateString, &[Block]),
            "strndup" => Self::new(Role::DuplicateString, &[Block, Size]),
            "cfree" | "free_size" => Self::new(Role::Free, &[Block]),
            "destroy" if has_arena => Self::new(Role::DestroyArena, &[]),
            name => Self::of_usual(name)?,
        };
        Some(Self { has_arena, ..signature })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_the_arguments_of_each_family() {
        let positions = |symbol| Signature::of(symbol).map(|it| it.cookie(0).to_le_bytes()[1..6].to_vec());
        // The block, the size, the count, the output and the arena.
        for (symbol, expected) in [
            ("_rjem_posix_memalign", [0, 3, 0, 1, 0]),
            ("tc_newarray_aligned_nothrow", [0, 1, 0, 0, 0]),
            ("je_realloc_with_usize", [1, 2, 0, 0, 0]),
            ("tc_delete_sized", [1, 0, 0, 0, 0]),
            ("mi_free_size_aligned", [1, 0, 0, 0, 0]),
            ("mi_aligned_alloc", [0, 2, 0, 0, 0]),
            ("mi_heap_recalloc_aligned_at", [2, 4, 3, 0, 1]),
        ] {
            assert_eq!(positions(symbol), Some(expected.to_vec()), "{symbol}");
        }
        for other in ["mi_heap_new", "mi_heap_delete", "mi_malloc_usable_size", "mi_malloc_size", "exit", "strdup"] {
            assert_eq!(positions(other), None, "{other}");
        }
    }
}
