//! The parts of a vertex's conjuncts that need evaluating, and the order in which they run.
//!
//! ```cue
//! if port > 0 {url: "…"}
//! if tls {port: 443}        // source order means nothing
//! ```
//!
//! A look at a field first runs the tasks that spell out its label. A task with computed labels
//! may still add to a field that was looked at. Then the tasks that ran are verified, and one
//! whose answer changed is postponed and the vertex starts again. If it was already last, it has
//! invalidated itself, which is an error: there is no looping to a fixpoint.
//!
//! The tasks in the bodies of one `for` are a *family*. They do not run one another, and what they
//! change is revised once after them all, or a loop that refines its own source would be quadratic.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::fault::{Eval, Fault, Severity, Stop};
use super::order::{Timing, Turn};
use super::vertex::{Conjunct, Term, VertexId};
use crate::ir::{Comprehension, Expr, ExprId, Field, Id, Label, Target};
use crate::syntax::descend;

/// How many times one vertex may start again.
const MAX_RESTARTS: usize = 32;

#[derive(Clone, Copy)]
pub enum Job {
    Reference,
    Compute,
    /// A list literal that has comprehensions.
    List,
    /// The conjunct's term is the body.
    Comprehension(Id<Comprehension>),
    /// The conjunct's term is the label.
    DynamicField(Field),
    Ghost,
}

/// What a finished task took from its surroundings.
#[derive(PartialEq)]
pub enum Basis {
    Nothing,
    /// The target of a reference, and how many conjuncts it had.
    Target(VertexId, usize),
    /// A computed label, or the keys of everything that a comprehension yielded.
    Labels(Vec<Label>),
}

enum Status {
    Ready,
    Running,
    Done(Basis),
    Blocked(Arc<Fault>),
}

struct Task {
    job: Job,
    conjunct: Conjunct,
    status: Status,
    /// The task of the loop that it is in.
    family: Option<usize>,
    turn: Turn,
}

#[derive(Default)]
pub struct Tasks {
    all: Vec<Task>,
    /// Those that do not look at the vertex's own fields.
    early: VecDeque<usize>,
    late: VecDeque<usize>,
    /// The late ones that spell out each label.
    feeding: FxHashMap<Label, VecDeque<usize>>,
    /// The late ones that may declare any field.
    wild: VecDeque<usize>,
    /// The expressions of tasks that must run after all others, in this order.
    postponed: Vec<ExprId>,
    last: Vec<(usize, usize)>,
    /// The innermost task that is running.
    running: Option<usize>,
    /// The family of the task that is running, or else that ran last.
    family: Option<usize>,
}

impl Tasks {
    pub fn postponing(postponed: &[ExprId]) -> Tasks {
        Tasks {
            postponed: postponed.to_vec(),
            ..Tasks::default()
        }
    }

    pub fn bytes(&self) -> usize {
        self.all.capacity() * size_of::<Task>()
    }

    pub fn blockers(&self) -> impl Iterator<Item = &Arc<Fault>> {
        self.all.iter().filter_map(|task| match &task.status {
            Status::Blocked(fault) => Some(fault),
            _ => None,
        })
    }

    pub fn incomplete_comprehensions(&self) -> impl Iterator<Item = Conjunct> {
        self.all
            .iter()
            .filter_map(|task| match (task.job, &task.status) {
                (Job::Comprehension(_), Status::Blocked(fault)) => {
                    (fault.severity == Severity::Incomplete).then_some(task.conjunct)
                }
                _ => None,
            })
    }

    pub fn unfinished(&self) -> impl Iterator<Item = Conjunct> {
        let unfinished = (self.all.iter()).filter(|task| !matches!(task.status, Status::Done(_)));
        unfinished.map(|task| task.conjunct)
    }

    pub fn is_in_family(&self) -> bool {
        self.running.is_some() && self.family.is_some()
    }

    /// Whether the next late task is of the family of the last.
    pub fn continues_family(&self) -> bool {
        self.is_sibling(self.early.front().or(self.late.front()))
    }

    fn is_sibling(&self, task: Option<&usize>) -> bool {
        self.family.is_some() && task.is_some_and(|&task| self.all[task].family == self.family)
    }

