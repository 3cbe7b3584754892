//! HCL's operators. Each converts its operands, and gives an unknown if it needs one's value.

use std::cmp::Ordering;

use super::equality::{equals, same_type};
use super::{Content, Error, Real, Type, Value, convert, number_text, type_name, uniform, unify};

type ValueResult = Result<Value, Error>;

fn operand(value: &Value, ty: &Type, which: &str) -> ValueResult {
    match value.is_null() {
        true => Err(Error::Invalid(format!("{which} is null"))),
        false => convert(value, ty).map_err(|error| error.within(which)),
    }
}

fn on_numbers(
    (a, b): (&Value, &Value),
    result: Type,
    operation: impl FnOnce(&Real, &Real) -> ValueResult,
) -> ValueResult {
    let a = operand(a, &Type::Number, "the left operand")?;
    let b = operand(b, &Type::Number, "the right operand")?;
    let value = match a.as_real().zip(b.as_real()) {
        Some((a, b)) => operation(&a, &b)?,
        None => Value::unknown(result).not_null(),
    };
    Ok(value.sensitive_if(a.marks.sensitive || b.marks.sensitive))
}

/// Decides a comparison with an unknown number from its bounds, if every possible value gives the
/// same answer.
pub fn by_bounds(a: &Value, b: &Value, test: impl Fn(Ordering) -> bool) -> Option<bool> {
    if a.is_known() && b.is_known() {
        return None;
    }
    let possible = a.bounds()?.orders(&b.bounds()?);
    let all = [Ordering::Less, Ordering::Equal, Ordering::Greater];
    let mut answers = all.into_iter().filter(|it| possible.contains(it)).map(test);
    let first = answers.next()?;
    answers.all(|it| it == first).then_some(first)
}

