//! Turns a recording's references into the handles that its rows got in the profile.

/// One table. The rows of a damaged chunk have no handles, and take no memory however many a file claims.
pub(super) struct Handles<Id> {
    /// Rows that follow each other, with the index of the first.
    stretches: Vec<(usize, Vec<Option<Id>>)>,
}

impl<Id> Default for Handles<Id> {
    fn default() -> Self {
        Self { stretches: vec![(0, Vec::new())] }
    }
}

impl<Id: Copy> Handles<Id> {
    /// The number of rows, with the missing ones.
    pub(super) fn len(&self) -> usize {
        self.stretches.last().map_or(0, |(first, rows)| first + rows.len())
    }

    pub(super) fn get(&self, reference: impl Into<u64>) -> Option<Id> {
        let index = usize::try_from(reference.into()).ok()?.checked_sub(1)?;
        let (first, rows) = self.stretches[..self.stretches.partition_point(|(first, _)| *first <= index)].last()?;
        *rows.get(index - first)?
    }

    pub(super) fn push(&mut self, handle: Option<Id>) {
        if let Some((_, rows)) = self.stretches.last_mut() {
            rows.push(handle);
        }
    }

    pub(super) fn extend_at(&mut self, first: u32, handles: impl IntoIterator<Item = Option<Id>>) {
        if first as usize > self.len() {
            self.stretches.push((first as usize, Vec::new()));
        }
        handles.into_iter().for_each(|handle| self.push(handle));
    }
}
