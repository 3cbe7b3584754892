//! The names that the editor can complete, in the form of `policy::plan_outline`.

use std::collections::{BTreeMap, BTreeSet};

use pravo_cue::{NATIVES, stdlib};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Nothing;
use crate::model::{Block, Mode, NestedBlock, Nesting, Shape, Type};
use crate::policy::{PACK_PATH, pack_outline, plan_outline};
use crate::serve::viewer::plans::Kind;
use crate::serve::viewer::{Result, ViewerError, Workspace};

const MODES: [Mode; 2] = [Mode::Managed, Mode::Data];

#[derive(Deserialize)]
pub struct Which {
    name: String,
}

pub fn names(workspace: &Workspace, _: Nothing) -> Result<Value> {
    let estate = workspace.estate()?;
    let catalog = estate.types.catalog()?;
    let types = MODES.into_iter().flat_map(|mode| estate.types.names(mode));
    let types = types.chain(catalog.kind_names());
    let records = estate.snapshot.records();
    let in_use = records.map(|record| record.resource.facts.type_name.to_string());
    let mut in_use = BTreeSet::from_iter(in_use);
    for file in workspace.shelf.all_dropped() {
        if let Ok(opened) = workspace.open(&estate, &Kind::Dropped.key(file.number)) {
            in_use.extend(opened.document.subjects().map(|[_, ty, _]| ty.to_string()));
        }
    }
    // The predeclared functions are under the empty path.
    let mut library = BTreeMap::<_, BTreeSet<_>>::new();
    for package in stdlib::PACKAGES {
        library.insert(package.path, package.names().collect());
    }
    for function in NATIVES {
        (library.entry(function.package).or_default()).insert(function.name);
    }
    Ok(json!({
        "plan": plan_outline(),
        "types": BTreeSet::from_iter(types),
        "types_in_use": in_use,
        "library": library,
        "packages": {PACK_PATH: pack_outline()},
    }))
}

/// A Kubernetes kind has a shape for each of its versions.
pub fn attributes(workspace: &Workspace, Which { name }: Which) -> Result<Value> {
    let estate = workspace.estate()?;
    let schema = (MODES.into_iter()).find_map(|mode| estate.types.get(mode, &name));
    let shapes = match schema {
        Some(schema) => vec![of_block(&schema.block)],
        None => estate.types.catalog()?.kind_outlines(&name),
    };
    match shapes.is_empty() {
        true => Err(ViewerError::missing("type", &name)),
        false => Ok(shapes.into()),
    }
}

fn of_block(block: &Block) -> Value {
    let attributes = block.attributes.iter().map(|(name, attribute)| {
        let mut node = match &attribute.shape {
            Shape::Type(ty) => of_type(ty),
            Shape::Nested(nested) => of_nested(nested),
        };
        node["doc"] = attribute.description.as_str().into();
        (name.to_string(), node)
    });
    let blocks = (block.blocks.iter()).map(|(name, nested)| (name.to_string(), of_nested(nested)));
    let fields = Map::from_iter(attributes.chain(blocks));
    json!({"type": "struct", "fields": fields, "doc": block.description})
}

fn of_nested(nested: &NestedBlock) -> Value {
    let element = of_block(&nested.block);
    match nested.nesting {
        Nesting::Single | Nesting::Group => element,
        Nesting::List | Nesting::Set => json!({"type": "list", "element": element}),
        Nesting::Map => json!({"type": "map", "element": element}),
    }
}

fn of_type(ty: &Type) -> Value {
    match ty {
        Type::String => json!({"type": "string"}),
        Type::Number => json!({"type": "number"}),
        Type::Bool => json!({"type": "bool"}),
        Type::Dynamic => json!({"type": "_"}),
        Type::Tuple(_) => json!({"type": "list"}),
        Type::List(of) | Type::Set(of) => json!({"type": "list", "element": of_type(of)}),
        Type::Map(of) => json!({"type": "map", "element": of_type(of)}),
        Type::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(name, ty)| (name.to_string(), of_type(ty)));
            json!({"type": "struct", "fields": Map::from_iter(fields)})
        }
    }
}