macro_rules! arithmetic {
    ($($name:ident),*) => {$(
        pub fn $name(a: &Value, b: &Value) -> ValueResult {
            on_numbers((a, b), Type::Number, |a, b| a.$name(b).map(Value::from))
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident = $test:ident),*) => {$(
        pub fn $name(a: &Value, b: &Value) -> ValueResult {
            if let Some(answer) = by_bounds(a, b, Ordering::$test) {
                return Ok(Value::bool(answer).sensitive_if(a.marks.sensitive || b.marks.sensitive));
            }
            on_numbers((a, b), Type::Bool, |a, b| {
                let holds = |order| Ordering::$test(order);
                Ok(Value::bool(holds(a.order(b)) || holds(a.number.cmp(&b.number))))
            })
        }
    )*};
}

arithmetic!(add, subtract, multiply, divide, modulo);
comparisons!(
    less = is_lt,
    less_or_equal = is_le,
    greater = is_gt,
    greater_or_equal = is_ge
);

pub fn negate(value: &Value) -> ValueResult {
    let value = operand(value, &Type::Number, "the operand")?;
    let negated = value.as_real().map(|real| real.negate().into());
    Ok(
        (negated.unwrap_or_else(|| Value::unknown(Type::Number).not_null()))
            .sensitive_if(value.marks.sensitive),
    )
}

fn truth(known: Option<bool>) -> Value {
    known.map_or_else(|| Value::unknown(Type::Bool).not_null(), Value::bool)
}

pub fn equal(a: &Value, b: &Value) -> ValueResult {
    Ok(truth(equals(a, b)).sensitive_if(a.has_sensitive() || b.has_sensitive()))
}

pub fn not(value: &Value) -> ValueResult {
    let value = operand(value, &Type::Bool, "the operand")?;
    Ok(truth(value.as_bool().map(|value| !value)).sensitive_if(value.marks.sensitive))
}

pub fn and(a: ValueResult, b: ValueResult) -> ValueResult {
    logic(a, b, false)
}

pub fn or(a: ValueResult, b: ValueResult) -> ValueResult {
    logic(a, b, true)
}

/// `&&` and `||`. An operand that equals `decisive` is the result, on either side, and an error in
/// the other is then ignored. An unknown on the left may still turn out decisive, so it too hides
/// an error on the right. A null counts as false wherever that decides the result.
fn logic(a: ValueResult, b: ValueResult, decisive: bool) -> ValueResult {
    let as_bool = |side: ValueResult, which| match side {
        Ok(value) => match convert(&value, &Type::Bool) {
            Ok(value) => Ok(Ok(value)),
            Err(error) => Err(error.within(which)),
        },
        failed => Ok(failed),
    };
    let a = as_bool(a, "the left operand")?;
    let b = as_bool(b, "the right operand")?;
    let sensitive = a.iter().chain(&b).any(|value| value.marks.sensitive);
    let known = |side: &ValueResult| {
        let value = side.as_ref().ok().filter(|value| value.is_known());
        value.map(|value| value.as_bool() == Some(true))
    };
    let result = match (known(&a), known(&b)) {
        (left, right) if left == Some(decisive) || right == Some(decisive) => Some(decisive),
        (None, _) => a.map(|_| None)?,
        (_, None) => b.map(|_| None)?,
        _ => {
            operand(&a?, &Type::Bool, "the left operand")?;
            operand(&b?, &Type::Bool, "the right operand")?;
            Some(!decisive)
        }
    };
    Ok(truth(result).sensitive_if(sensitive))
}

/// The chosen result, in the type that both results have in common.
pub fn conditional(condition: &Value, then: &Value, otherwise: &Value) -> ValueResult {
    let condition = operand(condition, &Type::Bool, "the condition")?;
    let sensitive = condition.marks.sensitive || then.marks.sensitive || otherwise.marks.sensitive;
    let Some(choice) = condition.as_bool() else {
        return Ok(either(then, otherwise)?.sensitive_if(sensitive));
    };
    let (chosen, other) = match choice {
        true => (then, otherwise),
        false => (otherwise, then),
    };
    let result = match result_type(chosen, other)? {
        Some(ty) => convert(chosen, &ty).map_err(|e| e.within(format!("the {choice} result")))?,
        None => chosen.clone(),
    };
    Ok(result.sensitive_if(sensitive))
}

/// The result of a conditional whose condition is unknown. As in OpenTofu, it keeps a number or a
/// length on which both branches agree, since a `count` may depend on that.
fn either(a: &Value, b: &Value) -> ValueResult {
    let is_alike = same_type(a, b);
    let ty = match (result_type(a, b)?, result_type(b, a)?) {
        (Some(ty), _) | (_, Some(ty)) => ty,
        _ if is_alike => a.ty(),
        _ => Type::Dynamic,
    };
    let length = a.length().filter(|_| is_alike && a.length() == b.length());
    Ok(match (&ty, length) {
        _ if a.is_null() && b.is_null() => Value::null(ty),
        _ if a.may_be_null() || b.may_be_null() => Value::unknown(ty),
        (Type::Number, _) if equals(a, b) == Some(true) => a.content.clone().into(),
        (Type::List(_) | Type::Set(_) | Type::Map(_), Some(0)) => a.content.clone().into(),
        (Type::List(element), Some(length)) => {
            let each = Value::unknown(Type::clone(element));
            Value::list(Type::clone(element), vec![each; length])
        }
        (Type::Number, _) => Value::bounded(ty, a.bounds().zip(b.bounds()).map(|(a, b)| a.join(b))),
        (Type::List(_) | Type::Set(_) | Type::Map(_), _) if is_alike => {
            Value::bounded(ty, Some(a.length_bounds().join(b.length_bounds())))
        }
        _ => Value::unknown(ty).not_null(),
    })
}

/// The type that `chosen` is converted to when the other branch is `other`. `None` if it needs no
/// conversion.
fn result_type(chosen: &Value, other: &Value) -> Result<Option<Type>, Error> {
    if chosen.is_untyped() {
        return Ok(chosen.is_null().then(|| other.ty()));
    }
    if other.is_untyped() || same_type(chosen, other) {
        return Ok(None);
    }
    let types = [chosen.ty(), other.ty()];
    unify(&types).map(Some).ok_or_else(|| {
        let [a, b] = types.map(|ty| type_name(&ty));
        let found = match a == b {
            true => format!("the parts of one {a} do not agree with those of the other"),
            false => format!("they are {a} and {b}"),
        };
        Error::Invalid(format!(
            "the results of a conditional must have consistent types, but {found}"
        ))
    })
}

/// `collection[key]`.
pub fn index(collection: &Value, key: &Value) -> ValueResult {
    let sequence = |elements: usize| {
        let key = operand(key, &Type::Number, "the index")?;
        let position = key.as_number().map(|number| {
            let position = number.to_i64().and_then(|n| usize::try_from(n).ok());
            position
                .filter(|position| *position < elements)
                .ok_or_else(|| {
                    let index = number_text(number);
                    Error::Invalid(format!("there is no element {index} among {elements}"))
                })
        });
        position.transpose()
    };
    let unknown = |ty: Option<&Type>| Value::unknown(ty.cloned().unwrap_or(Type::Dynamic));
    let by_name = |element: Option<&Type>| match operand(key, &Type::String, "the key")?.as_str() {
        Some(name) => attribute(collection, name),
        None => Ok(unknown(element)),
    };
    let found = match &collection.content {
        Content::Null(_) => return Err(Error::invalid("a null value has no elements")),
        _ if key.is_null() => return Err(Error::invalid("the key is null")),
        _ if key.is_untyped() || collection.is_untyped() => unknown(None),
        Content::List(element, all) => match sequence(all.len())? {
            Some(position) => all[position].clone(),
            None => unknown(Some(element)),
        },
        Content::Tuple(all) => {
            sequence(all.len())?.map_or_else(|| unknown(None), |n| all[n].clone())
        }
        Content::Map(element, _) => by_name(Some(element))?,
        // As in OpenTofu, a sensitive key does not make an object's attribute sensitive.
        Content::Object(_) => return Ok(by_name(None)?.sensitive_if(collection.marks.sensitive)),
        _ => match &collection.ty() {
            Type::List(element) => {
                operand(key, &Type::Number, "the index").map(|_| unknown(Some(element)))?
            }
            Type::Tuple(all) => unknown(sequence(all.len())?.map(|position| &all[position])),
            Type::Map(element) => by_name(Some(element))?,
            Type::Object(_) => by_name(None)?,
            Type::Set(_) => {
                return Err(Error::invalid(
                    "the elements of a set have no index; use tolist first",
                ));
            }
            ty => {
                return Err(Error::Invalid(format!(
                    "a {} has no elements",
                    type_name(ty)
                )));
            }
        },
    };
    Ok(found.sensitive_if(collection.marks.sensitive || key.marks.sensitive))
}

/// `value.name`.
pub fn attribute(value: &Value, name: &str) -> ValueResult {
    let missing = |what: &str| Error::Invalid(format!("{what} has no attribute {name:?}"));
    let found = match &value.content {
        Content::Null(_) => Err(missing("a null value")),
        Content::Object(entries) => entries
            .get(name)
            .cloned()
            .ok_or_else(|| missing("the object")),
        Content::Map(_, entries) => (entries.get(name).cloned())
            .ok_or_else(|| Error::Invalid(format!("the map has no key {name:?}"))),
        _ => match value.ty() {
            Type::Dynamic => Ok(Value::unknown(Type::Dynamic)),
            Type::Map(element) => Ok(Value::unknown(*element)),
            Type::Object(mut fields) => {
                (fields.remove(name).map(Value::unknown)).ok_or_else(|| missing("the object"))
            }
            ty => Err(missing(&format!("a {}", type_name(&ty)))),
        },
    };
    Ok(found?.sensitive_if(value.marks.sensitive))
}

/// `source[*]`, and what follows it as `each`. A value that is no sequence stands for a tuple of
/// itself, or of nothing if it is null. Where there are no elements to give the result its type,
/// `each` is called with an unknown.
pub fn splat(source: &Value, each: &mut dyn FnMut(&Value) -> ValueResult) -> ValueResult {
    let mut type_for = |ty: &Type| each(&Value::unknown(ty.clone())).map(|result| result.ty());
    let result = match &source.content {
        Content::Null(ty) => match **ty {
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => {
                return Err(Error::Invalid(format!(
                    "a splat needs a {} that is not null",
                    type_name(ty)
                )));
            }
            _ => Value::tuple([]),
        },
        Content::Unknown {
            ty, may_be_null, ..
        } => match &**ty {
            Type::List(element) | Type::Set(element) => {
                Value::unknown(Type::List(type_for(element)?.into())).not_null()
            }
            Type::Tuple(elements) => {
                let types = elements.iter().map(type_for).collect::<Result<_, _>>()?;
                Value::unknown(Type::Tuple(types)).not_null()
            }
            _ if *may_be_null => each(source).map(|_| Value::unknown(Type::Dynamic))?,
            _ => Value::tuple([each(source)?]),
        },
        Content::List(element, all) | Content::Set(element, all) if all.is_empty() => {
            Value::list(type_for(element)?, [])
        }
        Content::List(_, all) | Content::Set(_, all) => {
            let (element, results) = uniform(all.iter().map(each).collect::<Result<_, _>>()?)?;
            Value::list(element, results)
        }
        Content::Tuple(all) => Value::tuple(all.iter().map(each).collect::<Result<Vec<_>, _>>()?),
        _ => Value::tuple([each(source)?]),
    };
    Ok(result.sensitive_if(source.marks.sensitive))
}
