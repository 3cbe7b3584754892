//! Compiles a rule from the studio that is in no file yet, and writes the file that would declare
//! it in a root.

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::load::{Importer, PackageFiles, ParsedFile};
use pravo_cue::syntax::ast::{
    BinaryOp, Comment, Decl, DeclKind, Expr, ExprKind, File, Gap, Ident, Import, Label, LabelKind,
    Operation, Spacing, Text,
};
use pravo_cue::syntax::descend;
use pravo_cue::{Class, Data, Diagnostic, Diagnostics, Program, Source, Span};
use pravo_cue::{encoding, format, is_plain_label};

use super::declare::declare_file;
use super::text::{self, KEYWORDS, default_name, is_standard, layout, scope};
use super::{DEFINITIONS, PACK_PATH, PRAVO_PATH, Policy, RuleError, Terms, pack};

pub struct DraftRule {
    file: ParsedFile,
}

/// Where and how a draft is to be declared in a root.
pub struct DraftPlacement<'a> {
    /// Empty if the root's files have no package clause.
    pub package: &'a str,
    /// The names that the root's files declare for one another.
    pub top_names: &'a HashSet<Arc<str>>,
    /// The labels that lead to the policy.
    pub labels: &'a [Arc<str>],
    pub description: &'a str,
    pub terms: &'a Terms,
}

impl DraftRule {
    /// The draft's name in messages.
    pub const NAME: &str = "draft";

    pub fn parse(text: &str) -> Result<DraftRule, RuleError> {
        let name = DraftRule::NAME.to_owned();
        match ParsedFile::parse(Source::new(&name, text)) {
            Ok(file) => Ok(DraftRule { file }),
            Err(errors) => Err(RuleError::Faulty { name, errors }),
        }
    }

    /// Returns the policy and the text that it was compiled from. That is the draft's own text,
    /// unless definitions from the pack had to be copied in.
    pub fn compile(&self, terms: Terms) -> Result<(Policy, String), RuleError> {
        if (self.file.ast.imports()).all(|import| is_standard(&import.path)) {
            let text = self.file.source.text();
            return Ok((
                Policy::compile(DraftRule::NAME, None, text, terms)?,
                text.into(),
            ));
        }
        let declared = declare_file(DraftRule::NAME, self.package(), None, &mut BuiltInImports)?;
        Ok((
            Policy {
                terms,
                ..declared.policy
            },
            declared.text,
        ))
    }

    /// The text that a root would store for it.
    pub fn stored_text(&self) -> Result<String, RuleError> {
        // The comments are moved as they are for a root.
        let (imports, rule) = self.parts();
        let decls = [text::import_clause(imports), rule.decls].concat();
        let text = format::file(&File {
            decls,
            end: rule.end,
        });
        Ok(declare_file(
            DraftRule::NAME,
            DraftRule::parse(&text)?.package(),
            None,
            &mut BuiltInImports,
        )?
        .text)
    }

    fn package(&self) -> PackageFiles {
        single_file_package(DraftRule::NAME, self.file.clone())
    }

    /// Splits the file into its imports and the rule. Comments on the package clause and the
    /// imports move to the top of the rule.
    fn parts(&self) -> (Vec<Import>, File) {
        let (mut imports, mut comments) = (Vec::new(), Vec::new());
        let mut rule = self.file.ast.clone();
        let mut keep = |gap: Gap, remark: Option<Box<str>>| {
            let texts = gap.comments.into_iter().map(|it| it.text).chain(remark);
            let spacing = Spacing::Line;
            comments.extend(texts.map(|text| Comment { spacing, text }));
        };
        for decl in std::mem::take(&mut rule.decls) {
            match decl.kind {
                DeclKind::Package(_) => keep(decl.gap, decl.trailing_comment),
                DeclKind::Imports(clause) => {
                    keep(decl.gap, None);
                    for mut import in clause.specs {
                        keep(
                            std::mem::take(&mut import.gap),
                            import.trailing_comment.take(),
                        );
                        imports.push(import);
                    }
                    keep(clause.close.unwrap_or_default(), decl.trailing_comment);
                }
                _ => rule.decls.push(decl),
            }
        }
        if let Some(Decl { gap, .. }) = rule.decls.first_mut() {
            gap.comments = comments.into_iter().chain(gap.comments.drain(..)).collect();
            match gap.comments.first_mut() {
                Some(comment) => comment.spacing = Spacing::Line,
                None => gap.spacing = Spacing::Line,
            }
            gap.spacing = gap.spacing.max(Spacing::Line);
        }
        (imports, rule)
    }

