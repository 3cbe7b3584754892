//! Tries configurations of one object on its provider, and keeps the best.

use std::collections::BTreeMap;

use super::ArgumentChooser;
use super::parts::{self, ArgumentKind, ArgumentSet, OptionalArgument};
use super::verdict::{ProviderVerdict, differences, error_messages};
use crate::model::Value;
use crate::providers::{Error, MarkedValue, Object, PlanRequest, PlannedChange};

type Result<T = ()> = std::result::Result<T, Error>;

/// The best set of parts found so far, and the provider's verdict on it.
pub struct Search<'a> {
    chooser: &'a ArgumentChooser<'a>,
    /// The object to plan from. Without it, configurations are only validated.
    prior: Option<&'a Object>,
    pub set: ArgumentSet,
    pub verdict: ProviderVerdict,
    tried: BTreeMap<Value, ProviderVerdict>,
}

impl ArgumentChooser<'_> {
    pub(super) fn configuration(&self, set: &ArgumentSet) -> MarkedValue {
        let is_set = &mut |part| set.contains(&part);
        MarkedValue {
            value: parts::configuration(self.block, &self.recorded.value, is_set),
            sensitive: self.recorded.sensitive.clone(),
        }
    }

    /// `None` for a configuration that the provider will not plan.
    pub(super) async fn plan_creation(&self, set: &ArgumentSet) -> Result<Option<PlannedChange>> {
        Ok(self
            .plan(None, &self.configuration(set))
            .await?
            .ok()
            .map(|(planned, _)| planned))
    }

    /// Plans `config`, and returns the plan with its number of warnings. The inner error is the
    /// provider's refusal, and the outer one is any other failure.
    async fn plan(
        &self,
        prior: Option<&Object>,
        config: &MarkedValue,
    ) -> Result<std::result::Result<(PlannedChange, usize), ProviderVerdict>> {
        let request = PlanRequest {
            type_name: self.type_name,
            prior,
            config,
            part_types: &[],
            ignore_changes: &[],
            force_replace: false,
        };
        match self.provider.plan(&request).await {
            Ok(reply) => Ok(Ok((reply.value, reply.warnings.len()))),
            Err(error @ (Error::Rejected(_) | Error::ProtocolViolation(_))) => Ok(Err(
                ProviderVerdict::PlanRejected(error_messages(&error.diagnostics())),
            )),
            Err(error) => Err(error),
        }
    }

    async fn judge(&self, prior: Option<&Object>, config: &MarkedValue) -> Result<ProviderVerdict> {
        let warnings = match self
            .provider
            .validate(self.mode, self.type_name, config)
            .await
        {
            Ok(reply) => reply.warnings.len(),
            Err(Error::Rejected(errors)) => {
                return Ok(ProviderVerdict::Invalid(error_messages(&errors)));
            }
            Err(error) => return Err(error),
        };
        let (differences, warnings) = match prior {
            None => (0, warnings),
            Some(object) => match self.plan(prior, config).await? {
                Ok((planned, warnings)) => (differences(&object.value, &planned), warnings),
                Err(refusal) => return Ok(refusal),
            },
        };
        Ok(ProviderVerdict::Accepted {
            differences,
            warnings,
        })
    }
}

