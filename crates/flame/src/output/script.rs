//! Every sample, in the layout of `perf script`.

use std::io::{self, Write};

use prof_model::{FrameId, Profile, Sample, printable};

/// How many decimals a time has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Microseconds,
    Nanoseconds,
}

/// Writes the samples in the order of their times. A field that the profile lacks is left out.
pub fn write(output: &mut dyn Write, profile: &Profile, precision: Precision) -> io::Result<()> {
    let mut samples: Vec<&Sample> = profile.samples.iter().collect();
    samples.sort_by_key(|sample| sample.time);
    // Other readers know a header by its event.
    let event = printable(profile.event().unwrap_or("samples"));
    let mut frame_lines: Vec<Option<String>> = vec![None; profile.frames().len()];
    for sample in samples {
        write_task(output, profile, sample)?;
        if let Some(cpu) = sample.cpu {
            write!(output, "[{cpu:03}] ")?;
        }
        match (sample.time.map(|time| (time / 1_000_000_000, time % 1_000_000_000)), precision) {
            (Some((seconds, rest)), Precision::Microseconds) => write!(output, "{seconds:5}.{:06}: ", rest / 1000)?,
            (Some((seconds, rest)), Precision::Nanoseconds) => write!(output, "{seconds:5}.{rest:09}: ")?,
            (None, _) => {}
        }
        if sample.period > 0 {
            write!(output, "{:10} ", sample.period)?;
        }
        writeln!(output, "{event}: ")?;
        for frame in profile.frames_from_leaf(sample.stack) {
            output.write_all(frame_lines[frame.index()].get_or_insert_with(|| lines(profile, frame)).as_bytes())?;
        }
        writeln!(output)?;
    }
    Ok(())
}

fn write_task(output: &mut dyn Write, profile: &Profile, sample: &Sample) -> io::Result<()> {
    let thread = sample.thread.map(|thread| profile[thread]);
    let name = thread.map(|thread| profile[thread.name].trim()).filter(|name| !name.is_empty());
    // Readers take a line that starts with `#` for a comment.
    let name = name.unwrap_or(Profile::UNKNOWN);
    let name = name.strip_prefix('#').map_or_else(|| name.to_owned(), |rest| format!("_{rest}"));
    let tid = thread.and_then(|thread| thread.tid).unwrap_or(0);
    match thread.and_then(|thread| profile[thread.process].pid) {
        Some(pid) => write!(output, "{name} {pid:5}/{tid:<5} "),
        None => write!(output, "{name} {tid:5} "),
    }
}

fn lines(profile: &Profile, frame: FrameId) -> String {
    let address = profile[frame].address.unwrap_or(0);
    let label = profile[frame].module.map(|module| profile[module].label).filter(|_| profile.symbols(frame).is_empty());
    let lines = profile.calls(frame).enumerate().rev().map(|(depth, call)| {
        let name = if call.name_id == label { Profile::UNKNOWN } else { call.name };
        let module = call.module.map_or(Profile::UNKNOWN, |module| &profile[profile[module].path]);
        format!("\t{address:16x} {name} ({})\n", if depth > 0 { "inlined" } else { module })
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use prof_model::Run;

    use super::*;

    #[test]
    fn an_event_name_cannot_steer_the_terminal() {
        let (mut profile, mut text) = (Profile::default(), Vec::new());
        profile.runs.push(Run { event: "a\x1b[2J\nb".to_owned(), ..Run::default() });
        profile.samples.push(Sample::default());
        write(&mut text, &profile, Precision::Microseconds).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), "[unknown]     0 a\u{fffd}[2J\u{fffd}b: \n\n");
    }
}
