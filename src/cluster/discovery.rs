//! Discovers the kinds that a cluster serves, and resolves their names from the command line.

use std::collections::HashSet;
use std::fmt;

use futures::{StreamExt, stream};
use pravo_cue::{Data, nearest};

use super::error::KindHint;
use super::{Action, Cluster, ClusterError, FailedRequest, RequestError, query, string_field};
use crate::model::api_version;
use crate::policy::{ClusterObject, ObjectKey, Policy};

/// The name of the core API group, whose real name is empty. Any other group that it could be
/// confused with has a dot.
const CORE: &str = "core";
const REQUESTS_AT_ONCE: usize = 8;

/// A Kubernetes kind that can be listed, in the version that the server prefers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub name: String,
    pub group: String,
    pub version: String,
    /// Whether it can be watched. If not, as with metrics, its objects are computed on request.
    pub is_watchable: bool,
    plural: String,
}

pub struct Discovery {
    pub kinds: Vec<Kind>,
    /// The API versions whose discovery request failed, as when an extension's server is down.
    failed_versions: Vec<(String, RequestError)>,
}

impl Cluster {
    pub async fn discover(&self) -> Result<Discovery, ClusterError> {
        let groups = self.get("/apis").await.and_then(|it| api_versions(&it));
        let groups = groups.map_err(|fault| fault.during(Action::DiscoverGroups))?;
        let ask = |version: String| async move { (self.get(&base_path(&version)).await, version) };
        let answers = stream::iter(groups).map(ask).buffered(REQUESTS_AT_ONCE);
        let (mut kinds, mut failed_versions, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (answer, api_version) in answers.collect::<Vec<_>>().await {
            match answer {
                Ok(answer) => {
                    let resources = elements(&answer, "resources").iter();
                    kinds.extend(resources.filter_map(|it| Kind::read(&api_version, it)));
                }
                Err(fault) => failed_versions.push((api_version, fault)),
            }
        }
        kinds.retain(|kind| seen.insert(kind.qualified()));
        kinds.sort();
        Ok(Discovery {
            kinds,
            failed_versions,
        })
    }
}

/// The API versions in an answer of `/apis`, after `v1`. Each group's preferred version comes
/// first.
fn api_versions(listing: &Data) -> Result<Vec<String>, RequestError> {
    let groups = listing.get("groups").and_then(Data::as_list);
    let mut all = vec!["v1".to_owned()];
    for group in groups.ok_or(RequestError::Malformed)? {
        let preferred = group.get("preferredVersion");
        let others = (elements(group, "versions").iter()).filter(|&it| Some(it) != preferred);
        let versions = preferred.into_iter().chain(others);
        all.extend(versions.map(|version| string_field(version, "groupVersion").to_owned()));
    }
    Ok(all)
}

fn elements<'a>(data: &'a Data, key: &str) -> &'a [Data] {
    data.get(key).and_then(Data::as_list).unwrap_or_default()
}

fn base_path(api_version: &str) -> String {
    match api_version.contains('/') {
        true => format!("/apis/{api_version}"),
        false => format!("/api/{api_version}"),
    }
}

impl Discovery {
    /// The kinds with these names, each once. A name is like `Ingress`, or `Event.events.k8s.io`.
    pub fn choose(&self, names: &[String]) -> Result<Vec<Kind>, ClusterError> {
        let mut chosen = Vec::new();
        for name in names {
            match self.named(name)?[..] {
                [only] => chosen.push(only.clone()),
                ref several => {
                    let choices = several.iter().map(|kind| kind.qualified()).collect();
                    let name = name.clone();
                    return Err(ClusterError::Ambiguous { name, choices });
                }
            }
        }
        chosen.sort();
        chosen.dedup();
        Ok(chosen)
    }

