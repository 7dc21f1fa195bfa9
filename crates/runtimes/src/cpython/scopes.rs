//! The classes and functions that a function lies in, before 3.11, whose code objects have only its own name.
//!
//! They are read from the source file. That may have changed since it was imported, so it counts only if it still has
//! the function on the line that the code object gives.

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use foldhash::HashMap;

use crate::Memory;
use crate::weaver::Function;

const LARGEST_SOURCE: u64 = 4 << 20;
/// The bytes that are kept for one process. One file may take half of them.
const MOST_KEPT: usize = 16 << 20;
/// About what an entry of a table takes, besides its text.
const ENTRY_SIZE: usize = 128;

/// Those of one process, by the bytes of their paths.
#[derive(Default)]
pub(super) struct Sources {
    files: HashMap<Box<[u8]>, Scopes>,
    size: usize,
}

impl Sources {
    /// As 3.11 would spell it. Gives `None` where the function's own name has to do.
    pub(super) fn qualified_name(&mut self, function: &Function<'_>, memory: &dyn Memory) -> Option<String> {
        let file = function.file.filter(|file| file.bytes.starts_with(b"/"))?;
        if !self.files.contains_key(file.bytes) {
            self.add(file.bytes, Scopes::of(&read(Path::new(&file.decode()), memory).unwrap_or_default()));
        }
        let name = function.name.decode();
        let prefix = self.files.get(file.bytes)?.prefix(&name, function.first_line)?;
        Some(format!("{prefix}{name}"))
    }

    /// Scripts come and go, so a full table starts anew. The files that are still in use are read again.
    fn add(&mut self, path: &[u8], scopes: Scopes) {
        let size = ENTRY_SIZE + path.len() + scopes.size;
        if self.size + size > MOST_KEPT {
            *self = Self::default();
        }
        self.size += size;
        self.files.insert(path.into(), scopes);
    }
}

