//! `CUE_REGISTRY`: which registry holds which modules, and under what names.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use pravo_cue::encoding::json;
use pravo_cue::load::{ParsedFile, check_module_path, read_source};
use pravo_cue::{Diagnostics, Source};
use regex::Regex;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::error::{RouteProblem, RoutesError};

const DEFAULT_REGISTRY: &str = "registry.cue.works";

/// The registry for each prefix of module paths. The empty prefix is for all other modules, and
/// `None` stands for the registry `none`.
pub struct Routes(BTreeMap<String, Option<Route>>);

struct Route {
    host: String,
    is_insecure: bool,
    /// The prefix of repository names. It may be empty.
    repository: String,
    entry: Entry,
}

/// The OCI repository that holds the versions of one module.
pub struct Repository {
    pub host: String,
    /// Whether the host speaks plain HTTP.
    pub is_insecure: bool,
    pub repository: String,
    /// What stands before the version in a tag.
    pub tag_prefix: String,
}

/// The CUE configuration that the `file:` and `inline:` forms of `CUE_REGISTRY` give.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct File {
    #[serde(default)]
    module_registries: BTreeMap<String, Entry>,
    default_registry: Option<Entry>,
}

/// The settings of one registry, as they are written.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Entry {
    registry: String,
    #[serde(default)]
    path_encoding: Encoding,
    #[serde(default)]
    prefix_for_tags: String,
    #[serde(default)]
    strip_prefix: bool,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Encoding {
    #[default]
    Path,
    HashAsRepo,
    HashAsTag,
}

impl Routes {
    /// Parses `CUE_REGISTRY`.
    pub fn parse(setting: &str) -> Result<Routes, RoutesError> {
        let mut entries = match setting.split_once(':') {
            Some(("file", name)) => {
                from_cue(read_source(Path::new(name), name).map_err(Diagnostics::from)?)?
            }
            Some(("inline", text)) => from_cue(Source::new("inline", text))?,
            Some(("simple", list)) => from_list(list),
            _ => from_list(setting),
        };
        if entries.iter().all(|(prefix, _)| prefix.is_some()) {
            entries.push((None, Entry::plain(DEFAULT_REGISTRY)));
        }
        let mut routes = BTreeMap::new();
        for (prefix, entry) in entries {
            if prefix
                .as_deref()
                .is_some_and(|it| check_module_path(it).is_err())
            {
                return Err(RoutesError::BadPrefix);
            }
            let prefix = prefix.unwrap_or_default();
            let route = match Route::of(entry) {
                Ok(route) => route,
                Err(problem) => return Err(RoutesError::BadRoute { prefix, problem }),
            };
            if routes.insert(prefix.clone(), route).is_some() {
                return Err(RoutesError::Duplicate { prefix });
            }
        }
        let mut security = BTreeMap::new();
        for route in routes.values().flatten() {
            if security.insert(&route.host, route.is_insecure) == Some(!route.is_insecure) {
                return Err(RoutesError::MixedSecurity {
                    host: route.host.clone(),
                });
            }
        }
        Ok(Routes(routes))
    }

    /// Finds a module's repository by the longest matching prefix. `None` if its registry is
    /// `none`.
    pub fn locate(&self, module: &str) -> Option<Repository> {
        let (rest, route) = self.0.iter().rev().find_map(|(prefix, route)| {
            let rest = module.strip_prefix(prefix)?;
            (prefix.is_empty() || rest.is_empty() || rest.starts_with('/')).then_some((rest, route))
        })?;
        let route = route.as_ref()?;
        let hash = hex::encode(Sha256::digest(module));
        let (below, in_tag) = match route.entry.path_encoding {
            Encoding::Path if route.entry.strip_prefix => (rest.trim_start_matches('/'), "".into()),
            Encoding::Path => (module, String::new()),
            Encoding::HashAsRepo => (hash.as_str(), String::new()),
            Encoding::HashAsTag => ("", format!("{hash}-")),
        };
        Some(Repository {
            host: route.host.clone(),
            is_insecure: route.is_insecure,
            repository: format!("{}/{below}", route.repository)
                .trim_matches('/')
                .to_owned(),
            tag_prefix: format!("{}{in_tag}", route.entry.prefix_for_tags),
        })
    }
}

type Entries = Vec<(Option<String>, Entry)>;

/// Parses the form `PREFIX=REGISTRY,REGISTRY`.
fn from_list(list: &str) -> Entries {
    let parts = list.split(',').filter(|_| !list.is_empty());
    let entries = parts.map(|part| match part.split_once('=') {
        Some((prefix, registry)) => (Some(prefix.to_owned()), Entry::plain(registry)),
        None => (None, Entry::plain(part)),
    });
    entries.collect()
}

fn from_cue(source: Arc<Source>) -> Result<Entries, RoutesError> {
    let data = ParsedFile::parse(source).and_then(ParsedFile::into_data);
    let text = json::write(&data?, false);
    // The JSON goes through a `Value`, so that an error has no position in this generated text.
    let file = serde_json::from_str(&text).and_then(serde_json::from_value::<File>)?;
    let prefixed = file.module_registries.into_iter();
    let prefixed = prefixed.map(|(prefix, entry)| (Some(prefix), entry));
    Ok(prefixed
        .chain(file.default_registry.map(|it| (None, it)))
        .collect())
}

impl Entry {
    fn plain(registry: &str) -> Entry {
        Entry {
            registry: registry.to_owned(),
            ..Entry::default()
        }
    }
}

impl Route {
    fn of(entry: Entry) -> Result<Option<Route>, RouteProblem> {
        if entry.registry == "none" {
            return Ok(None);
        }
        let form = r"(?x)^
            (?<host> (?<name> [a-zA-Z0-9][a-zA-Z0-9.-]* | \[[a-fA-F0-9:]+\] ) (:[0-9]+)? )
            (?<repository> (/[a-z0-9]+ ([._-]+[a-z0-9]+)*)* )
            (\+(?<security> secure | insecure ))? $";
        let form = Regex::new(form).expect("it is valid");
        let found = (form.captures(&entry.registry)).ok_or(RouteProblem::Malformed)?;
        let repository = found["repository"].trim_start_matches('/').to_owned();
        let is_in_tag = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !entry.prefix_for_tags.chars().all(is_in_tag) {
            return Err(RouteProblem::BadTagPrefix);
        }
        let is_hashed = entry.path_encoding != Encoding::Path;
        if entry.strip_prefix && is_hashed {
            return Err(RouteProblem::StripsHashedPath);
        }
        if repository.is_empty() && (entry.strip_prefix || is_hashed) {
            return Err(RouteProblem::NoRepository);
        }
        let is_local = ["localhost", "127.0.0.1", "[::1]"].contains(&&found["name"]);
        Ok(Some(Route {
            host: found["host"].to_owned(),
            is_insecure: (found.name("security")).map_or(is_local, |it| it.as_str() == "insecure"),
            repository,
            entry,
        }))
    }
}
