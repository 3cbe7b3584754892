//! The parts of a vertex's conjuncts that need evaluating, and the order in which they run.
//!
//! ```cue
//! if port > 0 {url: "…"}
//! if tls {port: 443}        // source order means nothing
//! ```
//!
//! Reading a field first runs the tasks that declare it with a static label. A task with computed
//! labels may still add to a field that was read. Then the tasks that ran are verified, and one
//! whose answer changed is postponed and the vertex starts again. If it was already last, it has
//! invalidated itself, which is an error: there is no looping to a fixpoint.
//!
//! The tasks in the bodies of one `for` share an `outer_loop`. A read in one of them does not run
//! the others, and what they change is revised once, after the last of them. Otherwise a loop that
//! constrains its own source would take quadratic time.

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
    kind: TaskKind,
    conjunct: Conjunct,
    status: TaskStatus,
    /// The index of the task of the outermost `for` whose body it is in.
    outer_loop: Option<usize>,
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
    /// For each label, the late tasks that declare it statically.
    by_label: FxHashMap<Label, VecDeque<usize>>,
    /// The late tasks that may declare any field.
    for_any_label: VecDeque<usize>,
    /// The expressions of tasks that must run after all others, in this order.
    postponed: Vec<ExprId>,
    /// The tasks of those expressions, each as its position in `postponed` and its index.
    postponed_tasks: Vec<(usize, usize)>,
    /// The innermost task that is running.
    running: Option<usize>,
    /// The `outer_loop` of the task that is running, or else of the one that ran last.
    outer_loop: Option<usize>,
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
            .filter_map(|task| match (task.kind, &task.status) {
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

    pub fn is_in_loop(&self) -> bool {
        self.running.is_some() && self.outer_loop.is_some()
    }

    /// Whether the next task is in the same loop as the one that ran last.
    pub fn continues_loop(&self) -> bool {
        self.is_in_same_loop(self.early.front().or(self.late.front()))
    }

    fn is_in_same_loop(&self, task: Option<&usize>) -> bool {
        self.outer_loop.is_some()
            && task.is_some_and(|&task| self.all[task].outer_loop == self.outer_loop)
    }

    /// The next task that may declare this field, unless it is in the same loop as the running
    /// task. Tasks with dynamic labels are tried only for a field that is not present.
    fn next_declaring(&mut self, label: Label, is_present: bool) -> Option<usize> {
        let has_runnable_task = |queue: &VecDeque<usize>| {
            !(queue.is_empty() || self.is_in_loop() && self.is_in_same_loop(queue.front()))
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
    pub(super) fn schedule(&mut self, frame: usize, kind: TaskKind, conjunct: Conjunct) {
        let is_early = self.is_early(frame, kind, conjunct);
        let timing = if is_early {
            TurnTiming::InOrder
        } else {
            TurnTiming::Late
        };
        let turn = self.stack[frame].arrivals.enqueue(timing);
        if let TaskKind::Comprehension(id) = kind {
            self.reserve_places(frame, id, turn);
        }
        let code = &self.program.code;
        let tasks = &mut self.stack[frame].tasks;
        let task = tasks.all.len();
        let outer_loop = tasks
            .running
            .and_then(|parent| match tasks.all[parent].kind {
                TaskKind::Comprehension(id) if code.comprehensions[id].loops => {
                    tasks.outer_loop.or(Some(parent))
                }
                _ => tasks.outer_loop,
            });
        tasks.all.push(Task {
            kind,
            conjunct,
            status: TaskStatus::Ready,
            outer_loop,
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
        let mut declares_any = !matches!(kind, TaskKind::Placeholder);
        if let TaskKind::Comprehension(id) = kind {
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
    fn is_early(&self, frame: usize, kind: TaskKind, conjunct: Conjunct) -> bool {
        let code = self.code();
        let is_key = |expr: &ExprId| match code.expr(*expr) {
            Expr::Reference { to, .. } => matches!(to, Target::Key),
            other => matches!(other, Expr::Constant(_)),
        };
        match (kind, conjunct.term) {
            (TaskKind::Reference, ConjunctTerm::Expr(expr, env)) => {
                let is_outside =
                    |up| self.envs[self.envs.above(env, up)].scope != self.stack[frame].vertex;
                match code.expr(code.path_start(expr)) {
                    Expr::Reference { up, .. } => is_outside(up) && !self.has_index(expr, frame),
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
    fn has_index(&self, mut expr: ExprId, frame: usize) -> bool {
        while let Expr::Select(base, _) = self.code().expr(expr) {
            expr = base;
        }
        self.stack[frame].has_literal() && matches!(self.code().expr(expr), Expr::Index(..))
    }

    pub(super) fn run_early_task(&mut self, frame: usize) -> bool {
        let next = self.stack[frame].tasks.early.pop_front();
        next.map(|task| self.run_task(frame, task)).is_some()
    }

    pub(super) fn run_late_task(&mut self, frame: usize) -> bool {
        let tasks = &mut self.stack[frame].tasks;
        let next = tasks.late.pop_front().or_else(|| tasks.next_postponed());
        next.map(|task| self.run_task(frame, task)).is_some()
    }

    /// Runs the tasks that may declare this field, as far as their code shows that.
    pub(super) fn run_tasks_for_field(&mut self, frame: usize, label: Label) {
        let vertex = self.stack[frame].vertex;
        loop {
            while self.take_conjuncts(frame) || self.run_early_task(frame) {}
            let field = self.vertices[vertex].arc(label);
            let is_present = field.is_some_and(|field| self.is_present(field));
            match self.stack[frame].tasks.next_declaring(label, is_present) {
                Some(task) => self.run_task(frame, task),
                None => return self.revise_stale(frame),
            }
        }
    }

    /// Whether a field that is read from outside its struct may yet come from a task that is
    /// running.
    pub(super) fn is_about_to_declare(&self, vertex: VertexId, label: Label) -> bool {
        let Some(work) = self.vertices[vertex]
            .frame_index()
            .map(|frame| &self.stack[frame])
        else {
            return false;
        };
        let code = self.code();
        let declares = |task: &Task| match task.kind {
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
    pub(super) fn run_tasks_for_value(&mut self, frame: usize) {
        loop {
            while self.take_conjuncts(frame) || self.run_early_task(frame) {}
            let work = &mut self.stack[frame];
            if work.leaf().atom.is_some() {
                return;
            }
            match work.tasks.late.pop_front() {
                Some(task) => self.run_task(frame, task),
                None => return self.revise_stale(frame),
            }
        }
    }

    fn run_task(&mut self, frame: usize, task: usize) {
        let Task {
            kind,
            conjunct,
            status: status @ TaskStatus::Ready,
            outer_loop,
            turn,
        } = &mut self.stack[frame].tasks.all[task]
        else {
            return;
        };
        *status = TaskStatus::Running;
        let (kind, conjunct, outer_loop, turn) = (*kind, *conjunct, *outer_loop, *turn);
        let tasks = &mut self.stack[frame].tasks;
        let outer = (
            tasks.running.replace(task),
            std::mem::replace(&mut tasks.outer_loop, outer_loop),
        );
        let result = self.on_behalf_of(frame, |ev| {
            ev.in_turn(frame, turn, |ev| ev.perform(frame, kind, conjunct))
        });
        let tasks = &mut self.stack[frame].tasks;
        tasks.running = outer.0;
        if tasks.running.is_some() {
            tasks.outer_loop = outer.1;
        }
        let status = match result {
            Ok(inputs) => TaskStatus::Done(inputs),
            Err(EvalStop::Fault(fault)) if !fault.is_fatal() => TaskStatus::Blocked(fault),
            Err(EvalStop::Fault(fault)) => {
                self.stack[frame].fail(fault);
                TaskStatus::Done(TaskInputs::Nothing)
            }
            Err(EvalStop::Unknown(unknown)) => {
                self.add_unknown(frame, conjunct, unknown);
                // The operation may fail once the value is known, so the verdict must be undecided.
                if self.judging.is_some() {
                    self.stack[frame].defer_constraint(conjunct.origin());
                }
                TaskStatus::Done(TaskInputs::Nothing)
            }
        };
        self.stack[frame].tasks.all[task].status = status;
    }

    /// Runs `body` with the focus on the vertex at `frame`, which need not be the innermost in
    /// progress. What `body` reads is added to that vertex's taint.
    pub(super) fn on_behalf_of<T>(&mut self, frame: usize, body: impl FnOnce(&mut Self) -> T) -> T {
        let vertex = self.stack[frame].vertex;
        let (result, taint) = self.focused(vertex, |ev| ev.tracked(|ev| descend(|| body(ev))));
        self.stack[frame].taint(taint);
        result
    }

    fn perform(&mut self, frame: usize, kind: TaskKind, conjunct: Conjunct) -> Eval<TaskInputs> {
        // An unknown has no fields for the task to read, so in a judgement the task is skipped.
        let reads_fields = matches!(kind, TaskKind::Comprehension(_) | TaskKind::DynamicField(_));
        if reads_fields && self.judging.is_some() && self.stack[frame].unknown().is_some() {
            return Ok(TaskInputs::Nothing);
        }
        match kind {
            TaskKind::Reference => return self.follow(frame, conjunct),
            TaskKind::Comprehension(id) => return self.run_comprehension(frame, id, conjunct),
            TaskKind::DynamicField(field) => return self.add_dynamic_field(frame, field, conjunct),
            TaskKind::Compute => self.compute(frame, conjunct)?,
            TaskKind::List => self.run_list(frame, conjunct)?,
            TaskKind::Placeholder => self.apply_placeholder(frame, conjunct)?,
        }
        Ok(TaskInputs::Nothing)
    }

    /// Queues the blocked tasks again if the vertex has gained something since, and says whether it
    /// did.
    pub(super) fn retry_blocked(&mut self, frame: usize) -> bool {
        let work = &mut self.stack[frame];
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
            self.revise(frame, started, None);
        }
        true
    }

    /// If a field changed after it was read, checks that the finished tasks would still do the
    /// same. `Ok` says whether there may be more to run, and `Err` names a task to postpone before
    /// starting again.
    pub(super) fn verify_tasks(&mut self, frame: usize) -> Result<bool, ExprId> {
        if !self.stack[frame].readers.take_needs_verifying() {
            return Ok(false);
        }
        for task in 0..self.stack[frame].tasks.all.len() {
            let Task {
                kind,
                conjunct,
                ref status,
                ..
            } = self.stack[frame].tasks.all[task];
            let (TaskStatus::Done(inputs), Some(expr)) = (status, conjunct.expr()) else {
                continue;
            };
            if *inputs == TaskInputs::Nothing {
                continue;
            }
            let now = self
                .on_behalf_of(frame, |ev| ev.task_inputs(frame, kind, conjunct))
                .ok();
            let keeps_result = self.keeps_first_result(frame, kind, expr);
            match (&mut self.stack[frame].tasks.all[task].status, now) {
                (TaskStatus::Done(then), Some(now)) if *then == now => {}
                (
                    TaskStatus::Done(TaskInputs::Target(then, taken)),
                    Some(TaskInputs::Target(target, count)),
                ) if *then == target => {
                    let taken = std::mem::replace(taken, count);
                    self.copy_from(frame, conjunct, target, taken);
                    self.stack[frame].readers.request_verifying();
                }
                (status, _) if keeps_result => *status = TaskStatus::Done(TaskInputs::Nothing),
                _ => return self.postpone(frame, expr),
            }
        }
        Ok(true)
    }

    /// Whether a comprehension keeps its result although its inputs have changed. One that already
    /// ran last can only have been changed by its own body. A body that just constrains a judged
    /// document adds no data, so the first result is right.
    fn keeps_first_result(&self, frame: usize, kind: TaskKind, task: ExprId) -> bool {
        let (work, code) = (&self.stack[frame], self.code());
        let TaskKind::Comprehension(id) = kind else {
            return false;
        };
        work.tasks.postponed.last() == Some(&task)
            && self.has_document_members(work.vertex)
            && (code.labels[code.comprehensions[id].static_labels].iter())
                .all(|label| label.is_regular())
    }

    /// Computes again what a task depends on, without applying its result.
    fn task_inputs(
        &mut self,
        frame: usize,
        kind: TaskKind,
        conjunct: Conjunct,
    ) -> Eval<TaskInputs> {
        Ok(match (kind, conjunct.term) {
            (TaskKind::Reference, ConjunctTerm::Expr(expr, env)) => {
                let target = self.resolve(expr, env)?;
                TaskInputs::Target(target, self.vertices[target].conjuncts.len())
            }
            (TaskKind::Comprehension(id), ConjunctTerm::Expr(_, env)) => {
                TaskInputs::Labels(self.yields(id, env, self.stack[frame].tolerance())?.keys)
            }
            (TaskKind::DynamicField(_), ConjunctTerm::Expr(label, env)) => {
                TaskInputs::Labels(vec![self.dynamic_label(label, env)?])
            }
            _ => TaskInputs::Nothing,
        })
    }

    fn postpone(&mut self, frame: usize, task: ExprId) -> Result<bool, ExprId> {
        let postponed = &self.stack[frame].tasks.postponed;
        if postponed.last() != Some(&task) && postponed.len() < MAX_RESTARTS {
            return Err(task);
        }
        let message = "circular dependency: this declaration changes what it was computed from";
        let fault = self.fault_of(
            self.stack[frame].vertex,
            Severity::Conflict,
            message,
            [task.into()],
        );
        self.stack[frame].fail(fault);
        Ok(false)
    }
}
