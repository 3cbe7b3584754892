//! Reads the values of a judged document, whatever the rule asks of them.
//!
//! ```cue
//! if after.size > 5 {after: size: <10}    // with a size of 20, the body fails the field it read
//! ```
//!
//! A rule adds no data, so a reader must see what the document has at a path even where the
//! constraints on that path fail. The failure is still reported, because the audit looks at the
//! vertex itself. A struct or a list that has failed keeps its members, and with them the defaults
//! and hidden fields that the rule gave them, so it is read as it is. Anything else that has failed
//! is read from a *stand-in*: a vertex at the same path that has the document's data and no
//! constraint.

use super::Evaluator;
use super::fault::Severity;
use super::vertex::{
    Conjunct, ConjunctTerm, Vertex, VertexFlags, VertexId, VertexOutcome, VertexState,
};
use crate::ir::Expr;
use crate::syntax::descend;
use crate::{Data, Kind};

/// Aliases can form a cycle, so only this many are followed.
const MAX_ALIASES: usize = 64;

impl Evaluator {
    /// The data that the document has at this vertex's own path. A copy that the rule makes has
    /// none.
    pub(super) fn document_value(&self, vertex: VertexId) -> Option<&Data> {
        Some(self.data[self.vertices[vertex].document_value?].unmarked())
    }

    /// Whether the document has a struct or a list at this vertex's path.
    pub(super) fn has_document_members(&self, vertex: VertexId) -> bool {
        matches!(
            self.document_value(vertex),
            Some(Data::Struct(_) | Data::List(_))
        )
    }

    /// If `whole` is the document's value for the parent of `child`, records `member` as the
    /// document's value for `child`.
    pub(super) fn pass_document_value(
        &mut self,
        whole: Conjunct,
        child: VertexId,
        member: ConjunctTerm,
    ) {
        let parent = self.vertices[child].parent;
        let document_data = parent.and_then(|parent| self.vertices[parent].document_value);
        if let (ConjunctTerm::Data(member), true) = (
            member,
            document_data.map(ConjunctTerm::Data) == Some(whole.term),
        ) {
            self.vertices.attach_document_value(child, member);
        }
    }

    /// The expanded vertex itself, or its stand-in if its outcome no longer shows the document's
    /// value.
    pub(super) fn readable(&mut self, vertex: VertexId) -> VertexId {
        let own = &self.vertices[vertex];
        let is_intact = match (self.document_value(vertex), &own.outcome) {
            (None, _) | (Some(Data::Unknown(_)), VertexOutcome::Unknown(..)) => true,
            (Some(Data::Struct(_) | Data::List(_)), VertexOutcome::Pending) => true,
            (Some(Data::Struct(_) | Data::List(_)), VertexOutcome::Failed(fault))
                if fault.severity == Severity::Undetermined =>
            {
                true
            }
            (_, VertexOutcome::Struct | VertexOutcome::List) => true,
            (Some(Data::Struct(_)), _) => !own.arcs().is_empty(),
            (Some(Data::List(all)), _) => !all.is_empty() && own.arcs().len() == all.len(),
            (_, outcome) => matches!(outcome, VertexOutcome::Atom(..)) && !own.flags.provisional,
        };
        match is_intact {
            true => vertex,
            false => self.stand_in(self.vertices.canonical(vertex)),
        }
    }

    /// The outcome of a [readable](Self::readable) vertex as a reader sees it: a struct or a list
    /// of the document is still one where the rule has failed on it.
    pub(super) fn outcome_as_read(&self, vertex: VertexId) -> VertexOutcome {
        match (self.document_value(vertex), &self.vertices[vertex].outcome) {
            (_, own @ VertexOutcome::Failed(fault))
                if matches!(fault.severity, Severity::Undetermined | Severity::Limit) =>
            {
                own.clone()
            }
            (_, VertexOutcome::Pending) => VertexOutcome::Pending,
            (Some(Data::Struct(_)), _) => VertexOutcome::Struct,
            (Some(Data::List(_)), _) => VertexOutcome::List,
            (_, own) => own.clone(),
        }
    }

