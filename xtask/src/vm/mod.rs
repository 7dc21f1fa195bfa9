//! `cargo xtask vm`: live tests in QEMU guests, where the kernel's settings and the user are ours to choose.

mod case;
mod cases;
mod image;
mod java;
mod packages;
pub(crate) mod service;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use self::case::{Case, Output};

#[derive(clap::Args)]
#[command(
    after_help = "Needs Debian 12's cpio, e2fsprogs, qemu-system-x86, qemu-system-arm, gcc-aarch64-linux-gnu and \
                        libc6-dev-arm64-cross on an x86-64 host, and `rustup target add aarch64-unknown-linux-gnu`. \
                        The kernels and the runtimes are fetched with `apt-get download`."
)]
pub(crate) struct Args {
    /// Boot only this guest
    #[arg(long)]
    guest: Option<Guest>,
    /// Run only the cases whose names contain this; may be repeated
    #[arg(long, default_value = "")]
    case: Vec<String>,
    /// Build for aarch64 with the Rust that is installed in this folder, not the one on PATH
    #[arg(long, value_name = "FOLDER")]
    cross_toolchain: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Guest {
    #[value(name = "x86_64")]
    X86_64,
    /// x86-64 too, with the oldest kernel that the BPF programs are meant for.
    #[value(name = "linux-5.10")]
    Linux5_10,
    Aarch64,
}

impl Guest {
    fn name(self) -> &'static str {
        if self == Self::Linux5_10 { "linux-5.10" } else { self.architecture() }
    }

    fn architecture(self) -> &'static str {
        match self {
            Self::X86_64 | Self::Linux5_10 => "x86_64",
            Self::Aarch64 => "aarch64",
        }
    }

    /// QEMU's flags, and the kernel's name for the serial port.
    fn machine(self) -> (&'static str, &'static str) {
        match self {
            Self::X86_64 => ("-smp 8", "ttyS0"),
            Self::Linux5_10 => ("-smp 2", "ttyS0"),
            Self::Aarch64 => ("-smp 2 -M virt -cpu max,pauth-impdef=on", "ttyAMA0"),
        }
    }
}

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<()> {
    let mut failures = 0;
    for guest in [Guest::X86_64, Guest::Linux5_10, Guest::Aarch64] {
        let mut cases = cases::of(guest);
        cases.retain(|case| args.case.iter().any(|part| case.name.contains(part)));
        if cases.is_empty() || args.guest.is_some_and(|only| only != guest) {
            continue;
        }
        let mut outputs = boot(shell, guest, &cases, args)?.into_iter();
        for case in cases {
            let outputs: Vec<Output> = outputs.by_ref().take(case.steps().len()).collect();
            match case.check(&outputs) {
                Ok(found) => println!("ok      {} {}: {found}", guest.name(), case.name),
                Err(error) => {
                    failures += 1;
                    println!("FAILED  {} {}: {error}", guest.name(), case.name);
                    outputs.iter().flat_map(|output| output.text.lines()).take(60).for_each(|line| println!("{line}"));
                }
            }
        }
    }
    ensure!(failures == 0, "{failures} cases failed; the guests' consoles are in target/vm");
    Ok(())
}

/// Runs the cases in one guest, and returns the output of each of their steps.
fn boot(shell: &Shell, guest: Guest, cases: &[Case], args: &Args) -> anyhow::Result<Vec<Output>> {
    let image::Image { kernel, files, disk } = image::build(shell, guest, cases, args.cross_toolchain.as_deref())?;
    let (name, architecture) = (guest.name(), guest.architecture());
    let (flags, port) = guest.machine();
    let flags = flags.split(' ');
    let options = format!("console={port} loglevel=1 oops=panic panic=-1");
    let console = format!("target/vm/{name}.log");
    cmd!(
        shell,
        "timeout 1800 qemu-system-{architecture} {flags...} -m 2G -nodefaults -display none -no-reboot -serial file:{console}
            -kernel {kernel} -initrd {files} -append {options} -drive file={disk},format=raw,if=virtio"
    )
    .run()?;

    let mut outputs = Vec::new();
    let mut text = String::new();
    for line in shell.read_file(&console)?.lines() {
        match line.strip_prefix("@@ ") {
            Some(status) => {
                outputs.push(Output {
                    status: status.parse().context("a step's status")?,
                    text: std::mem::take(&mut text),
                });
            }
            None if line.is_empty() => {}
            None => text.extend([line, "\n"]),
        }
    }
    Ok(outputs)
}
