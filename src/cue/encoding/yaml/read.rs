//! Builds [`Data`] from the parser's events.
//!
//! Nine lines of aliases, each naming the one before it nine times, stand for 400 million values.
//! An alias shares its anchor's data, so reading is cheap; but whoever walks the result would pay.
//! So every node knows its expanded size and depth, and both are limited.

use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::scalar;
use crate::encoding::{MAX_DEPTH, MAX_VALUES, ReadError, check_duplicate_key, line_start};
use crate::{Data, Diagnostic, Source};

/// How many values aliases may add to a stream, beyond one for each byte of its text.
const ALIAS_ALLOWANCE: usize = 1_000_000;
/// A long string counts as one value for each this many bytes.
const BYTES_PER_VALUE: usize = 64;

pub struct Document {
    /// Where its content starts, counted from 1.
    pub line: u32,
    pub data: Data,
    /// The line of each element of the top-level `items`, which a Kubernetes `List` has.
    pub item_lines: Vec<u32>,
}

/// A parser that accepts what libyaml accepts, since the readers of cue and kubectl descend from
/// it.
pub fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
    };
    Parser::new_from_str_with_options(text, options)
}

/// Reads a stream as cue does: `yes` and `off` are strings.
pub fn read(source: &Arc<Source>) -> Result<Vec<Data>, Diagnostic> {
    let documents = Reader::new(source, false).stream()?;
    Ok(documents.into_iter().map(|each| each.data).collect())
}

/// Reads a stream as kubectl does: `yes` and `off` are booleans, and a tag such as `!Ref` is passed
/// over. An empty document is null.
pub fn documents(source: &Arc<Source>) -> Result<Vec<Document>, Diagnostic> {
    // To kubectl these end a line, so one in a comment would hide a field from everyone else.
    let text = Some(source.text()).filter(|text| !text.is_ascii());
    if let Some(at) = text.and_then(|text| text.find(['\u{85}', '\u{2028}', '\u{2029}'])) {
        let why =
            r"a Unicode line separator, on which readers disagree; in quotes, write \N, \L or \P";
        return Err(ReadError::invalid(why).at("YAML", source, at));
    }
    Reader::new(source, true).stream()
}

/// A value, with its size and height once aliases are expanded.
#[derive(Clone)]
struct Node {
    data: Data,
    size: usize,
    height: usize,
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    as_kubectl: bool,
    anchors: FxHashMap<usize, Node>,
    /// How many more values aliases may add.
    allowance: usize,
    values: usize,
    /// [`Document::item_lines`] of the document that is being read.
    item_lines: Vec<u32>,
    is_in_items: bool,
}

/// A field's value, and whether it came from a `<<` merge.
type Fields = IndexMap<Arc<str>, (Data, bool)>;

type ReadResult<T> = Result<T, Diagnostic>;

