//! Ruby's methods among the native functions. Debian's build is stripped.

use crate::fixture::{GENTLY_FULL, Recorded, record, stacks_of_sleeper};
use crate::support::{Folder, have, may_sample, versions};

/// `send` has no frame.
const START: &str = r"^[^;]+;_start;__libc_start_main;[^;]+;[^;]+;<main> \(work\.rb\)";

fn each_version(test: impl Fn(&Folder, &str)) {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    folder.sh("cp $WORKLOADS/ruby/work.rb .").ok();
    let debian = have(&["ruby3.1"]).then(|| "ruby3.1".to_owned());
    debian.into_iter().chain(versions("ruby")).for_each(|ruby| test(&folder, &format!("{ruby} --disable-gems")));
}

/// Methods and blocks of `work.rb` that call each other.
fn calls(names: &[&str]) -> String {
    names.iter().map(|name| format!(r";{} \(work\.rb\)", regex::escape(name))).collect()
}

fn line_of(words: &str) -> usize {
    1 + include_str!("../workloads/ruby/work.rb").lines().position(|line| line.contains(words)).unwrap()
}

/// Gives the stacks with their lines. A walk can break in the few instructions by which compiled code is entered.
fn record_mixed(folder: &Folder, ruby: &str) -> String {
    // The names of classes are out of reach in 3.2.
    let method = |class: &str, name: &str| format!("{}{name}", if ruby.contains("3.2") { "" } else { class });
    let caller = format!("{START}{}", calls(&["mixed", "repeat", "block in mixed"]));
    let step = |class, name| format!("{caller}{}", calls(&[&method(class, name)]));
    let (spin, in_block) = (calls(&["spin"]), calls(&["block in rank", "spin"]));
    let (power, sort) = (method("Integer#", "pow"), method("Enumerable#", "sort_by"));
    record(folder, "full", &format!("exec {ruby} work.rb mixed"))
        .most(90, "build .*;spin ", &format!("{}{spin}", step("Shop::Handler.", "build")))
        .most(90, "größe .*;spin ", &format!("{}{spin}", step("Shop::Handler#", "größe")))
        .most(90, "power .*;__gmp", &format!("{};{power};", step("Shop::Handler#", "power")))
        .most(90, "rank .*;spin ", &format!("{};{sort}(;.*)?{in_block}", step("Shop::Handler#", "rank")))
        .none(r"rb_vm_exec.*\(work\.rb\)|power .*;spin ");
    let lines = folder.prof(&["fold", "prof.data", "--lines"]).ok().stdout;
    assert!(lines.contains("long (long.rb) long.rb:303;spin (work.rb)"), "{lines}");
    lines
}

#[test]
fn ruby_calls_native_code_which_calls_ruby_again() {
    each_version(|folder, ruby| {
        let lines = record_mixed(folder, ruby);
        assert!(lines.contains(&format!("spin (work.rb) work.rb:{}", line_of("The hot line"))), "{lines}");
    });
}

#[test]
fn compiled_code_is_crossed_and_has_no_line_of_its_own() {
    each_version(|folder, ruby| {
        // conda-forge builds 3.2 without it.
        if folder.sh(&format!("{ruby} --yjit -v")).stdout.contains("+YJIT") {
            let lines = record_mixed(folder, &format!("{ruby} --yjit"));
            let lacks_line = |stack: &str| stack.rsplit_once(' ').unwrap().0.ends_with("spin (work.rb)");
            assert!(lines.lines().any(lacks_line), "{lines}");
        }
    });
}

#[test]
fn threads_fibers_and_forked_workers_have_whole_stacks_of_their_own() {
    each_version(|folder, ruby| {
        let tail = |name: &str| calls(&["block in family", name, "repeat", &format!("block in {name}"), "spin"]);
        record(folder, "full", &format!("exec {ruby} work.rb family"))
            .all("on_thread .*;spin ", &format!(r"^[^;]+(;\w+|;\[libc[^;]+)+{}", tail("on_thread")))
            .all("on_fiber .*;spin ", &format!(r"^[^;]+(;\w+)*{}", tail("on_fiber")))
            .all(
                "in_child .*;spin ",
                &format!("{START}{};(Kernel#)?fork(;.*)?{}", calls(&["family"]), tail("in_child")),
            );
    });
}

#[test]
fn frames_past_the_limit_are_marked() {
    each_version(|folder, ruby| {
        let marked = format!(r";\[unknown Ruby function\]({})+{}", calls(&["descend"]), calls(&["repeat"]));
        Recorded::by(folder, &format!("$PROF record --no-flame {GENTLY_FULL} -- {ruby} work.rb too_deep 0.5"))
            .all(";spin ", &marked);
    });
}

#[test]
fn a_sleeper_shows_the_line_that_waits() {
    each_version(|folder, ruby| {
        let text = stacks_of_sleeper(folder, &format!("{ruby} work.rb waits")).stdout;
        let waiting = format!("sleep  Ruby\n    waits (work.rb)  line {}\n", line_of("The line that waits"));
        assert!(text.contains(&waiting), "{text}");
    });
}

#[test]
fn the_verdict_says_why_ruby_has_no_frames() {
    let Some(folder) = (may_sample() && have(&["ruby3.1"])).then(Folder::default) else { return };
    record(&folder, "fp", "exec ruby3.1 --disable-gems $WORKLOADS/ruby/work.rb mixed 0.2")
        .says("of stacks are in Ruby")
        .says("prof record --call-graph full ");
}
