//! Dictionaries and sets, and the attributes of modules and instances, in a process that runs on.

use super::objects::{Objects, WORD};

/// From the end of the object's header.
const DICT_KEYS: u64 = 16;
const DICT_VALUES: u64 = 24;
const SET_USED: u64 = 8;
const SET_MASK: u64 = 16;
const SET_TABLE: u64 = 24;

/// Flags of a type.
const HAS_INLINE_VALUES: u64 = 1 << 2;
const HAS_MANAGED_DICT: u64 = 1 << 4;
const IS_DICT: u64 = 1 << 29;

const MOST_ITEMS: u64 = 1 << 17;
const MOST_SLOTS: u64 = 1 << 21;

impl Objects<'_> {
    pub(super) fn module(&self, interpreter: u64, name: &str) -> Option<u64> {
        self.item(self.word(interpreter, self.at().interpreter_modules)?, name)
    }

    /// One of the object's own, and not of its class.
    pub(super) fn attribute(&self, object: u64, name: &str) -> Option<u64> {
        let (class, minor_version) = (self.class_of(object)?, self.layout.minor_version);
        if minor_version < 11 || class.flags & HAS_MANAGED_DICT == 0 {
            return self.item(self.word(object, Some(class.dict_offset).filter(|&offset| offset != 0)?)?, name);
        }
        // Until something asks for its dictionary, an instance has only the values, and its class the keys.
        let slot = object.checked_sub(self.at().managed_dict)?;
        let values = match (minor_version, self.word(slot, 0)?) {
            (11, 0) => self.word(slot.checked_sub(WORD)?, 0)?,
            (12, tagged) if tagged & 1 != 0 => tagged.checked_add(1)?,
            (13.., 0) if class.flags & HAS_INLINE_VALUES != 0 => object.checked_add(class.size)?,
            (_, dict) => return self.item(dict, name),
        };
        self.find(self.word(class.address, self.at().type_keys)?, values, name)
    }

    fn item(&self, dict: u64, name: &str) -> Option<u64> {
        self.find(self.keys_of(dict)?, self.field(dict, DICT_VALUES)?, name)
    }

    /// Of a dictionary that is no instance's.
    pub(super) fn items(&self, dict: u64) -> Option<Vec<[u64; 2]>> {
        self.entries(self.keys_of(dict)?)
    }

    fn keys_of(&self, dict: u64) -> Option<u64> {
        self.class_of(dict).filter(|class| class.flags & IS_DICT != 0).and_then(|_| self.field(dict, DICT_KEYS))
    }

    /// `values` is 0 unless they are apart from their keys.
    fn find(&self, keys: u64, values: u64, name: &str) -> Option<u64> {
        let entries = self.entries(keys)?;
        let index = entries.iter().position(|&[key, _]| self.is_string(key, name))?;
        let first = if self.layout.minor_version < 13 { 0 } else { WORD };
        let value = if values == 0 { entries[index][1] } else { self.word(values, first + index as u64 * WORD)? };
        (value != 0).then_some(value)
    }

    /// They follow a table of indices, and may each begin with a hash.
    fn entries(&self, keys: u64) -> Option<Vec<[u64; 2]>> {
        let (count, start, has_hashes) = if self.layout.minor_version < 11 {
            let slots = self.word(keys, 8).filter(|&slots| slots <= MOST_SLOTS)?;
            let index_size = if slots <= 0xff {
                1
            } else if slots <= 0xffff {
                2
            } else {
                4
            };
            (self.word(keys, 32)?, 40 + slots * index_size, true)
        } else {
            let [_, indices_exponent, kind, _] = self.value::<4>(keys, 8)?;
            (self.word(keys, 24)?, 32 + u64::from(1_u32.checked_shl(indices_exponent.into())?), kind == 0)
        };
        let size = if has_hashes { 3 } else { 2 };
        let words = self.words(keys.checked_add(start)?, count.min(MOST_ITEMS) * size as u64)?;
        Some(words.chunks_exact(size).filter_map(|entry| entry.last_chunk().copied()).collect())
    }

    /// Gives `None` if the set was being moved, and says whether these are all.
    pub(super) fn members(&self, set: u64) -> Option<(Vec<u64>, bool)> {
        let header = || {
            self.refresh();
            let set = self.of_type(set, "set")?;
            Some((self.field(set, SET_TABLE)?, self.field(set, SET_MASK)?, self.field(set, SET_USED)?))
        };
        let (table, mask, used) = header()?;
        let words = self.words(table, 2 * mask.saturating_add(1).min(MOST_SLOTS))?;
        // A member that was removed leaves a hash of -1.
        let members = words.as_chunks().0.iter().filter(|&&[key, hash]| key != 0 && hash != u64::MAX);
        let members: Vec<u64> = members.map(|&[key, _]| key).collect();
        let (later_table, later_mask, later_used) = header()?;
        // A new table is in place before it is filled. A few members may also come and go during the read.
        let (least, is_whole) = (used.min(later_used), mask < MOST_SLOTS);
        let is_filled = !is_whole || members.len() as u64 >= least - least / 100;
        ((later_table, later_mask) == (table, mask) && is_filled).then_some((members, is_whole))
    }

    fn words(&self, address: u64, count: u64) -> Option<Vec<u64>> {
        Some(prof_unwind::words(&self.memory.bytes(address, (count * WORD) as usize)?).collect())
    }
}
