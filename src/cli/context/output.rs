//! Printing. Results go to stdout, and all else to stderr.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::Ordering;

use super::{Context, Level};
use crate::cli::{Failure, Text, Tone, escape_controls};

impl Context {
    /// Prints a line of the command's result.
    pub fn out(&self, text: impl Into<Text>) {
        let line = text.into().render(self.colours(&io::stdout())) + "\n";
        self.write_out(line.as_bytes());
    }

    /// Prints data byte for byte, with no newline added. On a terminal, control characters are
    /// escaped.
    pub fn out_exact(&self, data: impl AsRef<[u8]>) {
        if io::stdout().is_terminal() {
            let text = escape_controls(&String::from_utf8_lossy(data.as_ref()));
            return self.write_out(text.as_bytes());
        }
        self.write_out(data.as_ref());
    }

    fn write_out(&self, bytes: &[u8]) {
        if self.stdout_error.get().is_some() {
            return;
        }
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(bytes);
        if let Err(error) = written.and_then(|()| stdout.flush()) {
            self.stdout_error.get_or_init(|| error);
        }
    }

    /// Prints one indented JSON document.
    pub fn out_json(&self, document: &impl serde::Serialize) {
        self.out_serialized(serde_json::to_string_pretty(document));
    }

    /// Prints JSON on one line.
    pub fn out_json_line(&self, document: &impl serde::Serialize) {
        self.out_serialized(serde_json::to_string(document));
    }

    fn out_serialized(&self, json: serde_json::Result<String>) {
        match json {
            Ok(json) => self.out_exact(json + "\n"),
            Err(error) => drop(self.stdout_error.set(error.into())),
        }
    }

    /// Keeps stdout for one page of Markdown.
    pub fn reserve_for_markdown(&self) -> Result<(), Failure> {
        if self.json() {
            return Err(Failure::error(
                "--markdown and --json cannot be used together",
            ));
        }
        self.markdown.get_or_init(Default::default);
        Ok(())
    }

    /// Whether stdout is reserved for Markdown.
    pub fn markdown(&self) -> bool {
        self.markdown.get().is_some()
    }

    /// Prints the Markdown page, if stdout is reserved for one and none has been printed yet.
    pub fn out_markdown(&self, page: impl FnOnce() -> String) {
        let is_printed = self
            .markdown
            .get()
            .map(|it| it.swap(true, Ordering::Relaxed));
        if is_printed == Some(false) {
            self.out_exact(page());
        }
    }

    /// Prints a line on stderr.
    pub fn err(&self, text: impl Into<Text>) {
        self.err_exact(&(text.into().render(self.colours(&io::stderr())) + "\n"));
    }

    pub(in crate::cli) fn err_exact(&self, text: &str) {
        // There is nowhere left to report a failure of stderr.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    /// Prints a line for people: on stdout, unless that carries JSON or Markdown.
    pub fn progress(&self, text: impl Into<Text>) {
        if self.json() || self.markdown() {
            self.err(text);
        } else {
            self.out(text);
        }
    }

    pub fn warn(&self, message: impl fmt::Display) {
        if self.level() >= Level::Warn {
            self.err(Text::toned(Tone::Caution, "Warning: ").plain(message));
        }
    }

    pub fn log(&self, level: Level, message: impl fmt::Display) {
        if self.level() >= level {
            self.err(Text::toned(Tone::Faint, message));
        }
    }

    /// Whether progress may be redrawn in place on stderr.
    pub fn is_live(&self) -> bool {
        !self.json() && self.supports_ansi(&io::stderr()) && io::stdout().is_terminal()
    }

    /// Whether errors are printed with excerpts of the source.
    pub(in crate::cli) fn shows_source(&self) -> bool {
        self.variable("PRAVO_DIAGNOSTICS")
            .map_or_else(|| io::stderr().is_terminal(), |form| form == "rich")
    }

    pub(in crate::cli) fn colours(&self, stream: &impl IsTerminal) -> bool {
        !self.flags.no_color && self.variable("NO_COLOR").is_none() && self.supports_ansi(stream)
    }

    fn supports_ansi(&self, stream: &impl IsTerminal) -> bool {
        stream.is_terminal() && self.variable("TERM") != Some("dumb")
    }

    /// Whether nothing more will reach stdout, so that a long listing may as well end.
    pub fn is_output_lost(&self) -> bool {
        self.stdout_error.get().is_some()
    }

    /// Fails if stdout could not be written, as on a full disk. A reader that left early, as `head`
    /// does, is no failure.
    pub(in crate::cli) fn check_stdout(&self) -> Result<(), Failure> {
        match self.stdout_error.get() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::error(format!("cannot write the output: {error}")))
            }
            _ => Ok(()),
        }
    }
}
