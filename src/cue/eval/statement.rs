//! Describes a rule's fault for the author of the document: where it is, what is there, and what is
//! wanted.
//!
//! CUE's own messages treat both sides of a conflict alike, and list an error for each arm of a
//! disjunction. Here one side is the document's, so the arms merge into one list of what is
//! allowed.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Evaluator;
use super::constraint::ValueCheck;
use super::env::EnvId;
use super::explain::{MAX_FIELDS_FOR_HINTS, REDACTED, shorten};
use super::fault::{ConflictSide, Fault, FaultDetail, Severity, ValueOrigin};
use super::vertex::{ConjunctTerm, VertexId, VertexOutcome};
use super::wording::{ABSENT, MAX_NAMED, abbreviated_list, on_one_line, show_data, show_kind};
use crate::ir::{Expr, ExprId, Label};
use crate::syntax::descend;
use crate::{Data, Kind, Path, Selector};

/// A value that failed, and the values that would have passed.
struct FoundAndWanted {
    found: String,
    wanted: Vec<String>,
    /// How many more would have passed than `wanted` lists.
    unlisted: usize,
    /// How the value came about, or why a validator refused it.
    detail: Option<String>,
}

impl FoundAndWanted {
    fn new(found: String, wanted: Vec<String>) -> FoundAndWanted {
        FoundAndWanted {
            found,
            wanted,
            unlisted: 0,
            detail: None,
        }
    }

    fn allow(&mut self, more: Vec<String>) {
        let mut known: FxHashSet<_> = self.wanted.iter().cloned().collect();
        (self.wanted).extend(more.into_iter().filter(|one| known.insert(one.clone())));
    }

    fn sentence(&self, subject: &str) -> String {
        let is_single = self.wanted.len() + self.unlisted == 1;
        let verb = if is_single { "wanted" } else { "allowed" };
        let (found, wanted) = (&self.found, abbreviated_list(&self.wanted, self.unlisted));
        let detail = self.detail.as_ref().map(|detail| format!(" ({detail})"));
        let detail = detail.unwrap_or_default();
        format!("{subject} is {found}; {verb}: {wanted}{detail}")
    }
}

impl Evaluator {
    /// The sentence for a fault, with paths relative to `base`. An `error()` or a limit has its own
    /// message, and gets none.
    pub(super) fn statement(&mut self, fault: &Fault, base: &Path) -> Option<String> {
        let has_own_words = matches!(fault.severity, Severity::Raised | Severity::Limit);
        (!has_own_words).then(|| self.sentence(fault, base))
    }

    fn sentence(&mut self, fault: &Fault, base: &Path) -> String {
        let subject = self.subject_of(fault.vertex, base);
        if let Some(mismatch) = self.found_and_wanted(fault, base) {
            return mismatch.sentence(&subject);
        }
        let at = fault.origins.first().and_then(|origin| origin.expr);
        match (&fault.detail, at) {
            (FaultDetail::Several(faults), _) => descend(|| self.sentence(&faults[0], base)),
            (FaultDetail::EmptyDisjunction(_), _) => self.alternatives(fault, base),
            (FaultDetail::SchemaMismatch { tally, cause, .. }, _) => {
                let cause = descend(|| self.sentence(cause, base));
                match tally {
                    Some(tally) => format!("{tally}; the first fails, as {cause}"),
                    None => cause,
                }
            }
            (FaultDetail::NotAllowed(_), _) => {
                let found =
                    self.describe_read(|ev| ev.operand(fault.vertex, ValueOrigin::default()));
                // In a copy of the document's value, reading the field gives this same fault, so
                // there is no value to show.
                let found = found.as_deref().unwrap_or("given");
                let keys = self.allowed_keys(fault.vertex).unwrap_or_default();
                format!("{subject} is {found}; that key is not allowed{keys}")
            }
            (&FaultDetail::Undefined { within, label }, Some(at)) => {
                let read = self.missing_place(fault, (within, label), at, base);
                format!("{read} is {ABSENT}, and the rule reads it")
            }
            (
                FaultDetail::Text(_)
                | FaultDetail::CallFailed { .. }
                | FaultDetail::NotConcrete { .. },
                Some(at),
            ) if fault.severity != Severity::Raised => {
                let message = self.message(fault);
                format!("cannot evaluate {}: {message}", self.written(at))
            }
            _ => format!("{subject}: {}", self.message(fault)),
        }
    }

