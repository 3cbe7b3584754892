//! The flags that give values to `@tag` fields, and to the variables of a migrated root.

use std::collections::BTreeMap;

use clap::{Arg, ArgAction, ArgMatches, Command};
use pravo_cue::load::Tags;

use super::Failure;
use crate::hcl::{ENVIRONMENT_PREFIX, VariableFlag};
use crate::providers::Platform;

/// For a command that loads a root.
#[derive(Clone, Default, clap::Args)]
pub struct TagFlags {
    #[command(flatten)]
    pub plain: PlainTagFlags,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Clone, Default, clap::Args)]
pub struct PlainTagFlags {
    /// Give a value to the fields marked @tag(NAME)
    #[arg(short = 't', long = "tag", value_name = "NAME=VALUE")]
    pub tags: Vec<String>,
    /// Supply the system's values to @tag(NAME,var=VAR)
    #[arg(short = 'T', long)]
    pub inject_vars: bool,
}

/// `--var` and `--var-file` in the order in which they were given, since the last counts.
#[derive(Clone, Default)]
pub struct VariableFlags(pub Vec<VariableFlag>);

impl TagFlags {
    pub fn resolve(&self) -> Result<Tags, Failure> {
        let mut tags = self.plain.resolve()?;
        let environment = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            (name.starts_with(ENVIRONMENT_PREFIX)).then(|| (name, value.to_string_lossy().into()))
        });
        let flags = self
            .variables
            .0
            .iter()
            .enumerate()
            .map(|(at, it)| it.entry(at));
        tags.variables.extend(environment.chain(flags));
        Ok(tags)
    }
}

impl PlainTagFlags {
    pub fn resolve(&self) -> Result<Tags, Failure> {
        Ok(Tags {
            values: self.tags.clone(),
            variables: if self.inject_vars {
                system_variables()?
            } else {
                BTreeMap::new()
            },
        })
    }
}

impl clap::Args for VariableFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name, value, help| {
            Arg::new(name)
                .long(name)
                .value_name(value)
                .help(help)
                .action(ArgAction::Append)
        };
        command.args([
            flag(
                "var",
                "NAME=VALUE",
                "Give a value to a variable of a migrated root",
            ),
            flag(
                "var-file",
                "FILE",
                "Take the values of variables from a .tfvars file",
            ),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        VariableFlags::augment_args(command)
    }
}

impl clap::FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<VariableFlags, clap::Error> {
        let placed = |name, given: fn(String) -> VariableFlag| {
            let values = matches.get_many::<String>(name).into_iter().flatten();
            (matches.indices_of(name).into_iter().flatten()).zip(values.cloned().map(given))
        };
        let all = placed("var", VariableFlag::Value).chain(placed("var-file", VariableFlag::File));
        Ok(VariableFlags(
            BTreeMap::from_iter(all).into_values().collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = VariableFlags::from_arg_matches(matches)?;
        Ok(())
    }
}

/// The variables that `-T` injects. `os` and `arch` have the spellings that cue uses.
fn system_variables() -> Result<BTreeMap<String, String>, Failure> {
    let Platform { os, arch } = Platform::current();
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(Failure::error)?;
    let variables = [
        ("now", Some(jiff::Timestamp::now().to_string())),
        ("os", Some(os)),
        ("arch", Some(arch)),
        ("cwd", Some(std::env::current_dir()?.display().to_string())),
        ("username", whoami::username().ok()),
        ("hostname", whoami::hostname().ok()),
        ("rand", Some(u128::from_le_bytes(random).to_string())),
    ];
    Ok(variables
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value?)))
        .collect())
}
