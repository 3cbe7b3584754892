//! The special forms: HCL's operators and other expressions that CUE lacks, or has with another
//! meaning. Unlike a function, a form evaluates its own arguments, and so can catch their errors.
//!
//! Every argument is evaluated even if its value is not needed. In OpenTofu an expression depends
//! on everything that it mentions, and modules rely on that order.

use pravo_cue::{CallFailure, HostCall};

use super::data::value_of;
use super::{
    Runtime, blocks, operation_failure, providers, repetition, with_computed_origin,
    with_selected_origin,
};
use crate::hcl::functions;
use crate::hcl::value::{Constraint, Error, Type, Value, convert, operators};

pub type Form = fn(&mut Arguments) -> Result<Value, CallFailure>;

pub static FORMS: &[(&str, Form)] = &[
    ("add", |it| binary(it, operators::add)),
    ("subtract", |it| binary(it, operators::subtract)),
    ("multiply", |it| binary(it, operators::multiply)),
    ("divide", |it| binary(it, operators::divide)),
    ("modulo", |it| binary(it, operators::modulo)),
    ("equal", |it| binary(it, operators::equal)),
    ("less", |it| binary(it, operators::less)),
    ("less_or_equal", |it| binary(it, operators::less_or_equal)),
    ("greater", |it| binary(it, operators::greater)),
    ("greater_or_equal", |it| {
        binary(it, operators::greater_or_equal)
    }),
    ("negate", |it| unary(it, operators::negate)),
    ("not", |it| unary(it, operators::not)),
    ("and", |it| logic(it, operators::and)),
    ("or", |it| logic(it, operators::or)),
    ("cond", conditional),
    ("at", at),
    ("splat", splat),
    ("try", try_each),
    ("can", can),
    ("spread", spread),
    ("provider", |it| {
        it.all().and_then(|all| providers::call(it, &all))
    }),
    ("value", |it| it.exactly().map(|[value]| value)),
    ("unknown", |_| Ok(Value::unknown(Type::Dynamic))),
    ("optional", optional),
    ("variable", variable),
    ("require", require),
    ("precondition", precondition),
    ("after", after),
    ("path_module", path_module),
    ("blocks", blocks::blocks),
    ("count", repetition::count),
    ("each", repetition::each),
    ("enabled", repetition::enabled),
    ("items", repetition::items),
    ("object", |it| repetition::object(it, false)),
    ("grouped", |it| repetition::object(it, true)),
];

/// The arguments of one call, evaluated on demand.
pub struct Arguments<'a, 'e> {
    pub runtime: &'a Runtime,
    pub call: &'a mut HostCall<'e>,
    pub name: &'static str,
    /// Whether an argument that fails is replaced by a value with unknowns where it failed.
    pub is_approximate: bool,
}

type EvalResult = Result<Value, CallFailure>;

impl Arguments<'_, '_> {
    pub fn get(&mut self, index: usize) -> EvalResult {
        let attempt = self.call.argument(index).map(|it| value_of(&it));
        match self.is_approximate {
            true => Ok(self.or_approximate(index, attempt)),
            false => attempt,
        }
    }

    fn or_approximate(&mut self, index: usize, attempt: EvalResult) -> Value {
        let value = attempt.or_else(|_| self.call.approximate(index).map(|it| value_of(&it)));
        value.unwrap_or_else(|_| Value::unknown(Type::Dynamic))
    }

    /// Evaluates every argument to its value or to an error that a form may catch. A failure that
    /// may not be caught, such as a limit, fails the whole call.
    fn evaluate_each(&mut self) -> Result<Vec<EvalResult>, CallFailure> {
        let attempts = Vec::from_iter((0..self.call.argument_count()).map(|at| self.get(at)));
        let mut failures = attempts.iter().filter_map(|it| it.as_ref().err());
        match failures.find(|it| !it.is_final()) {
            Some(failure) => Err(failure.clone()),
            None => Ok(attempts),
        }
    }

    pub fn all(&mut self) -> Result<Vec<Value>, CallFailure> {
        self.evaluate_each()?.into_iter().collect()
    }

