//! The examples at the end of each `--help`. `examples.txt` has a paragraph for each command.

fn examples_of(name: &str) -> Option<&'static str> {
    let mut paragraphs = include_str!("examples.txt").split("\n\n");
    paragraphs.find_map(|text| text.strip_prefix(name)?.strip_prefix(":\n"))
}

/// Adds the examples to a command and its subcommands. `name` is the command's full name, such as
/// `pravo state list`.
pub fn attach(command: clap::Command, name: &str) -> clap::Command {
    let examples = examples_of(name).map(|lines| format!("Examples:\n{lines}"));
    let command = command.after_help(examples.unwrap_or_default());
    command.mut_subcommands(|inner| {
        let name = format!("{name} {}", inner.get_name());
        attach(inner, &name)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use crate::cli::arguments::{Cli, ParsedArguments, parse};

    /// Extracts the arguments of the pravo invocation from a shell command line.
    fn call_in(line: &str) -> Vec<&str> {
        let mut words = Vec::new();
        for (index, piece) in line.split('\'').enumerate() {
            match index % 2 {
                0 => words.extend(piece.split_whitespace()),
                _ => words.push(piece),
            }
        }
        let call = words.into_iter().skip_while(|word| *word != "pravo");
        call.take_while(|word| !["|", ">", "#"].contains(word))
            .collect()
    }

    fn check(command: &clap::Command, name: &[&str]) {
        let ParsedArguments::Help(help) = parse(name.iter().chain(&["--help"]).map(Into::into))
        else {
            panic!("{name:?} has no help");
        };
        let Some((_, examples)) = help.split_once("\nExamples:\n") else {
            panic!("{name:?} has no paragraph in examples.txt");
        };
        for line in examples.lines() {
            let call = call_in(line);
            assert!(call.starts_with(name), "{line} is not about {name:?}");
            if let ParsedArguments::UsageError { message, .. } =
                parse(call.into_iter().map(Into::into))
            {
                panic!("{line}\n{message}");
            }
        }
        for argument in command.get_arguments() {
            let id = argument.get_id();
            assert!(
                argument.get_help().is_some(),
                "{name:?} leaves {id} unexplained"
            );
        }
        for inner in command.get_subcommands() {
            check(inner, &[name, &[inner.get_name()]].concat());
        }
    }

    #[test]
    fn every_help_explains_its_arguments_and_has_examples_that_parse() {
        check(&Cli::command(), &["pravo"]);
    }
}
