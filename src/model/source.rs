//! Which provider is meant: `HOST/NAMESPACE/TYPE`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

const IMPORT_PREFIX: &str = "pravo.dev/providers/";
const CUE_KEYWORDS: [&str; 9] = [
    "null", "true", "false", "package", "import", "for", "in", "if", "let",
];

/// Its parts are lower case and safe to use as folder names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ProviderSource {
    host: Arc<str>,
    namespace: Arc<str>,
    name: Arc<str>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a provider source; expected NAMESPACE/TYPE or HOST/NAMESPACE/TYPE")]
pub struct SourceError(String);

impl ProviderSource {
    pub const DEFAULT_HOST: &str = "registry.opentofu.org";
    /// Serves the same providers as the default host.
    pub const TERRAFORM_HOST: &str = "registry.terraform.io";

    /// The source of the provider that is built into OpenTofu, and into pravo.
    pub fn built_in() -> ProviderSource {
        ProviderSource {
            host: "terraform.io".into(),
            namespace: "builtin".into(),
            name: "terraform".into(),
        }
    }

    pub fn is_built_in(&self) -> bool {
        (self.host(), self.namespace(), self.name()) == ("terraform.io", "builtin", "terraform")
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The TYPE part: `aws`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `NAMESPACE/TYPE`, after the host if that is not the default one.
    pub fn short(&self) -> String {
        match self.host() {
            Self::DEFAULT_HOST => format!("{}/{}", self.namespace, self.name),
            _ => self.to_string(),
        }
    }

    /// The name of the generated CUE package.
    pub fn package_name(&self) -> String {
        identifier(&self.name)
    }

    /// Where the generated package lies below `cue.mod/gen`.
    pub fn package_directory(&self) -> String {
        format!("{IMPORT_PREFIX}{}", self.short())
    }

    /// What a CUE file imports, with `:PACKAGE` where CUE needs it.
    pub fn import_path(&self) -> String {
        match self.package_name() {
            package if package == self.name() => self.package_directory(),
            package => format!("{}:{package}", self.package_directory()),
        }
    }

    /// `None` if the import is not below `pravo.dev/providers/`.
    pub fn from_import_path(path: &str) -> Option<Result<ProviderSource, SourceError>> {
        let rest = path.strip_prefix(IMPORT_PREFIX)?;
        let source = match rest.rsplit_once(':') {
            Some((source, package)) if !package.contains('/') => source,
            _ => rest,
        };
        let complete = source.contains('/') && !source.contains(char::is_uppercase);
        Some(match complete {
            true => source.parse(),
            false => Err(SourceError(source.to_owned())),
        })
    }
}

/// `text` as the name of a CUE package or an import.
pub fn identifier(text: &str) -> String {
    let name = text.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("p{name}")
    } else if CUE_KEYWORDS.contains(&name.as_str()) {
        format!("{name}_")
    } else {
        name
    }
}

impl FromStr for ProviderSource {
    type Err = SourceError;

    fn from_str(text: &str) -> Result<ProviderSource, SourceError> {
        let lower = text.to_ascii_lowercase();
        let (host, namespace, name) = match lower.split('/').collect::<Vec<_>>()[..] {
            [name] => (Self::DEFAULT_HOST, "hashicorp", name),
            [namespace, name] => (Self::DEFAULT_HOST, namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => return Err(SourceError(text.to_owned())),
        };
        let is_name = |part: &str, also: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && (part.chars()).all(|c| c.is_ascii_alphanumeric() || also.contains(c))
        };
        if !(is_name(host, "-.:") && is_name(namespace, "-._") && is_name(name, "-._")) {
            return Err(SourceError(text.to_owned()));
        }
        Ok(ProviderSource {
            host: host.into(),
            namespace: namespace.into(),
            name: name.into(),
        })
    }
}

impl TryFrom<String> for ProviderSource {
    type Error = SourceError;

    fn try_from(text: String) -> Result<ProviderSource, SourceError> {
        text.parse()
    }
}

impl From<ProviderSource> for String {
    fn from(source: ProviderSource) -> String {
        source.to_string()
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}
