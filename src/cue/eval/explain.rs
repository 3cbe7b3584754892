//! Turns faults into diagnostics, with their positions and hints and without sensitive values.

use std::sync::Arc;

use super::Evaluator;
use super::constraint::{Predicate, ValueCheck};
use super::fault::{ArmFailures, ConflictSide, Fault, FaultDetail, Severity, Unknown, ValueOrigin};
use super::operand::Operand;
use super::vertex::VertexId;
use crate::ir::{Expr, ExprId, Label};
use crate::{Class, Data, Diagnostic, Kind, Mark, Presence, nearest};

pub const REDACTED: &str = "(sensitive)";
pub const UNKNOWN: &str = "(known after apply)";

/// How many characters of one value a message quotes.
const MAX_QUOTE_CHARS: usize = 200;
/// How many references are cited for one value.
const MAX_CITATIONS: usize = 6;
/// How many selectors of its path a limit's error shows. A limit is often reached deep in an
/// infinite value, and the start of the path is then the useful part.
const MAX_LIMIT_PATH_LEN: usize = 16;
/// A struct of a judged document with more fields than this is not searched for hints. It may have
/// a finding for each key, which would make the search quadratic.
pub const MAX_FIELDS_FOR_HINTS: usize = 256;

impl Evaluator {
    /// Quotes a value for a message, redacted if what is being evaluated is sensitive.
    pub(super) fn show(&self, data: &Data) -> String {
        quote(data, self.must_redact(self.focus()))
    }

    pub(super) fn show_operand(&self, operand: &Operand) -> String {
        match operand {
            Operand::Data(data) => self.show(data),
            whole => kind_placeholder(self.kind_of(whole)),
        }
    }

    pub(super) fn label_text(&self, label: Label) -> String {
        let selector = self.program.labels.selector(label);
        selector
            .map(|selector| selector.to_string())
            .unwrap_or_default()
    }

    /// A diagnostic for each part of a fault. `reached` is the vertex where the fault was met,
    /// whose path is used if the fault's own vertex is a temporary.
    pub(super) fn explain_each(&self, fault: &Arc<Fault>, reached: VertexId) -> Vec<Diagnostic> {
        (fault.each().iter().map(|one| self.explain(one, reached))).collect()
    }

    pub(super) fn explain(&self, fault: &Fault, reached: VertexId) -> Diagnostic {
        if let FaultDetail::Several(faults) = &fault.detail {
            return self.explain(&faults[0], reached);
        }
        let class = match fault.severity {
            Severity::Conflict | Severity::Structural => Class::Conflict,
            Severity::Raised => Class::Raised,
            Severity::Limit => Class::Limit,
            _ => Class::Incomplete,
        };
        let has_path = !self.vertices[fault.vertex].flags.temporary;
        let mut diagnostic = Diagnostic::new(class, self.message(fault));
        diagnostic.path = self.path_of(if has_path { fault.vertex } else { reached });
        if class == Class::Limit {
            diagnostic.path.0.truncate(MAX_LIMIT_PATH_LEN);
        }
        diagnostic.is_sensitive = fault.sensitive;
        diagnostic.marks = self.marks(fault);
        diagnostic.hint = self.hint(fault);
        if let FaultDetail::EmptyDisjunction(arm_failures) = &fault.detail {
            let meant = self.nearest_arm(arm_failures).filter(|_| !fault.sensitive);
            let mut causes: Vec<_> = arm_failures.causes.iter().collect();
            causes.sort_by_key(|cause| {
                !matches!(&cause.detail, FaultDetail::Unequal(arm, _) if meant.is_some() && arm.as_str() == meant)
            });
            for cause in causes {
                let cause = crate::syntax::descend(|| self.explain(cause, reached));
                if !(diagnostic.causes.iter()).any(|known| is_repetition(known, &cause)) {
                    diagnostic.causes.push(cause);
                }
            }
            if arm_failures.unlisted == 0 && diagnostic.causes.len() == 1 {
                return diagnostic.causes.remove(0);
            }
            let count = diagnostic.causes.len() + arm_failures.unlisted;
            diagnostic.message = format!("{count} errors in empty disjunction");
        }
        diagnostic
    }

    pub(super) fn explain_undecided(
        &self,
        at: VertexId,
        unknown: Unknown,
        by: ValueOrigin,
    ) -> Diagnostic {
        let mut cause = Diagnostic::new(Class::Unknown, "known only after apply");
        cause.path = self.path_of(unknown.source);
        let mut diagnostic = cause.clone();
        diagnostic.path = self.path_of(at);
        diagnostic.causes.push(cause);
        let conjuncts = self.vertices[at].conjuncts.iter();
        match by
            .expr
            .or_else(|| conjuncts.rev().find_map(|conjunct| conjunct.expr()))
        {
            Some(expr) => diagnostic.at(self.code().position(expr), "this needs the value"),
            None => diagnostic,
        }
    }

