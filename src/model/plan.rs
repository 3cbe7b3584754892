//! The plan document: what `pravo plan --json` prints, and what policies are shown.
//!
//! The keys and their order are a compatibility promise.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Action, Address, AttrPath, Mode, References, Secrets, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub format: u32,
    pub created: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git_revision: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub destroy: bool,
    pub summary: Summary,
    pub stats: Stats,
    pub changes: Vec<Change>,
    pub outputs: BTreeMap<String, Value>,
    /// The names of the outputs that hold a secret. They are not written to the document.
    #[serde(skip)]
    pub sensitive_outputs: BTreeSet<String>,
    /// The names of the outputs that are added, edited or removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_outputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
    /// Versions, by local name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub providers: BTreeMap<String, String>,
    /// Full source names, by local name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub provider_sources: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// Creates and replacements.
    pub add: usize,
    pub change: usize,
    /// Deletes and replacements.
    pub destroy: usize,
    /// The objects that stay in place but are no longer recorded.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub forget: usize,
    pub read: usize,
    /// The nodes with a pending change, and all that depends on them in the state.
    pub blast_radius: usize,
}

/// How much of the graph the plan had to look at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    /// Declared resources and data sources.
    pub total: usize,
    /// Resources that the plan sent to a provider.
    pub reached: usize,
    /// Declared nodes that were taken from their record.
    pub skipped: usize,
    /// Records that are no longer declared.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub removed: usize,
    pub refreshed: usize,
    /// Records that were not read, and are within their refresh age.
    pub fresh: usize,
    /// Records that were not read, although they are past their refresh age.
    pub not_read: usize,
    pub drifted: usize,
    pub opened: usize,
    pub called: usize,
    pub imported: usize,
    pub moved: usize,
    /// Records that are rewritten although their object does not change.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rewritten: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub addr: Address,
    pub mode: Mode,
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: String,
    pub action: Action,
    /// Where its record was, if the plan moves it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_addr: Option<Address>,
    /// The plan imports its object, so it has `before` and `after` even if nothing changes.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub imported: bool,
    /// It is a create that takes the place of an object, which is forgotten and not destroyed.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub forgets: bool,
    /// It is a data source that is neither new nor edited, and was merely read again.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reread: bool,
    /// The key of the provider instance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// Attributes, written as references: `rule[0].port`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires_replace: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    /// The places in `before` and `after` that hold a secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<AttrPath>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub deferred: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub skipped: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub refreshed: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub drifted: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub applied: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<Address>,
    /// The references as serialized. [`Change::references`] also interprets their absence.
    #[serde(default, skip_serializing_if = "References::is_empty")]
    pub references: References,
    /// The change has dependencies but no references. This distinguishes it from a change of an
    /// earlier release, which wrote neither this key nor references.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub order_only: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependents: Vec<Address>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Plan {
    pub const FORMAT: u32 = 1;

    /// Adds the sensitive values of every change to `secrets`.
    pub fn note_secrets(&self, secrets: &Secrets) {
        for change in &self.changes {
            for side in change.before.iter().chain(&change.after) {
                secrets.add_seen(side, &change.sensitive);
            }
        }
    }

    /// Puts `{"$sensitive": true}` in the place of every secret.
    pub fn redact_sensitive(&mut self) {
        for change in &mut self.changes {
            for side in change.before.iter_mut().chain(&mut change.after) {
                *side = side.redacted(&change.sensitive);
            }
        }
        for (name, value) in &mut self.outputs {
            if self.sensitive_outputs.contains(name) {
                *value = value.redacted(&[AttrPath::default()]);
            }
        }
    }
}

impl Change {
    /// An entry with the keys that every entry has.
    pub fn new(addr: Address, mode: Mode, type_name: impl Into<String>, action: Action) -> Change {
        Change {
            name: addr.name(),
            addr,
            mode,
            type_name: type_name.into(),
            action,
            previous_addr: None,
            imported: false,
            forgets: false,
            reread: false,
            provider: None,
            reasons: Vec::new(),
            requires_replace: Vec::new(),
            before: None,
            after: None,
            sensitive: Vec::new(),
            deferred: false,
            skipped: false,
            refreshed: false,
            drifted: false,
            applied: false,
            dependencies: Vec::new(),
            references: References::default(),
            order_only: false,
            dependents: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn references(&self) -> References {
        let may_refer = !self.dependencies.is_empty() && !self.order_only;
        stated_references(self.references.clone(), may_refer)
    }

    /// Sets the references and `order_only`. Call it after the dependencies are set.
    pub fn set_references(&mut self, references: References) {
        self.order_only = references.is_empty() && !self.dependencies.is_empty();
        self.references = references;
    }

    /// Whether it creates, updates or replaces a resource.
    pub fn writes(&self) -> bool {
        self.action.writes(self.mode)
    }

    /// Whether it creates or replaces a resource.
    pub fn creates(&self) -> bool {
        self.writes() && self.action != Action::Update
    }

    /// Whether it deletes or replaces a resource.
    pub fn destroys(&self) -> bool {
        self.action.destroys(self.mode)
    }

    /// Whether it ends the record of a data source that is no longer declared.
    pub fn drops_data(&self) -> bool {
        self.mode == Mode::Data && self.removes()
    }

    /// Whether it leaves no record at its address.
    pub fn removes(&self) -> bool {
        matches!(self.action, Action::Delete | Action::Forget)
    }

    /// Whether an apply has anything to do for it.
    pub fn is_pending(&self) -> bool {
        self.writes() || self.removes() || self.deferred && self.mode == Mode::Data
    }
}

/// Interprets serialized references. If there could be some and none are written, the entry is from
/// an earlier release, and they are unknown.
pub fn stated_references(written: References, may_refer: bool) -> References {
    match written.is_empty() && may_refer {
        true => References::Unknown,
        false => written,
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
