//! Reads the output of `tofu show -json` or `terraform show -json` for a plan into a document.

mod address;
mod configuration;
mod credentials;
mod entry;
mod instances;
mod json;
mod providers;
mod references;
mod secrets;
mod sides;
mod source;

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::encoding::KeyCache;
use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::parallel::map_in_parallel;
use pravo_cue::{Data, Diagnostic, Source};

use configuration::Configuration;
use entry::{
    TofuDetails, action, change, exists_after_apply, is_read, notes, provider, require_values,
    requires_replace,
};
use json::{Actions, Entry, PlanJson};
use references::{LazyReferences, PlanObject};
use secrets::PlanSecrets;
use sides::Sides;
pub use source::TerraformFiles;

use super::{InputError, ReadOptions, malformed, unusable};
use crate::model::{Action, Mode};
use crate::policy::document::{
    self, Change, ChangeFlags, Document, OutputChanges, PlanMetadata, UNKNOWN, text_key,
};
use crate::policy::rule::EntryList;

pub fn read(source: &Arc<Source>, options: &ReadOptions) -> Result<Document, InputError> {
    let is_malformed = |error| malformed(source, "an OpenTofu or Terraform plan", &error);
    let mut plan = PlanJson::read(source.text()).map_err(is_malformed)?;
    plan.require_usable(source.name())?;
    let is_complete = plan.complete != Some(false);
    if options.audit && !is_complete {
        let why = "the plan is marked incomplete, so an audit would miss resources";
        return Err(unusable(source.name(), why));
    }
    let secrets = PlanSecrets::of(&plan);
    // These move into the references, while the entries still borrow from the plan.
    let (configuration, variables) = (plan.configuration.take(), plan.variables.take());
    let entries = entries(&plan, configuration.as_ref(), source.name())?;
    // Unlike a test case that was written by hand, OpenTofu's own plan declares what it changes.
    let is_genuine = configuration.as_ref().is_some_and(|declared| {
        let mut first = entries.iter().take(100);
        first.any(|(entry, _)| declared.declares(&entry.address))
    });
    let (outputs, changed_outputs) = outputs(&plan, &secrets, source)?;
    let mut top_level = vec![("outputs", outputs)];
    top_level.extend(configuration_keys(configuration.as_ref(), &entries));
    top_level.extend(text_key("created", plan.timestamp.as_deref()));

    let objects = map_in_parallel(&entries, |_, &(entry, action), (): &mut ()| {
        plan_object(entry, action, &secrets, configuration.as_ref(), source)
    });
    let references = Arc::new(LazyReferences::new(references::PlanContext {
        objects,
        configuration,
        variables: (variables.into_iter().flatten())
            .map(|(name, it)| (name, it.value.unwrap_or_default()))
            .collect(),
        is_abridged: plan.is_abridged(),
        relevant: options.source.as_ref().and_then(|_| relevant_paths(&plan)),
        files: options.source.clone(),
    }));
    let changes = changes(&plan, &entries, &references, options, source.name())?;

    let mut document = Document::new(options.now, changes, top_level);
    document.has_unlisted_changes = !changed_outputs.is_empty();
    document.metadata = PlanMetadata::new(
        plan.timestamp.as_deref(),
        secrets.texts.clone(),
        plan.failed_checks(),
        move || output_changes(&changed_outputs),
    );
    document.shows_all_attributes = is_genuine;
    let sources = references.clone();
    document.unknown_config_hint = Some(Arc::new(move |address| sources.hint(address)));
    if !is_complete {
        return Ok(document);
    }
    let (changes, reads) = (
        document.changes.clone(),
        read_of_each(options, EntryList::Resources),
    );
    Ok(document.with_resources_from(move || resources(&changes, &references, &reads)))
}

/// The plan's changes, and then the data sources that it has read, which it keeps in its state.
fn entries<'p, 'a>(
    plan: &'p PlanJson<'a>,
    configuration: Option<&Configuration>,
    name: &str,
) -> Result<Vec<(&'p Entry<'a>, Action)>, InputError> {
    let listed = plan.changes().filter(|entry| entry.mode == Mode::Data);
    let listed = listed.flat_map(|entry| entry.previous_address.iter().chain([&entry.address]));
    let mut seen: HashSet<_> = listed.collect();
    // A targeted plan leaves in its state a data source whose block is gone.
    let is_declared = |entry: &Entry| configuration.is_none_or(|it| it.declares(&entry.address));
    let read = plan.values.iter().flat_map(|values| &values.data_sources);
    let read = read.filter(|entry| is_declared(entry) && seen.insert(&entry.address));
    let all = plan.changes().chain(read);
    all.map(|entry| Ok((entry, action(entry, name)?))).collect()
}

