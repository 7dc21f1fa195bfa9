//! `prof list`.

use regex::RegexBuilder;

use crate::{messages, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show only the events whose name or kind holds this; * stands for any text
    pattern: Option<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let pattern = args.pattern.unwrap_or_default();
    let wanted = RegexBuilder::new(&regex::escape(&pattern).replace(r"\*", ".*")).case_insensitive(true).build()?;
    let lists = prof_record::list_events();
    let named = lists.iter().flat_map(|list| list.names.iter().map(|name| (name, list.kind)));
    let shown: Vec<_> = named.filter(|(name, kind)| wanted.is_match(name) || *kind == pattern).collect();
    let width = shown.iter().map(|(name, _)| name.len()).max().unwrap_or(0).min(48);
    output::to_stdout(|out| shown.iter().try_for_each(|(name, kind)| writeln!(out, "{name:width$}  {kind}")))?;

    for list in lists.iter().filter(|list| pattern.is_empty() || shown.is_empty() || list.kind == pattern) {
        if let Some(obstacle) = &list.obstacle {
            messages::note(format_args!("no {} events: {}", list.kind, obstacle.replace('\n', " ")));
        }
    }
    anyhow::ensure!(!shown.is_empty(), "no event that this user can open here matches; try a shorter pattern");
    Ok(())
}
