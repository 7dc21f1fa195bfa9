//! Tries what a recording would need, to say ahead of time what this machine allows this user.

use prof_model::CallGraph;
use prof_pipeline::host;
use prof_symbols::KernelNames;

use crate::source::perf::Events;
use crate::{BesideWall, Event, Mode, Options, Rate, Target, machine};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    pub kernel_release: String,
    pub paranoid_level: Option<i32>,
    pub max_stack: u32,
    /// The first is the least that any recording needs.
    pub abilities: Vec<Ability>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ability {
    pub what: &'static str,
    /// What stands in the way, and how to remove it.
    pub obstacle: Option<String>,
}

/// Opens events and closes them again. It samples nothing.
pub fn survey() -> Survey {
    let open = |target: Target, change: &dyn Fn(&mut Options)| {
        let mut options = Options::new(target);
        change(&mut options);
        Events::open(&options).map_err(|error| error.to_string())
    };
    let at_usual_rate = |name: &str| (name.parse::<Event>().unwrap_or_default(), Rate::Frequency(99));
    let with_event = |name| {
        let (event, rate) = at_usual_rate(name);
        move |options: &mut Options| options.mode = Mode::of(event.clone(), rate)
    };
    let wall = Mode::Wall { clock: at_usual_rate("cpu-clock"), beside: BesideWall::Events(Vec::new()) };
    let dwarf = open(Target::Children, &|options| options.call_graph = CallGraph::Dwarf { dump_size: 8192 });
    let small_rings = dwarf.as_ref().ok().and_then(Events::shrunken_rings).map(|size| {
        format!("only {} KiB a CPU can be locked, so samples may be lost.\nRaise `ulimit -l`, or use sudo", size >> 10)
    });
    let dwarf = dwarf.err();
    let full = open(Target::Children, &|options| options.call_graph = CallGraph::FULL).err();
    let hidden_symbols = "the kernel hides its addresses from this user.\n\
                          Use sudo, or run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`";
    let no_map_files = "/proc/PID/map_files is closed to this user, so a library that was deleted or replaced has \
                        no names.\nUse sudo, or grant CAP_CHECKPOINT_RESTORE";
    let abilities = [
        ("Sample your own commands", open(Target::Children, &|_| {}).err()),
        ("Unwind with --call-graph dwarf", dwarf),
        ("Copy whole stacks with --call-graph full", full),
        ("Sample time in the kernel", open(Target::Children, &with_event("cpu-clock:k")).err()),
        ("Record waiting time (--wall)", open(Target::Children, &|options| options.mode = wall.clone()).err()),
        ("Sample every process (-a, -C, -G)", open(Target::Machine, &|_| {}).err()),
        ("Sample hardware events (-e cycles)", open(Target::Children, &with_event("cycles")).err()),
        ("Name kernel functions", KernelNames::load().err().map(|_| hidden_symbols.to_owned())),
        ("Read deleted libraries", (!machine::can_open_mapped_files()).then(|| no_map_files.to_owned())),
        ("Use full-sized sample buffers", small_rings),
    ];
    Survey {
        kernel_release: host::kernel_release(),
        paranoid_level: machine::paranoid_level(),
        max_stack: host::max_stack(),
        abilities: abilities.into_iter().map(|(what, obstacle)| Ability { what, obstacle }).collect(),
    }
}
