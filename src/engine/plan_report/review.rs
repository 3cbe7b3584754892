//! Reports the policies' verdicts on a plan, and who has approved it.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::engine::run::{LoadedPlan, PolicyChange, RunError, judge};
use crate::policy::{self, Consequence, FindingEffect, Report, Verdicts};
use crate::state::{ApprovalCount, ApprovalRequirement, State};

/// The verdicts and approvals of a plan. It is empty if no policy has judged the plan and it needs
/// no approvals.
#[derive(Default)]
pub struct Review {
    /// In the order of the policies' names.
    pub verdicts: Vec<PolicyVerdict>,
    /// The approvals that the policies require, and those that editing a policy requires.
    pub approvals: Vec<Approvals>,
}

#[derive(Serialize)]
pub struct Approvals {
    /// The number given and the number required, as in `1 of 2`.
    pub count: String,
    pub is_met: bool,
    /// A sentence that says what is required, and by which policies.
    pub demand: String,
    /// The name of each approver, with the reason why their approval does not count, if it does
    /// not.
    pub given: Vec<(String, Option<String>)>,
}

/// One policy's verdict on the plan.
pub struct PolicyVerdict {
    /// `NAME@VERSION`, or the name alone if no state has signed it.
    pub policy: String,
    pub description: Option<String>,
    pub outcome: PolicyOutcome,
    /// The most severe first.
    pub findings: Vec<ReportedFinding>,
}

/// The effect of a verdict or a finding on the plan, from the least severe to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PolicyOutcome {
    Satisfied,
    Waived,
    /// The apply judges a change again, once its values are known.
    Rechecked,
    DryRun,
    Warned,
    AwaitsApprovals,
    Refused,
}

pub struct ReportedFinding {
    pub outcome: PolicyOutcome,
    pub addr: Option<String>,
    /// One line that says what the finding is about and what is wrong.
    pub statement: String,
    /// Where the finding is: a file and line, or the name of the input if there are several.
    pub place: Option<String>,
}

impl PolicyOutcome {
    pub fn as_str(self) -> &'static str {
        match self {
            PolicyOutcome::Satisfied => "satisfied",
            PolicyOutcome::Waived => "waived",
            PolicyOutcome::Rechecked => "judged again at apply",
            PolicyOutcome::DryRun => "violated in a dry run",
            PolicyOutcome::Warned => "warns",
            PolicyOutcome::AwaitsApprovals => "waits for approvals",
            PolicyOutcome::Refused => "refuses",
        }
    }
}

impl Review {
    /// A review of `verdicts` that also counts the plan's approvals. `edits` are the plan's changes
    /// to policies, which may need approvals too. Only a plan that is `saved` in the state can have
    /// any.
    pub async fn counting_approvals(
        verdicts: &Verdicts,
        edits: &[PolicyChange],
        saved: Option<&LoadedPlan>,
        state: &State,
    ) -> Result<Review, RunError> {
        let stored = saved.and_then(|plan| Some((plan.id.as_ref()?, plan.digest)));
        let mut review = Review::new(verdicts);
        if let Some(demand) = judge::required_approvals(verdicts) {
            let approvals = Approvals::new(state.plans().count_approvals(stored, demand).await?);
            for (reported, verdict) in review.verdicts.iter_mut().zip(&verdicts.0) {
                if !approvals.is_met && verdict.approvals.is_some() {
                    reported.outcome = reported.outcome.max(PolicyOutcome::AwaitsApprovals);
                }
            }
            review.approvals.push(approvals);
        }
        let is_applied = saved.is_some_and(|plan| plan.progress.is_fully_applied());
        let edits = edits.iter().filter(|_| !is_applied).map(|it| &it.edit);
        if let Some(demand) = ApprovalRequirement::of_edits(edits, &state.snapshot()) {
            let approvals = state.plans().count_approvals(stored, demand).await?;
            review.approvals.push(Approvals::new(approvals));
        }
        Ok(review)
    }

    /// A review of verdicts alone. It assumes that any required approvals are given.
    pub fn new(verdicts: &Verdicts) -> Review {
        let verdicts = verdicts.0.iter().map(|verdict| {
            let findings = verdict.findings.iter().map(ReportedFinding::new).collect();
            let description = verdict.policy.description.clone();
            PolicyVerdict::new(verdict.policy.label(), description, findings)
        });
        Review {
            verdicts: verdicts.collect(),
            approvals: Vec::new(),
        }
    }

