//! Unifies a rule with a document, so that no rule passes by accident.
//!
//! In plain CUE, `tier: "t1"` holds for a document that has no `tier`: it adds the field. Judging
//! departs from that in six ways, all inside unification, so that they also prune disjuncts and
//! decide `!= _|_`:
//!
//! 1. A rule supplies no data (here), so it reads what the document has (`document_reads`).
//! 2. An optional field that an entry lacks is not checked, and cannot be read (here).
//! 3. Hidden fields are judged (`Strictness::NoMissingReads`).
//! 4. A constraint on an unknown is undecided (`VertexOutcome::Unknown`).
//! 5. One decided operand decides `&&` and `||` (`operators`).
//! 6. An embedded definition is widened only by the literals that embed it (`closedness`).

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Evaluator;
use super::audit::{AuditFinding, Strictness};
use super::closedness::Enclosures;
use super::collect::MarkHandling;
use super::fault::{Fault, FaultDetail, Severity, ValueOrigin};
use super::trace::GuardSite;
use super::vertex::{Conjunct, ConjunctTerm, Vertex, VertexId, VertexOutcome};
use crate::ir::{Clause, ExprId, Id, Label, PackageId};
use crate::{Data, Diagnostic, Path, Position, Presence, Program};

/// What the host says about the layout of the documents that it has judged.
#[derive(Clone, Default)]
pub struct JudgeOptions {
    /// Top-level fields that a rule may supply.
    pub free: Vec<Path>,
    /// The top-level lists whose elements are the *entries*. Each entry gets findings of its own.
    pub lists: Vec<String>,
    /// Fields that an entry may lack.
    pub optional: Vec<String>,
    /// The hint for a rule that reads an optional field that an entry lacks.
    pub lacking_hint: Option<String>,
    /// A limit on steps, if it is to be lower than the usual one.
    pub max_steps: Option<usize>,
}

/// The result of judging one document by one rule.
pub struct Judgement {
    /// A finding of the class `Unknown` is undecided, and its first cause has the path of the
    /// unknown.
    pub findings: Vec<Diagnostic>,
    /// The `Path::subject` of each finding that kept a part of the rule from being judged. Such a
    /// finding must not be waived, since that would waive the unjudged part too.
    pub unjudged: FxHashSet<Path>,
    /// The values that the rule gave to free fields.
    pub supplied: Vec<(Path, Data)>,
    /// Every guard of the rule, and whether it was ever true.
    pub guards: Vec<(Position, bool)>,
    /// The judgement was abandoned at the memory limit.
    pub exceeded_memory: bool,
}

/// The options of a judgement as labels, and what it records while it runs.
pub struct JudgeSession {
    free: Vec<Label>,
    lists: Vec<Label>,
    optional: Vec<Label>,
    lacking_hint: Option<String>,
    true_guards: FxHashSet<ExprId>,
    /// The stand-ins that have been made (see `document_reads`), by their data.
    stand_ins: FxHashMap<Id<Data>, VertexId>,
    /// The places where guards have run. They are recorded only during `guard_sites`.
    sites: Option<Vec<GuardSite>>,
}

impl JudgeSession {
    pub fn lacking_hint(&self) -> Option<&str> {
        self.lacking_hint.as_deref()
    }

    /// Notes that a guard is about to run.
    pub fn note_site(&mut self, site: GuardSite) {
        if let Some(sites) = &mut self.sites {
            sites.push(site);
        }
    }

    pub fn note_true(&mut self, guard: ExprId) {
        self.true_guards.insert(guard);
    }

    /// The one stand-in for this data, which `make` gives the first time.
    pub fn stand_in(&mut self, data: Id<Data>, make: impl FnOnce() -> VertexId) -> VertexId {
        *self.stand_ins.entry(data).or_insert_with(make)
    }
}

impl Program {
    /// Judges a document. The rule is the main package.
    pub fn judge(&self, document: &Data, options: &JudgeOptions) -> Judgement {
        self.judge_within(document, options, usize::MAX)
    }

    /// As `judge`, with a limit on memory if `mib` is lower than the usual one.
    pub fn judge_within(&self, document: &Data, options: &JudgeOptions, mib: usize) -> Judgement {
        let mut ev = self.judging_evaluator(document, options);
        ev.budget.limit_memory(mib);
        let root = ev.root().0;
        let findings = ev.findings(root, Strictness::Concrete);
        let mut unjudged = ev.entries_failing_elsewhere(&findings);
        let failures_to_evaluate = ev.failures_to_evaluate(&findings);
        let supplied = options.free.iter().filter_map(|path| {
            let field = ev.at(path)?.0;
            Some((
                path.clone(),
                ev.collect(field, MarkHandling::Keep, ValueOrigin::default())
                    .ok()?,
            ))
        });
        let supplied = supplied.collect();
        let was_true = |guard| (ev.judging.iter()).any(|it| it.true_guards.contains(&guard));
        let guards = ev.guards().map(|it| (ev.code().position(it), was_true(it)));
        let guards = guards.collect();
        // Writing the messages evaluates a little more, so it comes after everything else is read.
        unjudged.extend((ev.report(failures_to_evaluate).iter()).map(|it| it.path.subject()));
        Judgement {
            unjudged,
            supplied,
            guards,
            findings: ev.report(findings),
            exceeded_memory: ev.budget.has_exceeded_memory(),
        }
    }

