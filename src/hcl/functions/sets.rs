//! Functions of sets.

use super::Function;
use super::call::*;
use crate::hcl::value::types::{common, member_types};
use crate::hcl::value::{Error, Type, Value, convert, set, uniform};

const SET: Parameter = Parameter::of(|| Type::Set(Type::Dynamic.into())).or_unknown();
const FACTOR: Parameter = ANY.or_unknown().with_marked_parts();

pub const FUNCTIONS: &[Function] = &[
    function("setunion", &[SET], union)
        .variadic(SET)
        .selecting_arguments(),
    function("setintersection", &[SET], |call| filter(call, true))
        .variadic(SET)
        .selecting_arguments(),
    function("setsubtract", &[SET, SET], |call| filter(call, false)).selecting_arguments(),
    function("setproduct", &[FACTOR, FACTOR], product)
        .variadic(FACTOR)
        .selecting_arguments(),
];

/// Converts the arguments to sets of one element type, and returns that type too. An empty set of
/// `any` does not affect the type.
fn unified(call: &Call) -> CallResult<(Type, Vec<Value>)> {
    let elements = call
        .arguments
        .iter()
        .filter_map(|set| match CollectionKind::of(set) {
            CollectionKind::Set(element)
                if *element != Type::Dynamic || set.length() != Some(0) =>
            {
                Some(element)
            }
            _ => None,
        });
    let element = match &elements.collect::<Vec<_>>()[..] {
        [] => Type::Dynamic,
        all => {
            common(all).ok_or_else(|| Error::invalid("the sets must have elements of one type"))?
        }
    };
    let ty = Type::Set(element.clone().into());
    let sets = call.arguments.iter().map(|set| convert(set, &ty));
    let sets = sets.collect::<CallResult<Vec<_>>>()?;
    if !element.has_dynamic() || !call.is_known() {
        return Ok((element, sets));
    }
    match uniform(sets)? {
        (Type::Set(element), sets) => Ok((*element, sets)),
        (_, sets) => Ok((element, sets)),
    }
}

fn union(call: &mut Call) -> CallResult {
    let (element, sets) = unified(call)?;
    check_elements(sets.iter().flat_map(Value::length).sum())?;
    let all = Value::set(element, sets.iter().flat_map(Value::children).cloned());
    Ok(unknown_unless(all, call.is_known()))
}

/// The elements of the first set that are in all the others, or in none.
fn filter(call: &Call, is_wanted_in_others: bool) -> CallResult {
    let (element, sets) = unified(call)?;
    let others = sets[1..].iter().flat_map(Value::elements);
    let others: Vec<_> = others.map(set::Index::of).collect();
    let kept = (sets[0].children()).filter(|value| {
        others
            .iter()
            .all(|other| other.contains(value) == is_wanted_in_others)
    });
    Ok(unknown_unless(
        Value::set(element, kept.cloned()),
        call.is_wholly_known(),
    ))
}

fn product(call: &mut Call) -> CallResult {
    let mut types = Vec::new();
    for (index, factor) in call.arguments.iter().enumerate() {
        if !CollectionKind::of(factor).is_sequence() {
            return Err(call.wrong_type(index, "a list or a set"));
        }
        types.push(match &member_types(&factor.ty())[..] {
            [] => Type::Dynamic,
            all => common(all).ok_or_else(|| {
                call.invalid_argument(index, "all elements must have the same type")
            })?,
        });
    }
    let is_set = (call.arguments.iter())
        .any(|factor| matches!(CollectionKind::of(factor), CollectionKind::Set(_)));
    let collection = |element, rows: Vec<Value>| match is_set {
        true => Value::set(element, rows),
        false => Value::list(element, rows),
    };
    let lengths: Option<Vec<usize>> = call.arguments.iter().map(Value::length).collect();
    let total = match lengths {
        Some(lengths) => lengths.into_iter().fold(1, usize::saturating_mul),
        None => {
            return Ok(unknown_unless(
                collection(Type::Tuple(types), Vec::new()),
                false,
            ));
        }
    };
    if total == 0 {
        return Ok(collection(Type::Tuple(types), Vec::new()));
    }
    check_elements(total.saturating_mul(types.len()))?;
    let factors = call.arguments.iter().zip(&types);
    let factors = factors.map(|(all, ty)| all.children().map(|each| convert(each, ty)).collect());
    let factors: Vec<Vec<Value>> = factors.collect::<CallResult<_>>()?;
    let row = |number: usize| {
        let mut stride = total;
        Value::tuple(factors.iter().map(|factor| {
            stride /= factor.len();
            factor[number / stride % factor.len()].clone()
        }))
    };
    let (element, rows) = uniform((0..total).map(row).collect())?;
    Ok(collection(element, rows))
}
