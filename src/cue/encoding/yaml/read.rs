//! Builds [`Data`] from the parser's events.
//!
//! Nine lines of aliases, each naming the one before it nine times, stand for 400 million values.
//! An alias shares its anchor's data, so reading them is cheap, but walking the result is not. So
//! every node knows its expanded size and depth, and both are limited.

use std::ops::Range;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use rustc_hash::FxHashMap;

use super::fields::Fields;
use super::scalar;
use crate::encoding::{KeyCache, MAX_DEPTH, MAX_VALUES, ReadError, line_start};
use crate::{Data, Diagnostic, Source};

/// How many values aliases may add to a stream, beyond one for each byte of its text.
const MAX_ALIASED_VALUES: usize = 1_000_000;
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

/// Whose reading of YAML to follow, where readers differ.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Cue,
    Kubectl,
}

/// The documents in a part of a stream. Their lines are counted from the start of the part.
pub struct Part {
    pub documents: Vec<Document>,
    /// How many lines the part has.
    pub lines: u32,
}

/// A value, with its size and height once aliases are expanded.
#[derive(Clone)]
struct Node {
    data: Data,
    size: usize,
    height: usize,
}

impl Node {
    fn scalar(data: Data, text: &str) -> Node {
        let (size, height) = (1 + text.len() / BYTES_PER_VALUE, 0);
        Node { data, size, height }
    }
}

pub struct Reader<'a> {
    source: &'a Arc<Source>,
    /// Where the part that is read starts in the source.
    start: usize,
    parser: Parser<'a, StrInput<'a>>,
    as_kubectl: bool,
    anchors: FxHashMap<usize, Node>,
    /// How many more values aliases may add.
    allowance: usize,
    values_left: usize,
    keys: KeyCache,
    /// [`Document::item_lines`] of the document that is being read.
    item_lines: Vec<u32>,
    is_in_items: bool,
}

type ReadResult<T> = Result<T, Diagnostic>;

impl<'a> Reader<'a> {
    /// A reader of a part of the source, with that part's share of each limit.
    pub fn new(source: &'a Arc<Source>, part: Range<usize>, dialect: Dialect) -> Reader<'a> {
        let share = |limit: usize| {
            let whole = source.text().len().max(1) as u64;
            (limit as u64 * part.len().max(1) as u64 / whole) as usize
        };
        Reader {
            item_lines: Vec::new(),
            is_in_items: false,
            source,
            start: part.start,
            as_kubectl: dialect == Dialect::Kubectl,
            anchors: FxHashMap::default(),
            keys: KeyCache::default(),
            values_left: share(MAX_VALUES),
            allowance: share(MAX_ALIASED_VALUES) + part.len(),
            parser: parser(&source.text()[part]),
        }
    }

    pub fn read(mut self) -> ReadResult<Part> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, end) => {
                    let lines = end.line().saturating_sub(1) as u32;
                    return Ok(Part { documents, lines });
                }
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
        let text = &self.source.text()[self.start..];
        let line = line_start(text, at.line());
        let column: usize = text[line..]
            .chars()
            .take(at.col())
            .map(char::len_utf8)
            .sum();
        fault.at("YAML", self.source, self.start + line + column)
    }

    fn node(&mut self, event: Event<'a>, at: Marker, depth: usize) -> ReadResult<Node> {
        self.count_value(at)?;
        let (anchor, node) = match event {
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
                let data = data.map_err(|fault| self.locate(fault, at))?;
                (anchor, Node::scalar(data, &text))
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
            ReadError::limit(format!("aliases add more than {MAX_ALIASED_VALUES} values"))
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
        let (mut fields, mut size, mut height) = (Fields::default(), 1, 1);
        loop {
            let (event, key_at) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                let data = fields.into_data();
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
                fields.merge(&value.data)
            } else {
                fields.insert(key.data, value.data)
            };
            added.map_err(|fault| self.locate(fault, key_at))?;
        }
    }

    /// Reads a key. A scalar such as `on` or `0x10` stays a string as it is written, unless it is a
    /// form of `null`, `true` or `false`.
    fn key(&mut self, mut event: Event<'a>, at: Marker, depth: usize) -> ReadResult<Node> {
        if let Event::Scalar {
            value: text,
            style,
            anchor_id,
            tag,
            ..
        } = &mut event
            && !matches!(scalar::resolve(text), Some(Ok(Data::Null | Data::Bool(_))))
        {
            if *anchor_id == 0 && tag.is_none() {
                self.count_value(at)?;
                return Ok(Node::scalar(Data::String(self.keys.intern(text)), text));
            }
            *style = ScalarStyle::single_quoted();
        }
        self.node(event, at, depth)
    }

    fn count_value(&mut self, at: Marker) -> ReadResult<()> {
        let left = self.values_left.checked_sub(1);
        self.values_left = left.ok_or_else(|| self.locate(ReadError::too_many(), at))?;
        Ok(())
    }
}
