//! Chooses which element of an old list is compared with which of a new one.
//!
//! A wrong pair still gives a true diff, but one that misleads: two rules of a security group would
//! seem to swap their ports. Pairs keep the order of both lists, so that a change of order shows.

use std::collections::HashSet;
use std::ops::Range;

use pravo_cue::Data;
use similar::DiffOp;

use super::lines::align;
use crate::model::{AttrStep, Value};

/// Past this many possible pairs, the elements of a stretch are paired by position.
const MAX_CANDIDATES: usize = 40_000;
/// Two structs that have less than this fraction of their values in common are not paired, unless
/// they have the same name.
const MIN_SIMILARITY: f64 = 0.5;

/// An index in the old list and one in the new. One is `None` for an added or removed element.
pub type Pair = [Option<usize>; 2];

/// The non-empty scalars inside an element, each with the keys that lead to it.
type LeafValues<'a> = HashSet<(Vec<AttrStep>, &'a Value)>;

pub fn pairs(old: &[Data], new: &[Data]) -> Vec<Pair> {
    if old.len().min(new.len()) == 0 || old.len().max(new.len()) == 1 {
        return by_position(0..old.len(), 0..new.len()).collect();
    }
    let content = |element| Value::from_data(element).unwrap_or_default();
    let [old, new] = [old, new].map(|list| Vec::from_iter(list.iter().map(content)));
    let mut pairs = Vec::new();
    for span in align(&old, &new) {
        let (from, to) = (span.old_range(), span.new_range());
        let (before, after) = (&old[from.clone()], &new[to.clone()]);
        if matches!(span, DiffOp::Replace { .. })
            && from.len() * to.len() <= MAX_CANDIDATES
            && before.iter().chain(after).any(|it| it.as_map().is_some())
        {
            let shift =
                |[old, new]: Pair| [old.map(|at| at + from.start), new.map(|at| at + to.start)];
            pairs.extend(by_similarity(before, after).into_iter().map(shift));
        } else {
            pairs.extend(by_position(from, to));
        }
    }
    pairs
}

fn by_position(mut old: Range<usize>, mut new: Range<usize>) -> impl Iterator<Item = Pair> {
    std::iter::from_fn(move || Some([old.next(), new.next()]).filter(|it| *it != [None, None]))
}

/// The pairing with the greatest total similarity.
fn by_similarity(old: &[Value], new: &[Value]) -> Vec<Pair> {
    let [old_leaves, new_leaves] =
        [old, new].map(|list| Vec::from_iter(list.iter().map(leaf_values)));
    let weight = |i: usize, j: usize| {
        let (a, b): (&LeafValues, &LeafValues) = (&old_leaves[i], &new_leaves[j]);
        let shared = a.intersection(b).count() as f64 / a.len().max(b.len()).max(1) as f64;
        let name = old[i].get("name").filter(|name| name.as_str().is_some());
        match name.is_some() && name == new[j].get("name") {
            true => 2.0 + shared,
            false if shared >= MIN_SIMILARITY => shared * shared,
            false => 0.0,
        }
    };
    // `best[i][j]` is the greatest total similarity of any pairing of `old[i..]` with `new[j..]`.
    let mut best = vec![vec![0.0_f64; new.len() + 1]; old.len() + 1];
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            let paired = weight(i, j) + best[i + 1][j + 1];
            best[i][j] = paired.max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut pairs, mut i, mut j) = (Vec::new(), 0, 0);
    while i < old.len() || j < new.len() {
        let takes_old = i < old.len() && (j == new.len() || best[i + 1][j] >= best[i][j]);
        let takes_new = !takes_old && (i == old.len() || best[i][j + 1] >= best[i][j]);
        pairs.push([(!takes_new).then_some(i), (!takes_old).then_some(j)]);
        (i, j) = (i + usize::from(!takes_new), j + usize::from(!takes_old));
    }
    pairs
}

fn leaf_values(element: &Value) -> LeafValues<'_> {
    let (mut leaves, mut waiting) = (LeafValues::new(), vec![(Vec::new(), element)]);
    while let Some((keys, value)) = waiting.pop() {
        match value {
            Value::List(_) | Value::Map(_) => {
                waiting.extend(value.children().map(|(step, part)| {
                    let key = Some(step).filter(|step| matches!(step, AttrStep::Key(_)));
                    (keys.iter().cloned().chain(key).collect(), part)
                }))
            }
            // Providers use these values for unset attributes, so sharing one says nothing.
            Value::Null | Value::Unknown | Value::Bool(false) => {}
            _ if value.as_str() == Some("") => {}
            _ => drop(leaves.insert((keys, value))),
        }
    }
    leaves
}
