//! The functions and operators that select instances, or that make the keys to select them by. Each
//! gives `None` for any other name, and for arguments of which too little is known.

use std::collections::{BTreeMap, HashSet};

use super::provenance::Budget;
use super::value::CollectionKind::{Bag, List, Map, Set};
use super::value::{AbstractValue, OpaqueShape};

/// Longer text is not computed, since it is unlikely to be an instance's key.
const MAX_TEXT_LENGTH: usize = 1024;

/// Evaluates the functions that take one part of a collection, or leave it as it is.
pub fn pick(name: &str, arguments: &[AbstractValue], budget: &mut Budget) -> Option<AbstractValue> {
    Some(match (name, arguments) {
        ("sensitive" | "nonsensitive" | "ephemeralasnull" | "tomap", [it]) => it.clone(),
        ("tostring", [it]) => it.text().map_or_else(|| it.clone(), AbstractValue::Text),
        ("(splat)" | "tolist", [all]) if all.of_kind(&[List, Bag]).is_some() => all.clone(),
        ("(splat)", [AbstractValue::Null]) => AbstractValue::list(Vec::new(), budget),
        ("(splat)", [it])
            if matches!(it, AbstractValue::Instance(_))
                || it.text().is_some()
                || it.of_kind(&[Map]).is_some() =>
        {
            AbstractValue::list(vec![it.clone()], budget)
        }
        ("length", [all]) => match all.of_kind(&[List, Set, Map]) {
            Some(all) => AbstractValue::Int(all.items.len().try_into().ok()?),
            None => AbstractValue::Int(
                all.text()
                    .filter(|it| it.is_ascii() && !it.contains('\r'))?
                    .len()
                    .try_into()
                    .ok()?,
            ),
        },
        ("one", [all]) => match &all.of_kind(&[List, Set, Bag])?.items[..] {
            [] => AbstractValue::Null,
            [only] => only.clone(),
            _ => all.of_kind(&[List, Set]).map(|_| AbstractValue::Error)?,
        },
        ("element", [all, index]) => match (all.of_kind(&[List]), index.int()) {
            (Some(all), Some(index)) => {
                let at = index.checked_rem_euclid(all.items.len().try_into().ok()?);
                at.map_or(AbstractValue::Error, |at| all.items[at as usize].clone())
            }
            _ => all.any_part().chosen_by(index, budget),
        },
        ("lookup", [all, key, default @ ..]) => match (all.of_kind(&[Map]), key.as_key()) {
            (Some(all), Some(key)) => all
                .member(&key)
                .or(default.first())
                .cloned()
                .unwrap_or(AbstractValue::Error),
            _ => {
                AbstractValue::either(&[&[all.any_part()], default].concat()).chosen_by(key, budget)
            }
        },
        _ => return None,
    })
}

