//! What a plan and its apply have in common: the root, the state and the providers.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexSet;
use pravo_cue::load::Tags;
use pravo_cue::{Class, Counters, Diagnostic, Diagnostics, Position};

use super::error::format_diagnostics;
use super::pool::ProviderPool;
use super::prior_values::OpenEphemerals;
use super::remote::RemoteOutputTracker;
use super::verification::LocalFiles;
use super::{Event, Interrupt, Result, RunError};
use crate::engine::root::{Age, Node, Root, Variables};
use crate::model::{Address, AttrPath, AttrStep};
use crate::providers::{self, Installer, LaunchOptions, WithWarnings};
use crate::state::{Opener, State};

/// The settings and services that the command line gives a run.
pub struct RunnerConfig {
    pub variables: Variables,
    /// The root's `$settings.refresh`.
    pub refresh_age: Age,
    /// The root's `$settings.verify`.
    pub verify_age: Age,
    pub installer: Installer,
    pub launch: LaunchOptions,
    /// Opens other states, for their outputs.
    pub opener: Opener,
    pub parallelism: usize,
    pub interrupt: Interrupt,
    /// Receives progress events and warnings.
    pub on_event: Box<dyn Fn(Event)>,
}

/// Plans and applies one root against one state. The modules of `run` each add methods to it.
pub struct Runner {
    root: RefCell<Root>,
    pub state: State,
    pub(super) tags: Tags,
    pub(super) variables: Variables,
    pub(super) refresh_age: Age,
    pub(super) verify_age: Age,
    pub(super) files: LocalFiles,
    pub(super) pool: ProviderPool,
    pub(super) opener: Opener,
    pub(super) parallelism: usize,
    pub interrupt: Interrupt,
    on_event: Box<dyn Fn(Event)>,
    /// The warnings since the last plan was assembled.
    pub(super) warnings: RefCell<IndexSet<String>>,
    /// Set when a step fails, so that no new step starts.
    halted: Cell<bool>,
    /// The provider crash reports that have been shown, so that each is shown once.
    crash_reports: RefCell<HashSet<String>>,
    pub(super) open_ephemerals: RefCell<OpenEphemerals>,
    pub(super) remote: RemoteOutputTracker,
}

impl Runner {
    pub fn new(root: Root, state: State, given: RunnerConfig) -> Runner {
        Runner {
            files: LocalFiles::around(root.directory()),
            tags: root.tags().clone(),
            root: RefCell::new(root),
            state,
            variables: given.variables,
            refresh_age: given.refresh_age,
            verify_age: given.verify_age,
            pool: ProviderPool::new(given.installer, given.launch),
            opener: given.opener,
            parallelism: given.parallelism,
            interrupt: given.interrupt,
            on_event: given.on_event,
            warnings: RefCell::default(),
            halted: Cell::new(false),
            crash_reports: RefCell::default(),
            open_ephemerals: RefCell::default(),
            remote: RemoteOutputTracker::default(),
        }
    }

    /// Forgets a plan that was not applied, so that another can be made on the newest state.
    pub(super) async fn start_over(&self) -> Result<()> {
        let functions = self.root().functions().clone();
        let root = Root::load(self.root().directory(), &self.tags, &functions)?;
        self.root.replace(root);
        self.open_ephemerals.take();
        self.warnings.take();
        self.state.heads().reload().await?;
        Ok(())
    }

