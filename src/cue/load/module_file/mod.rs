//! Reads and checks `cue.mod/module.cue`.

mod write;

use std::sync::Arc;

use super::version::split_major;
use super::{ModuleVersion, ParsedFile, Requirements, check_module_path, load_error};
use crate::{Data, Diagnostic, Diagnostics, Source};

/// Where a module's file is, from the module's directory.
pub const MODULE_FILE: &str = "cue.mod/module.cue";

const FIELDS: [&str; 6] = [
    "module",
    "language",
    "source",
    "description",
    "deps",
    "custom",
];

/// The contents of a module file.
pub struct ModuleFile {
    /// The module's path, without a major version. A module with no path cannot import its own
    /// directories.
    pub path: Option<String>,
    /// The module's own major version.
    pub major: u64,
    /// Its `deps`.
    pub requirements: Requirements,
    source: Arc<Source>,
    data: Data,
}

impl ModuleFile {
    /// Checks only what loading needs, so that the files of older releases of cue still serve.
    pub fn read(file: ParsedFile) -> Result<ModuleFile, Diagnostics> {
        let (source, data) = (file.source.clone(), file.into_data()?);
        let refuse = |cause| fault(&source, cause);
        let written = data.get("module").and_then(Data::as_str).unwrap_or("");
        let (path, major) = split_major(written).ok_or_else(|| {
            refuse(format!(
                "module {written:?} may end only in a major version, like @v1"
            ))
        })?;
        let major = major.unwrap_or(0);
        let mut requirements = Requirements::of(path, major);
        if let Some(deps) = data.get("deps") {
            let deps = deps.as_struct();
            for (name, entry) in deps.ok_or_else(|| refuse("deps must be a struct".into()))? {
                add_dependency(&mut requirements, name, entry)
                    .map_err(|cause| refuse(format!("deps.{name:?}: {cause}")))?;
            }
        }
        Ok(ModuleFile {
            path: (!path.is_empty()).then(|| path.to_owned()),
            major,
            requirements,
            source,
            data,
        })
    }

    /// Checks what `read` does not. Call it before the file is written again or published.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let refuse = |cause: String| Err(fault(&self.source, cause));
        if let Some(name) = unknown_field(&self.data, &FIELDS) {
            return refuse(format!(
                "the field {name} is not allowed; move it below custom"
            ));
        }
        let path = self.path.as_deref().unwrap_or_default();
        if let Err(cause) = check_module_path(path) {
            return refuse(format!("module: {cause}"));
        }
        let language = self.sole_text("language", "version").unwrap_or_default();
        if ModuleVersion::new(path, language).is_err() {
            return refuse(r#"it needs a line like language: version: "v0.14.0""#.into());
        }
        if self.data.get("source").is_some() && !matches!(self.source_kind(), Some("self" | "git"))
        {
            return refuse(r#"source must be {kind: "self"} or {kind: "git"}"#.into());
        }
        Ok(())
    }

    /// `self` or `git`: how the files to publish are found.
    pub fn source_kind(&self) -> Option<&str> {
        self.sole_text("source", "kind")
    }

    /// The string in a struct that has no other field.
    fn sole_text(&self, outer: &str, inner: &str) -> Option<&str> {
        match self.data.get(outer)?.as_struct()? {
            [(name, value)] if &**name == inner => value.as_str(),
            _ => None,
        }
    }
}

fn add_dependency(requirements: &mut Requirements, name: &str, entry: &Data) -> Result<(), String> {
    let (path, major) = split_major(name).ok_or("it may end only in a major version, like @v1")?;
    let written = entry.get("v").and_then(Data::as_str);
    let written = written.ok_or(r#"it needs a version, like v: "v1.2.3""#)?;
    let version = ModuleVersion::new(path, written).map_err(|cause| cause.to_string())?;
    if let Some(other) = unknown_field(entry, &["v", "default"]) {
        return Err(format!("the field {other} is not allowed"));
    }
    if major.is_some_and(|major| major != version.major()) {
        return Err(format!("{written} is of another major version"));
    }
    if requirements.is_own(path, version.major()) {
        return Err("a module cannot depend on itself".into());
    }
    let is_default = entry.get("default").map_or(Some(false), Data::as_bool);
    if is_default.ok_or("default must be true or false")?
        && (requirements
            .defaults
            .insert(path.to_owned(), version.major()))
        .is_some()
    {
        return Err(format!("{path} has more than one default major version"));
    }
    requirements.add(version);
    Ok(())
}

fn unknown_field<'a>(data: &'a Data, known: &[&str]) -> Option<&'a str> {
    let mut names = data.as_struct()?.iter().map(|(name, _)| &**name);
    names.find(|name| !known.contains(name))
}

fn fault(source: &Source, cause: String) -> Diagnostic {
    load_error(format!("{}: {cause}", source.name()))
}
