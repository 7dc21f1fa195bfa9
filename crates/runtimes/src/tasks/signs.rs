//! Tells from the outside that a process has tasks, for the kinds that no scheduler of prof's lists.

use super::TaskKind;

/// What was seen of a process.
#[derive(Default)]
pub struct Signs<'a> {
    /// Without their folders.
    pub files: Vec<&'a str>,
    pub threads: Vec<&'a str>,
    /// Those on the stacks of its threads.
    pub functions: Vec<&'a str>,
}

/// Each is how a name begins.
enum Sign {
    File(&'static str),
    Thread(&'static str),
    Function(&'static str),
}

const KINDS: &[(TaskKind, &[Sign])] = {
    use Sign::{File, Function, Thread};
    &[
        (TaskKind::Asyncio, &[Function("BaseEventLoop.run_"), Function("run_forever (base_events.py)")]),
        (TaskKind::Greenlet, &[File("_greenlet.")]),
        (TaskKind::Promise, &[Function("node::SpinEventLoop"), Function("node::NodeMainInstance::Run")]),
        (
            TaskKind::RubyFiber,
            &[File("IO_Event."), Function("Async::"), Function("rb_fiber_"), Function("fiber_entry")],
        ),
        (TaskKind::PhpFiber, &[File("swoole."), File("openswoole."), Function("Revolt\\"), Function("zend_fiber_")]),
        (TaskKind::Tokio, &[Thread("tokio-runtime-w"), Thread("tokio-rt-worker"), Function("tokio::runtime::")]),
        (TaskKind::ErlangProcess, &[File("beam.smp")]),
    ]
};

impl Signs<'_> {
    pub fn kinds(&self) -> impl Iterator<Item = TaskKind> {
        let is_seen = |sign: &Sign| {
            let (names, start) = match *sign {
                Sign::File(start) => (&self.files, start),
                Sign::Thread(start) => (&self.threads, start),
                Sign::Function(start) => (&self.functions, start),
            };
            names.iter().any(|name| name.starts_with(start))
        };
        KINDS.iter().filter(move |(_, signs)| signs.iter().any(is_seen)).map(|&(kind, _)| kind)
    }
}
