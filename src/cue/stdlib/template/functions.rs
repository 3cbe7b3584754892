//! The functions that a template can call.

use std::cmp::Ordering;
use std::rc::Rc;

use super::print::{NO_VALUE, Printer};
use super::value::Value;
use super::{StepCounter, js_escape};
use crate::stdlib::function::{CallResult, failure};

pub const NAMES: [&str; 19] = [
    "and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge", "len", "index", "slice", "call",
    "print", "println", "printf", "html", "js", "urlquery",
];

/// Calls a template function. `and` and `or` get here only if they have not short-circuited.
pub(super) fn call(name: &str, arguments: &[Value], work: &mut StepCounter) -> CallResult<Value> {
    work.spend(1)?;
    for argument in arguments {
        if let (Value::String(text), false) = (argument, name == "len") {
            work.spend_on_text(text.len() / 8)?;
        }
    }
    Ok(match (name, arguments) {
        ("and" | "or", [.., last]) => last.clone(),
        ("not", [value]) => Value::Bool(!value.is_true()),
        ("eq", [first, others @ ..]) if !others.is_empty() => {
            let mut answers = others.iter().map(|other| equal(first, other));
            let decisive = answers.find(|answer| !matches!(answer, Ok(false)));
            Value::Bool(decisive.unwrap_or(Ok(false))?)
        }
        ("ne", [left, right]) => Value::Bool(!equal(left, right)?),
        ("lt", [left, right]) => Value::Bool(order(left, right)?.is_lt()),
        ("le", [left, right]) => Value::Bool(order(left, right)?.is_le()),
        ("gt", [left, right]) => Value::Bool(order(left, right)?.is_gt()),
        ("ge", [left, right]) => Value::Bool(order(left, right)?.is_ge()),
        ("len", [value]) => {
            let no_length = || failure(format!("{} has no length", value.kind()));
            Value::count(value.length().ok_or_else(no_length)?)
        }
        ("index", [whole, keys @ ..]) if !whole.is_nil() => {
            keys.iter().try_fold(whole.clone(), index)?
        }
        ("index", [nil, ..]) => return Err(failure(format!("cannot index {}", nil.kind()))),
        ("slice", [whole, bounds @ ..]) => {
            let part = slice(whole, bounds)?;
            work.spend_on_text(4 * part.length().unwrap_or(0))?;
            part
        }
        ("call", _) => return Err(failure("CUE data has no function to call")),
        ("print" | "println" | "printf" | "html" | "js" | "urlquery", _) => {
            Value::String(text(name, arguments, work)?.into())
        }
        _ => return Err(failure(format!("wrong number of arguments for {name}"))),
    })
}

fn text(name: &str, arguments: &[Value], work: &mut StepCounter) -> CallResult<String> {
    let mut out = Printer::new(work);
    match (name, arguments) {
        ("printf", [Value::String(format), rest @ ..]) => out.printf(format, rest)?,
        ("printf", _) => return Err(failure("printf needs a string as its first argument")),
        ("print", _) => out.print(arguments, false)?,
        ("println", _) => {
            out.print(arguments, true)?;
            out.write("\n")?;
        }
        _ => {
            let shown = arguments.iter().map(|argument| match argument.is_nil() {
                true => Value::String(NO_VALUE.into()),
                false => argument.clone(),
            });
            out.print(&shown.collect::<Vec<_>>(), false)?;
            let plain = std::mem::take(&mut out.text);
            out.write(&match name {
                "html" => gotmpl::html_escape(&plain),
                "js" => js_escape(&plain),
                _ => gotmpl::url_encode(&plain),
            })?;
        }
    }
    Ok(out.text)
}

fn equal(left: &Value, right: &Value) -> CallResult<bool> {
    match (left, right) {
        _ if left.is_nil() || right.is_nil() => Ok(left.is_nil() == right.is_nil()),
        (Value::Bool(left), Value::Bool(right)) => Ok(left == right),
        // cue compares big numbers by pointer.
        (Value::Big(left), Value::Big(right)) => Ok(Rc::ptr_eq(left, right)),
        _ => order(left, right).map(Ordering::is_eq),
    }
}

fn order(left: &Value, right: &Value) -> CallResult<Ordering> {
    let order = match (left, right) {
        (Value::Int(left, _), Value::Int(right, _)) => Some(left.cmp(right)),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right),
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        _ => None,
    };
    order.ok_or_else(|| {
        failure(format!(
            "cannot compare {} with {}",
            left.kind(),
            right.kind()
        ))
    })
}

/// A position that is less than `limit`.
fn position(index: &Value, limit: usize) -> CallResult<usize> {
    let Value::Int(index, _) = index else {
        return Err(failure(format!(
            "cannot use {} as a position",
            index.kind()
        )));
    };
    let within = usize::try_from(*index).ok().filter(|index| *index < limit);
    within.ok_or_else(|| failure(format!("index {index} is out of range")))
}

fn index(whole: Value, key: &Value) -> CallResult<Value> {
    Ok(match (&whole, key) {
        (Value::List(list), _) => list[position(key, list.len())?].clone(),
        (Value::String(text), _) => Value::byte(text.as_bytes()[position(key, text.len())?]),
        (Value::Bytes(bytes), _) => Value::byte(bytes[position(key, bytes.len())?]),
        (Value::Map(map), Value::String(name)) => map.get(name).cloned().unwrap_or(Value::Null),
        _ => {
            return Err(failure(format!(
                "cannot index {} with {}",
                whole.kind(),
                key.kind()
            )));
        }
    })
}

fn slice(whole: &Value, bounds: &[Value]) -> CallResult<Value> {
    let length = whole.length().unwrap_or(0);
    if bounds.len()
        > if matches!(whole, Value::String(_)) {
            2
        } else {
            3
        }
    {
        return Err(failure("too many bounds for slice"));
    }
    let mut marks = [0, length, length];
    for (mark, bound) in marks.iter_mut().zip(bounds) {
        *mark = position(bound, length + 1)?;
    }
    if !marks.is_sorted() {
        return Err(failure("the bounds of slice are out of order"));
    }
    let range = marks[0]..marks[1];
    Ok(match whole {
        Value::List(list) => Value::List(list[range].into()),
        Value::Bytes(bytes) => Value::Bytes(bytes[range].into()),
        Value::String(text) => {
            Value::String(String::from_utf8_lossy(&text.as_bytes()[range]).into())
        }
        other => return Err(failure(format!("cannot slice {}", other.kind()))),
    })
}
