//! Names in the running kernel, its modules and its BPF programs.

mod table;

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use prof_model::Problem;

use self::table::{Line, Neighbours, Table, sorted};
use crate::Name;
use crate::cache::Cache;
use crate::elf::build_id_in;

/// Enough of the list to see whether its addresses are hidden.
const HEAD_SIZE: u64 = 16 << 10;

/// A copy of `/proc/kallsyms`.
pub struct KernelNames {
    /// From an earlier run. It lacks the code that the kernel generates, which comes and goes.
    cached: Option<Table>,
    /// Read when the other one does not serve. The kernel takes a tenth of a second to print it.
    current: OnceLock<Option<Table>>,
}

impl KernelNames {
    pub fn load() -> Result<KernelNames, Problem> {
        Self::load_by(None)
    }

    /// By way of this user's cache.
    pub fn load_cached() -> Result<KernelNames, Problem> {
        Self::load_by(Cache::from_environment().as_ref())
    }

    fn load_by(cache: Option<&Cache>) -> Result<KernelNames, Problem> {
        // A kernel that hides its addresses takes just as long to print them all as zeros.
        let head = read_list(HEAD_SIZE).unwrap_or_default();
        let shown = head.lines().rfind(|line| Line::parse(line).is_some_and(|line| line.address != 0));
        let shown = shown.ok_or(Problem::KernelHidden)?;
        let entry = cache.and_then(|cache| Some((cache, cache_key()?)));
        let stored = entry.as_ref().and_then(|(cache, key)| String::from_utf8(cache.load(key)?).ok());
        if let Some(text) = stored.filter(|text| text.contains(shown)) {
            return Ok(Self { cached: Some(Table::of_sorted(text)), current: OnceLock::new() });
        }
        let text = read_list(u64::MAX).ok_or(Problem::KernelHidden)?;
        if let Some((cache, key)) = entry.filter(|(_, key)| cache_key().as_ref() == Some(key)) {
            cache.put(&key, sorted(lasting_part(&text)).as_bytes());
        }
        Ok(Self { cached: None, current: Some(Table::of_sorted(sorted(&text))).into() })
    }

    /// The function around an address.
    pub fn lookup(&self, address: u64) -> Option<Name> {
        let cached = self.cached.as_ref().map(|table| table.around(address)).filter(Neighbours::are_of_one_module);
        cached.or_else(|| Some(self.current()?.around(address)))?.function()
    }

    pub fn address_of(&self, name: &str) -> Option<u64> {
        self.cached.as_ref().and_then(|table| table.address_of(name)).or_else(|| self.current()?.address_of(name))
    }

    fn current(&self) -> Option<&Table> {
        self.current.get_or_init(|| read_list(u64::MAX).map(|text| Table::of_sorted(sorted(&text)))).as_ref()
    }
}

fn read_list(limit: u64) -> Option<String> {
    let mut bytes = Vec::with_capacity(limit.min(8 << 20) as usize);
    File::open("/proc/kallsyms").ok()?.take(limit).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
}

/// The kernel and its modules. Trampolines, BPF programs and probes come after them.
fn lasting_part(text: &str) -> &str {
    let find = |owner: &str| memchr::memmem::find(text.as_bytes(), owner.as_bytes());
    let generated = ["\t[bpf]\n", "\t[__builtin__"].into_iter().filter_map(find).min();
    generated.map_or(text, |at| &text[..text[..at].rfind('\n').map_or(0, |end| end + 1)])
}

/// Holds for one boot and one set of modules. A module's folder gets a new inode each time that it is loaded.
fn cache_key() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let mut modules = crc32fast::Hasher::new();
    for module in fs::read_to_string("/proc/modules").unwrap_or_default().lines() {
        let folder = fs::metadata(format!("/sys/module/{}", module.split(' ').next()?)).ok()?;
        modules.update(&folder.ino().to_le_bytes());
    }
    Some(format!("kallsyms-{}-{:08x}", boot.trim().replace('/', ""), modules.finalize()))
}

/// The build id of the running kernel.
pub fn kernel_build_id() -> Option<Vec<u8>> {
    build_id_in(&fs::read("/sys/kernel/notes").ok()?, 4)
}

#[cfg(test)]
mod tests {
    #[test]
    fn generated_code_is_not_kept() {
        let lasting = "1 T read\n2 t poll\t[binder]\n";
        for generated in ["", "3 t bpf_prog_1\t[bpf]\n", "3 t trampoline\t[__builtin__ftrace]\n4 t bpf_prog_1\t[bpf]\n"]
        {
            assert_eq!(super::lasting_part(&format!("{lasting}{generated}")), lasting);
        }
    }
}
