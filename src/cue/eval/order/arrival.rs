//! Computes the order in which a `for` iterates over the fields of a struct.
//!
//! ```cue
//! env: PORT: "80"
//! if debug {env: DEBUG: "1"}
//! env: TZ: "UTC"
//! names: [for name, _ in env {name}]    // PORT, DEBUG, TZ
//! ```
//!
//! It is the order in which cue declares them. cue adds literals at once, and gives every other
//! conjunct a *turn* in one queue, with the arms of disjunctions last. The static fields of a
//! comprehension are declared at the comprehension's position. This evaluator defers whatever may
//! read a field, so once it departs from cue's order it *stamps* each conjunct with its turn, and
//! sorts them afterwards.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::eval::Evaluator;
use crate::eval::vertex::VertexId;
use crate::ir::{Comprehension, Decl, Expr, ExprId, Id, Label};

/// A position in cue's queue, from 1. The default is the turn of the vertex's own conjuncts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn(u32);

/// When this evaluator runs a turn, compared with cue.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnTiming {
    /// Immediately, although cue queues it.
    AtOnce,
    /// In cue's order, as an early task.
    InOrder,
    /// After the disjunctions, as a late task or a pattern.
    Late,
    /// As the arm of a disjunction, which comes after the `InOrder` turns and before the `Late`
    /// ones.
    Arm,
}

#[derive(Clone, Copy, Default)]
struct QueuedTurn {
    /// The turn that queued this one.
    by: Turn,
    /// The clock's reading when it was queued.
    time: u32,
    /// How many turns lead to it from the vertex's own conjuncts.
    generation: u32,
    /// The innermost arm that it is, or comes from.
    arm: Turn,
}

/// When a conjunct would have reached its field in cue.
#[derive(Clone, Copy)]
struct Stamp {
    turn: Turn,
    time: u32,
    /// For a static field of a comprehension, the expression of its value. It keeps the conjuncts
    /// from all rounds of the loop together.
    value: Option<ExprId>,
    is_pattern: bool,
}

#[derive(Default)]
struct FieldStamps {
    /// When the field was first declared. There is none if that was before the stamping began.
    first: Option<Stamp>,
    /// The stamps of the field's last conjuncts, which may still be reordered.
    movable: SmallVec<[Stamp; 2]>,
    /// How many of those there were when they were last sorted.
    sorted: usize,
}

/// The turns of one vertex in progress.
#[derive(Default)]
pub struct Arrivals {
    queue: SmallVec<[QueuedTurn; 2]>,
    current: Turn,
    clock: u32,
    has_late: bool,
    has_arm: bool,
    /// Evaluation has departed from cue's order, so conjuncts are stamped from now on.
    is_stamping: bool,
    fields: FxHashMap<Label, FieldStamps>,
}

/// How a conjunct comes to a field.
#[derive(Clone, Copy)]
pub enum FieldRoute {
    Declared,
    /// A static field, with this value, of the comprehension whose turn it is.
    Yielded(ExprId),
    /// From the pattern that has this turn.
    Matched(Turn),
}

impl Arrivals {
    /// Gives out the next turn, and starts stamping if it may run out of cue's order.
    pub fn enqueue(&mut self, timing: TurnTiming) -> Turn {
        self.is_stamping |= self.has_late
            || timing == TurnTiming::AtOnce
            || self.has_arm && timing != TurnTiming::InOrder;
        self.has_late |= timing == TurnTiming::Late;
        self.has_arm |= timing == TurnTiming::Arm;
        let (by, turn) = (self.get(self.current), Turn(self.queue.len() as u32 + 1));
        self.clock += 1;
        self.queue.push(QueuedTurn {
            by: self.current,
            time: self.clock,
            generation: by.generation + 1,
            arm: if timing == TurnTiming::Arm {
                turn
            } else {
                by.arm
            },
        });
        turn
    }

    fn get(&self, turn: Turn) -> QueuedTurn {
        (turn.0.checked_sub(1)).map_or(QueuedTurn::default(), |at| self.queue[at as usize])
    }

    fn stamp(&mut self, route: FieldRoute) -> Stamp {
        self.clock += 1;
        let own = self.get(self.current);
        let (turn, time, value) = match route {
            FieldRoute::Declared => (self.current, self.clock, None),
            FieldRoute::Yielded(value) => (own.by, own.time, Some(value)),
            FieldRoute::Matched(turn) => (turn, 0, None),
        };
        Stamp {
            turn,
            time,
            value,
            is_pattern: matches!(route, FieldRoute::Matched(_)),
        }
    }

    /// Notes that a field is declared, and gives its stamps.
    fn declare(&mut self, label: Label, stamp: Stamp, is_new: bool) -> &mut FieldStamps {
        let first = match self.fields.get(&label).map(|known| known.first) {
            Some(Some(first)) if !stamp.is_pattern && self.compare(stamp, first).is_lt() => {
                Some(stamp)
            }
            Some(first) => first,
            None => is_new.then_some(stamp),
        };
        let stamps = self.fields.entry(label).or_default();
        stamps.first = first;
        stamps
    }

