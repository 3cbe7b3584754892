//! The functions of package `list` that move elements without needing their values.

use rustc_hash::FxHashMap;

use super::BuiltinCall;
use crate::eval::Evaluator;
use crate::eval::equality::combine_unordered;
use crate::eval::fault::{Eval, EvalStop, all, both};
use crate::eval::operand::Operand;
use crate::eval::vertex::VertexId;
use crate::ir::{ExprId, Native};
use crate::syntax::descend;
use crate::{Data, Kind};

impl Evaluator {
    pub(super) fn apply_list_function(
        &mut self,
        native: Native,
        call: BuiltinCall,
    ) -> Eval<Operand> {
        let BuiltinCall { at, arguments, .. } = call;
        let mut elements = self.elements_of(arguments[0].clone());
        let length = elements.len();
        match native {
            Native::Concat => {
                let lists = all(elements.iter().map(|&list| self.inner_list(list, at)))?;
                elements = lists.concat();
            }
            Native::Repeat => {
                let count = self.count_of(&arguments[1], at)?;
                self.limit_length(length.saturating_mul(count))?;
                elements = elements.repeat(count);
            }
            Native::FlattenN => {
                // A negative depth means all the way.
                let depth = self.count_of(&arguments[1], at).unwrap_or(usize::MAX);
                let mut flat = Vec::new();
                self.flatten(&elements, depth, at, &mut flat)?;
                elements = flat;
            }
            Native::Drop => drop(elements.drain(..self.count_of(&arguments[1], at)?.min(length))),
            Native::Take => elements.truncate(self.count_of(&arguments[1], at)?),
            Native::Slice => {
                let range = self.count_of(&arguments[1], at)?..self.count_of(&arguments[2], at)?;
                let part = elements.get(range).map(<[_]>::to_vec);
                elements = part.ok_or_else(|| self.conflict("slice bounds out of range", at))?;
            }
            Native::Reverse => elements.reverse(),
            Native::Sort => {
                let comparer = self.vertex_of(arguments[1].clone());
                elements = self.sort(&elements, comparer, at)?;
            }
            Native::IsSorted => {
                let comparer = self.vertex_of(arguments[1].clone());
                return self.is_sorted(&elements, comparer, at).map(Operand::from);
            }
            Native::Contains => {
                let wanted = self.vertex_of(arguments[1].clone());
                return self.contains(&elements, wanted, at).map(Operand::from);
            }
            _ => return self.are_unique(&elements, call).map(Operand::from),
        }
        self.list_of(elements)
    }

    fn inner_list(&mut self, list: VertexId, at: ExprId) -> Eval<Vec<VertexId>> {
        let list = self.operand(list, at.into());
        Ok(self.elements_of(self.require_kind(list, Kind::LIST, at)?))
    }

    fn flatten(
        &mut self,
        from: &[VertexId],
        depth: usize,
        at: ExprId,
        flat: &mut Vec<VertexId>,
    ) -> Eval<()> {
        for &element in from {
            let chosen = if depth == 0 {
                element
            } else {
                self.effective_vertex(element)
            };
            // In a rule the element may yet fail, so testing its kind counts as a read of the
            // document.
            if depth > 0 && self.judging.is_some() {
                self.taints.absorb(self.vertices[chosen].taint.reads_only());
            }
            if depth == 0 || !self.possible_kinds(chosen).overlaps(Kind::LIST) {
                flat.push(element);
                continue;
            }
            let inner = self.inner_list(chosen, at)?;
            descend(|| self.flatten(&inner, depth - 1, at, flat))?;
            self.limit_length(flat.len())?;
        }
        Ok(())
    }

    /// `list.Contains`. One equal element makes it true, even if others are unknown or have failed.
    fn contains(&mut self, elements: &[VertexId], wanted: VertexId, at: ExprId) -> Eval<bool> {
        let value = self.concrete(&Operand::Vertex(wanted), at.into());
        let mut undecided: Option<EvalStop> = None;
        for &element in elements {
            match both(
                value.clone(),
                self.concrete(&Operand::Vertex(element), at.into()),
            ) {
                Ok((value, element)) if value == element => return Ok(true),
                Ok(_) => {}
                Err(stop) => {
                    undecided =
                        Some(undecided.map_or(stop.clone(), |other| other.more_severe(stop)))
                }
            }
        }
        undecided.map_or(Ok(false), Err)
    }

    /// `list.UniqueItems`. Two equal elements make it false, even if others are unknown or
    /// incomplete.
    fn are_unique(&mut self, elements: &[VertexId], call: BuiltinCall) -> Eval<bool> {
        let mut seen: FxHashMap<u64, Vec<(usize, Data)>> = FxHashMap::default();
        let mut undecided = Vec::new();
        for (position, &element) in elements.iter().enumerate() {
            let value = match self.concrete(&Operand::Vertex(element), call.at.into()) {
                Ok(value) => value,
                Err(EvalStop::Fault(fault)) if fault.is_fatal() => return Err(fault.into()),
                Err(stop) => {
                    undecided.push(stop);
                    continue;
                }
            };
            let alike = seen.entry(fingerprint(&value)).or_default();
            match alike.iter().find(|(_, earlier)| *earlier == value) {
                Some((first, _)) if call.is_validator => {
                    let message = format!("elements {first} and {position} are equal");
                    return Err(self.conflict(message, call.at));
                }
                Some(_) => return Ok(false),
                None => alike.push((position, value)),
            }
        }
        undecided
            .into_iter()
            .reduce(EvalStop::more_severe)
            .map_or(Ok(true), Err)
    }
}

/// A hash that is the same for equal data, whatever the order of its fields.
fn fingerprint(data: &Data) -> u64 {
    use std::hash::BuildHasher;
    let hasher = rustc_hash::FxBuildHasher;
    match data {
        Data::Number(number) => hasher.hash_one(number),
        Data::List(elements) => {
            (elements.iter()).fold(0, |sum, e| hasher.hash_one((sum, fingerprint(e))))
        }
        Data::Struct(fields) => combine_unordered(
            (fields.iter()).map(|(name, value)| hasher.hash_one((name, fingerprint(value)))),
        ),
        other => hasher.hash_one(crate::eval::operators::bytes_of(other)),
    }
}
