//! Runs shell commands in a scratch folder, in turns, and measures them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;

pub(super) struct Bench<'a> {
    pub prof: &'a Path,
    folder: TempDir,
    rounds: usize,
    quick: bool,
}

/// What a command took, with every process that it waited for.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub wall: f64,
    /// User and system seconds.
    pub cpu: f64,
    /// Bytes, of the largest process.
    pub resident: f64,
}

pub(super) type Contender<'a, T> = &'a dyn Fn() -> anyhow::Result<T>;

/// A contender's result in each round, or why it dropped out.
pub(super) struct Rounds<T>(Result<Vec<T>, String>);

/// A measure, or why there is none.
pub(super) type Figure = Result<Spread, String>;

/// A value for each round, or one that holds for all.
#[derive(Clone)]
pub(super) struct Spread(Vec<f64>);

impl From<f64> for Spread {
    fn from(value: f64) -> Self {
        Self(vec![value])
    }
}

impl Spread {
    pub(super) fn median(&self) -> f64 {
        let mut values = self.0.clone();
        values.sort_by(f64::total_cmp);
        values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
    }

    pub(super) fn range(&self) -> [f64; 2] {
        [f64::min, f64::max].map(|pick| self.0.iter().copied().fold(f64::NAN, pick))
    }

    /// Round by round, since the machine's speed drifts.
    pub(super) fn over(&self, other: &Self) -> Self {
        let rounds = self.0.len().max(other.0.len());
        Self(
            self.0
                .iter()
                .cycle()
                .zip(other.0.iter().cycle())
                .take(rounds)
                .map(|(ours, theirs)| ours / theirs)
                .collect(),
        )
    }
}

impl<'a> Bench<'a> {
    pub(super) fn new(prof: &'a Path, rounds: usize, quick: bool) -> io::Result<Self> {
        Ok(Self { prof, folder: TempDir::new()?, rounds, quick })
    }

    /// A duration or a size, which `--quick` shrinks.
    pub(super) fn scaled(&self, full: f64) -> f64 {
        if self.quick { full / 10.0 } else { full }
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn size(&self, name: &str) -> anyhow::Result<f64> {
        Ok(fs::metadata(self.path(name)).with_context(|| format!("{name} was not written"))?.len() as f64)
    }

    /// Runs a script in which `$PROF` is the binary.
    pub(super) fn run(&self, script: &str) -> anyhow::Result<Cost> {
        let mut command = Command::new("bash");
        command.args(["-e", "-o", "pipefail", "-c", script]).current_dir(&self.folder).env("PROF", self.prof);
        // Downloads of debug information would be measured too.
        command.env_remove("DEBUGINFOD_URLS").env("LC_ALL", "C").stdin(Stdio::null());
        command.env("PROF_CACHE_DIR", self.path("cache"));
        command.stdout(File::create(self.path("stdout"))?).stderr(File::create(self.path("stderr"))?);
        let start = Instant::now();
        let (status, usage) = wait_with_usage(command.spawn()?.id())?;
        let wall = start.elapsed().as_secs_f64();
        if status != 0 {
            let said = String::from_utf8_lossy(&fs::read(self.path("stderr"))?).into_owned();
            bail!("{}", said.lines().find(|line| !line.trim().is_empty()).unwrap_or("it failed without a message"));
        }
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
        Ok(Cost { wall, cpu, resident: usage.ru_maxrss as f64 * 1024.0 })
    }

    /// Builds a workload from C, with frame pointers.
    pub(super) fn compile(&self, name: &str, source: &str) -> anyhow::Result<()> {
        fs::write(self.path(&format!("{name}.c")), source)?;
        self.run(&format!("cc -O2 -g -fno-omit-frame-pointer -pthread -o {name} {name}.c")).map(drop)
    }

    /// What a script prints.
    pub(super) fn output(&self, script: &str) -> anyhow::Result<String> {
        self.run(script)?;
        Ok(fs::read_to_string(self.path("stdout"))?.trim().to_owned())
    }

    /// Of the numbers in a file.
    pub(super) fn sum_in(&self, name: &str) -> anyhow::Result<f64> {
        Ok(fs::read_to_string(self.path(name))?.split_whitespace().map(str::parse::<f64>).sum::<Result<_, _>>()?)
    }

    /// The cost of a profiler that runs a script, less the CPU time of the script itself.
    pub(super) fn own_cost(&self, profiler: &str, script: &str) -> anyhow::Result<Cost> {
        let cost = self.run(&format!("{profiler} -- bash -c 'TIMEFORMAT=\"%U %S\"; {{ time {script}; }} 2> times'"))?;
        Ok(Cost { cpu: cost.cpu - self.sum_in("times")?, ..cost })
    }

    /// Runs each contender once a round. Each round starts with the next one, so that none always finds a warm cache.
    pub(super) fn alternate<T, const N: usize>(&self, contenders: [Contender<'_, T>; N]) -> [Rounds<T>; N] {
        let mut results = contenders.map(|_| Ok(Vec::new()));
        for turn in (0..self.rounds).flat_map(|round| (round..round + N).map(|turn| turn % N)) {
            if let Ok(values) = &mut results[turn] {
                match contenders[turn]() {
                    Ok(value) => values.push(value),
                    Err(error) => results[turn] = Err(format!("{error:#}")),
                }
            }
        }
        results.map(Rounds)
    }
}

impl<T> Rounds<T> {
    pub(super) fn median(&self, figure: impl Fn(&T) -> f64) -> Figure {
        Ok(Spread(self.0.as_ref()?.iter().map(figure).collect()))
    }

    /// The median distance from the median.
    pub(super) fn noise(&self, figure: impl Fn(&T) -> f64) -> Result<f64, String> {
        let median = self.median(&figure)?.median();
        Ok(self.median(|value| (figure(value) - median).abs())?.median())
    }
}

fn wait_with_usage(pid: u32) -> anyhow::Result<(libc::c_int, libc::rusage)> {
    let mut status = 0;
    // SAFETY: rusage is plain integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live values of the right types.
    let waited = unsafe { libc::wait4(pid.cast_signed(), &mut status, 0, &mut usage) };
    ensure!(waited > 0, "cannot wait for a command: {}", io::Error::last_os_error());
    Ok((status, usage))
}

pub(super) fn machine() -> anyhow::Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, name)| name);
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let version: Vec<&str> = kernel.split(|c: char| !c.is_ascii_digit()).take(2).collect();
    Ok(format!("{} CPUs ({model}), Linux {}", std::thread::available_parallelism()?, version.join(".")))
}
