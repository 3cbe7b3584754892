//! Keeps copies of secrets out of findings. The evaluator hides what is marked, but an attribute
//! that is not marked may hold a copy.

use pravo_cue::{Data, Diagnostic};

use super::Document;
use crate::model::Secrets;

/// The secrets that text about one change or resource must go without.
pub(in crate::policy) struct Mask<'a> {
    /// A resource that stays, and a change that is judged again, have secrets of their own.
    own: Secrets,
    all: &'a Secrets,
    /// It is no secret.
    addr: &'a str,
}

impl Document {
    /// This reads all of `subject`, so one mask should serve all its findings.
    pub(in crate::policy) fn mask<'a>(&'a self, subject: Option<&'a Data>) -> Mask<'a> {
        let own = Secrets::default();
        subject.inspect(|subject| own.see_marked(subject));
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
                    secrets.see_marked(value);
                }
            }
            secrets
        })
    }
}

impl Mask<'_> {
    pub fn finding(&self, finding: &mut Diagnostic) {
        finding.message = self.copies(&finding.message);
        finding.statement = finding.statement.as_deref().map(|text| self.text(text));
        finding
            .causes
            .iter_mut()
            .for_each(|cause| self.finding(cause));
    }

    /// A long value is cut short with `…`, and what is left of a copy is then only a fragment.
    pub fn text(&self, text: &str) -> String {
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
