//! Which kinds of a cluster a rule has to be shown.

use std::collections::BTreeSet;
use std::sync::Arc;

use pravo_cue::{Class, Selector};

use crate::policy::document::Document;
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
        let mut findings = self
            .rule
            .program
            .judge(&document, &JUDGING)
            .findings
            .into_iter();
        findings.any(|finding| match finding.path.0.first() {
            Some(Selector::Field(key)) if key.as_ref() == List::Resources.key() => false,
            Some(Selector::Special(_)) => finding.class != Class::Unknown,
            _ => true,
        })
    }

    /// The Kubernetes kinds that the rule picks from `resources`. One that serves OpenTofu too
    /// also names providers' types, and a table may have a `default`.
    pub fn picked_kinds(&self) -> BTreeSet<Arc<str>> {
        let mut names = self.kinds_in_resources();
        names.retain(|name| !name.contains('_') && &**name != "default");
        names
    }
}
