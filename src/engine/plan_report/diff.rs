//! Compares two versions of a value, as a tree that says what changes and what may be folded away.

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::encoding::json;
use pravo_cue::{Data, Source};
use serde::Serialize;

use super::lines::{Line, compare_lines};
use super::pairing::pairs;
use crate::model::{AttrPath, AttrStep, Value};

/// A JSON string that is added or removed is shown as a structure only if it is longer than this.
const MAX_WHOLE_JSON_BYTES: usize = 72;
/// Deeper JSON is compared as the text that it is.
const MAX_JSON_DEPTH: usize = 64;

/// These keys are shown in every element that changes, even if they do not. A statement that denies
/// must not be read as one that allows.
const IDENTIFYING: [&str; 4] = ["name", "Sid", "Effect", "effect"];
const MAX_IDENTIFYING: usize = 12;

/// Before and after.
pub type Sides<T> = [Option<T>; 2];

/// How a node or a line differs between the two sides.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DiffKind {
    Same,
    Added,
    Removed,
    /// An unknown value counts as changed.
    Changed,
}

/// Whether a diff shows sensitive values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Withhold,
    Reveal,
}

/// One attribute, member or element in a diff.
pub struct DiffNode {
    /// Its key or index. An element has its new index, or its old one if it is removed.
    pub step: AttrStep,
    pub mark: DiffKind,
    /// Whether its change forces a replacement.
    pub forces_replacement: bool,
    /// Whether it identifies the element that it is in, as a name does, and so is shown even if it
    /// is unchanged.
    pub identifies: bool,
    pub is_secret: bool,
    /// Its old and new values. They are `None` for a list or a struct that is shown through its
    /// children.
    pub sides: Sides<Leaf>,
    pub parts: DiffChildren,
}

/// The children of a node in a diff.
pub enum DiffChildren {
    None,
    /// In the order of their names.
    Fields(Vec<DiffNode>),
    Elements(Vec<DiffNode>),
    /// The children of the value that a string holds as JSON.
    Json(Box<DiffChildren>),
    Lines(Vec<Line>),
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "kind", content = "text", rename_all = "lowercase")]
pub enum Leaf {
    String(Arc<str>),
    /// A number, a bool or another value that is shown whole. It is text, since JavaScript would
    /// round a long number.
    Literal(String),
    Null,
    Unknown,
    Withheld,
}

struct Comparison<'a> {
    secrecy: Secrecy,
    /// The paths whose change forces a replacement, written as `a.b[0]`.
    replace_paths: &'a [String],
    at: AttrPath,
    /// Whether `at` is inside a JSON string. There a null is a value; elsewhere it means "not set".
    in_json: bool,
}

/// Compares an object before and after a change, and returns a node for each top-level attribute.
pub fn compare(sides: Sides<&Data>, replace_paths: &[String], secrecy: Secrecy) -> Vec<DiffNode> {
    let mut comparison = Comparison {
        secrecy,
        replace_paths,
        at: AttrPath::default(),
        in_json: false,
    };
    let sides = sides.map(|side| comparison.visible(side?)).map(unless_null);
    if (sides.iter().flatten()).all(|side| side.as_struct().is_some()) {
        return comparison.fields(sides);
    }
    let mut whole = Vec::new();
    comparison.add("(all)".into(), sides, &mut whole);
    whole
}

impl DiffNode {
    pub fn is_folded(&self) -> bool {
        self.mark == DiffKind::Same && !self.identifies
    }

    /// Whether it is a scalar or a short list of them, and not an empty value that providers use
    /// for "not set".
    fn is_plain(&self) -> bool {
        match (&self.parts, &self.sides[1]) {
            (DiffChildren::Elements(all), _) => {
                all.len() <= 4 && all.iter().all(DiffNode::is_plain)
            }
            (DiffChildren::None, Some(Leaf::String(text))) => !text.is_empty(),
            (DiffChildren::None, Some(Leaf::Literal(text))) => {
                !["false", "[]", "{}"].contains(&&**text)
            }
            _ => false,
        }
    }

    /// Whether it is an attribute that has no value on either side.
    pub fn is_unset(&self) -> bool {
        let is_null = |side: &Option<Leaf>| matches!(side, None | Some(Leaf::Null));
        let is_bare = matches!(self.parts, DiffChildren::None) && self.sides.iter().all(is_null);
        self.mark == DiffKind::Same && matches!(self.step, AttrStep::Key(_)) && is_bare
    }
}

