use crate::Weight;
use crate::import::{Input, Options, read};
use crate::select::Simplify;
use crate::tree::{Annotations, write_folded};

fn input(text: &str) -> Input {
    read(text.as_bytes(), &Options::default()).unwrap()
}

fn fold(text: &str, lines: bool) -> String {
    let profile = Simplify { lines, ..Simplify::default() }.apply(&input(text).profile);
    let (mut folded, annotations) =
        (Vec::new(), Annotations { kernel: true, addresses: true, ..Annotations::default() });
    write_folded(&mut folded, &profile, Weight::Samples, &annotations).unwrap();
    String::from_utf8(folded).unwrap()
}

/// Also as editors and terminals leave it.
#[track_caller]
fn check(text: &str, expected: &str) {
    let untidy = [text.replace('\n', "\r\n"), text.replace('\n', "  \n"), format!("\u{feff}{text}")];
    for text in [text, text.trim_end()].into_iter().chain(untidy.iter().map(String::as_str)) {
        assert_eq!(fold(text, false), expected, "{text}");
        assert_eq!(input(text).unreadable, None, "{text}");
    }
}

#[test]
fn bpftraces_source_lines_are_no_part_of_a_name() {
    let entry = |line, count| {
        format!(
            "@[\n    [inlined] mix@/m/x@v1/a.c:{line}\n    work@plt+2{line}@/m/x@v1/a.c:10\n    main+5@b.c:20\n]: {count}\n"
        )
    };
    let text = entry(3, 5) + &entry(4, 7);
    check(&text, "main;work@plt;mix 12\n");
    assert!(fold(&text, true).starts_with("main b.c:20;work@plt a.c:10;mix a.c:3 5\n"));
    let profile = input(&text).profile;
    assert_eq!(profile.frames_from_leaf(profile.samples[0].stack).count(), 2);
}

#[test]
fn each_of_bpftraces_modes_has_the_leaf_first() {
    check(
        "@[app, \n401146\n7f869c29524a\n, \nffffffff81000010\n]: 3\n",
        "app;[unknown <7f869c29524a>];[unknown <401146>];[kernel.kallsyms <ffffffff81000010>]_[k] 3\n",
    );
    check(
        "@[\n\t1146 mix (inlined)\n\t1146 work(int)+6 (/srv/app (deleted))\n\t24a 0x24a (/lib/libc.so.6)\n\t9 0x9 ([unknown])\n]: 3\n",
        "[unknown <9>];[libc.so.6 <24a>];work;mix 3\n",
    );
}

#[test]
fn a_map_with_stacks_comes_before_a_scripts_scratch_maps() {
    let text = "Attaching 2 probes...\n\n@start[812]: 88123456789\n@us[\n    read+18\n    main+4\n]: 30\n";
    check(text, "main;read 30\n");
    assert!(input(text).profile.events().eq(["@us", "@start"]));
}

#[test]
fn histograms_are_left_out() {
    let histogram = "@h[\n    read+18\n]:\n[2, 4)    5 |@@@@|\n\n@s[\n    read+18\n]: count 2, average 3, total 6\n";
    let text = format!("{histogram}@t[\n    main+4\n]: 30\n");
    assert_eq!(fold(&text, false), "main 30\n");
    assert!(input(&text).unreadable.unwrap().to_string().contains("lines 1, 6;"));
    assert!(read(histogram.as_bytes(), &Options::default()).unwrap_err().to_string().contains("not hist()"));
}

#[test]
fn bccs_options_change_no_stack() {
    let end = "    -                app (7)\n        30\n\n";
    for text in [
        // profile -d, and -a
        format!("    vfs_read\n    --\n    read\n    main\n{end}"),
        format!("    vfs_read_[k]\n    read\n    main\n{end}"),
        // libbpf-tools: profile -v, and offcputime -v
        format!("    0xffffffff81000010 vfs_read+0x10\n    0x00007f0000001000 read+0x3 (/lib/libc.so.6+0x1000)\n    0x0000000000401146 main+0x34 (/app+0x1146)\n{end}"),
        format!("    #0  0xffffffff81000010 vfs_read+0x10\n    #1  0x00007f0000001000 read+0x3 (/lib/libc.so.6+0x1000)\n    #10 0x0000000000401146 main+0x34 (/app+0x1146)\n{end}"),
        // stackcount -v -s -T, and where it prints Python's bytes
        "10:00:05\n  ffffffff81000010 vfs_read+0x10\n  7f0000001000     read+0x3\n  401146           main+0x34\n    app [7]\n    30\n\n".to_owned(),
        "  b'vfs_read'\n    --\n  b'read'\n  b'main'\n    b'app' [7]\n    30\n\n".to_owned(),
    ] {
        check(&text, "app;main;read;vfs_read_[k] 30\n");
    }
    // stackcount -p names no process.
    check("  401146           Db::get(int, int)\n  401100           main\n    30\n\n", "main;Db::get 30\n");
    check(&format!("    0x00007f0000001000 (/lib/libz.so+0x1000)\n{end}"), "app;[libz.so <7f0000001000>] 30\n");
}
