//! Writes a report as plain text for a terminal.

use std::fmt::Write;

use super::{Report, ReportEntry, Summary};
use crate::model::text::one_line;

const MAX_SHOWN: usize = 200;

impl Report {
    pub fn to_text(&self) -> String {
        // If the list is cut short, the findings that refuse are shown in preference to the others.
        let refusing = self.findings.iter().filter(|entry| entry.refuses()).count();
        let mut room = [MAX_SHOWN.saturating_sub(refusing), MAX_SHOWN];
        let (mut text, mut input) = (String::new(), None);
        let explanations = self.explanations.iter();
        let explanations: String = explanations.map(|it| format!("{it}\n")).collect();
        for entry in &self.findings {
            let room = &mut room[usize::from(entry.refuses())];
            if *room == 0 {
                continue;
            }
            *room -= 1;
            if input.replace(&entry.input) != Some(&entry.input) {
                let _ = writeln!(text, "{}", heading(&entry.input));
            }
            text.push_str(&entry.to_text());
        }
        if let Some(left_out @ 1..) = self.findings.len().checked_sub(MAX_SHOWN) {
            let _ = writeln!(
                text,
                "{left_out} more left out; --format json lists them all."
            );
        }
        let gap = if text.is_empty() { "" } else { "\n" };
        // GitHub's runner obeys `##[command]` anywhere in a line of a job's log.
        let text = (explanations + &text).replace("##[", r"##\[");
        format!("{text}{gap}{}", self.conclusion())
    }

    /// The report's last lines: the policies that matched nothing, the skipped files and the
    /// counts.
    pub fn conclusion(&self) -> String {
        let mut text = String::new();
        if !self.unmatched.is_empty() {
            let names = one_line(&self.unmatched.join(", ")).replace("##[", r"##\[");
            let _ = writeln!(text, "Nothing matched the guards of {names}.");
        }
        let _ = match self.summary.passed_over {
            0 => Ok(()),
            1 => writeln!(text, "Passed over 1 file that is no input."),
            count => writeln!(text, "Passed over {count} files that are no inputs."),
        };
        text + &self.summary.to_string()
    }
}

/// GitHub's runner takes a line that starts with `::` for a command.
fn heading(input: &str) -> String {
    let is_command = input.trim_start().starts_with("::");
    format!("{}{}", if is_command { "./" } else { "" }, one_line(input))
}

impl ReportEntry {
    pub(super) fn to_text(&self) -> String {
        let (consequence, policy) = (self.consequence().as_str(), one_line(&self.policy));
        let mut text = format!("  {consequence} {policy}: {}\n", self.statement());
        if let Some(description) = &self.description {
            let _ = writeln!(text, "      why  {}", one_line(description));
        }
        if let Some(source) = &self.source {
            let _ = writeln!(text, "      at   {source}");
        }
        let _ = writeln!(text, "      rule {}", self.rule);
        if let Some(hint) = &self.hint {
            let _ = writeln!(text, "      hint {}", one_line(hint));
        }
        text
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let counted = |count, one, many| format!("{count} {}", if count == 1 { one } else { many });
        write!(
            f,
            "{}, {}, {}: {} violated, {} undecided, {} waived.",
            counted(self.inputs, "input", "inputs"),
            counted(self.changes, "change", "changes"),
            counted(self.policies, "policy", "policies"),
            self.violated,
            self.undecided,
            self.waived,
        )
    }
}
