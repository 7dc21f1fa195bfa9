//! The copying program exists once for each runtime, and a variant is loaded only when it is needed.

use aya::Ebpf;
use aya::maps::{MapData, ProgramArray};
use aya::programs::ProgramFd;

use super::object::take_map;
use super::obstacle::{BpfObstacle, behind};

/// The id of the variant that copies native stacks alone.
pub(super) const NO_RUNTIME: u8 = 0;
const PREFIX: &str = "copy_";

pub(super) type Loader = fn(&mut Ebpf, &str) -> Result<ProgramFd, BpfObstacle>;

pub(super) struct Variants {
    object: Ebpf,
    load: Loader,
    /// The entries of `dispatch.h` hand over to these.
    loaded: ProgramArray<MapData>,
    /// The runtimes whose variants have not been tried.
    untried: Vec<u8>,
}

impl Variants {
    pub(super) fn new(mut object: Ebpf, load: Loader) -> Result<Self, BpfObstacle> {
        let loaded = take_map(&mut object, "variants")?.try_into().map_err(behind)?;
        let untried = object.programs().filter_map(|(name, _)| name.strip_prefix(PREFIX)?.parse().ok()).collect();
        let mut variants = Self { object, load, loaded, untried };
        variants.load(NO_RUNTIME)?;
        Ok(variants)
    }

    pub(super) fn load(&mut self, runtime: u8) -> Result<(), BpfObstacle> {
        let Some(index) = self.untried.iter().position(|&untried| untried == runtime) else { return Ok(()) };
        self.untried.swap_remove(index);
        let program = (self.load)(&mut self.object, &format!("{PREFIX}{runtime}"))?;
        self.loaded.set(runtime.into(), &program, 0).map_err(behind)
    }

    pub(super) fn load_all(&mut self) -> Result<(), BpfObstacle> {
        self.untried.clone().into_iter().try_for_each(|runtime| self.load(runtime))
    }
}
