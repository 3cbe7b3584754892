//! Parses the address of a package, and expands OpenTofu's shorthands.

use std::fmt;

use sha2::{Digest, Sha256};
use url::Url;

use super::error::AddressError;
use crate::model::ProviderSource;
use crate::providers::download::host_name;

const ARCHIVES: [&str; 3] = ["zip", "tar.gz", "tgz"];
/// Hosts whose addresses look like a registry's, but name git repositories.
const FORGES: [&str; 2] = ["github.com", "bitbucket.org"];

/// Where a package is fetched from. Its `Display` form is what the lock file has, and holds no
/// credentials.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PackageAddress {
    Registry(RegistryAddress),
    Git(Repository),
    Archive(Url),
}

/// The address of a module in a registry.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegistryAddress {
    pub host: String,
    /// `NAMESPACE/NAME/SYSTEM`.
    pub path: String,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Repository {
    pub url: Url,
    /// `None` for the default branch.
    pub reference: Option<String>,
}

impl PackageAddress {
    /// Also returns the subdirectory that follows the repository in an address on one of the
    /// `FORGES`.
    pub fn parse(text: &str) -> Result<(PackageAddress, String), AddressError> {
        let is_word = |word: &str| word.bytes().all(|b| b.is_ascii_alphanumeric());
        let (kind, rest) = match text.split_once("::") {
            Some((kind, rest)) if is_word(kind) => (Some(kind), rest),
            _ => (None, text),
        };
        let (address, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let parts: Vec<_> = address.split('/').collect();
        let git = |text: String| Repository::parse(Url::parse(&text)?).map(PackageAddress::Git);
        let is_http = ["https://", "http://"]
            .iter()
            .any(|it| rest.starts_with(it));
        let origin = match (kind, &parts[..]) {
            (None | Some("git"), [host, owner, name, directory @ ..]) if FORGES.contains(host) => {
                let name = name.strip_suffix(".git").unwrap_or(name);
                let origin = git(format!("https://{host}/{owner}/{name}.git{query}"))?;
                return Ok((origin, directory.join("/")));
            }
            (Some("git"), _) if address.contains("://") => git(rest.to_owned())?,
            (Some("git"), ["", ..]) => git(format!("file://{rest}"))?,
            (None, _) if rest.starts_with("git://") => git(rest.to_owned())?,
            (Some("git"), _) => git(as_ssh(rest).ok_or(AddressError::NotARepository)?)?,
            (None, _) if rest.starts_with("git@") => {
                git(as_ssh(rest).ok_or(AddressError::Unsupported)?)?
            }
            (None | Some("http" | "https"), _) if is_http => archive(Url::parse(rest)?)?,
            (None, _) if query.is_empty() => PackageAddress::Registry(
                RegistryAddress::parse(&parts).ok_or(AddressError::Unsupported)?,
            ),
            _ => return Err(AddressError::Unsupported),
        };
        Ok((origin, String::new()))
    }

    /// A short name: `vpc` for the repository `terraform-aws-vpc`, or for `vpc-1.2.zip`.
    pub fn name(&self) -> &str {
        let url = match self {
            PackageAddress::Registry(registry_address) => {
                return registry_address.path.split('/').nth(1).unwrap_or_default();
            }
            PackageAddress::Git(Repository { url, .. }) | PackageAddress::Archive(url) => url,
        };
        let is_version = |word: &str| {
            let word = word.strip_prefix('v').unwrap_or(word);
            word.starts_with(|c: char| c.is_ascii_digit())
        };
        let stems = url.path().rsplit('/').filter_map(|it| it.split('.').next());
        let mut stems = stems.filter(|stem| !stem.is_empty() && !is_version(stem));
        let stem = stems.next().unwrap_or_default();
        let stem = match stem.rsplit_once(['-', '_']) {
            Some((name, version)) if is_version(version) => name,
            _ => stem,
        };
        match stem.splitn(3, '-').collect::<Vec<_>>()[..] {
            ["terraform", _, name] => name,
            _ => stem,
        }
    }

    /// Whether both name one package. Terraform's registry and OpenTofu's list the same modules, so
    /// they count as one.
    pub fn is_same(&self, other: &PackageAddress) -> bool {
        let public = [ProviderSource::DEFAULT_HOST, ProviderSource::TERRAFORM_HOST];
        let is_public =
            |registry_address: &RegistryAddress| public.contains(&&*registry_address.host);
        match (self, other) {
            (PackageAddress::Registry(a), PackageAddress::Registry(b))
                if is_public(a) && is_public(b) =>
            {
                a.path == b.path
            }
            _ => self.to_string() == other.to_string(),
        }
    }
}

impl RegistryAddress {
    fn parse(parts: &[&str]) -> Option<RegistryAddress> {
        let (host, names) = match parts {
            [_, _, _] => (ProviderSource::DEFAULT_HOST, parts),
            [host, names @ ..] if names.len() == 3 && host.contains(['.', ':']) => (*host, names),
            _ => return None,
        };
        let is_name = |name: &&str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && (name.chars()).all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let (host, path) = (host_name(host)?, names.join("/"));
        names
            .iter()
            .all(is_name)
            .then_some(RegistryAddress { host, path })
    }
}

impl Repository {
    fn parse(mut url: Url) -> Result<Repository, AddressError> {
        if !["https", "http", "ssh", "git", "file"].contains(&url.scheme()) {
            return Err(AddressError::GitScheme);
        }
        let mut reference = None;
        for (name, value) in url.query_pairs() {
            match &*name {
                "ref" => reference = Some(value.into_owned()).filter(|it| !it.is_empty()),
                // `depth` is ignored, since no history is kept anyway.
                "depth" => {}
                "sshkey" => return Err(AddressError::SshKey),
                _ => return Err(AddressError::GitArgument),
            }
        }
        // git would read these as an option or as the syntax of a refspec.
        let is_unsafe = |name: &String| {
            name.starts_with(['-', '+', '^'])
                || name.contains(|c: char| c.is_whitespace() || c.is_control() || ":*".contains(c))
        };
        if reference.as_ref().is_some_and(is_unsafe) {
            return Err(AddressError::BadRef);
        }
        url.set_query(None);
        Ok(Repository { url, reference })
    }
}

/// `user@host:path` as a URL.
fn as_ssh(text: &str) -> Option<String> {
    let (host, path) = text.split_once(':')?;
    // `helper::address` is git's syntax for running a program.
    let is_host = !path.starts_with(':')
        && !host.contains(['/', '?'])
        && !path.split('?').next()?.contains('@');
    is_host.then(|| format!("ssh://{host}/{}", path.trim_start_matches('/')))
}

fn archive(url: Url) -> Result<PackageAddress, AddressError> {
    let argument = |wanted| url.query_pairs().find(|(name, _)| name == wanted);
    if argument("checksum").is_some() {
        return Err(AddressError::Checksum);
    }
    let is_archive = match argument("archive") {
        Some((_, format)) => ARCHIVES.contains(&&*format),
        None => (ARCHIVES.iter()).any(|format| url.path().ends_with(&format!(".{format}"))),
    };
    if !is_archive {
        return Err(AddressError::NotAnArchive);
    }
    // `archive` is not sent to the server. The rest of the query is kept as is, since it may be
    // signed.
    let arguments = url.query().unwrap_or_default().split('&');
    let others: Vec<_> = arguments.filter(|it| !it.starts_with("archive=")).collect();
    let (query, mut url) = (others.join("&"), url.clone());
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    Ok(PackageAddress::Archive(url))
}

/// The URL without credentials, query or fragment. The user name is kept only for ssh, since over
/// http it is often a token.
fn redacted(url: &Url) -> Url {
    let mut url = url.clone();
    // Both calls fail only for a URL that cannot have a user name.
    let _ = url.set_password(None);
    if url.scheme() != "ssh" {
        let _ = url.set_username("");
    }
    url.set_query(None);
    url.set_fragment(None);
    url
}

impl fmt::Display for PackageAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PackageAddress::Registry(RegistryAddress { host, path })
                if host == ProviderSource::DEFAULT_HOST =>
            {
                f.write_str(path)
            }
            PackageAddress::Registry(RegistryAddress { host, path }) => write!(f, "{host}/{path}"),
            PackageAddress::Git(Repository { url, reference }) => {
                write!(f, "git::{}", redacted(url))?;
                reference.iter().try_for_each(|it| write!(f, "?ref={it}"))
            }
            // A query may hold a token, but may also select the archive, so its hash is shown.
            PackageAddress::Archive(url) => match url.query().map(Sha256::digest) {
                Some(digest) => write!(f, "{}?({})", redacted(url), hex::encode(&digest[..4])),
                None => redacted(url).fmt(f),
            },
        }
    }
}
