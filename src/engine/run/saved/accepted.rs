//! Has the policies in force judge a plan. Only a plan that they accept can be saved or stored.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::{LoadedPlan, PlanFile, SavedPlan, stored};
use crate::engine::plan_report::Review;
use crate::engine::run::Result;
use crate::engine::run::enforcer::PolicyEnforcer;
use crate::engine::run::judge::Judgement;
use crate::policy::Verdicts;
use crate::state::{PlanId, State, StoredPlan};

/// A plan with the current verdicts of the policies. Its apply has it judged again.
pub struct JudgedPlan<'a> {
    plan: &'a SavedPlan,
    policies: &'a PolicyEnforcer,
    state: &'a State,
    judgement: Option<Judgement>,
}

/// A plan that no policy refuses.
pub struct AcceptedPlan<'a> {
    pub plan: &'a SavedPlan,
    state: &'a State,
}

impl<'a> JudgedPlan<'a> {
    pub(in crate::engine::run) fn new(
        plan: &'a SavedPlan,
        policies: &'a PolicyEnforcer,
        state: &'a State,
    ) -> Result<JudgedPlan<'a>> {
        Ok(JudgedPlan {
            judgement: policies.judge(plan, &state.snapshot(), Timestamp::now())?,
            plan,
            policies,
            state,
        })
    }

    /// The verdicts and approvals to show a reviewer. `saved` is the same plan as it was loaded, if
    /// it may have approvals.
    pub async fn review(&self, saved: Option<&LoadedPlan>) -> Result<Review> {
        let none = Verdicts(Vec::new());
        let verdicts = self.judgement.as_ref().map_or(&none, |it| &it.verdicts);
        Review::counting_approvals(verdicts, &self.plan.policies, saved, self.state).await
    }

    /// Reports the policies' warnings, and fails if one refuses the plan.
    pub fn accept(self) -> Result<AcceptedPlan<'a>> {
        (self.judgement.iter()).try_for_each(|it| self.policies.enforce(it))?;
        Ok(AcceptedPlan {
            plan: self.plan,
            state: self.state,
        })
    }
}

impl AcceptedPlan<'_> {
    pub fn save(&self, path: &Path) -> Result<()> {
        let AcceptedPlan { plan, state } = self;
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
