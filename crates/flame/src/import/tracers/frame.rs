//! A frame's line, in any of the forms that the tools' options give it.
//!
//! | Printed by | Form |
//! |---|---|
//! | bpftrace | `work+12`, with debug information `work+12@/src/a.c:10` and `[inlined] mix@/src/a.c:3` |
//! | its `perf` mode | `55d0c8a1 work+12 (/srv/app)` and `55d0c8a1 mix (inlined)` |
//! | bcc | `work`; with `-s` `work+0xc`, with `-v` `55d0c8a1 work`, with `-a` `vfs_read_[k]` |
//! | libbpf-tools with `-v` | `#0  0x55d0c8a1 work+0xc (/srv/app+0x11a1)`, where all but the address may be missing |

use prof_model::{FrameKind, Profile};

/// How the names start of the functions at which the kernel's stacks begin.
const KERNEL_ENTRIES: [&str; 7] =
    ["entry_SYS", "asm_", "el0", "el1h_", "ret_from_fork", "common_startup", "secondary_start"];

#[derive(Default)]
pub(super) struct FrameLine<'a> {
    /// Empty if it has none.
    pub name: &'a str,
    pub address: Option<u64>,
    pub module: Option<&'a str>,
    pub source: Option<(&'a str, u32)>,
    pub inlined: bool,
    /// The line shows that it is the kernel's, and so are its callees.
    pub in_kernel: bool,
}

impl<'a> FrameLine<'a> {
    pub(super) fn at(address: u64) -> Self {
        Self { address: Some(address), in_kernel: address >> 48 == 0xffff, ..Self::default() }
    }

    pub(super) fn parse(line: &'a str) -> Self {
        let text = without_index(line.trim());
        let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        // A C++ name may start with its return type.
        let may_be_bare = !rest.is_empty() && (line.starts_with('\t') || word.len() >= 6);
        let address = word.strip_prefix("0x").or(may_be_bare.then_some(word)).and_then(parse_hex);
        let (frame, text) = address.map_or((Self::default(), text), |address| (Self::at(address), rest.trim_start()));
        let text = without_quotes(text);

        let inlined = text.strip_prefix("[inlined] ").or(text.strip_suffix(" (inlined)"));
        let (text, module) = split_module(inlined.unwrap_or(text));
        let (text, source) = split_source(text).map_or((text, None), |(text, source)| (text, Some(source)));
        let marked = text.strip_suffix(FrameKind::Kernel.suffix());
        let name = without_offset(marked.unwrap_or(text));
        let unnamed = name.strip_prefix("0x").and_then(parse_hex);
        Self {
            name: if unnamed.is_some() || name == "unknown" { "" } else { name },
            address: frame.address.or(unnamed),
            module,
            source,
            inlined: inlined.is_some(),
            in_kernel: frame.in_kernel
                || marked.is_some()
                || KERNEL_ENTRIES.iter().any(|entry| name.starts_with(entry)),
        }
    }
}

pub(super) fn parse_hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// Some of bcc's tools print a name as Python shows bytes.
pub(super) fn without_quotes(text: &str) -> &str {
    text.strip_prefix("b'").and_then(|text| text.strip_suffix('\'')).unwrap_or(text)
}

fn without_index(text: &str) -> &str {
    let split = text.strip_prefix('#').and_then(|text| text.split_once(' '));
    split.filter(|(index, _)| index.parse::<u32>().is_ok()).map_or(text, |(_, rest)| rest.trim_start())
}

fn without_offset(text: &str) -> &str {
    let is_offset = |offset: &str| parse_hex(offset.strip_prefix("0x").unwrap_or(offset)).is_some();
    let split = text.rsplit_once('+').filter(|(_, offset)| offset.starts_with(|c: char| c.is_ascii_digit()));
    split.filter(|(_, offset)| is_offset(offset)).map_or(text, |(name, _)| name)
}

fn split_module(text: &str) -> (&str, Option<&str>) {
    let Some(inside) = text.strip_suffix(')') else { return (text, None) };
    let opens =
        |&(at, _): &(usize, &str)| (at == 0 || inside[..at].ends_with(' ')) && inside[at + 1..].starts_with(['/', '[']);
    let Some((at, _)) = inside.match_indices('(').find(opens) else { return (text, None) };
    let path = without_offset(&inside[at + 1..]);
    let path = path.strip_suffix(" (deleted)").unwrap_or(path);
    (inside[..at].trim_end(), (path != Profile::UNKNOWN).then_some(path))
}

/// Both a name and a path may hold `@`: `memcpy@plt+4@/go/mod/x@v1/a.c:3`.
fn split_source(text: &str) -> Option<(&str, (&str, u32))> {
    let (text, line) = text.rsplit_once(':')?;
    let signs = || text.match_indices('@').map(|(at, _)| at).take(4);
    let at = signs().find(|&at| without_offset(&text[..at]).len() < at).or_else(|| signs().next())?;
    Some((&text[..at], (&text[at + 1..], line.parse().ok()?)))
}
