//! [`Cue`] itself: unification, validation and lookup.

use std::fmt;
use std::sync::Arc;

use super::Result;
use super::path::{self, follow, incomplete_error, step};
use super::recipe::{Recipe, UnifyOperand};
use super::session::Session;
use crate::{Class, Diagnostic, Diagnostics, Evaluator, Kind, Path, Selector, Value, View};

/// A CUE value: a schema, data, or anything between.
///
/// It is immutable, cheap to clone, and can be shared between threads. It needs no context, and
/// any two can be unified.
///
/// Evaluation is lazy. A constructor reports only what is wrong with the text, and a conflict is
/// reported by the first method that needs that part of the value. Looking inside checks neither
/// the other members nor a validator on the whole, so call [`validate`](Cue::validate) on the whole
/// to find every error. Methods that need one value take the default of a disjunction.
#[derive(Clone)]
pub struct Cue {
    pub(super) session: Arc<Session>,
    pub(super) path: Path,
}

impl Cue {
    pub(super) fn new(recipe: Recipe) -> Cue {
        let session = Arc::new(Session::new(recipe));
        Cue {
            session,
            path: Path::default(),
        }
    }

    /// Runs a query on this value, in its session's evaluator.
    pub(super) fn query<T>(
        &self,
        run_query: impl Fn(&mut Evaluator, Value) -> Result<T, Diagnostics>,
    ) -> Result<T> {
        Ok(self.session.query(|evaluator, root| {
            let value = follow(evaluator, root, &self.path.0)?;
            run_query(evaluator, value)
        })?)
    }

    /// `self & other`. A definition, or a value inside one, closes the result as it does in CUE.
    ///
    /// Neither operand changes or grows, so one schema can serve any number of calls, on any number
    /// of threads at once. Make the schema `self`: the texts of `other` are compiled again.
    /// Paths in the errors of the result start at the result.
    #[must_use = "it makes a new value, and checks nothing until that is used"]
    pub fn unify(&self, other: &Cue) -> Cue {
        Cue::new(Recipe::unified([self, other].map(|operand| UnifyOperand {
            recipe: operand.session.recipe.clone(),
            path: operand.path.clone(),
        })))
    }

    /// Reports every conflict. Types, open choices and missing required fields may remain.
    pub fn validate(&self) -> Result<()> {
        self.query(|evaluator, value| evaluator.check(value, false))
    }

    /// As [`validate`](Cue::validate), and also requires what export does: one value for each
    /// regular field, and a value for every required field.
    pub fn validate_concrete(&self) -> Result<()> {
        self.query(|evaluator, value| evaluator.check(value, true))
    }

    /// The value at a path such as `a.b[0]."c-d"` or `#Def.port`.
    ///
    /// It is an error if there is none. A field that is only declared with `?` or `!` is not
    /// present, and a hidden field cannot be reached.
    pub fn lookup(&self, path: &str) -> Result<Cue> {
        self.select(path::parse(path)?)
    }

    /// The regular field that has exactly this name, which needs no quotes.
    pub fn field(&self, name: &str) -> Result<Cue> {
        self.select(vec![Selector::Field(name.into())])
    }

    /// Whether [`lookup`](Cue::lookup) finds a value. It is an error if that cannot be told.
    pub fn contains(&self, path: &str) -> Result<bool> {
        let selectors = path::parse(path)?;
        self.query(|evaluator, mut value| {
            for selector in &selectors {
                match step(evaluator, value, selector)? {
                    Some(member) => value = member,
                    None => return Ok(false),
                }
            }
            Ok(true)
        })
    }

    /// The regular fields of a struct that are present, in the order of export.
    pub fn fields(&self) -> Result<Vec<(String, Cue)>> {
        Ok(self.named(self.members(Kind::STRUCT)?))
    }

    /// The elements of a list.
    pub fn elements(&self) -> Result<Vec<Cue>> {
        let selectors = self.members(Kind::LIST)?.into_iter();
        Ok(selectors.map(|selector| self.below([selector])).collect())
    }

    /// The definitions that it declares, by names such as `#Server`.
    pub fn definitions(&self) -> Result<Vec<(String, Cue)>> {
        let selectors = self.query(|evaluator, value| {
            match evaluator.view(value) {
                View::Failed(error) => return Err(error.into()),
                View::Open(kind) if kind.overlaps(Kind::COMPOSITE) => {
                    return Err(incomplete_error(evaluator, value));
                }
                _ => {}
            }
            let mut selectors = Vec::from_iter(
                evaluator
                    .fields(value)
                    .into_iter()
                    .map(|field| field.selector),
            );
            selectors.retain(|selector| {
                matches!(selector, Selector::Special(name) if name.starts_with('#'))
                    && evaluator.get(value, selector).is_some()
            });
            Ok(selectors)
        })?;
        Ok(self.named(selectors))
    }

    /// The types that it may have: one if it is concrete, and more for `int | string`.
    pub fn kind(&self) -> Result<Kind> {
        self.query(|evaluator, value| match evaluator.view(value) {
            View::Failed(error) => Err(error.into()),
            _ => Ok(evaluator.kind(value)),
        })
    }

    /// The way to it from the value that was compiled, loaded or unified.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn select(&self, selectors: Vec<Selector>) -> Result<Cue> {
        let member = self.below(selectors);
        member.query(|_, _| Ok(()))?;
        Ok(member)
    }

    fn below(&self, selectors: impl IntoIterator<Item = Selector>) -> Cue {
        let mut member = self.clone();
        member.path.0.extend(selectors);
        member
    }

    fn named(&self, selectors: Vec<Selector>) -> Vec<(String, Cue)> {
        let named = selectors
            .into_iter()
            .filter_map(|selector| match &selector {
                Selector::Field(name) | Selector::Special(name) => {
                    Some((name.to_string(), self.below([selector])))
                }
                Selector::Index(_) => None,
            });
        named.collect()
    }

    fn members(&self, wanted: Kind) -> Result<Vec<Selector>> {
        self.query(
            |evaluator, value| match (evaluator.view(value), evaluator.kind(value)) {
                (View::Failed(error) | View::Incomplete(error), _) => Err(error.into()),
                (View::Struct | View::List, kind) if kind == wanted => {
                    Ok(evaluator.member_selectors(value))
                }
                (_, kind) if kind.overlaps(wanted) => Err(incomplete_error(evaluator, value)),
                (_, kind) => {
                    Err(
                        mismatch(evaluator, value, format!("expected {wanted}, found {kind}"))
                            .into(),
                    )
                }
            },
        )
    }
}

/// An error for a valid value that is not what the caller needs, with its path and declarations.
pub(super) fn mismatch(evaluator: &mut Evaluator, value: Value, message: String) -> Diagnostic {
    let mut error = Diagnostic::new(Class::Conflict, message);
    error.path = evaluator.path(value);
    let positions = evaluator.positions(value).into_iter();
    positions.fold(error, |error, position| error.at(position, "declared here"))
}

/// It evaluates nothing and shows no value, which may be a secret. See [`Cue::to_cue`].
impl fmt::Debug for Cue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Cue");
        fields
            .field("path", &self.path.to_string())
            .finish_non_exhaustive()
    }
}
