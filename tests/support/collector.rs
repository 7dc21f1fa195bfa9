//! The real OpenTelemetry Collector on loopback, and what it wrote. `.ci/run` builds it from `tests/collector`.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use prof_model::{FrameKind, Profile, Unit, hex};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::deadline::DEADLINE;
use super::{Folder, Running, skip};

pub struct Collector {
    pub url: String,
    address: SocketAddr,
    folder: Folder,
    process: Option<Running>,
    starts: usize,
}

/// One sample, in terms that a recording and the Collector's JSON can both be put in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Observation {
    pub time: u64,
    pub event: String,
    /// The host, the process and its id, the thread and its id, and the CPU.
    pub place: [String; 6],
    pub count: u64,
    pub period: u64,
    /// From the leaf: `TYPE PATH BUILD_ID ADDRESS`, then ` FUNCTION FILE:LINE` from the innermost.
    pub frames: Vec<String>,
}

fn program() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("target/collector/bin/otelcol")
}

impl Collector {
    /// `None` where the test cannot run.
    #[track_caller]
    pub fn start() -> Option<Self> {
        if !program().exists() {
            skip("the Collector that .ci/run builds is not installed");
            return None;
        }
        // On an address of its own, no other test takes the port while the Collector is away.
        let own = Ipv4Addr::new(127, fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255));
        let address = TcpListener::bind((own, 0)).unwrap().local_addr().unwrap();
        let (url, folder) = (format!("http://{address}"), Folder::default());
        let mut collector = Self { url, address, folder, process: None, starts: 0 };
        collector.restart();
        Some(collector)
    }

    /// Each life has its own files.
    pub fn restart(&mut self) {
        let (address, life) = (self.address, self.starts);
        let config = format!(
            "receivers: {{otlp: {{protocols: {{http: {{endpoint: '{address}'}}}}}}}}\n\
             exporters:\n  \
               file/json: {{path: {life}.json, flush_interval: 20ms}}\n  \
               file/proto: {{path: {life}.pb, format: proto}}\n\
             service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [file/json, file/proto]}}}}}}\n"
        );
        self.folder.write("config.yaml", config);
        let mut command = Command::new(program());
        command.args(["--config=file:config.yaml", "--feature-gates=service.profilesSupport"]);
        let mut process = Running(command.env_clear().current_dir(self.folder.path("")).spawn().unwrap());
        let start = Instant::now();
        while TcpStream::connect(address).is_err() {
            assert!(process.0.try_wait().unwrap().is_none() && start.elapsed() < DEADLINE, "it did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
        (self.process, self.starts) = (Some(process), life + 1);
    }

    /// It answers what it has begun to read, and writes its files.
    pub fn stop(&mut self) {
        kill_process(Pid::from_child(&self.process.as_ref().unwrap().0), Signal::TERM).unwrap();
        self.process.take().unwrap().0.wait().unwrap();
    }

    /// The protobuf of its latest life.
    pub fn protobuf_file(&self) -> PathBuf {
        self.folder.path(&format!("{}.pb", self.starts - 1))
    }

    /// Those that it has written whole, in all its lives.
    pub fn messages(&self) -> Vec<Value> {
        let text: String = (0..self.starts).map(|life| self.folder.read(&format!("{life}.json"))).collect();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The attributes of each.
    pub fn resources(&self) -> Vec<BTreeMap<String, String>> {
        let mut all = Vec::new();
        for message in self.messages() {
            let dictionary = Dictionary(&message["dictionary"]);
            all.extend(list(&message["resourceProfiles"]).iter().map(|resource| dictionary.of_resource(resource)));
        }
        all
    }

    /// In order.
    pub fn observations(&self) -> Vec<Observation> {
        let mut all = Vec::new();
        for message in self.messages() {
            let dictionary = Dictionary(&message["dictionary"]);
            for resource in list(&message["resourceProfiles"]) {
                for profile in list(&resource["scopeProfiles"]).iter().flat_map(|scope| list(&scope["profiles"])) {
                    all.extend(dictionary.observations(&dictionary.of_resource(resource), profile));
                }
            }
        }
        all.sort();
        all
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// JSON has the large ones as strings, and leaves zeros out.
fn number(value: &Value) -> u64 {
    value.as_str().map_or(value.as_u64().unwrap_or(0), |digits| digits.parse().unwrap())
}

struct Dictionary<'a>(&'a Value);

impl Dictionary<'_> {
    fn row(&self, table: &str, index: &Value) -> &Value {
        &list(&self.0[table])[number(index) as usize]
    }

    fn string(&self, index: &Value) -> &str {
        self.row("stringTable", index).as_str().unwrap()
    }

    /// The Collector moves the strings of resources into the table.
    fn text(&self, any: &Value) -> String {
        match (any["stringValue"].as_str(), any.get("stringValueStrindex")) {
            (Some(text), _) => text.to_owned(),
            (_, Some(index)) => self.string(index).to_owned(),
            _ => number(&any["intValue"]).to_string(),
        }
    }

    fn of_resource(&self, resource: &Value) -> BTreeMap<String, String> {
        let rows = list(&resource["resource"]["attributes"]);
        let key = |row: &Value| row["key"].as_str().unwrap_or(self.string(&row["keyStrindex"])).to_owned();
        let attributes: BTreeMap<_, _> = rows.iter().map(|row| (key(row), self.text(&row["value"]))).collect();
        assert_eq!(attributes.len(), rows.len(), "a key comes twice");
        attributes
    }

    fn attribute(&self, owner: &Value, key: &str) -> String {
        let mut rows = list(&owner["attributeIndices"]).iter().map(|index| self.row("attributeTable", index));
        rows.find(|row| self.string(&row["keyStrindex"]) == key).map_or(String::new(), |row| self.text(&row["value"]))
    }

    fn frame(&self, location: &Value) -> String {
        let mapping = self.row("mappingTable", &location["mappingIndex"]);
        let (kind, path) = (self.attribute(location, "profile.frame.type"), self.string(&mapping["filenameStrindex"]));
        let build_id = self.attribute(mapping, "process.executable.build_id.gnu");
        let mut frame = format!("{kind} {path} {build_id} {:x}", number(&location["address"]));
        for line in list(&location["lines"]) {
            let function = self.row("functionTable", &line["functionIndex"]);
            let [name, file] = ["nameStrindex", "filenameStrindex"].map(|key| self.string(&function[key]));
            frame += &format!(" {name} {file}:{}", number(&line["line"]));
        }
        frame
    }

    fn observations(&self, resource: &BTreeMap<String, String>, profile: &Value) -> Vec<Observation> {
        let are_counts = self.string(&profile["sampleType"]["typeStrindex"]) == "samples";
        let (start, mut all) = (number(&profile["timeUnixNano"]), Vec::new());
        for sample in list(&profile["samples"]) {
            let of_resource = |key: &str| resource.get(key).cloned().unwrap_or_default();
            let [host, process, pid] = ["host.name", "process.executable.name", "process.pid"].map(of_resource);
            let [thread, tid, cpu] =
                ["thread.name", "thread.id", "cpu.logical_number"].map(|key| self.attribute(sample, key));
            let place = [host, process, pid, thread, tid, cpu];
            let locations = list(&self.row("stackTable", &sample["stackIndex"])["locationIndices"]);
            let frames: Vec<_> = locations.iter().map(|index| self.frame(self.row("locationTable", index))).collect();
            let (values, times) = (list(&sample["values"]), list(&sample["timestampsUnixNano"]));
            assert_eq!(values.len(), times.len());
            for (value, time) in values.iter().map(number).zip(times.iter().map(number)) {
                assert!((start..start + number(&profile["durationNano"])).contains(&time));
                let (count, period) = match are_counts {
                    true => (value, value * number(&profile["period"])),
                    false => (self.attribute(sample, "prof.sample.count").parse().unwrap_or(1), value),
                };
                let (event, place, frames) = (self.attribute(profile, "prof.event"), place.clone(), frames.clone());
                all.push(Observation { time, event, place, count, period, frames });
            }
        }
        all
    }
}

/// Of every event, in order.
pub fn observations<'a>(recordings: impl IntoIterator<Item = &'a Profile>) -> Vec<Observation> {
    let mut all = Vec::new();
    for profile in recordings.into_iter().flat_map(Profile::by_event) {
        let is_even = profile.runs[0].unit == Unit::Nanoseconds && profile.event() == Some("cpu-clock");
        for sample in &profile.samples {
            let thread = profile[sample.thread.unwrap()];
            let process = profile[thread.process];
            let [host, name, own_name] =
                [process.host.unwrap(), process.name, thread.name].map(|id| profile[id].into());
            let [pid, tid, cpu] =
                [process.pid, thread.tid, sample.cpu].map(|id| id.map_or(String::new(), |id| id.to_string()));
            let count = sample.count as u64;
            all.push(Observation {
                time: sample.time.unwrap(),
                event: profile.event().unwrap().to_owned(),
                place: [host, name, pid, own_name, tid, cpu],
                count,
                // Counts have a period of whole nanoseconds.
                period: if is_even {
                    (sample.period as f64 / sample.count).round() as u64 * count
                } else {
                    sample.period
                },
                frames: profile.frames_from_leaf(sample.stack).map(|frame| describe(&profile, frame)).collect(),
            });
        }
    }
    all.sort();
    all
}

fn describe(profile: &Profile, frame: prof_model::FrameId) -> String {
    let kind = match profile.frame_kind(frame) {
        _ if profile.calls(frame).any(|call| call.marker.is_some()) => "",
        FrameKind::Kernel => "kernel",
        FrameKind::Interpreted(prof_model::Language::Python) => "cpython",
        _ => "native",
    };
    let module = profile[frame].module.map(|module| &profile[module]);
    let (path, build_id) = module.map_or(("", String::new()), |module| (&profile[module.path], hex(&module.build_id)));
    let mut text = format!("{kind} {path} {build_id} {:x}", profile[frame].address.unwrap_or(0));
    for symbol in profile.symbols(frame).iter().rev() {
        let file = symbol.file.map_or("", |file| &profile[file]);
        text += &format!(" {} {file}:{}", &profile[symbol.name], symbol.line.unwrap_or(0));
    }
    text
}

/// It shows only the first difference.
#[track_caller]
pub fn assert_same(stored: &[Observation], recorded: &[Observation]) {
    assert!(!recorded.is_empty());
    stored.iter().zip(recorded).for_each(|(stored, recorded)| assert_eq!(stored, recorded));
    assert_eq!(stored.len(), recorded.len());
}