    fn stand_in(&mut self, vertex: VertexId) -> VertexId {
        let own = &self.vertices[vertex];
        let is_document_data = |conjunct: &&Conjunct| {
            own.document_value.map(ConjunctTerm::Data) == Some(conjunct.term)
        };
        let (Some(session), Some(document_data), Some(&data)) = (
            &mut self.judging,
            own.document_value,
            own.conjuncts.iter().find(is_document_data),
        ) else {
            return vertex;
        };
        let plain = Vertex {
            parent: own.parent,
            label: own.label,
            depth: own.depth,
            document_value: own.document_value,
            conjuncts: [data].into_iter().collect(),
            flags: VertexFlags {
                on_data_path: true,
                in_document: true,
                entry: own.flags.entry,
                secret: own.flags.secret,
                secret_label: own.flags.secret_label,
                ..VertexFlags::default()
            },
            ..Vertex::root()
        };
        let stand_in = session.stand_in(document_data, || self.vertices.add(plain));
        self.expand(stand_in);
        stand_in
    }

    /// The value of the document that a finished vertex is only an alias of, as `_tags` is in
    /// `_tags: after.tags`.
    pub(super) fn aliased_document_value(&self, vertex: VertexId) -> Option<VertexId> {
        self.judging.as_ref()?;
        let first = self.alias_target(vertex);
        let names = std::iter::successors(first, |&name| self.alias_target(name));
        (names.take(MAX_ALIASES)).find(|&named| self.vertices[named].document_value.is_some())
    }

    /// The target of a vertex whose only conjunct, apart from any `_`, is a reference or a
    /// disjunction with a reference as an arm.
    fn alias_target(&self, vertex: VertexId) -> Option<VertexId> {
        let own = &self.vertices[vertex];
        let source = *own.body.as_ref()?.sources.first()?;
        let code = |conjunct: &Conjunct| conjunct.expr().map(|expr| self.code().expr(expr));
        let is_top = |conjunct: &Conjunct| matches!(code(conjunct), Some(Expr::Type(Kind::ANY)));
        let mut not_top = own.conjuncts.iter().filter(|conjunct| !is_top(conjunct));
        let (Some(only), None) = (not_top.next(), not_top.next()) else {
            return None;
        };
        let flags = own.flags;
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
            None => matches!(only.term, ConjunctTerm::Copy(_)),
        };
        let is_more_than_alias =
            flags.on_data_path || flags.disallowed || flags.provisional || flags.secret;
        (is_reference && !is_more_than_alias && !self.is_absent_from_document(vertex))
            .then_some(source)
    }

    /// Whether this is a key that the rule declares in the document itself, not in a copy, and that
    /// the document lacks.
    pub(super) fn is_rule_only_key(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        own.flags.on_data_path
            && own.document_value.is_none()
            && self.is_absent_from_document(vertex)
    }

    /// Whether a reader finds a value at a key that only the rule has: a default, or a struct with
    /// one in it. Call `expand_rule_only_keys` on its parent first.
    pub(super) fn has_default(&self, rule_key: VertexId) -> bool {
        let own = &self.vertices[rule_key];
        match own.outcome {
            _ if own.flags.provisional || own.state == VertexState::Fresh => true,
            VertexOutcome::Choice(_) | VertexOutcome::Unknown(..) => true,
            VertexOutcome::Struct => {
                descend(|| (own.arcs().iter()).any(|&(label, key)| self.is_member(label, key)))
            }
            _ => false,
        }
    }

    /// Expands the keys that the rule adds to a struct of the document, to tell which are members.
    pub(super) fn expand_rule_only_keys(&mut self, vertex: VertexId) {
        let flags = self.vertices[vertex].flags;
        if !flags.is_document_struct || !flags.on_data_path {
            return;
        }
        self.count_scanned(self.vertices[vertex].arcs().len());
        for (_, key) in self.children(vertex) {
            if self.is_rule_only_key(key)
                && self.is_present(key)
                && !self.is_omitted_from_entry(key)
            {
                self.expand(key);
                if matches!(self.vertices[key].outcome, VertexOutcome::Struct) {
                    descend(|| self.expand_rule_only_keys(key));
                }
            }
        }
    }
}
