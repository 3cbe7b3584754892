//! Reads the values of a judged document, whatever the rule asks of them.
//!
//! ```cue
//! if after.size > 5 {after: size: <10}    // with a size of 20, the body spoils what the guard read
//! ```
//!
//! A rule adds no data, so a reader must see what the document *holds* at a place even where the
//! constraints on that place fail. The failure is still found, by the audit, which reads nothing.
//! A struct or a list that has failed keeps its members, and with them the defaults and hidden
//! fields that the rule gave them, so it is read as it is. Anything else that has failed is read
//! from a *stand-in*: a vertex at the same path that has the document's data and no constraint.

use super::Evaluator;
use super::fault::Severity;
use super::vertex::{Conjunct, Outcome, State, Term, Traits, Vertex, VertexId};
use crate::ir::Expr;
use crate::syntax::descend;
use crate::{Data, Kind};

/// Names can stand for one another in a circle, so only so many are followed.
const MAX_NAMES: usize = 64;

impl Evaluator {
    /// What the document has at this very place. A copy that the rule makes holds nothing.
    pub(super) fn held(&self, vertex: VertexId) -> Option<&Data> {
        Some(self.data[self.vertices[vertex].held?].unmarked())
    }

    pub(super) fn holds_members(&self, vertex: VertexId) -> bool {
        matches!(self.held(vertex), Some(Data::Struct(_) | Data::List(_)))
    }

    /// Notes that `child` has `member` of the data `whole`, in case its parent holds that.
    pub(super) fn hand_down(&mut self, whole: Conjunct, child: VertexId, member: Term) {
        let parent = self.vertices[child].parent;
        let held = parent.and_then(|parent| self.vertices[parent].held);
        if let (Term::Data(member), true) = (member, held.map(Term::Data) == Some(whole.term)) {
            self.vertices[child].held = Some(member);
        }
    }

    /// The expanded vertex itself, or its stand-in if it no longer shows what the document holds.
    pub(super) fn readable(&mut self, vertex: VertexId) -> VertexId {
        let own = &self.vertices[vertex];
        let is_intact = match (self.held(vertex), &own.outcome) {
            (None, _) | (Some(Data::Unknown(_)), Outcome::Unknown(..)) => true,
            (Some(Data::Struct(_) | Data::List(_)), Outcome::Pending) => true,
            (Some(Data::Struct(_) | Data::List(_)), Outcome::Failed(fault))
                if fault.severity == Severity::Undetermined =>
            {
                true
            }
            (_, Outcome::Struct | Outcome::List) => true,
            (Some(Data::Struct(_)), _) => !own.arcs().is_empty(),
            (Some(Data::List(all)), _) => !all.is_empty() && own.arcs().len() == all.len(),
            (_, outcome) => matches!(outcome, Outcome::Atom(..)) && !own.traits.provisional,
        };
        match is_intact {
            true => vertex,
            false => self.stand_in(self.canonical(vertex)),
        }
    }

    /// The outcome of a [readable](Self::readable) vertex, less what the rule made of it.
    pub(super) fn outcome_as_read(&self, vertex: VertexId) -> Outcome {
        match (self.held(vertex), &self.vertices[vertex].outcome) {
            (_, own @ Outcome::Failed(fault))
                if matches!(fault.severity, Severity::Undetermined | Severity::Limit) =>
            {
                own.clone()
            }
            (_, Outcome::Pending) => Outcome::Pending,
            (Some(Data::Struct(_)), _) => Outcome::Struct,
            (Some(Data::List(_)), _) => Outcome::List,
            (_, own) => own.clone(),
        }
    }

