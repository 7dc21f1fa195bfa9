//! For tests: weaves a captured sample among made-up native frames, with no process to read.

use prof_model::{FrameId, Profile};
use prof_unwind::{CodeAddress, Reached, Walked};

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

/// From the root, with `:line` after a function that has one. A native frame is `native`.
pub(crate) fn woven(instance: &mut dyn Instance, copy: &[u8], mut walked: Vec<Walked>, mut profile: Profile) -> String {
    instance.weave(copy, &mut walked, &mut Weaver::default(), &mut profile);
    let names = |walked: &Walked| match walked {
        &Walked::Interpreted(frame) => Vec::from_iter(profile.symbols(frame).iter().map(|symbol| match symbol.line {
            Some(line) => format!("{}:{line}", &profile[symbol.name]),
            None => profile[symbol.name].to_owned(),
        })),
        _ => vec!["native".to_owned()],
    };
    Vec::from_iter(walked.iter().rev().flat_map(names)).join(";")
}
