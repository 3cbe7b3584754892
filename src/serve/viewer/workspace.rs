//! Caches what the viewer reads of the root and the state, and reads it again only after a change.
//!
//! Everything here blocks, so it must run on a blocking thread.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pravo_cue::load::Tags;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::memo::{FileStamp, Memo, stamp};
use super::plans::{CheckoutCache, OpenedPlan, PlanFiles};
use super::redaction::Redactor;
use super::root::RootOutline;
use super::schemas::{KnownTypes, SchemaCachePaths};
use super::{Result, ViewerError, ViewerSettings};
use crate::engine::root::{RootError, Variables};
use crate::engine::run::infer_references;
use crate::engine::run::judge::recorded_resources;
use crate::policy::Document;
use crate::providers::Functions;
use crate::state::{Digest, LogEntry, Snapshot, State, TxnId};

/// A runaway draft keeps its permit until it meets a limit, so there are several permits: the
/// corrected draft must not have to wait.
const CONCURRENT_JUDGEMENTS: usize = 3;

/// The state that all of the viewer's requests share.
pub struct Workspace {
    pub settings: ViewerSettings,
    pub files: PlanFiles,
    pub checkouts: CheckoutCache,
    /// Bounds the judgements in progress, as each may use as much memory as the evaluator's limits
    /// allow.
    pub judge_permits: Arc<Semaphore>,
    runtime: Handle,
    outline: Mutex<Option<Arc<RootOutline>>>,
    types: Memo<SchemaCachePaths, KnownTypes>,
    /// A digest of the stored plans and their approvals, as of the last look at the store.
    stored: Mutex<Option<Digest>>,
    state_view: Memo<(StateVersion, Option<Digest>, SchemaCachePaths), StateView>,
    log: Memo<StateVersion, Vec<LogEntry>>,
}

/// Identifies a version of the state: its head, and the transactions that are running on it. The
/// head alone is not enough, since a run can die without writing a new one.
type StateVersion = (Option<Digest>, Vec<TxnId>);

fn state_version(snapshot: &Snapshot) -> StateVersion {
    (snapshot.id(), snapshot.locks().running())
}

/// One snapshot of the state, and all that the viewer derives from it.
pub struct StateView {
    pub snapshot: Snapshot,
    pub types: Arc<KnownTypes>,
    pub redactor: Redactor,
    /// The plans that have been opened against it.
    pub plans: Mutex<HashMap<String, Arc<Memo<FileStamp, OpenedPlan>>>>,
    has_values: bool,
    root: (PathBuf, Tags, Functions),
    audit: Memo<(), Document>,
}

impl Workspace {
    pub fn new(settings: ViewerSettings) -> Workspace {
        Workspace {
            settings,
            files: PlanFiles::default(),
            checkouts: CheckoutCache::default(),
            judge_permits: Semaphore::new(CONCURRENT_JUDGEMENTS).into(),
            runtime: Handle::current(),
            outline: Mutex::default(),
            types: Memo::default(),
            stored: Mutex::default(),
            state_view: Memo::default(),
            log: Memo::default(),
        }
    }

    pub fn state(&self) -> &State {
        &self.settings.state
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Looks at the store for a newer head.
    pub fn reload(&self) -> Result<Snapshot> {
        Ok(self.block_on(self.state().heads().reload())?)
    }

    /// A digest that changes whenever the state, a stored plan, an approval or a plan file does.
    pub fn change_digest(&self, snapshot: &Snapshot) -> Digest {
        // An error is ignored here: the list of plans reports it, and the other views still work.
        let stored = self.block_on(self.state().plans().fingerprint()).ok();
        *self.stored.lock() = stored;
        let files = self.plan_files().into_iter();
        let files = files.map(|name| (stamp(&self.settings.directory.join(&name)), name));
        // The digest is only compared within this process, so `Debug` output is stable enough.
        let all = format!(
            "{:?}",
            (state_version(snapshot), stored, Vec::from_iter(files))
        );
        Digest::of(all.as_bytes())
    }

    pub fn has_values(&self) -> bool {
        self.state().has_values()
    }

    /// The root's outline, loaded again if one of its files has changed.
    pub fn outline(&self) -> Result<Arc<RootOutline>, RootError> {
        let ViewerSettings {
            directory,
            tags,
            functions,
            ..
        } = &self.settings;
        let mut kept = self.outline.lock();
        match &*kept {
            Some(outline) if outline.sources.is_current(directory) => Ok(outline.clone()),
            _ => Ok(kept
                .insert(RootOutline::load(directory, tags, functions)?.into())
                .clone()),
        }
    }

    /// Whether the root declares this text, or the state has it in force.
    pub fn has_rule(&self, text: &str) -> bool {
        let (outline, snapshot) = (self.outline.lock().clone(), self.state().snapshot());
        let mut declared = outline.iter().flat_map(|outline| &outline.policies);
        let is_signed = snapshot.policies().any(|version| version.text == text);
        is_signed || declared.any(|(policy, _)| policy.text == text)
    }

    /// The state as of the last reload, so that a keystroke in the studio never waits for the
    /// store.
    pub fn state_view(&self) -> Result<Arc<StateView>> {
        // Use the last outline that loaded, even if the files have changed since. Only the paths of
        // its local providers are needed, and an edit seldom changes those.
        let outline = self.outline.lock().clone();
        let outline = outline.or_else(|| self.outline().ok());
        let unreleased = outline
            .as_ref()
            .map_or(&[][..], |it| &it.local_providers[..]);
        let caches = self.settings.installer.schema_caches(unreleased);
        let types = (self.types).get(caches.clone(), || Ok(KnownTypes::open(&caches)))?;
        let snapshot = self.state().snapshot();
        let key = (state_version(&snapshot), *self.stored.lock(), caches);
        self.state_view.get(key, || {
            Ok(StateView {
                redactor: Redactor::of_state(types.clone(), &snapshot, &self.state().run().secrets),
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

    pub fn fresh_state_view(&self) -> Result<Arc<StateView>> {
        self.reload()?;
        self.state_view()
    }

    /// The transaction log, newest first.
    pub fn log(&self) -> Result<Arc<Vec<LogEntry>>> {
        let read = || Ok(self.block_on(self.state().log().entries())?);
        self.log.get(state_version(&self.state().snapshot()), read)
    }

    /// Fills the caches that the page's first requests need.
    pub fn warm_up(&self) -> Result<()> {
        // The digest of the stored plans is part of the view's cache key, so it is read first.
        // Otherwise the page's first request would invalidate all that follows.
        self.change_digest(&self.state().snapshot());
        let view = self.state_view()?;
        view.types.catalog()?;
        view.audit().map(drop)
    }
}

impl StateView {
    pub fn require_values(&self) -> Result<()> {
        self.has_values.then_some(()).ok_or(ViewerError::NoKey)
    }

    /// The redacted document that presents every managed record as an update, for judging the
    /// state.
    pub fn audit(&self) -> Result<Arc<Document>> {
        self.require_values()?;
        self.audit.get((), || {
            let ((directory, tags, functions), snapshot) = (&self.root, &self.snapshot);
            let variables = Variables::default();
            let inferred =
                infer_references(directory, tags, functions, &variables, snapshot, |_| true);
            let records = recorded_resources(snapshot, &inferred);
            Ok(self.redactor.redacted_audit(records))
        })
    }
}
