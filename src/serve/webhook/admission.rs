//! Decides one review.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Shared;
use super::cache::Cache;
use crate::policy::{Checker, ClusterView, Document, Form, Input, Policy, Report, Review};

/// A watch usually reports a write within milliseconds of its admission.
const SETTLING: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Admission {
    pub review: Review,
    pub document: Document,
    pub policies: Arc<[Policy]>,
}

struct Decision {
    report: Report,
    /// It was reached while some admitted writes were not yet reported.
    is_provisional: bool,
}

impl Admission {
    /// The error is a failure of the webhook itself.
    pub async fn decide(&self, shared: &Shared) -> Result<Report, String> {
        let needs_cache = self.policies.iter().any(Policy::needs_resources);
        let cache = shared.cache.as_ref().filter(|_| needs_cache);
        let decision = self.judge_in_turn(shared, cache).await?;
        let Some(cache) = cache.filter(|_| decision.is_provisional && decision.report.refuses())
        else {
            return Ok(decision.report);
        };
        // The refusal may rest on a state that is already past, as when an object was deleted a
        // moment ago to make room for this one.
        let refused = Instant::now();
        while cache.awaits(|admitted| admitted < refused && admitted.elapsed() < SETTLING) {
            tokio::time::sleep(POLL).await;
        }
        Ok(self.judge_in_turn(shared, Some(cache)).await?.report)
    }

    /// Writes of watched objects are judged one at a time, so that each sees those before it.
    async fn judge_in_turn(
        &self,
        shared: &Shared,
        cache: Option<&Arc<Cache>>,
    ) -> Result<Decision, String> {
        let write = (self.review.write.clone()).filter(|_| !self.review.is_dry_run);
        let write = write.zip(cache.cloned());
        let write = write.filter(|(write, cache)| cache.holds(&write.key));
        let turn = match write {
            Some(_) => Some(shared.writer.clone().lock_owned().await),
            None => None,
        };
        let permit = shared.judges.clone().acquire_owned().await;
        let (admission, cache) = (self.clone(), cache.cloned());
        let judging = tokio::task::spawn_blocking(move || {
            // Both last as long as the work, even if the client has left.
            let _held = (turn, permit);
            let decision = admission.judge(cache)?;
            if let Some((write, cache)) = write.filter(|_| !decision.report.refuses()) {
                cache.expect(&write);
            }
            Ok(decision)
        });
        judging.await.map_err(|error| error.to_string())?
    }

    fn judge(mut self, cache: Option<Arc<Cache>>) -> Result<Decision, String> {
        let is_provisional = Arc::new(AtomicBool::new(false));
        self.review.cluster = cache.map(|cache| {
            let own = self.review.write.as_ref().map(|write| write.key.clone());
            let (own, flag) = (own.filter(|key| cache.holds(key)), is_provisional.clone());
            ClusterView {
                is_written: own.is_some(),
                states: Arc::new(move || {
                    let states = cache.states(own.as_ref())?;
                    flag.store(states.len() > 1, Ordering::Relaxed);
                    Ok(states)
                }),
            }
        });
        let input = Input {
            name: "the request".to_owned(),
            form: Form::Admission(self.review),
            document: self.document,
        };
        let mut checker = Checker::new(&self.policies);
        checker.check(&input).map_err(|error| error.to_string())?;
        Ok(Decision {
            report: checker.report,
            is_provisional: is_provisional.load(Ordering::Relaxed),
        })
    }
}
