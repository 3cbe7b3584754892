//! Checks that a module's source is the one from which the plan was made.
//!
//! The plan lists the blocks, their arguments and the references in each. If any of that differs,
//! the module's locals may differ too, and none of its source is used.

use std::collections::HashSet;

use super::Resolver;
use super::names::split_reference;
use super::value::AbstractValue;
use crate::policy::input::tofu::address::{InstanceAddress, ReferencePath, path};
use crate::policy::input::tofu::configuration::{
    Block, Module, PlanExpression, written_references,
};
use crate::policy::input::tofu::source::{DeclaredBlock, ModuleSyntax, SourceArgument};

impl Resolver<'_> {
    /// Whether a value that comes through a local of the root refers to an instance that is missing
    /// from the plan's `relevant_attributes`. Locals are not in the plan, so little else can reveal
    /// that one has been edited. The plan does not list what comes through `each.value`.
    pub fn is_missing_from_relevant_attributes(
        &self,
        value: &AbstractValue,
        written: &SourceArgument,
    ) -> bool {
        const MAX_CHECKED: usize = 16;
        let names = |start: &[&str]| {
            written.references.iter().any(|path| {
                path.iter()
                    .map(|it| &**it)
                    .take(start.len())
                    .eq(start.iter().copied())
            })
        };
        let Some(relevant) = self
            .plan
            .relevant
            .as_ref()
            .filter(|_| names(&["local"]) && !names(&["each", "value"]))
        else {
            return false;
        };
        value
            .origins()
            .certain
            .ids()
            .iter()
            .take(MAX_CHECKED)
            .any(|&id| {
                let address = &self.memo.index.instances[id].0;
                let has = |address| relevant.contains(&path(address));
                !address.starts_with("module.")
                    && !has(address)
                    && !has(InstanceAddress::parse(address).block)
            })
    }
}

pub fn agrees(syntax: &ModuleSyntax, module: &Module, is_abridged: bool) -> bool {
    let calls = module
        .module_calls
        .iter()
        .map(|(name, call)| (format!("module.{name}"), call));
    let mut blocks = calls.chain(module.resources.iter().map(|(name, it)| (name.clone(), it)));
    let is_listed = |address: &String| match address.split_once('.') {
        Some(("module", name)) => module.module_calls.contains_key(name),
        Some(("output", name)) => module.outputs.contains_key(name),
        Some(("ephemeral", _)) => true,
        _ => module.resources.contains_key(address),
    };
    syntax.blocks.keys().all(is_listed)
        && module
            .variables
            .keys()
            .all(|name| syntax.variables.contains_key(name))
        && blocks.all(|(address, block)| {
            syntax
                .blocks
                .get(&address)
                .is_some_and(|it| same_block(it, block, is_abridged))
        })
        && module.outputs.iter().all(|(name, output)| {
            let declared = syntax.blocks.get(&format!("output.{name}"));
            declared.is_some_and(|it| {
                same(
                    it.arguments.get("value"),
                    output.expression.as_ref(),
                    is_abridged,
                )
            })
        })
}

fn same_block(declared: &DeclaredBlock, block: &Block, is_abridged: bool) -> bool {
    let mut names = declared.arguments.keys().chain(block.expressions.keys());
    declared
        .source
        .as_ref()
        .zip(block.source.as_ref())
        .is_none_or(|(ours, theirs)| ours == theirs)
        && same(
            declared.repetition(),
            block.repetition.as_ref(),
            is_abridged,
        )
        && names.all(|name| {
            same(
                declared.arguments.get(name),
                block.expressions.get(name),
                is_abridged,
            )
        })
}

fn same(
    source: Option<&SourceArgument>,
    listed: Option<&PlanExpression>,
    is_abridged: bool,
) -> bool {
    // The plan leaves out an expression that has neither a constant value nor references.
    let Some(source) = source else {
        return listed.is_none_or(|it| matches!(it, PlanExpression::Blocks(all) if all.is_empty()));
    };
    let lists = listed.into_iter().flat_map(PlanExpression::reference_lists);
    let listed = Vec::from_iter(lists.flat_map(|list| written_references(list, is_abridged)));
    if !source.is_block && !is_abridged {
        return source.references == listed;
    }
    // The plan sorts a block's attributes, and format 0.1 keeps only the start of a reference.
    let start = |path: &ReferencePath| match is_abridged {
        true => split_reference(path).0,
        false => path.join("."),
    };
    let starts = |paths: &[ReferencePath]| HashSet::<String>::from_iter(paths.iter().map(start));
    let (listed, fixed, dynamic) = (
        starts(&listed),
        starts(&source.references),
        starts(&source.dynamic_references),
    );
    fixed.is_subset(&listed)
        && listed
            .iter()
            .all(|it| fixed.contains(it) || dynamic.contains(it))
}
