//! The modules that `tofu init` has fetched for a root.
//!
//! OpenTofu locks no module, so its copy is the only record of the version that made the state.

use std::io;
use std::path::{Path, PathBuf};

use hcl_edit::structure::Body;
use pravo_cue::load::read_source;
use serde::Deserialize;

use super::address::Package;
use super::error::Cause;
use super::{ModuleSource, git, manifest};
use crate::hcl::syntax::module_files;
use crate::providers::download::SourcePin;

/// OpenTofu's copy of a package.
pub struct TofuCopy {
    /// Its version, commit and directory.
    pub pin: SourcePin,
    folder: PathBuf,
    /// The names of its files. `None` if they are gone, or have been edited.
    files: Option<Vec<String>>,
    /// The version constraint of its call: `Some(None)` if the call has none, and `None` if the
    /// call could not be read.
    call_constraint: Option<Option<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    modules: Vec<Call>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Call {
    /// The names of the calls that lead to it, with dots between them.
    key: String,
    source: String,
    version: Option<String>,
    dir: PathBuf,
}

/// Finds OpenTofu's copy of a package. `data` is the root's `.terraform`, and only copies that
/// `suits` accepts are considered.
pub fn find(
    root: &Path,
    data: &Path,
    package: &Package,
    suits: impl Fn(&SourcePin) -> bool,
) -> Result<Option<TofuCopy>, Cause> {
    let file = data.join("modules/modules.json");
    if !file.exists() {
        return Ok(None);
    }
    let name = file.display().to_string();
    let text = read_source(&file, &name).ok();
    let installed = text.and_then(|it| serde_json::from_str::<Installed>(it.text()).ok());
    let calls = installed.ok_or(Cause::TofuManifest(name))?.modules;
    let copies = calls.iter().filter_map(|call| {
        let mut copy = copy_of(call, data, package).filter(|copy| suits(&copy.pin))?;
        copy.call_constraint = constraint_of(call, &calls, root);
        Some(copy)
    });
    let mut copies: Vec<_> = copies.collect();
    // Another call's version may meet this one's constraint too.
    let is_own = |copy: &TofuCopy| copy.call_constraint.as_ref() == Some(&package.constraints);
    if copies.iter().any(is_own) {
        copies.retain(is_own);
    }
    let mut labels = copies
        .iter()
        .filter_map(|it| it.pin.version.as_ref().or(it.pin.commit.as_ref()));
    if let Some(first) = labels.next()
        && let Some(other) = labels.find(|other| *other != first)
    {
        return Err(Cause::TwoCopies(first.clone(), other.clone()));
    }
    // For a second call OpenTofu copies the first one's folder, without its hidden files.
    let completeness = |it: &TofuCopy| (it.pin.commit.is_some(), it.files.as_ref().map(Vec::len));
    Ok(copies.into_iter().max_by_key(completeness))
}

impl TofuCopy {
    /// Copies the files, and returns whether there were any to copy.
    pub fn copy_to(&self, destination: &Path) -> io::Result<bool> {
        for name in self.files.iter().flatten() {
            let (from, to) = (self.folder.join(name), destination.join(name));
            fs_err::create_dir_all(to.parent().unwrap_or(destination))?;
            if from.is_symlink() {
                fs_err::os::unix::fs::symlink(fs_err::read_link(from)?, to)?;
            } else if from.is_file() {
                fs_err::copy(from, to)?;
            }
        }
        Ok(self.files.is_some())
    }
}

fn copy_of(call: &Call, data: &Path, package: &Package) -> Option<TofuCopy> {
    let source = ModuleSource::parse(&call.source, None).ok()?;
    let (theirs, directory) = source.remote().ok()?;
    if !theirs.origin.is_same(&package.origin)
        || call.key.contains('/')
        || call.key.starts_with('.')
    {
        return None;
    }
    let folder = data.join("modules").join(&call.key);
    // `Dir` is the package's folder, then the registry's directory, then the call's.
    let parts: Vec<_> = call.dir.iter().filter_map(|part| part.to_str()).collect();
    let top = parts
        .windows(2)
        .position(|pair| pair == ["modules", &call.key])?
        + 2;
    let end = parts
        .len()
        .checked_sub(Path::new(directory).iter().count())?;
    let between = parts.get(top..end).filter(|parts| !parts.contains(&".."))?;
    let (commit, files) = match git::inspect(&folder) {
        Some(checkout) => (Some(checkout.commit), checkout.files),
        None => (None, plain_files(&folder)),
    };
    let pin = SourcePin {
        version: call.version.clone().filter(|it| !it.is_empty()),
        commit,
        directory: Some(between.join("/")).filter(|it| !it.is_empty()),
        ..SourcePin::default()
    };
    Some(TofuCopy {
        pin,
        folder,
        files,
        call_constraint: None,
    })
}

fn plain_files(folder: &Path) -> Option<Vec<String>> {
    let names = manifest::files(folder)
        .ok()?
        .into_iter()
        .map(|(name, _)| name);
    let names: Vec<_> = names.filter(|name| !name.starts_with(".git/")).collect();
    (!names.is_empty()).then_some(names)
}

/// The `version` in a call's block, or `Some(None)` if it has none.
fn constraint_of(call: &Call, calls: &[Call], root: &Path) -> Option<Option<String>> {
    let (caller, name) = call.key.rsplit_once('.').unwrap_or(("", &call.key));
    let caller = calls.iter().find(|it| it.key == caller)?;
    let paths = module_files(&root.join(&caller.dir)).ok()?;
    paths.iter().find_map(|path| {
        let source = read_source(path, "").ok()?;
        let text = Some(source.text()).filter(|text| text.contains(name))?;
        let body: Body = text.parse().ok()?;
        let block = (body.get_blocks("module")).find(|block| block.has_exact_labels(&[name]))?;
        match block.body.get_attribute("version") {
            Some(version) => Some(Some(version.value.as_str()?.trim().to_owned())),
            None => Some(None),
        }
    })
}
