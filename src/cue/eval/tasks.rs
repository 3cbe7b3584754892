//! The parts of a vertex's conjuncts that need evaluating, and the order in which they run.
//!
//! ```cue
//! if port > 0 {url: "…"}
//! if tls {port: 443}        // source order means nothing
//! ```
//!
//! Reading a field first runs the tasks that spell out its label. A task with computed labels may
//! still add to a field that was read. Then the tasks that ran are verified, and one whose answer
//! changed is postponed and the vertex starts again. If it was already last, it has invalidated
//! itself, which is an error: there is no looping to a fixpoint.
//!
//! The tasks in the bodies of one `for` are a *family*. They do not run one another, and what they
//! change is revised once after them all, or a loop that refines its own source would be quadratic.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::fault::{Eval, EvalStop, Fault, Severity};
use super::order::{Turn, TurnTiming};
use super::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::ir::{Comprehension, Expr, ExprId, Field, Id, Label, Target};
use crate::syntax::descend;

/// How many times one vertex may start again.
const MAX_RESTARTS: usize = 32;

#[derive(Clone, Copy)]
pub enum TaskKind {
    /// Copies the conjuncts of a reference's target.
    Reference,
    /// Evaluates an operator, a bound or a call.
    Compute,
    /// A list literal that has comprehensions.
    List,
    /// The conjunct's term is the body.
    Comprehension(Id<Comprehension>),
    /// The conjunct's term is the label.
    DynamicField(Field),
    Placeholder,
}

/// What a finished task depended on. It is computed again and compared to verify the task.
#[derive(PartialEq)]
pub enum TaskInputs {
    Nothing,
    /// The target of a reference, and how many conjuncts it had.
    Target(VertexId, usize),
    /// A computed label, or the keys of everything that a comprehension yielded.
    Labels(Vec<Label>),
}

enum TaskStatus {
    Ready,
    Running,
    Done(TaskInputs),
    /// It failed with a fault that is not fatal, and is tried again once the vertex gains
    /// something.
    Blocked(Arc<Fault>),
}

struct Task {
    job: TaskKind,
    conjunct: Conjunct,
    status: TaskStatus,
    /// The index of the task of the outermost `for` whose body it is in.
    family: Option<usize>,
    turn: Turn,
}

/// The tasks of one vertex in progress. The queues hold indexes into `all`.
#[derive(Default)]
pub struct Tasks {
    all: Vec<Task>,
    /// The tasks that cannot read the vertex's own fields, and so run first.
    early: VecDeque<usize>,
    /// The tasks that may read its fields.
    late: VecDeque<usize>,
    /// For each label, the late tasks that spell it out.
    by_label: FxHashMap<Label, VecDeque<usize>>,
    /// The late tasks that may declare any field.
    for_any_label: VecDeque<usize>,
    /// The expressions of tasks that must run after all others, in this order.
    postponed: Vec<ExprId>,
    /// The tasks of those expressions, each as its position in `postponed` and its index.
    postponed_tasks: Vec<(usize, usize)>,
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

    /// The faults of the blocked tasks.
    pub fn blockers(&self) -> impl Iterator<Item = &Arc<Fault>> {
        self.all.iter().filter_map(|task| match &task.status {
            TaskStatus::Blocked(fault) => Some(fault),
            _ => None,
        })
    }

    pub fn incomplete_comprehensions(&self) -> impl Iterator<Item = Conjunct> {
        self.all
            .iter()
            .filter_map(|task| match (task.job, &task.status) {
                (TaskKind::Comprehension(_), TaskStatus::Blocked(fault)) => {
                    (fault.severity == Severity::Incomplete).then_some(task.conjunct)
                }
                _ => None,
            })
    }

    pub fn unfinished(&self) -> impl Iterator<Item = Conjunct> {
        let unfinished =
            (self.all.iter()).filter(|task| !matches!(task.status, TaskStatus::Done(_)));
        unfinished.map(|task| task.conjunct)
    }

    pub fn is_in_family(&self) -> bool {
        self.running.is_some() && self.family.is_some()
    }

    /// Whether the next task belongs to the same family as the one that ran last.
    pub fn continues_family(&self) -> bool {
        self.is_sibling(self.early.front().or(self.late.front()))
    }