    pub fn exactly<const N: usize>(&mut self) -> Result<[Value; N], CallFailure> {
        self.all()?
            .try_into()
            .map_err(|_| self.wrong_argument_count(&N.to_string()))
    }

    fn wrong_argument_count(&self, wanted: &str) -> CallFailure {
        let (name, given) = (self.name, self.call.argument_count());
        CallFailure::invalid(format!(
            "wrong number of arguments to {name} (have {given}, want {wanted})"
        ))
    }

    /// Turns the error of an operation on `operands` into a failure of this call.
    pub fn checked<T>(
        &self,
        result: Result<T, Error>,
        operands: &[Value],
    ) -> Result<T, CallFailure> {
        result.map_err(|error| operation_failure(self.name, error, operands))
    }
}

fn unary(arguments: &mut Arguments, operator: fn(&Value) -> Result<Value, Error>) -> EvalResult {
    let operands: [Value; 1] = arguments.exactly()?;
    let result = arguments.checked(operator(&operands[0]), &operands)?;
    Ok(with_computed_origin(result, arguments.call))
}

fn binary(
    arguments: &mut Arguments,
    operator: fn(&Value, &Value) -> Result<Value, Error>,
) -> EvalResult {
    let operands: [Value; 2] = arguments.exactly()?;
    let result = arguments.checked(operator(&operands[0], &operands[1]), &operands)?;
    Ok(with_computed_origin(result, arguments.call))
}

type Operand = Result<Value, Error>;

/// `&&` and `||`, on two or more operands from the left. An operand that decides the result hides
/// the other's error.
fn logic(arguments: &mut Arguments, operator: fn(Operand, Operand) -> Operand) -> EvalResult {
    let attempts = arguments.evaluate_each()?;
    if attempts.len() < 2 {
        return Err(arguments.wrong_argument_count("2 or more"));
    }
    let combine = |left: EvalResult, right: EvalResult| {
        let operand = |it: &EvalResult| it.clone().map_err(|_| Error::Invalid(String::new()));
        operator(operand(&left), operand(&right)).or_else(|error| match (left, right) {
            // The unknown operand may yet decide the result, which would hide the error.
            (Err(_), Ok(other)) | (Ok(other), Err(_)) if !other.is_known() => {
                Ok(Value::unknown(Type::Bool).sensitive_if(other.has_sensitive()))
            }
            (left, right) => arguments.checked(Err(error), &[left?, right?]),
        })
    };
    let result = attempts.into_iter().reduce(combine);
    Ok(with_computed_origin(
        result.unwrap_or_else(|| Ok(Value::bool(true)))?,
        arguments.call,
    ))
}

fn conditional(arguments: &mut Arguments) -> EvalResult {
    let attempts = arguments.evaluate_each()?.try_into();
    let [condition, then, otherwise]: [EvalResult; 3] =
        attempts.map_err(|_| arguments.wrong_argument_count("3"))?;
    let condition = condition?;
    let holds = convert(&condition, &Type::Bool)
        .ok()
        .and_then(|it| it.as_bool());
    if let (Some(true), Err(failure), _) | (Some(false), _, Err(failure)) =
        (holds, &then, &otherwise)
    {
        return Err(failure.clone());
    }
    let (then, otherwise) = (
        arguments.or_approximate(1, then),
        arguments.or_approximate(2, otherwise),
    );
    let result = operators::conditional(&condition, &then, &otherwise);
    let operands = [condition, then, otherwise];
    let result = arguments.checked(result, &operands)?;
    Ok(with_selected_origin(result, &[], arguments.call))
}

