//! Flattens the conjuncts of a rule, and the definitions that it embeds, into one struct body.

use std::sync::Arc;

use pravo_cue::syntax::ast::{BinaryOp, Block, Decl, DeclKind, Expr, ExprKind};
use pravo_cue::syntax::descend;
use pravo_cue::{Position, Span};

use super::{CopiedExpr, DependencyKind, Gatherer, chain_of};
use crate::policy::rule::RuleError;
use crate::policy::rule::text::sources::ValuePath;
use crate::policy::rule::text::{layout, placeholder_number, scope};

/// How many definitions may be spliced into one rule. Only a cycle comes near it.
const MAX_SPLICES: usize = 256;

impl Gatherer<'_, '_> {
    /// Adds an expression that applies to the whole document. A definition gives its members,
    /// since as a definition it would be closed against every key that it does not name.
    fn splice(&mut self, expr: Expr, into: &mut Block) -> Result<(), RuleError> {
        if let Some((target, position)) = self.definition_at(&expr) {
            return self.splice_definition(&target, &position, into);
        }
        match expr.kind {
            ExprKind::Ident(name) if &*name == "_" => {}
            ExprKind::Paren(inner, _) => self.splice(*inner, into)?,
            ExprKind::Binary(first, rest) if rest.iter().all(|o| o.op == BinaryOp::Unify) => {
                self.splice(*first, into)?;
                for operation in rest {
                    self.splice(operation.operand, into)?;
                }
            }
            ExprKind::Struct(block) => self.splice_block(block, into)?,
            ExprKind::Alias(..) => {
                let position = self.rule.origin_table.origin(expr.span);
                return Err(self.fault("a rule cannot have an alias for itself", position));
            }
            kind => {
                let expr = Expr::new(kind, expr.span);
                (into.decls).push(Decl::new(DeclKind::Embedding(expr), Span::default()));
            }
        }
        Ok(())
    }

    fn splice_block(&mut self, block: Block, into: &mut Block) -> Result<(), RuleError> {
        let mut clashes = false;
        for decl in &block.decls {
            if let DeclKind::Let(binding) = &decl.kind {
                clashes |= !self.top_lets.insert(binding.name.name.clone());
            }
        }
        let mut own = layout::block(Vec::new());
        own.close = block.close;
        for mut decl in block.decls {
            match decl.kind {
                DeclKind::Embedding(expr) if self.holds_definition(&expr) => {
                    self.splice(expr, &mut own)?;
                    continue;
                }
                DeclKind::Comprehension(ref mut comprehension) => {
                    if let ExprKind::Struct(body) = &mut comprehension.body.kind {
                        let outer_lets = std::mem::take(&mut self.top_lets);
                        self.splice_block(std::mem::take(body), body)?;
                        self.top_lets = outer_lets;
                    }
                }
                _ => {}
            }
            own.decls.push(decl);
        }
        if clashes {
            let apart = DeclKind::Embedding(layout::node(ExprKind::Struct(own)));
            into.decls.push(Decl::new(apart, Span::default()));
        } else {
            into.decls.append(&mut own.decls);
            into.close = own.close;
        }
        Ok(())
    }

    fn splice_definition(
        &mut self,
        target: &ValuePath,
        position: &Position,
        into: &mut Block,
    ) -> Result<(), RuleError> {
        let built_in = self.is_built_in(target.package);
        // Every rule is checked against #Plan anyway, so it is not copied.
        if built_in && target.path.to_string() == "#Plan" {
            return Ok(());
        }
        self.splices += 1;
        if self.splices > MAX_SPLICES {
            return Err(self.fault(format!("{} contains itself", target.path), Some(position)));
        }
        for copy in self.declarations(target, Some(position))? {
            if built_in {
                let names = members(&copy.expr).into_iter();
                let names = names.filter(|name| scope::is_definition(name));
                self.rule.parameters.of_pack.extend(names);
            }
            self.splice_copy(copy, into)?;
        }
        Ok(())
    }

    pub(super) fn splice_copy(
        &mut self,
        copy: CopiedExpr,
        into: &mut Block,
    ) -> Result<(), RuleError> {
        if copy.is_imported {
            self.rule.parameters.imported.extend(members(&copy.expr));
        }
        self.splice(copy.expr, into)
    }

    fn definition_at(&self, expr: &Expr) -> Option<(ValuePath, Position)> {
        let outer = &self.rule.dependencies[placeholder_number(scope::head(expr)?)?];
        let DependencyKind::Definition(target, _) = &outer.kind else {
            return None;
        };
        Some((target.join(&chain_of(expr)[1..]), outer.position.clone()))
    }

    fn holds_definition(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Paren(inner, _) => self.holds_definition(inner),
            ExprKind::Binary(first, rest) if rest.iter().all(|o| o.op == BinaryOp::Unify) => {
                self.holds_definition(first)
                    || rest.iter().any(|o| self.holds_definition(&o.operand))
            }
            _ => self.definition_at(expr).is_some(),
        }
    }
}

/// The definitions and hidden fields that the struct literals of a unification declare.
fn members(expr: &Expr) -> Vec<Arc<str>> {
    let mut names = Vec::new();
    match &expr.kind {
        ExprKind::Struct(block) => {
            let bound = block.decls.iter().flat_map(scope::bound_by);
            names.extend(bound.filter(|name| scope::is_special(name)).cloned());
        }
        ExprKind::Binary(_, rest) if rest[0].op != BinaryOp::Unify => {}
        kind @ (ExprKind::Paren(..) | ExprKind::Binary(..)) => {
            kind.each_child(&mut |child| names.extend(descend(|| members(child))));
        }
        _ => {}
    }
    names
}
