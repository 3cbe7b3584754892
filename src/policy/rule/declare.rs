//! Reads the `pravo.#Policy` fields of a package.

use std::sync::Arc;

use pravo_cue::load::{Importer, PackageFiles};
use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind, LabelKind, Text};
use pravo_cue::{
    Data, Evaluator, Path, Position, Presence, Program, Selector, Span, Value, View, encoding,
    nearest,
};

use super::error::{error_at_path, with_declaration};
use super::hints::{RuleLocation, with_hints};
use super::text::{self, SourceMap, StoredRule};
use super::{Policy, RuleError, Terms};

const KEYS: [&str; 6] = [
    "$kind",
    "description",
    "rule",
    "level",
    "on_unknown",
    "waivers",
];

/// A policy as the files have it now, which need not be a version that is in force.
#[derive(Clone)]
pub struct DeclaredPolicy {
    pub name: String,
    pub text: String,
    pub terms: Terms,
    /// Compiled from the text. Its messages cite the author's files.
    pub policy: Policy,
}

impl Policy {
    /// Gives a version in force the description of the declared policy that has its name.
    pub fn describe_from<'a>(&mut self, declared: impl IntoIterator<Item = &'a Policy>) {
        let same_name = declared.into_iter().find(|it| it.name == self.name);
        self.description = same_name.and_then(|it| it.description.clone());
    }
}

/// Declares the policies at `paths`. `main` and `importer` are what `ev` was compiled from.
pub fn declare(
    ev: &mut Evaluator,
    paths: &[Path],
    main: &PackageFiles,
    importer: &mut dyn Importer,
) -> Result<Vec<DeclaredPolicy>, RuleError> {
    let named: Vec<_> = (paths.iter())
        .map(|path| match path.0[..] {
            [] => (main.name.clone(), path.clone()),
            _ => (name_of(path), path.clone()),
        })
        .collect();
    declare_as(ev, &named, main, importer)
}

/// Declares a file that is itself a rule, as `rule: {FILE}`. `more` is added to the rule's members.
pub(super) fn declare_file(
    name: &str,
    mut package: PackageFiles,
    more: Option<Decl>,
    importer: &mut dyn Importer,
) -> Result<DeclaredPolicy, RuleError> {
    let file = &mut package.files[0];
    let is_header = |decl: &Decl| {
        use DeclKind::*;
        matches!(decl.kind, Package(_) | Imports(_) | Attribute(_))
    };
    let (header, mut body): (Vec<_>, Vec<_>) = file.ast.decls.drain(..).partition(is_header);
    body.extend(more);
    let whole = Span {
        start: 0,
        end: file.source.text().len() as u32,
    };
    let rule = Expr::new(ExprKind::Struct(text::layout::block(body)), whole);
    // The label is quoted, so that the rule cannot refer to it.
    let label = LabelKind::String(Text::new("rule"));
    file.ast.decls = header;
    file.ast.decls.push(Decl::field(label, whole, rule));
    let program = Program::compile(&package, importer).map_err(|errors| {
        let (name, errors) = (name.to_owned(), with_hints(errors, RuleLocation::WholeFile));
        RuleError::Compile { name, errors }
    })?;
    let named = [(name.to_owned(), Path::default())];
    Ok(declare_as(&mut Evaluator::new(program), &named, &package, importer)?.remove(0))
}

fn declare_as(
    ev: &mut Evaluator,
    policies: &[(String, Path)],
    main: &PackageFiles,
    importer: &mut dyn Importer,
) -> Result<Vec<DeclaredPolicy>, RuleError> {
    let mut nodes = Vec::new();
    let mut structs = Vec::new();
    for (name, path) in policies {
        let node = PolicyField::read(ev, path)?;
        if node.string.is_none() {
            structs.push((name.clone(), child(path, "rule")));
        }
        nodes.push((name, node));
    }
    let mut structs = text::store(ev, &structs, main, importer)?.into_iter();
    let mut declared = Vec::new();
    for (name, mut node) in nodes {
        if let Some(stored) = node.string.take().or_else(|| structs.next()) {
            declared.push(node.finish(name, stored)?);
        }
    }
    Ok(declared)
}

/// A `pravo.#Policy` that has been read, and whose rule is not compiled yet.
struct PolicyField {
    path: Path,
    position: Position,
    terms: Terms,
    description: Option<String>,
    /// The rule, if it is given as a string.
    string: Option<StoredRule>,
}

