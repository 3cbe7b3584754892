//! What every apply must pass, whether its plan is new, saved or stored, and whoever approved it.

use std::collections::BTreeSet;

use super::{Applier, Request};
use crate::engine::run::order::Order;
use crate::engine::run::{Loaded, Result, RunError, Runner, judge};
use crate::model::Address;

impl Runner {
    /// The changes that a request would make. Fails on all that can be told without the locks.
    pub(super) fn admit(&self, loaded: &Loaded, request: &Request) -> Result<BTreeSet<Address>> {
        let (plan, snapshot) = (&loaded.plan, self.state.snapshot());
        loaded.require_valid(&snapshot)?;
        let differences = plan.differences_from(&self.premises()?, &self.variables);
        if !differences.is_empty() {
            return Err(RunError::stale(differences));
        }
        let mut selected = loaded.progress.remaining();
        if !request.only.is_empty() {
            let order = Order::new(plan, &selected, &snapshot);
            let recorded = plan.recorded_graph(&snapshot);
            selected = loaded.progress.select(&request.only, &recorded, &order)?;
        }
        let protected = plan.details.iter().filter(|(address, detail)| {
            detail.protected
                && selected.contains(address)
                && !request.allow_destroy.contains(address)
        });
        RunError::gather(
            protected.map(|(address, _)| RunError::DestroyNotAllowed(address.clone())),
        )?;
        Ok(selected)
    }

    /// How many changes of a saved plan a request would make; `None` if it would write nothing.
    pub fn outstanding(&self, loaded: &Loaded, request: &Request) -> Result<Option<usize>> {
        let snapshot = self.state.snapshot();
        if loaded.progress.is_spent() {
            return loaded.require_valid(&snapshot).map(|()| None);
        }
        let selected = self.admit(loaded, request)?;
        if !loaded.plan.is_empty() {
            return Ok(Some(selected.len()));
        }
        match snapshot.check(loaded.progress.expectations()) {
            reasons if reasons.is_empty() => self.require_settled(loaded).map(|()| None),
            reasons => Err(RunError::stale(reasons)),
        }
    }

    /// A destroy is not complete while an object may exist that the state has no record of.
    pub(super) fn require_settled(&self, loaded: &Loaded) -> Result<()> {
        let snapshot = self.state.snapshot();
        let unsettled = snapshot
            .unsettled()
            .filter(|_| loaded.plan.document.destroy);
        RunError::gather(unsettled.cloned().map(RunError::DestroyUnsettled))
    }
}

impl Applier<'_> {
    /// What must hold under the locks, for which the apply may have waited long. The whole plan is
    /// judged, however little of it is applied now.
    pub(super) async fn pass_guards(&mut self) -> Result<()> {
        let (snapshot, started) = (self.transaction.snapshot(), self.transaction.started());
        self.loaded.require_valid(&snapshot)?;
        self.judgement = self.runner.judge(self.plan, &snapshot, started)?;
        let Some(judgement) = &self.judgement else {
            return Ok(());
        };
        self.runner.enforce(judgement)?;
        if self.scope.is_some() {
            let due = |at: &Address| self.writes_notes_of(at);
            self.stage_judgement =
                (self.plan).judge_stage(judgement, &self.selected, due, &snapshot, started);
        }
        self.stage_judgement
            .iter()
            .try_for_each(|it| it.refusal())?;
        let judgements = self.judgement.iter().chain(&self.stage_judgement);
        for demand in judgements.filter_map(|it| judge::demand(&it.verdicts)) {
            self.transaction.require_approvals(&demand).await?;
        }
        Ok(())
    }
}
