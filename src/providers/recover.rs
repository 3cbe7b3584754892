//! Reads a type's schema back from its generated CUE, so that checking a root needs no provider.
//!
//! The result accepts and refuses the same configurations as the provider's own schema, but it
//! cannot encode values: an object, a nested attribute and a block with no limits all look alike.

use pravo_cue::Presence;
use pravo_cue::syntax::ast::{self, DeclKind, Expr, ExprKind, Field, LabelKind};

use super::generate::flag;
use crate::model::{Attribute, Block, NestedBlock, Nesting, Shape, Type};

/// The schema of the type whose generated CUE is `body`. `None` if `generate` did not write that.
pub fn recover(body: &Expr) -> Option<Block> {
    let ExprKind::Struct(members) = &body.kind else {
        return None;
    };
    let mut block = Block::default();
    for member in &members.decls {
        let DeclKind::Field(field) = &member.kind else {
            return None;
        };
        if !matches!(&field.label.kind, LabelKind::Ident(name) if name.starts_with(['$', '#'])) {
            add(&mut block, field)?;
        }
    }
    Some(block)
}

fn add(block: &mut Block, field: &Field) -> Option<()> {
    let flags = || field.attributes.iter().flat_map(|a| a.body.split(','));
    let has = |wanted| flags().any(|flag| flag == wanted);
    let limit = |name| {
        let found = flags().find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='));
        found.map_or(Some(0), |count| count.parse().ok())
    };
    let name = field.label.name()?.clone();
    let (min_items, max_items) = (limit(flag::MIN_ITEMS)?, limit(flag::MAX_ITEMS)?);
    match shape(&field.value, has(flag::SET))? {
        Shape::Nested(nested) if min_items > 0 || max_items > 0 => {
            let limited = NestedBlock {
                min_items,
                max_items,
                ..nested
            };
            block.blocks.insert(name, limited);
        }
        shape => {
            let computed = has(flag::COMPUTED) || has(flag::READ_ONLY);
            let optional = has(flag::OPTIONAL) || field.presence == Presence::Optional;
            let attribute = Attribute {
                shape,
                description: String::new(),
                required: !optional && !computed,
                optional,
                computed,
                sensitive: has(flag::SENSITIVE),
                write_only: has(flag::WRITE_ONLY),
                deprecated: has(flag::DEPRECATED),
            };
            block.attributes.insert(name, attribute);
        }
    }
    Some(())
}

fn shape(expr: &Expr, is_set: bool) -> Option<Shape> {
    Some(match &expr.kind {
        // `T | null`
        ExprKind::Binary(ty, _) => shape(ty, is_set)?,
        ExprKind::Ident(name) => Shape::Type(match name.trim_start_matches('_') {
            "string" => Type::String,
            "number" => Type::Number,
            "bool" => Type::Bool,
            "" => Type::Dynamic,
            _ => return None,
        }),
        ExprKind::List(list) => match element(list) {
            Some(element) if is_set => collection(element, Nesting::Set, Type::Set)?,
            Some(element) => collection(element, Nesting::List, Type::List)?,
            None => {
                let elements = list.decls.iter().map(|element| match &element.kind {
                    DeclKind::Embedding(element) => Some(shape(element, false)?.ty()),
                    _ => None,
                });
                Shape::Type(Type::Tuple(elements.collect::<Option<_>>()?))
            }
        },
        ExprKind::Struct(members) => match element(members) {
            Some(element) => collection(element, Nesting::Map, Type::Map)?,
            None => Shape::Nested(NestedBlock {
                nesting: Nesting::Single,
                block: recover(expr)?,
                min_items: 0,
                max_items: 0,
            }),
        },
        _ => return None,
    })
}

/// The `T` of `[...T]` or `{[string]: T}`.
fn element(members: &ast::Block) -> Option<&Expr> {
    match &members.decls.first()?.kind {
        DeclKind::Ellipsis(element) => element.as_ref(),
        DeclKind::Field(field) if field.label.name().is_none() => Some(&field.value),
        _ => None,
    }
}

fn collection(element: &Expr, nesting: Nesting, of: fn(Box<Type>) -> Type) -> Option<Shape> {
    Some(match shape(element, false)? {
        Shape::Nested(one) if one.is_single() => Shape::Nested(NestedBlock { nesting, ..one }),
        other => Shape::Type(of(other.ty().into())),
    })
}
