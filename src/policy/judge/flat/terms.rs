//! Evaluates a rule's expressions for flat checks.

use std::fmt::Write;
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::number::Number;
use pravo_cue::residual::{Builtin, Member, Native, Term, TermKind, arithmetic, compare};
use pravo_cue::syntax::ast::BinaryOp;
use pravo_cue::{Data, Kind, stdlib};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::checks::is_same;
use super::{
    Assumption, BYTES_PER_STEP, FlatResult, FlatRun, FlatStop, SELECTOR_KEYS, identity, require,
};

/// Up to this many members, searching them is quicker than making an index.
const FEW_MEMBERS: usize = 48;

/// A struct under construction. Each field is either a nested struct that later literals may add to
/// (`Ok`), or a finished value (`Err`).
#[derive(Default)]
struct StructBuilder<'a>(IndexMap<Arc<str>, Result<StructBuilder<'a>, &'a Data>, FxBuildHasher>);

type Elements<'a> = SmallVec<[&'a Data; 4]>;

impl<'a> FlatRun<'a> {
    /// Evaluates a term whose value must exist and be known, though its members may be unknown.
    pub(super) fn value(&mut self, term: &'a Term) -> FlatResult<&'a Data> {
        match self.term(term) {
            Ok(Data::Unknown(_)) | Err(_) => Err(FlatStop::Unsure),
            value => value,
        }
    }

    pub(super) fn values(&mut self, terms: &'a [Term]) -> FlatResult<SmallVec<[&'a Data; 4]>> {
        terms.iter().map(|term| self.value(term)).collect()
    }

    pub(super) fn boolean(&mut self, term: &'a Term) -> FlatResult<bool> {
        self.value(term)?.as_bool().ok_or(FlatStop::Unsure)
    }

    #[inline]
    fn term(&mut self, term: &'a Term) -> FlatResult<&'a Data> {
        match &term.form {
            TermKind::Constant(data) => Ok(data),
            TermKind::Variable(slot) => Ok(self.variables[*slot].0),
            form => self
                .spend(1)
                .and_then(|()| self.nested(|run| run.compute(form))),
        }
    }

    fn compute(&mut self, form: &'a TermKind) -> FlatResult<&'a Data> {
        match form {
            TermKind::Shared(number) => {
                let shared = &self.rule.shared[*number];
                let bound_at = shared.slot.map_or(0, |slot| self.variables[slot].1);
                match self.shared[*number] {
                    Some((value, then)) if then == bound_at => value,
                    _ => {
                        let value = self.term(&shared.term);
                        self.shared[*number].insert((value, bound_at)).0
                    }
                }
            }
            TermKind::Select { base, key, default } => {
                let key = self.value(key)?;
                if !self.unconfirmed.has_matched {
                    let picks = key.as_str().is_none_or(|key| SELECTOR_KEYS.contains(&key));
                    self.unconfirmed.has_matched = !picks;
                }
                // `[if a {b}, c][0]` is CUE's conditional expression, and needs no list to be built.
                if let (TermKind::List(members), Data::Number(index)) = (&base.form, key) {
                    let (elements, is_unordered) =
                        self.elements(members).or(Err(FlatStop::Unsure))?;
                    require(!is_unordered)?;
                    let found = element_at(&elements, index);
                    return found.map(|it| it.unmarked()).ok_or(FlatStop::Missing);
                }
                match self.term(base) {
                    Err(FlatStop::Violated) => Err(FlatStop::Unsure),
                    base => self.select(base?, key, default.as_ref()),
                }
            }
            TermKind::Exists(operand) => match self.term(operand) {
                Ok(Data::Unknown(_)) | Err(FlatStop::Unsure) => Err(FlatStop::Unsure),
                found => Ok(bool_data(found.is_ok())),
            },
            TermKind::Not(operand) => Ok(bool_data(!self.boolean(operand)?)),
            TermKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let decisive = Ok(*op == BinaryOp::Or);
                match self.boolean(&operands[0]) {
                    left if left == decisive => left.map(bool_data),
                    left => match self.boolean(&operands[1]) {
                        right if right == decisive => right.map(bool_data),
                        right => left.and(right).map(bool_data),
                    },
                }
            }
            TermKind::Binary(op, operands) => {
                let (left, right) = (self.value(&operands[0])?, self.value(&operands[1])?);
                self.operate(*op, left, right)
            }
            TermKind::Interpolation(parts) => {
                let mut text = String::new();
                for part in parts {
                    let _ = match self.value(part)? {
                        Data::String(part) => text.write_str(part),
                        Data::Number(number) => write!(text, "{number}"),
                        Data::Bool(value) => write!(text, "{value}"),
                        _ => return Err(FlatStop::Unsure),
                    };
                    self.spend(text.len() / BYTES_PER_STEP)?;
                }
                Ok(self.arena.alloc(text.into()))
            }
            TermKind::Call(builtin, arguments) => {
                let arguments = self.values(arguments)?;
                self.call(*builtin, &arguments)
            }
            TermKind::List(members) => {
                let (elements, is_unordered) = self.elements(members)?;
                if elements.is_empty() {
                    return Ok(self.empty_list);
                }
                let elements = Arc::<[_]>::from_iter(elements.iter().copied().cloned());
                if is_unordered {
                    self.unordered.insert(identity(&elements));
                }
                Ok(self.arena.alloc(Data::List(elements)))
            }
            TermKind::Struct(members) => {
                let mut built = StructBuilder::default();
                self.build(members, &mut Elements::new(), &mut built)?;
                Ok(self.arena.alloc(built.finish()))
            }
            TermKind::Constrained(value, constraint) => {
                let value = self.value(value)?;
                let is_copy = value.kind().within(Kind::COMPOSITE);
                let outer = std::mem::replace(&mut self.is_copy, is_copy);
                let holds = self.holds(constraint, value);
                self.is_copy = outer;
                match holds? {
                    true => Ok(value),
                    false => require(!self.rule.has_defaults).and(Err(FlatStop::Violated)),
                }
            }
            TermKind::Choice(parts) | TermKind::Opaque(parts) => {
                // The evaluator computes the value, but only this run notes which keys a guard reads.
                if !self.unconfirmed.has_matched {
                    parts.iter().for_each(|part| _ = self.term(part));
                }
                Err(FlatStop::Unsure)
            }
            TermKind::Constant(_) | TermKind::Variable(_) => Err(FlatStop::Unsure),
        }
    }

    fn select(
        &mut self,
        base: &'a Data,
        key: &'a Data,
        or: Option<&'a Data>,
    ) -> FlatResult<&'a Data> {
        let found = match (base, key) {
            (Data::Struct(fields), Data::String(key)) => self.look_up(fields, key).or_else(|| {
                let assumed = or.map(|default| Assumption::Default(key, default));
                self.assume(fields, assumed.unwrap_or(Assumption::Absent(key)));
                or
            }),
            (Data::List(elements), Data::Number(index)) if index.is_int() => {
                require(!self.unordered.contains(&identity(elements)))?;
                element_at(elements, index)
            }
            (Data::Unknown(_), _) => return Err(FlatStop::Unsure),
            _ => None,
        };
        found.map(Data::unmarked).ok_or(FlatStop::Missing)
    }

    pub(super) fn look_up(&mut self, all: &'a [(Arc<str>, Data)], key: &str) -> Option<&'a Data> {
        if all.len() <= FEW_MEMBERS {
            return (all.iter().find(|(name, _)| **name == *key)).map(|(_, value)| value);
        }
        let index = self.index(all, |(name, value)| Some((name, value)))?;
        index.get(key).copied()
    }

    fn index<T>(
        &mut self,
        members: &'a [T],
        keyed: impl Fn(&'a T) -> Option<(&'a str, &'a Data)>,
    ) -> Option<&FxHashMap<&'a str, &'a Data>> {
        let index = self.indices.entry(identity(members));
        (index.or_insert_with(|| members.iter().map(keyed).collect())).as_ref()
    }

    /// The elements of a list literal, and whether their order is unknown.
    fn elements(&mut self, members: &'a [Member]) -> FlatResult<(Elements<'a>, bool)> {
        let outer = std::mem::take(&mut self.met_unordered);
        let mut elements = Elements::new();
        let result = self.build(members, &mut elements, &mut StructBuilder::default());
        let is_unordered = std::mem::replace(&mut self.met_unordered, outer);
        result.map(|()| (elements, is_unordered))
    }

    fn build(
        &mut self,
        members: &'a [Member],
        elements: &mut Elements<'a>,
        fields: &mut StructBuilder<'a>,
    ) -> FlatResult<()> {
        members.iter().try_for_each(|member| match member {
            Member::Element(value) => {
                elements.push(self.term(value).or(Err(FlatStop::Unsure))?);
                Ok(())
            }
            Member::Field(key, value) => {
                let Data::String(key) = self.value(key)? else {
                    return Err(FlatStop::Unsure);
                };
                let field = fields.0.entry(key.clone());
                if let TermKind::Struct(inner) = &value.form {
                    let built = field
                        .or_insert_with(|| Ok(StructBuilder::default()))
                        .as_mut();
                    return self.build(inner, elements, built.or(Err(FlatStop::Unsure))?);
                }
                let value = self.term(value).or(Err(FlatStop::Unsure))?;
                let is_new = matches!(field, indexmap::map::Entry::Vacant(_));
                let is_atom = !value.kind().overlaps(Kind::COMPOSITE);
                let is_known = !matches!(value, Data::Unknown(_));
                let own = field.or_insert(Err(value));
                require(
                    is_new || is_atom && is_known && matches!(own, Err(it) if is_same(it, value)),
                )
            }
            Member::Hidden(value) => self.value(value).map(drop),
            Member::When(clause, inner) => {
                self.nested(|run| run.each(clause, &mut |run| run.build(inner, elements, fields)))
            }
        })
    }

    /// Checks that a value can be used as a whole: no part of it is unknown, sensitive or an
    /// unordered list. Returns whether it has a struct of several fields, whose order may matter.
    pub(super) fn read_whole(&mut self, data: &'a Data) -> FlatResult<bool> {
        self.spend(1)?;
        match data {
            Data::Unknown(_) | Data::Sensitive(_) => Err(FlatStop::Unsure),
            Data::String(text) => self.spend(text.len() / BYTES_PER_STEP).map(|()| false),
            Data::List(elements) => {
                require(!self.unordered.contains(&identity(elements)))?;
                let mut elements = elements.iter();
                self.nested(|run| {
                    elements.try_fold(false, |any, it| Ok(run.read_whole(it)? || any))
                })
            }
            Data::Struct(fields) => {
                self.assume(fields, Assumption::Only(&[]));
                let (many, mut values) = (fields.len() > 1, fields.iter().map(|(_, it)| it));
                self.nested(|run| values.try_fold(many, |any, it| Ok(run.read_whole(it)? || any)))
            }
            _ => Ok(false),
        }
    }

    pub(super) fn operate(
        &mut self,
        op: BinaryOp,
        left: &'a Data,
        right: &'a Data,
    ) -> FlatResult<&'a Data> {
        let result = match (op, left, right) {
            (BinaryOp::Match | BinaryOp::NotMatch, Data::String(text), Data::String(pattern)) => {
                let pattern = stdlib::compile_regex(pattern).or(Err(FlatStop::Unsure))?;
                self.spend(pattern.steps_to_search(text.len()))?;
                return Ok(bool_data(pattern.is_match(text) == (op == BinaryOp::Match)));
            }
            (BinaryOp::Add, Data::String(left), Data::String(right)) => {
                self.spend((left.len() + right.len()) / BYTES_PER_STEP)?;
                [&**left, right].concat().into()
            }
            (_, Data::Number(left), Data::Number(right))
                if let Some(result) = arithmetic(op, left, right) =>
            {
                let result = Data::from(result.or(Err(FlatStop::Unsure))?);
                self.spend(stdlib::footprint(&result) / BYTES_PER_STEP)?;
                result
            }
            _ => {
                if left.kind() == right.kind() && left.kind().within(Kind::COMPOSITE) {
                    self.read_whole(left).and(self.read_whole(right))?;
                }
                return compare(op, left, right)
                    .map(bool_data)
                    .ok_or(FlatStop::Unsure);
            }
        };
        Ok(self.arena.alloc(result))
    }

    pub(super) fn call(
        &mut self,
        builtin: Builtin,
        arguments: &[&'a Data],
    ) -> FlatResult<&'a Data> {
        let result = match (builtin, builtin.native(), arguments) {
            (Builtin::Library(function, _), ..) => {
                for (argument, kind) in arguments.iter().zip(function.params) {
                    require(argument.kind().within(*kind) && !self.read_whole(argument)?)?;
                }
                let arguments = SmallVec::<[_; 4]>::from_iter(arguments.iter().copied().cloned());
                self.spend(function.steps(&arguments))?;
                let result = (function.call)(&arguments).or(Err(FlatStop::Unsure))?;
                self.spend(stdlib::footprint(&result) / BYTES_PER_STEP)?;
                result
            }
            (_, Some(Native::Len), [whole]) => self.length(whole)?,
            (_, Some(Native::MinItems), [whole @ Data::List(_), least])
            | (_, Some(Native::MinFields), [whole @ Data::Struct(_), least]) => {
                return self.has_length(whole, BinaryOp::GreaterEqual, least);
            }
            (_, Some(Native::MaxItems), [whole @ Data::List(_), most])
            | (_, Some(Native::MaxFields), [whole @ Data::Struct(_), most]) => {
                return self.has_length(whole, BinaryOp::LessEqual, most);
            }
            (_, Some(Native::Contains), [Data::List(elements), sought]) => {
                return self.contains(elements, sought).map(bool_data);
            }
            (_, Some(Native::FlattenN), [Data::List(elements), Data::Number(depth)]) => {
                let depth = depth.to_i64().filter(|&it| depth.is_int() && it >= 0);
                let mut flat = Vec::new();
                self.flatten(elements, depth.ok_or(FlatStop::Unsure)?, &mut flat)?;
                Data::List(flat.into())
            }
            _ => return Err(FlatStop::Unsure),
        };
        Ok(match result {
            Data::Bool(value) => bool_data(value),
            other => self.arena.alloc(other),
        })
    }

    fn length(&mut self, whole: &'a Data) -> FlatResult<Data> {
        let length = match whole {
            Data::List(elements) => elements.len(),
            Data::String(text) => text.len(),
            Data::Struct(fields) => {
                self.assume(fields, Assumption::Only(&[]));
                fields.len()
            }
            _ => return Err(FlatStop::Unsure),
        };
        Ok(Data::from(length as i64))
    }

    fn has_length(&mut self, whole: &'a Data, op: BinaryOp, limit: &Data) -> FlatResult<&'a Data> {
        require(limit.kind() == Kind::INT)?;
        (compare(op, &self.length(whole)?, limit).map(bool_data)).ok_or(FlatStop::Unsure)
    }

    fn contains(&mut self, elements: &'a [Data], sought: &'a Data) -> FlatResult<bool> {
        self.read_whole(sought)?;
        if let (Data::String(text), true) = (sought, elements.len() > FEW_MEMBERS)
            && let Some(index) = self.index(elements, |it| Some((it.as_str()?, it)))
        {
            return Ok(index.contains_key(&**text));
        }
        for element in elements {
            self.read_whole(element)?;
            if element == sought {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn flatten(&mut self, elements: &[Data], depth: i64, flat: &mut Vec<Data>) -> FlatResult<()> {
        self.spend(elements.len())?;
        require(!self.unordered.contains(&identity(elements)))?;
        for element in elements {
            match element.unmarked() {
                Data::List(inner) if depth > 0 => {
                    self.nested(|run| run.flatten(inner, depth - 1, flat))?
                }
                Data::Unknown(_) => return Err(FlatStop::Unsure),
                other => flat.push(other.clone()),
            }
        }
        Ok(())
    }
}

impl StructBuilder<'_> {
    fn finish(self) -> Data {
        let fields = self.0.into_iter();
        (fields.map(|(key, value)| (key, value.map_or_else(Data::clone, StructBuilder::finish))))
            .collect()
    }
}

fn element_at<'e, T>(elements: &'e [T], index: &Number) -> Option<&'e T> {
    let index = index.to_i64().filter(|_| index.is_int())?;
    elements.get(usize::try_from(index).ok()?)
}

fn bool_data<'a>(value: bool) -> &'a Data {
    static TRUTHS: [Data; 2] = [Data::Bool(false), Data::Bool(true)];
    &TRUTHS[usize::from(value)]
}
