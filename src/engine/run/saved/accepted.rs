//! A plan that the policies in force have passed. No other can be saved or stored.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::{PlanFile, SavedPlan, stored};
use crate::engine::run::{Result, Runner};
use crate::state::{Demand, PlanId, State, StoredPlan};

pub struct Accepted<'a> {
    plan: &'a SavedPlan,
    state: &'a State,
    /// What the policies said, if any judged it.
    pub summary: Option<String>,
    /// The approvals without which its apply will be refused.
    pub approvals: Option<Demand>,
}

impl Runner {
    /// Has the policies in force judge a plan now. Its apply does so again.
    pub fn accept<'a>(&'a self, plan: &'a SavedPlan) -> Result<Accepted<'a>> {
        let judgement = self.submit(plan, &self.state.snapshot(), Timestamp::now())?;
        judgement.iter().try_for_each(|it| it.refusal())?;
        Ok(Accepted {
            plan,
            state: &self.state,
            approvals: judgement.as_ref().and_then(|it| it.demand()),
            summary: judgement.map(|judgement| judgement.verdicts.summary()),
        })
    }
}

impl Accepted<'_> {
    pub fn save(&self, path: &Path) -> Result<()> {
        let Accepted { plan, state, .. } = self;
        PlanFile::create(path, plan.encode()?, plan, Default::default(), state)
    }

    /// Stores the plan, if it has changes. Returns it with the open plans that change any of the
    /// same addresses.
    pub async fn store(&self, lifetime: Duration) -> Result<Option<(StoredPlan, Vec<PlanId>)>> {
        if !self.plan.has_changes() {
            return Ok(None);
        }
        stored::store(self.state, self.plan, lifetime)
            .await
            .map(Some)
    }
}
