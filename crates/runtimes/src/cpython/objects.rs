//! Reads the objects of a process that runs on. Any of them may be freed meanwhile, so no read is trusted or unbounded.

use std::cell::RefCell;
use std::ffi::CStr;
use std::rc::Rc;

use foldhash::HashMap;

use super::layout::Layout;
use super::offsets::Offsets;
use crate::Memory;
use crate::text::Text;

/// Fields that are the same in every version, from the end of an object's header.
pub(super) mod field {
    pub(in super::super) const LENGTH: u64 = 0;
    /// Of a weak reference, and of each wrapper around a coroutine.
    pub(in super::super) const TARGET: u64 = 0;
    pub(super) const DIGITS: u64 = 8;
    pub(super) const STRING_STATE: u64 = 16;
    pub(super) const BYTES: u64 = 16;
    pub(super) const TYPE_NAME: u64 = 8;
    pub(super) const TYPE_SIZE: u64 = 16;
    pub(super) const TYPE_FLAGS: u64 = 152;
    pub(super) const TYPE_BASE: u64 = 240;
    pub(super) const TYPE_DICT_OFFSET: u64 = 272;
}

pub(super) const WORD: u64 = 8;
/// It divides the size of a page, and holds most objects whole.
const BLOCK: usize = 512;
const LONGEST_TEXT: u64 = 4096;
const LONGEST_TYPE_NAME: u64 = 64;
const MOST_BASES: usize = 64;
const MOST_INTERPRETERS: usize = 1024;
const MOST_THREADS: usize = 16384;

pub(super) struct Objects<'a> {
    pub layout: &'a Layout,
    pub memory: &'a dyn Memory,
    bias: u64,
    /// The last that was read, since fields of one object are read together.
    block: RefCell<Option<(u64, [u8; BLOCK])>>,
    classes: RefCell<HashMap<u64, Rc<Class>>>,
}

pub(super) struct Class {
    pub address: u64,
    pub name: String,
    /// Of an instance.
    pub size: u64,
    pub flags: u64,
    pub dict_offset: u64,
    /// Itself first.
    pub bases: Vec<u64>,
}

pub(super) struct OwnedText {
    width: u8,
    bytes: Vec<u8>,
}

impl OwnedText {
    pub(super) fn text(&self) -> Text<'_> {
        Text { width: self.width, bytes: &self.bytes }
    }
}

impl<'a> Objects<'a> {
    pub(super) fn new(layout: &'a Layout, bias: u64, memory: &'a dyn Memory) -> Self {
        Self { layout, memory, bias, block: RefCell::default(), classes: RefCell::default() }
    }

