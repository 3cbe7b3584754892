//! Evaluates an expression from the plan's list of its references, when there is no source.
//!
//! `[a.id, b.id]` and `var.on ? a.id : b.id` have nearly the same list, and `b[each.key].id` shows
//! only as `b`. So an instance is certain only if the expression names it first and names no other,
//! or if the planned value confirms it.

use pravo_cue::Data;

use super::Resolver;
use super::index::{InstanceKey, ModuleId};
use super::provenance::Provenance;
use super::value::{AbstractValue, OpaqueShape};
use crate::policy::input::tofu::address::ReferencePath;
use crate::policy::input::tofu::configuration::{PlanExpression, written_references};

/// The instance that an expression is evaluated for.
pub struct InstanceContext<'a> {
    pub module: ModuleId,
    pub block: &'a str,
    pub key: &'a InstanceKey,
}

impl Resolver<'_> {
    /// `planned` is the value that the plan has for the expression, if it has one.
    pub fn evaluate_listed(
        &mut self,
        listed: &PlanExpression,
        place: &InstanceContext,
        planned: Option<&Data>,
    ) -> AbstractValue {
        match listed {
            PlanExpression::Constant(json) => AbstractValue::of_json(json),
            PlanExpression::References(references) => self.expression(references, place, planned),
            PlanExpression::Blocks(_) => {
                let all = listed
                    .reference_lists()
                    .into_iter()
                    .map(|list| self.expression(list, place, None));
                AbstractValue::opaque(AbstractValue::origins_of(
                    &Vec::from_iter(all),
                    &mut self.budget,
                ))
            }
        }
    }

    fn expression(
        &mut self,
        references: &[String],
        place: &InstanceContext,
        planned: Option<&Data>,
    ) -> AbstractValue {
        let paths = written_references(references, self.plan.is_abridged);
        let uses_key = paths
            .iter()
            .any(|path| matches!(path.first().map(|it| &**it), Some("each" | "count")));
        let mut values = Vec::from_iter(
            paths
                .iter()
                .map(|path| self.reference(path, place, uses_key)),
        );
        // A reference to an instance that does not exist cannot have been used.
        values.retain(|value| !matches!(value, AbstractValue::Error));
        let Some(first) = values.first() else {
            return AbstractValue::plain();
        };
        let origins = Vec::from_iter(values.iter().map(AbstractValue::origins));
        let is_alone = origins
            .iter()
            .all(|it| it.is_empty() || it.certain.ids() == origins[0].certain.ids());
        // The first reference is in no branch of a conditional, as in `"${a.arn}/${var.path}"`.
        if is_alone && planned.is_none_or(|it| !self.is_left_out(first, it)) {
            let all = Provenance::union(&origins, &mut self.budget);
            let has_one_attribute = values[1..].iter().all(|it| it.origins().is_empty());
            return match first.attribute().filter(|_| has_one_attribute) {
                Some((_, name)) => {
                    AbstractValue::Opaque(all, OpaqueShape::OneAttribute(name.clone()))
                }
                None if matches!(values[..], [AbstractValue::Instance(_)]) => first.clone(),
                None => AbstractValue::opaque(all),
            };
        }
        let sure = planned.map_or(vec![false; values.len()], |it| {
            self.confirmed_by_value(&values, it)
        });
        let parts = origins
            .into_iter()
            .zip(sure)
            .map(|(it, is_sure)| if is_sure { it } else { it.as_mentioned() });
        AbstractValue::opaque(Provenance::union(&Vec::from_iter(parts), &mut self.budget))
    }

    /// Evaluates one reference. At most one instance is certain in the result, since the expression
    /// may pick among several.
    fn reference(
        &mut self,
        path: &ReferencePath,
        place: &InstanceContext,
        uses_key: bool,
    ) -> AbstractValue {
        let value = match path.first().map(|root| &**root) {
            Some("count") => AbstractValue::plain(),
            Some("each") => self.each(path, place),
            _ => self.global(place.module, path),
        };
        let origins = value.origins();
        match &value {
            AbstractValue::Collection(all) => match &all.items[..] {
                [only @ AbstractValue::Instance(_)]
                    if !uses_key
                        || all
                            .entries()
                            .all(|(key, _)| key.text() == Some(place.key.text())) =>
                {
                    AbstractValue::opaque(only.origins())
                }
                _ => AbstractValue::opaque(origins.as_unknown()),
            },
            _ if origins.certain.ids().len() > 1 => AbstractValue::opaque(origins.as_mentioned()),
            _ => value,
        }
    }

    fn each(&mut self, path: &ReferencePath, place: &InstanceContext) -> AbstractValue {
        let over = self
            .block(place.module, place.block)
            .and_then(|it| it.repetition.as_ref());
        let is_value = path.get(1).is_some_and(|it| &**it == "value");
        let whole = self.memoized(
            place.module,
            &format!("over {}", place.block),
            |this| match over {
                Some(PlanExpression::References(all)) => {
                    match &written_references(all, this.plan.is_abridged)[..] {
                        [only] => this.global(place.module, only),
                        _ => AbstractValue::Null,
                    }
                }
                _ => AbstractValue::Null,
            },
        );
        // If `for_each = a.b` has a single instance, `each` can only mean that one.
        if let Some(all) = whole.as_collection().filter(|all| all.items.len() == 1)
            && let Some(only @ AbstractValue::Instance(_)) = all.member(&place.key.text())
        {
            return match is_value {
                true => path[2..]
                    .iter()
                    .fold(only.clone(), |value, key| value.get(key)),
                false => AbstractValue::plain(),
            };
        }
        let over = self.repetition(place.module, place.block);
        AbstractValue::opaque(
            over.map(|it| it.origins().as_mentioned())
                .unwrap_or_default(),
        )
    }
}
