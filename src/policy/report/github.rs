//! GitHub's workflow commands, which become annotations on a pull request.

use std::io::{self, Write};

use super::{Consequence, Report, ReportEntry};
use crate::model::text::one_line;

impl Report {
    pub fn write_github(&self, out: &mut dyn Write) -> io::Result<()> {
        (self.findings.iter()).try_for_each(|entry| out.write_all(command(entry).as_bytes()))?;
        writeln!(out, "{}", self.conclusion())
    }
}

fn command(entry: &ReportEntry) -> String {
    let severity = match entry.consequence() {
        Consequence::Deny => "error",
        Consequence::Warn => "warning",
        Consequence::Dryrun | Consequence::Waived => "notice",
    };
    let place = entry.location();
    let message = format!(
        "{} (rule {}, input {})",
        entry.described(),
        entry.rule,
        entry.input
    );
    format!(
        "::{severity} file={},line={},title={}::{}\n",
        property(&place.file),
        place.line,
        property(&entry.policy),
        data(&message)
    )
}

fn data(text: &str) -> String {
    one_line(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
