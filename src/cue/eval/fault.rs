//! Failed values. A fault is small data, worded only if it is ever reported, and only its
//! severity steers evaluation.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Evaluator;
use super::constraint::Check;
use super::cycle::Trail;
use super::fields::Length;
use super::vertex::VertexId;
use crate::ir::{Arm, ExprId, Label, Run};
use crate::{Data, Kind};

pub type Eval<T> = Result<T, Stop>;

/// Why an expression has no concrete value.
#[derive(Clone)]
pub enum Stop {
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

pub struct Fault {
    pub severity: Severity,
    pub vertex: VertexId,
    pub problem: Problem,
    pub origins: SmallVec<[Origin; 2]>,
    /// The values in `problem` must not be shown.
    pub sensitive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// No further conjunct can mend it.
    Conflict,
    /// A conflict that `error()` made.
    Raised,
    /// A value that contains itself. In another place the same conjuncts may be sound.
    Structural,
    /// An operand is not concrete, or a field is not there, yet.
    Incomplete,
    /// Incomplete, because a judged document does not have what was read.
    Lacking,
    /// Incomplete, because this vertex was itself being evaluated.
    Waiting(VertexId),
    /// Incomplete, because a disjunction around it is not decided.
    Undetermined,
    Limit,
}

/// The expression behind a value, and the references that brought it to where it is.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub expr: Option<ExprId>,
    pub trail: Trail,
}

pub enum Problem {
    /// Already free of sensitive values.
    Text(Cow<'static, str>),
    Unequal(Data, Data),
    Mismatch(Shown, Shown),
    Violates(Shown, Check),
    /// The message, and then a value, a validator and the fault that this gave as its reason.
    Unsatisfied(String, Shown, Check, Arc<Fault>),
    /// A value does not match a schema. Its message is `lead` and then `reason`, which words `cause`.
    Missed {
        lead: String,
        reason: String,
        cause: Arc<Fault>,
    },
    Lengths([Length; 2]),
    NotAllowed(Label),
    Undefined {
        within: VertexId,
        label: Label,
    },
    NotConcrete {
        operand: VertexId,
    },
    /// The value itself is needed, and is not concrete.
    Open,
    Required,
    /// A rule constrains a field that the document does not have.
    Absent,
    EmptyDisjunction(Elimination),
    Several(Vec<Arc<Fault>>),
}

/// One side of a conflict.
#[derive(Clone)]
pub enum Shown {
    Atom(Data),
    Kind(Kind),
    Check(Check),
}

#[derive(Default)]
pub struct Elimination {
    /// Why alternatives failed, the likeliest to be meant first. Of a long enumeration only some.
    pub causes: Vec<Arc<Fault>>,
    pub unlisted: usize,
    /// The atom that matched none of these arms.
    pub attempt: Option<(Data, Run<Arm>)>,
}

impl Fault {
    /// Itself, or the several that it stands for.
    pub fn each(self: &Arc<Fault>) -> &[Arc<Fault>] {
        match &self.problem {
            Problem::Several(faults) => faults,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn is_fatal(&self) -> bool {
        use Severity::{Conflict, Limit, Raised, Structural};
        matches!(self.severity, Conflict | Raised | Structural | Limit)
    }
}

impl Stop {
    /// Of two reasons, the one that would remain if the other were lifted.
    pub fn graver(self, other: Stop) -> Stop {
        let rank = |stop: &Stop| match stop {
            Stop::Fault(fault) => 1 + u8::from(fault.is_fatal()),
            Stop::Unknown(_) => 0,
        };
        if rank(&other) > rank(&self) {
            other
        } else {
            self
        }
    }

    /// The same reason, for an operation whose result would be of this kind.
    pub fn yielding(self, kind: Kind) -> Stop {
        match self {
            Stop::Unknown(unknown) => Stop::Unknown(Unknown { kind, ..unknown }),
            fault => fault,
        }
    }
}

impl From<Arc<Fault>> for Stop {
    fn from(fault: Arc<Fault>) -> Stop {
        Stop::Fault(fault)
    }
}

impl From<ExprId> for Origin {
    fn from(expr: ExprId) -> Origin {
        Origin {
            expr: Some(expr),
            trail: None,
        }
    }
}

impl<Text: Into<Cow<'static, str>>> From<Text> for Problem {
    fn from(text: Text) -> Problem {
        Problem::Text(text.into())
    }
}

/// Every result, or the gravest failure. It takes them all, so that each operand's reads count.
pub fn all<T>(results: impl IntoIterator<Item = Eval<T>>) -> Eval<Vec<T>> {
    let results = results.into_iter();
    let mut values = Vec::with_capacity(results.size_hint().0);
    let mut gravest: Option<Stop> = None;
    for result in results {
        match (result, gravest.take()) {
            (Err(stop), Some(earlier)) => gravest = Some(earlier.graver(stop)),
            (Err(stop), None) | (Ok(_), Some(stop)) => gravest = Some(stop),
            (Ok(value), None) => values.push(value),
        }
    }
    gravest.map_or(Ok(values), Err)
}

pub fn both<A, B>(first: Eval<A>, second: Eval<B>) -> Eval<(A, B)> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (Err(first), Err(second)) => Err(first.graver(second)),
        (Err(stop), _) | (_, Err(stop)) => Err(stop),
    }
}

impl Evaluator {
    /// Whether a message about this vertex must leave its values out.
    pub(super) fn is_confidential(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        self.taints.in_sensitive()
            || own.traits.secret
            || own.traits.secret_label
            // A let or an operand within a sensitive field has no mark of its own.
            || own.traits.temporary && (self.lineage(vertex)).any(|v| self.vertices[v].traits.secret)
            || own.taint.is_sensitive()
            || own.work().is_some_and(|work| self.stack[work].sensitive)
    }

    /// A fault of `vertex`, as sensitive as what is being evaluated.
    pub(super) fn fault_of(
        &self,
        vertex: VertexId,
        severity: Severity,
        problem: impl Into<Problem>,
        origins: impl IntoIterator<Item = Origin>,
    ) -> Arc<Fault> {
        let sensitive = self.is_confidential(vertex);
        Arc::new(Fault {
            severity,
            vertex,
            problem: problem.into(),
            origins: origins.into_iter().collect(),
            sensitive,
        })
    }

    pub(super) fn stop(&self, severity: Severity, problem: impl Into<Problem>, at: ExprId) -> Stop {
        Stop::Fault(self.fault_of(self.focus, severity, problem, [at.into()]))
    }

    pub(super) fn conflict(&self, problem: impl Into<Problem>, at: ExprId) -> Stop {
        self.stop(Severity::Conflict, problem, at)
    }
}
