//! What every call has in common. The arguments are counted and converted, a null is refused, an
//! unknown makes the result unknown, and a secret makes it sensitive. A parameter can leave each
//! of these to the function's body.

use num_bigint::BigInt;
use pravo_cue::number::Number;
use pravo_cue::stdlib::{MAX_BYTES, MAX_ELEMENTS};

use super::{Context, Function};
use crate::hcl::value::{Content, Error, Type, Value, convert, type_name};

pub type Outcome<T = Value> = Result<T, Error>;
pub type Body = fn(&mut Call) -> Outcome;

#[derive(Clone, Copy)]
pub struct Parameter {
    ty: fn() -> Type,
    takes_null: bool,
    takes_unknown: bool,
    /// A null or an unknown with no type. Otherwise the result has none either.
    takes_untyped: bool,
    marks: Marking,
}

/// Which of an argument's marks make the whole result sensitive.
#[derive(Clone, Copy)]
enum Marking {
    Any,
    Outermost,
    None,
}

pub const ANY: Parameter = Parameter::of(|| Type::Dynamic);
pub const STRING: Parameter = Parameter::of(string);
pub const NUMBER: Parameter = Parameter::of(number);
pub const STRINGS: Parameter = Parameter::of(strings);
pub const LIST: Parameter = Parameter::of(|| Type::List(Type::Dynamic.into()));

pub fn string() -> Type {
    Type::String
}

pub fn number() -> Type {
    Type::Number
}

pub fn boolean() -> Type {
    Type::Bool
}

pub fn strings() -> Type {
    Type::List(Type::String.into())
}

impl Parameter {
    pub const fn of(ty: fn() -> Type) -> Parameter {
        Parameter {
            ty,
            takes_null: false,
            takes_unknown: false,
            takes_untyped: false,
            marks: Marking::Any,
        }
    }

    pub const fn or_null(mut self) -> Parameter {
        self.takes_null = true;
        self.or_untyped()
    }

    pub const fn or_unknown(mut self) -> Parameter {
        self.takes_unknown = true;
        self
    }

    pub const fn or_untyped(mut self) -> Parameter {
        self.takes_untyped = true;
        self
    }

    /// Its parts keep their own marks.
    pub const fn with_marked_parts(mut self) -> Parameter {
        self.marks = Marking::Outermost;
        self
    }

    /// The body sees all its marks, and must pass them on.
    pub const fn with_marks(mut self) -> Parameter {
        self.marks = Marking::None;
        self
    }
}

pub const fn function(
    name: &'static str,
    parameters: &'static [Parameter],
    body: Body,
) -> Function {
    Function {
        name,
        returns: None,
        selects: false,
        parameters,
        rest: None,
        may_give_null: false,
        body,
    }
}

impl Function {
    pub(super) const fn giving(mut self, ty: fn() -> Type) -> Function {
        self.returns = Some(ty);
        self
    }

    pub(super) const fn selecting(mut self) -> Function {
        self.selects = true;
        self
    }

    pub(super) const fn nullable(mut self) -> Function {
        self.may_give_null = true;
        self
    }

    pub(super) const fn variadic(self, rest: Parameter) -> Function {
        self.optional(rest, usize::MAX)
    }

    pub(super) const fn optional(mut self, rest: Parameter, most: usize) -> Function {
        self.rest = Some((rest, most));
        self
    }

    pub fn call(&self, arguments: &[Value], context: &mut dyn Context) -> Outcome {
        self.check_count(arguments.len())?;
        let rest = self.rest.iter().map(|(parameter, _)| parameter).cycle();
        let parameters = self.parameters.iter().chain(rest);
        let (mut sensitive, mut waits, mut is_untyped) = (false, false, false);
        let mut converted = Vec::with_capacity(arguments.len());
        for (index, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
            if argument.is_null() && !parameter.takes_null {
                return Err(in_argument(Error::invalid("it must not be null"), index));
            }
            let mut value =
                convert(argument, &(parameter.ty)()).map_err(|e| in_argument(e, index))?;
            waits |= !value.is_known() && !parameter.takes_unknown;
            is_untyped |= value.is_untyped() && !parameter.takes_untyped;
            match parameter.marks {
                Marking::Any if value.has_sensitive() => {
                    (sensitive, value) = (true, value.wholly_nonsensitive());
                }
                Marking::Outermost => sensitive |= std::mem::take(&mut value.marks.sensitive),
                Marking::Any | Marking::None => {}
            }
            converted.push(value);
        }
        let mut result = if is_untyped {
            Value::unknown(Type::Dynamic)
        } else if waits {
            Value::unknown(self.returns.map_or(Type::Dynamic, |ty| ty()))
        } else {
            let arguments = &converted;
            (self.body)(&mut Call { arguments, context })?
        };
        if !self.selects {
            result.marks.origin = None;
        }
        if !self.may_give_null {
            result = result.not_null();
        }
        Ok(result.sensitive_if(sensitive))
    }

    fn check_count(&self, given: usize) -> Outcome<()> {
        let least = self.parameters.len();
        let most = least.saturating_add(self.rest.map_or(0, |(_, most)| most));
        let wanted = match most {
            _ if (least..=most).contains(&given) => return Ok(()),
            usize::MAX => format!("at least {least}"),
            _ if most == least => least.to_string(),
            _ => format!("{least} to {most}"),
        };
        Err(Error::Invalid(format!(
            "the number of arguments must be {wanted}, not {given}"
        )))
    }
}

