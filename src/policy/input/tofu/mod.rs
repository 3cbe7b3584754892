//! The output of `tofu show -json` or `terraform show -json` for a plan.

mod dependencies;
mod terraform_files;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic, Source, Span};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use dependencies::{Configuration, Instance, Resolver};
pub use terraform_files::TerraformFiles;

use super::{InputError, Reading, malformed, marks, span_of, unusable};
use crate::model::{AttrPath, Mode};
use crate::policy::document::{
    self, Change, Details, Document, Flags, Keys, Previous, strings, text, unless_empty,
};

#[derive(Deserialize)]
struct Head<'a> {
    format_version: String,
    /// It would make this a manifest.
    kind: Option<IgnoredAny>,
    timestamp: Option<String>,
    #[serde(default)]
    errored: bool,
    /// Terraform says `false` if resources were left out, by `-target` or by deferring them.
    complete: Option<bool>,
    #[serde(borrow)]
    planned_values: Option<&'a RawValue>,
    resource_changes: Option<Vec<Entry<'a>>>,
    resource_drift: Option<Vec<Drifted>>,
    output_changes: Option<BTreeMap<String, Delta<'a>>>,
    #[serde(default)]
    configuration: Configuration,
}

#[derive(Deserialize)]
struct Drifted {
    address: Arc<str>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    address: Arc<str>,
    previous_address: Option<Arc<str>>,
    deposed: Option<IgnoredAny>,
    action_reason: Option<IgnoredAny>,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: Arc<str>,
    name: Arc<str>,
    provider_name: Option<String>,
    #[serde(borrow)]
    change: Delta<'a>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    after: Option<&'a RawValue>,
    after_unknown: Option<&'a RawValue>,
    before_sensitive: Option<&'a RawValue>,
    after_sensitive: Option<&'a RawValue>,
    replace_paths: Option<Vec<AttrPath>>,
    importing: Option<IgnoredAny>,
}

/// Where the values of a change and their marks are in the text.
#[derive(Clone)]
struct Sides {
    source: Arc<Source>,
    before: Option<Span>,
    after: Option<Span>,
    unknown: Option<Span>,
    sensitive: [Option<Span>; 2],
}

/// The keys of a change: some as they are, and the sides that its action has.
struct Keyed {
    known: Keys,
    sides: Sides,
    has_before: bool,
    has_after: bool,
}

pub fn read(source: &Arc<Source>, reading: &Reading) -> Result<Document, InputError> {
    let plan: Head = serde_json::from_str(source.text())
        .map_err(|error| malformed(source, "an OpenTofu or Terraform plan", &error))?;
    require_usable(&plan, source.name())?;
    let is_complete = plan.complete != Some(false);
    if reading.audit && !is_complete {
        let why = "the plan is marked incomplete, so an audit would miss resources";
        return Err(unusable(source.name(), why));
    }
    let entries = plan.resource_changes.unwrap_or_default();
    let drifted = plan.resource_drift.into_iter().flatten();
    let drifted: HashSet<_> = drifted.map(|entry| entry.address).collect();
    let actions = entries.iter().map(|entry| action(entry, source.name()));
    let actions: Vec<_> = actions.collect::<Result<_, _>>()?;
    let remaining = (entries.iter().zip(&actions)).filter(|(entry, action)| remains(entry, action));
    let instances = remaining.map(|(entry, _)| &*entry.address);
    let mut resolver = Resolver::new(&plan.configuration, instances);
    let destroy = is_destroy_plan(&entries, &actions, &resolver);

    let (mut changes, mut resources) = (Vec::new(), Vec::new());
    for (entry, action) in entries.iter().zip(actions) {
        let sides = Sides::of(&entry.change, source);
        let dependencies = resolver.dependencies(&entry.address);
        let is_resource = entry.mode == Mode::Managed && remains(entry, action);
        if is_resource {
            let names = [&entry.address, &entry.type_name, &entry.name].map(Arc::clone);
            resources.push((names, dependencies.clone(), sides.clone()));
        }
        let (action, flags) = document::judged_as(action, entry.change.importing.is_some());
        let flags = Flags {
            // A read that the plan could make is not among its changes.
            deferred: action == "read",
            drifted: drifted.contains(&entry.address),
            audit: reading.audit && is_resource && matches!(action, "no-op" | "move"),
            ..flags
        };
        let action = if flags.audit { "update" } else { action };
        changes.push(change(entry, action, flags, dependencies, sides)?);
    }

    let mut reader = Reader::default();
    let (mut outputs, mut changes_outputs) = (Vec::new(), false);
    for (name, delta) in plan.output_changes.into_iter().flatten() {
        let sides = Sides::of(&delta, source);
        changes_outputs |= delta.actions != ["no-op"];
        if delta.actions != ["delete"] {
            outputs.push((name, sides.whole_after(&mut reader)?));
        }
    }
    let mut head = vec![
        ("outputs", outputs.into_iter().collect()),
        ("destroy", destroy.into()),
    ];
    head.extend(text("created", plan.timestamp.as_deref()));
    let mut document = Document::new(reading.now, changes, head);
    document.has_unlisted_changes = changes_outputs;
    if !is_complete {
        return Ok(document);
    }
    Ok(document.with_resources_from(move || {
        let mut reader = Reader::default();
        let entries = resources.iter().map(|(names, dependencies, sides)| {
            let values = sides.whole_after(&mut reader)?;
            let names = names.each_ref().map(|name| &**name);
            let keys = vec![("dependencies", dependencies.clone()), ("values", values)];
            Ok(document::resource_entry(names, keys))
        });
        entries.collect()
    }))
}

