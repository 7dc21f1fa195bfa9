//! Decodes pprof files, with a schema of its own so that it shares no mistake with the writer.

use std::collections::BTreeMap;
use std::io::Read;

use prost::Message;

#[derive(Clone, Debug)]
pub struct Pprof {
    /// Each as `name:unit`.
    pub sample_types: Vec<String>,
    pub period_type: String,
    pub time: u64,
    pub duration: u64,
    pub samples: Vec<Sample>,
    /// Before compression.
    pub size: usize,
}

#[derive(Clone, Debug)]
pub struct Sample {
    /// `root;...;leaf`
    pub stack: String,
    pub values: Vec<u64>,
    pub labels: BTreeMap<String, String>,
}

impl Pprof {
    pub fn decode(gzipped: &[u8]) -> Self {
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(gzipped).read_to_end(&mut bytes).unwrap();
        let message = ProfileMessage::decode(bytes.as_slice()).unwrap();
        assert_eq!(message.strings[0], "");
        let string = |index: u64| message.strings[index as usize].clone();
        let value_type = |pair: &Pair| format!("{}:{}", string(pair.first), string(pair.second));
        let functions: BTreeMap<_, _> = message.functions.iter().map(|row| (row.first, string(row.second))).collect();
        let locations: BTreeMap<_, _> = message.locations.iter().map(|row| (row.id, &row.lines)).collect();
        let sample = |sample: &SampleMessage| {
            let lines = sample.locations.iter().flat_map(|id| locations[id]).rev();
            Sample {
                stack: lines.map(|line| functions[&line.first].as_str()).collect::<Vec<_>>().join(";"),
                values: sample.values.clone(),
                labels: sample.labels.iter().map(|label| (string(label.first), string(label.second))).collect(),
            }
        };
        Self {
            sample_types: message.sample_types.iter().map(value_type).collect(),
            period_type: value_type(&message.period_type),
            time: message.time,
            duration: message.duration,
            samples: message.samples.iter().map(sample).collect(),
            size: bytes.len(),
        }
    }

    /// The sum of each sample's first value, which is its count.
    pub fn count(&self) -> u64 {
        self.samples.iter().map(|sample| sample.values[0]).sum()
    }
}

#[derive(Message)]
struct ProfileMessage {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<Pair>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<SampleMessage>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Pair>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "9")]
    time: u64,
    #[prost(uint64, tag = "10")]
    duration: u64,
    #[prost(message, required, tag = "11")]
    period_type: Pair,
}

#[derive(Message)]
struct SampleMessage {
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Pair>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Pair>,
}

/// The first two fields of a value type, a label, a line or a function.
#[derive(Message)]
struct Pair {
    #[prost(uint64, tag = "1")]
    first: u64,
    #[prost(uint64, tag = "2")]
    second: u64,
}
