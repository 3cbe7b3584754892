//! The references of one instance, argument by argument, and its dependencies.

use std::collections::BTreeMap;

use pravo_cue::Data;
use pravo_cue::encoding::json::Selection;

use super::index::Key;
use super::interpret::Frame;
use super::listed::Place;
use super::origins::{Budget, Origins};
use super::value::Value;
use super::{LEAST_STEPS, Object, Resolver, STEPS, planned};
use crate::policy::document::{Keys, unless_empty};
use crate::policy::input::tofu::address::Instance;
use crate::policy::input::tofu::configuration::Block;

/// The origins of an instance's arguments, and of what else it reads.
#[derive(Default)]
struct Found {
    arguments: BTreeMap<String, Origins>,
    /// Those that all the instances of its block have, or none.
    shared: Vec<Origins>,
    own: Vec<Origins>,
}

impl Resolver<'_> {
    pub fn keys(
        &mut self,
        object: &Object,
        instance: &Instance,
        block: &Block,
        wanted: &[&str],
    ) -> Keys {
        let index = &mut self.memo.index;
        let module = instance.modules.iter().fold(0, |caller, (name, key)| {
            index.child(caller, name, Key::parse(key))
        });
        let copies = index.copies_of(module) * index.members(module, instance.block).len().max(1);
        let share = LEAST_STEPS.max(STEPS / copies);
        let place = Place {
            module,
            block: instance.block,
            key: &Key::parse(instance.key),
        };
        let planned = object
            .sides
            .revealed_after(&mut self.memo.reader, &Selection::All)
            .unwrap_or(Data::Null);
        let frame = object
            .remains
            .then(|| self.frame(module, place.block, place.key))
            .flatten();
        let mut found = match frame {
            Some(frame) => self.interpreted(object, frame, &place, &planned, share),
            None => self.read_off(object, block, &place, &planned, share),
        };

        let mut keys = Keys::new();
        found.arguments.retain(|_, origins| !origins.is_empty());
        if object.remains && !found.arguments.is_empty() && wanted.contains(&"references") {
            let lists = found
                .arguments
                .iter()
                .map(|(name, origins)| (name.as_str(), self.list(origins)));
            keys.push(("references", lists.collect()));
        }
        if wanted.contains(&"dependencies") {
            let shared = self.named(
                module,
                &format!("shared {} {}", found.shared.len(), place.block),
                |this| {
                    found.shared.extend(this.awaited(module, block));
                    Value::opaque(
                        Origins::union(&found.shared, &mut this.budget)
                            .depended_on(&mut this.budget),
                    )
                },
            );
            found.own.push(shared.origins());
            let budget = &mut Budget(share);
            let all = Origins::union(&found.own, budget).depended_on(budget);
            keys.extend(unless_empty("dependencies", self.list(&all)));
        }
        keys
    }

    fn interpreted(
        &mut self,
        object: &Object,
        mut frame: Frame,
        place: &Place,
        planned: &Data,
        share: usize,
    ) -> Found {
        let (syntax, mut found) = (frame.syntax.clone(), Found::default());
        let Some(declared) = syntax.blocks.get(place.block) else {
            return found;
        };
        let arguments = declared.arguments.iter().map(|(name, it)| (Some(name), it));
        let others = declared.provisioning.values().chain(&declared.count);
        let mut has_stale = false;
        for (name, written) in arguments.chain(others.map(|it| (None, it))) {
            self.budget = Budget(share);
            let value = self.evaluate(written.id, &mut frame);
            let is_stale = name.is_some_and(|name| {
                planned
                    .get(name)
                    .is_some_and(|it| self.contradicts(&value, it))
                    || object.is_written && place.module == 0 && self.is_irrelevant(&value, written)
            });
            has_stale |= is_stale;
            let origins = if is_stale {
                Origins::unknown()
            } else {
                value.origins()
            };
            match syntax.expressions.is_closed(written.id) {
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

    fn read_off(
        &mut self,
        object: &Object,
        block: &Block,
        place: &Place,
        planned: &Data,
        share: usize,
    ) -> Found {
        let mut found = Found::default();
        // OpenTofu's own types have no nested blocks, and take values of any shape.
        let has_blocks = !place
            .block
            .trim_start_matches("data.")
            .starts_with("terraform_");
        for (name, listed) in &block.expressions {
            self.budget = Budget(share);
            let value = planned
                .get(name)
                .filter(|it| !has_blocks || planned::blocks_in(it) == 0);
            found
                .arguments
                .insert(name.clone(), self.listed(listed, place, value).origins());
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
            self.budget = Budget(share);
            found.own.push(self.listed(listed, place, None).origins());
        }
        found
    }

    fn list(&self, origins: &Origins) -> Data {
        origins.list(|id| Data::String(self.memo.index.instances[id].0.clone()))
    }
}
