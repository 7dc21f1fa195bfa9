//! What each key and click does.

use prof_flame::outline::Name;
use ratatui_core::layout::Position;
use ratatui_crossterm::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};

use super::{App, Page, Pane, Request, Tab};
use crate::data::{BoxId, ProcessKey};

/// It fits a screen of 80 by 24.
const KEYS: &str = "\
Arrows, hjkl  Move. In the functions, left and right go to callers and callees
PgUp, PgDn    Move by half a screen
Home, End     To the root, and to where most samples end. Also g and G
Enter         Zoom into a box; go to a function; show only a process
Esc           Go back. Also Backspace
Tab, 1 to 5   Graph, functions, processes, verdict, a command's output
/             Search for text, or for a /pattern/. n and N go through matches
Space         Pause, and go on
[ ]  - +      Choose an earlier or a later time, a shorter or a longer one
r             Reverse the graph, so that leaves come first
c, a          Show the function's callers and callees; annotate its source
d             Show how long the function's calls took, and choose some of them
i             Show the whole name and its callers
o             Sort the functions by self or by total
e             Show the next event
s             Save the selection as a recording and an HTML page
q, Ctrl-C     Leave
Mouse         Click to select, again to zoom, right to go back. Drag on the
              strip for a time. With Shift the terminal selects text";

/// What a click can hit.
#[derive(Clone)]
pub(crate) enum Target {
    Tab(Tab),
    Strip,
    Box(BoxId),
    Row(Pane, Name),
    Process(Option<ProcessKey>),
    Bin(usize),
}

impl App {
    pub(super) fn input(&mut self, event: &Event) -> Option<Request> {
        match *event {
            Event::Key(KeyEvent { code, modifiers, .. }) => {
                self.message = None;
                match (code, modifiers.contains(KeyModifiers::CONTROL)) {
                    (KeyCode::Char('c'), true) => return Some(Request::Quit),
                    (KeyCode::Char('z'), true) => return Some(Request::Suspend),
                    (KeyCode::Char('l'), true) => return Some(Request::Repaint),
                    (KeyCode::Char('h'), true) => return self.input(&Event::Key(KeyCode::Backspace.into())),
                    (KeyCode::Char('u'), true) if self.is_typing => self.place.search.clear(),
                    (KeyCode::Char(_), true) => {}
                    // Over a slow link, Esc and the key after it arrive as one.
                    _ if modifiers.contains(KeyModifiers::ALT) => {
                        self.input(&Event::Key(KeyCode::Esc.into()));
                        return self.input(&Event::Key(code.into()));
                    }
                    _ if self.is_typing => self.type_search(code),
                    (KeyCode::Char('q'), _) => return Some(Request::Quit),
                    _ => self.key(code),
                }
            }
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => {}
        }
        None
    }

    fn key(&mut self, code: KeyCode) {
        let screen = self.layout.body.height.max(2) as isize / 2;
        match code {
            KeyCode::Up | KeyCode::Char('k') => self.move_down(-1),
            KeyCode::Down | KeyCode::Char('j') => self.move_down(1),
            KeyCode::PageUp => self.move_down(-screen),
            KeyCode::PageDown => self.move_down(screen),
            KeyCode::Home | KeyCode::Char('g') => self.move_down(isize::MIN),
            KeyCode::End | KeyCode::Char('G') if self.is_on(Tab::Graph) => self.move_to_the_hottest_end(),
            KeyCode::End | KeyCode::Char('G') => self.move_down(isize::MAX),
            KeyCode::Left | KeyCode::Char('h') => self.move_right(-1),
            KeyCode::Right | KeyCode::Char('l') => self.move_right(1),
            KeyCode::Esc | KeyCode::Backspace => self.go_back(),
            KeyCode::Char('?') => self.open(Page { title: "Keys".to_owned(), text: KEYS.to_owned(), wraps: false }),
            KeyCode::Char(' ') => self.toggle_pause(),
            KeyCode::Char('s') => self.save(),
            // The rest act on what a page covers.
            _ => {
                if self.page.take().is_none() || code != KeyCode::Enter {
                    self.act(code);
                }
            }
        }
    }

