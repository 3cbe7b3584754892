//! What a block waits for through `depends_on`.

use rustc_hash::FxHashSet as HashSet;

use super::Resolver;
use super::index::ModuleId;
use super::names::split;
use super::origins::Origins;
use super::value::Value;
use crate::policy::input::tofu::address::{Path, path};
use crate::policy::input::tofu::configuration::{Block, Listed, written};

impl<'a> Resolver<'a> {
    /// By its own `depends_on`, that of the calls around it, and that of the outputs that it reads.
    pub fn awaited(&mut self, module: ModuleId, block: &Block) -> Vec<Origins> {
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

    fn depends_on(&mut self, module: ModuleId, references: &[String]) -> Vec<Origins> {
        let origins = references.iter().map(|reference| {
            let all = self.named(module, &format!("after {reference}"), |this| {
                Value::opaque(this.target(module, &path(reference)))
            });
            all.origins()
        });
        origins.collect()
    }

    /// To depend on a module is to depend on everything in it, not only on its outputs.
    fn target(&mut self, module: ModuleId, path: &Path) -> Origins {
        let (block, rest) = split(path);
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
            true => Origins::of(members.flat_map(|module| index.inside(module))),
            false => Origins::of(members),
        }
    }

    fn through_outputs(&mut self, module: ModuleId, block: &Block) -> Vec<Origins> {
        let (mut found, mut seen) = (Vec::new(), HashSet::default());
        let own = block.expressions.values().chain(&block.repetition);
        let mut waiting: Vec<(ModuleId, &Listed)> = own.map(|listed| (module, listed)).collect();
        while let Some((module, listed)) = waiting.pop() {
            let paths = listed
                .lists()
                .into_iter()
                .flat_map(|list| written(list, self.plan.is_abridged));
            for path in Vec::from_iter(paths.filter(|path| seen.insert((module, path.clone())))) {
                let (name, rest) = split(&path);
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
                            found.extend((!output.depends_on.is_empty()).then(Origins::unknown))
                        }
                    }
                }
            }
        }
        found
    }
}