    /// To be called for each conjunct that a field gains.
    pub fn note(&mut self, label: Label, route: FieldRoute, is_new: bool) {
        if !self.is_stamping || label.as_index().is_some() {
            return;
        }
        let mut stamp = self.stamp(route);
        // A pattern applies in its turn, or as soon as the field is there.
        if stamp.is_pattern
            && let Some(first) = self.fields.get(&label).and_then(|known| known.first)
            && self.compare(stamp, first).is_lt()
        {
            stamp = Stamp {
                is_pattern: true,
                ..first
            };
        }
        self.declare(label, stamp, is_new).movable.push(stamp);
    }

    fn compare(&self, a: Stamp, b: Stamp) -> Ordering {
        let within = |own: Stamp| (own.time, own.value, own.is_pattern);
        (self.compare_turns(a.turn, b.turn)).then_with(|| within(a).cmp(&within(b)))
    }

    fn compare_turns(&self, mut a: Turn, mut b: Turn) -> Ordering {
        let rank = |turn| (self.get(turn).arm, self.get(turn).generation);
        rank(a).cmp(&rank(b)).then_with(|| {
            while self.get(a).by != self.get(b).by {
                (a, b) = (self.get(a).by, self.get(b).by);
            }
            a.cmp(&b)
        })
    }
}

impl Evaluator {
    pub(in crate::eval) fn in_turn<T>(
        &mut self,
        frame: usize,
        turn: Turn,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.stack[frame].arrivals.current, turn);
        let result = body(self);
        self.stack[frame].arrivals.current = outer;
        result
    }

    /// Gives the static fields of a comprehension their places in the order, whether or not it
    /// yields.
    pub(in crate::eval) fn reserve_places(
        &mut self,
        frame: usize,
        id: Id<Comprehension>,
        turn: Turn,
    ) {
        let code = &self.program.code;
        let Expr::Struct(body) = code.expr(code.comprehensions[id].body) else {
            return;
        };
        let work = &mut self.stack[frame];
        let outer = std::mem::replace(&mut work.arrivals.current, turn);
        for decl in &code.decls[body.decls] {
            if let Decl::Field(label, field) = *decl {
                work.arrivals.is_stamping = true;
                let stamp = work.arrivals.stamp(FieldRoute::Yielded(field.value));
                let is_new = self.vertices[work.vertex].arc(label).is_none();
                work.arrivals.declare(label, stamp, is_new);
            }
        }
        work.arrivals.current = outer;
    }

    /// Sorts the conjuncts of a field that is read while its parent is in progress. A large field
    /// is sorted again only when its conjuncts have doubled in number. Otherwise one that grows
    /// between many reads would take quadratic time.
    pub(in crate::eval) fn arrange_before_read(&mut self, frame: usize, field: VertexId) {
        const FEW: usize = 32;
        let stamps = (self.stack[frame].arrivals.fields).get(&self.vertices[field].label);
        if stamps.is_some_and(|own| own.sorted < FEW || own.movable.len() >= 2 * own.sorted) {
            self.arrange_conjuncts(frame, field);
        }
    }

    fn arrange_conjuncts(&mut self, frame: usize, field: VertexId) {
        let (arrivals, own) = (&mut self.stack[frame].arrivals, &self.vertices[field]);
        let stamps = arrivals.fields.get_mut(&own.label);
        let Some(stamps) = stamps
            .filter(|stamps| stamps.sorted < stamps.movable.len() && own.frame_index().is_none())
        else {
            return;
        };
        stamps.sorted = stamps.movable.len();
        let (label, mut movable) = (own.label, std::mem::take(&mut stamps.movable));
        if !movable.is_sorted_by(|&a, &b| arrivals.compare(a, b).is_le()) {
            self.vertices
                .sort_last_conjuncts(field, &mut movable, |a, b| arrivals.compare(a, b));
        }
        arrivals.fields.entry(label).or_default().movable = movable;
    }

    /// Sorts the conjuncts that a field has so far for the last time. A reference remembers how
    /// many it has copied, so those must not move afterwards.
    pub(in crate::eval) fn freeze_conjunct_order(&mut self, field: VertexId) {
        let own = &self.vertices[field];
        let label = own.label;
        if let Some(frame) = own
            .parent
            .and_then(|parent| self.vertices[parent].frame_index())
        {
            self.arrange_conjuncts(frame, field);
            if let Some(stamps) = self.stack[frame].arrivals.fields.get_mut(&label) {
                stamps.movable.clear();
                stamps.sorted = 0;
            }
        }
    }

    /// Puts the fields of a finished vertex in order, and the conjuncts of each.
    pub(in crate::eval) fn arrange_fields(&mut self, frame: usize) {
        let vertex = self.stack[frame].vertex;
        if self.stack[frame].arrivals.fields.is_empty() {
            return;
        }
        for (_, field) in self.children(vertex) {
            self.arrange_conjuncts(frame, field);
        }
        let arrivals = &self.stack[frame].arrivals;
        let first = |label| arrivals.fields.get(&label).and_then(|stamps| stamps.first);
        self.vertices
            .sort_fields(vertex, |a, b| match (first(a), first(b)) {
                (Some(a), Some(b)) => arrivals.compare(a, b),
                (a, b) => a.is_some().cmp(&b.is_some()),
            });
    }
}
