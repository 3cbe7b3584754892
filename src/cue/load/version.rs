//! The names of modules and of their versions.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use semver::Version;

/// One release of a module, written `example.com/lib@v1.2.3`. Its path is valid, so it is safe as
/// part of a file name or a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModuleVersion {
    path: String,
    version: Version,
}

/// Why some text does not name a [`ModuleVersion`].
#[derive(Debug, thiserror::Error)]
pub enum InvalidModule {
    #[error(
        "{0:?} is not a module path, which starts with a domain and is in lower case, like example.com/lib"
    )]
    Path(String),
    #[error("{0:?} is not a full version, like v1.2.3")]
    Version(String),
}

impl ModuleVersion {
    /// `path` has no major version, and `version` is like `v1.2.3` or `v1.2.3-rc.1`.
    pub fn new(path: &str, version: &str) -> Result<ModuleVersion, InvalidModule> {
        check_module_path(path)?;
        let parsed = version.strip_prefix('v').and_then(|rest| rest.parse().ok());
        let parsed = parsed.filter(|parsed: &Version| parsed.build.is_empty());
        Ok(ModuleVersion {
            path: path.to_owned(),
            version: parsed.ok_or_else(|| InvalidModule::Version(version.to_owned()))?,
        })
    }

    /// Without a major version.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// With its `v`.
    pub fn version(&self) -> String {
        format!("v{}", self.version)
    }

    /// The first number of the version.
    pub fn major(&self) -> u64 {
        self.version.major
    }

    /// Whether the version has a suffix such as `-rc.1`.
    pub fn is_prerelease(&self) -> bool {
        !self.version.pre.is_empty()
    }

    /// `example.com/lib@v1`. Each major version is a module of its own.
    pub fn module(&self) -> String {
        with_major(&self.path, self.major())
    }
}

impl FromStr for ModuleVersion {
    type Err = InvalidModule;

    fn from_str(text: &str) -> Result<ModuleVersion, InvalidModule> {
        let (path, version) = text.split_once('@').unwrap_or((text, ""));
        ModuleVersion::new(path, version)
    }
}

impl fmt::Display for ModuleVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@v{}", self.path, self.version)
    }
}

/// A module's path is also the name of a repository in an OCI registry, and obeys those rules.
pub fn check_module_path(path: &str) -> Result<(), InvalidModule> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let domain = r"[a-z0-9]+(-+[a-z0-9]+)*(\.[a-z0-9]+(-+[a-z0-9]+)*)+";
        let step = r"[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*";
        Regex::new(&format!("^{domain}(/{step})*$")).expect("it is valid")
    });
    match PATH.is_match(path) {
        true => Ok(()),
        false => Err(InvalidModule::Path(path.to_owned())),
    }
}

pub(super) fn with_major(path: &str, major: u64) -> String {
    format!("{path}@v{major}")
}

/// Takes `example.com/lib@v1` apart. `None` if what follows the `@` is not a major version.
pub(super) fn split_major(text: &str) -> Option<(&str, Option<u64>)> {
    let Some((path, suffix)) = text.split_once('@') else {
        return Some((text, None));
    };
    let major = suffix.strip_prefix('v')?.parse().ok()?;
    (with_major(path, major) == text).then_some((path, Some(major)))
}
