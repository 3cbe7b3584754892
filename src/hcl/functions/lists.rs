//! Functions of lists and tuples.

use super::Function;
use super::call::*;
use crate::hcl::value::equality::equals;
use crate::hcl::value::{Error, Type, Value, convert, set, uniform, unify};

const SEQUENCE: Parameter = ANY.or_unknown().with_marked_parts();
const POSITION: Parameter = NUMBER.or_unknown();
const BOOLS: &[Parameter] = &[Parameter::of(|| Type::List(Type::Bool.into()))];

pub const FUNCTIONS: &[Function] = &[
    function("alltrue", BOOLS, all_true).returning(boolean),
    function("anytrue", BOOLS, any_true).returning(boolean),
    function(
        "chunklist",
        &[LIST.or_unknown().with_marked_parts(), POSITION],
        chunks,
    )
    .selecting_arguments(),
    function("compact", &[STRINGS], compact)
        .returning(strings)
        .selecting_arguments(),
    function("concat", &[SEQUENCE], concat)
        .variadic(SEQUENCE)
        .selecting_arguments(),
    function("contains", &[ANY, ANY], contains).returning(boolean),
    function("distinct", &[LIST.or_unknown()], distinct).selecting_arguments(),
    function("element", &[SEQUENCE, POSITION], element)
        .selecting_arguments()
        .nullable(),
    function("flatten", &[ANY.with_marked_parts()], flatten).selecting_arguments(),
    function("index", &[ANY, ANY], index).returning(number),
    function("matchkeys", &[LIST.or_unknown(); 3], match_keys).selecting_arguments(),
    function("one", &[ANY.or_unknown()], one)
        .selecting_arguments()
        .nullable(),
    function("reverse", &[SEQUENCE], reverse).selecting_arguments(),
    function("slice", &[SEQUENCE, POSITION, POSITION], slice).selecting_arguments(),
    function("sort", &[STRINGS], sort)
        .returning(strings)
        .selecting_arguments(),
];

/// A list with the element type of `like` if that is a list or a set, and otherwise a tuple.
fn sequence(like: &Value, elements: impl IntoIterator<Item = Value>) -> Value {
    match CollectionKind::of(like) {
        CollectionKind::List(element) | CollectionKind::Set(element) => {
            Value::list(element.clone(), elements)
        }
        _ => Value::tuple(elements),
    }
}

fn require_indexed(call: &Call, index: usize) -> CallResult<()> {
    match CollectionKind::of(call.value(index)) {
        CollectionKind::List(_) | CollectionKind::Tuple => Ok(()),
        _ => Err(call.wrong_type(index, "a list or a tuple")),
    }
}

fn require_sequence(call: &Call) -> CallResult<()> {
    match CollectionKind::of(call.value(0)).is_sequence() {
        true => Ok(()),
        false => Err(call.wrong_type(0, "a list, a set or a tuple")),
    }
}

fn all_true(call: &mut Call) -> CallResult {
    Ok(
        match call.elements(0).iter().find(|v| v.as_bool() != Some(true)) {
            Some(value) if !value.is_known() => Value::unknown(Type::Bool),
            other => Value::bool(other.is_none()),
        },
    )
}

fn any_true(call: &mut Call) -> CallResult {
    let answers = call.elements(0).iter();
    Ok(any(
        answers.map(|v| v.is_known().then(|| v.as_bool() == Some(true)))
    ))
}

/// Three-valued "or", in which `None` stands for an unknown.
fn any(answers: impl Iterator<Item = Option<bool>>) -> Value {
    let mut result = Value::bool(false);
    for answer in answers {
        match answer {
            Some(true) => return Value::bool(true),
            Some(false) => {}
            None => result = Value::unknown(Type::Bool),
        }
    }
    result
}

fn contains(call: &mut Call) -> CallResult {
    require_sequence(call)?;
    Ok(any(call
        .elements(0)
        .iter()
        .map(|each| equals(each, call.value(1)))))
}

