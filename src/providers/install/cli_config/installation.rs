//! The `provider_installation` block: which methods may install which providers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use url::Url;

use super::host_name;
use super::syntax::{ConfigError, ConfigNode, FileLine};
use crate::model::ProviderSource;

const METHODS: &str = "direct, filesystem_mirror, network_mirror, oci_mirror or dev_overrides";
const PATTERN: &str = "a pattern [HOST/]NAMESPACE/TYPE, in which only a * may follow a *";

pub struct ProviderInstallation {
    pub place: FileLine,
    pub dev_overrides: BTreeMap<ProviderSource, FileLine>,
    rules: Vec<MethodRule>,
}

#[derive(Clone)]
pub enum InstallMethod {
    /// From the provider's own registry.
    Direct {
        download_retries: Option<u32>,
    },
    NetworkMirror {
        url: Url,
        download_retries: Option<u32>,
    },
    FilesystemMirror(PathBuf),
    /// Not supported. It is an error only when a provider would be looked for there.
    OciMirror(FileLine),
}

/// A method, with the providers that it applies to.
struct MethodRule {
    method: InstallMethod,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

/// The parts of `HOST/NAMESPACE/TYPE` before the first `*`.
struct Pattern(Vec<String>);

impl ProviderInstallation {
    pub fn read(block: &ConfigNode) -> Result<ProviderInstallation, ConfigError> {
        let (mut rules, mut dev_overrides) = (Vec::new(), BTreeMap::new());
        for (kind, blocks) in block.entries()? {
            if kind != "dev_overrides" {
                for block in blocks.blocks() {
                    rules.push(MethodRule::read(kind, block)?);
                }
                continue;
            }
            for (source, ConfigNode { place, .. }) in blocks.entries()? {
                let source = source.parse();
                let source = source.map_err(|_| place.expected("a provider source"))?;
                dev_overrides.insert(source, place.clone());
            }
        }
        Ok(ProviderInstallation {
            place: block.place.clone(),
            dev_overrides,
            rules,
        })
    }

    /// The methods that may install a provider, in the order in which they are written.
    pub fn methods(&self, source: &ProviderSource) -> Vec<InstallMethod> {
        let any_of = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(source));
        (self.rules.iter())
            .filter(|rule| rule.include.is_empty() || any_of(&rule.include))
            .filter(|rule| !any_of(&rule.exclude))
            .map(|rule| rule.method.clone())
            .collect()
    }
}

impl MethodRule {
    /// Parses one method's block. Unknown arguments are ignored, as they are by OpenTofu.
    fn read(kind: &str, block: &ConfigNode) -> Result<MethodRule, ConfigError> {
        let place = &block.place;
        // Reject nested blocks. A label or a missing brace makes one, which would silently hide an
        // `exclude` or the next method.
        if let Some((_, inner)) = block.entries()?.iter().find(|(_, node)| node.is_block()) {
            return Err((inner.place).expected("a method with no label and no block inside it"));
        }
        let required = |name| match block.get(name)?.map(ConfigNode::text).transpose()? {
            None | Some("") => Err(place.expected(format!("a {name} in this {kind}"))),
            Some(text) => Ok(text),
        };
        let retries = block.get("download_retry_count")?;
        let download_retries = retries.map(ConfigNode::count).transpose()?;
        let method = match kind {
            "direct" => InstallMethod::Direct { download_retries },
            "network_mirror" => InstallMethod::NetworkMirror {
                url: (required("url")?.parse())
                    .map_err(|_| place.expected("a url like https://mirror.example.com/"))?,
                download_retries,
            },
            "filesystem_mirror" => InstallMethod::FilesystemMirror(required("path")?.into()),
            "oci_mirror" => InstallMethod::OciMirror(place.clone()),
            _ => return Err(place.expected(METHODS)),
        };
        let patterns = |name| -> Result<Vec<Pattern>, ConfigError> {
            let read = |node: &ConfigNode| {
                Pattern::parse(node.text()?).ok_or_else(|| node.place.expected(PATTERN))
            };
            block.elements(name)?.into_iter().map(read).collect()
        };
        Ok(MethodRule {
            method,
            include: patterns("include")?,
            exclude: patterns("exclude")?,
        })
    }
}

impl Pattern {
    fn parse(text: &str) -> Option<Pattern> {
        let (host, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => (ProviderSource::DEFAULT_HOST, namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => return None,
        };
        let part = |part: &str| {
            let is_name = part
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c));
            (is_name && !part.is_empty()).then(|| part.to_lowercase())
        };
        Some(Pattern(match (host, namespace, name) {
            ("*", "*", "*") => Vec::new(),
            (_, "*", "*") => vec![host_name(host)?],
            (_, _, "*") => vec![host_name(host)?, part(namespace)?],
            _ => vec![host_name(host)?, part(namespace)?, part(name)?],
        }))
    }

    fn matches(&self, source: &ProviderSource) -> bool {
        let host = host_name(source.host()).unwrap_or_default();
        let parts = [&host, source.namespace(), source.name()];
        self.0.iter().zip(parts).all(|(own, part)| own == part)
    }
}
