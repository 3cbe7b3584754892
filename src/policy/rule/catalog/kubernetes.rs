//! The Kubernetes kinds in a catalog: the built-in ones, and those whose schemas the user gave.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use pravo_cue::encoding::json;
use pravo_cue::{Data, Source};

use super::Catalog;
use super::openapi::OpenApiConverter;
use crate::model::api_version::{self, group_of};
use crate::policy::rule::shape::{Member, Shape};

/// `scripts/kubernetes-names` writes the file.
static BUILT_IN: LazyLock<KindSchemas> = LazyLock::new(|| {
    let document = json::read(&Source::new("", include_str!("kubernetes.json")));
    let mut schemas = KindSchemas::default();
    schemas.add_openapi(&document.unwrap_or(Data::Null));
    schemas
});

/// The API versions, by group, that Kubernetes has removed. Rules name them in order to refuse
/// them, so they are not misspellings.
const REMOVED: [(&str, &[&str]); 21] = [
    ("admissionregistration.k8s.io", &["v1alpha1", "v1beta1"]),
    ("apiextensions.k8s.io", &["v1beta1"]),
    ("apiregistration.k8s.io", &["v1beta1"]),
    ("apps", &["v1beta1", "v1beta2"]),
    ("authentication.k8s.io", &["v1alpha1", "v1beta1"]),
    ("authorization.k8s.io", &["v1beta1"]),
    ("autoscaling", &["v2beta1", "v2beta2"]),
    ("batch", &["v1beta1", "v2alpha1"]),
    ("certificates.k8s.io", &["v1beta1"]),
    ("coordination.k8s.io", &["v1alpha1", "v1beta1"]),
    ("discovery.k8s.io", &["v1alpha1", "v1beta1"]),
    ("events.k8s.io", &["v1beta1"]),
    ("extensions", &["v1beta1"]),
    (
        "flowcontrol.apiserver.k8s.io",
        &["v1alpha1", "v1beta1", "v1beta2", "v1beta3"],
    ),
    ("networking.k8s.io", &["v1alpha1", "v1beta1"]),
    ("node.k8s.io", &["v1alpha1", "v1beta1"]),
    ("policy", &["v1beta1"]),
    ("rbac.authorization.k8s.io", &["v1alpha1", "v1beta1"]),
    ("resource.k8s.io", &["v1alpha1", "v1alpha2", "v1alpha3"]),
    ("scheduling.k8s.io", &["v1alpha1", "v1beta1"]),
    ("storage.k8s.io", &["v1alpha1", "v1beta1"]),
];

/// The shape of each kind, by kind and then by apiVersion.
#[derive(Default)]
struct KindSchemas(BTreeMap<Arc<str>, BTreeMap<Arc<str>, Shape>>);

#[derive(Default)]
pub struct KindCatalog {
    lacks_built_in: bool,
    given: KindSchemas,
    /// The kinds of the objects among the inputs, each with its apiVersions.
    seen: BTreeMap<Arc<str>, BTreeSet<Arc<str>>>,
}

impl Catalog {
    /// Adds the kind that a CustomResourceDefinition defines. Returns false for any other object.
    pub fn add_definition(&mut self, object: &Data) -> bool {
        self.kinds.given.add_definition(object).is_some()
    }

    /// Adds the kinds of an API server's OpenAPI document. False if it has none.
    pub fn add_openapi(&mut self, document: &Data) -> bool {
        self.kinds.given.add_openapi(document)
    }

    pub fn has_built_in(&self, group: &str) -> bool {
        self.kinds.is_built_in(group)
    }
}

impl KindCatalog {
    pub(super) fn none() -> KindCatalog {
        KindCatalog {
            lacks_built_in: true,
            ..KindCatalog::default()
        }
    }

    /// Treats every built-in kind as seen among the inputs.
    pub(super) fn all_seen() -> KindCatalog {
        let kinds = BUILT_IN
            .0
            .keys()
            .map(|kind| (kind.clone(), BTreeSet::new()));
        KindCatalog {
            seen: kinds.collect(),
            ..KindCatalog::default()
        }
    }

    /// Whether Kubernetes names are checked at all, which they are not in an empty catalog.
    pub fn is_in_use(&self) -> bool {
        !self.lacks_built_in
    }

    /// Notes an object of the inputs. False if there is no schema of its apiVersion.
    pub fn record_object(&mut self, kind: &Arc<str>, api_version: &str) -> bool {
        let versions = self.seen.entry(kind.clone()).or_default();
        if !versions.contains(api_version) {
            versions.insert(api_version.into());
        }
        self.versions(kind).any(|(known, _)| known == api_version)
    }

    pub fn seen_kinds(&self) -> impl Iterator<Item = &str> {
        self.seen.keys().map(|kind| &**kind)
    }

    fn schemas(&self) -> impl Iterator<Item = &KindSchemas> {
        (self.is_in_use().then(|| &*BUILT_IN).into_iter()).chain([&self.given])
    }

