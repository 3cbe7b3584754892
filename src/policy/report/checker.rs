//! Judges inputs, and turns their findings into the entries of a report.

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::{Class, nearest};

use super::baseline::Fingerprinter;
use super::{Baseline, EntryVerdict, Explanation, Location, Report, ReportEntry, Summary};
use crate::model::text::one_line;
use crate::policy::input::{Input, InputError, InputKind, TerraformFiles};
use crate::policy::judge::{
    Finding, FindingEffect, JudgeFn, JudgingStage, Verdicts, WorkCounts, change_index, judge,
};
use crate::policy::rule::{Level, Policy, RuleError};

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Rule(#[from] RuleError),
    #[error("no input has a change at {addr}{}", .guess.iter().map(|it| format!("; did you mean {it}?")).collect::<String>())]
    NoSuchChange { addr: String, guess: Option<String> },
}

/// Judges inputs one after another into one report.
pub struct Checker<'a> {
    pub(super) policies: &'a [Policy],
    pub baseline: Baseline,
    /// The address of the change to explain.
    pub explain: Option<String>,
    /// Suggestions for `explain`: the most similar address of each input that lacks it.
    guesses: Vec<String>,
    /// The names of the policies that have judged some input.
    judged: HashSet<String>,
    pub terraform_files: Option<Arc<TerraformFiles>>,
    pub report: Report,
    pub work: WorkCounts,
}

