//! The picture of `prof top`.

use std::fmt::Write;
use std::path::Path;

use vt100::{Cell, Color};

use crate::terminal::Terminal;

const SIZE: (u16, u16) = (132, 34);

/// Watches a process for a while, and gives the screen as HTML.
pub(super) fn page(prof: &Path, pid: &str, seconds: f64) -> anyhow::Result<String> {
    let mut top = Terminal::start(prof, &["top", "-F", "999", "--call-graph", "dwarf", "-p", pid], SIZE)?;
    top.watch(seconds)?;
    top.time("jjjjjjjjjj", |_| true)?;
    top.watch(1.0)?;
    let mut page = "<meta charset=utf-8><style>body { margin: 0 } i { display: inline-block; width: 9px; font: inherit }\
        pre { display: inline-block; margin: 0; padding: 14px; font: 15px/18px 'DejaVu Sans Mono'; background: #16181d }\
        </style><pre>"
        .to_owned();
    for row in 0..SIZE.1 {
        for cell in (0..SIZE.0).filter_map(|column| top.emulator.screen().cell(row, column)) {
            let character = cell.contents().chars().next().unwrap_or(' ');
            write!(page, "<i style='{}'>&#{};</i>", style(cell), u32::from(character))?;
        }
        page.push('\n');
    }
    Ok(page)
}

fn style(cell: &Cell) -> String {
    let text = css(cell.fgcolor()).unwrap_or_else(|| if cell.dim() { "#8b909a" } else { "#e4e6ea" }.to_owned());
    let ground = css(cell.bgcolor()).unwrap_or_else(|| "#16181d".to_owned());
    let (text, ground) = if cell.inverse() { (ground, text) } else { (text, ground) };
    format!("color: {text}; background: {ground}; font-weight: {}", if cell.bold() { 700 } else { 400 })
}

/// Of the cube and the greys of the 256 colours, which are all that the viewer uses.
fn css(color: Color) -> Option<String> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [red, green, blue] = match color {
        Color::Idx(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Idx(cube @ 16..) => [(cube - 16) / 36, (cube - 16) / 6 % 6, (cube - 16) % 6].map(level),
        _ => return None,
    };
    Some(format!("rgb({red}, {green}, {blue})"))
}
