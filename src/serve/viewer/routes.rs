//! Routes the viewer's requests to their handlers, which run on blocking threads.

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
use super::guard::{self, RequestGuard};
use super::{Result, ViewerError, Workspace};

const MAX_DRAFT_MIB: usize = 1;
const MAX_FILE_MIB: usize = 128;

type WorkspaceState = State<Arc<Workspace>>;

pub fn router(workspace: Arc<Workspace>, guard: RequestGuard) -> Router {
    let mut router = Router::new()
        .route("/api/overview", get_route(api::overview))
        .route("/api/policies", get_route(policies::list))
        .route("/api/resources", get_route(resources::list))
        .route("/api/resource", get_route(resources::one))
        .route("/api/outputs", get_route(resources::outputs))
        .route("/api/plans", get_route(plans::list))
        .route("/api/plan", get_route(plans::one))
        .route("/api/subjects", get_route(plans::subjects))
        .route("/api/change", get_route(plans::change))
        .route("/api/document", get_route(plans::document))
        .route("/api/log", get_route(log::list))
        .route("/api/transaction", get_route(log::one))
        .route("/api/writer", get_route(log::writer))
        .route("/api/links", get_route(overlay::links))
        .route("/api/overlay", get_route(overlay::changes))
        .route("/api/studio/names", get_route(completion::names))
        .route("/api/studio/type", get_route(completion::attributes))
        .route("/api/studio/judge", post(judge))
        .route("/api/studio/copy", post_route(copy::copy))
        .route("/api/studio/compare", post_route(studio::compare))
        .route("/api/studio/remove", post_route(studio::remove))
        .route("/api/studio/plan", post(upload_plan));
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

/// Runs `work` on a blocking thread, since evaluating and decrypting would stall every other
/// connection.
pub async fn blocking<T: Send + 'static>(
    workspace: Arc<Workspace>,
    work: impl FnOnce(&Workspace) -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(move || work(&workspace)).await;
    outcome.map_err(std::io::Error::from)?
}

/// A GET route whose handler takes the query string.
fn get_route<Q, T>(answer: fn(&Workspace, Q) -> Result<T>) -> MethodRouter<Arc<Workspace>>
where
    Q: DeserializeOwned + Send + 'static,
    T: Serialize + 'static,
{
    get(
        move |State(workspace): WorkspaceState, Query(query): Query<Q>| {
            blocking(workspace, move |workspace| json(&answer(workspace, query)?))
        },
    )
}

/// A POST route whose handler takes a JSON body. It may evaluate a rule, so it waits for a permit.
fn post_route<Q, T>(answer: fn(&Workspace, Q) -> Result<T>) -> MethodRouter<Arc<Workspace>>
where
    Q: DeserializeOwned + Send + 'static,
    T: Serialize + 'static,
{
    post(
        move |State(workspace): WorkspaceState, body: Body| async move {
            let request = receive_json(body).await?;
            let permit = workspace.judge_permits.clone().acquire_owned().await;
            blocking(workspace, move |workspace| {
                let _permit = permit;
                json(&answer(workspace, request)?)
            })
            .await
        },
    )
}

async fn receive_json<T: DeserializeOwned>(body: Body) -> Result<T> {
    let body = receive(body, "the request", MAX_DRAFT_MIB).await?;
    serde_json::from_slice(&body).map_err(|cause| ViewerError::Malformed(cause.to_string()))
}

async fn judge(State(workspace): WorkspaceState, body: Body) -> Result<Response> {
    let draft = receive_json(body).await?;
    let permit = workspace.judge_permits.clone().acquire_owned().await;
    // The next keystroke makes the page hang up, which drops this future and `_waiting` with it.
    let (_waiting, client) = tokio::sync::watch::channel(());
    blocking(workspace, move |workspace| {
        let _permit = permit;
        let is_wanted = || client.has_changed().is_ok();
        json(&studio::judge(workspace, draft, is_wanted)?)
    })
    .await
}

async fn upload_plan(
    State(workspace): WorkspaceState,
    Query(file): Query<studio::UploadQuery>,
    body: Body,
) -> Result<Response> {
    let bytes = receive(body, "the file", MAX_FILE_MIB).await?;
    blocking(workspace, move |workspace| {
        json(&studio::upload(workspace, file, bytes)?)
    })
    .await
}

/// Reads a body up to a size limit. The excess is read and dropped, since a browser that is still
/// sending would miss the error.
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