    /// The kinds that have a schema.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (self.schemas().flat_map(|schemas| schemas.0.keys())).map(|kind| &**kind)
    }

    pub(super) fn has(&self, kind: &str) -> bool {
        self.seen.contains_key(kind) || self.versions(kind).next().is_some()
    }

    /// The apiVersions of a kind that have a schema.
    pub fn versions<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a Shape)> {
        // A rule on providers' types need not wait for the built-in kinds to be read.
        let schemas = is_kind(kind).then(|| self.schemas()).into_iter().flatten();
        let versions = schemas.filter_map(move |schemas| schemas.0.get(kind));
        versions.flatten().map(|(name, shape)| (&**name, shape))
    }

    /// Every apiVersion that has a schema, was removed, or is among the inputs.
    pub fn api_versions(&self) -> BTreeSet<String> {
        let served = (self.schemas().flat_map(|it| it.0.values())).flat_map(BTreeMap::keys);
        let removed = (REMOVED.iter())
            .flat_map(|(group, versions)| versions.iter().map(move |it| format!("{group}/{it}")));
        let present = served.chain(self.seen.values().flatten());
        present.map(|it| it.to_string()).chain(removed).collect()
    }

    /// Whether all the versions of a group are known, as they are for the built-in ones.
    pub fn is_built_in(&self, group: &str) -> bool {
        let mut served = BUILT_IN.0.values().flat_map(BTreeMap::keys);
        REMOVED.iter().any(|(name, _)| *name == group) || served.any(|it| group_of(it) == group)
    }

    /// The shapes of a kind, for a rule that selects it by `apis`: groups, versions or apiVersions.
    /// Returns `None` if one of those may mean another kind of that name, or a version that has no
    /// schema.
    pub fn shapes(&self, kind: &str, apis: &[Arc<str>]) -> Option<Vec<Shape>> {
        let all = Vec::from_iter(self.versions(kind));
        let is_named = |version: &str, api: &str| {
            version == api || group_of(version) == api || version.rsplit('/').next() == Some(api)
        };
        let is_of_other_kind = |api: &str| {
            let is_stable = !api.contains("alpha") && !api.contains("beta");
            let mut served = BUILT_IN.0.values().flat_map(BTreeMap::keys);
            is_stable && served.any(|version| is_named(version, api))
        };
        let is_known = |api: &Arc<str>| {
            all.iter().any(|(version, _)| is_named(version, api)) || is_of_other_kind(api)
        };
        (!all.is_empty() && apis.iter().all(is_known)).then_some(())?;
        let is_picked = |version: &str| apis.iter().any(|api| is_named(version, api));
        let picks_some = all.iter().any(|(version, _)| is_picked(version));
        let picked = all.iter().filter(|(it, _)| !picks_some || is_picked(it));
        Some(picked.map(|&(_, shape)| shape.clone()).collect())
    }

    /// Whether a name may be that of a kind.
    pub fn may_have(&self, name: &str) -> bool {
        self.is_in_use() && is_kind(name)
    }

    /// What any object has, whatever its kind.
    pub fn any_object(&self, name: &str) -> Option<Shape> {
        self.may_have(name)
            .then(|| with_common_fields(&Shape::Struct(Arc::default())))
    }
}

impl KindSchemas {
    fn add(&mut self, kind: &str, group: &str, version: &str, shape: Shape) {
        let api_version = api_version::join(group, version).into();
        (self.0.entry(kind.into()).or_default()).insert(api_version, shape);
    }

    /// Adds the kinds of an OpenAPI document of version 2 or 3.
    fn add_openapi(&mut self, document: &Data) -> bool {
        let components = || document.get("components")?.get("schemas");
        let definitions = document.get("definitions").or_else(components);
        let definitions = definitions.and_then(Data::as_struct).unwrap_or_default();
        let (mut converter, mut has_any) = (OpenApiConverter::new(definitions), false);
        for (name, schema) in definitions {
            let kinds = schema.get("x-kubernetes-group-version-kind");
            // Options and watch events are listed for every group, and are no kind of any.
            if let Some([kind]) = kinds.and_then(Data::as_list) {
                let part = |key| kind.get(key).and_then(Data::as_str).unwrap_or_default();
                let shape = converter.defined(name);
                self.add(part("kind"), part("group"), part("version"), shape);
                has_any = true;
            }
        }
        has_any
    }

    fn add_definition(&mut self, object: &Data) -> Option<()> {
        (object.get("kind")?.as_str()? == "CustomResourceDefinition").then_some(())?;
        let spec = object.get("spec")?;
        let (group, kind) = (spec.get("group")?, spec.get("names")?.get("kind")?);
        // `v1beta1` may have one version and one schema, directly in `spec`.
        let listed = spec.get("versions").and_then(Data::as_list);
        for version in listed.unwrap_or(std::slice::from_ref(spec)) {
            let name = version.get("name").or(version.get("version"))?;
            let schema = version.get("schema").or(spec.get("validation"));
            let schema = schema.and_then(|it| it.get("openAPIV3Schema"));
            let shape = schema.map_or(Shape::Any, |it| OpenApiConverter::default().shape(it));
            let shape = with_common_fields(&shape);
            self.add(kind.as_str()?, group.as_str()?, name.as_str()?, shape);
        }
        Some(())
    }
}

/// Adds `apiVersion`, `kind` and `metadata`, which every object has and a CRD need not list.
fn with_common_fields(shape: &Shape) -> Shape {
    let pod = BUILT_IN.0.get("Pod").and_then(|all| all.get("v1"));
    let (Shape::Struct(own), Some(Shape::Struct(pod))) = (shape, pod) else {
        return shape.clone();
    };
    let is_common = |key: &str| matches!(key, "apiVersion" | "kind" | "metadata");
    let members = own
        .iter()
        .chain(pod.iter().filter(|(key, _)| is_common(key)));
    let members = members.map(|(key, member)| (key.clone(), Member::clone(member)));
    Shape::Struct(Arc::new(members.collect()))
}

fn is_kind(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
}
