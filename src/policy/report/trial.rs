//! Tries a policy on plans or fixtures, before it is in force.

use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;

use super::CheckError;
use crate::policy::document::Document;
use crate::policy::files::{files_under, shown};
use crate::policy::input::{Input, InputError, Reading};
use crate::policy::judge::{Effect, Finding, Gate, Judge, Verdict, judge, judge_with_guards};
use crate::policy::rule::{Catalog, Level, Policy};

#[derive(Serialize)]
pub struct Trial {
    pub name: String,
    /// Where the rule's text came from.
    pub origin: String,
    pub description: Option<String>,
    #[serde(rename = "results")]
    pub attempts: Vec<Attempt>,
    #[serde(skip)]
    pub policy: Policy,
    /// By position: whether the guard was ever true.
    #[serde(skip)]
    guards: IndexMap<String, bool>,
    #[serde(skip)]
    judge: Judge,
}

/// One plan or fixture.
#[derive(Serialize)]
pub struct Attempt {
    pub input: String,
    /// Of a plan: `pending`, `file` and so on. Of a fixture: `pass` or `fail`.
    pub status: String,
    #[serde(rename = "verdict")]
    pub ending: Ending,
    /// Whether it ended as it should.
    pub ok: bool,
    /// Why it was not judged.
    pub reason: Option<String>,
    pub findings: Vec<Remark>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Holds,
    /// It has findings, and the policy's level lets it pass.
    Warned,
    Refused,
    /// A limit stopped the judgement.
    Abandoned,
    NotJudged,
}

#[derive(Serialize)]
pub struct Remark {
    pub path: String,
    /// As much of the path as the message does not give.
    #[serde(skip)]
    pub place: String,
    pub addr: Option<String>,
    pub message: String,
}

impl Trial {
    pub fn new(policy: Policy, origin: String) -> Trial {
        Trial {
            name: policy.label(),
            origin,
            description: policy.description.clone(),
            attempts: Vec::new(),
            guards: IndexMap::new(),
            judge,
            policy,
        }
    }

    /// Makes the attempts from now on count for [`Trial::never_true`], which takes longer.
    pub fn note_guards(&mut self) {
        self.judge = judge_with_guards;
    }

    pub fn plan(&mut self, input: &str, status: &str, document: &Document, gate: Gate) {
        if document.has_nothing_to_judge() {
            return self.skip(input, status, "has nothing to judge");
        }
        let verdicts = (self.judge)(std::slice::from_ref(&self.policy), document, gate);
        for verdict in verdicts.0 {
            self.record(input, status, &verdict, |ending| {
                matches!(ending, Ending::Holds | Ending::Warned)
            });
        }
    }

    pub fn skip(&mut self, input: &str, status: &str, reason: &str) {
        self.attempts.push(Attempt {
            input: input.to_owned(),
            status: status.to_owned(),
            ending: Ending::NotJudged,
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
        reading: &Reading,
        catalog: &mut Catalog,
    ) -> Result<(), CheckError> {
        let mut policy = self.policy.clone();
        policy.terms.level = Level::Deny;
        let all = files_under(directory, None).map_err(|cause| InputError::Unreadable {
            name: shown(directory),
            cause: cause.to_string(),
        })?;
        let (passing, failing) = (directory.join("pass"), directory.join("fail"));
        let (pass, others): (Vec<_>, Vec<_>) = all.iter().partition(|f| f.starts_with(&passing));
        for file in pass.into_iter().chain(others) {
            let (status, wanted) = if file.starts_with(&passing) {
                ("pass", [Ending::Holds, Ending::Warned])
            } else if file.starts_with(&failing) {
                ("fail", [Ending::Refused; 2])
            } else if file.parent() == Some(directory) {
                continue;
            } else {
                let (name, why) = (shown(file), "a case belongs in pass/ or fail/".to_owned());
                return Err(InputError::Unusable { name, why }.into());
            };
            let input = Input::from_file(file, reading)?;
            catalog.learn(&input);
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
        ok: impl Fn(Ending) -> bool,
    ) {
        for (position, was_true) in &verdict.guards {
            let place = shown(position.to_string().as_ref());
            *self.guards.entry(place).or_default() |= was_true;
        }
        let ending = if verdict.findings.iter().any(Finding::is_abandoned) {
            Ending::Abandoned
        } else if verdict.has(Effect::Refuses) {
            Ending::Refused
        } else if verdict.has(Effect::Warns) || verdict.has(Effect::Counts) {
            Ending::Warned
        } else {
            Ending::Holds
        };
        self.attempts.push(Attempt {
            input: input.to_owned(),
            status: status.to_owned(),
            ending,
            ok: ok(ending),
            reason: None,
            findings: verdict.findings.iter().map(Remark::of).collect(),
        });
    }

    /// Whether no attempt has shown that the rule can refuse anything.
    pub fn never_refused(&self) -> bool {
        (self.attempts.iter()).all(|attempt| attempt.ending != Ending::Refused)
    }

    /// The positions of the guards that no attempt made true.
    pub fn never_true(&self) -> Vec<&str> {
        let unmet = self.guards.iter().filter(|(_, was_true)| !**was_true);
        unmet.map(|(position, _)| position.as_str()).collect()
    }
}

impl Remark {
    fn of(finding: &Finding) -> Remark {
        let note = match &finding.effect {
            Effect::Waived(waiver) => format!(" (waived: {})", waiver.reason),
            Effect::Waits => " (waits for a recheck at apply)".to_owned(),
            _ => String::new(),
        };
        Remark {
            path: finding.diagnostic.path.to_string(),
            place: finding.place().to_string(),
            addr: finding.addr.as_deref().map(str::to_owned),
            message: finding.message() + &note,
        }
    }
}
