//! Reads the output of `tofu show -json` or `terraform show -json` for a plan into a document.

mod address;
mod configuration;
mod credentials;
mod entry;
mod json;
mod providers;
mod references;
mod secrets;
mod sides;
mod source;

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic, Source};

use configuration::Configuration;
use entry::{TofuDetails, action, change, eager_keys, is_read, notes, remains, require_values};
use json::{Entry, Head, Values};
use references::{LazyReferences, PlanObject};
use secrets::PlanSecrets;
use sides::Sides;
pub use source::TerraformFiles;

use super::{InputError, ReadOptions, malformed, unusable};
use crate::model::Mode;
use crate::policy::document::{
    self, ChangeFlags, Document, OutputChanges, PlanMetadata, UNKNOWN, text_key,
};
use crate::policy::rule::EntryList;

pub fn read(source: &Arc<Source>, reading: &ReadOptions) -> Result<Document, InputError> {
    let is_malformed = |error| malformed(source, "an OpenTofu or Terraform plan", &error);
    let mut plan: Head = serde_json::from_str(source.text()).map_err(is_malformed)?;
    let planned = plan.planned_values().map_err(is_malformed)?;
    plan.require_usable(&planned, source.name())?;
    let prior = plan.prior_values().map_err(is_malformed)?;
    let is_complete = plan.complete != Some(false);
    if reading.audit && !is_complete {
        let why = "the plan is marked incomplete, so an audit would miss resources";
        return Err(unusable(source.name(), why));
    }
    let (secrets, is_old) = (PlanSecrets::of(&plan, [&planned, &prior]), plan.is_old());
    let is_abridged = plan.format_version == "0.1";
    let entries = entries(&mut plan, [&planned, &prior]);
    let configuration = plan.configuration.as_ref();
    let actions = entries.iter().map(|entry| action(entry, source.name()));
    let actions: Vec<_> = actions.collect::<Result<_, _>>()?;

    // Unlike a test case that was written by hand, OpenTofu's own plan declares what it changes.
    let is_genuine = configuration.is_some_and(|declared| {
        let mut first = entries.iter().take(100);
        first.any(|it| declared.declares(&it.address))
    });
    let (outputs, changed_outputs) = outputs(&plan, &secrets, source)?;
    let providers = configuration.map(|it| providers::constraints(it, &entries));
    let mut head = vec![
        ("outputs", outputs),
        (
            "destroy",
            is_destroy_plan(&entries, &actions, configuration).into(),
        ),
        (
            "modules",
            configuration.map_or(UNKNOWN, Configuration::modules),
        ),
        ("providers", providers.unwrap_or(UNKNOWN)),
    ];
    head.extend(text_key("created", plan.timestamp.as_deref()));

    let changes_outputs = !changed_outputs.is_empty();
    let preface = PlanMetadata::new(
        plan.timestamp.as_deref(),
        secrets.texts.clone(),
        plan.failed_checks(),
        move || output_changes(&changed_outputs),
    );

    let objects = entries.iter().zip(&actions).map(|(entry, action)| {
        let mut sides = Sides::of(&entry.change, source);
        // A state marks only what a schema calls sensitive, so a data source may hold more.
        let has_marks = entry.change.after_sensitive.is_some();
        if !has_marks || entry.mode == Mode::Data {
            sides.secret_finder = secrets.of_object(&entry.address, has_marks, configuration);
        }
        PlanObject {
            address: entry.address.clone(),
            remains: remains(entry, action) && entry.deposed.is_none(),
            is_written: matches!(*action, "create" | "update" | "replace"),
            sides,
        }
    });
    let objects = objects.collect();
    // Every release that writes a timestamp lists these too, unless there are none.
    let relevant = plan
        .relevant_attributes
        .or(plan.timestamp.map(|_| Vec::new()));
    let relevant = relevant.filter(|_| reading.source.is_some());
    let variables = plan.variables.into_iter().flatten();
    let references = Arc::new(LazyReferences::new(references::PlanContext {
        objects,
        configuration: plan.configuration,
        variables: variables
            .map(|(name, it)| (name, it.value.unwrap_or_default()))
            .collect(),
        is_abridged,
        relevant: relevant.map(|all| all.iter().map(|it| address::path(&it.resource)).collect()),
        files: reading.source.clone(),
    }));

    let read_of_each = |list: EntryList| {
        let each = reading.reads.of(list.key()).and_then(Selection::of_any);
        Arc::new(each.cloned().unwrap_or_default())
    };
    let reads = read_of_each(EntryList::Changes);
    let drifted = plan.resource_drift.into_iter().flatten();
    let drifted: HashSet<_> = drifted.map(|entry| entry.address).collect();
    let (mut changes, mut resources) = (Vec::with_capacity(entries.len()), Vec::new());
    for (index, (entry, action)) in entries.iter().zip(actions).enumerate() {
        let is_resource = entry.mode == Mode::Managed && remains(entry, action);
        if is_resource {
            resources.push((index, entry.type_name.clone(), entry.name.clone()));
        }
        let reread = action == "read" && is_read(entry, &references.object(index).sides, is_old);
        let (action, flags) = document::judged_as(action, entry.change.importing.is_some());
        let flags = ChangeFlags {
            deferred: action == "read" && !reread,
            reread,
            drifted: drifted.contains(&entry.address),
            audit: reading.audit && is_resource && matches!(action, "no-op" | "move"),
            ..flags
        };
        let action = if flags.audit { "update" } else { action };
        require_values(entry, action, source.name())?;
        changes.push(change(
            entry,
            flags,
            TofuDetails {
                known: eager_keys(entry, action, is_abridged),
                action,
                references: references.clone(),
                reads: reads.clone(),
                index,
                notes: notes(entry),
            },
        ));
    }

    let mut document = Document::new(reading.now, changes, head);
    document.has_unlisted_changes = changes_outputs;
    document.metadata = preface;
    document.shows_all_attributes = is_genuine;
    let sources = references.clone();
    document.unknown_config_hint = Some(Arc::new(move |address| sources.hint(address)));
    if !is_complete {
        return Ok(document);
    }
    let reads = read_of_each(EntryList::Resources);
    Ok(document.with_resources_from(move || {
        let (mut reader, mut wanted) = (Reader::default(), Selection::default());
        for key in ["references", "dependencies"] {
            wanted.add(&[Some(key.into())], Selection::All);
        }
        let entries = resources.iter().map(|(index, type_name, name)| {
            let object = references.object(*index);
            let mut keys = references.keys(*index, &wanted, &reads);
            keys.push(("values", object.sides.whole_after(&mut reader)?));
            Ok(document::resource_entry(
                [&object.address, type_name, name],
                keys,
            ))
        });
        entries.collect()
    }))
}

