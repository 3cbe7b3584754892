//! The functions that try a value against schemas.
//!
//! `matchN(0, [{public: true}])` holds when nothing matches, so "does not match" must never stand
//! for "cannot tell". A match that depends on an unknown is counted both ways, and the verdict is
//! given only if both agree.

use std::sync::Arc;

use super::{BuiltinCall, SchemaArgument};
use crate::Data;
use crate::eval::Evaluator;
use crate::eval::audit::{AuditFinding, Strictness};
use crate::eval::fault::{Eval, EvalStop, Fault, FaultDetail, Severity, Unknown, all};
use crate::eval::operand::Operand;
use crate::eval::operators::bytes_of;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::ir::{Expr, Native};
use crate::stdlib;

enum MatchResult {
    Yes,
    No(Arc<Fault>),
    /// It does not match as it is, but more conjuncts could change that.
    NotYet(Arc<Fault>),
    Undecided(Unknown),
}

impl Evaluator {
    /// The term for the value that is to be tried against schemas.
    fn subject_term(&mut self, operand: &Operand) -> ConjunctTerm {
        match operand {
            // Plain data carries no taint, so it is marked as sensitive again. Otherwise the faults
            // of the trial would quote it.
            Operand::Data(data) if self.must_redact(self.focus()) => {
                self.data_term(Data::Sensitive(Arc::new(data.clone())))
            }
            Operand::Data(data) => self.data_term(data.clone()),
            Operand::Vertex(vertex) => ConjunctTerm::Snapshot(*vertex),
        }
    }

    /// The argument at `index` as a schema. Its expression is found by counting from the end,
    /// because a validator's first argument is not written.
    fn schema_argument(&mut self, call: BuiltinCall, index: usize) -> SchemaArgument {
        let code = self.code();
        let written = match code.expr(call.at) {
            Expr::Call(_, written) => code.operands[written]
                .iter()
                .nth_back(call.arguments.len() - 1 - index)
                .copied(),
            _ => None,
        };
        SchemaArgument {
            written: written.unwrap_or(call.at),
            vertex: self.vertex_of(call.arguments[index].clone()),
        }
    }

    fn try_match(
        &mut self,
        subject: ConjunctTerm,
        schema: SchemaArgument,
        strictness: Strictness,
    ) -> MatchResult {
        let both = self.temporary_of_terms([subject]);
        let schema = self.schema_conjunct(Conjunct::new(subject), schema, both);
        self.vertices.add_conjunct(both, schema);
        let summary = self.audit(both, strictness);
        if let Some(fault) = summary.fatal {
            return MatchResult::No(fault);
        }
        match (
            summary.incomplete.or_else(|| self.unmet_requirement(both)),
            summary.undecided,
        ) {
            (Some(fault), _) if self.judging.is_some() => MatchResult::No(fault),
            (Some(fault), _) => MatchResult::NotYet(fault),
            (None, Some(unknown)) => MatchResult::Undecided(unknown),
            (None, None) => MatchResult::Yes,
        }
    }

    fn unmet_requirement(&mut self, vertex: VertexId) -> Option<Arc<Fault>> {
        let mut findings = self.findings(vertex, Strictness::Concrete).into_iter();
        findings.find_map(|(_, finding)| match finding {
            AuditFinding::Fault(fault) if matches!(fault.detail, FaultDetail::Required) => {
                Some(fault)
            }
            _ => None,
        })
    }

    pub(super) fn match_n(&mut self, call: BuiltinCall) -> Eval<Operand> {
        let subject = self.subject_term(&call.arguments[0]);
        let list = self.schema_argument(call, 2);
        let schemas = self
            .members(list.vertex)
            .into_iter()
            .map(|(_, vertex)| SchemaArgument { vertex, ..list });
        let matches = schemas.map(|schema| self.try_match(subject, schema, Strictness::Complete));
        let matches = matches.collect();
        self.count_matches(matches, call)
    }

    pub(super) fn list_match_n(&mut self, call: BuiltinCall) -> Eval<Operand> {
        let schema = self.schema_argument(call, 2);
        let elements = self.elements_of(call.arguments[0].clone()).into_iter();
        let matches = elements
            .map(|e| self.try_match(ConjunctTerm::Snapshot(e), schema, Strictness::Complete));
        let matches = matches.collect();
        self.count_matches(matches, call)
    }

