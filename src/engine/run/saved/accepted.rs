//! A plan that the policies in force have passed. No other can be saved or stored.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::{Loaded, PlanFile, SavedPlan, stored};
use crate::engine::account::Review;
use crate::engine::run::judge::Judgement;
use crate::engine::run::{Result, Runner};
use crate::policy::Verdicts;
use crate::state::{PlanId, State, StoredPlan};

/// A plan, and what the policies in force make of it now. Its apply asks them again.
pub struct Submitted<'a> {
    plan: &'a SavedPlan,
    runner: &'a Runner,
    judgement: Option<Judgement>,
}

pub struct Accepted<'a> {
    pub plan: &'a SavedPlan,
    state: &'a State,
}

impl Runner {
    pub fn submit<'a>(&'a self, plan: &'a SavedPlan) -> Result<Submitted<'a>> {
        Ok(Submitted {
            judgement: self.judge(plan, &self.state.snapshot(), Timestamp::now())?,
            runner: self,
            plan,
        })
    }
}

impl<'a> Submitted<'a> {
    /// `saved` is the same plan, if it may have approvals.
    pub async fn review(&self, saved: Option<&Loaded>) -> Result<Review> {
        let none = Verdicts(Vec::new());
        let verdicts = self.judgement.as_ref().map_or(&none, |it| &it.verdicts);
        Review::counting_approvals(verdicts, &self.plan.policies, saved, &self.runner.state).await
    }

    /// Passes on the policies' warnings, and fails if one refuses.
    pub fn accept(self) -> Result<Accepted<'a>> {
        (self.judgement.iter()).try_for_each(|it| self.runner.enforce(it))?;
        Ok(Accepted {
            plan: self.plan,
            state: &self.runner.state,
        })
    }
}

impl Accepted<'_> {
    pub fn save(&self, path: &Path) -> Result<()> {
        let Accepted { plan, state } = self;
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
