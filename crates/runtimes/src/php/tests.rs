use std::process::Command;

use super::layout::OFFSETS;
use super::*;
use crate::replay::woven_list;
use crate::skip;

#[test]
fn a_sample_replays_without_its_interpreter() {
    for version in ["8.1", "8.4", "8.5"] {
        let expected = "native;native;{main} (replay.php):32;outer (replay.php):29;middle (replay.php):24;\
                        native;native;inner (replay.php):19;Größe::rank (replay.php):6;array_map;\
                        native;native;Größe::{closure} (replay.php):6;spinning (replay.php):12";
        assert_eq!(woven_list(&PHP, &format!("php-{version}")), expected, "{version}");
    }
}

#[test]
fn names_hold_no_path_and_no_line() {
    let name = |class: Option<&'static [u8]>, name: &'static [u8]| {
        let mut function = Described::default();
        (function.class, function.name) = (class.map(|class| (class, b':')), name.into());
        String::from_utf8(qualified_name(&function)).unwrap()
    };
    assert_eq!(name(Some(b"class@anonymous\0/srv/1/a.php:3$0"), b"run"), "class@anonymous::run");
    assert_eq!([name(None, b"App\\{closure}"), name(None, b"{closure:/srv/1/a.php:3}")], ["{closure}"; 2]);
}

/// Debian's, and those of any other version that is installed with its headers.
#[test]
fn the_offsets_are_those_of_the_headers() {
    if !skip::have_package("php8.2-dev", "php-config8.2 --includes") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("offsets.c"), include_str!("offsets.c")).unwrap();
    std::fs::write(folder.path().join("constants.h"), include_str!("constants.h")).unwrap();
    let script = r#"set -e
        for php in $(for minor in 1 2 3 4 5; do command -v php8.$minor || true; done); do
            for at in $(find "$(dirname "$(readlink -f "$php")")/../include/php" -name Zend -printf '%h\n'); do
                cc -D_GNU_SOURCE -I"$at" -I"$at/main" -I"$at/Zend" -I"$at/TSRM" offsets.c
                ./a.out
                echo
            done
        done"#;
    let output = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
    assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let numbers = Vec::from_iter(line.split(' ').map(|number| number.parse::<u32>().unwrap()));
        assert_eq!(numbers[1..], OFFSETS.map(|row| row[numbers[0] as usize - 1]), "8.{}", numbers[0]);
    }
}
