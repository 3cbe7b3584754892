//! Assembles the decisions on single nodes into a [`SavedPlan`].

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::reasons::Reason;
use super::{Decision, Planner, Proposal, Purpose, RefreshSelection};
use crate::engine::run::error::{quoted, require_none};
use crate::engine::run::graph::Graph;
use crate::engine::run::{
    OutputChange, PolicyChange, Result, RootFingerprint, SavedPlan, evaluated_node,
};
use crate::model::plan::{Change, Plan, Stats, Summary};
use crate::model::{Action, Address, Mode};
use crate::state::{self, Expectations};

impl Planner<'_> {
    pub(super) fn assemble(
        &self,
        deletes: Vec<Decision>,
        policies: Vec<PolicyChange>,
    ) -> Result<Proposal> {
        let mut plan = self.empty_plan(policies)?;
        let mut decided = self.decisions.take();
        let nodes = self.runner.evaluation.nodes();
        let declared = nodes.iter().filter_map(|n| decided.remove(&n.address)?);
        let mut skipped = Vec::new();
        for decision in declared.chain(deletes) {
            self.add_decision(decision, &mut plan, &mut skipped);
        }
        plan.document.stats.total = nodes
            .iter()
            .filter(|n| evaluated_node::is_recorded(n))
            .count();
        if plan.refresh_disabled {
            let stats = &mut plan.document.stats;
            (stats.refreshed, stats.fresh, stats.not_read) = (0, 0, 0);
        }
        self.set_expectations(&mut plan);
        if plan.document.changes.iter().any(Change::is_pending) {
            let graph = self.recorded_graph();
            self.plan_destroy_order(&mut plan, &graph)?;
            trace_dependents(&mut plan.document, &graph);
            plan.document.hints = self.hints(&plan);
        }
        let marks = self.new_marks();
        self.plan_outputs(&mut plan, &marks.nodes)?;
        plan.marks = marks.paths;
        self.infer_references(&mut plan);
        plan.annotate();
        // An import that changes nothing had no values until `annotate` added them, so add its
        // display marks now.
        for change in plan.document.changes.iter_mut().filter(|it| it.imported) {
            let sides = Vec::from_iter(change.before.iter().chain(&change.after));
            (self.runner.sensitivity).add_display_marks(
                &change.addr,
                &sides,
                &mut change.sensitive,
            );
        }
        plan.warnings = self.runner.reporter.take_warnings();
        Ok(Proposal { plan, skipped })
    }

    fn empty_plan(&self, policies: Vec<PolicyChange>) -> Result<SavedPlan> {
        let runner = self.runner;
        let RootFingerprint { files, versions } = runner.pool.fingerprint()?;
        let mut root = runner.evaluation.root();
        let labels = runner.state.run();
        let document = Plan {
            format: Plan::FORMAT,
            created: state::whole_seconds(self.now),
            actor: (runner.state.access().signer().map(str::to_owned))
                .or_else(|| labels.actor.clone()),
            reason: labels.masked_reason(),
            git_revision: labels.git_revision.clone(),
            destroy: self.options.purpose == Purpose::Destroy,
            summary: Summary::default(),
            stats: Stats::default(),
            changes: Vec::new(),
            outputs: BTreeMap::new(),
            sensitive_outputs: BTreeSet::new(),
            changed_outputs: Vec::new(),
            hints: Vec::new(),
            providers: (root.instances())
                .filter_map(|i| Some((i.local_name.clone(), versions.get(&i.source)?.clone())))
                .collect(),
            provider_sources: (root.instances())
                .map(|it| (it.local_name.clone(), it.source.to_string()))
                .collect(),
        };
        Ok(SavedPlan {
            format: SavedPlan::FORMAT,
            salt: state::random_hex::<16>(),
            tags: crate::hcl::without_ephemeral(runner.evaluation.tags()),
            public_tags: (self.options.will_be_saved)
                .then(|| root.public_tags(runner.evaluation.variables()))
                .flatten(),
            files,
            versions,
            variables: root.planned_variables(),
            remote_outputs: runner.remote.take_readings(),
            refresh_disabled: self.options.refresh == RefreshSelection::None,
            targeted: self.targeted.clone(),
            expires: (self.options.lifetime).and_then(|it| self.now.checked_add(it).ok()),
            document,
            details: BTreeMap::new(),
            moves: self.moves.origins(),
            record_updates: BTreeMap::new(),
            refreshes: BTreeMap::new(),
            marks: BTreeMap::new(),
            inferred_references: BTreeMap::new(),
            outputs: Vec::new(),
            kept_outputs: BTreeSet::new(),
            sensitive_outputs: BTreeSet::new(),
            policies,
            warnings: Vec::new(),
            expect: Expectations::default(),
            reads: BTreeMap::new(),
            destroy_dependencies: BTreeMap::new(),
        })
    }

    /// Adds one decision to the plan and to its counts.
    fn add_decision(
        &self,
        mut decision: Decision,
        plan: &mut SavedPlan,
        skipped: &mut Vec<(usize, Change)>,
    ) {
        self.add_record_update(&mut decision, plan);
        self.note_lifecycle(&mut decision);
        self.add_display_marks(&mut decision);
        let mut change = decision.change;
        let address = change.addr.clone();
        let Plan {
            summary,
            stats,
            changes,
            ..
        } = &mut plan.document;
        if let Some(from) = plan.moves.get(&address) {
            let mut moved = Change::new(
                address.clone(),
                change.mode,
                &change.type_name,
                Action::Move,
            );
            moved.provider = change.provider.clone();
            moved.set_references(change.references());
            let reason = match self.moves.is_end_of_move_chain(&address) {
                true => Reason::Moved(from.clone()),
                false => Reason::MovedByFrom(from.clone()),
            };
            moved.reasons = vec![reason.to_string()];
            changes.push(moved);
            stats.moved += 1;
        }

        let record = self.moves.record_at(&address, &self.snapshot);
        if let Some(record) = record.filter(|r| r.resource.facts.mode == change.mode) {
            if let Some(refreshed) = self.refreshed_record(record) {
                change.refreshed = true;
                change.drifted = refreshed.has_drifted();
                change.reasons.push(refreshed.reason().to_string());
            } else if !change.refreshed {
                match self.is_expired(&address, record) {
                    true => stats.not_read += 1,
                    false => stats.fresh += 1,
                }
                if change.mode == Mode::Managed {
                    let reason = self.reason_unread(&address, record);
                    change.reasons.push(reason.to_string());
                }
            }
        }
        count(summary, &change);
        stats.refreshed += usize::from(change.refreshed);
        stats.drifted += usize::from(change.drifted);
        stats.imported += usize::from(decision.detail.as_ref().is_some_and(|d| d.import.is_some()));
        match (change.mode, change.action) {
            _ if change.skipped || change.deferred => {}
            (_, Action::Delete | Action::Forget) => {
                stats.removed += usize::from(self.options.purpose != Purpose::Destroy)
            }
            (Mode::Managed, _) => stats.reached += 1,
            (Mode::Ephemeral, _) => stats.opened += 1,
            (Mode::Call, _) => stats.called += 1,
            (Mode::Data, _) => {}
        }

        stats.skipped += usize::from(change.skipped);
        // Rules must see a rewritten record, so it is listed even if its provider was not asked.
        let rewrites = (decision.detail.as_ref()).is_some_and(|it| !it.rewrites.is_empty());
        change.skipped &= !rewrites;
        match change.skipped {
            true => skipped.push((changes.len() + skipped.len(), change)),
            false => changes.push(change),
        }
        (plan.details).extend(decision.detail.map(|detail| (address, detail)));
    }

    /// Adds a change's display marks. This is done after all nodes are planned, since only then is
    /// every secret known that the object may hold a copy of.
    fn add_display_marks(&self, Decision { change, detail, .. }: &mut Decision) {
        let sides = Vec::from_iter(change.before.iter().chain(&change.after));
        (self.runner.sensitivity).add_display_marks(&change.addr, &sides, &mut change.sensitive);
        if change.mode == Mode::Data {
            // A reviewer does not approve a data source's values, so hide the copies of every
            // secret in them, declared or only seen.
            (self.runner.sensitivity.secrets()).mark_all_copies(&sides, &mut change.sensitive);
        }
        if let Some((known, sensitive)) = detail.as_mut().and_then(|it| it.deferred_value.as_mut())
        {
            self.runner
                .sensitivity
                .add_display_marks(&change.addr, &[known], sensitive);
        }
    }

    /// Suggests `$from` where a delete and a create have the same type and configuration.
    fn hints(&self, plan: &SavedPlan) -> Vec<String> {
        let changes = &plan.document.changes;
        let mut leaving = HashMap::<_, VecDeque<_>>::new();
        for change in changes
            .iter()
            .filter(|c| c.action == Action::Delete && c.destroys())
        {
            if let Some(record) = self.snapshot.get(&change.addr)
                && !record.resource.facts.deposed
            {
                let key = (
                    change.type_name.clone(),
                    record.resource.values.config_digest.clone(),
                );
                leaving.entry(key).or_default().push_back(change);
            }
        }
        let arriving = changes.iter().filter(|change| {
            change.action == Action::Create && self.snapshot.get(&change.addr).is_none()
        });
        let hint = |new: &Change| {
            let digest = plan.details.get(&new.addr)?.config_digest.clone()?;
            let old = leaving
                .get_mut(&(new.type_name.clone(), digest))?
                .pop_front()?;
            let (new, old) = (&new.addr, &old.addr);
            Some(format!(
                "{new} looks like {old} under a new address; \
                 to keep the existing object, add $from: {} to {new}",
                quoted(old)
            ))
        };
        arriving.filter_map(hint).collect()
    }

    /// Adds the outputs to the plan. `hidden` holds the untargeted nodes that may have become
    /// sensitive.
    fn plan_outputs(&self, plan: &mut SavedPlan, hidden: &BTreeSet<Address>) -> Result<()> {
        let mut root = self.runner.evaluation.root();
        let declared = match (self.options.purpose, &self.targeted) {
            (Purpose::Destroy, _) => Vec::new(),
            (_, None) => root.outputs()?,
            (_, Some(part)) => root.outputs_of(part)?,
        };
        let mut recorded = self.snapshot.outputs().clone();
        let hides = |old: &state::Output| old.holds_secret(self.runner.sensitivity.secrets());
        let failures = declared
            .iter()
            .flat_map(|it| it.preconditions.failures.clone());
        match require_none(failures.collect()) {
            Err(failure) if self.options.purpose == Purpose::DriftScan => {
                self.runner.reporter.warn(failure.to_string())
            }
            verdict => verdict?,
        }
        let mut removed = Vec::new();
        for output in declared {
            let old = recorded.remove(&output.name);
            if output.is_omitted {
                removed.extend(old.map(|old| (output.name, old)));
                continue;
            }
            let same = |old: &state::Output| {
                old.value == output.value && old.sensitive == output.sensitive
            };
            if !old.as_ref().is_some_and(same) {
                plan.outputs.push(OutputChange {
                    name: output.name.clone(),
                    sensitive: output.sensitive || old.as_ref().is_some_and(hides),
                    before: old.map(|old| old.value),
                    after: Some(output.value.clone()),
                });
            }
            if output.sensitive {
                plan.sensitive_outputs.insert(output.name.clone());
            }
            plan.document.outputs.insert(output.name, output.value);
        }
        if self.targeted.is_some() && !recorded.is_empty() {
            let sensitive = root.sensitive_outputs(hidden)?;
            for (name, old) in std::mem::take(&mut recorded) {
                if hides(&old) || sensitive.contains(&name) {
                    plan.sensitive_outputs.insert(name.clone());
                }
                plan.kept_outputs.insert(name.clone());
                plan.document.outputs.insert(name, old.value);
            }
        }
        plan.outputs.extend(
            recorded
                .into_iter()
                .chain(removed)
                .map(|(name, old)| OutputChange {
                    name,
                    sensitive: hides(&old),
                    before: Some(old.value),
                    after: None,
                }),
        );
        plan.outputs.sort_by(|a, b| a.name.cmp(&b.name));
        plan.document.sensitive_outputs = plan.sensitive_outputs.clone();
        Ok(())
    }
}

fn count(summary: &mut Summary, change: &Change) {
    let action = change.action;
    summary.forget += usize::from(action == Action::Forget || change.forgets);
    summary.add += usize::from(matches!(action, Action::Create | Action::Replace));
    summary.change += usize::from(action == Action::Update);
    summary.destroy += usize::from(change.destroys());
    summary.read += usize::from(action == Action::Read);
}

/// Fills in the dependents of each pending change, and the plan's blast radius.
fn trace_dependents(document: &mut Plan, graph: &Graph) {
    let pending = document.changes.iter_mut().filter(|c| c.is_pending());
    let mut addresses = Vec::new();
    for change in pending {
        change.dependents = graph.dependents(&change.addr).to_vec();
        addresses.push(change.addr.clone());
    }
    document.summary.blast_radius = graph.downstream(addresses).len();
}
