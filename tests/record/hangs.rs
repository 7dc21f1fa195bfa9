//! Threads that were stuck before prof came: `--wall` and `prof stacks`.

use prof_model::Walk;
use serde_json::{Value, json};

use crate::fixture::*;
use crate::support::{Folder, Running, have};

fn asleep(folder: &Folder, command_line: &str) -> (Running, u32) {
    let process = folder.start(command_line);
    let pid = process.0.id();
    let all_sleep = format!("[ -e ready ] && ! grep -h State: /proc/{pid}/task/*/status | grep -qv sleeping");
    wait_until(|| folder.sh(&all_sleep).code == Some(0));
    (process, pid)
}

struct Dump(Value);

impl Dump {
    fn by(folder: &Folder, command: &str) -> Self {
        Self(serde_json::from_str(&folder.sh(&format!("{command} --json")).ok().stdout).unwrap())
    }

    /// The first thread of that name, and its functions from the root on.
    #[track_caller]
    fn of(&self, name: &str) -> (&Value, String) {
        let found = self.0["groups"].as_array().unwrap().iter().find_map(|group| {
            let thread = group["threads"].as_array().unwrap().iter().find(|thread| thread["name"] == name)?;
            let frames = group["frames"].as_array().unwrap().iter().rev();
            Some((thread, frames.map(|frame| frame["function"].as_str().unwrap()).collect::<Vec<_>>().join(";")))
        });
        found.unwrap_or_else(|| panic!("no thread {name} in {:#}", self.0))
    }

    fn tid(&self, name: &str) -> &Value {
        &self.of(name).0["tid"]
    }
}

#[test]
fn wall_has_every_sleeper_from_the_first_instant() {
    let Some(folder) = with_bpf(&["hang"]) else { return };
    let (_hang, pid) = asleep(&folder, "./hang 3");
    for walk in ["fp", "dwarf", "full"] {
        folder.sh(&format!("$PROF record --wall --call-graph {walk} -p {pid} --duration 300ms")).ok();
        let profile = recording(&folder, "prof.data");
        let span = profile.span().map(|span| (span.end - span.start) as f64 / 1e6).unwrap();
        let places = ["^debit;.*debit;take_both;.*futex", "^reader;.*reader;.*pipe_read", "^hang;.*main;.*futex"];
        places.iter().for_each(|place| assert_near(milliseconds(matching(&profile, place)), span, 0.01));
        assert_near(milliseconds(&profile.samples), 10.0 * span, 0.1);
        assert!(profile.samples.iter().all(|sample| sample.walk == Walk::Whole));
    }
}

#[test]
fn without_bpf_a_sleepers_stack_is_whole_or_marked() {
    let Some(folder) = with(&["hang"]) else { return };
    for (flag, breaks) in [("-fomit-frame-pointer", false), ("-fno-omit-frame-pointer", true)] {
        folder.sh(&format!("rm -f ready; cc -O1 {flag} -pthread $WORKLOADS/record/hang.c -o hang")).ok();
        let (_hang, pid) = asleep(&folder, "./hang");
        let outcome = folder.sh(&format!("{WITHOUT_BPF} record --wall -p {pid} --duration 300ms")).ok();
        let profile = recording(&folder, "prof.data");
        assert!(!matching(&profile, "^debit;.*take_both").is_empty());
        for sample in &profile.samples {
            assert_eq!(sample.walk != Walk::Whole, folded(&profile, sample).contains("[truncated]"));
        }
        if breaks && cfg!(target_arch = "x86_64") {
            outcome.says("only two registers");
        } else {
            assert!(!matching(&profile, "^debit;.*;debit;take_both").is_empty());
        }
    }
}

