//! `prof top` and `prof view` in a terminal. The screens themselves are tested in `crates/tui`.

use std::sync::Arc;
use std::time::Duration;

use prof_flame::Verdict;
use prof_flame::select::Filter;
use prof_model::Profile;
use prof_tui::{Host, Selection, Settings, Source, Viewer};
use rustix::process::Signal;

use crate::fixture::*;
use crate::pty::Pty;
use crate::support::Folder;

/// Backspace, since Esc and the key after it could read as one.
const BACK: &str = "\x7f";

#[test]
fn top_finds_a_hot_function_its_caller_and_its_line_and_saves_them() {
    let Some(folder) = with(&[]) else { return };
    folder.sh("cc -g -O1 -fno-omit-frame-pointer $WORKLOADS/record/spin.c -o spin").ok();
    let spin = started(&folder, "./spin");
    let mut top = Pty::start(&folder, &format!("$PROF top -F 499 -p {}", spin.0.id()));
    // A hundred or more, since a busy machine may never draw a count of three digits.
    top.shows(r"last .* (\d,)?\d{3} samples · CPU").shows("▏outer").press("/inner\r").shows(r"\ninner\n.* of all");
    top.press("\r")
        .shows("\n▏inner\n")
        .press("c")
        .shows(r"Called by .*\n *\d+\.\d% outer")
        .shows(r"hottest line \w+\.[ch]:\d+");
    top.press("a")
        .shows(r"\d% +5  FRAME void inner")
        .press(BACK)
        .press("3")
        .shows(&format!(r"\d% +100.0% +{}  spin", spin.0.id()));
    top.press(" ").shows("Paused");
    let shown = top.press("s").shows(r"Wrote prof-.*\.data and prof-.*\.html").screen().replace(',', "");
    top.press("q").exits(0).shows("Wrote prof-");

    let saved = recording(&folder, folder.sh("ls prof-*.data").ok().stdout.trim());
    assert!(matching(&saved, "main;outer;inner").len() * 2 > saved.samples.len());
    assert!(shown.contains(&format!(" {} samples", saved.samples.len())), "{shown}");
    assert!(folder.sh("cat prof-*.html").ok().stdout.contains("<canvas"));
}

#[test]
fn a_command_cannot_tear_the_screen_and_ends_with_the_viewer() {
    let Some(folder) = with(&["spin"]) else { return };
    // No function that could be drawn has these words in its name.
    let noise = r"printf '\033[2Jout\n'; echo grumble >&2; echo graffiti >/dev/tty";
    folder.write("noisy", format!("{noise}; cat; echo $$ >pid; exec ./spin"));
    let mut top = Pty::start(&folder, "$PROF top sh noisy");
    top.shows("▏inner").shows(r"sh noisy \(--call-graph full\)");
    assert!(!top.bytes().contains("grumble") && !top.bytes().contains("graffiti"));
    top.press("5").shows("\nout\ngrumble\n").press("\x03").exits(0).shows("^out\ngrumble\n");
    let status = std::fs::read_to_string(format!("/proc/{}/stat", folder.read("pid").trim()));
    assert!(status.is_err() || status.is_ok_and(|status| status.contains(") Z ")));
}

#[test]
fn the_screen_outlasts_a_command() {
    let Some(folder) = with(&["spin"]) else { return };
    Pty::start(&folder, "$PROF top -F 999 sh -c './spin 100; exit 3'")
        .shows("Ended with status 3")
        .shows("▏inner")
        .press("q")
        .exits(0);
    Pty::start(&folder, "$PROF top ./missing").exits(127).shows("cannot run ./missing");
}

#[test]
fn little_is_written_when_little_changes() {
    let Some(folder) = with(&[]) else { return };
    let mut top = Pty::start(&folder, "$PROF top sleep 60");
    let before = top.resize(300, 80).shows("last 2 s").bytes().len();
    assert!(top.shows(r"last ([4-9]|10) s").bytes().len() - before < 1000);
    top.press("q").exits(0);
}

#[test]
fn view_reads_a_pipe_and_follows_the_mouse_and_the_size() {
    let folder = Folder::default();
    let mut view = Pty::start(&folder, "sh -c \"printf 'main;left 1\\nmain;right 1\\n' | NO_COLOR=1 $PROF view -\"");
    view.shows(r"\[left·{34}\]\[right").press("\x1b[<0;70;5M\x1b[<0;70;5m").shows("\nright\n50.0% of all");
    view.resize(300, 80)
        .shows(r"\[left·{144}\]\[right")
        .resize(30, 5)
        .shows("Too small")
        .resize(80, 24)
        .shows(r"\[left·{34}\]");
    assert!(!view.bytes().contains("8;5;"));
    view.press("q").exits(0);
}

#[test]
fn a_signal_restores_the_terminal() {
    let folder = Folder::default();
    folder.write("folded", "main;work 1\n");
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT] {
        Pty::start(&folder, "$PROF view folded").shows("▏work").signal(signal).exits(0);
    }
}

#[test]
fn without_a_terminal_it_says_what_to_use() {
    let folder = Folder::default();
    folder.sh("$PROF top -- touch ran").exits(1).says("ssh -t").says("prof record");
    folder.sh("$PROF view").exits(1).says("prof report");
    assert!(!folder.path("ran").exists());
}

/// It runs itself again, in a terminal, as a viewer whose job panics.
#[test]
fn a_panic_restores_the_terminal() {
    struct Broken;
    impl Host for Broken {
        fn select(&self, _: Profile, _: &Filter) -> (Profile, Verdict) {
            panic!("on purpose")
        }
        fn save(&self, _: &Selection) -> Result<String, String> {
            unreachable!()
        }
        fn annotate(&self, _: &Selection, _: &str, _: usize) -> Result<String, String> {
            unreachable!()
        }
        fn time_of_day(&self, _: u64) -> String {
            unreachable!()
        }
    }
    if std::env::var_os("IN_TERMINAL").is_none() {
        let test = std::env::current_exe().unwrap();
        let command = format!("env IN_TERMINAL=1 RUST_BACKTRACE=0 {} --nocapture a_panic_restores", test.display());
        assert!(
            Pty::start(&Folder::default(), &command).exits(0).shows("\non purpose\n").bytes().contains("\x1b[?1049h")
        );
        return;
    }
    let viewer = Viewer::default();
    viewer.feed().samples(Profile::default(), true);
    let source = Source::Live { window: Duration::from_secs(1) };
    assert!(viewer.run(Settings { title: String::new(), source, has_colors: true }, Arc::new(Broken)).is_err());
}
