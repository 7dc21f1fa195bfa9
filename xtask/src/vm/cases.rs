//! What the guests record, and what must come of it.

use super::Guest;
use super::case::{Case, prof, record};

const USER: u32 = 1000;
const WALKS: [&str; 2] = ["fp", "dwarf"];
const LEAF: &str = "main;outer;middle;leaf";
const PYTHON: &[&str] = &["python3.11-minimal"];

pub(super) fn of(guest: Guest) -> Vec<Case> {
    let mut cases: Vec<Case> = WALKS.into_iter().flat_map(walks).collect();
    cases.push(record("no frame pointers", "--call-graph dwarf -- /frameless leaf", "_start;…main;outer;middle;leaf"));
    cases.push(record("signal handler", "--call-graph dwarf -- /hardened signal", "middle;interrupt;…handler;leaf"));
    cases.extend(whole_stacks());
    cases.push(node());
    cases.extend(events());
    cases.extend(waiting());
    if guest != Guest::Aarch64 {
        // The walk leads back to the thread's own stack, which is copied only if the end of the mapping was found.
        cases.push(record("full, a stack of its own", "--call-graph full -- /own_stack", "main;…enter;body;inner"));
    }
    if guest == Guest::Aarch64 {
        cases.extend(super::java::on_aarch64());
    }
    if guest == Guest::Linux5_10 {
        cases.retain(|case| !case.command.contains("--heap"));
        cases.extend(old_kernel());
    }
    if guest == Guest::X86_64 {
        cases.extend(permissions());
        cases.extend(capabilities());
        cases.extend(kernel_code());
        cases.extend(cpus());
        cases.extend(changes());
        cases.push(neighbour());
        cases.extend(bpf_permissions());
    }
    cases
}

fn walks(walk: &str) -> [Case; 5] {
    let case = |name: &str, workload: &str, stack| {
        record(&format!("{walk}, {name}"), &format!("--call-graph {walk} -- {workload}"), stack)
    };
    [
        case("leaf", "/framed leaf", LEAF),
        // On aarch64, that is pointer authentication.
        case("branch protection", "/hardened leaf", LEAF),
        case("system call", "/hardened zeros", "main;outer;middle;read_zeros;read;…vfs_read"),
        case("vDSO", "/hardened clock", "main;outer;…clock_gettime"),
        Case { user: USER, ..case("ordinary user", "/hardened leaf", LEAF) },
    ]
}

fn whole_stacks() -> Vec<Case> {
    let case = |name: &str, arguments: &str, stack| {
        record(&format!("full, {name}"), &format!("--call-graph full {arguments}"), stack)
    };
    let waits = case("--wall", "--wall -- /frameless nap", "main;outer;middle;nap;…do_nanosleep");
    let python = case("Python", "-- /usr/bin/python3.11 -S /work.py", "outer (work.py);…leaf (work.py)");
    vec![
        case("100 KiB deep", "-- /frameless deep", "_start;…main;outer;middle;go_deep;descend;…descend;leaf"),
        case("on a thread", "-a -- /frameless thread", "on_thread;outer;middle;go_deep;descend;…descend;leaf"),
        case("branch protection", "-- /hardened deep", "_start;…main;outer;middle;go_deep;descend;…descend;leaf"),
        case("system call", "-- /frameless zeros", "main;outer;middle;read_zeros;read;…vfs_read"),
        case("signal handler", "-- /frameless signal", "middle;interrupt;…handler;leaf"),
        Case { packages: PYTHON, files: &["xtask/guest/work.py"], ..python },
        Case { selection: "prof.data --weight samples", ..waits },
    ]
}

/// Debian's node takes long to start under emulation, so there is only one.
fn node() -> Case {
    let stack = "_start;…Worker.outer (work.js);…middle (work.js);leaf (work.js)";
    let case = record("full, node", "--call-graph full -- /usr/bin/node /work.js", stack);
    Case { packages: &["nodejs"], files: &["xtask/guest/work.js"], ..case }
}

