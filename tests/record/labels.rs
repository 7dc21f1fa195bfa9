//! The cgroup and the title of each process.

use prof_model::{Label, Profile};

use crate::fixture::*;

fn values<'a>(profile: &'a Profile, pattern: &str, key: &str) -> Vec<Option<&'a str>> {
    let mut all: Vec<_> = matching(profile, pattern).iter().map(|it| profile.label(it.thread.unwrap(), key)).collect();
    all.dedup();
    all
}

#[test]
fn a_process_is_labelled_with_the_cgroup_that_it_was_moved_to() {
    let Some(folder) = with(&["spin", "titled"]) else { return };
    let (uid, id) = (format!("{:08x}-0000-4111-8222-333344445555", std::process::id()), "0123456789abcdef".repeat(4));
    let Some(_pod) = Cgroup::make(&format!("pod{uid}")) else { return };
    let path = format!("pod{uid}/crio-{id}.scope");
    let container = Cgroup::make(&path).unwrap();
    let enter = format!("echo $$ >{}/cgroup.procs", container.0.display());
    folder.sh(&format!("$PROF record -F 499 -- sh -c './spin 50; {enter}; exec ./titled argument'")).ok();

    let profile = recording(&folder, "prof.data");
    for work in ["supervise", "serve"] {
        assert!(values(&profile, work, Label::CGROUP).iter().all(|found| found.unwrap().ends_with(&path)));
        assert_eq!(values(&profile, work, Label::UNIT), [Some(&*format!("crio-{id}.scope"))]);
        assert_eq!(values(&profile, work, Label::CONTAINER), [Some("0123456789ab")]);
        assert_eq!(values(&profile, work, Label::POD), [Some(&*uid)]);
    }
    assert!(matches!(values(&profile, "inner", Label::CGROUP)[..], [Some(before)] if !before.ends_with(&path)));
}

#[test]
fn with_all_cpus_short_processes_have_their_cgroups_although_both_are_gone() {
    let Some(folder) = with(&["spin"]) else { return };
    let Some(parent) = Cgroup::make(&format!("short{}", std::process::id())) else { return };
    let (name, parent) = (format!("brief{}", std::process::id()), parent.0.display());
    folder.write(
        "run",
        format!(
            "for group in $(seq 10); do mkdir {parent}/$group
               sh -c \"echo \\$\\$ >{parent}/$group/cgroup.procs; exec ./{name} 10\"; rmdir {parent}/$group
             done
             sh -c 'echo $$ >{parent}/cgroup.procs; exec ./{name} 20'"
        ),
    );
    folder.sh(&format!("cp spin {name} && $PROF record -a -F 999 -- sh run")).ok();
    let profile = recording(&folder, "prof.data");
    let found = values(&profile, &format!("^{name};.*inner"), Label::CGROUP);
    let last_parts: Vec<_> = found.iter().map(|path| path.unwrap().rsplit('/').next().unwrap().to_owned()).collect();
    let expected = (1..=10).map(|group| group.to_string()).chain([format!("short{}", std::process::id())]);
    assert_eq!(last_parts, Vec::from_iter(expected));
}

#[test]
fn titles_are_kept_only_on_request() {
    let Some(folder) = with(&["titled"]) else { return };
    folder.write("run", "./titled --password=hunter2");
    folder.sh("$PROF record -F 499 -- sh run").ok();
    assert_eq!(values(&recording(&folder, "prof.data"), "", Label::COMMAND_LINE), [None]);

    folder.sh("$PROF record -F 499 --command-lines -- sh run").ok();
    let profile = recording(&folder, "prof.data");
    assert_eq!(values(&profile, "supervise", Label::COMMAND_LINE), [Some("./titled --password=hunter2")]);
    assert_eq!(values(&profile, "serve", Label::COMMAND_LINE).last(), Some(&Some("db: worker")));
}

#[test]
fn a_process_that_was_already_running_has_its_labels_in_every_interval() {
    let Some(folder) = with(&["spin"]) else { return };
    let spin = started(&folder, "./spin 60000");
    folder.sh(&format!("$PROF record -F 499 -p {} --command-lines --rotate 250ms -o all sleep 1", spin.0.id())).ok();
    folder.sh("$PROF merge all -o prof.data").ok();
    let profile = recording(&folder, "prof.data");
    assert_eq!(values(&profile, "", Label::COMMAND_LINE), [Some("./spin 60000")]);
    assert!(matches!(values(&profile, "", Label::CGROUP)[..], [Some(_)]));
}
