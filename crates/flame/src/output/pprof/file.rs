//! A whole profile as a file that prof reads back with no flag.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prof_model::{Allowance, Profile};
use prost::Message;

use super::{Description, message, schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Plain,
    Gzip,
}

impl Packing {
    fn pack(self, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        if self == Self::Plain {
            return Ok(bytes);
        }
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&bytes)?;
        gzip.finish()
    }
}

/// Writes every event of `profile`.
pub fn write(output: &mut dyn Write, profile: &Profile, description: &Description, packing: Packing) -> io::Result<()> {
    let mut message = message(profile, &profile.samples, &Vec::from_iter(profile.unselected()), description);
    if message.encoded_len() as u64 > schema::MAX_SIZE {
        return Err(io::Error::other("it would be past pprof's limit of 2 GiB: export a part of the profile"));
    }
    let bytes = message.encode_to_vec();
    let needed = memory_to_read(&bytes, profile);
    let stored = packing.pack(bytes)?;
    if Allowance::for_stored(stored.len() as u64).shortfall(needed) == 0 {
        return output.write_all(&stored);
    }
    // A reader's allowance grows as it reads, so the padding goes before the samples and alone pays for them.
    let samples = schema::Profile { samples: std::mem::take(&mut message.samples), ..schema::Profile::default() };
    let padding = schema::Padding { bytes: Allowance::padding(Allowance::for_stored(0).shortfall(needed)) };
    let mut bytes = message.encode_to_vec();
    padding.encode(&mut bytes).and_then(|()| samples.encode(&mut bytes))?;
    output.write_all(&packing.pack(bytes)?)
}

/// At most. A thread is read as one for each of its three states, and a sample as its count and its period.
fn memory_to_read(bytes: &[u8], profile: &Profile) -> u64 {
    const OWN_LABELS: usize = 6;
    let labels: usize = profile.threads().map(|(thread, _)| OWN_LABELS + profile.labels(thread).count()).sum();
    let samples: usize = profile.tracks().map(|track| size_of_val(&*track.samples)).sum();
    let tables = schema::decoding_cost(bytes) + 3 * labels as u64 * schema::LABEL_COST;
    tables + Allowance::needed_for(profile) + samples as u64
}
