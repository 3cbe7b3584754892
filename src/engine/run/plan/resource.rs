//! Plans one declared resource.

use std::sync::Arc;

use super::reasons::{self, Reason};
use super::refresh::{RefreshNeed, RefreshOutcome};
use super::{Decision, Planner, Purpose};
use crate::engine::root::Node;
use crate::engine::run::evaluated_node::{self, EvaluatedNode};
use crate::engine::run::saved::{RecordUpdate, UpdateCause};
use crate::engine::run::verification::{self, RefreshReason};
use crate::engine::run::{ChangeDetail, Result, RunError, ownership, reporter, values};
use crate::model::{Action, AttrPath, SENSITIVE, Secrets, Value};
use crate::providers::{Object, PlannedChange};
use crate::state::{Record, RefreshMark, Resource};

/// The starting point from which a provider plans a resource.
#[derive(Default)]
struct PriorState<'a> {
    /// The object, and the record that holds it.
    prior: Option<(Object, &'a Resource)>,
    /// Whether this plan has read the object.
    is_read: bool,
    /// Whether the object must be replaced, whatever its provider says.
    is_forced: bool,
    why: Vec<Reason>,
}

impl Planner<'_> {
    pub(super) async fn resource(
        &self,
        node: &Arc<Node>,
        record: Option<&Arc<Record>>,
    ) -> Result<Decision> {
        let evaluated = self.runner.nodes.evaluate(node)?;
        let Some(record) = record else {
            return self.new_resource(&evaluated).await;
        };
        // If `$moved` changes the type, the provider decides whether it can take over the object.
        if record.resource.facts.type_name == evaluated.type_name
            || !self.moves.is_end_of_move_chain(&node.address)
        {
            self.require_same_source(&evaluated, record)?;
        }
        let (runner, address, binding) = (self.runner, evaluated.address(), &*evaluated.binding);
        let mut why = reasons::edits(&evaluated, &record.resource);
        let forcing = match self.options.replace.contains(address) {
            true => Some(Reason::ReplaceRequested),
            false => self.trigger_of(node).map(Reason::TriggeredBy),
        };
        why.extend(forcing.clone());
        let has_new_owner = !runner.ownership.is_owned_by(record, binding)?;
        if !has_new_owner {
            self.require_same_instance(record, binding)?;
        }
        why.extend(has_new_owner.then_some(Reason::OwnerChanged));
        let is_edited = !why.is_empty();

        let refresh_reasons = self.refresh_reasons(&evaluated, record);
        let need = match () {
            _ if !refresh_reasons.is_empty() => RefreshNeed::Untrusted,
            _ if is_edited || self.options.full || node.lifecycle.refresh.is_some() => {
                RefreshNeed::Involved
            }
            _ => RefreshNeed::Uninvolved,
        };
        why.extend(refresh_reasons.into_iter().map(Reason::NeedsRefresh));
        if self.options.full && why.is_empty() {
            why.push(Reason::Full);
        }
        let cause = self.cause_to_read(address, record, binding, need);
        if has_new_owner {
            self.read_through_new_owner(&evaluated, record).await?;
        } else if let Some(cause) = cause {
            (self.read(address, record, (binding, &evaluated.type_name), cause)).await?;
        }
        let refreshed = self.refreshed_record(record);
        let current = refreshed.as_ref().map_or(&record.resource, |r| &r.resource);
        if why.is_empty() && cause.is_none() && !refreshed.as_ref().is_some_and(|r| r.values_differ)
        {
            return self.skip(&evaluated, current);
        }

        if is_edited || !verification::is_unedited(&evaluated, &record.resource) {
            self.edited.borrow_mut().insert(record.address.clone());
        }
        let outcome = refreshed.as_ref().map(|refreshed| refreshed.outcome);
        let prior = match outcome {
            Some(RefreshOutcome::Gone) => None,
            Some(_) => Some(evaluated_node::object_of(current)),
            None => Some(
                (runner
                    .objects
                    .upgrade(address, current, binding, &evaluated.type_name))
                .await?,
            ),
        };
        let start = PriorState {
            prior: prior.map(|object| (object, current)),
            is_read: outcome.is_some(),
            is_forced: forcing.is_some()
                || current.facts.tainted
                || outcome == Some(RefreshOutcome::OwnedElsewhere),
            why,
        };
        let decision = self.plan_with_provider(&evaluated, start).await?;
        if is_edited || decision.change.action != Action::NoOp {
            (self.inputs_to_refresh.borrow_mut())
                .extend(runner.evaluation.recorded_dependencies(node));
        }
        if has_new_owner
            && decision.change.destroys()
            && runner.ownership.owner_key(record)?.is_none()
        {
            return Err(ownership::owner_gone_error(record));
        }
        Ok(decision)
    }

    fn refresh_reasons(&self, evaluated: &EvaluatedNode, record: &Record) -> Vec<RefreshReason> {
        if self.options.refresh.leaves_out(&record.address) {
            return Vec::new();
        }
        let mut reasons =
            self.runner
                .verifier
                .refresh_reasons(evaluated, &record.resource, self.now);
        if self.snapshot.has_stale_lock(&record.address) {
            reasons.push(RefreshReason::Marked(RefreshMark::Unfinished));
        }
        reasons
    }

    async fn new_resource(&self, evaluated: &EvaluatedNode) -> Result<Decision> {
        let inputs = self
            .runner
            .evaluation
            .recorded_dependencies(&evaluated.node);
        self.inputs_to_refresh.borrow_mut().extend(inputs);
        let target = self
            .runner
            .evaluation
            .root()
            .import_target(evaluated.address())?;
        let Some(target) = target else {
            let start = PriorState {
                why: vec![Reason::NewResource],
                ..PriorState::default()
            };
            return self.plan_with_provider(evaluated, start).await;
        };
        if !target.is_known() {
            return Err(RunError::ImportUnknown(evaluated.address().clone()));
        }
        let object = self.runner.objects.import(evaluated, &target).await?;
        let found = evaluated.to_unverified_record(object.clone(), Some(self.now));
        // The import id of some objects, such as a password, is itself the secret.
        let shown = match Secrets::of(&object.value, &object.sensitive).occur_within(&target) {
            true => SENSITIVE.into(),
            false => target,
        };
        let start = PriorState {
            prior: Some((object, &found)),
            is_read: true,
            is_forced: self.options.replace.contains(evaluated.address()),
            why: vec![Reason::Imported],
        };
        let mut decision = self.plan_with_provider(evaluated, start).await?;
        let resource = decision
            .record_update
            .take()
            .map_or(found, |update| update.resource);
        decision.record_update = Some(RecordUpdate::new(UpdateCause::Import, resource));
        decision.detail.get_or_insert_default().import = Some(shown);
        Ok(decision)
    }

    /// Has the provider plan the resource, and fills the root with the planned value.
    async fn plan_with_provider(
        &self,
        evaluated: &EvaluatedNode,
        start: PriorState<'_>,
    ) -> Result<Decision> {
        let (runner, address, node) = (self.runner, evaluated.address(), &evaluated.node);
        let (prior, current) = start.prior.unzip();
        let provider = runner.pool.provider(&evaluated.binding).await?;
        let answer = provider
            .plan(&evaluated.request(prior.as_ref(), start.is_forced))
            .await;
        let warnings = reporter::warning_summaries(&answer);
        let mut planned = runner.reporter.accept_reply(address, answer)?;
        runner
            .sensitivity
            .add_recorded_marks(evaluated, &planned.after, &mut planned.sensitive);
        if planned.action == Action::Replace
            && node.lifecycle.prevent_destroy
            && !node.lifecycle.skip_destroy
            && self.options.purpose == Purpose::Apply
        {
            return Err(RunError::ReplacementPrevented(address.clone()));
        }
        let ty = planned.ty(&evaluated.schema);
        runner
            .evaluation
            .root()
            .declare_types(address, planned.types());
        runner
            .evaluation
            .fill_checked_as(address, &planned.after, &ty, &planned.sensitive)?;

        let mut decision = self.entry_for(evaluated, planned.action);
        decision.ty = ty.into_owned();
        decision.explain(start.why);
        decision.change.warnings = warnings;
        match (prior, current) {
            (Some(mut object), Some(current)) if planned.action == Action::NoOp => {
                if !values::hide_same_parts(&object.value, &object.sensitive, &planned.sensitive) {
                    object.sensitive = planned.sensitive;
                }
                let read_at = current.facts.read_at;
                let mut unchanged = evaluated.to_record(object, read_at);
                match read_at.filter(|_| start.is_read) {
                    Some(at) => {
                        unchanged.values.verified = runner.verifier.verification(evaluated, at)
                    }
                    // The object was not read, so its verification and its refresh mark stay as
                    // they were.
                    None => {
                        unchanged.values.verified = current.values.verified.clone();
                        unchanged.facts.mark = current.facts.mark;
                    }
                }
                decision.record_update = Some(RecordUpdate::new(UpdateCause::Rewrite, unchanged));
            }
            (prior, _) => self.complete_change(&mut decision, evaluated, prior, planned),
        }
        Ok(decision)
    }

    /// Completes the decision on a resource that is created, updated or replaced.
    fn complete_change(
        &self,
        decision: &mut Decision,
        evaluated: &EvaluatedNode,
        prior: Option<Object>,
        planned: PlannedChange,
    ) {
        let change = &mut decision.change;
        if change.action == Action::Replace && evaluated.node.lifecycle.skip_destroy {
            (change.action, change.forgets) = (Action::Create, true);
            change.reasons.push(Reason::Forgotten.to_string());
        }
        let forcing = planned.requires_replace.iter();
        change.requires_replace = forcing.map(AttrPath::to_string).collect();
        let forcing = change.requires_replace.iter().cloned();
        (change.reasons).extend(forcing.map(|name| Reason::ForcesReplacement(name).to_string()));

        let mut sensitive = planned.sensitive;
        let block = &evaluated.schema.block;
        sensitive.extend(block.paths_where(&evaluated.config.value, &|a| a.write_only));
        sensitive.extend(prior.iter().flat_map(|o| o.sensitive.iter().cloned()));
        change.before = prior.map(|object| object.value);
        let before = change.before.as_ref().unwrap_or(&Value::Null);
        change.sensitive = paths_with_values(
            sensitive,
            &[before, &planned.after, &evaluated.config.value],
        );
        change.after = Some(planned.after);

        let independent = self.changing_inputs(&evaluated.node).is_empty();
        decision.value_may_change = true;
        decision.detail = Some(ChangeDetail {
            unknown_inputs: evaluated.config.value.unknown_paths(),
            config_digest: evaluated.digest.clone().filter(|_| independent),
            ..ChangeDetail::default()
        });
    }
}

/// The paths in `sensitive` at which at least one of `sides` has a value, sorted.
pub fn paths_with_values(mut sensitive: Vec<AttrPath>, sides: &[&Value]) -> Vec<AttrPath> {
    sensitive.retain(|path| sides.iter().any(|side| side.holds(path)));
    sensitive.sort();
    sensitive.dedup();
    sensitive
}
