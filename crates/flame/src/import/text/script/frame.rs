//! The lines of a call chain: `address symbol+offset (module)`, and under it perhaps `file:line`.

use prof_model::Profile;

use crate::import::text::header::first_word;

/// perf pads an address to 16 digits, and puts a space before it.
const ADDRESS_WIDTH: usize = 17;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct FrameLine<'a> {
    pub address: u64,
    pub symbol: &'a str,
    pub module: Option<&'a str>,
    pub inlined: bool,
}

impl<'a> FrameLine<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (address, rest) = first_word(without_instruction(line));
        let address = parse_address(address)?;
        let (symbol, module) = split_module(rest).map_or((rest, None), |(symbol, module)| (symbol, Some(module)));
        // Without its indentation, only the module shows that a line is a frame.
        if module.is_none() && !line.starts_with([' ', '\t']) {
            return None;
        }
        let inlined = module == Some("inlined");
        let module = module.map(|module| without_offset(module.strip_suffix(" (deleted)").unwrap_or(module)));
        let module = module.filter(|module| !inlined && !["", Profile::UNKNOWN].contains(module));
        Some(Self { address, symbol: without_offset(symbol.trim_ascii()), module, inlined })
    }

    /// The frame at the end of a header, which a tracepoint's fields or a data address may come before.
    pub(super) fn parse_last(details: &'a str) -> Option<Self> {
        Self::parse(Self::last_start(details).map_or(details.trim_ascii_start(), |start| &details[start..]))
    }

    /// Where the padding of the last address begins.
    pub(super) fn last_start(text: &str) -> Option<usize> {
        let (mut rest, mut last) = (text, None);
        while !rest.is_empty() {
            let (word, after) = first_word(rest);
            if rest.len() - after.len() >= ADDRESS_WIDTH && parse_address(word).is_some() {
                last = Some(text.len() - rest.len());
            }
            rest = after;
        }
        last
    }

    /// Whether it stands for a deferred chain. Where no module is printed, the word reads as one.
    pub(super) fn is_cookie(&self) -> bool {
        matches!((self.symbol, self.module), ("(cookie)", None) | ("", Some("cookie")))
    }

    /// Text without modules still shows the kernel's half of the address space.
    pub(super) fn module_or_kernel(&self) -> Option<&'a str> {
        let in_kernel = self.address >> 48 == 0xffff && !["", Profile::UNKNOWN].contains(&self.symbol);
        self.module.or(in_kernel.then_some("[kernel.kallsyms]"))
    }
}

/// What `perf script -F +srcline` puts under a frame.
pub(super) struct SourceLine<'a> {
    pub place: Option<(&'a str, u32)>,
    pub inlined: bool,
}

impl<'a> SourceLine<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let text = line.strip_prefix("  ").filter(|text| parse_address(first_word(text).0).is_none())?;
        let (text, inlined) = text.strip_suffix(" (inlined)").map_or((text, false), |text| (text, true));
        // Without debug information perf prints `module[address]`.
        if text.ends_with(']') {
            return Some(Self { place: None, inlined });
        }
        let (file, line) = text.rsplit_once(':')?;
        Some(Self { place: Some((file, line.parse().ok()?)).filter(|&(_, line)| line > 0), inlined })
    }
}

/// `perf script -F +insn,+insnlen` appends the sampled instruction, or puts it under the call chain.
pub(super) fn without_instruction(line: &str) -> &str {
    [" insn: ", " ilen: "].iter().fold(line, |line, field| line.split_once(field).map_or(line, |(before, _)| before))
}

fn parse_address(word: &str) -> Option<u64> {
    let digits = word.strip_prefix("0x").unwrap_or(word);
    digits
        .bytes()
        .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        .then(|| u64::from_str_radix(digits, 16).ok())?
}

/// Both a symbol and a path may hold parentheses, so the module's are found by counting from the end.
fn split_module(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_suffix(')')?;
    let mut depth = 1usize;
    let open = inside.bytes().rposition(|byte| {
        depth = depth + usize::from(byte == b')') - usize::from(byte == b'(');
        depth == 0
    })?;
    inside[..open].ends_with([' ', '\t']).then(|| (&inside[..open], &inside[open + 1..]))
}

fn without_offset(text: &str) -> &str {
    text.rsplit_once('+')
        .filter(|(_, end)| end.starts_with("0x") && parse_address(end).is_some())
        .map_or(text, |split| split.0)
}
