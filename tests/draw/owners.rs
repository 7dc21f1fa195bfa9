//! Who ran, and when.

use prof_model::{Label, Profile, Thread};
use serde_json::json;

use crate::fixture::{Fixture, server};

const ID: &str = "0123456789abcdef0123456789abcdef";

fn labelled() -> Fixture {
    let mut profile: Profile = server();
    let threads: Vec<_> = profile.threads().map(|(_, thread)| *thread).collect();
    let relabel = |thread: prof_model::Thread| {
        let labels = match profile[thread.process].pid {
            Some(100) => [
                (Label::CGROUP, "/system.slice/web.service"),
                (Label::UNIT, "web.service"),
                (Label::COMMAND_LINE, "server: GET /"),
            ],
            _ => [(Label::CGROUP, "/docker/backup"), (Label::CONTAINER, ID), (Label::POD, "night")],
        };
        let labels = profile.add_labels(labels);
        profile.add_thread(Thread { labels, ..thread })
    };
    let threads: Vec<_> = threads.into_iter().map(relabel).collect();
    profile.samples.iter_mut().for_each(|sample| sample.thread = sample.thread.map(|thread| threads[thread.index()]));
    let fixture = Fixture::default();
    fixture.save("labelled.data", &profile);
    fixture
}

#[test]
fn commands_and_cgroups_have_their_share_of_a_core() {
    let fixture = labelled();
    let server = json!({ "name": "server", "processes": 1, "pid": 100, "total": 18.0, "kernel": 3.0, "cpu": 90.0 });
    assert_eq!(fixture.json("report --by command")["rows"][0], server);
    assert_eq!(fixture.json("report --by command --until 10s")["rows"][0]["cpu"], 100.0);
    assert_eq!(fixture.json("report wall.data --by command")["rows"][0]["cpu"], 25.0);
    assert_eq!(fixture.json("report labelled.data --by process")["rows"][0]["command_line"], "server: GET /");
    insta::assert_snapshot!(
        "cgroups",
        fixture.stdout("report labelled.data --by cgroup").split("\n\n").nth(1).unwrap()
    );
    fixture.prof("report --by cgroup").exits(1).says("names no cgroup");
}

#[test]
fn a_cgroup_goes_by_its_path_its_unit_its_container_or_its_pod() {
    let fixture = labelled();
    let total = |name: &str| fixture.json(&format!("report labelled.data --cgroup {name}"))["total"].as_f64().unwrap();
    let web = ["/system.slice", "/sys/fs/cgroup/system.slice/web.service/", "web.service", "web"];
    assert_eq!(web.map(total), [18.0; 4]);
    assert_eq!(["docker", ID, &ID[..12], "night", "/"].map(total), [2.0, 2.0, 2.0, 2.0, 20.0]);
    fixture
        .prof("report labelled.data --cgroup /system")
        .exits(1)
        .says("samples of /system.slice/web.service, /docker");
}

#[test]
fn each_interval_has_its_cpu_and_its_leading_function() {
    let fixture = Fixture::default();
    insta::assert_snapshot!("time", fixture.stdout("report --by time").split("\n\n").nth(1).unwrap());
    let rows = &fixture.json("report wall.data --by time --interval 2s")["rows"];
    assert_eq!(
        [&rows[0]["cpu"], &rows[0]["function"]["name"], &rows[1]["cpu"]],
        [&json!(50.0), &json!("spin"), &json!(0.0)]
    );
    fixture.0.write("app.folded", "main 1\n");
    fixture.prof("report app.folded --by time").exits(1).says("no times");
}

#[test]
fn a_filter_does_not_lengthen_the_intervals() {
    let (fixture, mut profile) = (Fixture::default(), server());
    let samples = Vec::from_iter(profile.samples.iter().flat_map(|&sample| [sample; 100]));
    profile.samples = samples;
    fixture.save("busy.data", &profile);
    for flags in ["", "--process 200", "--focus visit", "--since 10s --process 200"] {
        let table = fixture.stdout(&format!("report busy.data --by time {flags}"));
        assert!(table.contains("Each row is 1s."), "{flags}:\n{table}");
    }
}

#[test]
fn two_times_of_one_input_are_compared() {
    let fixture = Fixture::default();
    let diff = fixture.json("diff prof.data --before ..4s --after 03:10:09..03:10:13");
    let change = |name: &str| {
        &diff["rows"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()["self"]["points"]
    };
    assert_eq!([change("memcpy"), change("visit")], [-100.0, 100.0]);
    fixture.prof("diff prof.data --before ..4s").exits(2);
    fixture.prof("diff prof.data --before ..4s --after 4s.. --absolute").ok().says("last 4 s and 16 s");
}

#[test]
fn waits_that_are_asked_for_count_in_every_interval_that_they_last_through() {
    let fixture = Fixture::default();
    for flags in ["--state blocked", "--focus nap"] {
        let report = fixture.json(&format!("report wall.data --by time --interval 1s {flags}"));
        let rows = report["rows"].as_array().unwrap();
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["total"])), [0.0, 1e9, 1e9, 5e8]);
        assert_eq!([&rows[2]["function"]["name"], &rows[2]["cpu"]], [&json!("nap"), &json!(null)]);
    }
}

#[test]
fn kernel_time_is_shown_only_where_it_was_measured_and_holds_no_waits() {
    let fixture = Fixture::default();
    let mut profile = server();
    profile.runs[0].event = "cpu-clock:u".to_owned();
    fixture.save("user.data", &profile);
    fixture.prof("export --space user -o go.pb.gz").ok();
    for input in ["user.data", "go.pb.gz"] {
        assert_eq!(fixture.json(&format!("report {input} --by command"))["rows"][0]["kernel"], json!(null));
        assert!(!fixture.stdout(&format!("report {input} --by command")).contains("Kernel"));
    }
    let table = fixture.stdout("report wall.data --by command");
    assert!(table.contains("25.0%  25.0%    0.0%") && table.contains("Sampled processes"), "{table}");
}
