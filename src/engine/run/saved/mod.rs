//! A plan, written down: all that an apply needs besides the root and the state.
//!
//! Its JSON is a released format. Its digest, which approvals and transactions sign, is that of
//! the bytes as first written, so a loaded plan is never written again.

mod accepted;
mod annotations;
mod file;
mod outline;
mod progress;
mod standing;
pub mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::path::PathBuf;

use jiff::Timestamp;
use pravo_cue::load::Tags;
use serde::{Deserialize, Serialize};

pub use accepted::{Accepted, Submitted};
pub use file::PlanFile;
pub(super) use progress::{IMPORT, PARTIAL, REWRITE, TAINTED, UNSETTLED, needs_no_provider};
pub use progress::{Progress, Status};
pub use standing::{Premises, Standing};

use super::{Result, RunError, remote};
use crate::engine::root::{PublicTags, Variable};
use crate::model::plan::{Change, Plan};
use crate::model::{Action, Address, AttrPath, ProviderSource, References, Value};
use crate::state::{Digest, Expectations, Mark, PlanId, PolicyEdit, Refresh, Resource};

#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    pub(super) format: u32,
    /// The plan's digest is public and covers secrets, so it must not be open to guessing.
    #[serde(default)]
    pub(super) salt: String,
    pub tags: Tags,
    /// If some of them hold a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) public_tags: Option<PublicTags>,
    /// The digest of each file that was loaded.
    pub(super) files: BTreeMap<String, String>,
    pub(super) versions: BTreeMap<ProviderSource, String>,
    /// A `#SecretEnv` is left out: a credential may be renewed between a plan and its apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) variables: Vec<Variable>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) remote_outputs: remote::Readings,
    /// It was made with `--refresh=false`.
    pub unread: bool,
    /// The nodes that `--only` took in. With none, it is a plan of the whole root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<BTreeSet<Address>>,
    /// If it was made to be stored. A copy in a file keeps this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) expires: Option<Timestamp>,
    pub document: Plan,
    pub details: BTreeMap<Address, Detail>,
    /// The old address for each new one.
    pub moves: BTreeMap<Address, Address>,
    pub(super) notes: BTreeMap<Address, Note>,
    /// What else the plan read. The apply records it where that costs nobody a lock.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) refreshes: BTreeMap<Address, Refresh>,
    /// What is sensitive in a record besides its own marks, by its address after the moves.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) marks: BTreeMap<Address, Vec<AttrPath>>,
    /// What the root says of records that lack references, and that have no refresh to give them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) inferred_references: BTreeMap<Address, References>,
    /// Those that change, by name.
    pub outputs: Vec<OutputChange>,
    /// The outputs of the document that lie outside the part, and are there as they were recorded.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) kept_outputs: BTreeSet<String>,
    pub(super) sensitive_outputs: BTreeSet<String>,
    pub policies: Vec<PolicyChange>,
    /// What the planner and the providers warned of, for whoever reviews it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub(super) expect: Expectations,
    /// What each address that the plan has to do with needs directly.
    pub(super) reads: BTreeMap<Address, Vec<Address>>,
    /// In a destroy, the dependencies that the root declares, between the addresses of the records.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) teardown: BTreeMap<Address, Vec<Address>>,
}

/// What the apply must know of a change, and the document does not say.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    /// Where the configuration was unknown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unknown_inputs: Vec<AttrPath>,
    /// Of the configuration, if no pending change can affect it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) config_digest: Option<String>,
    /// The doomed objects that must go before this one is created.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) displaces: Vec<Address>,
    /// The doomed objects that should go before this data source is read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) follows: Vec<Address>,
    /// What the record will say anew, of an object that stays as it is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<String>,
    /// How the `$lifecycle` that the record remembers changes, such as `prevent_destroy: true -> false`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lifecycle_edits: Vec<String>,
    /// Where the old object waits, in a replacement that creates first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deposed: Option<Address>,
    /// The id or identity of the object that is adopted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub import: Option<Value>,
    /// What is known of a deferred read, and its sensitive paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) awaited: Option<(Value, Vec<AttrPath>)>,
    /// The record remembers `prevent_destroy`.
    #[serde(skip_serializing_if = "Not::not")]
    pub protected: bool,
}

/// A record that the apply writes first, with no provider.
#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    pub cause: Cause,
    pub resource: Resource,
    /// The mark that the plan found on the record. Any other was made since, and must stay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cause {
    /// The plan read an object that it changes.
    Refresh {
        differs: bool,
    },
    /// A new or edited data source.
    Read,
    Import,
    /// The object is as it should be, and the record is not.
    Rewrite,
}

#[derive(Serialize, Deserialize)]
pub struct OutputChange {
    pub name: String,
    /// Absent is not null: an output may be null.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "present"
    )]
    pub before: Option<Value>,
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "present"
    )]
    pub after: Option<Value>,
    pub sensitive: bool,
}

#[derive(Serialize, Deserialize)]
pub struct PolicyChange {
    pub effect: PolicyEffect,
    /// The version that the state holds, or zero.
    pub seq: u64,
    pub edit: PolicyEdit,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PolicyEffect {
    New,
    Changed,
    Removed,
}

/// A plan that is ready to be applied.
pub struct Loaded {
    pub plan: SavedPlan,
    pub digest: Digest,
    /// If the state stores it.
    pub id: Option<PlanId>,
    pub progress: Progress,
    /// The file that it came from, if no signature vouches for that.
    unsealed_file: Option<PathBuf>,
    expires: Option<Timestamp>,
}

fn present<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(json).map(Some)
}

