//! Chooses the process that a wait for a CPU is put down to.

use foldhash::HashMap;

use crate::records::Occupant;

const MOST_REMEMBERED: usize = 64;

/// A wait names one process, though several may have had the CPU. So each keeps what it had and was not named for, and
/// the one that is owed most is named. A lone wait then names its main cause, and the sums over many are right.
#[derive(Default)]
pub(crate) struct Rivals {
    owed: HashMap<Occupant, f64>,
}

impl Rivals {
    /// `shares` may cover only the end of the wait, which then stands for all of it.
    pub(crate) fn choose(&mut self, shares: &[(Occupant, u64)], wait: u64) -> Option<Occupant> {
        if self.owed.len() > MOST_REMEMBERED {
            self.owed.clear();
        }
        let scale = wait as f64 / shares.iter().map(|&(_, share)| share as f64).sum::<f64>();
        shares.iter().for_each(|&(occupant, share)| *self.owed.entry(occupant).or_default() += scale * share as f64);
        let occupants = shares.iter().map(|&(occupant, _)| occupant);
        let chosen = occupants.max_by(|one, other| self.owed[one].total_cmp(&self.owed[other]))?;
        self.owed.entry(chosen).and_modify(|owed| *owed -= wait as f64);
        Some(chosen)
    }
}
