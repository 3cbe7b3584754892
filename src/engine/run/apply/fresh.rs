//! Planning and applying in one go.

use std::time::Instant;

use super::{Applied, Request};
use crate::engine::account::Account;
use crate::engine::run::{Event, Loaded, Options, RunError, Runner, Submitted};
use crate::state;

/// Whoever is shown a plan before it is applied.
pub trait Reviewer {
    type Error: From<RunError>;

    fn show(&self, loaded: &Loaded, account: &Account) -> Result<(), Self::Error>;

    /// Whether [`Reviewer::approve`] asks a person, whose time should not be wasted.
    fn asks(&self) -> bool;

    /// Fails unless the plan may go ahead.
    async fn approve(&self, loaded: &Loaded) -> Result<(), Self::Error>;
}

impl Runner {
    /// The run that held a lock has usually changed what is behind it. So as long as the request
    /// may wait, a plan that has gone stale is made again, and reviewed again.
    pub async fn plan_and_apply<R: Reviewer>(
        &self,
        options: &Options,
        mut request: Request,
        reviewer: &R,
    ) -> Result<(Loaded, Applied), R::Error> {
        loop {
            let loaded = Loaded::fresh(self.plan(options).await?.plan)?;
            let mut account = Account::of_plan(&loaded.plan, &self.state.snapshot());
            // The apply judges the plan anyway. Only a person needs the verdicts beforehand.
            let submitted = reviewer.asks().then(|| self.submit(&loaded.plan));
            if let Some(Ok(submitted)) = &submitted {
                account.review = submitted.review(None).await?;
            }
            reviewer.show(&loaded, &account)?;
            self.admit(&loaded, &request)?;
            let refusal = submitted.and_then(|it| it.and_then(Submitted::accept).err());
            if refusal.is_none() && loaded.plan.has_changes() {
                reviewer.approve(&loaded).await?;
            }
            let waiting_since = Instant::now();
            match self.apply_unless(refusal, &loaded, &request).await {
                Err(RunError::State(state::Error::Stale(_))) if !request.lock_timeout.is_zero() => {
                    self.tell(Event::PlanningAgain);
                    let waited = waiting_since.elapsed();
                    request.lock_timeout = request.lock_timeout.saturating_sub(waited);
                    self.start_over().await?;
                }
                applied => return Ok((loaded, applied?)),
            }
        }
    }
}
