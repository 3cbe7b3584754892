//! The text of a module file, laid out as `cue mod tidy` lays it out.

use super::{MODULE_FILE, ModuleFile};
use crate::encoding::json;
use crate::format::{self, quote, quote_bytes};
use crate::load::Requirements;
use crate::{Data, Diagnostics, Source, is_plain_label, syntax};

impl ModuleFile {
    /// The file with these `deps`. As in cue, comments and `description` are not kept.
    pub fn text_with(&self, requirements: &Requirements) -> Result<String, Diagnostics> {
        let kept = |name| Some(field(name, &literal(self.data.get(name)?, 0)));
        let deps = requirements.listed().map(|it| {
            let is_default = requirements.defaults.get(it.path()) == Some(&it.major());
            let default = if is_default { "default: true\n" } else { "" };
            let entry = format!("{{\nv: {}\n{default}}}", quote(&it.version()));
            field(&it.module(), &entry)
        });
        let deps: String = deps.collect();
        let has_custom = self.data.get("custom").and_then(Data::as_struct) != Some(&[]);
        let fields = [
            kept("module"),
            kept("language"),
            kept("source"),
            (!deps.is_empty()).then(|| field("deps", &format!("{{\n{deps}}}"))),
            kept("custom").filter(|_| has_custom),
        ];
        let text: String = fields.into_iter().flatten().collect();
        // The formatter indents and aligns.
        let file = syntax::parse(&Source::new(MODULE_FILE, text))?;
        Ok(format::file(&file))
    }
}

fn field(name: &str, value: &str) -> String {
    match is_plain_label(name) {
        true => format!("{name}: {value}\n"),
        false => format!("{}: {value}\n", quote(name)),
    }
}

/// Fields are sorted, and `depth` counts the structs around the value.
fn literal(data: &Data, depth: usize) -> String {
    syntax::descend(|| match data {
        Data::Struct(fields) if !fields.is_empty() => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(name, _)| name);
            let lines =
                (fields.iter()).map(|(name, value)| field(name, &literal(value, depth + 1)));
            format!("{{\n{}}}", lines.collect::<String>())
        }
        Data::List(elements) => {
            let elements: Vec<_> = elements.iter().map(|it| literal(it, depth)).collect();
            format!("[{}]", elements.join(", "))
        }
        Data::String(text) if text.contains('\n') => multiline(text, &"\t".repeat(depth + 1)),
        Data::String(text) => quote(text),
        Data::Bytes(bytes) => quote_bytes(bytes),
        other => json::write(other, false),
    })
}

fn multiline(text: &str, indent: &str) -> String {
    let line = |line: &str| {
        let escape = |piece| {
            let quoted = quote(piece);
            quoted[1..quoted.len() - 1].to_owned()
        };
        // A quotation mark needs no escape here, unless it could close the string.
        let escaped = match line.contains(r#"""""#) {
            true => escape(line),
            false => line.split('"').map(escape).collect::<Vec<_>>().join("\""),
        };
        let indent = if line.is_empty() { "" } else { indent };
        format!("{indent}{escaped}\n")
    };
    let lines: String = text.split('\n').map(line).collect();
    format!("\"\"\"\n{lines}{indent}\"\"\"")
}
