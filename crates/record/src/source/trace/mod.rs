//! Tracepoints, and probes on the functions of programs. perf events know both by a number that tracefs gives.

mod budget;
mod code;
mod files;
mod function;
mod janitor;
mod prices;
mod probes;
mod tracefs;

pub(crate) use budget::Budget;
pub use budget::Overrun;
pub(crate) use code::{Code, Exit, Instruction, Trap};
pub(crate) use files::{Candidate, files_of_target, standalone_program};
pub(crate) use prices::Prices;
pub(crate) use probes::{Equip, Probes, Site};
pub(crate) use tracefs::Tracefs;

use crate::Options;
use crate::event::nearest;

/// What perf events are opened on. Errors are clauses with their fix.
pub(crate) struct Trace {
    /// One for a tracepoint, and one for each site of a probe.
    pub ids: Vec<u64>,
    /// Present for a probe: its dearest trap.
    pub trap: Option<Trap>,
}

impl Trace {
    pub(crate) fn of_tracepoint(name: &str) -> Result<Self, String> {
        let tracefs = Tracefs::open()?;
        let missing = || format!("this kernel has no such tracepoint. {}", nearest(name, &tracefs.tracepoints()));
        Ok(Self { ids: vec![tracefs.id(name).ok_or_else(missing)?], trap: None })
    }

    pub(crate) fn of_function(
        (binary, function): (&str, &str),
        options: &Options,
        probes: &Probes,
        equip: Equip<'_>,
    ) -> Result<Self, String> {
        let (candidates, mut sites, mut is_stepped) = (files::named(binary, options), Vec::new(), false);
        if candidates.is_empty() {
            return Err(format!("no ELF program or library is called {binary}. Give its path"));
        }
        for candidate in &candidates {
            let functions = candidate.functions(&options.debug_dirs);
            let instructions = function::sites(&functions, function, &candidate.path.display().to_string())?;
            sites.extend(instructions.iter().filter_map(|it| candidate.site(it.address)));
            is_stepped |= instructions.iter().any(|instruction| instruction.trap == Some(Trap::Stepped));
        }
        let trap = if is_stepped { Trap::Stepped } else { Trap::Emulated };
        Ok(Self { ids: probes.define(&sites, equip)?, trap: Some(trap) })
    }
}
