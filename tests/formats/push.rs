use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use prof_model::{Run, State, Track, Unit};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::profiles::{SECOND, START, folder, profile, recording, wall_clock_recording};
use crate::support::pyroscope::Answer::{Nothing, RetryAfter, Status};
use crate::support::pyroscope::{Series, Server};
use crate::support::{Folder, Outcome, have};

const CPU_TYPES: [&str; 2] =
    ["process_cpu:samples:count:cpu:nanoseconds", "process_cpu:cpu:nanoseconds:cpu:nanoseconds"];

/// `command` may start with variables, and has `push` where prof and its subcommand go.
fn run(folder: &Folder, command: &str, server: &Server) -> Outcome {
    let command = command.replacen("push", "$PROF push", 1);
    folder.sh(&format!("env -i {command} {}", server.url))
}

fn push_recording(bytes: Vec<u8>) -> Vec<Series> {
    let (folder, server) = (folder(), Server::start(&[Status(200)]).at(START));
    folder.write("prof.data", bytes);
    run(&folder, "push prof.data", &server).ok();
    let mut series = server.accepted();
    series.sort_by_key(|series| (series.pprof.time, series.labels.clone()));
    series
}

#[test]
fn a_profile_lands_in_the_cpu_view_with_its_labels() {
    let server = Server::start(&[Status(200)]);
    run(&folder(), "push app.perf --service shop --label zone=eu,1 --tenant team", &server)
        .ok()
        .says("pushed 3 samples");
    let [request] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert_eq!((&*request.path, &*request.headers["x-scope-orgid"]), ("/push.v1.PusherService/Push", "team"));
    let [series] = &request.series[..] else { panic!("{request:?}") };
    assert_eq!(series.profile_types(), CPU_TYPES);
    assert_eq!(series.labels.keys().collect::<Vec<_>>(), ["__name__", "host", "process", "service_name", "zone"]);
    assert_eq!(series.labels.values().collect::<Vec<_>>(), ["process_cpu", "web-1", "app", "shop", "eu,1"]);
    let stacks: Vec<_> = series.pprof.samples.iter().map(|sample| (&*sample.stack, sample.values[1])).collect();
    assert_eq!(stacks, [("main;parse;next;copy_user", 10_000_000), ("work;[libz.so.1]", 20_000_000)]);
}

#[test]
fn cycles_become_cpu_time_and_other_events_do_not() {
    let push = |event| push_recording(recording(&profile(event, &[("spin", 0, State::Running)]))).remove(0);
    let cycles = push("cycles:P");
    assert_eq!(cycles.profile_types(), CPU_TYPES);
    assert_eq!((&cycles.pprof.samples[0].values[..], &*cycles.labels["service_name"]), (&[1, SECOND / 50][..], "app"));
    assert_eq!(push("page-faults").profile_types()[1], "page_faults:page_faults:count:page_faults:count");
}

#[test]
fn each_event_is_a_type_of_its_own_and_only_one_is_cpu_time() {
    let mut all = profile("cpu-clock", &[("spin", 0, State::Running)]);
    for (event, unit) in [("cycles", Unit::Events), ("block:block_rq_issue", Unit::Events)] {
        let run = Run { event: event.to_owned(), unit, ..all.runs[0].clone() };
        all.add_track(Track::new(vec![run], all.samples.clone()));
    }
    let mut types: Vec<_> = push_recording(recording(&all)).iter().map(|it| it.profile_types().remove(1)).collect();
    types.sort();
    let expected = [
        "block_block_rq_issue:block_block_rq_issue:count:block_block_rq_issue:count",
        "cycles:cycles:count:cycles:count",
        CPU_TYPES[1],
    ];
    assert_eq!(types, expected);
}

