//! Prompts the user. Each prompt blocks until it is answered.

use std::io::{self, BufRead, IsTerminal, Read};

use secrecy::SecretString;

use super::Context;
use crate::cli::{Failure, Text, Tone, escape_controls};

const MAX_ANSWER_BYTES: u64 = 4096;

impl Context {
    pub fn is_interactive(&self) -> bool {
        io::stdin().is_terminal()
    }

    /// Asks for confirmation. Only the answer `yes` confirms.
    pub fn confirm(&self, question: &str) -> Result<bool, Failure> {
        self.progress(Text::toned(Tone::Strong, format!("\n{question}")));
        Ok(self.ask("  Only \"yes\" approves: ")? == "yes")
    }

    /// Reads one trimmed line, which is empty if the input has ended.
    pub fn ask(&self, prompt: &str) -> Result<String, Failure> {
        self.err_exact(&escape_controls(prompt));
        let mut answer = String::new();
        io::stdin()
            .lock()
            .take(MAX_ANSWER_BYTES)
            .read_line(&mut answer)?;
        if !self.is_interactive() {
            self.err_exact("\n");
        }
        Ok(answer.trim().to_owned())
    }

    /// Reads a line from the terminal without showing it.
    pub fn ask_secret(&self, prompt: &str) -> io::Result<SecretString> {
        rpassword::prompt_password(escape_controls(prompt)).map(SecretString::from)
    }
}
