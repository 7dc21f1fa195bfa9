use prof_model::Profile;
use prof_unwind::CodeAddress;

use super::parts::{frames, kind};
use super::*;
use crate::replay::{fixture, native, woven};

/// Of a minor version.
struct Replayed(u8);

impl Instance for Replayed {
    fn weave(&mut self, copy: &[u8], walked: &mut Vec<Walked>, weaver: &mut Weaver, profile: &mut Profile) {
        weaver.weave(Language::Python, &frames(copy, self.0), walked, profile);
    }
}

#[test]
fn a_sample_replays_without_its_interpreter() {
    for version in [11, 14] {
        let (copy, mut profile) = (fixture(&format!("python-3.{version}")), Profile::default());
        let (frame, address) = (profile.add_frame(None, None), CodeAddress::Return(1));
        // A native frame around each call of the evaluator, and one that calls it.
        let calls = prof_unwind::copy::parts(&copy).filter(|part| part.kind == kind::CALLED_FROM);
        let walked = calls.flat_map(|call| [call.address, call.address + 8].map(|at| native(frame, address, at)));
        let stack = woven(&mut Replayed(version), &copy, walked.collect(), profile);
        let callers =
            "native;native;<module> (replay.py):15;Größe.rank (replay.py):12;native;native;spinning (replay.py)";
        assert!([5, 6].iter().any(|line| stack == format!("{callers}:{line}")), "{version}: {stack}");
    }
}
