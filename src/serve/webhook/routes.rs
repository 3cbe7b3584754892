//! The three paths.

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

use super::{PATIENCE, Shared};
use crate::policy::{Checker, Form, Input, Policy, Review};

const LARGEST_BODY_MIB: usize = 8;
const SMALL_BODY: usize = 64 << 10;

/// An API server treats any status but 200 as a failed call.
type Rejection = (StatusCode, String);

pub fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/validate", post(validate))
        .route("/healthz", get(async || "ok\n"))
        .route("/metrics", get(metrics))
        .with_state(shared)
}

async fn metrics(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let text = shared.metrics.render(shared.policies.get().len());
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text)
}

async fn validate(State(shared): State<Arc<Shared>>, body: Body) -> Response {
    let started = Instant::now();
    match answer(&shared, body).await {
        Ok((is_allowed, json)) => {
            let result = if is_allowed { "allowed" } else { "denied" };
            shared.metrics.answered(result, started.elapsed());
            ([(header::CONTENT_TYPE, "application/json")], json).into_response()
        }
        Err((status, why)) => {
            shared.metrics.answered("rejected", started.elapsed());
            (shared.log)(&format!("rejected a request with {status}"));
            (status, why + "\n").into_response()
        }
    }
}

async fn answer(shared: &Arc<Shared>, body: Body) -> Result<(bool, String), Rejection> {
    let slow = |_| {
        (
            StatusCode::REQUEST_TIMEOUT,
            "the body did not arrive".to_owned(),
        )
    };
    let body = tokio::time::timeout(PATIENCE, receive(body))
        .await
        .map_err(slow)??;
    let policies = shared.policies.get();
    // Most requests are small and pass, and take less time to confirm than to hand to a thread.
    if body.len() <= SMALL_BODY {
        let (input, review) = read(&body)?;
        if input.document.surely_passes(&policies) {
            return Ok((
                true,
                Checker::new(&[]).report.to_admission(&review).to_string(),
            ));
        }
    }
    let turn = shared
        .judges
        .clone()
        .acquire_owned()
        .await
        .map_err(broken)?;
    let shared = shared.clone();
    let judging = tokio::task::spawn_blocking(move || {
        // The turn lasts as long as the work, even if the client has left.
        let _turn = turn;
        judge(&shared, &policies, &body)
    });
    judging.await.map_err(broken)?
}

fn broken(cause: impl ToString) -> Rejection {
    (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
}

fn malformed(cause: impl ToString) -> Rejection {
    (StatusCode::BAD_REQUEST, cause.to_string())
}

/// The excess is read and dropped, since a client that is still sending would miss the answer.
async fn receive(body: Body) -> Result<Vec<u8>, Rejection> {
    let mut chunks = body.into_data_stream();
    let mut bytes = Some(Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(malformed)?;
        bytes.take_if(|bytes| bytes.len() + chunk.len() > LARGEST_BODY_MIB << 20);
        bytes.iter_mut().for_each(|bytes| bytes.extend(&chunk));
    }
    bytes.ok_or_else(|| {
        let why = format!("the body is larger than the limit of {LARGEST_BODY_MIB} MiB");
        (StatusCode::PAYLOAD_TOO_LARGE, why)
    })
}

fn read(body: &[u8]) -> Result<(Input, Review), Rejection> {
    let input = Input::from_request(body, Timestamp::now()).map_err(malformed)?;
    let Form::Admission(review) = &input.form else {
        return Err(malformed("the body is no AdmissionReview"));
    };
    let review = review.clone();
    Ok((input, review))
}

fn judge(shared: &Shared, policies: &[Policy], body: &[u8]) -> Result<(bool, String), Rejection> {
    let (input, review) = read(body)?;
    let mut checker = Checker::new(policies);
    checker.check(&input).map_err(broken)?;
    let report = checker.report;
    for entry in &report.findings {
        shared.metrics.found(&entry.policy, entry.consequence());
        (shared.log)(&format!("{} {}", entry.consequence(), entry.to_line()));
    }
    Ok((!report.refuses(), report.to_admission(&review).to_string()))
}
