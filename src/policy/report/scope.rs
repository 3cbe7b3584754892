//! Which kinds of a cluster a rule has to be shown.

use std::collections::BTreeSet;
use std::sync::Arc;

use pravo_cue::{Class, Diagnostic, Selector};

use crate::policy::document::Document;
use crate::policy::judge::{Gate, judge};
use crate::policy::rule::{JUDGING, List, Policy, Use};

impl Policy {
    /// Whether an audit of some object of this group, version and kind could fail the rule. It is
    /// judged with unknowns for all else, and an unknown decides nothing.
    pub fn can_concern(&self, kind: [&str; 3]) -> bool {
        if self.rule.reads.changes == Use::Whole {
            return true;
        }
        let Some(document) = Document::of_any_audit(kind) else {
            return true;
        };
        let findings = self.rule.program.judge(&document, &JUDGING).findings;
        !findings.iter().all(is_aside)
    }

    /// Whether the answer to an audit could hang on objects of these other kinds in `resources`.
    pub fn consults_any(&self, audit: &Document, kinds: &[[&str; 3]]) -> bool {
        if kinds.is_empty() || !self.needs_resources() {
            return false;
        }
        let verdicts = judge(
            std::slice::from_ref(self),
            &audit.with_any_of(kinds),
            Gate::Final,
        );
        let mut findings = verdicts.findings();
        findings.any(|(_, finding)| finding.diagnostic.class == Class::Unknown)
    }

    /// The Kubernetes kinds that the rule picks from `resources`. One that serves OpenTofu too
    /// also names providers' types, and a table may have a `default`.
    pub fn picked_kinds(&self) -> BTreeSet<Arc<str>> {
        let mut names = self.kinds_in_resources();
        names.retain(|name| !name.contains('_') && &**name != "default");
        names
    }
}

/// Whether a finding only says that `resources`, or a helper, is unknown. Whatever else hangs on
/// them has a finding of its own.
pub(super) fn is_aside(finding: &Diagnostic) -> bool {
    finding.class == Class::Unknown
        && match finding.path.0.first() {
            Some(Selector::Field(key)) => List::named(key) == Some(List::Resources),
            Some(Selector::Special(_)) => true,
            Some(Selector::Index(_)) | None => false,
        }
}
