//! One run of `check`, with the steps that must wait until all of its inputs have been read.

use std::collections::HashMap;

use super::{CheckError, Checker};
use crate::policy::input::Input;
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

    /// Judges an input and gives it back, unless it is kept for the `joint` policies.
    pub fn add(&mut self, input: Input) -> Result<Option<Input>, CheckError> {
        self.catalog.learn(&input);
        if self.joint.is_empty() || input.form.locations().is_none() {
            self.checker.check(&input)?;
            return Ok(Some(input));
        }
        self.checker.count(&input);
        self.checker.judge(&input, &self.separate)?;
        self.objects.push(input);
        Ok(None)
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
