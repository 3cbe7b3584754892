//! Lays out a diff as indented rows in CUE's notation, for the terminal and for Markdown alike.

use pravo_cue::format::quote;
use unicode_width::UnicodeWidthStr;

use crate::cli::{aligned, counted};
use crate::engine::plan_report::{DiffChildren, DiffKind, DiffNode, Leaf, Line, Sides};
use crate::model::SENSITIVE;

/// A list of scalars stays on one line up to this width.
const MAX_INLINE_WIDTH: usize = 72;
const UNKNOWN: &str = "(known after apply)";

pub struct DiffRow {
    pub mark: DiffKind,
    /// The attributes of an object are at depth 0.
    pub depth: usize,
    pub text: String,
    /// Follows the text as a comment. A row without text stands for what is folded away.
    pub note: Option<String>,
}

struct RowBuilder {
    rows: Vec<DiffRow>,
    shows_unchanged: bool,
}

pub fn rows(attributes: &[DiffNode], shows_unchanged: bool) -> Vec<DiffRow> {
    let mut rows = RowBuilder {
        rows: Vec::new(),
        shows_unchanged,
    };
    rows.fields(0, attributes);
    rows.rows
}

/// Formats the old and the new value of a node for a single row. `None` if it needs several rows.
pub fn inline(node: &DiffNode) -> Option<Sides<String>> {
    let [old, new] = (node.sides.each_ref()).map(|side| match side.as_ref()? {
        Leaf::Unknown if node.mark == DiffKind::Changed => Some(UNKNOWN.to_owned()),
        _ if node.is_secret => Some(SENSITIVE.to_owned()),
        leaf => Some(text_of(leaf)),
    });
    let elements = match &node.parts {
        DiffChildren::None => return Some([old, new]),
        DiffChildren::Elements(elements) => elements,
        _ => return None,
    };
    let scalar = |element: &DiffNode| {
        let is_plain = matches!(element.parts, DiffChildren::None) && !element.is_secret;
        let leaf = element.sides.iter().flatten().next();
        leaf.filter(|_| is_plain).map(text_of)
    };
    let scalars: Vec<_> = elements.iter().map(scalar).collect::<Option<_>>()?;
    let list =
        Some(format!("[{}]", scalars.join(", "))).filter(|it| it.width() <= MAX_INLINE_WIDTH)?;
    match node.mark {
        DiffKind::Same | DiffKind::Added => Some([None, Some(list)]),
        DiffKind::Removed => Some([Some(list), None]),
        DiffKind::Changed => is_recomputed(node).then_some([Some(list), new]),
    }
}

fn forcing_note(node: &DiffNode) -> Option<String> {
    node.forces_replacement
        .then(|| "forces replacement".to_owned())
}

/// Whether the node's new value is known only after apply.
fn is_recomputed(node: &DiffNode) -> bool {
    node.sides[1] == Some(Leaf::Unknown)
}

fn text_of(leaf: &Leaf) -> String {
    match leaf {
        Leaf::String(text) => quote(text),
        Leaf::Literal(text) => text.clone(),
        Leaf::Null => "null".into(),
        Leaf::Unknown => UNKNOWN.into(),
        Leaf::Withheld => SENSITIVE.into(),
    }
}

impl RowBuilder {
    fn push(&mut self, mark: DiffKind, depth: usize, text: String, note: Option<String>) {
        self.rows.push(DiffRow {
            mark,
            depth,
            text,
            note,
        });
    }

    fn folded(&mut self, depth: usize, count: usize, noun: &str) {
        let note = counted(count, &format!("unchanged {noun}"));
        self.push(DiffKind::Same, depth, String::new(), Some(note));
    }

    fn fields(&mut self, depth: usize, nodes: &[DiffNode]) {
        let set = nodes.iter().filter(|node| !node.is_unset());
        let (folded, shown): (Vec<_>, Vec<_>) =
            set.partition(|it| !self.shows_unchanged && it.is_folded());
        let labels = aligned(shown.iter().map(|node| format!("{}: ", node.step)));
        for (node, label) in shown.into_iter().zip(labels) {
            self.node(depth, &label, node);
        }
        if !folded.is_empty() {
            self.folded(depth, folded.len(), "attribute");
        }
    }

    fn elements(&mut self, depth: usize, nodes: &[DiffNode]) {
        for run in nodes.chunk_by(|a, b| a.is_folded() == b.is_folded()) {
            // A single short value is shown, since folding it into a count would save no space.
            let is_short = |node| {
                inline(node)
                    .is_some_and(|[_, new]| new.is_none_or(|it| it.width() <= MAX_INLINE_WIDTH))
            };
            if run[0].is_folded() && !self.shows_unchanged && (run.len() > 1 || !is_short(&run[0]))
            {
                self.folded(depth, run.len(), "element");
            } else {
                run.iter().for_each(|node| self.node(depth, "", node));
            }
        }
    }

    fn lines(&mut self, depth: usize, lines: &[Line]) {
        for run in lines.chunk_by(|a, b| a.is_folded == b.is_folded) {
            if run[0].is_folded && !self.shows_unchanged {
                self.folded(depth, run.len(), "line");
                continue;
            }
            for line in run {
                self.push(line.mark, depth, line.text.clone(), line.remark.clone());
            }
        }
    }

    fn node(&mut self, depth: usize, label: &str, node: &DiffNode) {
        let note = forcing_note(node);
        if let Some([old, new]) = inline(node) {
            let value = match (node.mark, old, new) {
                (DiffKind::Changed, Some(old), Some(new)) if !node.is_secret || old != new => {
                    format!("{old} -> {new}")
                }
                (DiffKind::Removed, old, _) => old.unwrap_or_default(),
                (_, old, new) => new.or(old).unwrap_or_default(),
            };
            return self.push(node.mark, depth, format!("{label}{value}"), note);
        }
        let (mut open, mut close) = brackets(&node.parts);
        let (mut parts, mut note) = (&node.parts, note);
        // A block that occurs once is a list of one struct, whose brackets share a line.
        if let DiffChildren::Elements(elements) = parts
            && let [only] = &elements[..]
            && let (DiffChildren::Fields(_), true) = (&only.parts, only.mark == node.mark)
            && !is_recomputed(only)
        {
            (open, close, parts) = ("[{".into(), "}]".into(), &only.parts);
            note = note.or(forcing_note(only));
        }
        self.push(node.mark, depth, format!("{label}{open}"), note);
        self.parts(depth + 1, parts);
        let close = match is_recomputed(node) {
            true => format!("{close} -> {UNKNOWN}"),
            false => close,
        };
        self.push(DiffKind::Same, depth, close, None);
    }

    fn parts(&mut self, depth: usize, parts: &DiffChildren) {
        match parts {
            DiffChildren::None => {}
            DiffChildren::Fields(nodes) => self.fields(depth, nodes),
            DiffChildren::Elements(nodes) => self.elements(depth, nodes),
            DiffChildren::Json(parts) => self.parts(depth, parts),
            DiffChildren::Lines(lines) => self.lines(depth, lines),
        }
    }
}

fn brackets(parts: &DiffChildren) -> (String, String) {
    let (open, close) = match parts {
        DiffChildren::Json(parts) => {
            let (open, close) = brackets(parts);
            return (format!("json.Marshal({open}"), format!("{close})"));
        }
        DiffChildren::Fields(_) => ("{", "}"),
        DiffChildren::Elements(_) => ("[", "]"),
        DiffChildren::None | DiffChildren::Lines(_) => (r#"""""#, r#"""""#),
    };
    (open.into(), close.into())
}
