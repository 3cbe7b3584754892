//! Reads and writes plan files. The plan is sealed if the state is; the fields around it are not.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use pravo_cue::load::{self, Tags};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{LoadedPlan, PlanFormatError, Progress, SavedPlan, format};
use crate::atomic_file::{OWNER_ONLY, StagedFile, folder_of};
use crate::engine::root::PublicTags;
use crate::engine::run::{Result, RunError};
use crate::files::read_plan_file;
use crate::model::Address;
use crate::state::{Digest, SealedPlan, State, TxnId};

pub struct PlanFile {
    path: PathBuf,
    content: FileContent,
}

#[derive(Serialize, Deserialize)]
struct FileContent {
    format: u32,
    /// The tags are in the clear because they may decide where the state is, and the state's key is
    /// needed to open the plan.
    tags: Tags,
    /// The names of the tags that locate the state but are left out because they are sensitive.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    needs_tags: Vec<String>,
    /// The plan, unless it is sealed. It is on one line, so that line endings cannot change its
    /// digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plan: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sealed: Option<SealedPlan>,
    /// The changes that each apply of this file finished. Only the transaction ids are used: what
    /// each did is read from the state's log.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    applied: BTreeMap<TxnId, Vec<Address>>,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl PlanFile {
    pub(super) fn create(
        path: &Path,
        body: String,
        plan: &SavedPlan,
        applied: BTreeMap<TxnId, Vec<Address>>,
        state: &State,
    ) -> Result<()> {
        let sealed = state.plans().seal_file(body.as_bytes())?;
        let clear = sealed.is_none().then(|| RawValue::from_string(body));
        let PublicTags { tags, needs_tags } = clear_tags(plan, sealed.is_some());
        let content = FileContent {
            format: SavedPlan::FORMAT,
            tags,
            needs_tags,
            plan: clear.transpose().map_err(RunError::Unwritable)?,
            sealed,
            applied,
        };
        let path = path.to_owned();
        PlanFile { path, content }.write()
    }

    pub fn read(path: &Path) -> Result<PlanFile> {
        PlanFile::parse(path, &read_plan_file(path)?)
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<PlanFile> {
        let parse = || {
            let text = load::decode(bytes).map_err(|_| PlanFormatError::NotText)?;
            let header: Header = serde_json::from_str(&text)?;
            format::require_current(header.format)?;
            Ok(serde_json::from_str(&text)?)
        };
        Ok(PlanFile {
            content: parse().map_err(|cause| not_a_plan(path, cause))?,
            path: path.to_owned(),
        })
    }

    pub fn tags(&self) -> &Tags {
        &self.content.tags
    }

    /// The names of the sensitive tags that the user must pass again, so that the state can be
    /// found.
    pub fn needs_tags(&self) -> &[String] {
        &self.content.needs_tags
    }

    pub async fn open(&self, state: &State) -> Result<LoadedPlan> {
        let FileContent {
            tags,
            plan,
            sealed,
            applied,
            ..
        } = &self.content;
        let body = match (sealed, plan) {
            (Some(sealed), _) => state.plans().open_file(sealed)?,
            (None, Some(body)) => body.get().as_bytes().to_vec(),
            (None, None) => return Err(not_a_plan(&self.path, PlanFormatError::NoBody)),
        };
        let plan = SavedPlan::decode(&body).map_err(|cause| not_a_plan(&self.path, cause))?;
        if clear_tags(&plan, sealed.is_some()).tags != *tags {
            return Err(not_a_plan(&self.path, PlanFormatError::EditedTags));
        }
        let digest = Digest::of(&body);
        let mut runs = Vec::new();
        if !applied.is_empty() {
            runs = state
                .log()
                .runs_of_plan(digest, plan.document.created)
                .await?;
            runs.retain(|run| applied.contains_key(&run.id));
        }
        Ok(LoadedPlan {
            progress: Progress::after(plan.outline(), &runs, &state.snapshot()),
            unsealed_file: sealed.is_none().then(|| self.path.clone()),
            expires: plan.expires,
            plan,
            digest,
            id: None,
        })
    }

    /// Records in the file what an apply finished, so that the next apply does the rest.
    pub fn record_applied(mut self, transaction: TxnId, finished: Vec<Address>) -> Result<()> {
        self.content.applied.insert(transaction, finished);
        self.write()
    }

    /// Writes the file atomically, readable only by its owner.
    fn write(&self) -> Result<()> {
        let text =
            serde_json::to_string_pretty(&self.content).map_err(RunError::Unwritable)? + "\n";
        let write = || {
            let target = self
                .path
                .canonicalize()
                .unwrap_or_else(|_| self.path.clone());
            if self.path.exists() && !self.path.is_file() {
                // A pipe or a device is written to, never replaced.
                return std::fs::write(&self.path, &text);
            }
            let staged = StagedFile::with_content(folder_of(&target), text.as_bytes(), OWNER_ONLY)?;
            staged.synced()?.replace(&target)
        };
        write().map_err(|error| {
            let message = format!("cannot write {}: {error}", self.path.display());
            io::Error::new(error.kind(), message).into()
        })
    }
}

/// The tags to write in the clear. If the plan is not sealed they are all readable anyway.
fn clear_tags(plan: &SavedPlan, is_sealed: bool) -> PublicTags {
    match is_sealed {
        true => plan.public_tags(),
        false => plan.tags.clone().into(),
    }
}

fn not_a_plan(path: &Path, cause: PlanFormatError) -> RunError {
    let file = path.to_owned();
    RunError::NotAPlan { file, cause }
}
