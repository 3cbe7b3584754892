//! The paths, and the way from a request to a thread on which it may take its time.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Router, middleware};
use futures::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::api::{self, completion, copy, log, overlay, plans, policies, resources, studio};
use super::assets::ASSETS;
use super::guard::{self, Guard};
use super::{Result, ViewerError, Workspace};

const LARGEST_DRAFT_MIB: usize = 1;
const LARGEST_FILE_MIB: usize = 128;

type Shared = State<Arc<Workspace>>;

pub fn router(workspace: Arc<Workspace>, guard: Guard) -> Router {
    let mut router = Router::new()
        .route("/api/overview", read(api::overview))
        .route("/api/policies", read(policies::register))
        .route("/api/resources", read(resources::list))
        .route("/api/resource", read(resources::one))
        .route("/api/outputs", read(resources::outputs))
        .route("/api/plans", read(plans::list))
        .route("/api/plan", read(plans::one))
        .route("/api/subjects", read(plans::subjects))
        .route("/api/change", read(plans::change))
        .route("/api/document", read(plans::document))
        .route("/api/log", read(log::list))
        .route("/api/transaction", read(log::one))
        .route("/api/writer", read(log::writer))
        .route("/api/links", read(overlay::links))
        .route("/api/overlay", read(overlay::changes))
        .route("/api/studio/names", read(completion::names))
        .route("/api/studio/type", read(completion::attributes))
        .route("/api/studio/judge", post(judge))
        .route("/api/studio/copy", submit(copy::copy))
        .route("/api/studio/compare", submit(studio::compare))
        .route("/api/studio/remove", submit(studio::remove))
        .route("/api/studio/plan", post(take_plan));
    for (path, media_type, bytes) in ASSETS {
        let asset = move || async move { ([(CONTENT_TYPE, media_type)], bytes) };
        router = router.route(path, get(asset));
    }
    router
        .fallback(async || ViewerError::NoSuchPage)
        .layer(middleware::from_fn_with_state(
            Arc::new(guard),
            guard::admit,
        ))
        .with_state(workspace)
}

/// Evaluating and decrypting would hold up every other connection.
pub async fn blocking<T: Send + 'static>(
    workspace: Arc<Workspace>,
    work: impl FnOnce(&Workspace) -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(move || work(&workspace)).await;
    outcome.map_err(std::io::Error::from)?
}

fn read<Q, T>(answer: fn(&Workspace, Q) -> Result<T>) -> MethodRouter<Arc<Workspace>>
where
    Q: DeserializeOwned + Send + 'static,
    T: Serialize + 'static,
{
    get(move |State(workspace): Shared, Query(query): Query<Q>| {
        blocking(workspace, move |workspace| json(&answer(workspace, query)?))
    })
}

/// For a question that comes as the body. It may evaluate a rule, so it takes a judge's turn.
fn submit<Q, T>(answer: fn(&Workspace, Q) -> Result<T>) -> MethodRouter<Arc<Workspace>>
where
    Q: DeserializeOwned + Send + 'static,
    T: Serialize + 'static,
{
    post(move |State(workspace): Shared, body: Body| async move {
        let question = receive_json(body).await?;
        let turn = workspace.judges.clone().acquire_owned().await;
        blocking(workspace, move |workspace| {
            let _turn = turn;
            json(&answer(workspace, question)?)
        })
        .await
    })
}

async fn receive_json<T: DeserializeOwned>(body: Body) -> Result<T> {
    let body = receive(body, "the request", LARGEST_DRAFT_MIB).await?;
    serde_json::from_slice(&body).map_err(|cause| ViewerError::Malformed(cause.to_string()))
}

async fn judge(State(workspace): Shared, body: Body) -> Result<Response> {
    let draft = receive_json(body).await?;
    let turn = workspace.judges.clone().acquire_owned().await;
    // The next keystroke makes the page hang up, which drops this future and `_waiting` with it.
    let (_waiting, client) = tokio::sync::watch::channel(());
    blocking(workspace, move |workspace| {
        let _turn = turn;
        let is_wanted = || client.has_changed().is_ok();
        json(&studio::judge(workspace, draft, is_wanted)?)
    })
    .await
}

async fn take_plan(
    State(workspace): Shared,
    Query(file): Query<studio::File>,
    body: Body,
) -> Result<Response> {
    let bytes = receive(body, "the file", LARGEST_FILE_MIB).await?;
    blocking(workspace, move |workspace| {
        json(&studio::take(workspace, file, bytes)?)
    })
    .await
}

/// The excess is read and dropped, since a browser that is still sending would miss the answer.
async fn receive(body: Body, what: &'static str, limit_mib: usize) -> Result<Bytes> {
    let mut chunks = body.into_data_stream();
    let (mut bytes, mut length) = (Vec::new(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|cause| ViewerError::Malformed(cause.to_string()))?;
        length += chunk.len();
        if length <= limit_mib << 20 {
            bytes.extend_from_slice(&chunk);
        }
    }
    let limit = format!("{limit_mib} MiB");
    match bytes.len() == length {
        true => Ok(bytes.into()),
        false => Err(ViewerError::TooLarge { what, limit }),
    }
}

fn json(answer: &impl Serialize) -> Result<Response> {
    let body = serde_json::to_vec(answer).map_err(std::io::Error::from)?;
    Ok(([(CONTENT_TYPE, "application/json")], body).into_response())
}
