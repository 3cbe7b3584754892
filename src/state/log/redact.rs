//! Redacts log entries for display. Known secrets are masked before an entry is stored, but a value
//! may be marked sensitive only later, and earlier releases stored commands and reasons unmasked.

use super::LogEntry;
use crate::model::{SENSITIVE, Secrets};

impl LogEntry {
    pub fn redact(&mut self, secrets: &Secrets, is_sensitive_tag: impl Fn(&str) -> bool) {
        self.command = self.redacted_command(secrets, is_sensitive_tag);
        self.reason = self.redacted_reason(secrets);
        let diffs = self.changes.iter_mut().flat_map(|change| &mut change.diff);
        for text in self.error.iter_mut().chain(&mut self.notes).chain(diffs) {
            *text = secrets.mask_copies(text);
        }
    }

    pub fn redacted_command(
        &self,
        secrets: &Secrets,
        is_sensitive: impl Fn(&str) -> bool,
    ) -> String {
        secrets.mask_copies(&mask_tag_values(&self.command, is_sensitive))
    }

    pub fn redacted_reason(&self, secrets: &Secrets) -> Option<String> {
        Some(secrets.mask_quotations(self.reason.as_ref()?))
    }
}

/// Masks the values of sensitive `-t` tags and of all `-var` flags. The log joins words with
/// spaces, so the value of `-t token=…` is taken to run up to the next flag.
fn mask_tag_values(command: &str, is_sensitive: impl Fn(&str) -> bool) -> String {
    let flags = command.split(" -").map(|flag| {
        let mut signs = flag.match_indices('=').map(|(at, _)| at);
        let names_tag = |&at: &usize| {
            let name = flag[..at].rsplit([' ', '=']).next().unwrap_or_default();
            // `-ttoken=…` has no space.
            let attached = name.strip_prefix('t').filter(|_| name.len() == at);
            // The root's variables are not at hand here, so any of them may be sensitive.
            let is_variable = (flag.trim_start_matches('-').strip_prefix("var"))
                .is_some_and(|rest| rest.starts_with([' ', '=']) && at > flag.len() - rest.len());
            is_variable || is_sensitive(name) || attached.is_some_and(&is_sensitive)
        };
        match signs.find(names_tag) {
            Some(at) => format!("{}={SENSITIVE}", &flag[..at]),
            None => flag.to_owned(),
        }
    });
    Vec::from_iter(flags).join(" -")
}