    fn stand_in(&mut self, vertex: VertexId) -> VertexId {
        let own = &self.vertices[vertex];
        let is_held = |conjunct: &&Conjunct| own.held.map(Term::Data) == Some(conjunct.term);
        let (Some(session), Some(held), Some(&data)) = (
            &mut self.judging,
            own.held,
            own.conjuncts.iter().find(is_held),
        ) else {
            return vertex;
        };
        let plain = Vertex {
            parent: own.parent,
            label: own.label,
            depth: own.depth,
            held: own.held,
            conjuncts: [data].into_iter().collect(),
            traits: Traits {
                placed: true,
                in_document: true,
                entry: own.traits.entry,
                secret: own.traits.secret,
                secret_label: own.traits.secret_label,
                ..Traits::default()
            },
            ..Vertex::root()
        };
        let known = session.stand_ins.entry(held);
        let stand_in = *known.or_insert_with(|| self.vertices.push(plain));
        self.expand(stand_in);
        stand_in
    }

    /// The value of the document that a finished vertex is only another name for, as `_tags` is in
    /// `_tags: after.tags`.
    pub(super) fn named_by(&self, vertex: VertexId) -> Option<VertexId> {
        self.judging.as_ref()?;
        let first = self.repeated_by(vertex);
        let names = std::iter::successors(first, |&name| self.repeated_by(name));
        (names.take(MAX_NAMES)).find(|&named| self.vertices[named].held.is_some())
    }

    fn repeated_by(&self, vertex: VertexId) -> Option<VertexId> {
        let own = &self.vertices[vertex];
        let source = *own.body.as_ref()?.sources.first()?;
        let code = |conjunct: &Conjunct| conjunct.expr().map(|expr| self.code().expr(expr));
        let is_top = |conjunct: &Conjunct| matches!(code(conjunct), Some(Expr::Type(Kind::ANY)));
        let mut said = own.conjuncts.iter().filter(|conjunct| !is_top(conjunct));
        let (Some(only), None) = (said.next(), said.next()) else {
            return None;
        };
        let traits = own.traits;
        let is_reference = match code(only) {
            // In `*after.tags | {}`, only an arm that is a reference can have given it a source.
            Some(Expr::Disjunction(arms)) => {
                self.code().arms[arms]
                    .iter()
                    .all(|arm| match self.code().expr(arm.value) {
                        Expr::Constant(_) | Expr::Type(_) | Expr::List { .. } => true,
                        Expr::Struct(literal) => !literal.embeds,
                        other => other.is_reference(),
                    })
            }
            Some(other) => other.is_reference(),
            None => matches!(only.term, Term::Copy(_)),
        };
        let says_more = traits.placed || traits.disallowed || traits.provisional || traits.secret;
        (is_reference && !says_more && !self.is_absent(vertex)).then_some(source)
    }

    /// Whether this is a key that the rule names at a place where the document has none.
    pub(super) fn is_unheld(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        own.traits.placed && own.held.is_none() && self.is_absent(vertex)
    }

    /// Whether a reader finds something at such a key: a default, or a struct with one in it.
    /// [`Self::expand_unheld`] comes first.
    pub(super) fn has_default(&self, unheld: VertexId) -> bool {
        let own = &self.vertices[unheld];
        match own.outcome {
            _ if own.traits.provisional || own.state == State::Fresh => true,
            Outcome::Choice(_) | Outcome::Unknown(..) => true,
            Outcome::Struct => {
                descend(|| (own.arcs().iter()).any(|&(label, key)| self.is_member(label, key)))
            }
            _ => false,
        }
    }

    /// Expands the keys that the rule adds to a struct of the document, to tell which are members.
    pub(super) fn expand_unheld(&mut self, vertex: VertexId) {
        let traits = self.vertices[vertex].traits;
        if !traits.document || !traits.placed {
            return;
        }
        self.count_glances(self.vertices[vertex].arcs().len());
        for (_, key) in self.children(vertex) {
            if self.is_unheld(key) && self.is_present(key) && !self.is_lacked(key) {
                self.expand(key);
                if matches!(self.vertices[key].outcome, Outcome::Struct) {
                    descend(|| self.expand_unheld(key));
                }
            }
        }
    }
}
