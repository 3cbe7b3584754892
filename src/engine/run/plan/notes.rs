//! What a plan has learnt of the records, for its apply to write.
//!
//! What others may rely on goes into a note, which the apply writes under a lock. What only saves
//! later plans some work goes into a refresh, which holds nobody up and makes no plan stale.

use super::refresh::Finding;
use super::{Decision, Planner};
use crate::engine::run::saved::{Cause, Note};
use crate::engine::run::{SavedPlan, ownership, values};
use crate::model::{Action, Address, Mode};
use crate::providers;
use crate::state::{self, Record, Resource};

impl Planner<'_> {
    /// Puts what was learnt of one node into the plan.
    pub(super) fn carry(&self, decision: &mut Decision, plan: &mut SavedPlan) {
        let (address, action) = (decision.change.addr.clone(), decision.change.action);
        let record = self.moves.record_at(&address, &self.snapshot);
        let Some(record) = record.filter(|it| it.resource.facts.mode == decision.change.mode)
        else {
            plan.notes
                .extend(decision.note.take().map(|note| (address, note)));
            return;
        };
        let Some(mut note) = decision
            .note
            .take()
            .or_else(|| self.as_read(record, action))
        else {
            return;
        };
        let (old, new) = (&record.resource, &note.resource);
        let rewrites = match (action, old.facts.mode) {
            (Action::NoOp, Mode::Managed) => self.rewrites(&address, old, new),
            _ => Vec::new(),
        };
        let is_same = providers::same_object(&old.values.attributes, &new.values.attributes);
        // A dead apply's record is marked when its lock is taken back, so it is locked too.
        let needs_lock = decision.change.is_pending()
            || record.address != address
            || self.snapshot.has_stale_lock(&address)
            || !rewrites.is_empty()
            || !is_the_same_kind(old, new)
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
            note.mark = old.facts.mark;
            plan.notes.insert(address, note);
        } else if old.facts.mode == Mode::Managed
            || old.values != new.values
            || old.facts.references != new.facts.references
        {
            let refresh = state::Refresh::new(record, note.resource, !is_same);
            plan.refreshes.insert(address, refresh);
        }
    }

    /// What was read of an object on which the provider gave no verdict of "no change".
    fn as_read(&self, record: &Record, action: Action) -> Option<Note> {
        let mut reading = self.reading(record)?;
        if action != Action::NoOp {
            // Should the change not be made, the next plan must find it again.
            reading.resource.values.verified = None;
        }
        let differs = reading.is_news;
        (reading.finding != Finding::Elsewhere)
            .then(|| Note::new(Cause::Refresh { differs }, reading.resource))
    }

    /// What a record comes to say that a person would want to know of.
    fn rewrites(&self, address: &Address, old: &Resource, new: &Resource) -> Vec<String> {
        let (before, after) = (&old.facts, &new.facts);
        let moved = before
            .dependencies
            .iter()
            .map(|at| self.moves.new_address(at));
        let mut dependencies: Vec<Address> = moved.collect();
        dependencies.sort();
        let references = before.references.renamed(|at| self.moves.new_address(at));
        let refers_anew = after.references.departs_from(&references);
        let maker = ownership::maker_address(before);
        let is_hidden_alike = || {
            values::hide_the_same(
                &new.values.attributes,
                &old.values.sensitive,
                &new.values.sensitive,
            )
        };
        // An imported record is filled in from the root, which is no change of mind.
        let changes = match old.values.config_digest.is_empty() {
            true => vec![
                (
                    "$lifecycle",
                    before.lifecycle.prevent_destroy != after.lifecycle.prevent_destroy
                        || before.lifecycle.skip_destroy != after.lifecycle.skip_destroy,
                ),
                ("references", refers_anew),
                ("sensitive attributes", self.hides_more(address, old)),
            ],
            false => vec![
                ("$lifecycle", before.lifecycle != after.lifecycle),
                ("dependencies", dependencies != after.dependencies),
                (
                    "references",
                    refers_anew && dependencies == after.dependencies,
                ),
                ("sensitive attributes", !is_hidden_alike()),
                ("type", before.type_name != after.type_name),
                ("provider", before.provider_source != after.provider_source),
                (
                    "provider instance",
                    maker.is_some() && maker != after.provider_address,
                ),
            ],
        };
        let changed = changes.into_iter().filter(|&(_, differs)| differs);
        changed.map(|(what, _)| what.to_owned()).collect()
    }

    /// Whether the root calls a value sensitive that an imported record does not.
    fn hides_more(&self, address: &Address, Resource { values, .. }: &Resource) -> bool {
        let subject = (self.runner.node(address)).and_then(|node| self.runner.subject(&node).ok());
        subject.is_some_and(|subject| {
            let both = [&values.sensitive[..], &subject.config.sensitive].concat();
            !values::hide_the_same(&values.attributes, &values.sensitive, &both)
        })
    }
}

/// Whether a plan that was made against one record can be applied to the other.
fn is_the_same_kind(old: &Resource, new: &Resource) -> bool {
    let (before, after) = (&old.facts, &new.facts);
    before.type_name == after.type_name
        && before.schema_version == after.schema_version
        && before.dependencies == after.dependencies
        && !after.references.departs_from(&before.references)
        && before.read_at.is_some()
}
