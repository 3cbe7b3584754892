//! Values and texts as the page shows them: a row for each leaf, and a line for each line.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use pravo_cue::Data;
use pravo_cue::encoding::json;
use serde::Serialize;
use similar::{Algorithm, ChangeTag, TextDiff, capture_diff_slices_by_key_deadline};

use crate::model::{AttrPath, Step};

/// After this long a diff is still right, but may be longer than need be.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

/// Before and after.
type Sides<'a> = [Option<&'a Data>; 2];

#[derive(Serialize)]
pub struct Row {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Leaf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Leaf>,
    /// Told here, since the page cannot compare what is withheld.
    changed: bool,
    /// How a text of several lines changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<Line>>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "text", rename_all = "lowercase")]
enum Leaf {
    String(String),
    /// As text, since JavaScript would round a long number.
    Literal(String),
    Null,
    Unknown,
    Withheld,
}

#[derive(Serialize)]
pub struct Line {
    sign: char,
    text: String,
}

/// Both sides have been through the veil.
pub fn rows(before: Option<&Data>, after: Option<&Data>) -> Vec<Row> {
    let mut rows = Vec::new();
    collect([before, after], &AttrPath::default(), &mut rows);
    rows
}

fn collect(sides: Sides, at: &AttrPath, rows: &mut Vec<Row>) {
    let leaves = sides.map(|side| side.and_then(Leaf::of));
    if (leaves.iter()).any(|leaf| matches!(leaf, Some(Leaf::Withheld))) {
        // What takes a secret's place, or gives way to one, is likely a secret too.
        let leaves = sides.map(|side| match Leaf::of(side?) {
            leaf @ Some(Leaf::Null | Leaf::Unknown) => leaf,
            _ => Some(Leaf::Withheld),
        });
        return rows.push(Row::new(at, sides, leaves));
    }
    let parts = parts(sides);
    // A collection that is filled, emptied or recomputed is told by its parts alone.
    let is_scalar = |side: &&Data| {
        let kind = side.unmarked();
        !matches!(
            kind,
            Data::Null | Data::Unknown(_) | Data::List(_) | Data::Struct(_)
        )
    };
    if sides.iter().flatten().any(is_scalar) || parts.is_empty() && sides != [None, None] {
        rows.push(Row::new(at, sides, leaves));
    }
    let unknown = sides[1].filter(|after| matches!(after.unmarked(), Data::Unknown(_)));
    for (step, [before, after]) in parts {
        collect([before, after.or(unknown)], &at.child(step), rows);
    }
}

/// The fields of both sides by name, and their elements in pairs.
fn parts(sides: Sides<'_>) -> Vec<(Step, Sides<'_>)> {
    let mut fields = BTreeMap::<Step, Sides>::new();
    for (number, side) in sides.into_iter().enumerate() {
        for (key, field) in side.and_then(Data::as_struct).unwrap_or_default() {
            fields.entry(Step::Key(key.clone())).or_default()[number] = Some(field);
        }
    }
    let [old, new] = sides.map(|side| side.and_then(Data::as_list).unwrap_or_default());
    aligned(old, new).into_iter().chain(fields).collect()
}

/// By content, so that one new element does not change all that follow it. An element goes by its
/// new index, unless it has none.
fn aligned<'a>(old: &'a [Data], new: &'a [Data]) -> Vec<(Step, Sides<'a>)> {
    let stretches = if old.is_empty() || new.is_empty() {
        vec![(0..old.len(), 0..new.len())]
    } else {
        let deadline = Some(Instant::now() + DIFF_PATIENCE);
        let steps =
            capture_diff_slices_by_key_deadline(Algorithm::Myers, old, new, json_text, deadline);
        Vec::from_iter(steps.iter().map(|it| (it.old_range(), it.new_range())))
    };
    let mut pairs = Vec::new();
    for (mut olds, mut news) in stretches {
        while let (before, after) = (olds.next(), news.next())
            && let Some(index) = after.or(before)
        {
            let sides = [before.map(|at| &old[at]), after.map(|at| &new[at])];
            pairs.push((Step::Index(index), sides));
        }
    }
    pairs
}

impl Row {
    fn new(at: &AttrPath, sides: Sides, [before, after]: [Option<Leaf>; 2]) -> Row {
        let [old, new] = sides.map(|side| side.map_or(&Data::Null, Data::unmarked));
        let changed = old != new || matches!(new, Data::Unknown(_));
        let lines = match (&before, &after) {
            (Some(Leaf::String(old)), Some(Leaf::String(new)))
                if changed && (old.trim_end().contains('\n') || new.trim_end().contains('\n')) =>
            {
                Some(diff(old, new))
            }
            _ => None,
        };
        Row {
            path: at.to_string(),
            before,
            after,
            changed,
            lines,
        }
    }
}

impl Leaf {
    /// `None` for a list or a struct that has parts.
    fn of(value: &Data) -> Option<Leaf> {
        Some(match (value, value.unmarked()) {
            (_, Data::Null) => Leaf::Null,
            (_, Data::Unknown(_)) => Leaf::Unknown,
            (Data::Sensitive(_), _) => Leaf::Withheld,
            (Data::String(text), _) => Leaf::String(text.to_string()),
            (Data::List(parts), _) if !parts.is_empty() => return None,
            (Data::Struct(parts), _) if !parts.is_empty() => return None,
            _ => Leaf::Literal(json::write(value, false)),
        })
    }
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

pub fn diff(old: &str, new: &str) -> Vec<Line> {
    let diff = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_lines(old, new);
    let lines = diff.iter_all_changes().map(|change| Line {
        sign: match change.tag() {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        },
        text: change.value().trim_end_matches(['\r', '\n']).to_owned(),
    });
    lines.collect()
}
