//! The host's values that are kept beside data, finished vertices and vertices in progress.

use rustc_hash::FxHashMap;

use crate::eval::flow::InputLink;
use crate::eval::taint::Taint;
use crate::eval::vertex::{ConjunctTerm, VertexId};
use crate::ir::Id;
use crate::{Data, HostValue, OriginId};

#[derive(Default)]
pub struct Annotations {
    of_data: FxHashMap<Id<Data>, HostValue>,
    of_vertex: FxHashMap<VertexId, HostValue>,
    /// A cache of the structs and lists that have been lifted whole, each with what that read.
    lifted: FxHashMap<VertexId, (HostValue, Taint)>,
    /// The input that each `OriginId` stands for.
    origins: Vec<Id<InputLink>>,
}

/// The host values that a vertex in progress has been given.
#[derive(Default)]
pub struct HostValueState {
    /// How many *shapes* have been added to the vertex. A shape is a struct, a list or an unknown.
    shapes: u32,
    /// The last annotation, and how many of the shapes came with it.
    annotation: Option<(HostValue, u32)>,
    /// The annotation of the data that is being added right now.
    adding: Option<HostValue>,
    /// The adapter call that was run ahead of the other conjuncts (see `unset`).
    adapter: Option<ConjunctTerm>,
}

impl Annotations {
    pub fn forget(&mut self, vertex: VertexId) {
        if !self.of_vertex.is_empty() {
            self.of_vertex.remove(&vertex);
        }
        self.forget_lifted(vertex);
    }

    pub fn forget_lifted(&mut self, vertex: VertexId) {
        if !self.lifted.is_empty() {
            self.lifted.remove(&vertex);
        }
    }

    pub fn forget_all_lifted(&mut self) {
        if !self.lifted.is_empty() {
            self.lifted = FxHashMap::default();
        }
    }

    pub fn of_term(&self, term: ConjunctTerm) -> Option<&HostValue> {
        match term {
            ConjunctTerm::Data(id) if !self.of_data.is_empty() => self.of_data.get(&id),
            _ => None,
        }
    }

    pub(super) fn annotate_data(&mut self, data: Id<Data>, value: HostValue) {
        self.of_data.insert(data, value);
    }

    pub(super) fn of_vertex(&self, vertex: VertexId) -> Option<&HostValue> {
        self.of_vertex.get(&vertex)
    }

    pub(super) fn annotate_vertex(&mut self, vertex: VertexId, value: HostValue) {
        self.of_vertex.insert(vertex, value);
    }

    pub(super) fn lifted(&self, vertex: VertexId) -> Option<(HostValue, Taint)> {
        self.lifted.get(&vertex).cloned()
    }

    pub(super) fn remember_lifted(&mut self, vertex: VertexId, value: HostValue, reads: Taint) {
        self.lifted.insert(vertex, (value, reads));
    }

    pub(super) fn add_origin(&mut self, input: Id<InputLink>) -> OriginId {
        self.origins.push(input);
        (self.origins.len() - 1) as OriginId
    }

    pub(super) fn origin(&self, origin: OriginId) -> Option<Id<InputLink>> {
        self.origins.get(origin as usize).copied()
    }

    pub(super) fn link(&self, value: &HostValue) -> Option<Id<InputLink>> {
        self.origin(value.origin()?)
    }
}

impl HostValueState {
    /// Notes that the vertex has been given a struct, a list or an unknown.
    pub fn add_shape(&mut self) {
        self.shapes += 1;
    }

    /// Annotates the vertex with a value that accounts for this many of its shapes.
    pub(super) fn annotate(&mut self, value: HostValue, shapes: u32) {
        self.annotation = Some((value, shapes));
    }

    /// To be called before the data of `value` is added. `end_adding` takes the result.
    pub(super) fn begin_adding(&mut self, value: HostValue) -> u32 {
        self.adding = Some(value);
        self.shapes
    }

    /// Takes the host value whose data is being added. Only the first caller gets it, which is the
    /// code that adds that data's own members.
    pub(super) fn take_adding(&mut self) -> Option<HostValue> {
        self.adding.take()
    }

    pub(super) fn end_adding(&mut self, value: HostValue, shapes_before: u32) {
        self.adding = None;
        self.annotate(value, self.shapes - shapes_before);
    }

    /// Takes the last annotation, unless the vertex also has a shape that came from elsewhere.
    pub(super) fn take_annotation(&mut self) -> Option<HostValue> {
        let (value, shapes) = self.annotation.take()?;
        (shapes == self.shapes).then_some(value)
    }

    pub(super) fn adapt(&mut self, adapter: ConjunctTerm) {
        self.adapter = Some(adapter);
    }

    pub(super) fn is_adapter(&self, term: ConjunctTerm) -> bool {
        self.adapter == Some(term)
    }
}
