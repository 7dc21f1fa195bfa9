use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::io::{self, Read, Write};
use std::ops::{Range, RangeInclusive};
use std::panic::{RefUnwindSafe, UnwindSafe};

use prof_flame::*;
use prof_model::{Profile, Sample, State};
use regex::Regex;

#[rustfmt::skip]
#[allow(clippy::too_many_lines)]
pub(crate) fn api() {
    exactly!(Amount { 0: f64, 1: &str });
    fields!(Finding { problem: String, fix: Option<String> });
    fields!(Verdict { summary: String, findings: Vec<Finding> });
    variants!(Weight { Samples, Period });
    fields!(diff::Change { before: f64, after: f64, points: f64 });
    fields!(diff::Diff { rows: Vec<diff::Row> });
    fields!(diff::Row { name: String, total: diff::Change, own: diff::Change });
    exactly!(html::Page { profile: &Profile, baseline: Option<&Profile>, weight: Weight, verdict: &Verdict, title:
        Option<&str>, subtitle: Option<&str>, reverse: bool, inverted: bool });
    fields!(pprof::Description { period_type: (&str, &str), has_periods: bool, start: Option<u64>, duration: u64,
        comments: Vec<&str> });
    fields!(report::Branch { depth: usize, name: String, own: f64, total: f64 });
    variants!(report::By { Function, Module, Thread, ThreadName, Process });
    fields!(report::Neighbour { name: String, weight: f64 });
    fields!(report::Neighbours { callers: Vec<report::Neighbour>, callees: Vec<report::Neighbour> });
    fields!(report::Row { name: String, id: Option<u32>, module: Option<String>, own: f64, total: f64 });
    variants!(script::Precision { Microseconds, Nanoseconds });
    variants!(select::Criterion { Host, Process, Thread, Cpu, Time, State, Space, Focus, Ignore });
    exactly!(select::Filter { hosts: Vec<String>, processes: Vec<String>, threads: Vec<String>, cpus:
        Vec<RangeInclusive<u32>>, time: Option<Range<u64>>, states: Vec<State>, space: Option<select::Space>, focus:
        Vec<Regex>, ignore: Vec<Regex> });
    variants!(select::FilterError { NotRecorded { 0: select::Criterion }, NothingLeft { 0: select::Criterion } });
    exactly!(select::Simplify { hide: Vec<Regex>, without_inlined: bool, fold_recursion: bool, merge_threads: bool,
        lines: bool });
    only!(select::Space { User, Kernel });
    exactly!(svg::Color { 0: [u8; 3] });
    exactly!(svg::Colors { palette: Option<svg::Palette>, salt: u64, remembered: Option<BTreeMap<String, svg::Color>>
        });
    exactly!(svg::Graph { profile: &Profile, baseline: Option<(&Profile, &diff::Diff)>, weight: Weight, verdict:
        &Verdict });
    only!(svg::MinWidth { Pixels { 0: f64 }, Percent { 0: f64 } });
    fields!(svg::Options { title: Option<String>, subtitle: Option<String>, notes: Option<String>, width: Option<u32>,
        row_height: u32, min_width: svg::MinWidth, font: String, font_size: f64, unit: Option<String>, name_type:
        String, background: svg::Color, reverse: bool, inverted: bool, chart: bool, negate: bool, by_self: bool });
    variants!(svg::Palette { Hot, Kind, Mem, Io, Wakeup, Chain, Java, Js, Perl, Red, Green, Blue, Aqua, Yellow, Purple,
        Orange });
    variants!(text::Error { Io { 0: io::Error }, Empty, OtherKind { 0: &'static str }, NoCounts, NoStacks, NoSuchEvent {
        wanted: String, present: Vec<String> }, LongLine });
    exactly!(text::Options { event: Option<&str>, times: bool, addresses: bool });
    fields!(text::Text { profile: Profile, baseline: Option<Profile>, unreadable: Option<text::Unreadable>,
        other_events: Vec<String> });
    exactly!(tree::Annotations { pid: bool, tid: bool, kernel: bool, jit: bool, addresses: bool });

    calls! {
        Verdict::of(&Profile) -> Verdict;
        Weight::default_for(&Profile) -> Weight;
        Weight::is_known_for(Weight, &Profile) -> bool;
        Weight::of(Weight, &Sample) -> f64;
        Weight::total(Weight, &Profile) -> f64;
        Weight::unit(Weight, &Profile) -> &str;
        diff::Change::is_noise(&diff::Change) -> bool;
        diff::Diff::new(&Profile, &Profile, Weight) -> diff::Diff;
        diff::Diff::without_noise_test(diff::Diff) -> diff::Diff;
        diff::Diff::noise_judged(&diff::Diff) -> bool;
        diff::align(&mut Profile, &mut Profile);
        firefox::write(&mut dyn Write, &Profile, Weight) -> io::Result<()>;
        html::write(&mut dyn Write, &html::Page) -> io::Result<()>;
        pprof::Description::of(&Profile, Weight) -> pprof::Description;
        pprof::encode(&Profile, &[Sample], &pprof::Description) -> Vec<u8>;
        report::callee_tree(&Profile, Weight, f64) -> Vec<report::Branch>;
        report::caller_tree(&Profile, Weight, f64) -> Vec<report::Branch>;
        report::neighbours(&Profile, Weight, &str) -> report::Neighbours;
        report::rows(&Profile, Weight, report::By) -> Vec<report::Row>;
        script::write(&mut dyn Write, &Profile, script::Precision) -> io::Result<()>;
        select::Filter::apply(&select::Filter, &mut Profile) -> Result<bool, select::FilterError>;
        select::Simplify::changes_stacks(&select::Simplify) -> bool;
        select::Simplify::apply(&select::Simplify, &Profile) -> Profile;
        svg::Color::parse(&str) -> Option<svg::Color>;
        svg::write(&mut dyn Write, &svg::Graph, &svg::Options, &mut svg::Colors) -> io::Result<()>;
        text::read(&mut dyn Read, &text::Options) -> Result<text::Text, text::Error>;
        tree::write_folded(&mut dyn Write, &Profile, Weight, &tree::Annotations) -> io::Result<()>;
    }
    opaque!(diff::Diff::grown_above(&diff::Diff, f64) -> impl Iterator<Item = &'a diff::Row>);

    traits!([Amount, Finding, Verdict, Weight, diff::Change, diff::Diff, diff::Row, html::Page, pprof::Description,
        report::Branch, report::By, report::Neighbour, report::Neighbours, report::Row, script::Precision,
        select::Criterion, select::Filter, select::FilterError, select::Simplify, select::Space, svg::Color,
        svg::Colors, svg::Graph, svg::MinWidth, svg::Options, svg::Palette, text::Options, text::Text, text::Unreadable,
        tree::Annotations]: RefUnwindSafe + Send + Sync + Unpin + UnwindSafe);
    traits!([Amount]: Clone + Copy + Debug + Display);
    traits!([Finding]: Clone + Debug + Eq + PartialEq + serde::Serialize);
    traits!([Verdict, diff::Row, report::Branch, report::Neighbour, report::Neighbours, report::Row]: Clone + Debug +
        PartialEq + serde::Serialize);
    traits!([Weight, report::By, script::Precision, select::Criterion, select::Space, svg::Palette]: Clone + Copy +
        Debug + Eq + PartialEq);
    traits!([diff::Change]: Clone + Copy + Debug + PartialEq + serde::Serialize);
    traits!([diff::Diff, pprof::Description]: Clone + Debug);
    traits!([html::Page, svg::Graph]: Clone + Copy + Debug);
    traits!([select::Filter, select::Simplify, svg::Colors, svg::Options]: Clone + Debug + Default);
    traits!([select::FilterError]: Clone + Copy + Debug + Display + Eq + PartialEq + std::error::Error);
    traits!([svg::Color]: Clone + Copy + Debug + Display + Eq + PartialEq);
    traits!([svg::MinWidth]: Clone + Copy + Debug + PartialEq);
    traits!([text::Error]: Send + Sync + Unpin);
    traits!([text::Error]: Debug + Display + From<io::Error> + std::error::Error);
    traits!([text::Options, tree::Annotations]: Clone + Copy + Debug + Default);
    traits!([text::Text]: Debug);
    traits!([text::Unreadable]: Clone + Debug + Default + Display + Eq + PartialEq);
}
