//! The kinds that a cluster serves, and their names on the command line.

use std::collections::HashSet;
use std::fmt;

use futures::{StreamExt, stream};
use pravo_cue::{Data, nearest};

use super::{Cluster, ClusterError, Fault, query, text};
use crate::model::api_version;
use crate::policy::{Object, ObjectKey, Policy};

/// Stands for the group with no name. Every other group that it could be taken for has a dot.
const CORE: &str = "core";
const REQUESTS_AT_ONCE: usize = 8;

/// One that can be listed, in the version that the server prefers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub name: String,
    pub group: String,
    pub version: String,
    /// If not, as with metrics, its objects are computed when they are asked for.
    pub is_stored: bool,
    plural: String,
}

pub struct Discovery {
    pub kinds: Vec<Kind>,
    /// The API versions that did not say what they serve, as when an extension's server is down.
    silent: Vec<(String, Fault)>,
}

impl Cluster {
    pub async fn discover(&self) -> Result<Discovery, ClusterError> {
        let groups = self.get("/apis").await.and_then(|it| api_versions(&it));
        let groups = groups.map_err(|fault| fault.during("reach the cluster".to_owned()))?;
        let ask = |version: String| async move { (self.get(&base(&version)).await, version) };
        let answers = stream::iter(groups).map(ask).buffered(REQUESTS_AT_ONCE);
        let (mut kinds, mut silent, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (answer, api_version) in answers.collect::<Vec<_>>().await {
            match answer {
                Ok(answer) => {
                    let resources = elements(&answer, "resources").iter();
                    kinds.extend(resources.filter_map(|it| Kind::read(&api_version, it)));
                }
                Err(fault) => silent.push((api_version, fault)),
            }
        }
        kinds.retain(|kind| seen.insert(kind.qualified()));
        kinds.sort();
        Ok(Discovery { kinds, silent })
    }
}

/// Of each group, the preferred one comes first.
fn api_versions(listing: &Data) -> Result<Vec<String>, Fault> {
    let groups = listing.get("groups").and_then(Data::as_list);
    let mut all = vec!["v1".to_owned()];
    for group in groups.ok_or(Fault::Malformed)? {
        let preferred = group.get("preferredVersion");
        let others = (elements(group, "versions").iter()).filter(|&it| Some(it) != preferred);
        let versions = preferred.into_iter().chain(others);
        all.extend(versions.map(|version| text(version, "groupVersion").to_owned()));
    }
    Ok(all)
}

fn elements<'a>(data: &'a Data, key: &str) -> &'a [Data] {
    data.get(key).and_then(Data::as_list).unwrap_or_default()
}

fn base(api_version: &str) -> String {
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

    /// At least one.
    pub fn named(&self, name: &str) -> Result<Vec<&Kind>, ClusterError> {
        let is_meant = |kind: &&Kind| kind.name == name || kind.qualified() == name;
        let found = Vec::from_iter(self.kinds.iter().filter(is_meant));
        if !found.is_empty() {
            return Ok(found);
        }
        let guess = self.guess(name).map(|it| format!("; did you mean {it}?"));
        let doubt = self.require_all().err().map(|error| format!("; {error}"));
        Err(ClusterError::NoSuchKind {
            name: name.escape_debug().to_string(),
            hint: guess.or(doubt).unwrap_or_default(),
        })
    }

    pub fn named_by(&self, policies: &[Policy]) -> Vec<&Kind> {
        let names: HashSet<_> = policies.iter().flat_map(Policy::types).collect();
        Vec::from_iter(self.kinds.iter().filter(|kind| names.contains(&*kind.name)))
    }

    /// Whether `kinds` lacks none.
    pub fn require_all(&self) -> Result<(), ClusterError> {
        self.silent.first().map_or(Ok(()), |(version, fault)| {
            Err((fault.clone()).during(format!("tell which kinds {version} has")))
        })
    }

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
    /// `None` for a subresource, and for what cannot be listed.
    fn read(api_version: &str, resource: &Data) -> Option<Kind> {
        let (group, version) = api_version::split(api_version);
        let allows = |verb: &str| elements(resource, "verbs").contains(&verb.into());
        let plural = text(resource, "name");
        (allows("list") && !plural.contains('/')).then(|| Kind {
            name: text(resource, "kind").to_owned(),
            group: group.to_owned(),
            version: version.to_owned(),
            is_stored: allows("watch"),
            plural: plural.to_owned(),
        })
    }

    pub(super) fn names(&self) -> [&str; 3] {
        [&self.group, &self.version, &self.name]
    }

    pub fn has(&self, key: &ObjectKey) -> bool {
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

    /// Of its objects in all namespaces.
    pub(super) fn path(&self, parameters: &[(&str, &str)]) -> String {
        let base = base(&self.api_version());
        format!("{base}/{}?{}", self.plural, query(parameters))
    }

    /// The items of a built-in list do not say what they are.
    pub(super) fn object(&self, item: &Data) -> Object {
        let implied = [
            ("apiVersion", self.api_version()),
            ("kind", self.name.clone()),
        ];
        let implied = implied.map(|(key, value)| (key.into(), Data::from(value)));
        let own = item.as_struct().unwrap_or_default().iter();
        let own = own.filter(|(key, _)| !matches!(&**key, "apiVersion" | "kind"));
        Object::new(&implied.into_iter().chain(own.cloned()).collect())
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