    fn is_sibling(&self, task: Option<&usize>) -> bool {
        self.family.is_some() && task.is_some_and(|&task| self.all[task].family == self.family)
    }

    /// The next task that may declare this field, unless it is of the running task's family. Tasks
    /// with computed labels are tried only for a field that is not present.
    fn next_declaring(&mut self, label: Label, is_present: bool) -> Option<usize> {
        let has_runnable_task = |queue: &VecDeque<usize>| {
            !(queue.is_empty() || self.is_in_family() && self.is_sibling(queue.front()))
        };
        if self.by_label.get(&label).is_some_and(has_runnable_task) {
            return self.by_label.get_mut(&label)?.pop_front();
        }
        (!is_present && has_runnable_task(&self.for_any_label))
            .then(|| self.for_any_label.pop_front())?
    }

    fn next_postponed(&mut self) -> Option<usize> {
        self.postponed_tasks.sort_by(|a, b| b.cmp(a));
        self.postponed_tasks.pop().map(|(_, task)| task)
    }
}

impl Evaluator {
    /// Queues a task for a conjunct as postponed, early or late.
    pub(super) fn schedule(&mut self, w: usize, job: TaskKind, conjunct: Conjunct) {
        let is_early = self.is_early(w, job, conjunct);
        let timing = if is_early {
            TurnTiming::InOrder
        } else {
            TurnTiming::Late
        };
        let turn = self.stack[w].arrivals.enqueue(timing);
        if let TaskKind::Comprehension(id) = job {
            self.reserve_places(w, id, turn);
        }
        let code = &self.program.code;
        let tasks = &mut self.stack[w].tasks;
        let task = tasks.all.len();
        let family = tasks
            .running
            .and_then(|parent| match tasks.all[parent].job {
                TaskKind::Comprehension(id) if code.comprehensions[id].loops => {
                    tasks.family.or(Some(parent))
                }
                _ => tasks.family,
            });
        tasks.all.push(Task {
            job,
            conjunct,
            status: TaskStatus::Ready,
            family,
            turn,
        });
        let rank = (tasks.postponed.iter()).rposition(|&expr| Some(expr) == conjunct.expr());
        if let Some(rank) = rank {
            return tasks.postponed_tasks.push((rank, task));
        }
        if is_early {
            return tasks.early.push_back(task);
        }
        tasks.late.push_back(task);
        let mut declares_any = !matches!(job, TaskKind::Placeholder);
        if let TaskKind::Comprehension(id) = job {
            let comprehension = code.comprehensions[id];
            declares_any = comprehension.has_dynamic_labels;
            for &label in &code.labels[comprehension.static_labels] {
                tasks.by_label.entry(label).or_default().push_back(task);
            }
        }
        if declares_any {
            tasks.for_any_label.push_back(task);
        }
    }

    /// Whether a task can run before the vertex has all its fields, because it reads none of them.
    fn is_early(&self, w: usize, job: TaskKind, conjunct: Conjunct) -> bool {
        let code = self.code();
        let is_key = |expr: &ExprId| match code.expr(*expr) {
            Expr::Reference { to, .. } => matches!(to, Target::Key),
            other => matches!(other, Expr::Constant(_)),
        };
        match (job, conjunct.term) {
            (TaskKind::Reference, ConjunctTerm::Expr(expr, env)) => {
                let is_outside =
                    |up| self.envs[self.envs.above(env, up)].scope != self.stack[w].vertex;
                match code.expr(code.path_start(expr)) {
                    Expr::Reference { up, .. } => is_outside(up) && !self.has_index(expr, w),
                    other => matches!(other, Expr::Package(_)) || is_outside(0),
                }
            }
            (TaskKind::Reference, _) => true,
            (TaskKind::DynamicField(_), ConjunctTerm::Expr(label, _)) => match code.expr(label) {
                Expr::Interpolation(_, parts) => code.operands[parts].iter().all(is_key),
                _ => is_key(&label),
            },
            _ => false,
        }
    }

    /// Whether a reference has an index and is unified with a struct literal. In an embedding, such
    /// an index may read the fields of the struct that embeds it.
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