pub fn in_argument(error: Error, index: usize) -> Error {
    error.within(format_args!("argument {}", index + 1))
}

/// The arguments have the types of their parameters, so those that read one as such cannot fail.
pub struct Call<'a> {
    pub arguments: &'a [Value],
    pub context: &'a mut dyn Context,
}

impl<'a> Call<'a> {
    pub fn value(&self, index: usize) -> &'a Value {
        &self.arguments[index]
    }

    pub fn text(&self, index: usize) -> &'a str {
        self.value(index).as_str().unwrap_or_default()
    }

    pub fn elements(&self, index: usize) -> &'a [Value] {
        self.value(index).elements().unwrap_or_default()
    }

    pub fn number(&self, index: usize) -> Number {
        self.value(index).as_number().cloned().unwrap_or(0.into())
    }

    pub fn int(&self, index: usize) -> Outcome<i64> {
        (self.number(index).to_i64())
            .ok_or_else(|| self.refuse(index, "it must be a whole number that fits in 64 bits"))
    }

    pub fn count(&self, index: usize) -> Outcome<usize> {
        usize::try_from(self.int(index)?).map_err(|_| self.refuse(index, "it must not be negative"))
    }

    pub fn big_int(&self, index: usize) -> Outcome<BigInt> {
        (self.number(index).to_bigint())
            .ok_or_else(|| self.refuse(index, "it must be a whole number"))
    }

    /// Of a list of strings that is wholly known.
    pub fn texts(&self, index: usize) -> Outcome<Vec<&'a str>> {
        let texts = self
            .elements(index)
            .iter()
            .enumerate()
            .map(|(at, element)| {
                (element.as_str())
                    .ok_or_else(|| self.refuse(index, format!("element {at} is null")))
            });
        texts.collect()
    }

    pub fn is_known(&self) -> bool {
        self.arguments.iter().all(Value::is_known)
    }

    pub fn is_wholly_known(&self) -> bool {
        self.arguments.iter().all(Value::is_wholly_known)
    }

    pub fn refuse(&self, index: usize, cause: impl Into<String>) -> Error {
        in_argument(Error::invalid(cause), index)
    }

    pub fn mistyped(&self, index: usize, wanted: &str) -> Error {
        let found = type_name(&self.value(index).ty());
        self.refuse(index, format!("{wanted} is required, but found {found}"))
    }
}

/// What sort of value it is or will be. Unlike its type, this costs nothing to find.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape<'a> {
    List(&'a Type),
    Set(&'a Type),
    Map(&'a Type),
    Tuple,
    Object,
    Other,
}

impl Shape<'_> {
    pub fn of(value: &Value) -> Shape<'_> {
        match &value.content {
            Content::List(element, _) => Shape::List(element),
            Content::Set(element, _) => Shape::Set(element),
            Content::Map(element, _) => Shape::Map(element),
            Content::Tuple(_) => Shape::Tuple,
            Content::Object(_) => Shape::Object,
            Content::Null(ty) | Content::Unknown { ty, .. } => match &**ty {
                Type::List(element) => Shape::List(element),
                Type::Set(element) => Shape::Set(element),
                Type::Map(element) => Shape::Map(element),
                Type::Tuple(_) => Shape::Tuple,
                Type::Object(_) => Shape::Object,
                _ => Shape::Other,
            },
            _ => Shape::Other,
        }
    }

    pub fn is_sequence(self) -> bool {
        matches!(self, Shape::List(_) | Shape::Set(_) | Shape::Tuple)
    }
}

/// An unknown tuple or object as a known one of unknown parts, since its type lists them.
pub fn opened(value: &Value) -> Value {
    let part = |ty: &Type| Value::unknown(ty.clone());
    match &value.content {
        Content::Unknown { ty, .. } => match &**ty {
            Type::Tuple(all) => Value::tuple(all.iter().map(part)),
            Type::Object(all) => {
                Value::object(all.keys().cloned().zip(all.values().map(part)).collect())
            }
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

/// An unknown of the result's type, unless the arguments that it was made from are known.
pub fn unless_opened(result: Value, is_known: bool) -> Value {
    match is_known {
        true => result,
        false => Value::unknown(result.ty()).sensitive_if(result.marks.sensitive),
    }
}

pub fn text(text: impl AsRef<str>) -> Outcome {
    check_bytes(text.as_ref().len())?;
    Ok(Value::string(text))
}

pub fn list_of_strings(texts: impl IntoIterator<Item: AsRef<str>>) -> Value {
    Value::list(Type::String, texts.into_iter().map(Value::string))
}

pub fn check_bytes(count: usize) -> Outcome<()> {
    check_size(count, MAX_BYTES, "bytes")
}

pub fn check_elements(count: usize) -> Outcome<()> {
    check_size(count, MAX_ELEMENTS, "elements")
}

fn check_size(count: usize, limit: usize, unit: &str) -> Outcome<()> {
    match count > limit {
        true => Err(Error::Limit(format!(
            "the result would have more than {limit} {unit}"
        ))),
        false => Ok(()),
    }
}