impl DiffChildren {
    fn changes(&self) -> bool {
        match self {
            DiffChildren::None => false,
            DiffChildren::Fields(nodes) | DiffChildren::Elements(nodes) => {
                nodes.iter().any(|node| node.mark != DiffKind::Same)
            }
            DiffChildren::Json(parts) => parts.changes(),
            DiffChildren::Lines(lines) => lines.iter().any(|line| line.mark != DiffKind::Same),
        }
    }
}

impl Comparison<'_> {
    fn visible<'d>(&self, value: &'d Data) -> Option<&'d Data> {
        Some(match (self.secrecy, value.unmarked()) {
            (Secrecy::Reveal, bare) | (_, bare @ Data::Null) => bare,
            (Secrecy::Withhold, _) => value,
        })
    }

    /// Adds one node, or two if the sides have different shapes.
    fn add(&mut self, step: AttrStep, given: Sides<&Data>, nodes: &mut Vec<DiffNode>) {
        let given = given.map(|side| self.visible(side?));
        let set = match step {
            AttrStep::Key(_) if !self.in_json => given.map(unless_null),
            _ => given,
        };
        let is_secret = (set.iter().flatten()).any(|side| matches!(side, Data::Sensitive(_)));
        if let [Some(old), Some(new)] = set
            && !is_secret
            && !matches!(new, Data::Unknown(_))
            && (has_parts(old) || has_parts(new))
            && old.kind() != new.kind()
        {
            self.add(step.clone(), [Some(old), None], nodes);
            return self.add(step, [None, Some(new)], nodes);
        }
        self.at.0.push(step.clone());
        let parts = if is_secret {
            DiffChildren::None
        } else {
            self.parts(set)
        };
        let mark = match (set, &parts) {
            ([None, None], _) => DiffKind::Same,
            ([None, Some(_)], _) => DiffKind::Added,
            ([Some(_), None], _) => DiffKind::Removed,
            ([_, Some(Data::Unknown(_))], _) => DiffKind::Changed,
            ([Some(old), Some(new)], DiffChildren::None) if !is_same(old, new) => DiffKind::Changed,
            _ if parts.changes() => DiffKind::Changed,
            _ => DiffKind::Same,
        };
        // A struct whose attributes are all null has no child to show that it is added or removed.
        let has_only_nulls =
            mark != DiffKind::Same && matches!(parts, DiffChildren::Fields(_)) && !parts.changes();
        let parts = if has_only_nulls {
            DiffChildren::None
        } else {
            parts
        };
        let is_whole = !matches!(parts, DiffChildren::Fields(_) | DiffChildren::Elements(_));
        nodes.push(DiffNode {
            step,
            mark,
            forces_replacement: mark != DiffKind::Same && self.forces(is_whole),
            identifies: false,
            is_secret,
            sides: given.map(|side| Leaf::of(side?, is_secret, is_whole)),
            parts,
        });
        self.at.0.pop();
    }

    /// Whether the current path forces a replacement. If the value is shown whole (`is_whole`), a
    /// path inside it counts too, since that gets no node of its own.
    fn forces(&self, is_whole: bool) -> bool {
        if self.replace_paths.is_empty() || self.in_json {
            return false;
        }
        let own = self.at.to_string();
        let mut rests = self
            .replace_paths
            .iter()
            .filter_map(|it| it.strip_prefix(&own));
        rests.any(|rest| rest.is_empty() || is_whole && rest.starts_with(['.', '[']))
    }

    fn parts(&mut self, [old, new]: Sides<&Data>) -> DiffChildren {
        let sides = [old, new.filter(|it| !matches!(it, Data::Unknown(_)))];
        let present = || sides.into_iter().flatten();
        match present().find(|side| has_parts(side)) {
            Some(Data::Struct(_)) => DiffChildren::Fields(self.fields(sides)),
            Some(_) => DiffChildren::Elements(self.elements(sides)),
            None if present().all(|side| side.as_str().is_some()) => {
                self.parts_of_text(sides.map(|side| side?.as_str()))
            }
            None => DiffChildren::None,
        }
    }

    fn fields(&mut self, sides: Sides<&Data>) -> Vec<DiffNode> {
        let mut fields = BTreeMap::<_, Sides<_>>::new();
        for (number, side) in sides.into_iter().enumerate() {
            for (key, field) in side.and_then(Data::as_struct).unwrap_or_default() {
                fields.entry(key).or_default()[number] = Some(field);
            }
        }
        let mut nodes = Vec::new();
        for (key, sides) in fields {
            self.add(AttrStep::Key(key.clone()), sides, &mut nodes);
        }
        nodes
    }

    fn elements(&mut self, sides: Sides<&Data>) -> Vec<DiffNode> {
        let [old, new] = sides.map(|side| side.and_then(Data::as_list).unwrap_or_default());
        let mut nodes = Vec::new();
        for [before, after] in pairs(old, new) {
            let sides = [before.map(|at| &old[at]), after.map(|at| &new[at])];
            let index = after.or(before).unwrap_or_default();
            self.add(AttrStep::Index(index), sides, &mut nodes);
        }
        let is_one_of_several = nodes.len() > 1;
        for node in nodes
            .iter_mut()
            .filter(|node| node.mark == DiffKind::Changed)
        {
            if let DiffChildren::Fields(fields) = &mut node.parts {
                identify(fields, is_one_of_several);
            }
        }
        nodes
    }

    fn parts_of_text(&mut self, texts: Sides<&str>) -> DiffChildren {
        let present = || texts.into_iter().flatten();
        let is_edit = matches!(texts, [Some(old), Some(new)] if old != new);
        if is_edit || present().any(|text| text.len() > MAX_WHOLE_JSON_BYTES) {
            let values = texts.map(|text| parse_json(text?));
            let are_json = values.iter().flatten().count() == present().count();
            // If only the JSON's formatting changed, compare the texts instead.
            if are_json && !(is_edit && values[0] == values[1]) {
                let was_in_json = std::mem::replace(&mut self.in_json, true);
                let parts = self.parts(values.each_ref().map(Option::as_ref));
                self.in_json = was_in_json;
                let mut kinds = values.iter().flatten().map(Data::kind);
                let first = kinds.next();
                if kinds.all(|kind| Some(kind) == first) && !matches!(parts, DiffChildren::None) {
                    return DiffChildren::Json(parts.into());
                }
            }
        }
        match present().any(|text| text.trim_end_matches('\n').contains('\n')) {
            true => DiffChildren::Lines(compare_lines(
                texts[0].unwrap_or_default(),
                texts[1].unwrap_or_default(),
            )),
            false => DiffChildren::None,
        }
    }
}

