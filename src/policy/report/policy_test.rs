//! Tests a policy on plans or fixtures, for `pravo policy test`.

use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;

use super::CheckError;
use crate::policy::document::Document;
use crate::policy::files::{display_path, files_under};
use crate::policy::input::{Input, InputError, ReadOptions};
use crate::policy::judge::{
    Finding, FindingEffect, JudgeFn, JudgingStage, Verdict, judge, judge_with_guards,
};
use crate::policy::rule::{Catalog, Level, Policy};

/// The results of testing one policy on several inputs.
#[derive(Serialize)]
pub struct PolicyTest {
    pub name: String,
    /// Where the rule's text came from.
    pub origin: String,
    pub description: Option<String>,
    pub results: Vec<TestResult>,
    #[serde(skip)]
    pub policy: Policy,
    /// By position: whether the guard was ever true.
    #[serde(skip)]
    guards: IndexMap<String, bool>,
    #[serde(skip)]
    judge: JudgeFn,
}

/// The result for one plan or fixture.
#[derive(Serialize)]
pub struct TestResult {
    pub input: String,
    /// For a plan, its status: `pending`, `file` and so on. For a fixture, `pass` or `fail`.
    pub status: String,
    pub verdict: TestVerdict,
    /// Whether the verdict is the expected one.
    pub ok: bool,
    /// Why it was not judged.
    pub reason: Option<String>,
    pub findings: Vec<TestFinding>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TestVerdict {
    Holds,
    /// It has findings, and the policy's level lets it pass.
    Warned,
    Refused,
    /// A limit stopped the judgement.
    Abandoned,
    NotJudged,
}

#[derive(Serialize)]
pub struct TestFinding {
    pub path: String,
    /// As much of the path as the message does not give.
    #[serde(skip)]
    pub place: String,
    pub addr: Option<String>,
    pub message: String,
}

impl PolicyTest {
    pub fn new(policy: Policy, origin: String) -> PolicyTest {
        PolicyTest {
            name: policy.label(),
            origin,
            description: policy.description.clone(),
            results: Vec::new(),
            guards: IndexMap::new(),
            judge,
            policy,
        }
    }

    /// Tracks guards from now on for [`PolicyTest::never_true`]. That is slower, since it rules out
    /// flat checks.
    pub fn track_guards(&mut self) {
        self.judge = judge_with_guards;
    }

    pub fn plan(&mut self, input: &str, status: &str, document: &Document, stage: JudgingStage) {
        if document.has_nothing_to_judge() {
            return self.skip(input, status, "has nothing to judge");
        }
        let verdicts = (self.judge)(std::slice::from_ref(&self.policy), document, stage);
        for verdict in verdicts.0 {
            self.record(input, status, &verdict, |outcome| {
                matches!(outcome, TestVerdict::Holds | TestVerdict::Warned)
            });
        }
    }

    pub fn skip(&mut self, input: &str, status: &str, reason: &str) {
        self.results.push(TestResult {
            input: input.to_owned(),
            status: status.to_owned(),
            verdict: TestVerdict::NotJudged,
            ok: true,
            reason: Some(reason.to_owned()),
            findings: Vec::new(),
        });
    }

    /// Runs the files in `pass/` and `fail/` of this policy's own directory. They test the rule,
    /// not how far it has been rolled out, so it is judged as if its level were `deny`.
    pub fn cases(
        &mut self,
        directory: &Path,
        options: &ReadOptions,
        catalog: &mut Catalog,
    ) -> Result<(), CheckError> {
        let mut policy = self.policy.clone();
        policy.terms.level = Level::Deny;
        let all = files_under(directory, None).map_err(|cause| InputError::Unreadable {
            name: display_path(directory),
            cause: cause.to_string(),
        })?;
        let (passing, failing) = (directory.join("pass"), directory.join("fail"));
        let (pass, others): (Vec<_>, Vec<_>) = all.iter().partition(|f| f.starts_with(&passing));
        for file in pass.into_iter().chain(others) {
            let (status, wanted) = if file.starts_with(&passing) {
                ("pass", [TestVerdict::Holds, TestVerdict::Warned])
            } else if file.starts_with(&failing) {
                ("fail", [TestVerdict::Refused; 2])
            } else if file.parent() == Some(directory) {
                continue;
            } else {
                let (name, why) = (
                    display_path(file),
                    "a case belongs in pass/ or fail/".to_owned(),
                );
                return Err(InputError::Unusable { name, why }.into());
            };
            let input = Input::from_file(file, options)?;
            catalog.record_input(&input);
            if input.document.has_nothing_to_judge() {
                let (name, why) = (input.name, "a case must have a change to judge".to_owned());
                return Err(InputError::Unusable { name, why }.into());
            }
            for verdict in input.judge_by(self.judge, std::slice::from_ref(&policy))?.0 {
                self.record(&input.name, status, &verdict, |end| wanted.contains(&end));
            }
        }
        Ok(())
    }

    fn record(
        &mut self,
        input: &str,
        status: &str,
        verdict: &Verdict,
        ok: impl Fn(TestVerdict) -> bool,
    ) {
        for (position, was_true) in &verdict.guards {
            let place = display_path(position.to_string().as_ref());
            *self.guards.entry(place).or_default() |= was_true;
        }
        let outcome = if verdict.findings.iter().any(Finding::is_abandoned) {
            TestVerdict::Abandoned
        } else if verdict.has_finding_with(FindingEffect::Refuses) {
            TestVerdict::Refused
        } else if verdict.has_finding_with(FindingEffect::Warns)
            || verdict.has_finding_with(FindingEffect::DryRun)
        {
            TestVerdict::Warned
        } else {
            TestVerdict::Holds
        };
        self.results.push(TestResult {
            input: input.to_owned(),
            status: status.to_owned(),
            verdict: outcome,
            ok: ok(outcome),
            reason: None,
            findings: verdict.findings.iter().map(TestFinding::of).collect(),
        });
    }

    /// Whether no input has shown that the rule can refuse anything.
    pub fn never_refused(&self) -> bool {
        (self.results.iter()).all(|result| result.verdict != TestVerdict::Refused)
    }

    /// The positions of the guards that no input made true.
    pub fn never_true(&self) -> Vec<&str> {
        let unmet = self.guards.iter().filter(|(_, was_true)| !**was_true);
        unmet.map(|(position, _)| position.as_str()).collect()
    }
}

impl TestFinding {
    fn of(finding: &Finding) -> TestFinding {
        let note = match &finding.effect {
            FindingEffect::Waived(waiver) => format!(" (waived: {})", waiver.reason),
            FindingEffect::AwaitsRecheck => " (waits for a recheck at apply)".to_owned(),
            _ => String::new(),
        };
        TestFinding {
            path: finding.diagnostic.path.to_string(),
            place: finding.path_prefix().to_string(),
            addr: finding.addr.as_deref().map(str::to_owned),
            message: finding.message() + &note,
        }
    }
}
