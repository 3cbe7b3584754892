//! Reads the output of `pravo plan --json` into a document.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use memchr::memmem;
use pravo_cue::encoding::KeyCache;
use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic, Source, Span};
use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::outline::Outline;
use super::{InputError, ReadOptions, malformed, marks, span_of, unusable};
use crate::model::plan::{Plan, Stats, stated_references};
use crate::model::{Action, Address, AttrPath, Mode, References};
use crate::policy::document::{
    self, Change, ChangeDetails, ChangeFlags, ChangeNotes, Document, KeyValues, PlanMetadata,
    PreviousAddress, strings, text_key,
};

static ENTRY_OPENING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{\s*"addr""#).expect("a constant pattern"));

type Outputs<'a> = BTreeMap<String, &'a RawValue>;

/// The top level of the plan's outline.
#[derive(Deserialize)]
struct Head<'o> {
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
    #[serde(borrow)]
    changes: &'o RawValue,
    outputs: Option<&'o RawValue>,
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

/// The changes of consecutive entries.
#[derive(Default)]
struct ChangeRun {
    changes: Vec<Change>,
    /// Some entry is of a resource that does not change.
    has_unchanged: bool,
    type_names: KeyCache,
}

impl ChangeRun {
    fn add(&mut self, entry: Entry, source: &Arc<Source>) -> Result<(), InputError> {
        self.has_unchanged |= entry.mode == Mode::Managed && entry.action == Action::NoOp;
        if !entry.skipped {
            let type_name = self.type_names.intern(&entry.type_name);
            self.changes.push(change(entry, type_name, source)?);
        }
        Ok(())
    }
}

pub fn read(source: &Arc<Source>, options: &ReadOptions) -> Result<Document, InputError> {
    let form = "a pravo plan, of which only the output of \"pravo plan --json\" can be checked";
    let is_malformed = |error| malformed(source, form, &error);
    let outline = Outline::new(
        source.text(),
        &ENTRY_OPENING,
        |entry, run: &mut ChangeRun| run.add(entry.parse()?, source).ok(),
    );
    let plan: Head = outline.skim(outline.text()).map_err(is_malformed)?;
    let outputs = outline.read_optional(plan.outputs).map_err(is_malformed)?;
    require_format(&plan, source)?;
    let runs = match outline.take_runs(plan.changes) {
        Some(runs) => runs,
        None => {
            let entries: Vec<Entry> = outline.read(plan.changes).map_err(is_malformed)?;
            let mut run = ChangeRun::default();
            (entries.into_iter()).try_for_each(|entry| run.add(entry, source))?;
            vec![run]
        }
    };
    let skipped = plan.stats.is_some_and(|stats| stats.skipped > 0);
    if options.audit && (skipped || runs.iter().any(|run| run.has_unchanged)) {
        let why = "a pravo plan has no values of unchanged resources; use \"pravo policy audit\"";
        return Err(unusable(source.name(), why));
    }
    let mut changes = Vec::with_capacity(runs.iter().map(|run| run.changes.len()).sum());
    runs.into_iter().for_each(|run| changes.extend(run.changes));
    Ok(assemble(
        plan,
        outputs.unwrap_or_default(),
        changes,
        source,
        options,
    )?)
}

fn assemble(
    plan: Head,
    outputs: Outputs,
    changes: Vec<Change>,
    source: &Arc<Source>,
    options: &ReadOptions,
) -> Result<Document, Diagnostic> {
    let rewrites = plan.stats.is_some_and(|stats| stats.rewritten > 0);
    // The document has no output's old value, and does not say which are secrets.
    let withheld = || Some(Data::Sensitive(document::UNKNOWN.into()));
    let changed_outputs = Vec::from_iter(plan.changed_outputs.iter().map(|name| {
        let after = withheld().filter(|_| outputs.contains_key(name));
        (name.clone(), [withheld(), after])
    }));
    let top_level = top_level_keys(&plan, outputs, source)?;
    let mut document = Document::new(options.now, document::fold_moves(changes), top_level);
    document.has_unlisted_changes = rewrites || !changed_outputs.is_empty();
    document.has_withheld_secrets =
        memmem::find(source.text().as_bytes(), br#""$sensitive""#).is_some();
    document.metadata = PlanMetadata::new(
        plan.created.as_deref(),
        Arc::default(),
        Vec::new(),
        move || Ok(changed_outputs.clone()),
    );
    Ok(document)
}

fn require_format(plan: &Head, source: &Source) -> Result<(), InputError> {
    if plan.kind.or(plan.format_version).is_some() {
        return Err(unusable(source.name(), "it is not a pravo plan"));
    }
    if plan.format != Plan::FORMAT {
        let why = format!("the plan has format {}, which is not known", plan.format);
        return Err(unusable(source.name(), why));
    }
    Ok(())
}

fn top_level_keys(
    plan: &Head,
    outputs: Outputs,
    source: &Arc<Source>,
) -> Result<KeyValues, Diagnostic> {
    // The document does not say which outputs are sensitive, so none is ever quoted.
    let mut reader = Reader::default();
    reader.placeholder = marks::placeholder;
    let output = |(name, value): (String, &RawValue)| {
        let value = reader.read(source, span_of(value, source), &Selection::All)?;
        Ok((name, marks::with_secrets(value, &[AttrPath::default()])))
    };
    let outputs: Result<Data, Diagnostic> = outputs.into_iter().map(output).collect();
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

fn change(entry: Entry, type_name: Arc<str>, source: &Arc<Source>) -> Result<Change, InputError> {
    let (action, flags) = document::judged_as(entry.action, entry.imported);
    let (has_before, has_after) = (action.has_before(), action.has_after());
    // A rule's constraints on a missing `before` or `after` are not applied, so the input must have
    // each one that its action needs.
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
        type_name,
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
