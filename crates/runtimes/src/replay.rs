//! For tests: weaves a captured sample among made-up native frames, with no process to read.

use prof_model::{FrameId, Profile};
use prof_unwind::copy::parts;
use prof_unwind::{CodeAddress, Reached, Walked};

use crate::counting::Evaluator;
use crate::frame_list::{Dialect, FrameList, kind};
use crate::{Instance, Memory, Weaver};

pub(crate) struct Exited;

impl Memory for Exited {
    fn read(&self, _: u64, _: &mut [u8]) -> Option<()> {
        None
    }
}

pub(crate) fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/fixtures/{name}.parts", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub(crate) fn native(frame: FrameId, address: CodeAddress, stack_pointer: u64) -> Walked {
    Walked::Frame(Reached { frame, address, stack_pointer: Some(stack_pointer) })
}

/// Of a runtime that writes the parts of `frame_list.h`, with as many calls of its evaluator as the sample needs.
pub(crate) fn woven_list(dialect: &'static Dialect, fixture_name: &str) -> String {
    let (copy, mut profile) = (fixture(fixture_name), Profile::default());
    let frame = profile.add_frame(None, None);
    let calls = parts(&copy).filter(|part| part.kind == kind::ENTRY).count() as u64;
    // Each call is made by another native frame.
    let mut walked = Vec::from_iter((0..2 * calls).map(|at| native(frame, CodeAddress::Instruction(at % 2), 8 * at)));
    let evaluator = Evaluator { entry: Vec::from_iter(std::iter::once(0..1)), loops: Vec::new() };
    FrameList::new(dialect, evaluator).weave(&copy, &mut walked, &mut Weaver::default(), &mut profile);
    spelled(&walked, &profile)
}

/// From the root, with `:line` after a function that has one. A native frame is `native`.
pub(crate) fn woven(instance: &mut dyn Instance, copy: &[u8], mut walked: Vec<Walked>, mut profile: Profile) -> String {
    instance.weave(copy, &mut walked, &mut Weaver::default(), &mut profile);
    spelled(&walked, &profile)
}

fn spelled(walked: &[Walked], profile: &Profile) -> String {
    let names = |walked: &Walked| match walked {
        &Walked::Interpreted(frame) => Vec::from_iter(profile.symbols(frame).iter().map(|symbol| match symbol.line {
            Some(line) => format!("{}:{line}", &profile[symbol.name]),
            None => profile[symbol.name].to_owned(),
        })),
        _ => vec!["native".to_owned()],
    };
    Vec::from_iter(walked.iter().rev().flat_map(names)).join(";")
}