impl<'a> Checker<'a> {
    pub fn new(policies: &'a [Policy]) -> Checker<'a> {
        let report = Report {
            findings: Vec::new(),
            summary: Summary {
                policies: policies.len(),
                ..Summary::default()
            },
            unmatched: Vec::new(),
            explanations: Vec::new(),
            inputs: Vec::new(),
            policies: Vec::from_iter(
                policies
                    .iter()
                    .map(|it| (it.name.clone(), it.description.clone())),
            ),
        };
        Checker {
            policies,
            baseline: Baseline::default(),
            explain: None,
            guesses: Vec::new(),
            judged: HashSet::new(),
            terraform_files: None,
            report,
            work: WorkCounts::default(),
        }
    }

    pub fn check(&mut self, input: &Input) -> Result<(), CheckError> {
        self.count(input);
        self.judge(input, self.policies)
    }

    pub(super) fn count(&mut self, input: &Input) {
        self.report.summary.inputs += 1;
        self.report.summary.changes += input.document.len();
        self.report.inputs.push(input.name.clone());
    }

    pub(super) fn judge(&mut self, input: &Input, policies: &[Policy]) -> Result<(), CheckError> {
        self.record(input, policies, &input.judge(policies)?)
    }

    /// Adds the verdicts of these policies on an input to the report.
    pub(super) fn record(
        &mut self,
        input: &Input,
        policies: &[Policy],
        verdicts: &Verdicts,
    ) -> Result<(), CheckError> {
        let first = self.report.findings.len();
        self.baseline.begin_input();
        for verdict in verdicts.0.iter().filter(|it| !it.findings.is_empty()) {
            let fingerprinter = Fingerprinter::new(&verdict.policy);
            for finding in &verdict.findings {
                let mut entry = self.entry(input, &verdict.policy, finding, &fingerprinter)?;
                self.waive(&mut entry, finding, &fingerprinter);
                *match entry.verdict {
                    EntryVerdict::Violated => &mut self.report.summary.violated,
                    EntryVerdict::Undecided => &mut self.report.summary.undecided,
                    EntryVerdict::Waived => &mut self.report.summary.waived,
                } += 1;
                self.report.findings.push(entry);
            }
        }
        self.explain_in(input, policies, first)?;
        for verdict in &verdicts.0 {
            self.work += verdict.work;
            let (name, unmatched) = (&verdict.policy.name, &mut self.report.unmatched);
            let is_first = self.judged.insert(name.clone());
            match (verdict.has_matched, unmatched.binary_search(name)) {
                (true, Ok(at)) => drop(unmatched.remove(at)),
                (false, Err(at)) if is_first => unmatched.insert(at, name.clone()),
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds the explanations for this input, whose findings start at index `first` of the report.
    fn explain_in(
        &mut self,
        input: &Input,
        policies: &[Policy],
        first: usize,
    ) -> Result<(), InputError> {
        let Some(addr) = &self.explain else {
            return Ok(());
        };
        let addresses = input.document.addresses_of(addr);
        if addresses.is_empty() {
            let addresses = || input.document.subjects().map(|[addr, ..]| addr);
            let longer = || addresses().find(|known| known.contains(addr.as_str()));
            (self.guesses).extend(nearest(addr, addresses()).or_else(longer).map(one_line));
            return Ok(());
        }
        for policy in policies {
            let findings = &self.report.findings[first..];
            let all = Explanation::for_addresses(input, &addresses, policy, findings);
            self.report.explanations.extend(all?);
        }
        Ok(())
    }

    /// Fails if no input had the change that was to be explained. Call it after the last input.
    pub(super) fn require_explanation(&self) -> Result<(), CheckError> {
        let (Some(addr), []) = (&self.explain, &self.report.explanations[..]) else {
            return Ok(());
        };
        let guesses = || self.guesses.iter().map(String::as_str);
        Err(CheckError::NoSuchChange {
            addr: one_line(addr),
            guess: nearest(addr, guesses())
                .or(guesses().next())
                .map(str::to_owned),
        })
    }

    fn entry(
        &mut self,
        input: &Input,
        policy: &Policy,
        finding: &Finding,
        fingerprinter: &Fingerprinter,
    ) -> Result<ReportEntry, InputError> {
        let path = finding.inner_path();
        let addr = finding.addr.as_deref();
        let [fingerprint, nameless] = fingerprinter.fingerprints(finding, path.as_deref());
        let position = finding.marks().first().map(|mark| mark.position.clone());
        let source = self.source(input, finding)?;
        // Several files may have been judged as one.
        let own_file = source.as_ref().filter(|_| input.kind.locations().is_some());
        Ok(ReportEntry {
            policy: policy.name.clone(),
            description: policy.description.clone(),
            level: match finding.effect {
                FindingEffect::Warns => Level::Warn,
                _ => policy.terms.level,
            },
            verdict: match finding.is_undecided() {
                true => EntryVerdict::Undecided,
                false => EntryVerdict::Violated,
            },
            input: own_file.map_or(&input.name, |it| &it.file).clone(),
            addr: addr.map(str::to_owned),
            fingerprint,
            nameless,
            path,
            message: finding.message(),
            is_stated: finding.diagnostic.statement.is_some(),
            rule: Location::in_rule(&position.unwrap_or_else(|| policy.start())),
            source,
            hint: finding.diagnostic.hint.clone(),
        })
    }

    fn waive(&mut self, entry: &mut ReportEntry, finding: &Finding, fingerprinter: &Fingerprinter) {
        let why = match &finding.effect {
            FindingEffect::Waived(waiver) => format!("until {}: {}", waiver.until, waiver.reason),
            _ if finding.can_be_waived && self.baseline.take(entry, fingerprinter) => {
                "by the baseline".to_owned()
            }
            _ => return,
        };
        entry.message += &format!(" (waived {})", one_line(&why));
        entry.verdict = EntryVerdict::Waived;
    }

    /// Finds the file and line that declare the subject of a finding.
    fn source(&mut self, input: &Input, finding: &Finding) -> Result<Option<Location>, InputError> {
        let place = match (&input.kind, &self.terraform_files, &finding.addr) {
            (InputKind::Tofu, Some(files), Some(addr)) => {
                // A moved resource is declared at its new address.
                let index = change_index(&finding.diagnostic.path);
                files.locate(index.map_or(addr, |index| &input.document.changes[index].addr))?
            }
            (InputKind::Manifest(locations) | InputKind::Data(locations), _, Some(addr)) => {
                // An object has the same index in `changes` and in `resources`.
                let index = finding.diagnostic.path.entry().map(|(_, index)| index);
                let index = index.or_else(|| input.document.index_of(addr));
                let origin = index.and_then(|index| locations.get(index));
                origin.map(|(file, line)| (file.to_string(), *line))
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
    /// Judges this input with no apply to follow, so nothing can wait for a recheck.
    pub fn judge(&self, policies: &[Policy]) -> Result<Verdicts, CheckError> {
        self.judge_by(judge, policies)
    }

    pub(in crate::policy) fn judge_by(
        &self,
        judge: JudgeFn,
        policies: &[Policy],
    ) -> Result<Verdicts, CheckError> {
        if self.document.has_nothing_to_judge() {
            return Ok(Verdicts(Vec::new()));
        }
        if !self.document.has_resources()
            && !matches!(&self.kind, InputKind::Admission(review) if review.cluster.is_some())
            && let Some(policy) = policies.iter().find(|policy| policy.needs_resources())
        {
            let (name, input) = (policy.name.clone(), self.name.clone());
            return Err(RuleError::NeedsResources { name, input }.into());
        }
        let verdicts = match &self.kind {
            InputKind::Admission(review) => review.judge_by(judge, policies, &self.document),
            _ => judge(policies, &self.document, JudgingStage::Final),
        };
        let mut failures = verdicts.findings().map(|(_, finding)| &finding.diagnostic);
        if let Some(unreadable) = failures.find(|failure| failure.class == Class::Source) {
            return Err(InputError::from(unreadable.clone()).into());
        }
        drop(failures);
        Ok(verdicts)
    }
}
