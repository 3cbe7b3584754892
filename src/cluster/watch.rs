//! Watches the objects of a kind, and reports up to which moment no change was missed.
//!
//! An open watch proves nothing. A kind with no events looks the same as a connection that hangs,
//! and a watch goes on after its permission is withdrawn. So each watch lasts one short *round*,
//! and the next resumes where it ended. A round confirms that every change before its start was
//! reported if:
//!
//! - a read of one object, which the API server must check with its store, succeeded beside it;
//! - the API server itself ended the watch, so the connection was alive throughout; and
//! - the events reached the revision of that read, or else ran dry, so none was still queued.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, StreamExt};
use pravo_cue::Data;

use super::{
    Action, Cluster, FailedRequest, Kind, Listing, RequestError, metadata, parse, request,
    string_field, with_timeout,
};
use crate::model::text::one_line;
use crate::policy::{ClusterObject, is_older_revision};

/// A watch that sends nothing for this long has no backlog. It is also the first retry delay.
const QUIET_PERIOD: Duration = Duration::from_millis(500);
/// The status with which a server says that it cannot resume from a revision.
const GONE: u16 = 410;

pub enum WatchEvent {
    /// A full listing, which replaces all that was known of the kind.
    Listed(Listing),
    /// An object was added or modified.
    Stored(ClusterObject),
    Removed(ClusterObject),
    /// Every change made before this moment has been reported.
    Confirmed(Instant),
    Failed(FailedRequest),
}

struct KindWatcher<'a, Report> {
    cluster: &'a Cluster,
    kind: &'a Kind,
    round: Duration,
    /// The `resourceVersion` of the last event or listing. Without one, the kind must be listed.
    revision: Option<String>,
    report: Report,
}

impl Cluster {
    /// Lists and then watches a kind for ever, retrying after errors. `round` is how long each
    /// watch lasts, and is raised to at least a second.
    pub async fn watch_kind(&self, kind: &Kind, round: Duration, report: impl FnMut(WatchEvent)) {
        let mut watcher = KindWatcher {
            cluster: self,
            kind,
            round: Duration::from_secs(round.as_secs().max(1)),
            revision: None,
            report,
        };
        let mut pause = QUIET_PERIOD;
        loop {
            let began = Instant::now();
            match watcher.advance().await {
                Ok(is_current) => {
                    pause = QUIET_PERIOD;
                    match is_current {
                        true => (watcher.report)(WatchEvent::Confirmed(began)),
                        // A server that hangs up at once must not be asked in a tight loop.
                        false => tokio::time::sleep_until((began + QUIET_PERIOD).into()).await,
                    }
                }
                Err(error) => {
                    (watcher.report)(WatchEvent::Failed(error));
                    tokio::time::sleep(pause).await;
                    pause = watcher.round.min(2 * pause);
                }
            }
        }
    }
}

impl<Report: FnMut(WatchEvent)> KindWatcher<'_, Report> {
    /// Makes a listing or one round. Returns whether every change before its start has been
    /// reported.
    async fn advance(&mut self) -> Result<bool, FailedRequest> {
        let (cluster, kind) = (self.cluster, self.kind);
        let Some(start) = self.revision.clone() else {
            let listing = cluster.list(kind).await?;
            self.revision = Some(listing.revision.clone());
            (self.report)(WatchEvent::Listed(listing));
            return Ok(true);
        };
        let (timeout, path) = (
            2 * self.round + 2 * QUIET_PERIOD,
            kind.path(&[("limit", "1")]),
        );
        let both = async { tokio::try_join!(cluster.get(&path), self.watch(&start)) };
        let outcome = with_timeout(timeout, both).await;
        match outcome {
            // The revision went backwards, so the store was restored from a backup. A watch would
            // wait for a revision that is yet to come, so the kind is listed again.
            Ok((probe, _)) if is_older_revision(metadata(&probe, "resourceVersion"), &start) => {}
            Ok((probe, ran_dry)) => {
                let (reached, wanted) = (
                    self.revision.as_deref(),
                    metadata(&probe, "resourceVersion"),
                );
                return Ok(ran_dry
                    || reached.is_some_and(|it| it == wanted || is_older_revision(wanted, it)));
            }
            Err(RequestError::Status { code: GONE, .. }) => {}
            Err(fault) => return Err(fault.during(Action::Watch(kind.clone()))),
        }
        self.revision = None;
        Ok(false)
    }

    /// Watches until the server ends the round. Returns whether the events ever ran dry, that is,
    /// paused for the quiet period.
    async fn watch(&mut self, start: &str) -> Result<bool, RequestError> {
        let path = self.kind.path(&[
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", start),
            ("timeoutSeconds", &self.round.as_secs().to_string()),
        ]);
        let body = self.cluster.0.request_stream(request(&path)?).await?;
        let (mut lines, mut ran_dry) = (pin!(body.lines()), false);
        loop {
            let asked = Instant::now();
            let line = lines.next().await;
            ran_dry |= asked.elapsed() >= QUIET_PERIOD;
            match line {
                Some(line) => {
                    self.handle_event(&parse(line.map_err(|it| RequestError::connection(&it))?)?)?
                }
                None => return Ok(ran_dry),
            }
        }
    }

    fn handle_event(&mut self, event: &Data) -> Result<(), RequestError> {
        let object = event.get("object").ok_or(RequestError::Malformed)?;
        match string_field(event, "type") {
            "ADDED" | "MODIFIED" => (self.report)(WatchEvent::Stored(self.kind.object(object))),
            "DELETED" => (self.report)(WatchEvent::Removed(self.kind.object(object))),
            "BOOKMARK" => {}
            "ERROR" => {
                // Resuming from the same revision may well fail again, so the kind is listed anew.
                self.revision = None;
                let code = object.get("code").and_then(|it| it.as_number()?.to_i64());
                return Err(RequestError::Status {
                    code: code.and_then(|it| it.try_into().ok()).unwrap_or(500),
                    message: one_line(string_field(object, "message")),
                });
            }
            _ => return Err(RequestError::Malformed),
        }
        self.revision = Some(metadata(object, "resourceVersion").to_owned());
        Ok(())
    }
}
