//! Where a plan stands, as far as can be told without a run.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Loaded, Status};
use crate::engine::run::{Result, RunError};
use crate::state::Snapshot;

impl Loaded {
    /// `files` are the digests of the root's files, if it loads.
    pub fn status(&self, snapshot: &Snapshot, files: Option<&BTreeMap<String, String>>) -> Status {
        let is_edited = files.is_some_and(|files| *files != self.plan.files);
        match self.progress.status(snapshot) {
            status if status.is_open() && is_edited => Status::Stale,
            status => status,
        }
    }

    /// Fails if the state is sealed and the plan's file is not, or if the plan's time is up.
    pub fn require_valid(&self, snapshot: &Snapshot) -> Result<()> {
        if let Some(file) = self.unsealed_file.as_ref().filter(|_| snapshot.is_sealed()) {
            return Err(RunError::UnsealedPlan(file.clone()));
        }
        match self.expires {
            Some(expires) if expires <= Timestamp::now() && !self.progress.is_spent() => {
                let name = self.id.as_ref().map_or("the plan", |id| id.as_str());
                Err(RunError::stale([format!("{name} expired at {expires}")]))
            }
            _ => Ok(()),
        }
    }
}
