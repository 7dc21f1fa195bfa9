//! What the targets do with a profile once they have read one.

use std::io::sink;

use prof_flame::select::Simplify;
use prof_flame::svg::{self, Colors, Graph};
use prof_flame::tree::{Annotations, write_folded};
use prof_flame::{Verdict, Weight, firefox, html, otlp, pprof, report, script};
use prof_model::Profile;

/// Writes a profile in the output that `choice` picks. Whatever a reader lets through, every writer must take.
pub fn write(profile: &Profile, choice: usize) {
    let (weight, verdict) = (Weight::default_for(profile), &Verdict::of(profile));
    let output = &mut sink();
    match choice % 11 {
        0 => write_folded(output, profile, weight, &Annotations::default()).unwrap(),
        1..=3 => {
            let mut options = svg::Options::default();
            (options.chart, options.reverse) = (choice % 11 == 2, choice % 11 == 3);
            let graph = Graph { profile, baseline: None, weight, verdict };
            svg::write(output, &graph, &options, &mut Colors::default()).unwrap();
        }
        4 => {
            let (baseline, title, subtitle) = (None, None, None);
            let page =
                html::Page { profile, baseline, weight, verdict, title, subtitle, reverse: false, inverted: false };
            html::write(output, &page, |other| (Weight::default_for(other), Verdict::of(other), String::new()))
                .unwrap();
        }
        5 => script::write(output, profile, script::Precision::Nanoseconds).unwrap(),
        6 => firefox::write(output, profile, weight).unwrap(),
        7 => drop(pprof::encode(profile, &profile.samples, &pprof::Description::of(profile, weight))),
        8 => drop(report::rows(profile, weight, report::By::Function)),
        9 => otlp::write(output, profile).unwrap(),
        _ => {
            let mut simplify = Simplify::default();
            (simplify.fold_recursion, simplify.merge_threads, simplify.lines) = (true, true, true);
            report::callee_tree(&simplify.apply(profile), weight, 0.0);
        }
    }
}
