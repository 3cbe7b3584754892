//! JSON straight from the vertices that an audit has finished.
//!
//! This evaluates nothing, so all cores can share a large struct or list, and no data is made only
//! to be written and freed.

use crate::Presence;
use crate::encoding::json::Writer;
use crate::eval::Evaluator;
use crate::eval::limits::MAX_COLLECTED_BYTES;
use crate::eval::vertex::{Outcome, State, Vertex, VertexId};
use crate::ir::Label;
use crate::parallel::in_parallel;

/// How many members a core takes at a time.
const PIECE: usize = 256;

#[derive(Clone, Copy)]
struct Share {
    /// How long the writer's text may get. The shares add up to what the general path allows.
    bytes: usize,
    is_piece: bool,
}

impl Evaluator {
    pub(in crate::eval) fn finished_json(&self, vertex: VertexId) -> Option<String> {
        let mut writer = Writer::new(true);
        let share = Share {
            bytes: MAX_COLLECTED_BYTES,
            is_piece: false,
        };
        self.write(vertex, &mut writer, share)?;
        Some(writer.out)
    }

    fn finished(&self, vertex: VertexId) -> Option<&Vertex> {
        Some(&self.vertices[vertex])
            .filter(|own| own.state == State::Done && !own.traits.provisional)
    }

    fn write(&self, field: VertexId, writer: &mut Writer, share: Share) -> Option<()> {
        let mut vertex = field;
        if let Outcome::Choice(choice) = &self.finished(vertex)?.outcome {
            vertex = choice.taken()?;
        }
        let own = self
            .finished(vertex)
            .filter(|_| writer.out.len() <= share.bytes)?;
        let brackets = match &own.outcome {
            Outcome::Atom(atom, _) => {
                writer.value(atom);
                return (writer.out.len() <= share.bytes).then_some(());
            }
            Outcome::Struct => Writer::STRUCT,
            Outcome::List => Writer::LIST,
            _ => return None,
        };
        let is_unmet = |&(label, child): &(Label, VertexId)| {
            label.is_regular() && self.vertices[child].presence == Presence::Required
        };
        if own.extras().shape.is_some() || own.arcs().iter().any(is_unmet) {
            return None;
        }
        let members = self.in_output_order(field, |label, child| self.is_member(label, child));
        writer.enclose(brackets, |writer| {
            match share.is_piece || members.len() < 4 * PIECE {
                true => self.write_members(0, &members, writer, share),
                false => self.write_in_pieces(&members, writer, share),
            }
        })
    }

    fn write_members(
        &self,
        first: usize,
        members: &[(Label, VertexId)],
        writer: &mut Writer,
        share: Share,
    ) -> Option<()> {
        (first..)
            .zip(members)
            .try_for_each(|(index, &(label, member))| {
                writer.begin_member(index, self.program.labels.name(label).map(|name| &**name));
                self.write(member, writer, share)
            })
    }

    fn write_in_pieces(
        &self,
        members: &[(Label, VertexId)],
        writer: &mut Writer,
        whole: Share,
    ) -> Option<()> {
        let pieces = Vec::from_iter(members.chunks(PIECE));
        let share = Share {
            bytes: whole.bytes.checked_sub(writer.out.len())? / pieces.len(),
            is_piece: true,
        };
        let texts = in_parallel(pieces.len(), false, |number, (): &mut ()| {
            let mut sequel = writer.sequel();
            self.write_members(number * PIECE, pieces[number], &mut sequel, share)?;
            Some(sequel.out)
        });
        for text in texts {
            writer.out.push_str(&text?);
        }
        Some(())
    }
}
