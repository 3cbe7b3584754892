//! The handlers under `/api/`, a file for each view. `web/src/api/types.ts` has their JSON shapes.

pub mod completion;
pub mod copy;
pub mod log;
pub mod overlay;
pub mod plans;
pub mod policies;
pub mod resources;
pub mod studio;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Result, Workspace};

/// The query type of an endpoint that takes no parameters.
#[derive(Deserialize)]
pub struct NoQuery {}

/// The facts that the page shows around every view. When `news` changes, the page fetches
/// everything else again.
pub fn overview(workspace: &Workspace, _: NoQuery) -> Result<Value> {
    let (snapshot, state) = (workspace.reload()?, workspace.state());
    let directory = fs_err::canonicalize(&workspace.settings.directory)?;
    Ok(json!({
        "root": directory.file_name().unwrap_or_default().to_string_lossy(),
        "state": state.storage().location().to_string(),
        "news": workspace.change_digest(&snapshot),
        "sealed": snapshot.is_sealed(),
        "identity": state.access().signer(),
        "has_values": workspace.has_values(),
        "warnings": state.heads().warnings(),
    }))
}
