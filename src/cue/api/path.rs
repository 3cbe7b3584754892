//! Reads a path from text, and follows one.

use crate::syntax::ast::ExprKind;
use crate::{
    Class, Diagnostic, Diagnostics, Evaluator, Kind, Selector, Source, Value, View, nearest, syntax,
};

/// Takes `a.b[0]."c-d"` and `a["c-d"]`, as CUE writes them, and `a.b.0`, as errors do.
pub fn parse(path: &str) -> Result<Vec<Selector>, Diagnostic> {
    let refuse =
        |cause: &str| Diagnostic::new(Class::Source, format!("invalid path {path:?}: {cause}"));
    let (mut selectors, mut rest) = (Vec::new(), path);
    while !rest.is_empty() {
        let step = match (rest.strip_prefix('['), selectors.is_empty()) {
            (Some(inner), _) => (index(inner).or_else(|| quoted(inner)))
                .and_then(|(selector, after)| Some((selector, after.strip_prefix(']')?))),
            (None, true) => label(rest),
            (None, false) => rest.strip_prefix('.').and_then(label),
        };
        let (selector, after) = step.ok_or_else(|| {
            refuse(&format!("cannot read {rest:?}"))
                .with_hint("quote a name that is no identifier, as in a.\"b-c\"[0]")
        })?;
        if matches!(&selector, Selector::Special(name) if name.starts_with('_')) {
            let hint = format!("a regular field of that name is written \"{selector}\"");
            return Err(refuse("a hidden field is private to its package").with_hint(hint));
        }
        selectors.push(selector);
        rest = after;
    }
    Ok(selectors)
}

fn label(text: &str) -> Option<(Selector, &str)> {
    index(text)
        .or_else(|| quoted(text))
        .or_else(|| identifier(text))
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

fn index(text: &str) -> Option<(Selector, &str)> {
    let (digits, rest) = split_while(text, |c| c.is_ascii_digit());
    Some((Selector::Index(digits.parse().ok()?), rest))
}

fn identifier(text: &str) -> Option<(Selector, &str)> {
    let (name, rest) = split_while(text, |c| c.is_alphanumeric() || "_$#".contains(c));
    let selector = match name.chars().next()? {
        '#' | '_' => Selector::Special(name.into()),
        _ if crate::is_plain_label(name) => Selector::Field(name.into()),
        _ => return None,
    };
    Some((selector, rest))
}

fn quoted(text: &str) -> Option<(Selector, &str)> {
    let mut escaped = false;
    let close = text.strip_prefix('"')?.find(|c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    })?;
    let (literal, rest) = text.split_at(close + 2);
    match &syntax::parse_expression(&Source::new("", literal))
        .ok()?
        .kind
    {
        ExprKind::String(name) => Some((Selector::Field(name.value.clone()), rest)),
        _ => None,
    }
}

pub fn follow(
    evaluator: &mut Evaluator,
    from: Value,
    path: &[Selector],
) -> Result<Value, Diagnostics> {
    path.iter().try_fold(from, |value, selector| {
        step(evaluator, value, selector)?.ok_or_else(|| absent(evaluator, value, selector).into())
    })
}

/// Selects one member. Returns `None` only if the value is concrete enough to be sure that it has
/// no such member.
pub fn step(
    evaluator: &mut Evaluator,
    value: Value,
    selector: &Selector,
) -> Result<Option<Value>, Diagnostics> {
    match (evaluator.view(value), evaluator.get(value, selector)) {
        (View::Failed(error), _) => Err(error.into()),
        // A schema is seldom concrete, and its definitions must be reachable all the same.
        (_, Some(member)) if matches!(selector, Selector::Special(_)) => Ok(Some(member)),
        // The fields of these would lack what a pending comprehension or a disjunct adds to them.
        (View::Incomplete(error), _) => Err(error.into()),
        (View::Open(kind), _) if kind.overlaps(Kind::COMPOSITE) => {
            Err(incomplete_error(evaluator, value))
        }
        (_, member) => Ok(member),
    }
}

/// The error for a value that is only a type or a disjunction, where a concrete one is needed.
pub fn incomplete_error(evaluator: &mut Evaluator, value: Value) -> Diagnostics {
    let plain = || Diagnostic::new(Class::Incomplete, "incomplete value").into();
    evaluator.check(value, true).err().unwrap_or_else(plain)
}

fn absent(evaluator: &mut Evaluator, within: Value, selector: &Selector) -> Diagnostic {
    let kind = evaluator.kind(within);
    let message = match selector {
        _ if evaluator.declared(within, selector).is_some() => {
            format!("field {selector} is declared, but not present")
        }
        Selector::Index(index) if kind == Kind::LIST => {
            let length = evaluator.elements(within).len();
            format!("index out of range [{index}] with length {length}")
        }
        Selector::Index(index) => format!("cannot take element {index} of {kind}"),
        _ => format!("undefined field: {selector}"),
    };
    let mut error = Diagnostic::new(Class::Incomplete, message);
    error.path = evaluator.path(within);
    let fields = evaluator.fields(within).into_iter();
    let shown = fields.filter(|field| !evaluator.has_secret_label(field.value));
    let names = Vec::from_iter(shown.map(|field| field.selector.to_string()));
    let meant = nearest(&selector.to_string(), names.iter().map(String::as_str));
    error.hint = meant.map(|name| format!("did you mean {name}?"));
    error
}
