//! `pravo state graph` and `dependents`, which print the dependencies between records.

use serde::Serialize;

use super::{OpenMode, StateFlags, print_list};
use crate::cli::{CommandResult, Context, Exit, escape_controls};
use crate::model::Address;
use crate::state::Error;

#[derive(Serialize)]
struct Edge<'a> {
    from: &'a Address,
    to: &'a Address,
}

pub async fn edges(dot: bool, target: &StateFlags, context: &Context) -> CommandResult {
    let snapshot = target.open(OpenMode::Structure, context).await?.snapshot();
    let edges = snapshot.records().flat_map(|record| {
        let from = &record.address;
        (record.resource.facts.dependencies.iter()).map(move |to| Edge { from, to })
    });
    let edges: Vec<_> = edges.collect();
    if dot && !context.json() {
        let nodes = (snapshot.records()).map(|record| format!("  {};\n", dot_id(&record.address)));
        let arrows =
            (edges.iter()).map(|it| format!("  {} -> {};\n", dot_id(it.from), dot_id(it.to)));
        let body: String = nodes.chain(arrows).collect();
        context.out(format!("digraph state {{\n{body}}}"));
    } else {
        print_list(&edges, |it| format!("{} -> {}", it.from, it.to), context);
    }
    Ok(Exit::Success)
}

pub async fn dependents(address: Address, target: &StateFlags, context: &Context) -> CommandResult {
    let snapshot = target.open(OpenMode::Structure, context).await?.snapshot();
    let dependents = Vec::from_iter(snapshot.dependents(std::slice::from_ref(&address)));
    if dependents.is_empty() && snapshot.get(&address).is_none() {
        return Err(Error::NoRecord(address).into());
    }
    print_list(&dependents, Address::to_string, context);
    Ok(Exit::Success)
}

/// Quotes an address for Graphviz, which interprets entities such as `&#27;` as well as
/// backslashes.
fn dot_id(address: &Address) -> String {
    let escaped = escape_controls(&address.to_string())
        .replace('\\', r"\\")
        .replace('"', r#"\""#)
        .replace('&', "&amp;");
    format!("\"{escaped}\"")
}
