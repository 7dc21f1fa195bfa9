//! The bar that a slow read shows on a terminal.

use crate::pty::Pty;
use crate::support::Folder;

#[test]
fn a_slow_read_shows_how_far_it_is_and_leaves_no_trace() {
    let folder = Folder::default();
    folder.sh("echo 'main;first 1' > first; mkfifo second").ok();
    let mut fold = Pty::start(&folder, "$PROF fold first second");
    fold.shows(r"^Reading \[={15} {15}\] 50%, 1 of 2 files, \d+ s\n");
    folder.sh("echo 'main;second 2' > second").ok();
    fold.exits(0).shows(r"^main;first 1\nmain;second 2\n\s*$");
}
