//! Trying configurations of one object on its provider, and keeping the best.

use std::collections::BTreeMap;

use super::Subject;
use super::parts::{self, Kind, Part, Parts};
use super::verdict::{Verdict, complaints, differences};
use crate::model::Value;
use crate::providers::{Error, Marked, Object, PlanRequest, Planned};

type Result<T = ()> = std::result::Result<T, Error>;

pub struct Search<'a> {
    subject: &'a Subject<'a>,
    /// What is planned from. Without it, configurations are only validated.
    prior: Option<&'a Object>,
    pub set: Parts,
    pub verdict: Verdict,
    tried: BTreeMap<Value, Verdict>,
}

impl Subject<'_> {
    pub(super) fn configuration(&self, set: &Parts) -> Marked {
        let is_set = &mut |part| set.contains(&part);
        Marked {
            value: parts::configuration(self.block, &self.recorded.value, is_set),
            sensitive: self.recorded.sensitive.clone(),
        }
    }

    /// `None` for a configuration that the provider will not plan.
    pub(super) async fn plan_creation(&self, set: &Parts) -> Result<Option<Planned>> {
        Ok(self
            .plan(None, &self.configuration(set))
            .await?
            .ok()
            .map(|(planned, _)| planned))
    }

    /// A plan with the number of its warnings, or else the refusal.
    async fn plan(
        &self,
        prior: Option<&Object>,
        config: &Marked,
    ) -> Result<std::result::Result<(Planned, usize), Verdict>> {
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
            Err(error @ (Error::Rejected(_) | Error::Fault(_))) => {
                Ok(Err(Verdict::Unplanned(complaints(&error.diagnostics()))))
            }
            Err(error) => Err(error),
        }
    }

    async fn judge(&self, prior: Option<&Object>, config: &Marked) -> Result<Verdict> {
        let warnings = match self
            .provider
            .validate(self.mode, self.type_name, config)
            .await
        {
            Ok(reply) => reply.warnings.len(),
            Err(Error::Rejected(said)) => return Ok(Verdict::Invalid(complaints(&said))),
            Err(error) => return Err(error),
        };
        let (differences, warnings) = match prior {
            None => (0, warnings),
            Some(object) => match self.plan(prior, config).await? {
                Ok((planned, warnings)) => (differences(&object.value, &planned), warnings),
                Err(refusal) => return Ok(refusal),
            },
        };
        Ok(Verdict::Accepted {
            differences,
            warnings,
        })
    }
}

impl<'a> Search<'a> {
    pub async fn start(
        subject: &'a Subject<'a>,
        prior: Option<&'a Object>,
        set: Parts,
    ) -> Result<Search<'a>> {
        Ok(Search {
            verdict: subject.judge(prior, &subject.configuration(&set)).await?,
            subject,
            prior,
            set,
            tried: BTreeMap::new(),
        })
    }

    /// Those of a kind that are set, or else those that could be and are not. The preferred come first.
    pub fn parts(&self, kind: Kind, are_set: bool) -> Vec<Part> {
        let mut found = Parts::new();
        parts::configuration(
            self.subject.block,
            &self.subject.recorded.value,
            &mut |part| {
                let is_set = self.set.contains(&part);
                found.extend((part.kind == kind && is_set == are_set).then_some(part));
                is_set
            },
        );
        found.into_iter().collect()
    }

    /// Sets those of `parts` that are not set and leaves out the others, if `accept` holds of the
    /// new verdict and the old.
    pub async fn switch(
        &mut self,
        parts: &[Part],
        accept: impl Fn(&Verdict, &Verdict) -> bool,
    ) -> Result<bool> {
        let set = &self.set ^ &parts.iter().cloned().collect();
        let config = self.subject.configuration(&set);
        let verdict = match self.tried.get(&config.value) {
            Some(verdict) => verdict.clone(),
            None => self.subject.judge(self.prior, &config).await?,
        };
        self.tried.insert(config.value, verdict.clone());
        let is_accepted = accept(&verdict, &self.verdict);
        if is_accepted {
            (self.set, self.verdict) = (set, verdict);
        }
        Ok(is_accepted)
    }

    /// Switches as many as it can, the first before the last. Few fail, so it goes by halves.
    async fn switch_most(
        &mut self,
        parts: &[Part],
        accept: impl Fn(&Verdict, &Verdict) -> bool,
    ) -> Result {
        let mut batches = vec![parts];
        while let Some(batch) = batches.pop() {
            if !batch.is_empty() && !self.switch(batch, &accept).await? && batch.len() > 1 {
                let (first, last) = batch.split_at(batch.len() / 2);
                batches.extend([last, first]);
            }
        }
        Ok(())
    }

    /// Sets each part of a kind that does no harm, and then those that lie inside them.
    pub async fn widen(&mut self, kind: Kind) -> Result {
        let accept = |new: &Verdict, old: &Verdict| {
            let is_noise = kind == Kind::Zero && new.warns_more_than(old);
            new.is_better_than(old) || new.is_as_good_as(old) && !is_noise
        };
        let mut seen = Parts::new();
        loop {
            let mut parts = self.parts(kind, false);
            parts.retain(|part| seen.insert(part.clone()));
            if parts.is_empty() {
                return Ok(());
            }
            self.switch_most(&parts, accept).await?;
        }
    }

    /// Sets the computed attributes that are needed. One may help only together with others, so all
    /// are set, and then each goes that can.
    async fn complete(&mut self) -> Result {
        for kind in [Kind::Computed, Kind::Input, Kind::Zero] {
            self.widen(kind).await?;
        }
        let mut computed = self.parts(Kind::Computed, true);
        computed.reverse();
        self.switch_most(&computed, Verdict::is_as_good_as).await
    }

    /// Comes as near to no change as it can without leaving out an input or a block.
    pub async fn settle(&mut self) -> Result {
        if self.verdict.is_rejected() {
            let zeros = self.parts(Kind::Zero, true);
            self.switch(&zeros, Verdict::is_better_than).await?;
        }
        if !self.verdict.is_rejected() {
            self.widen(Kind::Zero).await?;
        }
        if !self.verdict.is_settled() {
            self.complete().await?;
        }
        Ok(())
    }

    /// Leaves out each input that the provider rejects: one that it recorded of its own accord.
    pub async fn drop_rejected_inputs(&mut self) -> Result {
        let (before, mut inputs) = (self.set.clone(), self.parts(Kind::Input, true));
        while let Some(input) = inputs.pop().filter(|_| self.verdict.is_rejected()) {
            self.switch(&[input], Verdict::is_better_than).await?;
        }
        match self.set == before {
            true => Ok(()),
            false => self.settle().await,
        }
    }
}
