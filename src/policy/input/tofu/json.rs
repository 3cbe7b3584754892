//! The serde types of a plan's JSON. The values of resources stay unparsed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::configuration::Configuration;
use crate::model::{AttrPath, Mode, Value};
use crate::policy::input::{InputError, unusable};

/// The top level of the plan's JSON.
#[derive(Deserialize)]
pub struct Head<'a> {
    pub format_version: String,
    /// Read only to refuse a manifest, which has this key.
    kind: Option<IgnoredAny>,
    pub timestamp: Option<String>,
    #[serde(default)]
    errored: bool,
    /// Terraform says `false` if resources were left out, by `-target` or by deferring them.
    pub complete: Option<bool>,
    pub variables: Option<BTreeMap<String, Variable>>,
    #[serde(borrow)]
    planned_values: Option<&'a RawValue>,
    pub resource_changes: Option<Vec<Entry<'a>>>,
    pub resource_drift: Option<Vec<Drifted>>,
    pub output_changes: Option<BTreeMap<String, Delta<'a>>>,
    pub relevant_attributes: Option<Vec<Relevant>>,
    prior_state: Option<&'a RawValue>,
    checks: Option<&'a RawValue>,
    pub configuration: Option<Configuration>,
}

#[derive(Deserialize)]
pub struct Variable {
    pub value: Option<Json>,
}

#[derive(Deserialize)]
pub struct Relevant {
    pub resource: String,
}

#[derive(Deserialize)]
pub struct Drifted {
    pub address: Arc<str>,
}

/// One entry of `resource_changes`.
#[derive(Deserialize)]
pub struct Entry<'a> {
    pub address: Arc<str>,
    pub previous_address: Option<Arc<str>>,
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    pub mode: Mode,
    #[serde(rename = "type")]
    pub type_name: Arc<str>,
    pub name: Arc<str>,
    pub provider_name: Option<Arc<str>>,
    #[serde(borrow)]
    pub change: Delta<'a>,
}

/// The `change` of a resource, or the change of an output.
#[derive(Default, Deserialize)]
pub struct Delta<'a> {
    pub actions: Vec<String>,
    #[serde(borrow)]
    pub before: Option<&'a RawValue>,
    pub after: Option<&'a RawValue>,
    pub after_unknown: Option<&'a RawValue>,
    pub before_sensitive: Option<&'a RawValue>,
    pub after_sensitive: Option<&'a RawValue>,
    pub replace_paths: Option<Vec<AttrPath>>,
    pub importing: Option<Box<Importing>>,
}

/// A `check` block or a condition, and likewise each of its instances.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Check {
    address: Json,
    status: String,
    instances: Vec<Check>,
    problems: Vec<Json>,
}

#[derive(Deserialize)]
pub struct Importing {
    pub id: Option<Value>,
    pub identity: Option<Value>,
}

#[derive(Deserialize)]
struct State<'a> {
    #[serde(borrow)]
    values: Option<Values<'a>>,
}

/// The objects of a state, or those that are planned.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Values<'a> {
    pub outputs: BTreeMap<String, Output>,
    #[serde(borrow)]
    root_module: Module<'a>,
}

#[derive(Deserialize)]
pub struct Output {
    #[serde(default)]
    pub sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module<'a> {
    address: String,
    #[serde(borrow)]
    resources: Vec<Object<'a>>,
    child_modules: Vec<Module<'a>>,
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(borrow)]
    address: Cow<'a, str>,
    mode: Mode,
    #[serde(borrow, rename = "type")]
    type_name: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    index: Option<&'a RawValue>,
    provider_name: Option<&'a RawValue>,
    values: Option<&'a RawValue>,
    sensitive_values: Option<&'a RawValue>,
}

impl<'a> Head<'a> {
    /// Formats 0.1 and 0.2, which Terraform wrote from 0.12 to 1.0.
    pub fn is_old(&self) -> bool {
        self.format_version.starts_with("0.")
    }

