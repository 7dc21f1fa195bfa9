//! Makes a fixture for a runtime's replay tests: `capture WORD COMMAND... >FIXTURE`. It needs root.
//!
//! It writes what the runtime's part of the BPF program copied for the first sample that holds this word. The command
//! gets an empty environment, and no byte of its stack is kept.

use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};

use prof_model::CallGraph;
use prof_record::replay::Capture;
use prof_record::{Options, Target};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, word, program, arguments @ ..] = &arguments[..] else {
        return Err("usage: capture WORD COMMAND...".into());
    };
    let mut options = Options::new(Target::Children);
    options.call_graph = CallGraph::FULL;
    let capture = Capture::of(Command::new(program).args(arguments).env_clear().stdout(Stdio::null()), options)?;
    let has_word = |parts: &Vec<u8>| memchr::memmem::find(parts, word.as_bytes()).is_some();
    let parts = capture.runtime_parts().find(has_word).ok_or("no sample holds that word")?;
    Ok(std::io::stdout().write_all(&parts)?)
}
