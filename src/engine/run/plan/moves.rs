//! Resolves `$from`, `$moved` and the moves that HCL implies into a new address for each record.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::engine::root::{Move, NodeKind};
use crate::engine::run::{Result, RunError, Runner};
use crate::model::{Address, Mode};
use crate::state::{Record, Snapshot};

/// Why a `$from` cannot be followed.
#[derive(Debug, thiserror::Error)]
pub enum MoveError {
    #[error("{from} is moved to {other} too")]
    TwoDestinations { from: Address, other: Address },
    #[error("both {other} and {from} would move to {to}")]
    TwoOrigins {
        other: Address,
        from: Address,
        to: Address,
    },
    #[error(
        "both addresses exist in state. If the move was made already, remove its $from. \
         If the other record is to move away, move it in an apply of its own first"
    )]
    DestinationRecorded,
    #[error(
        "the record {from} would move to {to}, but no resource is declared there; \
         to destroy it, remove it in an apply before or after the move"
    )]
    DestinationUndeclared { from: Address, to: Address },
    #[error(
        "the record is a {recorded} but {to} is declared as a {declared}; \
         the type must stay the same"
    )]
    OtherType {
        to: Address,
        recorded: String,
        declared: String,
    },
}

#[derive(Default)]
pub struct Moves {
    /// For each new address, the record that moves there, and the `$from` that moves it. That is
    /// `None` for `$moved` and implied moves.
    arrivals: BTreeMap<Address, (Arc<Record>, Option<Move>)>,
    /// The new address for each old one.
    departures: HashMap<Address, Address>,
    /// The records that cannot move because their destination is taken, each with that destination.
    displaced: Vec<(Address, Address)>,
}

impl Moves {
    pub fn resolve(runner: &Runner, snapshot: &Snapshot) -> Result<Moves> {
        let mut declared = runner.evaluation.root().moves().to_vec();
        let mut moves = Moves::default();
        // Where several `$from`s cover a record, the most specific wins.
        declared.sort_by_key(|declared_move| {
            (
                declared_move.group,
                Reverse(declared_move.from.steps().len()),
            )
        });
        let records = snapshot.records().filter(|r| !r.resource.facts.deposed);
        let records: Vec<_> = records.collect();
        for declared_move in &declared {
            let first = records.partition_point(|record| record.address < declared_move.from);
            for record in &records[first..] {
                let Some(to) = declared_move.destination(&record.address) else {
                    break;
                };
                // If a group moves to an address inside itself, the records that are already below
                // that address stay.
                let arrived = declared_move.to.starts_with(&declared_move.from)
                    && record.address.starts_with(&declared_move.to);
                // A record that was written while this `$from` already existed is a new resource
                // that reuses the old address, so it stays.
                let is_reused = record.resource.facts.claimants.contains(&to);
                if !arrived && !is_reused {
                    let to = runner
                        .evaluation
                        .root()
                        .resolve_moves(&to)
                        .map_or(to, |(_, end)| end);
                    moves.add(record, to, declared_move, snapshot)?;
                }
            }
        }
        for (record, to, declared_move) in moves.explicit_moves() {
            require_same_type(runner, record, to, declared_move)?;
        }
        moves.follow_move_chains(runner, &records, snapshot);
        Ok(moves)
    }

    /// The moves that a `$from` makes.
    fn explicit_moves(&self) -> impl Iterator<Item = (&Record, &Address, &Move)> {
        let arrivals = self.arrivals.iter();
        arrivals.filter_map(|(to, (record, declared_move))| {
            Some((&**record, to, declared_move.as_ref()?))
        })
    }

    /// Adds the moves of `$moved` and the implied ones. Where several records lead to one address,
    /// the one with the fewest moves gets it.
    fn follow_move_chains(
        &mut self,
        runner: &Runner,
        records: &[&Arc<Record>],
        snapshot: &Snapshot,
    ) {
        let root = runner.evaluation.root();
        let unclaimed = (records.iter()).filter(|it| !self.departures.contains_key(&it.address));
        let mut ends: Vec<_> = unclaimed
            .filter_map(|&record| Some((root.resolve_moves(&record.address)?, record)))
            .filter(|((steps, _), _)| *steps > 0)
            .collect();
        ends.sort_by_key(|((steps, _), _)| *steps);
        for ((_, to), record) in ends {
            let (from, mode) = (record.address.clone(), record.resource.facts.mode);
            let is_taken = snapshot.get(&to).is_some() || self.arrivals.contains_key(&to);
            let is_alike = root.node(&to).is_some_and(|node| node.mode() == Some(mode));
            if is_alike && !is_taken {
                self.departures.insert(from, to.clone());
                self.arrivals.insert(to, (record.clone(), None));
            } else if mode == Mode::Managed {
                self.displaced.push((from, to));
            }
        }
    }

