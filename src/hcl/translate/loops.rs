//! Translates loops, and tracks the names that they bind.

use pravo_cue::Position;

use super::Translator;
use super::cue::{self, Clause, Decl, Kind as Cue, hcl};
use super::expression::{Operand, Shape};
use crate::hcl::syntax::{Expr, For, Kind, Loop};

/// A name that a loop binds.
pub enum Binding {
    Variable {
        name: String,
        identifier: String,
        shape: Shape,
    },
    /// A loop variable that stands for an unknown, while the loop's condition is checked in
    /// advance.
    Unknown(String),
    /// `NAME.key` and `NAME.value` of a dynamic block.
    Iterator {
        name: String,
        key: String,
        value: String,
    },
}

impl Binding {
    pub fn name(&self) -> &str {
        let (Binding::Variable { name, .. }
        | Binding::Iterator { name, .. }
        | Binding::Unknown(name)) = self;
        name
    }

    fn has_identifier(&self, wanted: &str) -> bool {
        match self {
            Binding::Variable { identifier, .. } => identifier == wanted,
            Binding::Unknown(_) => false,
            Binding::Iterator { key, value, .. } => key == wanted || value == wanted,
        }
    }
}

impl Translator<'_> {
    /// A CUE identifier like `wanted` for the loop variable `name`. It shadows nothing that `name`
    /// does not shadow in HCL.
    fn identifier(&self, wanted: &str, name: &str) -> String {
        cue::identifier(wanted, |it| {
            let mut others = self
                .bindings
                .iter()
                .filter(|binding| binding.name() != name);
            self.scope.is_reserved(it) || others.any(|binding| binding.has_identifier(it))
        })
    }

    fn bind(&mut self, name: &str, shape: Shape) -> String {
        let identifier = self.identifier(name, name);
        let name = name.to_owned();
        self.bindings.push(Binding::Variable {
            name,
            identifier: identifier.clone(),
            shape,
        });
        identifier
    }

    /// Returns the loop's `for` clause, and the result of `body` run with the loop's names in
    /// scope.
    pub(super) fn in_loop<T>(
        &mut self,
        over: &Loop,
        body: impl FnOnce(&mut Self) -> T,
    ) -> (Clause, T) {
        let (source, outer) = (self.strict_operand(&over.source), self.bindings.len());
        let (key, value) = match source.shape {
            Shape::Tuple => (Shape::Integer, Shape::Any),
            Shape::List => (Shape::Integer, Shape::Typed),
            Shape::Map | Shape::Object => (Shape::String, Shape::Typed),
            _ => (Shape::Typed, Shape::Typed),
        };
        let key = over.key.as_ref().map(|name| self.bind(name, key));
        let clause = Clause::For(key, self.bind(&over.value, value), source.into_items());
        let result = body(self);
        self.bindings.truncate(outer);
        (clause, result)
    }

    /// Like `in_loop`, for a dynamic block.
    pub(super) fn in_dynamic_block<T>(
        &mut self,
        name: &str,
        source: &Expr,
        body: impl FnOnce(&mut Self) -> T,
    ) -> (Clause, T) {
        let [key, value] =
            ["key", "value"].map(|it| self.identifier(&format!("{name}_{it}"), name));
        let clause = Clause::For(
            Some(key.clone()),
            value.clone(),
            self.operand(source).into_items(),
        );
        self.bindings.push(Binding::Iterator {
            name: name.to_owned(),
            key,
            value,
        });
        let result = body(self);
        self.bindings.pop();
        (clause, result)
    }

    /// Translates a loop's condition with its variables unknown. HCL evaluates it so once before
    /// the loop, whether or not there are members.
    fn for_unknown_member(&mut self, over: &Loop, condition: &Expr) -> cue::Expr {
        let outer = self.bindings.len();
        let names = over.key.iter().chain([&over.value]);
        self.bindings.extend(names.cloned().map(Binding::Unknown));
        let condition = self.argument(condition);
        self.bindings.truncate(outer);
        condition
    }

    /// Translates a `for` expression. HCL rejects equal keys where CUE would unify their values, so
    /// a plain comprehension is used only if the keys are the collection's own, which are sure to
    /// differ.
    pub(super) fn for_expression(&mut self, it: &For, at: &Position) -> Operand {
        let (mut clause, (key, value, guard)) = self.in_loop(&it.over, |this| {
            let guard = it
                .condition
                .as_ref()
                .map(|it| Clause::If(this.operand(it).into_bool()));
            (
                it.key.as_ref().map(|key| this.operand(key)),
                this.value(&it.value),
                guard,
            )
        });
        if let (Some(condition), Clause::For(_, _, source), true) =
            (&it.condition, &mut clause, self.is_in_try)
        {
            *source = hcl(
                "items",
                [source.clone(), self.for_unknown_member(&it.over, condition)],
            );
        }
        let clauses = Vec::from_iter([clause].into_iter().chain(guard));
        let is_own_key = |key: &Expr| matches!(&key.kind, Kind::Name(name) if Some(name) == it.over.key.as_ref());
        let rounds = |body| vec![Decl::comprehension(clauses, body)];
        match key {
            None => Shape::Tuple.with_expr(Cue::List(rounds(value)).into()),
            Some(key) if !it.is_grouped && it.key.as_ref().is_some_and(is_own_key) => {
                let field = Decl::labelled(key.into_label(), value);
                Shape::Object.with_expr(cue::Expr::structure(rounds(cue::Expr::structure([field]))))
            }
            Some(key) => {
                let pairs =
                    cue::Expr::from(Cue::List(rounds(cue::Expr::list([key.expr, value])))).at(at);
                Shape::Map.with_expr(hcl(
                    if it.is_grouped { "grouped" } else { "object" },
                    [pairs],
                ))
            }
        }
    }
}
