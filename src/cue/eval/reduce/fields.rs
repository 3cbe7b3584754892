//! Reduces the regular fields of a scope, and works out what happens if the document lacks one.

use super::scope::{DocumentPlace, RuleConjunct, RuleScope};
use super::terms::term_at;
use super::{Reducer, StandIn};
use crate::eval::audit::Strictness;
use crate::eval::env::EnvId;
use crate::eval::vertex::Conjunct;
use crate::ir::{self, Decl, Expr, ExprId, Label};
use crate::residual::{FieldCheck, TermKind, WhenAbsent};
use crate::{Data, Path, Presence, Selector, Span};

/// All declarations of one regular field in a scope.
pub struct DeclaredField {
    presence: Presence,
    span: Span,
    parts: Vec<RuleConjunct>,
}

impl Reducer<'_> {
    pub(super) fn add_field(
        &mut self,
        to: &mut RuleScope,
        label: Label,
        field: ir::Field,
        value: RuleConjunct,
    ) {
        if !label.is_regular() {
            return self.add_helper(to, label, field, value);
        }
        let node = self.ev.code().nodes[field.value];
        let declared = to.fields.entry(label).or_insert_with(|| {
            let vertex = self.declare(to.vertex, label, Presence::Regular);
            self.stand_in(vertex, StandIn::Field(to.place.subject, label));
            DeclaredField {
                presence: field.presence,
                span: node.label.unwrap_or(node.span),
                parts: Vec::new(),
            }
        });
        declared.presence = declared.presence.unify(field.presence);
        declared.parts.push(value);
    }

    pub(super) fn field(
        &mut self,
        place: &DocumentPlace,
        label: Label,
        declared: DeclaredField,
    ) -> FieldCheck {
        let name = self.ev.program.labels.name(label).cloned();
        let (name, judging) = (name.unwrap_or_default(), self.judging);
        let is_free = |path: &Path| path.0.first() == Some(&Selector::Field(name.clone()));
        let when_absent = match (place.path.as_deref(), declared.presence) {
            (Some(&[Some(list), None]), _)
                if self.find_name(list, &judging.lists).is_some()
                    && self.find_name(label, &judging.optional).is_some() =>
            {
                WhenAbsent::OmittedFromEntry
            }
            (_, Presence::Optional) => WhenAbsent::Allowed,
            (None, _) => WhenAbsent::Unsure,
            (Some([]), _) if judging.free.iter().any(is_free) => WhenAbsent::Unsure,
            (_, Presence::Required) => WhenAbsent::Refused,
            (_, Presence::Regular) => self.try_absent(label, &declared.parts),
        };
        FieldCheck {
            key: term_at(declared.span, TermKind::Constant(Data::String(name))),
            presence: declared.presence,
            value: self.member(place, Some(label), declared.parts),
            when_absent,
        }
    }

    /// Finds what happens if the document lacks a field, by having the evaluator judge its
    /// conjuncts without data.
    fn try_absent(&mut self, label: Label, parts: &[RuleConjunct]) -> WhenAbsent {
        if parts.len() > 1 && parts.iter().any(|part| part.closes) {
            return WhenAbsent::Unsure;
        }
        let parent = self.new_empty_struct();
        self.ev.vertices.mark_document_struct(parent);
        let field = self.declare(parent, label, Presence::Regular);
        for part in parts {
            self.ev
                .vertices
                .add_conjunct(field, Conjunct::new(part.term));
        }
        match self.compute_constant(|ev| Ok(ev.audit(field, Strictness::Concrete))) {
            Some(summary) if summary.undecided.is_some() => WhenAbsent::Unsure,
            Some(summary) if summary.fatal.is_some() => WhenAbsent::Refused,
            Some(summary) if summary.incomplete.is_none() => {
                WhenAbsent::Defaulted(self.data_of(field))
            }
            _ => WhenAbsent::Unsure,
        }
    }

    /// The default that the literal around a reference declares for the field that it leads to.
    pub(super) fn declared_default(&self, id: ExprId, env: EnvId) -> Option<Data> {
        let code = self.ev.code();
        let Expr::Disjunction(arms) = code.expr(self.declaration(id, env)?) else {
            return None;
        };
        let mut defaults = code.arms[arms].iter().filter(|arm| arm.is_default);
        let only = defaults.next().filter(|_| defaults.next().is_none())?;
        code.constant(only.value).cloned()
    }

    fn declaration(&self, id: ExprId, env: EnvId) -> Option<ExprId> {
        let code = self.ev.code();
        let (literal, label) = match code.expr(id) {
            Expr::Select(base, label) => match code.expr(self.declaration(base, env)?) {
                Expr::Struct(literal) => (literal.decls, label),
                _ => return None,
            },
            Expr::Reference {
                up,
                to: ir::Target::Field(label),
            } => (*self.literals.get(&self.ev.envs.above(env, up))?, label),
            _ => return None,
        };
        code.decls[literal].iter().find_map(|decl| match decl {
            Decl::Field(own, field) if *own == label && field.presence == Presence::Regular => {
                Some(field.value)
            }
            _ => None,
        })
    }
}
