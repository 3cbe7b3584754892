//! Finds the instances that a block waits for through `depends_on`.

use rustc_hash::FxHashSet as HashSet;

use super::Resolver;
use super::index::ModuleId;
use super::names::split_reference;
use super::provenance::Provenance;
use super::value::AbstractValue;
use crate::policy::input::tofu::address::{ReferencePath, path};
use crate::policy::input::tofu::configuration::{Block, PlanExpression, written_references};

impl<'a> Resolver<'a> {
    /// What a block waits for by its own `depends_on`, that of the enclosing calls, and that of the
    /// outputs that it reads.
    pub fn explicit_dependencies(&mut self, module: ModuleId, block: &Block) -> Vec<Provenance> {
        let mut found = self.depends_on(module, &block.depends_on);
        let mut inner = module;
        while let Some((caller, call)) = self.call_of(inner) {
            found.extend(self.depends_on(caller, &call.depends_on));
            inner = caller;
        }
        if self.memo.has_ordered_outputs {
            found.extend(self.through_outputs(module, block));
        }
        found
    }

    fn call_of(&self, module: ModuleId) -> Option<(ModuleId, &'a Block)> {
        let called = &self.memo.index.modules[module];
        let call = self
            .configured(called.caller?)?
            .module_calls
            .get(&**called.calls.last()?)?;
        Some((called.caller?, call))
    }

    fn depends_on(&mut self, module: ModuleId, references: &[String]) -> Vec<Provenance> {
        let origins = references.iter().map(|reference| {
            let all = self.memoized(module, &format!("after {reference}"), |this| {
                AbstractValue::opaque(this.target(module, &path(reference)))
            });
            all.origins()
        });
        origins.collect()
    }

    /// To depend on a module is to depend on everything in it, not only on its outputs.
    fn target(&mut self, module: ModuleId, path: &ReferencePath) -> Provenance {
        let (block, rest) = split_reference(path);
        if block.starts_with("var.") || block.starts_with("local.") {
            return self.global(module, path).origins();
        }
        let index = &self.memo.index;
        let members = index.members(module, &block);
        let named = rest
            .first()
            .and_then(|step| index.member(module, &block, step));
        let members = named
            .map_or(members, std::slice::from_ref)
            .iter()
            .map(|(_, id)| *id);
        match block.starts_with("module.") {
            true => Provenance::of(members.flat_map(|module| index.inside(module))),
            false => Provenance::of(members),
        }
    }

    fn through_outputs(&mut self, module: ModuleId, block: &Block) -> Vec<Provenance> {
        let (mut found, mut seen) = (Vec::new(), HashSet::default());
        let own = block.expressions.values().chain(&block.repetition);
        let mut waiting: Vec<(ModuleId, &PlanExpression)> =
            own.map(|listed| (module, listed)).collect();
        while let Some((module, listed)) = waiting.pop() {
            let paths = listed
                .reference_lists()
                .into_iter()
                .flat_map(|list| written_references(list, self.plan.is_abridged));
            for path in Vec::from_iter(paths.filter(|path| seen.insert((module, path.clone())))) {
                let (name, rest) = split_reference(&path);
                if let (Some(variable), Some((caller, call))) =
                    (name.strip_prefix("var."), self.call_of(module))
                {
                    waiting.extend(
                        call.expressions
                            .get(variable)
                            .map(|listed| (caller, listed)),
                    );
                }
                let Some(called) = self
                    .block(module, &name)
                    .and_then(|call| call.module.as_deref())
                else {
                    continue;
                };
                let keys = self.call_keys(module, &name).unwrap_or_default();
                let (key, rest) = match (keys.get(""), rest) {
                    (None, [key, rest @ ..]) => (keys.get(key), rest),
                    (key, _) => (key, rest),
                };
                let inner = key.map(|key| self.memo.index.child(module, &path[1], key.clone()));
                let outputs = called.outputs.iter();
                for (_, output) in
                    outputs.filter(|(name, _)| rest.first().is_none_or(|it| **it == ***name))
                {
                    match inner {
                        Some(inner) => {
                            found.extend(self.depends_on(inner, &output.depends_on));
                            waiting
                                .extend(output.expression.as_ref().map(|listed| (inner, listed)));
                        }
                        None => {
                            found.extend((!output.depends_on.is_empty()).then(Provenance::unknown))
                        }
                    }
                }
            }
        }
        found
    }
}
