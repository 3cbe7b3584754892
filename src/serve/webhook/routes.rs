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

use super::admission::Admission;
use super::{CLIENT_TIMEOUT, WebhookState};
use crate::policy::{Checker, Input, InputKind, Policy};

const LARGEST_BODY_MIB: usize = 8;
/// A body of up to this many bytes is parsed and given the flat checks on the async thread.
const SMALL_BODY: usize = 64 << 10;

/// An HTTP error in place of a verdict. An API server treats any status but 200 as a failed call.
type Rejection = (StatusCode, String);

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
        Some(Err(why)) => (StatusCode::SERVICE_UNAVAILABLE, why + "\n"),
        Some(Ok(())) | None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

async fn metrics(State(shared): State<Arc<WebhookState>>) -> impl IntoResponse {
    let mut text = shared.metrics.render(shared.policies.get().len());
    text.extend(
        (shared.cache.iter()).map(|cache| super::metrics::render_cache(&cache.statistics())),
    );
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text)
}

async fn validate(State(shared): State<Arc<WebhookState>>, body: Body) -> Response {
    let started = Instant::now();
    match answer(&shared, body).await {
        Ok((is_allowed, json)) => {
            let result = if is_allowed { "allowed" } else { "denied" };
            shared.metrics.count_request(result, started.elapsed());
            ([(header::CONTENT_TYPE, "application/json")], json).into_response()
        }
        Err((status, why)) => {
            shared.metrics.count_request("rejected", started.elapsed());
            (shared.log)(&format!("rejected a request with {status}"));
            (status, why + "\n").into_response()
        }
    }
}

/// Judges a request's body. Returns whether it is allowed, and the AdmissionReview to answer with.
async fn answer(shared: &Arc<WebhookState>, body: Body) -> Result<(bool, String), Rejection> {
    let slow = |_| {
        (
            StatusCode::REQUEST_TIMEOUT,
            "the body did not arrive".to_owned(),
        )
    };
    let body = tokio::time::timeout(CLIENT_TIMEOUT, receive(body))
        .await
        .map_err(slow)??;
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
        false => admission.decide(shared).await.map_err(internal_error)?,
    };
    for entry in &report.findings {
        shared
            .metrics
            .count_finding(&entry.policy, entry.consequence());
        (shared.log)(&format!("{} {}", entry.consequence(), entry.to_line()));
    }
    let response = report.to_admission(&admission.review);
    Ok((!report.refuses(), response.to_string()))
}

fn internal_error(cause: impl ToString) -> Rejection {
    (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
}

fn bad_request(cause: impl ToString) -> Rejection {
    (StatusCode::BAD_REQUEST, cause.to_string())
}

/// Reads a body up to the size limit. The excess is read and dropped, since a client that is still
/// sending would miss the error.
async fn receive(body: Body) -> Result<Vec<u8>, Rejection> {
    let mut chunks = body.into_data_stream();
    let mut bytes = Some(Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(bad_request)?;
        bytes.take_if(|bytes| bytes.len() + chunk.len() > LARGEST_BODY_MIB << 20);
        bytes.iter_mut().for_each(|bytes| bytes.extend(&chunk));
    }
    bytes.ok_or_else(|| {
        let why = format!("the body is larger than the limit of {LARGEST_BODY_MIB} MiB");
        (StatusCode::PAYLOAD_TOO_LARGE, why)
    })
}

fn read(body: &[u8], policies: Arc<[Policy]>) -> Result<Admission, Rejection> {
    let input = Input::from_request(body, Timestamp::now()).map_err(bad_request)?;
    match input.form {
        InputKind::Admission(review) if !review.uid.is_empty() => Ok(Admission {
            review,
            document: input.document,
            policies,
        }),
        InputKind::Admission(_) => Err(bad_request("the AdmissionReview has no request.uid")),
        _ => Err(bad_request("the body is no AdmissionReview")),
    }
}
