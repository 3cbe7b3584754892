//! A diff as the page shows it: a row for each leaf, and a line for each line.

use pravo_cue::Data;
use pravo_cue::encoding::json;
use serde::Serialize;

use crate::engine::account::{self, Leaf, Mark, Node, Parts, Secrecy, compare, compare_lines};
use crate::model::AttrPath;

#[derive(Serialize)]
pub struct Row {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Leaf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Leaf>,
    /// Told here, since the page cannot compare what is withheld.
    mark: Mark,
    folded: bool,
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

/// What a node has from those that it lies in.
#[derive(Clone, Default)]
struct Within {
    path: AttrPath,
    forces: bool,
    identifies: bool,
    is_recomputed: bool,
}

/// Of one value that has been through the veil.
pub fn rows(before: Option<&Data>, after: Option<&Data>) -> Vec<Row> {
    flattened(compare([before, after], &[], Secrecy::Withhold))
}

pub fn flattened(nodes: Vec<Node>) -> Vec<Row> {
    let mut rows = Vec::new();
    collect(nodes, &Within::default(), &mut rows);
    rows
}

fn collect(nodes: Vec<Node>, outer: &Within, rows: &mut Vec<Row>) {
    for node in nodes {
        let folded = node.is_folded() && !outer.identifies;
        let [before, after] = node.sides;
        let within = Within {
            path: outer.path.child(node.step),
            forces: outer.forces || node.forces,
            identifies: outer.identifies || node.identifies,
            is_recomputed: outer.is_recomputed || after == Some(Leaf::Unknown),
        };
        let is_edit = node.mark == Mark::Changed && !within.is_recomputed;
        let lines = match node.parts {
            Parts::Json(parts) if is_edit => match *parts {
                Parts::Fields(nodes) | Parts::Elements(nodes) => {
                    collect(nodes, &within, rows);
                    continue;
                }
                _ => None,
            },
            Parts::Fields(nodes) | Parts::Elements(nodes) => {
                collect(nodes, &within, rows);
                continue;
            }
            Parts::Lines(lines) if is_edit => Some(lines.into_iter().map(Line::from).collect()),
            _ => None,
        };
        let is_recomputed = within.is_recomputed && node.mark == Mark::Removed;
        rows.push(Row {
            path: within.path.to_string(),
            before,
            after: if is_recomputed {
                Some(Leaf::Unknown)
            } else {
                after
            },
            mark: if is_recomputed {
                Mark::Changed
            } else {
                node.mark
            },
            folded,
            forces: within.forces && node.mark != Mark::Same,
            lines,
        });
    }
}

impl From<account::Line> for Line {
    fn from(line: account::Line) -> Line {
        Line {
            sign: match line.mark {
                Mark::Removed => '-',
                Mark::Added => '+',
                Mark::Same | Mark::Changed => ' ',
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
