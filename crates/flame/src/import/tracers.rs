//! The stacks that bpftrace and bcc's tools print: a frame a line, from the leaf, and then a count.

use indexmap::IndexMap;
use prof_model::{FrameId, ModuleKind, Run, Sample, ThreadId, Track, printable};

use super::tables::Tables;
use super::text::chunks::{decode, lines};
use super::text::{self, Unreadable};
use super::{Error, Format, Input};

/// How the names start of the functions at which the kernel's stacks begin.
const KERNEL_ENTRIES: [&str; 7] =
    ["entry_SYS", "asm_", "el0", "el1h_", "ret_from_fork", "common_startup", "secondary_start"];

#[derive(Default)]
struct Reader {
    tables: Tables,
    /// By the name of bpftrace's map.
    tracks: IndexMap<String, Vec<Sample>>,
    unreadable: Unreadable,
    /// Of the entry that is being read: its keys that are no stacks, and its stacks, each from the leaf.
    words: Vec<String>,
    stacks: Vec<Vec<String>>,
}

/// `@name[key, key]: count`, where a key that is a stack takes lines of its own. Each map is an event.
pub(super) fn read_bpftrace(bytes: &[u8]) -> Result<Input, Error> {
    let (mut reader, mut map) = (Reader::default(), None);
    for (number, raw) in (1..).zip(lines(bytes).map(|line| &bytes[line])) {
        let line = decode(raw);
        let keys = match line.split_once('[').filter(|_| line.starts_with('@')) {
            Some((name, keys)) => {
                reader.abandon(map.replace((name.to_owned(), number)).map(|(_, start)| start));
                keys
            }
            None if map.is_none() => continue,
            None if line.starts_with([' ', '\t']) => {
                reader.add_frame(&line);
                continue;
            }
            None => &line,
        };
        let (keys, count) = keys.rsplit_once("]: ").map_or((keys, None), |(keys, count)| (keys, Some(count)));
        reader.words.extend(keys.split(',').map(str::trim).filter(|word| !word.is_empty()).map(str::to_owned));
        reader.stacks.push(Vec::new());
        if let Some(count) = count.and_then(parse_count)
            && let Some((name, _)) = map.take()
        {
            reader.finish_entry(name, None, count);
        }
    }
    reader.abandon(map.map(|(_, start)| start));
    reader.finish(Format::Bpftrace)
}

/// Frames, with `--` after the kernel's; perhaps `- comm (pid)` or `comm [pid]`; and a count.
pub(super) fn read_bcc(bytes: &[u8]) -> Result<Input, Error> {
    let (mut reader, mut thread, mut start) = (Reader::default(), None, None);
    for (number, raw) in (1..).zip(lines(bytes).map(|line| &bytes[line])).filter(|(_, raw)| raw.starts_with(b" ")) {
        let line = decode(raw);
        let text = line.trim_start();
        start.get_or_insert(number);
        let process = text.strip_prefix("- ").and_then(|rest| rest.strip_suffix(')')?.rsplit_once(" ("));
        let process = process.or_else(|| text.strip_suffix(']')?.rsplit_once(" ["));
        if let Some(count) = parse_count(text) {
            reader.finish_entry(String::new(), thread.take(), count);
            start = None;
        } else if let Some((name, Ok(pid))) = process.map(|(name, pid)| (name, pid.parse())) {
            thread = Some(reader.tables.lone_thread(name.trim(), Some(pid)));
        } else if text == "--" {
            reader.stacks.push(Vec::new());
        } else {
            reader.add_frame(text);
        }
    }
    reader.abandon(start);
    reader.finish(Format::Bcc)
}

fn parse_count(text: &str) -> Option<f64> {
    text.parse::<u64>().ok().map(|count| count as f64)
}

fn is_kernel_entry(name: &str) -> bool {
    KERNEL_ENTRIES.iter().any(|entry| name.starts_with(entry))
}

impl Reader {
    /// `name+12`, or with `ustack(perf)` a tab and `7f00 name+12 (module)`.
    fn add_frame(&mut self, line: &str) {
        let text = line.strip_prefix('\t').and_then(|line| Some(line.split_once(' ')?.1)).unwrap_or(line).trim();
        let text =
            text.rsplit_once(" (").filter(|(_, module)| module.starts_with(['/', '['])).map_or(text, |split| split.0);
        let is_offset = |offset: &str| offset.starts_with(|c: char| c.is_ascii_digit()) && !offset.contains(' ');
        let name = text.rsplit_once('+').filter(|(_, offset)| is_offset(offset)).map_or(text, |split| split.0);
        if self.stacks.is_empty() {
            self.stacks.push(Vec::new());
        }
        self.stacks.last_mut().into_iter().for_each(|stack| stack.push(name.to_owned()));
    }

    /// Drops an entry that began on this line and got no count: a histogram, or the end of a file that was cut.
    fn abandon(&mut self, start: Option<u64>) {
        start.inspect(|&number| self.unreadable.add_at(number, b"a stack without a count"));
        self.words.clear();
        self.stacks.clear();
    }

    fn finish_entry(&mut self, event: String, thread: Option<ThreadId>, count: f64) {
        let mut frames: Vec<FrameId> = Vec::new();
        for word in std::mem::take(&mut self.words) {
            let symbol = self.tables.verbatim(&word);
            frames.push(self.tables.frame(None, None, Some(symbol)));
        }
        // The kernel's stack goes on top, whichever came first. bcc may print no line between the two.
        let stacks = std::mem::take(&mut self.stacks);
        let mut parts: Vec<(bool, &[String])> = Vec::new();
        for stack in stacks.iter().rev() {
            let (kernel, user) =
                stack.split_at(stack.iter().rposition(|name| is_kernel_entry(name)).map_or(0, |at| at + 1));
            parts.extend([(false, user), (true, kernel)]);
        }
        parts.sort_by_key(|&(in_kernel, _)| in_kernel);
        for (in_kernel, names) in parts.into_iter().filter(|(_, names)| !names.is_empty()) {
            let module = in_kernel.then(|| self.tables.module("[kernel.kallsyms]", || ModuleKind::Kernel));
            for name in names.iter().rev() {
                let address = name.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
                let symbol = if address.is_some() { None } else { self.tables.symbol(name) };
                frames.push(self.tables.frame(module, address, symbol));
            }
        }
        let stack = frames.into_iter().fold(None, |parent, frame| Some(self.tables.profile.stack(parent, frame)));
        self.tracks.entry(event).or_default().push(Sample { thread, stack, count, ..Sample::default() });
    }

    fn finish(self, format: Format) -> Result<Input, Error> {
        if self.tracks.is_empty() {
            return Err(text::Error::NoCounts.into());
        } else if self.tracks.len() > Track::MOST {
            return Err(Error::Malformed("the output of bpftrace, with more maps than the limit on events"));
        }
        let track = |(event, samples): (String, _)| {
            Track::new(vec![Run { event: printable(&event).into_owned(), ..Run::default() }], samples)
        };
        let profile = self.tables.finish(self.tracks.into_iter().map(track));
        Ok(Input { unreadable: self.unreadable.if_any(), ..Input::new(format, profile) })
    }
}
