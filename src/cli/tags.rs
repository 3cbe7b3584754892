//! The flags that give values to `@tag` fields.

use std::collections::BTreeMap;

use pravo_cue::load::Tags;

use super::Failure;
use crate::providers::Platform;

#[derive(Clone, Default, clap::Args)]
pub struct TagFlags {
    /// Give a value to the fields marked @tag(NAME)
    #[arg(short = 't', long = "tag", value_name = "NAME=VALUE")]
    pub tags: Vec<String>,
    /// Supply the system's values to @tag(NAME,var=VAR)
    #[arg(short = 'T', long)]
    pub inject_vars: bool,
}

impl TagFlags {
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

/// Systems and processors go by the names that cue gives them.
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
