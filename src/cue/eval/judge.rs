//! Unifies a rule with a document, so that no rule passes by accident.
//!
//! In plain CUE, `tier: "t1"` holds for a document that has no `tier`: it adds the field. Judging
//! departs from that in six ways, all inside unification, so that they also prune disjuncts and
//! decide `!= _|_`:
//!
//! 1. A rule supplies no data (here), so it reads what the document holds (`held`).
//! 2. An optional field that an entry lacks is not checked, and cannot be read (here).
//! 3. Hidden fields are judged (`Demand::Founded`).
//! 4. A constraint on an unknown is undecided (`Outcome::Unknown`).
//! 5. One decided operand decides `&&` and `||` (`operators`).
//! 6. An embedded definition is widened only by the literals that embed it (`closedness`).

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Evaluator;
use super::audit::{Demand, Finding};
use super::collect::Marks;
use super::fault::{Fault, Origin, Problem, Severity};
use super::trace::Site;
use super::vertex::{Conjunct, Outcome, Term, VertexId};
use crate::ir::{Clause, ExprId, Id, Label, PackageId};
use crate::{Data, Diagnostic, Path, Position, Presence, Program};

#[derive(Clone, Default)]
pub struct Judging {
    /// Top-level fields that a rule may supply.
    pub free: Vec<Path>,
    /// The top-level lists whose elements, the *entries*, are answerable each for itself.
    pub lists: Vec<String>,
    /// Fields that an entry may lack.
    pub optional: Vec<String>,
    /// The hint for a rule that reads one of those where it is lacking.
    pub lacking_hint: Option<String>,
    /// A lower limit than the usual one.
    pub most_steps: Option<usize>,
}

pub struct Judgement {
    /// Undecided if the class is `Unknown`; then the first cause has the path of the unknown.
    pub findings: Vec<Diagnostic>,
    /// The entries with a fault that has stopped something outside them. To overlook that fault
    /// would be to overlook whatever was left unjudged.
    pub relied_on: FxHashSet<Path>,
    /// The values that the rule gave to free fields.
    pub supplied: Vec<(Path, Data)>,
    /// Every guard of the rule, and whether it was ever true.
    pub guards: Vec<(Position, bool)>,
    /// It was abandoned for want of memory.
    pub is_past_memory: bool,
}

pub struct Session {
    free: Vec<Label>,
    lists: Vec<Label>,
    optional: Vec<Label>,
    pub lacking_hint: Option<String>,
    pub true_guards: FxHashSet<ExprId>,
    /// By the data that each holds.
    pub stand_ins: FxHashMap<Id<Data>, VertexId>,
    /// Where guards have run, if that is asked for.
    pub sites: Option<Vec<Site>>,
}

impl Program {
    /// The rule is the main package.
    pub fn judge(&self, document: &Data, options: &Judging) -> Judgement {
        self.judge_within(document, options, usize::MAX)
    }

    /// With a lower limit on memory than the usual one.
    pub fn judge_within(&self, document: &Data, options: &Judging, mib: usize) -> Judgement {
        let mut ev = self.judge_of(document, options);
        ev.most_memory_mib = ev.most_memory_mib.min(mib);
        let root = ev.root().0;
        let findings = ev.findings(root, Demand::Concrete);
        let relied_on = ev.entries_relied_on(&findings);
        let supplied = options.free.iter().filter_map(|path| {
            let field = ev.at(path)?.0;
            Some((
                path.clone(),
                ev.collect(field, Marks::Keep, Origin::default()).ok()?,
            ))
        });
        let supplied = supplied.collect();
        let was_true = |guard| (ev.judging.iter()).any(|it| it.true_guards.contains(&guard));
        let guards = ev.guards().map(|it| (ev.code().position(it), was_true(it)));
        Judgement {
            relied_on,
            supplied,
            guards: guards.collect(),
            // Wording evaluates a little more, so it comes when all else is known.
            findings: ev.report(findings),
            is_past_memory: ev.counters.weighed_mib > ev.most_memory_mib,
        }
    }

