use std::process::Command;

use super::layout::OFFSETS;
use super::*;
use crate::replay::woven_list;
use crate::skip;

#[test]
fn a_sample_replays_without_its_interpreter() {
    for (version, [singleton, class, module, array]) in
        [("3.2", [""; 4]), ("4.0", ["Größe.", "Größe#", "Enumerable#", "Array#"])]
    {
        let expected = format!(
            "native;native;<main> (replay.rb):9;{singleton}rank (replay.rb):2;{module}min_by;{array}each;\
             native;native;block in rank (replay.rb):2;{class}spinning (replay.rb):5"
        );
        assert_eq!(woven_list(&RUBY, &format!("ruby-{version}")), expected, "{version}");
    }
}

/// Later versions install no such headers, and only live tests check their columns.
#[test]
fn the_offsets_of_3_1_are_those_of_its_headers() {
    let header = "/usr/include/*/ruby-3.1.0/rb_mjit_min_header-*.h";
    if !skip::have_package("ruby3.1-dev", &format!("test -e {header}")) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("offsets.c"), include_str!("offsets.c")).unwrap();
    std::fs::write(folder.path().join("constants.h"), include_str!("constants.h")).unwrap();
    let script = format!("cc -w -O1 -fwhole-program -include {header} offsets.c && ./a.out");
    let output = Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap();
    let expected = Vec::from_iter(OFFSETS[1..5].iter().map(|row| row[0].to_string())).join(" ");
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{}", String::from_utf8_lossy(&output.stderr));
}
