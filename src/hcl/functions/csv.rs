//! `csvdecode`. It has its own parser because it must reject the stray quotes that the `csv` crate
//! tolerates.

use std::collections::BTreeMap;

use super::Function;
use super::call::*;
use crate::hcl::value::{Error, Type, Value, normalized};

pub const FUNCTIONS: &[Function] = &[function("csvdecode", &[STRING], decode)];

fn decode(call: &mut Call) -> CallResult {
    let whole = call.text(0).replace("\r\n", "\n");
    let whole = whole.strip_suffix('\r').unwrap_or(&whole);
    let mut rest = whole;
    let invalid = |rest: &str, cause: &str| {
        let line = 1 + whole[..whole.len() - rest.len()].matches('\n').count();
        Error::Invalid(format!("invalid CSV on line {line}: {cause}"))
    };
    let header = record(&mut rest).map_err(|cause| invalid(rest, cause))?;
    let names: Vec<_> = header.iter().map(|name| normalized(name)).collect();
    let columns: BTreeMap<_, _> = names
        .iter()
        .map(|name| (name.clone(), Type::String))
        .collect();
    if names.is_empty() || columns.len() < names.len() {
        return Err(invalid(rest, "the first line must name each column once"));
    }
    let mut rows = Vec::new();
    loop {
        let fields = record(&mut rest).map_err(|cause| invalid(rest, cause))?;
        if fields.is_empty() {
            return Ok(Value::list(Type::Object(columns), rows));
        }
        if fields.len() != names.len() {
            return Err(invalid(rest, "it does not have one field for each column"));
        }
        check_elements(rows.len() * names.len())?;
        let values = fields.iter().map(Value::string);
        rows.push(Value::object(names.iter().cloned().zip(values).collect()));
    }
}

/// The fields of the next line that is not empty, or none at the end.
fn record(rest: &mut &str) -> Result<Vec<String>, &'static str> {
    *rest = rest.trim_start_matches('\n');
    if rest.is_empty() {
        return Ok(Vec::new());
    }
    let mut fields = vec![field(rest)?];
    while let Some(after) = rest.strip_prefix(',') {
        *rest = after;
        fields.push(field(rest)?);
    }
    match rest.is_empty() || rest.starts_with('\n') {
        true => Ok(fields),
        false => Err("a quote must be around a whole field, or be doubled inside one"),
    }
}

fn field(rest: &mut &str) -> Result<String, &'static str> {
    if !rest.starts_with('"') {
        let text;
        (text, *rest) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
        return Ok(text.to_owned());
    }
    let mut parts = Vec::new();
    while let Some(inside) = rest.strip_prefix('"') {
        let part;
        (part, *rest) = inside.split_once('"').ok_or("a quote is not closed")?;
        parts.push(part);
    }
    Ok(parts.join("\""))
}
