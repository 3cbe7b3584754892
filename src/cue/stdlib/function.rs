//! How a Rust function becomes a CUE one. Its Rust types give its CUE signature, so the two
//! cannot disagree.

use std::fmt::{self, Display};
use std::sync::Arc;

use num_bigint::BigInt;

use super::pattern::{Pattern, compile_regex};
use super::size::{check_bytes, check_elements, footprint};
use crate::number::{Number, NumberError};
use crate::{Data, Kind};

/// One function of the standard library.
pub struct Function {
    pub name: &'static str,
    pub params: &'static [Kind],
    /// How many of the last parameters have defaults, and so may be left out of a call.
    pub optional: usize,
    pub result: Kind,
    /// Whether it is a constraint when its first argument is left out. The constraint fails on
    /// `false` and on an error.
    pub validator: bool,
    pub cost: Cost,
    /// Takes concrete data, with nothing unknown or sensitive in it.
    pub call: fn(&[Data]) -> Result<Data, CallError>,
}

/// What a call costs beyond reading its arguments and making its result.
#[derive(Clone, Copy)]
pub enum Cost {
    /// Nothing worth counting.
    Negligible,
    /// It sums a power series in decimals. The cost is lower if its second argument is an int, as
    /// in `math.Pow(x, 2)`.
    Series,
    /// It takes as many rounds as its first argument says.
    Recurrence,
    /// Its first argument is a regular expression, and the next, if any, a text to search.
    Search,
    /// It checks a signature.
    Signature,
    /// It runs its first argument as a template on its second.
    Template,
}

impl Function {
    /// The compiled regular expression of a call, if this function takes one.
    pub fn pattern(&self, arguments: &[Data]) -> Option<Arc<Pattern>> {
        let source = arguments
            .first()
            .filter(|_| matches!(self.cost, Cost::Search))?;
        compile_regex(source.as_str()?).ok()
    }

    /// Its cost in the evaluator's steps, without that of compiling a pattern.
    pub fn steps(&self, arguments: &[Data]) -> usize {
        let steps = || match self.cost {
            Cost::Negligible => None,
            Cost::Series => match arguments.get(1).and_then(Data::as_number) {
                Some(power) if power.is_int() => Some(32),
                _ => Some(1000),
            },
            Cost::Recurrence => {
                let rounds = arguments.first()?.as_number()?.to_i64()?.unsigned_abs();
                Some(rounds.min(1 << 20) as usize / 16)
            }
            Cost::Signature => Some(1000),
            Cost::Template => {
                let template = arguments.first()?.as_str()?;
                Some(super::template::steps(template, arguments.get(1)?))
            }
            Cost::Search => {
                let bytes = arguments.get(1)?.as_str()?.len();
                Some(self.pattern(arguments)?.steps_to_search(bytes))
            }
        };
        steps().unwrap_or(0)
    }
}

/// Why a call failed. The message may quote the arguments, so it is as sensitive as they are.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CallError {
    /// The function has no value for these arguments.
    #[error("{0}")]
    Failed(String),
    /// The result would exceed a limit. This abandons the evaluation, since the call is not
    /// invalid.
    #[error("{0}")]
    Limit(String),
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl From<NumberError> for CallError {
    fn from(error: NumberError) -> CallError {
        if error.is_limit() {
            CallError::Limit(error.to_string())
        } else {
            failure(error)
        }
    }
}

pub(super) type CallResult<T> = Result<T, CallError>;

pub(super) fn failure(cause: impl Display) -> CallError {
    CallError::Failed(cause.to_string())
}

/// A count argument, where a negative one means all.
pub(super) fn at_most(n: i64) -> usize {
    usize::try_from(n).unwrap_or(usize::MAX)
}

