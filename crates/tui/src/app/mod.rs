//! Where the user is, and what is shown there.

mod calls;
mod graph;
mod input;
mod lists;
mod range;

use std::sync::Arc;

use prof_flame::outline::Name;
use prof_model::Profile;
use ratatui_core::layout::Rect;
use ratatui_crossterm::crossterm::event::Event as Input;

use crate::data::{Boxes, History, Matches, ProcessKey, Query, Snapshot};
use crate::{Host, Settings};
pub(crate) use input::Target;
pub(crate) use lists::{Neighbours, Pane};

pub(crate) enum Event {
    Input(Input),
    Samples {
        part: Box<Profile>,
        is_complete: bool,
    },
    /// Why no more will come.
    Ended(String),
    Analysed(Box<Snapshot>),
    Saved(Result<String, String>),
    Annotated(Name, Result<String, String>),
}

/// Work for another thread.
pub(crate) type Job = Box<dyn FnOnce() -> Event + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    Quit,
    Suspend,
    Repaint,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tab {
    #[default]
    Graph,
    Functions,
    Processes,
    Verdict,
    Output,
    Calls,
}

/// What Esc goes back to. It holds names, not numbers, so it means the same when other samples are shown.
#[derive(Clone, Default)]
pub(crate) struct Place {
    pub tab: Tab,
    pub query: Query,
    pub search: String,
    pub is_reversed: bool,
    /// Paths from the root. The first is the start of the second.
    pub zoomed: Vec<Name>,
    pub selected: Vec<Name>,
    pub function: Option<Name>,
    pub pane: Pane,
    /// The caller or callee, in those panes.
    pub neighbour: Option<Name>,
    /// Without one, the row of all processes.
    pub process: Option<ProcessKey>,
}

/// Text that covers the tab until Esc.
pub(crate) struct Page {
    pub title: String,
    pub text: String,
    /// Source code is cut at the edge, and prose is wrapped.
    pub wraps: bool,
}

pub(crate) struct Shown {
    pub snapshot: Arc<Snapshot>,
    pub boxes: Boxes,
    pub matches: Matches,
    search: String,
    neighbours: Option<(u32, Neighbours)>,
}

/// What the screen keeps from one drawing to the next.
#[derive(Default)]
pub(crate) struct Layout {
    pub body: Rect,
    pub strip: Rect,
    /// The last that holds a cell gets a click on it.
    pub targets: Vec<(Rect, Target)>,
    pub first_depth: usize,
    /// Of the functions, callers, callees and processes.
    pub first_rows: [usize; 4],
    /// Of text. Past the last one, the end stays in view as the text grows.
    pub first_line: usize,
    pub max_first_line: usize,
}

pub(crate) struct App {
    pub title: String,
    pub host: Arc<dyn Host>,
    pub has_colors: bool,
    pub history: History,
    pub paused: Option<History>,
    /// It was paused by choosing a range, and goes on when that is undone.
    is_held_by_range: bool,
    pub ended: Option<String>,
    pub place: Place,
    back: Vec<Place>,
    pub shown: Option<Shown>,
    pub page: Option<Page>,
    pub is_typing: bool,
    pub sorts_by_total: bool,
    /// It stays until the next key.
    pub message: Option<String>,
    pub layout: Layout,
    /// The column of the strip on which the button went down.
    drag: Option<u16>,
    /// The last query, and the version of the history that it was put to.
    asked: Option<(Query, u64)>,
    is_analysing: bool,
    /// A key or a button has been pressed.
    has_moved: bool,
    jobs: Vec<Job>,
}

impl App {
    pub(crate) fn new(Settings { title, source, has_colors }: Settings, host: Arc<dyn Host>) -> Self {
        Self {
            title,
            host,
            has_colors,
            history: History::new(source),
            paused: None,
            is_held_by_range: false,
            ended: None,
            place: Place::default(),
            back: Vec::new(),
            shown: None,
            page: None,
            is_typing: false,
            sorts_by_total: false,
            message: None,
            layout: Layout::default(),
            drag: None,
            asked: None,
            is_analysing: false,
            has_moved: false,
            jobs: Vec::new(),
        }
    }