    /// The next task that may declare a field.
    fn next_feeding(&mut self, label: Label, is_present: bool) -> Option<usize> {
        let is_stranger = |queue: &VecDeque<usize>| {
            !(queue.is_empty() || self.is_in_family() && self.is_sibling(queue.front()))
        };
        if self.feeding.get(&label).is_some_and(is_stranger) {
            return self.feeding.get_mut(&label)?.pop_front();
        }
        (!is_present && is_stranger(&self.wild)).then(|| self.wild.pop_front())?
    }

    fn next_postponed(&mut self) -> Option<usize> {
        self.last.sort_by(|a, b| b.cmp(a));
        self.last.pop().map(|(_, task)| task)
    }
}

impl Evaluator {
    pub(super) fn schedule(&mut self, w: usize, job: Job, conjunct: Conjunct) {
        let is_early = self.is_early(w, job, conjunct);
        let timing = if is_early {
            Timing::InOrder
        } else {
            Timing::Late
        };
        let turn = self.stack[w].arrivals.enqueue(timing);
        if let Job::Comprehension(id) = job {
            self.reserve_places(w, id, turn);
        }
        let code = &self.program.code;
        let tasks = &mut self.stack[w].tasks;
        let task = tasks.all.len();
        let family = tasks
            .running
            .and_then(|parent| match tasks.all[parent].job {
                Job::Comprehension(id) if code.comprehensions[id].loops => {
                    tasks.family.or(Some(parent))
                }
                _ => tasks.family,
            });
        tasks.all.push(Task {
            job,
            conjunct,
            status: Status::Ready,
            family,
            turn,
        });
        let rank = (tasks.postponed.iter()).rposition(|&expr| Some(expr) == conjunct.expr());
        if let Some(rank) = rank {
            return tasks.last.push((rank, task));
        }
        if is_early {
            return tasks.early.push_back(task);
        }
        tasks.late.push_back(task);
        let mut is_wild = !matches!(job, Job::Ghost);
        if let Job::Comprehension(id) = job {
            let comprehension = code.comprehensions[id];
            is_wild = comprehension.feeds_any;
            for &label in &code.labels[comprehension.feeds] {
                tasks.feeding.entry(label).or_default().push_back(task);
            }
        }
        if is_wild {
            tasks.wild.push_back(task);
        }
    }

    fn is_early(&self, w: usize, job: Job, conjunct: Conjunct) -> bool {
        let code = self.code();
        let is_key = |expr: &ExprId| match code.expr(*expr) {
            Expr::Reference { to, .. } => matches!(to, Target::Key),
            other => matches!(other, Expr::Constant(_)),
        };
        match (job, conjunct.term) {
            (Job::Reference, Term::Expr(expr, env)) => {
                let is_outside =
                    |up| self.envs[self.env_above(env, up)].scope != self.stack[w].vertex;
                match code.expr(code.path_start(expr)) {
                    Expr::Reference { up, .. } => is_outside(up) && !self.has_index(expr, w),
                    other => matches!(other, Expr::Package(_)) || is_outside(0),
                }
            }
            (Job::Reference, _) => true,
            (Job::DynamicField(_), Term::Expr(label, _)) => match code.expr(label) {
                Expr::Interpolation(_, parts) => code.operands[parts].iter().all(is_key),
                _ => is_key(&label),
            },
            _ => false,
        }
    }

    /// In an embedding, an index may read the fields that the embedding joins.
    fn has_index(&self, mut expr: ExprId, w: usize) -> bool {
        while let Expr::Select(base, _) = self.code().expr(expr) {
            expr = base;
        }
        self.stack[w].has_literal() && matches!(self.code().expr(expr), Expr::Index(..))
    }

    pub(super) fn run_early_task(&mut self, w: usize) -> bool {
        let next = self.stack[w].tasks.early.pop_front();
        next.map(|task| self.run_task(w, task)).is_some()
    }

    pub(super) fn run_late_task(&mut self, w: usize) -> bool {
        let tasks = &mut self.stack[w].tasks;
        let next = tasks.late.pop_front().or_else(|| tasks.next_postponed());
        next.map(|task| self.run_task(w, task)).is_some()
    }

