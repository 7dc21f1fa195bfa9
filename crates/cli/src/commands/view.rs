//! `prof view`.

use std::sync::Arc;

use prof_flame::size::View;
use prof_tui::{Selection, Source, Viewer};

use crate::input::{Inputs, Needs, ReadArgs, afford};
use crate::selection::{SelectArgs, Selected};
use crate::signals::Signals;
use crate::viewer::{self, Host};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    viewer::check_terminal("use `prof report` for a table, or `prof flame -o graph.html` for a page")?;
    let input =
        args.read.read_profile(&args.inputs.paths(), Needs { all_events: true, ..Needs::EVERYTHING }, &args.select)?;
    let Selected { mut profile, weight, verdict } = args.select.apply(input)?;
    profile.split_unnamed();
    afford(&profile, &[View::Graph])?;
    let names: Vec<_> = args.inputs.paths().iter().map(|path| path.display().to_string()).collect();
    let names = if names.is_empty() { "prof.data".to_owned() } else { names.join(" ") };
    let title = args.select.describe().map_or(names.clone(), |selected| format!("{selected}: {names}"));
    let source = Source::Recorded(Selection { profile: Arc::new(profile), weight, verdict });
    Host::new(None, Some(args.inputs.paths()), args.read.debug_search()).show(
        Viewer::default(),
        &title,
        source,
        Signals::block().with_quit(),
        || {},
    )
}
