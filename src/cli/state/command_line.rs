//! Tells the values of flags, which may be secrets, from the rest of a command line.

use std::collections::HashSet;
use std::ffi::OsString;

use clap::CommandFactory;

use crate::cli::arguments::{Cli, all_arguments};
use crate::state::Word;

/// The flags of every command. If any command gives one a value, it is taken to have one.
#[derive(Default)]
struct Flags {
    long: HashSet<String>,
    long_with_value: HashSet<String>,
    short_with_value: HashSet<char>,
}

pub fn words(arguments: impl Iterator<Item = OsString>) -> Vec<Word> {
    let flags = Flags::of(&Cli::command());
    let mut arguments = (arguments.skip(1)).map(|word| word.to_string_lossy().into_owned());
    let mut words = vec![Word::Plain("pravo".into())];
    while let Some(word) = arguments.next() {
        match flags.value_start(&word) {
            None => words.push(Word::Plain(word)),
            Some(start) if start < word.len() || word.ends_with('=') => {
                let (flag, value) = (word[..start].into(), word[start..].into());
                words.push(Word::Value { flag, value });
            }
            Some(_) => words.push(Word::Value {
                flag: word + " ",
                value: arguments.next().unwrap_or_default(),
            }),
        }
    }
    words
}

impl Flags {
    fn of(grammar: &clap::Command) -> Flags {
        let mut flags = Flags::default();
        for argument in all_arguments(grammar) {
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
