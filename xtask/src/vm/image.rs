//! A guest's kernel, and the files that it boots with.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use xshell::{Shell, cmd};

use super::case::Case;
use super::{Guest, packages};

const MODULES: [&str; 7] =
    ["brd", "virtio", "virtio_ring", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci", "virtio_blk"];

pub(super) struct Image {
    pub(super) kernel: PathBuf,
    /// An initramfs.
    pub(super) files: PathBuf,
    /// An ext4 file system with one workload.
    pub(super) disk: PathBuf,
}

pub(super) fn build(shell: &Shell, guest: Guest, cases: &[Case], toolchain: Option<&Path>) -> anyhow::Result<Image> {
    let folder = shell.create_dir(format!("target/vm/{}", guest.name()))?;
    let root = folder.join("root");
    shell.remove_path(&root)?;
    let steps = cases.iter().flat_map(Case::steps).map(|step| step.replace(' ', "\t").replace('␣', " ") + "\n");
    shell.write_file(root.join("steps"), steps.collect::<String>())?;

    let package = packages::unpack_kernel(shell, guest, &folder)?;
    let find = |pattern: &str| {
        let found = cmd!(shell, "find {package} -type f -path {pattern}").quiet().read()?;
        found.lines().next().map(PathBuf::from).with_context(|| format!("no {pattern} in {}", package.display()))
    };
    if guest == Guest::X86_64 {
        for module in MODULES {
            shell.copy_file(find(&format!("*/{module}.ko"))?, &root)?;
        }
    }
    let (kernel, loader, hardening) = match guest {
        Guest::X86_64 | Guest::Linux5_10 => (find("*/vmlinuz-*")?, "lib64/ld-linux-x86-64.so.2", "-fcf-protection"),
        Guest::Aarch64 => (find("*/text/*/linux")?, "lib/ld-linux-aarch64.so.1", "-mbranch-protection=standard"),
    };

    let prefix = format!("{}-linux-gnu", guest.architecture());
    for library in [loader, "lib/libc.so.6", "lib/libm.so.6", "lib/libgcc_s.so.1"].map(Path::new) {
        let name = library.file_name().unwrap_or_default();
        let source = cmd!(shell, "{prefix}-gcc -print-file-name={name}").quiet().read()?;
        shell.create_dir(root.join(library.parent().unwrap_or(library)))?;
        shell.copy_file(source, root.join(library))?;
    }
    let compile = |source: &str, name: &str, flags: &[&str]| {
        cmd!(shell, "{prefix}-gcc -O2 -Wall -Werror {flags...} xtask/guest/{source} -o {root}/{name}").quiet().run()
    };
    compile("init.c", "init", &[])?;
    compile("contain.c", "contain", &[])?;
    compile("meddle.c", "meddle", &[])?;
    compile("work.c", "framed", &["-fno-omit-frame-pointer", "-momit-leaf-frame-pointer"])?;
    compile("work.c", "frameless", &["-fomit-frame-pointer"])?;
    compile("work.c", "hardened", &["-fno-omit-frame-pointer", hardening])?;
    if guest != Guest::Aarch64 {
        compile("../../tests/workloads/stacks/own_stack.c", "own_stack", &["-DLINKED", "-DMILLISECONDS=2000"])?;
    }
    for file in cases.iter().flat_map(|case| case.files).collect::<BTreeSet<_>>() {
        shell.copy_file(file, &root)?;
        if Path::new(file).extension().is_some_and(|extension| extension == "java") {
            cmd!(shell, "javac --release 8 -d {root} {file}").quiet().run()?;
        }
    }
    // These come after the libraries, since a copy onto one of their links would follow it out of the root.
    for package in cases.iter().flat_map(|case| case.packages).collect::<BTreeSet<_>>() {
        packages::unpack(shell, guest, package, &folder, &root)?;
    }
    let prof = build_prof(shell, guest, toolchain)?;
    cmd!(shell, "{prefix}-strip --strip-debug {prof} -o {root}/prof").quiet().run()?;

    let (files, disk) = (folder.join("files.cpio"), folder.join("disk.ext4"));
    let _inside = shell.push_dir(&root);
    cmd!(shell, "chmod -R a+rX .").quiet().run()?;
    cmd!(shell, "install -D --mode=700 framed private/framed").quiet().run()?;
    cmd!(shell, "mke2fs -q -F -t ext4 -d private {disk} 8M").quiet().ignore_stdout().run()?;
    let names = cmd!(shell, "find .").quiet().read()?;
    cmd!(shell, "cpio --create --quiet --format=newc --owner=0:0 --file={files}").stdin(names).quiet().run()?;
    Ok(Image { kernel, files, disk })
}

fn build_prof(shell: &Shell, guest: Guest, toolchain: Option<&Path>) -> anyhow::Result<PathBuf> {
    if guest != Guest::Aarch64 {
        if let Some(path) = shell.var_os("PROF") {
            return Ok(path.into());
        }
        cmd!(shell, "cargo build --locked --target-dir target").run()?;
        return Ok("target/debug/prof".into());
    }
    let [cargo, rustc] = ["cargo", "rustc"].map(|tool| toolchain.map_or(tool.into(), |at| at.join("bin").join(tool)));
    cmd!(shell, "{cargo} build --locked --target aarch64-unknown-linux-gnu --target-dir target/vm/build")
        .env("RUSTC", rustc)
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc")
        .run()?;
    Ok("target/vm/build/aarch64-unknown-linux-gnu/debug/prof".into())
}
