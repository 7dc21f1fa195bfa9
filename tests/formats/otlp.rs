//! OpenTelemetry's profiles: the file, and `prof push --otlp` to the real Collector.

use prof_model::{Label, Language, ModuleKind, Profile, Run, Sample, State, Symbol, Thread, Track, Unit};

use crate::profiles::{FOLDED, SECOND, START, folder, profile, recording};
use crate::support::Folder;
use crate::support::collector::{Collector, assert_same, observations};

/// Two events and two minutes of a process in a container, with frames of each kind.
fn varied() -> Profile {
    let mut all = profile("cpu-clock", &[("spin", 0, State::Running), ("late", 100, State::Running)]);
    let cgroup = format!("/system.slice/docker-{}.scope", "0123456789abcdef".repeat(4));
    let labels =
        [(Label::CGROUP, &*cgroup), (Label::CONTAINER, "0123456789ab"), (Label::COMMAND_LINE, "app -p s3cret")];
    let (labels, name, first) = (all.add_labels(labels), all.intern("worker"), all[all.samples[0].thread.unwrap()]);
    let thread = Some(all.add_thread(Thread { tid: Some(71), name, labels, ..first }));
    let program = all.add_module("/srv/app", &[0xab; 20], ModuleKind::User);
    let kernel = all.add_module("[kernel.kallsyms]", &[0xcd; 20], ModuleKind::Kernel);
    let python = all.add_interpreted_module(Language::Python);
    let mut stack = None;
    for (module, address, functions) in [
        (program, Some(0x1100), &[("outer", "app.c", 7), ("inlined", "app.h", 3)][..]),
        (python, None, &[("handle (views.py)", "/srv/views.py", 12)]),
        (program, Some(0x2200), &[]),
        (kernel, Some(0xffff_ffff_8100_0010), &[("copy_user", "copy.c", 1)]),
    ] {
        let frame = all.add_frame(Some(module), address);
        let symbol = |&(name, file, line)| Symbol {
            file: Some(all.intern(file)),
            line: Some(line),
            ..Symbol::named(all.intern(name))
        };
        let symbols: Vec<_> = functions.iter().map(symbol).collect();
        all.name_frame(frame, &symbols);
        stack = Some(all.stack(stack, frame));
    }
    let base = Sample { thread, stack, ..all.samples[0] };
    let at = |tenth: u64| Sample { time: Some(START + tenth * SECOND / 10), cpu: Some(tenth as u32 % 2), ..base };
    all.samples.extend([at(1), at(2), at(3), Sample { count: 3.0, period: 60_000_000, ..at(4) }]);
    all.runs[0].lost = 5;
    let run = Run { event: "page-faults".into(), unit: Unit::Events, lost: 0, ..all.runs[0].clone() };
    all.add_track(Track::new(
        vec![run],
        vec![Sample { period: 7, ..at(5) }, Sample { count: 2.0, period: 9, ..at(7) }],
    ));
    all
}

fn read(folder: &Folder, name: &str) -> Profile {
    prof_input::open(folder.path(name)).unwrap().profile
}

#[test]
fn an_export_reads_back_sample_for_sample() {
    let (folder, original) = (folder(), varied());
    folder.write("prof.data", recording(&original));
    for name in ["x.pb", "x.pb.gz"] {
        folder.prof(&["export", "--format", "otlp", "-o", name]).ok();
        let copy = read(&folder, name);
        assert_same(&observations([&copy]), &observations([&original]));
        assert_eq!((copy.span(), copy.has_dates(), copy.runs[0].lost), (original.span(), true, 5));
        let worker = copy.threads().find(|(_, thread)| thread.tid == Some(71)).unwrap().0;
        assert_eq!((copy.label(worker, Label::CONTAINER), copy.labels(worker).count()), (Some("0123456789ab"), 3));
    }
}

#[test]
fn text_and_elapsed_time_fold_the_same_after_an_export() {
    let folder = folder();
    folder.write("folded", FOLDED);
    folder.write("wall", crate::profiles::wall_clock_recording());
    for (input, flags) in [("app.perf", ""), ("folded", ""), ("wall", "--state blocked")] {
        folder.prof(&["export", input, "--format", "otlp", "-o", "x.pb"]).ok();
        let fold = |input| folder.sh(&format!("$PROF fold {input} {flags}")).ok().stdout;
        assert_eq!(fold("x.pb"), fold(input));
        assert_eq!(read(&folder, "x.pb").has_dates(), input == "wall");
    }
}

#[test]
fn a_damaged_export_is_refused_or_read_and_never_a_panic() {
    let mut whole = Vec::new();
    prof_flame::otlp::write(&mut whole, &varied()).unwrap();
    let read = |bytes: &[u8]| prof_flame::import::read(bytes, &Default::default());
    assert!(read(&whole[..whole.len() - 1]).unwrap_err().to_string().contains("it is OTLP, but damaged"));
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 1 << (at % 8);
        drop(read(&bytes));
    }
}

#[test]
fn the_collector_stores_each_sample_with_its_frames_and_its_owner() {
    let Some(mut collector) = Collector::start() else { return };
    let (folder, original) = (folder(), varied());
    folder.write("prof.data", recording(&original));
    let variables = "OTEL_RESOURCE_ATTRIBUTES='cloud.region=eu%2C1, team=a,service.name=no' OTEL_SERVICE_NAME=shop";
    let push = format!("{variables} $PROF push --push-timeout 1m --otlp {} prof.data --label team=b", collector.url);
    folder.sh(&push).ok().says("pushed 11 samples");
    collector.stop();
    let recorded = observations([&original]);
    assert_same(&collector.observations(), &recorded);
    let resource = collector.resources().into_iter().find(|resource| resource.contains_key("container.id")).unwrap();
    let id = "0123456789abcdef".repeat(4);
    let expected = [
        ("cloud.region", "eu,1"),
        ("container.id", &id),
        ("host.name", "web-2"),
        ("process.executable.name", "app"),
        ("process.linux.cgroup", &format!("/system.slice/docker-{id}.scope")),
        ("process.pid", "70"),
        ("service.name", "shop"),
        ("team", "b"),
    ];
    assert_eq!(resource, expected.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
    // prof reads what the Collector's own encoder wrote.
    assert_same(&observations([&prof_input::open(collector.protobuf_file()).unwrap().profile]), &recorded);
}
