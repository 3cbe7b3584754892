//! The serde types of a plan's JSON. The values of resources stay unparsed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::configuration::Configuration;
use super::instances::{self, PlanOutline, Values};
use crate::model::{AttrPath, Mode, Value};
use crate::policy::input::error::JsonError;
use crate::policy::input::{InputError, unusable};

/// The top level of the plan's outline.
#[derive(Deserialize)]
struct TopLevel<'o> {
    format_version: String,
    kind: Option<IgnoredAny>,
    timestamp: Option<String>,
    #[serde(default)]
    errored: bool,
    complete: Option<bool>,
    #[serde(borrow)]
    variables: Option<&'o RawValue>,
    planned_values: Option<&'o RawValue>,
    resource_changes: Option<&'o RawValue>,
    resource_drift: Option<&'o RawValue>,
    output_changes: Option<&'o RawValue>,
    relevant_attributes: Option<&'o RawValue>,
    prior_state: Option<&'o RawValue>,
    checks: Option<&'o RawValue>,
    configuration: Option<&'o RawValue>,
}

/// What is read of a plan.
pub struct PlanJson<'a> {
    pub format_version: String,
    /// Only a manifest has a `kind`.
    has_kind: bool,
    /// It has `planned_values` or `resource_changes`, which a state lacks.
    has_plan: bool,
    pub timestamp: Option<String>,
    errored: bool,
    /// Terraform says `false` if resources were left out, by `-target` or by deferring them.
    pub complete: Option<bool>,
    pub variables: Option<BTreeMap<String, Variable>>,
    /// The entries of `resource_changes`, in the consecutive chunks that were parsed in parallel.
    changes: Vec<Vec<Entry<'a>>>,
    pub resource_drift: Option<Vec<Drifted>>,
    pub output_changes: Option<BTreeMap<String, Delta<'a>>>,
    pub relevant_attributes: Option<Vec<Relevant>>,
    /// The planned values, then those of the prior state. Each is read only if it adds something to
    /// `resource_changes`, and is otherwise empty.
    pub values: [Values<'a>; 2],
    checks: Vec<Check>,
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
    pub deposed: Option<Box<str>>,
    pub action_reason: Option<Box<str>>,
    pub mode: Mode,
    #[serde(borrow, rename = "type")]
    pub type_name: Cow<'a, str>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(borrow)]
    pub provider_name: Option<Text<'a>>,
    #[serde(borrow)]
    pub change: Delta<'a>,
}

/// The `change` of a resource, or the change of an output.
#[derive(Default, Deserialize)]
pub struct Delta<'a> {
    pub actions: Actions,
    #[serde(borrow)]
    pub before: Option<&'a RawValue>,
    pub after: Option<&'a RawValue>,
    pub after_unknown: Option<&'a RawValue>,
    pub before_sensitive: Option<&'a RawValue>,
    pub after_sensitive: Option<&'a RawValue>,
    pub replace_paths: Option<Box<[AttrPath]>>,
    pub importing: Option<Box<Importing>>,
}

/// A string, which is borrowed unless it has escapes. A bare `Cow` in an `Option` never is.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The list `actions` of a change.
#[derive(Default, PartialEq, Deserialize)]
#[serde(from = "Vec<Text<'de>>")]
pub enum Actions {
    #[default]
    NoOp,
    Create,
    Read,
    Update,
    Delete,
    Forget,
    Open,
    DeleteThenCreate,
    CreateThenDelete,
    CreateAndForget,
    Unknown(Box<[String]>),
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

impl From<Vec<Text<'_>>> for Actions {
    fn from(words: Vec<Text>) -> Actions {
        let words = SmallVec::<[&str; 2]>::from_iter(words.iter().map(|word| &*word.0));
        match words[..] {
            ["no-op"] => Actions::NoOp,
            ["create"] => Actions::Create,
            ["read"] => Actions::Read,
            ["update"] => Actions::Update,
            ["delete"] => Actions::Delete,
            ["forget"] => Actions::Forget,
            ["open"] => Actions::Open,
            ["delete", "create"] => Actions::DeleteThenCreate,
            ["create", "delete"] => Actions::CreateThenDelete,
            ["create", "forget"] | ["forget", "create"] => Actions::CreateAndForget,
            _ => Actions::Unknown(words.iter().map(|&word| word.to_owned()).collect()),
        }
    }
}

impl Entry<'_> {
    pub fn provider(&self) -> Option<&str> {
        self.provider_name.as_ref().map(|name| &*name.0)
    }
}

impl<'a> PlanJson<'a> {
    pub fn read(text: &'a str) -> Result<PlanJson<'a>, JsonError> {
        let outline: PlanOutline<'a> = instances::outline(text);
        let top: TopLevel = outline.skim(outline.text())?;
        let changes = top
            .resource_changes
            .map(|list| instances::entries(&outline, list));
        let mut plan = PlanJson {
            format_version: top.format_version,
            has_kind: top.kind.is_some(),
            has_plan: top.planned_values.or(top.resource_changes).is_some(),
            timestamp: top.timestamp,
            errored: top.errored,
            complete: top.complete,
            variables: outline.read_optional(top.variables)?,
            changes: changes.transpose()?.unwrap_or_default(),
            resource_drift: outline.read_optional(top.resource_drift)?,
            output_changes: outline.read_optional(top.output_changes)?,
            relevant_attributes: outline.read_optional(top.relevant_attributes)?,
            values: Default::default(),
            // OpenTofu calls this part of its format experimental, so another form is no error.
            checks: outline
                .read_optional(top.checks)
                .ok()
                .flatten()
                .unwrap_or_default(),
            configuration: outline.read_optional(top.configuration)?,
        };
        // The planned values repeat `resource_changes`, unless the plan is old or has no changes.
        let has_changes = plan.changes().next().is_some();
        if let Some(planned) = top.planned_values.filter(|_| plan.is_old() || !has_changes) {
            plan.values[0] = Values::read(&outline, planned)?;
        }
        // The prior state adds only data sources, and the outputs of an old plan.
        let has_data = (plan.configuration.as_ref()).is_none_or(Configuration::has_data_sources);
        if let Some(state) = top.prior_state.filter(|_| plan.is_old() || has_data) {
            plan.values[1] = Values::of_state(&outline, state)?;
        }
        Ok(plan)
    }

    pub fn changes(&self) -> impl Iterator<Item = &Entry<'a>> + Clone {
        self.changes.iter().flatten()
    }

    /// Formats 0.1 and 0.2, which Terraform wrote from 0.12 to 1.0.
    pub fn is_old(&self) -> bool {
        self.format_version.starts_with("0.")
    }

    /// Format 0.1, which leaves out much of what later ones say.
    pub fn is_abridged(&self) -> bool {
        self.format_version == "0.1"
    }

    pub fn failed_checks(&self) -> Vec<String> {
        let instances = self.checks.iter().flat_map(|it| &it.instances);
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

    pub fn require_usable(&self, name: &str) -> Result<(), InputError> {
        if self.has_kind {
            return Err(unusable(name, "it is not a plan"));
        }
        if self.errored {
            return Err(unusable(
                name,
                "the plan is marked errored, so it is incomplete",
            ));
        }
        if !self.has_plan {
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
        if self.changes().next().is_none() && self.values[0].has_managed {
            let why = "the plan has planned resources and no resource_changes, so it does not say what changes";
            return Err(unusable(name, why));
        }
        Ok(())
    }
}
