//! The root and the state, read again only when they have changed.
//!
//! Everything here blocks, and runs on a thread that may.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pravo_cue::load::Tags;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::memo::{Memo, Stamp, hold, stamp};
use super::plans::{Checkouts, Opened, Shelf};
use super::root::Outline;
use super::schemas::{Caches, KnownTypes};
use super::veil::Veil;
use super::{Result, Settings, ViewerError};
use crate::engine::root::{RootError, Variables};
use crate::engine::run::infer_references;
use crate::engine::run::judge::recorded_resources;
use crate::policy::Document;
use crate::providers::Functions;
use crate::state::{Digest, LogEntry, Snapshot, State, TxnId};

/// A runaway rule keeps its turn until it meets a limit, and its correction must not wait for that.
const JUDGES: usize = 3;

pub struct Workspace {
    pub settings: Settings,
    pub shelf: Shelf,
    pub checkouts: Checkouts,
    /// Each judgement in progress may hold as much memory as the evaluator's limits allow.
    pub judges: Arc<Semaphore>,
    runtime: Handle,
    outline: Mutex<Option<Arc<Outline>>>,
    types: Memo<Caches, KnownTypes>,
    /// Of the stored plans and their approvals, when they were last looked at.
    stored: Mutex<Option<Digest>>,
    estate: Memo<(Moment, Option<Digest>, Caches), Estate>,
    log: Memo<Moment, Vec<LogEntry>>,
}

/// A head, and the transactions that are running on it. A run can die without a new head.
type Moment = (Option<Digest>, Vec<TxnId>);

fn moment(snapshot: &Snapshot) -> Moment {
    (snapshot.id(), snapshot.running())
}

/// One head of the state, and all that follows from it.
pub struct Estate {
    pub snapshot: Snapshot,
    pub types: Arc<KnownTypes>,
    pub veil: Veil,
    /// The plans that have been opened against it.
    pub plans: Mutex<HashMap<String, Arc<Memo<Stamp, Opened>>>>,
    has_values: bool,
    root: (PathBuf, Tags, Functions),
    audit: Memo<(), Document>,
}

impl Workspace {
    pub fn new(settings: Settings) -> Workspace {
        Workspace {
            settings,
            shelf: Shelf::default(),
            checkouts: Checkouts::default(),
            judges: Semaphore::new(JUDGES).into(),
            runtime: Handle::current(),
            outline: Mutex::default(),
            types: Memo::default(),
            stored: Mutex::default(),
            estate: Memo::default(),
            log: Memo::default(),
        }
    }

    pub fn state(&self) -> &State {
        &self.settings.state
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Looks at the store for a newer head.
    pub fn reload(&self) -> Result<Snapshot> {
        Ok(self.wait(self.state().reload())?)
    }

    /// Differs whenever the state, a stored plan, an approval or a plan file does.
    pub fn news(&self, snapshot: &Snapshot) -> Digest {
        // A store that cannot be listed says so in the list of plans, and the rest still shows.
        let stored = self.wait(self.state().stamp_of_plans()).ok();
        *hold(&self.stored) = stored;
        let files = self.plan_files().into_iter();
        let files = files.map(|name| (stamp(&self.settings.directory.join(&name)), name));
        // Only compared within this run, so any faithful text will do.
        let all = format!("{:?}", (moment(snapshot), stored, Vec::from_iter(files)));
        Digest::of(all.as_bytes())
    }

    pub fn has_values(&self) -> bool {
        self.state().has_values()
    }

    pub fn outline(&self) -> Result<Arc<Outline>, RootError> {
        let Settings {
            directory,
            tags,
            functions,
            ..
        } = &self.settings;
        let mut kept = hold(&self.outline);
        match &*kept {
            Some(outline) if outline.sources.is_current(directory) => Ok(outline.clone()),
            _ => Ok(kept
                .insert(Outline::load(directory, tags, functions)?.into())
                .clone()),
        }
    }

    /// Whether the root declares this text, or the state has it in force.
    pub fn has_rule(&self, text: &str) -> bool {
        let (outline, snapshot) = (hold(&self.outline).clone(), self.state().snapshot());
        let mut declared = outline.iter().flat_map(|outline| &outline.policies);
        let is_signed = snapshot.policies().any(|version| version.text == text);
        is_signed || declared.any(|(policy, _)| policy.text == text)
    }

    /// As of the last reload, so that a keystroke in the studio waits for no store.
    pub fn estate(&self) -> Result<Arc<Estate>> {
        // The last root that loaded will do: an edit in progress does not move its providers.
        let outline = hold(&self.outline).clone();
        let outline = outline.or_else(|| self.outline().ok());
        let unreleased = outline.as_ref().map_or(&[][..], |it| &it.unreleased[..]);
        let caches = self.settings.installer.schema_caches(unreleased);
        let types = (self.types).get(caches.clone(), || Ok(KnownTypes::open(&caches)))?;
        let snapshot = self.state().snapshot();
        let key = (moment(&snapshot), *hold(&self.stored), caches);
        self.estate.get(key, || {
            Ok(Estate {
                veil: Veil::of_state(types.clone(), &snapshot, &self.state().run().secrets),
                plans: Mutex::default(),
                has_values: self.has_values(),
                root: (
                    self.settings.directory.clone(),
                    self.settings.tags.clone(),
                    self.settings.functions.clone(),
                ),
                audit: Memo::default(),
                snapshot,
                types,
            })
        })
    }

    pub fn fresh_estate(&self) -> Result<Arc<Estate>> {
        self.reload()?;
        self.estate()
    }

    /// Newest first.
    pub fn log(&self) -> Result<Arc<Vec<LogEntry>>> {
        let read = || Ok(self.wait(self.state().log())?);
        self.log.get(moment(&self.state().snapshot()), read)
    }

    pub fn warm_up(&self) -> Result<()> {
        // Otherwise the page's first look at the stored plans would make it all be done again.
        self.news(&self.state().snapshot());
        let estate = self.estate()?;
        estate.types.catalog()?;
        estate.audit().map(drop)
    }
}

impl Estate {
    pub fn require_values(&self) -> Result<()> {
        self.has_values.then_some(()).ok_or(ViewerError::NoKey)
    }

    pub fn audit(&self) -> Result<Arc<Document>> {
        self.require_values()?;
        self.audit.get((), || {
            let ((directory, tags, functions), snapshot) = (&self.root, &self.snapshot);
            let variables = Variables::default();
            let inferred =
                infer_references(directory, tags, functions, &variables, snapshot, |_| true);
            let records = recorded_resources(snapshot, &inferred);
            Ok(self.veil.cover_audit(records))
        })
    }
}
