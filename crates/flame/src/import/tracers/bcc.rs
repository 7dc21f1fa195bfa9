//! Frames, perhaps with `--` after the kernel's; perhaps `- comm (pid)` or `comm [pid]`; and a count.

use super::entries::{Entries, Entry};
use super::frame::{FrameLine, without_quotes};
use crate::import::lines::{decode, lines};
use crate::import::{Error, Format, Input};

pub(in crate::import) fn read(bytes: &[u8]) -> Result<Input, Error> {
    let text = decode(bytes);
    let (mut entries, mut open) = (Entries::default(), None);
    let lines = (1..).zip(lines(text.as_bytes()).map(|line| &text[line]));
    // Headings, times of day and warnings are not indented.
    for (number, line) in lines.filter(|(_, line)| line.starts_with(' ')) {
        let (line, entry) = (line.trim_start(), open.get_or_insert_with(|| Entry::at(number)));
        if let Ok(count) = line.parse() {
            entries.add("", entry, count);
            open = None;
        } else if let Some((name, pid)) = parse_process(line) {
            entry.thread = Some(entries.tables.lone_thread(name, Some(pid)));
        } else if line == "--" {
            entry.stacks.iter_mut().flatten().for_each(|frame| frame.in_kernel = true);
        } else {
            entry.add_frame(FrameLine::parse(line));
        }
    }
    open.inspect(|entry| entries.abandon(entry));
    entries.finish(Format::Bcc, "the output of a bcc tool, cut off before its first count")
}

fn parse_process(line: &str) -> Option<(&str, u32)> {
    let (name, pid) = match line.strip_prefix("- ") {
        Some(rest) => rest.strip_suffix(')')?.rsplit_once(" (")?,
        None => line.strip_suffix(']')?.rsplit_once(" [")?,
    };
    Some((without_quotes(name.trim()), pid.parse().ok()?))
}
