//! The ways in which bytes can fail to be a saved plan.

use serde_json::error::Category;

use super::SavedPlan;

/// A JSON error is kept as its position only, since serde's message may quote a secret value.
#[derive(Debug, thiserror::Error)]
pub enum PlanFormatError {
    #[error("it is not text")]
    NotText,
    #[error("it is not JSON (line {line}, column {column})")]
    NotJson { line: usize, column: usize },
    #[error("it is cut off (line {line}, column {column})")]
    Truncated { line: usize, column: usize },
    #[error("it is JSON, but not what \"plan --out\" writes (line {line}, column {column})")]
    OtherJson { line: usize, column: usize },
    #[error("its format is {0}")]
    OtherFormat(u32),
    #[error("it has no body")]
    NoBody,
    #[error("its tags have been edited")]
    EditedTags,
}

impl From<serde_json::Error> for PlanFormatError {
    fn from(error: serde_json::Error) -> PlanFormatError {
        let (line, column) = (error.line(), error.column());
        match error.classify() {
            Category::Eof => PlanFormatError::Truncated { line, column },
            Category::Data => PlanFormatError::OtherJson { line, column },
            Category::Syntax | Category::Io => PlanFormatError::NotJson { line, column },
        }
    }
}

pub fn require_current(format: u32) -> Result<(), PlanFormatError> {
    match format {
        SavedPlan::FORMAT => Ok(()),
        other => Err(PlanFormatError::OtherFormat(other)),
    }
}
