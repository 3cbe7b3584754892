//! `text/template`.
//!
//! The `gotmpl` crate parses a template, and [`run`] walks its tree. The crate's own executor
//! spells floats and nulls otherwise than cue, and bounds neither its calls nor its strings.

mod functions;
mod names;
mod parse;
mod print;
mod printf;
mod run;
mod value;

use std::fmt::Write;

use super::function::{CallResult, failure, functions};
use super::size::{at_most_mib, check_bytes, footprint};
use super::strconv::quote::is_print;
use super::{CallError, Constants};
use crate::Data;

const MAX_MIB: usize = 1;
const MAX_STEPS: usize = 10_000_000;
/// Making or comparing this many bytes of text costs one step, which also bounds what variables can
/// hold.
const BYTES_PER_STEP: usize = 32;

pub const CONSTANTS: Constants = &[];

functions! {
    #[Template] Execute(template: &str, data: &Data) -> String =
        execute(template, data, &mut StepCounter::default())?;
    HTMLEscape(text: &str) -> String = gotmpl::html_escape(text);
    JSEscape(text: &str) -> String = js_escape(text);
}

/// The steps that a template has taken.
#[derive(Default)]
struct StepCounter(usize);

impl StepCounter {
    fn spend(&mut self, steps: usize) -> CallResult<()> {
        self.0 += steps;
        if self.0 > MAX_STEPS {
            let message = format!("the template takes more than {MAX_STEPS} steps");
            return Err(CallError::Limit(message));
        }
        Ok(())
    }

    fn spend_on_text(&mut self, bytes: usize) -> CallResult<()> {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }
}

/// What a call will cost, which only a trial run can tell.
pub(super) fn steps(template: &str, data: &Data) -> usize {
    let mut work = StepCounter::default();
    let _ = execute(template, data, &mut work);
    work.0
}

fn execute(template: &str, data: &Data, work: &mut StepCounter) -> CallResult<String> {
    check_bytes(footprint(data))?;
    work.spend(at_most_mib(MAX_MIB, template)?.len() / 4)?;
    parse::with_tree(template, |body, definitions| {
        let templates = names::resolve(template, body, definitions)?;
        run::run(body, &templates, value::Value::of(data), work)
    })
}

fn at_line(line: usize, error: CallError) -> CallError {
    match error {
        CallError::Failed(cause) => failure(format!("line {line} of the template: {cause}")),
        limit => limit,
    }
}

/// Also escapes the unprintable non-ASCII characters, which `gotmpl` leaves as they are.
fn js_escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in gotmpl::js_escape(text).chars() {
        match character.is_ascii() || is_print(character) {
            true => escaped.push(character),
            false => _ = write!(escaped, "\\u{:04X}", u32::from(character)),
        }
    }
    escaped
}
