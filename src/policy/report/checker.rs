//! Judges inputs, and turns their findings into the entries of a report.

use std::collections::HashSet;

use pravo_cue::{Class, Diagnostic, Path, Position};
use serde::Deserialize;

use super::{Entry, Location, Report, Standing, Summary};
use crate::model::text::one_line;
use crate::policy::input::{Form, Input, InputError, TerraformFiles, shown};
use crate::policy::judge::{Judge, change_index, judge};
use crate::policy::{Effect, Effort, Finding, Gate, Level, Policy, RuleError, Verdict, Verdicts};

/// The findings of an earlier report, which are known and tolerated.
#[derive(Default, Deserialize)]
pub struct Baseline {
    findings: HashSet<Known>,
}

#[derive(PartialEq, Eq, Hash, Deserialize)]
struct Known {
    policy: String,
    addr: Option<String>,
    path: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Rule(#[from] RuleError),
}

/// Judges inputs one after another into one report.
pub struct Checker<'a> {
    policies: &'a [Policy],
    pub baseline: Baseline,
    pub terraform_files: Option<TerraformFiles>,
    pub report: Report,
    pub effort: Effort,
}

impl<'a> Checker<'a> {
    pub fn new(policies: &'a [Policy]) -> Checker<'a> {
        let report = Report {
            findings: Vec::new(),
            summary: Summary {
                policies: policies.len(),
                ..Summary::default()
            },
            inputs: Vec::new(),
            policies: policies.iter().map(|policy| policy.name.clone()).collect(),
        };
        Checker {
            policies,
            baseline: Baseline::default(),
            terraform_files: None,
            report,
            effort: Effort::default(),
        }
    }

    pub fn check(&mut self, input: &Input) -> Result<(), CheckError> {
        let verdicts = input.judge(self.policies)?;
        for (verdict, finding) in verdicts.findings() {
            let entry = self.entry(input, verdict, finding)?;
            *match entry.verdict {
                Standing::Violated => &mut self.report.summary.violated,
                Standing::Undecided => &mut self.report.summary.undecided,
                Standing::Waived => &mut self.report.summary.waived,
            } += 1;
            self.report.findings.push(entry);
        }
        (verdicts.0.iter()).for_each(|verdict| self.effort += verdict.effort);
        self.report.summary.inputs += 1;
        self.report.summary.changes += input.document.len();
        self.report.inputs.push(input.name.clone());
        Ok(())
    }

    fn entry(
        &mut self,
        input: &Input,
        verdict: &Verdict,
        finding: &Finding,
    ) -> Result<Entry, InputError> {
        let steps = &finding.diagnostic.path.0;
        let steps = steps.get(if finding.addr.is_some() { 2.. } else { 0.. });
        let known = Known {
            policy: verdict.policy.name.clone(),
            addr: finding.addr.as_deref().map(str::to_owned),
            path: (steps.filter(|steps| !steps.is_empty())).map(|s| Path(s.to_vec()).to_string()),
        };
        let waived = match &finding.effect {
            Effect::Waived(waiver) => Some(format!("until {}: {}", waiver.until, waiver.reason)),
            _ if self.baseline.findings.contains(&known) && finding.can_be_lifted => {
                Some("by the baseline".to_owned())
            }
            _ => None,
        };
        let mut message = finding.message();
        let standing = match waived {
            Some(why) => {
                message = format!("{message} (waived {})", one_line(&why));
                Standing::Waived
            }
            None if finding.is_undecided() => Standing::Undecided,
            None => Standing::Violated,
        };
        let position = rule_position(&finding.diagnostic).unwrap_or(verdict.policy.start());
        let (line, column) = position.line_and_column();
        Ok(Entry {
            policy: known.policy,
            level: match finding.effect {
                Effect::Warns => Level::Warn,
                _ => verdict.policy.terms.level,
            },
            verdict: standing,
            input: input.name.clone(),
            addr: known.addr,
            path: known.path,
            message,
            rule: Location {
                file: shown(position.source.name().as_ref()),
                line,
                column: Some(column),
                character: character_of(&position),
            },
            source: self.source(input, finding)?,
            hint: finding.diagnostic.hint.clone(),
        })
    }

    fn source(&mut self, input: &Input, finding: &Finding) -> Result<Option<Location>, InputError> {
        let place = match (&input.form, &mut self.terraform_files, &finding.addr) {
            (Form::Tofu, Some(files), Some(addr)) => {
                // A moved resource is declared at its new address.
                let index = change_index(&finding.diagnostic.path);
                files.locate(index.map_or(addr, |index| &input.document.changes[index].addr))?
            }
            (Form::Manifest(lines), _, Some(addr)) => {
                let index = change_index(&finding.diagnostic.path);
                let index = index.or_else(|| input.document.index_of(addr));
                index.map(|index| (input.name.clone(), lines[index]))
            }
            _ => None,
        };
        Ok(place.map(|(file, line)| Location {
            file,
            line,
            column: None,
            character: None,
        }))
    }
}

impl Input {
    /// Judges it where nothing can wait for an apply.
    pub fn judge(&self, policies: &[Policy]) -> Result<Verdicts, CheckError> {
        self.judge_by(judge, policies)
    }

    pub(in crate::policy) fn judge_by(
        &self,
        judge: Judge,
        policies: &[Policy],
    ) -> Result<Verdicts, CheckError> {
        if self.document.has_nothing_to_judge() {
            return Ok(Verdicts(Vec::new()));
        }
        if !self.document.has_resources()
            && let Some(policy) = policies.iter().find(|policy| policy.needs_resources())
        {
            let (name, input) = (policy.name.clone(), self.name.clone());
            return Err(RuleError::NeedsResources { name, input }.into());
        }
        let verdicts = judge(policies, &self.document, Gate::Final);
        let mut failures = verdicts.findings().map(|(_, finding)| &finding.diagnostic);
        if let Some(unreadable) = failures.find(|failure| failure.class == Class::Source) {
            return Err(InputError::from(unreadable.clone()).into());
        }
        drop(failures);
        Ok(verdicts)
    }
}

fn rule_position(diagnostic: &Diagnostic) -> Option<Position> {
    let own = diagnostic.marks.first().map(|mark| mark.position.clone());
    own.or_else(|| diagnostic.causes.iter().find_map(rule_position))
}

fn character_of(position: &Position) -> Option<usize> {
    let before = position.source.text().get(..position.span.start as usize)?;
    Some(before.chars().rev().take_while(|&c| c != '\n').count() + 1)
}
