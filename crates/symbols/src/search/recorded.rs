//! Finding a binary of which a recording has only the path and the build id, on any machine.

use std::path::Path;
use std::sync::Arc;

use super::{DebugSearch, Placed, in_debug_dirs};
use crate::{Binary, BinaryNames};

impl DebugSearch {
    /// The names of a build, from the binary or from its debug file alone.
    pub fn names_of_build(&self, build_id: &[u8], path: &Path) -> Option<BinaryNames> {
        let found = self.local(build_id, path).next().or_else(|| self.download(build_id, "debuginfo"))?;
        Some(BinaryNames::open(found.binary, &found.path, found.root.as_ref(), self))
    }

    /// The binary itself, with its code.
    pub fn binary_of_build(&self, build_id: &[u8], path: &Path) -> Option<Arc<Binary>> {
        let local = self.local(build_id, path).find(|found| found.binary.has_code());
        local.or_else(|| self.download(build_id, "executable")).map(|found| found.binary)
    }

    fn local(&self, id: &[u8], path: &Path) -> impl Iterator<Item = Placed> {
        let in_place = path.is_absolute().then(|| Placed::open(None, path.to_owned())).flatten();
        let names = [path.file_name().map(Path::new), path.strip_prefix("/").ok()].into_iter().flatten();
        let given = names.flat_map(|name| [name.to_owned(), name.with_added_extension("debug")]);
        (in_place.into_iter())
            .chain(given.flat_map(|name| in_debug_dirs(&self.debug_dirs, name)))
            .chain(self.under_any_name(id))
            .chain(self.by_build_id(id, None))
            .filter(move |found| !id.is_empty() && found.binary.build_id() == id)
    }
}
