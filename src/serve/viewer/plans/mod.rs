//! Opens what a rule can be tried on, by its key: `state`, `stored:ID`, `file:PATH` or `dropped:N`.

mod checkout;
mod opened;
mod plan_files;
pub mod report;

use std::path::Path;
use std::sync::Arc;

use super::memo::stamp;
use super::workspace::{StateView, Workspace};
use super::{FirstPlan, Result, ViewerError};
use crate::engine::run::{PlanFile, stored};
use crate::files::read_plan_file;
use crate::policy::display_path;
pub use checkout::CheckoutCache;
pub use opened::OpenedPlan;
pub use plan_files::PlanFiles;

const STATE: &str = "state";

/// Where a plan comes from, which is the prefix of its key.
#[derive(Clone, Copy)]
pub enum PlanKind {
    Stored,
    File,
    /// A file that the user dropped on the page. It is kept in memory only.
    Dropped,
}

impl PlanKind {
    pub fn name(self) -> &'static str {
        match self {
            PlanKind::Stored => "stored",
            PlanKind::File => "file",
            PlanKind::Dropped => "dropped",
        }
    }

    pub fn key(self, name: impl std::fmt::Display) -> String {
        format!("{}:{name}", self.name())
    }

    pub fn name_in(self, key: &str) -> Option<&str> {
        key.strip_prefix(self.name())?.strip_prefix(':')
    }
}

impl Workspace {
    /// The key of the plan that the page opens at, which must be readable.
    pub fn first_plan(&self) -> Result<Option<String>> {
        let key = match &self.settings.first_plan {
            None => return Ok(None),
            Some(FirstPlan::File(path)) => PlanKind::File.key(display_path(path)),
            Some(FirstPlan::Stored(id)) => {
                PlanKind::Stored.key(self.block_on(self.state().plans().get(id))?.0.id)
            }
        };
        self.open(&*self.state_view()?, &key)?;
        Ok(Some(key))
    }

    /// Searches the root's directory again, and returns the names of the plan files.
    pub fn plan_files(&self) -> Vec<String> {
        let named = match &self.settings.first_plan {
            Some(FirstPlan::File(path)) => Some(display_path(path)),
            _ => None,
        };
        self.files.find_files(&self.settings.directory, named)
    }

    /// Opens a plan or the state by its key. The result is cached in `view`.
    pub fn open(&self, view: &StateView, key: &str) -> Result<Arc<OpenedPlan>> {
        let missing = || ViewerError::missing("plan", key);
        let kept = || view.plans.lock().entry(key.into()).or_default().clone();
        if key == STATE {
            kept().get(None, || OpenedPlan::of_state(view))
        } else if let Some(id) = PlanKind::Stored.name_in(key) {
            view.require_values()?;
            kept().get(None, || {
                let (_, loaded) = self.block_on(stored::open(self.state(), id))?;
                OpenedPlan::of_saved(id, loaded, view)
            })
        } else if let Some(name) = PlanKind::File.name_in(key) {
            // A request can name no file but those that were found to be plans.
            if !self.files.has_file(name) && !self.plan_files().iter().any(|it| it == name) {
                return Err(missing());
            }
            let path = self.settings.directory.join(name);
            kept().get(stamp(&path), || {
                self.read_plan(name, &read_plan_file(&path)?, view)
            })
        } else {
            let file = PlanKind::Dropped
                .name_in(key)
                .and_then(|it| it.parse().ok());
            let file = file.and_then(|number| self.files.dropped(number));
            let file = file.ok_or_else(missing)?;
            kept().get(None, || self.read_plan(&file.name, &file.bytes, view))
        }
    }

    /// Parses a file of `plan --out`, or any file that `pravo check` reads.
    pub fn read_plan(&self, name: &str, bytes: &[u8], view: &StateView) -> Result<OpenedPlan> {
        if !plan_files::is_saved_plan(bytes) {
            return OpenedPlan::of_foreign(name, bytes, view);
        }
        view.require_values()?;
        let file = PlanFile::parse(Path::new(name), bytes)?;
        OpenedPlan::of_saved(name, self.block_on(file.open(self.state()))?, view)
    }
}
