//! The text of `/proc/kallsyms`, by address.

use crate::Name;
use crate::spelling::{Binding, alias_rank, demangle, without_clone_marks};

/// kallsyms gives no sizes. An address this far past a symbol is in code that was loaded later.
const MAX_FUNCTION_SIZE: u64 = 128 << 10;
/// Of every address, so lines sort as their addresses do.
const DIGITS: usize = 2 * size_of::<usize>();
const STRETCH: usize = 1024;

/// The lines are in order and are searched where they lie, so only those that are asked for are parsed.
pub(super) struct Table {
    text: String,
    /// The address and the start of one line in each stretch. A search of all the text would miss the cache at each step.
    index: Vec<(u64, usize)>,
}

/// The lines up to an address, and the rest.
pub(super) struct Neighbours<'a> {
    address: u64,
    before: &'a str,
    after: &'a str,
}

pub(super) struct Line<'a> {
    pub address: u64,
    kind: &'a str,
    name: &'a str,
    /// In brackets; empty for the kernel itself.
    module: &'a str,
}

impl Table {
    pub(super) fn of_sorted(text: String) -> Self {
        let starts = (0..text.len()).step_by(STRETCH).map(|within| line_start(&text, within));
        let index =
            starts.filter_map(|start| Some((u64::from_str_radix(text.get(start..start + DIGITS)?, 16).ok()?, start)));
        Self { index: index.collect(), text }
    }

    pub(super) fn address_of(&self, name: &str) -> Option<u64> {
        let mentions = memchr::memmem::find_iter(self.text.as_bytes(), name);
        let mut lines = mentions.filter_map(|at| Line::parse(self.text[line_start(&self.text, at)..].lines().next()?));
        lines.find(|line| line.name == name).map(|line| line.address)
    }

    pub(super) fn around(&self, address: u64) -> Neighbours<'_> {
        let (text, wanted) = (self.text.as_bytes(), format!("{address:0DIGITS$x}"));
        let next = self.index.partition_point(|&(first, _)| first <= address);
        let mut low = self.index[..next].last().map_or(0, |&(_, start)| start);
        let mut high = self.index.get(next).map_or(text.len(), |&(_, start)| start);
        while low < high {
            let start = line_start(&self.text, low.midpoint(high));
            if text.get(start..start + DIGITS) <= Some(wanted.as_bytes()) {
                low = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length + 1);
            } else {
                high = start;
            }
        }
        let (before, after) = self.text.split_at(low);
        Neighbours { address, before, after }
    }
}

impl Neighbours<'_> {
    /// The function around the address.
    pub(super) fn function(&self) -> Option<Name> {
        let mut before = self.before.lines().rev().map_while(Line::parse).peekable();
        let start = before.peek().filter(|line| self.address.wrapping_sub(line.address) < MAX_FUNCTION_SIZE)?.address;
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

    /// Whether the address lies between two functions of one module, where no other code can have been put since.
    pub(super) fn are_of_one_module(&self) -> bool {
        let [before, after] = [self.before.lines().next_back(), self.after.lines().next()]
            .map(|line| Line::parse(line?).filter(|line| "tTwW".contains(line.kind)));
        before.zip(after).is_some_and(|(before, after)| before.module == after.module)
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

fn line_start(text: &str, within: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..within]).map_or(0, |end| end + 1)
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
            let name = kernel.around(0xffff_ffff_0000_0000 | address).function();
            assert_eq!(name.map(|name| name.function).as_deref(), expected);
        }
        assert_eq!(kernel.address_of("_stext"), Some(0xffff_ffff_8100_0000));
        assert_eq!(kernel.address_of("_st"), None);
        let enclosed = [0x8100_0010, 0x8100_0310, 0xc000_1010, 0xc000_2010]
            .map(|at| kernel.around(!0 << 32 | at).are_of_one_module());
        assert_eq!(enclosed, [true, false, false, false]);
    }
}