/// No more than the size that the file states, so a path into `/proc` gives nothing.
fn read(path: &Path, memory: &dyn Memory) -> Option<String> {
    let (file, mut bytes) = (memory.open(path)?, Vec::new());
    let size = file.metadata().ok().map(|metadata| metadata.len()).filter(|&size| size <= LARGEST_SOURCE)?;
    file.take(size).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// What is nested in one file. A prefix is such as `Handler.` or `serve.<locals>.`.
#[derive(Default)]
struct Scopes {
    /// By their first line, which is that of any decorator: the name and the prefix.
    definitions: HashMap<u32, (String, String)>,
    /// Those that may hold a lambda or a comprehension, in order, each with its prefix.
    statements: Vec<(RangeInclusive<u32>, String)>,
    /// In bytes. Each entry repeats its prefix, so this can be far more than the source.
    size: usize,
}

/// Python refuses to indent more often.
const DEEPEST: usize = 100;
const LONGEST_PREFIX: usize = 1024;

impl Scopes {
    fn of(source: &str) -> Self {
        let (mut scopes, mut decorated_from) = (Self::default(), None);
        // The indentation of each definition that is open, and the prefix of what is in it.
        let mut open: Vec<(usize, String)> = Vec::new();
        for Statement { lines, code } in statements(source) {
            if scopes.size > MOST_KEPT / 2 {
                break;
            }
            let (indentation, code) = (code.len() - code.trim_start().len(), code.trim());
            open.truncate(open.partition_point(|&(outer, _)| outer < indentation));
            let mut prefix = open.last().map(|(_, prefix)| prefix.clone()).unwrap_or_default();
            let first_line = decorated_from.take().unwrap_or(*lines.start());
            let mut words = code.split(|it: char| it.is_ascii() && !it.is_alphanumeric() && it != '_');
            let mut start = words.clone().filter(|word| !word.is_empty()).skip_while(|&word| word == "async");
            if code.starts_with('@') {
                decorated_from = Some(first_line);
            } else if let (Some(keyword @ ("def" | "class")), Some(name)) = (start.next(), start.next()) {
                let inner = format!("{prefix}{name}{}", if keyword == "def" { ".<locals>." } else { "." });
                if open.len() >= DEEPEST || inner.len() > LONGEST_PREFIX {
                    break;
                }
                scopes.size += ENTRY_SIZE + name.len() + prefix.len();
                scopes.definitions.insert(first_line, (name.to_owned(), prefix.clone()));
                // Its body is on the same line.
                if !code.ends_with(':') {
                    prefix.clone_from(&inner);
                }
                open.push((indentation, inner));
            }
            if words.any(|word| word == "lambda" || word == "for") {
                scopes.size += ENTRY_SIZE + prefix.len();
                scopes.statements.push((lines, prefix));
            }
        }
        scopes
    }

    fn prefix(&self, name: &str, first_line: u32) -> Option<&str> {
        let prefix = match name {
            "<lambda>" | "<listcomp>" | "<setcomp>" | "<dictcomp>" | "<genexpr>" => {
                let index = self.statements.partition_point(|(lines, _)| *lines.end() < first_line);
                &self.statements.get(index).filter(|(lines, _)| lines.contains(&first_line))?.1
            }
            _ => &self.definitions.get(&first_line).filter(|(defined, _)| defined == name)?.1,
        };
        (!prefix.is_empty()).then_some(prefix.as_str())
    }
}

/// A logical line.
struct Statement {
    lines: RangeInclusive<u32>,
    /// Without comments, and without what is in strings.
    code: String,
}

fn statements(source: &str) -> Vec<Statement> {
    let (mut all, mut code, mut rest) = (Vec::new(), String::new(), source.trim_start_matches('\u{feff}'));
    let (mut first_line, mut line, mut brackets) = (1, 1, 0_u32);
    while let Some(next) = rest.chars().next() {
        let size = match next {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => string_size(rest.as_bytes()),
            '\\' => rest.find('\n').map_or(rest.len(), |end| end + 1),
            _ => next.len_utf8(),
        };
        let (token, after) = rest.split_at_checked(size).unwrap_or((rest, ""));
        match next {
            '(' | '[' | '{' => brackets += 1,
            ')' | ']' | '}' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        code.extend((next != '#').then_some(next));
        let last_line = line;
        line += token.bytes().filter(|&byte| byte == b'\n').count() as u32;
        if (next == '\n' && brackets == 0) || after.is_empty() {
            let code = std::mem::take(&mut code);
            all.extend((!code.trim().is_empty()).then_some(Statement { lines: first_line..=last_line, code }));
            first_line = line;
        }
        rest = after;
    }
    all
}

/// With its quotes.
fn string_size(text: &[u8]) -> usize {
    let quotes = &text[..if text.starts_with(&[text[0]; 3]) { 3 } else { 1 }];
    let mut size = quotes.len();
    while size < text.len() && !text[size..].starts_with(quotes) {
        size += if text[size] == b'\\' { 2 } else { 1 };
    }
    size + quotes.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{MOST_KEPT, Scopes, Sources};
    use crate::replay::Exited;
    use crate::text::Text;
    use crate::weaver::Function;

    const SOURCE: &str = r#"class Größe(Base):  # it's (not code
    """\"""
def quoted(): pass
"""
# A comment at the margin.
    @route("/a",
  key=lambda: ')')
    @cached
    async def get(self, order=lambda: 0):
        total = 1 + \
2

        def inner(): return [it for it in ""]
    if DEBUG:
        def dump(self):
            return sorted(
                self, key=lambda it: it)
def main():
    class Local:
        def run(self): ..."#;

    #[test]
    fn a_function_gets_the_scopes_around_it_however_the_file_was_saved() {
        for source in [SOURCE.to_owned(), format!("\u{feff}{}\r\n", SOURCE.replace('\n', "\r\n").replace("    ", "\t"))]
        {
            let scopes = Scopes::of(&source);
            let functions = [("get", 6), ("<lambda>", 7), ("<lambda>", 9), ("inner", 13), ("<listcomp>", 13)];
            let functions = functions.into_iter().chain([("dump", 15), ("<lambda>", 17), ("main", 18), ("run", 20)]);
            let names =
                functions.map(|(name, line)| format!("{}{name}", scopes.prefix(name, line).unwrap_or_default()));
            assert_eq!(
                Vec::from_iter(names).join(" "),
                "Größe.get Größe.<lambda> Größe.<lambda> Größe.get.<locals>.inner \
                 Größe.get.<locals>.inner.<locals>.<listcomp> Größe.dump Größe.dump.<locals>.<lambda> main \
                 main.<locals>.Local.run"
            );
        }
    }

    #[test]
    fn a_file_that_has_changed_gives_none() {
        let scopes = Scopes::of(SOURCE);
        for (name, line) in [("put", 6), ("get", 7), ("quoted", 3), ("<lambda>", 10), ("<listcomp>", 99)] {
            assert_eq!(scopes.prefix(name, line), None, "{name}");
        }
    }

    #[test]
    fn scripts_that_come_and_go_are_not_kept_for_ever() {
        let mut sources = Sources::default();
        for number in 0..2 * MOST_KEPT / 4096 {
            let path = format!("/{number:04095}");
            let function = Function { name: Text::utf8(b"f"), file: Some(Text::utf8(path.as_bytes())), first_line: 1 };
            assert_eq!(sources.qualified_name(&function, &Exited), None);
        }
        assert!((1..=MOST_KEPT / 4096).contains(&sources.files.len()));
    }

    #[test]
    fn a_long_prefix_is_not_repeated_without_bound() {
        let class = "C".repeat(1000);
        let scopes = Scopes::of(&format!("class {class}:\n{}", " lambda:0\n".repeat(2 * MOST_KEPT / 1000)));
        assert_eq!(scopes.prefix("<lambda>", 2), Some(format!("{class}.").as_str()));
        assert!(scopes.statements.iter().map(|(_, prefix)| prefix.len()).sum::<usize>() < MOST_KEPT);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_text_gives_whole_prefixes(source in r#"(def f|class f|[\n '"\\#(:)@é]){0,40}"#, line in 1..5_u32) {
            prop_assert!(Scopes::of(&source).prefix("f", line).is_none_or(|prefix| prefix.ends_with('.')));
        }
    }
}
