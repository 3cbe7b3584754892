//! A graph of resources and a step to apply, in neither tool's syntax.

use std::collections::BTreeSet;

use super::compare::transitive;

#[derive(Clone, Default)]
pub struct Config {
    pub resources: Vec<Resource>,
}

#[derive(Clone)]
pub struct Resource {
    /// The first word of its objects' names and ids. It outlives a rename.
    pub key: String,
    pub address: String,
    pub moved_from: Option<String>,
    /// A part of the name, so a new one forces a replacement.
    pub edition: u32,
    /// A new one is an update in place.
    pub value: String,
    pub create_before_destroy: bool,
    /// An attribute, or `*`.
    pub ignore_changes: Option<&'static str>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub key: String,
    pub link: Link,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// The dependency's attribute `read` is a part of the dependent's attribute `into`.
    Reference {
        read: &'static str,
        into: &'static str,
    },
    DependsOn,
    /// `replace_triggered_by` this attribute, or the whole resource.
    Trigger(Option<&'static str>),
}

/// One apply, and what happens outside before it.
#[derive(Clone, Default)]
pub struct Step {
    pub config: Config,
    /// How the configuration came from the last one, for a report.
    pub edits: Vec<String>,
    pub drift: Option<Drift>,
    pub destroy: bool,
    /// Whether pravo is told to read everything. OpenTofu always does.
    pub refresh: bool,
    pub replace: Option<String>,
    pub only: Vec<String>,
}

/// A change behind the tools' backs, to the objects with this key.
#[derive(Clone, Debug)]
pub struct Drift {
    pub key: String,
    /// The attribute that is edited. With none, the object is deleted.
    pub attribute: Option<&'static str>,
}

impl Config {
    fn get(&self, key: &str) -> &Resource {
        let mut resources = self.resources.iter();
        resources.find(|resource| resource.key == key).unwrap()
    }

    /// This key, and those of all that it depends on.
    pub fn upstream<'a>(&'a self, key: &'a str) -> BTreeSet<&'a str> {
        let direct = self.get(key).dependencies.iter();
        let indirect = direct.flat_map(|dependency| self.upstream(&dependency.key));
        indirect.chain([key]).collect()
    }

    /// Each key that depends directly on another, with that other.
    pub fn edges(&self) -> impl Iterator<Item = (String, String)> {
        self.resources.iter().flat_map(|resource| {
            let needs = resource.dependencies.iter();
            needs.map(|need| (resource.key.clone(), need.key.clone()))
        })
    }

    /// Whether no order suits both graphs.
    pub fn contradicts(&self, next: &Config) -> bool {
        let edges = transitive(self.edges().chain(next.edges()).collect());
        edges.iter().any(|(user, need)| user == need)
    }

    /// Whether `next` moves a resource away from under one that ceases to depend on it.
    pub fn strands_a_dependent(&self, next: &Config) -> bool {
        let depends = |config: &Config, user: &str, key: &str| {
            config.resources.iter().any(|it| it.key == user) && config.upstream(user).contains(key)
        };
        let is_moved = |old: &&Resource| {
            (next.resources.iter()).any(|new| new.key == old.key && new.address != old.address)
        };
        self.resources.iter().filter(is_moved).any(|moved| {
            let mut users = self.resources.iter().map(|user| &user.key);
            users.any(|user| depends(self, user, &moved.key) && !depends(next, user, &moved.key))
        })
    }

    /// The text of `name` or `value`. `interpolate` is given references such as `r1.id`.
    pub fn template(
        &self,
        resource: &Resource,
        attribute: &str,
        interpolate: fn(String) -> String,
    ) -> String {
        let literal = match attribute {
            "name" => format!("{} e{}", resource.key, resource.edition),
            _ => resource.value.clone(),
        };
        let references = self.references(resource, |link| match link {
            Link::Reference { read, into } if into == attribute => Some(Some(read)),
            _ => None,
        });
        let parts = references.into_iter().map(interpolate);
        parts.fold(literal, |text, part| format!("{text} {part}"))
    }

    pub fn depends_on(&self, resource: &Resource) -> Vec<String> {
        self.references(resource, |link| (link == Link::DependsOn).then_some(None))
    }

    pub fn triggers(&self, resource: &Resource) -> Vec<String> {
        self.references(resource, |link| match link {
            Link::Trigger(attribute) => Some(attribute),
            _ => None,
        })
    }

    /// `select` picks links, and gives for each the attribute that it names, if any.
    fn references(
        &self,
        resource: &Resource,
        select: impl Fn(Link) -> Option<Option<&'static str>>,
    ) -> Vec<String> {
        let reference = |dependency: &Dependency| {
            let address = &self.get(&dependency.key).address;
            Some(match select(dependency.link)? {
                Some(attribute) => format!("{address}.{attribute}"),
                None => address.clone(),
            })
        };
        resource.dependencies.iter().filter_map(reference).collect()
    }
}
