//! Finds the native frame that runs each Python frame, before 3.11.
//!
//! Nothing on the C stack says so. But each frame has a call of the evaluator to itself, so the two are counted off.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl};
use prof_symbols::{Binary, ElfAddress};
use prof_unwind::Walked;

use crate::weaver::Interpreted;

pub(super) const NAME: &str = "_PyEval_EvalFrameDefault";
const LARGEST: u64 = 1 << 20;

/// GCC moves its rare paths to a function of their own, which a stripped file does not name. No other function is the
/// target of its conditional jumps.
pub(super) fn addresses(binary: &Binary) -> Option<Vec<Range<u64>>> {
    let (_, hot) = binary.symbol_at(binary.exported(NAME)?)?;
    let code = binary.read(ElfAddress(hot.start), hot.end.saturating_sub(hot.start).min(LARGEST) as usize)?;
    let instructions = Decoder::with_ip(64, &code, hot.start, DecoderOptions::NONE).into_iter();
    let jumps =
        instructions.filter(|it| cfg!(target_arch = "x86_64") && it.flow_control() == FlowControl::ConditionalBranch);
    let mut parts = binary.functions_around(jumps.map(|jump| jump.near_branch_target()).filter(|to| !hot.contains(to)));
    parts.push(hot);
    Some(parts)
}

/// Gives the calls among these frames, which go from the leaf to the root, the addresses of those that were walked.
pub(super) fn pair<'a>(
    frames: &[Interpreted<'a>],
    walked: &[Walked],
    is_evaluator: impl Fn(u64) -> bool,
) -> Vec<Interpreted<'a>> {
    let is_call = |item: &Interpreted<'_>| matches!(item, Interpreted::CalledFrom(_));
    let unbroken = walked.iter().map_while(Walked::reached);
    let calls = unbroken.clone().filter(|reached| is_evaluator(reached.address.inside()));
    let calls: Vec<Option<u64>> = calls.map(|reached| reached.stack_pointer).collect();
    let are_all_counted = unbroken.count() == walked.len() && !matches!(frames, [.., Interpreted::Unknown, _]);
    let (frames, idle_calls) = match calls.len().checked_sub(frames.iter().filter(|item| is_call(item)).count()) {
        _ if !are_all_counted => (frames, 0),
        // The innermost call may be just starting or ending.
        Some(idle_calls @ (0 | 1)) => (frames, idle_calls),
        _ => (&[Interpreted::Unknown, Interpreted::CalledFrom(0)][..], 0),
    };
    let mut calls = calls.into_iter().skip(idle_calls).flatten().map(Interpreted::CalledFrom);
    frames.iter().filter_map(|item| if is_call(item) { calls.next() } else { Some(*item) }).collect()
}

#[cfg(test)]
mod tests {
    use prof_model::{Marker, Profile};
    use prof_unwind::CodeAddress;

    use super::*;
    use crate::replay::native;
    use crate::text::Text;
    use crate::weaver::Function;

    /// From the leaf: `.` is a call, `e` the evaluator, `n` other native code, `?` unknown. A digit is the place of a native frame.
    fn paired(frames: &'static str, walk: &str) -> String {
        let frame = Profile::default().add_frame(None, None);
        let walked = Vec::from_iter(walk.bytes().zip(0..).map(|(letter, place)| match letter {
            b'?' => Walked::Missing(Marker::Truncated),
            _ => native(frame, CodeAddress::Instruction(letter.into()), place),
        }));
        let frames = Vec::from_iter(frames.as_bytes().chunks(1).map(|bytes| match bytes {
            b"?" => Interpreted::Unknown,
            b"." => Interpreted::CalledFrom(0),
            _ => Interpreted::Frame(Function { name: Text { width: 1, bytes }, file: None, first_line: 1 }, None),
        }));
        let spell = |item| match item {
            Interpreted::Frame(function, _) => function.name.decode(),
            Interpreted::Unknown => "?".to_owned(),
            Interpreted::CalledFrom(place) => place.to_string(),
        };
        pair(&frames, &walked, |address| address == u64::from(b'e')).into_iter().map(spell).collect()
    }

    #[test]
    fn frames_are_counted_off_from_the_end_that_is_known() {
        assert_eq!(paired("A.B.", "nenen"), "A1B3");
        assert_eq!(paired("A.B.", "enenen"), "A2B4");
        assert_eq!(paired("A.B.C.", "nene?"), "A1B3C");
        assert_eq!(paired("AB.?.", "neneeen"), "AB1?3");
    }

    #[test]
    fn counts_that_disagree_name_nothing() {
        assert_eq!([paired("A.B.C.", "nenen"), paired("A.", "neeen")], ["?1", "?1"]);
    }
}