/// Declares `FUNCTIONS` from lines of the form `Name(argument: Type) -> Type = expression;`.
/// The expression may use `?`. A [`Cost`] may come first, as in `#[Series]`.
macro_rules! functions {
    ($($(#[$cost:ident])? $name:ident($($argument:ident: $param:ty),*) -> $result:ty = $body:expr;)*) => {
        pub(in crate::stdlib) static FUNCTIONS: &[$crate::stdlib::Function] = {
            use $crate::stdlib::function::{Cost, Output, Param};
            &[$($crate::stdlib::Function {
                name: stringify!($name),
                params: &[$(<$param as Param>::KIND),*],
                optional: 0 $(+ <$param as Param>::OPTIONAL as usize)*,
                result: <$result as Output>::KIND,
                validator: <$result as Output>::KIND.within($crate::Kind::BOOL),
                cost: [$(Cost::$cost,)? Cost::Negligible][0],
                call: |arguments| {
                    let mut arguments = arguments.iter();
                    $(let $argument = <$param as Param>::take(arguments.next())?;)*
                    let result: $result = $body;
                    result.into_data()
                },
            }),*]
        };
    };
}

pub(super) use functions;

/// A Rust type that an argument converts to.
pub(super) trait Param<'a>: Sized {
    const KIND: Kind;
    const OPTIONAL: bool = false;

    fn convert(data: &'a Data) -> CallResult<Self>;

    fn take(argument: Option<&'a Data>) -> CallResult<Self> {
        Self::convert(argument.ok_or_else(|| failure("not enough arguments"))?)
    }
}

pub(super) fn mismatch(data: &Data, expected: Kind) -> CallError {
    failure(format!("cannot use {} as {expected}", data.kind()))
}

macro_rules! params {
    ($($param:ty: $kind:ident, $convert:expr;)*) => {$(
        impl<'a> Param<'a> for $param {
            const KIND: Kind = Kind::$kind;

            fn convert(data: &'a Data) -> CallResult<Self> {
                $convert(data).ok_or_else(|| mismatch(data, Kind::$kind))
            }
        }
    )*};
}

params! {
    &'a Data: ANY, Some;
    bool: BOOL, Data::as_bool;
    &'a Number: NUMBER, Data::as_number;
    BigInt: INT, |data: &Data| data.as_number()?.to_bigint();
    &'a str: STRING, Data::as_str;
    &'a [u8]: TEXT, bytes_of;
    &'a [Data]: LIST, Data::as_list;
}

impl Param<'_> for f64 {
    const KIND: Kind = Kind::NUMBER;

    fn convert(data: &Data) -> CallResult<f64> {
        let text = <&Number>::convert(data)?.to_string();
        let nearest = text.parse().ok().filter(|value: &f64| value.is_finite());
        nearest.ok_or_else(|| failure(format!("cannot use {text} as a 64-bit float")))
    }
}

fn bytes_of(data: &Data) -> Option<&[u8]> {
    match data {
        Data::String(text) => Some(text.as_bytes()),
        Data::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

macro_rules! integer_params {
    ($($param:ty),*) => {$(
        impl Param<'_> for $param {
            const KIND: Kind = Kind::INT;

            fn convert(data: &Data) -> CallResult<Self> {
                let value = BigInt::convert(data)?;
                Self::try_from(&value).map_err(|_| failure(format!("int {value} is out of range")))
            }
        }
    )*};
}

integer_params!(u8, i64, u64, usize);

impl<'a, T: Param<'a>> Param<'a> for Vec<T> {
    const KIND: Kind = Kind::LIST;

    fn convert(data: &'a Data) -> CallResult<Self> {
        let convert = |(index, element)| {
            T::convert(element).map_err(|cause| failure(format!("element {index}: {cause}")))
        };
        let elements = <&[Data]>::convert(data)?;
        elements.iter().enumerate().map(convert).collect()
    }
}

impl<'a, T: Param<'a>> Param<'a> for Option<T> {
    const KIND: Kind = T::KIND;
    const OPTIONAL: bool = true;

    fn convert(data: &'a Data) -> CallResult<Self> {
        T::convert(data).map(Some)
    }

    fn take(argument: Option<&'a Data>) -> CallResult<Self> {
        argument.map(T::convert).transpose()
    }
}

/// A Rust type that a result converts from.
pub(super) trait Output {
    const KIND: Kind;

    fn into_data(self) -> CallResult<Data>;
}

/// A result of kind bytes, where `Vec<u8>` would be a list.
pub(super) struct Bytes(pub Vec<u8>);

/// A result of kind struct.
pub(super) struct Fields(Data);

impl<'a> FromIterator<(&'a str, Data)> for Fields {
    fn from_iter<I: IntoIterator<Item = (&'a str, Data)>>(fields: I) -> Fields {
        Fields(fields.into_iter().collect())
    }
}

macro_rules! outputs {
    ($($output:ty: $kind:ident, |$value:ident| $convert:expr;)*) => {$(
        impl Output for $output {
            const KIND: Kind = Kind::$kind;

            fn into_data(self) -> CallResult<Data> {
                let $value = self;
                $convert
            }
        }
    )*};
}

outputs! {
    Data: ANY, |data| check_bytes(footprint(&data)).map(|()| data);
    bool: BOOL, |value| Ok(value.into());
    u8: INT, |value| i64::from(value).into_data();
    i64: INT, |value| Ok(value.into());
    usize: INT, |value| (value as i64).into_data();
    BigInt: INT, |value| Number::int(value)?.into_data();
    // As in cue, a result without a fraction is an int, whatever the arguments were.
    Number: NUMBER, |number| Ok(number.to_whole().unwrap_or(number).into());
    &str: STRING, |text| check_bytes(text.len()).map(|()| text.into());
    String: STRING, |text| text.as_str().into_data();
    Bytes: BYTES, |bytes| check_bytes(bytes.0.len()).map(|()| Data::Bytes(bytes.0.into()));
    Fields: STRUCT, |fields| Ok(fields.0);
}

/// The shortest decimal that identifies the binary value.
impl Output for f64 {
    const KIND: Kind = Kind::FLOAT;

    fn into_data(self) -> CallResult<Data> {
        if !self.is_finite() {
            return Err(failure("the result is not a finite number"));
        }
        // Between two equally near decimals, `{:e}` takes the larger and cue the even one.
        let shortest = format!("{self:e}");
        let places = shortest
            .chars()
            .skip_while(|&c| c != '.')
            .skip(1)
            .take_while(char::is_ascii_digit)
            .count();
        let even = format!("{self:.places$e}");
        let identifies = even.parse() == Ok(self);
        Ok(Number::parse_literal(if identifies { &even } else { &shortest })?.into())
    }
}

impl<T: Output> Output for Vec<T> {
    const KIND: Kind = Kind::LIST;

    fn into_data(self) -> CallResult<Data> {
        check_elements(self.len())?;
        let mut total = 0;
        let convert = |element: T| {
            let data = element.into_data()?;
            total += footprint(&data);
            check_bytes(total).map(|()| data)
        };
        self.into_iter().map(convert).collect()
    }
}