    fn subject_of(&self, vertex: VertexId, base: &Path) -> String {
        match self.relative_path(vertex, base) {
            place if place.0.is_empty() => "the value".into(),
            place => place.to_string(),
        }
    }

    fn missing_place(
        &self,
        fault: &Fault,
        (within, label): (VertexId, Label),
        at: ExprId,
        base: &Path,
    ) -> String {
        let mut place = self.relative_path(within, base);
        let is_written = matches!(self.code().expr(at), Expr::Select(..));
        let key = self.program.labels.selector(label);
        match key.filter(|_| is_written || !fault.sensitive) {
            Some(key) if !self.vertices[within].flags.temporary => place.0.push(key),
            _ => return self.written(at),
        }
        place.to_string()
    }

    fn allowed_keys(&self, refused: VertexId) -> Option<String> {
        let parent = &self.vertices[self.vertices[refused].parent?];
        if !parent.body.as_ref()?.patterns.is_empty() || parent.arcs().len() > MAX_FIELDS_FOR_HINTS
        {
            return None;
        }
        let allowed = parent
            .arcs()
            .iter()
            .filter(|&&(label, key)| label.is_regular() && !self.vertices[key].flags.disallowed);
        let name = |&(_, key): &(_, VertexId)| self.path_of(key).0.last().map(Selector::to_string);
        let names: Vec<_> = allowed.filter_map(name).collect();
        (!names.is_empty()).then(|| format!("; allowed keys: {}", abbreviated_list(&names, 0)))
    }

    /// The fault as a value found and values wanted, if it has that form.
    fn found_and_wanted(&mut self, fault: &Fault, base: &Path) -> Option<FoundAndWanted> {
        let origin = |at: usize| fault.origins.get(at).copied().unwrap_or_default();
        let check = |check: &ValueCheck| (ConflictSide::Check(check.clone()), check.origin);
        let atom = |atom: &Data, at| (ConflictSide::Atom(atom.clone()), origin(at));
        let (found, wanted) = match &fault.detail {
            FaultDetail::Absent | FaultDetail::Required => {
                let any = || vec![show_kind(Kind::ANY)];
                let wanted = self.allowed_by_rule(fault.vertex).unwrap_or_else(any);
                return Some(FoundAndWanted::new(ABSENT.into(), wanted));
            }
            FaultDetail::Lengths(lengths) => {
                let [a, b] = lengths.map(|length| match length.is_exact {
                    true => format!("a list of {}", length.min_len),
                    false => format!("a list of at least {}", length.min_len),
                });
                let (found, wanted) = self.found_first((a, origin(0)), (b, origin(1)));
                let hidden = |text| {
                    if fault.sensitive {
                        REDACTED.into()
                    } else {
                        text
                    }
                };
                return Some(FoundAndWanted::new(hidden(found.0), vec![hidden(wanted.0)]));
            }
            FaultDetail::Unequal(new, own) => self.found_first(atom(own, 1), atom(new, 0)),
            FaultDetail::Mismatch(own, new) => {
                self.found_first((own.clone(), origin(0)), (new.clone(), origin(1)))
            }
            FaultDetail::Violates(ConflictSide::Check(_), _) => return None,
            FaultDetail::Violates(subject, failed)
            | FaultDetail::Unsatisfied(_, subject, failed, _) => {
                ((subject.clone(), origin(1)), check(failed))
            }
            _ => return None,
        };
        let hide = fault.sensitive;
        // What the rule wants of a secret value may be shown, unless it was itself computed from a
        // secret.
        let allowed = (hide && self.vertices[fault.vertex].document_value.is_some())
            .then(|| self.allowed_by_rule(fault.vertex))
            .flatten();
        let is_written = wanted.1.expr.is_some_and(|expr| {
            self.code().constant(expr).is_some() && self.env_of(fault.vertex, expr).is_some()
        });
        let wanted = allowed.unwrap_or_else(|| vec![self.side(&wanted, hide && !is_written)]);
        let mut mismatch = FoundAndWanted::new(self.side(&found, hide), wanted);
        mismatch.detail = match &fault.detail {
            FaultDetail::Unsatisfied(.., reason) => Some(match reason.detail {
                FaultDetail::SchemaMismatch { .. } => descend(|| self.sentence(reason, base)),
                _ => self.validator_reason(reason),
            }),
            _ => (found.1.expr).and_then(|expr| self.computation(fault.vertex, expr)),
        };
        Some(mismatch)
    }