#[test]
fn the_heap_lands_in_the_memory_views_and_what_is_held_at_the_end() {
    let mut heap = profile(Run::HEAP_HELD, &[("leak", 0, State::Running), ("leak", 70, State::Running)]);
    heap.runs[0].unit = Unit::Bytes;
    let allocated = Run { event: Run::HEAP_ALLOCATED.to_owned(), ..heap.runs[0].clone() };
    heap.add_track(Track::new(vec![allocated], heap.samples.clone()));
    let describe = |it: &Series| {
        format!("{} {} {}", (it.pprof.time - START) / SECOND, it.profile_types().join(" "), it.pprof.count())
    };
    let push = |heap: &_| Vec::from_iter(push_recording(recording(heap)).iter().map(describe));
    let expected = [
        "0 memory:alloc_space:bytes:space:bytes 10000000",
        "60 memory:alloc_space:bytes:space:bytes 10000000",
        "71 memory:inuse_space:bytes:space:bytes 20000000",
    ];
    assert_eq!(push(&heap), expected);
    heap.samples.clear();
    assert_eq!(push(&heap), expected[..2]);
}

#[test]
fn wakeups_are_sent_and_are_no_cpu_time() {
    let mut wakeups = profile(Run::WAKEUPS, &[("sleep", 0, State::Blocked), ("queue", 0, State::Preempted)]);
    wakeups.runs[0].unit = Unit::Nanoseconds;
    let [series] = &push_recording(recording(&wakeups))[..] else { panic!() };
    assert_eq!(
        (&*series.profile_types()[1], series.pprof.count()),
        ("wakeups:wakeups:nanoseconds:wakeups:nanoseconds", 2)
    );
}

#[test]
fn waiting_time_stays_out_of_the_cpu_view() {
    let describe = |series: &Series| {
        let state = series.labels.get("state").map_or("-", String::as_str);
        format!("{} {state} {}", series.profile_types()[1], series.pprof.samples[0].stack)
    };
    assert_eq!(
        push_recording(wall_clock_recording()).iter().map(describe).collect::<Vec<_>>(),
        [
            "process_cpu:cpu:nanoseconds:cpu:nanoseconds - main;spin",
            "wall:wall:nanoseconds:wall:nanoseconds blocked main;sleep",
            "wall:wall:nanoseconds:wall:nanoseconds running main;spin",
        ]
    );
}

#[test]
fn a_long_recording_keeps_its_place_in_time() {
    let samples = [("early", 0, State::Running), ("late", 130, State::Running)];
    let series = push_recording(recording(&profile("cpu-clock", &samples)));
    let times: Vec<_> = series.iter().map(|series| (series.pprof.time - START, series.pprof.duration)).collect();
    assert_eq!(times, [(0, 60 * SECOND), (120 * SECOND, 11 * SECOND)]);
}

#[test]
fn a_large_profile_is_split_to_fit_the_servers_limits() {
    let names: Vec<String> = (0..4500).map(|index| format!("{index:0width$}", width = index / 2)).collect();
    let samples: Vec<_> = names.iter().map(|name| (name.as_str(), 0, State::Running)).collect();
    let series = push_recording(recording(&profile("cpu-clock", &samples)));
    assert_eq!(series.iter().map(|series| series.pprof.count()).sum::<u64>(), 4500);
    assert!(series.iter().all(|series| series.pprof.samples.len() <= 2000 && series.pprof.size <= 2 << 20));
    assert_eq!(series.iter().map(|series| series.pprof.time).collect::<BTreeSet<_>>().len(), series.len());
}

/// `perf script` text with one sample for each of these processes, in a function of that name.
fn script(samples: impl Iterator<Item = (String, String)>) -> String {
    let sample = |((process, function), pid)| format!("{process} {pid} 1.0: 1 cpu-clock:\n\t1 {function} (/app)\n\n");
    samples.zip(1..).map(sample).collect()
}