    /// Writes the file that declares the draft as a policy, formatted as by `pravo fmt`.
    ///
    /// It states `level` and `on_unknown` even at their defaults. If another declaration ever sets
    /// other values, the two then conflict, where a default would silently give way.
    pub fn as_file(&self, placement: &DraftPlacement) -> Result<String, RuleError> {
        let (mut imports, rule) = self.parts();
        let mut block = layout::block(rule.decls);
        block.close = rule.end;
        block.close.spacing = Spacing::Line;
        let mut rule = layout::node(ExprKind::Struct(block));
        let program = Program::compile(&self.package(), &mut BuiltInImports)?;
        let binders = program.binders(&self.file.source);
        keep_predeclared(&mut rule, &|name, span| {
            placement.top_names.contains(name) && !binders.contains_key(&span.start)
        });

        let pravo = import_pravo(&mut imports);
        let imported = Vec::from_iter(imports.iter().map(local_name));
        let field =
            |name: &str, value: Expr| Decl::field(label(name, &imported), Span::default(), value);
        let mut members = Vec::new();
        for (name, data) in stated_fields(placement)?.as_struct().unwrap_or_default() {
            members.extend(layout::literal(data).map(|value| field(name, format_waivers(value))));
        }
        members.push(field("rule", rule));
        let mut members = layout::block(members);
        members.close.spacing = Spacing::Line;
        (members.decls.iter_mut()).for_each(|decl| decl.gap.spacing = Spacing::Line);

        let mut value = unified_with_policy(pravo, layout::node(ExprKind::Struct(members)));
        for name in placement.labels.iter().rev() {
            let mut block = layout::block(vec![field(name, value)]);
            block.braceless = true;
            value = layout::node(ExprKind::Struct(block));
        }
        let name = Ident {
            name: placement.package.into(),
            span: Span::default(),
        };
        let package = Decl::new(DeclKind::Package(name), Span::default());
        let mut decls = Vec::from_iter((!placement.package.is_empty()).then_some(package));
        decls.extend(text::import_clause(imports));
        if let ExprKind::Struct(block) = value.kind {
            decls.extend(block.decls);
        }
        decls.iter_mut().skip(1).for_each(layout::start_paragraph);
        let end = Gap::default();
        // A tree that is built by hand leaves some of the layout open, so it is printed, parsed and
        // printed again.
        let printed = format::file(&File { decls, end });
        Ok(format::file(&DraftRule::parse(&printed)?.file.ast))
    }
}

/// The description and the terms, in the order in which people write them.
fn stated_fields(
    DraftPlacement {
        description, terms, ..
    }: &DraftPlacement,
) -> Result<Data, Diagnostic> {
    let json = serde_json::to_string(terms).unwrap_or_default();
    let terms = encoding::json::read(&Source::new("the terms", json))?;
    let description = Some(description.trim()).filter(|text| !text.is_empty());
    let description = description.map(|text| ("description".into(), Data::String(text.into())));
    let terms = terms.as_struct().unwrap_or_default().iter().cloned();
    let terms = terms.filter(|(_, value)| value.as_list().is_none_or(|list| !list.is_empty()));
    Ok(description.into_iter().chain(terms).collect())
}

