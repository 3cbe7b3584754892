//! The members of `list` that work on numbers and strings.

use super::Constants;
use super::function::{CallResult, failure, functions};
use super::size::{MAX_ELEMENTS, check_bytes, check_elements, digits, too_many};
use crate::number::Number;

pub const CONSTANTS: Constants = &[];

functions! {
    Sum(list: Vec<&Number>) -> Number = sum(&list)?;
    Product(list: Vec<&Number>) -> Number = list.into_iter().try_fold(1.into(), |a, b| b.mul(&a))?;
    Avg(list: Vec<&Number>) -> Number = average(&list)?;
    Min(list: Vec<&Number>) -> Number = not_empty(list.into_iter().min())?.clone();
    Max(list: Vec<&Number>) -> Number = not_empty(list.into_iter().rev().max())?.clone();
    Range(start: &Number, limit: &Number, step: &Number) -> Vec<Number> =
        range(start, limit, step)?;
    SortStrings(list: Vec<&str>) -> Vec<&str> = sorted(list);
    IsSortedStrings(list: Vec<&str>) -> bool = list.is_sorted();
}

fn not_empty<T>(found: Option<T>) -> CallResult<T> {
    found.ok_or_else(|| failure("empty list"))
}

fn sum(list: &[&Number]) -> CallResult<Number> {
    Ok(list.iter().try_fold(0.into(), |sum, next| next.add(&sum))?)
}

fn average(list: &[&Number]) -> CallResult<Number> {
    not_empty(list.first())?;
    Ok(sum(list)?.div(&(list.len() as i64).into())?)
}

fn range(start: &Number, limit: &Number, step: &Number) -> CallResult<Vec<Number>> {
    if step.is_zero() {
        return Err(failure("step must not be zero"));
    }
    let before_limit = step.neg().cmp(step);
    if start.cmp(limit) == before_limit.reverse() {
        return Err(failure("step leads away from the limit"));
    }
    if limit.sub(start)?.div(step)? > (MAX_ELEMENTS as i64).into() {
        return Err(too_many(MAX_ELEMENTS, "elements"));
    }
    let (mut list, mut next) = (Vec::new(), start.clone());
    let each = digits(start).max(digits(step));
    while next.cmp(limit) == before_limit {
        check_elements(list.len())?;
        check_bytes(list.len() * each)?;
        let following = next.add(step)?;
        if following == next {
            return Err(failure("step is lost in rounding"));
        }
        list.push(std::mem::replace(&mut next, following));
    }
    Ok(list)
}

fn sorted(mut list: Vec<&str>) -> Vec<&str> {
    list.sort_unstable();
    list
}
