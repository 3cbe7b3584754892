//! Splits the command line for the transaction log into flag values, which may be secrets, and
//! plain words.

use std::collections::HashSet;
use std::ffi::OsString;

use clap::CommandFactory;

use crate::cli::arguments::{Cli, all_arguments};
use crate::state::CommandWord;

/// The flags of every command. A flag counts as taking a value if it does so in any command.
#[derive(Default)]
struct KnownFlags {
    long: HashSet<String>,
    long_with_value: HashSet<String>,
    short_with_value: HashSet<char>,
}

pub fn words(arguments: impl Iterator<Item = OsString>) -> Vec<CommandWord> {
    let flags = KnownFlags::of(&Cli::command());
    let mut arguments = (arguments.skip(1)).map(|word| word.to_string_lossy().into_owned());
    let mut words = vec![CommandWord::Plain("pravo".into())];
    while let Some(word) = arguments.next() {
        match flags.value_start(&word) {
            None => words.push(CommandWord::Plain(word)),
            Some(start) if start < word.len() || word.ends_with('=') => {
                let (flag, value) = (word[..start].into(), word[start..].into());
                words.push(CommandWord::Value { flag, value });
            }
            Some(_) => words.push(CommandWord::Value {
                flag: word + " ",
                value: arguments.next().unwrap_or_default(),
            }),
        }
    }
    words
}

impl KnownFlags {
    fn of(definition: &clap::Command) -> KnownFlags {
        let mut flags = KnownFlags::default();
        for argument in all_arguments(definition) {
            let long = argument.get_long().map(str::to_owned);
            flags.long.extend(long.clone());
            if argument.get_action().takes_values() && !argument.is_require_equals_set() {
                flags.long_with_value.extend(long);
                flags.short_with_value.extend(argument.get_short());
            }
        }
        flags
    }

    /// Where a value begins in this word: at its end, if the value is the next word.
    fn value_start(&self, word: &str) -> Option<usize> {
        let bare = word.strip_prefix("--").or(word.strip_prefix('-'))?;
        let name = bare.split('=').next().unwrap_or(bare);
        if !self.long.contains(name) {
            let short = word.find(|letter| self.short_with_value.contains(&letter));
            return short.map(|at| at + 1);
        }
        let separate = self.long_with_value.contains(name).then_some(word.len());
        word.find('=').map(|at| at + 1).or(separate)
    }
}