/// Gives each waiver a line, and its labels no quotes.
fn format_waivers(mut value: Expr) -> Expr {
    if let ExprKind::List(list) = &mut value.kind {
        list.close.spacing = Spacing::Line;
        (list.decls.iter_mut()).for_each(|decl| decl.gap.spacing = Spacing::Line);
        scope::each_decl(&mut value, &mut |decl| {
            if let DeclKind::Field(field) = decl
                && let Some(name) = field.label.name()
            {
                field.label.kind = LabelKind::Ident(name.clone());
            }
        });
    }
    value
}

fn local_name(import: &Import) -> Arc<str> {
    let given = import.name.as_ref().map(|it| it.name.clone());
    given.unwrap_or_else(|| default_name(&import.path).into())
}

/// Imports `pravo.dev/pravo` unless it is imported already, and returns its name in the file.
fn import_pravo(imports: &mut Vec<Import>) -> Arc<str> {
    let is_usable = |import: &&Import| &*import.path == PRAVO_PATH && &*local_name(import) != "_";
    if let Some(import) = imports.iter().find(is_usable) {
        return local_name(import);
    }
    let mut name = Arc::<str>::from(default_name(PRAVO_PATH));
    while imports.iter().any(|import| local_name(import) == name) {
        name = format!("{name}_").into();
    }
    imports.push(text::import(PRAVO_PATH.into(), &name));
    name
}

fn unified_with_policy(pravo: Arc<str>, members: Expr) -> Expr {
    let label = Label {
        kind: LabelKind::Ident("#Policy".into()),
        span: Span::default(),
    };
    let package = Box::new(layout::node(ExprKind::Ident(pravo)));
    let policy = layout::node(ExprKind::Selector(package, label.into(), Gap::default()));
    let (op, operand) = (BinaryOp::Unify, members);
    layout::node(ExprKind::Binary(
        policy.into(),
        vec![Operation { op, operand }],
    ))
}

/// Quotes a label where needed. A label without quotes declares a name, which could shadow an
/// import, or a predeclared name such as `error` in every file of the package.
fn label(name: &str, imported: &[Arc<str>]) -> LabelKind {
    let is_predeclared = || {
        let file = ParsedFile::parse(Source::new("", format!("\"x\": {name}")));
        file.is_ok_and(|file| {
            Program::compile(&single_file_package("", file), &mut BuiltInImports).is_ok()
        })
    };
    let is_taken = KEYWORDS.contains(&name) || imported.iter().any(|it| &**it == name);
    match is_plain_label(name) && !is_taken && !is_predeclared() {
        true => LabelKind::Ident(name.into()),
        false => LabelKind::String(Text::new(name)),
    }
}

/// Writes `__number` for a predeclared name such as `number`, where a field of the root would
/// shadow it.
fn keep_predeclared(expr: &mut Expr, is_hidden: &impl Fn(&str, Span) -> bool) {
    if let ExprKind::Ident(name) = &mut expr.kind
        && is_hidden(name, expr.span)
    {
        *name = format!("__{name}").into();
    }
    descend(|| (expr.kind).each_child_mut(&mut |child| keep_predeclared(child, is_hidden)));
}

fn single_file_package(import_path: &str, file: ParsedFile) -> PackageFiles {
    let name = file.ast.package().map(|ident| ident.name.to_string());
    PackageFiles {
        import_path: import_path.to_owned(),
        name: name.unwrap_or_default(),
        files: vec![file],
    }
}

/// Imports the two packages that are built into pravo, and no others.
struct BuiltInImports;

impl Importer for BuiltInImports {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        let text = match path {
            PACK_PATH => pack(),
            PRAVO_PATH => format!("package pravo\n\n{DEFINITIONS}"),
            _ => {
                let message = format!(
                    "a draft cannot import {path:?}; it has the standard library, {PACK_PATH:?} and {PRAVO_PATH:?}"
                );
                return Err(Diagnostic::new(Class::Source, message).into());
            }
        };
        Ok(single_file_package(
            path,
            ParsedFile::parse(Source::new(path, text))?,
        ))
    }
}