    /// Runs the tasks that may declare this field, as far as their code shows that.
    pub(super) fn run_tasks_for_field(&mut self, w: usize, label: Label) {
        let vertex = self.stack[w].vertex;
        loop {
            while self.take_conjuncts(w) || self.run_early_task(w) {}
            let field = self.vertices[vertex].arc(label);
            let is_present = field.is_some_and(|field| self.is_present(field));
            match self.stack[w].tasks.next_declaring(label, is_present) {
                Some(task) => self.run_task(w, task),
                None => return self.revise_stale(w),
            }
        }
    }

    /// Whether a field that is read from outside its struct may yet come from a task that is
    /// running.
    pub(super) fn is_about_to_declare(&self, vertex: VertexId, label: Label) -> bool {
        let Some(work) = self.vertices[vertex].work_index().map(|w| &self.stack[w]) else {
            return false;
        };
        let code = self.code();
        let declares = |task: &Task| match task.job {
            TaskKind::Comprehension(id) => {
                code.labels[code.comprehensions[id].static_labels].contains(&label)
            }
            _ => !work.has_literal(),
        };
        let mut running = work
            .tasks
            .all
            .iter()
            .filter(|task| matches!(task.status, TaskStatus::Running));
        !self.vertices.encloses(vertex, self.focus()) && running.any(declares)
    }

    /// Runs the early and late tasks for a reader of the whole value. It stops once there is an
    /// atom.
    pub(super) fn run_tasks_for_value(&mut self, w: usize) {
        loop {
            while self.take_conjuncts(w) || self.run_early_task(w) {}
            let work = &mut self.stack[w];
            if work.leaf().atom.is_some() {
                return;
            }
            match work.tasks.late.pop_front() {
                Some(task) => self.run_task(w, task),
                None => return self.revise_stale(w),
            }
        }
    }

    fn run_task(&mut self, w: usize, task: usize) {
        let Task {
            job,
            conjunct,
            status: status @ TaskStatus::Ready,
            family,
            turn,
        } = &mut self.stack[w].tasks.all[task]
        else {
            return;
        };
        *status = TaskStatus::Running;
        let (job, conjunct, family, turn) = (*job, *conjunct, *family, *turn);
        let tasks = &mut self.stack[w].tasks;
        let outer = (
            tasks.running.replace(task),
            std::mem::replace(&mut tasks.family, family),
        );
        let result = self.on_behalf_of(w, |ev| {
            ev.in_turn(w, turn, |ev| ev.perform(w, job, conjunct))
        });
        let tasks = &mut self.stack[w].tasks;
        tasks.running = outer.0;
        if tasks.running.is_some() {
            tasks.family = outer.1;
        }
        let status = match result {
            Ok(basis) => TaskStatus::Done(basis),
            Err(EvalStop::Fault(fault)) if !fault.is_fatal() => TaskStatus::Blocked(fault),
            Err(EvalStop::Fault(fault)) => {
                self.stack[w].fail(fault);
                TaskStatus::Done(TaskInputs::Nothing)
            }
            Err(EvalStop::Unknown(unknown)) => {
                self.add_unknown(w, conjunct, unknown);
                // The operation may fail once the value is known, which a verdict must allow for.
                if self.judging.is_some() {
                    self.stack[w].defer_constraint(conjunct.origin());
                }
                TaskStatus::Done(TaskInputs::Nothing)
            }
        };
        self.stack[w].tasks.all[task].status = status;
    }

    /// Runs `body` with the focus on the vertex at `w`, which need not be the innermost in
    /// progress. What `body` reads is added to that vertex's taint.
    pub(super) fn on_behalf_of<T>(&mut self, w: usize, body: impl FnOnce(&mut Self) -> T) -> T {
        let vertex = self.stack[w].vertex;
        let (result, taint) = self.focused(vertex, |ev| ev.tracked(|ev| descend(|| body(ev))));
        self.stack[w].taint(taint);
        result
    }

