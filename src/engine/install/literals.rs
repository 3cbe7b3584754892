//! Finds `$version` and `$path` in files that cannot be evaluated yet.
//!
//! The provider and the literal may be several declarations apart:
//!
//! ```cue
//! #Strict: aws.#Provider & {#Resource: aws_s3_bucket: force_destroy: false}
//! $eu: #Strict
//! $eu: $version: "~> 6.0"
//! ```
//!
//! So each field notes the providers and the names that it is built from, and names are followed
//! without regard to scope. That is only a first guess, which evaluation later corrects.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use pravo_cue::Position;
use pravo_cue::load::ParsedFile;
use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind, UnaryOp};
use pravo_cue::syntax::descend;

use crate::model::ProviderSource;

/// A `$version` or a `$path` that is written as a string literal.
pub struct Literal {
    pub source: ProviderSource,
    /// The path of the provider struct.
    pub owner: String,
    /// `$version` or `$path`.
    pub field: Arc<str>,
    pub text: String,
    pub position: Position,
}

impl Literal {
    pub fn is_path(&self) -> bool {
        &*self.field == "$path"
    }
}

/// What the scan has found in all files so far.
#[derive(Default)]
struct ScanResults {
    /// What each field is built from, by its path.
    fields: HashMap<String, FieldSources>,
    /// The paths of the fields of each name.
    paths: HashMap<Arc<str>, Vec<String>>,
    /// Each literal's owner, field, text and position, as in [`Literal`].
    found: Vec<(String, Arc<str>, String, Position)>,
}

/// The provider packages and the other names that a field's value refers to.
#[derive(Default)]
struct FieldSources {
    providers: Vec<ProviderSource>,
    names: Vec<Arc<str>>,
}

struct Scan<'a> {
    file: &'a ParsedFile,
    /// Provider packages, by the name that this file gives them.
    imports: HashMap<String, ProviderSource>,
    results: &'a mut ScanResults,
}

/// The `$version` and `$path` literals that can be traced to exactly one provider, in source order.
pub fn literals(files: &[ParsedFile]) -> Vec<Literal> {
    let mut results = ScanResults::default();
    for file in files {
        let imports = file.ast.imports().filter_map(|import| {
            let source = ProviderSource::from_import_path(&import.path)?.ok()?;
            let name = import.name.as_ref().map(|name| name.name.to_string());
            Some((name.unwrap_or_else(|| source.package_name()), source))
        });
        let (imports, results) = (imports.collect(), &mut results);
        Scan {
            file,
            imports,
            results,
        }
        .decls(&file.ast.decls, "");
    }
    let found = std::mem::take(&mut results.found).into_iter();
    let attributed = found.filter_map(|(owner, field, text, position)| {
        let source = results.provider_of(&owner)?.clone();
        Some(Literal {
            source,
            owner,
            field,
            text,
            position,
        })
    });
    attributed.collect()
}

impl ScanResults {
    fn provider_of(&self, path: &str) -> Option<&ProviderSource> {
        let (mut waiting, mut seen) = (vec![path], HashSet::new());
        let mut providers = BTreeSet::new();
        while let Some(path) = waiting.pop() {
            let Some(sources) = self.fields.get(path) else {
                continue;
            };
            providers.extend(&sources.providers);
            for name in sources.names.iter().filter(|&name| seen.insert(name)) {
                waiting.extend(
                    self.paths
                        .get(name)
                        .into_iter()
                        .flatten()
                        .map(String::as_str),
                );
            }
        }
        providers.pop_first().filter(|_| providers.is_empty())
    }
}

impl Scan<'_> {
    fn decls(&mut self, decls: &[Decl], owner: &str) {
        for decl in decls {
            match &decl.kind {
                DeclKind::Field(field) => match field.label.name() {
                    Some(name) => self.field(name, &field.value, owner),
                    None => self.value(&field.value, &format!("{owner}[{}]", decl.span.start)),
                },
                DeclKind::Let(binding) => self.field(&binding.name.name, &binding.value, owner),
                DeclKind::Embedding(value) => self.value(value, owner),
                DeclKind::Comprehension(comprehension) => self.value(&comprehension.body, owner),
                _ => {}
            }
        }
    }

    fn field(&mut self, name: &Arc<str>, value: &Expr, owner: &str) {
        if matches!(&**name, "$version" | "$path") {
            let position = Position {
                source: self.file.source.clone(),
                span: value.span,
            };
            let found = text(value).map(|text| (owner.to_owned(), name.clone(), text, position));
            return self.results.found.extend(found);
        }
        let path = if owner.is_empty() {
            name.to_string()
        } else {
            format!("{owner}.{name}")
        };
        self.value(value, &path);
        if self.results.fields.contains_key(&path) {
            self.results
                .paths
                .entry(name.clone())
                .or_default()
                .push(path);
        }
    }

    fn value(&mut self, value: &Expr, path: &str) {
        descend(|| match &value.kind {
            ExprKind::Struct(block) => self.decls(&block.decls, path),
            ExprKind::List(block) => {
                for (index, element) in block.decls.chunks(1).enumerate() {
                    self.decls(element, &format!("{path}[{index}]"));
                }
            }
            ExprKind::Paren(inner, _) | ExprKind::Alias(_, inner) => self.value(inner, path),
            ExprKind::Binary(first, operations) => {
                self.value(first, path);
                operations
                    .iter()
                    .for_each(|operation| self.value(&operation.operand, path));
            }
            ExprKind::Ident(name) => self.sources_of(path).names.push(name.clone()),
            ExprKind::Selector(operand, label, _) => {
                let package = match &operand.kind {
                    ExprKind::Ident(package) => self.imports.get(&**package).cloned(),
                    _ => None,
                };
                match package {
                    Some(source) => self.sources_of(path).providers.push(source),
                    None => self.sources_of(path).names.extend(label.name().cloned()),
                }
            }
            _ => {}
        });
    }

    fn sources_of(&mut self, path: &str) -> &mut FieldSources {
        self.results.fields.entry(path.to_owned()).or_default()
    }
}

/// A string, or the default of `*"1.2" | string`.
fn text(value: &Expr) -> Option<String> {
    let default = |operand: &Expr| match &operand.kind {
        ExprKind::Unary(UnaryOp::Default, inner) => text(inner),
        _ => None,
    };
    match &value.kind {
        ExprKind::String(text) => Some(text.value.to_string()),
        ExprKind::Binary(first, rest) => default(first).or_else(|| {
            rest.iter()
                .find_map(|operation| default(&operation.operand))
        }),
        _ => None,
    }
}