    pub(super) fn message(&self, fault: &Fault) -> String {
        let hide = fault.sensitive;
        let side = |shown: &ConflictSide| match shown {
            ConflictSide::Atom(atom) => quote(atom, hide),
            ConflictSide::Kind(kind) => kind_placeholder(*kind),
            ConflictSide::Check(check) => self.check_text(check, hide),
        };
        let kind = |shown: &ConflictSide| match shown {
            ConflictSide::Atom(atom) => atom.kind(),
            ConflictSide::Kind(kind) => *kind,
            ConflictSide::Check(check) => check.test.kind(),
        };
        match &fault.detail {
            FaultDetail::Text(text) => text.to_string(),
            FaultDetail::Unsatisfied(message, ..) => message.clone(),
            FaultDetail::CallFailed { function, cause } => {
                format!("error in call to {function}: {cause}")
            }
            FaultDetail::SchemaMismatch { tally, reason, .. } => match tally {
                Some(tally) => format!("{tally}; the first fails with {reason}"),
                None => reason.clone(),
            },
            FaultDetail::Lengths(_) if hide => format!("incompatible list lengths {REDACTED}"),
            FaultDetail::Lengths([a, b]) => {
                let (a, b) = (a.min_len.min(b.min_len), a.min_len.max(b.min_len));
                format!("incompatible list lengths ({a} and {b})")
            }
            FaultDetail::Unequal(a, b) => {
                format!(
                    "conflicting values {} and {}",
                    quote(a, hide),
                    quote(b, hide)
                )
            }
            FaultDetail::Mismatch(a, b) => {
                let (values, kinds) = ([a, b].map(side), [a, b].map(|s| kind(s).to_string()));
                let (values, kinds) = (values.join(" and "), kinds.join(" and "));
                format!("conflicting values {values} (mismatched types {kinds})")
            }
            FaultDetail::Violates(subject, check) => {
                let (value, text) = (side(subject), self.check_text(check, hide));
                match (subject, &check.test) {
                    (ConflictSide::Check(_), _) => {
                        format!("incompatible bounds {value} and {text}")
                    }
                    (_, Predicate::Bound(..) | Predicate::Match(..)) => {
                        format!("invalid value {value} (out of bound {text})")
                    }
                    _ => format!("invalid value {value} (does not satisfy {text})"),
                }
            }
            FaultDetail::NotAllowed(_) => "field not allowed".into(),
            FaultDetail::Undefined { within, label } => self.undefined(*within, *label, hide),
            FaultDetail::NotConcrete { operand } => {
                let hide = hide || self.vertices[*operand].taint.is_sensitive();
                format!("non-concrete value {}", self.summary(*operand, hide))
            }
            FaultDetail::Open => format!("incomplete value {}", self.summary(fault.vertex, hide)),
            FaultDetail::Required => "field is required but not present".into(),
            FaultDetail::Absent => {
                "the rule needs this field, and the document does not have it".into()
            }
            FaultDetail::EmptyDisjunction(_) | FaultDetail::Several(_) => String::new(),
        }
    }

    /// The message of a validator's own fault, for a sentence that names the validator already.
    pub(super) fn validator_reason(&self, fault: &Fault) -> String {
        match &fault.detail {
            FaultDetail::CallFailed { cause, .. } => cause.clone(),
            _ => self.message(fault),
        }
    }

    fn summary(&self, vertex: VertexId, hide: bool) -> String {
        match hide {
            true => self.possible_kinds(vertex).to_string(),
            false => shorten(self.describe(vertex)),
        }
    }

    fn undefined(&self, within: VertexId, label: Label, hide: bool) -> String {
        let own = &self.vertices[within];
        let name = if hide {
            REDACTED.into()
        } else {
            self.label_text(label)
        };
        let presence = own.arc(label).map(|field| self.vertices[field].presence);
        match presence {
            _ if label.as_index().is_some() && hide => format!("index out of range [{name}]"),
            _ if label.as_index().is_some() => {
                let last = own.arcs().iter().rev().find_map(|arc| arc.0.as_index());
                let length = last.map_or_else(|| self.members(within).len(), |last| last + 1);
                format!("index out of range [{name}] with length {length}")
            }
            _ if own.flags.is_document_struct => format!("the document has no field {name} here"),
            Some(Presence::Optional) => format!("cannot reference optional field: {name}"),
            Some(Presence::Required) => format!("required field missing: {name}"),
            _ => format!("undefined field: {name}"),
        }
    }

