//! The webhook's HTTP endpoints: `/validate`, `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures::StreamExt;
use jiff::Timestamp;

use super::admission::{Admission, JudgeError};
use super::metrics::Outcome;
use super::{CLIENT_TIMEOUT, WebhookState};
use crate::policy::{Checker, Input, InputError, InputKind, Policy};

const MAX_BODY_MIB: usize = 8;
/// A body of up to this many bytes is parsed and given the flat checks on the async thread.
const SMALL_BODY: usize = 64 << 10;

/// An HTTP error in place of a verdict. An API server treats any status but 200 as a failed call.
#[derive(Debug, thiserror::Error)]
enum Rejection {
    #[error("the body did not arrive")]
    Timeout,
    #[error("the body is larger than the limit of {MAX_BODY_MIB} MiB")]
    TooLarge,
    #[error(transparent)]
    Transfer(#[from] axum::Error),
    #[error(transparent)]
    Malformed(#[from] InputError),
    #[error("the body is no AdmissionReview")]
    NotAReview,
    #[error("the AdmissionReview has no request.uid")]
    NoUid,
    #[error(transparent)]
    Internal(#[from] JudgeError),
}

impl Rejection {
    fn status(&self) -> StatusCode {
        match self {
            Rejection::Timeout => StatusCode::REQUEST_TIMEOUT,
            Rejection::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Rejection::Transfer(_)
            | Rejection::Malformed(_)
            | Rejection::NotAReview
            | Rejection::NoUid => StatusCode::BAD_REQUEST,
            Rejection::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

pub fn router(shared: Arc<WebhookState>) -> Router {
    Router::new()
        .route("/validate", post(validate))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(shared)
}

/// The webhook is ready once every watched kind has been listed. A stale cache leaves it ready,
/// since every replica may be stale at once, and most requests do not need the cache.
async fn readiness(State(shared): State<Arc<WebhookState>>) -> (StatusCode, String) {
    match (shared.cache.as_ref()).map(|cache| cache.require_listed()) {
        Some(Err(error)) => (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n")),
        Some(Ok(())) | None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

async fn metrics(State(shared): State<Arc<WebhookState>>) -> Response {
    let cache = shared.cache.as_ref().map(|cache| cache.statistics());
    match shared.metrics.render(shared.policies.get().len(), cache) {
        Ok(text) => ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")).into_response(),
    }
}

async fn validate(State(shared): State<Arc<WebhookState>>, body: Body) -> Response {
    let started = Instant::now();
    match answer(&shared, body).await {
        Ok((outcome, json)) => {
            shared.metrics.count_request(outcome, started.elapsed());
            ([(header::CONTENT_TYPE, "application/json")], json).into_response()
        }
        Err(rejection) => {
            let (outcome, status) = (Outcome::Rejected, rejection.status());
            shared.metrics.count_request(outcome, started.elapsed());
            (shared.log)(&format!("rejected a request with {status}"));
            (status, format!("{rejection}\n")).into_response()
        }
    }
}

/// Judges a request's body. Returns whether it is allowed, and the AdmissionReview to answer with.
async fn answer(shared: &Arc<WebhookState>, body: Body) -> Result<(Outcome, String), Rejection> {
    let body = tokio::time::timeout(CLIENT_TIMEOUT, receive(body)).await;
    let body = body.map_err(|_| Rejection::Timeout)??;
    let policies = shared.policies.get();
    // Most requests are small and pass, and take less time to confirm than to hand to a thread.
    let (admission, is_confirmed) = if body.len() <= SMALL_BODY {
        let admission = read(&body, policies)?;
        let is_confirmed = admission.document.surely_passes(&admission.policies);
        (admission, is_confirmed)
    } else {
        let _permit = shared.judge_permits.acquire().await;
        (
            tokio::task::block_in_place(|| read(&body, policies))?,
            false,
        )
    };
    let report = match is_confirmed {
        true => Checker::new(&[]).report,
        false => admission.decide(shared).await?,
    };
    for entry in &report.findings {
        shared
            .metrics
            .count_finding(&entry.policy, entry.consequence());
        (shared.log)(&format!(
            "{} {}",
            entry.consequence().as_str(),
            entry.to_line()
        ));
    }
    let outcome = match report.refuses() {
        true => Outcome::Denied,
        false => Outcome::Allowed,
    };
    Ok((outcome, report.to_admission(&admission.review).to_string()))
}

/// Reads a body up to the size limit. The excess is read and dropped, since a client that is still
/// sending would miss the error.
async fn receive(body: Body) -> Result<Vec<u8>, Rejection> {
    let mut chunks = body.into_data_stream();
    let mut bytes = Some(Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk?;
        bytes.take_if(|bytes| bytes.len() + chunk.len() > MAX_BODY_MIB << 20);
        bytes.iter_mut().for_each(|bytes| bytes.extend(&chunk));
    }
    bytes.ok_or(Rejection::TooLarge)
}

fn read(body: &[u8], policies: Arc<[Policy]>) -> Result<Admission, Rejection> {
    let input = Input::from_request(body, Timestamp::now())?;
    match input.kind {
        InputKind::Admission(review) if !review.uid.is_empty() => Ok(Admission {
            review,
            document: input.document,
            policies,
        }),
        InputKind::Admission(_) => Err(Rejection::NoUid),
        _ => Err(Rejection::NotAReview),
    }
}
