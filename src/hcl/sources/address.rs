//! The `source` and `version` of a module call, as OpenTofu reads them.

use std::fmt;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::error::{AddressError, Cause, SourceError};
use super::origin::PackageAddress;
use crate::model::identifier;
use crate::providers::download::{Constraint, SourcePin, module_version};

/// Where a module comes from. `Display` and `Debug` leave out any credentials in it.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleSource(SourceKind);

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum SourceKind {
    Local(String),
    /// A package, and the module's directory in it. That is empty for the package's top level.
    Remote(Package, String),
}

/// A package and the version constraints on it. It has one entry in the lock file.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Package {
    pub origin: PackageAddress,
    pub constraints: Option<String>,
}

impl ModuleSource {
    pub fn parse(source: &str, version: Option<&str>) -> Result<ModuleSource, SourceError> {
        let refuse = |error| Cause::Address(error).of(without_credentials(source));
        let version = version.map(str::trim).filter(|text| !text.is_empty());
        let path = source.replace('\\', "/");
        if matches!(path.split('/').next(), Some("." | "..")) {
            return match version {
                Some(_) => Err(refuse(AddressError::VersionOfPath)),
                None => Ok(ModuleSource(SourceKind::Local(path))),
            };
        }
        let (package, directory) = split_directory(source);
        let (origin, implied) = PackageAddress::parse(&package).map_err(refuse)?;
        let directory = normalize_within(&format!("{implied}/{directory}"));
        let directory = directory.ok_or_else(|| refuse(AddressError::OutsidePackage))?;
        if let Some(text) = version {
            if !matches!(origin, PackageAddress::Registry(_)) {
                return Err(refuse(AddressError::VersionOfUrl));
            }
            Constraint::parse(version)
                .map_err(|_| refuse(AddressError::Constraint(text.to_owned())))?;
        }
        let constraints = version.map(str::to_owned);
        let package = Package {
            origin,
            constraints,
        };
        Ok(ModuleSource(SourceKind::Remote(package, directory)))
    }

    /// The path of a local module, relative to the directory of the calling module.
    pub fn local_path(&self) -> Option<&str> {
        match &self.0 {
            SourceKind::Local(path) => Some(path),
            SourceKind::Remote(..) => None,
        }
    }

    /// A CUE identifier for the module. It is not unique among sources.
    pub fn name(&self) -> String {
        let (SourceKind::Local(path) | SourceKind::Remote(_, path)) = &self.0;
        let mut parts = path.rsplit('/');
        let last = parts.find(|part| part.contains(char::is_alphanumeric) && !part.contains('*'));
        match (last, &self.0) {
            (None, SourceKind::Remote(package, _)) => package.name(),
            (last, _) => identifier(&last.unwrap_or("module").to_lowercase()),
        }
    }

    /// Its package, and its directory there.
    pub(super) fn remote(&self) -> Result<(&Package, &str), Cause> {
        match &self.0 {
            SourceKind::Remote(package, directory) => Ok((package, directory)),
            SourceKind::Local(_) => Err(Cause::Local),
        }
    }
}

impl Package {
    /// A name that is safe for a folder, and the same for every version of the package.
    pub fn name(&self) -> String {
        let name = self.origin.name().to_lowercase();
        let mut name = identifier(if name.is_empty() { "module" } else { &name });
        name.truncate(64);
        name
    }

    /// Whether a pin of the same address meets this package's version constraints.
    pub fn allows(&self, pin: &SourcePin) -> bool {
        let version = pin.version.as_deref().and_then(module_version);
        match (&self.origin, version, self.constraint()) {
            (PackageAddress::Registry(_), Some(version), Ok(constraint)) => {
                constraint.allows(&version)
            }
            (origin, ..) => !matches!(origin, PackageAddress::Registry(_)),
        }
    }

    pub fn constraint(&self) -> Result<Constraint, Cause> {
        Ok(Constraint::parse(self.constraints.as_deref())?)
    }
}

/// The directory below `top` that `pattern` names. A `*` in it must match one directory only.
pub fn find_subdirectory(top: &Path, pattern: &str) -> Result<PathBuf, Cause> {
    let mut found = vec![top.to_owned()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let glob = Glob::new(part).ok().filter(|_| part.contains('*'));
        found = match glob.map(|glob| glob.compile_matcher()) {
            None => found.iter().map(|folder| folder.join(part)).collect(),
            Some(glob) => (found.iter().flat_map(fs_err::read_dir).flatten().flatten())
                .filter(|entry| glob.is_match(entry.file_name()))
                .map(|entry| entry.path())
                .collect(),
        };
        found.retain(|path| path.is_dir());
    }
    // A link may point outside the package, to files that its checksum does not cover.
    let package = fs_err::canonicalize(top)?;
    found.retain(|path| path.canonicalize().is_ok_and(|it| it.starts_with(&package)));
    match <[_; 1]>::try_from(found) {
        Ok([directory]) => Ok(directory),
        Err(none) if none.is_empty() => Err(Cause::NoDirectory(pattern.to_owned())),
        Err(_) => Err(Cause::ManyDirectories(pattern.to_owned())),
    }
}

/// Takes `//directory` out from between an address and its query.
fn split_directory(source: &str) -> (String, &str) {
    let (address, query) = source.split_at(source.find('?').unwrap_or(source.len()));
    let start = address.find("://").map_or(0, |at| at + "://".len());
    match address[start..].find("//").map(|at| start + at) {
        Some(at) => (format!("{}{query}", &address[..at]), &address[at + 2..]),
        None => (source.to_owned(), ""),
    }
}

/// The shortest form of a path, unless it leads upwards.
fn normalize_within(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// Redacts a source that could not be parsed, by dropping the query and all before the last `@`.
fn without_credentials(source: &str) -> String {
    let start = source.find("://").map_or(0, |at| at + "://".len());
    let (scheme, rest) = source.split_at(start);
    // A password that was not escaped may hold a `?`, and a query may hold an `@`.
    let rest = match (rest.find('?'), rest.rfind('@')) {
        (Some(query), Some(at)) if query < at => "...",
        (query, at) => &rest[at.map_or(0, |at| at + 1)..query.unwrap_or(rest.len())],
    };
    format!("{:?}", format!("{scheme}{rest}"))
}

impl fmt::Display for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (package, directory) = match &self.0 {
            SourceKind::Local(path) => return f.write_str(path),
            SourceKind::Remote(package, directory) => (package, directory),
        };
        let origin = package.origin.to_string();
        let (address, query) = origin.split_at(origin.find('?').unwrap_or(origin.len()));
        let slashes = if directory.is_empty() { "" } else { "//" };
        write!(f, "{address}{slashes}{directory}{query}")?;
        (package.constraints.iter()).try_for_each(|constraints| write!(f, " ({constraints})"))
    }
}

impl fmt::Debug for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
