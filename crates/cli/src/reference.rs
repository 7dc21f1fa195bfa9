//! Keeps `docs/commands.md` equal to the definition of the command line. `INSTA_UPDATE=always` rewrites it.

use std::path::Path;

use clap::{Arg, Command, CommandFactory};

use crate::Cli;

const INTRODUCTION: &str = "\
# Commands

Generated from the definition of the command line, as `--help`, `prof man` and `prof completions` are. To refresh
it, run `INSTA_UPDATE=always cargo test --bin prof`.

Data goes to stdout and messages to stderr. prof exits with 1 when it fails and with 2 on wrong usage.
[formats.md](formats.md) says what an INPUT may be.
";

/// Groups of flags that several commands share, and that are listed once.
const SHARED: [&str; 5] = ["Target", "Sampling", "Selection", "Graph", "Server"];

fn reference() -> String {
    let mut prof = Cli::command().disable_help_subcommand(true);
    prof.build();
    let mut page = format!("{INTRODUCTION}\n| Command | Job |\n|---|---|\n");
    for command in prof.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_name();
        page += &format!("| [`prof {name}`](#prof-{name}) | {} |\n", escape(&command.get_about().unwrap().to_string()));
    }
    page.extend(prof.get_subcommands().filter(|command| !command.is_hide_set()).map(|command| section(&prof, command)));
    for heading in SHARED {
        page += &format!("\n## {heading} flags\n{}", table(heading, shared_flags(&prof, heading).into_iter()));
    }
    page
}

/// One command may add flags of its own to a group, so the shared ones are those of the command with the fewest.
fn shared_flags<'a>(prof: &'a Command, heading: &'a str) -> Vec<&'a Arg> {
    let groups = prof
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .map(|command| arguments(command, Some(heading)).collect::<Vec<_>>());
    groups.filter(|group| !group.is_empty()).min_by_key(Vec::len).unwrap()
}

fn section(prof: &Command, command: &Command) -> String {
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
    let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
    let about = escape_html(about.trim_end_matches('.'));
    let mut text = format!("\n## prof {}\n\n{about}.\n\n```\n{usage}\n```\n", command.get_name());
    let mut headings = Vec::new();
    for heading in command.get_arguments().map(Arg::get_help_heading) {
        if !headings.contains(&heading) && arguments(command, heading).count() > 0 {
            headings.push(heading);
        }
    }
    for heading in headings {
        let mut own: Vec<&Arg> = arguments(command, heading).collect();
        if let Some(group) = heading.filter(|heading| SHARED.contains(heading)) {
            text += &format!("\nIt takes the [{group} flags](#{}-flags).\n", group.to_lowercase());
            let shared = shared_flags(prof, group);
            own.retain(|flag| shared.iter().all(|shared| shared.get_id() != flag.get_id()));
        }
        if !own.is_empty() {
            text += &table(heading.unwrap_or("Argument"), own.into_iter());
        }
    }
    if let Some(examples) = command.get_after_long_help().or(command.get_after_help()) {
        text += &format!("\n```\n{}\n```\n", examples.to_string().trim_end());
    }
    text
}

fn arguments<'a>(command: &'a Command, heading: Option<&'a str>) -> impl Iterator<Item = &'a Arg> {
    let is_shown = |argument: &&Arg| !argument.is_hide_set() && argument.get_id() != "help";
    command.get_arguments().filter(is_shown).filter(move |argument| argument.get_help_heading() == heading)
}

fn table<'a>(title: &str, arguments: impl Iterator<Item = &'a Arg>) -> String {
    let rows = arguments.map(|argument| {
        let short = argument.get_long().and(argument.get_short()).map_or(String::new(), |short| format!("-{short}, "));
        let mut help = argument.get_long_help().or(argument.get_help()).map(ToString::to_string).unwrap_or_default();
        if argument.get_action().takes_values() {
            let choices = argument.get_possible_values().into_iter().filter(|choice| !choice.is_hide_set());
            let choices: Vec<String> = choices.map(|choice| choice.get_name().to_owned()).collect();
            help.extend((!choices.is_empty()).then(|| format!(" [one of: {}]", choices.join(", "))));
            help.extend(argument.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())));
        }
        format!("| `{short}{}` | {} |\n", argument.to_string().replace('|', "\\|"), escape(help.trim()))
    });
    format!("\n| {title} | Meaning |\n|---|---|\n{}", rows.collect::<String>())
}

fn escape(cell: &str) -> String {
    escape_html(cell).replace('|', "\\|").replace('*', "\\*").replace('$', "\\$").replace('\n', " ")
}

fn escape_html(text: &str) -> String {
    text.replace('<', "&lt;")
}

#[test]
fn the_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/commands.md");
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        std::fs::write(&path, reference()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == reference();
    assert!(is_current, "docs/commands.md is out of date: run `INSTA_UPDATE=always cargo test --bin prof`");
}
