//! Turns a rule as it was declared into the self-contained text that is stored, hashed and signed.
//!
//! ```cue
//! #Small: "t3.micro" | "t3.small"
//! limits: deletes: 3
//! p: pravo.#Policy & {rule: policies.#KeepTypes & {#types: ["aws_db_instance"]} & {
//!     summary: destroy: <=limits.deletes
//!     changes: [...{after: instance_type?: #Small}]
//! }}
//! ```
//!
//! The text must judge plans long after these files have changed, so it includes all that it refers
//! to. It cannot be printed from the evaluated value, which has lost its guards, so the syntax tree
//! is rewritten: imports come first, then a `let` for each concrete value, the bodies of the rule,
//! and the definitions. Embedded files are in the tree already, and the definitions of other
//! packages are copied like the rule's own. The result is part of the state's format and must never
//! change.

mod empty_embeds;
mod gather;
pub(super) mod layout;
pub(super) mod scope;
mod source_map;
mod sources;
mod values;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub(super) use gather::default_name;
use gather::{Dependency, DependencyKind, GatheredRule, Gatherer};
pub(super) use source_map::SourceMap;
pub(super) use sources::is_standard;
use sources::{MAIN, PackageSources, ValuePath};
use values::Prober;
pub(super) use values::hides_constraints;

use pravo_cue::load::{Importer, PackageFiles};
use pravo_cue::syntax::ast::{
    Decl, DeclKind, Expr, ExprKind, File, Gap, Ident, Import, Imports, LabelKind, Let, Spacing,
};
use pravo_cue::syntax::{self, descend};
use pravo_cue::{Data, Evaluator, Path, Source, Span, format};

use super::RuleError;

/// Starts the name of a placeholder. No identifier can start with this.
const PLACEHOLDER: char = '\0';

/// Names that a copied value must not take, beside those that the rule binds.
pub(super) const KEYWORDS: [&str; 9] = [
    "null", "true", "false", "package", "import", "for", "in", "if", "let",
];

/// The definitions and hidden fields at the top of a stored text that came from other packages.
#[derive(Default)]
pub struct Parameters {
    /// The members of the pack's rules. Each is a parameter.
    pub of_pack: Vec<Arc<str>>,
    /// The members of imported rules. Any may be a parameter, or a helper.
    pub imported: Vec<Arc<str>>,
    /// Imported definitions from outside the rule, which may be the parameters of a whole policy.
    pub copied: Vec<Arc<str>>,
}

pub(super) struct StoredRule {
    pub text: String,
    pub source_map: SourceMap,
    pub parameters: Parameters,
}

/// Builds the stored text of each rule that is a struct. `rules` pairs each policy's name with the
/// path of its rule.
pub(super) fn store(
    ev: &mut Evaluator,
    rules: &[(String, Path)],
    main: &PackageFiles,
    importer: &mut dyn Importer,
) -> Result<Vec<StoredRule>, RuleError> {
    let mut sources = PackageSources::new(main, importer);
    let mut gathered = Vec::new();
    for (name, path) in rules {
        let target = ValuePath::top(MAIN).join(&path.0);
        gathered.push(Gatherer::gather(name, &target, ev, &mut sources)?);
    }
    let outer: Vec<_> = gathered.iter().map(|rule| &rule.dependencies[..]).collect();
    let mut prober = Prober::new(&outer, &mut sources)?;
    let mut stored = Vec::new();
    for (index, (rule, (name, _))) in gathered.into_iter().zip(rules).enumerate() {
        let mut values = BTreeMap::new();
        for (number, outer) in rule.dependencies.iter().enumerate() {
            if let DependencyKind::Value(probe) = &outer.kind {
                let value = prober.literal(name, (index, number), outer, probe, &sources)?;
                values.insert(number, value);
            }
        }
        stored.push(assemble(name, rule, values)?);
    }
    Ok(stored)
}

