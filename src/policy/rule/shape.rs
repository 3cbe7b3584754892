//! The shapes of values: a simple schema for the judged document, providers' types and Kubernetes'
//! kinds.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use pravo_cue::syntax::ast::{BinaryOp, Decl, DeclKind, Expr, ExprKind, LabelKind, Presence};
use pravo_cue::{Data, Kind, Source, syntax};

use super::DEFINITIONS;
use super::reads::{DocumentPath, PathStep};
use super::text::scope;
use crate::model::Type;

#[derive(Clone)]
pub enum Shape {
    Any,
    Scalar(Kind),
    /// One of these strings.
    Enum(Arc<[Arc<str>]>),
    List(Arc<Shape>),
    Map(Arc<Shape>),
    Struct(Arc<BTreeMap<Arc<str>, Member>>),
}

#[derive(Clone)]
pub struct Member {
    pub shape: Shape,
    pub is_optional: bool,
}

/// The shape of the judged document. It is read from `#Plan`, so that the two cannot drift apart.
pub static PLAN: LazyLock<Shape> = LazyLock::new(|| {
    let file = syntax::parse(&Source::new("", DEFINITIONS)).unwrap_or_default();
    Shape::defined("#Plan", &file.decls)
});

impl Member {
    /// What a rule writes so that it can read this key of the document by its bare name.
    pub(super) fn declaration(&self, key: &str) -> String {
        let value = match &self.shape {
            Shape::Scalar(Kind::NUMBER) => "int".to_owned(),
            Shape::Scalar(_) | Shape::Enum(_) => self.shape.kind().to_string(),
            Shape::List(_) => "[...]".to_owned(),
            Shape::Any | Shape::Map(_) | Shape::Struct(_) => "_".to_owned(),
        };
        // The evaluator allows these keys to be absent, so a rule declares them without `?`.
        let is_supplied = matches!(key, "before" | "after" | "resources");
        let mark = if self.is_optional && !is_supplied {
            "?"
        } else {
            ""
        };
        format!("{key}{mark}: {value}")
    }
}

impl Shape {
    pub(super) fn member(&self, key: &str) -> Option<&Member> {
        match self {
            Shape::Struct(members) => members.get(key),
            _ => None,
        }
    }

    fn defined(name: &str, definitions: &[Decl]) -> Shape {
        let value = scope::value_of(definitions, name);
        value.map_or(Shape::Any, |value| Shape::written(value, definitions))
    }

    fn written(expr: &Expr, definitions: &[Decl]) -> Shape {
        let inner = |expr| Shape::written(expr, definitions);
        match &expr.kind {
            ExprKind::Ident(name) => match &**name {
                "string" => Shape::Scalar(Kind::STRING),
                "bool" => Shape::Scalar(Kind::BOOL),
                "int" => Shape::Scalar(Kind::NUMBER),
                name => Shape::defined(name, definitions),
            },
            ExprKind::Number(_) => Shape::Scalar(Kind::NUMBER),
            ExprKind::Binary(first, rest) if rest[0].op == BinaryOp::Unify => inner(first),
            ExprKind::Binary(first, rest) => {
                let operands = std::iter::once(&**first).chain(rest.iter().map(|o| &o.operand));
                let names = operands.map(|operand| match &operand.kind {
                    ExprKind::String(text) => Some(text.value.clone()),
                    _ => None,
                });
                names.collect::<Option<_>>().map_or(Shape::Any, Shape::Enum)
            }
            ExprKind::List(block) => match block.decls.last().map(|decl| &decl.kind) {
                Some(DeclKind::Ellipsis(Some(element))) => Shape::List(inner(element).into()),
                _ => Shape::Any,
            },
            ExprKind::Struct(block) => {
                let mut members = BTreeMap::new();
                for decl in &block.decls {
                    let DeclKind::Field(field) = &decl.kind else {
                        continue;
                    };
                    let shape = inner(&field.value);
                    let LabelKind::Ident(name) = &field.label.kind else {
                        return Shape::Map(shape.into());
                    };
                    let is_optional = field.presence == Presence::Optional;
                    members.insert(name.clone(), Member { shape, is_optional });
                }
                Shape::Struct(members.into())
            }
            _ => Shape::Any,
        }
    }