    /// Compares the number of matches with the constraint that is the second argument.
    fn count_matches(&mut self, matches: Vec<MatchResult>, call: BuiltinCall) -> Eval<Operand> {
        self.may_continue()?;
        let wanted = self.vertex_of(call.arguments[1].clone());
        let (mut sure, mut possible, mut unknowns, mut failures) = (0, 0, Vec::new(), Vec::new());
        for found in matches {
            possible += i64::from(matches!(found, MatchResult::NotYet(_)));
            match found {
                MatchResult::Yes => sure += 1,
                MatchResult::No(fault) | MatchResult::NotYet(fault) => failures.push(fault),
                MatchResult::Undecided(unknown) => unknowns.push(unknown),
            }
        }
        let mut verdicts = |more: i64| -> Eval<Vec<bool>> {
            (sure..=sure + more)
                .map(|count| self.accepts(wanted, &count.into()))
                .collect()
        };
        let now = verdicts(unknowns.len() as i64)?;
        match (now.contains(&true), now.contains(&false), unknowns.first()) {
            (true, true, Some(&unknown)) => return Err(EvalStop::Unknown(unknown)),
            (true, ..) => return Ok(true.into()),
            _ => {}
        }
        let severity = match verdicts(unknowns.len() as i64 + possible)?.contains(&true) {
            true => Severity::Incomplete,
            false if call.is_validator => Severity::Conflict,
            false => return Ok(false.into()),
        };
        let (count, wanted) = (self.show(&sure.into()), self.describe_redacted(wanted));
        let tally = format!("{count} matched, expected {wanted}");
        let detail = match failures.first().filter(|_| sure == 0) {
            Some(failure) => self.schema_mismatch(Some(tally), failure),
            None => tally.into(),
        };
        Err(self.stop(severity, detail, call.at))
    }

    pub(super) fn match_if(&mut self, call: BuiltinCall) -> Eval<Operand> {
        let subject = self.subject_term(&call.arguments[0]);
        let condition = self.schema_argument(call, 1);
        let (branch, is_final) = match self.try_match(subject, condition, Strictness::Complete) {
            MatchResult::Yes => (2, true),
            MatchResult::No(_) => (3, true),
            MatchResult::NotYet(_) => (3, false),
            MatchResult::Undecided(unknown) => return Err(EvalStop::Unknown(unknown)),
        };
        let schema = self.schema_argument(call, branch);
        match self.try_match(subject, schema, Strictness::Complete) {
            MatchResult::No(fault) if !is_final => Err(self.stop(
                Severity::Incomplete,
                self.schema_mismatch(None, &fault),
                call.at,
            )),
            found => self.require_match(found, call).map(|()| true.into()),
        }
    }

    /// `json.Validate`, `yaml.Validate` and `yaml.ValidatePartial`. Every document of the text must
    /// match the schema.
    pub(super) fn validate_text(&mut self, native: Native, call: BuiltinCall) -> Eval<Operand> {
        let text = self.concrete(&call.arguments[0], call.at.into())?;
        let documents = match native {
            Native::ValidateJson => stdlib::json_document(bytes_of(&text)).map(|one| vec![one]),
            _ => stdlib::yaml_documents(bytes_of(&text)),
        };
        let documents = documents
            .map_err(|error| self.call_failed("the text does not parse", error, call.at))?;
        let schema = self.schema_argument(call, 1);
        let strictness = match native {
            Native::ValidateYaml => Strictness::Concrete,
            _ => Strictness::Complete,
        };
        let verdicts = documents.into_iter().map(|document| {
            let subject = self.subject_term(&document.into());
            match self.try_match(subject, schema, strictness) {
                MatchResult::NotYet(fault)
                    if native == Native::ValidateYamlPartial
                        && matches!(fault.detail, FaultDetail::Required) =>
                {
                    Ok(())
                }
                found => self.require_match(found, call),
            }
        });
        all(verdicts).map(|_| true.into())
    }

    fn require_match(&self, found: MatchResult, call: BuiltinCall) -> Eval<()> {
        let fault = match found {
            MatchResult::Yes => return Ok(()),
            MatchResult::Undecided(unknown) => return Err(EvalStop::Unknown(unknown)),
            MatchResult::No(fault) | MatchResult::NotYet(fault) => fault,
        };
        if !matches!(fault.severity, Severity::Conflict | Severity::Incomplete) {
            return Err(fault.into());
        }
        let origins = std::iter::once(call.at.into()).chain(fault.origins.iter().copied());
        Err(self
            .fault_of(
                self.focus(),
                fault.severity,
                self.schema_mismatch(None, &fault),
                origins,
            )
            .into())
    }

    fn schema_mismatch(&self, tally: Option<String>, cause: &Arc<Fault>) -> FaultDetail {
        FaultDetail::SchemaMismatch {
            tally,
            reason: self.mismatch_reason(cause),
            cause: cause.clone(),
        }
    }

    /// The message for the fault of a failed match, with its path inside the value that was tried.
    fn mismatch_reason(&self, fault: &Fault) -> String {
        if let FaultDetail::EmptyDisjunction(arm_failures) = &fault.detail
            && let Some(likeliest) = arm_failures.causes.first()
        {
            return self.mismatch_reason(likeliest);
        }
        let message = self.explain(fault, self.focus()).message;
        let (mut place, subject) = (self.path_of(fault.vertex), self.path_of(self.focus()));
        let is_secret = fault.sensitive || self.must_redact(self.focus());
        if is_secret || place.0.len() <= subject.0.len() || !place.0.starts_with(&subject.0) {
            return message;
        }
        place.0.drain(..subject.0.len());
        format!("{place}: {message}")
    }
}
