//! Tries data against schemas: the filters of patterns, `matchN` and its relatives.

use super::node::{Conjunct, Key, Mark, Node, Term};
use super::operators::Value;
use super::{Fact, Stop, Sure, Walk};
use crate::ir::{Expr, ExprId, Native};
use crate::stdlib::json_document;

impl<'a> Walk<'a> {
    /// Whether an atom is an instance of a value that is sound by itself.
    pub(super) fn accepts(&mut self, constraint: &'a Node<'a>, atom: Fact<'a>) -> Sure<bool> {
        self.audit(constraint, false).map_err(|_| Stop::Unsure)?;
        let trial = self.scratch(None, Some(atom), Conjunct::new(Term::Copy(constraint)));
        match self.settle(trial) {
            Ok(()) => Ok(true),
            Err(Stop::Conflict) => Ok(false),
            Err(_) => Err(Stop::Unsure),
        }
    }

    /// The verdict of a validator that takes schemas. `rest` are its arguments as written at `at`.
    pub(super) fn match_schemas(
        &mut self,
        native: Native,
        at: ExprId,
        subject: Fact<'a>,
        rest: &[Value<'a>],
    ) -> Sure<bool> {
        let Expr::Call(_, written) = self.code.expr(at) else {
            return Err(Stop::Unsure);
        };
        let written = &self.code.operands[written];
        let schema = |walk: &Self, at: usize| (walk.node_of(rest[at]), written[at]);
        let mut count = 0;
        match (native, subject, rest.len()) {
            (Native::MatchN, _, 2) => {
                for &one in self.elements(rest[1])? {
                    count += i64::from(self.matches(subject, (one, written[1]))?);
                }
            }
            (Native::ListMatchN, Fact::List(elements), 2) => {
                for &element in elements {
                    count += i64::from(self.matches(element, schema(self, 1))?);
                }
            }
            (Native::MatchIf, _, 3) => {
                let holds = self.matches(subject, schema(self, 0))?;
                let holds = self.matches(subject, schema(self, if holds { 1 } else { 2 }))?;
                return holds.then_some(true).ok_or(Stop::Missing);
            }
            (Native::ValidateJson, Fact::Text(text), 1) => {
                let document = json_document(text.as_bytes()).map_err(|_| Stop::Unsure)?;
                let document = self.store.keep(document);
                self.spend(document.weight().ok_or(Stop::Unsure)?)?;
                let holds = self.matches(document, schema(self, 0))?;
                return holds.then_some(true).ok_or(Stop::Missing);
            }
            _ => return Err(Stop::Unsure),
        }
        self.accepts(self.node_of(rest[0]), Fact::Int(count))
    }

    /// It is the path through a definition that closes a schema, so how it was written counts.
    fn matches(&mut self, subject: Fact<'a>, schema: (&'a Node<'a>, ExprId)) -> Sure<bool> {
        let (schema, written) = schema;
        let trial = self.node(schema.parent, Key::None, Some(subject));
        trial.mark(Mark::Audited);
        let mut conjunct = Conjunct::new(Term::Copy(schema));
        if self.code.passes_definition(written) {
            conjunct.group = Some(self.definition_group(trial, conjunct)?);
        }
        trial.conjuncts.push(self.store, conjunct);
        match self.audit(trial, false) {
            Ok(()) => Ok(true),
            Err(Stop::Conflict | Stop::Missing) => Ok(false),
            Err(Stop::Undecided | Stop::Unsure) => Err(Stop::Unsure),
        }
    }
}
