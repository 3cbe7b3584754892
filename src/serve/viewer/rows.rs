//! Flattens a diff for the page: a row for each leaf value, and a line diff for multi-line text.

use pravo_cue::Data;
use pravo_cue::encoding::json;
use serde::Serialize;

use crate::engine::plan_report::{
    self, DiffChildren, DiffKind, DiffNode, Leaf, Secrecy, compare, compare_lines,
};
use crate::model::AttrPath;

#[derive(Serialize)]
pub struct Row {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Leaf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Leaf>,
    /// How the value changes. The server decides, since the page cannot compare withheld values.
    mark: DiffKind,
    folded: bool,
    /// Whether the change forces a replacement.
    forces: bool,
    /// How a text of several lines changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<Line>>,
}

#[derive(Serialize)]
pub struct Line {
    sign: char,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
    folded: bool,
}

/// What a node inherits from its ancestors.
#[derive(Clone, Default)]
struct Inherited {
    path: AttrPath,
    forces: bool,
    identifies: bool,
    is_recomputed: bool,
}

/// The rows that compare two values. Both must have been redacted.
pub fn rows(before: Option<&Data>, after: Option<&Data>) -> Vec<Row> {
    flattened(compare([before, after], &[], Secrecy::Withhold))
}

pub fn flattened(nodes: Vec<DiffNode>) -> Vec<Row> {
    let mut rows = Vec::new();
    collect(nodes, &Inherited::default(), &mut rows);
    rows
}

fn collect(nodes: Vec<DiffNode>, outer: &Inherited, rows: &mut Vec<Row>) {
    for node in nodes {
        let folded = node.is_folded() && !outer.identifies;
        let [before, after] = node.sides;
        let within = Inherited {
            path: outer.path.child(node.step),
            forces: outer.forces || node.forces_replacement,
            identifies: outer.identifies || node.identifies,
            is_recomputed: outer.is_recomputed || after == Some(Leaf::Unknown),
        };
        let is_edit = node.mark == DiffKind::Changed && !within.is_recomputed;
        let lines = match node.parts {
            DiffChildren::Json(parts) if is_edit => match *parts {
                DiffChildren::Fields(nodes) | DiffChildren::Elements(nodes) => {
                    collect(nodes, &within, rows);
                    continue;
                }
                _ => None,
            },
            DiffChildren::Fields(nodes) | DiffChildren::Elements(nodes) => {
                collect(nodes, &within, rows);
                continue;
            }
            DiffChildren::Lines(lines) if is_edit => {
                Some(lines.into_iter().map(Line::from).collect())
            }
            _ => None,
        };
        let is_recomputed = within.is_recomputed && node.mark == DiffKind::Removed;
        rows.push(Row {
            path: within.path.to_string(),
            before,
            after: if is_recomputed {
                Some(Leaf::Unknown)
            } else {
                after
            },
            mark: if is_recomputed {
                DiffKind::Changed
            } else {
                node.mark
            },
            folded,
            forces: within.forces && node.mark != DiffKind::Same,
            lines,
        });
    }
}

impl From<plan_report::Line> for Line {
    fn from(line: plan_report::Line) -> Line {
        Line {
            sign: match line.mark {
                DiffKind::Removed => '-',
                DiffKind::Added => '+',
                DiffKind::Same | DiffKind::Changed => ' ',
            },
            text: line.text,
            remark: line.remark,
            folded: line.is_folded,
        }
    }
}

pub fn diff(old: &str, new: &str) -> Vec<Line> {
    Vec::from_iter(compare_lines(old, new).into_iter().map(Line::from))
}

/// Indented JSON, with the placeholders of `plan --json --withhold-sensitive`.
pub fn json_text(value: &Data) -> String {
    json::write(&with_placeholders(value), true)
}

fn with_placeholders(value: &Data) -> Data {
    let placeholder = |key| Data::from_iter([(key, Data::Bool(true))]);
    match value {
        Data::Sensitive(_) => placeholder("$sensitive"),
        Data::Unknown(_) => placeholder("$unknown"),
        Data::List(elements) => elements.iter().map(with_placeholders).collect(),
        Data::Struct(fields) => {
            let fields = fields.iter();
            (fields.map(|(key, field)| (key.clone(), with_placeholders(field)))).collect()
        }
        other => other.clone(),
    }
}
