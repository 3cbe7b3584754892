//! The functions of the built-in provider, which write values as HCL and read them back.

use std::fmt::Write;

use hcl_edit::Span;
use hcl_edit::expr::FuncCall;
use hcl_edit::visit::Visit;
use pravo_cue::stdlib::go;
use unicode_segmentation::UnicodeSegmentation;

use super::Function;
use super::call::*;
use super::strings::string_function;
use crate::hcl::value::{Content, Entries, Error, Type, Value};

pub const FUNCTIONS: &[Function] = &[
    string_function("encode_expr", &[ANY], |call| encode(call, write)).nullable(),
    string_function("encode_tfvars", &[ANY], |call| encode(call, write_file)).nullable(),
    function("decode_tfvars", &[STRING], decode).nullable(),
];

pub fn is_identifier(text: &str) -> bool {
    hcl_edit::Ident::try_new(text).is_ok()
}

fn encode(call: &Call, write: fn(&Value, &mut String) -> CallResult<()>) -> CallResult {
    if !call.is_wholly_known() {
        return Ok(Value::unknown(Type::String));
    }
    let mut out = String::new();
    write(call.value(0), &mut out)?;
    text(indented(&out)?)
}

/// Indents as `tofu fmt` does. All the brackets that one line leaves open count as one level, and a
/// line that closes as many as it opens stays on its level.
fn indented(text: &str) -> CallResult<String> {
    let (mut out, mut levels) = (String::new(), Vec::new());
    for line in text.split_inclusive('\n') {
        let mut opened = net_brackets(line);
        while opened < 0
            && let Some(open) = levels.pop()
        {
            opened += open;
            levels.extend((opened > 0).then_some(opened));
            opened = opened.min(0);
        }
        out.extend(std::iter::repeat_n("  ", levels.len()).chain([line]));
        check_bytes(out.len())?;
        levels.extend((opened > 0).then_some(opened));
    }
    Ok(out)
}

fn net_brackets(line: &str) -> isize {
    let (mut net, mut is_quoted, mut characters) = (0, false, line.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' => is_quoted = !is_quoted,
            '[' | '{' if !is_quoted => net += 1,
            ']' | '}' if !is_quoted => net -= 1,
            _ => {}
        }
    }
    net
}

fn write_file(value: &Value, out: &mut String) -> CallResult<()> {
    let Content::Object(entries) = &value.content else {
        return Err(Error::invalid("an object is required"));
    };
    match entries.keys().find(|key| !is_identifier(key)) {
        Some(key) => Err(Error::Invalid(format!(
            "{key:?} cannot be the name of a variable"
        ))),
        None => write_entries(entries, out),
    }
}

fn write(value: &Value, out: &mut String) -> CallResult<()> {
    match &value.content {
        Content::Null(_) | Content::Unknown { .. } => out.push_str("null"),
        Content::Bool(_) | Content::Number(_) => {
            out.push_str(&value.scalar_text().unwrap_or_default())
        }
        Content::String(text) => out.push_str(&quoted(text)),
        Content::List(_, all) | Content::Set(_, all) | Content::Tuple(all) => {
            out.push('[');
            for (index, element) in all.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write(element, out)?;
            }
            out.push(']');
        }
        Content::Map(_, entries) | Content::Object(entries) if entries.is_empty() => {
            out.push_str("{}")
        }
        Content::Map(_, entries) | Content::Object(entries) => {
            out.push_str("{\n");
            write_entries(entries, out)?;
            out.push('}');
        }
    }
    check_bytes(out.len())
}

/// The equals signs of neighbours are aligned while each value takes one line.
fn write_entries(entries: &Entries, out: &mut String) -> CallResult<()> {
    let (mut lines, mut bytes) = (Vec::new(), out.len());
    for (key, value) in entries.iter() {
        let mut text = String::new();
        write(value, &mut text)?;
        bytes += text.len();
        check_bytes(bytes)?;
        lines.push((
            if is_identifier(key) {
                key.to_string()
            } else {
                quoted(key)
            },
            text,
        ));
    }
    let width = |key: &str| key.graphemes(true).count();
    for run in lines.chunk_by(|a, b| !a.1.contains('\n') && !b.1.contains('\n')) {
        let widest = run.iter().map(|(key, _)| width(key)).max().unwrap_or(0);
        for (key, text) in run {
            let gap = " ".repeat(widest - width(key));
            let _ = writeln!(out, "{key}{gap} = {text}");
            check_bytes(out.len())?;
        }
    }
    Ok(())
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for (at, c) in text.char_indices() {
        let _ = match c {
            '\n' | '\r' | '\t' | '"' | '\\' => write!(out, "{}", c.escape_default()),
            '$' | '%' if text[at + 1..].starts_with('{') => write!(out, "{c}{c}"),
            _ if go::is_print(c) => out.write_char(c),
            ..='\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c)),
            _ => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out + "\""
}

/// The file's attributes are evaluated as one object in a template, which sees no variables.
fn decode(call: &mut Call) -> CallResult {
    struct Calls(bool);
    impl Visit for Calls {
        fn visit_func_call(&mut self, _: &FuncCall) {
            self.0 = true;
        }
    }
    let source = call.text(0).trim_start_matches('\u{feff}');
    let body = hcl_edit::parser::parse_body(source).map_err(|error| {
        let line = error.location().line();
        call.invalid_argument(
            0,
            format!("invalid HCL on line {line}: {}", error.message()),
        )
    })?;
    let mut calls = Calls(false);
    calls.visit_body(&body);
    if calls.0 || body.blocks().next().is_some() {
        return Err(call.invalid_argument(0, "it may have neither blocks nor calls of functions"));
    }
    let mut template = String::from("${{\n");
    for attribute in body.attributes() {
        let value = attribute.value.span().and_then(|span| source.get(span));
        let _ = writeln!(
            template,
            "\"{}\" = {}",
            attribute.key.as_str(),
            value.unwrap_or_default()
        );
    }
    call.context
        .render("the variables", &(template + "}}"), &Entries::default())
}
