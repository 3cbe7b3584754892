//! Translates variables, locals and outputs.

use pravo_cue::syntax::descend;

use super::cue::{self, Decl, Label, hcl};
use super::expression::{Operand, Shape};
use super::reference::UNVALIDATED;
use super::scope::NameError;
use super::{INPUT_ATTRIBUTE, Translator};
use crate::hcl::syntax::{Attribute, Block, Expr, Kind};

const SENSITIVE: &str = "@pravo(sensitive)";

/// How far the translation of a local has come.
pub enum LocalState {
    InProgress,
    Done(Operand),
}

/// The name of a type, and the arguments that it is called with.
fn constructor(ty: &Expr) -> Option<(&str, &[Expr])> {
    match &ty.kind {
        Kind::Name(name) => Some((name, &[])),
        Kind::Call(call) => Some((call.name.last()?, &call.arguments)),
        _ => None,
    }
}

fn is_on(block: &Block, name: &str) -> bool {
    let value = block.body.value(name);
    value.is_some_and(|it| matches!(it.kind, Kind::Bool(true)) || it.as_text() == Some("true"))
}

/// The attribute that marks a sensitive or an ephemeral block. An ephemeral value must not be
/// recorded, and marking it sensitive also keeps it from being shown.
fn sensitive_attribute(block: &Block) -> Option<&'static str> {
    (is_on(block, "sensitive") || is_on(block, "ephemeral")).then_some(SENSITIVE)
}

fn with_description(decl: Decl, block: &Block) -> Decl {
    let text = |name| block.body.value(name).and_then(Expr::as_text);
    let deprecation = text("deprecated").map(|reason| format!("Deprecated: {reason}"));
    let decl = decl.with_comment(text("description").unwrap_or_default());
    decl.with_comment(&deprecation.unwrap_or_default())
        .at(&block.at)
}