/// Evaluates the functions that go through whole collections.
pub fn collect(
    name: &str,
    arguments: &[AbstractValue],
    budget: &mut Budget,
) -> Option<AbstractValue> {
    let sizes = arguments
        .iter()
        .filter_map(AbstractValue::as_collection)
        .map(|it| it.items.len());
    budget.spend(sizes.sum()).then_some(())?;
    let items = |all: &AbstractValue, kinds| Some(all.of_kind(kinds)?.items.clone());
    let texts = |all: &AbstractValue| {
        all.of_kind(&[List, Set])?
            .items
            .iter()
            .map(AbstractValue::text)
            .collect::<Option<Vec<_>>>()
    };
    let list = match (name, arguments) {
        ("toset", [AbstractValue::Opaque(origins, OpaqueShape::Any)]) => {
            return Some(AbstractValue::Opaque(origins.clone(), OpaqueShape::Set));
        }
        ("toset" | "setunion", _) => {
            let all = arguments.iter().map(|it| items(it, &[List, Set, Bag]));
            return Some(AbstractValue::set(
                all.collect::<Option<Vec<_>>>()?.concat(),
                budget,
            ));
        }
        ("setsubtract" | "setintersection", [all, others]) => {
            let (mut all, others) = (texts(all)?, HashSet::<_>::from_iter(texts(others)?));
            all.retain(|it| others.contains(it) == (name == "setintersection"));
            return Some(AbstractValue::set(
                all.into_iter().map(AbstractValue::Text).collect(),
                budget,
            ));
        }
        ("sort" | "distinct", [all]) if texts(all).is_none() => {
            return Some(AbstractValue::collection(
                Bag,
                Vec::new(),
                items(all, &[List, Bag])?,
                budget,
            ));
        }
        ("setproduct", [_, _, ..]) => return product(arguments, budget),
        ("merge", _) => {
            let mut merged = BTreeMap::new();
            for map in arguments
                .iter()
                .filter(|it| !matches!(it, AbstractValue::Null))
            {
                let map = map.of_kind(&[Map])?;
                merged.extend(map.keys.iter().cloned().zip(map.items.iter().cloned()));
            }
            return Some(AbstractValue::map(merged, budget));
        }
        ("zipmap", [keys, values]) => {
            return Some(AbstractValue::map(
                texts(keys)?
                    .into_iter()
                    .zip(items(values, &[List])?)
                    .collect(),
                budget,
            ));
        }
        ("contains" | "index", [all, wanted @ AbstractValue::Text(_)]) => {
            let all = &all.of_kind(&[List, Set])?.items;
            all.iter()
                .all(|it| matches!(it, AbstractValue::Text(_)))
                .then_some(())?;
            return Some(
                match (name, all.iter().position(|it| it.text() == wanted.text())) {
                    ("contains", at) => AbstractValue::Bool(at.is_some()),
                    (_, at) => at.map_or(AbstractValue::Error, |at| AbstractValue::Int(at as i64)),
                },
            );
        }
        ("join", [separator, all]) => match &all.of_kind(&[List, Set])?.items[..] {
            [only] if only.text().is_none() => return Some(only.clone()),
            _ => return text(texts(all)?.join(&*separator.text()?)),
        },
        ("(splat)" | "tolist", [all]) => items(all, &[Set])?,
        ("keys", [map]) => map
            .of_kind(&[Map])?
            .keys
            .iter()
            .cloned()
            .map(AbstractValue::Text)
            .collect(),
        ("values", [map]) => items(map, &[Map])?,
        ("concat", _) => arguments
            .iter()
            .map(|it| items(it, &[List]))
            .collect::<Option<Vec<_>>>()?
            .concat(),
        ("flatten", [all]) => flattened(all, budget)?,
        ("reverse", [all]) => items(all, &[List, Set])?.into_iter().rev().collect(),
        ("slice", [all, from, to]) => {
            let range = usize::try_from(from.int()?).ok()?..usize::try_from(to.int()?).ok()?;
            all.of_kind(&[List])?.items.get(range)?.to_vec()
        }
        ("sort", [all]) => {
            let mut all = texts(all)?;
            all.sort();
            all.into_iter().map(AbstractValue::Text).collect()
        }
        ("distinct", [all]) => {
            let mut seen = HashSet::new();
            items(all, &[List, Set])?
                .into_iter()
                .filter(|it| seen.insert(it.text()))
                .collect()
        }
        ("range", [from @ .., to]) if from.len() <= 1 => {
            let (from, to) = (from.first().map_or(Some(0), AbstractValue::int)?, to.int()?);
            budget
                .spend(to.checked_sub(from)?.try_into().ok()?)
                .then_some(())?;
            (from..to).map(AbstractValue::Int).collect()
        }
        ("split", [separator, whole]) => {
            let separator = separator.text().filter(|it| !it.is_empty())?;
            whole
                .text()?
                .split(&*separator)
                .map(|it| AbstractValue::Text(it.into()))
                .collect()
        }
        _ => return None,
    };
    Some(AbstractValue::list(list, budget))
}

/// The last argument varies fastest. The product has an order only if every argument is a list.
fn product(arguments: &[AbstractValue], budget: &mut Budget) -> Option<AbstractValue> {
    let (mut rows, mut kind) = (vec![Vec::new()], List);
    for (width, argument) in (1..).zip(arguments) {
        let factor = argument.of_kind(&[List, Set, Bag])?;
        let size = rows.len().checked_mul(factor.items.len())?;
        budget.spend(size.checked_mul(width)?).then_some(())?;
        if factor.kind != List {
            kind = Bag;
        }
        let longer = |row: &Vec<AbstractValue>| {
            Vec::from_iter(
                factor
                    .items
                    .iter()
                    .map(|it| [row, std::slice::from_ref(it)].concat()),
            )
        };
        rows = rows.iter().flat_map(longer).collect();
    }
    let rows = rows
        .into_iter()
        .map(|row| AbstractValue::list(row, budget))
        .collect();
    Some(AbstractValue::collection(kind, Vec::new(), rows, budget))
}

