//! What the policies make of a plan, and who has approved it.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::engine::run::{Loaded, PolicyChange, RunError, judge};
use crate::policy::{self, Effect, Report, Verdicts};
use crate::state::{ApprovalCount, Demand, State};

/// It is empty if no policy has judged the plan, and it needs no approvals.
#[derive(Default)]
pub struct Review {
    /// In the order of the policies' names.
    pub verdicts: Vec<Verdict>,
    /// Those that the policies ask for, and those that an edit of a policy takes.
    pub approvals: Vec<Approvals>,
}

#[derive(Serialize)]
pub struct Approvals {
    /// As in `1 of 2`.
    pub count: String,
    pub is_met: bool,
    /// What is asked, and by which policies.
    pub demand: String,
    /// Who has approved, each with the reason why that does not count, if it does not.
    pub given: Vec<(String, Option<String>)>,
}

pub struct Verdict {
    /// `NAME@VERSION`, or the name alone if no state has signed it.
    pub policy: String,
    pub description: Option<String>,
    pub ruling: Ruling,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

/// From the mildest to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Satisfied,
    Waived,
    /// The apply judges a change again, once its values are known.
    Rechecked,
    DryRun,
    Warned,
    AwaitsApprovals,
    Refused,
}

pub struct Finding {
    pub ruling: Ruling,
    pub addr: Option<String>,
    /// What it is about and what is wrong, on one line.
    pub statement: String,
    /// The file and line of what it is about, if it has one.
    pub place: Option<String>,
}

impl Ruling {
    pub fn as_str(self) -> &'static str {
        match self {
            Ruling::Satisfied => "satisfied",
            Ruling::Waived => "waived",
            Ruling::Rechecked => "judged again at apply",
            Ruling::DryRun => "violated in a dry run",
            Ruling::Warned => "warns",
            Ruling::AwaitsApprovals => "waits for approvals",
            Ruling::Refused => "refuses",
        }
    }
}

impl Review {
    /// `edits` are those that the plan makes to policies. Only a `saved` plan has approvals.
    pub async fn counting_approvals(
        verdicts: &Verdicts,
        edits: &[PolicyChange],
        saved: Option<&Loaded>,
        state: &State,
    ) -> Result<Review, RunError> {
        let stored = saved.and_then(|plan| Some((plan.id.as_ref()?, plan.digest)));
        let mut review = Review::new(verdicts);
        if let Some(demand) = judge::demand(verdicts) {
            let approvals = Approvals::new(state.count_approvals(stored, demand).await?);
            for (told, verdict) in review.verdicts.iter_mut().zip(&verdicts.0) {
                if !approvals.is_met && verdict.approvals.is_some() {
                    told.ruling = told.ruling.max(Ruling::AwaitsApprovals);
                }
            }
            review.approvals.push(approvals);
        }
        let is_spent = saved.is_some_and(|plan| plan.progress.is_spent());
        let edits = edits.iter().filter(|_| !is_spent).map(|it| &it.edit);
        if let Some(demand) = Demand::of_edits(edits, &state.snapshot()) {
            let approvals = state.count_approvals(stored, demand).await?;
            review.approvals.push(Approvals::new(approvals));
        }
        Ok(review)
    }

    /// The approvals that a policy asks for count as given.
    pub fn new(verdicts: &Verdicts) -> Review {
        let verdicts = verdicts.0.iter().map(|verdict| {
            let findings = verdict.findings.iter().map(Finding::new).collect();
            let description = verdict.policy.description.clone();
            Verdict::new(verdict.policy.label(), description, findings)
        });
        Review {
            verdicts: verdicts.collect(),
            approvals: Vec::new(),
        }
    }

    /// Of all the inputs of `pravo check`.
    pub fn of_report(report: &Report) -> Review {
        let verdicts = report.policies.iter().map(|(name, description)| {
            let own = report.findings.iter().filter(|it| it.policy == *name);
            let findings = own.map(|entry| Finding {
                ruling: match entry.consequence() {
                    "waived" => Ruling::Waived,
                    "dryrun" => Ruling::DryRun,
                    "warn" => Ruling::Warned,
                    _ => Ruling::Refused,
                },
                addr: entry.addr.clone(),
                statement: entry.statement(),
                place: match &entry.source {
                    Some(source) => Some(source.to_string()),
                    None => (report.summary.inputs > 1).then(|| entry.input.clone()),
                },
            });
            Verdict::new(name.clone(), description.clone(), findings.collect())
        });
        Review {
            verdicts: verdicts.collect(),
            approvals: Vec::new(),
        }
    }

    pub fn lacks_approvals(&self) -> bool {
        self.approvals.iter().any(|approvals| !approvals.is_met)
    }

    pub fn ruling(&self) -> Ruling {
        let rulings = self.verdicts.iter().map(|verdict| verdict.ruling);
        rulings.max().unwrap_or(Ruling::Satisfied)
    }

    /// Each policy is counted once. Waivers and rechecks are counted besides.
    pub fn summary(&self) -> Option<String> {
        let having = |ruling| {
            self.verdicts
                .iter()
                .filter(|it| it.ruling == ruling)
                .count()
        };
        let findings = |ruling| {
            let all = self.verdicts.iter().flat_map(|it| &it.findings);
            all.filter(move |it| it.ruling == ruling)
        };
        let rechecked = BTreeSet::from_iter(findings(Ruling::Rechecked).map(|it| &it.addr)).len();
        let satisfied = self.verdicts.iter().filter(|it| it.ruling < Ruling::DryRun);
        let others = [
            (having(Ruling::Refused), "refusing"),
            (having(Ruling::AwaitsApprovals), "waiting for approvals"),
            (having(Ruling::Warned), "warned"),
            (having(Ruling::DryRun), "dry-run"),
            (findings(Ruling::Waived).count(), "waived"),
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
        let demand = &approvals.demand;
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

impl Verdict {
    fn new(policy: String, description: Option<String>, mut findings: Vec<Finding>) -> Verdict {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.ruling));
        Verdict {
            policy,
            description,
            ruling: findings.first().map_or(Ruling::Satisfied, |it| it.ruling),
            findings,
        }
    }

    /// Its ruling, and how many findings are behind that.
    pub fn gist(&self) -> String {
        let ruling = self.ruling.as_str();
        match self.findings.len() {
            0 => ruling.to_owned(),
            1 => format!("{ruling} (1 finding)"),
            count => format!("{ruling} ({count} findings)"),
        }
    }
}

impl Finding {
    fn new(finding: &policy::Finding) -> Finding {
        let mut statement = finding.statement();
        let ruling = match &finding.effect {
            Effect::Refuses => Ruling::Refused,
            Effect::Warns => Ruling::Warned,
            Effect::Counts => Ruling::DryRun,
            Effect::Waits => Ruling::Rechecked,
            Effect::Waived(waiver) => {
                statement += &format!(" (waived until {}: {})", waiver.until, waiver.reason);
                Ruling::Waived
            }
        };
        Finding {
            ruling,
            addr: finding.addr.as_deref().map(str::to_owned),
            statement,
            place: None,
        }
    }
}