    /// Runs what may declare this field, as far as that can be told.
    pub(super) fn feed(&mut self, w: usize, label: Label) {
        let vertex = self.stack[w].vertex;
        loop {
            while self.take_conjuncts(w) || self.run_early_task(w) {}
            let field = self.vertices[vertex].arc(label);
            let is_present = field.is_some_and(|field| self.is_present(field));
            match self.stack[w].tasks.next_feeding(label, is_present) {
                Some(task) => self.run_task(w, task),
                None => return self.catch_up(w),
            }
        }
    }

    /// Whether a field that something outside asks for may come from a task that is running.
    pub(super) fn is_about_to_declare(&self, vertex: VertexId, label: Label) -> bool {
        let Some(work) = self.vertices[vertex].work().map(|w| &self.stack[w]) else {
            return false;
        };
        let code = self.code();
        let declares = |task: &Task| match task.job {
            Job::Comprehension(id) => code.labels[code.comprehensions[id].feeds].contains(&label),
            _ => !work.has_literal(),
        };
        let mut running = work
            .tasks
            .all
            .iter()
            .filter(|task| matches!(task.status, Status::Running));
        !self.encloses(vertex, self.focus) && running.any(declares)
    }

    /// Runs everything that can run, for one who needs the whole value.
    pub(super) fn feed_all(&mut self, w: usize) {
        loop {
            while self.take_conjuncts(w) || self.run_early_task(w) {}
            let work = &mut self.stack[w];
            if work.leaf.atom.is_some() {
                return;
            }
            match work.tasks.late.pop_front() {
                Some(task) => self.run_task(w, task),
                None => return self.catch_up(w),
            }
        }
    }

    fn run_task(&mut self, w: usize, task: usize) {
        let Task {
            job,
            conjunct,
            status: status @ Status::Ready,
            family,
            turn,
        } = &mut self.stack[w].tasks.all[task]
        else {
            return;
        };
        *status = Status::Running;
        let (job, conjunct, family, turn) = (*job, *conjunct, *family, *turn);
        let tasks = &mut self.stack[w].tasks;
        let outer = (
            tasks.running.replace(task),
            std::mem::replace(&mut tasks.family, family),
        );
        let result = self.on_behalf(w, |ev| {
            ev.in_turn(w, turn, |ev| ev.perform(w, job, conjunct))
        });
        let tasks = &mut self.stack[w].tasks;
        tasks.running = outer.0;
        if tasks.running.is_some() {
            tasks.family = outer.1;
        }
        let status = match result {
            Ok(basis) => Status::Done(basis),
            Err(Stop::Fault(fault)) if !fault.is_fatal() => Status::Blocked(fault),
            Err(Stop::Fault(fault)) => {
                self.stack[w].fail(fault);
                Status::Done(Basis::Nothing)
            }
            Err(Stop::Unknown(unknown)) => {
                self.add_unknown(w, conjunct, unknown);
                // The operation may fail once the value is known, which a verdict must allow for.
                if self.judging.is_some() {
                    self.stack[w].hinge.get_or_insert(conjunct.origin());
                }
                Status::Done(Basis::Nothing)
            }
        };
        self.stack[w].tasks.all[task].status = status;
    }

