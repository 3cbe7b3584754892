//! Lets an object that breaks a rule finish being deleted.
//!
//! A controller ends a deletion by an update that removes its finalizer. If that were refused for
//! what the object already was, the object could never go.

use pravo_cue::{Data, Kind};

use super::{FindingCounts, RequestCheck, with_resource_list};
use crate::policy::document::{Document, KeyValues, UNKNOWN, overlay};
use crate::policy::judge::Verdict;

impl RequestCheck<'_> {
    /// Judges a document whose `resources` the request does not change. If the request only removes
    /// finalizers, the findings that it did not cause are dropped.
    pub(super) fn verdict_exempting_finalizers(self, document: &Document) -> Verdict {
        let mut verdict = self.verdict(document);
        if self.review.only_removes_finalizers {
            self.exempt_finalizer_removal(&mut verdict, document);
        }
        verdict
    }

    /// Drops the findings that an update which changes nothing would have too, so a rule about the
    /// finalizers themselves still refuses. So does a rule that objects to the user or the time,
    /// whatever the object is. `before` has `resources` as they are without the request.
    pub(super) fn exempt_finalizer_removal(self, verdict: &mut Verdict, before: &Document) {
        if verdict.findings.is_empty() {
            return;
        }
        let no_op = edited(before, |keys| {
            let old = keys.iter().find(|(key, _)| *key == "before");
            let after = KeyValues::from_iter(old.map(|(_, old)| ("after", old.clone())));
            overlay(keys, after);
        });
        let any_object = edited(before, |keys| {
            overlay(keys, vec![("before", UNKNOWN), ("after", UNKNOWN)]);
        });
        let [mut no_op, mut any_object, mut any_requester] =
            [&no_op, &any_object, &with_unknown_requester(&no_op)]
                .map(|document| FindingCounts::by_message(&self.findings(document)));
        verdict.findings.retain(|finding| {
            let is_about_requester = any_object.take(finding) && !any_requester.take(finding);
            !finding.can_be_waived || is_about_requester || !no_op.take(finding)
        });
    }
}

fn edited(document: &Document, edit: fn(&mut KeyValues)) -> Document {
    document.with_changes(
        document
            .changes
            .iter()
            .map(|it| it.with_edit(edit))
            .collect(),
    )
}

/// The same request, from an unknown user at an unknown time.
fn with_unknown_requester(document: &Document) -> Document {
    let changes = edited(document, |keys| overlay(keys, vec![("request", UNKNOWN)])).changes;
    let head = ["actor", "now", "created"].map(|key| (key, Data::Unknown(Kind::STRING)));
    let anonymous = Document::new(document.now, changes.to_vec(), head.into());
    match document.resources().and_then(Result::ok) {
        Some(resources) => with_resource_list(&anonymous, resources),
        None => anonymous,
    }
}
