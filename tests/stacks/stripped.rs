//! Stripped binaries: their functions told apart, and named after the recording.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::annotate::recorded;
use crate::support::Folder;

const STRIP: &str = "&& mkdir debug && objcopy --only-keep-debug work debug/x && cp work full && strip work";
const WHOLE: &str = "main;split;helper ";

fn unnamed(folder: &Folder, function: &str) -> String {
    let address = folder.sh(&format!("nm full | grep ' {function}$'")).ok().stdout;
    format!("[work+0x{}]", address.split(' ').next().unwrap().trim_start_matches('0'))
}

#[test]
fn unnamed_functions_are_told_apart_by_their_start() {
    let Some((folder, recorded)) = recorded(STRIP) else { return };
    let [main, split, other] = ["main", "split", "other"].map(|function| unnamed(&folder, function));
    recorded.says(&split).says(&other).says("prof report --debug-dir DIR").none(r"\+0x");

    // The recording holds the starts, through a merge too, and the names stay missing.
    folder.sh("rm work; $PROF merge prof.data --split-unnamed --hide libc -o merged").ok();
    assert!(!folder.sh("$PROF fold merged").ok().stdout.contains("+0x"));
    let split_by = |command: &str| folder.sh(&format!("$PROF {command} merged --split-unnamed")).ok().stdout;
    assert!(split_by("fold --focus 0x").contains(&format!("{main};{split} ")));
    assert!(["script", "flame", "report"].map(split_by).iter().all(|output| output.contains(&split)));
    assert!(split_by("report").contains("have no name"));
    let callers = folder.prof(&["report", "merged", "--function", &split]).ok().stdout;
    assert!(callers.lines().any(|row| row.contains("100.0%") && row.contains(&main)), "{callers}");
    folder.prof(&["report", "merged", "--function", "[work]"]).ok().says("--split-unnamed");
}

#[test]
fn the_summary_the_report_and_the_page_agree_on_the_hottest_function() {
    let Some((folder, _)) = recorded(STRIP) else { return };
    let hottest = |text: &str| text.split_whitespace().find(|word| word.starts_with("[work")).unwrap().to_owned();
    let summary = folder.sh("$PROF record --flame page.html -- ./work").ok().stderr;
    let name = hottest(&summary);
    assert!(name.contains("+0x") && hottest(&folder.sh("$PROF report").ok().stdout) == name, "{summary}");
    let pages = "$PROF flame prof.data -o plain.html; $PROF flame prof.data --split-unnamed -o split.html";
    folder.sh(&format!("{pages}; cmp plain.html split.html")).ok();
    assert!(!folder.sh("$PROF report --json; $PROF fold prof.data").ok().stdout.contains("+0x"));
    assert!(!folder.sh("$PROF record -q -- ./work").ok().stderr.contains("no name"));
}

#[test]
fn nameless_leaves_are_shown_under_their_named_callers() {
    let Some((folder, recorded)) = recorded("&& strip --keep-symbol main work") else { return };
    for output in [recorded.outcome.stderr, folder.sh("$PROF report").ok().stdout] {
        let mut table = output.lines().skip_while(|line| !line.contains("Named function above nameless code"));
        assert!(table.nth(1).is_some_and(|row| row.contains(" main")), "{output}");
    }
}

#[test]
fn names_that_would_change_no_decision_are_not_asked_for() {
    let Some((folder, _)) = recorded("").filter(|_| crate::support::have(&["python3.11"])) else { return };
    let python = "/usr/bin/python3.11 -c 'for n in range(9_000_000): n * n'";
    for command in ["sh -c './work; true'", python] {
        let said = folder.sh(&format!("$PROF record --no-flame -F 499 --call-graph full -- {command}")).ok().stderr;
        assert!(!said.contains("no name") && !said.contains("nameless"), "{said}");
    }
}

#[test]
fn an_unnamed_function_can_be_annotated() {
    let Some((folder, _)) = recorded(STRIP) else { return };
    let [main, split] = ["main", "split"].map(|function| unnamed(&folder, function));
    assert!(folder.prof(&["annotate", &main]).ok().stdout.contains(&format!("→ {split}")));
}

#[test]
fn a_recording_is_named_afterwards_without_its_binary() {
    let Some((folder, _)) = recorded(STRIP) else { return };
    folder.sh("rm work full; mkdir wrong; cc -O1 -g -Wl,--build-id src/lines.c -o wrong/work").ok();
    assert!(!folder.sh("$PROF fold prof.data --debug-dir wrong").ok().stdout.contains("split"));
    folder.sh("$PROF merge prof.data --debug-dir debug -o named && rm -r debug").ok();
    assert!(folder.sh("$PROF fold named").ok().stdout.contains(WHOLE));
    let report = folder.sh("$PROF report named --by line").ok().stdout;
    assert!(report.contains("split lines.c:9") && !report.contains("missing for work"), "{report}");
}

#[test]
fn debuginfod_names_a_recording_and_serves_its_code() {
    let Some((folder, _)) = recorded(STRIP) else { return };
    let id = folder.sh("readelf -n work | sed -n 's/.*Build ID: //p'").ok().stdout;
    let files = [("debuginfo", "debug/x"), ("executable", "work")]
        .map(|(kind, file)| (format!("/buildid/{}/{kind} ", id.trim()), std::fs::read(folder.path(file)).unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head: String =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let (status, body) =
                files.iter().find(|file| head.contains(&file.0)).map_or((404, &[][..]), |file| (200, &file.1));
            write!(stream, "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())
                .unwrap();
            stream.write_all(body).unwrap();
        }
    });
    let with = |urls: &str, command: &str| {
        folder.sh(&format!("DEBUGINFOD_CACHE_PATH=cache DEBUGINFOD_URLS='{urls}' $PROF {command}"))
    };
    with(&format!("ima:enforcing {url}"), "record --no-flame -o again -- ./work").ok().says("ima:enforcing covers it");
    folder.sh("rm -r work full debug").ok();
    assert!(!with(&format!("ima:enforcing {url}"), "fold prof.data").ok().says("ima:enforcing").stdout.contains(WHOLE));
    assert!(with(&url, "fold prof.data").ok().stdout.contains(WHOLE));
    assert!(with(&url, "annotate split --asm").ok().stdout.contains("the hot line"));
}

#[test]
fn the_advice_for_a_packaged_program_names_its_debug_package() {
    let Some(folder) = crate::support::may_sample().then(Folder::default) else { return };
    if !crate::support::have(&["dpkg"]) {
        return;
    }
    let outcome = folder.sh("head -c 6M /dev/urandom >input; $PROF record --no-flame -F 997 -- gzip input").ok();
    outcome.says("export DEBUGINFOD_URLS=https://debuginfod.").says("apt install gzip-dbgsym");
}