    fn act(&mut self, code: KeyCode) {
        let (tabs, tab) = (self.tabs(), self.place.tab);
        let position = tabs.iter().position(|&it| it == tab).unwrap_or(0);
        match code {
            KeyCode::Enter if tab == Tab::Graph => self.zoom(),
            KeyCode::Enter if tab == Tab::Functions => self.enter_row(),
            KeyCode::Enter if tab == Tab::Processes => self.enter_process(),
            KeyCode::Enter if tab == Tab::Calls => self.enter_calls(),
            KeyCode::Tab => self.switch_to(tabs[(position + 1) % tabs.len()]),
            KeyCode::BackTab => self.switch_to(tabs[(position + tabs.len() - 1) % tabs.len()]),
            KeyCode::Char(digit @ '1'..='9') => {
                tabs.get(digit as usize - '1' as usize).iter().for_each(|&&tab| self.switch_to(tab))
            }
            KeyCode::Char('/') => {
                self.remember();
                (self.is_typing, self.place.search) = (true, String::new());
                self.place.tab = if tab == Tab::Functions { tab } else { Tab::Graph };
            }
            KeyCode::Char(key @ ('n' | 'N')) if tab == Tab::Graph => self.select_match(if key == 'n' { 1 } else { -1 }),
            KeyCode::Char(key @ ('n' | 'N')) => self.move_down(if key == 'n' { 1 } else { -1 }),
            KeyCode::Char(key @ ('[' | ']')) => self.move_range(key == ']'),
            KeyCode::Char(key @ ('-' | '+' | '=')) => self.resize_range(key != '-'),
            KeyCode::Char('e') => self.next_event(),
            KeyCode::Char('r') => self.reverse(),
            KeyCode::Char('c') => self.show_callers(),
            KeyCode::Char('a') => self.annotate(),
            KeyCode::Char('d') => self.show_calls(),
            KeyCode::Char('i') => self.show_whole_name(),
            KeyCode::Char('o') => self.sorts_by_total ^= true,
            _ => {}
        }
    }

    fn type_search(&mut self, code: KeyCode) {
        match code {
            KeyCode::Char(character) => self.place.search.push(character),
            KeyCode::Backspace => _ = self.place.search.pop(),
            KeyCode::Enter if !self.place.search.is_empty() => {
                self.is_typing = false;
                if self.place.tab == Tab::Graph {
                    self.select_match(0);
                }
                return;
            }
            KeyCode::Enter | KeyCode::Esc => {
                self.is_typing = false;
                return self.go_back();
            }
            _ => return,
        }
        self.place.function = None;
    }

    fn mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) {
        let hit = self.layout.targets.iter().rfind(|(area, _)| area.contains(Position::new(column, row)));
        match (kind, hit.map(|(_, target)| target.clone())) {
            (MouseEventKind::ScrollUp, _) => self.move_down(-1),
            (MouseEventKind::ScrollDown, _) => self.move_down(1),
            (MouseEventKind::Down(MouseButton::Right), _) => self.go_back(),
            (MouseEventKind::Down(MouseButton::Left), Some(target)) => {
                (self.is_typing, self.message) = (false, None);
                self.click(target, column);
            }
            (MouseEventKind::Drag(MouseButton::Left), _) => {
                self.drag.into_iter().for_each(|from| self.drag_range(from, column))
            }
            (MouseEventKind::Up(_), _) => self.drag = None,
            _ => {}
        }
    }

    fn click(&mut self, target: Target, column: u16) {
        match target {
            Target::Tab(tab) => self.switch_to(tab),
            Target::Strip => {
                self.drag = Some(column);
                self.drag_range(column, column);
            }
            Target::Box(id) => {
                self.shown.as_ref().map(|shown| shown.boxes.path(id)).into_iter().for_each(|path| self.click_box(path))
            }
            Target::Row(pane, name) => self.click_row(pane, name),
            Target::Process(process) => self.click_process(process),
            Target::Bin(bin) => self.click_bin(bin),
        }
    }

    fn is_on(&self, tab: Tab) -> bool {
        self.page.is_none() && self.place.tab == tab
    }

    fn switch_to(&mut self, tab: Tab) {
        (self.place.tab, self.page) = (tab, None);
        // Output is read from its end.
        self.layout.first_line = if tab == Tab::Output { usize::MAX } else { 0 };
    }

    fn move_down(&mut self, rows: isize) {
        match self.place.tab {
            Tab::Graph if self.page.is_none() => self.move_down_the_graph(rows),
            Tab::Functions if self.page.is_none() => self.move_down_the_list(rows),
            Tab::Processes if self.page.is_none() => self.move_down_the_processes(rows),
            Tab::Calls if self.page.is_none() => self.move_shortest_call(rows),
            _ => {
                self.layout.first_line =
                    self.layout.first_line.min(self.layout.max_first_line).saturating_add_signed(rows)
            }
        }
    }

    fn move_right(&mut self, by: isize) {
        if self.is_on(Tab::Graph) {
            self.move_along_the_row(by);
        } else if self.is_on(Tab::Functions) {
            self.move_between_panes(by);
        } else if self.is_on(Tab::Calls) {
            self.move_longest_call(by);
        }
    }

    fn show_whole_name(&mut self) {
        let Some(name) = self.current() else { return };
        let way = self.place.selected.iter().rev().skip(1).filter(|_| self.place.tab == Tab::Graph);
        let link = if self.place.is_reversed { "which calls" } else { "from" };
        let text = way.fold(format!("{}\n", name.text), |text, next| format!("{text}\n{link} {}", next.text));
        self.open(Page { title: "Name".to_owned(), text, wraps: true });
    }
}