fn index(call: &mut Call) -> CallResult {
    require_indexed(call, 0)?;
    let answers = call
        .elements(0)
        .iter()
        .map(|each| equals(each, call.value(1)));
    match answers.zip(0..).find(|(answer, _)| *answer != Some(false)) {
        Some((Some(_), position)) => Ok(Value::int(position)),
        Some((None, _)) => Ok(Value::unknown(Type::Number)),
        None => Err(Error::invalid("the value is not in the list")),
    }
}

fn chunks(call: &mut Call) -> CallResult {
    let list = call.value(0);
    if !call.is_known() {
        return Ok(Value::unknown(Type::List(list.ty().into())));
    }
    let size = Some(call.count(1)?).filter(|size| *size > 0);
    let chunks = call.elements(0).chunks(size.unwrap_or(usize::MAX));
    Ok(Value::list(
        list.ty(),
        chunks.map(|chunk| sequence(list, chunk.to_vec())),
    ))
}

fn compact(call: &mut Call) -> CallResult {
    if !call.is_wholly_known() {
        return Ok(Value::unknown(strings()));
    }
    let is_set = |value: &&Value| value.as_str().is_some_and(|text| !text.is_empty());
    Ok(sequence(
        call.value(0),
        call.elements(0).iter().filter(is_set).cloned(),
    ))
}

fn concat(call: &mut Call) -> CallResult {
    (0..call.arguments.len()).try_for_each(|index| require_indexed(call, index))?;
    check_elements(call.arguments.iter().flat_map(Value::length).sum())?;
    let are_lists = (call.arguments.iter())
        .all(|value| matches!(CollectionKind::of(value), CollectionKind::List(_)));
    let types = are_lists.then(|| call.arguments.iter().map(Value::ty).collect::<Vec<_>>());
    let Some(ty) = types.and_then(|types| unify(&types)) else {
        let parts: Vec<Value> = call.arguments.iter().map(expand_unknown).collect();
        if !parts.iter().all(Value::is_known) {
            return Ok(Value::unknown(Type::Dynamic));
        }
        let joined = Value::tuple(parts.iter().flat_map(Value::children).cloned());
        return Ok(unknown_unless(joined, call.is_known()));
    };
    if !call.is_known() {
        return Ok(Value::unknown(ty));
    }
    let lists = call.arguments.iter().map(|list| convert(list, &ty));
    let lists = lists.collect::<CallResult<Vec<_>>>()?;
    let elements = lists.iter().flat_map(Value::children).cloned();
    match ty {
        Type::List(element) if !element.has_dynamic() => Ok(Value::list(*element, elements)),
        Type::List(element) if *element == Type::Dynamic => {
            let (element, elements) = uniform(elements.collect())?;
            Ok(Value::list(element, elements))
        }
        _ => convert(&Value::tuple(elements), &ty),
    }
}

fn distinct(call: &mut Call) -> CallResult {
    if !call.is_wholly_known() {
        return Ok(Value::unknown(call.value(0).ty()));
    }
    let elements = call.elements(0);
    let mut kept = set::distinct(elements);
    kept.sort_unstable();
    Ok(sequence(
        call.value(0),
        kept.iter().map(|at| elements[*at].clone()),
    ))
}

fn element(call: &mut Call) -> CallResult {
    require_indexed(call, 0)?;
    let list = expand_unknown(call.value(0));
    let Some(elements) = list.elements().filter(|_| call.value(1).is_known()) else {
        return Ok(Value::unknown(match CollectionKind::of(&list) {
            CollectionKind::List(element) => element.clone(),
            _ => Type::Dynamic,
        }));
    };
    match call.int(1)?.checked_rem_euclid(elements.len() as i64) {
        Some(position) => Ok(elements[position as usize].clone()),
        None => Err(call.invalid_argument(0, "it has no elements")),
    }
}

