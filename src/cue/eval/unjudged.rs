//! Finds the failures that left a part of a rule unjudged, which no waiver or baseline may hide.
//!
//! ```cue
//! _total: list.Sum([for c in changes {c.after.size}]) & <=10
//! ```
//!
//! If one change has no `size`, the total is never compared with 10. To tolerate that finding would
//! be to tolerate any size in all the other changes.

use rustc_hash::FxHashSet;

use super::Evaluator;
use super::audit::AuditFinding;
use super::fault::{FaultDetail, Severity};
use super::vertex::{VertexId, VertexOutcome};
use crate::Path;

impl Evaluator {
    /// The entries with a fault that has also made a vertex outside that entry fail.
    pub(super) fn entries_failing_elsewhere(
        &self,
        findings: &[(VertexId, AuditFinding)],
    ) -> FxHashSet<Path> {
        let mut entries = FxHashSet::default();
        for vertex in self.vertices.ids() {
            let VertexOutcome::Failed(fault) = &self.vertices[vertex].outcome else {
                continue;
            };
            let owners = fault
                .each()
                .iter()
                .filter_map(|f| self.entry_around(f.vertex));
            entries.extend(owners.filter(|&owner| self.entry_around(vertex) != Some(owner)));
        }
        let entries = entries.into_iter().map(|one| self.path_of(one));
        entries.chain(self.entries_blamed(findings)).collect()
    }

    /// The entries to which the diagnostic of a fault outside all entries points. Such a fault
    /// comes from a constraint on the whole list, which stopped at that entry and did not check the
    /// rest.
    fn entries_blamed(&self, findings: &[(VertexId, AuditFinding)]) -> impl Iterator<Item = Path> {
        let outside = findings.iter().flat_map(|(vertex, finding)| match finding {
            AuditFinding::Fault(fault) if self.entry_around(*vertex).is_none() => {
                self.explain_each(fault, *vertex)
            }
            _ => Vec::new(),
        });
        let paths = outside.map(|diagnostic| diagnostic.path);
        (paths.filter(|path| path.entry().is_some())).map(|path| path.subject())
    }

    /// The findings outside all entries that say that the rule could not be evaluated, as opposed
    /// to those that say that a value breaks it.
    pub(super) fn failures_to_evaluate(
        &self,
        findings: &[(VertexId, AuditFinding)],
    ) -> Vec<(VertexId, AuditFinding)> {
        let is_verdict = |vertex: VertexId, finding: &AuditFinding| match finding {
            AuditFinding::Undecided(unknown, _) => unknown.source == vertex,
            AuditFinding::Fault(fault) => fault.each().iter().all(|fault| {
                fault.vertex == vertex
                    && match fault.detail {
                        FaultDetail::Text(_) | FaultDetail::CallFailed { .. } => {
                            fault.severity == Severity::Raised
                        }
                        FaultDetail::Required => true,
                        _ => fault.is_fatal(),
                    }
            }),
        };
        (findings.iter())
            .filter(|(vertex, it)| self.entry_around(*vertex).is_none() && !is_verdict(*vertex, it))
            .cloned()
            .collect()
    }
}
