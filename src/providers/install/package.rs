//! A provider that is ready to run.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use super::error::InstallProblem;
use super::hash::stamp;
use crate::model::ProviderSource;
use crate::providers::schemas::CACHE_FORMAT;
use crate::providers::{Error, Schemas, built_in};

/// The version of a provider that comes from `$path`.
pub const UNRELEASED: &str = "dev";

#[derive(Clone)]
pub struct Package {
    pub source: ProviderSource,
    pub version: String,
    /// `None` for the built-in provider.
    executable: Option<PathBuf>,
    pub(super) schema_cache: PathBuf,
    schemas: Arc<OnceLock<Result<Arc<Schemas>, Error>>>,
}

impl Package {
    /// `identity` is any text that changes when the package does.
    pub(super) fn new(
        source: &ProviderSource,
        version: String,
        executable: &Path,
        identity: &str,
        home: &Path,
    ) -> Result<Package, InstallProblem> {
        Ok(Package {
            source: source.clone(),
            version,
            executable: Some(std::path::absolute(executable)?),
            schema_cache: schema_cache(source, identity, home),
            schemas: Arc::default(),
        })
    }

    pub(super) fn built_in(home: &Path) -> Package {
        let source = ProviderSource::built_in();
        let identity = serde_json::json!(*built_in::SCHEMA).to_string();
        Package {
            schema_cache: schema_cache(&source, &identity, home),
            source,
            version: built_in::VERSION.into(),
            executable: None,
            schemas: Arc::default(),
        }
    }

    /// The binary at `path`, or the one in that folder.
    pub(super) fn unreleased(
        source: &ProviderSource,
        path: &Path,
        home: &Path,
    ) -> Result<Package, InstallProblem> {
        let executable = match path {
            _ if path.is_dir() => executable_in(path, source)?,
            _ if path.exists() => path.to_owned(),
            _ => return Err(InstallProblem::NoPath(path.to_owned())),
        };
        Package::new(
            source,
            UNRELEASED.into(),
            &executable,
            &stamp(&executable)?,
            home,
        )
    }

    pub(in crate::providers) fn executable(&self) -> Option<&Path> {
        self.executable.as_deref()
    }

    /// The provider's schemas. The provider is started only if they are not cached yet.
    pub fn schemas(&self) -> Result<Arc<Schemas>, Error> {
        let load = || Schemas::load(self.source.short(), self.executable(), &self.schema_cache);
        self.schemas.get_or_init(|| load().map(Arc::new)).clone()
    }
}

pub(super) fn schema_cache(source: &ProviderSource, identity: &str, home: &Path) -> PathBuf {
    let key = hex::encode(Sha256::digest(identity));
    home.join(format!("schemas/{}-{key}.{CACHE_FORMAT}", source.name()))
}

pub(super) fn executable_in(
    folder: &Path,
    source: &ProviderSource,
) -> Result<PathBuf, InstallProblem> {
    let stem = format!("terraform-provider-{}", source.name());
    let entries = fs_err::read_dir(folder)?.flatten();
    let named = entries.filter(|entry| {
        let name = entry.file_name();
        let rest = name.to_str().and_then(|name| name.strip_prefix(&stem));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']))
    });
    let files = named
        .map(|entry| entry.path())
        .filter(|path| path.is_file());
    files.min().ok_or_else(|| InstallProblem::NoExecutable {
        folder: folder.to_owned(),
        name: source.name().to_owned(),
    })
}

/// An operating system and an architecture, by Go's names: `linux_amd64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
pub struct Platform {
    pub os: String,
    pub arch: String,
}

impl Platform {
    pub fn current() -> Platform {
        let in_go = |name| match name {
            "macos" => "darwin",
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            "x86" => "386",
            same => same,
        };
        Platform {
            os: in_go(std::env::consts::OS).into(),
            arch: in_go(std::env::consts::ARCH).into(),
        }
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Platform, Self::Err> {
        let is_word = |word: &str| {
            !word.is_empty() && (word.bytes()).all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        match text.split_once('_') {
            Some((os, arch)) if is_word(os) && is_word(arch) => Ok(Platform {
                os: os.into(),
                arch: arch.into(),
            }),
            _ => Err("a platform is written OS_ARCH, like linux_amd64"),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.os, self.arch)
    }
}