fn flatten(call: &mut Call) -> CallResult {
    require_sequence(call)?;
    let (mut flat, mut pending) = (Vec::new(), vec![call.value(0)]);
    let (mut is_known, mut sensitive, mut visited) = (true, false, 0);
    while let Some(value) = pending.pop() {
        visited += 1;
        check_elements(visited)?;
        if value.is_null() || !CollectionKind::of(value).is_sequence() {
            is_known &= value.is_null() || !value.is_untyped();
            flat.push(value.clone());
            continue;
        }
        is_known &= value.length().is_some();
        sensitive |= value.marks.sensitive;
        pending.extend(value.elements().unwrap_or_default().iter().rev());
    }
    let result = match is_known {
        true => Value::tuple(flat),
        false => Value::unknown(Type::Dynamic),
    };
    Ok(result.sensitive_if(sensitive))
}

fn match_keys(call: &mut Call) -> CallResult {
    let values = call.value(0);
    let ty = unify(&[call.value(1).ty(), call.value(2).ty()])
        .ok_or_else(|| Error::invalid("the keys and those sought must have the same type"))?;
    if call.is_known() && values.length() != call.value(1).length() {
        return Err(Error::invalid("there must be as many keys as values"));
    }
    if !call.is_known() || (!call.is_wholly_known() && !call.elements(2).is_empty()) {
        return Ok(Value::unknown(values.ty()));
    }
    let (keys, sought) = (convert(call.value(1), &ty)?, convert(call.value(2), &ty)?);
    let sought = set::Index::of(sought.elements().unwrap_or_default());
    let pairs = values.children().zip(keys.children());
    let found = pairs.filter(|(_, key)| sought.contains(key));
    Ok(sequence(values, found.map(|(value, _)| value.clone())))
}

fn one(call: &mut Call) -> CallResult {
    require_sequence(call)?;
    let list = expand_unknown(call.value(0));
    let element = || match CollectionKind::of(&list) {
        CollectionKind::List(element) | CollectionKind::Set(element) => element.clone(),
        _ => Type::Dynamic,
    };
    match (list.length(), list.children().next()) {
        (None, _) => Ok(Value::unknown(element())),
        (_, None) => Ok(Value::null(element())),
        (Some(1), Some(only)) => Ok(only.clone()),
        _ => Err(call.invalid_argument(0, "it must have no element or one")),
    }
}

fn reverse(call: &mut Call) -> CallResult {
    require_sequence(call)?;
    let list = expand_unknown(call.value(0));
    let elements = list.elements().unwrap_or_default().iter().rev().cloned();
    // A set with unknowns in it does not have its final order yet.
    let is_ordered = call.is_known() && list.length().is_some();
    Ok(unknown_unless(sequence(&list, elements), is_ordered))
}

fn slice(call: &mut Call) -> CallResult {
    require_indexed(call, 0)?;
    let list = expand_unknown(call.value(0));
    let has_bounds = call.value(1).is_known() && call.value(2).is_known();
    let Some(elements) = list.elements().filter(|_| has_bounds) else {
        return Ok(Value::unknown(match CollectionKind::of(&list) {
            CollectionKind::List(_) => list.ty(),
            _ => Type::Dynamic,
        }));
    };
    let (start, end, length) = (call.count(1)?, call.count(2)?, elements.len());
    let part = (elements.get(start..end)).ok_or_else(|| {
        Error::Invalid(format!("{start} to {end} is no range of {length} elements"))
    })?;
    Ok(unknown_unless(
        sequence(&list, part.to_vec()),
        call.is_known(),
    ))
}

fn sort(call: &mut Call) -> CallResult {
    let mut elements = call.elements(0).to_vec();
    if call.is_wholly_known() {
        call.texts(0)?;
        elements.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    } else {
        elements.fill(Value::unknown(Type::String));
    }
    Ok(Value::list(Type::String, elements))
}
