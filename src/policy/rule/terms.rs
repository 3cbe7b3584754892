//! The terms on which a rule is enforced: its level, `on_unknown` and waivers. They are signed with
//! a version, but are no part of the rule's digest.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    pub level: Level,
    pub on_unknown: OnUnknown,
    pub waivers: Vec<Waiver>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Deny,
    Warn,
    Dryrun,
}

/// What a policy does when its verdict depends on a value that is not known yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnUnknown {
    #[default]
    Refuse,
    Recheck,
    Warn,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// `*` matches any run of characters, and nothing else is special.
    pub addr: String,
    /// An RFC 3339 time or `never`, as it was written and signed.
    pub until: String,
    pub reason: String,
}

const NEVER: &str = "never";

impl Waiver {
    /// The field that makes this waiver unusable, and what it should be.
    pub(in crate::policy) fn fault(&self) -> Option<(&'static str, &'static str)> {
        if self.addr.is_empty() {
            Some(("addr", "must name the changes to waive"))
        } else if self.until != NEVER && self.until.parse::<Timestamp>().is_err() {
            let wanted = "must be \"never\" or a time such as \"2027-03-01T00:00:00Z\"";
            Some(("until", wanted))
        } else if self.reason.trim().is_empty() {
            Some(("reason", "must say why the rule is waived"))
        } else {
            None
        }
    }

    pub(in crate::policy) fn is_valid_at(&self, now: Timestamp) -> bool {
        self.until == NEVER || self.until.parse().is_ok_and(|until: Timestamp| now < until)
    }

    pub(in crate::policy) fn covers(&self, addr: &str) -> bool {
        let mut pieces = self.addr.split('*');
        let Some(mut rest) = pieces.next().and_then(|first| addr.strip_prefix(first)) else {
            return false;
        };
        let Some(last) = pieces.next_back() else {
            return rest.is_empty();
        };
        for piece in pieces {
            match rest.split_once(piece) {
                Some((_, after)) => rest = after,
                None => return false,
            }
        }
        rest.ends_with(last)
    }
}
