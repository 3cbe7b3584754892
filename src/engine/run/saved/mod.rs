//! The serialized form of a plan: all that an apply needs besides the root and the state.
//!
//! Its JSON is a released format. Approvals and transactions sign the digest of the bytes as first
//! written, so a loaded plan is never serialized again.

mod accepted;
mod annotations;
mod file;
mod format;
mod outline;
mod progress;
mod staleness;
pub mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::path::PathBuf;

use jiff::Timestamp;
use pravo_cue::load::Tags;
use serde::{Deserialize, Serialize};

pub use accepted::{AcceptedPlan, JudgedPlan};
pub use file::PlanFile;
pub use format::PlanFormatError;
pub use progress::{PlanStatus, Progress};
pub use staleness::{Applicability, RootFingerprint, StaleCause};

use super::{Result, RunError, remote};
use crate::engine::root::{PublicTags, Variable};
use crate::model::plan::{Change, Plan};
use crate::model::{Address, AttrPath, ProviderSource, References, Value};
use crate::state::{
    Digest, Expectations, PlanId, PolicyEdit, RecordAction, Refresh, RefreshMark, Resource,
};

#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    pub(super) format: u32,
    /// Random text. The plan's digest is public and covers secrets, so without a salt anyone could
    /// test a guess of a secret against it.
    #[serde(default)]
    pub(super) salt: String,
    pub tags: Tags,
    /// The tags that may be shown. Set only if some tag holds a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) public_tags: Option<PublicTags>,
    /// The digest of each file that was loaded.
    pub(super) files: BTreeMap<String, String>,
    /// The version of each provider.
    pub(super) versions: BTreeMap<ProviderSource, String>,
    /// The values of the `#Env` variables. A `#SecretEnv` is left out, since a credential may be
    /// renewed between a plan and its apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) variables: Vec<Variable>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) remote_outputs: remote::RemoteReadings,
    /// Whether it was made with `--refresh=false`.
    #[serde(rename = "unread")]
    pub refresh_disabled: bool,
    /// The nodes that a partial plan (`--only`) covers. `None` for a plan of the whole root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "part")]
    pub targeted: Option<BTreeSet<Address>>,
    /// When the plan expires, if it was made to be stored. A copy in a file expires too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) expires: Option<Timestamp>,
    /// The changes and outputs, in the form that policies judge.
    pub document: Plan,
    pub details: BTreeMap<Address, ChangeDetail>,
    /// The old address for each new one.
    pub moves: BTreeMap<Address, Address>,
    /// The records that the apply writes first, under its locks.
    #[serde(rename = "notes")]
    pub(super) record_updates: BTreeMap<Address, RecordUpdate>,
    /// The other results of the plan's reads. The apply records them without taking locks.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) refreshes: BTreeMap<Address, Refresh>,
    /// Sensitive paths that a record does not mark itself, by its address after the moves.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) marks: BTreeMap<Address, Vec<AttrPath>>,
    /// References inferred from the root, for records that lack them and get none from a refresh.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) inferred_references: BTreeMap<Address, References>,
    /// The outputs that change, in order of name.
    pub outputs: Vec<OutputChange>,
    /// The outputs that a partial plan does not evaluate. The document has their recorded values.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) kept_outputs: BTreeSet<String>,
    pub(super) sensitive_outputs: BTreeSet<String>,
    pub policies: Vec<PolicyChange>,
    /// What the planner and the providers warned of, for whoever reviews it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The versions of the records and policies that the plan relies on. If one changes, the plan
    /// is stale.
    pub(super) expect: Expectations,
    /// For each address that the plan involves, the addresses that it needs directly.
    pub(super) reads: BTreeMap<Address, Vec<Address>>,
    /// In a destroy, the dependencies that the root declares, between the addresses of the records.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[serde(rename = "teardown")]
    pub(super) destroy_dependencies: BTreeMap<Address, Vec<Address>>,
}

/// What the apply must know about a change, beyond its entry in the plan document.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeDetail {
    /// The paths at which the configuration was unknown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unknown_inputs: Vec<AttrPath>,
    /// The digest of the configuration, if no pending change can affect it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) config_digest: Option<String>,
    /// The objects that must be destroyed before this one is created.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "displaces")]
    pub(super) create_after: Vec<Address>,
    /// The objects that should be destroyed before this data source is read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "follows")]
    pub(super) read_after: Vec<Address>,
    /// The parts of the record that change although the object does not, such as `dependencies`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<String>,
    /// The changes to the recorded `$lifecycle`, such as `prevent_destroy: true -> false`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lifecycle_edits: Vec<String>,
    /// The address to which the old object is deposed, in a replacement that creates first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deposed: Option<Address>,
    /// The id or identity of the object to import.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub import: Option<Value>,
    /// The partly unknown value of a deferred read, and its sensitive paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "awaited")]
    pub(super) deferred_value: Option<(Value, Vec<AttrPath>)>,
    /// Whether the change destroys a record that was last applied with `prevent_destroy`.
    #[serde(skip_serializing_if = "Not::not")]
    pub protected: bool,
}

