//! The licence notices of the crates that the binary is built from.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;

const PREFACE: &str =
    "prof is built from the crates below. Each is listed with its licence and its notices, whose texts
follow the list. Where a crate offers a choice of licences, all of its texts are given.

The binary also holds Rust's standard library (MIT OR Apache-2.0) and, where it is static, the GNU C Library
(LGPL-2.1-or-later). To link it with another version of that library, build it from prof's source with
`cargo xtask dist`.
";
/// How the names of files with notices begin, in capitals.
const FILE_NAMES: [&str; 6] = ["LICENSE", "LICENCE", "UNLICENSE", "COPYING", "COPYRIGHT", "NOTICE"];

/// Lists the dependencies in `metadata`, and then gives each distinct text once.
pub(super) fn notices(metadata: &Value) -> anyhow::Result<String> {
    let (mut output, mut texts) = (PREFACE.to_owned(), Vec::<String>::new());
    for package in dependencies(metadata) {
        let field = |key: &str| package[key].as_str().unwrap_or("not stated");
        writeln!(output, "\n{} {}: {}", field("name"), field("version"), field("license"))?;
        let folder = Path::new(field("manifest_path")).parent().context("a package has no folder")?;
        let files = notice_files(folder).with_context(|| format!("cannot list {}", folder.display()))?;
        if files.is_empty() {
            writeln!(output, "    Its package has no licence file. Its repository: {}", field("repository"))?;
        }
        for file in files {
            let text = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
            // Copies of one licence often differ only in their indentation and line ends.
            let known = texts.iter().position(|known| known.split_whitespace().eq(text.split_whitespace()));
            let number = known.unwrap_or(texts.len()) + 1;
            if known.is_none() {
                texts.push(text);
            }
            writeln!(output, "    {}: text {number}", file.strip_prefix(folder)?.display())?;
        }
    }
    for (index, text) in texts.iter().enumerate() {
        writeln!(output, "\n======== Text {} ========\n\n{}", index + 1, text.trim_end())?;
    }
    Ok(output)
}

/// The packages of others that the root package needs, without those that only tests and build scripts do.
fn dependencies(metadata: &Value) -> Vec<&Value> {
    let is_normal = |dependency: &&Value| items(&dependency["dep_kinds"]).iter().any(|kind| kind["kind"].is_null());
    let (mut needed, mut pending) = (BTreeSet::new(), Vec::from_iter(metadata["resolve"]["root"].as_str()));
    while let Some(id) = pending.pop() {
        if needed.insert(id)
            && let Some(node) = items(&metadata["resolve"]["nodes"]).iter().find(|node| node["id"] == id)
        {
            pending.extend(items(&node["deps"]).iter().filter(is_normal).filter_map(|it| it["pkg"].as_str()));
        }
    }
    let mut packages = Vec::from_iter(items(&metadata["packages"]));
    packages.retain(|it| !it["source"].is_null() && it["id"].as_str().is_some_and(|id| needed.contains(id)));
    packages.sort_by_key(|&package| (package["name"].as_str(), package["version"].as_str()));
    packages
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Sorted. Code that a crate has taken from elsewhere has its notices in a folder further down.
fn notice_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        if entry.file_type()?.is_dir() {
            files.extend(notice_files(&entry.path())?);
        } else if FILE_NAMES.iter().any(|start| name.starts_with(start)) && !name.ends_with(".RS") {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_text_of_a_normal_dependency_is_given_once() {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("own/LICENSE", "Ours"),
            ("a/LICENSE-MIT", "Use it freely.\n"),
            ("a/vendor/COPYING", "Name us.\n"),
            ("b/license.txt", "  Use it\r\nfreely."),
            ("bare/license.rs", "fn code() {}"),
            ("tester/LICENSE", "For tests"),
        ] {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let packages = ["own", "tester", "bare", "b", "a"].map(|name| {
            let (source, manifest) = ((name != "own").then_some("registry"), folder.path().join(name).join("Cargo.toml"));
            json!({ "id": name, "name": name, "version": "1.0.0", "license": "MIT", "source": source, "manifest_path": manifest })
        });
        let on = |name: &str, kind: Option<&str>| json!({ "pkg": name, "dep_kinds": [{ "kind": kind }] });
        let nodes = json!([
            { "id": "own", "deps": [on("a", None), on("tester", Some("dev"))] },
            { "id": "a", "deps": [on("b", None), on("bare", None)] },
        ]);
        let metadata = json!({ "packages": packages, "resolve": { "root": "own", "nodes": nodes } });
        let expected = "
a 1.0.0: MIT
    LICENSE-MIT: text 1
    vendor/COPYING: text 2

b 1.0.0: MIT
    license.txt: text 1

bare 1.0.0: MIT
    Its package has no licence file. Its repository: not stated

======== Text 1 ========

Use it freely.

======== Text 2 ========

Name us.
";
        assert_eq!(notices(&metadata).unwrap(), format!("{PREFACE}{expected}"));
    }
}
