//! Why a plan does what it does, in the words that `pravo why` prints.
//!
//! A plan document holds each reason as its text, which [`Cause`](super::Cause) reads back. Plans
//! of earlier releases have these words, so rewording a reason changes how those are reported.

use std::fmt;
use std::time::Duration;

use crate::engine::root::Age;
use crate::engine::run::error::list;
use crate::engine::run::evaluated_node::EvaluatedNode;
use crate::engine::run::values::rough_duration;
use crate::engine::run::verification::RefreshReason;
use crate::model::Address;
use crate::state::Resource;

pub const CANNOT_CHANGE: &str = "the provider cannot change ";
pub const NOT_READ: &str = "not read: ";
pub const REFRESHED: &str = "refreshed because ";

#[derive(Clone)]
pub enum Reason {
    NewResource,
    NewDataSource,
    Imported,
    Edited,
    Uncompared,
    Tainted,
    /// A property of the record, such as its type or its schema version, differs from the node's.
    FactChanged {
        fact: &'static str,
        old: String,
        new: String,
    },
    OwnerChanged,
    ReplaceRequested,
    TriggeredBy(Address),
    /// The named attribute cannot be changed in place.
    ForcesReplacement(String),
    UnknownInputs(Vec<Address>),
    PendingInputs(Vec<Address>),
    Full,
    NeedsRefresh(RefreshReason),
    Skipped,
    DataSource,
    OptionalDataSource,
    Called,
    Opened,
    /// The record moves from this address by `$moved`, or by a move that HCL implies.
    Moved(Address),
    /// The record moves from this address by `$from`.
    MovedByFrom(Address),
    Removed,
    Deposed,
    Destroy,
    Forgotten,
    Refreshed(ReadCause),
    Drifted,
    Gone,
    OwnedElsewhere,
    WithinAge,
    NoRefresh,
    NotReached {
        since: Duration,
        age: Age,
    },
}

/// Why a plan reads an object.
#[derive(Clone, Copy, PartialEq)]
pub enum ReadCause {
    Expired,
    All,
    Untrusted,
    OwnerChanged,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Reason::*;
        const UNKNOWN: &str = "inputs depend on values known only after apply";
        f.write_str(match self {
            NewResource => "not in the state: a new resource",
            NewDataSource => "not in the state: a new data source",
            Imported => "not in the state: $import adopts an existing object",
            Edited => "the specification changed since the last apply",
            Uncompared => "the record has not been compared with the specification",
            Tainted => "tainted: its creation failed part of the way",
            FactChanged { fact, old, new } => return write!(f, "{fact} changed ({old} -> {new})"),
            OwnerChanged => "its provider instance changed",
            ReplaceRequested => "replacement requested with -replace",
            TriggeredBy(at) => return write!(f, "replacement triggered by the change to {at}"),
            ForcesReplacement(name) => {
                return write!(f, "{CANNOT_CHANGE}{name} in place; replacement required");
            }
            UnknownInputs(inputs) if inputs.is_empty() => UNKNOWN,
            UnknownInputs(inputs) => return write!(f, "{UNKNOWN}: {}", list(inputs)),
            PendingInputs(inputs) => {
                return write!(f, "it depends on pending changes: {}", list(inputs));
            }
            Full => "every resource is planned with -full",
            NeedsRefresh(reason) => return reason.fmt(f),
            Skipped => "skipped: nothing the provider saw has changed",
            DataSource => "a data source is read by every plan",
            OptionalDataSource => "an optional data source is read by every plan and apply",
            Called => "a function is called by every plan and apply",
            Opened => "an ephemeral resource is opened by every plan and apply",
            Moved(from) => return write!(f, "moved from {from}"),
            MovedByFrom(from) => return write!(f, "moved from {from} by $from"),
            Removed => "removed from the specification: the state still records it",
            Deposed => "deposed: a replacement exists, and this object is still to be destroyed",
            Destroy => "destroy requested: every resource in the state is deleted",
            Forgotten => "destroy is false: the object stays, and only its record goes",
            Refreshed(cause) => return write!(f, "{REFRESHED}{cause}; no drift"),
            Drifted => "refresh found the real state differs from the state (drift)",
            Gone => "refresh found the object no longer exists (drift)",
            OwnedElsewhere => "its new provider instance does not have the object",
            WithinAge => "refresh skipped: the record is within its refresh age",
            NoRefresh => {
                return write!(
                    f,
                    "{NOT_READ}this plan refreshes nothing that it does not have to"
                );
            }
            NotReached { since, age } => {
                let since = rough_duration(*since);
                return write!(
                    f,
                    "{NOT_READ}the plan did not reach it; \
                     the record is {since} old, its refresh age is {age}"
                );
            }
        })
    }
}

impl fmt::Display for ReadCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ReadCause::Expired => f.write_str("the record is older than its refresh age"),
            ReadCause::All => f.write_str("every record is read"),
            ReadCause::Untrusted => f.write_str("the record is in doubt"),
            ReadCause::OwnerChanged => Reason::OwnerChanged.fmt(f),
        }
    }
}

/// The ways in which a node has changed since its record was written or verified.
pub fn edits(evaluated: &EvaluatedNode, recorded: &Resource) -> Vec<Reason> {
    let (facts, old) = (&recorded.facts, &recorded.values.config_digest);
    let verified = recorded.values.verified.as_ref();
    let mut reasons = Vec::new();
    match &evaluated.digest {
        None => reasons.push(Reason::UnknownInputs(evaluated.unknown_inputs.clone())),
        Some(new) if new == old || verified.is_some_and(|it| it.config_digest == *new) => {}
        Some(_) if old.is_empty() => reasons.push(Reason::Uncompared),
        // The digests are not shown: they cover secrets, and would let anyone test a guess.
        Some(_) => reasons.push(Reason::Edited),
    }
    let package = &evaluated.binding.package;
    let mut compare = |fact, old: &dyn ToString, new: &dyn ToString| {
        let (old, new) = (old.to_string(), new.to_string());
        if old != new {
            reasons.push(Reason::FactChanged { fact, old, new });
        }
    };
    compare("type", &facts.type_name, &evaluated.type_name);
    compare("provider source", &facts.provider_source, &package.source);
    compare(
        "schema version",
        &facts.schema_version,
        &evaluated.schema.version,
    );
    reasons.extend(facts.tainted.then_some(Reason::Tainted));
    reasons
}