    pub(crate) fn handle(&mut self, event: Event) -> Option<Request> {
        let mut request = None;
        match event {
            Event::Input(input) => {
                self.has_moved |= input.is_key() || input.is_mouse();
                request = self.input(&input);
            }
            Event::Samples { part, is_complete } => self.history.add(*part, is_complete),
            Event::Ended(reason) => self.ended = Some(reason),
            Event::Analysed(snapshot) => self.show(snapshot.into()),
            Event::Saved(Ok(message)) => self.message = Some(message),
            Event::Saved(Err(text)) => self.open(Page { title: "Not saved".to_owned(), text, wraps: true }),
            // The user may have left its page meanwhile.
            Event::Annotated(function, outcome) => {
                if let Some(page) = self.page.as_mut().filter(|page| page.title == *function.text) {
                    page.wraps = outcome.is_err();
                    page.text = outcome.unwrap_or_else(|error| error);
                }
            }
        }
        if let Some(shown) = &mut self.shown {
            if shown.boxes.is_reversed != self.place.is_reversed {
                shown.boxes = Boxes::new(shown.snapshot.clone(), self.place.is_reversed);
            }
            if shown.search != self.place.search {
                shown.search.clone_from(&self.place.search);
                shown.matches = Matches::of(&shown.snapshot.outline, &shown.search);
            }
        }
        self.pin_function();
        request
    }

    /// One analysis runs at a time, so a slow one is followed by the latest query and not by all those between.
    pub(crate) fn take_jobs(&mut self) -> Vec<Job> {
        let history = self.paused.as_ref().unwrap_or(&self.history);
        let wanted = (self.place.query.clone(), history.version);
        if !self.is_analysing && !history.parts.is_empty() && self.asked.as_ref() != Some(&wanted) {
            let (history, query, host) = (history.clone(), wanted.0.clone(), self.host.clone());
            self.jobs.push(Box::new(move || Event::Analysed(Box::new(Snapshot::of(&history, query, &*host)))));
            (self.asked, self.is_analysing) = (Some(wanted), true);
        }
        std::mem::take(&mut self.jobs)
    }

    /// Whether the figures are still those of another selection.
    pub(crate) fn is_behind(&self) -> bool {
        self.shown.as_ref().is_none_or(|shown| shown.snapshot.query != self.place.query)
    }

    pub(crate) fn tabs(&self) -> Vec<Tab> {
        let output = self.host.has_command().then_some(Tab::Output);
        let calls = self.place.query.calls.as_ref().map(|_| Tab::Calls);
        [Tab::Graph, Tab::Functions, Tab::Processes, Tab::Verdict].into_iter().chain(output).chain(calls).collect()
    }

    fn show(&mut self, snapshot: Arc<Snapshot>) {
        let (boxes, matches) = (Boxes::new(snapshot.clone(), self.place.is_reversed), Matches::default());
        self.shown = Some(Shown { snapshot, boxes, matches, search: String::new(), neighbours: None });
        self.is_analysing = false;
        self.layout.targets.retain(|(_, target)| !matches!(target, Target::Box(_)));
    }

    fn open(&mut self, page: Page) {
        (self.page, self.layout.first_line, self.message) = (Some(page), 0, None);
    }

    /// Comes before each step that Esc undoes.
    fn remember(&mut self) {
        self.back.push(self.place.clone());
    }

    fn go_back(&mut self) {
        if self.page.take().is_none() {
            self.place = self.back.pop().unwrap_or_else(|| Place { tab: Tab::Graph, ..self.place.clone() });
            self.resume_if_no_longer_held();
        }
        self.layout.first_line = 0;
    }

    fn next_event(&mut self) {
        let events = self.history.events();
        let current = events.iter().position(|&event| Some(event) == self.place.query.event.as_deref()).unwrap_or(0);
        if events.len() < 2 {
            return self.message = Some("There is no other event.".to_owned());
        }
        let next = events.get(current + 1).map(|&event| event.to_owned());
        self.remember();
        (self.place.query.event, self.place.query.calls) = (next, None);
        self.place.tab = if self.place.tab == Tab::Calls { Tab::Graph } else { self.place.tab };
    }

    fn save(&mut self) {
        let Some(shown) = &self.shown else { return };
        let (selection, host) = (shown.snapshot.selection.clone(), self.host.clone());
        self.jobs.push(Box::new(move || Event::Saved(host.save(&selection))));
        self.message = Some("Saving…".to_owned());
    }

    fn annotate(&mut self) {
        let Some((function, shown)) = self.current().filter(|name| !name.is_heading).zip(self.shown.as_ref()) else {
            return self.message = Some("Select a function first.".to_owned());
        };
        let (selection, host, width) = (shown.snapshot.selection.clone(), self.host.clone(), self.layout.body.width);
        self.open(Page { title: function.text.to_string(), text: "Reading its source…".to_owned(), wraps: true });
        self.jobs.push(Box::new(move || {
            let outcome = host.annotate(&selection, &function.text, width.into());
            Event::Annotated(function, outcome)
        }));
    }

    /// The function or thread that the cursor is on.
    pub(crate) fn current(&self) -> Option<Name> {
        match (self.place.tab, self.place.pane) {
            (Tab::Graph, _) => self.place.selected.last().cloned(),
            (Tab::Functions, Pane::Functions) => self.place.function.clone(),
            (Tab::Functions, _) => self.place.neighbour.clone(),
            _ => None,
        }
    }
}