fn events() -> Vec<Case> {
    const LEAK: &str = "main;outer;middle;leak";
    let counted = |name: &str, arguments: &str, stack| Case {
        selection: "prof.data --weight samples",
        ..record(&format!("events, {name}"), arguments, stack)
    };
    let contained = |name: &str, how: &str| Case {
        program: "/contain",
        says: "Definitions left: 0.",
        ..prof(&format!("events, {name}"), &format!("{how} /prof record --heap -- /framed leak"))
    };
    let as_user = |name: &str, command, status, says| Case {
        user: USER,
        status,
        says,
        ..prof(&format!("events, {name}"), command)
    };
    vec![
        counted("tracepoint", "-e syscalls:sys_enter_read -- /framed zeros", "main;outer;middle;read_zeros;read"),
        counted("probe", "-e uprobe:/frameless:leak --call-graph full -- /frameless leak", LEAK),
        counted("probe after forks", "-e uprobe:/framed:breed -- /framed breed", "main;outer;middle;breed"),
        counted("--heap", "--heap -- /framed leak", LEAK),
        counted("--heap, full", "--heap --call-graph full -- /frameless leak", LEAK),
        contained("--heap in a container", "run"),
        contained("--heap after a killed container", "kill"),
        as_user(
            "short tasks of an ordinary user",
            "record -- /framed breed 1000",
            0,
            "[not sampled: short tasks or the kernel]",
        ),
        as_user("tracepoint of an ordinary user", "record -e sched:sched_switch -- /framed leaf", 1, "Use sudo"),
        as_user("list of an ordinary user", "list", 0, "no tracepoint events"),
    ]
}

/// Lockdown lasts until the guest ends, so these come last.
fn bpf_permissions() -> Vec<Case> {
    const DEEP: &str = "_start;…main;outer;middle;go_deep;descend;…descend;leaf";
    let refused = |name, says| Case { status: 1, says, ..prof(name, "record --call-graph full -- /framed leaf") };
    let auto = |name| record(name, "--call-graph auto -- /frameless leaf", LEAF);
    let granted = record("full, systemd unit", "-a --call-graph full --duration 3s", DEEP);
    let lockdown =
        &["mount securityfs none /sys/kernel/security", "write /sys/kernel/security/lockdown confidentiality"];
    vec![
        Case { user: USER, ..refused("full, ordinary user", "lacks the capabilities CAP_BPF and CAP_PERFMON") },
        Case { user: USER, memlock: 0, ambient: unit_with_bpf(), setup: &["beside /frameless deep 60000"], ..granted },
        Case { user: USER, says: "(--call-graph dwarf,65528)", ..auto("auto, an ordinary user") },
        Case { user: USER, memlock: 0, says: "(--call-graph dwarf", ..auto("auto, a low ulimit -l") },
        Case { says: "(--call-graph full)", ..auto("auto, root") },
        Case { setup: lockdown, ..refused("full, lockdown", "locked down for confidentiality") },
    ]
}

/// The capabilities of the systemd unit, with that of BPF.
fn unit_with_bpf() -> &'static str {
    let unit = std::fs::read_to_string(crate::project_root().join("contrib/prof.service")).unwrap_or_default();
    unit.lines().filter(|line| line.contains("AmbientCapabilities=")).collect::<String>().leak()
}

/// It counts BPF's memory against `ulimit -l`, and has no iterator that can read a sleeping thread.
fn old_kernel() -> [Case; 7] {
    let full = |name| Case { memlock: 64 << 10, ..record(name, "--call-graph full -- /frameless leaf", LEAF) };
    let granted = |case| Case { user: USER, ambient: unit_with_bpf(), ..case };
    [
        full("old kernel, root with a low ulimit -l"),
        granted(Case { status: 1, says: "LimitMEMLOCK=infinity", stack: None, ..full("old kernel, a low ulimit -l") }),
        granted(Case { memlock: 1 << 30, ..full("old kernel, a high ulimit -l") }),
        Case { says: "yes Copy whole stacks", ..prof("old kernel, doctor", "doctor") },
        Case { status: 1, says: "is too old", ..prof("old kernel, --heap", "record --heap -- /framed leak") },
        Case {
            setup: &["beside /framed asleep"],
            says: "sleep_on framed middle framed outer framed main framed",
            ..prof("old kernel, stacks with frame pointers", "stacks -a")
        },
        Case {
            packages: PYTHON,
            setup: &["beside /usr/bin/python3.11 -S -c while␣True:__import__('time').sleep(60)"],
            says: "Boot Linux 5.18 or later",
            ..prof("old kernel, stacks of Python", "stacks -a")
        },
    ]
}