/// Gives each placeholder its final name, and prints the imports, values, body and definitions.
fn assemble(
    name: &str,
    mut rule: GatheredRule,
    mut values: BTreeMap<usize, (Data, Expr)>,
) -> Result<StoredRule, RuleError> {
    let mut whole = layout::node(ExprKind::Struct(std::mem::take(&mut rule.body)));
    let mut names = NameAllocator::avoiding(&whole, &rule.dependencies);
    let (mut imports, mut lets, mut definitions) = (Vec::new(), Vec::new(), Vec::new());
    let mut copied: Vec<(Arc<str>, Data, Arc<str>)> = Vec::new();
    let mut chosen = Vec::new();
    for (number, outer) in rule.dependencies.into_iter().enumerate() {
        let given = match (outer.kind, values.remove(&number)) {
            (DependencyKind::Import(path), _) => {
                let given = names.choose(&outer.name);
                imports.push(import(path, &given));
                given
            }
            (DependencyKind::Definition(_, copies), _) if !copies.is_empty() => {
                let given = names.choose(&outer.name);
                if rule.imported.contains(&number) {
                    rule.parameters.copied.push(given.clone());
                }
                for copy in copies {
                    let span = copy.span;
                    definitions.push(Decl::field(LabelKind::Ident(given.clone()), span, copy));
                }
                given
            }
            (_, Some((data, mut value))) => {
                let same = |(name, known, _): &&(_, _, _)| *name == outer.name && *known == data;
                match copied.iter().find(same) {
                    Some((.., given)) => Arc::clone(given),
                    None => {
                        let given = names.choose(&let_name(&outer.name));
                        rule.origin_table
                            .record(&mut value, |_| outer.position.clone());
                        lets.push(binding(&given, value));
                        copied.push((outer.name, data, given.clone()));
                        given
                    }
                }
            }
            // A definition that was spliced in whole, and that nothing names any more.
            (_, None) => outer.name,
        };
        chosen.push(given);
    }
    if let ExprKind::Struct(block) = &mut whole.kind {
        definitions.iter_mut().for_each(layout::start_paragraph);
        let body = std::mem::take(&mut block.decls);
        for mut part in [import_clause(imports), lets, body, definitions] {
            part.first_mut().map(layout::start_paragraph);
            block.decls.append(&mut part);
        }
    }
    rename(&mut whole, &chosen);
    layout::normalise(&mut whole, 0, &names.bound);
    let text = print(&whole);
    let parsed = syntax::parse(&Source::new(name, &text)).map_err(|errors| {
        let name = name.to_owned();
        RuleError::Faulty { name, errors }
    })?;
    let mut parsed = layout::node(ExprKind::Struct(layout::block(parsed.decls)));
    Ok(StoredRule {
        source_map: rule.origin_table.pair(&mut whole, &mut parsed),
        parameters: rule.parameters,
        text,
    })
}

/// Chooses names that clash with none that the rule binds or uses.
struct NameAllocator {
    bound: HashSet<Arc<str>>,
    taken: HashSet<Arc<str>>,
}

impl NameAllocator {
    fn avoiding(body: &Expr, outer: &[Dependency]) -> NameAllocator {
        let copies = outer.iter().flat_map(|outer| match &outer.kind {
            DependencyKind::Definition(_, copies) => &copies[..],
            _ => &[],
        });
        let mut bound = HashSet::new();
        let mut taken: HashSet<_> = KEYWORDS.into_iter().map(Arc::from).collect();
        for expr in copies.chain([body]) {
            scope::collect_bound(expr, &mut bound);
            scope::any_within(expr, &mut |inner| {
                taken.extend(scope::ident(inner).map(Arc::from));
                false
            });
        }
        taken.extend(bound.iter().cloned());
        NameAllocator { bound, taken }
    }

    fn choose(&mut self, wanted: &str) -> Arc<str> {
        let (mut name, mut number) = (Arc::<str>::from(wanted), 1);
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{wanted}_{number}").into();
        }
        name
    }
}

/// `_data_allowed` becomes `data_allowed`.
fn let_name(reference: &str) -> String {
    let plain = reference.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match plain.trim_start_matches(|c: char| !c.is_ascii_alphabetic()) {
        "" => "value".to_owned(),
        name => name.to_owned(),
    }
}

fn ident(name: &Arc<str>) -> Ident {
    Ident {
        name: name.clone(),
        span: Span::default(),
    }
}

fn binding(name: &Arc<str>, value: Expr) -> Decl {
    let (name, span) = (ident(name), value.span);
    Decl::new(DeclKind::Let(Box::new(Let { name, value })), span)
}

pub(super) fn import(path: Arc<str>, name: &Arc<str>) -> Import {
    Import {
        name: (gather::default_name(&path) != &**name).then(|| ident(name)),
        path,
        span: Span::default(),
        gap: Gap::default(),
        trailing_comment: None,
    }
}

pub(super) fn import_clause(mut specs: Vec<Import>) -> Vec<Decl> {
    if specs.is_empty() {
        return Vec::new();
    }
    specs.sort_by(|a, b| a.path.cmp(&b.path));
    let close = (specs.len() > 1).then(|| {
        for spec in &mut specs {
            spec.gap.spacing = Spacing::Line;
        }
        Gap {
            spacing: Spacing::Line,
            ..Gap::default()
        }
    });
    let imports = DeclKind::Imports(Imports { specs, close });
    vec![Decl::new(imports, Span::default())]
}

fn print(whole: &Expr) -> String {
    let ExprKind::Struct(block) = &whole.kind else {
        return format::stable::expression(whole);
    };
    format::stable::file(&File {
        decls: block.decls.clone(),
        end: block.close.clone(),
    })
}

fn placeholder(number: usize) -> Arc<str> {
    format!("{PLACEHOLDER}{number}").into()
}

fn placeholder_number(name: &str) -> Option<usize> {
    name.strip_prefix(PLACEHOLDER)?.parse().ok()
}

fn placeholders_in(expr: &Expr) -> Vec<usize> {
    let mut numbers = Vec::new();
    scope::any_within(expr, &mut |inner| {
        numbers.extend(scope::ident(inner).and_then(placeholder_number));
        false
    });
    numbers
}

fn rename(expr: &mut Expr, chosen: &[Arc<str>]) {
    if let Some(number) = scope::ident(expr).and_then(placeholder_number) {
        expr.kind = ExprKind::Ident(chosen[number].clone());
    }
    descend(|| (expr.kind).each_child_mut(&mut |child| rename(child, chosen)));
}