impl Leaf {
    /// Converts one side for display. `is_secret` is set if either side is sensitive, since the
    /// other is then likely a secret too.
    fn of(value: &Data, is_secret: bool, is_whole: bool) -> Option<Leaf> {
        Some(match value.unmarked() {
            Data::Null => Leaf::Null,
            Data::Unknown(_) => Leaf::Unknown,
            _ if is_secret => Leaf::Withheld,
            _ if !is_whole => return None,
            Data::String(text) => Leaf::String(text.clone()),
            other => Leaf::Literal(json::write(other, false)),
        })
    }
}

/// Flags the fields that tell a reader which list element has changed. They are the `IDENTIFYING`
/// keys, plus all plain values if the element has no name and is one of several.
fn identify(fields: &mut [DiffNode], is_one_of_several: bool) {
    let is = |field: &DiffNode, keys: &[&str]| matches!(&field.step, AttrStep::Key(key) if keys.contains(&&**key));
    let is_named = fields.iter().any(|it| is(it, &["name"]) && it.is_plain());
    let plain = fields.iter_mut().filter(|field| field.is_plain());
    let identifying = plain.filter(|it| is(it, &IDENTIFYING) || is_one_of_several && !is_named);
    (identifying.take(MAX_IDENTIFYING)).for_each(|field| field.identifies = true);
}

/// Converts a value to one without sensitive marks, for comparing.
fn content(value: &Data) -> Option<Value> {
    Value::from_data(value).ok()
}

/// Whether two values are known to be equal, ignoring their sensitive marks.
fn is_same(old: &Data, new: &Data) -> bool {
    match (old.unmarked(), new.unmarked()) {
        (_, Data::Unknown(_)) => false,
        (old, new) if !has_parts(new) => old == new,
        _ => content(new).is_some_and(|new| new.is_known() && content(old) == Some(new)),
    }
}

fn has_parts(value: &Data) -> bool {
    value.as_list().is_some_and(|it| !it.is_empty())
        || value.as_struct().is_some_and(|it| !it.is_empty())
}

fn unless_null(side: Option<&Data>) -> Option<&Data> {
    side.filter(|value| !matches!(value, Data::Null))
}

/// Parses text that holds a JSON object or array, unless it is nested too deeply.
fn parse_json(text: &str) -> Option<Data> {
    fn is_deeper(value: &Data, levels: usize) -> bool {
        let fields = value.as_struct().unwrap_or_default().iter();
        let mut parts = (fields.map(|(_, field)| field)).chain(value.as_list().unwrap_or_default());
        parts.any(|part| levels == 0 || is_deeper(part, levels - 1))
    }
    let is_container = text.trim_start().starts_with(['{', '[']);
    let value = is_container.then(|| json::read(&Source::new("", text)).ok())??;
    (!is_deeper(&value, MAX_JSON_DEPTH)).then_some(value)
}
