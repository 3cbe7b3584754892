//! Reads the output of `pravo plan --json` into a document.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic, Source, Span};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::split::{Split, split};
use super::{InputError, ReadOptions, malformed, marks, span_of, unusable};
use crate::model::plan::{Plan, Stats, stated_references};
use crate::model::{Action, Address, AttrPath, Mode, References};
use crate::policy::document::{
    self, Change, ChangeDetails, ChangeFlags, ChangeNotes, Document, KeyValues, PlanMetadata,
    PreviousAddress, strings, text_key,
};
use crate::policy::rule::ActionSet;

/// The top level of the plan's JSON.
#[derive(Deserialize)]
struct Head<'a, Changes> {
    format: u32,
    /// `kind` and `format_version` are read only to refuse a manifest or an OpenTofu plan.
    kind: Option<IgnoredAny>,
    format_version: Option<IgnoredAny>,
    created: Option<String>,
    actor: Option<String>,
    reason: Option<String>,
    git_revision: Option<String>,
    #[serde(default)]
    destroy: bool,
    stats: Option<Stats>,
    changes: Changes,
    #[serde(borrow, default)]
    outputs: BTreeMap<String, &'a RawValue>,
    #[serde(default)]
    providers: BTreeMap<String, String>,
    #[serde(default)]
    provider_sources: BTreeMap<String, String>,
    #[serde(default)]
    changed_outputs: Vec<String>,
}

/// One entry of the plan's `changes`. Its values stay unparsed.
#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    addr: Cow<'a, str>,
    mode: Mode,
    #[serde(borrow, rename = "type")]
    type_name: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    action: Action,
    previous_addr: Option<Address>,
    #[serde(default)]
    imported: bool,
    #[serde(default)]
    reread: bool,
    #[serde(default)]
    forgets: bool,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    after: Option<&'a RawValue>,
    provider: Option<String>,
    #[serde(default)]
    reasons: Box<[String]>,
    #[serde(default)]
    requires_replace: Box<[String]>,
    #[serde(default)]
    dependencies: Box<[String]>,
    #[serde(default)]
    references: References,
    #[serde(default)]
    order_only: bool,
    #[serde(default)]
    warnings: Box<[String]>,
    #[serde(default)]
    sensitive: Box<[AttrPath]>,
    #[serde(default)]
    deferred: bool,
    #[serde(default)]
    skipped: bool,
    #[serde(default)]
    refreshed: bool,
    #[serde(default)]
    drifted: bool,
}

