//! The functions `encode_expr` and `encode_tfvars`, which write a value as `tofu fmt` lays it out.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use crate::model::{Function, Parameter, Type, Value};

const EXPRESSION: &str = "encode_expr";
const VARIABLES: &str = "encode_tfvars";

static IDENTIFIER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\p{ID_Start}_][\p{ID_Continue}-]*$"));
/// The characters and sequences that must be escaped in a quoted string.
static ESCAPED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["\\]|[$%]\{|[^\pL\pM\pN\pP\pS ]"#));
/// Matches a bracket, or a whole string so that the brackets inside it are skipped.
static BRACKET: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(\\.|[^"\\])*"|[\[\]{}]"#));
/// Matches a character that takes up a column, which is any but a combining mark.
static COLUMN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\PM"));

pub fn signatures() -> BTreeMap<String, Arc<Function>> {
    let functions = [
        (EXPRESSION, "expr", "Writes a value as an HCL expression."),
        (VARIABLES, "input", "Writes a struct as a .tfvars file."),
    ];
    let functions = functions.map(|(name, parameter, description)| {
        let parameter = Parameter {
            name: parameter.into(),
            ty: Type::Dynamic,
            allow_null: false,
            allow_unknown: false,
        };
        let function = Function {
            parameters: vec![parameter],
            variadic: None,
            result: Type::String,
            description: description.into(),
        };
        (name.to_owned(), Arc::new(function))
    });
    functions.into()
}

/// Why a value cannot be written as variables.
#[derive(Debug, thiserror::Error)]
pub enum EncodeError {
    #[error("each key must be fit to name a variable")]
    KeyNotIdentifier,
    #[error("expected an object")]
    NotAnObject,
}

pub fn call(name: &str, argument: &Value) -> Result<String, EncodeError> {
    match (name, argument) {
        (EXPRESSION, _) => Ok(indented(&expression(argument))),
        (_, Value::Map(entries)) if entries.keys().all(|key| IDENTIFIER.is_match(key)) => {
            Ok(indented(&attributes(entries)))
        }
        (_, Value::Map(_)) => Err(EncodeError::KeyNotIdentifier),
        _ => Err(EncodeError::NotAnObject),
    }
}

fn expression(value: &Value) -> String {
    match value {
        Value::Null | Value::Unknown => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(expression).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Map(entries) if entries.is_empty() => "{}".into(),
        Value::Map(entries) => format!("{{\n{}}}", attributes(entries)),
    }
}

/// Writes one `key = value` for each entry, aligning the `=` of adjacent one-line entries.
fn attributes(entries: &BTreeMap<Arc<str>, Value>) -> String {
    let rows = entries
        .iter()
        .map(|(key, value)| match IDENTIFIER.is_match(key) {
            true => (key.to_string(), expression(value)),
            false => (quoted(key), expression(value)),
        });
    let rows: Vec<_> = rows.collect();
    let width = |key: &str| COLUMN.find_iter(key).count();
    let mut text = String::new();
    for run in rows.chunk_by(|(_, one), (_, next)| !one.contains('\n') && !next.contains('\n')) {
        let widest = run.iter().map(|(key, _)| width(key)).max().unwrap_or(0);
        for (key, value) in run {
            let padding = " ".repeat(widest - width(key));
            text += &format!("{key}{padding} = {value}\n");
        }
    }
    text
}

/// Indents HCL. A line that leaves brackets open indents the following lines by one level, however
/// many it leaves open.
fn indented(text: &str) -> String {
    let (mut levels, mut result) = (Vec::<usize>::new(), String::new());
    for line in text.split_inclusive('\n') {
        let count = |kinds: [&str; 2]| {
            let found = BRACKET.find_iter(line);
            found.filter(|it| kinds.contains(&it.as_str())).count()
        };
        let (opened, closed) = (count(["[", "{"]), count(["]", "}"]));
        let mut to_close = closed.saturating_sub(opened);
        while to_close > 0
            && let Some(open) = levels.pop()
        {
            levels.extend((open > to_close).then(|| open - to_close));
            to_close = to_close.saturating_sub(open);
        }
        result += &"  ".repeat(levels.len());
        result += line;
        levels.extend((opened > closed).then(|| opened - closed));
    }
    result
}

fn quoted(text: &str) -> String {
    let escaped = ESCAPED.replace_all(text, |found: &Captures<'_>| match &found[0] {
        "${" => "$${".into(),
        "%{" => "%%{".into(),
        plain @ ("\"" | "\\" | "\n" | "\r" | "\t") => plain.escape_default().to_string(),
        other => match other.chars().next().map_or(0, u32::from) {
            code @ ..0x10000 => format!("\\u{code:04x}"),
            code => format!("\\U{code:08x}"),
        },
    });
    format!("\"{escaped}\"")
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}
