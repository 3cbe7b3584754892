//! JSON, YAML and TOML as expressions, so that an error in a document can point into it.

use std::ops::Range;
use std::sync::Arc;

use ::toml::de::{DeTable, DeValue};
use granit_parser::Event;
use rustc_hash::FxHashMap;
use serde_json::value::RawValue;

use super::ast::*;
use crate::encoding::{json, toml, yaml};
use crate::{Class, Data, Diagnostic, Diagnostics, Source, Span, format};

/// The values of a JSON stream. JSON is CUE, so once it proves valid it is parsed as CUE.
pub fn from_json(source: &Arc<Source>) -> Result<Vec<Expr>, Diagnostics> {
    if json::read_stream(source)?.is_empty() {
        let message = format!("{} holds no JSON value", source.name());
        return Err(Diagnostic::new(Class::Source, message).into());
    }
    // JSON treats a carriage return as white space anywhere, while the CUE scanner rejects a bare
    // one.
    let source = &match source.text().contains('\r') {
        true => Source::new(source.name(), source.text().replace('\r', " ")),
        false => source.clone(),
    };
    let mut stream = serde_json::Deserializer::from_str(source.text()).into_iter::<&RawValue>();
    let mut documents = Vec::new();
    while let Some(Ok(value)) = stream.next() {
        let end = stream.byte_offset() as u32;
        let start = end - value.get().len() as u32;
        documents.push(super::parse_range(source, Span { start, end })?);
    }
    Ok(documents)
}

/// The documents of a YAML stream.
pub fn from_yaml(source: &Arc<Source>) -> Result<Vec<Expr>, Diagnostics> {
    let documents = yaml::read(source)?;
    if documents.is_empty() {
        return Ok(vec![empty_yaml(Span::default())]);
    }
    let stream = yaml_spans(source.text());
    let placed = documents.iter().enumerate();
    Ok(placed
        .map(|(index, data)| expression(data, stream.element(index)))
        .collect())
}

/// What YAML with no document stands for: `*null | _`, which fits any schema.
pub fn empty_yaml(span: Span) -> Expr {
    let node = |kind| Expr::new(kind, span);
    let null = ExprKind::Unary(UnaryOp::Default, Box::new(node(ExprKind::Null)));
    let (op, operand) = (BinaryOp::Disjoin, node(ExprKind::Ident("_".into())));
    node(ExprKind::Binary(
        Box::new(node(null)),
        vec![Operation { op, operand }],
    ))
}

/// The one document of a TOML file.
pub fn from_toml(source: &Arc<Source>) -> Result<Vec<Expr>, Diagnostics> {
    let data = toml::read(source)?;
    let place = DeTable::parse(source.text()).map_or_else(
        |_| SpanTree::default(),
        |tree| toml_spans(tree.span(), &DeValue::Table(tree.into_inner())),
    );
    Ok(vec![expression(&data, &place)])
}

fn toml_spans(range: Range<usize>, value: &DeValue) -> SpanTree {
    let (start, end) = (range.start as u32, range.end as u32);
    let mut place = SpanTree {
        span: Span { start, end },
        ..SpanTree::default()
    };
    let of = |value: &::toml::Spanned<DeValue>| toml_spans(value.span(), value.get_ref());
    match value {
        DeValue::String(text) => place.text = text.to_string(),
        DeValue::Array(elements) => place.children.extend(elements.iter().map(of)),
        DeValue::Table(entries) => {
            for (key, value) in entries {
                let mut key = toml_spans(key.span(), &DeValue::String(key.get_ref().clone()));
                let value = of(value);
                key.span = key.span.min(value.span);
                place.children.extend([key, value]);
            }
        }
        _ => {}
    }
    // `[a.b]` mentions `a` before any `[a]` does, and the order of fields follows their places.
    let inner = place.children.iter().map(|child| child.span);
    place.span = inner.fold(place.span, Span::min);
    place
}

/// The spans of a YAML or TOML node and of everything in it.
#[derive(Default)]
struct SpanTree {
    span: Span,
    /// A sequence's elements, or a mapping's keys and values in turn.
    children: Vec<SpanTree>,
    /// The text of a scalar.
    text: String,
}

impl SpanTree {
    /// The spans of a child. What an alias or a merge brought in has none, and takes its parent's.
    fn element(&self, index: usize) -> &SpanTree {
        self.children.get(index).unwrap_or(self)
    }
}

/// The spans of a YAML stream that is known to be valid.
fn yaml_spans(text: &str) -> SpanTree {
    let mut current = SpanTree::default();
    let mut parents = Vec::new();
    for (event, range) in yaml::parser(text).map_while(Result::ok) {
        let range = range.byte_range().unwrap_or_default();
        let (start, end) = (range.start as u32, range.end.max(range.start) as u32);
        let mut place = SpanTree {
            span: Span { start, end },
            ..SpanTree::default()
        };
        match event {
            Event::Scalar { value, .. } => place.text = value.into(),
            Event::Alias { .. } => {}
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                parents.push(std::mem::replace(&mut current, place));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                place = std::mem::replace(&mut current, parents.pop().unwrap_or_default());
            }
            _ => continue,
        }
        current.children.push(place);
    }
    current
}

/// Data as an expression, all of which lies at `span`.
pub fn literal(data: &Data, span: Span) -> Expr {
    let place = SpanTree {
        span,
        ..SpanTree::default()
    };
    expression(data, &place)
}

fn expression(data: &Data, place: &SpanTree) -> Expr {
    let block = |decls| Block {
        decls,
        ..Block::default()
    };
    let kind = match data {
        Data::Null | Data::Unknown(_) | Data::Sensitive(_) => ExprKind::Null,
        Data::Bool(value) => ExprKind::Bool(*value),
        Data::Number(number) => {
            let literal = number.to_literal();
            match literal.strip_prefix('-') {
                Some(size) => {
                    let size = Expr::new(ExprKind::Number(size.into()), place.span);
                    ExprKind::Unary(UnaryOp::Minus, Box::new(size))
                }
                None => ExprKind::Number(literal.into()),
            }
        }
        Data::String(text) => ExprKind::String(Text::new(text.clone())),
        Data::Bytes(bytes) => ExprKind::Bytes(Fragment {
            value: bytes.as_ref().into(),
            raw: format::quote_bytes(bytes).into(),
        }),
        Data::List(elements) => {
            let elements = elements.iter().enumerate().map(|(index, element)| {
                let place = place.element(index);
                Decl::new(DeclKind::Embedding(expression(element, place)), place.span)
            });
            ExprKind::List(block(elements.collect()))
        }
        Data::Struct(fields) => {
            let pairs = place.children.as_chunks().0.iter();
            let places: FxHashMap<&str, _> = pairs
                .map(|[key, value]| (&*key.text, (key, value)))
                .collect();
            let fields = fields.iter().map(|(name, data)| {
                let (key, value) = places.get(&**name).copied().unwrap_or((place, place));
                let label = LabelKind::String(Text::new(name.clone()));
                Decl::field(label, key.span, expression(data, value))
            });
            ExprKind::Struct(block(fields.collect()))
        }
    };
    Expr::new(kind, place.span)
}