/// A record that the apply writes before any change, without calling a provider.
#[derive(Serialize, Deserialize)]
pub(super) struct RecordUpdate {
    pub cause: UpdateCause,
    pub resource: Resource,
    /// The refresh mark that the record had when the plan was made. If the apply finds a different
    /// one, that is newer and must be kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<RefreshMark>,
}

/// Why a [`RecordUpdate`] is written.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum UpdateCause {
    /// The plan refreshed an object that it changes. `differs` says whether the values were new.
    Refresh {
        differs: bool,
    },
    /// A new or edited data source.
    Read,
    Import,
    /// The object needs no change, but its record does.
    Rewrite,
}

#[derive(Serialize, Deserialize)]
pub struct OutputChange {
    pub name: String,
    /// `None` if the output does not exist, which differs from an output that is null.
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
    /// The sequence number of the policy's version in the state, or zero if it has none.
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

/// A plan that is ready to be applied, with how much of it has been applied already.
pub struct LoadedPlan {
    pub plan: SavedPlan,
    pub digest: Digest,
    /// Its id, if it is stored in the state.
    pub id: Option<PlanId>,
    pub progress: Progress,
    /// The file that it came from, if that is not sealed and so could have been edited.
    unsealed_file: Option<PathBuf>,
    expires: Option<Timestamp>,
}

/// Deserializes a field that is present as `Some`, even if it is null.
fn present<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(json).map(Some)
}

impl RecordUpdate {
    pub fn new(cause: UpdateCause, resource: Resource) -> RecordUpdate {
        RecordUpdate {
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

    fn decode(body: &[u8]) -> Result<SavedPlan, PlanFormatError> {
        let mut plan: SavedPlan = serde_json::from_slice(body)?;
        format::require_current(plan.format)?;
        plan.document.sensitive_outputs = plan.sensitive_outputs.clone();
        plan.annotate();
        Ok(plan)
    }

    /// The plan's tags, without those that hold a secret.
    pub fn public_tags(&self) -> PublicTags {
        (self.public_tags.clone()).unwrap_or_else(|| self.tags.clone().into())
    }

    /// Whether an apply would change a record, a policy or an output. Writing the result of a
    /// refresh does not count.
    pub fn has_changes(&self) -> bool {
        self.has_actions() || !self.outputs.is_empty()
    }

    /// Whether an apply would change a real object or the value of an output. Changes to records
    /// alone do not count. An output that is null counts as absent, as it does in OpenTofu.
    pub fn changes_infrastructure(&self) -> bool {
        let differs = |OutputChange { before, after, .. }: &OutputChange| {
            before.as_ref().unwrap_or(&Value::Null) != after.as_ref().unwrap_or(&Value::Null)
        };
        let mut changes = self.document.changes.iter();
        changes.any(|change| change.writes() || change.destroys())
            || self.outputs.iter().any(differs)
    }

    /// Whether it changes a record or a policy. A data source's record is only a cache, so neither
    /// adding nor removing one counts.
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

    /// The old object's deposed address, if the change at `address` is a replacement that creates
    /// first.
    pub(super) fn deposed(&self, address: &Address) -> Option<&Address> {
        self.details.get(address)?.deposed.as_ref()
    }

    /// The record of a node that has no change, as the plan would write it.
    pub(super) fn unchanged_record(&self, address: &Address) -> Option<&Resource> {
        let update = self
            .record_updates
            .get(address)
            .filter(|it| it.cause == UpdateCause::Rewrite);
        let refreshed = || self.refreshes.get(address).map(|it| &it.resource);
        update.map(|update| &update.resource).or_else(refreshed)
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &Change> {
        self.document.changes.iter().filter(|c| c.is_pending())
    }

    /// The action at each address that has one, under the name that the state's log gives it.
    pub(super) fn actions(&self) -> BTreeMap<Address, RecordAction> {
        let imports = self
            .record_updates
            .iter()
            .filter(|(_, n)| n.cause == UpdateCause::Import);
        let imports = imports.map(|(address, _)| (address, RecordAction::Import));
        let moves = self.moves.keys().map(|to| (to, RecordAction::Move));
        let pending = self.pending().map(|c| (&c.addr, c.action.into()));
        let rewrites = self.details.iter().filter(|(_, d)| !d.rewrites.is_empty());
        let rewrites = rewrites.map(|(address, _)| (address, RecordAction::Rewrite));
        let all = rewrites.chain(imports).chain(moves).chain(pending);
        all.map(|(at, action)| (at.clone(), action)).collect()
    }

    /// The addresses whose records it writes.
    pub(super) fn written(&self) -> BTreeSet<Address> {
        let pending = self.pending().map(|change| &change.addr);
        let moved = self.moves.keys().chain(self.moves.values());
        (pending
            .chain(moved)
            .chain(self.record_updates.keys())
            .cloned())
        .collect()
    }
}

impl LoadedPlan {
    /// A plan that has just been made.
    pub fn fresh(plan: SavedPlan) -> Result<LoadedPlan> {
        Ok(LoadedPlan {
            digest: Digest::of(plan.encode()?.as_bytes()),
            id: None,
            progress: Progress::untouched(plan.outline()),
            unsealed_file: None,
            expires: None,
            plan,
        })
    }
}
