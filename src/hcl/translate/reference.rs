//! Resolves HCL's names, and translates the traversals that follow them.

use pravo_cue::Position;

use super::cue::{self, Clause, Decl, Kind as Cue, StringPiece, hcl};
use super::expression::{Operand, Shape};
use super::loops::Binding;
use super::scope::{Address, NameError, Repetition};
use super::{TEMPLATE_VARIABLES, Translator, WORKSPACE};
use crate::hcl::syntax::{Expr, TraversalStep, parse_expression};

pub const COUNT_INDEX: &str = "count_index";
pub const EACH_KEY: &str = "each_key";
pub const EACH_VALUE: &str = "each_value";

/// The values of variables before they are validated, which is what validations read.
pub const UNVALIDATED: &str = "_var";

impl<'a> Translator<'a> {
    pub(super) fn reference(
        &mut self,
        name: &str,
        steps: &[TraversalStep],
        at: &Position,
    ) -> Operand {
        let (start, used) = match self.resolve_name(name, steps, at) {
            Ok(found) => found,
            Err(error) => return self.refuse(error.to_string(), at),
        };
        self.traverse(start, &steps[used..])
    }

    /// Resolves a name, and returns how many of the `steps` that consumed.
    fn resolve_name(
        &mut self,
        name: &str,
        steps: &[TraversalStep],
        at: &Position,
    ) -> Result<(Operand, usize), NameError> {
        let member = steps.first().and_then(TraversalStep::name);
        let identifier = |name: &str, shape: Shape| shape.with_expr(cue::Expr::name(name));
        match (self.bindings.iter().rfind(|it| it.name() == name), member) {
            (
                Some(Binding::Variable {
                    identifier: it,
                    shape,
                    ..
                }),
                _,
            ) => return Ok((identifier(it, *shape), 0)),
            (Some(Binding::Unknown(_)), _) => {
                return Ok((Shape::Typed.with_expr(hcl("unknown", [])), 0));
            }
            (Some(Binding::Iterator { key, .. }), Some("key")) => {
                return Ok((identifier(key, Shape::Typed), 1));
            }
            (Some(Binding::Iterator { value, .. }), Some("value")) => {
                return Ok((identifier(value, Shape::Typed), 1));
            }
            (Some(Binding::Iterator { key, value, .. }), _) => {
                let fields = [("key", key), ("value", value)]
                    .map(|(label, it)| Decl::field(label, cue::Expr::name(it)));
                return Ok((Shape::Object.with_expr(cue::Expr::structure(fields)), 0));
            }
            (None, _) if self.scope.is_template => {
                return Ok((
                    Shape::Typed.with_expr(cue::Expr::name(TEMPLATE_VARIABLES).select(name)),
                    0,
                ));
            }
            (None, _) => {}
        }
        let found = match (name, member, self.repetition) {
            ("count", Some("index"), Repetition::Count) => identifier(COUNT_INDEX, Shape::Integer),
            ("each", Some("key"), Repetition::Each) if self.has_any_keys => {
                identifier(EACH_KEY, Shape::Typed)
            }
            ("each", Some("key"), Repetition::Each) => identifier(EACH_KEY, Shape::String),
            ("each", Some("value"), Repetition::Each) => identifier(EACH_VALUE, Shape::Typed),
            ("count", ..) => return Err(NameError::NoCount),
            ("each", ..) => return Err(NameError::NoForEach),
            ("path", Some("module"), _) if !self.scope.is_root => {
                Shape::String.with_expr(hcl("path_module", []))
            }
            ("path", Some("module" | "root"), _) => {
                Shape::String.with_expr(Cue::String(vec![StringPiece::Text(".".into())]).into())
            }
            ("path", Some("cwd"), _) => {
                Shape::String.with_expr(hcl("abspath", [cue::Expr::string(".")]))
            }
            ("terraform" | "tofu", Some("workspace"), _) => {
                Shape::String.with_expr(self.workspace())
            }
            ("var", Some(variable), _) => self.variable_reference(variable)?,
            ("local", Some(local), _) => self
                .local_shape(local)?
                .with_expr(cue::Expr::name(name).select(local)),
            ("self", ..) if self.has_self => return Ok((identifier(name, Shape::Any), 0)),
            ("self", ..) => return Err(NameError::NoSelf),
            ("path" | "terraform" | "tofu", Some(member), _) => {
                return Err(NameError::Untranslatable(format!("{name}.{member}")));
            }
            _ => return self.instances(name, steps, at),
        };
        Ok((found, 1))
    }

    pub(super) fn workspace(&mut self) -> cue::Expr {
        self.interface.uses_workspace = true;
        cue::Expr::name(WORKSPACE)
    }

