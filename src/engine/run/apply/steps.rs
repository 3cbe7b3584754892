//! Runs the steps of an apply in order. The graph is walked again whenever results reveal new
//! nodes.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::Applier;
use super::destroy::DestroyTarget;
use crate::engine::root::{ConditionKind, Node};
use crate::engine::run::order::{ApplyOrder, ApplyStep};
use crate::engine::run::scheduler::Slot;
use crate::engine::run::{Result, RunError, evaluated_node};
use crate::model::plan::Change;
use crate::model::{Address, Mode};
use crate::providers;
use crate::state::Snapshot;

/// How a node turns out to differ from the plan during the apply.
#[derive(Debug, thiserror::Error)]
pub(super) enum Divergence {
    #[error("the plan changes it, but it is not declared now")]
    Undeclared,
    #[error("its configuration is not the one that was planned")]
    ConfigurationChanged,
    #[error("the plan found its object gone, but it exists")]
    ObjectExists,
}

impl Applier<'_> {
    /// Whether the root has to be evaluated again.
    pub(super) fn needs_walk(&self) -> bool {
        !self.pending.is_empty() || !self.plan.outputs.is_empty()
    }

    fn selected_change(&self, address: &Address) -> Option<&Change> {
        let change = self.pending.get(address).copied();
        change.filter(|_| self.selected.contains(address))
    }

    pub(super) async fn run(&self) -> Result<()> {
        // Build the order first: record updates may drop dependencies that the old objects still
        // have.
        let remaining = self.loaded.progress.remaining();
        let mut order = ApplyOrder::new(self.plan, &remaining, &self.transaction.snapshot());
        self.write_record_updates().await?;
        if !self.needs_walk() {
            return Ok(());
        }
        let snapshot = self.runner.state.snapshot();
        let destroy_bindings = self.prepare(&mut order, &snapshot).await?;
        order.check()?;
        order.add_preferences();

        let blocked = order.blocked_steps(&self.selected);
        let done = RefCell::new(HashSet::new());
        let run = async |step: &ApplyStep, slot| {
            match step {
                ApplyStep::Visit(address) => self.visit(address, &snapshot, slot).await?,
                ApplyStep::Destroy(address) if self.is_due(address, blocked.contains(step)) => {
                    let target = DestroyTarget {
                        address,
                        binding: destroy_bindings.get(address).cloned(),
                        name_collisions: order.name_collisions_of(address),
                    };
                    self.destroy(target, slot).await?;
                }
                ApplyStep::Destroy(_) | ApplyStep::Milestone(..) => {}
            }
            done.borrow_mut().insert(step.clone());
            Ok(())
        };
        // A step that waits for an undiscovered node is left to a later walk.
        let mut is_last = self.plan.document.destroy;
        loop {
            let steps = self.steps(&order, &done.borrow(), is_last);
            self.runner.scheduler.walk(&steps, &run).await?;
            if is_last {
                break;
            }
            is_last = self.runner.evaluation.root().discover()?.is_empty();
        }
        self.forget().await?;
        let mut selected = self
            .selected
            .iter()
            .filter(|at| self.pending.contains_key(at));
        if let Some(lost) = selected.find(|at| !self.finished.borrow().contains(at)) {
            return Err(self.diverged(lost, Divergence::Undeclared));
        }
        if self.completes_whole_plan() && !self.plan.document.destroy {
            self.runner.evaluation.root().check()?;
        }
        if !self.plan.document.destroy {
            (self.runner.reporter).warn_of_checks(|at| self.visited.borrow().contains(at));
        }
        self.runner.scheduler.require_running()
    }

    /// Whether this stage destroys the old object at `address`. A deposed object stays while its
    /// destroy waits for a change in a later stage.
    fn is_due(&self, address: &Address, is_blocked: bool) -> bool {
        match self.pending.get(address) {
            Some(_) if !self.selected.contains(address) => false,
            Some(_) if self.plan.deposed(address).is_none() => true,
            _ => !is_blocked,
        }
    }

    /// The steps that are not `done`, in order of priority, each with its prerequisites. In the
    /// last walk, a node that has no change and was never discovered is listed too, so that the
    /// steps which wait for it can run.
    fn steps(
        &self,
        order: &ApplyOrder,
        done: &HashSet<ApplyStep>,
        is_last: bool,
    ) -> Vec<(ApplyStep, Vec<ApplyStep>)> {
        let mut waits: HashMap<_, _> = order.steps().collect();
        let mut ordered = |step: &ApplyStep| {
            let earlier = waits.remove(step).into_iter().flatten();
            Vec::from_iter(earlier.filter(|it| !done.contains(it)).cloned())
        };
        let mut steps = Vec::new();
        if !self.plan.document.destroy {
            let is_done = |at: &Address| {
                done.contains(&ApplyStep::Visit(at.clone())) || !self.is_targeted(at)
            };
            for (address, needs) in self.runner.evaluation.unvisited(is_done) {
                let step = ApplyStep::Visit(address);
                let earlier = needs
                    .into_iter()
                    .map(ApplyStep::Visit)
                    .chain(ordered(&step));
                let earlier = earlier.collect();
                steps.push((step, earlier));
            }
        }
        let listed: HashSet<_> = steps.iter().map(|(step, _)| step.clone()).collect();
        let others = order
            .steps()
            .map(|(step, _)| step)
            .filter(|step| match step {
                _ if done.contains(step) || listed.contains(step) => false,
                ApplyStep::Visit(address) => {
                    let change = self.pending.get(address).copied();
                    change.is_some_and(Change::removes)
                        || !self.is_targeted(address)
                        || is_last && change.is_none()
                }
                _ => true,
            });
        steps.extend(others.map(|step| (step.clone(), ordered(step))));
        // Start the destroys of replacements as late as possible, so that a failure leaves few
        // objects destroyed and not yet created again.
        steps.sort_by_key(|(step, _)| match step {
            ApplyStep::Milestone(..) => 0,
            ApplyStep::Destroy(at) if self.selected_change(at).is_some_and(|it| !it.writes()) => 1,
            ApplyStep::Visit(_) => 2,
            ApplyStep::Destroy(_) => 3,
        });
        steps
    }

    /// Whether the plan covers a node. A plan that is not partial covers all.
    fn is_targeted(&self, address: &Address) -> bool {
        (self.plan.targeted.as_ref()).is_none_or(|part| part.contains(address))
    }

    async fn visit(&self, address: &Address, snapshot: &Snapshot, slot: Slot) -> Result<()> {
        let node = self.runner.evaluation.node(address);
        let is_covered = self.is_targeted(address) && !self.plan.document.destroy;
        let Some(node) = node.filter(|_| is_covered) else {
            return Ok(());
        };
        let runner = self.runner;
        if !evaluated_node::is_recorded(&node) {
            let has_effects = matches!(node.mode(), Some(Mode::Ephemeral | Mode::Data));
            if self.in_scope(address) || !has_effects {
                runner
                    .evaluation
                    .check_conditions(&node, ConditionKind::Pre)?;
                runner.unrecorded.run(&node).await?;
                runner
                    .evaluation
                    .check_conditions(&node, ConditionKind::Post)?;
            }
        } else if let Some(change) = self.selected_change(address).filter(|it| !it.removes()) {
            if runner.evaluation.root().has_disappeared(address) {
                return Err(self.diverged(address, Divergence::Undeclared));
            }
            self.require_decided(&node, ConditionKind::Pre)?;
            self.make_change(&node, change, slot).await?;
            self.require_decided(&node, ConditionKind::Post)?;
        } else {
            self.fill_unchanged(address, snapshot);
            if !self.pending.contains_key(address)
                && !runner.evaluation.root().has_disappeared(address)
            {
                runner
                    .evaluation
                    .check_conditions(&node, ConditionKind::Pre)?;
                runner
                    .evaluation
                    .check_conditions(&node, ConditionKind::Post)?;
            }
        }
        self.visited.borrow_mut().insert(address.clone());
        Ok(())
    }

    /// Checks a node's conditions, and fails on an unknown one, which has no later chance to be
    /// checked.
    fn require_decided(&self, node: &Node, kind: ConditionKind) -> Result<()> {
        match self.runner.evaluation.check_conditions(node, kind)? {
            true => Ok(()),
            false => Err(RunError::ConditionUnknown(node.address.clone(), kind)),
        }
    }

    pub(super) fn diverged(&self, address: &Address, cause: Divergence) -> RunError {
        let diagnostic = providers::Diagnostic {
            summary: format!("{cause}; run \"pravo plan\" again"),
            detail: String::new(),
            path: Default::default(),
        };
        RunError::Diverged(self.runner.reporter.locate(address, vec![diagnostic]))
    }
}
