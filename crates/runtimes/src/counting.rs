//! Finds the native frame that runs each of a language's frames, where nothing on the C stack says so.
//!
//! The runtime tells with which frames a call of its evaluator began, so the two are counted off.

use std::ops::Range;

use prof_unwind::{Reached, Walked};

use crate::weaver::Interpreted;

/// The addresses of its code.
#[derive(Clone, Default)]
pub(crate) struct Evaluator {
    /// The function that is called once for each run of frames.
    pub entry: Vec<Range<u64>>,
    /// The functions in which that one runs instructions, if it does not do so itself.
    pub loops: Vec<Range<u64>>,
}

impl Evaluator {
    pub(crate) fn loaded_at(&self, bias: u64) -> Self {
        let moved = |code: &Range<u64>| code.start.wrapping_add(bias)..code.end.wrapping_add(bias);
        Self { entry: self.entry.iter().map(moved).collect(), loops: self.loops.iter().map(moved).collect() }
    }

    pub(crate) fn begins_at(&self, frame: &Reached) -> bool {
        holds(&self.entry, frame)
    }

    /// For each of its calls that the walk reached without a break, the stack pointer of the frame that does the work.
    /// Frames that `also_works` are taken for its loops.
    pub(crate) fn calls(&self, walked: &[Walked], also_works: impl Fn(&Reached) -> bool) -> Vec<u64> {
        let (mut calls, mut working) = (Vec::new(), None);
        for frame in walked.iter().map_while(Walked::reached) {
            if self.begins_at(frame) {
                calls.extend(working.take().unwrap_or(frame).stack_pointer);
            } else if holds(&self.loops, frame) || also_works(frame) {
                working.get_or_insert(frame);
            }
        }
        calls
    }
}

fn holds(code: &[Range<u64>], frame: &Reached) -> bool {
    code.iter().any(|part| part.contains(&frame.address.inside()))
}

/// Says after each run of frames which call runs it. Both go from the leaf, and if they are whole, to the root.
pub(crate) fn pair<'a>(runs: &[impl AsRef<[Interpreted<'a>]>], calls: &[u64], are_whole: bool) -> Vec<Interpreted<'a>> {
    // A frame is pushed just before its call begins, and may be popped before that ends.
    let (runs, calls) = match calls.len().cast_signed() - runs.len().cast_signed() {
        _ if !are_whole => (runs, calls),
        0 => (runs, calls),
        -1 => (&runs[1..], calls),
        1 => (runs, &calls[1..]),
        _ => return calls.iter().take(1).flat_map(|&at| [Interpreted::Unknown, Interpreted::CalledFrom(at)]).collect(),
    };
    let mut calls = calls.iter().copied().map(Interpreted::CalledFrom);
    runs.iter().flat_map(|run| run.as_ref().iter().copied().chain(calls.next())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Text;

    /// From the leaf: a word is a run of frames, and a digit is a call.
    fn paired(runs: &'static str, calls: &[u64], are_whole: bool) -> String {
        let frames = |run: &'static str| run.as_bytes().chunks(1).map(|name| Interpreted::Builtin(Text::utf8(name)));
        let runs = Vec::from_iter(runs.split(' ').map(|run| Vec::from_iter(frames(run))));
        let spell = |item| match item {
            Interpreted::Builtin(name) => name.decode(),
            Interpreted::CalledFrom(place) => place.to_string(),
            _ => "?".to_owned(),
        };
        pair(&runs, calls, are_whole).into_iter().map(spell).collect()
    }

    #[test]
    fn frames_are_counted_off_from_the_end_that_is_known() {
        assert_eq!(paired("AB C", &[1, 2], true), "AB1C2");
        assert_eq!(paired("AB C", &[1, 2, 3], true), "AB2C3");
        assert_eq!(paired("AB C", &[1], true), "C1");
        assert_eq!(paired("AB C", &[1], false), "AB1C");
        assert_eq!(paired("AB C", &[1, 2, 3, 4], false), "AB1C2");
    }

    #[test]
    fn counts_that_disagree_name_nothing() {
        assert_eq!([paired("A B C", &[1], true), paired("A", &[1, 2, 3], true)], ["?1", "?1"]);
    }
}
