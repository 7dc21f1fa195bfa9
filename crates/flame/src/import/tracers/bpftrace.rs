//! `@name[key, key]: count`, where a key that is a stack takes lines of its own. Each map is an event.

use super::entries::{Entries, Entry};
use super::frame::{FrameLine, parse_hex};
use crate::import::lines::{decode, lines};
use crate::import::{Error, Format, Input};

const NO_COUNTS: &str = "the output of bpftrace, but no map has counts: use count() or sum(), not hist() or stats()";

pub(in crate::import) fn read(bytes: &[u8]) -> Result<Input, Error> {
    let text = decode(bytes);
    let (mut entries, mut open) = (Entries::default(), None::<(&str, Entry)>);
    for (number, line) in (1..).zip(lines(text.as_bytes()).map(|line| &text[line])) {
        let mut keys = line;
        if let Some((map, rest)) = line.split_once('[').filter(|_| line.starts_with('@')) {
            open.replace((map, Entry::at(number))).inspect(|(_, entry)| entries.abandon(entry));
            keys = rest;
        }
        let Some((map, entry)) = &mut open else { continue };
        if entry.line < number && !line.starts_with([',', ']']) {
            // The `raw` mode prints addresses alone, and does not indent them.
            if !line.is_empty() {
                entry.add_frame(parse_hex(line).map_or_else(|| FrameLine::parse(line), FrameLine::at));
            }
            continue;
        }
        let split = keys.rsplit_once("]: ").or(keys.strip_suffix("]:").map(|keys| (keys, "")));
        entry.words.extend(split.map_or(keys, |split| split.0).split(',').map(str::trim).filter(|key| !key.is_empty()));
        entry.stacks.push(Vec::new());
        match split.map(|(_, value)| value.parse()) {
            Some(Ok(count)) => entries.add(map, entry, count),
            Some(Err(_)) => entries.abandon(entry),
            None => continue,
        }
        open = None;
    }
    open.inspect(|(_, entry)| entries.abandon(entry));
    entries.finish(Format::Bpftrace, NO_COUNTS)
}