fn require_usable(plan: &Head, name: &str) -> Result<(), InputError> {
    if plan.kind.is_some() {
        return Err(unusable(name, "it is not a plan"));
    }
    if plan.errored {
        return Err(unusable(
            name,
            "the plan is marked errored, so it is incomplete",
        ));
    }
    if plan.planned_values.is_none() && plan.resource_changes.is_none() {
        return Err(InputError::Unrecognised {
            name: name.to_owned(),
            why: "it has no planned values; give \"tofu show -json\" a saved plan".to_owned(),
        });
    }
    if !plan.format_version.starts_with("1.") {
        let why = format!("the plan has format {}, not 1.x", plan.format_version);
        return Err(unusable(name, why));
    }
    Ok(())
}

fn action(entry: &Entry, name: &str) -> Result<&'static str, InputError> {
    let actions: Vec<_> = entry.change.actions.iter().map(String::as_str).collect();
    Ok(match (entry.mode, &actions[..]) {
        (_, ["no-op"]) if entry.previous_address.is_some() => "move",
        (_, ["no-op"]) => "no-op",
        (_, ["delete"]) => "delete",
        (_, ["forget"]) => "forget",
        (Mode::Managed, ["create"] | ["create", "forget"] | ["forget", "create"]) => "create",
        (Mode::Managed, ["update"]) => "update",
        (Mode::Managed, ["delete", "create"] | ["create", "delete"]) => "replace",
        (Mode::Data, ["read"]) => "read",
        (Mode::Ephemeral, ["open"]) => "open",
        _ => {
            let why = format!("{} has the unknown actions {actions:?}", entry.address);
            return Err(unusable(name, why));
        }
    })
}

/// An object that was found to be gone already is listed as unchanged, with no values.
fn remains(entry: &Entry, action: &str) -> bool {
    match action {
        "delete" | "forget" => false,
        "no-op" | "move" => entry.change.before.or(entry.change.after).is_some(),
        _ => true,
    }
}

/// The JSON does not give the plan's mode. But any other plan keeps what is declared, or gives a
/// reason for deleting it.
fn is_destroy_plan(entries: &[Entry], actions: &[&str], resolver: &Resolver) -> bool {
    let all = entries.iter().zip(actions.iter().copied());
    let mut current =
        all.filter(|(entry, _)| entry.mode == Mode::Managed && entry.deposed.is_none());
    (current.clone())
        .all(|(entry, action)| !remains(entry, action) && entry.action_reason.is_none())
        && current.any(|(entry, action)| action == "delete" && resolver.declares(&entry.address))
}

