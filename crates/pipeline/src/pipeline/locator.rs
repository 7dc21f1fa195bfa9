//! From the addresses of one sample to their code. It runs for every frame, so the usual case is kept short.

use std::ops::Range;

use prof_model::ModuleKind;
use prof_runtimes::Claim;
use prof_unwind::{CodeAddress, Place, Rule};

use super::code::{Code, Frames};
use super::codes::Codes;
use super::space::AddressSpace;

pub(super) struct Locator<'a, 'w, 'f> {
    space: &'a AddressSpace,
    codes: &'w mut Codes,
    frames: &'w mut Frames<'f>,
    generated: Generated,
    /// A frame's caller is most often in the same mapping.
    last: Option<Loaded<'a>>,
}

/// What the process's runtimes make of their generated code in this sample.
pub(super) struct Generated {
    pub claim: Option<Claim>,
    /// For the code that is claimed.
    pub rule: Rule,
    pub has_copied_frames: bool,
    /// The copied frames will take its place.
    pub is_woven: bool,
}

struct Loaded<'a> {
    addresses: Range<u64>,
    code: &'a Code,
    bias: u64,
    /// No runtime has a say in it.
    is_plain: bool,
}

impl<'a, 'w, 'f> Locator<'a, 'w, 'f> {
    pub(super) fn new(
        space: &'a AddressSpace,
        generated: Generated,
        codes: &'w mut Codes,
        frames: &'w mut Frames<'f>,
    ) -> Self {
        Self { space, codes, frames, generated, last: None }
    }

    #[inline(always)]
    pub(super) fn locate(&mut self, address: CodeAddress) -> Option<Place<'a>> {
        match &self.last {
            Some(last) if last.is_plain && last.addresses.contains(&address.inside()) => {
                Some(last.code.place(address.unbiased(last.bias), self.frames))
            }
            _ => self.search(address),
        }
    }

    #[inline(never)]
    fn search(&mut self, address: CodeAddress) -> Option<Place<'a>> {
        let Generated { ref claim, rule, has_copied_frames, is_woven } = self.generated;
        if let Some(claim) = claim.as_ref().filter(|claim| claim.addresses.contains(&address.inside())) {
            return Some(Place { frame: claim.unknown, rule, address, rules: None });
        }
        if self.last.as_ref().is_none_or(|last| !last.addresses.contains(&address.inside())) {
            let (addresses, mapped) = self.space.find(address.inside())?;
            let (code, bias) = mapped.loaded.get_or_init(|| self.codes.load(mapped));
            let is_plain = code.kind != ModuleKind::Jit && code.runtime.is_none();
            self.last = Some(Loaded { addresses, code, bias: *bias, is_plain });
        }
        let &Loaded { code, bias, .. } = self.last.as_ref()?;
        let address = address.unbiased(bias);
        Some(match code.kind {
            ModuleKind::Jit if is_woven => Place { address, ..code.place(CodeAddress::Instruction(0), self.frames) },
            _ if has_copied_frames && code.embeds(address) => code.embedded_place(address, self.frames),
            _ => code.place(address, self.frames),
        })
    }
}
