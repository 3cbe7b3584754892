//! The files that pravo keeps below `cue.mod`.

use std::io;
use std::path::{Path, PathBuf};

use pravo_cue::load::{MODULE_FILE, find_module};

use super::{GeneratedPackage, SelectedProvider, SetupError};
use crate::atomic_file::write_if_changed;
use crate::engine::root::pravo_package;
use crate::model::Mode;
use crate::policy;
use crate::providers::{self, in_parallel};

const LANGUAGE_VERSION: &str = "v0.14.0";
pub const GENERATED: &str = "cue.mod/gen";

/// The module that encloses `directory`, and whether it had to be made.
pub fn find_or_create(directory: &Path) -> io::Result<(PathBuf, bool)> {
    let module = find_module(directory).map_or_else(|| fs_err::canonicalize(directory), Ok)?;
    let manifest = module.join(MODULE_FILE);
    if manifest.exists() {
        return Ok((module, false));
    }
    let name = module_name(&module.file_name().unwrap_or_default().to_string_lossy());
    let text =
        format!("module: \"pravo.local/{name}\"\nlanguage: version: \"{LANGUAGE_VERSION}\"\n");
    write_if_changed(&manifest, &text)?;
    Ok((module, true))
}

/// Makes a valid module name from a folder's name, which may hold any character.
fn module_name(folder: &str) -> String {
    let lower = folder.to_ascii_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let words = words
        .map(|word| word.trim_matches('_'))
        .filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("-"))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "root".into())
}

/// Writes the package of each provider. pravo's own packages are built in, but are written too, for
/// editors and for `cue`.
pub fn generate(
    module: &Path,
    providers: Vec<SelectedProvider>,
) -> Result<Vec<GeneratedPackage>, SetupError> {
    let generated = module.join(GENERATED);
    write_if_changed(
        &generated.join("pravo.dev/pravo/settings_gen.cue"),
        &pravo_package(),
    )?;
    write_if_changed(
        &generated.join(policy::PACK_PATH).join("policies_gen.cue"),
        &policy::pack(),
    )?;
    in_parallel(&providers, |provider| package(module, provider))
        .into_iter()
        .collect()
}

fn package(module: &Path, provider: &SelectedProvider) -> Result<GeneratedPackage, SetupError> {
    let (source, version) = (&provider.package.source, &provider.package.version);
    let schemas = provider.package.schemas()?;
    let directory = Path::new(GENERATED).join(source.package_directory());
    let file = module
        .join(&directory)
        .join(format!("{}_gen.cue", source.package_name()));
    Ok(GeneratedPackage {
        changed: write_if_changed(&file, &providers::generate(source, version, &schemas)?)?,
        counts: Mode::ALL.map(|mode| schemas.names(mode).count()),
        provider: provider.clone(),
        directory,
    })
}
