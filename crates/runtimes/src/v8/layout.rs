//! Where each version of V8 keeps what the BPF program reads.
//!
//! A binary publishes most of it, in symbols that begin with `v8dbg_`. The rest is one row a version.

use foldhash::HashMap;
use prof_model::Unsupported;
use prof_symbols::{Binary, ElfAddress};

const PUBLISHED: &str = "v8dbg_";
const VERSION: &str = "_ZN2v88internal7Version";
/// No object has it.
const NO_TYPE: u32 = 0xffff;

/// Each offset is into the object that its field's name begins with.
pub(super) struct Version {
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests find a version's fixture and its live node by it"))]
    pub node: u32,
    /// Only one minor version of each is ever in node.
    v8: (u32, u32),
    function_types: [u32; 2],
    shared: Shared,
    scope: Scope,
    bytecode_positions: u32,
    page: Page,
    regexp_kind: u32,
    /// Of what precedes instructions: its pointer to the code object, unless it is that object.
    header_code: u32,
    code: Code,
    deopt: Deopt,
    pub bytecode_count: usize,
    /// How many bits of flags an offset has in a table of positions.
    pub position_flags: u32,
    pub maglev_has_positions: bool,
    /// How many operands each instruction of a frame translation has, if those of Maglev are read.
    pub translation_operands: &'static [u8],
}

/// What all closures of a function share.
struct Shared {
    scope: u32,
    script: u32,
    /// Its number within that script.
    literal: u32,
}

struct Scope {
    flags: u32,
    /// Its position in the source, or 0 if that follows the names.
    start: u32,
    locals: u32,
}

/// The header of a page of the heap.
struct Page {
    flags: u32,
    /// Which of the flags says that it holds code.
    code_bit: u32,
    /// A pointer to the rest of the header, if there is one.
    metadata: u32,
    /// In that rest if there is one: where its objects start.
    area: u32,
    metadata_has_flags: bool,
}

struct Code {
    deopt: u32,
    positions: u32,
    flags: u32,
    size: u32,
}

/// Indices into the data for deoptimisation.
struct Deopt {
    literals: u32,
    id: u32,
    shared: u32,
    inlinings: u32,
    /// The offset of the function in a wrapper, if it has one.
    wrapper_shared: u32,
}

const NODE_18: Version = Version {
    node: 18,
    v8: (10, 2),
    function_types: [2065, 2080],
    shared: Shared { scope: 16, script: 32, literal: 52 },
    scope: Scope { flags: 12, start: 0, locals: 32 },
    bytecode_positions: 32,
    page: Page { flags: 8, code_bit: 0, metadata: 0, area: 24, metadata_has_flags: false },
    regexp_kind: 3,
    header_code: 0,
    code: Code { deopt: 16, positions: 24, flags: 48, size: 40 },
    deopt: Deopt { literals: 2, id: 5, shared: 6, inlinings: 7, wrapper_shared: 0 },
    bytecode_count: 198,
    position_flags: 1,
    maglev_has_positions: false,
    translation_operands: &[],
};

const NODE_20: Version = Version {
    node: 20,
    v8: (11, 3),
    function_types: [2066, 2081],
    page: Page { flags: 8, code_bit: 21, metadata: 0, area: 24, metadata_has_flags: false },
    header_code: 8,
    code: Code { deopt: 16, positions: 24, flags: 48, size: 56 },
    ..NODE_18
};

const NODE_22: Version = Version {
    node: 22,
    v8: (12, 4),
    function_types: [2066, 2082],
    bytecode_positions: 24,
    page: Page { flags: 0, code_bit: 18, metadata: 0, area: 32, metadata_has_flags: false },
    code: Code { deopt: 8, positions: 16, flags: 48, size: 52 },
    bytecode_count: 203,
    ..NODE_20
};

const NODE_24: Version = Version {
    node: 24,
    v8: (13, 6),
    function_types: [2065, 2081],
    shared: Shared { scope: 24, script: 40, literal: 60 },
    scope: Scope { flags: 8, start: 32, locals: 48 },
    page: Page { flags: 0, code_bit: 21, metadata: 8, area: 72, metadata_has_flags: false },
    code: Code { deopt: 8, positions: 16, flags: 52, size: 56 },
    deopt: Deopt { literals: 3, id: 6, shared: 7, inlinings: 8, wrapper_shared: 8 },
    bytecode_count: 208,
    translation_operands: &[
        6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
        0, 1, 1, 1, 1, 1, 2, 1,
    ],
    ..NODE_22
};

