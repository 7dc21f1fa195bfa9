//! From what a linker calls a function to what its author calls it.

mod cpp;

use std::fmt::{self, Write};
use std::sync::Arc;

use prof_model::tidy_name;

/// Back references let a short symbol stand for gigabytes of text.
const MAX_NAME: usize = 16 << 10;

/// What compilers and BOLT append, after a dot, to a copy or a piece of a function.
const CLONE_MARKS: [&str; 12] =
    ["__part", "__uniq", "clone", "cold", "constprop", "isra", "llvm", "localalias", "lto_priv", "org", "part", "warm"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binding {
    Global,
    Weak,
    Local,
}

/// Orders the symbols at one address so that the one a person would write comes first.
pub(crate) fn alias_rank(symbol: &str, binding: Binding) -> (usize, bool, Binding, usize) {
    let (name, version) = symbol.split_once('@').unwrap_or((symbol, "@"));
    let underscores = if is_mangled(name) { 0 } else { name.bytes().take_while(|&byte| byte == b'_').count() };
    let superseded = !version.starts_with('@');
    (underscores, superseded, binding, name.len())
}

/// Spells a symbol, or a linkage name from DWARF.
pub(crate) fn spell_symbol(symbol: &str) -> Arc<str> {
    let unversioned = symbol.split_once('@').map_or(symbol, |(name, _)| name);
    let name = without_clone_marks(if unversioned.is_empty() { symbol } else { unversioned });
    spell_plain(demangle(name).as_deref().unwrap_or(name))
}

/// Spells a name that needs no demangling.
pub(crate) fn spell_plain(name: &str) -> Arc<str> {
    let kept = &name[..name.floor_char_boundary(MAX_NAME)];
    if kept.len() < name.len() { format!("{}…", tidy_name(kept)).into() } else { tidy_name(name).into() }
}

/// Go's names are plain already, and `runtime.clone` is no clone of `runtime`.
pub(crate) fn spell_go_symbol(symbol: &str) -> Arc<str> {
    spell_plain(symbol.strip_suffix(".abi0").unwrap_or(symbol))
}

pub(crate) fn is_mangled(name: &str) -> bool {
    name.starts_with("_Z") || name.starts_with("_R")
}

/// `parse.isra.0.cold` is `parse`.
pub(crate) fn without_clone_marks(symbol: &str) -> &str {
    let mut name = symbol;
    let mut rest = symbol;
    while let Some((before, last)) = rest.rsplit_once('.').filter(|(before, _)| !before.is_empty()) {
        let is_number = !last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit());
        if CLONE_MARKS.contains(&last) || (is_number && is_mangled(symbol)) {
            name = before;
        } else if !is_number {
            break;
        }
        rest = before;
    }
    name
}

pub(crate) fn demangle(symbol: &str) -> Option<String> {
    if !is_mangled(symbol) {
        return None;
    }
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => Bounded::write(|text| write!(text, "{rust:#}")),
        Err(_) => cpp::demangle(symbol),
    }
}

/// Text that ends in an ellipsis once it is too long, and then stops its writer.
#[derive(Default)]
struct Bounded {
    text: String,
    is_cut: bool,
}

impl Bounded {
    fn write(writer: impl FnOnce(&mut Self) -> fmt::Result) -> Option<String> {
        let mut bounded = Self::default();
        (writer(&mut bounded).is_ok() || bounded.is_cut).then_some(bounded.text)
    }
}

impl Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        if !self.is_cut && self.text.len() + piece.len() <= MAX_NAME {
            self.text.push_str(piece);
            return Ok(());
        }
        if !std::mem::replace(&mut self.is_cut, true) {
            self.text.push('…');
        }
        Err(fmt::Error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_as_people_write_them() {
        for (symbol, name) in [
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("parse.part.0.lto_priv.1", "parse"),
            ("solver._omp_fn.0", "solver._omp_fn.0"),
            ("_ZN4llvm5Value4dumpEv.warm", "llvm::Value::dump"),
            ("_ZL4stepi.__uniq.1234.llvm.99", "step"),
            ("_ZN3app4main17h0123456789abcdefE.cold.1", "app::main"),
            ("_ZN3app4main17h0123456789abcdefE.12", "app::main"),
            ("_RNvCs1234_3app4main.llvm.5678", "app::main"),
            ("_ZNK2db12_GLOBAL__N_14Scan4nextEi", "db::(anonymous namespace)::Scan::next"),
            ("_ZN2dbL4stepEv", "db::step"),
            ("_ZN2db4ScanD2Ev", "db::Scan::~Scan"),
            ("_Z4nameB5cxx11v", "name[abi:cxx11]"),
            ("_ZNSt5arrayIcLm16EE4fillERKc", "std::array<char, 16ul>::fill"),
            ("_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()"),
            ("_ZN2db5parseITnjLj1EEEvv", "db::parse…"),
            ("_ZSt4swapIPiENSt9enable_ifIXsrSt6__and_IJT_EE5valueEvE4typeERS3_S7_", "std::swap…"),
            ("_ZNKSt6locale4nameEv", "std::locale::name"),
            ("_ZStL4failv", "std::fail"),
            ("_ZNR1FclEv", "F::operator()"),
            ("_ZNKO1FclEv", "F::operator()"),
            ("_ZNVK1FanEi", "F::operator&"),
            ("_Z4makeIiJEEvv", "make<int>"),
            ("_Z4makeIJEiJEcEvv", "make<int, char>"),
            ("_Z4makeI3BoxIiEJEEvv", "make<Box<int> >"),
            ("_Znwm", "operator new"),
            ("_Zebra", "_Zebra"),
        ] {
            assert_eq!(&*spell_symbol(symbol), name);
        }
    }

    #[test]
    fn best_alias() {
        use Binding::{Global, Local, Weak};
        for [best, other] in [
            [("write", Weak), ("__write", Global)],
            [("memcmp", Global), ("bcmp", Weak)],
            [("current@@V2", Global), ("old@V1", Global)],
            [("__libc_start_main@@GLIBC_2.34", Global), ("__libc_start_main_impl", Local)],
        ] {
            assert!(alias_rank(best.0, best.1) < alias_rank(other.0, other.1), "{best:?}");
        }
    }
}
