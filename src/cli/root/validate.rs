//! `pravo validate`, which checks the root without opening its state.

use crate::cli::{CommandResult, Context, Exit, Failure, TagFlags, Text, Tone};
use crate::engine::root::DeclarationCounts;
use crate::hcl::with_unknown_variables;

pub fn run(tags: &TagFlags, context: &Context) -> CommandResult {
    let mut root = super::load(context, &with_unknown_variables(tags.resolve()?))?;
    let counts = root
        .validate()
        .map_err(|error| Failure::from(error).with_exit(Exit::Invalid))?;
    let DeclarationCounts {
        calls,
        data_sources,
        ephemeral,
        outputs,
        providers,
        resources,
    } = counts;
    if context.json() {
        context.out_json(&serde_json::json!({
            "calls": calls,
            "data_sources": data_sources,
            "ephemeral": ephemeral,
            "outputs": outputs,
            "providers": providers,
            "resources": resources,
            "valid": true,
        }));
    } else {
        context.out(Text::toned(Tone::Good, "Success!").plain(format!(
            " {resources} resources, {data_sources} data sources, {ephemeral} ephemeral, {calls} function calls, {outputs} outputs across {providers} providers."
        )));
    }
    Ok(Exit::Success)
}
