//! An app without a terminal, whose jobs run at once.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use prof_flame::select::Filter;
use prof_flame::{Verdict, Weight, import};
use prof_model::{ModuleKind, Process, Profile, Run, Sample, Symbol, Thread, Unit, Walk};
use ratatui_core::buffer::{Buffer, Cell};
use ratatui_core::layout::Rect;
use ratatui_core::style::Modifier;
use ratatui_crossterm::crossterm::event::{
    Event as Input, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};

use crate::app::{App, Event};
use crate::data::SECOND;
use crate::{Host, Selection, Settings, Source, screen};

/// Each row is `process` or `process/thread`, a stack, and how many samples of 10 ms are spread over these seconds.
pub(super) fn profile(seconds: Range<u64>, rows: &[(&str, &str, u64)]) -> Profile {
    let (mut profile, span) = (Profile::default(), seconds.start * SECOND..seconds.end * SECOND);
    let (module, file) =
        (Some(profile.add_module("/srv/app", &[], ModuleKind::User)), Some(profile.intern("src/app.c")));
    for &(task, frames, count) in rows {
        let (process, thread) = task.split_once('/').unwrap_or((task, task));
        let (pid, name) = (Some(process.bytes().map(u32::from).sum()), profile.intern(process));
        let (process, name) = (profile.add_process(Process { pid, name, host: None }), profile.intern(thread));
        let thread = Some(profile.add_thread(Thread::new(process, pid, name)));
        let stack = frames.split(';').zip(1..).fold(None, |parent, (function, depth)| {
            let (frame, name) = (profile.add_frame(module, None), profile.intern(function));
            profile.name_frame(frame, &[Symbol { file, line: Some(10 * depth), ..Symbol::named(name) }]);
            Some(profile.stack(parent, frame))
        });
        let sample = Sample { thread, stack, period: SECOND / 100, walk: Walk::Whole, ..Sample::default() };
        let time = |number| Some(span.start + (span.end - span.start) * number / count);
        profile.samples.extend((0..count).map(|number| Sample { time: time(number), ..sample }));
    }
    profile.runs.push(Run { event: "cpu-clock".into(), unit: Unit::Nanoseconds, span: Some(span), ..Run::default() });
    profile
}

pub(super) fn server() -> Profile {
    let rows = [
        ("server", "main;parse;skip_space;memcpy", 400),
        ("server", "main;parse", 100),
        ("server", "main;server;write", 100),
        ("server/worker", "work;walk;walk;walk;visit", 200),
        ("server/worker", "work;walk;memcpy", 100),
        ("backup", "main;memcpy", 100),
    ];
    let mut profile = profile(0..10, &rows);
    profile.runs[0].lost = 250;
    profile
}

struct Plain;

impl Host for Plain {
    fn select(&self, mut profile: Profile, filter: &Filter) -> (Profile, Verdict) {
        if filter.apply(&mut profile).is_err() {
            profile.samples.clear();
        }
        let verdict = Verdict::of(&profile);
        (profile, verdict)
    }

    fn save(&self, _: &Selection) -> Result<String, String> {
        Err("There is no disk.".to_owned())
    }

    fn annotate(&self, _: &Selection, function: &str, width: usize) -> Result<String, String> {
        Ok(format!("{function} in {width} columns\n\tindented\x07"))
    }

    fn time_of_day(&self, _: u64) -> String {
        String::new()
    }
}

pub(super) struct Driver {
    pub app: App,
    pub buffer: Buffer,
}

impl Driver {
    fn new(source: Source) -> Self {
        let app = App::new(Settings { title: "title".to_owned(), source, has_colors: false }, Arc::new(Plain));
        let mut driver = Self { app, buffer: Buffer::default() };
        driver.resize(80, 24);
        driver
    }

    pub(super) fn recorded(profile: Profile) -> Self {
        let (weight, verdict) = (Weight::default_for(&profile), Verdict::of(&profile));
        Self::new(Source::Recorded(Selection { profile: Arc::new(profile), weight, verdict }))
    }

    pub(super) fn text(folded: &str) -> Self {
        Self::recorded(import::read(folded.as_bytes(), &import::Options::default()).unwrap().profile)
    }

    pub(super) fn live() -> Self {
        Self::new(Source::Live { window: Duration::from_secs(10) })
    }

    pub(super) fn feed(&mut self, part: Profile, is_complete: bool) -> &mut Self {
        self.handle(Event::Samples { part: Box::new(part), is_complete })
    }

    pub(super) fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.handle(Event::Input(Input::Resize(width, height)))
    }

    /// `⏎` is Enter, `⎋` Esc and `⇲` End.
    pub(super) fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '⏎' => KeyCode::Enter,
                '⎋' => KeyCode::Esc,
                '⇲' => KeyCode::End,
                _ => KeyCode::Char(key),
            };
            self.handle(Event::Input(Input::Key(code.into())));
        }
        self
    }

    pub(super) fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.handle(Event::Input(Input::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })))
    }

    /// On the first place that shows this text.
    pub(super) fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        let (row, before) =
            screen.lines().zip(0..).find_map(|(line, row)| Some((row, line.split_once(text)?.0))).unwrap();
        let column = before.chars().count() as u16;
        self.mouse(MouseEventKind::Down(MouseButton::Left), column, row).mouse(
            MouseEventKind::Up(MouseButton::Left),
            column,
            row,
        )
    }

    fn handle(&mut self, event: Event) -> &mut Self {
        self.app.handle(event);
        for job in self.app.take_jobs() {
            self.app.handle(job());
        }
        self.buffer.reset();
        screen::draw(&mut self.app, &mut self.buffer);
        self
    }

    pub(super) fn selected(&self) -> String {
        self.app.place.selected.iter().map(|name| &*name.text).collect::<Vec<_>>().join(";")
    }

    pub(super) fn screen(&self) -> String {
        self.rows().map(|row| row.iter().map(Cell::symbol).collect::<String>().trim_end().to_owned() + "\n").collect()
    }

    /// The screen without its empty rows, each followed by what stands out in it, in guillemets.
    pub(super) fn picture(&self) -> String {
        let stands_out = |cell: &Cell| cell.modifier.intersects(Modifier::REVERSED | Modifier::UNDERLINED);
        let line = |(row, text): (&[Cell], &str)| {
            let runs = row.split(|cell| !stands_out(cell)).filter(|run| !run.is_empty());
            let marks = runs.map(|run| format!("  «{:.24}»", run.iter().map(Cell::symbol).collect::<String>().trim()));
            format!("{text}{}\n", marks.collect::<String>())
        };
        self.rows().zip(self.screen().lines()).filter(|(_, text)| !text.is_empty()).map(line).collect()
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.buffer.content.chunks(usize::from(self.buffer.area.width.max(1)))
    }
}
