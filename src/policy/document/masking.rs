//! Keeps copies of secrets out of findings. The evaluator hides what is marked, but an attribute
//! that is not marked may hold a copy.

use pravo_cue::{Data, Diagnostic};

use super::Document;
use crate::model::Secrets;

impl Document {
    /// `subject` is the change or resource that the finding is about. Its address is no secret.
    pub(in crate::policy) fn mask_copies(&self, finding: &mut Diagnostic, subject: Option<&Data>) {
        // A resource that stays, and a change that is judged again, have secrets of their own.
        let own = Secrets::default();
        subject.inspect(|subject| own.see_marked(subject));
        let addr = subject.and_then(|entry| entry.get("addr")?.as_str());
        for secrets in [&own, self.secrets()] {
            mask(finding, secrets, addr.unwrap_or_default());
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

fn mask(finding: &mut Diagnostic, secrets: &Secrets, addr: &str) {
    finding.message = secrets.mask_copies_beside(&finding.message, addr);
    (finding.causes.iter_mut()).for_each(|cause| mask(cause, secrets, addr));
}
