//! Lets an object that breaks a rule finish being deleted.
//!
//! A controller ends a deletion by an update that removes its finalizer. If that were refused for
//! what the object already was, the object could never go.

use pravo_cue::{Data, Kind};

use super::{Case, Tally, with_list};
use crate::policy::document::{Document, Keys, UNKNOWN, overlay};
use crate::policy::judge::Verdict;

impl Case<'_> {
    /// For a document whose `resources`, if it has any, the request leaves alone.
    pub(super) fn less_finalized(self, document: &Document) -> Verdict {
        let mut verdict = self.verdict(document);
        if self.review.only_finalizes {
            self.excuse_finalized(&mut verdict, document);
        }
        verdict
    }

    /// Drops what an update that changed nothing would meet too, so a rule about the finalizers
    /// still refuses. So does one that objects to who asks or when, whatever the object is.
    /// `before` has `resources` as they are without the request.
    pub(super) fn excuse_finalized(self, verdict: &mut Verdict, before: &Document) {
        if verdict.findings.is_empty() {
            return;
        }
        let idle = edited(before, |keys| {
            let old = keys.iter().find(|(key, _)| *key == "before");
            let after = Keys::from_iter(old.map(|(_, old)| ("after", old.clone())));
            overlay(keys, after);
        });
        let any_object = edited(before, |keys| {
            overlay(keys, vec![("before", UNKNOWN), ("after", UNKNOWN)]);
        });
        let [mut idle, mut any_object, mut any_asker] = [&idle, &any_object, &by_anyone(&idle)]
            .map(|document| Tally::by_wording(&self.findings(document)));
        verdict.findings.retain(|finding| {
            let is_about_asker = any_object.take(finding) && !any_asker.take(finding);
            !finding.can_be_lifted || is_about_asker || !idle.take(finding)
        });
    }
}

fn edited(document: &Document, edit: fn(&mut Keys)) -> Document {
    document.with_changes(
        document
            .changes
            .iter()
            .map(|it| it.with_edit(edit))
            .collect(),
    )
}

/// The same request, from an unknown user at an unknown time.
fn by_anyone(document: &Document) -> Document {
    let changes = edited(document, |keys| overlay(keys, vec![("request", UNKNOWN)])).changes;
    let head = ["actor", "now", "created"].map(|key| (key, Data::Unknown(Kind::STRING)));
    let anonymous = Document::new(document.now, changes.to_vec(), head.into());
    match document.resources().and_then(Result::ok) {
        Some(resources) => with_list(&anonymous, resources),
        None => anonymous,
    }
}
