//! The regular fields of a scope, and what stands for one that the document lacks.

use super::scope::{Part, Place, Scope};
use super::terms::at;
use super::{Reducer, StandIn};
use crate::eval::audit::Demand;
use crate::eval::vertex::{Conjunct, EnvId};
use crate::ir::{self, Decl, Expr, ExprId, Label};
use crate::residual::{Absent, Field, Form};
use crate::{Data, Path, Presence, Selector, Span};

pub struct Declared {
    presence: Presence,
    span: Span,
    parts: Vec<Part>,
}

impl Reducer<'_> {
    pub(super) fn add_field(
        &mut self,
        to: &mut Scope,
        label: Label,
        field: ir::Field,
        value: Part,
    ) {
        if !label.is_regular() {
            return self.add_helper(to, label, field, value);
        }
        let node = self.ev.code().nodes[field.value];
        let declared = to.fields.entry(label).or_insert_with(|| {
            let vertex = self.declare(to.vertex, label);
            self.stand_in(vertex, StandIn::Field(to.place.subject, label));
            Declared {
                presence: field.presence,
                span: node.label.unwrap_or(node.span),
                parts: Vec::new(),
            }
        });
        declared.presence = declared.presence.unify(field.presence);
        declared.parts.push(value);
    }

    pub(super) fn field(&mut self, place: &Place, label: Label, declared: Declared) -> Field {
        let name = self.ev.program.labels.name(label).cloned();
        let (name, judging) = (name.unwrap_or_default(), self.judging);
        let is_free = |path: &Path| path.0.first() == Some(&Selector::Field(name.clone()));
        let when_absent = match (place.path.as_deref(), declared.presence) {
            (Some(&[Some(list), None]), _)
                if self.listed(list, &judging.lists).is_some()
                    && self.listed(label, &judging.optional).is_some() =>
            {
                Absent::Lacked
            }
            (_, Presence::Optional) => Absent::Allowed,
            (None, _) => Absent::Unsure,
            (Some([]), _) if judging.free.iter().any(is_free) => Absent::Unsure,
            (_, Presence::Required) => Absent::Refused,
            (_, Presence::Regular) => self.try_absent(label, &declared.parts),
        };
        Field {
            key: at(declared.span, Form::Constant(Data::String(name))),
            presence: declared.presence,
            value: self.member(place, Some(label), declared.parts),
            when_absent,
        }
    }

    /// Has the evaluator judge these conjuncts of a field that the document lacks.
    fn try_absent(&mut self, label: Label, parts: &[Part]) -> Absent {
        if parts.len() > 1 && parts.iter().any(|part| part.closes) {
            return Absent::Unsure;
        }
        let parent = self.frame();
        self.ev.vertices[parent].traits.document = true;
        let field = self.declare(parent, label);
        let conjuncts = parts.iter().map(|part| Conjunct::new(part.term));
        self.ev.vertices[field].conjuncts = conjuncts.collect();
        match self.computed(|ev| Ok(ev.examine(field, Demand::Concrete))) {
            Some(health) if health.undecided.is_some() => Absent::Unsure,
            Some(health) if health.fatal.is_some() => Absent::Refused,
            Some(health) if health.incomplete.is_none() => Absent::Defaulted(self.data_of(field)),
            _ => Absent::Unsure,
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
            } => (*self.literals.get(&self.ev.env_above(env, up))?, label),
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
