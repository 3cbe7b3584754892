//! Hides copies of secrets in a finding.
//!
//! The evaluator hides what is marked. But a provider may echo a secret in an attribute that is not.

use crate::cue::{Data, Diagnostic, format};

/// Shorter secrets would match ordinary words of a message.
const SHORTEST_SOUGHT_SECRET: usize = 8;

/// `subject` is the change or resource that the finding is about. Its address is no secret.
pub fn hide(finding: &mut Diagnostic, subject: &Data, addr: Option<&str>) {
    let mut secrets = Vec::new();
    collect(subject, false, &mut secrets);
    secrets.retain(|secret| !addr.is_some_and(|addr| addr.contains(secret)));
    // One secret may be a part of another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    replace(finding, &secrets);
}

fn replace(finding: &mut Diagnostic, secrets: &[&str]) {
    for secret in secrets {
        let quoted = format::quote(secret);
        for form in [&quoted, quoted.trim_matches('"'), secret] {
            if !form.is_empty() && finding.message.contains(form) {
                finding.message = finding.message.replace(form, "(sensitive)");
            }
        }
    }
    for cause in &mut finding.causes {
        replace(cause, secrets);
    }
}

fn collect<'a>(data: &'a Data, is_secret: bool, found: &mut Vec<&'a str>) {
    match data {
        Data::Sensitive(inner) => collect(inner, true, found),
        Data::String(text) if is_secret && text.len() >= SHORTEST_SOUGHT_SECRET => found.push(text),
        Data::List(elements) => {
            (elements.iter()).for_each(|element| collect(element, is_secret, found));
        }
        Data::Struct(fields) => {
            (fields.iter()).for_each(|(_, value)| collect(value, is_secret, found));
        }
        _ => {}
    }
}
