//! Picks the one event of a text that is read.

use indexmap::IndexSet;
use prof_model::{Unit, event_matches, event_name};

/// More than a message should list.
const MAX_OTHERS: usize = 20;

pub(super) struct Events {
    wanted: Option<String>,
    chosen: Option<String>,
    others: IndexSet<String>,
}

impl Events {
    pub(super) fn new(wanted: Option<&str>) -> Self {
        Self { wanted: wanted.map(str::to_owned), chosen: None, others: IndexSet::new() }
    }

    /// Samples of different events never add up, so even a filter that matches several takes just the first.
    pub(super) fn takes(&mut self, event: &str) -> bool {
        let name = event_name(event);
        if self.wanted.as_ref().is_none_or(|wanted| event_matches(event, wanted))
            && *self.chosen.get_or_insert_with(|| name.to_string()) == name
        {
            return true;
        }
        if self.others.len() < MAX_OTHERS && !self.others.contains(event) {
            self.others.insert(event.to_owned());
        }
        false
    }

    pub(super) fn chosen(&self) -> &str {
        self.chosen.as_deref().unwrap_or_default()
    }

    pub(super) fn unit(&self) -> Unit {
        let clocks = ["cpu-clock", "task-clock", prof_model::Run::WALL_CLOCK];
        if clocks.iter().any(|clock| event_matches(self.chosen(), clock)) { Unit::Nanoseconds } else { Unit::Events }
    }

    /// The events that were left out, or the error if all were.
    pub(super) fn into_others(self) -> Result<Vec<String>, super::Error> {
        let present: Vec<String> = self.others.into_iter().collect();
        match (self.wanted, self.chosen) {
            (Some(wanted), None) if !present.is_empty() => Err(super::Error::NoSuchEvent { wanted, present }),
            _ => Ok(present),
        }
    }
}
