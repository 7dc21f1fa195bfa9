//! Tells from its first lines what kind of text an input is.

use super::comment::is_comment;
use super::folded;
use super::header::is_header;
use super::script::{Headers, is_frame, split_frame};
use crate::import::lines::{decode, lines};
use crate::import::{Error, foreign};

pub(super) enum Layout {
    Folded,
    Script(Headers),
}

impl Layout {
    pub(super) fn of(start: &[u8]) -> Result<Self, Error> {
        if let Some(kind) = foreign::refusal(start) {
            return Err(Error::OtherKind(kind));
        }
        let trimmed = start.trim_ascii();
        if trimmed.contains(&b'\r') && !trimmed.contains(&b'\n') && !trimmed.contains(&0) {
            return Err(Error::OtherKind("text whose lines end in CR alone: convert it with `tr '\\r' '\\n'`"));
        }
        let (mut headers, mut frames, mut stacks, mut others, mut comments) = (0, 0, 0, 0, 0);
        for line in lines(start).map(|line| &start[line]).filter(|line| !line.is_empty()) {
            let text = decode(line);
            *match line {
                _ if is_comment(line) => &mut comments,
                _ if line.contains(&0) => &mut others,
                _ if is_header(&text) => &mut headers,
                _ if is_frame(&text) => &mut frames,
                _ if folded::split_count(line).is_some_and(|(stack, _)| !stack.is_empty()) => &mut stacks,
                _ => &mut others,
            } += 1;
        }
        // Other text has the odd line that ends in a number, and a profile the odd line of someone's notes.
        let is_most = |count: usize, rest: usize| count > 0 && 4 * count >= rest;
        match (headers, frames) {
            (0, _) if has_a_sample_a_line(start) => Ok(Self::Script(Headers::WithFrame)),
            (1.., _) if headers + frames >= stacks => Ok(Self::Script(Headers::Recognisable)),
            (0, _) if frames >= stacks && is_most(frames, others) => Ok(Self::Script(Headers::Bare)),
            _ if is_most(stacks, others) => Ok(Self::Folded),
            _ if headers + frames + stacks + others > 0 => Err(Error::OtherKind(other_kind(start))),
            _ if comments > 0 => Err(Error::OtherKind("nothing but comments: the recording had no samples")),
            _ => Err(Error::Empty),
        }
    }
}

/// Call chains whose tabs became spaces look the same, but have no fields before a frame, and blank lines.
fn has_a_sample_a_line(start: &[u8]) -> bool {
    let text = decode(start);
    let lines = || text.trim_end().lines().map(str::trim_end).filter(|line| !is_comment(line.as_bytes()));
    let samples: Vec<&str> = lines().filter_map(split_frame).map(|(fields, _)| fields).collect();
    let filled = lines().filter(|line| !line.is_empty()).count();
    let has_gaps = lines().skip_while(|line| line.is_empty()).any(str::is_empty);
    2 * samples.len() >= filled.max(1) && !(has_gaps && samples.iter().any(|fields| fields.is_empty()))
}

fn other_kind(start: &[u8]) -> &'static str {
    let holds = |text: &str| memchr::memmem::find(start, text.as_bytes()).is_some();
    match start.trim_ascii_start() {
        _ if holds("\0") => "binary, and neither a recording, a perf.data nor pprof",
        [b'<', ..] => "SVG, HTML or XML: give prof the profile that the graph was drawn from",
        [b'{' | b'[', ..] => "JSON, and neither speedscope's nor a .cpuprofile",
        _ if holds("# Overhead") || holds("# Children") => "the output of `perf report`: use `perf script` instead",
        _ => "neither `perf script` text nor folded stacks (lines like `main;parse;read 12`)",
    }
}
