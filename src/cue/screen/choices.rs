//! Disjunctions.
//!
//! On an atom, one arm that accepts it is enough. Otherwise each arm is tried in a node of its own,
//! with all the other conjuncts. On data, the arms may add nothing, so that it does not matter
//! which of them the evaluator would choose. Without data, a single default is the value.

use smallvec::SmallVec;

use super::node::{Conjunct, Env, Key, Mark, Node, Shape, State, Term};
use super::operators::Value;
use super::settle::{Constraint, Work};
use super::{Fact, Faults, Stop, Sure, Walk, require};
use crate::Kind;
use crate::ir::{Arm, Expr, ExprId, Run};

/// How many disjunctions of one node may have their arms tried.
const MAX_FORKS: usize = 4;

#[derive(Clone, Copy)]
pub enum Arms<'a> {
    Written(Run<Arm>, &'a Env<'a>),
    /// The argument of `or`.
    Computed(Value<'a>),
}

/// The arms that a trial is to take.
pub struct Script<'a> {
    disjunction: ExprId,
    arm: usize,
    earlier: Option<&'a Script<'a>>,
}

#[derive(Clone, Copy)]
struct Alternative<'a> {
    position: usize,
    term: Term<'a>,
    is_default: bool,
}

type Alternatives<'a> = SmallVec<[Alternative<'a>; 4]>;

fn steps<'a>(node: &Node<'a>) -> impl Iterator<Item = &'a Script<'a>> + use<'a> {
    std::iter::successors(node.script.get(), |script| script.earlier)
}

