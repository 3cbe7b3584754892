//! An expression of which only the plan's list of references is at hand.
//!
//! `[a.id, b.id]` and `var.on ? a.id : b.id` have nearly the same list, and `b[each.key].id` shows
//! only as `b`. So an instance is sure if the expression names it first and names no other, or
//! if the planned value bears it out.

use pravo_cue::Data;

use super::Resolver;
use super::index::{Key, ModuleId};
use super::origins::Origins;
use super::value::{Shape, Value};
use crate::policy::input::tofu::address::Path;
use crate::policy::input::tofu::configuration::{Listed, written};

/// The instance that an expression is evaluated for.
pub struct Place<'a> {
    pub module: ModuleId,
    pub block: &'a str,
    pub key: &'a Key,
}

impl Resolver<'_> {
    /// `planned` is the value that the plan has for the expression, if it has one.
    pub fn listed(&mut self, listed: &Listed, place: &Place, planned: Option<&Data>) -> Value {
        match listed {
            Listed::Constant(json) => Value::of_json(json),
            Listed::References(references) => self.expression(references, place, planned),
            Listed::Blocks(_) => {
                let all = listed
                    .lists()
                    .into_iter()
                    .map(|list| self.expression(list, place, None));
                Value::opaque(Value::origins_of(&Vec::from_iter(all), &mut self.budget))
            }
        }
    }

    fn expression(
        &mut self,
        references: &[String],
        place: &Place,
        planned: Option<&Data>,
    ) -> Value {
        let paths = written(references, self.plan.is_abridged);
        let uses_key = paths
            .iter()
            .any(|path| matches!(path.first().map(|it| &**it), Some("each" | "count")));
        let mut values = Vec::from_iter(
            paths
                .iter()
                .map(|path| self.reference(path, place, uses_key)),
        );
        // An instance that does not exist was passed over.
        values.retain(|value| !matches!(value, Value::Error));
        let Some(first) = values.first() else {
            return Value::plain();
        };
        let origins = Vec::from_iter(values.iter().map(Value::origins));
        let is_alone = origins
            .iter()
            .all(|it| it.is_empty() || it.sure.ids() == origins[0].sure.ids());
        // What comes first is in no branch, as in `"${a.arn}/${var.path}"`.
        if is_alone && planned.is_none_or(|it| !self.is_left_out(first, it)) {
            let all = Origins::union(&origins, &mut self.budget);
            let has_one_attribute = values[1..].iter().all(|it| it.origins().is_empty());
            return match first.attribute().filter(|_| has_one_attribute) {
                Some((_, name)) => Value::Opaque(all, Shape::Reading(name.clone())),
                None if matches!(values[..], [Value::Instance(_)]) => first.clone(),
                None => Value::opaque(all),
            };
        }
        let sure = planned.map_or(vec![false; values.len()], |it| self.borne_out(&values, it));
        let parts = origins
            .into_iter()
            .zip(sure)
            .map(|(it, is_sure)| if is_sure { it } else { it.doubted() });
        Value::opaque(Origins::union(&Vec::from_iter(parts), &mut self.budget))
    }

    /// At most one instance is sure in the result, since the expression may pick among several.
    fn reference(&mut self, path: &Path, place: &Place, uses_key: bool) -> Value {
        let value = match path.first().map(|root| &**root) {
            Some("count") => Value::plain(),
            Some("each") => self.each(path, place),
            _ => self.global(place.module, path),
        };
        let origins = value.origins();
        match &value {
            Value::Collection(all) => match &all.items[..] {
                [only @ Value::Instance(_)]
                    if !uses_key
                        || all
                            .entries()
                            .all(|(key, _)| key.text() == Some(place.key.text())) =>
                {
                    Value::opaque(only.origins())
                }
                _ => Value::opaque(origins.guessed()),
            },
            _ if origins.sure.ids().len() > 1 => Value::opaque(origins.doubted()),
            _ => value,
        }
    }

    fn each(&mut self, path: &Path, place: &Place) -> Value {
        let over = self
            .block(place.module, place.block)
            .and_then(|it| it.repetition.as_ref());
        let is_value = path.get(1).is_some_and(|it| &**it == "value");
        let whole = self.named(
            place.module,
            &format!("over {}", place.block),
            |this| match over {
                Some(Listed::References(all)) => match &written(all, this.plan.is_abridged)[..] {
                    [only] => this.global(place.module, only),
                    _ => Value::Null,
                },
                _ => Value::Null,
            },
        );
        // With `for_each = a.b` and one instance of that, there is nothing to mistake it for.
        if let Some(all) = whole.as_collection().filter(|all| all.items.len() == 1)
            && let Some(only @ Value::Instance(_)) = all.member(&place.key.text())
        {
            return match is_value {
                true => path[2..]
                    .iter()
                    .fold(only.clone(), |value, key| value.get(key)),
                false => Value::plain(),
            };
        }
        let over = self.repetition(place.module, place.block);
        Value::opaque(over.map(|it| it.origins().doubted()).unwrap_or_default())
    }
}