    /// An evaluator whose root is the rule and the document.
    pub(super) fn judge_of(&self, document: &Data, options: &Judging) -> Evaluator {
        let mut ev = Evaluator::judging(self, options);
        let root = ev.root().0;
        let document = ev.data.push(document.clone());
        ev.vertices[root].held = Some(document);
        (ev.vertices[root].conjuncts).insert(0, Conjunct::new(Term::Data(document)));
        ev
    }
}

impl Evaluator {
    pub(super) fn judging(program: &Program, options: &Judging) -> Evaluator {
        let mut ev = Evaluator::new(program.clone());
        ev.enclosures.scopes_nest = true;
        ev.most_steps = ev.most_steps.min(options.most_steps.unwrap_or(usize::MAX));
        let labels = &mut ev.program.labels;
        let free = options.free.iter().filter_map(|path| path.0.first());
        let free = free
            .map(|field| labels.of_selector(field, PackageId::FIRST))
            .collect();
        let mut named = |names: &[String]| names.iter().map(|name| labels.spelled(name)).collect();
        ev.judging = Some(Session {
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

    pub(super) fn guards(&self) -> impl Iterator<Item = ExprId> {
        let clauses = &self.code().clauses;
        clauses.ids().filter_map(|id| match clauses[id] {
            Clause::If(guard) => Some(guard),
            Clause::For(_) => None,
        })
    }

    /// Notes a struct of the document, and says whether its fields count as present.
    ///
    /// In `after: tags: before.tags` two such structs meet, and neither may fill the other's
    /// gaps: only the fields that both have are present.
    pub(super) fn meet_document(&mut self, w: usize, fields: &[(Arc<str>, Data)]) -> bool {
        let vertex = self.stack[w].vertex;
        self.vertices[vertex].traits.document = true;
        let has_met = std::mem::replace(&mut self.stack[w].has_document, true);
        if !has_met && !self.is_absent(vertex) {
            return true;
        }
        let labels = &mut self.program.labels;
        let shared: FxHashSet<_> = fields
            .iter()
            .map(|(name, _)| labels.regular(name))
            .collect();
        for (label, field) in self.vertices[vertex].arcs().to_vec() {
            self.vertices[field].traits.in_document &= shared.contains(&label);
        }
        false
    }

    /// Whether this is a field that the rule gives to a struct of the document, which lacks it.
    pub(super) fn is_absent(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        let (Some(session), Some(parent)) = (&self.judging, own.parent) else {
            return false;
        };
        let is_free = own.depth == 1 && own.traits.placed && session.free.contains(&own.label);
        own.label.is_regular()
            && self.vertices[parent].traits.document
            && !own.traits.in_document
            && !is_free
    }

    /// Whether this is a part of the document that the rule says nothing about, as most parts are.
    pub(super) fn is_bare_data(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        self.judging.is_some()
            && matches!(&own.conjuncts[..], [only] if matches!(only.term, Term::Data(_)))
            && own.traits.in_document
            && !own.traits.disallowed
    }

    /// Whether this is an optional field that its entry lacks.
    pub(super) fn is_lacked(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        self.is_absent(vertex)
            && own
                .parent
                .is_some_and(|parent| self.may_lack(parent, own.label))
    }

    pub(super) fn may_lack(&self, of: VertexId, label: Label) -> bool {
        self.vertices[of].traits.entry
            && (self.judging.as_ref()).is_some_and(|session| session.optional.contains(&label))
    }

    pub(super) fn mark_if_entry(&mut self, vertex: VertexId) {
        let own = &self.vertices[vertex];
        let (Some(session), Some(list)) = (&self.judging, own.parent) else {
            return;
        };
        let is_entry = own.label.as_index().is_some() && self.is_listed(list, &session.lists);
        self.vertices[vertex].traits.entry = is_entry;
    }

    /// Whether this is one of these top-level fields.
    fn is_listed(&self, vertex: VertexId, labels: &[Label]) -> bool {
        let own = &self.vertices[self.canonical(vertex)];
        own.depth == 1 && own.traits.placed && labels.contains(&own.label)
    }

    /// The entry that a vertex is, or lies in. A copy of one does not count.
    fn entry_around(&self, vertex: VertexId) -> Option<VertexId> {
        let lists = &self.judging.as_ref()?.lists;
        self.lineage(vertex).find(|&above| {
            let own = &self.vertices[above];
            own.traits.entry
                && !own.traits.candidate
                && own.parent.is_some_and(|list| self.is_listed(list, lists))
        })
    }

    fn entries_relied_on(&self, findings: &[(VertexId, Finding)]) -> FxHashSet<Path> {
        let mut entries = FxHashSet::default();
        for vertex in self.vertices.ids() {
            let Outcome::Failed(fault) = &self.vertices[vertex].outcome else {
                continue;
            };
            let homes = fault
                .each()
                .iter()
                .filter_map(|f| self.entry_around(f.vertex));
            entries.extend(homes.filter(|&home| self.entry_around(vertex) != Some(home)));
        }
        let entries = entries.into_iter().map(|one| self.path_of(one));
        entries.chain(self.entries_blamed(findings)).collect()
    }

    /// The entries that are named for a fault met outside them all: a constraint on their list, or
    /// each of its alternatives, stopped there and did not go on to the rest.
    fn entries_blamed(&self, findings: &[(VertexId, Finding)]) -> impl Iterator<Item = Path> {
        let outside = findings.iter().flat_map(|(vertex, finding)| match finding {
            Finding::Fault(fault) if self.entry_around(*vertex).is_none() => {
                self.explain_each(fault, *vertex)
            }
            _ => Vec::new(),
        });
        let paths = outside.map(|diagnostic| diagnostic.path);
        (paths.filter(|path| path.entry().is_some())).map(|path| Path(path.0[..2].to_vec()))
    }

    /// A field may be absent if it has a default, or is a struct of fields that may be absent.
    pub(super) fn judged(&self, vertex: VertexId, outcome: Outcome) -> Outcome {
        let own = &self.vertices[vertex];
        if !self.is_absent(vertex) || own.traits.provisional || own.presence != Presence::Regular {
            return outcome;
        }
        let may_be_absent = match &outcome {
            Outcome::Choice(choice) => choice.defaults == 1,
            Outcome::Struct => own.arcs().iter().any(|(label, _)| label.is_regular()),
            Outcome::Failed(fault) => fault.severity == Severity::Limit,
            _ => false,
        };
        if may_be_absent {
            return outcome;
        }
        let origins = own.conjuncts.iter().map(|conjunct| conjunct.origin());
        Outcome::Failed(self.fault_of(vertex, Severity::Conflict, Problem::Absent, origins))
    }

    /// Each finding once, since one fault reaches everything that reads its vertex. But one with no
    /// place of its own is reported for each entry that it reaches, as each answers for itself.
    pub(super) fn report(&mut self, findings: Vec<(VertexId, Finding)>) -> Vec<Diagnostic> {
        let mut seen = FxHashSet::default();
        let mut diagnostics = Vec::new();
        for (vertex, finding) in findings {
            match finding {
                Finding::Fault(fault) => {
                    let is_placeless = self.vertices[fault.vertex].traits.temporary;
                    let entry = self.entry_around(vertex).filter(|_| is_placeless);
                    if seen.insert((Arc::as_ptr(&fault), entry)) {
                        diagnostics.extend(fault.each().iter().map(|one| self.state(one, vertex)));
                    }
                }
                Finding::Undecided(unknown, origin) if self.judging.is_some() => {
                    diagnostics.push(self.explain_undecided(vertex, unknown, origin));
                }
                _ => {}
            }
        }
        diagnostics
    }

    /// In a judgement, a diagnostic also has a statement, whose paths count from its entry.
    fn state(&mut self, fault: &Fault, reached: VertexId) -> Diagnostic {
        let mut diagnostic = self.explain(fault, reached);
        if self.judging.is_some() {
            // The arms of a disjunction may all fail for one cause that lies outside the entry.
            if diagnostic.path.entry().is_none() && self.entry_around(fault.vertex).is_some() {
                let is_placeless = self.vertices[fault.vertex].traits.temporary;
                diagnostic.path = self.path_of(if is_placeless { reached } else { fault.vertex });
            }
            let entry = diagnostic.path.entry().map(|_| &diagnostic.path.0[..2]);
            diagnostic.statement = self.statement(fault, &Path(entry.unwrap_or_default().to_vec()));
        }
        diagnostic
    }
}
