//! The project's chores: `cargo xtask --help` lists them.

mod background;
mod bench;
mod bpf;
mod ci;
mod dist;
mod metadata;
mod redis;
mod release;
mod runtimes;
mod screenshots;
mod soak;
mod stacks;
mod terminal;
mod test;
mod vm;

use std::path::Path;

use clap::Parser;
use xshell::Shell;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The project's chores")]
enum Task {
    /// Run the formatters, the linters and every test
    Ci,
    /// Run the Rust tests, and say which could not run here
    Test(test::Args),
    /// Install every version of the runtimes that prof reads, and run their live tests
    Runtimes(runtimes::Args),
    /// Compile the BPF programs to the objects that are checked in
    Bpf,
    /// Measure prof beside perf, inferno and samply
    Bench(bench::Args),
    /// Remake the pictures in docs/images
    Screenshots,
    /// Record a storm of short processes for ten minutes, and check descriptors and memory
    Soak(soak::Args),
    /// Tabulate whole stacks and named frames of real programs, beside perf's
    Stacks(stacks::Args),
    /// Run live tests in QEMU guests: ordinary users, Linux 5.10 and 6.1, an offline CPU, aarch64
    Vm(vm::Args),
    /// Install the Debian package in a guest with systemd, and try its service
    Service,
    /// Pack a static binary with its manual page, completions and service, as an archive and a Debian package
    Dist(dist::Args),
}

fn main() -> anyhow::Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(project_root());
    match Task::parse() {
        Task::Ci => ci::run(&shell),
        Task::Test(args) => test::run(&shell, &args),
        Task::Runtimes(args) => runtimes::run(&shell, &args),
        Task::Bpf => bpf::run(&shell),
        Task::Bench(args) => bench::run(&shell, &args),
        Task::Screenshots => screenshots::run(&shell),
        Task::Soak(args) => soak::run(&shell, &args),
        Task::Stacks(args) => stacks::run(&shell, &args),
        Task::Vm(args) => vm::run(&shell, &args),
        Task::Service => vm::service::run(&shell),
        Task::Dist(args) => dist::run(&shell, &args),
    }
}

fn project_root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}