/// Where the sides of a change are in the text, and its other keys.
struct LazyDetails {
    source: Arc<Source>,
    sides: [Option<Span>; 2],
    known: Box<[(&'static str, Data)]>,
    sensitive: Box<[AttrPath]>,
    forgets: bool,
}

pub fn read(source: &Arc<Source>, reading: &ReadOptions) -> Result<Document, InputError> {
    let mut document = document(source, reading)?;
    document.has_withheld_secrets = source.text().contains(r#""$sensitive""#);
    Ok(document)
}

fn document(source: &Arc<Source>, reading: &ReadOptions) -> Result<Document, InputError> {
    if !reading.audit
        && let Some(document) = read_in_parts(source, reading)
    {
        return Ok(document);
    }
    let form = "a pravo plan, of which only the output of \"pravo plan --json\" can be checked";
    let mut plan: Head<Vec<Entry>> =
        serde_json::from_str(source.text()).map_err(|error| malformed(source, form, &error))?;
    require_format(&plan, source)?;
    let is_unchanged = |entry: &Entry| entry.mode == Mode::Managed && entry.action == Action::NoOp;
    let skipped = plan.stats.is_some_and(|stats| stats.skipped > 0);
    if reading.audit && (skipped || plan.changes.iter().any(is_unchanged)) {
        let why = "a pravo plan has no values of unchanged resources; use \"pravo policy audit\"";
        return Err(unusable(source.name(), why));
    }
    let ran = std::mem::take(&mut plan.changes)
        .into_iter()
        .filter(|entry| !entry.skipped);
    let changes = ran.map(|entry| change(entry, source));
    let changes = changes.collect::<Result<_, _>>()?;
    Ok(assemble(plan, changes, source, reading)?)
}

/// Reads the changes in parallel. Returns `None` if the plan is small or has any fault, and the
/// caller then reads it whole.
fn read_in_parts(source: &Arc<Source>, reading: &ReadOptions) -> Option<Document> {
    let convert = |entry: Entry, changes: &mut Vec<Change>| {
        if !entry.skipped {
            changes.push(change(entry, source).ok()?);
        }
        Some(())
    };
    let Split {
        elements,
        rest,
        list,
    } = split(source.text(), "changes", convert)?;
    let rest = Source::new(source.name(), rest);
    let plan: Head<&RawValue> = serde_json::from_str(rest.text()).ok()?;
    require_format(&plan, &rest).ok()?;
    (span_of(plan.changes, &rest).start as usize == list).then_some(())?;
    assemble(plan, elements, &rest, reading).ok()
}

fn assemble<Changes>(
    plan: Head<Changes>,
    changes: Vec<Change>,
    source: &Arc<Source>,
    reading: &ReadOptions,
) -> Result<Document, Diagnostic> {
    let rewrites = plan.stats.is_some_and(|stats| stats.rewritten > 0);
    let has_unlisted_changes = rewrites || !plan.changed_outputs.is_empty();
    // The document has no output's old value, and does not say which are secrets.
    let withheld = || Some(Data::Sensitive(document::UNKNOWN.into()));
    let outputs = plan.changed_outputs.iter().map(|name| {
        let after = withheld().filter(|_| plan.outputs.contains_key(name));
        (name.clone(), [withheld(), after])
    });
    let outputs = Vec::from_iter(outputs);
    let preface = PlanMetadata::new(
        plan.created.as_deref(),
        Arc::default(),
        Vec::new(),
        move || Ok(outputs.clone()),
    );
    let changes = document::fold_moves(changes);
    let mut document = Document::new(reading.now, changes, head(plan, source)?);
    document.has_unlisted_changes = has_unlisted_changes;
    document.metadata = preface;
    Ok(document)
}

fn require_format<Changes>(plan: &Head<Changes>, source: &Source) -> Result<(), InputError> {
    if plan.kind.or(plan.format_version).is_some() {
        return Err(unusable(source.name(), "it is not a pravo plan"));
    }
    if plan.format != Plan::FORMAT {
        let why = format!("the plan has format {}, which is not known", plan.format);
        return Err(unusable(source.name(), why));
    }
    Ok(())
}

fn head<Changes>(plan: Head<Changes>, source: &Arc<Source>) -> Result<KeyValues, Diagnostic> {
    // The document does not say which outputs are sensitive, so none is ever quoted.
    let mut reader = Reader::default();
    reader.placeholder = marks::placeholder;
    let output = |(name, value): (String, &RawValue)| {
        let value = reader.read(source, span_of(value, source), &Selection::All)?;
        Ok((name, marks::with_secrets(value, &[AttrPath::default()])))
    };
    let outputs: Result<Data, Diagnostic> = plan.outputs.into_iter().map(output).collect();
    let mut head = vec![("outputs", outputs?), ("destroy", plan.destroy.into())];
    head.extend(plan.stats.map(|stats| ("stats", document::stats(&stats))));
    head.extend(text_key("created", plan.created.as_deref()));
    head.extend(text_key("actor", plan.actor.as_deref()));
    head.extend(text_key("reason", plan.reason.as_deref()));
    head.extend(text_key("git_revision", plan.git_revision.as_deref()));
    head.extend(document::text_map_key("providers", &plan.providers));
    head.extend(document::text_map_key(
        "provider_sources",
        &plan.provider_sources,
    ));
    Ok(head)
}

fn change(entry: Entry, source: &Arc<Source>) -> Result<Change, InputError> {
    let (action, flags) = document::judged_as(entry.action.as_str(), entry.imported);
    let (has_before, has_after) = ActionSet::sides(action);
    // A constraint on a missing side is not applied, so a side must not go missing.
    let side = |key, wanted: bool, value: Option<&RawValue>| match value {
        None if wanted && entry.mode == Mode::Managed => {
            let why = format!("the {action} of {} has no {key}", entry.addr);
            Err(unusable(source.name(), why))
        }
        _ => Ok(value.filter(|_| wanted).map(|value| span_of(value, source))),
    };
    let sides = [
        side("before", has_before, entry.before)?,
        side("after", has_after, entry.after)?,
    ];
    let mut known = KeyValues::from_iter(text_key("provider", entry.provider.as_deref()));
    if has_after && entry.deferred && entry.after.is_none() {
        // A plan may omit the `after` of a deferred read, which is then unknown.
        known.push(("after", document::UNKNOWN));
    }
    if entry.action == Action::Replace {
        known.push(("requires_replace", strings(&entry.requires_replace)));
    }
    let lists = [
        ("reasons", &entry.reasons),
        ("dependencies", &entry.dependencies),
        ("warnings", &entry.warnings),
    ];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    known.extend(lists.map(|(key, list)| (key, strings(list))));
    let may_refer = !entry.dependencies.is_empty() && !entry.order_only;
    let references = stated_references(entry.references, may_refer);
    known.extend(document::references(&references));
    if !entry.sensitive.is_empty() {
        known.push(("sensitive", document::paths(&entry.sensitive)));
    }
    Ok(Change {
        addr: entry.addr.into(),
        mode: entry.mode,
        type_name: entry.type_name.into(),
        name: entry.name.into(),
        action,
        flags: ChangeFlags {
            deferred: entry.deferred,
            refreshed: entry.refreshed,
            drifted: entry.drifted,
            reread: entry.reread,
            ..flags
        },
        previous: entry.previous_addr.as_ref().map(PreviousAddress::of),
        details: Arc::new(LazyDetails {
            source: source.clone(),
            sides,
            known: known.into(),
            sensitive: entry.sensitive,
            forgets: entry.forgets,
        }),
    })
}

impl ChangeDetails for LazyDetails {
    fn read(&self, reader: &mut Reader, wanted: &Selection) -> Result<KeyValues, Diagnostic> {
        let mut keys = document::selected_keys(&self.known, wanted);
        reader.placeholder = marks::placeholder;
        for (key, span) in ["before", "after"].into_iter().zip(self.sides) {
            if let Some((span, wanted)) = span.zip(wanted.of(key)) {
                let side = reader.read(&self.source, span, wanted)?;
                keys.push((key, marks::with_secrets(side, &self.sensitive)));
            }
        }
        Ok(keys)
    }

    fn may_hold_secret(&self) -> bool {
        !self.sensitive.is_empty()
    }

    fn notes(&self) -> ChangeNotes {
        ChangeNotes {
            forgets: self.forgets,
            ..ChangeNotes::default()
        }
    }
}
