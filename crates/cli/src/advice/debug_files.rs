//! Where the debug file of a binary is to be had, as something to paste.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use prof_model::{Module, Profile, hex};
use prof_symbols::{Binary, open_regular};

/// It passes a request on to the servers of most distributions.
const ANY_DISTRIBUTION: &str = "https://debuginfod.elfutils.org";

/// By the ids of `/etc/os-release`.
const SERVERS: [(&str, &str); 6] = [
    ("ubuntu", "https://debuginfod.ubuntu.com"),
    ("debian", "https://debuginfod.debian.net"),
    ("centos", "https://debuginfod.centos.org"),
    ("fedora", "https://debuginfod.fedoraproject.org"),
    ("arch", "https://debuginfod.archlinux.org"),
    ("opensuse", "https://debuginfod.opensuse.org"),
];

/// The ways to get the debug file of a binary that a distribution built, if it seems to be one.
pub(super) fn from_distribution(profile: &Profile, module: &Module) -> Option<String> {
    let path = &profile[module.path];
    let is_in = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
    if module.build_id.is_empty() || !is_in(&["/usr/", "/lib", "/bin/", "/sbin/"]) || is_in(&["/usr/local/"]) {
        return None;
    }
    // Otherwise it ran in a container or on another machine, whose distribution is not known.
    let file = open_regular(Path::new(path)).ok().and_then(|file| Binary::from_file(file).ok());
    let is_this_systems = file.is_some_and(|file| file.build_id() == module.build_id);
    let ids = if is_this_systems { distribution_ids() } else { Vec::new() };
    let is_like = |wanted: &str| ids.iter().any(|id| id == wanted);

    let install = if is_like("debian") {
        // Few other packages have a debug package in the main archive.
        match debian_package(path)?.as_str() {
            "libc6" => Some("`apt install libc6-dbg`".to_owned()),
            package => Some(format!("`apt install {package}-dbgsym` (with the archive of debug packages enabled)")),
        }
    } else {
        let is_safe_to_paste = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._+-".contains(&byte));
        (is_like("fedora") && is_safe_to_paste).then(|| format!("`dnf debuginfo-install $(rpm -qf {path})`"))
    };
    let server = ids.iter().find_map(|id| SERVERS.iter().find(|server| server.0 == id));
    let server = server.map_or(ANY_DISTRIBUTION, |server| server.1);
    let is_set = std::env::var("DEBUGINFOD_URLS").is_ok_and(|urls| urls.contains(server));
    let ways: Vec<String> =
        (!is_set).then(|| format!("`export DEBUGINFOD_URLS={server}`")).into_iter().chain(install).collect();
    (!ways.is_empty()).then(|| ways.join(" or "))
}

/// What `--debug-dir` should hold.
pub(super) fn wanted_file(module: &Module) -> String {
    format!("the unstripped binary or its debug file (build id {})", hex(&module.build_id))
}

/// This system's own, then those of the distributions that it derives from.
fn distribution_ids() -> Vec<String> {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let value = |key| release.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
    ["ID=", "ID_LIKE="]
        .map(value)
        .iter()
        .flat_map(|ids| ids.trim_matches('"').split_whitespace())
        .map(Into::into)
        .collect()
}

fn debian_package(path: &str) -> Option<String> {
    // A package may list under /lib what the kernel finds under /usr/lib.
    let lines = [path, path.strip_prefix("/usr").unwrap_or(path)].map(|path| format!("\n{path}\n"));
    let folder = Path::new("/var/lib/dpkg/info");
    let files = fs::read_dir(folder).ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut lists: Vec<String> = files.filter(|file| file.ends_with(".list")).collect();
    // They are megabytes in all, and a package tends to be named like its files.
    let name = path.rsplit('/').next()?;
    lists.sort_by_key(|list| Reverse(list.bytes().zip(name.bytes()).take_while(|(one, other)| one == other).count()));
    let has_file = |all: String| lines.iter().any(|line| all.contains(line));
    let list = lists.iter().find(|list| fs::read_to_string(folder.join(list)).is_ok_and(has_file))?;
    Some(list.trim_end_matches(".list").split(':').next()?.to_owned())
}
