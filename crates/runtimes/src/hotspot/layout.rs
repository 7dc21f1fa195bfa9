//! Where one JVM keeps what prof reads. Most of it comes from its tables, and the rest from its version.

use super::tables::{Field, Missing, Tables};
use crate::Memory;

pub(super) struct Layout {
    pub version: u64,
    pub call_stub_return: Field,
    pub counters: Field,
    pub may_redefine: Field,
    pub heap: Heap,
    pub blob: Blob,
    pub nmethod: Nmethod,
    pub method: Method,
    pub class: Class,
}

pub(super) struct Heap {
    /// The one code heap, or else a list of them.
    pub root: Field,
    /// A list's length and its elements.
    pub list: Option<(Field, Field)>,
    pub memory: Field,
    pub segment_map: Field,
    pub segment_shift: Field,
    pub low: Field,
    pub high: Field,
    pub block_header_size: usize,
    pub block_is_used: Field,
}

pub(super) struct Blob {
    pub name: Field,
    pub frame_words: Field,
    pub code_start: Field,
    pub code_end: Field,
}

pub(super) struct Nmethod {
    pub size: usize,
    pub method: Field,
    pub compile_id: Field,
    pub stubs: Field,
    pub deoptimisation_handlers: [Field; 2],
    pub original_pc: Field,
    pub scope_index: Field,
    pub scopes: Field,
    pub storage: Storage,
}

/// Where the scopes are, and the methods that they refer to.
pub(super) enum Storage {
    InBlob { metadata: Field, scope_index_end: Field },
    Outside { immutable: Field, immutable_size: Field, mutable: Field, mutable_size: Field, relocation_size: Field },
}

pub(super) struct Method {
    pub constant_part: Field,
    /// These are of that part, which its bytecode follows, and then its lines.
    pub header_size: usize,
    pub words: Field,
    pub flags: Field,
    pub code_size: Field,
    pub name_index: Field,
    pub pool: Field,
}

pub(super) struct Class {
    pub pool_header_size: usize,
    pub of_pool: Field,
    pub name: Field,
    pub source_index: SourceIndex,
    pub symbol_length: Field,
    pub symbol_body: Field,
    pub loader_data: Field,
    /// These three are of the loader's data.
    pub loader: Field,
    pub next_loader: Field,
    pub is_hidden: Option<Field>,
    /// The base and the shift of compressed pointers to classes, in JDK 8 and 11.
    pub compression: Option<(Field, Field)>,
}

#[derive(Clone, Copy)]
pub(super) enum SourceIndex {
    InClass(Field),
    InPool(Field),
}

impl Layout {
    /// It is 0 until the JVM has begun to start.
    pub(super) fn version(tables: &Tables, memory: &dyn Memory) -> Option<u64> {
        let major = tables.field(&["Abstract_VM_Version::_vm_major_version"]).ok()?.read_static(memory)?;
        // Until JDK 8, HotSpot had numbers of its own: that one's is 25.
        let has_own_numbers = tables.field(&["Abstract_VM_Version::_vm_security_version"]).is_err();
        Some(if has_own_numbers { major.saturating_sub(17) } else { major })
    }

    pub(super) fn of(tables: &Tables, version: u64) -> Result<Self, Missing> {
        Ok(Self {
            version,
            call_stub_return: tables.field(&["StubRoutines::_call_stub_return_address"])?,
            counters: tables.field(&["PerfMemory::_prologue"])?,
            may_redefine: tables.field(&["JvmtiExport::_can_hotswap_or_post_breakpoint"])?,
            heap: Heap::of(tables)?,
            blob: Blob {
                name: tables.field(&["CodeBlob::_name"])?,
                frame_words: tables.field(&["CodeBlob::_frame_size"])?,
                code_start: tables.field(&["CodeBlob::_code_begin", "CodeBlob::_code_offset"])?,
                code_end: tables.field(&["CodeBlob::_code_end", "CodeBlob::_data_offset"])?,
            },
            nmethod: Nmethod::of(tables)?,
            method: Method {
                constant_part: tables.field(&["Method::_constMethod"])?,
                header_size: tables.size("ConstMethod")?,
                words: tables.field(&["ConstMethod::_constMethod_size"])?,
                flags: tables.field(&["ConstMethod::_flags._flags", "ConstMethod::_flags"])?,
                code_size: tables.field(&["ConstMethod::_code_size"])?,
                name_index: tables.field(&["ConstMethod::_name_index"])?,
                pool: tables.field(&["ConstMethod::_constants"])?,
            },
            class: Class::of(tables)?,
        })
    }

