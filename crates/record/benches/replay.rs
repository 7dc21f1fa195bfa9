//! How many samples a second one core can take from 256 rings and 2,000 processes. Capturing them needs root.
//!
//! The time is the CPU time of all threads, and covers parsing, ordering, unwinding, naming and encoding. A second
//! table has the share of a core that it takes to record such a machine at 99 Hz and send each interval to a server.

use std::error::Error;
use std::fmt::Write;
use std::io::{self, BufRead, BufReader, Read, Write as _};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use prof_model::CallGraph;
use prof_model::file::Writer;
use prof_push::{Protocol, Pusher, Settings};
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

    let mut shares = String::new();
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
        let [otlp, pyroscope] =
            [Protocol::Otlp, Protocol::Pyroscope].map(|protocol| share_of_a_core(&capture, protocol));
        writeln!(shares, "| {name} | {:.2} | {:.2} | below 0.5 |", otlp?, pyroscope?)?;
    }
    print!("\n| Cores to record and send 256 CPUs | By OTLP | To Pyroscope | Target |\n|---|--:|--:|--:|\n{shares}");
    Ok(())
}

/// For one interval of ten seconds. It counts the start of 2,000 processes too, which a real recording pays once.
fn share_of_a_core(capture: &Capture, protocol: Protocol) -> Result<f64, Box<dyn Error>> {
    let server = TcpListener::bind("127.0.0.1:0")?;
    let url = Some(format!("http://{}", server.local_addr()?));
    std::thread::spawn(move || server.incoming().flatten().for_each(|stream| drop(discard(stream))));
    let mut pusher = Pusher::start(&Settings { protocol, url, ..Settings::default() }, |_| {})?;
    let (start, mut writer, mut appended) = (cpu_seconds(), Writer::new(io::sink())?, Ok(()));
    let profile = capture.replay((RINGS, 2000, RINGS as usize * 990), |profile| appended = writer.append(profile))?;
    appended.and_then(|()| writer.finish(&profile))?;
    pusher.send(&profile);
    match pusher.finish() {
        delivery if delivery.is_complete() => Ok((cpu_seconds() - start) / (delivery.sent / f64::from(RINGS * 99))),
        delivery => Err(format!("{} samples were dropped", delivery.dropped).into()),
    }
}

/// Reads one request, and says that all is well.
fn discard(stream: TcpStream) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse::<u64>().ok()).sum();
    io::copy(&mut stream.by_ref().take(length), &mut io::sink())?;
    stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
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
