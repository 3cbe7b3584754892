//! Entries as they are shown. What was known as a secret is masked before it is stored, but a value
//! may be marked only later, and earlier releases stored commands and reasons as they were given.

use super::LogEntry;
use crate::model::{SENSITIVE, Secrets};

impl LogEntry {
    pub fn withhold(&mut self, secrets: &Secrets, is_sensitive_tag: impl Fn(&str) -> bool) {
        self.command = self.shown_command(secrets, is_sensitive_tag);
        self.reason = self.shown_reason(secrets);
        let diffs = self.changes.iter_mut().flat_map(|change| &mut change.diff);
        for text in self.error.iter_mut().chain(&mut self.notes).chain(diffs) {
            *text = secrets.mask_copies(text);
        }
    }

    pub fn shown_command(&self, secrets: &Secrets, is_sensitive: impl Fn(&str) -> bool) -> String {
        secrets.mask_copies(&without_tags(&self.command, is_sensitive))
    }

    pub fn shown_reason(&self, secrets: &Secrets) -> Option<String> {
        Some(secrets.mask_quotations(self.reason.as_ref()?))
    }
}

/// The log joins words with spaces, so the value of `-t token=…` runs to the next flag.
fn without_tags(command: &str, is_sensitive: impl Fn(&str) -> bool) -> String {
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
