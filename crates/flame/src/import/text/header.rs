//! The line that opens a sample of `perf script`: `comm pid/tid [cpu] time: period event: details`, where any field may be missing.

/// perf pads a period to this width, and an id to less. It tells the two apart where no time stands between them.
const PERIOD_WIDTH: usize = 10;
/// No id has this many digits.
const PERIOD_DIGITS: usize = 8;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Header<'a> {
    pub comm: &'a str,
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    pub cpu: Option<u32>,
    pub time: Option<u64>,
    pub period: Option<u64>,
    pub event: Option<&'a str>,
    /// A tracepoint's fields, or the one frame of a sample without a call chain.
    pub details: &'a str,
}

impl<'a> Header<'a> {
    /// Reads a line that can only be a header, since it has a time, or an event after a name and a number.
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        // A thread's name may hold anything, so the fields are found from the first colon that ends one.
        let colons = memchr::memchr_iter(b':', line.as_bytes());
        colons.filter(|&at| line.as_bytes().get(at + 1).is_none_or(u8::is_ascii_whitespace)).take(8).find_map(|at| {
            let ((before, word), after) = (last_word(&line[..at]), &line[at + 1..]);
            match parse_time(word.as_bytes()) {
                Some(time) => Some(Self { time: Some(time), ..Self::task(before) }.with_event(after)),
                None => Some(Self { event: Some(word), details: after, ..Self::task_and_period(before) })
                    .filter(|header| !header.comm.is_empty() && header.comm.len() < before.trim().len()),
            }
        })
    }

    /// Reads any line, for text whose headers have too few fields to be told from other lines.
    pub(super) fn parse_bare(line: &'a str) -> Self {
        match line.strip_suffix(':').map(last_word) {
            Some((before, event)) => Self { event: Some(event), ..Self::task_and_period(before) },
            None => Self::task_and_period(line),
        }
    }

    fn with_event(mut self, mut text: &'a str) -> Self {
        let (word, rest) = first_word(text);
        let (next, _) = first_word(rest);
        // Without an event after it, a number could as well be the address of the sample's frame.
        if let Ok(period) = word.parse()
            && (next.is_empty() || next.ends_with(':') || text.len() - rest.len() <= PERIOD_WIDTH + 1)
        {
            (self.period, text) = (Some(period), rest);
        }
        let (word, rest) = first_word(text);
        self.event = word.strip_suffix(':').or(word.starts_with("PERF_RECORD_").then_some(word));
        self.details = if self.event.is_some() { rest } else { text };
        self
    }

    fn task_and_period(text: &'a str) -> Self {
        let (before, word) = last_word(text);
        let is_wide = text.trim_ascii_end().len() - before.len() >= PERIOD_WIDTH;
        let follows_task =
            last_word(before).1.ends_with(']') || parse_ids(last_word(before).1).is_some_and(|ids| ids.0.is_some());
        match word.parse() {
            Ok(period) if is_wide || follows_task || word.len() >= PERIOD_DIGITS => {
                Self { period: Some(period), ..Self::task(before) }
            }
            _ => Self::task(text),
        }
    }

    /// Reads from the right: time of day, flags, CPU, ids. What is left is the name.
    fn task(mut text: &'a str) -> Self {
        let mut header = Self::default();
        let (before, clock) = last_word(text);
        if clock.contains(':') && last_word(before).1.split('-').filter(|part| is_number(part)).count() == 3 {
            text = last_word(before).0;
        }
        let (before, flags) = last_word(text);
        let is_field = |word: &str| parse_cpu(word).is_some() || parse_ids(word).is_some();
        if flags.bytes().all(|flag| b"KUHGgMESp".contains(&flag)) && is_field(last_word(before).1) {
            text = before;
        }
        let (before, word) = last_word(text);
        if let Some(cpu) = parse_cpu(word) {
            (header.cpu, text) = (cpu, before);
        }
        let (before, word) = last_word(text);
        if let Some(ids) = parse_ids(word) {
            ((header.pid, header.tid), text) = (ids, before);
        }
        Self { comm: text.trim_ascii(), ..header }
    }
}

pub(super) fn is_header(line: &str) -> bool {
    !line.starts_with('\t') && Header::parse(line).is_some()
}

/// The first word, and all that follows it.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    text.split_at(text.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(text.len()))
}