impl<'a> Search<'a> {
    pub async fn start(
        chooser: &'a ArgumentChooser<'a>,
        prior: Option<&'a Object>,
        set: ArgumentSet,
    ) -> Result<Search<'a>> {
        Ok(Search {
            verdict: chooser.judge(prior, &chooser.configuration(&set)).await?,
            chooser,
            prior,
            set,
            tried: BTreeMap::new(),
        })
    }

    /// The optional arguments of one kind that are set, or with `are_set` false those that could be
    /// set and are not. The preferred ones come first.
    pub fn parts(&self, kind: ArgumentKind, are_set: bool) -> Vec<OptionalArgument> {
        let mut found = ArgumentSet::new();
        parts::configuration(
            self.chooser.block,
            &self.chooser.recorded.value,
            &mut |part| {
                let is_set = self.set.contains(&part);
                found.extend((part.kind == kind && is_set == are_set).then_some(part));
                is_set
            },
        );
        found.into_iter().collect()
    }

    /// Tries the current set with each of `parts` toggled. Keeps the result if `accept(new, old)`
    /// holds for the two verdicts, and returns whether it did.
    pub async fn toggle(
        &mut self,
        parts: &[OptionalArgument],
        accept: impl Fn(&ProviderVerdict, &ProviderVerdict) -> bool,
    ) -> Result<bool> {
        let set = &self.set ^ &parts.iter().cloned().collect();
        let config = self.chooser.configuration(&set);
        let verdict = match self.tried.get(&config.value) {
            Some(verdict) => verdict.clone(),
            None => self.chooser.judge(self.prior, &config).await?,
        };
        self.tried.insert(config.value, verdict.clone());
        let is_accepted = accept(&verdict, &self.verdict);
        if is_accepted {
            (self.set, self.verdict) = (set, verdict);
        }
        Ok(is_accepted)
    }

    /// Toggles as many of `parts` as `accept` allows, preferring earlier ones. Few are expected to
    /// fail, so it tries them all at once and bisects.
    async fn toggle_most(
        &mut self,
        parts: &[OptionalArgument],
        accept: impl Fn(&ProviderVerdict, &ProviderVerdict) -> bool,
    ) -> Result {
        let mut batches = vec![parts];
        while let Some(batch) = batches.pop() {
            if !batch.is_empty() && !self.toggle(batch, &accept).await? && batch.len() > 1 {
                let (first, last) = batch.split_at(batch.len() / 2);
                batches.extend([last, first]);
            }
        }
        Ok(())
    }

    /// Sets each argument of one kind that does not make the verdict worse, and repeats that for
    /// the arguments inside them.
    pub async fn add_harmless(&mut self, kind: ArgumentKind) -> Result {
        let accept = |new: &ProviderVerdict, old: &ProviderVerdict| {
            let is_noise = kind == ArgumentKind::Zero && new.warns_more_than(old);
            new.is_better_than(old) || new.is_as_good_as(old) && !is_noise
        };
        let mut seen = ArgumentSet::new();
        loop {
            let mut parts = self.parts(kind, false);
            parts.retain(|part| seen.insert(part.clone()));
            if parts.is_empty() {
                return Ok(());
            }
            self.toggle_most(&parts, accept).await?;
        }
    }

    /// Sets the computed attributes that are needed. One may help only together with others, so all
    /// are set first, and then each that is not needed is removed.
    async fn add_needed_computed(&mut self) -> Result {
        for kind in [
            ArgumentKind::Computed,
            ArgumentKind::Input,
            ArgumentKind::Zero,
        ] {
            self.add_harmless(kind).await?;
        }
        let mut computed = self.parts(ArgumentKind::Computed, true);
        computed.reverse();
        self.toggle_most(&computed, ProviderVerdict::is_as_good_as)
            .await
    }

    /// Gets as close as it can to a plan with no change, without leaving out an input or a block.
    pub async fn minimize_diff(&mut self) -> Result {
        if self.verdict.is_rejected() {
            let zeros = self.parts(ArgumentKind::Zero, true);
            self.toggle(&zeros, ProviderVerdict::is_better_than).await?;
        }
        if !self.verdict.is_rejected() {
            self.add_harmless(ArgumentKind::Zero).await?;
        }
        if !self.verdict.plans_no_change() {
            self.add_needed_computed().await?;
        }
        Ok(())
    }

    /// Leaves out each input that the provider rejects. No configuration can have set such a value,
    /// so the provider must have recorded it by itself.
    pub async fn drop_rejected_inputs(&mut self) -> Result {
        let (before, mut inputs) = (self.set.clone(), self.parts(ArgumentKind::Input, true));
        while let Some(input) = inputs.pop().filter(|_| self.verdict.is_rejected()) {
            self.toggle(&[input], ProviderVerdict::is_better_than)
                .await?;
        }
        match self.set == before {
            true => Ok(()),
            false => self.minimize_diff().await,
        }
    }
}