fn change(
    entry: &Entry,
    action: &'static str,
    flags: Flags,
    dependencies: Data,
    sides: Sides,
) -> Result<Change, InputError> {
    let (has_before, has_after) = document::sides_of(action);
    let is_unknown = entry
        .change
        .after_unknown
        .is_some_and(|marks| marks.get() == "true");
    let lacks_after = has_after && sides.after.is_none() && !is_unknown;
    if entry.mode == Mode::Managed && (lacks_after || has_before && sides.before.is_none()) {
        let why = format!("the {action} of {} lacks its values", entry.address);
        return Err(unusable(sides.source.name(), why));
    }
    let mut known = Keys::from_iter(text("provider", entry.provider_name.as_deref()));
    known.extend(unless_empty("dependencies", dependencies));
    if action == "replace" {
        let paths = entry.change.replace_paths.as_deref().unwrap_or_default();
        known.push(("requires_replace", strings(paths)));
    }
    Ok(Change {
        addr: entry.address.clone(),
        mode: entry.mode,
        type_name: entry.type_name.clone(),
        name: entry.name.clone(),
        action,
        flags,
        previous: entry.previous_address.as_ref().map(previous),
        details: Arc::new(Keyed {
            known,
            sides,
            has_before,
            has_after,
        }),
    })
}

fn previous(address: &Arc<str>) -> Arc<Previous> {
    let block = Instance::parse(address).block;
    Arc::new(Previous {
        addr: address.clone(),
        name: block.rsplit('.').next().unwrap_or(block).into(),
    })
}

impl Details for Keyed {
    fn read(&self, reader: &mut Reader, wanted: &Selection) -> Result<Keys, Diagnostic> {
        let (mut keys, sides) = (document::among(&self.known, wanted), &self.sides);
        if self.has_before || self.has_after {
            let secrets = sides.secrets(reader)?;
            if let Some(wanted) = wanted.of("before").filter(|_| self.has_before) {
                let before = sides.value(sides.before, reader, wanted)?;
                keys.push(("before", marks::with_secrets(before, &secrets)));
            }
            if let Some(wanted) = wanted.of("after").filter(|_| self.has_after) {
                keys.push(("after", sides.after(&secrets, reader, wanted)?));
            }
            keys.extend((!secrets.is_empty()).then(|| ("sensitive", document::paths(&secrets))));
        }
        Ok(keys)
    }

    fn may_hold_secret(&self) -> bool {
        (self.sides.sensitive.iter()).any(|&marks| self.sides.marked(marks).is_some())
    }
}

impl Sides {
    fn of(delta: &Delta, source: &Arc<Source>) -> Sides {
        let span = |value: Option<&RawValue>| value.map(|value| span_of(value, source));
        Sides {
            source: source.clone(),
            before: span(delta.before),
            after: span(delta.after),
            unknown: span(delta.after_unknown),
            sensitive: [delta.before_sensitive, delta.after_sensitive].map(span),
        }
    }

    fn value(
        &self,
        span: Option<Span>,
        reader: &mut Reader,
        wanted: &Selection,
    ) -> Result<Data, Diagnostic> {
        span.map_or(Ok(Data::Null), |span| {
            reader.read(&self.source, span, wanted)
        })
    }

    /// Most trees of marks are false throughout, and need no reading.
    fn marked(&self, marks: Option<Span>) -> Option<Span> {
        marks.filter(|marks| self.source.text()[marks.range()].contains("true"))
    }

    /// What is secret on one side is treated so on both.
    fn secrets(&self, reader: &mut Reader) -> Result<Vec<AttrPath>, Diagnostic> {
        let mut paths = Vec::new();
        for span in self.sensitive {
            let marks = self.value(self.marked(span), reader, &Selection::All)?;
            paths.extend(marks::marked_paths(&marks));
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    fn after(
        &self,
        secrets: &[AttrPath],
        reader: &mut Reader,
        wanted: &Selection,
    ) -> Result<Data, Diagnostic> {
        let unknown = self.value(self.marked(self.unknown), reader, &Selection::All)?;
        let after = marks::with_unknowns(self.value(self.after, reader, wanted)?, &unknown, wanted);
        Ok(marks::with_secrets(after, secrets))
    }

    fn whole_after(&self, reader: &mut Reader) -> Result<Data, Diagnostic> {
        self.after(&self.secrets(reader)?, reader, &Selection::All)
    }
}