/// All before the last word, and that word.
fn last_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_end();
    let (before, word) =
        text.split_at(text.bytes().rposition(|byte| byte.is_ascii_whitespace()).map_or(0, |at| at + 1));
    (before.trim_ascii_end(), word)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// perf prints -1 for what it does not know.
fn parse_known(text: &str) -> Option<Option<u32>> {
    if matches!(text, "-1" | "-01") { Some(None) } else { text.parse().ok().map(Some) }
}

fn parse_cpu(word: &str) -> Option<Option<u32>> {
    parse_known(word.strip_prefix('[')?.strip_suffix(']')?)
}

/// The pid and the tid. A number on its own is a tid, which is what perf prints by default.
fn parse_ids(word: &str) -> Option<(Option<u32>, Option<u32>)> {
    match word.bytes().position(|byte| byte == b'/') {
        Some(slash) => Some((parse_known(&word[..slash])?, parse_known(&word[slash + 1..])?)),
        None => Some((None, parse_known(word)?)),
    }
}

pub(super) fn parse_time(word: &[u8]) -> Option<u64> {
    let dot = word.iter().rposition(|&byte| byte == b'.')?;
    let (seconds, fraction) = (&word[..dot], &word[dot + 1..]);
    let nanoseconds = 10u64.pow(9u32.checked_sub(fraction.len().try_into().ok()?)?) * parse_digits(fraction)?;
    parse_digits(seconds)?.checked_mul(1_000_000_000)?.checked_add(nanoseconds)
}

/// Unlike `str::parse`, it takes no sign, and needs no pass to check that the bytes are text.
pub(super) fn parse_digits(digits: &[u8]) -> Option<u64> {
    let append = |sum: u64, &byte: &u8| sum.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into());
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
}

#[cfg(test)]
mod tests {
    use super::Header;

    #[track_caller]
    fn fields(line: &str) -> String {
        let Header { comm, pid, tid, cpu, time, period, event, .. } =
            Header::parse(line).unwrap_or_else(|| Header::parse_bare(line));
        let numbers = [pid.map(u64::from), tid.map(u64::from), cpu.map(u64::from), time, period];
        let numbers = numbers.map(|number| number.map_or("-".to_owned(), |number| number.to_string()));
        format!("{comm}|{}|{}", numbers.join(" "), event.unwrap_or("-"))
    }

    #[test]
    fn reads_any_choice_of_fields() {
        for (line, expected) in [
            ("app 7/8 [003] 1.500000:     250000 cpu-clock:ppp:", "app|7 8 3 1500000000 250000|cpu-clock:ppp"),
            ("app 7/8 [003] K      1.000000002:     250000 cycles:", "app|7 8 3 1000000002 250000|cycles"),
            ("app 8 2026-01-02 03:04:05.678901 1.5: cycles:", "app|- 8 - 1500000000 -|cycles"),
            ("app 8 [001] 2.5: sched:sched_switch: prev_pid=8 1.5: x", "app|- 8 1 2500000000 -|sched:sched_switch"),
            ("app  4100 cycles:", "app|- 4100 - - -|cycles"),
            ("app  4100     250000 cycles:", "app|- 4100 - - 250000|cycles"),
            ("app 4100 [002] 5 cycles:", "app|- 4100 2 - 5|cycles"),
            ("app     250000", "app|- - - - 250000|-"),
            ("app cycles:", "app|- - - - -|cycles"),
            (" 4100  1.5:", "|- 4100 - 1500000000 -|-"),
            ("app  4100  1.5:            400577 main (/srv/app)", "app|- 4100 - 1500000000 -|-"),
            (":-1    -1 [-01] 1.5: cycles:", ":-1|- - - 1500000000 -|cycles"),
        ] {
            assert_eq!(fields(line), expected, "{line}");
        }
    }

    #[test]
    fn a_name_may_look_like_any_field() {
        for name in ["worker 1", "sshd: user", "kworker/0:1", "pool [3]", "7", "K", "GC Thread#0", "解析 2"] {
            assert_eq!(
                fields(&format!("{name}  4100 [001] 1.5: 9 cycles:")),
                format!("{name}|- 4100 1 1500000000 9|cycles")
            );
            assert_eq!(fields(&format!("{name}  4100 1.5: cycles:")), format!("{name}|- 4100 - 1500000000 -|cycles"));
        }
    }
}