    pub(super) fn of_type(ty: &Type) -> Shape {
        match ty {
            Type::String => Shape::Scalar(Kind::STRING),
            Type::Number => Shape::Scalar(Kind::NUMBER),
            Type::Bool => Shape::Scalar(Kind::BOOL),
            Type::Dynamic => Shape::Any,
            Type::Tuple(_) => Shape::List(Shape::Any.into()),
            Type::List(element) | Type::Set(element) => Shape::List(Shape::of_type(element).into()),
            Type::Map(element) => Shape::Map(Shape::of_type(element).into()),
            Type::Object(fields) => {
                let member = |ty| Member {
                    shape: Shape::of_type(ty),
                    is_optional: false,
                };
                let members = fields.iter().map(|(name, ty)| (name.clone(), member(ty)));
                Shape::Struct(Arc::new(members.collect()))
            }
        }
    }

    /// The shape at a path, or `None` if no value can be there.
    pub(super) fn at(&self, steps: &[PathStep]) -> Option<&Shape> {
        steps
            .iter()
            .try_fold(self, |shape, step| match (shape, step) {
                (Shape::Any, _) | (Shape::Struct(_), PathStep::Any(_)) => Some(&Shape::Any),
                (Shape::Struct(members), PathStep::Key(key)) => Some(&members.get(key)?.shape),
                (Shape::Map(element), _) | (Shape::List(element), PathStep::Any(_)) => {
                    Some(&**element)
                }
                _ => None,
            })
    }

    pub(super) fn is_open_at(&self, place: &DocumentPath) -> bool {
        matches!(self.at(&place.0), Some(Shape::Any))
    }

    /// Whether a document may lack the last step of this path.
    pub(super) fn may_lack(&self, place: &DocumentPath) -> bool {
        match place
            .0
            .split_last()
            .map(|(last, parent)| (self.at(parent), last))
        {
            Some((Some(Shape::Struct(members)), PathStep::Key(key))) => {
                members.get(key).is_none_or(|member| member.is_optional)
            }
            other => other.is_some(),
        }
    }

    fn fields(&self, value: impl Fn(&str, &Member) -> Option<Data>) -> Data {
        let Shape::Struct(members) = self else {
            return Data::Struct([].into());
        };
        let fields = members.iter();
        (fields.filter_map(|(key, it)| Some((key.clone(), value(key, it)?)))).collect()
    }

    /// A change that has every key, each with an unknown value of the right type.
    pub(super) fn any_change(&self) -> Data {
        let change = self.at(&[PathStep::Key("changes".into()), PathStep::Any(0)]);
        (change.unwrap_or(&Shape::Any)).fields(|_, it| Some(Data::Unknown(it.shape.kind())))
    }

    /// A plan with these changes and all counts at zero. Its times and optional keys are unknown.
    pub(super) fn plan_of(&self, changes: Vec<Data>, has_resources: bool) -> Data {
        self.fields(|key, Member { shape, .. }| match key {
            "changes" => Some(changes.iter().cloned().collect()),
            "resources" => has_resources.then(|| Data::List([].into())),
            "modules" => Some(Data::List([].into())),
            "approvals" => None,
            "format" => Some(1.into()),
            "destroy" => Some(false.into()),
            "summary" | "stats" | "outputs" => {
                Some(shape.fields(|_, count| (!count.is_optional).then(|| 0.into())))
            }
            _ => Some(Data::Unknown(shape.kind())),
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Shape::Any => Kind::ANY,
            Shape::Scalar(kind) => *kind,
            Shape::Enum(_) => Kind::STRING,
            Shape::List(_) => Kind::LIST,
            Shape::Map(_) | Shape::Struct(_) => Kind::STRUCT,
        }
    }
}
