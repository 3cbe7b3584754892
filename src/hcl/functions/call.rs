//! The calling convention that all functions share. The arguments are counted and converted, a null
//! is rejected, an unknown makes the result unknown, and a sensitive argument makes it sensitive. A
//! [`Parameter`] can leave each of these to the function's body.

use num_bigint::BigInt;
use pravo_cue::stdlib::{MAX_BYTES, MAX_ELEMENTS};

use super::{Context, Function};
use crate::hcl::value::{Content, Error, Real, Type, Value, convert, type_name};

pub type CallResult<T = Value> = Result<T, Error>;
pub type Body = fn(&mut Call) -> CallResult;

/// The type of one parameter, and which special values reach the function's body.
#[derive(Clone, Copy)]
pub struct Parameter {
    ty: fn() -> Type,
    takes_null: bool,
    takes_unknown: bool,
    /// Whether the body accepts a null or an unknown that has no type. If not, such an argument
    /// makes the result an unknown with no type.
    takes_untyped: bool,
    marks: MarkPropagation,
}

/// Which of an argument's marks make the whole result sensitive.
#[derive(Clone, Copy)]
enum MarkPropagation {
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
            marks: MarkPropagation::Any,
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

    /// Only a mark on the whole argument makes the result sensitive. The body sees the marks of its
    /// elements and attributes.
    pub const fn with_marked_parts(mut self) -> Parameter {
        self.marks = MarkPropagation::Outermost;
        self
    }

    /// The body sees all of the argument's marks, and must pass them on to the result itself.
    pub const fn with_marks(mut self) -> Parameter {
        self.marks = MarkPropagation::None;
        self
    }
}

