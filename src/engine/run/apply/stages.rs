//! The walks of an apply.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::Applier;
use super::destroy::Doomed;
use crate::engine::root::{Node, Stage};
use crate::engine::run::order::{Order, Step};
use crate::engine::run::walk::Slot;
use crate::engine::run::{Result, RunError, subject};
use crate::model::plan::Change;
use crate::model::{Address, Mode};
use crate::providers;
use crate::state::Snapshot;

const UNDECLARED: &str = "the plan changes it, but it is not declared now";

impl Applier<'_> {
    /// Whether the root has to be evaluated again.
    pub(super) fn walks(&self) -> bool {
        !self.pending.is_empty() || !self.plan.outputs.is_empty()
    }

    fn chosen(&self, address: &Address) -> Option<&Change> {
        let change = self.pending.get(address).copied();
        change.filter(|_| self.selected.contains(address))
    }

    pub(super) async fn run(&self) -> Result<()> {
        // The notes may drop dependencies that the old objects still have.
        let remaining = self.loaded.progress.remaining();
        let mut order = Order::new(self.plan, &remaining, &self.transaction.snapshot());
        self.write_notes().await?;
        if !self.walks() {
            return Ok(());
        }
        let snapshot = self.runner.state.snapshot();
        let destroyers = self.prepare(&mut order, &snapshot).await?;
        order.check()?;
        order.complete();

        let held_up = order.held_up(&self.selected);
        let done = RefCell::new(HashSet::new());
        let run = async |step: &Step, slot| {
            match step {
                Step::Visit(address) => self.visit(address, &snapshot, slot).await?,
                Step::Destroy(address) if self.is_due(address, held_up.contains(step)) => {
                    let doomed = Doomed {
                        address,
                        binding: destroyers.get(address).cloned(),
                        namesakes: order.namesakes_of(address),
                    };
                    self.destroy(doomed, slot).await?;
                }
                Step::Destroy(_) | Step::Milestone(..) => {}
            }
            done.borrow_mut().insert(step.clone());
            Ok(())
        };
        // A step that waits for a node which is not known yet is left to a later walk.
        let mut is_last = self.plan.document.destroy;
        loop {
            let steps = self.steps(&order, &done.borrow(), is_last);
            self.runner.walk(&steps, &run).await?;
            if is_last {
                break;
            }
            is_last = self.runner.root().discover()?.is_empty();
        }
        self.forget().await?;
        let mut selected = self
            .selected
            .iter()
            .filter(|at| self.pending.contains_key(at));
        if let Some(lost) = selected.find(|at| !self.finished.borrow().contains(at)) {
            return Err(self.diverged(lost, UNDECLARED));
        }
        if self.is_whole() && !self.plan.document.destroy {
            self.runner.root().check()?;
        }
        if !self.plan.document.destroy {
            (self.runner).warn_of_checks(|at| self.visited.borrow().contains(at));
        }
        self.runner.proceed()
    }

    /// Whether this stage destroys the old object at `address`. One that a replacement has left
    /// behind stays while a later stage still has to let go of it.
    fn is_due(&self, address: &Address, is_held_up: bool) -> bool {
        match self.pending.get(address) {
            Some(_) if !self.selected.contains(address) => false,
            Some(_) if self.plan.deposed(address).is_none() => true,
            _ => !is_held_up,
        }
    }

    /// The steps that are not `done`, the most urgent first, each with those that it waits for.
    /// In the last walk, a node that has no change and never appeared holds nothing up.
    fn steps(&self, order: &Order, done: &HashSet<Step>, is_last: bool) -> Vec<(Step, Vec<Step>)> {
        let mut waits: HashMap<_, _> = order.steps().collect();
        let mut ordered = |step: &Step| {
            let earlier = waits.remove(step).into_iter().flatten();
            Vec::from_iter(earlier.filter(|it| !done.contains(it)).cloned())
        };
        let mut steps = Vec::new();
        if !self.plan.document.destroy {
            let is_done =
                |at: &Address| done.contains(&Step::Visit(at.clone())) || !self.takes_in(at);
            for (address, needs) in self.runner.unvisited(is_done) {
                let step = Step::Visit(address);
                let earlier = needs.into_iter().map(Step::Visit).chain(ordered(&step));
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
                Step::Visit(address) => {
                    let change = self.pending.get(address).copied();
                    change.is_some_and(Change::removes)
                        || !self.takes_in(address)
                        || is_last && change.is_none()
                }
                _ => true,
            });
        steps.extend(others.map(|step| (step.clone(), ordered(step))));
        // A replaced object goes as late as it can, so that a failure leaves few of them missing.
        steps.sort_by_key(|(step, _)| match step {
            Step::Milestone(..) => 0,
            Step::Destroy(at) if self.chosen(at).is_some_and(|it| !it.writes()) => 1,
            Step::Visit(_) => 2,
            Step::Destroy(_) => 3,
        });
        steps
    }

    /// Whether the plan looked at a node at all.
    fn takes_in(&self, address: &Address) -> bool {
        (self.plan.part.as_ref()).is_none_or(|part| part.contains(address))
    }

    async fn visit(&self, address: &Address, snapshot: &Snapshot, slot: Slot) -> Result<()> {
        let node = self.runner.node(address);
        let is_looked_at = self.takes_in(address) && !self.plan.document.destroy;
        let Some(node) = node.filter(|_| is_looked_at) else {
            return Ok(());
        };
        let runner = self.runner;
        if !subject::is_recorded(&node) {
            let has_effects = matches!(node.mode(), Some(Mode::Ephemeral | Mode::Data));
            if self.in_scope(address) || !has_effects {
                runner.require(&node, Stage::Before)?;
                runner.run_unrecorded(&node).await?;
                runner.require(&node, Stage::After)?;
            }
        } else if let Some(change) = self.chosen(address).filter(|it| !it.removes()) {
            if runner.root().has_left(address) {
                return Err(self.diverged(address, UNDECLARED));
            }
            self.require_decided(&node, Stage::Before)?;
            self.make(&node, change, slot).await?;
            self.require_decided(&node, Stage::After)?;
        } else {
            self.take_as_it_is(address, snapshot);
            if !self.pending.contains_key(address) && !runner.root().has_left(address) {
                runner.require(&node, Stage::Before)?;
                runner.require(&node, Stage::After)?;
            }
        }
        self.visited.borrow_mut().insert(address.clone());
        Ok(())
    }

    /// A change has no later chance to meet its conditions.
    fn require_decided(&self, node: &Node, stage: Stage) -> Result<()> {
        match self.runner.require(node, stage)? {
            true => Ok(()),
            false => Err(RunError::ConditionUnknown(
                node.address.clone(),
                stage.name(),
            )),
        }
    }

    pub(super) fn diverged(&self, address: &Address, cause: &str) -> RunError {
        let said = providers::Diagnostic {
            summary: format!("{cause}; run \"pravo plan\" again"),
            detail: String::new(),
            path: Default::default(),
        };
        RunError::Diverged(self.runner.locate(address, vec![said]))
    }
}
