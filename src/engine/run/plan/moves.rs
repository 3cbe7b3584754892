//! `$from`: which records are to be found under another address.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::engine::root::{Move, NodeKind};
use crate::engine::run::{Result, RunError, Runner};
use crate::model::Address;
use crate::state::{Record, Snapshot};

#[derive(Default)]
pub struct Moves {
    /// By new address: the record, and the `$from` that moves it.
    arrivals: BTreeMap<Address, (Arc<Record>, Move)>,
    departures: HashMap<Address, Address>,
}

impl Moves {
    pub fn resolve(runner: &Runner, snapshot: &Snapshot) -> Result<Moves> {
        let mut declared = runner.root().moves().to_vec();
        let mut moves = Moves::default();
        if declared.is_empty() {
            return Ok(moves);
        }
        // The more exact claim on a record wins.
        declared.sort_by_key(|claim| (claim.group, Reverse(claim.from.steps().len())));
        let records = snapshot.records().filter(|r| !r.resource.facts.deposed);
        let records: Vec<_> = records.collect();
        for claim in &declared {
            let first = records.partition_point(|record| record.address < claim.from);
            for record in &records[first..] {
                let Some(to) = claim.destination(&record.address) else {
                    break;
                };
                // A group that moved into itself holds its earlier arrivals.
                let arrived =
                    claim.to.starts_with(&claim.from) && record.address.starts_with(&claim.to);
                // The old address was given to another node while this `$from` already stood.
                let is_reused = record.resource.facts.claimants.contains(&to);
                if !arrived && !is_reused {
                    moves.add(record, to, claim, snapshot)?;
                }
            }
        }
        for (to, (record, claim)) in &moves.arrivals {
            require_same_type(runner, record, to, claim)?;
        }
        Ok(moves)
    }

    fn add(
        &mut self,
        record: &Arc<Record>,
        to: Address,
        claim: &Move,
        snapshot: &Snapshot,
    ) -> Result<()> {
        let from = &record.address;
        if let Some(rival) = self.departures.get(from) {
            if self.arrivals[rival].1.from != claim.from {
                return Ok(());
            }
            return Err(refusal(claim, format!("{from} is moved to {rival} too")));
        }
        if snapshot.get(&to).is_some() {
            let cause = "both addresses exist in state. If the move was made already, remove its \
                 $from. If the other record is to move away, move it in an apply of its own first";
            return Err(refusal(claim, cause.into()));
        }
        if let Some((rival, _)) = self.arrivals.get(&to) {
            let cause = format!("both {} and {from} would move to {to}", rival.address);
            return Err(refusal(claim, cause));
        }
        self.departures.insert(from.clone(), to.clone());
        self.arrivals.insert(to, (record.clone(), claim.clone()));
        Ok(())
    }

    /// Keeps the moves to the addresses that are `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&Address) -> bool) {
        self.arrivals.retain(|to, _| wanted(to));
        self.departures.retain(|_, to| wanted(to));
    }

    /// To be asked once every node is known.
    pub fn require_declared(&self, runner: &Runner) -> Result<()> {
        for (to, (record, claim)) in &self.arrivals {
            if runner.node(to).is_none() {
                let from = &record.address;
                let cause = format!(
                    "the record {from} would move to {to}, but no resource is declared there; \
                     to destroy it, remove it in an apply before or after the move"
                );
                return Err(refusal(claim, cause));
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

fn require_same_type(runner: &Runner, record: &Record, to: &Address, claim: &Move) -> Result<()> {
    let Some(node) = runner.node(to) else {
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
    let cause = format!(
        "the record is a {recorded} but {to} is declared as a {declared}; \
         the type must stay the same"
    );
    Err(refusal(claim, cause))
}

fn refusal(claim: &Move, cause: String) -> RunError {
    RunError::Move {
        from: claim.from.clone(),
        to: claim.to.clone(),
        cause,
    }
}
