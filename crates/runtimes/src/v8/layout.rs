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
    /// Of what all closures of a function share: its scope, its script, and its number within that.
    shared: [u32; 3],
    /// Its flags, its position unless that follows the names, and its variables.
    scope: [u32; 3],
    bytecode_positions: u32,
    /// Its flags, the bit that says that it holds code, a pointer to the rest of its header if any, and in that header
    /// the start of its objects. Last, whether the flags are in that rest.
    page: [u32; 5],
    regexp_kind: u32,
    /// Of what precedes instructions: its pointer to the code object, unless it is that object.
    header_code: u32,
    /// Its data for deoptimisation, its positions, its flags and its size.
    code: [u32; 4],
    /// Indices in that data: the literals, the id, the function and the inlinings. Last, the offset of the function in
    /// a wrapper, if it has one.
    deopt: [u32; 5],
    pub bytecode_count: usize,
    /// How many bits of flags an offset has in a table of positions.
    pub position_flags: u32,
    pub maglev_has_positions: bool,
    /// How many operands each instruction of a frame translation has, if those of Maglev are read.
    pub translation_operands: &'static [u8],
}

const NODE_18: Version = Version {
    node: 18,
    v8: (10, 2),
    function_types: [2065, 2080],
    shared: [16, 32, 52],
    scope: [12, 0, 32],
    bytecode_positions: 32,
    page: [8, 0, 0, 24, 0],
    regexp_kind: 3,
    header_code: 0,
    code: [16, 24, 48, 40],
    deopt: [2, 5, 6, 7, 0],
    bytecode_count: 198,
    position_flags: 1,
    maglev_has_positions: false,
    translation_operands: &[],
};

const NODE_20: Version = Version {
    node: 20,
    v8: (11, 3),
    function_types: [2066, 2081],
    page: [8, 21, 0, 24, 0],
    header_code: 8,
    code: [16, 24, 48, 56],
    ..NODE_18
};

const NODE_22: Version = Version {
    node: 22,
    v8: (12, 4),
    function_types: [2066, 2082],
    bytecode_positions: 24,
    page: [0, 18, 0, 32, 0],
    code: [8, 16, 48, 52],
    bytecode_count: 203,
    ..NODE_20
};

const NODE_24: Version = Version {
    node: 24,
    v8: (13, 6),
    function_types: [2065, 2081],
    shared: [24, 40, 60],
    scope: [8, 32, 48],
    page: [0, 21, 8, 72, 0],
    code: [8, 16, 52, 56],
    deopt: [3, 6, 7, 8, 8],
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
    page: [88, 4, 8, 72, 1],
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
        let objects: [&[u32]; 7] = [function_types, &types, &kinds, &function, shared, scope, &bytecode];
        Some([&objects.concat()[..], page, &header, code, deopt, &has_translations].concat())
    }

    /// How many fields of the data for deoptimisation precede its points.
    pub(super) fn first_deopt_point(&self) -> usize {
        self.deopt[3] as usize + 4
    }
}
