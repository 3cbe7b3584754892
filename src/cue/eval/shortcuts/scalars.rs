//! Fields whose constraints are *constant*: types, literals, and bounds with literal limits, joined
//! by `&` and `|`.
//!
//! ```cue
//! #Port: {port: int & >0 & <65536, protocol: *"TCP" | "UDP"}
//! dns: #Port & {port: 53}
//! ```
//!
//! `dns.port` has a literal, which is simply tested against the constraints. `dns.protocol` has
//! none, so it is the same in every port, and they all share one result.

use smallvec::SmallVec;

use crate::eval::Evaluator;
use crate::eval::constraint::{Predicate, compare, matches};
use crate::eval::env::EnvId;
use crate::eval::operators::bytes_of;
use crate::eval::taint::Taint;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Expr, ExprId};
use crate::syntax::ast::BinaryOp;
use crate::syntax::descend;
use crate::{Data, Kind};

impl Evaluator {
    /// Finishes a fresh vertex if all its conjuncts are constant, and says whether it did.
    pub(in crate::eval) fn expand_scalar(&mut self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        let is_special =
            own.flags.disallowed || own.flags.secret || self.is_absent_from_document(vertex);
        if is_special || self.shortcuts.are_off {
            return false;
        }
        let (mut atom, mut has_choice) = (None, false);
        for conjunct in &own.conjuncts {
            match (self.literal(conjunct), conjunct.expr()) {
                (Some(data), _) if is_atom(data) => {
                    atom.get_or_insert((data, conjunct.origin()));
                }
                (None, Some(expr)) if self.is_constant(expr, false, &mut has_choice) => {}
                _ => return false,
            }
        }
        let outcome = match atom.map(|(atom, origin)| (atom.clone(), origin)) {
            Some((atom, origin)) if self.satisfies_all(vertex, &atom) => {
                Some(VertexOutcome::Atom(atom, origin))
            }
            None if has_choice => self.shared_choice(vertex),
            _ => None,
        };
        let Some(outcome) = outcome else {
            return false;
        };
        if has_choice {
            self.vertices.mark_from_disjunction(vertex);
        }
        let taints = self.vertices[vertex]
            .conjuncts
            .iter()
            .map(|conjunct| conjunct.taint);
        let taint = taints.fold(Taint::CLEAN, |all, one| self.taints.union(&[all, one]));
        self.publish(vertex, outcome, taint);
        true
    }

    /// Whether an expression is constant. An arm may also be a struct or a list, which an atom
    /// rules out without evaluating it. A disjunction sets `has_choice`.
    pub(super) fn is_constant(&self, id: ExprId, is_arm: bool, has_choice: &mut bool) -> bool {
        let code = self.code();
        match code.expr(id) {
            Expr::Type(_) | Expr::Constant(_) => true,
            Expr::Bound(_, limit) => code.constant(limit).is_some(),
            Expr::Struct(literal) => is_arm && !literal.may_be_scalar,
            Expr::List { .. } => is_arm,
            Expr::Conjunction(parts) => descend(|| {
                (code.operands[parts].iter()).all(|&part| self.is_constant(part, false, has_choice))
            }),
            Expr::Disjunction(arms) => descend(|| {
                *has_choice = true;
                (code.arms[arms].iter()).all(|arm| self.is_constant(arm.value, true, has_choice))
            }),
            _ => false,
        }
    }

    fn satisfies_all(&mut self, vertex: VertexId, atom: &Data) -> bool {
        (0..self.vertices[vertex].conjuncts.len()).all(|at| {
            match self.vertices[vertex].conjuncts[at].term {
                ConjunctTerm::Expr(expr, env) => self.satisfies(atom, expr, env),
                ConjunctTerm::Data(id) => is_same(&self.data[id], atom),
                _ => false,
            }
        })
    }

