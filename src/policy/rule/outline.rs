//! JSON outlines from which the editor completes names: of the judged document, of Kubernetes'
//! kinds and of the pack.

use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind};
use pravo_cue::{Source, format, syntax};
use serde_json::{Map, Value, json};

use super::shape::{PLAN, Shape};
use super::text::scope;
use super::{Catalog, pack};

/// The outline of `#Plan`. Each node has a `type`, and may have `fields`, an `element` or its
/// possible `values`. A field has the `declaration` that lets a rule read it.
pub fn plan_outline() -> Value {
    outline(&PLAN, true)
}

impl Catalog {
    pub fn kind_names(&self) -> impl Iterator<Item = &str> {
        self.kinds.names()
    }

    /// One outline for each version of a Kubernetes kind. An unknown kind gets the fields that
    /// every object has.
    pub fn kind_outlines(&self, kind: &str) -> Vec<Value> {
        let any = || Vec::from_iter(self.kinds.any_object(kind));
        let shapes = self.kinds.shapes(kind, &[]).unwrap_or_else(any);
        shapes.iter().map(|shape| outline(shape, false)).collect()
    }
}

fn outline(shape: &Shape, declares: bool) -> Value {
    match shape {
        Shape::Any => json!({"type": "_"}),
        Shape::Scalar(kind) => json!({"type": kind.to_string()}),
        Shape::Enum(names) => json!({"type": "string", "values": names}),
        Shape::List(element) => json!({"type": "list", "element": outline(element, declares)}),
        Shape::Map(element) => json!({"type": "map", "element": outline(element, declares)}),
        Shape::Struct(members) => {
            let fields = members.iter().map(|(name, member)| {
                let mut node = outline(&member.shape, declares);
                if declares {
                    node["declaration"] = member.declaration(name).into();
                }
                (name.to_string(), node)
            });
            json!({"type": "struct", "fields": Map::from_iter(fields)})
        }
    }
}

/// The pack's definitions as fields, and the parameters of each as its fields.
pub fn pack_outline() -> Value {
    let file = syntax::parse(&Source::new("", pack())).unwrap_or_default();
    let definitions = public_definitions(&file.decls).map(|(name, decl, value)| {
        let members = parameters(value, &file.decls).into_iter();
        let members = members.map(|(name, decl, value)| {
            let written = format::expression(value);
            let ty = if written.contains('\n') {
                "struct"
            } else {
                &written
            };
            (name, json!({"type": ty, "doc": doc_of(decl)}))
        });
        let fields = Map::from_iter(members);
        (
            name,
            json!({"type": "", "doc": doc_of(decl), "fields": fields}),
        )
    });
    json!({"type": "struct", "fields": Map::from_iter(definitions)})
}

type Definition<'a> = (String, &'a Decl, &'a Expr);

fn public_definitions(decls: &[Decl]) -> impl Iterator<Item = Definition<'_>> {
    decls.iter().filter_map(|decl| match &decl.kind {
        DeclKind::Field(field) => {
            let name = field.label.name().filter(|name| name.starts_with('#'))?;
            Some((name.to_string(), decl, &field.value))
        }
        _ => None,
    })
}

/// The parameters of a definition, including those of the definitions that it embeds.
fn parameters<'a>(value: &'a Expr, pack: &'a [Decl]) -> Vec<Definition<'a>> {
    let ExprKind::Struct(block) = &value.kind else {
        return Vec::new();
    };
    let embedded = block.decls.iter().filter_map(|decl| match &decl.kind {
        DeclKind::Embedding(expr) => scope::value_of(pack, scope::ident(expr)?),
        _ => None,
    });
    let inherited = embedded.flat_map(|value| parameters(value, pack));
    inherited.chain(public_definitions(&block.decls)).collect()
}

fn doc_of(decl: &Decl) -> String {
    let comments = decl.gap.comments.iter();
    Vec::from_iter(comments.map(|it| it.text.trim_start_matches('/').trim())).join(" ")
}
