//! The numbers that stand for enumerations in a recording. They are the format: none may change or be reused.

use crate::{Language, ModuleKind, Problem, Role, State, Unsupported, Walk};

/// A value's code is its position in these lists.
pub(super) const KINDS: [ModuleKind; 3] = [ModuleKind::User, ModuleKind::Kernel, ModuleKind::Jit];
pub(super) const STATES: [State; 3] = [State::Running, State::Blocked, State::Preempted];
pub(super) const WALKS: [Walk; 13] = [
    Walk::Imported,
    Walk::Whole,
    Walk::CutByDump,
    Walk::CutByMaxStack,
    Walk::NoFramePointer,
    Walk::NoUnwindInfo,
    Walk::NoUserState,
    Walk::ThirtyTwoBit,
    Walk::FramePointerOverwritten,
    Walk::Lost,
    Walk::CutByAbsentPage,
    Walk::NotCopied,
    Walk::TooFewRegisters,
];
pub(super) const PROBLEMS: [Option<Problem>; 9] = [
    None,
    Some(Problem::Stripped),
    Some(Problem::DamagedDebugInfo),
    Some(Problem::Unreadable),
    Some(Problem::Replaced),
    Some(Problem::Unsupported),
    Some(Problem::NoJitMap),
    Some(Problem::KernelHidden),
    Some(Problem::PartialDebugInfo),
];

/// Each language has a block of codes for its roles, from 1.
const CODES_OF_A_LANGUAGE: u32 = 16;

fn roles(language: Language) -> [Option<Role>; 7] {
    [
        None,
        Some(Role::Interpreted(language)),
        Some(Role::Interpreter(language)),
        Some(Role::UnreadInterpreter(language, Unsupported::TooOld)),
        Some(Role::UnreadInterpreter(language, Unsupported::TooNew)),
        Some(Role::UnreadInterpreter(language, Unsupported::FreeThreaded)),
        Some(Role::UnreadInterpreter(language, Unsupported::Implementation)),
    ]
}

pub(super) fn encode_role(role: Option<Role>) -> u32 {
    let language = role.map(Role::language);
    language
        .map_or(0, |language| encode(Language::ALL, language) * CODES_OF_A_LANGUAGE + encode(&roles(language), role))
}

pub(super) fn decode_role(code: u32) -> Option<Role> {
    let &language = Language::ALL.get((code / CODES_OF_A_LANGUAGE) as usize)?;
    decode(&roles(language), code % CODES_OF_A_LANGUAGE)
}

pub(super) fn encode<T: PartialEq>(values: &[T], value: T) -> u32 {
    values.iter().position(|known| *known == value).unwrap_or(0) as u32
}

pub(super) fn decode<T: Copy, const N: usize>(values: &[T; N], code: u32) -> T {
    values.get(code as usize).copied().unwrap_or(values[0])
}
