//! SARIF 2.1.0, for code scanning.

use std::collections::HashMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Consequence, EntryVerdict, Location, Report, ReportEntry, UNMATCHED};
use crate::model::text::one_line;
use crate::policy::rule::digest;

impl Report {
    /// A result is written as soon as it is made, each on a line. Waived findings are left out,
    /// since code scanning does not read suppressions and would show them as open alerts.
    pub fn write_sarif(&self, out: &mut dyn Write) -> io::Result<()> {
        let rules = self
            .policies
            .iter()
            .map(|(name, why)| rule(name, why.as_deref()));
        let tool = json!({"driver": {
            "name": "pravo",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Value::from_iter(rules),
        }});
        let schema = "https://json.schemastore.org/sarif-2.1.0.json";
        writeln!(
            out,
            r#"{{"$schema": "{schema}", "version": "2.1.0", "runs": [{{"#
        )?;
        if !self.unmatched.is_empty() {
            let notes = self.unmatched.iter().map(|name| {
                let rule = json!({"id": one_line(name)});
                json!({"level": "note", "message": message(UNMATCHED), "associatedRule": rule})
            });
            let notes = Value::from_iter(notes);
            let run = json!({"executionSuccessful": true, "toolConfigurationNotifications": notes});
            writeln!(out, r#""invocations": [{run}],"#)?;
        }
        write!(
            out,
            r#""tool": {tool}, "columnKind": "unicodeCodePoints", "results": ["#
        )?;
        let mut seen = HashMap::new();
        let open = self
            .findings
            .iter()
            .filter(|it| it.verdict != EntryVerdict::Waived);
        for (number, entry) in open.enumerate() {
            out.write_all(if number == 0 { b"\n" } else { b",\n" })?;
            out.write_all(&serde_json::to_vec(&result(entry, &mut seen))?)?;
        }
        writeln!(out, "\n]}}]}}")
    }
}

/// GitHub's code scanning requires all three texts.
fn rule(name: &str, description: Option<&str>) -> Value {
    let usual = format!("Every change must satisfy the policy {name}.");
    json!({
        "id": one_line(name),
        "shortDescription": message(name),
        "fullDescription": message(description.unwrap_or(&usual)),
        "help": message("Change the resource so that the rule holds, or add a waiver to the policy."),
    })
}

/// In a message, `{0}` is a placeholder and `[text](target)` a link.
fn message(text: &str) -> Value {
    let text = one_line(text).replace('{', "{{").replace('}', "}}");
    json!({"text": text.replace("](", "] (")})
}

/// Code scanning tells alerts apart by `primaryLocationLineHash` alone. Left to GitHub, it would
/// be the same for all findings at one line, as those of a `count` or of one rule are.
fn fingerprints(entry: &ReportEntry, seen: &mut HashMap<String, usize>) -> Value {
    let identity = digest(&json!([entry.policy, entry.input, entry.addr, entry.path]).to_string());
    let count = seen.entry(identity.clone()).or_default();
    *count += 1;
    let line_hash = format!("{}:{count}", &identity[..16]);
    json!({"pravo/v1": identity, "primaryLocationLineHash": line_hash})
}

fn result(entry: &ReportEntry, seen: &mut HashMap<String, usize>) -> Value {
    let mut place = location(entry.location());
    if let Some(addr) = &entry.addr {
        place["logicalLocations"] =
            json!([{"fullyQualifiedName": one_line(addr), "kind": "resource"}]);
    }
    let mut rule = location(&entry.rule);
    rule["message"] = message("the rule");
    // Code scanning does not take an empty message.
    let statement = Some(entry.described()).filter(|text| !text.is_empty());
    json!({
        "ruleId": one_line(&entry.policy),
        "level": match entry.consequence() {
            Consequence::Deny => "error",
            Consequence::Warn => "warning",
            Consequence::Dryrun | Consequence::Waived => "note",
        },
        "message": message(statement.as_deref().unwrap_or("The rule is violated.")),
        "locations": [place],
        "relatedLocations": [rule],
        "partialFingerprints": fingerprints(entry, seen),
        "properties": {"verdict": entry.verdict, "input": one_line(&entry.input)},
    })
}

fn location(place: &Location) -> Value {
    let mut region = json!({"startLine": place.line});
    if let Some(column) = place.character {
        region["startColumn"] = column.into();
    }
    json!({"physicalLocation": {"artifactLocation": {"uri": uri(&place.file)}, "region": region}})
}

fn uri(path: &str) -> String {
    let encode = |part: &str| {
        let form: String = url::form_urlencoded::byte_serialize(part.as_bytes()).collect();
        form.replace('+', "%20")
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let parts: Vec<_> = path.split('/').map(encode).collect();
    format!("{scheme}{}", parts.join("/"))
}
