//! `prof man`: one page for prof and all its subcommands.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;

use crate::{Cli, output};

const EXIT_STATUS: &str = "\
.SH \"EXIT STATUS\"
0 on success, 1 when prof fails, 2 on wrong usage, and 3 when \\fBprof diff \\-\\-fail\\-above\\fR finds growth.
";

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> anyhow::Result<()> {
    output::to_stdout(write_page)
}

fn write_page(output: &mut dyn Write) -> io::Result<()> {
    let mut prof = Cli::command().disable_help_subcommand(true);
    prof.build();
    let page = Man::new(prof.clone());
    page.render_title(output)?;
    page.render_name_section(output)?;
    page.render_synopsis_section(output)?;
    page.render_options_section(output)?;
    for command in prof.get_subcommands().filter(|command| !command.is_hide_set()) {
        writeln!(output, ".SH \"PROF {}\"", command.get_name().to_uppercase())?;
        let (page, mut sections) = (Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut sections)?;
        page.render_description_section(&mut sections)?;
        page.render_options_section(&mut sections)?;
        output.write_all(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").as_bytes())?;
    }
    output.write_all(EXIT_STATUS.as_bytes())
}