    /// The text of a bound or a validator. A limit that is a literal in the source is shown even
    /// with `hide`, since it is not the secret.
    pub(super) fn check_text(&self, check: &ValueCheck, hide: bool) -> String {
        let code = self.code();
        let is_written = check.origin.expr.is_some_and(|expr| match code.expr(expr) {
            Expr::Bound(_, limit) => matches!(code.expr(limit), Expr::Constant(_)),
            Expr::Call(_, arguments) => (code.operands[arguments].iter())
                .all(|&argument| matches!(code.expr(argument), Expr::Constant(_))),
            _ => false,
        });
        let hide = hide && !is_written;
        match &check.test {
            Predicate::Bound(op, limit) | Predicate::Match(op, limit, _) => {
                format!("{}{}", op.symbol(), quote(limit, hide))
            }
            Predicate::Function(builtin) => builtin.to_string(),
            Predicate::Validator(builtin, arguments) => {
                let is_data = |argument: &Operand| matches!(argument, Operand::Data(_));
                match check.origin.expr.filter(|_| !arguments.iter().all(is_data)) {
                    Some(call) => code.text(call).into(),
                    None => {
                        let texts = arguments.iter().map(|argument| match argument {
                            Operand::Data(data) => quote(data, hide),
                            Operand::Vertex(_) => "_".into(),
                        });
                        format!("{builtin}({})", texts.collect::<Vec<_>>().join(", "))
                    }
                }
            }
        }
    }

    /// The source positions that a fault's diagnostic points to, each with its role.
    fn marks(&self, fault: &Fault) -> Vec<Mark> {
        let code = self.code();
        let mut marks = Vec::new();
        let mut mark = |position, role: &str| {
            let role = role.into();
            marks.push(Mark { position, role });
        };
        for origin in &fault.origins {
            let citations: Vec<_> = self
                .trails
                .citations(origin.trail)
                .take(MAX_CITATIONS)
                .collect();
            if let Some(expr) = origin.expr {
                let (position, role) = match (&fault.detail, code.expr(expr)) {
                    (FaultDetail::NotAllowed(_), _) => (code.declaration(expr), "not allowed"),
                    (FaultDetail::Required, _) => (code.declaration(expr), "required here"),
                    (
                        FaultDetail::Text(_)
                        | FaultDetail::CallFailed { .. }
                        | FaultDetail::Undefined { .. }
                        | FaultDetail::Lengths(_),
                        _,
                    )
                    | (FaultDetail::Unsatisfied(..) | FaultDetail::SchemaMismatch { .. }, _) => {
                        (code.position(expr), "here")
                    }
                    (FaultDetail::NotConcrete { .. }, _) => {
                        (code.position(expr), "needs a concrete value")
                    }
                    (FaultDetail::Unequal(..), _) if self.is_pin(fault, origin) => {
                        (code.position(expr), "the pin")
                    }
                    (_, Expr::Type(_)) => (code.position(expr), "the type"),
                    (_, Expr::Bound(..) | Expr::Disjunction(_)) | (FaultDetail::Absent, _) => {
                        (code.position(expr), "the constraint")
                    }
                    _ => (code.position(expr), "the value"),
                };
                mark(position, role);
            }
            for reference in citations
                .into_iter()
                .filter(|&cited| Some(cited) != origin.expr)
            {
                mark(code.position(reference), "brought in by this");
            }
        }
        if fault.severity == Severity::Raised && self.judging.is_none() {
            let conjuncts = self.vertices[fault.vertex].conjuncts.iter();
            let written = conjuncts
                .filter(|c| c.trail.is_none())
                .filter_map(|c| c.expr());
            for value in written.filter(|&value| !self.contains_origin(value, fault)) {
                mark(code.position(value), "the value");
            }
        }
        for written in self.host_sources(fault.vertex) {
            mark(code.position(written), "the value");
        }
        let parent = self.vertices[fault.vertex].parent;
        let closed_by = parent.and_then(|parent| self.vertices[parent].extras().closed_by);
        if let (FaultDetail::NotAllowed(_), Some(definition)) = (&fault.detail, closed_by) {
            mark(
                code.declaration(definition),
                "this definition closes the struct",
            );
        }
        marks.sort_by(|a, b| place(a).cmp(&place(b)));
        marks.dedup_by(|a, b| place(a) == place(b));
        marks
    }

    /// Whether an origin of the fault lies within the source text of `expr`.
    pub(super) fn contains_origin(&self, expr: ExprId, fault: &Fault) -> bool {
        let outer = &self.code().nodes[expr];
        let origins = fault.origins.iter().filter_map(|origin| origin.expr);
        origins
            .map(|origin| &self.code().nodes[origin])
            .any(|inner| {
                inner.source == outer.source
                    && outer.span.range().contains(&inner.span.range().start)
            })
    }

