//! Calls the functions that providers define.

use pravo_cue::Failure;

use super::data::{to_data, typed};
use super::forms::Arguments;
use super::{lock, made, refusal};
use crate::hcl::value::{Error, Value, convert};
use crate::model::{self, ProviderSource};
use crate::providers::FunctionError;

/// Its operands are the provider's source, the function's name, and then that function's arguments.
pub fn call(arguments: &mut Arguments, operands: &[Value]) -> Result<Value, Failure> {
    let named = |at: usize| operands.get(at).and_then(Value::as_str);
    let source = named(0).and_then(|it| it.parse::<ProviderSource>().ok());
    let (Some(source), Some(name)) = (source, named(1)) else {
        return Err(Failure::invalid(
            "provider takes a provider's source and a function's name",
        ));
    };
    let (given, functions) = (&operands[2..], lock(&arguments.runtime.0.functions).clone());
    let failure = |error| match error {
        FunctionError::Refused(cause) => refusal(name, Error::Invalid(cause), given),
        FunctionError::Unavailable(cause) => Failure::unavailable(cause),
    };
    let signature = functions.signature(&source, name).map_err(failure)?;
    let mut parameters = signature
        .parameters
        .iter()
        .chain(signature.variadic.iter().cycle());
    let converted = given.iter().map(|argument| {
        let converted = parameters
            .next()
            .map_or_else(|| Ok(argument.clone()), |it| convert(argument, &it.ty))?;
        model::Value::from_data(&to_data(&converted))
            .map_err(|error| Error::Invalid(error.to_string()))
    });
    let converted: Vec<_> = converted
        .collect::<Result<_, _>>()
        .map_err(|error| refusal(name, error, given))?;
    let result = functions.call(&source, name, &converted).map_err(failure)?;
    let result = typed(&result.to_data(&[]), &signature.result, None);
    Ok(made(
        result.sensitive_if(given.iter().any(Value::has_sensitive)),
        arguments.call,
    ))
}
