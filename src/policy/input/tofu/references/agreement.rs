//! Whether a module's source is that from which the plan was made.
//!
//! The plan lists the blocks, their arguments and the references in each. If any of that differs,
//! the module's locals may differ too, and none of its source is used.

use std::collections::HashSet;

use super::Resolver;
use super::names::split;
use super::value::Value;
use crate::policy::input::tofu::address::{Instance, Path, path};
use crate::policy::input::tofu::configuration::{Block, Listed, Module, written};
use crate::policy::input::tofu::source::{Declared, Syntax, Written};

impl Resolver<'_> {
    /// Whether a local of the root leads to an instance that the plan does not count among those
    /// that its changes are made from. Locals are not in the plan, so little else can tell that
    /// one has been edited. The plan does not count what comes through `each.value`.
    pub fn is_irrelevant(&self, value: &Value, written: &Written) -> bool {
        const MOST_CHECKED: usize = 16;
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
            .sure
            .ids()
            .iter()
            .take(MOST_CHECKED)
            .any(|&id| {
                let address = &self.memo.index.instances[id].0;
                let has = |address| relevant.contains(&path(address));
                !address.starts_with("module.")
                    && !has(address)
                    && !has(Instance::parse(address).block)
            })
    }
}

pub fn agrees(syntax: &Syntax, module: &Module, is_abridged: bool) -> bool {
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

fn same_block(declared: &Declared, block: &Block, is_abridged: bool) -> bool {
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

fn same(source: Option<&Written>, listed: Option<&Listed>, is_abridged: bool) -> bool {
    // The plan leaves out an expression that has neither a constant value nor references.
    let Some(source) = source else {
        return listed.is_none_or(|it| matches!(it, Listed::Blocks(all) if all.is_empty()));
    };
    let lists = listed.into_iter().flat_map(Listed::lists);
    let listed = Vec::from_iter(lists.flat_map(|list| written(list, is_abridged)));
    if !source.is_block && !is_abridged {
        return source.references == listed;
    }
    // The plan sorts a block's attributes, and format 0.1 keeps only the start of a reference.
    let start = |path: &Path| match is_abridged {
        true => split(path).0,
        false => path.join("."),
    };
    let starts = |paths: &[Path]| HashSet::<String>::from_iter(paths.iter().map(start));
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