/// `None` if an item may or may not be a list.
fn flattened(value: &AbstractValue, budget: &mut Budget) -> Option<Vec<AbstractValue>> {
    match value {
        AbstractValue::Collection(all) if !all.is_map() => {
            (all.kind != Bag && budget.spend(all.items.len())).then_some(())?;
            let parts = all.items.iter().map(|item| flattened(item, budget));
            Some(parts.collect::<Option<Vec<_>>>()?.concat())
        }
        AbstractValue::Attribute(_, name) if !matches!(&**name, "id" | "arn") => None,
        AbstractValue::Opaque(..) => None,
        _ => Some(vec![value.clone()]),
    }
}

/// Evaluates the functions and operators on constant numbers and text.
pub fn compute(name: &str, arguments: &[AbstractValue]) -> Option<AbstractValue> {
    let ascii = |it: &AbstractValue| {
        it.text()
            .filter(|text| text.len() <= MAX_TEXT_LENGTH && text.is_ascii())
    };
    match (name, arguments) {
        ("(template)", _) => text(
            arguments
                .iter()
                .map(AbstractValue::text)
                .collect::<Option<Vec<_>>>()?
                .concat(),
        ),
        ("format", [pattern, rest @ ..]) => {
            let (pattern, mut rest) = (pattern.text()?, rest.iter());
            let mut pieces = pattern.split('%');
            let mut formatted = pieces.next()?.to_owned();
            for piece in pieces {
                formatted += &rest.next()?.text()?;
                formatted += piece.strip_prefix(['s', 'd'])?;
            }
            text(formatted)
        }
        ("lower", [it]) => text(ascii(it)?.to_lowercase()),
        ("upper", [it]) => text(ascii(it)?.to_uppercase()),
        ("trimprefix" | "trimsuffix", [it, end]) => {
            let (whole, end) = (ascii(it)?, ascii(end)?);
            let rest = match name {
                "trimprefix" => whole.strip_prefix(&*end),
                _ => whole.strip_suffix(&*end),
            };
            text(rest.unwrap_or(&whole).to_owned())
        }
        ("replace", [it, old, new]) => {
            let is_regex = |old: &str| old.len() > 1 && old.starts_with('/') && old.ends_with('/');
            let old = ascii(old).filter(|old| !is_regex(old))?;
            text(ascii(it)?.replace(&*old, &ascii(new)?))
        }
        ("substr", [it, offset, length]) => {
            // `substr` counts CR LF as one character. A negative offset counts from the end, and a
            // negative length takes the rest.
            let whole = ascii(it).filter(|text| !text.contains('\r'))?;
            let (offset, length) = (offset.int()?, length.int()?);
            let start = match offset {
                0.. => offset,
                _ => (length != 0).then_some(offset + whole.len() as i64)?,
            };
            let rest = whole.chars().skip(start.try_into().ok()?);
            text(rest.take(length.try_into().unwrap_or(usize::MAX)).collect())
        }
        ("tonumber", [it]) => it.int().map(AbstractValue::Int),
        ("!", [it]) => Some(AbstractValue::Bool(!it.bool()?)),
        ("-", [it]) => it.int()?.checked_neg().map(AbstractValue::Int),
        ("&&" | "||", [left, right]) => left.bool().and(right.bool()).map(AbstractValue::Bool),
        (_, [left, right]) => {
            let (left, right) = (left.int()?, right.int()?);
            match name {
                "<" => Some(AbstractValue::Bool(left < right)),
                "<=" => Some(AbstractValue::Bool(left <= right)),
                ">" => Some(AbstractValue::Bool(left > right)),
                ">=" => Some(AbstractValue::Bool(left >= right)),
                "+" => left.checked_add(right).map(AbstractValue::Int),
                "-" => left.checked_sub(right).map(AbstractValue::Int),
                "*" => left.checked_mul(right).map(AbstractValue::Int),
                "%" => left.checked_rem(right).map(AbstractValue::Int),
                "/" if left.checked_rem(right)? == 0 => Some(AbstractValue::Int(left / right)),
                "min" => Some(AbstractValue::Int(left.min(right))),
                "max" => Some(AbstractValue::Int(left.max(right))),
                _ => None,
            }
        }
        _ => None,
    }
}

fn text(text: String) -> Option<AbstractValue> {
    (text.len() <= MAX_TEXT_LENGTH).then(|| AbstractValue::Text(text.into()))
}
