//! The text of `/proc/kallsyms`, by address.

use std::ops::Range;

use crate::Name;
use crate::spelling::{Binding, alias_rank, demangle, without_clone_marks};

/// kallsyms gives no sizes. An address this far past a symbol is in code that was loaded later.
const MAX_FUNCTION_SIZE: u64 = 128 << 10;

pub(super) struct Table {
    text: String,
    /// Each symbol's address and where the rest of its line starts, by address. Only the lines that are
    /// asked for are parsed further.
    symbols: Vec<(u64, usize)>,
}

struct Line<'a> {
    kind: &'a str,
    name: &'a str,
    /// In brackets; empty for the kernel itself.
    module: &'a str,
}

impl Table {
    pub(super) fn parse(text: String) -> Self {
        let mut symbols: Vec<_> = lines(text.as_bytes()).map(|(address, rest)| (address, rest.start)).collect();
        // Only the modules at the end are out of order, which a stable sort makes use of.
        symbols.sort_by_key(|&(address, _)| address);
        let mut names = Self { text, symbols };
        names.demangle_rust();
        names
    }

    /// Gives each symbol of a Rust driver a new line, with its readable name.
    fn demangle_rust(&mut self) {
        for index in 0..self.symbols.len() {
            let start = self.symbols[index].1;
            if self.text.as_bytes().get(start..start + 4).is_some_and(|line| line.ends_with(b"_R"))
                && let Some(Line { kind, name, module }) = self.line(start)
                && let Some(name) = demangle(without_clone_marks(name))
            {
                let line = format!("\n{kind} {name}\t{module}\n");
                self.symbols[index].1 = self.text.len() + 1;
                self.text.push_str(&line);
            }
        }
    }

    /// The function around an address.
    pub(super) fn lookup(&self, address: u64) -> Option<Name> {
        let before = &self.symbols[..self.symbols.partition_point(|&(start, _)| start <= address)];
        let &(start, _) = before.last().filter(|(start, _)| address - start < MAX_FUNCTION_SIZE)?;
        let aliases = before.iter().rev().take_while(|symbol| symbol.0 == start).filter_map(|&(_, at)| self.line(at));
        let ranked = aliases.filter(|line| !matches!(line.name, "_etext" | "_einittext")).filter_map(|line| {
            let binding = match line.kind {
                "T" => Binding::Global,
                "W" | "w" => Binding::Weak,
                "t" => Binding::Local,
                _ => return None,
            };
            Some(((is_boundary(line.name), alias_rank(line.name, binding)), line))
        });
        let (_, line) = ranked.min_by_key(|&(rank, _)| rank)?;
        Some(Name::bare(without_clone_marks(line.name).into()))
    }

    /// Whether an address lies between two functions of one module, where no other code can have been put since.
    pub(super) fn encloses(&self, address: u64) -> bool {
        let next = self.symbols.partition_point(|&(start, _)| start <= address);
        let code_at = |index: usize| self.line(self.symbols.get(index)?.1).filter(|line| "tTwW".contains(line.kind));
        let around = next.checked_sub(1).and_then(code_at).zip(code_at(next));
        around.is_some_and(|(before, after)| before.module == after.module)
    }

    pub(super) fn address_of(&self, name: &str) -> Option<u64> {
        let found = self.symbols.iter().find(|&&(_, at)| {
            let rest = self.text.get(at + 2..).and_then(|rest| rest.strip_prefix(name));
            rest.is_some_and(|rest| rest.starts_with(['\n', '\t']))
        });
        found.map(|&(address, _)| address)
    }

    fn line(&self, start: usize) -> Option<Line<'_>> {
        let (kind, rest) = self.text.get(start..)?.lines().next()?.split_once(' ')?;
        let (name, module) = rest.split_once('\t').unwrap_or((rest, ""));
        Some(Line { kind, name, module })
    }
}

/// The linker marks where each kind of code starts, at the address of its first function.
fn is_boundary(name: &str) -> bool {
    matches!(name, "_text" | "_stext" | "_sinittext") || name.ends_with("_text_start") || name.ends_with("_text_end")
}

/// The address on each whole line, and where the rest of the line is.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = (u64, Range<usize>)> {
    const DIGITS: usize = 2 * size_of::<usize>();
    let mut next = 0;
    memchr::memchr_iter(b'\n', text).filter_map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        let digits = str::from_utf8(text[start..end].get(..DIGITS)?).ok()?;
        Some((u64::from_str_radix(digits, 16).ok()?, start + DIGITS + 1..end))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_modules_and_what_is_neither() {
        let kernel = Table::parse(
            "ffffffff81000000 T _stext\n\
             ffffffff81000000 t __first\n\
             ffffffff81000100 t __do_sys_getpid\n\
             ffffffff81000100 T __x64_sys_getpid\n\
             ffffffff81000200 t copy.constprop.0\n\
             ffffffff81000300 T _etext\n\
             ffffffff82000000 D jiffies\n\
             ffffffffc0002000 t _RNvCs1_6binder4poll\t[binder]\n\
             ffffffffc0001000 t bpf_prog_6deef7357e7b4530_filter\t[bpf]\n"
                .to_owned(),
        );
        for (address, expected) in [
            (0x8100_0010, Some("__first")),
            (0x8100_0110, Some("__x64_sys_getpid")),
            (0x8100_0210, Some("copy")),
            (0x8100_0310, None),
            (0x8200_0000, None),
            (0xc000_1010, Some("bpf_prog_6deef7357e7b4530_filter")),
            (0xc000_2010, Some("binder::poll")),
            (0xc100_0000, None),
        ] {
            let name = kernel.lookup(0xffff_ffff_0000_0000 | address);
            assert_eq!(name.map(|name| name.function).as_deref(), expected);
        }
        assert_eq!(kernel.address_of("_stext"), Some(0xffff_ffff_8100_0000));
        assert_eq!(kernel.address_of("_st"), None);
        let enclosed = [0x8100_0010, 0x8100_0310, 0xc000_1010, 0xc000_2010].map(|at| kernel.encloses(!0 << 32 | at));
        assert_eq!(enclosed, [true, false, false, false]);
    }
}