/// The best guess at the value of a failed call, usually an unknown of its type. A conditional
/// needs it, since the branch that is not taken still affects the type of the result.
pub fn approximate(arguments: &mut Arguments, form: Form) -> Value {
    let unknown = |_| Value::unknown(Type::Dynamic);
    Value::unknown(match arguments.name {
        "splat" if arguments.call.argument(0).is_err() => Type::Dynamic,
        "value" | "at" | "splat" | "object" | "grouped" => {
            return form(arguments).unwrap_or_else(unknown);
        }
        "cond" => {
            // With a condition that is no boolean, the branches still have a type in common.
            let either = |arguments: &mut Arguments| {
                let [_, then, otherwise] = arguments.exactly()?;
                let result = operators::conditional(&Value::unknown(Type::Bool), &then, &otherwise);
                arguments.checked(result, &[])
            };
            return form(arguments)
                .or_else(|_| either(arguments))
                .unwrap_or_else(unknown);
        }
        "add" | "subtract" | "multiply" | "divide" | "modulo" | "negate" => Type::Number,
        "equal" | "less" | "less_or_equal" | "greater" | "greater_or_equal" => Type::Bool,
        "not" | "and" | "or" => Type::Bool,
        _ => Type::Dynamic,
    })
}

fn at(arguments: &mut Arguments) -> EvalResult {
    let operands: [Value; 2] = arguments.exactly()?;
    let result = arguments.checked(operators::index(&operands[0], &operands[1]), &operands)?;
    Ok(with_selected_origin(result, &operands[..1], arguments.call))
}

/// `hcl.splat(x, "a", 0)` is `x[*].a[0]`. A list among the steps is a further splat with its steps.
fn splat(arguments: &mut Arguments) -> EvalResult {
    /// In an approximation, an element whose steps fail is unknown.
    fn each(source: &Value, steps: &[Value], is_approximate: bool) -> Operand {
        operators::splat(source, &mut |element| {
            let found =
                steps
                    .iter()
                    .try_fold(element.clone(), |value, step| match step.elements() {
                        Some(inner) => each(&value, inner, is_approximate),
                        None => operators::index(&value, step),
                    });
            match found {
                Err(_) if is_approximate => Ok(Value::unknown(Type::Dynamic)),
                found => found,
            }
        })
    }
    let operands = arguments.all()?;
    let (source, steps) = operands
        .split_first()
        .ok_or_else(|| arguments.wrong_argument_count("1 or more"))?;
    arguments.call.count_steps(source.member_count())?;
    let result = arguments.checked(each(source, steps, arguments.is_approximate), &operands)?;
    Ok(with_selected_origin(result, &operands[..1], arguments.call))
}

/// `try`. The result is unknown if the first argument that succeeds is not wholly known, since that
/// may yet turn out to be an error.
fn try_each(arguments: &mut Arguments) -> EvalResult {
    let mut last = Err(arguments.wrong_argument_count("1 or more"));
    for attempt in arguments.evaluate_each()? {
        last = attempt;
        if last.is_ok() {
            break;
        }
    }
    let value = last?;
    if value.is_wholly_known() {
        return Ok(value);
    }
    let mut unknown = Value::unknown(Type::Dynamic).sensitive_if(value.has_sensitive());
    // A node's unknown attribute exists or not whatever its value, so its origin is kept.
    unknown.marks.origin = value.marks.origin.filter(|_| !value.is_known());
    Ok(with_selected_origin(unknown, &[], arguments.call))
}

fn can(arguments: &mut Arguments) -> EvalResult {
    let result = match &arguments.evaluate_each()?[..] {
        [Ok(value)] if !value.is_wholly_known() => Value::unknown(Type::Bool),
        [attempt] => Value::bool(attempt.is_ok()),
        _ => return Err(arguments.wrong_argument_count("1")),
    };
    Ok(with_computed_origin(result, arguments.call))
}

/// `hcl.spread("merge", a, list)` is `merge(a, list...)`.
fn spread(arguments: &mut Arguments) -> EvalResult {
    let given = arguments.all()?;
    let [name, fixed @ .., last] = &given[..] else {
        return Err(arguments.wrong_argument_count("2 or more"));
    };
    let Some(elements) = last.elements() else {
        let is_sensitive = given.iter().any(Value::has_sensitive);
        return match last.is_known() {
            false => Ok(with_selected_origin(
                Value::unknown(Type::Dynamic).sensitive_if(is_sensitive),
                &[],
                arguments.call,
            )),
            true => Err(CallFailure::invalid(
                "only a list, a set or a tuple can be expanded into arguments",
            )),
        };
    };
    let expanded = elements
        .iter()
        .map(|it| it.clone().sensitive_if(last.marks.sensitive));
    let given = Vec::from_iter(fixed.iter().cloned().chain(expanded));
    match name.as_str() {
        Some("provider") => providers::call(arguments, &given),
        Some(name) if let Some(function) = functions::find(name) => {
            arguments.runtime.apply(function, &given, arguments.call)
        }
        _ => Err(CallFailure::invalid("spread needs the name of a function")),
    }
}

