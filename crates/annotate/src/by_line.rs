//! A function's source, with the code that is inlined into it under each call.

use std::collections::BTreeMap;

use prof_model::Call;

use crate::listing::{file_name, stretches};
use crate::sites::Site;
use crate::{Lister, Row, RowKind, Weights};

const CONTEXT: usize = 3;
/// What lies deeper counts for the call at this depth.
const DEEPEST: usize = 64;

/// By function and file.
type Bodies<'a> = BTreeMap<(&'a str, Option<&'a str>), Body<'a>>;

#[derive(Default)]
struct Body<'a> {
    total: f64,
    /// By number. Code that the compiler gave no line has 0.
    lines: BTreeMap<usize, Line<'a>>,
}

#[derive(Default)]
struct Line<'a> {
    weights: Weights,
    inlined: Bodies<'a>,
}

impl<'a> Lister<'a> {
    pub(crate) fn by_line(&mut self, sites: &[Site<'a>]) {
        let mut outermost = Bodies::new();
        for site in sites {
            let (mut bodies, mut calls) = (&mut outermost, self.calls_to_show(site).into_iter().peekable());
            while let Some(call) = calls.next() {
                let body = bodies.entry((call.function, call.file)).or_default();
                body.total += site.weights.total;
                let line = body.lines.entry(call.line.unwrap_or(0) as usize).or_default();
                line.weights +=
                    if calls.peek().is_none() { site.weights } else { Weights { own: 0.0, ..site.weights } };
                bodies = &mut line.inlined;
            }
        }
        self.add_bodies(&outermost, 0);
    }

    /// Beside source that can be read, a library without source is shown only where it is entered.
    fn calls_to_show(&mut self, site: &Site<'a>) -> Vec<Call<'a>> {
        let mut has_source = |call: &Call<'a>| call.file.is_some_and(|file| self.sources.length(file) > 0);
        let mut calls: Vec<Call<'a>> = site.calls(self.profile).take(DEEPEST).collect();
        if calls.first().is_some_and(&mut has_source) {
            let mut caller_has_source = true;
            calls.retain(|call| std::mem::replace(&mut caller_has_source, has_source(call)) || caller_has_source);
        }
        calls
    }

    fn add_bodies(&mut self, bodies: &Bodies<'a>, depth: usize) {
        let mut bodies = Vec::from_iter(bodies);
        bodies.sort_by(|a, b| b.1.total.total_cmp(&a.1.total));
        for (&(function, file), body) in bodies {
            if body.total < self.least {
                break;
            }
            self.annotation.rows.push(match (depth, file) {
                (0, _) => Row::new(RowKind::Heading, file.map_or("no source file", file_name))
                    .weighing(Weights { own: 0.0, total: body.total }),
                (_, Some(file)) => {
                    Row::new(RowKind::Inlined, &format!("{function}, {}", file_name(file))).nested(depth)
                }
                (_, None) => Row::new(RowKind::Inlined, function).nested(depth),
            });
            self.add_lines(body, file, depth);
        }
    }

    fn add_lines(&mut self, body: &Body<'a>, file: Option<&str>, depth: usize) {
        let length = file.map_or(0, |file| self.sources.length(file));
        let context = if depth == 0 && length > 0 { self.options.context.unwrap_or(CONTEXT) } else { 0 };
        let sampled = body.lines.range(1..).map(|(&number, _)| number);
        // Past the end of the file, or of one that is missing, there is no context to show.
        let is_shown = |number: &usize| body.lines.contains_key(number) || (depth == 0 && *number <= length);
        for (index, stretch) in stretches(sampled, context.min(length), 1..length + 1).into_iter().enumerate() {
            if index > 0 && depth == 0 && length > 0 {
                self.annotation.rows.push(Row::new(RowKind::Skipped, ""));
            }
            for number in stretch.filter(is_shown) {
                let text = file.map_or("", |file| self.sources.line(file, number));
                let row = Row::new(RowKind::Line, if depth == 0 { text } else { text.trim_start() });
                self.add_line(row.at(number.to_string()).nested(depth), body.lines.get(&number));
            }
        }
        if let Some(line) = body.lines.get(&0) {
            self.add_line(Row::new(RowKind::Line, "(code that has no line)").nested(depth), Some(line));
        }
    }

    fn add_line(&mut self, row: Row, line: Option<&Line<'a>>) {
        let depth = row.depth;
        self.annotation.rows.push(row.weighing(line.map(|line| line.weights).unwrap_or_default()));
        line.inspect(|line| self.add_bodies(&line.inlined, depth + 1));
    }
}
