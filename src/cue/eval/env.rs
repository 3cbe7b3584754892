//! Lexical scopes. An environment never changes once it is made, so every copy of a conjunct can
//! share it.

use std::ops::Index;

use super::Evaluator;
use super::cycle::Trail;
use super::vertex::{Conjunct, VertexId};
use crate::ir::{Arena, Id, Label};

pub type EnvId = Id<Env>;

/// One level of lexical scope. A compiled reference says how many levels up its target is.
#[derive(Clone, Copy)]
pub struct Env {
    pub parent: Option<EnvId>,
    /// The vertex that the nearest struct literal is being evaluated for.
    pub scope: VertexId,
    /// The value that a `for`, a pattern or an alias binds at this level.
    pub value: VertexId,
    /// The label that is bound with `value`, or `Label::NONE`.
    pub key: Label,
    /// The key and the value come from something sensitive.
    pub secret: bool,
    /// The trail of the struct literal's conjunct. Temporaries in this environment inherit it, and
    /// `cyclic` too.
    pub trail: Trail,
    pub cyclic: bool,
}

#[derive(Default)]
pub struct Envs(Arena<Env>);

impl Env {
    fn outermost(scope: VertexId) -> Env {
        Env {
            parent: None,
            scope,
            value: scope,
            key: Label::NONE,
            secret: false,
            trail: None,
            cyclic: false,
        }
    }
}

impl Envs {
    /// The environment of the package whose value is `root`.
    pub fn open_package(&mut self, root: VertexId) -> EnvId {
        self.0.push(Env::outermost(root))
    }

    /// The environment of a struct literal that is written in `outer`, and gives its fields to
    /// `scope`.
    pub fn open_literal(&mut self, outer: EnvId, scope: VertexId, literal: Conjunct) -> EnvId {
        self.0.push(Env {
            parent: Some(outer),
            trail: literal.trail,
            cyclic: literal.cyclic,
            ..Env::outermost(scope)
        })
    }

    /// An environment within `outer` that binds a value and a key.
    pub fn bind(&mut self, outer: EnvId, value: VertexId, key: Label, secret: bool) -> EnvId {
        self.0.push(Env {
            parent: Some(outer),
            value,
            key,
            secret,
            ..self[outer]
        })
    }

    pub fn above(&self, env: EnvId, up: u16) -> EnvId {
        (0..up).fold(env, |env, _| self[env].parent.unwrap_or(env))
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

impl Index<EnvId> for Envs {
    type Output = Env;

    fn index(&self, env: EnvId) -> &Env {
        &self.0[env]
    }
}

impl Evaluator {
    /// As [`Envs::bind`], where only the value's own label can make the binding secret.
    pub(super) fn bind(&mut self, outer: EnvId, value: VertexId, key: Label) -> EnvId {
        let is_secret = self.vertices[value].flags.secret_label;
        self.envs.bind(outer, value, key, is_secret)
    }
}
