//! PHP's functions among the native ones. Debian's build is stripped.

use crate::fixture::{GENTLY_FULL, Recorded, record, stacks_of_sleeper};
use crate::support::{Folder, have, may_sample, versions};

const START: &str = r"^[^;]+;_start;__libc_start_main;[^;]+;(main;)?\{main\} \(work\.php\)";
const JIT: &str = "-d zend_extension=opcache -d opcache.enable_cli=1 -d opcache.file_update_protection=0 \
                   -d opcache.jit_buffer_size=16M -d opcache.jit";

fn each_version(test: impl Fn(&Folder, &str)) {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    folder.sh("cp $WORKLOADS/php/* .").ok();
    let debian = have(&["php8.2"]).then(|| "php8.2".to_owned());
    debian.into_iter().chain(versions("php")).for_each(|php| test(&folder, &format!("{php} -n")));
}

/// Functions of `work.php` that call each other.
fn calls(functions: &str) -> String {
    functions.split(' ').map(|name| format!(r";Shop\\{} \(work\.php\)", regex::escape(name))).collect()
}

fn line_of(words: &str) -> usize {
    1 + include_str!("../workloads/php/work.php").lines().position(|line| line.contains(words)).unwrap()
}

/// Gives the stacks with their lines. A walk can break in the few instructions by which compiled code is left.
fn record_mixed(folder: &Folder, php: &str) -> String {
    let step = |name: &str| format!("{START}{}", calls(&format!("mixed repeat Handler::{name}")));
    record(folder, "full", &format!("exec {php} work.php mixed"))
        .most(90, ";Shop.Handler::größe .*spin", &format!("{}{}", step("größe"), calls("spin")))
        .most(90, ";hash;.*SHA512", &format!("{};hash;", step("digest")))
        // While the JIT records a trace, the root is marked as missing. PHP's own frames are right even then.
        .all(";hash;.*SHA512", &format!("{};hash;", calls("mixed repeat Handler::digest")))
        .most(90, r"closure.*spin", &format!("{};usort(;.*)?{}", step("rank"), calls("Handler::{closure} spin")))
        .most(90, "search .*;php_pcre_match_impl", &format!("{};.*;pcre2_jit_match", step("search")))
        .most(90, "inner .*spin", &format!("{}{}", step("stream"), calls("outer middle inner spin")))
        .most(90, "on_fiber .*spin", &format!(r"^[^;]+(;zend_fiber_\w+)*{}", calls("on_fiber spin")))
        .none(r"execute_ex.*\(work\.php\)|(digest|search) .*spin|spin .*pcre");
    folder.prof(&["fold", "prof.data", "--lines"]).ok().stdout
}

#[test]
fn php_calls_native_code_which_calls_php_again() {
    each_version(|folder, php| {
        let lines = record_mixed(folder, php);
        assert!(lines.contains(&format!("spin (work.php) work.php:{}", line_of("The hot line"))), "{lines}");
        assert!(lines.contains(&format!("rank (work.php) work.php:{};usort", line_of("usort("))), "{lines}");
    });
}

#[test]
fn compiled_code_is_crossed_and_has_no_line_of_its_own() {
    each_version(|folder, php| {
        for jit in ["tracing", "function"] {
            let lines = record_mixed(folder, &format!("{php} {JIT}={jit}"));
            let caller = format!("größe (work.php) work.php:{};", line_of("return spin(40000);"));
            assert!(lines.contains(&format!(r"{caller}Shop\spin (work.php) ")), "{lines}");
            let lacks_line = |stack: &str| stack.rsplit_once(' ').unwrap().0.ends_with("spin (work.php)");
            assert!(lines.lines().any(lacks_line), "{lines}");
        }
    });
}

#[test]
fn frames_past_the_limit_are_marked() {
    each_version(|folder, php| {
        let marked = format!(r";\[unknown PHP function\]({})+{}", calls("descend"), calls("repeat"));
        Recorded::by(folder, &format!("$PROF record --no-flame {GENTLY_FULL} -- {php} work.php too_deep 0.5"))
            .all(r"spin ", &marked);
    });
}

#[test]
fn each_request_of_a_worker_has_its_own_names() {
    let Some(folder) = (may_sample() && have(&["php8.2", "php-fpm8.2"])).then(Folder::default) else { return };
    // Without opcache, each request puts its functions where the last one had others.
    for name in ["left", "rite"] {
        let body = "for ($round = $total = 0; $round < 300000; $round++) $total += $round % 7;";
        folder.write(&format!("{name}.php"), format!("<?php function {name}() {{ {body} }} {name}();"));
    }
    let pool = "[global]\nerror_log = log\n[www]\nlisten = socket\npm = static\npm.max_children = 2\n";
    folder.write("pool.conf", pool);
    let serve = "php-fpm8.2 -n -F -R -p \"$PWD\" -y pool.conf &\n\
                 php8.2 -n $WORKLOADS/php/client.php socket 300 left.php rite.php; kill $!; wait";
    let right = r"^php-fpm8\.2;_start;.*(\{main\} \(left\.php\);left \(left|\{main\} \(rite\.php\);rite \(rite)\.php\)";
    record(&folder, "full", serve).all(";left ", right).all(";rite ", right);
}

#[test]
fn a_sleeper_shows_the_line_that_waits() {
    each_version(|folder, php| {
        let text = stacks_of_sleeper(folder, &format!("{php} work.php waits")).stdout;
        let waiting = format!("sleep  PHP\n    Shop\\waits (work.php)  line {}\n", line_of("The line that waits"));
        assert!(text.contains(&waiting), "{text}");
    });
}

#[test]
fn the_verdict_says_why_php_has_no_frames() {
    let Some(folder) = (may_sample() && have(&["php8.2"])).then(Folder::default) else { return };
    let work = "-n $WORKLOADS/php/work.php mixed 0.3";
    record(&folder, "fp", &format!("exec php8.2 {work}"))
        .says("of stacks are in PHP")
        .says("prof record --call-graph full ");
    folder.sh("sed 's|Powered-By: PHP/8.2|Powered-By: PHP/8.9|' $(command -v php8.2) >php && chmod +x php").ok();
    record(&folder, "full", &format!("exec ./php {work}"))
        .most(90, "SHA512", "^[^;]+;_start;.*;execute_ex;")
        .says("lack its functions: it is newer than PHP 8.5.");
}
