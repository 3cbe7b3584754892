//! The proposed new state: the configuration, plus what the provider computed last time.
//!
//! Sending the bare configuration would make every computed attribute look changed.

use std::collections::BTreeMap;

use super::retype::declare_part;
use super::{
    IgnoredChanges, MarkedValue, TypeRetention, TypeSource, ValueWithTypes, carry_marks, field,
    fit, map_fields, map_objects, rewrite,
};
use crate::model::{AttrPath, Block, DeclaredTypes, NestedBlock, Nesting, Schema, Type, Value};
use crate::providers::Error;

/// A resource's configuration, with what is needed to turn it into a proposed state.
pub struct DesiredState<'a> {
    pub config: &'a Value,
    /// The types that are known for parts of `config`, such as its unknowns.
    pub part_types: Vec<(AttrPath, Type)>,
    pub ignored: IgnoredChanges<'a>,
}

impl DesiredState<'_> {
    /// Assumes that the untyped unknowns in dynamic parts are strings, and returns whether there
    /// were any. CUE cannot tell the type of a key of an unknown map, and a provider may insist on
    /// one. A wrong guess does no harm: the apply plans again with the real value.
    pub fn guess_unknowns(&mut self, ty: &Type) -> bool {
        let (mut paths, mut declared) = (self.config.unknown_paths(), BTreeMap::new());
        paths.retain(|path| {
            self.part_types.iter().all(|(typed, _)| typed != path)
                && declare_part(&mut declared, self.config, ty, path, &Type::String).is_some()
        });
        let found = !paths.is_empty();
        (self.part_types).extend(paths.into_iter().map(|path| (path, Type::String)));
        found
    }

    /// Returns the configuration with `ignore_changes` applied, and the proposed new state.
    pub fn config_and_proposal(
        &self,
        schema: &Schema,
        prior: &Value,
        types: &DeclaredTypes,
    ) -> (ValueWithTypes, ValueWithTypes) {
        let ty = schema.ty();
        let typed = |value: Value, is_kept: &dyn Fn(&AttrPath) -> bool| {
            let mut kept = DeclaredTypes::default();
            if !types.is_empty() {
                kept =
                    TypeSource::new(prior, ty, types).retype(&value, ty, TypeRetention::Unchanged);
            }
            let kept = kept.entries().into_iter().filter(|(path, _)| is_kept(path));
            let mut declared = kept.map(|(path, ty)| (path, ty.clone())).collect();
            for (path, own) in &self.part_types {
                declare_part(&mut declared, &value, ty, path, own);
            }
            let types = declared.into_iter().collect();
            ValueWithTypes { value, types }
        };
        let config = self.ignored.in_config(prior, self.config);
        let proposed = propose(&schema.block, prior, &config);
        // Only ignored values, which come from the prior state, keep the provider's types.
        let config = typed(config, &|path| self.ignored.touches(path));
        (config, typed(proposed, &|_| true))
    }
}

fn propose(block: &Block, prior: &Value, config: &Value) -> Value {
    map_fields(config, |name, configured| {
        let (before, nested) = (field(prior, name), block.nested(name));
        match block.attributes.get(name) {
            Some(attribute) if attribute.computed && configured.is_null() => {
                let was_removed = attribute.optional
                    && nested.is_some_and(|nested| was_configured(nested, before));
                if was_removed {
                    Value::Null
                } else {
                    before.clone()
                }
            }
            _ => match nested {
                Some(nested) => propose_nested(nested, before, configured),
                None => configured.clone(),
            },
        }
    })
}

fn propose_nested(nested: &NestedBlock, prior: &Value, config: &Value) -> Value {
    let block = &nested.block;
    match nested.nesting {
        Nesting::Single | Nesting::Group => propose(block, prior, config),
        Nesting::List | Nesting::Map => config.map_children(|step, object| {
            propose(block, prior.step(&step).unwrap_or(&Value::Null), object)
        }),
        Nesting::Set => {
            let mut unused: Vec<&Value> = prior.as_list().into_iter().flatten().collect();
            map_objects(nested, config, |object| {
                match unused
                    .iter()
                    .position(|before| could_come_from(block, before, object))
                {
                    Some(index) => propose(block, unused.remove(index), object),
                    None => object.clone(),
                }
            })
        }
    }
}

/// Whether `prior` holds a value that only a configuration can have put there.
fn was_configured(nested: &NestedBlock, prior: &Value) -> bool {
    let objects = nested.elements(prior, AttrPath::default());
    objects.into_iter().any(|(_, object)| {
        nested.block.attributes.iter().any(|(name, attribute)| {
            let value = field(object, name);
            let inside = || {
                attribute
                    .nested()
                    .is_some_and(|inner| was_configured(inner, value))
            };
            !value.is_null() && (!attribute.computed || inside())
        })
    })
}

/// Whether `prior` differs from `config` only where the provider was left to choose.
fn could_come_from(block: &Block, prior: &Value, config: &Value) -> bool {
    let (Some(_), Some(fields)) = (prior.as_map(), config.as_map()) else {
        return prior == config;
    };
    fields.iter().all(|(name, configured)| {
        let before = field(prior, name);
        let computed = || block.attributes.get(name).is_some_and(|a| a.computed);
        let matches_inside = |nested: &NestedBlock| match nested.nesting {
            Nesting::Single | Nesting::Group => could_come_from(&nested.block, before, configured),
            Nesting::Set => false,
            Nesting::List | Nesting::Map => {
                configured.pair_with(before).is_some_and(|mut pairs| {
                    pairs.all(|(_, c, p)| could_come_from(&nested.block, p, c))
                })
            }
        };
        before == configured
            || (configured.is_null() && computed())
            || block.nested(name).is_some_and(matches_inside)
    })
}

/// What is known of a data source or an ephemeral resource that must wait for the apply.
pub fn deferred_read(block: &Block, config: &MarkedValue) -> Result<MarkedValue, Error> {
    let config = fit(block, config)?;
    let value = rewrite(block, &config.value, &|attribute, configured| {
        (attribute.computed && configured.is_null()).then_some(Value::Unknown)
    });
    let sensitive = carry_marks(block, &config, &value);
    Ok(MarkedValue { value, sensitive })
}
