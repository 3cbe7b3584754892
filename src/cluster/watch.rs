//! Follows the objects of a kind, and says up to which moment nothing was missed.
//!
//! An open watch proves nothing. A kind with no events looks the same as a connection that hangs,
//! and a watch goes on after its permission is withdrawn. So each watch lasts one short *round*,
//! and the next resumes where it ended. A round vouches for the moment at which it began if:
//!
//! - a read of one object, which the API server must check with its store, succeeded beside it;
//! - the API server itself ended the watch, so the connection was alive throughout; and
//! - the events reached the revision of that read, or else ran dry, so none was still queued.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, StreamExt};
use pravo_cue::Data;

use super::{Cluster, ClusterError, Fault, Kind, Listing, metadata, parse, request, text, within};
use crate::model::text::one_line;
use crate::policy::{Object, precedes};

/// A watch that has nothing to say for this long has no backlog.
const LULL: Duration = Duration::from_millis(500);
/// The status with which a server says that it cannot resume from a revision.
const GONE: u16 = 410;

pub enum Event {
    Listed(Listing),
    Stored(Object),
    Removed(Object),
    /// Every change made before this moment has been reported.
    Current(Instant),
    Failed(ClusterError),
}

struct Follower<'a, Report> {
    cluster: &'a Cluster,
    kind: &'a Kind,
    round: Duration,
    /// Of the last event. Without one, the kind must be listed.
    revision: Option<String>,
    report: Report,
}

impl Cluster {
    /// Never ends. A round is at least a second.
    pub async fn follow(&self, kind: &Kind, round: Duration, report: impl FnMut(Event)) {
        let mut follower = Follower {
            cluster: self,
            kind,
            round: Duration::from_secs(round.as_secs().max(1)),
            revision: None,
            report,
        };
        let mut pause = LULL;
        loop {
            let began = Instant::now();
            match follower.advance().await {
                Ok(is_current) => {
                    pause = LULL;
                    match is_current {
                        true => (follower.report)(Event::Current(began)),
                        // A server that hangs up at once must not be asked in a tight loop.
                        false => tokio::time::sleep_until((began + LULL).into()).await,
                    }
                }
                Err(error) => {
                    (follower.report)(Event::Failed(error));
                    tokio::time::sleep(pause).await;
                    pause = follower.round.min(2 * pause);
                }
            }
        }
    }
}

impl<Report: FnMut(Event)> Follower<'_, Report> {
    /// A listing or a round. Returns whether it vouches for the moment at which it began.
    async fn advance(&mut self) -> Result<bool, ClusterError> {
        let (cluster, kind) = (self.cluster, self.kind);
        let Some(start) = self.revision.clone() else {
            let listing = cluster.list(kind).await?;
            self.revision = Some(listing.revision.clone());
            (self.report)(Event::Listed(listing));
            return Ok(true);
        };
        let (patience, path) = (2 * self.round + 2 * LULL, kind.path(&[("limit", "1")]));
        let both = async { tokio::try_join!(cluster.get(&path), self.watch(&start)) };
        let outcome = within(patience, both).await;
        match outcome {
            // The store was restored from a backup, and a watch would wait for its future.
            Ok((probe, _)) if precedes(metadata(&probe, "resourceVersion"), &start) => {}
            Ok((probe, ran_dry)) => {
                let (reached, wanted) = (
                    self.revision.as_deref(),
                    metadata(&probe, "resourceVersion"),
                );
                return Ok(
                    ran_dry || reached.is_some_and(|it| it == wanted || precedes(wanted, it))
                );
            }
            Err(Fault::Status { code: GONE, .. }) => {}
            Err(fault) => return Err(fault.during(format!("watch {kind}"))),
        }
        self.revision = None;
        Ok(false)
    }

    /// Until the server ends it. Returns whether it ever ran dry.
    async fn watch(&mut self, start: &str) -> Result<bool, Fault> {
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
            ran_dry |= asked.elapsed() >= LULL;
            match line {
                Some(line) => self.take(&parse(line.map_err(|it| Fault::connection(&it))?)?)?,
                None => return Ok(ran_dry),
            }
        }
    }

    fn take(&mut self, event: &Data) -> Result<(), Fault> {
        let object = event.get("object").ok_or(Fault::Malformed)?;
        match text(event, "type") {
            "ADDED" | "MODIFIED" => (self.report)(Event::Stored(self.kind.object(object))),
            "DELETED" => (self.report)(Event::Removed(self.kind.object(object))),
            "BOOKMARK" => {}
            "ERROR" => {
                // Whatever went wrong, the same revision may well meet it again.
                self.revision = None;
                let code = object.get("code").and_then(|it| it.as_number()?.to_i64());
                return Err(Fault::Status {
                    code: code.and_then(|it| it.try_into().ok()).unwrap_or(500),
                    message: one_line(text(object, "message")),
                });
            }
            _ => return Err(Fault::Malformed),
        }
        self.revision = Some(metadata(object, "resourceVersion").to_owned());
        Ok(())
    }
}
