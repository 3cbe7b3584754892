//! One run of `check`, with the steps that must wait until all of its inputs have been read.

use std::collections::HashMap;

use pravo_cue::parallel::in_parallel;

use super::{CheckError, Checker};
use crate::policy::input::{CandidateFile, Input, InputError};
use crate::policy::judge::Verdicts;
use crate::policy::rule::{Catalog, Policy};

pub struct CheckRun<'a> {
    pub checker: Checker<'a>,
    /// An input may define a kind that a rule names, so names are checked last.
    pub catalog: Catalog,
    /// The policies that need `resources`, and so judge all manifests or data files together.
    joint: Vec<Policy>,
    /// The policies that judge each input by itself.
    separate: Vec<Policy>,
    /// The manifests or data files, which the `joint` policies judge as one document.
    objects: Vec<Input>,
}

/// An input, and the verdicts of the policies that judge it by itself.
pub struct JudgedInput {
    pub input: Input,
    verdicts: Result<Verdicts, CheckError>,
}

impl<'a> CheckRun<'a> {
    pub fn new(checker: Checker<'a>, catalog: Catalog) -> CheckRun<'a> {
        let (joint, separate) =
            (checker.policies.iter().cloned()).partition(Policy::needs_resources);
        CheckRun {
            checker,
            catalog,
            joint,
            separate,
            objects: Vec::new(),
        }
    }

    /// Reads and judges a batch of files on all cores, for [`CheckRun::add`] to take in their
    /// order. `read` gives `None` for a file that is no input.
    pub fn judge_files(
        &self,
        files: &[CandidateFile],
        read: impl Fn(&CandidateFile) -> Result<Option<Input>, InputError> + Sync,
    ) -> Vec<Result<Option<JudgedInput>, InputError>> {
        in_parallel(files.len(), false, |index, (): &mut ()| {
            Ok(read(&files[index])?.map(|input| self.judge(input)))
        })
    }

    fn judge(&self, input: Input) -> JudgedInput {
        let verdicts = match self.waits_for_others(&input) {
            true => input.judge(&self.separate),
            false => input.judge(self.checker.policies),
        };
        JudgedInput { input, verdicts }
    }

    /// Reports on an input and gives it back, unless it is kept for the `joint` policies.
    pub fn add(&mut self, judged: JudgedInput) -> Result<Option<Input>, CheckError> {
        let JudgedInput { input, verdicts } = judged;
        self.catalog.record_input(&input);
        self.checker.count(&input);
        if !self.waits_for_others(&input) {
            (self.checker).record(&input, self.checker.policies, &verdicts?)?;
            return Ok(Some(input));
        }
        self.checker.record(&input, &self.separate, &verdicts?)?;
        self.objects.push(input);
        Ok(None)
    }

    fn waits_for_others(&self, input: &Input) -> bool {
        !self.joint.is_empty() && input.kind.locations().is_some()
    }

    pub fn finish(self) -> Result<Checker<'a>, CheckError> {
        let mut checker = self.checker;
        for policy in checker.policies {
            policy.vet_names(&self.catalog)?;
        }
        if let Some(all) = Input::joined(self.objects) {
            checker.judge(&all, &self.joint)?;
            let report = &mut checker.report;
            if report.findings.iter().any(|entry| entry.input == all.name) {
                report.inputs.push(all.name);
            }
            let order: HashMap<_, _> = report
                .inputs
                .iter()
                .rev()
                .zip((0..report.inputs.len()).rev())
                .collect();
            (report.findings)
                .sort_by_cached_key(|it| (order.get(&it.input).copied(), it.policy.clone()));
        }
        checker.require_explanation()?;
        Ok(checker)
    }
}