    /// The old and new addresses of the moves that are in only one of `self` and `other`.
    pub fn differences_from(&self, other: &Moves) -> Vec<Address> {
        let only_in = |one: &Moves, other: &Moves| {
            let moves = one.departures.iter();
            let own = moves.filter(|&(from, to)| other.departures.get(from) != Some(to));
            Vec::from_iter(own.flat_map(|(from, to)| [from.clone(), to.clone()]))
        };
        [only_in(self, other), only_in(other, self)].concat()
    }

    /// Whether a record moves to this address through `$moved` or an implied move, and not through
    /// a `$from`.
    pub fn is_end_of_move_chain(&self, address: &Address) -> bool {
        matches!(self.arrivals.get(address), Some((_, None)))
    }

    fn add(
        &mut self,
        record: &Arc<Record>,
        to: Address,
        declared_move: &Move,
        snapshot: &Snapshot,
    ) -> Result<()> {
        let from = &record.address;
        if let Some(rival) = self.departures.get(from) {
            if (self.arrivals[rival].1.as_ref()).is_some_and(|it| it.from != declared_move.from) {
                return Ok(());
            }
            let (from, other) = (from.clone(), rival.clone());
            return Err(refusal(
                declared_move,
                MoveError::TwoDestinations { from, other },
            ));
        }
        if snapshot.get(&to).is_some() {
            return Err(refusal(declared_move, MoveError::DestinationRecorded));
        }
        if let Some((rival, _)) = self.arrivals.get(&to) {
            let (from, other) = (from.clone(), rival.address.clone());
            return Err(refusal(
                declared_move,
                MoveError::TwoOrigins { other, from, to },
            ));
        }
        self.departures.insert(from.clone(), to.clone());
        self.arrivals
            .insert(to, (record.clone(), Some(declared_move.clone())));
        Ok(())
    }

    /// Keeps the moves to the addresses that are `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&Address) -> bool) {
        self.arrivals.retain(|to, _| wanted(to));
        self.departures.retain(|_, to| wanted(to));
    }

    /// Fails if a `$from` leads to an address with no node, and warns of moves that were not made.
    /// Call it only once all nodes are discovered.
    pub fn require_declared(&self, runner: &Runner) -> Result<()> {
        for (from, to) in &self.displaced {
            runner.reporter.warn(format!(
                "{from} cannot move to {to}, which is taken, so it counts as removed"
            ));
        }
        for (record, to, declared_move) in self.explicit_moves() {
            if runner.evaluation.node(to).is_none() {
                let (from, to) = (record.address.clone(), to.clone());
                return Err(refusal(
                    declared_move,
                    MoveError::DestinationUndeclared { from, to },
                ));
            }
        }
        Ok(())
    }

    /// The record that is at `address` once the moves are made.
    pub fn record_at<'a>(
        &'a self,
        address: &Address,
        snapshot: &'a Snapshot,
    ) -> Option<&'a Arc<Record>> {
        match self.arrivals.get(address) {
            Some((record, _)) => Some(record),
            None if self.departures.contains_key(address) => None,
            None => snapshot.get(address),
        }
    }

    pub fn new_address(&self, address: &Address) -> Address {
        self.departures.get(address).unwrap_or(address).clone()
    }

    /// The old address for each new one.
    pub fn origins(&self) -> BTreeMap<Address, Address> {
        let arrivals = self.arrivals.iter();
        arrivals
            .map(|(to, (record, _))| (to.clone(), record.address.clone()))
            .collect()
    }
}

fn require_same_type(
    runner: &Runner,
    record: &Record,
    to: &Address,
    declared_move: &Move,
) -> Result<()> {
    let Some(node) = runner.evaluation.node(to) else {
        return Ok(());
    };
    let facts = &record.resource.facts;
    let recorded = format!("{} {}", facts.mode, facts.type_name);
    let declared = match &node.kind {
        NodeKind::Provided {
            mode, type_name, ..
        } => format!("{mode} {type_name}"),
        NodeKind::RemoteOutputs => "#RemoteOutputs".into(),
    };
    if recorded == declared {
        return Ok(());
    }
    let cause = MoveError::OtherType {
        to: to.clone(),
        recorded,
        declared,
    };
    Err(refusal(declared_move, cause))
}

fn refusal(declared_move: &Move, cause: MoveError) -> RunError {
    RunError::Move {
        from: declared_move.from.clone(),
        to: declared_move.to.clone(),
        cause: cause.into(),
    }
}
