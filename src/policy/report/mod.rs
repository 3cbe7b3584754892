//! Collects the findings of many inputs into a report, in the forms that people and CI systems
//! read.

mod admission;
mod baseline;
mod checker;
mod explanation;
mod github;
mod junit;
mod policy_test;
mod request;
mod run;
mod sarif;
mod scope;
mod text;

use pravo_cue::Position;
use serde::Serialize;

pub use baseline::Baseline;
pub use checker::{CheckError, Checker};
pub use policy_test::{PolicyTest, TestResult, TestVerdict};
pub use run::CheckRun;

use crate::model::text::one_line;
use crate::policy::files::display_path;
use crate::policy::judge::statement;
use crate::policy::rule::Level;
use explanation::Explanation;

const UNMATCHED: &str = "Nothing matched the guards of this policy.";

#[derive(Serialize)]
pub struct Report {
    pub findings: Vec<ReportEntry>,
    pub summary: Summary,
    /// The policies whose guards matched no entry.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unmatched: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    explanations: Vec<Explanation>,
    #[serde(skip)]
    inputs: Vec<String>,
    /// The name and description of each policy.
    #[serde(skip)]
    pub policies: Vec<(String, Option<String>)>,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub inputs: usize,
    pub changes: usize,
    pub policies: usize,
    pub violated: usize,
    pub undecided: usize,
    pub waived: usize,
    /// How many files in the searched directories were not inputs.
    #[serde(skip_serializing_if = "is_zero")]
    pub passed_over: usize,
}

/// One finding, as a report gives it.
#[derive(Serialize)]
pub struct ReportEntry {
    pub policy: String,
    pub description: Option<String>,
    /// The policy's level, or `warn` for an undecided finding where `on_unknown` says so.
    pub level: Level,
    pub verdict: EntryVerdict,
    pub input: String,
    pub addr: Option<String>,
    /// Inside the change or resource, if there is an `addr`; else in the document.
    pub path: Option<String>,
    pub message: String,
    pub rule: Location,
    /// Where the resource or object is declared, if that is known.
    pub source: Option<Location>,
    /// Identifies the finding in a baseline.
    fingerprint: String,
    /// The fingerprint without the names of list elements, which is what can be computed from a
    /// report that has no fingerprints.
    #[serde(skip)]
    nameless: String,
    /// The message already includes the path.
    #[serde(skip)]
    is_stated: bool,
    #[serde(skip)]
    hint: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryVerdict {
    Violated,
    Undecided,
    Waived,
}

/// What happens because of a finding: what its level says, unless it is waived.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consequence {
    Deny,
    Warn,
    Dryrun,
    Waived,
}

#[derive(Serialize)]
pub struct Location {
    file: String,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<u32>,
    /// The column in characters, not bytes.
    #[serde(skip)]
    character: Option<usize>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Report {
    pub fn refuses(&self) -> bool {
        self.findings.iter().any(ReportEntry::refuses)
    }
}

impl ReportEntry {
    pub fn refuses(&self) -> bool {
        self.consequence() == Consequence::Deny
    }

    /// The finding's subject and message, on one line.
    pub fn statement(&self) -> String {
        let (addr, path) = (self.addr.as_deref(), self.path.as_deref());
        statement(addr, path, &self.message, self.is_stated)
    }

    /// The statement and the policy's description, for a format that has one line for both.
    fn described(&self) -> String {
        match &self.description {
            Some(description) => format!("{} ({})", self.statement(), one_line(description)),
            None => self.statement(),
        }
    }

    /// The location to show the finding at: its resource, or else its rule.
    fn location(&self) -> &Location {
        self.source.as_ref().unwrap_or(&self.rule)
    }

    pub fn consequence(&self) -> Consequence {
        match (self.verdict, self.level) {
            (EntryVerdict::Waived, _) => Consequence::Waived,
            (_, Level::Deny) => Consequence::Deny,
            (_, Level::Warn) => Consequence::Warn,
            (_, Level::Dryrun) => Consequence::Dryrun,
        }
    }
}

impl EntryVerdict {
    fn as_str(self) -> &'static str {
        match self {
            EntryVerdict::Violated => "violated",
            EntryVerdict::Undecided => "undecided",
            EntryVerdict::Waived => "waived",
        }
    }
}

impl Consequence {
    pub fn as_str(self) -> &'static str {
        match self {
            Consequence::Deny => "deny",
            Consequence::Warn => "warn",
            Consequence::Dryrun => "dryrun",
            Consequence::Waived => "waived",
        }
    }
}

impl Location {
    fn in_rule(position: &Position) -> Location {
        let (line, column) = position.line_and_column();
        let before = position.source.text().get(..position.span.start as usize);
        Location {
            file: display_path(position.source.name().as_ref()),
            line,
            column: Some(column),
            character: before.map(|it| it.chars().rev().take_while(|&c| c != '\n').count() + 1),
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", one_line(&self.file), self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}