#[test]
fn no_series_is_sent_again_after_the_server_stored_it() {
    let (folder, server) = (folder(), Server::start(&[Status(200)]));
    // Together they are far over the burst, though small once compressed.
    folder.write("big", script((0..600).map(|n| (format!("p{}", n % 12), format!("f{n}{}", "x".repeat(10_000))))));
    run(&folder, "push big", &server).ok().says("pushed 600 samples");
    assert_eq!(server.accepted().iter().map(|series| series.pprof.count()).sum::<u64>(), 600);
    let requests = server.requests();
    assert!(requests.iter().all(|request| request.series.len() == 1));
    assert_eq!(requests.iter().filter(|request| request.answer == Status(200)).count(), 12);
}

#[test]
fn series_that_given_labels_make_equal_are_added_up() {
    let (folder, server) = (folder(), Server::start(&[Status(200)]));
    folder.write("three", script((0..3).map(|n| (format!("p{n}"), "work".to_owned()))));
    run(&folder, "push three --service s --label process=x", &server).ok();
    assert_eq!(server.accepted().iter().map(|series| series.pprof.count()).collect::<Vec<_>>(), [3]);

    let server = Server::start(&[Status(200)]).at(START);
    folder.write("wall", wall_clock_recording());
    run(&folder, "push wall --label state=any", &server).ok();
    let wall = server.accepted().into_iter().find(|series| series.labels["__name__"] == "wall").unwrap();
    assert_eq!(wall.pprof.count(), 2);
}

#[test]
fn fractional_counts_keep_their_shares() {
    for (folded, values, warning, total) in [
        ("a 0.25\nb 0.15\n", [25, 15], "multiplied by 100", "pushed 0.4 samples"),
        ("a 2500.25\nb 1499.75\n", [2500, 1500], "counts are rounded", "pushed 4000 samples"),
    ] {
        let (folder, server) = (folder(), Server::start(&[Status(200)]));
        folder.write("folded", folded);
        run(&folder, "push folded", &server).ok().says(warning).says(total);
        assert_eq!(server.accepted()[0].pprof.samples.iter().map(|row| row.values[0]).collect::<Vec<_>>(), values);
    }
}

#[test]
fn the_servers_limits_on_age_and_depth_are_told() {
    let (folder, server) = (folder(), Server::start(&[Status(200)]).at(START + 3700 * SECOND));
    folder.write("old", recording(&profile("cpu-clock", &[("spin", 0, State::Running)])));
    run(&folder, "push old", &server).exits(1).says("dropped 1").says("over an hour old");
    for depth in [1000, 1001] {
        let server = Server::start(&[Status(200)]);
        folder.write("deep", vec!["f"; depth].join(";") + " 1\n");
        let is_told = run(&folder, "push deep", &server).ok().stderr.contains("over 1,000 frames");
        assert_eq!(is_told, server.accepted()[0].pprof.samples[0].stack.split(';').count() < depth);
    }
}

#[test]
fn a_passing_failure_is_retried_with_the_same_profile() {
    let server = Server::start(&[Status(503), RetryAfter(1), Nothing, Status(200)]);
    let folder = folder();
    // The silent attempt takes up the whole of one wait, so nothing after it could be seen.
    run(&folder, "push app.perf --push-timeout 4s", &server).exits(1).says("dropped 3");
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[2].arrived - requests[1].arrived >= Duration::from_secs(1));
    assert!(requests.iter().all(|request| request.series[0].id == requests[0].series[0].id));

    let server = Server::start(&[Status(429), Status(503), Status(200)]);
    let outcome = run(&folder, "push app.perf", &server).ok().says("pushed 3 samples");
    assert_eq!((outcome.stderr.matches("will try again").count(), server.accepted().len()), (1, 1));
}