    /// Whether this origin is a *pin*: of two conflicting values, the only one that a definition
    /// imposes.
    fn is_pin(&self, fault: &Fault, origin: &ValueOrigin) -> bool {
        let is_imposed = |origin: &ValueOrigin| {
            // A module that the host translates is a definition too. But a value that a host call
            // passes into it comes from the caller, and so is not imposed.
            let is_passed_on = |id| matches!(self.code().expr(id), Expr::HostCall(..));
            !origin.expr.is_some_and(is_passed_on)
                && (self.trails.citations(origin.trail))
                    .any(|cited| self.code().goes_through_definition(cited))
        };
        is_imposed(origin) && !fault.origins.iter().all(is_imposed)
    }

    fn hint(&self, fault: &Fault) -> Option<String> {
        let (within, label) = match &fault.detail {
            FaultDetail::Undefined { within, label } if self.entry_may_omit(*within, *label) => {
                return self.judging.as_ref()?.lacking_hint().map(str::to_owned);
            }
            _ if fault.sensitive => return None,
            FaultDetail::EmptyDisjunction(arm_failures) => {
                let meant = self.nearest_arm(arm_failures)?;
                return Some(format!("did you mean {}?", quote(&meant.into(), false)));
            }
            FaultDetail::Undefined { within, label } => (*within, *label),
            FaultDetail::NotAllowed(label) => (self.vertices[fault.vertex].parent?, *label),
            _ => return None,
        };
        if self.judging.is_some() && self.vertices[within].arcs().len() > MAX_FIELDS_FOR_HINTS {
            return None;
        }
        let allowed = (self.vertices[within].arcs().iter())
            .filter(|&&(_, field)| !self.vertices[field].flags.disallowed)
            .filter_map(|&(label, _)| Some(&**self.program.labels.name(label)?));
        let meant = nearest(self.program.labels.name(label)?, allowed)?;
        Some(format!("did you mean {meant}?"))
    }

    /// The string literal among the arms that is spelled most like the value that matched none.
    fn nearest_arm(&self, arm_failures: &ArmFailures) -> Option<&str> {
        let (unmatched_atom, arms) = arm_failures.unmatched_atom.as_ref()?;
        let code = self.code();
        let literals = code.arms[*arms]
            .iter()
            .filter_map(|arm| match code.expr(arm.value) {
                Expr::Constant(id) => code.constants[id].as_str(),
                _ => None,
            });
        nearest(unmatched_atom.as_str()?, literals)
    }

    /// Ranks the failure of a disjunction's arm, lowest for the arm that the author most likely
    /// meant. An arm of another kind, or with another discriminator, ranks last. The others rank by
    /// how many fields they do not allow.
    pub(super) fn arm_mismatch_rank(&self, vertex: VertexId, fault: &Fault) -> u8 {
        let depth = (self.vertices[fault.vertex].depth).saturating_sub(self.vertices[vertex].depth);
        let candidate = self
            .vertices
            .ancestors(fault.vertex)
            .find(|&v| self.vertices[v].parent == Some(vertex));
        let fields = candidate.map_or(&[][..], |candidate| self.vertices[candidate].arcs());
        let refused = fields
            .iter()
            .filter(|&&(_, f)| self.vertices[f].flags.disallowed);
        match &fault.detail {
            FaultDetail::Mismatch(..) if depth == 0 => u8::MAX,
            _ if fields
                .iter()
                .any(|&(_, field)| self.has_unequal_literals(field)) =>
            {
                u8::MAX - 1
            }
            _ => refused.count().min(100) as u8,
        }
    }

    fn has_unequal_literals(&self, field: VertexId) -> bool {
        let conjuncts = self.vertices[field].conjuncts.iter();
        let mut literals = conjuncts.filter_map(|conjunct| self.literal(conjunct));
        (literals.next()).is_some_and(|first| literals.any(|other| other != first))
    }
}

fn place(mark: &Mark) -> (&str, u32) {
    (mark.position.source.name(), mark.position.span.start)
}

fn is_repetition(a: &Diagnostic, b: &Diagnostic) -> bool {
    a.path == b.path && a.message == b.message && a.causes.len() == b.causes.len()
}

fn kind_placeholder(kind: Kind) -> String {
    match kind {
        Kind::STRUCT => "{...}".into(),
        Kind::LIST => "[...]".into(),
        other => other.to_string(),
    }
}

pub fn quote(data: &Data, hide: bool) -> String {
    match data {
        _ if hide => REDACTED.into(),
        Data::List(_) | Data::Struct(_) => kind_placeholder(data.kind()),
        atom => shorten(super::render::literal(atom)),
    }
}

pub fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_QUOTE_CHARS) {
        text.replace_range(end.., "…");
    }
    text
}
