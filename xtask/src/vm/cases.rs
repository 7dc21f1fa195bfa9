//! What the guests record, and what must come of it.

use anyhow::{bail, ensure};

use super::Guest;

const ROOT: u32 = 0;
const USER: u32 = 1000;
const WALKS: [&str; 2] = ["fp", "dwarf"];
const LEAF: &str = "main;outer;middle;leaf";
/// The workloads run for two seconds at 99 Hz.
const FEWEST_SAMPLES: u64 = 100;

pub(super) struct Output {
    pub(super) status: i32,
    pub(super) text: String,
}

#[derive(Clone)]
pub(super) struct Case {
    pub(super) name: String,
    /// The arguments of `prof`.
    command: String,
    /// Steps of `init.c` that come first.
    setup: &'static [&'static str],
    user: u32,
    paranoid: i32,
    hides_kernel: bool,
    /// `ulimit -l`, in bytes.
    memlock: u64,
    /// What any user may lock for each CPU besides that.
    mlock_kb: u32,
    status: i32,
    /// Words that prof must print.
    says: &'static str,
    /// Pieces that the workload's stacks must hold, in order, and in what percentage of its samples.
    stacks: Option<(&'static [&'static str], u64)>,
}

fn record(name: &str, arguments: &str, pieces: &'static [&'static str]) -> Case {
    Case { stacks: Some((pieces, 85)), ..prof(name, &format!("record {arguments}")) }
}

fn prof(name: &str, command: &str) -> Case {
    Case {
        name: name.to_owned(),
        command: command.to_owned(),
        setup: &[],
        user: ROOT,
        paranoid: 2,
        hides_kernel: false,
        memlock: 8 << 20,
        mlock_kb: 516,
        status: 0,
        says: "",
        stacks: None,
    }
}

pub(super) fn of(guest: Guest) -> Vec<Case> {
    let mut cases: Vec<Case> = WALKS.into_iter().flat_map(walks).collect();
    cases.push(record("no frame pointers", "--call-graph dwarf -- /frameless leaf", &["_start;", LEAF]));
    cases.push(record(
        "signal handler",
        "--call-graph dwarf -- /hardened signal",
        &["middle;interrupt;", "handler;leaf"],
    ));
    if guest == Guest::X86_64 {
        cases.extend(permissions());
        cases.extend(kernel_code());
        cases.extend(cpus());
    }
    cases
}

fn walks(walk: &str) -> [Case; 5] {
    let case = |name: &str, workload: &str, pieces| {
        record(&format!("{walk}, {name}"), &format!("--call-graph {walk} -- {workload}"), pieces)
    };
    [
        case("leaf", "/framed leaf", &[LEAF]),
        // On aarch64, that is pointer authentication.
        case("branch protection", "/hardened leaf", &[LEAF]),
        case("system call", "/hardened zeros", &["main;outer;middle;read_zeros;read;", "vfs_read"]),
        case("vDSO", "/hardened clock", &["main;outer;middle;", "clock_gettime"]),
        Case { user: USER, ..case("ordinary user", "/hardened leaf", &[LEAF]) },
    ]
}

fn permissions() -> Vec<Case> {
    let as_user = |paranoid, case| Case { user: USER, paranoid, ..case };
    let refused = |name, command| Case { status: 1, says: "kernel.perf_event_paranoid", ..prof(name, command) };
    let mut cases = vec![
        as_user(-1, record("paranoid -1, all CPUs", "-a -- /framed zeros", &["read_zeros", "vfs_read"])),
        as_user(0, record("paranoid 0, all CPUs", "-a -- /framed zeros", &["read_zeros", "vfs_read"])),
        as_user(1, record("paranoid 1, own command", "-- /framed zeros", &["read_zeros;read;"])),
        as_user(1, refused("paranoid 1, all CPUs", "record -a -- /framed leaf")),
        as_user(2, Case { says: "user", ..record("paranoid 2, own command", "-- /framed leaf", &[LEAF]) }),
        as_user(2, refused("paranoid 2, all CPUs", "record -a -- /framed leaf")),
        as_user(2, Case { says: "perf_event_paranoid", ..prof("paranoid 2, doctor", "doctor") }),
        // Debian's kernels add this level.
        as_user(3, refused("paranoid 3", "record -- /framed leaf")),
        as_user(3, refused("paranoid 3, doctor", "doctor")),
        Case {
            hides_kernel: true,
            says: "kptr_restrict",
            ..record("hidden kallsyms", "-- /framed zeros", &["read_zeros;read;[kernel"])
        },
    ];
    for walk in WALKS {
        let case = record(&format!("{walk}, low ulimit -l"), &format!("--call-graph {walk} -- /framed leaf"), &[LEAF]);
        cases.push(as_user(2, Case { memlock: 64 << 10, mlock_kb: 132, ..case }));
    }
    let nothing = Case {
        memlock: 0,
        mlock_kb: 0,
        status: 1,
        says: "ulimit -l",
        ..prof("no locked memory", "record -- /framed leaf")
    };
    cases.push(as_user(2, nothing));
    cases
}

