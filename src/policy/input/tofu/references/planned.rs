//! Uses the planned values to confirm or rule out references.

use std::sync::Arc;

use pravo_cue::Data;
use pravo_cue::encoding::json::Selection;

use super::Resolver;
use super::provenance::InstanceId;
use super::value::AbstractValue;
use crate::policy::input::tofu::configuration::{Body, PlanExpression};

/// Maps that providers fill in. In a plan they look like single nested blocks.
const LABELS: [&str; 6] = [
    "tags",
    "tags_all",
    "labels",
    "effective_labels",
    "terraform_labels",
    "effective_annotations",
];

impl Resolver<'_> {
    /// The planned value of one attribute of an instance, or of all of them.
    fn planned(&mut self, id: InstanceId, name: Option<&Arc<str>>) -> Option<Data> {
        let (plan, memo) = (self.plan, &mut *self.memo);
        let known = memo.planned.entry((id, name.cloned())).or_insert_with(|| {
            let sides = &plan.objects[memo.index.instances[id].1].sides;
            let mut wanted = Selection::default();
            wanted.add(&[name.cloned()], Selection::All);
            let all = sides.revealed_after(&mut memo.reader, &wanted)?;
            name.map_or(Some(&all), |name| all.get(name)).cloned()
        });
        known.clone()
    }

    pub fn planned_attribute(&mut self, id: InstanceId, name: &Arc<str>) -> Option<Data> {
        self.planned(id, Some(name))
    }

    /// For each reference of an expression, whether the expression's planned value must hold it.
    pub fn confirmed_by_value(
        &mut self,
        references: &[AbstractValue],
        planned: &Data,
    ) -> Vec<bool> {
        let leaves = leaves(planned);
        if !self
            .budget
            .spend(references.len() * (leaves.len() + references.len()))
        {
            return vec![false; references.len()];
        }
        let values = Vec::from_iter(references.iter().map(|it| {
            let (id, name) = it.attribute()?;
            Some((id, self.planned_attribute(id, name)?))
        }));
        let is_unknown = |it: &Data| matches!(it, Data::Unknown(_));
        let unknowns = values
            .iter()
            .flatten()
            .filter(|(_, it)| is_unknown(it))
            .count();
        let others = Vec::from_iter(
            references
                .iter()
                .zip(&values)
                .filter(|(_, it)| it.is_none()),
        );
        // Unknown references are confirmed by a list or a map that has one unknown for each. An
        // attribute that is unknown as a whole may be a choice among them, or be computed by the
        // provider. Any other reference, such as a variable, may drive a loop.
        let has_each_unknown = !is_unknown(planned)
            && unknowns == leaves.iter().filter(|it| is_unknown(it)).count()
            && others
                .iter()
                .all(|(it, _)| unknowns == 1 && it.origins().is_empty());
        let is_held = |(id, value): &(InstanceId, Data)| match value {
            Data::Unknown(_) => has_each_unknown,
            Data::String(text) => {
                let is_shared = values
                    .iter()
                    .flatten()
                    .any(|(other, same)| other != id && same == value);
                !is_shared
                    && leaves
                        .iter()
                        .filter_map(|it| it.as_str())
                        .any(|it| has_word(it, text))
            }
            _ => false,
        };
        values
            .iter()
            .map(|it| it.as_ref().is_some_and(is_held))
            .collect()
    }

    /// Whether a planned value shows no sign of a reference that would have left one.
    pub fn is_left_out(&mut self, reference: &AbstractValue, planned: &Data) -> bool {
        let ours = leaves(planned);
        let &[id] = reference.origins().certain.ids() else {
            return false;
        };
        if ours.iter().any(|it| matches!(it, Data::Unknown(_))) {
            return false;
        }
        let holds = |theirs: &Data| match theirs {
            Data::String(text) => {
                !text.is_empty()
                    && ours
                        .iter()
                        .filter_map(|it| it.as_str())
                        .any(|it| it.contains(&**text))
            }
            Data::Null => false,
            other => ours.contains(&other),
        };
        let name = reference.attribute().map(|(_, name)| name);
        match (name.map(|it| &**it), self.planned(id, name)) {
            (_, Some(Data::Unknown(_))) => true,
            // Other attributes, such as an address range, are often inputs to a computation, and
            // are not copied as they are.
            (None | Some("id" | "arn"), Some(theirs)) => !leaves(&theirs).into_iter().any(holds),
            _ => false,
        }
    }

    /// Whether the source sets an attribute to another's value, and the plan has something else.
    pub fn contradicts(&mut self, value: &AbstractValue, planned: &Data) -> bool {
        let AbstractValue::Attribute(id, name) = value else {
            return false;
        };
        match (self.planned_attribute(*id, name), planned) {
            (Some(Data::String(theirs)), Data::String(ours)) => !theirs.eq_ignore_ascii_case(ours),
            (Some(Data::String(_)), Data::Unknown(_))
            | (Some(Data::Unknown(_)), Data::String(_)) => true,
            _ => false,
        }
    }
}