    fn satisfies(&mut self, atom: &Data, id: ExprId, env: EnvId) -> bool {
        match self.code().expr(id) {
            Expr::Type(kind) => kind.overlaps(atom.kind()),
            Expr::Constant(constant) => is_same(&self.code().constants[constant], atom),
            Expr::Conjunction(mut parts) => {
                descend(|| parts.all(|part| self.satisfies(atom, self.code().operands[part], env)))
            }
            Expr::Disjunction(mut arms) => {
                descend(|| arms.any(|arm| self.satisfies(atom, self.code().arms[arm].value, env)))
            }
            Expr::Bound(op, limit) => {
                self.count_reading(atom);
                if !self.shortcuts.bounds.contains_key(&id) {
                    let test = self.bound(op, limit, env).ok();
                    self.shortcuts.bounds.insert(id, test);
                }
                (self.shortcuts.bounds[&id].as_ref()).is_some_and(|test| passes(atom, test))
            }
            _ => false,
        }
    }

    /// The outcome that all fields with these constant conjuncts share. A shared alternative has no
    /// path to show in an error. So this gives `None` if the alternative that is taken is not an
    /// atom, since an error could then be reported for it.
    fn shared_choice(&mut self, vertex: VertexId) -> Option<VertexOutcome> {
        let own = &self.vertices[vertex];
        let is_plain = |conjunct: &Conjunct| {
            !conjunct.ignores_defaults
                && !conjunct.taint.is_sensitive()
                && conjunct.expr().is_some_and(|expr| self.is_scalar(expr))
        };
        let is_shared = own.parent.is_none();
        if is_shared || own.flags.provisional || !own.conjuncts.iter().all(is_plain) {
            return None;
        }
        let key: SmallVec<_> = own.conjuncts.iter().filter_map(|c| c.expr()).collect();
        if let Some(&known) = self.shortcuts.choices.get(&key) {
            return Some(self.vertices[known?].outcome.clone());
        }
        let terms: Vec<_> = own.conjuncts.iter().map(|c| c.term).collect();
        let (shared, started) = (self.detached(terms).0, self.journal.now());
        self.expand(shared);
        self.journal.exempt(started);
        let outcome = &self.vertices[shared].outcome;
        let is_atom =
            |taken: VertexId| matches!(self.vertices[taken].outcome, VertexOutcome::Atom(..));
        let fits = matches!(outcome, VertexOutcome::Choice(c) if c.taken().is_none_or(is_atom));
        self.shortcuts.choices.insert(key, fits.then_some(shared));
        fits.then(|| outcome.clone())
    }

    /// Whether a constant expression is free of structs and lists, which could hold references.
    fn is_scalar(&self, id: ExprId) -> bool {
        let code = self.code();
        match code.expr(id) {
            Expr::Conjunction(parts) => descend(|| {
                code.operands[parts]
                    .iter()
                    .all(|&part| self.is_scalar(part))
            }),
            Expr::Disjunction(arms) => {
                descend(|| code.arms[arms].iter().all(|arm| self.is_scalar(arm.value)))
            }
            other => !matches!(other, Expr::Struct(_) | Expr::List { .. }),
        }
    }
}

pub(super) fn is_atom(data: &Data) -> bool {
    !matches!(data, Data::Unknown(_) | Data::Sensitive(_)) && !data.kind().within(Kind::COMPOSITE)
}

pub(super) fn is_same(left: &Data, right: &Data) -> bool {
    left == right && left.kind() == right.kind()
}

fn passes(atom: &Data, test: &Predicate) -> bool {
    test.kind().overlaps(atom.kind())
        && match test {
            Predicate::Bound(BinaryOp::NotEqual, Data::Null) => true,
            Predicate::Bound(op, limit) => compare(*op, atom, limit) == Some(true),
            // A costly search is left to the general path, which counts its steps.
            Predicate::Match(op, _, pattern) => {
                pattern.steps_to_search(bytes_of(atom).len()) < 8
                    && matches(*op, atom, pattern) == Some(true)
            }
            Predicate::Validator(..) | Predicate::Function(_) => false,
        }
}