/// The scheduler's programs and the task iterator.
fn waiting() -> [Case; 3] {
    let woken = "main;outer;middle;nap;…[woken by an interrupt];…hrtimer_wakeup";
    [
        Case { stack: Some("main;outer;middle;nap;…do_nanosleep;…[run queue]"), ..waits("waits, run queue") },
        Case {
            selection: "prof.data --weight samples --event-filter wakeups",
            ..record("waits, wakers", "--wall --wakers -- /framed nap", woken)
        },
        Case { says: "init (1): sleeping in read on fd", ..prof("waits, stacks", "stacks -p 1") },
    ]
}

fn permissions() -> Vec<Case> {
    let as_user = |paranoid, case| Case { user: USER, paranoid, ..case };
    let refused = |name, command| Case { status: 1, says: "kernel.perf_event_paranoid", ..prof(name, command) };
    let mut cases = vec![
        as_user(-1, record("paranoid -1, all CPUs", "-a -- /framed zeros", "read_zeros…vfs_read")),
        as_user(0, record("paranoid 0, all CPUs", "-a -- /framed zeros", "read_zeros…vfs_read")),
        as_user(1, record("paranoid 1, own command", "-- /framed zeros", "read_zeros;read")),
        as_user(1, refused("paranoid 1, all CPUs", "record -a -- /framed leaf")),
        as_user(2, Case { says: "user", ..record("paranoid 2, own command", "-- /framed leaf", LEAF) }),
        as_user(2, refused("paranoid 2, all CPUs", "record -a -- /framed leaf")),
        as_user(2, Case { says: "perf_event_paranoid", ..prof("paranoid 2, doctor", "doctor") }),
        as_user(1, waits("paranoid 1, --wall")),
        as_user(2, refused("paranoid 2, --wall", "record --wall -- /framed nap")),
        // Debian's kernels add this level.
        as_user(3, Case { says: "CAP_PERFMON is not enough", ..refused("paranoid 3", "record -- /framed leaf") }),
        as_user(3, refused("paranoid 3, doctor", "doctor")),
        Case {
            hides_kernel: true,
            says: "kptr_restrict",
            ..record("hidden kallsyms", "-- /framed zeros", "read_zeros;read")
        },
    ];
    for walk in WALKS {
        let case = record(&format!("{walk}, low ulimit -l"), &format!("--call-graph {walk} -- /framed leaf"), LEAF);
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

/// An ordinary user records a process of root's, with what the systemd unit or prof's own advice grants.
fn capabilities() -> Vec<Case> {
    const ADVISED: &str = "cap_perfmon,cap_sys_ptrace,cap_syslog,cap_ipc_lock+ep";
    let unit = std::fs::read_to_string(crate::project_root().join("contrib/prof.service")).unwrap_or_default().leak();
    let ambient = unit.lines().find(|line| line.starts_with("AmbientCapabilities=")).unwrap_or_default();
    let watch = |name: &str, walk| {
        let arguments = format!("-a --call-graph {walk} --duration 3s");
        let case = record(&format!("{walk}, {name}"), &arguments, "main;outer;middle;read_zeros;read;…vfs_read");
        Case { user: USER, memlock: 0, setup: &["beside /framed zeros 60000"], ..case }
    };
    let mut cases = vec![Case { user: USER, says: ADVISED, ..prof("setcap, advised", "doctor") }];
    for walk in WALKS {
        cases.push(Case { setcap: ADVISED, ..watch("setcap", walk) });
        cases.push(Case { ambient, setup: &["beside /private/framed zeros 60000"], ..watch("systemd unit", walk) });
    }
    let granted = |case| Case { user: USER, setcap: ADVISED, ..case };
    cases.extend([
        granted(record("setcap, own command", "-- /framed zeros", "read_zeros;read;…vfs_read")),
        granted(waits("setcap, --wall")),
        granted(Case { says: "yes Name kernel functions", ..prof("setcap, doctor", "doctor") }),
        granted(Case {
            paranoid: 3,
            status: 1,
            says: "sysctl kernel.perf_event_paranoid=2",
            ..prof("setcap, paranoid 3", "record -a --duration 1s")
        }),
    ]);
    cases
}

fn kernel_code() -> [Case; 2] {
    [
        Case {
            setup: &["module /brd.ko"],
            ..record("kernel module", "-- /framed ramdisk", "read_ramdisk;…;brd_submit_bio")
        },
        record("BPF program loaded meanwhile", "-- /framed bpf", "run_filter;…;bpf_prog_…_busy"),
    ]
}

fn cpus() -> Vec<Case> {
    const VISITS: &str = "visit_cpus;outer;middle;leaf";
    let cases = [
        record("offline CPU, all CPUs", "-F 399 -a -- /framed cpus", VISITS),
        record("offline CPU, a command", "-F 399 --call-graph dwarf -- /framed cpus", VISITS),
        record("offline CPU, those after it", "-F 399 -C 4-7 -- /framed cpus", VISITS),
        Case { status: 1, says: "is online", ..prof("offline CPU, asked for", "record -C 3 -- /framed leaf") },
    ];
    cases
        .map(|case| Case {
            setup: &["write /sys/devices/system/cpu/cpu3/online 0"],
            selection: "prof.data --cpu 7",
            ..case
        })
        .into()
}

/// The machine changes while prof records.
fn changes() -> [Case; 8] {
    const OFFLINE: &[&str] = &["write /sys/devices/system/cpu/cpu3/online 0"];
    const SERVICE: &[&str] = &[
        "mount cgroup2 none /sys/fs/cgroup",
        "write /sys/fs/cgroup/cgroup.subtree_control +cpu",
        "mkdir /sys/fs/cgroup/service",
    ];
    let after = |name: &str, flags: &str, how: &str, says, selection| Case {
        says,
        selection,
        ..record(&format!("change, {name}"), &format!("{flags} -- /meddle {how} /framed leaf 4000"), LEAF)
    };
    let (online, there) = ("CPU 3 came online", "prof.data --cpu 3");
    [
        after("clock set ahead", "-g", "ahead", "clock jumped 86400", "prof.data --since 5m␣ago"),
        after("clock set back", "--rotate 1s -o parts", "back", "", "parts --since 5m␣ago --until 0s␣ago"),
        Case { setup: OFFLINE, ..after("new CPU, all CPUs", "-a", "online", online, there) },
        Case { setup: OFFLINE, stack: None, ..after("new CPU, a command", "-g", "online", online, there) },
        after("CPU offline and back, all CPUs", "-a", "cycle", online, there),
        after("CPU offline and back, whole stacks", "-a --call-graph full", "cycle", online, there),
        after("CPU offline and back, a command", "-g", "cycle", "", there),
        Case { setup: SERVICE, ..after("cgroup made anew", "-G service", "restart", "was made anew", "prof.data") },
    ]
}

/// Another profiler's records stay as it asked for them, and a binary on a real disk is known by its inode.
fn neighbour() -> Case {
    let setup = &[
        "module /virtio_ring.ko",
        "module /virtio.ko",
        "module /virtio_pci_legacy_dev.ko",
        "module /virtio_pci_modern_dev.ko",
        "module /virtio_pci.ko",
        "module /virtio_blk.ko",
        "mkdir /disk",
        "mount ext4 /dev/vda /disk",
    ];
    Case { setup, ..record("change nothing for another profiler", "-a -- /meddle record /disk/framed leaf 4000", LEAF) }
}

fn waits(name: &str) -> Case {
    let case = record(name, "--wall -- /framed nap", "main;outer;middle;nap;…do_nanosleep");
    Case { selection: "prof.data --weight samples", ..case }
}