/// The plan's changes, and then the data sources that it has read, which it keeps in its state.
fn entries<'a>(plan: &mut Head<'a>, values: [&Values<'a>; 2]) -> Vec<Entry<'a>> {
    let mut entries = plan.resource_changes.take().unwrap_or_default();
    let listed = entries.iter().filter(|entry| entry.mode == Mode::Data);
    let listed = listed.flat_map(|entry| entry.previous_address.iter().chain([&entry.address]));
    let mut seen: HashSet<_> = listed.cloned().collect();
    // A targeted plan leaves in its state a data source whose block is gone.
    let is_declared = |entry: &Entry| {
        let configuration = plan.configuration.as_ref();
        configuration.is_none_or(|it| it.declares(&entry.address))
    };
    let read = values.into_iter().flat_map(Values::data_sources);
    entries.extend(read.filter(|entry| is_declared(entry) && seen.insert(entry.address.clone())));
    entries
}

struct ChangedOutput {
    name: String,
    action: &'static str,
    sides: Sides,
}

/// Returns the outputs' values by name, and the outputs that change.
fn outputs(
    plan: &Head,
    secrets: &PlanSecrets,
    source: &Arc<Source>,
) -> Result<(Data, Vec<ChangedOutput>), Diagnostic> {
    let mut reader = Reader::default();
    let (mut outputs, mut changed) = (Vec::new(), Vec::new());
    for (name, delta) in plan.output_changes.iter().flatten() {
        let mut sides = Sides::of(delta, source);
        if delta.after_sensitive.is_none() {
            sides.secret_finder = secrets.of_output(name);
        }
        if delta.actions != ["delete"] {
            outputs.push((name.as_str(), sides.whole_after(&mut reader)?));
        }
        if delta.actions != ["no-op"] {
            let action = ["create", "delete"]
                .into_iter()
                .find(|it| delta.actions == [*it]);
            changed.push(ChangedOutput {
                name: name.clone(),
                action: action.unwrap_or("update"),
                sides,
            });
        }
    }
    Ok((outputs.into_iter().collect(), changed))
}

fn output_changes(outputs: &[ChangedOutput]) -> Result<OutputChanges, Diagnostic> {
    let changes = outputs.iter().map(|output| {
        let keys = (output.sides).keys(output.action, &mut Reader::default(), &Selection::All)?;
        Ok((output.name.clone(), document::before_and_after(&keys)))
    });
    changes.collect()
}

/// The JSON does not give the plan's mode. But any other plan keeps what is declared, or gives a
/// reason for deleting it.
fn is_destroy_plan(
    entries: &[Entry],
    actions: &[&str],
    configuration: Option<&Configuration>,
) -> bool {
    let is_declared = |entry: &Entry| configuration.is_some_and(|it| it.declares(&entry.address));
    let all = entries.iter().zip(actions.iter().copied());
    let mut current =
        all.filter(|(entry, _)| entry.mode == Mode::Managed && entry.deposed.is_none());
    (current.clone())
        .all(|(entry, action)| !remains(entry, action) && entry.action_reason.is_none())
        && current.any(|(entry, action)| action == "delete" && is_declared(entry))
}
