//! Errors as plain data, which the caller renders.

use std::fmt;

use super::{Path, Position};

/// What sort of failure a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The text does not parse, load or compile.
    Source,
    /// No value can satisfy the constraints.
    Conflict,
    /// An `error()` fired.
    Raised,
    /// More information could still give a value.
    Incomplete,
    /// The result depends on a value that the host will know later.
    Unknown,
    /// Evaluation was abandoned, and says nothing about the value.
    Limit,
}

/// A position and its part in the error, such as "the value".
#[derive(Clone, Debug)]
pub struct Mark {
    pub position: Position,
    pub role: String,
}

/// One failure, and where it lies.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub class: Class,
    /// The value that failed. It is empty for the root, and for a text that does not parse.
    pub path: Path,
    /// Never holds a sensitive value.
    pub message: String,
    /// It concerns a sensitive value, which the source at its marks may contain.
    pub is_sensitive: bool,
    /// Set when a document fails a rule, unless an `error()` or an unknown is the cause: one
    /// sentence with the path, the value found and what was wanted. It holds no sensitive value
    /// either.
    pub statement: Option<String>,
    /// The places in the source that took part.
    pub marks: Vec<Mark>,
    /// How the error might be fixed, such as the name that was probably meant.
    pub hint: Option<String>,
    /// The failed alternatives of a disjunction.
    pub causes: Vec<Diagnostic>,
}

/// One or more independent errors.
#[derive(Clone, Debug)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostic {
    pub fn new(class: Class, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            class,
            path: Path::default(),
            message: message.into(),
            is_sensitive: false,
            statement: None,
            marks: Vec::new(),
            hint: None,
            causes: Vec::new(),
        }
    }

    pub fn at(mut self, position: Position, role: impl Into<String>) -> Diagnostic {
        let role = role.into();
        self.marks.push(Mark { position, role });
        self
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Diagnostic {
        self.hint = Some(hint.into());
        self
    }
}

/// The plain form: `PATH: MESSAGE:` and an indented line for each position.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.0.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)?;
        if !self.marks.is_empty() || !self.causes.is_empty() {
            f.write_str(":")?;
        }
        for mark in &self.marks {
            write!(f, "\n    {}", mark.position)?;
        }
        self.causes
            .iter()
            .try_for_each(|cause| write!(f, "\n{cause}"))
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.0.iter().enumerate() {
            let separator = if index == 0 { "" } else { "\n" };
            write!(f, "{separator}{diagnostic}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

impl std::error::Error for Diagnostics {}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Diagnostics {
        Diagnostics(vec![diagnostic])
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerated = name.chars().count().div_ceil(3);
    let lower = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|&candidate| candidate != name)
        .map(|candidate| {
            (
                strsim::osa_distance(&lower, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|&(distance, _)| distance <= tolerated && distance < name.chars().count())
        .min()
        .map(|(_, candidate)| candidate)
}
