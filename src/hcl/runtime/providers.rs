//! Calls the functions that providers define.

use pravo_cue::CallFailure;

use super::data::{from_data, to_data};
use super::forms::Arguments;
use super::{operation_failure, with_computed_origin};
use crate::hcl::value::{Error, Value, convert};
use crate::model::{self, ProviderSource};
use crate::providers::FunctionError;

/// Its operands are the provider's source, the function's name, and then that function's arguments.
pub fn call(arguments: &mut Arguments, operands: &[Value]) -> Result<Value, CallFailure> {
    let named = |at: usize| operands.get(at).and_then(Value::as_str);
    let source = named(0).and_then(|it| it.parse::<ProviderSource>().ok());
    let (Some(source), Some(name)) = (source, named(1)) else {
        return Err(CallFailure::invalid(
            "provider takes a provider's source and a function's name",
        ));
    };
    let (given, functions) = (&operands[2..], arguments.runtime.0.functions.lock().clone());
    let failure = |error| match error {
        FunctionError::Refused(cause) => {
            operation_failure(name, Error::Invalid(cause.to_string()), given)
        }
        FunctionError::Unavailable(cause) => CallFailure::unavailable(cause.to_string()),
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
        .map_err(|error| operation_failure(name, error, given))?;
    let result = functions.call(&source, name, &converted).map_err(failure)?;
    let result = from_data(&result.to_data(&[]), &signature.result, None);
    Ok(with_computed_origin(
        result.sensitive_if(given.iter().any(Value::has_sensitive)),
        arguments.call,
    ))
}