fn kernel_code() -> [Case; 2] {
    let module = Some((&["read_ramdisk", "brd_submit_bio"][..], 30));
    [
        Case { setup: &["module /brd.ko"], stacks: module, ..prof("kernel module", "record -- /framed ramdisk") },
        record("BPF program loaded meanwhile", "-- /framed bpf", &["bpf_prog_", "_busy"]),
    ]
}

fn cpus() -> Vec<Case> {
    const VISITS: &[&str] = &["visit_cpus;outer;middle;leaf"];
    let cases = [
        record("offline CPU, all CPUs", "-a -- /framed cpus", VISITS),
        record("offline CPU, a command", "--call-graph dwarf -- /framed cpus", VISITS),
        record("offline CPU, those after it", "-C 4-7 -- /framed cpus", VISITS),
        Case { status: 1, says: "offline", ..prof("offline CPU, asked for", "record -C 3 -- /framed leaf") },
    ];
    cases.map(|case| Case { setup: &["write /sys/devices/system/cpu/cpu3/online 0"], ..case }).into()
}

impl Case {
    pub(super) fn steps(&self) -> Vec<String> {
        let Self { user, memlock, command, .. } = self;
        let sysctl = |name: &str, value: i64| format!("write /proc/sys/kernel/{name} {value}");
        let mut steps = vec![
            sysctl("perf_event_paranoid", self.paranoid.into()),
            sysctl("perf_event_mlock_kb", self.mlock_kb.into()),
            sysctl("kptr_restrict", if self.hides_kernel { 2 } else { 0 }),
        ];
        steps.extend(self.setup.iter().map(|&step| step.to_owned()));
        steps.push(format!("run {user} {memlock} /prof {command}"));
        steps.extend(self.stacks.map(|_| format!("run {user} {memlock} /prof fold prof.data")));
        steps
    }

    /// Says what was found, given the output of each step.
    pub(super) fn check(&self, outputs: &[Output]) -> anyhow::Result<String> {
        ensure!(outputs.len() == self.steps().len(), "the guest stopped early");
        let main_step = outputs.len() - 1 - usize::from(self.stacks.is_some());
        for (index, output) in outputs.iter().enumerate() {
            let expected = if index == main_step { self.status } else { 0 };
            ensure!(output.status == expected, "`{}` exited with {}", self.steps()[index], output.status);
        }
        let message = outputs[main_step].text.split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(message.contains(self.says), "prof did not say {:?}", self.says);
        let Some((pieces, least)) = self.stacks else { return Ok(format!("says {:?}", self.says)) };

        let (mut total, mut right) = (0, 0);
        for (stack, count) in outputs[main_step + 1].text.lines().filter_map(|line| line.rsplit_once(' ')) {
            if let (Some(("framed" | "frameless" | "hardened", frames)), Ok(count)) =
                (stack.split_once(';'), count.parse::<u64>())
            {
                let has_all = pieces.iter().try_fold(frames, |rest, piece| Some(rest.split_once(piece)?.1)).is_some();
                total += count;
                right += if has_all { count } else { 0 };
            }
        }
        let found = format!("{right} of {total} samples in {}", pieces.join("…"));
        if total < FEWEST_SAMPLES || 100 * right < least * total {
            bail!(found);
        }
        Ok(found)
    }
}
