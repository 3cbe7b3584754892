//! Compiles the calls of an [`Extension`](crate::Extension)'s functions.

use super::Compiler;
use super::scope::Referent;
use crate::ir::{Decl, Expr, ExprId, Field, StructLiteral};
use crate::syntax::ast::{self, ExprKind};
use crate::{Data, HostFunction, Presence, Span, nearest};

impl Compiler<'_> {
    /// Compiles a call of the extension's function. `None` if the callee is anything else.
    pub(super) fn host_call(
        &mut self,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
    ) -> Option<Expr> {
        let extension = self.code.extension.clone()?;
        let ExprKind::Selector(package, label, _) = &callee.kind else {
            return None;
        };
        let (ExprKind::Ident(package_name), Some(name)) = (&package.kind, label.name()) else {
            return None;
        };
        let (Referent::Extension(path), _) = self.look_up(package_name, package.span)? else {
            return None;
        };
        let compiled: Vec<_> = arguments.iter().map(|it| self.expression(it)).collect();
        Some(match extension.function(name) {
            Some(HostFunction::Plain(id)) => {
                Expr::HostCall(id, self.code.operands.extend(compiled))
            }
            Some(HostFunction::Block { adapter, marker }) => {
                match Vec::from_iter(compiled.iter().map(|&it| self.code.expr(it)))[..] {
                    [Expr::Struct(literal)] => self.block(literal, adapter, marker, callee.span),
                    _ => self
                        .report_error(callee.span, format!("{name} takes one struct, written out")),
                }
            }
            None => {
                let message = format!("package {path:?} has no function {name}");
                let placeholder = self.report_error(label.span, message);
                self.suggest(nearest(name, extension.names()));
                placeholder
            }
        })
    }

    /// Rewrites the struct of a [`HostFunction::Block`]: each regular field that does not start
    /// with `$` goes through `adapter`, and `marker: true` is added.
    fn block(&mut self, literal: StructLiteral, adapter: u16, marker: &str, at: Span) -> Expr {
        let mut decls = self.code.decls[literal.decls].to_vec();
        for decl in &mut decls {
            if let Decl::Field(label, field) = decl
                && label.is_regular()
                && field.presence == Presence::Regular
                && let Some(name) = self.labels.name(*label).filter(|it| !it.starts_with('$'))
            {
                field.value = self.adapted(field.value, name.clone(), adapter);
            }
        }
        let truth = self.constant(true.into());
        let marked = Field {
            value: self.node(truth, at),
            presence: Presence::Regular,
            sensitive: false,
        };
        decls.push(Decl::Field(self.labels.regular_from_str(marker), marked));
        let decls = self.code.decls.extend(decls);
        Expr::Struct(StructLiteral { decls, ..literal })
    }

    fn adapted(&mut self, value: ExprId, name: std::sync::Arc<str>, adapter: u16) -> ExprId {
        let written = self.code.nodes[value];
        // A constraint has no value to adapt, so it is left as it is.
        if let Expr::Type(_) | Expr::Bound(..) | Expr::Disjunction(_) = written.expr {
            return value;
        }
        let name = self.constant(Data::String(name));
        let name = self.node(name, written.span);
        let expr = Expr::HostCall(adapter, self.code.operands.extend([value, name]));
        self.code.adapter = Some(adapter);
        self.code.nodes.push(crate::ir::Node { expr, ..written })
    }
}
