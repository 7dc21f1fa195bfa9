//! Names for a finished recording, from debug files that were not at hand when it was made.

use std::collections::BTreeMap;
use std::path::Path;

use prof_model::{FrameId, Module, ModuleId, ModuleKind, Problem, Profile, Symbol};

use crate::{DebugSearch, ElfAddress};

/// What makes a binary worth a search, which can mean asking a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lacking {
    /// Frames without a name.
    Names,
    /// Those, or no source lines.
    Lines,
}

/// Names the frames of each binary that lacks something, if a file with its build id now has more to say.
/// Returns how many were searched for in vain.
pub fn name_afterwards(profile: &mut Profile, search: &DebugSearch, lacking: Lacking) -> usize {
    // In a file that could not be read, addresses are not those that debug files speak of.
    let was_read = |module: &Module| match module.problem {
        Some(Problem::Stripped) => true,
        None | Some(Problem::DamagedDebugInfo | Problem::PartialDebugInfo) => lacking == Lacking::Lines,
        Some(_) => false,
    };
    let can_be_found = |module: &Module| module.kind == ModuleKind::User && !module.build_id.is_empty();
    let mut by_module: BTreeMap<ModuleId, Vec<(u64, FrameId)>> = BTreeMap::new();
    for (id, frame) in profile.frames() {
        if let Some((module, address)) = frame.module.zip(frame.address)
            && can_be_found(&profile[module])
            && was_read(&profile[module])
        {
            by_module.entry(module).or_default().push((address, id));
        }
    }
    by_module.retain(|&module, frames| lacks(profile, module, frames, lacking));
    by_module
        .into_iter()
        .map(|(module, frames)| name_module(profile, module, frames, search))
        .filter(Option::is_none)
        .count()
}

fn lacks(profile: &Profile, module: ModuleId, frames: &[(u64, FrameId)], lacking: Lacking) -> bool {
    let mut outermost = frames.iter().map(|&(_, frame)| profile.symbols(frame).first());
    match lacking {
        Lacking::Names => outermost.any(|symbol| symbol.is_none()),
        Lacking::Lines => profile[module].problem.is_some() || outermost.flatten().all(|symbol| symbol.line.is_none()),
    }
}

fn name_module(
    profile: &mut Profile,
    id: ModuleId,
    mut frames: Vec<(u64, FrameId)>,
    search: &DebugSearch,
) -> Option<()> {
    let module = &profile[id];
    let names = search.names_of_build(&module.build_id, Path::new(&profile[module.path]));
    let was_stripped = module.problem == Some(Problem::Stripped);
    let mut names = names.filter(|names| names.has_debug_info() || was_stripped && names.has_symbols())?;
    // Neighbours share their debug information.
    frames.sort_unstable();
    for (address, frame) in frames {
        let symbols: Vec<Symbol> =
            names.lookup(ElfAddress(address)).iter().map(|name| name.in_profile(profile)).collect();
        if symbols.len() >= profile.symbols(frame).len().max(1) {
            profile.name_frame(frame, &symbols);
        }
    }
    profile.set_problem(id, names.problem());
    Some(())
}