fn leaves(value: &Data) -> Vec<&Data> {
    match value {
        Data::List(items) => items.iter().flat_map(leaves).collect(),
        Data::Struct(members) => members.iter().flat_map(|(_, it)| leaves(it)).collect(),
        leaf => vec![leaf],
    }
}

/// `logs` is in `logs/*`, and is not in `logs-2`.
fn has_word(text: &str, word: &str) -> bool {
    let joins = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let mut found = text.match_indices(word);
    !word.is_empty()
        && found.any(|(at, _)| {
            !text[..at].ends_with(joins) && !text[at + word.len()..].starts_with(joins)
        })
}

/// The number of objects in what may be a list of nested blocks.
pub fn blocks_in(value: &Data) -> usize {
    let items = value.as_list().unwrap_or_default();
    items
        .iter()
        .filter(|item| item.as_struct().is_some())
        .count()
}

/// Whether a planned attribute may come from a dynamic block, which a plan's configuration leaves
/// out. It does if it has the look of blocks and no expression accounts for it.
///
/// `shape` is `Sides::shape_after` at that attribute, and `None` if the plan has none.
pub fn may_be_dynamic(
    name: &str,
    value: &Data,
    shape: Option<&Data>,
    listed: Option<&PlanExpression>,
) -> bool {
    let inside = |block: &Data, shape: Option<&Data>, body: &Body| {
        let mut members = block.as_struct().unwrap_or_default().iter();
        members.any(|(name, it)| {
            may_be_dynamic(name, it, member_shape(shape, name), body.get(&**name))
        })
    };
    match (listed, value) {
        // Some providers accept an attribute written as blocks, and the plan lists the static
        // blocks as one constant.
        (Some(PlanExpression::Constant(json)), _) => json
            .as_array()
            .is_some_and(|all| matches!(value, Data::Unknown(_)) || blocks_in(value) > all.len()),
        (Some(PlanExpression::References(_)), _) => blocks_in(value) > 1,
        (Some(PlanExpression::Blocks(bodies)), Data::List(blocks)) => {
            let shape_at = |at| {
                shape.map(|it| {
                    it.as_list()
                        .and_then(|all| all.get(at))
                        .unwrap_or(&Data::Null)
                })
            };
            // The blocks may be a set, which is reordered, so any body may belong to any block.
            blocks.len() > bodies.len()
                || (blocks.iter().enumerate())
                    .any(|(at, block)| bodies.iter().any(|body| inside(block, shape_at(at), body)))
        }
        (Some(PlanExpression::Blocks(_)), Data::Unknown(_)) => true,
        (Some(PlanExpression::Blocks(bodies)), _) => {
            bodies.iter().any(|body| inside(value, shape, body))
        }
        (None, _)
            if LABELS.contains(&name)
                && value.as_list().is_none()
                && shape.and_then(Data::as_list).is_none() =>
        {
            false
        }
        (None, Data::Unknown(_)) => match shape {
            Some(shape) => matches!(shape, Data::List(_) | Data::Struct(_)),
            None => !matches!(name, "id" | "arn"),
        },
        (None, Data::Struct(members)) => !members.is_empty(),
        (None, _) => blocks_in(value) > 0,
    }
}

pub fn member_shape<'a>(shape: Option<&'a Data>, name: &str) -> Option<&'a Data> {
    shape.map(|shape| shape.get(name).unwrap_or(&Data::Null))
}
