//! `pravo schema`, which prints the schemas of providers' types and functions.

use std::sync::Arc;

use serde_json::json;

use crate::cli::{Context, TagFlags, Text, Tone};
use crate::engine::install::{Member, Setup, SetupError};
use crate::providers::{Definition, describe};

#[derive(clap::Args)]
pub struct Flags {
    /// TYPE or LOCAL/TYPE in a root; NAMESPACE/PROVIDER/TYPE anywhere
    #[arg(required = true, value_name = "TYPE")]
    types: Vec<String>,
    /// Show only what a configuration must set
    #[arg(long)]
    required: bool,
    #[command(flatten)]
    pub tags: TagFlags,
}

pub fn run(flags: &Flags, setup: &Setup<'_>, context: &Context) -> Result<(), SetupError> {
    let mut entries = Vec::new();
    for (
        index,
        Member {
            package,
            mode,
            name,
        },
    ) in setup.members(&flags.types)?.into_iter().enumerate()
    {
        let mut member = package.schemas()?.member(mode, &name)?;
        if let (true, Definition::Type(schema)) = (flags.required, &mut member) {
            Arc::make_mut(schema).block.retain_required();
        }
        if context.json() {
            let (source, version) = (package.source, package.version);
            entries.push(json!({"source": source, "version": version, "mode": mode, "type": name, "schema": member}));
            continue;
        }
        if index > 0 {
            context.out("");
        }
        for line in describe(mode, &name, &member).lines() {
            let is_comment = line.trim_start().starts_with("//");
            context.out(Text::toned(
                if is_comment { Tone::Faint } else { Tone::Plain },
                line,
            ));
        }
    }
    if context.json() {
        context.out_json(&entries);
    }
    Ok(())
}