    /// Resolves a reference to a resource, a data source, an ephemeral resource or a module call.
    fn instances(
        &mut self,
        name: &str,
        steps: &[TraversalStep],
        at: &Position,
    ) -> Result<(Operand, usize), NameError> {
        let (address, repetition, used) = self.scope.declared(name, steps)?;
        let (whole, is_module) = (self.scope.reference(&address).at(at), address.is_module());
        self.mentioned.insert(address);
        let key = match (steps.get(used), repetition) {
            (Some(TraversalStep::Index(key)), Repetition::Count | Repetition::Each) => {
                Some(key.clone())
            }
            (Some(TraversalStep::Attribute(key)), Repetition::Each) => Some(Expr::text(key, at)),
            _ => None,
        };
        let used = used + usize::from(key.is_some());
        let instance = match key {
            Some(key) => Some(self.instance(whole.clone(), &key, repetition)),
            None => {
                matches!(repetition, Repetition::One | Repetition::Optional).then(|| whole.clone())
            }
        };
        let found = match (instance, is_module, repetition) {
            (Some(one), true, Repetition::Optional) => {
                Shape::Typed.with_expr(hcl("optional", [one.select("output")]))
            }
            (Some(one), false, Repetition::Optional) => {
                Shape::Typed.with_expr(hcl("optional", [one]))
            }
            (Some(one), true, _) => Shape::Object.with_expr(one.select("output")),
            (None, true, _) => outputs_of_all(whole, repetition),
            (instance, false, _) => Shape::Nodes.with_expr(instance.unwrap_or(whole)),
        };
        Ok((found, used))
    }

    pub(super) fn instance(
        &mut self,
        all: cue::Expr,
        key: &Expr,
        repetition: Repetition,
    ) -> cue::Expr {
        match (repetition, key.as_text()) {
            (Repetition::Count, _) => all.index(self.operand(key).into_index()),
            (_, Some(name)) => all.select(name),
            (_, None) => all.index(self.operand(key).into_string()),
        }
    }

    pub(super) fn traverse(&mut self, start: Operand, steps: &[TraversalStep]) -> Operand {
        steps
            .iter()
            .fold(start, |Operand { expr, shape }, step| match step {
                TraversalStep::Attribute(name) => shape.of_members().with_expr(expr.select(name)),
                TraversalStep::Splat(inside) => Shape::Typed.with_expr(hcl(
                    "splat",
                    [expr].into_iter().chain(self.splat_steps(inside)),
                )),
                // A numeric string is left to `hcl.at`, since HCL converts it to an index for a
                // list.
                TraversalStep::Index(key)
                    if let Some(name) = key.as_text().filter(|it| it.parse::<f64>().is_err()) =>
                {
                    shape.of_members().with_expr(expr.select(name))
                }
                TraversalStep::Index(key) => match (shape, self.operand(key)) {
                    (
                        Shape::List | Shape::Tuple,
                        Operand {
                            expr: key,
                            shape: Shape::Integer,
                        },
                    )
                    | (
                        Shape::Map | Shape::Object,
                        Operand {
                            expr: key,
                            shape: Shape::String,
                        },
                    ) => shape.of_members().with_expr(expr.index(key)),
                    (_, key) => Shape::Typed.with_expr(hcl("at", [expr, key.expr])),
                },
            })
    }

    fn splat_steps(&mut self, steps: &[TraversalStep]) -> Vec<cue::Expr> {
        let each = steps.iter().map(|step| match step {
            TraversalStep::Attribute(name) => cue::Expr::string(name),
            TraversalStep::Index(key) => self.argument(key),
            TraversalStep::Splat(inside) => {
                cue::Expr::list(pravo_cue::syntax::descend(|| self.splat_steps(inside)))
            }
        });
        each.collect()
    }

    /// Translates an entry of `depends_on` to a reference to the nodes themselves, not their
    /// values.
    pub(super) fn dependency(&mut self, entry: &Expr) -> Decl {
        // Modules in the legacy syntax write the reference in quotes.
        let unquoted = entry
            .as_text()
            .and_then(|it| parse_expression(it, &entry.at).ok());
        let entry = unquoted.as_ref().unwrap_or(entry);
        let Some((name, steps)) = entry.as_reference() else {
            return Decl::value(self.refuse("depends_on takes references", &entry.at).expr);
        };
        if let "var" | "local" = name {
            return Decl::value(cue::Expr::list([self.argument(entry)]).at(&entry.at));
        }
        match self.scope.declared(name, steps) {
            Ok((address, ..)) => self.dependency_on(&address).at(&entry.at),
            Err(error) => Decl::value(self.refuse(error.to_string(), &entry.at).expr),
        }
    }

    pub(super) fn dependency_on(&self, address: &Address) -> Decl {
        let whole = self.scope.reference(address);
        match self.scope.repetition(address) {
            Repetition::Optional => {
                let exists = whole.clone().binary("!=", cue::Expr::literal("_|_"));
                Decl::comprehension(vec![Clause::If(exists)], whole)
            }
            _ => Decl::value(whole),
        }
    }
}

/// The value of a module call with `count` or `for_each`: the outputs of each instance.
fn outputs_of_all(calls: cue::Expr, repetition: Repetition) -> Operand {
    let outputs = cue::Expr::name("call").select("output");
    match repetition {
        Repetition::Count => {
            let clause = Clause::For(None, "call".into(), calls);
            Shape::Tuple
                .with_expr(Cue::List(vec![Decl::comprehension(vec![clause], outputs)]).into())
        }
        _ => {
            let clause = Clause::For(Some("key".into()), "call".into(), calls);
            let field = Decl::labelled(cue::Label::Computed(cue::Expr::name("key")), outputs);
            Shape::Object.with_expr(cue::Expr::structure([Decl::comprehension(
                vec![clause],
                cue::Expr::structure([field]),
            )]))
        }
    }
}
