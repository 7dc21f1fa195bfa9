//! Debian's JVM, on the processor that the tests of the host cannot try.

use super::case::{Case, record};

/// The JVM runs on, and is sampled seldom: an emulated prof that falls behind can name nothing after an exit.
pub(super) fn on_aarch64() -> [Case; 2] {
    let stack = "JavaMain;…call_stub;Work.main;…forName0;…call_stub;Work$Starter.<clinit>;Work.serve";
    [("Java", "dwarf,16384"), ("full, Java", "full")].map(|(name, walk)| Case {
        packages: &["openjdk-17-jre-headless"],
        files: &["tests/workloads/java/Work.java"],
        setup: &["beside /usr/lib/jvm/java-17-openjdk-arm64/bin/java -cp / Work calls 1000000000"],
        ..record(name, &format!("--no-flame -F 19 --call-graph {walk} -p java --delay 10s --duration 10s"), stack)
    })
}