impl Translator<'_> {
    pub(super) fn variable(&mut self, block: &Block) -> Vec<Decl> {
        let known = [
            "type",
            "default",
            "nullable",
            "description",
            "sensitive",
            "ephemeral",
            "deprecated",
        ];
        self.allow_only(block, &known, &["validation"]);
        let (name, body, secrecy) = (&block.labels[0], &block.body, sensitive_attribute(block));
        // A variable of a primitive type, or of none, is given as plain text on the command line
        // and in the environment. Any other is given as HCL.
        let ty = body.value("type").and_then(constructor);
        let is_text = matches!(ty, None | Some(("string" | "number" | "bool", _)));
        let source = format!(
            "@{INPUT_ATTRIBUTE}({}{})",
            if is_text { "text" } else { "hcl" },
            if is_on(block, "ephemeral") {
                ",ephemeral"
            } else {
                ""
            }
        );
        let input = Decl::labelled(
            Label::Data(
                name.clone(),
                if body.attribute("default").is_some() {
                    "?"
                } else {
                    "!"
                },
            ),
            cue::Expr::literal("_"),
        );
        let input = input
            .with_attribute(self.scope.is_root.then_some(&source))
            .with_attribute(secrecy);
        let mut decls = vec![with_description(input.within("input"), block)];

        let settings = body.attributes.iter().filter_map(|it| {
            let value = match &*it.name {
                "type" => self.constraint(&it.value),
                "default" => self.value(&it.value),
                "nullable" => self.operand(&it.value).into_bool(),
                _ => return None,
            };
            Some(Decl::field(&it.name, value).at(&it.at))
        });
        let settings = cue::Expr::structure(settings);
        let mut value = hcl(
            "variable",
            [cue::Expr::name("input").select(name), settings],
        )
        .at(&block.at);
        if is_on(block, "ephemeral") {
            let mark = cue::Expr::name("pravo").member("#EphemeralVariable");
            decls.push(
                Decl::field("var", Decl::field(name, mark).into_struct()).within("ephemeral"),
            );
            let mark = cue::Expr::name("ephemeral").select("var").select(name);
            value = hcl("after", [value, mark]).at(&block.at);
        }
        if !body.blocks.is_empty() {
            decls.push(
                Decl::field(name, value)
                    .with_attribute(secrecy)
                    .within(UNVALIDATED),
            );
            self.is_validating = true;
            value = self.with_conditions(
                cue::Expr::name(UNVALIDATED).select(name),
                block,
                "validation",
            );
            self.is_validating = false;
        }
        decls.push(
            Decl::field(name, value)
                .with_attribute(secrecy)
                .within("var"),
        );
        decls
    }

    /// Wraps `value` in a check of the conditions in the block's nested blocks of this kind.
    fn with_conditions(&mut self, value: cue::Expr, block: &Block, kind: &str) -> cue::Expr {
        let mut arguments = vec![value];
        for rule in block.body.blocks_of(kind) {
            arguments.extend(
                self.condition(rule)
                    .into_iter()
                    .flatten()
                    .map(|it| self.argument(it)),
            );
        }
        match <[_; 1]>::try_from(arguments) {
            Ok([value]) => value,
            Err(arguments) if kind == "precondition" => hcl(kind, arguments).at(&block.at),
            Err(arguments) => hcl("require", arguments).at(&block.at),
        }
    }

    pub(super) fn variable_reference(&self, name: &str) -> Result<Operand, NameError> {
        let variables = &self.scope.variables;
        let unknown = || NameError::undeclared("var.", name, variables.keys().copied());
        let body = &variables.get(name).ok_or_else(unknown)?.body;
        let shape = match body.value("type").and_then(constructor) {
            Some(("string", _)) => Shape::String,
            Some(("number", _)) => Shape::Number,
            Some(("bool", _)) => Shape::Bool,
            Some(("list" | "tuple", _)) => Shape::List,
            Some(("map" | "object", _)) => Shape::Map,
            _ => Shape::Typed,
        };
        let is_unvalidated = self.is_validating && !body.blocks.is_empty();
        Ok(shape.with_expr(
            cue::Expr::name(if is_unvalidated { UNVALIDATED } else { "var" }).select(name),
        ))
    }

    /// A type in the form that `hcl.variable` takes.
    fn constraint(&mut self, ty: &Expr) -> cue::Expr {
        let mut inner = |it| descend(|| self.constraint(it));
        let (name, argument) = match constructor(ty) {
            Some((name @ ("string" | "number" | "bool" | "any"), [])) => {
                return cue::Expr::string(name);
            }
            Some((name @ ("list" | "map"), [])) => (name, cue::Expr::string("any")),
            Some((name @ ("list" | "set" | "map" | "optional"), [element])) => {
                (name, inner(element))
            }
            Some(("optional", [ty, default])) => {
                let ty = Decl::field("optional", inner(ty));
                return cue::Expr::structure([ty, Decl::field("default", self.value(default))]);
            }
            Some((
                name @ "tuple",
                [
                    Expr {
                        kind: Kind::Tuple(all),
                        ..
                    },
                ],
            )) => (name, cue::Expr::list(all.iter().map(inner))),
            Some((
                name @ "object",
                [
                    Expr {
                        kind: Kind::Object(all),
                        at,
                    },
                ],
            )) if all.iter().all(|it| it.0.as_text().is_some()) => {
                let fields = all.iter().map(|(key, ty)| {
                    let whole = pravo_cue::Position {
                        span: key.at.span.to(ty.at.span),
                        ..at.clone()
                    };
                    Decl::field(key.as_text().unwrap_or_default(), inner(ty)).at(&whole)
                });
                (name, cue::Expr::structure(fields).at(at))
            }
            _ => return self.refuse("this is no type", &ty.at).expr,
        };
        Decl::field(name, argument).into_struct()
    }

    pub(super) fn locals(&mut self, block: &Block) -> Decl {
        let names = Vec::from_iter(block.body.attributes.iter().map(|it| &*it.name));
        self.allow_only(block, &names, &[]);
        let fields =
            block.body.attributes.iter().map(|local| {
                Decl::field(&local.name, self.local(local).into_value()).at(&local.at)
            });
        Decl::bound("local", cue::Expr::structure(fields).at(&block.at)).at(&block.at)
    }

    pub(super) fn local_shape(&mut self, name: &str) -> Result<Shape, NameError> {
        let locals = &self.scope.locals;
        let unknown = || NameError::undeclared("local.", name, locals.keys().copied());
        let shape = match (
            *locals.get(name).ok_or_else(unknown)?,
            self.locals.get(name),
        ) {
            (_, Some(LocalState::InProgress)) => {
                return Err(NameError::Cycle(name.to_owned()));
            }
            (_, Some(LocalState::Done(operand))) => operand.shape,
            (local, None) => self.local(local).shape,
        };
        Ok(if shape == Shape::Nodes {
            Shape::Typed
        } else {
            shape
        })
    }

    /// Translates a local once, on first use, which may be in the middle of any expression.
    fn local(&mut self, local: &Attribute) -> Operand {
        if let Some(LocalState::Done(operand)) = self.locals.get(&local.name) {
            return operand.clone();
        }
        self.locals
            .insert(local.name.clone(), LocalState::InProgress);
        let operand = self.at_top_level(|this| descend(|| this.operand(&local.value)));
        self.locals
            .insert(local.name.clone(), LocalState::Done(operand.clone()));
        operand
    }

    pub(super) fn output(&mut self, block: &Block) -> Decl {
        let known = [
            "value",
            "description",
            "sensitive",
            "ephemeral",
            "deprecated",
            "depends_on",
        ];
        self.allow_only(block, &known, &["precondition"]);
        let (name, body) = (&block.labels[0], &block.body);
        let Some(value) = self
            .required_argument(block, "value")
            .map(|it| self.value(it))
        else {
            return Decl::comment("");
        };
        let dependencies = body.attribute("depends_on").map(|it| self.dependencies(it));
        if !self.scope.is_root {
            let value = dependencies
                .into_iter()
                .fold(value, |value, nodes| hcl("after", [value, nodes]));
            let value = self.with_conditions(value, block, "precondition");
            let field = Decl::field(name, value).with_attribute(sensitive_attribute(block));
            return with_description(field.within("output"), block);
        }
        let (mut value, mut dependencies) = (Some(value), dependencies);
        let fields = body.attributes.iter().filter_map(|it| {
            let field = match &*it.name {
                "value" => Decl::field("value", value.take()?),
                "depends_on" => Decl::field("$depends_on", dependencies.take()?),
                "description" => Decl::field("description", self.value(&it.value)),
                "sensitive" | "ephemeral" => Decl::field(
                    "sensitive",
                    cue::Expr::literal(sensitive_attribute(block).is_some()),
                ),
                _ => Decl::comment(&format!("Deprecated: {}", it.value.as_text()?)),
            };
            Some(field.at(&it.at))
        });
        let mut fields: Vec<_> = fields.collect();
        fields.extend(
            self.conditions(body, "precondition")
                .map(|it| Decl::field("$lifecycle", it.into_struct())),
        );
        Decl::field(name, cue::Expr::structure(fields).at(&block.at))
            .within("output")
            .at(&block.at)
    }
}
