//! Works out which Kubernetes kinds a rule depends on, and so which must be read from a cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use pravo_cue::{Class, Diagnostic, Selector};

use crate::policy::document::Document;
use crate::policy::judge::{JudgingStage, judge};
use crate::policy::rule::{EntryList, JUDGING, ListUse, Policy};

impl Policy {
    /// Whether an audit of some object of this group, version and kind could fail the rule. To
    /// tell, the rule is evaluated on an object of which all else is unknown.
    pub fn can_concern(&self, kind: [&str; 3]) -> bool {
        if self.rule.reads.changes == ListUse::Whole {
            return true;
        }
        let Some(document) = Document::of_any_audit(kind) else {
            return true;
        };
        let findings = self.rule.program.judge(&document, &JUDGING).findings;
        !findings.iter().all(is_about_unknown_context)
    }

    /// Whether the result of an audit could depend on objects of these other kinds in `resources`.
    pub fn consults_any(&self, audit: &Document, kinds: &[[&str; 3]]) -> bool {
        if kinds.is_empty() || !self.needs_resources() {
            return false;
        }
        let verdicts = judge(
            std::slice::from_ref(self),
            &audit.with_any_of(kinds),
            JudgingStage::Final,
        );
        let mut findings = verdicts.findings();
        findings.any(|(_, finding)| finding.diagnostic.class == Class::Unknown)
    }

    /// The Kubernetes kinds that the rule selects from `resources`. Providers' types and a table's
    /// `default` are left out.
    pub fn kubernetes_kinds_in_resources(&self) -> BTreeSet<Arc<str>> {
        let mut names = self.kinds_in_resources();
        names.retain(|name| !name.contains('_') && &**name != "default");
        names
    }
}

/// Whether a finding only says that `resources` or a helper is unknown. Whatever depends on them
/// has a finding of its own.
pub(super) fn is_about_unknown_context(finding: &Diagnostic) -> bool {
    finding.class == Class::Unknown
        && match finding.path.0.first() {
            Some(Selector::Field(key)) => EntryList::named(key) == Some(EntryList::Resources),
            Some(Selector::Special(_)) => true,
            Some(Selector::Index(_)) | None => false,
        }
}
