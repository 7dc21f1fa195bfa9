//! The binary that was sampled. Another build has other code at the same addresses.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use prof_model::{ModuleId, ModuleKind, Problem, Profile, Role};
use prof_symbols::{Binary, BinaryNames, DebugSearch, open_regular};

use crate::Error;

#[derive(Default)]
pub(crate) struct Build {
    module: Option<ModuleId>,
    /// The file at the recorded path, if that is the one.
    in_place: Option<Arc<Binary>>,
    pub names: Option<BinaryNames>,
    /// Its sources are no younger than this.
    pub time: Option<SystemTime>,
    pub is_unverified: bool,
}

impl Build {
    /// Fails only if another build has taken its place, since then its source has most likely changed too.
    pub(crate) fn find(profile: &Profile, module: Option<ModuleId>, search: &DebugSearch) -> Result<Self, Error> {
        let span = profile.span().filter(|_| profile.has_dates());
        let ended = span.and_then(|span| SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(span.end)));
        let mut build = Self { module, time: ended, ..Self::default() };
        let Some(id) = module.filter(|&id| is_file(profile, id)) else { return Ok(build) };
        if !has_file_addresses(profile, id) {
            return Ok(Self { is_unverified: true, ..build });
        }
        let (path, build_id) = (Path::new(&profile[profile[id].path]), &profile[id].build_id);

        let file = open_regular(path).ok();
        let modified = file.as_ref().and_then(|file| file.metadata().ok()?.modified().ok());
        let found = file.and_then(|file| Binary::from_file(file).ok()).map(Arc::new);
        // Without a build id, all that shows a rebuild is its time.
        let is_rebuilt = build_id.is_empty() && modified.zip(ended).is_some_and(|(written, ended)| written > ended);
        build.in_place = found.clone().filter(|binary| binary.build_id() == build_id && !is_rebuilt);
        build.names = match &build.in_place {
            Some(binary) => Some(BinaryNames::open(binary.clone(), path, None, search)),
            None => search.names_of_build(build_id, path),
        };
        if build.in_place.is_some() {
            build.time = modified.into_iter().chain(ended).min();
        } else if build.names.is_none() && found.is_some() {
            return Err(Error::OtherBuild { path: path.display().to_string(), module: id });
        }
        Ok(Self { is_unverified: build.names.is_none() || build_id.is_empty(), ..build })
    }

    pub(crate) fn code(
        &self,
        profile: &Profile,
        function: &str,
        has_lines: bool,
        search: &DebugSearch,
    ) -> Result<Arc<Binary>, Error> {
        let module = self.module.filter(|&module| has_file_addresses(profile, module));
        let Some(module) = module else { return Err(Error::NoAddresses { function: function.to_owned() }) };
        if let Some(Role::Interpreted(language)) = profile[module].role {
            let function = function.to_owned();
            return Err(match has_lines {
                true => Error::NoInstructions { function, language },
                false => Error::NoLines { function, language },
            });
        }
        let path = profile[profile[module].path].to_owned();
        if !is_file(profile, module) {
            return Err(Error::NoFile { function: function.to_owned(), path });
        }
        let elsewhere = || search.binary_of_build(&profile[module].build_id, Path::new(&path));
        self.in_place.clone().or_else(elsewhere).ok_or(Error::NotFound { path, module })
    }
}

/// Text has addresses in memory, and so has a file that could not be read when it was sampled.
fn has_file_addresses(profile: &Profile, id: ModuleId) -> bool {
    let is_from_text = profile[id].build_id.is_empty() && profile.runs.iter().any(|run| run.max_stack.is_none());
    !is_from_text
        && !matches!(profile[id].problem, Some(Problem::Unreadable | Problem::Replaced | Problem::Unsupported))
}

fn is_file(profile: &Profile, id: ModuleId) -> bool {
    let module = &profile[id];
    module.kind == ModuleKind::User
        && !matches!(module.role, Some(Role::Interpreted(_)))
        && profile[module.path].starts_with('/')
}
