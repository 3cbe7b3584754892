//! cue's cache of modules, which cue and pravo may fill at the same time.
//!
//! `download/PATH/@v/VERSION.{zip,mod}` are what the registry sent, and `extract/PATH@VERSION` is
//! the zip unpacked. A writer holds a lock on `VERSION.lock`. cue unpacks in place and marks that
//! with `VERSION.partial`; pravo renames a finished directory. Readers need no lock.

use std::fs::File;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pravo_cue::load::ModuleVersion;

use super::archive;
use super::environment::Environment;
use super::error::{ModuleCopy, ModuleError, Result};
use super::registry::{self, Layer};
use crate::atomic_file::StagedFile;

/// The files of one version of a module.
pub struct CacheEntry<'a> {
    module: &'a ModuleVersion,
    extracted: PathBuf,
    /// The downloads' path without an extension.
    stem: PathBuf,
}

impl<'a> CacheEntry<'a> {
    pub fn of(module: &'a ModuleVersion) -> Result<CacheEntry<'a>> {
        let cache = Environment::current().cue_cache();
        let cache = cache.ok_or(ModuleError::NoCache)?.join("mod");
        // Capitals are escaped for file systems that ignore case. Only a version can have any.
        let escape = |c: char| match c.is_ascii_uppercase() {
            true => format!("!{}", c.to_ascii_lowercase()),
            false => c.to_string(),
        };
        let version: String = module.version().chars().map(escape).collect();
        let path = module.path();
        Ok(CacheEntry {
            module,
            extracted: cache.join(format!("extract/{path}@{version}")),
            stem: cache.join(format!("download/{path}/@v/{version}")),
        })
    }

    /// The module's file, downloaded if need be.
    pub fn module_file(&self) -> Result<PathBuf> {
        let file = self.file("mod");
        if !file.exists() {
            let _lock = self.lock()?;
            let staged = self.download(Layer::ModuleFile)?;
            staged.replace(&file)?;
        }
        Ok(file)
    }

    /// The module's directory, downloaded if need be, and the result of `verify`. That is given the
    /// directory and which copy that is, for its errors. A download that it refuses does not
    /// enter the cache.
    pub fn directory<T>(
        &self,
        verify: impl Fn(&Path, &ModuleCopy) -> Result<T>,
    ) -> Result<(PathBuf, T)> {
        let _lock = (!self.is_extracted()).then(|| self.lock()).transpose()?;
        let verdict = match self.is_extracted() {
            true => verify(&self.extracted, &ModuleCopy::Cached(self.extracted.clone()))?,
            false => self.extract(verify)?,
        };
        Ok((fs_err::canonicalize(&self.extracted)?, verdict))
    }

    /// The directory is tested first, since cue creates the `.partial` marker before the directory.
    fn is_extracted(&self) -> bool {
        self.extracted.is_dir() && !self.file("partial").exists()
    }

    fn extract<T>(&self, verify: impl Fn(&Path, &ModuleCopy) -> Result<T>) -> Result<T> {
        let zip = self.file("zip");
        let staged = (!zip.exists())
            .then(|| self.download(Layer::Zip))
            .transpose()?;
        let (source, copy) = match &staged {
            Some(staged) => (staged.path(), ModuleCopy::Downloaded),
            None => (zip.as_path(), ModuleCopy::Cached(zip.clone())),
        };
        // cue also cleans up a leftover directory of this name.
        let staging = self.extracted.with_added_extension("tmp-pravo");
        remove_tree(&staging)?;
        let unpacked = archive::unpack(source, &staging).map_err(|cause| ModuleError::Content {
            module: self.module.to_string(),
            copy: copy.clone(),
            cause,
        });
        let verdict = unpacked.and_then(|()| verify(&staging, &copy));
        let verdict = verdict.inspect_err(|_| drop(remove_tree(&staging)))?;
        if let Some(staged) = staged {
            staged.replace(&zip)?;
        }
        remove_tree(&self.extracted)?;
        fs_err::rename(&staging, &self.extracted)?;
        if self.file("partial").exists() {
            fs_err::remove_file(self.file("partial"))?;
        }
        Ok(verdict)
    }

    fn download(&self, layer: Layer) -> Result<StagedFile> {
        let mut staged = StagedFile::beside(&self.stem)?;
        registry::download(self.module, layer, &mut staged)?;
        Ok(staged.synced()?)
    }

    fn lock(&self) -> io::Result<File> {
        let path = self.file("lock");
        path.parent().map_or(Ok(()), fs_err::create_dir_all)?;
        let mut options = fs_err::OpenOptions::new();
        let file = options.create(true).append(true).open(path)?.into_file();
        file.lock()?;
        Ok(file)
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.stem.with_added_extension(extension)
    }
}

/// Removes a directory tree, first making it writable, since cue leaves its directories read-only.
fn remove_tree(top: &Path) -> io::Result<()> {
    if !top.exists() {
        return Ok(());
    }
    for entry in walkdir::WalkDir::new(top).into_iter().flatten() {
        if entry.file_type().is_dir() {
            fs_err::set_permissions(entry.path(), PermissionsExt::from_mode(0o755))?;
        }
    }
    fs_err::remove_dir_all(top)
}
