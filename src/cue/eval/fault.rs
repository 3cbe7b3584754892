//! Failed values. A fault is a small piece of data, whose message is written only if it is
//! reported. Only its severity affects evaluation.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Evaluator;
use super::constraint::ValueCheck;
use super::cycle::Trail;
use super::fields::ListLength;
use super::vertex::VertexId;
use crate::ir::{Arm, Builtin, ExprId, IdRange, Label};
use crate::{Data, Kind};

pub type Eval<T> = Result<T, EvalStop>;

/// Why an expression has no concrete value.
#[derive(Clone)]
pub enum EvalStop {
    Fault(Arc<Fault>),
    Unknown(Unknown),
}

/// A value that the host will know later.
#[derive(Clone, Copy)]
pub struct Unknown {
    pub kind: Kind,
    /// The vertex that first held it.
    pub source: VertexId,
}

/// An error as evaluation carries it. `explain` turns it into a diagnostic.
pub struct Fault {
    pub severity: Severity,
    pub vertex: VertexId,
    pub detail: FaultDetail,
    pub origins: SmallVec<[ValueOrigin; 2]>,
    /// The values in `detail` must not be shown.
    pub sensitive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// A contradiction, which no further conjunct can resolve.
    Conflict,
    /// A conflict that `error()` made.
    Raised,
    /// A value that contains itself. In another place the same conjuncts may be valid.
    Structural,
    /// An operand is not concrete yet, or a field is not there yet.
    Incomplete,
    /// Incomplete, because a judged document does not have what was read.
    MissingInDocument,
    /// Incomplete, because this vertex was itself being evaluated.
    Waiting(VertexId),
    /// Incomplete, because a disjunction around it is not decided.
    Undetermined,
    /// A limit on work or memory was reached, which abandons the evaluation.
    Limit,
}

/// The expression behind a value, and the references that brought it to where it is.
#[derive(Clone, Copy, Default)]
pub struct ValueOrigin {
    pub expr: Option<ExprId>,
    pub trail: Trail,
}

