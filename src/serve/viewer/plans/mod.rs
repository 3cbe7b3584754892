//! What a rule can be held to, by key: `state`, `stored:ID`, `file:PATH` or `dropped:N`.

pub mod account;
mod checkout;
mod opened;
mod shelf;

use std::path::Path;
use std::sync::Arc;

use super::memo::{hold, stamp};
use super::workspace::{Estate, Workspace};
use super::{FirstPlan, Result, ViewerError};
use crate::engine::run::{PlanFile, stored};
use crate::files::read_plan_file;
use crate::policy::shown;
pub use checkout::Checkouts;
pub use opened::Opened;
pub use shelf::Shelf;

const STATE: &str = "state";

#[derive(Clone, Copy)]
pub enum Kind {
    Stored,
    File,
    Dropped,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Stored => "stored",
            Kind::File => "file",
            Kind::Dropped => "dropped",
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
            Some(FirstPlan::File(path)) => Kind::File.key(shown(path)),
            Some(FirstPlan::Stored(id)) => {
                Kind::Stored.key(self.wait(self.state().stored_plan(id))?.0.id)
            }
        };
        self.open(&*self.estate()?, &key)?;
        Ok(Some(key))
    }

    /// Looks for plan files anew.
    pub fn plan_files(&self) -> Vec<String> {
        let named = match &self.settings.first_plan {
            Some(FirstPlan::File(path)) => Some(shown(path)),
            _ => None,
        };
        self.shelf.find_files(&self.settings.directory, named)
    }

    pub fn open(&self, estate: &Estate, key: &str) -> Result<Arc<Opened>> {
        let missing = || ViewerError::missing("plan", key);
        let kept = || hold(&estate.plans).entry(key.into()).or_default().clone();
        if key == STATE {
            kept().get(None, || Opened::of_state(estate))
        } else if let Some(id) = Kind::Stored.name_in(key) {
            estate.require_values()?;
            kept().get(None, || {
                let (_, loaded) = self.wait(stored::open(self.state(), id))?;
                Opened::of_saved(id, loaded, estate)
            })
        } else if let Some(name) = Kind::File.name_in(key) {
            // A request can name no file but those that were found to be plans.
            if !self.shelf.has_file(name) && !self.plan_files().iter().any(|it| it == name) {
                return Err(missing());
            }
            let path = self.settings.directory.join(name);
            kept().get(stamp(&path), || {
                self.read_plan(name, &read_plan_file(&path)?, estate)
            })
        } else {
            let file = Kind::Dropped.name_in(key).and_then(|it| it.parse().ok());
            let file = file.and_then(|number| self.shelf.dropped(number));
            let file = file.ok_or_else(missing)?;
            kept().get(None, || self.read_plan(&file.name, &file.bytes, estate))
        }
    }

    /// A file of `plan --out`, or any that `pravo check` reads.
    pub fn read_plan(&self, name: &str, bytes: &[u8], estate: &Estate) -> Result<Opened> {
        if !shelf::is_saved_plan(bytes) {
            return Opened::of_foreign(name, bytes, estate);
        }
        estate.require_values()?;
        let file = PlanFile::parse(Path::new(name), bytes)?;
        Opened::of_saved(name, self.wait(file.open(self.state()))?, estate)
    }
}