#[test]
fn stacks_names_the_deadlock_and_no_holder_that_it_cannot_prove() {
    let Some(folder) = with_bpf(&["hang"]) else { return };
    let (_hang, pid) = asleep(&folder, "./hang");
    let switches = || folder.sh(&format!("grep ctxt /proc/{pid}/task/*/status")).ok().stdout;
    let before = switches();
    for prof in ["$PROF", WITHOUT_BPF] {
        let dump = Dump::by(&folder, &format!("{prof} stacks -p {pid}"));
        let awaited = |name| &dump.of(name).0["waits_for"];
        assert_eq!(dump.0["deadlocks"], json!([[dump.tid("debit"), dump.tid("credit")]]));
        assert_eq!((&awaited("hang")["tid"], &awaited("hang")["reason"]), (dump.tid("debit"), &json!("join")));
        assert_eq!((&awaited("orphan")["tid"], &awaited("orphan")["reason"]), (&Value::Null, &json!("mutex")));
        assert_eq!(awaited("impostor"), &Value::Null);
        let file = |name| dump.of(name).0["system_call"]["files"][0]["name"].as_str().unwrap();
        assert!(file("reader").starts_with("pipe:") && file("listener").starts_with("tcp 127.0.0.1:"));
    }
    assert_eq!(switches(), before, "nothing was woken");
}

#[test]
fn stacks_calls_sockets_what_a_recording_calls_them() {
    let Some(folder) = with(&[]).filter(|_| have(&["python3"])) else { return };
    folder.sh("cp $WORKLOADS/record/sockets.py .").ok();
    let (_server, pid) = asleep(&folder, "python3 sockets.py");
    let names = || {
        let dump = Dump::by(&folder, &format!("$PROF stacks -p {pid}")).0;
        let threads = dump["groups"].as_array().unwrap().iter().flat_map(|it| it["threads"].as_array().unwrap());
        let mut names: Vec<String> =
            threads.filter_map(|it| Some(it["system_call"]["files"][0]["name"].as_str()?.to_owned())).collect();
        names.sort();
        names
    };
    wait_until(|| names().len() == 8);
    let expected = "NETLINK|tcp -> 127.0.0.1:PORT|tcp 127.0.0.1:PORT|tcp :PORT <- 127.0.0.1|unix db.sock|unix db.sock|\
                    unix, without a name|unix, without a name";
    assert_eq!(names().join("|"), expected.replace("PORT", &folder.read("ready")));
}

#[test]
fn stacks_finds_holders_by_the_ids_of_their_own_namespace() {
    let Some(folder) = with_bpf(&["hang"]).filter(|_| have(&["unshare"])) else { return };
    let (_container, outer) = asleep(&folder, "unshare --pid --fork --mount-proc --kill-child ./hang");
    let pid = folder.sh(&format!("cat /proc/{outer}/task/{outer}/children")).ok().stdout;
    wait_until(|| folder.sh(&format!("$PROF stacks -p {pid}")).ok().stdout.contains("Deadlock: debit"));
}

#[test]
fn two_thousand_equal_threads_take_a_few_lines() {
    let Some(folder) = with_bpf(&["hang"]) else { return };
    let (_hang, pid) = asleep(&folder, "./hang 2000");
    let text = folder.sh(&format!("$PROF stacks -p {pid}")).ok().stdout;
    assert!(text.contains("2,000 threads, sleeper") && text.lines().count() < 90, "{text}");
    let dump = Dump::by(&folder, "$PROF stacks -a");
    assert!(dump.0["groups"].as_array().unwrap().iter().any(|group| {
        group["threads"].as_array().unwrap().iter().filter(|thread| thread["pid"] == pid).count() == 2000
    }));
}

#[test]
fn stacks_has_threads_that_run() {
    let Some(folder) = with_bpf(&["crowd"]) else { return };
    let crowd = started(&folder, "./crowd");
    let dump = Dump::by(&folder, &format!("$PROF stacks -p {}", crowd.0.id()));
    for name in ["left", "right"] {
        let (thread, stack) = dump.of(name);
        assert!(thread["state"] == "running" && stack.contains(&format!(";{name}")), "{thread} {stack}");
    }
}

#[test]
fn stacks_has_python_frames() {
    let Some(folder) = with_bpf(&[]).filter(|_| have(&["python3.11"])) else { return };
    let program =
        "import time\ndef inner():\n  open('ready', 'w')\n  time.sleep(600)\ndef outer():\n  inner()\nouter()\n";
    folder.write("stuck.py", program);
    let (_python, pid) = asleep(&folder, "python3.11 stuck.py");
    let text = folder.sh(&format!("$PROF stacks -p {pid}")).ok().stdout;
    assert!(text.contains("inner (stuck.py)  line 4\n    outer (stuck.py)  line 6"), "{text}");
}
