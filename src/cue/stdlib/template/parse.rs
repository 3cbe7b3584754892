//! Wraps the parser of `gotmpl`, and rejects the malformed templates that it accepts.

use std::sync::LazyLock;

use gotmpl::TemplateError;
use gotmpl::parse::{DefineNode, ListNode, Node, Parser};
use regex::Regex;

use super::at_line;
use crate::stdlib::CallError;
use crate::stdlib::function::{CallResult, failure};

/// The parser limits all nesting except chains of `else if`, so stack space is reserved for each
/// `else`.
const MAX_ELSES: usize = 10_000;
const STACK_PER_ELSE: usize = 16 << 10;
const STACK_BESIDES: usize = 2 << 20;

/// Parses a template, and calls `user` with its body and its named templates. The tree is dropped
/// on the enlarged stack that it was made on.
pub fn with_tree<T>(
    template: &str,
    user: impl FnOnce(&ListNode, &[DefineNode]) -> CallResult<T>,
) -> CallResult<T> {
    let elses = template.matches("else").count();
    if elses > MAX_ELSES {
        let message = format!("the template has the word else more than {MAX_ELSES} times");
        return Err(CallError::Limit(message));
    }
    let stack = STACK_BESIDES + elses * STACK_PER_ELSE;
    stacker::maybe_grow(stack, stack, || {
        let (body, definitions) = balanced_tree(template)?;
        user(&body, &definitions)
    })
}

fn balanced_tree(template: &str) -> CallResult<(ListNode, Vec<DefineNode>)> {
    let parsed = tree(template)?;
    // The parser silently stops at an extra `end`, and closes whatever is left open. An action
    // appended to the text comes out at the top level only if neither has happened.
    let (extended, _) = tree(&format!("{template} {{{{.}}}}"))?;
    match extended.nodes.last() {
        Some(Node::Action(last)) if last.pos.offset > template.len() => Ok(parsed),
        _ => Err(failure(
            "the template has an {{end}} too few or too many, or a stray {{else}}",
        )),
    }
}

fn tree(template: &str) -> CallResult<(ListNode, Vec<DefineNode>)> {
    let parsed = Parser::new(template, "{{", "}}").and_then(Parser::parse);
    parsed.map_err(|error| match error {
        TemplateError::Parse { message, .. } if message.starts_with("template nesting depth") => {
            CallError::Limit(message)
        }
        TemplateError::Parse { line, message, .. } | TemplateError::Lex { line, message, .. } => {
            at_line(line, failure(message))
        }
        other => failure(other),
    })
}

/// Whether `text` starts with a string such as `"\xc3\xa9"`, whose bytes the parser would take for
/// a character each.
pub fn escapes_high_byte(text: &str) -> bool {
    static HIGH_BYTE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^"([^"\\]|\\.)*?\\(x[89a-fA-F]|[23])"#).expect("a valid pattern")
    });
    HIGH_BYTE.is_match(text)
}
