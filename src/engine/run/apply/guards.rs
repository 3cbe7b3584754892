//! The checks that every apply must pass, whether its plan is new, saved or stored, and whoever
//! approved it.

use std::collections::BTreeSet;

use super::{Applier, ApplyOptions};
use crate::engine::run::order::ApplyOrder;
use crate::engine::run::{LoadedPlan, Result, RunError, Runner, judge};
use crate::model::Address;

/// Runs the checks that need no locks, and returns the changes that the request would make.
pub(super) fn select_changes(
    runner: &Runner,
    loaded: &LoadedPlan,
    request: &ApplyOptions,
) -> Result<BTreeSet<Address>> {
    let (plan, snapshot) = (&loaded.plan, runner.state.snapshot());
    loaded.require_valid(&snapshot)?;
    let differences =
        plan.differences_from(&runner.pool.fingerprint()?, runner.evaluation.variables());
    if !differences.is_empty() {
        return Err(RunError::stale(&differences));
    }
    let mut selected = loaded.progress.remaining();
    if !request.only.is_empty() {
        let order = ApplyOrder::new(plan, &selected, &snapshot);
        let recorded = plan.recorded_graph(&snapshot);
        selected = loaded.progress.select(&request.only, &recorded, &order)?;
    }
    let protected = plan.details.iter().filter(|(address, detail)| {
        detail.protected && selected.contains(address) && !request.allow_destroy.contains(address)
    });
    RunError::gather(protected.map(|(address, _)| RunError::DestroyNotAllowed(address.clone())))?;
    Ok(selected)
}

/// Checks a request to apply a saved plan, and returns how many changes it would make. `None` if it
/// would write nothing.
pub fn count_changes_to_apply(
    runner: &Runner,
    loaded: &LoadedPlan,
    request: &ApplyOptions,
) -> Result<Option<usize>> {
    let snapshot = runner.state.snapshot();
    if loaded.progress.is_fully_applied() {
        return loaded.require_valid(&snapshot).map(|()| None);
    }
    let selected = select_changes(runner, loaded, request)?;
    if !loaded.plan.is_empty() {
        return Ok(Some(selected.len()));
    }
    match loaded.progress.expectations().stale_reasons(&snapshot) {
        reasons if reasons.is_empty() => require_complete_destroy(runner, loaded).map(|()| None),
        reasons => Err(crate::state::Error::Stale(reasons).into()),
    }
}

/// Fails a destroy if an earlier create has an unknown outcome, as an unrecorded object may
/// exist.
pub(super) fn require_complete_destroy(runner: &Runner, loaded: &LoadedPlan) -> Result<()> {
    let snapshot = runner.state.snapshot();
    let unsettled = snapshot
        .unsettled()
        .filter(|_| loaded.plan.document.destroy);
    RunError::gather(unsettled.cloned().map(RunError::DestroyIncomplete))
}

impl Applier<'_> {
    /// Runs the checks that must hold under the locks, since the apply may have waited long for
    /// those. The whole plan is judged, even if only a stage of it is applied.
    pub(super) async fn check_under_locks(&mut self) -> Result<()> {
        let (snapshot, started) = (self.transaction.snapshot(), self.transaction.started());
        self.loaded.require_valid(&snapshot)?;
        self.judgement = self.runner.policies.judge(self.plan, &snapshot, started)?;
        let Some(judgement) = &self.judgement else {
            return Ok(());
        };
        self.runner.policies.enforce(judgement)?;
        if self.scope.is_some() {
            let due = |at: &Address| self.writes_update_of(at);
            self.stage_judgement =
                (self.plan).judge_stage(judgement, &self.selected, due, &snapshot, started);
        }
        self.stage_judgement
            .iter()
            .try_for_each(|it| it.refusal())?;
        let judgements = self.judgement.iter().chain(&self.stage_judgement);
        for demand in judgements.filter_map(|it| judge::required_approvals(&it.verdicts)) {
            self.transaction.require_approvals(&demand).await?;
        }
        Ok(())
    }
}