#[test]
fn a_lasting_refusal_is_not_retried() {
    for status in [302, 400, 401, 413] {
        let server = Server::start(&[Status(status), Status(200)]);
        run(&folder(), "push app.perf", &server).exits(1).says(&format!("dropped 3: the server answered {status}"));
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn credentials_reach_the_server_and_no_message() {
    let folder = folder();
    folder.write("basic", "\u{feff}ann:s3cret\r\n");
    folder.write("token", "s3cret\n");
    for (command, header) in [
        ("PYROSCOPE_AUTH_TOKEN=s3cret push app.perf", "Bearer s3cret"),
        ("PYROSCOPE_BASIC_AUTH_USER=ann PYROSCOPE_BASIC_AUTH_PASSWORD=s3cret push app.perf", "Basic YW5uOnMzY3JldA=="),
        ("PYROSCOPE_AUTH_TOKEN=other push app.perf --credentials basic", "Basic YW5uOnMzY3JldA=="),
        ("push app.perf --credentials token", "Bearer s3cret"),
    ] {
        let server = Server::start(&[Status(401)]);
        let stderr = run(&folder, command, &server).exits(1).says("[secret]").stderr;
        assert_eq!(server.requests()[0].headers["authorization"], header);
        assert!(!stderr.contains(header.split_once(' ').unwrap().1), "{stderr}");
    }
}

#[test]
fn credentials_leave_the_host_unencrypted_only_with_a_flag() {
    let (folder, mut server, proxy) = (folder(), Server::start(&[Status(200)]), Server::start(&[Status(200)]));
    run(&folder, &format!("HTTP_PROXY={} PYROSCOPE_AUTH_TOKEN=s3cret push app.perf", proxy.url), &server).ok();
    assert_eq!(server.requests().len(), 1);
    // To prof this is another host, though it leads to the same server.
    server.url = server.url.replace("127.0.0.1", "0.0.0.0");
    run(&folder, "PYROSCOPE_AUTH_TOKEN=s3cret push app.perf", &server).exits(2).says("--allow-plain-http");
    assert_eq!(server.requests().len(), 1);
    run(&folder, "push app.perf", &server).ok();
    run(&folder, "PYROSCOPE_AUTH_TOKEN=s3cret push app.perf --allow-plain-http", &server).ok();
    assert_eq!(server.requests()[2].headers["authorization"], "Bearer s3cret");
}

#[test]
fn mistakes_are_refused_before_anything_is_sent() {
    let (folder, server) = (folder(), Server::start(&[Status(200)]));
    let with_password = folder.prof(&["push", "app.perf", &server.url.replace("//", "//ann:s3cret@")]);
    assert!(!with_password.exits(2).says("--credentials").stderr.contains("s3cret"));
    folder.prof(&["push", "app.perf", server.url.trim_start_matches("http://")]).exits(2).says("must look like");
    folder.prof(&["push", &server.url]).exits(2).says("name an input");
    for label in ["zone", "a-b=1", "1a=1", "=1", "__name__=x"] {
        run(&folder, &format!("push app.perf --label {label}"), &server).exits(2);
    }
    run(&folder, "PYROSCOPE_BASIC_AUTH_USER=ann push app.perf", &server).exits(1).says("or both");
    run(&folder, "push app.perf --ca-file app.perf", &server).exits(1).says("no certificate");
    assert!(server.requests().is_empty());
}

#[test]
fn tls_trusts_only_the_authority_that_is_named_or_the_systems() {
    if !have(&["openssl"]) {
        return;
    }
    let folder = folder();
    let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem";
    folder.sh(&format!("openssl req -x509 {key} -subj /CN=test {extensions} -out cert.pem")).ok();
    let certificate = CertificateDer::from_pem_file(folder.path("cert.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.path("key.pem")).unwrap();
    #[expect(deprecated, reason = "ring is the one provider that prof is built with")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
    let server = Server::start_with(&[Status(200)], Some(Arc::new(tls)));
    run(&folder, "push app.perf", &server).exits(1).says("name its authority with --ca-file");
    assert!(server.requests().is_empty());
    run(&folder, "push app.perf --ca-file cert.pem", &server).ok();
    assert_eq!(server.accepted()[0].pprof.count(), 3);
    run(&folder, "SSL_CERT_FILE=cert.pem push app.perf", &server).ok();
    run(&folder, "SSL_CERT_FILE=/dev/null push app.perf", &server).exits(1).says("--ca-file");
}
