//! Orders of records that a live test cannot bring about at will.

use prof_model::{Notice, Profile};
use prof_symbols::KernelNames;

use super::{Pipeline, Settings, Walking};
use crate::files::Mapping;
use crate::naming::Naming;
use crate::records::{Change, ExistingProcess, Facts, Identity, Record, Region, Sample, Stamp, Task};

const PARENT: Task = Task { pid: 7, tid: 7 };
const CHILD: Task = Task { pid: 8, tid: 8 };

struct Script(Pipeline);

impl Script {
    fn new() -> Self {
        let walking = Walking {
            register_mask: 0,
            has_callers: true,
            has_user_chain: true,
            max_stack: 127,
            relies_on_chain: true,
        };
        let settings = Settings {
            tracks: vec![super::TrackSettings { period: 1, ..Default::default() }],
            walking,
            clock_offset: 0,
            kernel_build_id: Vec::new(),
            kernel_is_running: true,
            consumers: super::Consumers::Events,
        };
        Self(Pipeline::new(settings, Naming::start(&[]).unwrap(), 0))
    }

    fn change(&mut self, time: u64, change: Change<Mapping>) {
        self.0.take(Stamp { time, ..Stamp::default() }, Record::Change(Box::new(change)));
    }

    fn sample(&mut self, time: u64, task: Task, kernel: &[u64], user: &[u64]) {
        let [kernel, user] =
            [kernel, user].map(|chain| chain.iter().flat_map(|at| at.to_ne_bytes()).collect::<Vec<_>>());
        let (kernel_chain, user_chain, none) = (kernel.as_slice(), user.as_slice(), [].as_slice());
        let sample = Sample {
            facts: Facts::default(),
            kernel_chain,
            user_chain,
            registers: none,
            stack: none,
            copy: none,
            raw: none,
        };
        self.0.take(Stamp { time, task, ..Stamp::default() }, Record::Sample(sample));
    }
}

fn library(name: &str, inode: u64, start: u64) -> Mapping {
    let identity = Identity::Inode { device: (1, 1), inode, generation: 0 };
    Mapping::unopened(Region::new(start..start + 0x1000, 0, name.as_bytes(), identity))
}

fn found(Task { pid, tid }: Task, read_at: u64, regions: Vec<Mapping>) -> Vec<ExistingProcess<Mapping>> {
    vec![ExistingProcess { pid, threads: vec![(tid, "found".to_owned())], holder: tid, read_at, regions }]
}

fn leaves(profile: &Profile) -> Vec<&str> {
    let leaf = |stack| profile.calls(profile.frames_from_leaf(stack).next().unwrap()).next().unwrap().name;
    profile.samples.iter().map(|sample| leaf(sample.stack)).collect()
}

#[test]
fn a_child_keeps_what_proc_showed_although_its_parent_was_gone() {
    let mut script = Script::new();
    script.change(0, Change::Snapshot(found(CHILD, 20, vec![library("/daemon", 1, 0x1000)])));
    script.change(10, Change::Fork { child: CHILD, parent: PARENT });
    script.sample(30, CHILD, &[], &[0x1008]);
    assert_eq!(leaves(&script.0.cut()), ["[daemon]"]);
}

#[test]
fn after_a_loss_only_confirmed_mappings_count_until_the_snapshot() {
    let mut script = Script::new();
    let (kept, replacement) = (library("/kept", 1, 0x1000), library("/new", 3, 0x2000));
    script.change(0, Change::Snapshot(found(PARENT, 0, vec![kept.clone(), library("/old", 2, 0x2000)])));
    let confirmed_by = found(PARENT, 50, vec![kept, replacement]);
    script.change(10, Change::LostChanges { until: 30, confirmed_by: confirmed_by.clone() });
    script.sample(11, PARENT, &[], &[0x1008]);
    script.sample(12, PARENT, &[], &[0x2008]);
    script.change(20, Change::Map { task: PARENT, region: library("/passing", 4, 0x2000) });
    script.sample(21, PARENT, &[], &[0x2008]);
    script.change(40, Change::Snapshot(confirmed_by));
    script.sample(41, PARENT, &[], &[0x2008]);
    assert_eq!(leaves(&script.0.cut()), ["[kept]", "[unknown]", "[unknown]", "[new]"]);
}

#[test]
fn of_the_idle_task_only_the_idling_is_left_out() {
    let (mut script, names) = (Script::new(), KernelNames::load().ok());
    let inside = |any: &[&str]| any.iter().find_map(|name| names.as_ref()?.address_of(name)).unwrap_or(0) + 8;
    let (idling, softirq) = (inside(&["do_idle"]), inside(&["handle_softirqs", "__do_softirq"]));
    script.sample(1, Task::IDLE, &[idling], &[]);
    script.sample(2, Task::IDLE, &[inside(&["net_rx_action"]), softirq, idling], &[]);
    let profile = script.0.cut();
    if names.is_some() {
        assert_eq!((leaves(&profile), profile.runs[0].idle), (vec!["net_rx_action"], 1));
    } else {
        assert_eq!((profile.runs[0].idle, &profile.runs[0].notices[..]), (2, &[Notice::HiddenInterrupts][..]));
    }
}
