//! A guest's kernel, and the files that it boots with.

use std::path::{Path, PathBuf};

use anyhow::Context;
use xshell::{Shell, cmd};

use super::Guest;

const MODULES: [&str; 7] =
    ["brd", "virtio", "virtio_ring", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci", "virtio_blk"];

pub(super) struct Image {
    pub(super) kernel: PathBuf,
    /// An initramfs.
    pub(super) files: PathBuf,
    /// An ext4 file system with one workload.
    pub(super) disk: PathBuf,
}

pub(super) fn build(shell: &Shell, guest: Guest, steps: &str, toolchain: Option<&Path>) -> anyhow::Result<Image> {
    let folder = shell.create_dir(format!("target/vm/{}", guest.name()))?;
    let root = folder.join("root");
    shell.remove_path(&root)?;
    shell.write_file(root.join("steps"), steps)?;

    let package = unpack_kernel_package(shell, guest, &folder)?;
    let find = |pattern: &str| {
        let found = cmd!(shell, "find {package} -type f -path {pattern}").quiet().read()?;
        found.lines().next().map(PathBuf::from).with_context(|| format!("no {pattern} in {}", package.display()))
    };
    let (kernel, loader, hardening) = match guest {
        Guest::X86_64 => {
            for module in MODULES {
                shell.copy_file(find(&format!("*/{module}.ko"))?, &root)?;
            }
            (find("*/vmlinuz-*")?, "lib64/ld-linux-x86-64.so.2", "-fcf-protection")
        }
        Guest::Aarch64 => (find("*/text/*/linux")?, "lib/ld-linux-aarch64.so.1", "-mbranch-protection=standard"),
    };

    let prefix = format!("{}-linux-gnu", guest.name());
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
    compile("meddle.c", "meddle", &[])?;
    compile("work.c", "framed", &["-fno-omit-frame-pointer", "-momit-leaf-frame-pointer"])?;
    compile("work.c", "frameless", &["-fomit-frame-pointer"])?;
    compile("work.c", "hardened", &["-fno-omit-frame-pointer", hardening])?;
    add_python(shell, guest, &folder, &root)?;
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

/// Both packages have Linux 6.1. They are unpacked, not installed.
fn unpack_kernel_package(shell: &Shell, guest: Guest, folder: &Path) -> anyhow::Result<PathBuf> {
    let unpacked = folder.join("package");
    if unpacked.exists() {
        return Ok(unpacked);
    }
    let package = match guest {
        Guest::X86_64 => {
            // The oldest, since later ones have mended a fault that prof must not provoke.
            let pattern = "^linux-image-6.1.0-[0-9]+-cloud-amd64$";
            let listed = cmd!(shell, "apt-cache search --names-only {pattern}").read()?;
            let oldest =
                listed.lines().filter_map(|line| line.split(' ').next()).min_by_key(|name| (name.len(), *name));
            oldest.context("apt knows no cloud kernel of Linux 6.1; run `apt-get update`")?.to_owned()
        }
        Guest::Aarch64 => "debian-installer-12-netboot-arm64".to_owned(),
    };
    let download = tempfile::tempdir_in(folder)?;
    let _inside = shell.push_dir(download.path());
    cmd!(shell, "apt-get download {package}").run()?;
    let archives = shell.read_dir(".")?;
    cmd!(shell, "dpkg --extract {archives...} unpacked").run()?;
    std::fs::rename(download.path().join("unpacked"), &unpacked)?;
    Ok(unpacked)
}

/// Debian's, by way of package lists of the guest's own architecture.
fn add_python(shell: &Shell, guest: Guest, folder: &Path, root: &Path) -> anyhow::Result<()> {
    const PACKAGES: [&str; 4] = ["python3.11-minimal", "libpython3.11-minimal", "libexpat1", "zlib1g"];
    let archives = folder.join("python");
    if !archives.exists() {
        let (download, lists) = (tempfile::tempdir_in(folder)?, tempfile::tempdir()?);
        let architecture = if guest == Guest::X86_64 { "amd64" } else { "arm64" };
        let options = [
            format!("-oAPT::Architecture={architecture}"),
            format!("-oAPT::Architectures={architecture}"),
            format!("-oDir::State::Lists={}", lists.path().display()),
            format!("-oDir::Cache={}", lists.path().display()),
            "-oDir::State::Status=/dev/null".to_owned(),
        ];
        let (_inside, options) = (shell.push_dir(download.path()), &options);
        cmd!(shell, "apt-get -qq {options...} update").run()?;
        cmd!(shell, "apt-get -qq {options...} download {PACKAGES...}").run()?;
        std::fs::rename(download.path(), &archives)?;
    }
    for archive in shell.read_dir(&archives)? {
        cmd!(shell, "dpkg --extract {archive} {root}").quiet().run()?;
    }
    Ok(shell.copy_file("xtask/guest/work.py", root)?)
}

fn build_prof(shell: &Shell, guest: Guest, toolchain: Option<&Path>) -> anyhow::Result<PathBuf> {
    if guest == Guest::X86_64 {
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
