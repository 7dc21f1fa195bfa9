//! `cargo xtask service`: a Debian guest with systemd installs the package, and `guest/service.sh` tries its service.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use super::{Guest, packages};
use crate::dist;

/// As `.ci/run` builds it.
const COLLECTOR: &str = "target/collector/bin/otelcol";
const CONSOLE: &str = "target/vm/service.log";
const UNIT: &str = "[Unit]\nAfter=multi-user.target\nSuccessAction=poweroff\nFailureAction=poweroff\n\
                    [Service]\nExecStart=/srv/service.sh\nStandardOutput=tty\nTTYPath=/dev/ttyS0\n";

pub(crate) fn run(shell: &Shell) -> anyhow::Result<()> {
    ensure!(shell.path_exists(COLLECTOR), "there is no {COLLECTOR}: run .ci/build-collector");
    let folder = shell.create_dir("target/vm/systemd")?;
    let package = dist::deb::build(shell, &dist::lay_out(shell, &dist::binary(shell)?, &folder)?)?;
    let disk = make_disk(shell, &folder, &package)?;
    let unpacked = packages::unpack_kernel(shell, Guest::X86_64, &shell.create_dir("target/vm/x86_64")?)?;
    let kernel = cmd!(shell, "find {unpacked} -type f -name vmlinuz-*").quiet().read()?;
    let options = "console=ttyS0 loglevel=1 oops=panic panic=-1 root=/dev/nvme0n1 rw init=/lib/systemd/systemd \
                   systemd.show_status=no systemd.mask=getty.target systemd.wants=checks.service";
    // The script goes on where it was when the machine boots again.
    for last_line in ["@@ the first boot is over", "@@ all is well"] {
        cmd!(
            shell,
            "timeout 1800 qemu-system-x86_64 -smp 2 -m 2G -nodefaults -display none -no-reboot -serial file:{CONSOLE}
                -kernel {kernel} -append {options} -drive file={disk},format=raw,if=none,id=root
                -device nvme,drive=root,serial=root"
        )
        .run()?;
        let console = shell.read_file(CONSOLE)?;
        print!("{console}");
        ensure!(console.contains(last_line), "a check failed");
    }
    Ok(())
}

fn make_disk(shell: &Shell, folder: &Path, package: &Path) -> anyhow::Result<PathBuf> {
    let (base, root, disk) = (folder.join("base.tar"), folder.join("root"), folder.join("disk.ext4"));
    if !base.exists() {
        let (format, draft) = ("$(REPO_URI)", folder.join("draft.tar"));
        let mirrors = cmd!(shell, "apt-get indextargets --format {format} 'Label: Debian'").quiet().read()?;
        let mirror = mirrors.lines().next().context("apt knows no mirror of Debian; run `apt-get update`")?;
        cmd!(
            shell,
            "mmdebstrap --quiet --variant=essential --include=systemd,python3-minimal bookworm {draft} {mirror}"
        )
        .run()?;
        std::fs::rename(draft, &base)?;
    }
    shell.remove_path(&root)?;
    let files = shell.create_dir(root.join("srv"))?;
    cmd!(shell, "tar --extract --file={base} --directory={root}").quiet().run()?;
    cmd!(shell, "cp {package} {COLLECTOR} docs/fleet.md xtask/guest/service.sh xtask/guest/work.py {files}").run()?;
    cmd!(shell, "cc -O2 -fomit-frame-pointer xtask/guest/work.c -o {files}/frameless").quiet().run()?;
    shell.write_file(root.join("etc/systemd/system/checks.service"), UNIT)?;
    shell.remove_path(&disk)?;
    cmd!(shell, "mke2fs -q -F -t ext4 -d {root} {disk} 4G").quiet().ignore_stdout().run()?;
    shell.remove_path(&root)?;
    Ok(disk)
}
