//! Plans and applies in one command, with a review in between.

use std::time::Instant;

use super::guards::select_changes;
use super::{ApplyOptions, ApplyResult, apply_or_reject};
use crate::engine::plan_report::PlanReport;
use crate::engine::run::{Event, JudgedPlan, LoadedPlan, PlanOptions, RunError, Runner};
use crate::state;

/// Whoever is shown a plan before it is applied.
pub trait Reviewer {
    type Error: From<RunError>;

    fn show(&self, loaded: &LoadedPlan, report: &PlanReport) -> Result<(), Self::Error>;

    /// Whether [`Reviewer::approve`] prompts a person. If so, the policies judge the plan first.
    fn is_interactive(&self) -> bool;

    /// Fails unless the plan may go ahead.
    async fn approve(&self, loaded: &LoadedPlan) -> Result<(), Self::Error>;
}

/// Plans, shows the plan and applies it.
///
/// If the apply had to wait for a lock, the run that held it has usually changed the locked
/// records. So a stale plan is made and reviewed again, until the lock timeout is used up.
pub async fn plan_and_apply<R: Reviewer>(
    runner: &Runner,
    options: &PlanOptions,
    mut request: ApplyOptions,
    reviewer: &R,
) -> Result<(LoadedPlan, ApplyResult), R::Error> {
    loop {
        let loaded = LoadedPlan::fresh(runner.plan(options).await?.plan)?;
        let mut report = PlanReport::of_plan(&loaded.plan, &runner.state.snapshot());
        // The apply judges the plan anyway. Only a person needs the verdicts beforehand.
        let judged = reviewer
            .is_interactive()
            .then(|| runner.judge(&loaded.plan));
        if let Some(Ok(judged)) = &judged {
            report.review = judged.review(None).await?;
        }
        reviewer.show(&loaded, &report)?;
        select_changes(runner, &loaded, &request)?;
        let refusal = judged.and_then(|it| it.and_then(JudgedPlan::accept).err());
        if refusal.is_none() && loaded.plan.has_changes() {
            reviewer.approve(&loaded).await?;
        }
        let waiting_since = Instant::now();
        match apply_or_reject(runner, refusal, &loaded, &request).await {
            Err(RunError::State(state::Error::Stale(_))) if !request.lock_timeout.is_zero() => {
                runner.reporter.emit(Event::PlanningAgain);
                let waited = waiting_since.elapsed();
                request.lock_timeout = request.lock_timeout.saturating_sub(waited);
                runner.start_over().await?;
            }
            applied => return Ok((loaded, applied?)),
        }
    }
}
