//! The cache of the kernel's names and of unpacked debug sections.

use crate::support::{Folder, may_sample};

#[test]
fn names_are_the_same_from_a_cold_a_warm_and_a_damaged_cache() {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    let entries = || folder.sh("stat -c '%n %i' cache/prof/*").ok().stdout;
    let record = || {
        let copy = "dd if=/dev/zero of=/dev/null bs=4k count=300000";
        folder.sh(&format!("XDG_CACHE_HOME=$PWD/cache $PROF record --no-flame -F 997 -- {copy}")).ok();
        let folded = folder.prof(&["fold", "prof.data", "--lines"]).ok().stdout;
        assert!(folded.contains("do_syscall_64") || folded.contains("el0_svc"), "{folded}");
        assert!(folded.contains("read read.c:"), "libc's debug file gave no lines:\n{folded}");
    };
    record();
    let cold = entries();
    assert!(cold.contains("kallsyms") && cold.contains(".debug_info"), "{cold}");
    record();
    // A later run may add entries, if a sample falls into the loader.
    let kept = |now: String| cold.lines().filter(|entry| now.lines().any(|line| line == *entry)).count();
    assert_eq!(kept(entries()), cold.lines().count());
    folder
        .sh("for entry in cache/prof/*; do head -c 50000 /dev/zero | dd of=$entry bs=50000 seek=1 conv=notrunc; done")
        .ok();
    record();
    assert!(kept(entries()) < cold.lines().count());
}
