//! The exit codes, and `Failure`, the error that every command returns.

use std::{fmt, io};

use pravo_cue::Diagnostics;

use super::plan_report::markdown;
use super::{Context, Text, Tone, snippets};

/// The exit codes. Scripts depend on the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// Anything that has no code of its own.
    Error = 1,
    /// A plan has changes, or there is drift.
    Changes = 2,
    /// The plan no longer describes what the apply would do.
    Stale = 3,
    /// Another run holds the lock.
    Locked = 4,
    /// A policy or an access rule says no.
    Refused = 5,
    /// The root or a rule does not load or evaluate.
    Invalid = 6,
    /// The state fails verification.
    Untrusted = 7,
}

pub type CommandResult = Result<Exit, Failure>;

/// An error as the user will see it. Each group of commands converts its own errors into one.
#[derive(Debug)]
pub struct Failure {
    exit: Exit,
    heading: Heading,
    diagnostics: Option<Diagnostics>,
}

#[derive(Debug)]
enum Heading {
    /// The whole plain text of the error.
    Complete(String),
    /// Introductory text, which the diagnostics follow.
    Opening(String),
    /// What was being done to the root; the diagnostics follow.
    Root(&'static str),
}

impl Failure {
    pub fn new(exit: Exit, message: impl fmt::Display) -> Failure {
        Failure {
            exit,
            heading: Heading::Complete(message.to_string()),
            diagnostics: None,
        }
    }

    /// A failure with exit code 1.
    pub fn error(message: impl fmt::Display) -> Failure {
        Failure::new(Exit::Error, message)
    }

    /// CUE errors below a heading, which may be empty.
    pub fn cue(exit: Exit, heading: impl fmt::Display, errors: impl Into<Diagnostics>) -> Failure {
        Failure {
            exit,
            heading: Heading::Opening(heading.to_string()),
            diagnostics: Some(errors.into()),
        }
    }

    /// CUE errors met while "loading" or "evaluating" the root.
    pub fn in_root(exit: Exit, activity: &'static str, errors: impl Into<Diagnostics>) -> Failure {
        Failure {
            exit,
            heading: Heading::Root(activity),
            diagnostics: Some(errors.into()),
        }
    }

    /// Attaches diagnostics whose source lines a terminal shows. The message is complete without
    /// them.
    pub fn with_source(mut self, errors: impl Into<Diagnostics>) -> Failure {
        self.diagnostics = Some(errors.into());
        self
    }

    pub fn exit(&self) -> Exit {
        self.exit
    }

    pub fn with_exit(mut self, exit: Exit) -> Failure {
        self.exit = exit;
        self
    }

    /// The whole error as plain text.
    pub(super) fn text(&self, context: &Context) -> String {
        self.message(context, self.diagnostics.as_ref())
    }

    /// Prints the error on stderr, and also on stdout if that carries Markdown or JSON.
    pub(super) fn report(self, context: &Context) -> Exit {
        let whole = self.text(context);
        let shown = self.diagnostics.as_ref().filter(|_| context.shows_source());
        let abridged = shown.map(snippets::abridge);
        let message = match &abridged {
            Some(abridged) => self.message(context, Some(abridged)),
            None => whole.clone(),
        };
        context.err(Text::from("\n").with(Tone::Bad, "Error: ").plain(message));
        if let Some(abridged) = &abridged {
            context.err_exact(&snippets::render(abridged, context.colours(&io::stderr())));
        } else if let Some(errors) = &self.diagnostics {
            context.err_exact(&snippets::hints(errors));
        }
        context.out_markdown(|| markdown::failure(&whole));
        if context.json() {
            let code = self.exit as u8;
            context.out_json_line(
                &serde_json::json!({"code": code, "kind": "error", "message": whole}),
            );
        }
        self.exit
    }

    fn message(&self, context: &Context, diagnostics: Option<&Diagnostics>) -> String {
        let opening = match &self.heading {
            Heading::Complete(message) => return message.clone(),
            Heading::Opening(text) => text.clone(),
            Heading::Root(activity) => {
                format!("{activity} {}:", context.directory_as_given().display())
            }
        };
        match diagnostics {
            Some(errors) if opening.is_empty() => errors.to_string(),
            Some(errors) => format!("{opening}\n{errors}"),
            None => opening,
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::error(error)
    }
}
