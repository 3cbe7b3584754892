//! Migrates a root or a module to CUE that people will keep and edit: formatted, with its comments,
//! and written beside its `.tf` files.

use std::io;
use std::path::{Path, PathBuf};

use pravo_cue::load::{Tags, read_source};
use pravo_cue::{Diagnostics, Source, format};
use serde_json::Value as Json;

use super::modules::{self, Locate, MODULE_PREFIX, Modules};
use super::packages::to_diagnostics;
use super::syntax::{self, Block, Expr, File};
use super::translate::{self, DEFAULT_WORKSPACE, Options, Translation};
use crate::files;

pub use super::translate::{STATE_SUFFIX, WORKSPACE_STATES};

/// Backend settings that `tofu init` may have been given, and that must not be written into a root.
const CREDENTIALS: [&str; 3] = ["access_key", "secret_key", "token"];

const LOCAL_STATE: &str = "terraform.tfstate";
const LOCAL_WORKSPACES: &str = "terraform.tfstate.d";

pub struct Migration {
    /// The path and the text of each file to write.
    pub files: Vec<(PathBuf, String)>,
    pub package: String,
}

/// Where OpenTofu keeps a root's state.
pub enum Backend {
    File(PathBuf),
    /// The translation's `$settings.state` gives the bucket, and its prefix without
    /// [`STATE_SUFFIX`] is the key.
    S3,
    Other(String),
}

/// The workspace and the backend settings that `tofu workspace` and `tofu init` recorded for a
/// root.
pub struct TofuSelection {
    /// `None` for the default workspace, unless that was asked for by name.
    pub workspace: Option<String>,
    backend: Json,
}

impl TofuSelection {
    /// Reads OpenTofu's data folder. `chosen` overrides the workspace that was last selected.
    pub fn read(tofu_folder: &Path, chosen: Option<&str>) -> TofuSelection {
        let read = |name| read_source(&tofu_folder.join(name), name).ok();
        let selected = read("environment").map(|it| it.text().trim().to_owned());
        let note = read(LOCAL_STATE).and_then(|it| serde_json::from_str::<Json>(it.text()).ok());
        TofuSelection {
            workspace: (chosen.map(str::to_owned))
                .or(selected.filter(|it| !it.is_empty() && it != DEFAULT_WORKSPACE)),
            backend: note.map(|it| it["backend"].clone()).unwrap_or_default(),
        }
    }

    /// Adds the settings that came from `-backend-config`.
    fn add_backend_config(&self, backend: &mut Block) -> Result<(), Diagnostics> {
        let is_same = backend
            .labels
            .first()
            .is_some_and(|it| self.backend["type"] == **it);
        let Json::Object(mut given) = without_nulls(&self.backend["config"]) else {
            return Ok(());
        };
        given.retain(|name, value| {
            let is_new = |written: &Expr| {
                written
                    .as_text()
                    .zip(value.as_str())
                    .is_some_and(|(old, new)| old != new)
            };
            let is_block = backend.body.blocks_of(name).next().is_some();
            is_same
                && !is_block
                && !CREDENTIALS.contains(&&**name)
                && backend.body.value(name).is_none_or(is_new)
        });
        backend
            .body
            .attributes
            .retain(|it| !given.contains_key(&it.name));
        let source = Source::new("-backend-config", Json::Object(given).to_string());
        backend
            .body
            .attributes
            .extend(syntax::parse_json_values(&source)?);
        Ok(())
    }
}

fn without_nulls(json: &Json) -> Json {
    let Json::Object(fields) = json else {
        return json.clone();
    };
    let set = fields.iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name.clone(), without_nulls(value)))
        .collect()
}

/// A parsed module, with the options for translating it.
struct ParsedModule {
    directory: PathBuf,
    files: Vec<File>,
    options: Options,
}

