//! Stores what a plan has learnt about records, for its apply to write.
//!
//! A change that others may rely on becomes a [`RecordUpdate`], which the apply writes under a
//! lock. One that only saves later plans work becomes a refresh, which takes no lock and makes no
//! plan stale.

use super::refresh::RefreshOutcome;
use super::{Decision, Planner};
use crate::engine::run::saved::{RecordUpdate, UpdateCause};
use crate::engine::run::{SavedPlan, ownership, values};
use crate::model::{Action, Address, Mode};
use crate::providers;
use crate::state::{self, Record, Resource};

impl Planner<'_> {
    /// Adds a node's record update or refresh to the plan, if it has one.
    pub(super) fn add_record_update(&self, decision: &mut Decision, plan: &mut SavedPlan) {
        let (address, action) = (decision.change.addr.clone(), decision.change.action);
        let record = self.moves.record_at(&address, &self.snapshot);
        let Some(record) = record.filter(|it| it.resource.facts.mode == decision.change.mode)
        else {
            plan.record_updates.extend(
                decision
                    .record_update
                    .take()
                    .map(|update| (address, update)),
            );
            return;
        };
        let Some(mut update) = decision
            .record_update
            .take()
            .or_else(|| self.update_from_refresh(record, action))
        else {
            return;
        };
        let (old, new) = (&record.resource, &update.resource);
        let rewrites = match (action, old.facts.mode) {
            (Action::NoOp, Mode::Managed) => self.rewrites(&address, old, new),
            _ => Vec::new(),
        };
        let is_same = providers::same_object(&old.values.attributes, &new.values.attributes);
        // Taking over a crashed apply's lock writes a refresh mark to the record, so a record with
        // a stale lock needs a lock too.
        let needs_lock = decision.change.is_pending()
            || record.address != address
            || self.snapshot.has_stale_lock(&address)
            || !rewrites.is_empty()
            || !is_interchangeable(old, new)
            || match old.facts.mode {
                Mode::Data => {
                    old.values.config_digest != new.values.config_digest
                        || old.facts.provider_source != new.facts.provider_source
                }
                _ => !is_same,
            };
        if !rewrites.is_empty() {
            plan.document.stats.rewritten += 1;
            decision.detail.get_or_insert_default().rewrites = rewrites;
        }
        if needs_lock {
            update.mark = old.facts.mark;
            plan.record_updates.insert(address, update);
        } else if old.facts.mode == Mode::Managed
            || old.values != new.values
            || old.facts.references != new.facts.references
        {
            let refresh = state::Refresh::new(record, update.resource, !is_same);
            plan.refreshes.insert(address, refresh);
        }
    }

    /// The update that records what a refresh read, for a decision that has no update of its own.
    fn update_from_refresh(&self, record: &Record, action: Action) -> Option<RecordUpdate> {
        let mut refreshed = self.refreshed_record(record)?;
        if action != Action::NoOp {
            // Drop the verification, so that the next plan finds this change again if it is not
            // applied.
            refreshed.resource.values.verified = None;
        }
        let differs = refreshed.values_differ;
        (refreshed.outcome != RefreshOutcome::OwnedElsewhere)
            .then(|| RecordUpdate::new(UpdateCause::Refresh { differs }, refreshed.resource))
    }

    /// Names the parts of a record that change although its object does not, to tell the reviewer.
    fn rewrites(&self, address: &Address, old: &Resource, new: &Resource) -> Vec<String> {
        let (before, after) = (&old.facts, &new.facts);
        let moved = before
            .dependencies
            .iter()
            .map(|at| self.moves.new_address(at));
        let mut dependencies: Vec<Address> = moved.collect();
        dependencies.sort();
        let references = before.references.renamed(|at| self.moves.new_address(at));
        let references_changed = after.references.contradicts(&references);
        let owner = ownership::recorded_owner(before);
        let has_same_marks = || {
            values::hide_same_parts(
                &new.values.attributes,
                &old.values.sensitive,
                &new.values.sensitive,
            )
        };
        // An imported record has no configuration digest yet, and gets most of these properties
        // from the root for the first time. That is not reported as a change.
        let changes = match old.values.config_digest.is_empty() {
            true => vec![
                (
                    "$lifecycle",
                    before.lifecycle.prevent_destroy != after.lifecycle.prevent_destroy
                        || before.lifecycle.skip_destroy != after.lifecycle.skip_destroy,
                ),
                ("references", references_changed),
                (
                    "sensitive attributes",
                    self.gains_sensitive_marks(address, old),
                ),
            ],
            false => vec![
                ("$lifecycle", before.lifecycle != after.lifecycle),
                ("dependencies", dependencies != after.dependencies),
                (
                    "references",
                    references_changed && dependencies == after.dependencies,
                ),
                ("sensitive attributes", !has_same_marks()),
                ("type", before.type_name != after.type_name),
                ("provider", before.provider_source != after.provider_source),
                (
                    "provider instance",
                    owner.is_some() && owner != after.provider_address,
                ),
            ],
        };
        let changed = changes.into_iter().filter(|&(_, differs)| differs);
        changed.map(|(what, _)| what.to_owned()).collect()
    }

    /// Whether the root marks a value as sensitive that an imported record does not.
    fn gains_sensitive_marks(&self, address: &Address, Resource { values, .. }: &Resource) -> bool {
        let evaluated = (self.runner.evaluation.node(address))
            .and_then(|node| self.runner.nodes.evaluate(&node).ok());
        evaluated.is_some_and(|evaluated| {
            let both = [&values.sensitive[..], &evaluated.config.sensitive].concat();
            !values::hide_same_parts(&values.attributes, &values.sensitive, &both)
        })
    }
}

/// Whether a plan that was made against `old` is still valid against `new`, apart from their
/// attribute values.
fn is_interchangeable(old: &Resource, new: &Resource) -> bool {
    let (before, after) = (&old.facts, &new.facts);
    before.type_name == after.type_name
        && before.schema_version == after.schema_version
        && before.dependencies == after.dependencies
        && !after.references.contradicts(&before.references)
        && before.read_at.is_some()
}
