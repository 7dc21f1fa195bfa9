//! The text of `/proc/kallsyms`, by address.

use crate::Name;
use crate::spelling::{Binding, alias_rank, demangle, without_clone_marks};

/// kallsyms gives no sizes. An address this far past a symbol is in code that was loaded later.
const MAX_FUNCTION_SIZE: u64 = 128 << 10;
/// Of every address, so lines sort as their addresses do.
const DIGITS: usize = 2 * size_of::<usize>();

/// The lines are in order and are searched where they lie, so only those that are asked for are parsed.
pub(super) struct Table(String);

pub(super) struct Line<'a> {
    pub address: u64,
    kind: &'a str,
    name: &'a str,
    /// In brackets; empty for the kernel itself.
    module: &'a str,
}

impl Table {
    pub(super) fn of_sorted(text: String) -> Self {
        Self(text)
    }

    /// The function around an address.
    pub(super) fn lookup(&self, address: u64) -> Option<Name> {
        let mut before = self.split_after(address).0.lines().rev().map_while(Line::parse).peekable();
        let start = before.peek().filter(|line| address.wrapping_sub(line.address) < MAX_FUNCTION_SIZE)?.address;
        let aliases = before.take_while(|line| line.address == start);
        let ranked = aliases.filter(|line| !matches!(line.name, "_etext" | "_einittext")).filter_map(|line| {
            let binding = match line.kind {
                "T" => Binding::Global,
                "W" | "w" => Binding::Weak,
                "t" => Binding::Local,
                _ => return None,
            };
            Some(((is_boundary(line.name), alias_rank(line.name, binding)), line.name))
        });
        let name = without_clone_marks(ranked.min_by_key(|&(rank, _)| rank)?.1);
        let of_rust_driver = name.starts_with("_R").then(|| demangle(name)).flatten();
        Some(Name::bare(of_rust_driver.as_deref().unwrap_or(name).into()))
    }

    /// Whether an address lies between two functions of one module, where no other code can have been put since.
    pub(super) fn encloses(&self, address: u64) -> bool {
        let (before, after) = self.split_after(address);
        let [before, after] = [before.lines().next_back(), after.lines().next()]
            .map(|line| Line::parse(line?).filter(|line| "tTwW".contains(line.kind)));
        before.zip(after).is_some_and(|(before, after)| before.module == after.module)
    }

    pub(super) fn address_of(&self, name: &str) -> Option<u64> {
        let mentions = memchr::memmem::find_iter(self.0.as_bytes(), name);
        let mut lines = mentions.filter_map(|at| Line::parse(self.0[self.line_start(at)..].lines().next()?));
        lines.find(|line| line.name == name).map(|line| line.address)
    }

    /// The lines up to this address, and the rest.
    fn split_after(&self, address: u64) -> (&str, &str) {
        let (text, wanted) = (self.0.as_bytes(), format!("{address:0DIGITS$x}"));
        let (mut low, mut high) = (0, text.len());
        while low < high {
            let start = self.line_start(low.midpoint(high));
            if text.get(start..start + DIGITS) <= Some(wanted.as_bytes()) {
                low = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length + 1);
            } else {
                high = start;
            }
        }
        self.0.split_at(low)
    }

    fn line_start(&self, within: usize) -> usize {
        memchr::memrchr(b'\n', &self.0.as_bytes()[..within]).map_or(0, |end| end + 1)
    }
}

impl<'a> Line<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (address, rest) = line.split_once(' ')?;
        let (kind, rest) = rest.split_once(' ')?;
        let (name, module) = rest.split_once('\t').unwrap_or((rest, ""));
        Some(Self { address: u64::from_str_radix(address, 16).ok()?, kind, name, module })
    }
}

/// Only the modules at the end are out of order, which a stable sort makes use of.
pub(super) fn sorted(text: &str) -> String {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    lines.sort_by_key(|line| line.as_bytes().get(..DIGITS));
    lines.concat()
}

/// The linker marks where each kind of code starts, at the address of its first function.
fn is_boundary(name: &str) -> bool {
    matches!(name, "_text" | "_stext" | "_sinittext") || name.ends_with("_text_start") || name.ends_with("_text_end")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_modules_and_what_is_neither() {
        let kernel = Table::of_sorted(sorted(
            "ffffffff81000000 T _stext\n\
             ffffffff81000000 t __first\n\
             ffffffff81000100 t __do_sys_getpid\n\
             ffffffff81000100 T __x64_sys_getpid\n\
             ffffffff81000200 t copy.constprop.0\n\
             ffffffff81000300 T _etext\n\
             ffffffff82000000 D jiffies\n\
             ffffffffc0002000 t _RNvCs1_6binder4poll\t[binder]\n\
             ffffffffc0001000 t bpf_prog_6deef7357e7b4530_filter\t[bpf]\n",
        ));
        for (address, expected) in [
            (0x80ff_ffff, None),
            (0x8100_0000, Some("__first")),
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