    /// The planned values repeat `resource_changes`, so they are parsed only for an old plan or one
    /// without changes.
    pub fn planned_values(&self) -> serde_json::Result<Values<'a>> {
        let has_changes = self
            .resource_changes
            .as_ref()
            .is_some_and(|all| !all.is_empty());
        let needed = self
            .planned_values
            .filter(|_| self.is_old() || !has_changes);
        needed.map_or(Ok(Values::default()), |text| {
            serde_json::from_str(text.get())
        })
    }

    /// The prior state is as long as the changes, so it is parsed only if it has data sources, or
    /// for the outputs of an old plan.
    pub fn prior_values(&self) -> serde_json::Result<Values<'a>> {
        let matters = self.is_old()
            || self
                .configuration
                .as_ref()
                .is_none_or(Configuration::has_data_sources);
        let state = self
            .prior_state
            .filter(|_| matters)
            .map(|text| serde_json::from_str::<State>(text.get()));
        Ok(state
            .transpose()?
            .and_then(|state| state.values)
            .unwrap_or_default())
    }

    /// OpenTofu calls this part of its format experimental, so another form of it is no error.
    pub fn failed_checks(&self) -> Vec<String> {
        let checks = self
            .checks
            .and_then(|text| serde_json::from_str::<Vec<Check>>(text.get()).ok());
        let instances = checks.into_iter().flatten().flat_map(|it| it.instances);
        let failed = instances.filter(|it| matches!(it.status.as_str(), "fail" | "error"));
        let failed = failed.map(|check| {
            let messages = check
                .problems
                .iter()
                .filter_map(|it| it["message"].as_str());
            let address = check.address["to_display"].as_str().unwrap_or_default();
            format!(
                "{address}: a check failed: {}",
                Vec::from_iter(messages).join(" ")
            )
        });
        failed.collect()
    }

    pub fn require_usable(&self, planned: &Values, name: &str) -> Result<(), InputError> {
        if self.kind.is_some() {
            return Err(unusable(name, "it is not a plan"));
        }
        if self.errored {
            return Err(unusable(
                name,
                "the plan is marked errored, so it is incomplete",
            ));
        }
        if self.planned_values.is_none() && self.resource_changes.is_none() {
            return Err(InputError::Unrecognised {
                name: name.to_owned(),
                why: "it has no planned values; give \"tofu show -json\" a saved plan".to_owned(),
            });
        }
        let format = self.format_version.as_str();
        if !matches!(format, "0.1" | "0.2") && !format.starts_with("1.") {
            let why = format!("the plan has format {format}, not 0.1, 0.2 or 1.x");
            return Err(unusable(name, why));
        }
        if self.resource_changes.as_ref().is_none_or(Vec::is_empty)
            && planned.objects(Mode::Managed).next().is_some()
        {
            let why = "the plan has planned resources and no resource_changes, so it does not say what changes";
            return Err(unusable(name, why));
        }
        Ok(())
    }
}

impl<'a> Values<'a> {
    /// The objects of one mode, each with the address of its module.
    fn objects(&self, mode: Mode) -> impl Iterator<Item = (&str, &Object<'a>)> {
        let mut waiting = vec![&self.root_module];
        let modules = std::iter::from_fn(move || {
            let module = waiting.pop()?;
            waiting.extend(module.child_modules.iter().rev());
            Some(module)
        });
        modules.flat_map(move |module| {
            let objects = module.resources.iter().filter(move |it| it.mode == mode);
            objects.map(|object| (module.address.as_str(), object))
        })
    }

    /// The data sources, each as an entry that changes nothing.
    pub fn data_sources(&self) -> impl Iterator<Item = Entry<'a>> {
        self.objects(Mode::Data).map(|(module, object)| Entry {
            address: object.full_address(module).into(),
            previous_address: None,
            deposed: None,
            action_reason: None,
            mode: Mode::Data,
            type_name: object.type_name.as_ref().into(),
            name: object.name.as_ref().into(),
            provider_name: (object.provider_name)
                .and_then(|it| serde_json::from_str(it.get()).ok()),
            change: Delta {
                actions: vec!["no-op".to_owned()],
                after: object.values,
                after_sensitive: object.sensitive_values,
                ..Delta::default()
            },
        })
    }
}

impl Object<'_> {
    /// A state of Terraform 0.12 leaves the module and the key out of an address.
    fn full_address(&self, module: &str) -> String {
        let mut address = match module.is_empty() || self.address.starts_with("module.") {
            true => self.address.to_string(),
            false => format!("{module}.{}", self.address),
        };
        if let Some(key) = self.index.filter(|_| !address.ends_with(']')) {
            address += &format!("[{key}]");
        }
        address
    }
}