    /// The kinds with this bare or qualified name. It is an error if there is none.
    pub fn named(&self, name: &str) -> Result<Vec<&Kind>, ClusterError> {
        let is_meant = |kind: &&Kind| kind.name == name || kind.qualified() == name;
        let found = Vec::from_iter(self.kinds.iter().filter(is_meant));
        if !found.is_empty() {
            return Ok(found);
        }
        let hint = match (self.guess(name), self.require_complete()) {
            (Some(nearest), _) => KindHint::Nearest(nearest),
            (None, Err(failure)) => KindHint::IncompleteDiscovery(failure.into()),
            (None, Ok(())) => KindHint::None,
        };
        let name = name.to_owned();
        Err(ClusterError::NoSuchKind { name, hint })
    }

    /// The kinds that the policies mention.
    pub fn named_by(&self, policies: &[Policy]) -> Vec<&Kind> {
        let names: HashSet<_> = policies.iter().flat_map(Policy::types).collect();
        Vec::from_iter(self.kinds.iter().filter(|kind| names.contains(&*kind.name)))
    }

    /// Fails if the discovery of some API version failed, so that `kinds` may be incomplete.
    pub fn require_complete(&self) -> Result<(), FailedRequest> {
        let Some((api_version, fault)) = self.failed_versions.first().cloned() else {
            return Ok(());
        };
        Err(fault.during(Action::DiscoverKinds { api_version }))
    }

    /// Suggests the kind that a misspelt or plural name was meant to be.
    fn guess(&self, name: &str) -> Option<String> {
        let (bare, group) = name.split_once('.').unwrap_or((name, ""));
        let is_close = |kind: &&Kind| kind.name == bare || kind.plural.eq_ignore_ascii_case(bare);
        let kind = self.kinds.iter().find(is_close).or_else(|| {
            let guess = nearest(bare, self.kinds.iter().map(|kind| kind.name.as_str()))?;
            self.kinds.iter().find(|kind| kind.name == guess)
        })?;
        Some(match group {
            "" => kind.name.clone(),
            _ => kind.qualified(),
        })
    }
}

impl Kind {
    /// Reads an entry of a discovery document. `None` for a subresource, and for what cannot be
    /// listed.
    fn read(api_version: &str, resource: &Data) -> Option<Kind> {
        let (group, version) = api_version::split(api_version);
        let allows = |verb: &str| elements(resource, "verbs").contains(&verb.into());
        let plural = string_field(resource, "name");
        (allows("list") && !plural.contains('/')).then(|| Kind {
            name: string_field(resource, "kind").to_owned(),
            group: group.to_owned(),
            version: version.to_owned(),
            is_watchable: allows("watch"),
            plural: plural.to_owned(),
        })
    }

    pub(super) fn names(&self) -> [&str; 3] {
        [&self.group, &self.version, &self.name]
    }

    /// Whether the object with this key is of this kind.
    pub fn matches(&self, key: &ObjectKey) -> bool {
        key.kind == self.name && key.group == self.group
    }

    fn qualified(&self) -> String {
        match self.group.as_str() {
            "" => format!("{}.{CORE}", self.name),
            group => format!("{}.{group}", self.name),
        }
    }

    fn api_version(&self) -> String {
        api_version::join(&self.group, &self.version)
    }

    /// The request path for the kind's objects in all namespaces.
    pub(super) fn path(&self, parameters: &[(&str, &str)]) -> String {
        let base = base_path(&self.api_version());
        format!("{base}/{}?{}", self.plural, query(parameters))
    }

    /// Converts an item of a list to an object. It sets `apiVersion` and `kind`, which the items of
    /// built-in kinds lack.
    pub(super) fn object(&self, item: &Data) -> ClusterObject {
        let implied = [
            ("apiVersion", self.api_version()),
            ("kind", self.name.clone()),
        ];
        let implied = implied.map(|(key, value)| (key.into(), Data::from(value)));
        let own = item.as_struct().unwrap_or_default().iter();
        let own = own.filter(|(key, _)| !matches!(&**key, "apiVersion" | "kind"));
        ClusterObject::new(&implied.into_iter().chain(own.cloned()).collect())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => f.write_str(&self.name),
            _ => f.write_str(&self.qualified()),
        }
    }
}