    fn perform(&mut self, w: usize, job: TaskKind, conjunct: Conjunct) -> Eval<TaskInputs> {
        // The fields of an unknown are not there to be read.
        let reads_fields = matches!(job, TaskKind::Comprehension(_) | TaskKind::DynamicField(_));
        if reads_fields && self.judging.is_some() && self.stack[w].unknown().is_some() {
            return Ok(TaskInputs::Nothing);
        }
        match job {
            TaskKind::Reference => return self.follow(w, conjunct),
            TaskKind::Comprehension(id) => return self.run_comprehension(w, id, conjunct),
            TaskKind::DynamicField(field) => return self.add_dynamic_field(w, field, conjunct),
            TaskKind::Compute => self.compute(w, conjunct)?,
            TaskKind::List => self.run_list(w, conjunct)?,
            TaskKind::Placeholder => self.apply_placeholder(w, conjunct)?,
        }
        Ok(TaskInputs::Nothing)
    }

    /// Queues the blocked tasks again if the vertex has gained something since, and says whether it
    /// did.
    pub(super) fn retry_blocked(&mut self, w: usize) -> bool {
        let work = &mut self.stack[w];
        if !work.take_progress() || work.tasks.blockers().next().is_none() {
            return false;
        }
        let tasks = &mut work.tasks;
        for (index, task) in tasks.all.iter_mut().enumerate() {
            if let TaskStatus::Blocked(_) = task.status {
                task.status = TaskStatus::Ready;
                tasks.late.push_back(index);
            }
        }
        if work.leaf().atom.is_some() && work.readers.take_awaited() {
            let started = work.started;
            self.revise(w, started, None);
        }
        true
    }

    /// If a field changed after it was read, checks that the finished tasks would still do the
    /// same. `Ok` says whether there may be more to run, and `Err` names a task to postpone before
    /// starting again.
    pub(super) fn verify_tasks(&mut self, w: usize) -> Result<bool, ExprId> {
        if !self.stack[w].readers.take_needs_verifying() {
            return Ok(false);
        }
        for task in 0..self.stack[w].tasks.all.len() {
            let Task {
                job,
                conjunct,
                ref status,
                ..
            } = self.stack[w].tasks.all[task];
            let (TaskStatus::Done(basis), Some(expr)) = (status, conjunct.expr()) else {
                continue;
            };
            if *basis == TaskInputs::Nothing {
                continue;
            }
            let now = self
                .on_behalf_of(w, |ev| ev.task_inputs(w, job, conjunct))
                .ok();
            let stands = self.keeps_first_result(w, job, expr);
            match (&mut self.stack[w].tasks.all[task].status, now) {
                (TaskStatus::Done(then), Some(now)) if *then == now => {}
                (
                    TaskStatus::Done(TaskInputs::Target(then, taken)),
                    Some(TaskInputs::Target(target, count)),
                ) if *then == target => {
                    let taken = std::mem::replace(taken, count);
                    self.copy_from(w, conjunct, target, taken);
                    self.stack[w].readers.request_verifying();
                }
                (status, _) if stands => *status = TaskStatus::Done(TaskInputs::Nothing),
                _ => return self.postpone(w, expr),
            }
        }
        Ok(true)
    }

    /// Whether a comprehension keeps its result although its inputs have changed. One that already
    /// ran last can only have been changed by its own body. A body that just constrains a judged
    /// document adds no data, so the first result is right.
    fn keeps_first_result(&self, w: usize, job: TaskKind, task: ExprId) -> bool {
        let (work, code) = (&self.stack[w], self.code());
        let TaskKind::Comprehension(id) = job else {
            return false;
        };
        work.tasks.postponed.last() == Some(&task)
            && self.has_document_members(work.vertex)
            && (code.labels[code.comprehensions[id].static_labels].iter())
                .all(|label| label.is_regular())
    }

    /// Computes again what a task depends on, without applying its result.
    fn task_inputs(&mut self, w: usize, job: TaskKind, conjunct: Conjunct) -> Eval<TaskInputs> {
        Ok(match (job, conjunct.term) {
            (TaskKind::Reference, ConjunctTerm::Expr(expr, env)) => {
                let target = self.resolve(expr, env)?;
                TaskInputs::Target(target, self.vertices[target].conjuncts.len())
            }
            (TaskKind::Comprehension(id), ConjunctTerm::Expr(_, env)) => {
                TaskInputs::Labels(self.yields(id, env, self.stack[w].tolerance())?.keys)
            }
            (TaskKind::DynamicField(_), ConjunctTerm::Expr(label, env)) => {
                TaskInputs::Labels(vec![self.dynamic_label(label, env)?])
            }
            _ => TaskInputs::Nothing,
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
