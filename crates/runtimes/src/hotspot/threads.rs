//! The whole names of Java's threads, of which the kernel keeps 15 bytes.
//!
//! A name is a string in the heap, whose layout depends on the JVM's flags and which a collector may be moving. So each
//! field of the thread's object is tried, and a string is taken only if it begins with what the kernel has.

use foldhash::HashMap;

use super::process::Process;
use super::tables::{Field, Missing, Tables};

const MOST_THREADS: usize = 1 << 16;
const KEPT_BYTES: usize = 15;
const THREAD_BYTES: usize = 160;
const STRING_BYTES: usize = 32;
const LONGEST_NAME: usize = 512;
/// Where an array has its length and its elements, for each size of an object's header.
const ARRAYS: [(u64, u64); 4] = [(12, 16), (8, 12), (16, 20), (16, 24)];

pub(super) struct Threads {
    list: List,
    native_thread: Field,
    id: Field,
    object: Field,
    /// Of compressed references.
    base: Field,
    shift: Field,
}

enum List {
    Linked { first: Field, next: Field },
    Array { list: Field, length: Field, elements: Field },
}

impl Threads {
    pub(super) fn of(tables: &Tables) -> Result<Self, Missing> {
        let list = match tables.field(&["Threads::_thread_list"]) {
            Ok(first) => List::Linked { first, next: tables.field(&["JavaThread::_next"])? },
            Err(_) => List::Array {
                list: tables.field(&["ThreadsSMRSupport::_java_thread_list"])?,
                length: tables.field(&["ThreadsList::_length"])?,
                elements: tables.field(&["ThreadsList::_threads"])?,
            },
        };
        Ok(Self {
            list,
            native_thread: tables.field(&["Thread::_osthread", "JavaThread::_osthread"])?,
            id: tables.field(&["OSThread::_thread_id"])?,
            object: tables.field(&["JavaThread::_threadObj"])?,
            base: tables.field(&[
                "CompressedOops::_base",
                "CompressedOops::_narrow_oop._base",
                "Universe::_narrow_oop._base",
            ])?,
            shift: tables.field(&[
                "CompressedOops::_shift",
                "CompressedOops::_narrow_oop._shift",
                "Universe::_narrow_oop._shift",
            ])?,
        })
    }

    pub(super) fn complete_names(&self, names: &mut HashMap<u32, String>, process: &Process) {
        let memory = &*process.memory;
        for thread in self.all(process).unwrap_or_default() {
            let id = self.native_thread.read(memory, thread).and_then(|native| self.id.read(memory, native));
            if let Some(name) = id.and_then(|id| names.get_mut(&(id as u32)))
                && name.len() >= KEPT_BYTES
                && let Some(whole) = self.name_of(thread, name, process)
            {
                *name = whole;
            }
        }
    }

    fn all(&self, Process { memory, .. }: &Process) -> Option<Vec<u64>> {
        Some(match self.list {
            List::Linked { first, next } => {
                let all = std::iter::successors(first.read_static(&**memory), |&thread| next.read(&**memory, thread));
                all.take(MOST_THREADS).collect()
            }
            List::Array { list, length, elements } => {
                let list = list.read_static(&**memory)?;
                let length = (length.read(&**memory, list)? as usize).min(MOST_THREADS);
                prof_unwind::words(&memory.bytes(elements.read(&**memory, list)?, 8 * length)?).collect()
            }
        })
    }

    fn name_of(&self, thread: u64, start: &str, process: &Process) -> Option<String> {
        let (memory, version) = (&*process.memory, process.layout.version);
        let object = self.object.read(memory, thread)?;
        let object = if version > 11 { memory.word(object)? } else { object };
        let (base, shift) = (self.base.read_static(memory)?, self.shift.read_static(memory)? % 8);
        let references = |object: u64, size: usize| {
            let fields = memory.bytes(object.wrapping_add(8), size).unwrap_or_default();
            let narrow = fields.as_chunks().0.iter().map(|&field| u64::from(u32::from_ne_bytes(field)));
            let narrow = narrow.filter(|&field| field != 0).map(|field| base.wrapping_add(field << shift));
            narrow.chain(prof_unwind::words(&fields).filter(|&field| field != 0)).collect::<Vec<u64>>()
        };
        let texts = |array: u64, (length, elements): (u64, u64)| {
            let length = u32::from_ne_bytes(memory.array(array.wrapping_add(length))?) as usize;
            (start.chars().count()..=LONGEST_NAME).contains(&length).then_some(())?;
            // Until JDK 8 a string is an array of UTF-16. Later it is one of bytes, which hold that or Latin-1.
            let bytes = memory.bytes(array.wrapping_add(elements), if version == 8 { 2 * length } else { length })?;
            let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&unit| u16::from_ne_bytes(unit)).collect();
            Some([bytes.iter().map(|&byte| char::from(byte)).collect(), String::from_utf16_lossy(&units)])
        };
        let arrays = references(object, THREAD_BYTES).into_iter().flat_map(|string| references(string, STRING_BYTES));
        let mut texts =
            arrays.flat_map(|array| ARRAYS.into_iter().filter_map(move |shape| texts(array, shape))).flatten();
        texts.find(|text| text.starts_with(start))
    }
}
