//! Paths that a profiled process controls.

use std::io::read_to_string;
use std::path::Path;

use prof_symbols::{Root, open_regular};

use crate::fixture::Fixture;

fn read(root: &Root, path: &str) -> Option<String> {
    root.open_file(Path::new(path)).and_then(read_to_string).ok()
}

#[test]
fn paths_and_links_stay_inside() {
    let fixture = Fixture::build(
        "mkdir -p root/a/b && printf host > file && printf inside > root/file && cd root
        ln -s /file a/absolute && ln -s ../../../../file a/b/relative && ln -s a/b folder
        ln -s $PWD/../file host && ln -s loop loop",
    );
    let root = Root::open(&fixture.path("root")).unwrap();
    for path in ["file", "/file", "../file", "/a/../../file", "a/absolute", "folder/relative", "folder/../absolute"] {
        assert_eq!(read(&root, path).as_deref(), Some("inside"), "{path}");
    }
    for path in ["host", "loop", "a", "", "file/more", "missing"] {
        assert_eq!(read(&root, path), None, "{path}");
    }
    let folder = root.open_folder(Path::new("/folder")).unwrap();
    assert_eq!(read(&folder, "relative"), None);
}

#[test]
fn magic_links_are_not_followed() {
    let fixture = Fixture::build("printf host > file");
    let root = Root::open(Path::new("/proc/self")).unwrap();
    assert_eq!(read(&root, &format!("root{}", fixture.path("file").display())), None);
    assert!(read(&root, "comm").is_some());
}

#[test]
fn only_regular_files_open() {
    let fixture = Fixture::build("mkfifo fifo && ln -s /dev/zero device");
    let root = Root::open(Path::new("/")).unwrap();
    for path in ["fifo", "device", "."].map(|name| fixture.path(name)) {
        assert!(root.open_file(&path).is_err() && open_regular(&path).is_err(), "{path:?}");
    }
}
