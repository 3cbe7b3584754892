//! Writes recorded values as CUE. A value that evidently came from a dependency becomes a
//! reference, and secrets are set aside for a file of their own.

use std::collections::HashMap;
use std::sync::Arc;

use pravo_cue::format;

use super::tree::Scope;
use crate::model::{Address, AttrPath, AttrStep, Value};

const SECRETS: &str = "_secrets";
/// The minimum length of a string that can become a reference. A shorter one is too likely to match
/// by chance.
const MIN_MATCH_BYTES: usize = 6;

/// The kind of a string that a provider generated.
#[derive(Clone, Copy, PartialEq)]
pub enum GeneratedKind {
    Secret,
    Identifier,
    /// Any other, such as a time or a generated name.
    Other,
}

/// The strings that providers generated, such as ids and passwords, and the attributes that hold
/// them.
#[derive(Default)]
pub struct GeneratedStrings {
    by_text: HashMap<Arc<str>, Vec<SourceAttribute>>,
    /// Strings that are neither secrets nor identifiers. They are used only if `by_text` has no
    /// match.
    others: HashMap<Arc<str>, Vec<SourceAttribute>>,
    secrets: Vec<(Arc<str>, SourceAttribute)>,
}

#[derive(Clone)]
struct SourceAttribute {
    object: Address,
    attribute: Address,
}

pub struct ExpressionWriter<'a> {
    pub scope: &'a Scope,
    pub origins: &'a GeneratedStrings,
    /// The statements of the secrets file.
    pub secrets: Vec<String>,
}

/// The object or output whose values are being written.
pub struct WriteTarget<'a> {
    pub address: &'a Address,
    pub sensitive: &'a [AttrPath],
    /// The objects that it may refer to, sorted. `None` for an output, which may refer to any.
    pub dependencies: Option<&'a [Address]>,
    /// The objects that the expressions written so far refer to.
    pub referred: Vec<Address>,
}

impl GeneratedStrings {
    pub fn add(&mut self, object: &Address, name: &str, text: &Arc<str>, kind: GeneratedKind) {
        if text.len() < MIN_MATCH_BYTES {
            return;
        }
        let (object, attribute) = (object.clone(), object.child(name));
        let origin = SourceAttribute { object, attribute };
        if kind == GeneratedKind::Secret {
            self.secrets.push((text.clone(), origin.clone()));
        }
        let table = match kind {
            GeneratedKind::Secret | GeneratedKind::Identifier => &mut self.by_text,
            GeneratedKind::Other => &mut self.others,
        };
        table.entry(text.clone()).or_default().push(origin);
    }

    /// The attribute that holds `text`, if exactly one of the objects that `target` may read has
    /// it.
    fn of(&self, text: &str, target: &WriteTarget) -> Option<&SourceAttribute> {
        let tables = [&self.by_text, &self.others].into_iter();
        let mut readable = tables.filter_map(|table| {
            let mut origins = table.get(text)?.iter().filter(|it| target.may_read(it));
            Some((origins.next()?, origins))
        });
        let (origin, mut others) = readable.next()?;
        others
            .all(|it| it.object == origin.object)
            .then_some(origin)
    }
}

impl WriteTarget<'_> {
    fn may_read(&self, origin: &SourceAttribute) -> bool {
        self.dependencies
            .is_none_or(|all| all.binary_search(&origin.object).is_ok())
    }

    fn refer_to(&mut self, origin: &SourceAttribute) -> String {
        self.referred.push(origin.object.clone());
        origin.attribute.to_string()
    }
}

impl ExpressionWriter<'_> {
    /// The fields of a struct, one a line.
    pub fn fields(&mut self, target: &mut WriteTarget, value: &Value, path: &AttrPath) -> String {
        self.lines(target, value, Some(path))
    }

    /// A sensitive value goes to the secrets file whole, since its keys are secret too.
    pub fn expression(
        &mut self,
        target: &mut WriteTarget,
        value: &Value,
        path: &AttrPath,
    ) -> String {
        let is_sensitive = (target.sensitive.iter()).any(|marked| path.starts_with(marked));
        let reveals_nothing = match value {
            Value::String(text) => self.origins.of(text, target).is_some(),
            Value::Bool(_) | Value::Number(_) => false,
            _ => value.children().next().is_none(),
        };
        if !is_sensitive || reveals_nothing {
            return self.write(target, value, Some(path));
        }
        let secret = self.write(target, value, None);
        let key = format::quote(&format!("{}.{path}", target.address));
        self.secrets
            .push(format!("{SECRETS}: {key}: {secret} @pravo(sensitive)"));
        format!("{SECRETS}.{key}")
    }

    /// `path` is that of a value in the public file, and `None` within the secrets file.
    fn write(
        &mut self,
        target: &mut WriteTarget,
        value: &Value,
        path: Option<&AttrPath>,
    ) -> String {
        match value {
            Value::Null | Value::Unknown => "null".to_owned(),
            Value::Map(fields) if fields.is_empty() => "{}".to_owned(),
            Value::Map(_) => format!("{{\n{}}}", self.lines(target, value, path)),
            Value::List(_) => {
                let elements = value.children();
                let elements = elements.map(|(step, it)| self.member(target, it, path, step));
                format!("[{}]", elements.collect::<Vec<_>>().join(", "))
            }
            Value::Bool(flag) => flag.to_string(),
            Value::Number(number) => number.to_string(),
            Value::String(text) => match self.origins.of(text, target) {
                Some(origin) => target.refer_to(origin),
                None if path.is_some() => format::quote(text),
                None => {
                    (self.interpolate_secret(target, text)).unwrap_or_else(|| format::quote(text))
                }
            },
        }
    }

    fn lines(
        &mut self,
        target: &mut WriteTarget,
        value: &Value,
        path: Option<&AttrPath>,
    ) -> String {
        let fields = value.as_map().into_iter().flatten();
        let lines = fields.map(|(name, field)| {
            let field = self.member(target, field, path, AttrStep::from(&**name));
            format!("{}: {field}\n", self.scope.inner_label(name))
        });
        lines.collect()
    }

    fn member(
        &mut self,
        target: &mut WriteTarget,
        value: &Value,
        parent: Option<&AttrPath>,
        step: AttrStep,
    ) -> String {
        match parent {
            Some(parent) => self.expression(target, value, &parent.child(step)),
            None => self.write(target, value, None),
        }
    }

    /// The text as an interpolation, if another object's secret is part of it.
    fn interpolate_secret(&self, target: &mut WriteTarget, text: &str) -> Option<String> {
        let mut secrets = self.origins.secrets.iter();
        let (secret, origin) =
            secrets.find(|(secret, origin)| target.may_read(origin) && text.contains(&**secret))?;
        let escaped = |part| {
            let quoted = format::quote(part);
            quoted[1..quoted.len() - 1].to_owned()
        };
        let parts: Vec<_> = text.split(&**secret).map(escaped).collect();
        let reference = format!("\\({})", target.refer_to(origin));
        Some(format!("\"{}\"", parts.join(&reference)))
    }
}
