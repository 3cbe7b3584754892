//! `terraform_remote_state`: the outputs of another root, found as OpenTofu finds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::AttributeUse::{Computed, Optional, Required};
use super::schema_of;
use crate::model::{AttrPath, AttrStep, DeclaredTypes, Schema, Type, Value};
use crate::providers::rules::{TypeRetention, TypeSource, ValueWithTypes, exactly_as};
use crate::providers::{Diagnostic, MarkedValue};

/// Which state to read.
pub struct RemoteState {
    pub backend: String,
    /// The backend's settings, without those that are null.
    pub config: BTreeMap<Arc<str>, Value>,
    /// `None` for the default workspace.
    pub workspace: Option<String>,
}

#[derive(Default)]
pub struct RemoteOutputs {
    /// Each output's value, with its type if the state records one.
    pub values: BTreeMap<String, (Value, Option<Type>)>,
    /// The names of the sensitive outputs. One that is missing from `values` is not shared.
    pub sensitive: Vec<String>,
}

pub fn schema() -> Arc<Schema> {
    schema_of(
        "The outputs of an OpenTofu state, or of the pravo state that it was migrated to.",
        &[
            ("backend", Type::String, Required, "\"local\" or \"s3\"."),
            (
                "config",
                Type::Dynamic,
                Optional,
                "The settings of the backend, as in its block.",
            ),
            (
                "workspace",
                Type::String,
                Optional,
                "The workspace, if it is not the default one.",
            ),
            (
                "defaults",
                Type::Dynamic,
                Optional,
                "A value for each output that may be missing.",
            ),
            (
                "outputs",
                Type::Dynamic,
                Computed,
                "Every output, by its name.",
            ),
        ],
    )
}

pub fn validate(config: &Value) -> Result<(), Diagnostic> {
    for name in ["config", "defaults"] {
        let value = config.get(name).unwrap_or(&Value::Null);
        if !matches!(value, Value::Null | Value::Unknown | Value::Map(_)) {
            return Err(Diagnostic::new("expected a struct").within(name));
        }
    }
    match config.get("backend").and_then(Value::as_str) {
        None | Some("local" | "s3") => Ok(()),
        Some(other) => Err(Diagnostic::new(format!(
            "pravo reads the backends \"local\" and \"s3\", not {other:?}; \
             \"tofu state pull\" prints that state, and \"local\" can read the copy"
        ))
        .within("backend")),
    }
}

impl RemoteState {
    pub(in crate::providers) fn of(config: &Value) -> RemoteState {
        let text = |name| config.get(name).and_then(Value::as_str).map(str::to_owned);
        let mut settings = entries(config, "config");
        settings.retain(|_, value| !value.is_null());
        RemoteState {
            backend: text("backend").unwrap_or_default(),
            config: settings,
            workspace: text("workspace").filter(|name| name != "default"),
        }
    }
}

impl RemoteOutputs {
    /// Builds the data source's result, and adds the result's sensitive paths to `config`.
    pub(in crate::providers) fn into_result(
        self,
        config: &mut MarkedValue,
    ) -> Result<ValueWithTypes, Diagnostic> {
        let mut outputs = Vec::new();
        let output = |name: &str| AttrPath(vec!["outputs".into(), name.into()]);
        let mut marks: Vec<_> = self.sensitive.iter().map(|name| output(name)).collect();
        for (name, value) in entries(&config.value, "defaults") {
            if self.values.contains_key(&*name) {
                continue;
            }
            if self.sensitive.iter().any(|withheld| *withheld == *name) {
                let summary = format!(
                    "the state has the output {name}, but does not share it, as it is sensitive"
                );
                return Err(Diagnostic::new(summary).within("defaults"));
            }
            let default = AttrPath(vec!["defaults".into(), AttrStep::Key(name.clone())]);
            let mut secrets = config.sensitive.iter();
            if secrets.any(|secret| secret.starts_with(&default) || default.starts_with(secret)) {
                marks.push(output(&name));
            }
            outputs.push((name, with_type(value, None)));
        }
        let found = self.values.into_iter();
        outputs.extend(found.map(|(name, (value, ty))| (name.into(), with_type(value, ty))));
        marks.push(AttrPath(vec!["config".into(), "secret_key".into()]));
        config.sensitive.extend(marks);

        let types = outputs
            .iter()
            .map(|(name, (_, ty))| (name.clone(), ty.clone()));
        let ty = Type::Object(types.collect());
        let outputs = Value::map(outputs.into_iter().map(|(name, (value, _))| (name, value)));
        let fields = config.value.as_map().into_iter().flatten();
        let fields = fields.map(|(name, value)| {
            let (value, ty) = match &**name {
                "outputs" => (&outputs, &ty),
                "config" | "defaults" => (value, &Type::Dynamic),
                _ => return (name.clone(), value.clone().into()),
            };
            let types = TypeSource::new(value, ty, DeclaredTypes::none());
            let types = types.retype(value, &Type::Dynamic, TypeRetention::Unchanged);
            let value = value.clone();
            (name.clone(), ValueWithTypes { value, types })
        });
        Ok(ValueWithTypes::map(fields.collect()))
    }
}

/// Pairs a value with `ty`. If there is none, or the value does not fit it, the type is inferred.
fn with_type(value: Value, ty: Option<Type>) -> (Value, Type) {
    let fitted = ty.and_then(|ty| Some((exactly_as(&value, &ty)?, ty)));
    fitted.unwrap_or_else(|| {
        let ty = Type::of(&value);
        (value, ty)
    })
}

fn entries(config: &Value, name: &str) -> BTreeMap<Arc<str>, Value> {
    (config.get(name).and_then(Value::as_map).cloned()).unwrap_or_default()
}
