//! The viewer: one page, compiled in, and the JSON that it reads.
//!
//! Every request passes `guard`, and every value passes `redaction`, so the page is never trusted
//! with a secret. `workspace` caches what has been read of the root and the state for as long as it
//! is current. Nothing here writes to either, or starts a provider.

mod api;
mod assets;
mod error;
mod guard;
mod memo;
mod plans;
mod redaction;
mod root;
mod routes;
mod rows;
mod schemas;
mod verdict;
mod workspace;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::serve::ListenerExt;
use pravo_cue::load::Tags;
use tokio::net::TcpListener;

use crate::engine::root::Variables;
use crate::providers::{Functions, Installer};
use crate::state::State;
pub use error::ViewerError;
use guard::RequestGuard;
use workspace::Workspace;

type Result<T, E = ViewerError> = std::result::Result<T, E>;

pub struct ViewerSettings {
    pub directory: PathBuf,
    pub tags: Tags,
    pub sensitive_tags: BTreeSet<String>,
    pub environment: Variables,
    pub state: State,
    pub installer: Installer,
    pub functions: Functions,
    pub first_plan: Option<FirstPlan>,
}

/// The plan that the page opens at.
#[derive(Clone)]
pub enum FirstPlan {
    /// A plan file, which may lie outside the root.
    File(PathBuf),
    /// An id, or the beginning of one.
    Stored(String),
}

pub struct Viewer {
    listener: TcpListener,
    guard: RequestGuard,
    workspace: Arc<Workspace>,
    first_plan: Option<String>,
}

impl Viewer {
    /// Listens on 127.0.0.1. Port 0 means any free one.
    pub async fn bind(port: u16, settings: ViewerSettings) -> Result<Viewer> {
        let workspace = Arc::new(Workspace::new(settings));
        let first_plan = routes::blocking(workspace.clone(), Workspace::first_plan).await?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.map_err(|cause| ViewerError::Listen { port, cause })?;
        Ok(Viewer {
            guard: RequestGuard::new(listener.local_addr()?.port())?,
            listener,
            workspace,
            first_plan,
        })
    }

    pub fn port(&self) -> u16 {
        self.guard.port
    }

    pub fn token(&self) -> &str {
        &self.guard.token
    }

    /// The address for people, which holds the token.
    pub fn url(&self) -> String {
        self.url_with("token", self.token())
    }

    /// The address for the program that opens a browser. Any local user can read that program's
    /// command line, so this address works only once.
    pub fn single_use_url(&self) -> Result<String> {
        Ok(self.url_with("code", &self.guard.issue_code()?))
    }

    fn url_with(&self, name: &str, credential: &str) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.append_pair(name, credential);
        if let Some(key) = &self.first_plan {
            query.extend_pairs([("view", "plans"), ("plan", key)]);
        }
        format!("http://127.0.0.1:{}/?{}", self.port(), query.finish())
    }

    pub async fn serve(self) -> Result<()> {
        // The caches are filled while the browser starts. An error is ignored here, since the
        // request that needs the value will meet it again.
        tokio::spawn(routes::blocking(self.workspace.clone(), Workspace::warm_up));
        let listener = (self.listener).tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, routes::router(self.workspace, self.guard)).await?)
    }
}