impl PolicyField {
    fn read(ev: &mut Evaluator, path: &Path) -> Result<PolicyField, RuleError> {
        let rule_path = child(path, "rule");
        let missing = || error_at_path(&rule_path, "field is required but not present");
        let policy = ev.at(path).ok_or_else(missing)?;
        if let View::Failed(error) | View::Incomplete(error) = ev.view(policy) {
            return Err(error.into());
        }
        let terms = terms(ev, policy, path)?;
        let description = match ev.at(&child(path, "description")).map(|it| ev.view(it)) {
            Some(View::Scalar(Data::String(text))) if !text.trim().is_empty() => {
                Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            _ => None,
        };
        let rule = ev.at(&rule_path);
        let position = rule.and_then(|rule| ev.positions(rule).pop());
        let (Some(rule), Some(position)) = (rule, position) else {
            return Err(with_declaration(missing(), ev, policy).into());
        };
        let string = match ev.view(rule) {
            View::Scalar(Data::String(text)) if !ev.is_sensitive(rule) => Some(StoredRule {
                text: text.to_string(),
                source_map: SourceMap::all_at(position.clone()),
                parameters: Default::default(),
            }),
            View::Scalar(_) | View::List => {
                let wanted = "must be a struct, or a string of CUE source that holds no secret";
                return Err(with_declaration(error_at_path(&rule_path, wanted), ev, rule).into());
            }
            _ => None,
        };
        Ok(PolicyField {
            path: rule_path,
            position,
            terms,
            description,
            string,
        })
    }

    fn finish(self, name: &str, stored: StoredRule) -> Result<DeclaredPolicy, RuleError> {
        let mut policy = Policy::compile(name, None, &stored.text, self.terms.clone())?;
        policy.description = self.description;
        policy.source_map = Some(Arc::new(stored.source_map));
        let is_constraint = |kind: &DeclKind| match kind {
            DeclKind::Embedding(expr) => {
                !matches!(&expr.kind, ExprKind::Struct(block) if block.decls.is_empty())
            }
            kind => matches!(kind, DeclKind::Field(_) | DeclKind::Comprehension(_)),
        };
        if !(policy.rule.file.ast.decls.iter()).any(|decl| is_constraint(&decl.kind)) {
            let error = error_at_path(&self.path, "the rule is empty, so every plan would pass");
            return Err(error.at(self.position, "the rule").into());
        }
        let mut faults = policy.unknown_fields();
        faults.extend(stored.parameters.faults(&policy));
        if faults.is_empty() {
            return Ok(DeclaredPolicy {
                name: name.to_owned(),
                text: stored.text,
                terms: self.terms,
                policy,
            });
        }
        let prefix = match &self.path.0[..] {
            // A file that is a rule has no path to it.
            [_] => vec![Selector::Field(name.into()), Selector::Field("rule".into())],
            path => path.to_vec(),
        };
        for fault in &mut faults {
            policy.map_to_source(fault);
            fault.path.0.splice(..0, prefix.iter().cloned());
        }
        Err(pravo_cue::Diagnostics(faults).into())
    }
}

fn terms(ev: &mut Evaluator, policy: Value, path: &Path) -> Result<Terms, RuleError> {
    let mut given = Vec::new();
    for field in ev.fields(policy) {
        let Selector::Field(key) = &field.selector else {
            continue;
        };
        if !KEYS.contains(&&**key) {
            let mut error = error_at_path(&child(path, key), "field not allowed");
            error.hint = nearest(key, KEYS).map(|key| format!("did you mean {key}?"));
            return Err(with_declaration(error, ev, field.value).into());
        }
        if field.presence == Presence::Regular && &**key != "rule" {
            let data = ev.export(field.value)?;
            if text::layout::literal(&data).is_none() {
                let wanted = "must be known before any apply, and hold no secret";
                return Err(with_declaration(
                    error_at_path(&child(path, key), wanted),
                    ev,
                    field.value,
                )
                .into());
            }
            if !matches!(&**key, "$kind" | "description") {
                given.push((key.clone(), data));
            }
        }
    }
    let json = encoding::json::write(&given.into_iter().collect(), false);
    let terms: Terms = serde_json::from_str(&json)
        .map_err(|error| with_declaration(error_at_path(path, error.to_string()), ev, policy))?;
    for (index, waiver) in terms.waivers.iter().enumerate() {
        if let Some((key, wanted)) = waiver.fault() {
            let mut at = child(path, "waivers");
            at.0.extend([Selector::Index(index), Selector::Field(key.into())]);
            let value = ev.at(&at).unwrap_or(policy);
            return Err(with_declaration(error_at_path(&at, wanted), ev, value).into());
        }
    }
    Ok(terms)
}

/// The address form of a path: `guards.storage`, `tiers[0]`.
fn name_of(path: &Path) -> String {
    let steps = path.0.iter().map(|selector| match selector {
        Selector::Field(key) | Selector::Special(key) => crate::model::AttrStep::Key(key.clone()),
        Selector::Index(index) => crate::model::AttrStep::Index(*index),
    });
    crate::model::AttrPath(steps.collect()).to_string()
}

fn child(path: &Path, key: &str) -> Path {
    let mut child = path.clone();
    child.0.push(Selector::Field(key.into()));
    child
}
