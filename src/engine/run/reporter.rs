//! Reports a run's progress and warnings, and gives providers' diagnostics their positions in the
//! root.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Instant;

use indexmap::IndexSet;
use pravo_cue::{Class, Diagnostic, Diagnostics, Position};

use super::error::format_diagnostics;
use super::evaluation::Evaluation;
use super::{Event, ProviderCall, Result, RunError};
use crate::model::{Address, AttrPath, AttrStep};
use crate::providers::{self, WithWarnings};

/// Sends all of a run's events. Every call that it reports as started is also reported as finished
/// or failed.
pub struct Reporter {
    evaluation: Rc<Evaluation>,
    on_event: Box<dyn Fn(Event)>,
    /// The warnings since the last plan was assembled.
    warnings: RefCell<IndexSet<String>>,
    /// The provider crash reports that have been shown, so that each is shown once.
    crash_reports: RefCell<HashSet<String>>,
}

impl Reporter {
    pub fn new(evaluation: &Rc<Evaluation>, on_event: Box<dyn Fn(Event)>) -> Reporter {
        Reporter {
            evaluation: evaluation.clone(),
            on_event,
            warnings: RefCell::default(),
            crash_reports: RefCell::default(),
        }
    }

    pub fn emit(&self, event: Event) {
        (self.on_event)(event);
    }

    pub fn warn(&self, message: String) {
        self.warnings.borrow_mut().insert(message.clone());
        self.emit(Event::Warning(message));
    }

    /// Takes the value out of a provider's reply about a node, and reports the reply's warnings.
    pub fn accept_reply<T>(
        &self,
        address: &Address,
        answer: Result<WithWarnings<T>, providers::Error>,
    ) -> Result<T> {
        let reply = answer.map_err(|error| self.node_error(address, &error))?;
        self.report_warnings(address, reply.warnings);
        Ok(reply.value)
    }

    pub fn report_warnings(&self, address: &Address, warnings: Vec<providers::Diagnostic>) {
        for warning in self.locate(address, warnings).0 {
            self.warn(format_diagnostics(&warning.into()));
        }
    }

    /// Converts a provider's error about a node, adding the node's position in the root.
    pub fn node_error(&self, address: &Address, error: &providers::Error) -> RunError {
        let mut error = error.clone();
        // Every call in flight sees the same crash. Its report may be long, so show it only once.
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

    pub fn locate(
        &self,
        address: &Address,
        diagnostics: Vec<providers::Diagnostic>,
    ) -> Diagnostics {
        located(&address.to_string(), diagnostics, |path| {
            self.evaluation.root().position(address, path)
        })
    }

    pub fn start_call(
        &self,
        address: &Address,
        work: ProviderCall,
        id: Option<String>,
    ) -> CallInProgress<'_> {
        self.emit(Event::Started {
            address: address.clone(),
            work,
            id,
        });
        CallInProgress {
            reporter: self,
            address: address.clone(),
            work,
            since: Instant::now(),
            finished: false,
        }
    }

    pub fn instance_error(&self, key: &str, error: &providers::Error) -> RunError {
        let name = format!("provider {key}");
        RunError::Provider(located(&name, error.diagnostics(), |path| {
            self.evaluation.root().instance_position(key, path)
        }))
    }

    /// Warns of the checks that fail, among those that read only `visited` nodes.
    pub fn warn_of_checks(&self, visited: impl Fn(&Address) -> bool) {
        let failures = self.evaluation.root().failed_checks(visited);
        (failures.into_iter()).for_each(|failure| self.warn(format_diagnostics(&failure.into())));
    }

    /// The warnings since they were last taken, each once.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take().into_iter().collect()
    }
}

/// A call whose start has been reported. Dropping it without `finish` reports its failure.
pub struct CallInProgress<'a> {
    reporter: &'a Reporter,
    address: Address,
    work: ProviderCall,
    since: Instant,
    finished: bool,
}

impl CallInProgress<'_> {
    pub fn finish(mut self, id: Option<String>) {
        self.finished = true;
        self.reporter.emit(Event::Finished {
            address: self.address.clone(),
            work: self.work,
            id,
            elapsed: self.since.elapsed(),
        });
    }
}

impl Drop for CallInProgress<'_> {
    fn drop(&mut self) {
        if !self.finished {
            self.reporter.emit(Event::Failed {
                address: self.address.clone(),
                work: self.work,
                elapsed: self.since.elapsed(),
            });
        }
    }
}

/// Formats a provider's diagnostics about `name` as `NAME.ATTRIBUTE: TEXT`, with their positions.
fn located(
    name: &str,
    diagnostics: Vec<providers::Diagnostic>,
    position: impl Fn(&AttrPath) -> Option<Position>,
) -> Diagnostics {
    let locate = |original: providers::Diagnostic| {
        let path = &original.path;
        let dot = if let Some(AttrStep::Key(_)) = path.0.first() {
            "."
        } else {
            ""
        };
        let parts = [original.summary.trim(), original.detail.trim()];
        let text: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let message = format!("{name}{dot}{path}: {}", text.join(": "));
        let diagnostic = Diagnostic::new(Class::Conflict, message);
        match position(path) {
            Some(position) if path.is_empty() => diagnostic.at(position, "declared here"),
            Some(position) => diagnostic.at(position, "this attribute"),
            None => diagnostic,
        }
    };
    Diagnostics(diagnostics.into_iter().map(locate).collect())
}

/// The summaries of the warnings in an answer, for the plan document.
pub fn warning_summaries<T>(answer: &Result<WithWarnings<T>, providers::Error>) -> Vec<String> {
    let warnings = answer.iter().flat_map(|reply| &reply.warnings);
    warnings.map(|warning| warning.summary.clone()).collect()
}