impl<'a> Walk<'a> {
    /// The arms that a value of these kinds could take.
    fn alternatives(&mut self, arms: Arms<'a>, kinds: Kind) -> Sure<Alternatives<'a>> {
        let code = self.code;
        let alternative = |(position, (term, is_default))| Alternative {
            position,
            term,
            is_default,
        };
        let mut all: Alternatives = match arms {
            Arms::Written(arms, env) => {
                let arms = code.arms[arms].iter();
                let arms = arms.map(|arm| (Term::Expr(arm.value, env), arm.is_default));
                arms.enumerate().map(alternative).collect()
            }
            Arms::Computed(list) => {
                let arms = self.elements(list)?.iter();
                let arms = arms.map(|&value| (Term::Copy(value), false));
                arms.enumerate().map(alternative).collect()
            }
        };
        require(!all.is_empty(), Stop::Missing)?;
        self.spend(all.len())?;
        all.retain(|arm| {
            let Term::Expr(id, _) = arm.term else {
                return true;
            };
            kinds.overlaps(match code.expr(id) {
                Expr::Constant(constant) => code.constants[constant].kind(),
                Expr::Type(kind) | Expr::Interpolation(kind, _) => kind,
                Expr::Struct(literal) if !literal.may_be_scalar => Kind::STRUCT,
                Expr::List { .. } => Kind::LIST,
                _ => Kind::ANY,
            })
        });
        Ok(all)
    }

    pub(super) fn take_choice(
        &mut self,
        work: &mut Work<'a>,
        conjunct: Conjunct<'a>,
        id: ExprId,
        arms: Arms<'a>,
    ) -> Sure<()> {
        let Some(step) = steps(work.node).find(|step| step.disjunction == id) else {
            work.node.mark(Mark::Unscripted);
            return self.constrain(work, conjunct, Constraint::Choice(id, arms));
        };
        // One that a loop repeats is a new choice each time.
        work.scripted += 1;
        require(work.scripted <= steps(work.node).count(), Stop::Unsure)?;
        let arms = self.alternatives(arms, Kind::ANY)?;
        let term = arms.get(step.arm).ok_or(Stop::Unsure)?.term;
        self.take(work, Conjunct { term, ..conjunct })
    }

    pub(super) fn choose(
        &mut self,
        work: &mut Work<'a>,
        conjunct: Conjunct<'a>,
        id: ExprId,
        arms: Arms<'a>,
    ) -> Sure<()> {
        match work.node.data.get() {
            Some(Fact::Unknown(_)) => return Err(Stop::Undecided),
            Some(atom) if atom.is_atom() => {
                return self.choose_atom(work.node, conjunct, arms, atom);
            }
            Some(data) => match self.alternatives(arms, data.kind())?[..] {
                [] => return Err(Stop::Conflict),
                [Alternative { term, .. }] => {
                    work.node.mark(Mark::Chosen);
                    return self.take(work, Conjunct { term, ..conjunct });
                }
                _ => {}
            },
            None => {}
        }
        work.fork.get_or_insert((id, arms));
        Ok(())
    }

    fn choose_atom(
        &mut self,
        node: &'a Node<'a>,
        conjunct: Conjunct<'a>,
        arms: Arms<'a>,
        atom: Fact<'a>,
    ) -> Sure<()> {
        node.mark(Mark::Chosen);
        if let (Arms::Computed(list), Fact::Text(text)) = (arms, atom)
            && let Ok(Fact::List(elements @ [_, ..])) = self.collect(list)
            && let Some(is_listed) = self.look_up(elements, text)?
        {
            return require(is_listed, Stop::Conflict);
        }
        let (mut is_accepted, mut faults) = (false, Faults(Some(Stop::Conflict)));
        for Alternative { term, .. } in self.alternatives(arms, atom.kind())? {
            is_accepted |= if let Term::Expr(id, _) = term
                && let Expr::Constant(constant) = self.code.expr(id)
            {
                atom.equals(self.store.borrow(&self.code.constants[constant]))
            } else {
                let trial = self.scratch(node.parent, Some(atom), conjunct.part(term));
                faults.note(self.settle(trial))?.is_some()
            };
        }
        match faults.0 {
            Some(Stop::Conflict | Stop::Missing) if is_accepted => Ok(()),
            _ => faults.result(),
        }
    }

    /// A fresh node with the same conjuncts.
    fn trial(&mut self, node: &'a Node<'a>, script: Option<&'a Script<'a>>) -> Sure<&'a Node<'a>> {
        let trial = self.node(node.parent, Key::None, node.given);
        for &conjunct in node.conjuncts.iter() {
            self.spend(1)?;
            trial.conjuncts.push(self.store, conjunct);
        }
        trial.script.set(script);
        trial.mark(Mark::Audited);
        if node.is(Mark::MayLack) {
            trial.mark(Mark::MayLack);
        }
        if node.wholes().any(|whole| whole.is(Mark::ClosedByData)) {
            trial.mark(Mark::ClosedByData);
        }
        Ok(trial)
    }

    fn try_on_data(&mut self, trial: &'a Node<'a>) -> Sure<()> {
        match self.audit(trial, true) {
            // What an arm would have added does not matter once it is ruled out.
            Err(Stop::Conflict) => Err(Stop::Conflict),
            Err(Stop::Undecided) => Err(Stop::Unsure),
            result => require(!trial.is(Mark::Extended), Stop::Unsure).and(result),
        }
    }

    /// Settles a node that has gained conjuncts since its arms were tried.
    pub(super) fn fork_again(&mut self, node: &'a Node<'a>) -> Sure<()> {
        let trial = self.trial(node, node.script.get())?;
        self.try_on_data(trial)
    }

    pub(super) fn fork(&mut self, node: &'a Node<'a>, id: ExprId, arms: Arms<'a>) -> Sure<()> {
        require(steps(node).count() < MAX_FORKS, Stop::Unsure)?;
        // A member that has been read already may be what an arm reads, and so depend on itself.
        let mut members = node
            .fields
            .iter()
            .chain(node.elements.get().iter().copied());
        require(
            members.all(|member| member.state.get() == State::Fresh),
            Stop::Unsure,
        )?;
        node.mark(Mark::Forked);
        let data = node.data.get();
        let kinds = match (data, node.shape.get()) {
            (Some(data), _) => data.kind(),
            (None, Shape::Braces) => return Err(Stop::Unsure),
            (None, _) => node.kind.get(),
        };
        let mut trials = SmallVec::<[_; 4]>::new();
        for arm in self.alternatives(arms, kinds).map_err(|_| Stop::Unsure)? {
            let script = self.store.put(Script {
                disjunction: id,
                arm: arm.position,
                earlier: node.script.get(),
            });
            trials.push((self.trial(node, Some(script))?, arm.is_default));
        }
        match data {
            Some(_) if node.is(Mark::Absent) => Err(Stop::Unsure),
            Some(data) => self.fork_on_data(node, data, &trials),
            None => self.find_default(node, &trials),
        }
    }

    fn fork_on_data(
        &mut self,
        node: &'a Node<'a>,
        data: Fact<'a>,
        trials: &[(&'a Node<'a>, bool)],
    ) -> Sure<()> {
        let bare = self.node(node.parent, Key::None, Some(data));
        node.forward.set(Some(bare));
        let (mut sound, mut defaults, mut faults) = (0, 0, Faults(Some(Stop::Conflict)));
        let is_struct = data.kind() == Kind::STRUCT;
        for &(trial, is_default) in trials {
            if faults.note(self.try_on_data(trial))?.is_some() {
                (sound, defaults) = (sound + 1, defaults + usize::from(is_default));
            }
            require(is_struct || !trial.is(Mark::Forked), Stop::Unsure)?;
        }
        // A default inside an arm of another disjunction may not count.
        let has_default = defaults == 1 && !node.is(Mark::Chosen);
        match sound {
            // The evaluator may take an arm that is only incomplete.
            0 => Err(match faults.0 {
                Some(Stop::Conflict) => Stop::Conflict,
                _ => Stop::Unsure,
            }),
            // Two lists that differ only in their constraints stay ambiguous.
            _ => require(is_struct || sound == 1 || has_default, Stop::Unsure),
        }
    }

    fn find_default(&mut self, node: &'a Node<'a>, trials: &[(&'a Node<'a>, bool)]) -> Sure<()> {
        let mut survivors = SmallVec::<[_; 4]>::new();
        for &(trial, is_default) in trials {
            match self.audit(trial, false) {
                Ok(()) => match self.value_of(trial)?.data.get() {
                    // An unknown may turn out to be any of the other arms, or none.
                    Some(Fact::Unknown(_)) => return Err(Stop::Unsure),
                    _ => survivors.push((trial, is_default, true)),
                },
                Err(Stop::Undecided) => survivors.push((trial, is_default, false)),
                Err(Stop::Unsure) => return Err(Stop::Unsure),
                Err(Stop::Conflict | Stop::Missing) => {}
            }
        }
        let mut defaults = survivors.iter().filter(|(_, is_default, _)| *is_default);
        let taken = match (defaults.next(), defaults.next(), &survivors[..]) {
            (Some(default), None, _) => Some(default),
            (None, _, [only]) => Some(only),
            _ => None,
        };
        let taken = taken.filter(|(trial, _, is_sound)| *is_sound && !trial.is(Mark::Unscripted));
        // With one arm left before any is tried, there is no choice and so no default.
        let has_default = taken.is_some_and(|(_, is_default, _)| *is_default) && trials.len() > 1;
        if node.is(Mark::Absent) {
            require(has_default, Stop::Unsure)?;
            node.extend()?;
        }
        match taken {
            Some((trial, ..)) => {
                trial.mark(Mark::Chosen);
                node.forward.set(Some(trial));
            }
            None => {
                let are_sound = survivors.iter().all(|(.., is_sound)| *is_sound);
                require(are_sound && !survivors.is_empty(), Stop::Unsure)?;
                let unresolved = self.node(node.parent, Key::None, None);
                unresolved.mark(Mark::Doubtful);
                unresolved.mark(Mark::Excused);
                node.forward.set(Some(unresolved));
            }
        }
        Ok(())
    }
}