impl ParsedModule {
    fn of(directory: &Path, package: &str, locate: Locate) -> Result<ParsedModule, Diagnostics> {
        let mut loader = files::loader(Path::new("."), &Tags::default())?;
        let canonical = fs_err::canonicalize(directory).map_err(|error| to_diagnostics(&error))?;
        let files = modules::read(&canonical, None, &mut loader)?;
        if files.is_empty() {
            let cause = format!("there are no .tf files in {}", canonical.display());
            return Err(to_diagnostics(&io::Error::other(cause)));
        }
        let callees =
            Modules::new(locate).callees(&files, &canonical, MODULE_PREFIX, &mut loader)?;
        // CUE files that are there already decide the package's name.
        let existing = loader
            .based_at(directory)?
            .root()
            .ok()
            .map(|it| it.name)
            .filter(|it| !it.is_empty());
        let options = Options {
            is_migration: true,
            callees,
            ..Options::new(existing.as_deref().unwrap_or(package))
        };
        Ok(ParsedModule {
            directory: directory.to_owned(),
            files,
            options,
        })
    }

    fn migration(self, translation: Translation) -> Result<Migration, Diagnostics> {
        let files = translation
            .files
            .iter()
            .map(|source| Ok((self.directory.join(source.name()), formatted(source)?)));
        Ok(Migration {
            files: files.collect::<Result<_, Diagnostics>>()?,
            package: self.options.package,
        })
    }
}

pub fn formatted(source: &std::sync::Arc<Source>) -> Result<String, Diagnostics> {
    Ok(format::file(&pravo_cue::syntax::parse(source)?))
}

pub fn module(directory: &Path, locate: Locate) -> Result<Migration, Diagnostics> {
    let canonical = fs_err::canonicalize(directory).map_err(|error| to_diagnostics(&error))?;
    let name = canonical.file_name().unwrap_or_default().to_string_lossy();
    let read = ParsedModule::of(directory, &translate::identifier(&name, |_| false), locate)?;
    let translation = translate::module(&read.files, &read.options)?;
    read.migration(translation)
}

pub fn root(
    directory: &Path,
    selection: &TofuSelection,
    locate: Locate,
) -> Result<(Migration, Backend), Diagnostics> {
    let mut read = ParsedModule::of(directory, "main", locate)?;
    let settings = read
        .files
        .iter_mut()
        .flat_map(|file| &mut file.body.blocks)
        .filter(|it| it.kind == "terraform");
    let mut block = settings
        .flat_map(|it| &mut it.body.blocks)
        .find(|it| matches!(&*it.kind, "backend" | "cloud"));
    block
        .iter_mut()
        .try_for_each(|it| selection.add_backend_config(it))?;
    let backend = backend(block.as_deref(), directory, selection.workspace.as_deref());

    read.options.is_root = true;
    read.options.requires_workspace = selection.workspace.is_some();
    read.options.has_workspaces =
        selection.workspace.is_some() || directory.join(LOCAL_WORKSPACES).is_dir();
    let mut translation = translate::module(&read.files, &read.options)?;
    // If workspaces shared one state, each would plan to destroy the others' resources.
    if translation.interface.uses_workspace && !read.options.has_workspaces {
        read.options.has_workspaces = true;
        translation = translate::module(&read.files, &read.options)?;
    }
    Ok((read.migration(translation)?, backend))
}

fn backend(block: Option<&Block>, directory: &Path, workspace: Option<&str>) -> Backend {
    let setting = |name, default| {
        block
            .and_then(|it| it.body.value(name))
            .map_or(Some(default), Expr::as_text)
    };
    let kind = block.map_or("local", |it| it.labels.first().unwrap_or(&it.kind));
    let path = match workspace.filter(|it| *it != DEFAULT_WORKSPACE) {
        None => setting("path", LOCAL_STATE).map(PathBuf::from),
        Some(name) => setting("workspace_dir", LOCAL_WORKSPACES)
            .map(|it| PathBuf::from_iter([it, name, LOCAL_STATE])),
    };
    match (kind, path) {
        ("local", Some(path)) => Backend::File(directory.join(path)),
        ("s3", _) => Backend::S3,
        (other, _) => Backend::Other(other.to_owned()),
    }
}

impl Migration {
    /// The files that already exist with different content.
    pub fn conflicts(&self) -> Vec<&Path> {
        let differs = |(path, text): &&(PathBuf, String)| {
            path.exists() && std::fs::read(path).ok().as_deref() != Some(text.as_bytes())
        };
        self.files
            .iter()
            .filter(differs)
            .map(|(path, _)| &**path)
            .collect()
    }

    pub fn write(&self) -> io::Result<()> {
        self.files
            .iter()
            .try_for_each(|(path, text)| fs_err::write(path, text))
    }
}