const NODE_26: Version = Version {
    node: 26,
    v8: (14, 6),
    function_types: [2066, 2082],
    page: Page { flags: 88, code_bit: 4, metadata: 8, area: 72, metadata_has_flags: true },
    regexp_kind: 4,
    bytecode_count: 212,
    position_flags: 2,
    maglev_has_positions: true,
    translation_operands: &[],
    ..NODE_24
};

/// From the oldest to the newest.
pub(super) static VERSIONS: [Version; 5] = [NODE_18, NODE_20, NODE_22, NODE_24, NODE_26];

/// Gives `None` for a file that is not V8, and otherwise also the fields of `struct v8`.
pub(super) fn of(binary: &Binary) -> Option<Result<(&'static Version, Vec<u32>), Unsupported>> {
    let symbols = binary.dynamic_symbols(&[PUBLISHED, VERSION]);
    let symbols: HashMap<String, ElfAddress> = symbols.into_iter().collect();
    let value = |name: String| Some(u32::from_le_bytes(binary.read(*symbols.get(&name)?, 4)?.try_into().ok()?));
    let published = |name: &str| value(format!("{PUBLISHED}{name}"));
    let number = (value(format!("{VERSION}6major_E"))?, value(format!("{VERSION}6minor_E"))?);
    let Some(version) = VERSIONS.iter().find(|version| version.v8 == number) else {
        return Some(Err(if number < VERSIONS[0].v8 { Unsupported::TooOld } else { Unsupported::TooNew }));
    };
    let is_usual = binary.is_native() && published("TaggedSize") == Some(8);
    let fields = is_usual.then(|| version.fields(published)).flatten();
    Some(fields.map(|fields| (version, fields)).ok_or(Unsupported::Implementation))
}

impl Version {
    fn fields(&self, published: impl Fn(&str) -> Option<u32>) -> Option<Vec<u32>> {
        let type_of = |class: &str, name: &str| published(&format!("type_{class}__{name}_TYPE"));
        let code_type = type_of("Code", "CODE")?;
        let (header_class, header_type) = match self.header_code {
            0 => ("Code", code_type),
            _ => ("InstructionStream", type_of("InstructionStream", "INSTRUCTION_STREAM")?),
        };
        let header = [published(&format!("class_{header_class}__instruction_start__uintptr_t"))?, self.header_code];
        let types = [
            type_of("SharedFunctionInfo", "SHARED_FUNCTION_INFO")?,
            type_of("Script", "SCRIPT")?,
            type_of("DebugInfo", "DEBUG_INFO").unwrap_or(NO_TYPE),
            type_of("ScopeInfo", "SCOPE_INFO")?,
            type_of("BytecodeArray", "BYTECODE_ARRAY")?,
            code_type,
            header_type,
        ];
        let marker = |frame: &str| published(&format!("frametype_{frame}Frame")).map(|kind| kind << 1);
        let kinds =
            [marker("Wasm")?, marker("Irregexp").unwrap_or(0), self.regexp_kind, published("CodeKindBaseline")?];
        let function = [published("class_JSFunction__shared__SharedFunctionInfo")?];
        let bytecode = [self.bytecode_positions, published("class_BytecodeArray__data__uintptr_t")?];
        let has_translations = [u32::from(!self.translation_operands.is_empty())];
        let Self { function_types, shared, scope, page, code, deopt, .. } = self;
        let fields: [&[u32]; 12] = [
            function_types,
            &types,
            &kinds,
            &function,
            &[shared.scope, shared.script, shared.literal],
            &[scope.flags, scope.start, scope.locals],
            &bytecode,
            &[page.flags, page.code_bit, page.metadata, page.area, u32::from(page.metadata_has_flags)],
            &header,
            &[code.deopt, code.positions, code.flags, code.size],
            &[deopt.literals, deopt.id, deopt.shared, deopt.inlinings, deopt.wrapper_shared],
            &has_translations,
        ];
        Some(fields.concat())
    }

    /// How many fields of the data for deoptimisation precede its points.
    pub(super) fn first_deopt_point(&self) -> usize {
        self.deopt.inlinings as usize + 4
    }
}