    pub(super) fn at(&self) -> &'a Offsets {
        &self.layout.offsets
    }

    /// What is read after this is newer than all that was read before.
    pub(super) fn refresh(&self) {
        self.block.take();
    }

    /// It is aligned to its size.
    pub(super) fn value<const N: usize>(&self, base: u64, offset: u64) -> Option<[u8; N]> {
        let address = base.checked_add(offset).filter(|_| base != 0)?;
        let (start, mut block) = (address - address % BLOCK as u64, self.block.borrow_mut());
        if block.as_ref().is_none_or(|(known, _)| *known != start) {
            *block = Some((start, self.memory.array(start)?));
        }
        block.as_ref()?.1[(address - start) as usize..].first_chunk().copied()
    }

    pub(super) fn word(&self, base: u64, offset: u64) -> Option<u64> {
        self.value(base, offset).map(u64::from_ne_bytes)
    }

    pub(super) fn int(&self, base: u64, offset: u64) -> Option<i32> {
        self.value(base, offset).map(i32::from_ne_bytes)
    }

    pub(super) fn field(&self, object: u64, field: u64) -> Option<u64> {
        self.word(object, self.at().header_size + field)
    }

    /// Gives `None` if the process cannot be read.
    pub(super) fn interpreters(&self) -> Option<Vec<u64>> {
        let first = self.word(self.layout.runtime.address_in(self.bias, self.memory)?, self.at().interpreters)?;
        Some(self.linked(first, self.at().interpreter_next).take(MOST_INTERPRETERS).collect())
    }

    pub(super) fn thread_states(&self, interpreter: u64) -> impl Iterator<Item = u64> {
        let first = self.word(interpreter, self.at().interpreter_threads).unwrap_or(0);
        self.linked(first, self.at().thread_next).take(MOST_THREADS)
    }

    fn linked(&self, first: u64, next: u64) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(first), move |&one| self.word(one, next)).take_while(|&one| one != 0)
    }

    pub(super) fn class_of(&self, object: u64) -> Option<Rc<Class>> {
        self.class(self.word(object, self.at().header_size - WORD)?)
    }

    pub(super) fn class(&self, address: u64) -> Option<Rc<Class>> {
        if let Some(class) = self.classes.borrow().get(&address) {
            return Some(class.clone());
        }
        let name = self.field(address, field::TYPE_NAME)?;
        let name = Vec::from_iter((0..LONGEST_TYPE_NAME).map_while(|index| Some(self.value::<1>(name, index)?[0])));
        let class = Rc::new(Class {
            address,
            name: CStr::from_bytes_until_nul(&name).map(|it| it.to_string_lossy().into_owned()).unwrap_or_default(),
            size: self.field(address, field::TYPE_SIZE)?,
            flags: self.field(address, field::TYPE_FLAGS)?,
            dict_offset: self.field(address, field::TYPE_DICT_OFFSET)?,
            bases: self.linked(address, self.at().header_size + field::TYPE_BASE).take(MOST_BASES).collect(),
        });
        self.classes.borrow_mut().insert(address, class.clone());
        Some(class)
    }

    /// Gives the object if its type has this name.
    pub(super) fn of_type(&self, object: u64, name: &str) -> Option<u64> {
        (self.class_of(object)?.name == name).then_some(object)
    }

    pub(super) fn string(&self, string: u64) -> Option<OwnedText> {
        let (at, string) = (self.at(), self.of_type(string, "str")?);
        let state = self.field(string, field::STRING_STATE)? >> at.string_kind_bit;
        let (width, is_compact, is_ascii) = (state & 7, state & 8 != 0, state & 16 != 0);
        let length = self.field(string, field::LENGTH).filter(|&length| is_compact && length <= LONGEST_TEXT)?;
        let start = string.checked_add(at.ascii_size + if is_ascii { 0 } else { at.non_ascii_extra })?;
        Some(OwnedText { width: width as u8, bytes: self.memory.bytes(start, (length * width) as usize)? })
    }

    pub(super) fn is_string(&self, string: u64, ascii: &str) -> bool {
        self.field(string, field::LENGTH) == Some(ascii.len() as u64)
            && self.string(string).is_some_and(|string| string.bytes == ascii.as_bytes())
    }

    /// No more than the first `most`.
    pub(super) fn bytes(&self, bytes: u64, most: usize) -> Option<Vec<u8>> {
        let size = self.field(self.of_type(bytes, "bytes")?, field::LENGTH)?.min(most as u64);
        self.memory.bytes(bytes.checked_add(self.at().header_size + field::BYTES)?, size as usize)
    }

    /// Of one that is not negative, and fits.
    pub(super) fn integer(&self, integer: u64) -> Option<u64> {
        let size = self.field(self.of_type(integer, "int")?, field::LENGTH)?;
        let digits = Some(if self.layout.minor_version < 12 { size } else { size >> 3 }).filter(|&it| it <= 3)?;
        (0..digits).rev().try_fold(0_u64, |sum, index| {
            let digit = self.int(integer, self.at().header_size + field::DIGITS + 4 * index)?;
            sum.checked_mul(1 << 30)?.checked_add(digit.try_into().ok()?)
        })
    }
}
