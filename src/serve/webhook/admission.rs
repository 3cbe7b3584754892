//! Judges one AdmissionReview, against the watched objects if a rule needs them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::task::JoinError;

use super::WebhookState;
use super::cache::WatchCache;
use crate::policy::{
    AdmissionRequest, CheckError, Checker, ClusterView, Document, Input, InputKind, Policy, Report,
};

/// How long a refusal waits for a pending write to be reported. A watch usually reports one within
/// milliseconds of its admission.
const PENDING_WRITE_WAIT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Admission {
    pub review: AdmissionRequest,
    pub document: Document,
    pub policies: Arc<[Policy]>,
}

/// A failure of the webhook itself, and not a refusal.
#[derive(Debug, thiserror::Error)]
pub enum JudgeError {
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error(transparent)]
    Task(#[from] JoinError),
}

struct Decision {
    report: Report,
    /// Whether the decision was reached while some admitted writes were not yet reported by a
    /// watch.
    is_provisional: bool,
}

impl Admission {
    pub async fn decide(&self, shared: &WebhookState) -> Result<Report, JudgeError> {
        let needs_cache = self.policies.iter().any(Policy::needs_resources);
        let cache = shared.cache.as_ref().filter(|_| needs_cache);
        let decision = self.judge_in_turn(shared, cache).await?;
        let Some(cache) = cache.filter(|_| decision.is_provisional && decision.report.refuses())
        else {
            return Ok(decision.report);
        };
        // The refusal may rest on outdated objects, as when one was deleted a moment ago to make
        // room for this one. So wait for the pending writes, and judge once more.
        let refused = Instant::now();
        while cache
            .has_pending(|admitted| admitted < refused && admitted.elapsed() < PENDING_WRITE_WAIT)
        {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(self.judge_in_turn(shared, Some(cache)).await?.report)
    }

    /// Judges on a blocking thread, and notes an admitted write as pending. Writes of watched
    /// objects are judged one at a time, so that each sees those before it.
    async fn judge_in_turn(
        &self,
        shared: &WebhookState,
        cache: Option<&Arc<WatchCache>>,
    ) -> Result<Decision, JudgeError> {
        let write = (self.review.write.clone()).filter(|_| !self.review.is_dry_run);
        let write = write.zip(cache.cloned());
        let write = write.filter(|(write, cache)| cache.is_watched(&write.key));
        let write_guard = match write {
            Some(_) => Some(shared.write_lock.clone().lock_owned().await),
            None => None,
        };
        let permit = shared.judge_permits.clone().acquire_owned().await;
        let (admission, cache) = (self.clone(), cache.cloned());
        let judging = tokio::task::spawn_blocking(move || {
            // The lock and the permit are held until the work ends, even if the client has left.
            let _held = (write_guard, permit);
            let decision = admission.judge(cache)?;
            if let Some((write, cache)) = write.filter(|_| !decision.report.refuses()) {
                cache.add_pending(&write);
            }
            Ok(decision)
        });
        judging.await?
    }

    fn judge(mut self, cache: Option<Arc<WatchCache>>) -> Result<Decision, JudgeError> {
        let is_provisional = Arc::new(AtomicBool::new(false));
        self.review.cluster = cache.map(|cache| {
            let own = self.review.write.as_ref().map(|write| write.key.clone());
            let (own, flag) = (
                own.filter(|key| cache.is_watched(key)),
                is_provisional.clone(),
            );
            ClusterView {
                is_written: own.is_some(),
                states: Arc::new(move || {
                    let states = cache.possible_states(own.as_ref())?;
                    flag.store(states.len() > 1, Ordering::Relaxed);
                    Ok(states)
                }),
            }
        });
        let input = Input {
            name: "the request".to_owned(),
            kind: InputKind::Admission(self.review),
            document: self.document,
        };
        let mut checker = Checker::new(&self.policies);
        checker.check(&input)?;
        Ok(Decision {
            report: checker.report,
            is_provisional: is_provisional.load(Ordering::Relaxed),
        })
    }
}
