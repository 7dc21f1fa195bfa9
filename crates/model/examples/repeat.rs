//! For the benchmark: `repeat FROM TO COUNT` fills a folder with intervals of ten seconds, made of those in another.
//!
//! Each is written in ten steps, as the recorder writes it.

use std::error::Error;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use prof_model::file::{self, Writer};
use prof_model::{Copier, Profile, Run, Sample};

const INTERVAL: u64 = 10_000_000_000;
/// 2025-03-01, in seconds.
const FIRST_DAY: u64 = 1_740_787_200;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [from, to, count] = &arguments[..] else { return Err("usage: repeat FROM TO COUNT".into()) };
    let mut paths = fs::read_dir(from)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "data"));
    paths.sort();
    // The last is short.
    paths.pop();
    let mut originals = Vec::new();
    for path in paths {
        originals.push(file::read(&fs::read(path)?)?.profile);
    }
    fs::create_dir_all(to)?;
    for (number, original) in (0..count.parse::<u64>()?).zip(originals.iter().cycle()) {
        let second = number * 10;
        let (day, hour, minute) = (1 + second / 86_400, second / 3600 % 24, second / 60 % 60);
        let name = format!("prof-202503{day:02}T{hour:02}{minute:02}{:02}.000Z.data", second % 60);
        write(original, (FIRST_DAY + second) * 1_000_000_000, &Path::new(to).join(name))?;
    }
    Ok(())
}

fn write(original: &Profile, start: u64, path: &Path) -> Result<(), Box<dyn Error>> {
    let span = original.span().ok_or("an interval has no span")?;
    let stretch = (INTERVAL - 1) as f64 / (span.end - span.start) as f64;
    let moved = |time: u64| start + ((time.clamp(span.start, span.end) - span.start) as f64 * stretch) as u64;
    let (mut copy, mut copier) = (Profile::default(), Copier::new(original));
    copy.runs = original.runs.iter().map(|run| Run { span: Some(start..start + INTERVAL), ..run.clone() }).collect();
    let file = File::create(path)?;
    let mut writer = Writer::new(BufWriter::new(&file))?;
    for step in original.samples.chunks(original.samples.len().div_ceil(10).max(1)) {
        for sample in step {
            let sample = Sample { time: sample.time.map(moved), ..copier.sample(sample, &mut copy) };
            copy.samples.push(sample);
        }
        writer.append(&copy)?;
    }
    writer.finish(&copy)?;
    Ok(file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_nanos(start + INTERVAL))?)
}
