//! `cargo xtask screenshots`: remakes the pictures in `docs/images` from a fresh recording of a redis-server.
//!
//! Put one with symbols first on `PATH`, such as conda-forge's, or the pictures will warn of missing names.

mod terminal;

use std::thread;
use std::time::Duration;

use xshell::{Shell, cmd};

use crate::redis::Redis;

const TITLE: &str = "redis-server under redis-benchmark";
/// In place of the usual caption, which names the host.
const SUBTITLE: &str = "prof record -F 999 --call-graph dwarf -p PID --duration 20s";

pub(crate) fn run(shell: &Shell) -> anyhow::Result<()> {
    let prof = crate::release::binary(shell)?;
    let folder = shell.create_temp_dir()?;
    let [recording, page, graph, top] =
        ["prof.data", "page.html", "graph.svg", "top.html"].map(|name| folder.path().join(name));

    let mut redis = Redis::start()?;
    redis.load("-l -c 1 -P 4 -n 4000 -r 100000 -t set,get,zadd,hset,sadd")?;
    let pid = redis.pid().to_string();
    // A burst of other work gives the timeline something to find.
    let burst = thread::spawn(move || {
        thread::sleep(Duration::from_secs(10));
        for command in ["set", "zadd", "hset"] {
            redis.load(&format!("-l -c 10 -P 12 -r 1000000 -t {command}"))?;
        }
        thread::sleep(Duration::from_secs(3));
        redis.calm();
        anyhow::Ok(redis)
    });
    let (watcher, watched) = (prof.clone(), pid.clone());
    let screen = thread::spawn(move || terminal::page(&watcher, &watched, 18.0));
    cmd!(shell, "{prof} record -F 999 --call-graph dwarf -p {pid} --duration 20s --no-flame -o {recording}").run()?;
    shell.write_file(&top, screen.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)?;
    burst.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;

    for output in [&page, &graph] {
        cmd!(shell, "{prof} flame {recording} --title {TITLE} --subtitle {SUBTITLE} -o {output}").run()?;
    }
    shell.create_dir("docs/images")?;
    Ok(cmd!(shell, "node xtask/src/screenshots/capture.js {page} {graph} {top} docs/images").run()?)
}