    /// Borrows the root. The borrow must not be held across an `await`, since other steps need it.
    pub(super) fn root(&self) -> RefMut<'_, Root> {
        self.root.borrow_mut()
    }

    pub fn evaluator_counters(&self) -> Counters {
        self.root().evaluator_counters()
    }

    pub(super) fn read_variables(&self) -> Result<()> {
        let mut root = self.root();
        root.read_variables(&self.variables, self.state.known_secrets())?;
        // Register recorded secrets now: a data source may read a copy before the walk visits the
        // source.
        root.declare_recorded(&self.state.snapshot());
        Ok(())
    }

    pub(super) fn node(&self, address: &Address) -> Option<Arc<Node>> {
        self.root().node(address).cloned()
    }

    /// What the node at `address` reads directly, if there is one.
    pub(super) fn dependencies(&self, address: &Address) -> Vec<Address> {
        (self.node(address)).map_or_else(Vec::new, |node| node.dependencies.clone())
    }

    pub(super) fn nodes(&self) -> Vec<Arc<Node>> {
        self.root().nodes().cloned().collect()
    }

    /// The nodes that are not done and whose dependencies are known, each with those not yet done.
    pub(super) fn unvisited(
        &self,
        is_done: impl Fn(&Address) -> bool,
    ) -> Vec<(Address, Vec<Address>)> {
        let nodes = self.nodes().into_iter();
        let open = nodes.filter(|node| !node.waits && !is_done(&node.address));
        open.map(|node| {
            let unmet = node.dependencies.iter().filter(|need| !is_done(need));
            (node.address.clone(), unmet.cloned().collect())
        })
        .collect()
    }

    /// Runs `work`, then closes ephemeral resources and stops the providers, even if it failed.
    pub(super) async fn with_providers<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let closing = async {
            let result = work.await;
            self.close_ephemerals().await;
            result
        };
        let result = self.unless_abandoned(closing).await;
        self.pool.shutdown().await;
        result
    }

    pub(super) fn halt(&self) {
        self.halted.set(true);
    }

    /// Fails if the run was interrupted or a step has failed, after which nothing new may start.
    pub(super) fn require_running(&self) -> Result<()> {
        if self.interrupt.is_raised() {
            Err(RunError::Interrupted)
        } else if self.halted.get() {
            Err(RunError::Halted)
        } else {
            Ok(())
        }
    }

    pub(super) fn emit(&self, event: Event) {
        (self.on_event)(event);
    }

    pub(super) fn warn(&self, message: String) {
        self.warnings.borrow_mut().insert(message.clone());
        self.emit(Event::Warning(message));
    }

    /// Takes the value out of a provider's reply about a node, and reports the reply's warnings.
    pub(super) fn accept_reply<T>(
        &self,
        address: &Address,
        answer: Result<WithWarnings<T>, providers::Error>,
    ) -> Result<T> {
        let reply = answer.map_err(|error| self.node_error(address, &error))?;
        self.report_warnings(address, reply.warnings);
        Ok(reply.value)
    }

    pub(super) fn report_warnings(&self, address: &Address, warnings: Vec<providers::Diagnostic>) {
        for warning in self.locate(address, warnings).0 {
            self.warn(format_diagnostics(&warning.into()));
        }
    }

    /// Converts a provider's error about a node, adding the node's position in the root.
    pub(super) fn node_error(&self, address: &Address, error: &providers::Error) -> RunError {
        let mut error = error.clone();
        // Every call in flight sees the same crash, and its report may be long.
        if let providers::Error::Crashed { report, .. } = &mut error
            && !self.crash_reports.borrow_mut().insert(report.clone())
        {
            report.clear();
        }
        let located = self.locate(address, error.diagnostics());
        match error {
            providers::Error::Diverged(_) => RunError::Diverged(located),
            _ => RunError::Provider(located),
        }
    }

    pub(super) fn locate(
        &self,
        address: &Address,
        said: Vec<providers::Diagnostic>,
    ) -> Diagnostics {
        located(&address.to_string(), said, |path| {
            self.root().position(address, path)
        })
    }
}

/// Formats a provider's diagnostics about `name` as `NAME.ATTRIBUTE: TEXT`, with their positions.
pub(super) fn located(
    name: &str,
    said: Vec<providers::Diagnostic>,
    position: impl Fn(&AttrPath) -> Option<Position>,
) -> Diagnostics {
    let locate = |said: providers::Diagnostic| {
        let path = &said.path;
        let dot = if let Some(AttrStep::Key(_)) = path.0.first() {
            "."
        } else {
            ""
        };
        let parts = [said.summary.trim(), said.detail.trim()];
        let text: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let message = format!("{name}{dot}{path}: {}", text.join(": "));
        let diagnostic = Diagnostic::new(Class::Conflict, message);
        match position(path) {
            Some(position) if path.is_empty() => diagnostic.at(position, "declared here"),
            Some(position) => diagnostic.at(position, "this attribute"),
            None => diagnostic,
        }
    };
    Diagnostics(said.into_iter().map(locate).collect())
}