    /// What is added to each byte of a packed integer, so that none is zero.
    pub(super) fn packing_excess(&self) -> u8 {
        u8::from(self.version >= 21)
    }
}

impl Heap {
    fn of(tables: &Tables) -> Result<Self, Missing> {
        let list = match tables.field(&["CodeCache::_heaps"]) {
            Ok(_) => Some((
                tables.field(&["GrowableArrayBase::_len", "GenericGrowableArray::_len"])?,
                tables.field(&["GrowableArray<int>::_data"])?,
            )),
            Err(_) => None,
        };
        Ok(Self {
            root: tables.field(&["CodeCache::_heaps", "CodeCache::_heap"])?,
            list,
            memory: tables.field(&["CodeHeap::_memory"])?,
            segment_map: tables.field(&["CodeHeap::_segmap"])?,
            segment_shift: tables.field(&["CodeHeap::_log2_segment_size"])?,
            low: tables.field(&["VirtualSpace::_low_boundary"])?,
            high: tables.field(&["VirtualSpace::_high_boundary"])?,
            block_header_size: tables.size("HeapBlock")?,
            block_is_used: tables.field(&["HeapBlock::Header::_used"])?,
        })
    }
}

impl Nmethod {
    fn of(tables: &Tables) -> Result<Self, Missing> {
        let storage = match tables.field(&["nmethod::_immutable_data"]) {
            Ok(immutable) => Storage::Outside {
                immutable,
                immutable_size: tables.field(&["nmethod::_immutable_data_size"])?,
                mutable: tables.field(&["CodeBlob::_mutable_data"])?,
                mutable_size: tables.field(&["CodeBlob::_mutable_data_size"])?,
                relocation_size: tables.field(&["CodeBlob::_relocation_size"])?,
            },
            Err(_) => Storage::InBlob {
                metadata: tables.field(&["nmethod::_metadata_offset"])?,
                scope_index_end: tables.field(&["nmethod::_dependencies_offset"])?,
            },
        };
        Ok(Self {
            size: tables.size("nmethod")?,
            method: tables.field(&["nmethod::_method", "CompiledMethod::_method"])?,
            compile_id: tables.field(&["nmethod::_compile_id"])?,
            stubs: tables.field(&["nmethod::_stub_offset"])?,
            deoptimisation_handlers: [
                tables.field(&[
                    "nmethod::_deopt_handler_offset",
                    "CompiledMethod::_deopt_handler_begin",
                    "nmethod::_deoptimize_offset",
                ])?,
                tables.field(&[
                    "nmethod::_deopt_mh_handler_offset",
                    "CompiledMethod::_deopt_mh_handler_begin",
                    "nmethod::_deoptimize_mh_offset",
                ])?,
            ],
            original_pc: tables.field(&["nmethod::_orig_pc_offset"])?,
            scope_index: tables.field(&["nmethod::_scopes_pcs_offset"])?,
            scopes: tables.field(&["nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin"])?,
            storage,
        })
    }
}

impl Class {
    fn of(tables: &Tables) -> Result<Self, Missing> {
        let in_class = || tables.field(&["InstanceKlass::_source_file_name_index"]).map(SourceIndex::InClass);
        let in_pool = tables.field(&["ConstantPool::_source_file_name_index"]).map(SourceIndex::InPool);
        let base = tables.field(&["Universe::_narrow_klass._base"]).ok();
        Ok(Self {
            pool_header_size: tables.size("ConstantPool")?,
            of_pool: tables.field(&["ConstantPool::_pool_holder"])?,
            name: tables.field(&["Klass::_name"])?,
            source_index: in_pool.or_else(|_| in_class())?,
            symbol_length: tables.field(&["Symbol::_length"])?,
            symbol_body: tables.field(&["Symbol::_body"])?,
            loader_data: tables.field(&["Klass::_class_loader_data", "InstanceKlass::_class_loader_data"])?,
            loader: tables.field(&["ClassLoaderData::_class_loader"])?,
            next_loader: tables.field(&["ClassLoaderData::_next"])?,
            is_hidden: tables
                .field(&["ClassLoaderData::_has_class_mirror_holder", "ClassLoaderData::_is_anonymous"])
                .ok(),
            compression: base.zip(tables.field(&["Universe::_narrow_klass._shift"]).ok()),
        })
    }
}
