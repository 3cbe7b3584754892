//! Computes the `references` and `dependencies` of one instance, argument by argument.

use std::collections::BTreeMap;

use pravo_cue::Data;
use pravo_cue::encoding::json::Selection;

use super::index::InstanceKey;
use super::interpret::Frame;
use super::plan_expressions::InstanceContext;
use super::provenance::{Budget, Provenance};
use super::value::AbstractValue;
use super::{MIN_STEPS, PlanObject, Resolver, STEPS, planned};
use crate::policy::document::{KeyValues, unless_empty};
use crate::policy::input::tofu::address::InstanceAddress;
use crate::policy::input::tofu::configuration::Block;

/// The provenance of an instance's arguments, and of what else it reads.
#[derive(Default)]
struct InstanceProvenance {
    arguments: BTreeMap<String, Provenance>,
    /// The provenance of the expressions that are the same for all instances of the block. It has
    /// either all of those or none, in which case they are in `own`.
    shared: Vec<Provenance>,
    /// Of the other expressions.
    own: Vec<Provenance>,
}

impl Resolver<'_> {
    pub fn keys(
        &mut self,
        object: &PlanObject,
        instance: &InstanceAddress,
        block: &Block,
        wanted: &[&str],
    ) -> KeyValues {
        let index = &mut self.memo.index;
        let module = instance.modules.iter().fold(0, |caller, (name, key)| {
            index.child(caller, name, InstanceKey::parse(key))
        });
        let copies = index.copies_of(module) * index.members(module, instance.block).len().max(1);
        let step_limit = MIN_STEPS.max(STEPS / copies);
        let place = InstanceContext {
            module,
            block: instance.block,
            key: &InstanceKey::parse(instance.key),
        };
        let planned = object
            .sides
            .revealed_after(&mut self.memo.reader, &Selection::All)
            .unwrap_or(Data::Null);
        let frame = object
            .exists_after_apply
            .then(|| self.frame(module, place.block, place.key))
            .flatten();
        let mut found = match frame {
            Some(frame) => self.trace_source(object, frame, &place, &planned, step_limit),
            None => self.trace_plan(object, block, &place, &planned, step_limit),
        };

        let mut keys = KeyValues::new();
        found.arguments.retain(|_, origins| !origins.is_empty());
        if object.exists_after_apply
            && !found.arguments.is_empty()
            && wanted.contains(&"references")
        {
            let lists = found
                .arguments
                .iter()
                .map(|(name, origins)| (name.as_str(), self.list(origins)));
            keys.push(("references", lists.collect()));
        }
        if wanted.contains(&"dependencies") {
            let shared = self.memoized(
                module,
                &format!("shared {} {}", found.shared.len(), place.block),
                |this| {
                    found
                        .shared
                        .extend(this.explicit_dependencies(module, block));
                    AbstractValue::opaque(
                        Provenance::union(&found.shared, &mut this.budget)
                            .as_dependencies(&mut this.budget),
                    )
                },
            );
            found.own.push(shared.origins());
            let budget = &mut Budget(step_limit);
            let all = Provenance::union(&found.own, budget).as_dependencies(budget);
            keys.extend(unless_empty("dependencies", self.list(&all)));
        }
        keys
    }

    /// Finds the provenance by interpreting the block's source.
    fn trace_source(
        &mut self,
        object: &PlanObject,
        mut frame: Frame,
        place: &InstanceContext,
        planned: &Data,
        step_limit: usize,
    ) -> InstanceProvenance {
        let (syntax, mut found) = (frame.syntax.clone(), InstanceProvenance::default());
        let Some(declared) = syntax.blocks.get(place.block) else {
            return found;
        };
        let arguments = declared.arguments.iter().map(|(name, it)| (Some(name), it));
        let others = declared.provisioning.values().chain(&declared.count);
        let mut has_stale = false;
        for (name, written) in arguments.chain(others.map(|it| (None, it))) {
            self.budget = Budget(step_limit);
            let value = self.evaluate(written.id, &mut frame);
            let is_stale = name.is_some_and(|name| {
                planned
                    .get(name)
                    .is_some_and(|it| self.contradicts(&value, it))
                    || object.is_created_or_updated
                        && place.module == 0
                        && self.is_missing_from_relevant_attributes(&value, written)
            });
            has_stale |= is_stale;
            let origins = if is_stale {
                Provenance::unknown()
            } else {
                value.origins()
            };
            match syntax.expressions.has_no_free_variables(written.id) {
                true => found.shared.push(origins.clone()),
                false => found.own.push(origins.clone()),
            }
            found
                .arguments
                .extend(name.map(|name| (name.clone(), origins)));
        }
        if has_stale {
            found.own.append(&mut found.shared);
        }
        found.own.extend(
            declared
                .for_each
                .as_ref()
                .map(|_| frame.each_value().origins()),
        );
        found
    }

    /// Finds the provenance from the plan's lists of references, when the source cannot be used.
    fn trace_plan(
        &mut self,
        object: &PlanObject,
        block: &Block,
        place: &InstanceContext,
        planned: &Data,
        step_limit: usize,
    ) -> InstanceProvenance {
        let mut found = InstanceProvenance::default();
        // OpenTofu's own types have no nested blocks, and take values of any shape.
        let has_blocks = !place
            .block
            .trim_start_matches("data.")
            .starts_with("terraform_");
        for (name, listed) in &block.expressions {
            self.budget = Budget(step_limit);
            let value = planned
                .get(name)
                .filter(|it| !has_blocks || planned::blocks_in(it) == 0);
            found.arguments.insert(
                name.clone(),
                self.evaluate_listed(listed, place, value).origins(),
            );
        }
        let shape = has_blocks
            .then(|| object.sides.shape_after(&mut self.memo.reader))
            .flatten();
        for (name, value) in planned
            .as_struct()
            .filter(|_| has_blocks)
            .unwrap_or_default()
        {
            let shape = planned::member_shape(shape.as_ref(), name);
            if planned::may_be_dynamic(name, value, shape, block.expressions.get(&**name)) {
                found
                    .arguments
                    .entry(name.to_string())
                    .or_default()
                    .is_partial = true;
            }
        }
        found.own.extend(found.arguments.values().cloned());
        let provisioning = block
            .provisioners
            .iter()
            .flat_map(|it| it.expressions.values());
        for listed in provisioning.chain(&block.repetition) {
            self.budget = Budget(step_limit);
            found
                .own
                .push(self.evaluate_listed(listed, place, None).origins());
        }
        found
    }

    fn list(&self, origins: &Provenance) -> Data {
        origins.list(|id| Data::String(self.memo.index.instances[id].0.clone()))
    }
}
