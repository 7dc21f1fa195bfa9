//! For the benchmark: `repeat RECORDING FOLDER COUNT` fills a folder with intervals of ten seconds, as two busy CPUs
//! make them at 99 Hz. They take the recording's samples in turn, over and over.
//!
//! Each is written in ten steps, as the recorder writes it.

use std::error::Error;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use prof_model::file::{self, Writer};
use prof_model::{Copier, Profile, Run, Sample};

const INTERVAL: u64 = 10_000_000_000;
const SAMPLES: usize = 2 * 99 * 10;
/// 2025-03-01, in seconds.
const FIRST_DAY: u64 = 1_740_787_200;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [from, to, count] = &arguments[..] else { return Err("usage: repeat RECORDING FOLDER COUNT".into()) };
    let original = file::read(&fs::read(from)?)?.profile;
    if original.samples.len() < SAMPLES {
        return Err("the recording has too few samples for one interval".into());
    }
    fs::create_dir_all(to)?;
    for (number, samples) in (0..count.parse::<u64>()?).zip(original.samples.chunks_exact(SAMPLES).cycle()) {
        let second = number * 10;
        let (day, hour, minute) = (1 + second / 86_400, second / 3600 % 24, second / 60 % 60);
        let name = format!("prof-202503{day:02}T{hour:02}{minute:02}{:02}.000Z.data", second % 60);
        write(&original, samples, (FIRST_DAY + second) * 1_000_000_000, &Path::new(to).join(name))?;
    }
    Ok(())
}

fn write(original: &Profile, samples: &[Sample], start: u64, path: &Path) -> Result<(), Box<dyn Error>> {
    let (mut copy, mut copier) = (Profile::default(), Copier::new(original));
    copy.runs.extend(original.runs.first().map(|run| Run { span: Some(start..start + INTERVAL), ..run.clone() }));
    let file = File::create(path)?;
    let mut writer = Writer::new(BufWriter::new(&file))?;
    for step in samples.chunks(SAMPLES / 10) {
        for sample in step {
            let time = Some(start + copy.samples.len() as u64 * INTERVAL / SAMPLES as u64);
            let sample = Sample { time, ..copier.sample(sample, &mut copy) };
            copy.samples.push(sample);
        }
        writer.append(&copy)?;
    }
    writer.finish(&copy)?;
    Ok(file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_nanos(start + INTERVAL))?)
}
