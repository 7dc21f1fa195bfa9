//! Knows what is neither `perf script` text nor folded text, though much of it has lines that end in a number.

use std::sync::OnceLock;

use regex::bytes::RegexSet;

use super::Format;
use super::content::START_SIZE;

const PACKED: &str = "compressed in a way that prof does not unpack: unpack it first";

/// The formats that have a reader, by what their first bytes or a line of each look like.
const READABLE: [(&str, Format); 5] = [
    (r#"\A(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*""#, Format::Json),
    (r"(?m)^(\xef\xbb\xbf)?@\w*\[(.*\]: \d+|[^;\n]*,)?\s*$", Format::Bpftrace),
    (
        r#"(?m)^(Sampling at \d+ Hertz of|Tracing off-CPU time \(us\)|Tracing \d+ functions for ").*\n\s*\n  "#,
        Format::Bcc,
    ),
    // A process or a frame, and under it a count alone.
    (r"(?m)^ +- +.*\(\d+\)\s*\n +\d+\s*$", Format::Bcc),
    (r"(?m)^  +[^\s`][^\n`]*\n {4,8}\d+[ \t\r]*(\n[ \t\r]*)?(\z|\n[ \t\r]*$)", Format::Bcc),
];

/// What to tell the user of those that have none, even if a part of one looks readable.
const REFUSED: [(&str, &str); 13] = [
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
    (
        r"(?m)^\s*\d+ bytes in \d+ allocations from stack\s*$|^\[[\d:]+\] Top \d+ stacks with outstanding",
        "the output of memleak, which has only the largest stacks: `prof record --heap` records them all",
    ),
    (
        r"(?m)^[ \t]+(waker|target): {9}",
        "the output of offwaketime or wakeuptime: run bcc's with -f, for folded stacks, or use `prof record --wakers`",
    ),
    (
        r"(?m)^\s*Caller +Avg (?i:spin|wait|hold) +Count ",
        "the tables of klockstat, which are no profile: `prof record --wall` records waits with their stacks",
    ),
    (r"(?m)^ +\S+`\S+[ \r]*\n +\d+\s*$", "the output of DTrace: fold it with stackcollapse.pl"),
    (
        r"(?m)^(# callgrind format|events: Ir\b|events: \S(?s:.)*^fn=)",
        "in the format of Callgrind and Xdebug, which has no stacks",
    ),
    (
        r"(?m)^(\w+ profile: total \d+|heap profile: \d+:)",
        "a profile that Go wrote as text: fold it with stackcollapse-go.pl",
    ),
];

/// Frames with no address. The readable formats have such lines too, with a count after them.
const UNCOUNTED: (&str, &str) = (
    r"(?m)^[ \t]+(b')?[\w.]+\+0x[0-9a-f]+( \[\S+\])?'?\s*$",
    "a stack for each event, as bcc's trace, capable and tcpdrop print: count them with bcc's stackcount",
);

/// Of a kind that has a reader.
pub(super) fn format(start: &[u8]) -> Option<Format> {
    find(start)?.ok()
}

/// Of one that has none: what it is, and what to do with it.
pub(super) fn refusal(start: &[u8]) -> Option<&'static str> {
    find(start)?.err()
}

fn find(start: &[u8]) -> Option<Result<Format, &'static str>> {
    let kinds = || {
        let refused = |(pattern, words)| (pattern, Err(words));
        let readable = READABLE.map(|(pattern, format)| (pattern, Ok(format)));
        REFUSED.map(refused).into_iter().chain(readable).chain([refused(UNCOUNTED)])
    };
    static PATTERNS: OnceLock<RegexSet> = OnceLock::new();
    let compile = || RegexSet::new(kinds().map(|(pattern, _)| format!("(?-u){pattern}"))).unwrap_or_default();
    let first = PATTERNS.get_or_init(compile).matches(&start[..start.len().min(START_SIZE)]).iter().next()?;
    kinds().nth(first).map(|(_, kind)| kind)
}
