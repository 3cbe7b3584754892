//! Reads the causes of a change, for a reviewer, out of the reasons in a plan document.
//!
//! The document's format has reasons only as text, whichever release wrote it. This is the one
//! place that parses that text.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use super::reasons::{CANNOT_CHANGE, NOT_READ, REFRESHED, Reason};
use crate::engine::run::verification::{LAST_CONFIRMED, RefreshReason};
use crate::state::RefreshMark;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause<'a> {
    New,
    Edited,
    Differs,
    Drifted,
    Gone,
    Removed,
    Destroy,
    Requested,
    /// No reason explains the change.
    Provider,
    /// A reason that is shown in its own words, such as one that a later release wrote.
    Verbatim(&'a str),
}

/// The cause for each reason that has a fixed text, unless the reason is shown verbatim. It is
/// `None` for a reason that only says whether and why a record was refreshed.
static CAUSES: LazyLock<HashMap<String, Option<Cause>>> = LazyLock::new(|| {
    let marked = |mark| Reason::NeedsRefresh(RefreshReason::Marked(mark));
    let causes = [
        (Reason::NewResource, Some(Cause::New)),
        (Reason::Edited, Some(Cause::Edited)),
        (Reason::Imported, Some(Cause::Differs)),
        (Reason::Uncompared, Some(Cause::Differs)),
        (Reason::Drifted, Some(Cause::Drifted)),
        (Reason::Gone, Some(Cause::Gone)),
        (Reason::Removed, Some(Cause::Removed)),
        (Reason::Destroy, Some(Cause::Destroy)),
        (Reason::ReplaceRequested, Some(Cause::Requested)),
        (Reason::Full, None),
        (Reason::WithinAge, None),
        (Reason::NeedsRefresh(RefreshReason::Unverified), None),
        (marked(RefreshMark::Drifted), None),
        (marked(RefreshMark::Gone), None),
    ];
    HashMap::from(causes.map(|(reason, cause)| (reason.to_string(), cause)))
});

/// The prefixes of the other reasons that give no cause. `CANNOT_CHANGE` is among them because a
/// report lists the attributes that force a replacement itself.
const PREFIXES_WITHOUT_CAUSE: [&str; 4] = [CANNOT_CHANGE, NOT_READ, REFRESHED, LAST_CONFIRMED];

impl<'a> Cause<'a> {
    /// Parses the reasons of one change into its causes. There is always at least one.
    pub fn from_reasons(reasons: &'a [String]) -> Vec<Cause<'a>> {
        let mut causes = Vec::from_iter(reasons.iter().filter_map(|it| Cause::parse(it)));
        if causes.is_empty() {
            causes.push(Cause::Provider);
        }
        causes
    }

    fn parse(reason: &'a str) -> Option<Cause<'a>> {
        match CAUSES.get(reason) {
            Some(cause) => *cause,
            None if PREFIXES_WITHOUT_CAUSE
                .iter()
                .any(|it| reason.starts_with(it)) =>
            {
                None
            }
            None => Some(Cause::Verbatim(reason)),
        }
    }

    /// Whether the action and the command already imply this cause, so that it need not be shown.
    pub fn is_obvious(&self) -> bool {
        matches!(self, Cause::New | Cause::Destroy)
    }
}

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Cause::New => "it is new",
            Cause::Edited => "its configuration changed",
            Cause::Differs => "it differs from its configuration",
            Cause::Drifted => "it has changed outside pravo",
            Cause::Gone => "it was deleted outside pravo",
            Cause::Removed => "it is no longer declared",
            Cause::Destroy => "everything is to be destroyed",
            Cause::Requested => "its replacement was requested with --replace",
            Cause::Provider => "its provider plans a change",
            Cause::Verbatim(reason) => reason,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reasons_of_released_plans_keep_their_causes() {
        let causes = [
            ("not in the state: a new resource", Cause::New),
            (
                "the specification changed since the last apply",
                Cause::Edited,
            ),
            (
                "not in the state: $import adopts an existing object",
                Cause::Differs,
            ),
            (
                "the record has not been compared with the specification",
                Cause::Differs,
            ),
            (
                "refresh found the real state differs from the state (drift)",
                Cause::Drifted,
            ),
            (
                "refresh found the object no longer exists (drift)",
                Cause::Gone,
            ),
            (
                "removed from the specification: the state still records it",
                Cause::Removed,
            ),
            (
                "destroy requested: every resource in the state is deleted",
                Cause::Destroy,
            ),
            ("replacement requested with -replace", Cause::Requested),
            ("moved from a", Cause::Verbatim("moved from a")),
        ];
        for (reason, cause) in causes {
            assert_eq!(Cause::from_reasons(&[reason.into()]), [cause]);
        }
        let incidental = [
            "every resource is planned with -full",
            "refresh skipped: the record is within its refresh age",
            "not read: this plan refreshes nothing that it does not have to",
            "refreshed because the record is in doubt; no drift",
            "its provider last confirmed it under another configuration",
            "its provider has not confirmed the record",
            "an earlier read found drift",
            "an earlier read did not find the object",
            "the provider cannot change name in place; replacement required",
        ];
        assert_eq!(
            Cause::from_reasons(&incidental.map(String::from)),
            [Cause::Provider]
        );
    }
}
