//! Lets gimli and addr2line read a section that stays in its file.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use gimli::{Error, LittleEndian, Reader as _, ReaderOffsetId};

use crate::error::BinaryError;
use crate::extent::{Bytes, Extent, MAX_STRING};

type Result<T, E = Error> = std::result::Result<T, E>;

/// For a section that is mostly read in order.
pub(super) const LARGE_PAGE: usize = 16 << 10;
/// For one in which each read is at another place.
pub(super) const SMALL_PAGE: usize = 1 << 10;
const PAGES_KEPT: usize = 16;

/// A range of a section. addr2line keeps many, so only one that is being read holds a page.
pub(super) struct Reader {
    section: Arc<Section>,
    at: usize,
    end: usize,
    page: Option<Page>,
    /// From here on, address 0 stands for code that the linker discarded.
    discards_from: usize,
}

struct Section {
    contents: Extent,
    page_size: usize,
    recent: Mutex<[Option<Page>; PAGES_KEPT]>,
}

#[derive(Clone)]
struct Page {
    start: usize,
    bytes: Arc<[u8]>,
}

impl Section {
    fn page_around(&self, at: usize) -> Result<Page> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let (start, slot) = (at - at % self.page_size, &mut recent[at / self.page_size % PAGES_KEPT]);
        if let Some(page) = slot.as_ref().filter(|page| page.start == start) {
            return Ok(page.clone());
        }
        match self.contents.read_up_to(start as u64, self.page_size as u64) {
            Ok(bytes) => Ok(slot.insert(Page { start, bytes: Arc::from(&*bytes) }).clone()),
            Err(BinaryError::Changed) => Err(Error::Io),
            Err(_) => Err(Error::UnexpectedEof(ReaderOffsetId(at as u64))),
        }
    }
}

impl Reader {
    pub(super) fn new(contents: Extent, page_size: usize) -> Self {
        let end = contents.len() as usize;
        let section = Arc::new(Section { contents, page_size, recent: Mutex::default() });
        Self { section, at: 0, end, page: None, discards_from: usize::MAX }
    }

    pub(super) fn part(&self, offset: usize, len: usize) -> Result<Self> {
        let mut part = self.clone();
        part.skip(offset)?;
        part.truncate(len).map(|()| part)
    }

    /// All of it in one piece, which is faster to go through.
    pub(super) fn load(&self) -> Result<Bytes, BinaryError> {
        self.section.contents.read(self.at as u64, self.len() as u64)
    }

    /// Most linkers move the code that they discard to address 0, where it covers real code. Past `offset`, such an
    /// address is read as the one that gimli knows to leave out.
    pub(super) fn discarding_zeros_after(self, offset: usize) -> Self {
        Self { discards_from: self.at + offset, ..self }
    }

    /// What is next, as far as its page goes.
    fn fill(&mut self) -> Result<&[u8]> {
        let page = match self.page.take() {
            Some(page) if self.at - page.start < page.bytes.len() => page,
            _ => self.section.page_around(self.at)?,
        };
        let Page { start, bytes } = self.page.insert(page);
        Ok(&bytes[self.at - *start..bytes.len().min(self.end - *start)])
    }

    #[cold]
    fn read_across_pages(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let next = self.fill()?;
            let (head, rest) = buffer.split_at_mut(buffer.len().min(next.len()));
            head.copy_from_slice(&next[..head.len()]);
            self.at += head.len();
            buffer = rest;
        }
        Ok(())
    }

    #[cold]
    fn read_byte_of_next_page(&mut self) -> Result<u8> {
        self.read_u8_array().map(|[byte]: [u8; 1]| byte)
    }

    #[inline]
    fn require(&self, len: usize) -> Result<()> {
        if len <= self.len() { Ok(()) } else { Err(Error::UnexpectedEof(self.offset_id())) }
    }
}

impl gimli::Reader for Reader {
    type Endian = LittleEndian;
    type Offset = usize;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    #[inline]
    fn len(&self) -> usize {
        self.end - self.at
    }

    fn empty(&mut self) {
        self.end = self.at;
    }

    fn truncate(&mut self, len: usize) -> Result<()> {
        self.require(len).map(|()| self.end = self.at + len)
    }

    #[inline]
    fn skip(&mut self, len: usize) -> Result<()> {
        self.require(len).map(|()| self.at += len)
    }

    fn split(&mut self, len: usize) -> Result<Self> {
        self.part(0, len).inspect(|_| self.at += len)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.at - base.at
    }

    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.at as u64)
    }

    fn lookup_offset_id(&self, _: ReaderOffsetId) -> Option<usize> {
        None
    }

    /// gimli looks only for the ends of strings. One that is longer than anyone would read is cut.
    fn find(&self, byte: u8) -> Result<usize> {
        let mut rest = Self { page: self.page.clone(), ..self.clone() };
        while rest.offset_from(self) < MAX_STRING as usize {
            rest.require(1)?;
            let next = rest.fill()?;
            let (found, searched) = (memchr::memchr(byte, next), next.len());
            rest.at += found.unwrap_or(searched);
            if found.is_some() {
                break;
            }
        }
        Ok(rest.offset_from(self))
    }

    fn to_slice(&self) -> Result<Cow<'_, [u8]>> {
        let mut bytes = vec![0; self.len()];
        self.clone().read_slice(&mut bytes).map(|()| bytes.into())
    }

    fn to_string(&self) -> Result<Cow<'_, str>> {
        self.to_string_lossy()
    }

    fn to_string_lossy(&self) -> Result<Cow<'_, str>> {
        Ok(String::from_utf8_lossy(&self.to_slice()?).into_owned().into())
    }

    #[inline(always)]
    fn read_slice(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.require(buffer.len())?;
        match self.page.as_ref().and_then(|page| page.bytes.get(self.at - page.start..)?.get(..buffer.len())) {
            Some(bytes) => buffer.copy_from_slice(bytes),
            None => return self.read_across_pages(buffer),
        }
        self.at += buffer.len();
        Ok(())
    }

    #[inline(always)]
    fn read_u8(&mut self) -> Result<u8> {
        match self.page.as_ref().and_then(|page| page.bytes.get(self.at - page.start)) {
            Some(&byte) if self.at < self.end => {
                self.at += 1;
                Ok(byte)
            }
            _ => self.read_byte_of_next_page(),
        }
    }

    fn read_address(&mut self, size: u8) -> Result<u64> {
        let may_be_discarded = self.at >= self.discards_from;
        let (address, tombstone) = match size {
            4 => (self.read_u32()?.into(), u32::MAX.into()),
            8 => (self.read_u64()?, u64::MAX),
            _ => return Err(Error::UnsupportedAddressSize(size)),
        };
        Ok(if address == 0 && may_be_discarded { tombstone } else { address })
    }
}

impl Clone for Reader {
    fn clone(&self) -> Self {
        Self { section: self.section.clone(), page: None, ..*self }
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Reader({:?})", self.at..self.end)
    }
}