    /// A review of all the inputs of `pravo check`.
    pub fn of_report(report: &Report) -> Review {
        let verdicts = report.policies.iter().map(|(name, description)| {
            let own = report.findings.iter().filter(|it| it.policy == *name);
            let findings = own.map(|entry| ReportedFinding {
                outcome: match entry.consequence() {
                    Consequence::Waived => PolicyOutcome::Waived,
                    Consequence::Dryrun => PolicyOutcome::DryRun,
                    Consequence::Warn => PolicyOutcome::Warned,
                    Consequence::Deny => PolicyOutcome::Refused,
                },
                addr: entry.addr.clone(),
                statement: entry.statement(),
                place: match &entry.source {
                    Some(source) => Some(source.to_string()),
                    None => (report.summary.inputs > 1).then(|| entry.input.clone()),
                },
            });
            PolicyVerdict::new(name.clone(), description.clone(), findings.collect())
        });
        Review {
            verdicts: verdicts.collect(),
            approvals: Vec::new(),
        }
    }

    pub fn lacks_approvals(&self) -> bool {
        self.approvals.iter().any(|approvals| !approvals.is_met)
    }

    pub fn outcome(&self) -> PolicyOutcome {
        let outcomes = self.verdicts.iter().map(|verdict| verdict.outcome);
        outcomes.max().unwrap_or(PolicyOutcome::Satisfied)
    }

    /// A line of totals, with each policy counted once. Waivers and rechecks are counted
    /// separately.
    pub fn summary(&self) -> Option<String> {
        let having = |outcome| {
            self.verdicts
                .iter()
                .filter(|it| it.outcome == outcome)
                .count()
        };
        let findings = |outcome| {
            let all = self.verdicts.iter().flat_map(|it| &it.findings);
            all.filter(move |it| it.outcome == outcome)
        };
        let rechecked =
            BTreeSet::from_iter(findings(PolicyOutcome::Rechecked).map(|it| &it.addr)).len();
        let satisfied = self
            .verdicts
            .iter()
            .filter(|it| it.outcome < PolicyOutcome::DryRun);
        let others = [
            (having(PolicyOutcome::Refused), "refusing"),
            (
                having(PolicyOutcome::AwaitsApprovals),
                "waiting for approvals",
            ),
            (having(PolicyOutcome::Warned), "warned"),
            (having(PolicyOutcome::DryRun), "dry-run"),
            (findings(PolicyOutcome::Waived).count(), "waived"),
            match rechecked {
                1 => (1, "change waiting for a recheck at apply"),
                _ => (rechecked, "changes waiting for a recheck at apply"),
            },
        ];
        let others = others.iter().filter(|(count, _)| *count > 0);
        let others = String::from_iter(others.map(|(count, what)| format!(", {count} {what}")));
        let summary = format!("Policies: {} satisfied{others}.", satisfied.count());
        (!self.verdicts.is_empty()).then_some(summary)
    }
}

impl Approvals {
    fn new(approvals: ApprovalCount) -> Approvals {
        let demand = &approvals.requirement;
        let own = match demand.allow_self {
            true => "",
            false => " The key that stores the plan does not count.",
        };
        let given = (approvals.given.iter())
            .map(|(approval, why)| (approval.name.clone(), why.map(|why| why.to_string())));
        Approvals {
            count: format!("{} of {}", approvals.counted(), demand.min),
            is_met: approvals.is_met(),
            demand: format!("The plan needs {demand}, unless an admin applies it.{own}"),
            given: given.collect(),
        }
    }
}

impl PolicyVerdict {
    fn new(
        policy: String,
        description: Option<String>,
        mut findings: Vec<ReportedFinding>,
    ) -> PolicyVerdict {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.outcome));
        PolicyVerdict {
            policy,
            description,
            outcome: findings
                .first()
                .map_or(PolicyOutcome::Satisfied, |it| it.outcome),
            findings,
        }
    }

    /// The outcome and the number of findings, such as `refuses (2 findings)`.
    pub fn outcome_summary(&self) -> String {
        let outcome = self.outcome.as_str();
        match self.findings.len() {
            0 => outcome.to_owned(),
            1 => format!("{outcome} (1 finding)"),
            count => format!("{outcome} ({count} findings)"),
        }
    }
}

impl ReportedFinding {
    fn new(finding: &policy::Finding) -> ReportedFinding {
        let mut statement = finding.statement();
        let outcome = match &finding.effect {
            FindingEffect::Refuses => PolicyOutcome::Refused,
            FindingEffect::Warns => PolicyOutcome::Warned,
            FindingEffect::DryRun => PolicyOutcome::DryRun,
            FindingEffect::AwaitsRecheck => PolicyOutcome::Rechecked,
            FindingEffect::Waived(waiver) => {
                statement += &format!(" (waived until {}: {})", waiver.until, waiver.reason);
                PolicyOutcome::Waived
            }
        };
        ReportedFinding {
            outcome,
            addr: finding.addr.as_deref().map(str::to_owned),
            statement,
            place: None,
        }
    }
}
