//! Knows what prof does not read, so that it is refused by its name. Much of it has lines that end in a number.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

const PACKED: &str = "compressed, and not by gzip: unpack it first";

/// What the first bytes or a line of each look like, and what to tell the user.
const KINDS: [(&str, &str); 13] = [
    (r"\A(\xff\xfe|\xfe\xff)", "UTF-16 text: convert it with `iconv -f UTF-16 -t UTF-8`"),
    (r"\A\x7fELF", "a program, not a profile: sample it with `prof record -- PROGRAM`"),
    (r"\A(\x28\xb5\x2f\xfd|\xfd7zXZ|BZh[1-9]1AY|\x04\x22\x4d\x18|\x5d\x00\x00|LZIP\x01)", PACKED),
    (r"\A\x1f\x8b", "gzipped twice: unpack it first"),
    (r"\A(PK\x03\x04|7z\xbc\xaf|(?s:.){257}ustar[ \x00])", "an archive: unpack it, and name the profile in it"),
    (r"\AFLR\x00", "a Java Flight Recorder file: convert it with async-profiler's `jfrconv -o collapsed`"),
    (
        r"\A(\xef\xbb\xbf)?\s*<(\?xml|svg[ >]|!DOCTYPE|!doctype|html[ >])",
        "SVG, HTML or XML: give prof the profile that the graph was drawn from",
    ),
    (r#"\A(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*""#, "JSON, which prof writes but does not read"),
    (r"(?m)^@\w*\[(.*\]: \d+|[^;\n]*,)?\s*$", "the output of bpftrace: fold it with stackcollapse-bpftrace.pl"),
    (r"(?m)^    - +\S.* \(\d+\)\r?\n +\d+\s*$", "the output of a bcc tool: run that with -f, for folded stacks"),
    (r"(?m)^ +\S+`\S+\r?\n +\d+\s*$", "the output of DTrace: fold it with stackcollapse.pl"),
    (r"(?m)^(# callgrind format|events: Ir\b)", "the output of Callgrind, which has no stacks"),
    (
        r"(?m)^(\w+ profile: total \d+|heap profile: \d+:)",
        "a profile that Go wrote as text: fold it with stackcollapse-go.pl",
    ),
];

/// Only so much is searched. Every kind shows in its first lines.
const START_SIZE: usize = 16 << 10;

pub(super) fn kind(start: &[u8]) -> Option<&'static str> {
    static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(KINDS.map(|(pattern, _)| format!("(?-u){pattern}"))).unwrap_or_else(|_| RegexSet::empty())
    });
    PATTERNS.matches(&start[..start.len().min(START_SIZE)]).iter().next().map(|index| KINDS[index].1)
}