/// The value of a field, or null if the field is absent, as a resource is when it is not enabled.
fn optional(arguments: &mut Arguments) -> EvalResult {
    match arguments.call.is_absent(0)? {
        true => Ok(Value::null(Type::Dynamic)),
        false => arguments.exactly().map(|[value]| value),
    }
}

/// `hcl.variable(INPUT, {type: T, default: V, nullable: B})`. Each of the three may be left out.
fn variable(arguments: &mut Arguments) -> EvalResult {
    let declaration = arguments.get(1)?;
    let setting = |name| declaration.entries().and_then(|it| it.get(name));
    let is_nullable = setting("nullable").and_then(Value::as_bool) != Some(false);
    let given = match arguments.call.is_absent(0)? {
        true => None,
        false => Some(arguments.get(0)?),
    };
    let usable = given.as_ref().filter(|it| is_nullable || !it.is_null());
    let Some(value) = usable.or(setting("default")) else {
        return Err(match given {
            Some(null) => {
                CallFailure::invalid_value("the variable may not be null", null.marks.origin)
            }
            None => CallFailure::invalid("the variable has no default, and is given no value"),
        });
    };
    let Some(ty) = setting("type") else {
        return Ok(value.clone());
    };
    let constraint = arguments.checked(Constraint::parse(ty), &[])?;
    constraint.apply(value).map_err(|error| {
        let message = match error {
            Error::Limit(cause) => return CallFailure::limit(cause),
            _ if value.has_sensitive() => {
                "the sensitive value is not of the variable's type".into()
            }
            Error::Invalid(cause) => format!("invalid value for the variable: {cause}"),
        };
        CallFailure::invalid_value(message, value.marks.origin)
    })
}

/// `hcl.require(VALUE, CONDITION, MESSAGE, ...)` is the value, unless a condition is false.
fn require(arguments: &mut Arguments) -> EvalResult {
    let value = arguments.get(0)?;
    for index in (1..arguments.call.argument_count()).step_by(2) {
        let (condition, message) = (arguments.get(index)?, arguments.get(index + 1));
        if repetition::to_condition(arguments, &condition)?.as_bool() == Some(false) {
            let message = convert(&message?, &Type::String)
                .ok()
                .filter(|it| !it.has_sensitive());
            let message = message.as_ref().and_then(Value::as_str);
            let message =
                message.unwrap_or("a condition is not met, and its message cannot be shown");
            return Err(CallFailure::invalid_value(
                message.trim().trim_end_matches('.'),
                value.marks.origin,
            ));
        }
    }
    Ok(value)
}

/// Like `require`, for the output of a module. It can be turned off, as it is for a destroy.
fn precondition(arguments: &mut Arguments) -> EvalResult {
    match arguments.runtime.preconditions_are_disabled() {
        true => arguments.get(0),
        false => require(arguments),
    }
}

/// `hcl.after(VALUE, NODES)` is the value, and whatever reads it waits for the nodes.
fn after(arguments: &mut Arguments) -> EvalResult {
    arguments.call.read_nodes(1)?;
    arguments.get(0)
}

/// `path.module`: the directory of the file that has the call, relative to the root.
fn path_module(arguments: &mut Arguments) -> EvalResult {
    let [] = arguments.exactly()?;
    let source = arguments.call.position().source;
    let name = source.name().strip_prefix("./").unwrap_or(source.name());
    let directory = name
        .rsplit_once('/')
        .map_or(".", |(directory, _)| directory);
    Ok(with_computed_origin(
        Value::string(directory),
        arguments.call,
    ))
}
