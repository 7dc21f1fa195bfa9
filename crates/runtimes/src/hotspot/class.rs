//! The names in a class's constant pool, and whether the class can ever be unloaded.

use super::layout::SourceIndex;
use super::process::Process;

const LAMBDA: &str = "$$Lambda";
const LONGEST_SYMBOL: usize = 2048;
/// With the boot loader, these live as long as the JVM.
const BUILT_IN_LOADERS: [&str; 4] = [
    "jdk/internal/loader/ClassLoaders$AppClassLoader",
    "jdk/internal/loader/ClassLoaders$PlatformClassLoader",
    "sun/misc/Launcher$AppClassLoader",
    "sun/misc/Launcher$ExtClassLoader",
];

pub(super) struct Class<'a> {
    process: &'a Process,
    pool: u64,
    address: u64,
    /// As the JVM spells it: `org/app/Db$Row`.
    name: String,
}

impl<'a> Class<'a> {
    pub(super) fn of_pool(process: &'a Process, pool: u64) -> Option<Self> {
        let address = process.layout.class.of_pool.read(&*process.memory, pool)?;
        Some(Self { process, pool, address, name: name_of(process, address)? })
    }

    /// `org.app.Db$Row.get`. A class that the JVM generates loses the numbers that differ from run to run.
    pub(super) fn method_name(&self, index: u64) -> Option<String> {
        let class = self.name.split_once("+0x").map_or(&*self.name, |(stem, _)| stem);
        let class = class.find(LAMBDA).map_or(class, |at| &class[..at + LAMBDA.len()]);
        Some(format!("{}.{}", class.replace('/', "."), self.constant(index)?))
    }

    /// `org/app/Db.java`, which is where it lies below a root of sources.
    pub(super) fn source_path(&self) -> Option<String> {
        let index = match self.process.layout.class.source_index {
            SourceIndex::InClass(field) => field.read(&*self.process.memory, self.address),
            SourceIndex::InPool(field) => field.read(&*self.process.memory, self.pool),
        };
        let file = self.constant(index.filter(|&index| index > 0)?)?;
        Some(self.name.rsplit_once('/').map_or_else(|| file.clone(), |(package, _)| format!("{package}/{file}")))
    }

    pub(super) fn is_permanent(&self) -> bool {
        let (layout, memory) = (&self.process.layout.class, &*self.process.memory);
        let Some(data) = layout.loader_data.read(memory, self.address) else { return false };
        let is_hidden = match layout.is_hidden {
            Some(flag) => flag.read(memory, data) != Some(0),
            None => self.name.contains(LAMBDA) || self.name.contains("LambdaForm$"),
        };
        let is_built_in = |class| name_of(self.process, class).is_some_and(|name| BUILT_IN_LOADERS.contains(&&*name));
        !is_hidden
            && layout.loader.read(memory, data).is_some_and(|loader| {
                loader == 0 || self.possible_classes_of_loader(data, loader).into_iter().flatten().any(is_built_in)
            })
    }

    /// No table says where the loader's own class is. A wrong guess leads to no built-in loader's name.
    fn possible_classes_of_loader(&self, data: u64, loader: u64) -> [Option<u64>; 2] {
        let (layout, memory) = (&self.process.layout.class, &*self.process.memory);
        if self.process.layout.version > 8 {
            return [8, 16].map(|after| memory.word(data.wrapping_add(layout.next_loader.offset).wrapping_add(after)));
        }
        let in_header = memory.word(loader.wrapping_add(8));
        let expanded = layout.compression.and_then(|(base, shift)| {
            let narrow = u64::from(in_header? as u32).checked_shl(shift.read_static(memory)? as u32)?;
            Some(base.read_static(memory)?.wrapping_add(narrow))
        });
        [expanded, in_header]
    }

    fn constant(&self, index: u64) -> Option<String> {
        let entries = self.pool.wrapping_add(self.process.layout.class.pool_header_size as u64);
        symbol(self.process, self.process.memory.word(entries.wrapping_add(index.wrapping_mul(8)))?)
    }
}

fn name_of(process: &Process, class: u64) -> Option<String> {
    symbol(process, process.layout.class.name.read(&*process.memory, class)?)
}

/// Gives `None` for what cannot be a name, so that no other memory is taken for one.
fn symbol(process: &Process, address: u64) -> Option<String> {
    let (layout, memory) = (&process.layout.class, &*process.memory);
    let length = usize::try_from(layout.symbol_length.read(memory, address)?).ok()?;
    (1..=LONGEST_SYMBOL).contains(&length).then_some(())?;
    let bytes = memory.bytes(address.wrapping_add(layout.symbol_body.offset), length)?;
    (!bytes.iter().any(u8::is_ascii_control)).then(|| String::from_utf8_lossy(&bytes).into_owned())
}
