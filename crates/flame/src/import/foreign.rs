//! Knows what is neither `perf script` text nor folded text, though much of it has lines that end in a number.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

use super::Format;
use super::content::START_SIZE;

const PACKED: &str = "compressed in a way that prof does not unpack: unpack it first";
const JSON: &str = r#"\A(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*""#;
const BPFTRACE: &str = r"(?m)^@\w*\[(.*\]: \d+|[^;\n]*,)?\s*$";
/// A frame or a process, and under it a count alone.
const BCC: &str = r"(?m)^  (  - +\S.* \(\d+\)|[^\s`]+|  \S.* \[\d+\])\r?\n {4,8}\d+\r?\n\r?$";

/// What the first bytes or a line of each look like, and what to tell the user.
const KINDS: [(&str, &str); 13] = [
    (r"\A(\xff\xfe|\xfe\xff)", "UTF-16 text: convert it with `iconv -f UTF-16 -t UTF-8`"),
    (r"\A\x7fELF", "a program, not a profile: sample it with `prof record -- PROGRAM`"),
    (r"\A(\x28\xb5\x2f\xfd|\xfd7zXZ|BZh[1-9]1AY|\x04\x22\x4d\x18|\x5d\x00\x00|LZIP\x01)", PACKED),
    (r"\A\x1f\x8b", PACKED),
    (r"\A(PK\x03\x04|7z\xbc\xaf|(?s:.){257}ustar[ \x00])", "an archive: unpack it, and name the profile in it"),
    (r"\AFLR\x00", "a Java Flight Recorder file: convert it with async-profiler's `jfrconv -o collapsed`"),
    (
        r"\A(\xef\xbb\xbf)?\s*<(\?xml|svg[ >]|!DOCTYPE|!doctype|html[ >])",
        "SVG, HTML or XML: give prof the profile that the graph was drawn from",
    ),
    (JSON, "JSON, and neither of the two kinds of text"),
    (BPFTRACE, "the output of bpftrace: fold it with stackcollapse-bpftrace.pl"),
    (BCC, "the output of a bcc tool: run that with -f, for folded stacks"),
    (r"(?m)^ +\S+`\S+\r?\n +\d+\s*$", "the output of DTrace: fold it with stackcollapse.pl"),
    (r"(?m)^(# callgrind format|events: Ir\b)", "the output of Callgrind, which has no stacks"),
    (
        r"(?m)^(\w+ profile: total \d+|heap profile: \d+:)",
        "a profile that Go wrote as text: fold it with stackcollapse-go.pl",
    ),
];

/// What it is, and what to do with it.
pub(super) fn kind(start: &[u8]) -> Option<&'static str> {
    find(start).map(|(_, words)| words)
}

/// Of the kinds that have a reader.
pub(super) fn format(start: &[u8]) -> Option<Format> {
    match find(start)?.0 {
        JSON => Some(Format::Json),
        BPFTRACE => Some(Format::Bpftrace),
        BCC => Some(Format::Bcc),
        _ => None,
    }
}

fn find(start: &[u8]) -> Option<(&'static str, &'static str)> {
    static PATTERNS: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(KINDS.map(|(pattern, _)| format!("(?-u){pattern}"))).unwrap_or_default());
    PATTERNS.matches(&start[..start.len().min(START_SIZE)]).iter().next().map(|index| KINDS[index])
}
