//! Why the viewer cannot start, or cannot answer.

use std::io;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pravo_cue::Diagnostic;

use crate::engine::run::RunError;
use crate::policy::{CheckError, InputError};
use crate::{providers, state};

#[derive(Debug, thiserror::Error)]
pub enum ViewerError {
    #[error("cannot listen on 127.0.0.1:{port}: {cause}")]
    Listen { port: u16, cause: io::Error },
    #[error("cannot make a token: {0}")]
    Token(getrandom::Error),
    #[error("there is no {kind} {name}")]
    Missing { kind: &'static str, name: String },
    #[error("there is no such page")]
    NoSuchPage,
    #[error("the request is malformed: {0}")]
    Malformed(String),
    #[error("{what} is larger than the limit of {limit}")]
    TooLarge { what: &'static str, limit: String },
    #[error("{name} was not added: the studio holds at most {limit}, so remove some first")]
    NoRoom { name: String, limit: String },
    #[error("the state is sealed, and the viewer was started without an identity")]
    NoKey,
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error(transparent)]
    Unreadable(#[from] Diagnostic),
    #[error(transparent)]
    State(#[from] state::Error),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Schemas(#[from] providers::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl ViewerError {
    pub(super) fn missing(kind: &'static str, name: &str) -> ViewerError {
        let name = name.to_owned();
        ViewerError::Missing { kind, name }
    }
}

impl IntoResponse for ViewerError {
    fn into_response(self) -> Response {
        use ViewerError::*;
        let status = match &self {
            Missing { .. } | NoSuchPage | State(state::Error::Lookup(_)) => StatusCode::NOT_FOUND,
            Malformed(_) => StatusCode::BAD_REQUEST,
            TooLarge { .. } | NoRoom { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            NoKey | Input(_) | Check(_) | Unreadable(_) | Run(_) => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.to_string()).into_response()
    }
}
