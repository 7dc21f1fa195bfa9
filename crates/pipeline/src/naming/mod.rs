//! Names frames on a thread of its own while sampling goes on, so that little is left to do when it ends.

mod namer;

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use foldhash::HashMap;
pub(crate) use namer::Namer;
use prof_model::{FrameId, ModuleId, Notice, Problem, Profile};
use prof_symbols::{DebugSearch, Name};

/// A frame that awaits its name.
#[derive(Clone)]
pub struct Wanted {
    pub namer: Namer,
    pub module: ModuleId,
    pub frame: FrameId,
    pub address: u64,
    /// When it was first seen, on the clock of the records.
    pub time: u64,
}

#[derive(Default)]
struct Answer {
    names: Vec<(FrameId, Vec<Name>)>,
    /// Of the functions that have no name.
    starts: Vec<(FrameId, u64)>,
    problems: Vec<(ModuleId, Option<Problem>)>,
    notices: Vec<Notice>,
}

pub struct Naming {
    pub unnamed: Vec<Wanted>,
    /// About the search for debug files, since it began.
    pub notices: Vec<Notice>,
    questions: Sender<Vec<Wanted>>,
    answers: Receiver<Answer>,
    unanswered: usize,
}

impl Naming {
    pub fn start(debug_dirs: &[PathBuf]) -> io::Result<Self> {
        let search = DebugSearch::from_environment(debug_dirs.to_vec());
        let ((questions, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        let serve = move || inbox.iter().try_for_each(|question| outbox.send(answer(question, &search)).map_err(drop));
        std::thread::Builder::new().name("prof-names".to_owned()).stack_size(16 << 20).spawn(serve)?;
        Ok(Self { unnamed: Vec::new(), notices: Vec::new(), questions, answers, unanswered: 0 })
    }

    /// Sends off the frames that await names, and enters the names that have come back within `patience`.
    pub fn exchange(&mut self, profile: &mut Profile, patience: Option<Duration>) {
        if !self.unnamed.is_empty() && self.questions.send(std::mem::take(&mut self.unnamed)).is_ok() {
            self.unanswered += 1;
        }
        let deadline = patience.map(|patience| Instant::now() + patience);
        while self.unanswered > 0 {
            let answer = match deadline {
                Some(deadline) => self.answers.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok(),
                None => self.answers.recv().ok(),
            };
            let Some(mut answer) = answer else { return };
            self.notices = std::mem::take(&mut answer.notices);
            self.unanswered -= 1;
            enter(answer, profile);
        }
    }
}

fn answer(question: Vec<Wanted>, search: &DebugSearch) -> Answer {
    let mut by_module: HashMap<ModuleId, Vec<Wanted>> = HashMap::default();
    question.into_iter().for_each(|wanted| by_module.entry(wanted.module).or_default().push(wanted));
    let mut answer = Answer::default();
    for (module, mut frames) in by_module {
        // Neighbours share their debug information.
        frames.sort_unstable_by_key(|wanted| wanted.address);
        if let Some(first) = frames.first() {
            let problem = first.namer.name(&frames, search, &mut answer);
            answer.problems.push((module, problem));
        }
    }
    answer.notices = search.notices();
    // Names that are stored in the order of their frames compress better.
    answer.names.sort_by_key(|&(frame, _)| frame);
    answer.starts.sort_unstable();
    answer
}

fn enter(answer: Answer, profile: &mut Profile) {
    let mut symbols = Vec::new();
    for (frame, names) in answer.names {
        symbols.clear();
        symbols.extend(names.iter().map(|name| name.in_profile(profile)));
        if !symbols.is_empty() && profile.symbols(frame) != symbols {
            profile.name_frame(frame, &symbols);
        }
    }
    answer.starts.into_iter().for_each(|(frame, start)| profile.set_function_start(frame, start));
    answer.problems.into_iter().for_each(|(module, problem)| profile.set_problem(module, problem));
}
