//! Writes JSON straight from the vertices that an audit has finished.
//!
//! This evaluates nothing, so all cores can share a large struct or list, and no data is made only
//! to be written and freed.

use crate::Presence;
use crate::encoding::json::Writer;
use crate::eval::Evaluator;
use crate::eval::limits::MAX_COLLECTED_BYTES;
use crate::eval::vertex::{Vertex, VertexId, VertexOutcome, VertexState};
use crate::ir::Label;
use crate::parallel::in_parallel;

/// How many members a core takes at a time.
const CHUNK_SIZE: usize = 256;

#[derive(Clone, Copy)]
struct OutputBudget {
    /// How long the writer's text may get. The budgets of all chunks add up to the limit of the
    /// general path.
    bytes: usize,
    /// It is for one chunk of a parallel write, which is not split again.
    is_chunk: bool,
}

impl Evaluator {
    /// The JSON of a value, or `None` if it is not finished and concrete, or is too large.
    pub(in crate::eval) fn finished_json(&self, vertex: VertexId) -> Option<String> {
        let mut writer = Writer::new(true);
        let budget = OutputBudget {
            bytes: MAX_COLLECTED_BYTES,
            is_chunk: false,
        };
        self.write(vertex, &mut writer, budget)?;
        Some(writer.out)
    }

    fn finished(&self, vertex: VertexId) -> Option<&Vertex> {
        Some(&self.vertices[vertex])
            .filter(|own| own.state == VertexState::Done && !own.flags.provisional)
    }

    fn write(&self, field: VertexId, writer: &mut Writer, budget: OutputBudget) -> Option<()> {
        let mut vertex = field;
        if let VertexOutcome::Choice(choice) = &self.finished(vertex)?.outcome {
            vertex = choice.taken()?;
        }
        let own = self
            .finished(vertex)
            .filter(|_| writer.out.len() <= budget.bytes)?;
        let brackets = match &own.outcome {
            VertexOutcome::Atom(atom, _) => {
                writer.value(atom);
                return (writer.out.len() <= budget.bytes).then_some(());
            }
            VertexOutcome::Struct => Writer::STRUCT,
            VertexOutcome::List => Writer::LIST,
            _ => return None,
        };
        let is_unmet = |&(label, child): &(Label, VertexId)| {
            label.is_regular() && self.vertices[child].presence == Presence::Required
        };
        if own.extras().unknown_shape.is_some() || own.arcs().iter().any(is_unmet) {
            return None;
        }
        let members = self.in_output_order(field, |label, child| self.is_member(label, child));
        writer.enclose(brackets, |writer| {
            match budget.is_chunk || members.len() < 4 * CHUNK_SIZE {
                true => self.write_members(0, &members, writer, budget),
                false => self.write_in_chunks(&members, writer, budget),
            }
        })
    }

    fn write_members(
        &self,
        first: usize,
        members: &[(Label, VertexId)],
        writer: &mut Writer,
        budget: OutputBudget,
    ) -> Option<()> {
        (first..)
            .zip(members)
            .try_for_each(|(index, &(label, member))| {
                writer.begin_member(index, self.program.labels.name(label).map(|name| &**name));
                self.write(member, writer, budget)
            })
    }

    fn write_in_chunks(
        &self,
        members: &[(Label, VertexId)],
        writer: &mut Writer,
        whole: OutputBudget,
    ) -> Option<()> {
        let pieces = Vec::from_iter(members.chunks(CHUNK_SIZE));
        let budget = OutputBudget {
            bytes: whole.bytes.checked_sub(writer.out.len())? / pieces.len(),
            is_chunk: true,
        };
        let texts = in_parallel(pieces.len(), false, |number, (): &mut ()| {
            let mut chunk_writer = writer.continuation();
            self.write_members(
                number * CHUNK_SIZE,
                pieces[number],
                &mut chunk_writer,
                budget,
            )?;
            Some(chunk_writer.out)
        });
        let texts: Vec<String> = texts.into_iter().collect::<Option<_>>()?;
        // Reserving twice the size keeps later writes from reallocating the text. Unused capacity
        // takes no physical memory.
        (writer.out).reserve(2 * texts.iter().map(String::len).sum::<usize>());
        writer.out.extend(texts);
        Some(())
    }
}
