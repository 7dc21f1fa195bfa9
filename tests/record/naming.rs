//! Targets by name, by user and by unit, and the other habits of perf.

use prof_model::Profile;
use rustix::process::Signal;

use crate::fixture::*;
use crate::support::deadline::wait_for;
use crate::support::{Folder, Running, have};

/// Copies `spin` to a name that no other process has.
fn service(folder: &Folder, test: &str) -> String {
    let name = format!("{test}{}", std::process::id());
    // If this process wrote it, another test's child could inherit the descriptor and make the program too busy to run.
    folder.sh(&format!("cp spin {name}")).ok();
    name
}

fn has(profile: &Profile, process: &Running) -> bool {
    of_process(profile, process).iter().any(|sample| folded(profile, sample).contains("main;outer;inner"))
}

#[test]
fn a_name_stands_for_its_processes_and_follows_a_restart() {
    let Some(folder) = with_bpf(&["spin"]) else { return };
    let name = service(&folder, "again");
    for flags in ["", "--wall --call-graph full"] {
        let (first, stranger) = (running(&folder, &format!("./{name}"), &name), started(&folder, "./spin"));
        let prof = Background::start(&folder, &format!("-p {name} {flags}"));
        wait_for_recording(&folder, |profile| has(profile, &first));
        drop(first);
        for _ in 0..2 {
            let next = running(&folder, &format!("./{name}"), &name);
            wait_for_recording(&folder, |profile| has(profile, &next));
        }
        prof.signal(Signal::INT);
        prof.outcome(&folder).ok().says(&format!("samples of {name} in"));
        assert!(of_process(&recording(&folder, "prof.data"), &stranger).is_empty());
    }
}

#[test]
fn a_process_that_starts_later_is_sampled_from_its_start() {
    let Some(folder) = with(&["spin"]) else { return };
    let name = service(&folder, "brief");
    let _idle = running(&folder, &format!("./{name}"), &name);
    let script = format!("for run in 1 2 3; do ./{name} 300 & echo $!; wait; done");
    let pids = folder.sh(&format!("$PROF record -F 499 -p {name} -- sh -c '{script}'")).ok().stdout;
    let profile = recording(&folder, "prof.data");
    for pid in pids.lines().map(|pid| pid.parse().ok()) {
        let is_own = |sample: &&prof_model::Sample| profile[profile[sample.thread.unwrap()].process].pid == pid;
        assert_near(milliseconds(matching(&profile, "main;outer;inner").into_iter().filter(is_own)), 270.0, 70.0);
    }
}

#[test]
fn children_that_come_before_their_parent_is_found_are_sampled_too() {
    let Some(folder) = with(&["spin", "brood"]) else { return };
    let name = service(&folder, "brood");
    folder.sh(&format!("mkdir new && cp brood new/{name}")).ok();
    let _idle = running(&folder, &format!("./{name}"), &name);
    let pids = folder.sh(&format!("$PROF record -F 499 -p {name} -- new/{name}")).ok().stdout;
    let profile = recording(&folder, "prof.data");
    let sampled = Vec::from_iter(profile.samples.iter().map(|it| profile[profile[it.thread.unwrap()].process].pid));
    assert_eq!(pids.lines().filter(|pid| sampled.contains(&pid.parse().ok())).count(), 20);
}

#[test]
fn a_name_has_its_descendants_and_an_id_only_with_children() {
    let Some(folder) = with(&["spin"]) else { return };
    let name = format!("boss{}", std::process::id());
    folder.sh(&format!("cp /bin/sh {name}")).ok();
    let child_spins = wait_for("{ [ -s child ] && grep -q spin /proc/$(cat child)/comm; }", "$boss");
    let script = format!("./{name} -c './spin & echo $! >child; wait' & boss=$!; {child_spins}");
    let look =
        format!("$PROF stacks -p {name} >named; $PROF stacks -p $boss --children >all; $PROF stacks -p $boss >alone");
    folder.sh(&format!("{script}; {look}; kill $(cat child)")).ok();
    assert_eq!(["named", "all", "alone"].map(|file| folder.read(file).contains("spin")), [true, true, false]);
    let near = name.replace("boss", "bos");
    let _boss = running(&folder, &format!("./{name} -c 'while sleep 0.1; do :; done'"), &name);
    folder.sh(&format!("$PROF record -p {near}")).exits(1).says(&format!("The nearest: {name}"));
}

