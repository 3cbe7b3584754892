//! Compiles structs, lists and comprehensions.

use super::Compiler;
use super::scope::{Binding, Names};
use crate::ir::{
    Binder, Clause, Comprehension, Decl, Expr, ExprId, Field, Label, Site, StructLiteral, Target,
};
use crate::syntax::ast::{self, ClauseKind, DeclKind, LabelKind};
use crate::syntax::descend;
use crate::{Kind, Selector};

impl Compiler<'_> {
    pub(super) fn struct_literal(&mut self, decls: &[ast::Decl]) -> Expr {
        Expr::Struct(self.declarations(decls, true))
    }

    pub(super) fn declarations(
        &mut self,
        decls: &[ast::Decl],
        has_environment: bool,
    ) -> StructLiteral {
        // A reference may come before its let or dynamic field, so their nodes are reserved first.
        let mut names = Names::default();
        names.reserve(decls.len().min(32));
        let reserved: Vec<_> = decls.iter().map(|d| self.declare(d, &mut names)).collect();
        let compiled: Vec<Decl> = self.scoped(names, has_environment, |c| {
            let decls = decls.iter().zip(reserved);
            decls.filter_map(|(d, slot)| c.member(d, slot)).collect()
        });
        let embeds = |decl: &Decl| matches!(decl, Decl::Embedding(_) | Decl::Comprehension(_));
        let embeds = compiled.iter().any(embeds);
        for decl in &compiled {
            if let Decl::Comprehension(id) = *decl {
                let Comprehension { clauses, body, .. } = self.code.comprehensions[id];
                let loops = self.code.clauses[clauses].iter();
                self.mark_yielded(
                    body,
                    1 + loops.filter(|c| matches!(c, Clause::For(_))).count(),
                );
            }
        }
        if embeds {
            self.note_last_let(decls, &compiled);
        }
        StructLiteral {
            site: Site::Anywhere,
            embeds,
            may_be_scalar: embeds,
            open: (decls.iter()).any(|decl| matches!(decl.kind, DeclKind::Ellipsis(_))),
            decls: self.code.decls.extend(compiled),
        }
    }

    /// Fills in `Code::last_lets` for a struct whose last `let` comes after its last field.
    fn note_last_let(&mut self, decls: &[ast::Decl], compiled: &[Decl]) {
        let is_named =
            |decl: &&ast::Decl| matches!(decl.kind, DeclKind::Let(_) | DeclKind::Field(_));
        let last_field = compiled.iter().rev().find_map(|decl| match decl {
            Decl::Field(_, field) => Some(field.value),
            _ => None,
        });
        if let (Some(value), Some(last)) = (last_field, decls.iter().rfind(is_named))
            && matches!(last.kind, DeclKind::Let(_))
        {
            self.code.last_lets.insert(value, last.span.start);
        }
    }

    /// Marks a comprehension's body, and the struct literals of its fields, as [`Site::Yielded`].
    fn mark_yielded(&mut self, value: ExprId, up: usize) {
        let Expr::Struct(literal) = &mut self.code.nodes[value].expr else {
            return;
        };
        literal.site = Site::Yielded(u8::try_from(up).unwrap_or(u8::MAX));
        for decl in literal.decls {
            if let Decl::Field(_, field) = self.code.decls[decl] {
                descend(|| self.mark_yielded(field.value, up + 1));
            }
        }
    }

    /// Rejects an `@extern` that the loader has not handled. It changes what the file means, so
    /// ignoring it would give wrong values.
    pub(super) fn check_extern(&mut self, file: &ast::File) {
        for decl in &file.decls {
            match &decl.kind {
                DeclKind::Attribute(attribute) if &*attribute.name == "extern" => {
                    self.report_error(
                        attribute.span,
                        "this text is in no module, so its @extern cannot embed files",
                    );
                }
                DeclKind::Attribute(_) => {}
                _ => break,
            }
        }
    }

    /// Binds the names of a declaration, and gives the node that is reserved for it, if any.
    fn declare(&mut self, decl: &ast::Decl, names: &mut Names) -> Option<ExprId> {
        match &decl.kind {
            DeclKind::Let(clause) => {
                let slot = self.node(Expr::Bottom, clause.value.span);
                self.bind_alias(&clause.name, Target::Let(slot), names);
                Some(slot)
            }
            DeclKind::Field(field) => {
                let (target, slot) = match &field.label.kind {
                    LabelKind::Pattern { .. } => return None,
                    LabelKind::Dynamic(label) => {
                        let slot = self.node(Expr::Bottom, label.span);
                        (Target::DynamicField(slot), Some(slot))
                    }
                    _ => (Target::Field(self.static_label(&field.label)?), None),
                };
                let binding = Binding::local(target, Binder::Declaration(decl.span));
                if let LabelKind::Ident(name) = &field.label.kind
                    && let Some(earlier) = names.insert(name.clone(), binding)
                    && earlier.must_use.is_some()
                {
                    let message = format!("cannot have both alias and field with name {name:?}");
                    self.report_error(field.label.span, message);
                }
                if let Some(alias) = &field.alias {
                    self.bind_alias(alias, target, names);
                }
                slot
            }
            _ => None,
        }
    }

    fn bind_alias(&mut self, alias: &ast::Ident, target: Target, names: &mut Names) {
        let name = &alias.name;
        let binding = Binding::alias(target, alias.span);
        let message = match names.insert(name.clone(), binding) {
            _ if &**name == "_" => "cannot use _ as alias or let clause".into(),
            Some(earlier) if earlier.must_use.is_some() => {
                format!("alias {name:?} redeclared in same scope")
            }
            Some(_) => format!("cannot have both alias and field with name {name:?}"),
            None => return,
        };
        self.report_error(alias.span, message);
    }

    fn member(&mut self, decl: &ast::Decl, slot: Option<ExprId>) -> Option<Decl> {
        match &decl.kind {
            DeclKind::Field(field) => self.field(field, slot),
            DeclKind::Embedding(value) => Some(Decl::Embedding(self.expression(value))),
            DeclKind::Comprehension(comprehension) => Some(self.comprehension(comprehension)),
            DeclKind::Let(clause) => {
                self.let_value(&clause.value, slot?);
                None
            }
            _ => None,
        }
    }

    fn let_value(&mut self, value: &ast::Expr, slot: ExprId) {
        self.let_uses
            .extend(self.open_lets.last().map(|&outer| (outer, slot)));
        self.open_lets.push(slot);
        let earlier = self.errors.len();
        self.fill(slot, value);
        self.prefix_error_paths(earlier, || None);
        self.open_lets.pop();
    }

    /// Compiles `value` into the node that was reserved for it.
    fn fill(&mut self, slot: ExprId, value: &ast::Expr) {
        let compiled = self.expression(value);
        self.code.nodes[slot] = self.code.nodes[compiled];
    }

    fn field(&mut self, field: &ast::Field, slot: Option<ExprId>) -> Option<Decl> {
        let value = |c: &mut Self| {
            let earlier = c.errors.len();
            let value = c.field_value(&field.value);
            c.prefix_error_paths(earlier, || match &field.label.kind {
                LabelKind::Ident(name) if name.starts_with(['#', '_']) => {
                    Some(Selector::Special(name.clone()))
                }
                _ => field.label.name().map(|name| Selector::Field(name.clone())),
            });
            c.code.nodes[value].label = Some(field.label.span);
            Field {
                value,
                presence: field.presence,
                sensitive: field.attributes.iter().any(ast::Attribute::marks_sensitive),
            }
        };
        Some(match &field.label.kind {
            LabelKind::Ident(name) => {
                let label = self.labels.identifier(name, self.context.package);

                Decl::Field(label, value(self))
            }
            LabelKind::String(text) => Decl::Field(self.labels.regular(&text.value), value(self)),
            LabelKind::Dynamic(label) => {
                // A reference to the alias evaluates the label, so the label is compiled like the
                // value of a let, and is checked for cycles too.
                match field.alias {
                    Some(_) => self.let_value(label, slot?),
                    None => self.fill(slot?, label),
                }
                Decl::DynamicField(slot?, value(self))
            }
            LabelKind::Pattern { alias, filter } => {
                let filter = self.expression(filter);
                let mut names = Names::default();
                if let Some(alias) = alias {
                    let binder = Binder::Declaration(alias.span);
                    names.insert(alias.name.clone(), Binding::local(Target::Key, binder));
                }
                if let Some(alias) = &field.alias {
                    self.bind_alias(alias, Target::MatchedField, &mut names);
                }
                let binds = !names.is_empty();
                let field = self.scoped(names, binds, value);
                Decl::Pattern {
                    filter,
                    value: field.value,
                    binds,
                    sensitive: field.sensitive,
                }
            }
        })
    }

    pub(super) fn list_literal(&mut self, decls: &[ast::Decl]) -> Expr {
        let mut rest = None;
        let mut elements = Vec::with_capacity(decls.len());
        let mut index_is_known = true;
        for (index, decl) in decls.iter().enumerate() {
            let earlier = self.errors.len();
            match &decl.kind {
                DeclKind::Ellipsis(Some(element)) => rest = Some(self.expression(element)),
                DeclKind::Ellipsis(None) => {
                    rest = Some(self.node(Expr::Type(Kind::ANY), decl.span))
                }
                _ => elements.extend(self.member(decl, None)),
            }
            index_is_known &= matches!(decl.kind, DeclKind::Embedding(_));
            self.prefix_error_paths(earlier, || index_is_known.then_some(Selector::Index(index)));
        }
        let elements = self.code.decls.extend(elements);
        Expr::List { elements, rest }
    }

    fn comprehension(&mut self, comprehension: &ast::Comprehension) -> Decl {
        let mut clauses = Vec::new();
        let body = self.clauses(&comprehension.clauses, &comprehension.body, &mut clauses);
        if let Expr::Struct(literal) = &mut self.code.nodes[body].expr {
            literal.may_be_scalar = true;
        }
        let mut static_labels = Vec::new();
        let has_dynamic_labels = !self.collect_static_labels(body, &mut static_labels);
        let compiled = Comprehension {
            loops: clauses
                .iter()
                .any(|clause| matches!(clause, Clause::For(_))),
            clauses: self.code.clauses.extend(clauses),
            body,
            static_labels: self.code.labels.extend(static_labels),
            has_dynamic_labels,
        };
        Decl::Comprehension(self.code.comprehensions.push(compiled))
    }

    /// Compiles each clause in the scope of those before it, and then the body.
    fn clauses(
        &mut self,
        left: &[ast::Clause],
        body: &ast::Expr,
        done: &mut Vec<Clause>,
    ) -> ExprId {
        let Some((clause, left)) = left.split_first() else {
            return self.comprehension_body(body);
        };
        let mut names = Names::default();
        match &clause.kind {
            ClauseKind::If(condition) => done.push(Clause::If(self.expression(condition))),
            ClauseKind::For { key, value, source } => {
                done.push(Clause::For(self.expression(source)));
                let key = key.iter().map(|key| (key, Target::Key));
                for (variable, target) in key.chain([(value, Target::Value)]) {
                    if &*variable.name != "_" {
                        let binder = Binder::Declaration(variable.span);
                        names.insert(variable.name.clone(), Binding::local(target, binder));
                    }
                }
            }
            ClauseKind::Let(clause) => {
                let slot = self.node(Expr::Bottom, clause.value.span);
                self.let_value(&clause.value, slot);
                let binding =
                    Binding::local(Target::Let(slot), Binder::Declaration(clause.name.span));
                names.insert(clause.name.name.clone(), binding);
            }
        }
        let has_environment = matches!(clause.kind, ClauseKind::For { .. });
        descend(|| self.scoped(names, has_environment, |c| c.clauses(left, body, done)))
    }

    /// Collects the static labels that `body` declares, and returns whether it can declare no
    /// others.
    fn collect_static_labels(&self, body: ExprId, labels: &mut Vec<Label>) -> bool {
        let Expr::Struct(literal) = self.code.expr(body) else {
            return false;
        };
        let mut complete = true;
        for decl in &self.code.decls[literal.decls] {
            match *decl {
                Decl::Field(label, _) => labels.push(label),
                Decl::Embedding(inner) => {
                    complete &= descend(|| self.collect_static_labels(inner, labels));
                }
                Decl::Comprehension(inner) => {
                    let inner = &self.code.comprehensions[inner];
                    labels.extend(&self.code.labels[inner.static_labels]);
                    complete &= !inner.has_dynamic_labels;
                }
                Decl::DynamicField(..) | Decl::Pattern { .. } => complete = false,
            }
        }
        complete
    }
}