    /// An evaluator whose root is the rule unified with the document.
    pub(super) fn judging_evaluator(&self, document: &Data, options: &JudgeOptions) -> Evaluator {
        let mut ev = Evaluator::judging(self, options);
        let root = ev.root().0;
        let document = ev.data.push(document.clone());
        ev.vertices.attach_document_value(root, document);
        ev.vertices
            .prepend_conjuncts(root, [Conjunct::new(ConjunctTerm::Data(document))]);
        ev
    }
}

impl Evaluator {
    pub(super) fn judging(program: &Program, options: &JudgeOptions) -> Evaluator {
        let mut ev = Evaluator::new(program.clone());
        ev.enclosures = Enclosures::for_judging();
        ev.budget
            .limit_steps(options.max_steps.unwrap_or(usize::MAX));
        let labels = &mut ev.program.labels;
        let free = options.free.iter().filter_map(|path| path.0.first());
        let free = free
            .map(|field| labels.of_selector(field, PackageId::FIRST))
            .collect();
        let mut named = |names: &[String]| {
            names
                .iter()
                .map(|name| labels.regular_from_str(name))
                .collect()
        };
        ev.judging = Some(JudgeSession {
            free,
            lists: named(&options.lists),
            optional: named(&options.optional),
            lacking_hint: options.lacking_hint.clone(),
            true_guards: FxHashSet::default(),
            stand_ins: FxHashMap::default(),
            sites: None,
        });
        ev
    }

    /// Runs `body`, and gives every place where a guard ran in it.
    pub(super) fn guard_sites(&mut self, body: impl FnOnce(&mut Self)) -> Vec<GuardSite> {
        if let Some(session) = &mut self.judging {
            session.sites = Some(Vec::new());
        }
        body(self);
        let sites = self.judging.as_mut().and_then(|it| it.sites.take());
        sites.unwrap_or_default()
    }

    /// The conditions of all `if` clauses in the program.
    pub(super) fn guards(&self) -> impl Iterator<Item = ExprId> {
        let clauses = &self.code().clauses;
        clauses.ids().filter_map(|id| match clauses[id] {
            Clause::If(guard) => Some(guard),
            Clause::For(_) => None,
        })
    }

    /// Notes that a struct of the document is unified into the vertex, and says whether the caller
    /// should mark its fields as present in the document.
    ///
    /// `after: tags: before.tags` unifies two such structs. Neither may supply a field that the
    /// other lacks, so only the fields that both have are present.
    pub(super) fn note_document_struct(
        &mut self,
        frame: usize,
        fields: &[(Arc<str>, Data)],
    ) -> bool {
        let vertex = self.stack[frame].vertex;
        self.vertices.mark_document_struct(vertex);
        if self.stack[frame].note_document_struct() && !self.is_absent_from_document(vertex) {
            return true;
        }
        let labels = &mut self.program.labels;
        let shared: FxHashSet<_> = fields
            .iter()
            .map(|(name, _)| labels.regular(name))
            .collect();
        self.vertices
            .retain_in_document(vertex, |label| shared.contains(&label));
        false
    }

    /// Whether this is a regular field that the rule declares in a struct of the document, and that
    /// the document lacks.
    #[inline]
    pub(super) fn is_absent_from_document(&self, vertex: VertexId) -> bool {
        (self.judging.as_ref()).is_some_and(|session| self.document_lacks(session, vertex))
    }

    fn document_lacks(&self, session: &JudgeSession, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        let is_free = own.depth == 1 && own.flags.on_data_path && session.free.contains(&own.label);
        own.label.is_regular()
            && (own.parent).is_some_and(|parent| self.vertices[parent].flags.is_document_struct)
            && !own.flags.in_document
            && !is_free
    }

    /// Whether this is a part of the document that the rule says nothing about, as most parts are.
    pub(super) fn is_unconstrained_data(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        self.judging.is_some()
            && matches!(&own.conjuncts[..], [only] if matches!(only.term, ConjunctTerm::Data(_)))
            && own.flags.in_document
            && !own.flags.disallowed
    }