/// Declares a function with fixed parameters. The builder methods of [`Function`] add the rest.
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
    pub(super) const fn returning(mut self, ty: fn() -> Type) -> Function {
        self.returns = Some(ty);
        self
    }

    pub(super) const fn selecting_arguments(mut self) -> Function {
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

    /// Allows up to `most` further arguments, each described by `rest`.
    pub(super) const fn optional(mut self, rest: Parameter, most: usize) -> Function {
        self.rest = Some((rest, most));
        self
    }

    pub fn call(&self, arguments: &[Value], context: &mut dyn Context) -> CallResult {
        self.check_count(arguments.len())?;
        let rest = self.rest.iter().map(|(parameter, _)| parameter).cycle();
        let parameters = self.parameters.iter().chain(rest);
        let (mut sensitive, mut has_unknown, mut is_untyped) = (false, false, false);
        let mut converted = Vec::with_capacity(arguments.len());
        for (index, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
            if argument.is_null() && !parameter.takes_null {
                return Err(in_argument(Error::invalid("it must not be null"), index));
            }
            let mut value =
                convert(argument, &(parameter.ty)()).map_err(|e| in_argument(e, index))?;
            has_unknown |= !value.is_known() && !parameter.takes_unknown;
            is_untyped |= value.is_untyped() && !parameter.takes_untyped;
            match parameter.marks {
                MarkPropagation::Any if value.has_sensitive() => {
                    (sensitive, value) = (true, value.wholly_nonsensitive());
                }
                MarkPropagation::Outermost => {
                    sensitive |= std::mem::take(&mut value.marks.sensitive)
                }
                MarkPropagation::Any | MarkPropagation::None => {}
            }
            converted.push(value);
        }
        let mut result = if is_untyped {
            Value::unknown(Type::Dynamic)
        } else if has_unknown {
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

    fn check_count(&self, given: usize) -> CallResult<()> {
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

/// What a function's body receives. The arguments already have their parameters' types, so an
/// accessor such as [`Call::text`] cannot fail on a parameter of that type.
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

    pub fn real(&self, index: usize) -> Real {
        self.value(index).as_real().unwrap_or(Real::count(0))
    }

    pub fn int(&self, index: usize) -> CallResult<i64> {
        (self.real(index).number.to_i64()).ok_or_else(|| {
            self.invalid_argument(index, "it must be a whole number that fits in 64 bits")
        })
    }

    pub fn count(&self, index: usize) -> CallResult<usize> {
        usize::try_from(self.int(index)?)
            .map_err(|_| self.invalid_argument(index, "it must not be negative"))
    }

    pub fn big_int(&self, index: usize) -> CallResult<BigInt> {
        (self.real(index).number.to_bigint())
            .ok_or_else(|| self.invalid_argument(index, "it must be a whole number"))
    }

    /// The strings of an argument that is a wholly known list of strings. A null is an error.
    pub fn texts(&self, index: usize) -> CallResult<Vec<&'a str>> {
        let texts = self
            .elements(index)
            .iter()
            .enumerate()
            .map(|(at, element)| {
                (element.as_str())
                    .ok_or_else(|| self.invalid_argument(index, format!("element {at} is null")))
            });
        texts.collect()
    }

    pub fn is_known(&self) -> bool {
        self.arguments.iter().all(Value::is_known)
    }

    pub fn is_wholly_known(&self) -> bool {
        self.arguments.iter().all(Value::is_wholly_known)
    }

    pub fn invalid_argument(&self, index: usize, cause: impl Into<String>) -> Error {
        in_argument(Error::invalid(cause), index)
    }

    pub fn wrong_type(&self, index: usize, wanted: &str) -> Error {
        let found = type_name(&self.value(index).ty());
        self.invalid_argument(index, format!("{wanted} is required, but found {found}"))
    }
}

/// The sort of collection that a value is, or will be once it is known. Unlike the value's type,
/// this can be found without walking the value.
#[derive(Clone, Copy, PartialEq)]
pub enum CollectionKind<'a> {
    List(&'a Type),
    Set(&'a Type),
    Map(&'a Type),
    Tuple,
    Object,
    Other,
}

impl CollectionKind<'_> {
    pub fn of(value: &Value) -> CollectionKind<'_> {
        match &value.content {
            Content::List(element, _) => CollectionKind::List(element),
            Content::Set(element, _) => CollectionKind::Set(element),
            Content::Map(element, _) => CollectionKind::Map(element),
            Content::Tuple(_) => CollectionKind::Tuple,
            Content::Object(_) => CollectionKind::Object,
            Content::Null(ty) | Content::Unknown { ty, .. } => match &**ty {
                Type::List(element) => CollectionKind::List(element),
                Type::Set(element) => CollectionKind::Set(element),
                Type::Map(element) => CollectionKind::Map(element),
                Type::Tuple(_) => CollectionKind::Tuple,
                Type::Object(_) => CollectionKind::Object,
                _ => CollectionKind::Other,
            },
            _ => CollectionKind::Other,
        }
    }

    pub fn is_sequence(self) -> bool {
        matches!(
            self,
            CollectionKind::List(_) | CollectionKind::Set(_) | CollectionKind::Tuple
        )
    }
}

/// Turns an unknown tuple or object into a known one with unknown members, which its type lists.
/// Any other value is returned unchanged.
pub fn expand_unknown(value: &Value) -> Value {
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

/// Returns `result` if `is_known`, and otherwise an unknown of the same type and sensitivity.
pub fn unknown_unless(result: Value, is_known: bool) -> Value {
    match is_known {
        true => result,
        false => Value::unknown(result.ty()).sensitive_if(result.marks.sensitive),
    }
}

pub fn text(text: impl AsRef<str>) -> CallResult {
    check_bytes(text.as_ref().len())?;
    Ok(Value::string(text))
}

pub fn list_of_strings(texts: impl IntoIterator<Item: AsRef<str>>) -> Value {
    Value::list(Type::String, texts.into_iter().map(Value::string))
}

pub fn check_bytes(count: usize) -> CallResult<()> {
    check_size(count, MAX_BYTES, "bytes")
}

pub fn check_elements(count: usize) -> CallResult<()> {
    check_size(count, MAX_ELEMENTS, "elements")
}

fn check_size(count: usize, limit: usize, unit: &str) -> CallResult<()> {
    match count > limit {
        true => Err(Error::Limit(format!(
            "the result would have more than {limit} {unit}"
        ))),
        false => Ok(()),
    }
}