    /// Evaluates something for a vertex that need not be the innermost in progress.
    pub(super) fn on_behalf<T>(&mut self, w: usize, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.focus, self.stack[w].vertex);
        let (result, taint) = self.tracked(|ev| descend(|| body(ev)));
        self.stack[w].taint(taint);
        self.focus = outer;
        result
    }

    fn perform(&mut self, w: usize, job: Job, conjunct: Conjunct) -> Eval<Basis> {
        // The fields of an unknown are not there to be read.
        let reads_fields = matches!(job, Job::Comprehension(_) | Job::DynamicField(_));
        if reads_fields && self.judging.is_some() && self.stack[w].unknown.is_some() {
            return Ok(Basis::Nothing);
        }
        match job {
            Job::Reference => return self.follow(w, conjunct),
            Job::Comprehension(id) => return self.run_comprehension(w, id, conjunct),
            Job::DynamicField(field) => return self.add_dynamic_field(w, field, conjunct),
            Job::Compute => self.compute(w, conjunct)?,
            Job::List => self.run_list(w, conjunct)?,
            Job::Ghost => self.add_ghost(w, conjunct)?,
        }
        Ok(Basis::Nothing)
    }

    pub(super) fn retry_blocked(&mut self, w: usize) -> bool {
        let work = &mut self.stack[w];
        if !std::mem::take(&mut work.progressed) || work.tasks.blockers().next().is_none() {
            return false;
        }
        let tasks = &mut work.tasks;
        for (index, task) in tasks.all.iter_mut().enumerate() {
            if let Status::Blocked(_) = task.status {
                task.status = Status::Ready;
                tasks.late.push_back(index);
            }
        }
        if work.leaf.atom.is_some() && std::mem::take(&mut work.awaited) {
            let started = work.started;
            self.revise(w, started, None);
        }
        true
    }

    /// After a field changed that had been looked at: whether there is more to do now, or else
    /// which task has to run later.
    pub(super) fn verify_tasks(&mut self, w: usize) -> Result<bool, ExprId> {
        if !std::mem::take(&mut self.stack[w].revised) {
            return Ok(false);
        }
        for task in 0..self.stack[w].tasks.all.len() {
            let Task {
                job,
                conjunct,
                ref status,
                ..
            } = self.stack[w].tasks.all[task];
            let (Status::Done(basis), Some(expr)) = (status, conjunct.expr()) else {
                continue;
            };
            if *basis == Basis::Nothing {
                continue;
            }
            let now = self.on_behalf(w, |ev| ev.basis(w, job, conjunct)).ok();
            let stands = self.first_reading_stands(w, job, expr);
            match (&mut self.stack[w].tasks.all[task].status, now) {
                (Status::Done(then), Some(now)) if *then == now => {}
                (Status::Done(Basis::Target(then, taken)), Some(Basis::Target(target, count)))
                    if *then == target =>
                {
                    let taken = std::mem::replace(taken, count);
                    self.copy_from(w, conjunct, target, taken);
                    self.stack[w].revised = true;
                }
                (status, _) if stands => *status = Status::Done(Basis::Nothing),
                _ => return self.postpone(w, expr),
            }
        }
        Ok(true)
    }

    /// A comprehension that already ran last can only have been undone by its own body. If that
    /// body just constrains a judged document it adds no data, so what was read before it is right.
    fn first_reading_stands(&self, w: usize, job: Job, task: ExprId) -> bool {
        let (work, code) = (&self.stack[w], self.code());
        let Job::Comprehension(id) = job else {
            return false;
        };
        work.tasks.postponed.last() == Some(&task)
            && self.holds_members(work.vertex)
            && (code.labels[code.comprehensions[id].feeds].iter()).all(|label| label.is_regular())
    }

    fn basis(&mut self, w: usize, job: Job, conjunct: Conjunct) -> Eval<Basis> {
        Ok(match (job, conjunct.term) {
            (Job::Reference, Term::Expr(expr, env)) => {
                let target = self.resolve(expr, env)?;
                Basis::Target(target, self.vertices[target].conjuncts.len())
            }
            (Job::Comprehension(id), Term::Expr(_, env)) => {
                Basis::Labels(self.yields(id, env, self.stack[w].tolerance)?.keys)
            }
            (Job::DynamicField(_), Term::Expr(label, env)) => {
                Basis::Labels(vec![self.dynamic_label(label, env)?])
            }
            _ => Basis::Nothing,
        })
    }

    fn postpone(&mut self, w: usize, task: ExprId) -> Result<bool, ExprId> {
        let postponed = &self.stack[w].tasks.postponed;
        if postponed.last() != Some(&task) && postponed.len() < MAX_RESTARTS {
            return Err(task);
        }
        let message = "circular dependency: this declaration changes what it was computed from";
        let fault = self.fault_of(
            self.stack[w].vertex,
            Severity::Conflict,
            message,
            [task.into()],
        );
        self.stack[w].fail(fault);
        Ok(false)
    }
}
