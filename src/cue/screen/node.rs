//! A value under the screen: what the document gives it, and what the rule says of it.

use std::cell::Cell;

use super::calls::Check;
use super::chain::{Chain, Cursor};
use super::choices::Script;
use super::closedness::Group;
use super::{Fact, Faults, Stop, Sure, Walk, require};
use crate::ir::{ExprId, Label};
use crate::{Kind, Presence};

pub struct Node<'a> {
    /// For a temporary, the struct that its expression stands in.
    pub parent: Option<&'a Node<'a>>,
    pub key: Key<'a>,
    /// Its part of its parent's data.
    pub given: Option<Fact<'a>>,
    /// `given`, or data that a conjunct brought.
    pub data: Cell<Option<Fact<'a>>>,
    /// The node that has its value, if it is only another name for one.
    pub forward: Cell<Option<&'a Node<'a>>>,
    pub conjuncts: Chain<'a, Conjunct<'a>>,
    /// The last conjunct that has been taken in.
    pub taken: Cursor<'a, Conjunct<'a>>,
    /// Those that the rule declares or has looked for, whether or not they are there.
    pub fields: Chain<'a, Node<'a>>,
    pub field_count: Cell<u32>,
    pub elements: Cell<&'a [&'a Node<'a>]>,
    pub notes: Chain<'a, Note<'a>>,
    pub script: Cell<Option<&'a Script<'a>>>,
    pub presence: Cell<Presence>,
    pub state: Cell<State>,
    pub faults: Cell<Faults>,
    /// What it is or may yet be, while it has no data.
    pub shape: Cell<Shape>,
    pub kind: Cell<Kind>,
    marks: Cell<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    Field(&'a str),
    /// A hidden field or a definition.
    Special(Label),
    Index(usize),
    /// It is nobody's member.
    None,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// It has conjuncts to take in.
    Fresh,
    Working,
    Settled,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Open,
    /// A struct, unless one of its embeddings makes it something else.
    Braces,
    Struct,
    List {
        is_exact: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Mark {
    /// Nothing passes unless an audit of it does, so until then it may be read on trust.
    Audited,
    /// The evaluator has found it sound, for every document.
    Excused,
    /// It is an element of one of the document's own lists, which is audited whatever reads it.
    Entry,
    /// It lies in an entry, and was read before that entry's template reached it.
    ReadEarly,
    MayLack,
    /// It is a side that its change lacks.
    Lacked,
    /// It is a regular field of a document's struct, which lacks it.
    Absent,
    Declared,
    /// Something has relied on its being missing.
    Missed,
    /// Something has relied on its having no further conjuncts.
    Frozen,
    /// Something has relied on its being no more than its data.
    SeenWhole,
    /// The rule gives its data a hidden field or a default, at some depth.
    Extended,
    /// Its data came through a definition, and so closes it.
    ClosedByData,
    /// It is a list that a builtin made, and has elements in place of conjuncts.
    Computed,
    HasLiteral,
    /// The rule has declared fields of its data that `shortcuts` made no node for.
    Abridged,
    /// Its fields may be in another order than the evaluator's.
    Shuffled,
    HasChecks,
    HasLimit,
    /// Without being concrete, it may be in conflict, or have a default that was not worked out.
    Doubtful,
    /// It has a disjunction that was decided by trying its arms.
    Forked,
    /// It has met a disjunction that its script does not decide.
    Unscripted,
    /// It stands for a disjunction, whose other arms a copy would still have.
    Chosen,
}

/// What few nodes have to remember.
#[derive(Clone, Copy)]
pub enum Note<'a> {
    Literal {
        group: Option<&'a Group<'a>>,
        is_open: bool,
    },
    Pattern(Pattern<'a>),
    /// What a list says of its elements from this one on.
    Rest(Conjunct<'a>, usize),
    /// A constraint on a struct or a list as a whole.
    Check(Check<'a>),
    Collected(Fact<'a>),
}

#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    /// `None` admits every field.
    pub filter: Option<&'a Node<'a>>,
    pub value: Conjunct<'a>,
    pub binds: bool,
}

#[derive(Clone, Copy)]
pub struct Conjunct<'a> {
    pub term: Term<'a>,
    pub group: Option<&'a Group<'a>>,
    pub trail: Option<&'a Trail<'a>>,
    /// It stands directly in the struct literal that `group` is for.
    pub is_embedded: bool,
}

#[derive(Clone, Copy)]
pub enum Term<'a> {
    Expr(ExprId, &'a Env<'a>),
    Copy(&'a Node<'a>),
}

/// The references that a conjunct was reached through.
pub struct Trail<'a> {
    pub target: &'a Node<'a>,
    pub earlier: [Option<&'a Trail<'a>>; 2],
}

pub struct Env<'a> {
    pub parent: Option<&'a Env<'a>>,
    pub scope: &'a Node<'a>,
    /// What a `for` clause, a pattern or an alias binds.
    pub bound: Option<(Key<'a>, &'a Node<'a>)>,
    pub trail: Option<&'a Trail<'a>>,
    pub lets: Chain<'a, (ExprId, &'a Node<'a>)>,
}

impl<'a> Conjunct<'a> {
    pub fn new(term: Term<'a>) -> Conjunct<'a> {
        Conjunct {
            term,
            group: None,
            trail: None,
            is_embedded: false,
        }
    }

    /// A part of it.
    pub fn part(self, term: Term<'a>) -> Conjunct<'a> {
        Conjunct {
            term,
            is_embedded: false,
            ..self
        }
    }
}

impl<'a> Env<'a> {
    pub fn new(
        parent: Option<&'a Env<'a>>,
        scope: &'a Node<'a>,
        trail: Option<&'a Trail<'a>>,
    ) -> Env<'a> {
        Env {
            parent,
            scope,
            bound: None,
            trail,
            lets: Chain::default(),
        }
    }

    pub fn above(&'a self, up: u16) -> &'a Env<'a> {
        (0..up).fold(self, |env, _| env.parent.unwrap_or(env))
    }
}

impl<'a> Node<'a> {
    #[inline]
    pub fn new(parent: Option<&'a Node<'a>>, key: Key<'a>, given: Option<Fact<'a>>) -> Node<'a> {
        let inherited = parent.filter(|_| !matches!(key, Key::None));
        let marks = inherited.map_or(0, |parent| parent.marks.get() & 1 << Mark::Audited as u32);
        Node {
            parent,
            key,
            given,
            data: given.into(),
            forward: None.into(),
            conjuncts: Chain::default(),
            taken: None.into(),
            fields: Chain::default(),
            field_count: 0.into(),
            elements: Cell::new(&[]),
            notes: Chain::default(),
            script: None.into(),
            presence: Presence::Regular.into(),
            state: State::Fresh.into(),
            faults: Cell::default(),
            shape: Shape::Open.into(),
            kind: Kind::ANY.into(),
            marks: marks.into(),
        }
    }

    pub fn is(&self, mark: Mark) -> bool {
        self.marks.get() & 1 << mark as u32 != 0
    }

    pub fn mark(&self, mark: Mark) {
        self.marks.set(self.marks.get() | 1 << mark as u32);
    }

    pub fn fail(&self, stop: Stop) {
        self.faults.set(Faults(self.faults.get().0.max(Some(stop))));
    }

    /// Whether a regular field that it lacks would be absent from the document.
    pub fn is_document(&self) -> bool {
        matches!(self.data.get(), Some(Fact::Struct(_))) || self.is(Mark::Absent)
    }

    pub fn is_present(&self) -> bool {
        self.presence.get() == Presence::Regular && !self.is(Mark::Lacked)
    }

    /// The kind of a concrete value.
    pub fn concrete_kind(&self) -> Option<Kind> {
        match (self.data.get(), self.shape.get()) {
            (Some(Fact::Unknown(_)), _) | (None, Shape::Open) => None,
            (Some(data), _) => Some(data.kind()),
            (None, Shape::List { .. }) => Some(Kind::LIST),
            (None, Shape::Braces | Shape::Struct) => Some(Kind::STRUCT),
        }
    }

    /// Itself, and the values that it is a member of.
    pub fn wholes(&'a self) -> impl Iterator<Item = &'a Node<'a>> {
        std::iter::successors(Some(self), |node| {
            node.parent.filter(|_| node.key != Key::None)
        })
    }

    pub fn encloses(&self, inner: &'a Node<'a>) -> bool {
        std::iter::successors(Some(inner), |node| node.parent).any(|node| std::ptr::eq(node, self))
    }

    /// Notes that it has more in it than its data.
    pub fn extend(&'a self) -> Sure<()> {
        self.wholes().try_for_each(|whole| {
            whole.mark(Mark::Extended);
            let is_final = whole.is(Mark::SeenWhole) || whole.is(Mark::ClosedByData);
            require(!is_final, Stop::Unsure)
        })
    }
}

impl<'a> Walk<'a> {
    pub(super) fn node(
        &self,
        parent: Option<&'a Node<'a>>,
        key: Key<'a>,
        given: Option<Fact<'a>>,
    ) -> &'a Node<'a> {
        self.store.put(Node::new(parent, key, given))
    }

    /// A node that is nobody's member.
    pub(super) fn scratch(
        &self,
        within: Option<&'a Node<'a>>,
        given: Option<Fact<'a>>,
        conjunct: Conjunct<'a>,
    ) -> &'a Node<'a> {
        let node = self.node(within, Key::None, given);
        node.conjuncts.push(self.store, conjunct);
        node
    }

    pub(super) fn key(&self, label: Label) -> Key<'a> {
        match self.labels.name(label) {
            Some(name) if label.is_regular() => Key::Field(name),
            _ => Key::Special(label),
        }
    }

    pub(super) fn bind(&self, env: &'a Env<'a>, key: Key<'a>, value: &'a Node<'a>) -> &'a Env<'a> {
        self.store.put(Env {
            bound: Some((key, value)),
            ..Env::new(Some(env), env.scope, env.trail)
        })
    }
}