    /// Orders the two sides of a conflict as found and wanted. Data is the likeliest to be what was
    /// found, then a computed value, and last one that is written out. In a tie the first side is
    /// the found one, since the document's conjunct comes first.
    fn found_first<T>(
        &self,
        first: (T, ValueOrigin),
        second: (T, ValueOrigin),
    ) -> ((T, ValueOrigin), (T, ValueOrigin)) {
        let rank = |origin: ValueOrigin| match origin.expr.map(|expr| self.code().expr(expr)) {
            None => 0,
            Some(expr) if is_computed(expr) => 1,
            Some(_) => 2,
        };
        match rank(second.1) < rank(first.1) {
            true => (second, first),
            false => (first, second),
        }
    }

    fn side(&self, (shown, origin): &(ConflictSide, ValueOrigin), hide: bool) -> String {
        match (shown, origin.expr) {
            (ConflictSide::Check(check), _) => on_one_line(&self.check_text(check, hide)),
            (ConflictSide::Atom(_), _) if hide => REDACTED.into(),
            (ConflictSide::Atom(atom), _) => show_data(atom),
            (_, Some(bound)) if matches!(self.code().expr(bound), Expr::Bound(..)) => {
                self.written(bound)
            }
            (ConflictSide::Kind(kind), _) => show_kind(*kind),
        }
    }

    /// The expression that gave a vertex its value, with the values that went into it.
    fn computation(&mut self, vertex: VertexId, expr: ExprId) -> Option<String> {
        is_computed(self.code().expr(expr)).then_some(())?;
        let sources = self.vertices[vertex].body.iter().flat_map(|it| &it.sources);
        let env = ([vertex].iter().chain(sources)).find_map(|&holder| self.env_of(holder, expr));
        let inputs = env
            .map(|env| self.describe_inputs(expr, env))
            .unwrap_or_default();
        Some(match &inputs[..] {
            [] => self.written(expr),
            all => format!("{}, where {}", self.written(expr), all.join(", ")),
        })
    }

    /// The environment of an expression that is a conjunct of the vertex, or an operand of an `&`.
    fn env_of(&self, vertex: VertexId, expr: ExprId) -> Option<EnvId> {
        let mut conjuncts = self.vertices[vertex].conjuncts.iter();
        conjuncts.find_map(|conjunct| match conjunct.term {
            ConjunctTerm::Expr(whole, env) => {
                let mut parts = self.code().conjoined(whole);
                (whole == expr || parts.any(|part| part == expr)).then_some(env)
            }
            _ => None,
        })
    }

    /// Describes the values that the rule alone would allow at a vertex.
    fn allowed_by_rule(&mut self, vertex: VertexId) -> Option<Vec<String>> {
        let own = &self.vertices[vertex];
        let data = own.document_value.map(ConjunctTerm::Data);
        let mut conjuncts = own.conjuncts.clone();
        conjuncts.retain(|conjunct| Some(conjunct.term) != data);
        let alone = self.new_temporary(vertex, conjuncts);
        self.tracked(|ev| ev.expand(alone));
        let alternatives = match &self.vertices[alone].outcome {
            _ if self.vertices[alone].taint.is_sensitive() => return Some(vec![REDACTED.into()]),
            VertexOutcome::Choice(choice) => choice.alternatives.to_vec(),
            VertexOutcome::Failed(_) | VertexOutcome::Pending => return None,
            _ => vec![alone],
        };
        let text = |&one: &VertexId| match &self.vertices[one].outcome {
            VertexOutcome::Open(leaf) if leaf.checks.is_empty() => show_kind(leaf.kind),
            VertexOutcome::Struct | VertexOutcome::List => show_kind(self.possible_kinds(one)),
            _ => shorten(self.describe_redacted(one)),
        };
        Some(alternatives.iter().map(text).collect())
    }

