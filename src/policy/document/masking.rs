//! Keeps copies of secrets out of findings. The evaluator hides what is marked, but an attribute
//! that is not marked may hold a copy.

use pravo_cue::{Data, Diagnostic};

use super::Document;
use crate::model::Secrets;

/// Removes secrets from text about one change or resource.
pub(in crate::policy) struct Mask<'a> {
    /// The secrets of this entry. `all` lacks those of an unchanged resource, and those that a
    /// change has gained by the time it is judged again.
    own: Secrets,
    /// The secrets of all the document's changes.
    all: &'a Secrets,
    /// The entry's address. It is shown anyway, so it is never masked.
    addr: &'a str,
}

impl Document {
    /// This reads all of `subject`, so one mask should serve all its findings.
    pub(in crate::policy) fn mask<'a>(&'a self, subject: Option<&'a Data>) -> Mask<'a> {
        let own = Secrets::default();
        subject.inspect(|subject| own.add_seen_from_data(subject));
        let addr = subject.and_then(|entry| entry.get("addr")?.as_str());
        Mask {
            own,
            all: self.secrets(),
            addr: addr.unwrap_or_default(),
        }
    }

    pub(super) fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            let secrets = Secrets::default();
            let details = self.changes.iter().map(|change| &change.details);
            for details in details.filter(|details| details.may_hold_secret()) {
                for (_, value) in details.keys().iter().flatten() {
                    secrets.add_seen_from_data(value);
                }
            }
            secrets
        })
    }
}

impl Mask<'_> {
    pub fn mask_finding(&self, finding: &mut Diagnostic) {
        finding.message = self.copies(&finding.message);
        finding.statement = finding
            .statement
            .as_deref()
            .map(|text| self.mask_text(text));
        finding
            .causes
            .iter_mut()
            .for_each(|cause| self.mask_finding(cause));
    }

    /// A long value is cut short with `…`, and what is left of a copy is then only a fragment.
    pub fn mask_text(&self, text: &str) -> String {
        let text = self.copies(text);
        match text.contains('…') {
            true => [&self.own, self.all].iter().fold(text, |text, secrets| {
                Secrets::default().mask_with_fragments(&text, secrets)
            }),
            false => text,
        }
    }

    fn copies(&self, text: &str) -> String {
        let text = self.own.mask_copies_beside(text, self.addr);
        self.all.mask_copies_beside(&text, self.addr)
    }
}
