//! The test binaries that Cargo built, from its JSON messages.

use serde_json::Value;

/// One test binary, or one library's doctests.
pub(super) struct Target {
    /// The start of its tests' ids: `calc/lib`, `calc/doc`, `calc/test/api`, `calc/bin/calc`.
    pub(super) id: String,
    pub(super) is_doc: bool,
    /// It has `harness = false`, so its exit code is all there is to read.
    pub(super) has_own_harness: bool,
}

impl Target {
    /// The target that a `compiler-artifact` message describes, under the name that Cargo will
    /// announce it by: the executable's file name, or for doctests the crate's name.
    pub(super) fn from_message(line: &str) -> Option<(String, Self)> {
        let message: Value = serde_json::from_str(line).ok()?;
        let package = package_name(message["package_id"].as_str()?)?;
        let name = message["target"]["name"].as_str()?;
        if message["profile"]["test"] != true {
            let target =
                Self { id: format!("{package}/doc"), is_doc: true, has_own_harness: false };
            let is_library = message["executable"].is_null() && name != "build-script-build";
            return is_library.then(|| (name.replace('-', "_"), target));
        }
        let (kind, id) = match message["target"]["kind"][0].as_str()? {
            kind @ ("bin" | "test" | "bench" | "example") => {
                (kind, format!("{package}/{kind}/{name}"))
            }
            _ => ("lib", format!("{package}/lib")),
        };
        let has_own_harness =
            harness(message["manifest_path"].as_str()?, kind, name) == Some(false);
        let executable = crate::tree::file_name(message["executable"].as_str()?);
        Some((executable.to_owned(), Self { id, is_doc: false, has_own_harness }))
    }
}

/// The name in `path+file:///dir#name@1.0.0`, `path+file:///name#1.0.0` or, before Cargo 1.77,
/// `name 1.0.0 (path+file:///dir)`. `None` for a package that is not local.
fn package_name(id: &str) -> Option<&str> {
    if let Some((name, _)) = id.split_once(" (path+") {
        return name.split(' ').next();
    }
    let (path, fragment) = id.strip_prefix("path+")?.rsplit_once('#')?;
    Some(fragment.split_once('@').map_or(crate::tree::file_name(path), |(name, _)| name))
}

/// The target's `harness` key, which the messages leave out.
fn harness(manifest: &str, kind: &str, name: &str) -> Option<bool> {
    let manifest: toml::Value = toml::from_str(&fs_err::read_to_string(manifest).ok()?).ok()?;
    let is_named =
        |table: &&toml::Value| table.get("name").and_then(|it| it.as_str()) == Some(name);
    let table = match manifest.get(kind)? {
        toml::Value::Array(tables) => tables.iter().find(is_named)?,
        table => table,
    };
    table.get("harness")?.as_bool()
}
