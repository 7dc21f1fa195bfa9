//! Debian's JVM, on the processor that the tests of the host cannot try.

use super::case::{Case, record};

/// The JVM runs on, and is sampled seldom: an emulated prof that falls behind can name nothing after an exit.
pub(super) fn on_aarch64() -> Case {
    let arguments = "--no-flame -F 19 --call-graph dwarf,16384 -p java --delay 10s --duration 10s";
    let stack = "JavaMain;…call_stub;Work.main;…forName0;…call_stub;Work$Starter.<clinit>;Work.serve";
    Case {
        packages: &["openjdk-17-jre-headless"],
        files: &["tests/workloads/java/Work.java"],
        setup: &["beside /usr/lib/jvm/java-17-openjdk-arm64/bin/java -cp / Work calls 1000000000"],
        ..record("Java", arguments, stack)
    }
}
