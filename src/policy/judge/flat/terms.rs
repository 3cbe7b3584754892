//! The values of a rule's expressions.

use std::fmt::Write;
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::residual::{Builtin, Form, Member, Native, Term, arithmetic, compare};
use pravo_cue::syntax::ast::BinaryOp;
use pravo_cue::{Data, Kind, stdlib};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::checks::is_same;
use super::{Assumption, BYTES_PER_STEP, PICKING_KEYS, Run, Stop, Sure, identity, require};

/// Up to this many members, searching them is quicker than making an index.
const FEW_MEMBERS: usize = 48;

/// A struct that is being built. Two literals for one key add up.
#[derive(Default)]
struct Built<'a>(IndexMap<Arc<str>, Result<Built<'a>, &'a Data>>);

impl<'a> Run<'a> {
    /// A value that is there and is known, though its members need not be.
    pub(super) fn value(&mut self, term: &'a Term) -> Sure<&'a Data> {
        match self.term(term) {
            Ok(Data::Unknown(_)) | Err(_) => Err(Stop::Unsure),
            value => value,
        }
    }

    pub(super) fn values(&mut self, terms: &'a [Term]) -> Sure<SmallVec<[&'a Data; 4]>> {
        terms.iter().map(|term| self.value(term)).collect()
    }

    pub(super) fn boolean(&mut self, term: &'a Term) -> Sure<bool> {
        self.value(term)?.as_bool().ok_or(Stop::Unsure)
    }

    #[inline]
    fn term(&mut self, term: &'a Term) -> Sure<&'a Data> {
        match &term.form {
            Form::Constant(data) => Ok(data),
            Form::Variable(slot) => Ok(self.variables[*slot].0),
            form => self
                .spend(1)
                .and_then(|()| self.nested(|run| run.compute(form))),
        }
    }

    fn compute(&mut self, form: &'a Form) -> Sure<&'a Data> {
        match form {
            Form::Shared(number) => {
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
            Form::Select { base, key, default } => {
                let key = self.value(key)?;
                if !self.doubts.has_matched {
                    let picks = key.as_str().is_none_or(|key| PICKING_KEYS.contains(&key));
                    self.doubts.has_matched = !picks;
                }
                match self.term(base) {
                    Err(Stop::Violated) => Err(Stop::Unsure),
                    base => self.select(base?, key, default.as_ref()),
                }
            }
            Form::Exists(operand) => match self.term(operand) {
                Ok(Data::Unknown(_)) | Err(Stop::Unsure) => Err(Stop::Unsure),
                found => Ok(truth(found.is_ok())),
            },
            Form::Not(operand) => Ok(truth(!self.boolean(operand)?)),
            Form::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let decisive = Ok(*op == BinaryOp::Or);
                match self.boolean(&operands[0]) {
                    left if left == decisive => left.map(truth),
                    left => match self.boolean(&operands[1]) {
                        right if right == decisive => right.map(truth),
                        right => left.and(right).map(truth),
                    },
                }
            }
            Form::Binary(op, operands) => {
                let (left, right) = (self.value(&operands[0])?, self.value(&operands[1])?);
                self.operate(*op, left, right)
            }
            Form::Interpolation(parts) => {
                let mut text = String::new();
                for part in parts {
                    let _ = match self.value(part)? {
                        Data::String(part) => text.write_str(part),
                        Data::Number(number) => write!(text, "{number}"),
                        Data::Bool(value) => write!(text, "{value}"),
                        _ => return Err(Stop::Unsure),
                    };
                    self.spend(text.len() / BYTES_PER_STEP)?;
                }
                Ok(self.made.alloc(text.into()))
            }
            Form::Call(builtin, arguments) => {
                let arguments = self.values(arguments)?;
                self.call(*builtin, &arguments)
            }
            Form::List(members) => {
                let outer = std::mem::take(&mut self.met_unordered);
                let mut elements = Vec::new();
                let result = self.build(members, &mut elements, &mut Built::default());
                let elements: Arc<[Data]> = elements.into();
                if std::mem::replace(&mut self.met_unordered, outer) {
                    self.unordered.insert(identity(&elements));
                }
                let list = self.made.alloc(Data::List(elements));
                result.map(|()| &*list)
            }
            Form::Struct(members) => {
                let mut built = Built::default();
                self.build(members, &mut Vec::new(), &mut built)?;
                Ok(self.made.alloc(built.finish()))
            }
            Form::Constrained(value, constraint) => {
                let value = self.value(value)?;
                let is_copy = value.kind().within(Kind::COMPOSITE);
                let outer = std::mem::replace(&mut self.is_copy, is_copy);
                let holds = self.holds(constraint, value);
                self.is_copy = outer;
                match holds? {
                    true => Ok(value),
                    false => require(!self.rule.has_defaults).and(Err(Stop::Violated)),
                }
            }
            Form::Constant(_) | Form::Variable(_) | Form::Choice(_) | Form::Opaque(_) => {
                Err(Stop::Unsure)
            }
        }
    }

    fn select(&mut self, base: &'a Data, key: &'a Data, or: Option<&'a Data>) -> Sure<&'a Data> {
        let found = match (base, key) {
            (Data::Struct(fields), Data::String(key)) => self.look_up(fields, key).or_else(|| {
                let assumed = or.map(|default| Assumption::Default(key, default));
                self.assume(fields, assumed.unwrap_or(Assumption::Absent(key)));
                or
            }),
            (Data::List(elements), Data::Number(index)) if index.is_int() => {
                require(!self.unordered.contains(&identity(elements)))?;
                let index = index.to_i64().and_then(|index| usize::try_from(index).ok());
                index.and_then(|index| elements.get(index))
            }
            (Data::Unknown(_), _) => return Err(Stop::Unsure),
            _ => None,
        };
        found.map(Data::unmarked).ok_or(Stop::Missing)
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

    fn build(
        &mut self,
        members: &'a [Member],
        elements: &mut Vec<Data>,
        fields: &mut Built<'a>,
    ) -> Sure<()> {
        members.iter().try_for_each(|member| match member {
            Member::Element(value) => {
                elements.push(self.term(value).or(Err(Stop::Unsure))?.clone());
                Ok(())
            }
            Member::Field(key, value) => {
                let Data::String(key) = self.value(key)? else {
                    return Err(Stop::Unsure);
                };
                let field = fields.0.entry(key.clone());
                if let Form::Struct(inner) = &value.form {
                    let built = field.or_insert_with(|| Ok(Built::default())).as_mut();
                    return self.build(inner, elements, built.or(Err(Stop::Unsure))?);
                }
                let value = self.term(value).or(Err(Stop::Unsure))?;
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

    /// For a value of which every part counts. Says whether the order of some fields might, too.
    pub(super) fn read_whole(&mut self, data: &'a Data) -> Sure<bool> {
        self.spend(1)?;
        match data {
            Data::Unknown(_) | Data::Sensitive(_) => Err(Stop::Unsure),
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
    ) -> Sure<&'a Data> {
        let result = match (op, left, right) {
            (BinaryOp::Match | BinaryOp::NotMatch, Data::String(text), Data::String(pattern)) => {
                let pattern = stdlib::compile_regex(pattern).or(Err(Stop::Unsure))?;
                self.spend(pattern.steps_to_search(text.len()))?;
                return Ok(truth(pattern.is_match(text) == (op == BinaryOp::Match)));
            }
            (BinaryOp::Add, Data::String(left), Data::String(right)) => {
                self.spend((left.len() + right.len()) / BYTES_PER_STEP)?;
                [&**left, right].concat().into()
            }
            (_, Data::Number(left), Data::Number(right))
                if let Some(result) = arithmetic(op, left, right) =>
            {
                let result = Data::from(result.or(Err(Stop::Unsure))?);
                self.spend(stdlib::footprint(&result) / BYTES_PER_STEP)?;
                result
            }
            _ => {
                if left.kind() == right.kind() && left.kind().within(Kind::COMPOSITE) {
                    self.read_whole(left).and(self.read_whole(right))?;
                }
                return compare(op, left, right).map(truth).ok_or(Stop::Unsure);
            }
        };
        Ok(self.made.alloc(result))
    }

    pub(super) fn call(&mut self, builtin: Builtin, arguments: &[&'a Data]) -> Sure<&'a Data> {
        let result = match (builtin, builtin.native(), arguments) {
            (Builtin::Library(function, _), ..) => {
                for (argument, kind) in arguments.iter().zip(function.params) {
                    require(argument.kind().within(*kind) && !self.read_whole(argument)?)?;
                }
                let arguments = SmallVec::<[_; 4]>::from_iter(arguments.iter().copied().cloned());
                self.spend(function.steps(&arguments))?;
                let result = (function.call)(&arguments).or(Err(Stop::Unsure))?;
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
                return self.contains(elements, sought).map(truth);
            }
            (_, Some(Native::FlattenN), [Data::List(elements), Data::Number(depth)]) => {
                let depth = depth.to_i64().filter(|&it| depth.is_int() && it >= 0);
                let mut flat = Vec::new();
                self.flatten(elements, depth.ok_or(Stop::Unsure)?, &mut flat)?;
                Data::List(flat.into())
            }
            _ => return Err(Stop::Unsure),
        };
        Ok(match result {
            Data::Bool(value) => truth(value),
            other => self.made.alloc(other),
        })
    }

    fn length(&mut self, whole: &'a Data) -> Sure<Data> {
        let length = match whole {
            Data::List(elements) => elements.len(),
            Data::String(text) => text.len(),
            Data::Struct(fields) => {
                self.assume(fields, Assumption::Only(&[]));
                fields.len()
            }
            _ => return Err(Stop::Unsure),
        };
        Ok(Data::from(length as i64))
    }

    fn has_length(&mut self, whole: &'a Data, op: BinaryOp, limit: &Data) -> Sure<&'a Data> {
        require(limit.kind() == Kind::INT)?;
        (compare(op, &self.length(whole)?, limit).map(truth)).ok_or(Stop::Unsure)
    }

    fn contains(&mut self, elements: &'a [Data], sought: &'a Data) -> Sure<bool> {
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

    fn flatten(&mut self, elements: &[Data], depth: i64, flat: &mut Vec<Data>) -> Sure<()> {
        self.spend(elements.len())?;
        require(!self.unordered.contains(&identity(elements)))?;
        for element in elements {
            match element.unmarked() {
                Data::List(inner) if depth > 0 => {
                    self.nested(|run| run.flatten(inner, depth - 1, flat))?
                }
                Data::Unknown(_) => return Err(Stop::Unsure),
                other => flat.push(other.clone()),
            }
        }
        Ok(())
    }
}

impl Built<'_> {
    fn finish(self) -> Data {
        let fields = self.0.into_iter();
        (fields.map(|(key, value)| (key, value.map_or_else(Data::clone, Built::finish)))).collect()
    }
}

fn truth<'a>(value: bool) -> &'a Data {
    static TRUTHS: [Data; 2] = [Data::Bool(false), Data::Bool(true)];
    &TRUTHS[usize::from(value)]
}