/// What is wrong, with the values that the message will need.
pub enum FaultDetail {
    /// A finished message, which is already free of sensitive values.
    Text(Cow<'static, str>),
    /// A function of the library refused its arguments, none of which is sensitive.
    CallFailed {
        function: Builtin,
        cause: String,
    },
    /// Two different atoms: the new one, and the one that was there.
    Unequal(Data, Data),
    /// Two values whose kinds exclude each other.
    Mismatch(ConflictSide, ConflictSide),
    /// A value, or another bound, does not satisfy a bound or a validator.
    Violates(ConflictSide, ValueCheck),
    /// A validator failed with a reason. It holds the finished message, the value, the validator
    /// and the validator's own fault.
    Unsatisfied(String, ConflictSide, ValueCheck, Arc<Fault>),
    /// A value does not match a schema. `reason` is the text of `cause`.
    SchemaMismatch {
        /// If there were several schemas, how many matched and how many had to.
        tally: Option<String>,
        reason: String,
        cause: Arc<Fault>,
    },
    Lengths([ListLength; 2]),
    /// A closed struct has no such field.
    NotAllowed(Label),
    /// A reference names a field or an element that is not there.
    Undefined {
        within: VertexId,
        label: Label,
    },
    NotConcrete {
        operand: VertexId,
    },
    /// The value itself is needed, and is not concrete.
    Open,
    /// A required field has no value.
    Required,
    /// A rule constrains a field that the document does not have.
    Absent,
    EmptyDisjunction(ArmFailures),
    Several(Vec<Arc<Fault>>),
}

/// One side of a conflict.
#[derive(Clone)]
pub enum ConflictSide {
    Atom(Data),
    Kind(Kind),
    Check(ValueCheck),
}

/// Why no arm of a disjunction survived.
#[derive(Default)]
pub struct ArmFailures {
    /// The faults of the alternatives, starting with the one that the author most likely meant. A
    /// long enumeration lists only some.
    pub causes: Vec<Arc<Fault>>,
    /// How many more failed than `causes` lists.
    pub unlisted: usize,
    /// The atom that matched none of these arms.
    pub unmatched_atom: Option<(Data, IdRange<Arm>)>,
}

impl Fault {
    /// The fault itself, or its parts if it combines several.
    pub fn each(self: &Arc<Fault>) -> &[Arc<Fault>] {
        match &self.detail {
            FaultDetail::Several(faults) => faults,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether the fault is permanent. If not, the value is only incomplete, and more conjuncts
    /// could resolve it.
    pub fn is_fatal(&self) -> bool {
        use Severity::{Conflict, Limit, Raised, Structural};
        matches!(self.severity, Conflict | Raised | Structural | Limit)
    }
}

impl EvalStop {
    /// The more severe of two: a fatal fault, then an incomplete one, then an unknown.
    pub fn more_severe(self, other: EvalStop) -> EvalStop {
        let rank = |stop: &EvalStop| match stop {
            EvalStop::Fault(fault) => 1 + u8::from(fault.is_fatal()),
            EvalStop::Unknown(_) => 0,
        };
        if rank(&other) > rank(&self) {
            other
        } else {
            self
        }
    }

    /// The stop of an operation whose operand stopped, and whose result has this kind. An unknown
    /// takes that kind, and a fault is unchanged.
    pub fn with_result_kind(self, kind: Kind) -> EvalStop {
        match self {
            EvalStop::Unknown(unknown) => EvalStop::Unknown(Unknown { kind, ..unknown }),
            fault => fault,
        }
    }
}

impl From<Arc<Fault>> for EvalStop {
    fn from(fault: Arc<Fault>) -> EvalStop {
        EvalStop::Fault(fault)
    }
}

impl From<ExprId> for ValueOrigin {
    fn from(expr: ExprId) -> ValueOrigin {
        ValueOrigin {
            expr: Some(expr),
            trail: None,
        }
    }
}

impl<Text: Into<Cow<'static, str>>> From<Text> for FaultDetail {
    fn from(text: Text) -> FaultDetail {
        FaultDetail::Text(text.into())
    }
}

/// Every value, or the most severe failure. It consumes all results, so that each operand's reads
/// are recorded.
pub fn all<T>(results: impl IntoIterator<Item = Eval<T>>) -> Eval<Vec<T>> {
    let results = results.into_iter();
    let mut values = Vec::with_capacity(results.size_hint().0);
    let mut worst: Option<EvalStop> = None;
    for result in results {
        match (result, worst.take()) {
            (Err(stop), Some(earlier)) => worst = Some(earlier.more_severe(stop)),
            (Err(stop), None) | (Ok(_), Some(stop)) => worst = Some(stop),
            (Ok(value), None) => values.push(value),
        }
    }
    worst.map_or(Ok(values), Err)
}

/// As [`all`], for two results.
pub fn both<A, B>(first: Eval<A>, second: Eval<B>) -> Eval<(A, B)> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (Err(first), Err(second)) => Err(first.more_severe(second)),
        (Err(stop), _) | (_, Err(stop)) => Err(stop),
    }
}

impl Evaluator {
    /// Whether a message about this vertex must leave its values out.
    pub(super) fn must_redact(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        self.taints.has_absorbed_sensitive()
            || own.flags.secret
            || own.flags.secret_label
            // A let or an operand within a sensitive field has no mark of its own.
            || own.flags.temporary && (self.vertices.ancestors(vertex)).any(|v| self.vertices[v].flags.secret)
            || own.taint.is_sensitive()
            || own.frame_index().is_some_and(|frame| self.stack[frame].is_sensitive())
    }

    /// A fault of `vertex`. It is marked sensitive if the vertex is, or if the current evaluation
    /// has read a secret.
    pub(super) fn fault_of(
        &self,
        vertex: VertexId,
        severity: Severity,
        detail: impl Into<FaultDetail>,
        origins: impl IntoIterator<Item = ValueOrigin>,
    ) -> Arc<Fault> {
        let sensitive = self.must_redact(vertex);
        Arc::new(Fault {
            severity,
            vertex,
            detail: detail.into(),
            origins: origins.into_iter().collect(),
            sensitive,
        })
    }

    /// A fault of the vertex in focus, at an expression.
    pub(super) fn stop(
        &self,
        severity: Severity,
        detail: impl Into<FaultDetail>,
        at: ExprId,
    ) -> EvalStop {
        EvalStop::Fault(self.fault_of(self.focus(), severity, detail, [at.into()]))
    }

    pub(super) fn conflict(&self, detail: impl Into<FaultDetail>, at: ExprId) -> EvalStop {
        self.stop(Severity::Conflict, detail, at)
    }
}
