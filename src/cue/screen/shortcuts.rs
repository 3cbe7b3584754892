//! Most of what a rule does is to declare, constrain and read atoms of the document. That needs no
//! node, as an atom can gain nothing from a declaration that it meets.

use super::node::{Conjunct, Env, Key, Mark, Node, Term};
use super::operators::Value;
use super::{Fact, Walk};
use crate::ir::{Arm, Expr, ExprId, Target};

/// Wider structs are left to `Walk::member`, which counts the search.
const FEW_FIELDS: usize = 64;

/// If the rule is at odds with the atom, the audit of the struct fails, so it is read on trust. The
/// root is audited apart from the entries, which must not rest on that.
#[inline]
fn given_atom<'a>(of: &Node<'a>, key: Key) -> Option<Fact<'a>> {
    match (of.given?, key) {
        (data @ Fact::Struct(fields), Key::Field(name))
            if fields.len() <= FEW_FIELDS && of.is(Mark::Audited) && of.parent.is_some() =>
        {
            data.get(name).filter(|value| value.is_atom())
        }
        _ => None,
    }
}

impl<'a> Walk<'a> {
    #[inline]
    pub(super) fn atom_named(&self, expr: Expr, env: &'a Env<'a>) -> Option<Fact<'a>> {
        match expr {
            Expr::Reference {
                up,
                to: Target::Field(label),
            } => given_atom(env.above(up).scope, self.key(label)),
            _ => None,
        }
    }

    /// A declaration in a group is never met so, since closedness has to find it.
    #[inline]
    pub(super) fn is_met_at_once(
        &mut self,
        node: &Node<'a>,
        key: Key,
        value: Conjunct<'a>,
    ) -> bool {
        let (Term::Expr(id, env), None) = (value.term, value.group) else {
            return false;
        };
        !matches!(self.code.expr(id), Expr::Struct(_) | Expr::List { .. })
            && given_atom(node, key).is_some_and(|atom| self.plainly_admits(id, env, atom))
    }

    /// Types, constants, bounds by constants, and enumerations.
    fn plainly_admits(&mut self, id: ExprId, env: &'a Env<'a>, atom: Fact<'a>) -> bool {
        let (code, store) = (self.code, self.store);
        let admits = |id: ExprId| match code.expr(id) {
            Expr::Type(kind) => Some(atom.kind().within(kind)),
            Expr::Constant(id) => {
                let constant = store.borrow(&code.constants[id]);
                Some(atom.kind() == constant.kind() && atom.equals(constant))
            }
            _ => None,
        };
        match code.expr(id) {
            Expr::Bound(op, limit) if matches!(code.expr(limit), Expr::Constant(_)) => {
                self.bound(op, limit, env).is_ok_and(|check| {
                    atom.kind().within(check.kind())
                        && self.enforce(check, Value::Fact(atom)).is_ok()
                })
            }
            Expr::Disjunction(arms) => {
                // A default would still count in a copy.
                let plain = |arm: &Arm| admits(arm.value).filter(|_| !arm.is_default);
                let mut arms = code.arms[arms].iter();
                self.spend(arms.len()).is_ok()
                    && arms.try_fold(false, |any, arm| Some(any | plain(arm)?)) == Some(true)
            }
            _ => admits(id) == Some(true),
        }
    }
}