impl<'a> Reader<'a> {
    fn new(source: &'a Arc<Source>, as_kubectl: bool) -> Reader<'a> {
        Reader {
            item_lines: Vec::new(),
            is_in_items: false,
            source,
            parser: parser(source.text()),
            as_kubectl,
            anchors: FxHashMap::default(),
            values: 0,
            allowance: ALIAS_ALLOWANCE + source.text().len(),
        }
    }

    fn stream(mut self) -> ReadResult<Vec<Document>> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                (
                    Event::StreamStart { .. }
                    | Event::DocumentStart { .. }
                    | Event::DocumentEnd { .. },
                    _,
                ) => {}
                (event, start) => documents.push(Document {
                    line: start.line() as u32,
                    data: self.node(event, start, 0)?.data,
                    item_lines: std::mem::take(&mut self.item_lines),
                }),
            }
        }
    }

    fn next(&mut self) -> ReadResult<(Event<'a>, Marker)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start)),
            Some(Err(error)) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => {
                Err(self.locate(ReadError::too_deep(), *error.marker()))
            }
            Some(Err(error)) => Err(self.locate(ReadError::invalid(error.info()), *error.marker())),
            None => Err(self.locate(ReadError::invalid("expected a value"), Marker::default())),
        }
    }

    fn locate(&self, fault: ReadError, at: Marker) -> Diagnostic {
        let text = self.source.text();
        let line = line_start(text, at.line());
        let column: usize = text[line..]
            .chars()
            .take(at.col())
            .map(char::len_utf8)
            .sum();
        fault.at("YAML", self.source, line + column)
    }

    fn node(&mut self, event: Event<'a>, at: Marker, depth: usize) -> ReadResult<Node> {
        self.values += 1;
        let (anchor, node) = match event {
            _ if self.values > MAX_VALUES => return Err(self.locate(ReadError::too_many(), at)),
            Event::Alias { anchor_id, .. } => {
                let node = self.alias(anchor_id, depth);
                return node.map_err(|fault| self.locate(fault, at));
            }
            Event::Scalar {
                value: text,
                style,
                anchor_id: anchor,
                tag,
                ..
            } => {
                let data = self.scalar(&text, style, tag.as_deref());
                let node = Node {
                    data: data.map_err(|fault| self.locate(fault, at))?,
                    size: 1 + text.len() / BYTES_PER_VALUE,
                    height: 0,
                };
                (anchor, node)
            }
            _ if depth >= MAX_DEPTH => return Err(self.locate(ReadError::too_deep(), at)),
            Event::SequenceStart { anchor_id, .. } => (anchor_id, self.sequence(depth + 1)?),
            Event::MappingStart { anchor_id, .. } => (anchor_id, self.mapping(depth + 1)?),
            _ => return Err(self.locate(ReadError::invalid("expected a value"), at)),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Node, ReadError> {
        let node = self.anchors.get(&anchor);
        let node = node.ok_or_else(|| ReadError::invalid("an anchor's value contains itself"))?;
        if depth + node.height > MAX_DEPTH {
            return Err(ReadError::too_deep());
        }
        self.allowance = self.allowance.checked_sub(node.size).ok_or_else(|| {
            ReadError::limit(format!("aliases add more than {ALIAS_ALLOWANCE} values"))
        })?;
        Ok(node.clone())
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Data, ReadError> {
        // A lone `!` names no type.
        let tag = tag.filter(|tag| !matches!(tag.suffix(), "" | "!"));
        let core = tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
        match (core.as_deref(), scalar::yaml_1_1_boolean(text)) {
            (Some("bool"), Some(value)) if self.as_kubectl => Ok(value.into()),
            (Some(core), _) => scalar::tagged(core, text),
            _ if tag.is_some() && self.as_kubectl => Ok(text.into()),
            _ if tag.is_some() => Err(ReadError::invalid(scalar::UNSUPPORTED_TAG)),
            _ if !matches!(style, ScalarStyle::Plain { .. }) => Ok(text.into()),
            (None, Some(value)) if self.as_kubectl => Ok(value.into()),
            _ => (scalar::resolve(text))
                .or_else(|| self.as_kubectl.then(|| scalar::padded_decimal(text))?)
                .unwrap_or_else(|| Ok(text.into())),
        }
    }

    fn sequence(&mut self, depth: usize) -> ReadResult<Node> {
        let (mut elements, mut size, mut height) = (Vec::new(), 1, 1);
        loop {
            let (event, at) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                let data = Data::List(elements.into());
                return Ok(Node { data, size, height });
            }
            if depth == 2 && self.is_in_items {
                self.item_lines.push(at.line() as u32);
            }
            let element = self.node(event, at, depth)?;
            size += element.size;
            height = height.max(element.height + 1);
            elements.push(element.data);
        }
    }

    fn mapping(&mut self, depth: usize) -> ReadResult<Node> {
        let (mut fields, mut size, mut height) = (Fields::new(), 1, 1);
        loop {
            let (event, key_at) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                let fields = fields.into_iter().map(|(name, (value, _))| (name, value));
                let data = fields.collect();
                return Ok(Node { data, size, height });
            }
            let is_merge = event.tag().is_none()
                && matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.key(event, key_at, depth)?;
            if depth == 1 {
                self.is_in_items = key.data.as_str() == Some("items");
            }
            let (event, at) = self.next()?;
            let value = self.node(event, at, depth)?;
            size += key.size + value.size;
            height = height.max(value.height + 1);
            let added = if is_merge {
                merge(&mut fields, &value.data)
            } else {
                insert(&mut fields, key.data, value.data)
            };
            added.map_err(|fault| self.locate(fault, key_at))?;
        }
    }

    /// A key such as `on` or `0x10` keeps its spelling.
    fn key(&mut self, mut event: Event<'a>, at: Marker, depth: usize) -> ReadResult<Node> {
        if let Event::Scalar {
            value: text, style, ..
        } = &mut event
            && !matches!(scalar::resolve(text), Some(Ok(Data::Null | Data::Bool(_))))
        {
            *style = ScalarStyle::single_quoted();
        }
        self.node(event, at, depth)
    }
}

fn insert(fields: &mut Fields, key: Data, value: Data) -> Result<(), ReadError> {
    let name = match key {
        Data::String(name) => name,
        Data::Null => "null".into(),
        Data::Bool(value) => value.to_string().into(),
        Data::Number(number) => number.to_string().into(),
        other => {
            return Err(ReadError::invalid(format!(
                "a key cannot be a {}",
                other.kind()
            )));
        }
    };
    if let Some((earlier, false)) = fields.get(&name) {
        return check_duplicate_key(&name, earlier, &value);
    }
    fields.insert(name, (value, false));
    Ok(())
}

/// As in cue and Kubernetes, a merge overrides the keys above it and yields to those below it.
/// Of several mappings, the first wins.
fn merge(fields: &mut Fields, value: &Data) -> Result<(), ReadError> {
    let mappings = value.as_list().unwrap_or(std::slice::from_ref(value));
    for mapping in mappings.iter().rev() {
        let merged = mapping.as_struct();
        let merged =
            merged.ok_or_else(|| ReadError::invalid("<< takes a mapping or a list of them"))?;
        for (name, value) in merged {
            fields.insert(name.clone(), (value.clone(), true));
        }
    }
    Ok(())
}
