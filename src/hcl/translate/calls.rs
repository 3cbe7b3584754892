//! Translates `module` blocks, and reads their sources before anything is evaluated.

use std::collections::HashMap;
use std::ops::Range;

use pravo_cue::{Diagnostic, Position};

use super::cue::{self, Decl};
use super::resources::in_source_order;
use super::{Callee, RequiredProvider, Translator, WORKSPACE};
use crate::hcl::syntax::{Block, Expr, File, Kind, TemplatePart, TraversalStep, source_error};

const META_ARGUMENTS: [&str; 6] = [
    "source",
    "version",
    "count",
    "for_each",
    "providers",
    "depends_on",
];

/// What a `module` block says of where its module is.
pub struct ModuleCall<'a> {
    pub name: &'a str,
    pub source: String,
    pub version: Option<String>,
    pub at: &'a Position,
}

pub fn module_calls(files: &[File]) -> Result<Vec<ModuleCall<'_>>, Diagnostic> {
    let locals = files.iter().flat_map(|file| file.body.blocks_of("locals"));
    let locals = Locals::from_iter(
        locals
            .flat_map(|it| &it.body.attributes)
            .map(|it| (&*it.name, &it.value)),
    );
    let blocks = files.iter().flat_map(|file| file.body.blocks_of("module"));
    let calls = blocks
        .filter_map(|block| Some((block, block.labels.first()?)))
        .map(|(block, name)| {
            let text = |name| {
                let refuse = |it: &Expr| {
                    source_error(
                        format!("a module's {name} must be made of text, and of locals that are"),
                        &it.at,
                    )
                };
                let written = block
                    .body
                    .value(name)
                    .filter(|it| !matches!(it.kind, Kind::Null));
                written
                    .map(|it| constant(it, &locals, &mut (0..MAX_PARTS)).ok_or_else(|| refuse(it)))
                    .transpose()
            };
            let source = text("source")?
                .ok_or_else(|| source_error("this module has no source", &block.at))?;
            let at = block
                .body
                .attribute("source")
                .map_or(&block.at, |it| &it.at);
            Ok(ModuleCall {
                name,
                source,
                version: text("version")?,
                at,
            })
        });
    calls.collect()
}

type Locals<'a> = HashMap<&'a str, &'a Expr>;

/// Bounds the expansion of locals, which may be cyclic or double in size at each step.
const MAX_PARTS: usize = 200;

/// The value of an expression that is made only of text and of locals that are.
fn constant(expr: &Expr, locals: &Locals, budget: &mut Range<usize>) -> Option<String> {
    budget.next()?;
    match (&expr.kind, expr.as_reference()) {
        (Kind::Template(parts), _) => (parts.iter())
            .map(|part| match part {
                TemplatePart::Text(text) => Some(text.clone()),
                TemplatePart::Value(value) => constant(value, locals, budget),
                TemplatePart::If(..) | TemplatePart::For(..) => None,
            })
            .collect(),
        (_, Some(("local", [name]))) => constant(locals.get(name.name()?)?, locals, budget),
        _ => None,
    }
}

impl Translator<'_> {
    pub(super) fn module_call(&mut self, block: &Block) -> Option<Decl> {
        let (name, body) = (&block.labels[0], &block.body);
        let callee = self.options.callees.get(name)?;
        for nested in &body.blocks {
            match &*nested.kind {
                "lifecycle" => self.allow_only(nested, &["enabled"], &[]),
                "_" => {}
                _ => drop(self.refuse(
                    "a module call takes arguments, and no such block",
                    &nested.at,
                )),
            }
        }
        let instances = self.repeated(name, block, |this| {
            let inputs = this.members(body, &META_ARGUMENTS, &["lifecycle"]);
            let mut fields = Vec::new();
            if !inputs.is_empty() {
                fields.push(Decl::field(
                    "input",
                    cue::Expr::structure(in_source_order(inputs)).at(&block.at),
                ));
            }
            fields.extend(this.passed_providers(block, callee));
            if callee.interface.uses_workspace {
                fields.push(Decl::field(WORKSPACE, this.workspace()));
            }
            fields.extend(
                body.attribute("depends_on")
                    .map(|it| Decl::field("$depends_on", this.dependencies(it)).at(&it.at)),
            );
            let package = callee.import_path.rsplit('/').next().unwrap_or_default();
            let module = this
                .imported(&callee.import_path, package, "module")
                .member("#Module");
            module
                .binary("&", cue::Expr::structure(fields).at(&block.at))
                .at(&block.at)
        });
        Some(instances.within("module").at(&block.at))
    }

    /// The `providers` field of a module call. A provider that the call does not pass is inherited
    /// from the caller.
    fn passed_providers(&mut self, block: &Block, callee: &Callee) -> Option<Decl> {
        let passed = match block.body.value("providers") {
            Some(Expr {
                kind: Kind::Object(entries),
                ..
            }) => &entries[..],
            Some(other) => {
                return self.refuse_with("providers takes { NAME = PROVIDER }", &other.at);
            }
            None => &[],
        };
        let fields = callee.interface.providers.iter().map(|(label, needed)| {
            let (source, alias) = &needed.configuration;
            let provider = match passed
                .iter()
                .find(|(key, _)| key_names_provider(key, needed))
            {
                Some((_, given)) => self.provider_reference(given),
                None if needed.has_empty_block => self.provider_type(source),
                None if let Some(alias) = alias => {
                    let message = format!(
                        "the module needs the provider {}.{alias}",
                        needed.local_name
                    );
                    self.refuse(message, &block.at).expr
                }
                None => self.provider((source.clone(), None), &block.at),
            };
            Decl::field(label, provider)
        });
        let fields = match <[_; 1]>::try_from(Vec::from_iter(fields)) {
            Ok([only]) => only.into_struct(),
            Err(all) => (!all.is_empty()).then(|| cue::Expr::structure(all))?,
        };
        Some(Decl::field("providers", fields))
    }
}

/// Whether a key of `providers` names this provider of the module.
fn key_names_provider(key: &Expr, needed: &RequiredProvider) -> bool {
    let written = match (key.as_reference(), key.as_text()) {
        (Some((name, steps)), _) => [name]
            .into_iter()
            .chain(steps.iter().filter_map(TraversalStep::name))
            .collect(),
        (None, text) => Vec::from_iter(text.unwrap_or_default().split('.')),
    };
    written.into_iter().eq([&*needed.local_name]
        .into_iter()
        .chain(needed.configuration.1.as_deref()))
}
