//! How many samples a second one core can take from 256 rings and 2,000 processes. Capturing them needs root.
//!
//! The time is the CPU time of all threads, and covers parsing, ordering, unwinding, naming and encoding.

use std::error::Error;
use std::fmt::Write;
use std::process::Command;

use prof_model::CallGraph;
use prof_model::file::Writer;
use prof_record::replay::Capture;
use prof_record::{Event, Mode, Options, Rate, Target};
use rustix::time::{ClockId, clock_gettime};

const RINGS: u32 = 256;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let command = |program: &str, arguments: &str| {
        let mut command = Command::new(program);
        command.current_dir(folder.path()).args(arguments.split_whitespace());
        command
    };
    std::fs::write(folder.path().join("maze.c"), maze()?)?;
    std::fs::write(folder.path().join("generic.rs"), generic_code()?)?;
    command("cc", "-O1 -fno-omit-frame-pointer maze.c -o maze").status()?;

    println!("| Replay | Distinct samples | Processes | Samples | Mean depth | Samples a second | Target |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (name, mut command, call_graph, target) in [
        ("Frame pointers", command("./maze", ""), CallGraph::FramePointer, 600_000),
        ("`full`, rustc", command("rustc", "-O --crate-type lib generic.rs"), CallGraph::FULL, 50_000),
    ] {
        let mut options = Options::new(Target::Children);
        let rate = Rate::Frequency(if call_graph == CallGraph::FULL { 999 } else { 4999 });
        (options.call_graph, options.mode) = (call_graph, Mode::of(Event::default(), rate));
        let capture = Capture::of(&mut command, options)?;
        // A minute of the whole machine, then a tenth of the samples and a tenth of the processes.
        for (processes, samples) in [(2000, 1_500_000), (2000, 150_000), (200, 1_500_000)] {
            let (start, mut writer, mut appended) = (cpu_seconds(), Writer::new(std::io::sink())?, Ok(()));
            let profile = capture.replay((RINGS, processes, samples), |profile| appended = writer.append(profile))?;
            appended.and_then(|()| writer.finish(&profile))?;
            let (count, seconds) = (profile.samples.len(), cpu_seconds() - start);
            let frames: usize =
                profile.samples.iter().map(|sample| profile.frames_from_leaf(sample.stack).count()).sum();
            let (distinct, depth, rate) = (capture.sample_count(), frames / count.max(1), count as f64 / seconds);
            let target = if (processes, samples) == (2000, 1_500_000) { target.to_string() } else { String::new() };
            println!("| {name} | {distinct} | {processes} | {count} | {depth} | {rate:.0} | {target} |");
        }
    }
    Ok(())
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// A C program that wanders 24 calls deep through 256 functions, so that hardly two samples have one stack.
fn maze() -> Result<String, std::fmt::Error> {
    let mut source = "typedef unsigned long word;\nextern void (*rooms[])(word, int);\n".to_owned();
    let mut rooms = String::new();
    for room in 0..256 {
        let step = format!("path = path * 6364136223846793005 + {room}");
        let body = "if (depth) rooms[path >> 56](path, depth - 1); else for (int i = 0; i < 20000; i++) local[0]++";
        writeln!(source, "void room{room}(word path, int depth) {{ volatile word local[6]; {step}; {body}; }}")?;
        write!(rooms, "room{room},")?;
    }
    writeln!(source, "void (*rooms[])(word, int) = {{{rooms}}};")?;
    Ok(source + "int main(void) { for (word path = 0; path < 60000; path++) room0(path, 23); }")
}

/// Keeps every stage of rustc busy for some seconds.
fn generic_code() -> Result<String, std::fmt::Error> {
    let mut source = String::new();
    for number in 0..12 {
        writeln!(
            source,
            "#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)] pub struct Key{number}(String, [u8; {number}]);
             pub fn show{number}(mut keys: Vec<Key{number}>) -> String {{
                 keys.sort();
                 format!(\"{{:?}}\", keys.into_iter().zip(0..).collect::<std::collections::BTreeMap<_, u32>>())
             }}"
        )?;
    }
    Ok(source)
}
