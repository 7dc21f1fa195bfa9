//! Finds the bodies of a script's classes. V8 keeps no link from a method to its class, so only the source tells.
//!
//! This matches brackets, and passes over comments, strings, templates and regular expressions. Without a parser, a
//! slash can be misread. The brackets then fail to match, and the script gets no classes at all.

use std::iter::Peekable;

/// V8's own parser gives up sooner.
const DEEPEST_NESTING: usize = 10_000;
const LONGEST_NAME: usize = 256;

#[derive(Default)]
pub(super) struct Classes {
    names: Vec<Box<str>>,
    /// From each position on, the source is directly inside the body of this one of `names`, or of none.
    changes: Vec<(u32, Option<u32>)>,
}

impl Classes {
    /// It is given UTF-16 units, and may stop before their end.
    pub(super) fn of(source: impl Iterator<Item = u16>) -> Option<Self> {
        let characters = source.map(|unit| char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER));
        let (word, assigned, open, heads, classes) = Default::default();
        let (rest, previous) = (characters.peekable(), Token::Operator);
        Scanner { rest, position: 0, previous, word, assigned, open, heads, classes }.run()
    }

    /// The class that has a member at this position. What is inside a member has none.
    pub(super) fn at(&self, position: u32) -> Option<&str> {
        let passed = self.changes.partition_point(|&(from, _)| from <= position);
        Some(self.names.get(self.changes.get(passed.checked_sub(1)?)?.1? as usize)?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    /// An expression may follow, so a slash begins a regular expression.
    Operator,
    Operand,
    Variable,
    Dot,
    /// `=` after a variable.
    Assignment,
    /// A keyword such as `if`, after whose parentheses a statement begins.
    Control,
    /// The keyword.
    Class {
        is_assigned: bool,
    },
}

#[derive(Clone, Copy)]
enum Bracket {
    Round {
        is_condition: bool,
    },
    Square,
    /// It has a name if it is the body of a class that has one.
    Curly(Option<u32>),
    /// `${` in a template.
    Substitution,
}

struct Scanner<I: Iterator<Item = char>> {
    rest: Peekable<I>,
    /// Of the next character.
    position: u32,
    previous: Token,
    word: String,
    /// The variable before the last assignment, which names a class that has no name of its own.
    assigned: String,
    open: Vec<Bracket>,
    /// Classes whose bodies have not begun: how many brackets were open, and the name.
    heads: Vec<(usize, Option<u32>)>,
    classes: Classes,
}

impl<I: Iterator<Item = char>> Scanner<I> {
    fn run(mut self) -> Option<Classes> {
        while let Some(character) = self.next() {
            self.previous = match character {
                _ if is_space(character) => continue,
                '#' if self.position == 1 && self.take('!') => self.skip_line(),
                '/' if self.take('/') => self.skip_line(),
                '/' if self.take('*') => self.skip_comment()?,
                '/' if matches!(self.previous, Token::Operator | Token::Assignment) => self.skip_quoted('/')?,
                '"' | '\'' => self.skip_quoted(character)?,
                '`' => self.skip_template()?,
                '(' => self.enter(Bracket::Round { is_condition: self.previous == Token::Control })?,
                '[' => self.enter(Bracket::Square)?,
                '{' => self.enter_curly()?,
                ')' | ']' | '}' => self.leave(character)?,
                '.' if self.take('.') => {
                    self.take('.');
                    Token::Operator
                }
                '.' => Token::Dot,
                '+' | '-' if self.take(character) => self.previous,
                '=' if self.previous == Token::Variable => {
                    std::mem::swap(&mut self.assigned, &mut self.word);
                    Token::Assignment
                }
                _ if is_in_word(character) => self.read_word(character),
                _ => Token::Operator,
            };
        }
        self.open.is_empty().then_some(self.classes)
    }

    fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    fn next_if(&mut self, is_wanted: impl FnOnce(char) -> bool) -> Option<char> {
        let character = self.rest.next_if(|&character| is_wanted(character))?;
        self.position = self.position.saturating_add(1);
        Some(character)
    }

    fn take(&mut self, wanted: char) -> bool {
        self.next_if(|character| character == wanted).is_some()
    }

    fn skip_line(&mut self) -> Token {
        while self.next_if(|character| !matches!(character, '\n' | '\r' | '\u{2028}' | '\u{2029}')).is_some() {}
        self.previous
    }

    fn skip_comment(&mut self) -> Option<Token> {
        while self.next()? != '*' || !self.take('/') {}
        Some(self.previous)
    }

    /// A string, or a regular expression, in whose sets a slash ends nothing.
    fn skip_quoted(&mut self, quote: char) -> Option<Token> {
        let mut is_in_set = false;
        loop {
            match self.next()? {
                '\\' => _ = self.next()? == '\r' && self.take('\n'),
                '\n' | '\r' => return None,
                bracket @ ('[' | ']') if quote == '/' => is_in_set = bracket == '[',
                character if character == quote && !is_in_set => return Some(Token::Operand),
                _ => {}
            }
        }
    }

    fn skip_template(&mut self) -> Option<Token> {
        loop {
            match self.next()? {
                '\\' => _ = self.next(),
                '`' => return Some(Token::Operand),
                '$' if self.take('{') => return self.enter(Bracket::Substitution),
                _ => {}
            }
        }
    }

    fn read_word(&mut self, first: char) -> Token {
        self.word.clear();
        self.word.push(first);
        while let Some(character) = self.next_if(is_in_word) {
            self.word.extend((self.word.len() <= LONGEST_NAME).then_some(character));
        }
        match (self.previous, self.word.as_str()) {
            (Token::Dot, _) => Token::Operand,
            (Token::Class { is_assigned }, "extends") => self.begin_class(is_assigned.then(|| self.assigned.clone())),
            (Token::Class { .. }, name) => self.begin_class(Some(name.to_owned())),
            (previous, "class") => Token::Class { is_assigned: previous == Token::Assignment },
            (_, "if" | "while" | "for" | "with") | (Token::Control, "await") => Token::Control,
            (_, "return" | "typeof" | "case" | "in" | "of" | "instanceof" | "else" | "do" | "default")
            | (_, "void" | "delete" | "throw" | "new" | "yield" | "await") => Token::Operator,
            _ => Token::Variable,
        }
    }

    fn begin_class(&mut self, name: Option<String>) -> Token {
        let is_plain =
            |name: &String| name.len() <= LONGEST_NAME && !name.contains(['\\', char::REPLACEMENT_CHARACTER]);
        let (name, names) = (name.filter(is_plain), &mut self.classes.names);
        self.heads.push((self.open.len(), name.is_some().then_some(names.len() as u32)));
        names.extend(name.map(Box::from));
        Token::Operand
    }

    fn enter_curly(&mut self) -> Option<Token> {
        if let Token::Class { is_assigned } = self.previous {
            self.begin_class(is_assigned.then(|| self.assigned.clone()));
        }
        let head = self.heads.pop_if(|&mut (depth, _)| depth == self.open.len());
        self.enter(Bracket::Curly(head.and_then(|(_, name)| name)))
    }

    fn enter(&mut self, bracket: Bracket) -> Option<Token> {
        self.open.push(bracket);
        self.note_change();
        (self.open.len() + self.heads.len() <= DEEPEST_NESTING).then_some(Token::Operator)
    }

    fn leave(&mut self, closing: char) -> Option<Token> {
        let bracket = self.open.pop()?;
        // As in `import { class as name }`, the word can stand where no class does.
        while self.heads.pop_if(|&mut (depth, _)| depth > self.open.len()).is_some() {}
        self.note_change();
        match (bracket, closing) {
            (Bracket::Round { is_condition: true }, ')') | (Bracket::Curly(_), '}') => Some(Token::Operator),
            (Bracket::Round { .. }, ')') | (Bracket::Square, ']') => Some(Token::Operand),
            (Bracket::Substitution, '}') => self.skip_template(),
            _ => None,
        }
    }

    fn note_change(&mut self) {
        let class = if let Some(&Bracket::Curly(class)) = self.open.last() { class } else { None };
        if self.classes.changes.last().and_then(|&(_, last)| last) != class {
            self.classes.changes.push((self.position, class));
        }
    }
}

fn is_space(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character, '_' | '$' | '#' | '\\')
        || (!character.is_ascii() && !is_space(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The class of each function whose parameters are written `(_)`.
    fn classes_in(source: &str) -> Option<String> {
        let classes = Classes::of(source.encode_utf16())?;
        let starts = source.match_indices("(_)").map(|(at, _)| source[..at].encode_utf16().count() as u32);
        Some(Vec::from_iter(starts.map(|start| classes.at(start).unwrap_or("-"))).join(" "))
    }

    #[test]
    fn a_member_has_its_class_and_what_is_inside_it_has_none() {
        let cases = [
            ("class A { m(_) { function f(_) {} } static n(_) {} f = (_) => 1 } function g(_) {}", "A - A A -"),
            ("class A { m(f = (_) => 1) { return { n(_) {} } } o = { p(_) {} } }", "- - -"),
            ("class A extends mix({ m(_) {} }, class B { m(_) {} }) { m(_) {} }", "- B A"),
            ("class A { m() { return class { m(_) {} } } n(_) {} }", "- A"),
            ("var A = class { m(_) {} }, B = class extends A { m(_) {} }, C = class D { m(_) {} }", "A B D"),
            ("module.exports = class { m(_) {} }; a == class { m(_) {} }; a => class { m(_) {} }", "- - -"),
            ("a.class\nb = { class: 1, m(_) {} }; c = { class() { function f(_) {} } }", "- -"),
            ("import { class as x } from 'y'; f({ m(_) {} })", "-"),
            ("#!/bin/it's\r\n/* 😀 class B { */ class Größe { // }\r\n m(_) {} }", "Größe"),
        ];
        cases
            .iter()
            .for_each(|(source, classes)| assert_eq!(classes_in(source).as_deref(), Some(*classes), "{source}"));
    }

    #[test]
    fn brackets_in_literals_do_not_count() {
        let bodies = [
            r#"'}\'' + "class B {\"""#,
            "`}${ { a: `{${1}` }.a }\\``",
            r"return /[/}]\/{/g",
            r"if (a) /}/.test(b); else {} /'/.test(b)",
            "a++ / (b) / c[0] / d.in / 1. / (2)",
            "f(.../}/.exec(a))",
        ];
        for body in bodies {
            assert_eq!(
                classes_in(&format!("class A {{ m() {{ {body} }} n(_) {{}} }}")).as_deref(),
                Some("A"),
                "{body}"
            );
        }
    }

    #[test]
    fn a_source_that_was_misread_has_no_classes() {
        for source in ["class A { m(_) { a = {} / (1 / 2) } }", "class A { m(_) {}", "class A { m(_) {} } '\n'"] {
            assert_eq!(classes_in(source), None, "{source}");
        }
    }
}
