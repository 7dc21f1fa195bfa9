//! C++ names, without return type and arguments.
//!
//! cpp_demangle's parser backtracks, so that a symbol of 100 bytes can keep it busy for years, and it cannot be
//! interrupted. It therefore runs on a thread of its own, which is abandoned if it does not answer.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use rustix::process::{Pid, setpriority_process};

use super::Bounded;

/// The default of 96 is too low for real template code.
const MAX_NESTING: u32 = 256;
/// A real symbol takes microseconds.
const PATIENCE: Duration = Duration::from_secs(2);
/// After this many threads are lost, names show only their outline.
const MAX_THREADS: u32 = 2;

struct Demangler {
    thread: Pid,
    symbols: Sender<String>,
    names: Receiver<Option<String>>,
}

/// The current thread, and how many were started.
static DEMANGLER: Mutex<(Option<Demangler>, u32)> = Mutex::new((None, 0));

pub(super) fn demangle(symbol: &str) -> Option<String> {
    match outline(symbol) {
        Some(Outline::Whole(name)) => Some(name),
        Some(Outline::Start(start)) => demangle_on_thread(symbol).or(Some(start + "…")),
        None => demangle_on_thread(symbol),
    }
}

enum Outline {
    Whole(String),
    /// Up to the first template, operator or the like.
    Start(String),
}

/// Reads the plain identifiers that a symbol starts with, which for most functions is all of the name.
fn outline(symbol: &str) -> Option<Outline> {
    let rest = symbol.strip_prefix("_Z")?;
    let nested = rest.strip_prefix('N');
    let mut rest = nested.unwrap_or(rest).trim_start_matches(['K', 'L']);
    let scope = if rest.starts_with("St") { "std::" } else { "" };
    rest = rest.strip_prefix("St").map_or(rest, |rest| rest.trim_start_matches('L'));
    let mut parts = Vec::new();
    while parts.is_empty() || nested.is_some() {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let Ok(length) = rest[..digits].parse() else { break };
        let (part, after) = rest[digits..].split_at_checked(length)?;
        parts.push(if part.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { part });
        rest = after.strip_prefix('L').unwrap_or(after);
    }
    let is_whole = if nested.is_some() { rest.starts_with('E') } else { !rest.starts_with(['I', 'B']) };
    let name = (!parts.is_empty()).then(|| format!("{scope}{}", parts.join("::")))?;
    Some(if is_whole { Outline::Whole(name) } else { Outline::Start(name) })
}

fn demangle_on_thread(symbol: &str) -> Option<String> {
    let (current, started) = &mut *DEMANGLER.lock().ok()?;
    if current.is_none() && *started < MAX_THREADS {
        *started += 1;
        *current = Demangler::start();
    }
    let demangler = current.take()?;
    demangler.symbols.send(symbol.to_owned()).ok()?;
    let Ok(name) = demangler.names.recv_timeout(PATIENCE) else {
        // It spins until prof exits, so let it yield to everything else.
        let _ = setpriority_process(Some(demangler.thread), 19);
        return None;
    };
    *current = Some(demangler);
    name
}

impl Demangler {
    fn start() -> Option<Self> {
        let (id_sender, id) = channel();
        let (symbols, symbol_receiver) = channel::<String>();
        let (name_sender, names) = channel();
        let serve = move || {
            id_sender.send(rustix::thread::gettid()).ok()?;
            symbol_receiver.iter().try_for_each(|symbol| name_sender.send(demangle_fully(&symbol)).ok())
        };
        thread::Builder::new().name("demangle".into()).stack_size(8 << 20).spawn(serve).ok()?;
        Some(Self { thread: id.recv().ok()?, symbols, names })
    }
}

fn demangle_fully(symbol: &str) -> Option<String> {
    let parsed = Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(MAX_NESTING)).ok()?;
    let options = DemangleOptions::new().no_params().no_return_type().recursion_limit(MAX_NESTING);
    let text = Bounded::write(|text| parsed.structured_demangle(text, &options))?;
    // A method's qualifiers stay behind when its arguments go.
    let qualifiers = [" &&", " &", " restrict", " volatile", " const"];
    let name = qualifiers.into_iter().fold(text.as_str(), |name, last| name.strip_suffix(last).unwrap_or(name));
    Some(without_empty_packs(&with_literal_suffixes(name)))
}

/// cpp_demangle writes the comma beside a parameter pack even if the pack is empty.
fn without_empty_packs(name: &str) -> String {
    let mut pieces = name.split(", ");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.filter(|piece| !piece.is_empty()).fold(first, |name, piece| {
        let joint = match piece {
            _ if piece.starts_with('>') && name.ends_with('>') => " ",
            _ if piece.starts_with(['>', ')']) => "",
            _ if name.ends_with(['<', '(']) && !name.ends_with("operator<") && !name.ends_with("operator<<") => "",
            _ => ", ",
        };
        name + joint + piece
    })
}

/// Writes `(unsigned long)4` as `4ul`, like c++filt and perf.
fn with_literal_suffixes(name: &str) -> String {
    let mut name = name.to_owned();
    for (cast, suffix) in [("(unsigned int)", "u"), ("(unsigned long)", "ul"), ("(long)", "l")] {
        let mut pieces = name.split(cast);
        let first = pieces.next().unwrap_or_default().to_owned();
        name = pieces.fold(first, |name, piece| match piece.bytes().take_while(u8::is_ascii_digit).count() {
            0 => name + cast + piece,
            digits => name + &piece[..digits] + suffix + &piece[digits..],
        });
    }
    name
}
