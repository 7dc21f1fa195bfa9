//! The graph, with its root at the top, so that it stays where it is when stacks grow deeper.

use prof_flame::outline::shorten;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;

use super::theme::{FAINT, Mark, Theme};
use super::{put, put_right, scrolled};
use crate::app::{App, Target};
use crate::data::Placed;

/// Rows that stay in view around the selected box.
const MARGIN: usize = 3;

pub(super) fn draw(app: &mut App, buffer: &mut Buffer, area: Rect) {
    app.open_past_shared_frames(area);
    let (Some(shown), theme) = (&mut app.shown, Theme { has_colors: app.has_colors }) else { return };
    let (boxes, height) = (&mut shown.boxes, usize::from(area.height));
    let (zoomed, selected) = (boxes.find(&app.place.zoomed), boxes.find(&app.place.selected));
    let (top, cursor) = (boxes[zoomed].depth, boxes[selected].depth);
    let whole_row = |id| vec![Placed { id, columns: 0..area.width }];
    let mut rows: Vec<Vec<Placed>> = boxes.ancestors(zoomed).skip(1).map(whole_row).collect();
    rows.reverse();
    rows.extend(boxes.lay_out(zoomed, selected, area.width, cursor + height));
    let first = scrolled(app.layout.first_depth.max(top.saturating_sub(MARGIN)), cursor, height, MARGIN);
    app.layout.first_depth = first.min(rows.len().saturating_sub(height));
    let goes_deeper = rows.len() > app.layout.first_depth + height;

    let has_waits = shown.snapshot.selection.profile.is_wall_clock();
    let is_present = cursor == app.place.selected.len();
    let way: Vec<_> = boxes.ancestors(selected).collect();
    for (line, mut row) in area.rows().zip(rows.into_iter().skip(app.layout.first_depth)) {
        // One that is too narrow for a column of its own takes a neighbour's.
        row.sort_by_key(|placed| {
            cursor.checked_sub(boxes[placed.id].depth).is_some_and(|above| way[above] == placed.id)
        });
        for Placed { id, columns } in row {
            let mark = match id {
                _ if id == selected && is_present => Mark::Selected,
                _ if shown.matches.has(boxes[id].entry) => Mark::Match,
                _ if boxes[id].depth < top => Mark::Caller,
                _ => Mark::None,
            };
            let cells = Rect { x: line.x + columns.start, width: columns.end - columns.start, ..line };
            let style = theme.of_box(boxes.entry(id), boxes[id].weights, has_waits, mark);
            let [left, fill, right] = match (theme.has_colors, cells.width) {
                (true, _) => ["▏", " ", " "],
                (false, 1) => ["|"; 3],
                (false, _) => ["[", "·", "]"],
            };
            cells.positions().for_each(|cell| _ = buffer[cell].set_symbol(fill).set_style(style));
            buffer[(cells.right() - 1, cells.y)].set_symbol(right);
            let inside = put(buffer, cells, left, style);
            let room = usize::from(inside.width).saturating_sub(usize::from(!theme.has_colors));
            put(buffer, inside, &shorten(&boxes.entry(id).name.text, room), style);
            app.layout.targets.push((cells, Target::Box(id)));
        }
    }
    let hidden = match (app.layout.first_depth > 0, goes_deeper) {
        (true, true) => "callers ↑ deeper ↓",
        (true, false) => "callers ↑",
        (false, true) => "deeper ↓",
        (false, false) => return,
    };
    put_right(buffer, Rect { y: app.layout.body.y - 1, height: 1, ..area }, hidden, FAINT);
}