    /// Whether this is one of the `JudgeOptions::optional` fields, and its entry lacks it.
    #[inline]
    pub(super) fn is_omitted_from_entry(&self, vertex: VertexId) -> bool {
        let may_omit = |own: &Vertex| {
            own.parent
                .is_some_and(|of| self.entry_may_omit(of, own.label))
        };
        self.is_absent_from_document(vertex) && may_omit(&self.vertices[vertex])
    }

    pub(super) fn entry_may_omit(&self, of: VertexId, label: Label) -> bool {
        self.vertices[of].flags.entry
            && (self.judging.as_ref()).is_some_and(|session| session.optional.contains(&label))
    }

    pub(super) fn mark_if_entry(&mut self, vertex: VertexId) {
        let own = &self.vertices[vertex];
        let (Some(session), Some(list)) = (&self.judging, own.parent) else {
            return;
        };
        let is_entry = own.label.as_index().is_some() && self.is_listed(list, &session.lists);
        self.vertices.classify_entry(vertex, is_entry);
    }

    /// Whether the vertex is a top-level field with one of these labels.
    fn is_listed(&self, vertex: VertexId, labels: &[Label]) -> bool {
        let own = &self.vertices[self.vertices.canonical(vertex)];
        own.depth == 1 && own.flags.on_data_path && labels.contains(&own.label)
    }

    /// The entry that a vertex is, or lies in. A copy of one does not count.
    pub(super) fn entry_around(&self, vertex: VertexId) -> Option<VertexId> {
        let lists = &self.judging.as_ref()?.lists;
        self.vertices.ancestors(vertex).find(|&above| {
            let own = &self.vertices[above];
            own.flags.entry
                && !own.flags.candidate
                && own.parent.is_some_and(|list| self.is_listed(list, lists))
        })
    }

    /// Turns the outcome of a field that the document lacks into a failure. A field may be absent
    /// only if it has a default, or is a struct with regular fields, which are then judged in turn.
    pub(super) fn fail_if_absent(&self, vertex: VertexId, outcome: VertexOutcome) -> VertexOutcome {
        let own = &self.vertices[vertex];
        if !self.is_absent_from_document(vertex)
            || own.flags.provisional
            || own.presence != Presence::Regular
        {
            return outcome;
        }
        let may_be_absent = match &outcome {
            VertexOutcome::Choice(choice) => choice.defaults == 1,
            VertexOutcome::Struct => own.arcs().iter().any(|(label, _)| label.is_regular()),
            VertexOutcome::Failed(fault) => fault.severity == Severity::Limit,
            _ => false,
        };
        if may_be_absent {
            return outcome;
        }
        let origins = own.conjuncts.iter().map(|conjunct| conjunct.origin());
        VertexOutcome::Failed(self.fault_of(
            vertex,
            Severity::Conflict,
            FaultDetail::Absent,
            origins,
        ))
    }

    /// Turns findings into diagnostics. A fault reaches everything that reads its vertex, and is
    /// reported once. But a fault in a temporary has no path of its own, so it is reported for each
    /// entry that it reaches.
    pub(super) fn report(&mut self, findings: Vec<(VertexId, AuditFinding)>) -> Vec<Diagnostic> {
        let mut seen = FxHashSet::default();
        let mut diagnostics = Vec::new();
        for (vertex, finding) in findings {
            match finding {
                AuditFinding::Fault(fault) => {
                    let is_temporary = self.vertices[fault.vertex].flags.temporary;
                    let entry = self.entry_around(vertex).filter(|_| is_temporary);
                    if seen.insert((Arc::as_ptr(&fault), entry)) {
                        diagnostics
                            .extend(fault.each().iter().map(|one| self.diagnose(one, vertex)));
                    }
                }
                AuditFinding::Undecided(unknown, origin) if self.judging.is_some() => {
                    diagnostics.push(self.explain_undecided(vertex, unknown, origin));
                }
                _ => {}
            }
        }
        diagnostics
    }

    /// The diagnostic of a fault. In a judgement it also has a statement, whose paths are relative
    /// to its entry.
    fn diagnose(&mut self, fault: &Fault, reached: VertexId) -> Diagnostic {
        let mut diagnostic = self.explain(fault, reached);
        if self.judging.is_some() {
            // The arms of a disjunction may all fail for one cause that lies outside the entry.
            if diagnostic.path.entry().is_none() && self.entry_around(fault.vertex).is_some() {
                let is_temporary = self.vertices[fault.vertex].flags.temporary;
                diagnostic.path = self.path_of(if is_temporary { reached } else { fault.vertex });
            }
            let entry = diagnostic.path.entry().map(|_| diagnostic.path.subject());
            diagnostic.statement = self.statement(fault, &entry.unwrap_or_default());
        }
        diagnostic
    }
}