#[test]
fn a_list_is_taken_as_pgrep_and_pidof_print_it() {
    let Some(folder) = with(&["spin"]) else { return };
    let both = [started(&folder, "./spin"), started(&folder, "./spin")];
    let [one, other] = both.each_ref().map(|process| process.0.id());
    for list in [format!("{one} {other}"), format!("'{one}\n{other}\n'"), format!("'{one} {other}'")] {
        folder.sh(&format!("$PROF record -F 499 -p {list} --duration 300ms")).ok();
        assert!(both.iter().all(|process| has(&recording(&folder, "prof.data"), process)), "{list}");
        folder.sh(&format!("$PROF stacks -p {list} --json | grep -q {other}")).ok();
    }
    assert_eq!(folder.sh("$PROF record -q echo -p 1 2").ok().stdout, "-p 1 2\n");
    folder.sh("$PROF record -p ''").exits(2).says("pgrep finds nothing");
}

#[test]
fn a_user_stands_for_their_processes() {
    let Some(folder) = with(&["spin"]).filter(|_| have(&["setpriv"])) else { return };
    folder.sh("chmod a+rx .").ok();
    let user = 3_000_000 + std::process::id();
    let start = || started(&folder, &format!("setpriv --reuid {user} ./spin"));
    let (first, stranger) = (start(), started(&folder, "./spin"));
    let prof = Background::start(&folder, &format!("-u {user}"));
    wait_for_recording(&folder, |profile| has(profile, &first));
    let second = start();
    wait_for_recording(&folder, |profile| has(profile, &second));
    prof.signal(Signal::INT);
    prof.outcome(&folder).ok();
    assert!(of_process(&recording(&folder, "prof.data"), &stranger).is_empty());
    folder.sh("$PROF record -u no-such-user").exits(2).says("no such user");
}

#[test]
fn a_unit_or_a_container_finds_its_cgroup() {
    let Some(folder) = with(&["spin"]) else { return };
    let (pid, spin) = (std::process::id(), started(&folder, "./spin"));
    let Some(slice) = Cgroup::make(&format!("units{pid}.slice")) else { return };
    let id = format!("{:0<64}", format!("c0ffee{pid:06x}"));
    let groups = [format!("web{pid}.service"), format!("docker-{id}.scope"), format!("docker-{}1.scope", &id[..63])];
    let groups = groups.map(|name| Cgroup::make(&format!("units{pid}.slice/{name}")).unwrap());
    for (group, name) in [(0, format!("web{pid}.service")), (0, format!("web{pid}")), (1, id.clone())] {
        std::fs::write(groups[group].0.join("cgroup.procs"), spin.0.id().to_string()).unwrap();
        folder.sh(&format!("$PROF record -F 499 -G {name} --duration 300ms")).ok();
        assert!(has(&recording(&folder, "prof.data"), &spin), "{name}");
    }
    folder.sh(&format!("$PROF record -G {}", &id[..12])).exits(1).says("several cgroups");
    drop((spin, groups, slice));
}

#[test]
fn a_delay_leaves_the_start_out_and_an_input_may_follow_its_flag() {
    let Some(folder) = with(&["spin"]) else { return };
    let name = service(&folder, "early");
    folder.sh(&format!("$PROF record -D 2000 --duration 1s -o late.data -- sh -c './{name} 50; exec ./spin'")).ok();
    let span = recording(&folder, "late.data").span().unwrap();
    assert_near((span.end - span.start) as f64 / 1e9, 1.0, 0.2);
    let stacks = folder.sh("$PROF fold -i late.data").ok().stdout;
    assert!(stacks.contains("spin;") && !stacks.contains(&name), "{stacks}");
}

#[test]
fn what_only_perf_does_is_answered_with_its_command() {
    let folder = Folder::default();
    for (arguments, answer) in [
        ("stat -e cycles ls", "perf stat -e cycles ls"),
        (
            "record -e kprobe:vfs_fsync_range",
            "perf probe vfs_fsync_range && perf record -a -g -e probe:vfs_fsync_range",
        ),
        ("record -e uretprobe:./app:parse", "perf probe -x ./app parse%return"),
        ("record -e block:block_rq_issue --filter 'bytes > 9'", "-e block:block_rq_issue --filter 'bytes > 9'"),
    ] {
        folder.sh(&format!("$PROF {arguments}")).exits(2).says(answer);
    }
}