/// The top-level keys that only the plan's `configuration` can tell.
fn configuration_keys(
    configuration: Option<&Configuration>,
    entries: &[(&Entry, Action)],
) -> [(&'static str, Data); 3] {
    let providers = |it| providers::constraints(it, entries.iter().map(|(entry, _)| *entry));
    [
        ("destroy", is_destroy_plan(entries, configuration).into()),
        (
            "modules",
            configuration.map_or(UNKNOWN, Configuration::modules),
        ),
        ("providers", configuration.map_or(UNKNOWN, providers)),
    ]
}

fn plan_object(
    entry: &Entry,
    action: Action,
    secrets: &PlanSecrets,
    configuration: Option<&Configuration>,
    source: &Arc<Source>,
) -> PlanObject {
    let mut sides = Sides::of(&entry.change, source);
    // A state marks only what a schema calls sensitive, so a data source may hold more.
    let has_marks = entry.change.after_sensitive.is_some();
    if !has_marks || entry.mode == Mode::Data {
        sides.secret_finder = secrets.of_object(&entry.address, has_marks, configuration);
    }
    PlanObject {
        address: entry.address.clone(),
        exists_after_apply: exists_after_apply(entry, action) && entry.deposed.is_none(),
        is_resource: entry.mode == Mode::Managed && exists_after_apply(entry, action),
        is_created_or_updated: action.writes(entry.mode),
        sides,
    }
}

/// Every release that writes a timestamp lists `relevant_attributes` too, unless there are none.
fn relevant_paths(plan: &PlanJson) -> Option<HashSet<address::ReferencePath>> {
    let listed = plan.relevant_attributes.as_deref();
    let listed = listed.or(plan.timestamp.as_ref().map(|_| &[][..]))?;
    Some(
        listed
            .iter()
            .map(|it| address::path(&it.resource))
            .collect(),
    )
}

/// What the rules read of each entry of a list.
fn read_of_each(options: &ReadOptions, list: EntryList) -> Arc<Selection> {
    let each = options.reads.of(list.key()).and_then(Selection::of_any);
    Arc::new(each.cloned().unwrap_or_default())
}

fn changes(
    plan: &PlanJson,
    entries: &[(&Entry, Action)],
    references: &Arc<LazyReferences>,
    options: &ReadOptions,
    name: &str,
) -> Result<Vec<Change>, InputError> {
    let reads = read_of_each(options, EntryList::Changes);
    let drifted = plan.resource_drift.iter().flatten();
    let drifted: HashSet<_> = drifted.map(|entry| &entry.address).collect();
    let changes = map_in_parallel(entries, |index, &(entry, action), names: &mut KeyCache| {
        let object = references.object(index);
        let reread = action == Action::Read && is_read(entry, &object.sides, plan.is_old());
        let (action, flags) = document::judged_as(action, entry.change.importing.is_some());
        let flags = ChangeFlags {
            deferred: action == Action::Read && !reread,
            reread,
            drifted: drifted.contains(&entry.address),
            audit: options.audit && object.is_resource && action.keeps(),
            ..flags
        };
        let action = if flags.audit { Action::Update } else { action };
        require_values(entry, action, name)?;
        let details = TofuDetails {
            provider: provider(entry, names),
            requires_replace: (action == Action::Replace)
                .then(|| requires_replace(entry, plan.is_abridged()).into()),
            action,
            references: references.clone(),
            reads: reads.clone(),
            index,
            notes: notes(entry),
        };
        Ok::<_, Box<InputError>>(change(entry, flags, details, names))
    });
    // With its error boxed a result is no larger than a change, so this reuses the memory.
    changes
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|error| *error)
}

/// The list `resources`. A change has the same index as its object.
fn resources(
    changes: &[Change],
    references: &LazyReferences,
    reads: &Selection,
) -> Result<Data, Diagnostic> {
    let mut wanted = Selection::default();
    for key in ["references", "dependencies"] {
        wanted.add(&[Some(key.into())], Selection::All);
    }
    let entries = map_in_parallel(changes, |index, change, reader: &mut Reader| {
        let object = references.object(index);
        object.is_resource.then(|| {
            let mut keys = references.keys(index, &wanted, reads);
            keys.push(("values", object.sides.whole_after(reader)?));
            let names = [&object.address, &change.type_name, &change.name];
            Ok(document::resource_entry(names.map(|it| &**it), keys))
        })
    });
    entries.into_iter().flatten().collect()
}

struct ChangedOutput {
    name: String,
    action: Action,
    sides: Sides,
}

/// Returns the outputs' values by name, and the outputs that change.
fn outputs(
    plan: &PlanJson,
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
        if delta.actions != Actions::Delete {
            outputs.push((name.as_str(), sides.whole_after(&mut reader)?));
        }
        let action = match delta.actions {
            Actions::NoOp => continue,
            Actions::Create => Action::Create,
            Actions::Delete => Action::Delete,
            _ => Action::Update,
        };
        let name = name.clone();
        changed.push(ChangedOutput {
            name,
            action,
            sides,
        });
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
fn is_destroy_plan(entries: &[(&Entry, Action)], configuration: Option<&Configuration>) -> bool {
    let is_declared = |entry: &Entry| configuration.is_some_and(|it| it.declares(&entry.address));
    let all = entries.iter().copied();
    let mut current =
        all.filter(|(entry, _)| entry.mode == Mode::Managed && entry.deposed.is_none());
    (current.clone())
        .all(|(entry, action)| !exists_after_apply(entry, action) && entry.action_reason.is_none())
        && current.any(|(entry, action)| action == Action::Delete && is_declared(entry))
}