    /// The sentence for a disjunction in which every arm fails. Arms that fail on the same value,
    /// as those of an enumeration or a tagged union do, are merged into one list of what is
    /// allowed.
    fn alternatives(&mut self, fault: &Fault, base: &Path) -> String {
        let (mut causes, mut unlisted) = (Vec::new(), 0);
        flatten(fault, &mut causes, &mut unlisted);
        // A constraint beside the disjunction fails in every arm, so it is reported alone.
        let is_beside = |cause: &&Arc<Fault>| {
            let mut constraints = cause.origins.iter().filter_map(|origin| origin.expr);
            self.vertices.canonical(cause.vertex) == self.vertices.canonical(fault.vertex)
                && constraints.any(|expr| {
                    !is_computed(self.code().expr(expr))
                        && self.env_of(cause.vertex, expr).is_some()
                })
        };
        if let Some(beside) = causes.iter().find(is_beside) {
            return self.sentence(beside, base);
        }
        let (mut mismatches, mut others) = (Vec::<(String, FoundAndWanted)>::new(), Vec::new());
        for cause in &causes {
            let subject = self.subject_of(cause.vertex, base);
            let Some(mismatch) = self.found_and_wanted(cause, base) else {
                others.push(self.sentence(cause, base));
                continue;
            };
            match (mismatches.iter_mut()).find(|it| it.0 == subject && it.1.found == mismatch.found)
            {
                Some((_, known)) => known.allow(mismatch.wanted),
                None => mismatches.push((subject, mismatch)),
            }
        }
        if let ([(subject, only)], []) = (&mut mismatches[..], &others[..]) {
            let vertex = self.vertices.canonical(causes[0].vertex);
            // An arm that is ruled out without being tried leaves no fault, so the list may lack
            // some.
            if unlisted == 0
                && vertex == fault.vertex
                && self.vertices[vertex].document_value.is_some()
            {
                let failed = std::mem::take(&mut only.wanted);
                only.allow(self.allowed_by_rule(vertex).unwrap_or_default());
                only.allow(failed);
            }
            // For a secret, `allowed_by_rule` has already listed all the alternatives.
            only.unlisted = if causes[0].sensitive { 0 } else { unlisted };
            return only.sentence(subject);
        }
        others.dedup();
        let sentences = mismatches
            .iter()
            .map(|(subject, mismatch)| mismatch.sentence(subject));
        let numbered = (1..).zip(sentences.chain(others));
        let numbered: Vec<_> = numbered.map(|(at, one)| format!("({at}) {one}")).collect();
        let subject = self.subject_of(fault.vertex, base);
        format!(
            "{subject} fits no alternative: {}",
            abbreviated_list(&numbered, unlisted)
        )
    }
}

fn is_computed(expr: Expr) -> bool {
    use Expr::{Binary, Call, Fails, Interpolation, Slice, Unary};
    matches!(
        expr,
        Unary(..) | Binary(..) | Call(..) | Interpolation(..) | Slice(..) | Fails { .. }
    )
}

/// Collects the faults of the innermost arms. Only the first few are kept, and the rest are
/// counted.
fn flatten(fault: &Fault, causes: &mut Vec<Arc<Fault>>, unlisted: &mut usize) {
    let FaultDetail::EmptyDisjunction(arm_failures) = &fault.detail else {
        return;
    };
    *unlisted += arm_failures.unlisted;
    for cause in &arm_failures.causes {
        match cause.detail {
            _ if causes.len() >= MAX_NAMED * MAX_NAMED => *unlisted += 1,
            FaultDetail::EmptyDisjunction(_) => descend(|| flatten(cause, causes, unlisted)),
            _ => causes.push(cause.clone()),
        }
    }
}
