//! Two versions of a value as nested lines, each with a marker in the margin.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use pravo_cue::format::quote;
use similar::{Algorithm, DiffOp};
use unicode_width::UnicodeWidthStr;

use crate::cli::{Text, Tone, aligned};
use crate::model::{AttrPath, SENSITIVE, Step, Value, is_sensitive};

/// A list of scalars, or a new string of JSON, stays on one line up to this width.
const WIDEST_INLINE: usize = 72;
const LINES_OF_CONTEXT: usize = 3;
/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Same,
    Added,
    Removed,
    Changed,
}

/// One version of a value. The versions of a list's element may be at different places.
#[derive(Clone)]
struct Side<'a> {
    value: &'a Value,
    path: AttrPath,
}

pub struct Diff<'a> {
    pub text: &'a mut Text,
    pub sensitive: &'a [AttrPath],
    /// The attributes that force a replacement.
    pub forcing: &'a [String],
}

impl<'a> Side<'a> {
    fn child(&self, step: Step) -> Option<Side<'a>> {
        let value = self.value.step(&step)?;
        let path = self.path.child(step);
        Some(Side { value, path })
    }
}

/// A value on one line, in CUE's notation.
pub fn one_line(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Unknown => "(known after apply)".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quote(text),
        Value::List(items) => format!(
            "[{}]",
            items.iter().map(one_line).collect::<Vec<_>>().join(", ")
        ),
        Value::Map(_) => {
            let fields = value
                .children()
                .map(|(key, child)| format!("{key}: {}", one_line(child)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
    }
}

impl Diff<'_> {
    /// The attributes of an object that is created, changed or destroyed.
    pub fn object(&mut self, before: Option<&Value>, after: Option<&Value>) {
        let side = |value| Side {
            value,
            path: AttrPath::default(),
        };
        self.fields(1, before.map(side).as_ref(), after.map(side).as_ref());
    }

    fn line(&mut self, mark: Mark, depth: usize, content: &str, note: &str) {
        let (tone, margin) = match mark {
            Mark::Same => (Tone::Plain, ' '),
            Mark::Added => (Tone::Good, '+'),
            Mark::Removed => (Tone::Bad, '-'),
            Mark::Changed => (Tone::Caution, '~'),
        };
        let indent = if content.is_empty() { 0 } else { 1 + 4 * depth };
        self.text
            .push(tone, format!("  {margin}{:indent$}{content}", ""));
        self.text.push(Tone::Bad, note);
        self.text.push(Tone::Plain, "\n");
    }

    fn fields(&mut self, depth: usize, old: Option<&Side>, new: Option<&Side>) {
        let entries = [old, new]
            .into_iter()
            .flatten()
            .flat_map(|side| side.value.children());
        let set = entries.filter(|(_, value)| !value.is_null());
        let keys: BTreeSet<_> = set.map(|(key, _)| key).collect();
        let labels = aligned(keys.iter().map(|key| format!("{key}: ")));
        for (key, label) in keys.into_iter().zip(labels) {
            let [old, new] = [old, new].map(|side| {
                side?
                    .child(key.clone())
                    .filter(|child| !child.value.is_null())
            });
            self.entry(depth, &label, old.as_ref(), new.as_ref());
        }
    }

    fn elements(&mut self, depth: usize, old: Option<&Side>, new: Option<&Side>) {
        let [before, after] =
            [old, new].map(|side| side.and_then(|s| s.value.as_list()).unwrap_or(&[]));
        for operation in align(before, after) {
            let (mut from, mut to) = (operation.old_range(), operation.new_range());
            while !from.is_empty() || !to.is_empty() {
                let old = from.next().and_then(|index| old?.child(index.into()));
                let new = to.next().and_then(|index| new?.child(index.into()));
                self.entry(depth, "", old.as_ref(), new.as_ref());
            }
        }
    }

    fn entry(&mut self, depth: usize, label: &str, old: Option<&Side>, new: Option<&Side>) {
        let (mark, shown) = match (old, new) {
            (Some(old), Some(new)) if old.value == new.value && new.value.is_known() => {
                (Mark::Same, new)
            }
            (Some(_), Some(new)) => (Mark::Changed, new),
            (None, Some(new)) => (Mark::Added, new),
            (Some(old), None) => (Mark::Removed, old),
            (None, None) => return,
        };
        let sides = || [old, new].into_iter().flatten();
        let all = |test: fn(&Value) -> bool| sides().all(|side| test(side.value));
        if sides().any(|side| is_sensitive(&side.path, self.sensitive)) {
            return self.line(
                mark,
                depth,
                &format!("{label}{SENSITIVE}"),
                self.note(shown, true),
            );
        }
        if all(|value| value.as_str().is_some())
            && self.lines(mark, depth, label, [old, new], self.note(shown, true))
        {
            return;
        }
        let brackets = match () {
            () if all(|value| value.as_map().is_some()) => Some(("{", "}")),
            () if all(|value| value.as_list().is_some()) => Some(("[", "]")),
            () => None,
        };
        let inline: Option<Vec<_>> = sides().map(|side| self.inline(side)).collect();
        match (inline, brackets) {
            (Some(mut texts), _) if mark != Mark::Changed || brackets.is_none() => {
                texts.truncate(if mark == Mark::Changed { 2 } else { 1 });
                let content = format!("{label}{}", texts.join(" -> "));
                self.line(mark, depth, &content, self.note(shown, true));
            }
            (_, Some((open, close))) => {
                self.line(
                    mark,
                    depth,
                    &format!("{label}{open}"),
                    self.note(shown, false),
                );
                match open {
                    "{" => self.fields(depth + 1, old, new),
                    _ => self.elements(depth + 1, old, new),
                }
                self.line(Mark::Same, depth, close, "");
            }
            // The two have different shapes.
            (_, None) => {
                self.entry(depth, label, old, None);
                self.entry(depth, label, None, new);
            }
        }
    }

    /// The side on one line, if it is simple and hides no secret.
    fn inline(&self, side: &Side) -> Option<String> {
        let is_scalar = |value: &Value| value.children().next().is_none();
        if is_scalar(side.value) {
            return Some(one_line(side.value));
        }
        let secret_inside = self
            .sensitive
            .iter()
            .any(|path| path.starts_with(&side.path));
        let simple = side.value.as_list()?.iter().all(is_scalar) && !secret_inside;
        let text = simple.then(|| one_line(side.value));
        text.filter(|text| text.width() <= WIDEST_INLINE)
    }

    /// `whole`: the line also stands for all that is inside the value.
    fn note(&self, side: &Side, whole: bool) -> &'static str {
        let forces = |name: &String| {
            let rest = name.strip_prefix(&side.path.to_string());
            rest.is_some_and(|rest| rest.is_empty() || whole && rest.starts_with(['.', '[']))
        };
        if self.forcing.iter().any(forces) {
            " # forces replacement"
        } else {
            ""
        }
    }

    /// Shows strings of JSON or of several lines line by line. Returns whether these were such.
    fn lines(
        &mut self,
        mark: Mark,
        depth: usize,
        label: &str,
        sides: [Option<&Side>; 2],
        note: &str,
    ) -> bool {
        let texts = sides.map(|side| side.and_then(|side| side.value.as_str()));
        let present = || texts.into_iter().flatten();
        let json = texts.map(|text| text.and_then(indented_json));
        let worth_it = match mark {
            Mark::Changed => json[0] != json[1],
            _ => present().any(|text| text.width() > WIDEST_INLINE),
        };
        let (open, close, texts) = if worth_it && json.iter().flatten().count() == present().count()
        {
            ("json.Marshal(", ")", json.each_ref().map(Option::as_deref))
        } else if present().any(|text| text.trim_end_matches('\n').contains('\n')) {
            (r#"""""#, r#"""""#, texts)
        } else {
            return false;
        };
        let [old, new] = texts.map(|text| text.map_or(Vec::new(), |t| t.split('\n').collect()));
        self.line(mark, depth, &format!("{label}{open}"), note);
        let operations = align(&old, &new);
        for (place, operation) in operations.iter().enumerate() {
            let (before, after) = (&old[operation.old_range()], &new[operation.new_range()]);
            if let DiffOp::Equal { .. } = operation {
                let context = |near_change: bool| LINES_OF_CONTEXT * usize::from(near_change);
                let (head, tail) = (context(place > 0), context(place + 1 < operations.len()));
                self.unchanged_lines(depth + 1, before, head, tail);
                continue;
            }
            (before.iter()).for_each(|line| self.line(Mark::Removed, depth + 1, line, ""));
            (after.iter()).for_each(|line| self.line(Mark::Added, depth + 1, line, ""));
        }
        self.line(Mark::Same, depth, close, "");
        true
    }

    fn unchanged_lines(&mut self, depth: usize, lines: &[&str], head: usize, tail: usize) {
        let hidden = lines.len().saturating_sub(head + tail);
        for (place, line) in lines.iter().enumerate() {
            if hidden <= LINES_OF_CONTEXT || !(head..head + hidden).contains(&place) {
                self.line(Mark::Same, depth, line, "");
            } else if place == head {
                let indent = 4 + 4 * depth;
                let summary = format!("{:indent$}# {hidden} unchanged lines\n", "");
                self.text.push(Tone::Faint, summary);
            }
        }
    }
}

fn align<T: Ord + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        old,
        new,
        Some(Instant::now() + PATIENCE),
    )
}

/// An object or an array, a member to a line and in the order of the keys.
fn indented_json(text: &str) -> Option<String> {
    let is_container = text.trim_start().starts_with(['{', '[']);
    let mut json: serde_json::Value = is_container.then(|| serde_json::from_str(text).ok())??;
    json.sort_all_objects();
    serde_json::to_string_pretty(&json).ok()
}