impl Note {
    pub fn new(cause: Cause, resource: Resource) -> Note {
        Note {
            cause,
            resource,
            mark: None,
        }
    }
}

impl SavedPlan {
    pub(super) const FORMAT: u32 = 1;

    fn encode(&self) -> Result<String> {
        serde_json::to_string(self).map_err(RunError::Unwritable)
    }

    fn decode(body: &[u8]) -> Result<SavedPlan, String> {
        let mut plan: SavedPlan = serde_json::from_slice(body).map_err(where_it_breaks)?;
        require_format(plan.format)?;
        plan.document.sensitive_outputs = plan.sensitive_outputs.clone();
        plan.annotate();
        Ok(plan)
    }

    /// What may be shown of its tags.
    pub fn public_tags(&self) -> PublicTags {
        (self.public_tags.clone()).unwrap_or_else(|| self.tags.clone().into())
    }

    /// Whether an apply would change anything but what pravo has seen of the infrastructure.
    pub fn has_changes(&self) -> bool {
        self.has_actions() || !self.outputs.is_empty()
    }

    /// Whether it would change an object or the value of an output, whatever else it records.
    /// An output that is null counts as absent, as it does in OpenTofu.
    pub fn changes_estate(&self) -> bool {
        let differs = |OutputChange { before, after, .. }: &OutputChange| {
            before.as_ref().unwrap_or(&Value::Null) != after.as_ref().unwrap_or(&Value::Null)
        };
        let mut changes = self.document.changes.iter();
        changes.any(|change| change.writes() || change.destroys())
            || self.outputs.iter().any(differs)
    }

    /// Whether it changes a record or a policy. The record of a data source is only a cache, and
    /// its end is no more a change than its beginning.
    pub fn has_actions(&self) -> bool {
        let mut actions = self.actions();
        for change in self.pending().filter(|it| it.drops_data()) {
            actions.remove(&change.addr);
        }
        !self.policies.is_empty() || !actions.is_empty()
    }

    /// How many outputs it has evaluated, changed or not.
    pub fn planned_outputs(&self) -> usize {
        (self.document.outputs.len()).saturating_sub(self.kept_outputs.len())
    }

    /// Whether applying it would write nothing at all.
    pub(super) fn is_empty(&self) -> bool {
        !self.has_changes() && self.written().is_empty() && self.refreshes.is_empty()
    }

    /// Where the old object waits, if the change at `address` is a replacement that creates first.
    pub(super) fn deposed(&self, address: &Address) -> Option<&Address> {
        self.details.get(address)?.deposed.as_ref()
    }

    /// The record of a node as the plan leaves it, if the plan has a verdict and no change for it.
    pub(super) fn settled(&self, address: &Address) -> Option<&Resource> {
        let note = self
            .notes
            .get(address)
            .filter(|it| it.cause == Cause::Rewrite);
        let refreshed = || self.refreshes.get(address).map(|it| &it.resource);
        note.map(|note| &note.resource).or_else(refreshed)
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &Change> {
        self.document.changes.iter().filter(|c| c.is_pending())
    }

    /// One action for each address that has any, named as the log names it once it is done.
    pub(super) fn actions(&self) -> BTreeMap<Address, &'static str> {
        let imports = self.notes.iter().filter(|(_, n)| n.cause == Cause::Import);
        let imports = imports.map(|(address, _)| (address, IMPORT));
        let moves = self.moves.keys().map(|to| (to, Action::Move.as_str()));
        let pending = self.pending().map(|c| (&c.addr, c.action.as_str()));
        let rewrites = self.details.iter().filter(|(_, d)| !d.rewrites.is_empty());
        let rewrites = rewrites.map(|(address, _)| (address, REWRITE));
        let all = rewrites.chain(imports).chain(moves).chain(pending);
        all.map(|(at, action)| (at.clone(), action)).collect()
    }

    /// The addresses whose records it writes.
    pub(super) fn written(&self) -> BTreeSet<Address> {
        let pending = self.pending().map(|change| &change.addr);
        let moved = self.moves.keys().chain(self.moves.values());
        (pending.chain(moved).chain(self.notes.keys()).cloned()).collect()
    }
}

impl Loaded {
    /// A plan that has just been made.
    pub fn fresh(plan: SavedPlan) -> Result<Loaded> {
        Ok(Loaded {
            digest: Digest::of(plan.encode()?.as_bytes()),
            id: None,
            progress: Progress::untouched(plan.outline()),
            unsealed_file: None,
            expires: None,
            plan,
        })
    }
}

fn require_format(format: u32) -> Result<(), String> {
    match format {
        SavedPlan::FORMAT => Ok(()),
        other => Err(format!("its format is {other}")),
    }
}

/// serde's own message may quote a value, which may be a secret.
fn where_it_breaks(error: serde_json::Error) -> String {
    let (line, column) = (error.line(), error.column());
    let fault = match error.classify() {
        serde_json::error::Category::Eof => "it is cut off",
        serde_json::error::Category::Data => "it is JSON, but not what \"plan --out\" writes",
        _ => "it is not JSON",
    };
    format!("{fault} (line {line}, column {column})")
}
