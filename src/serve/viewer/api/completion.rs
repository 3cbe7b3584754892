//! Serves the names that the studio's editor can complete, in the form of `policy::plan_outline`.

use std::collections::{BTreeMap, BTreeSet};

use pravo_cue::{NATIVES, stdlib};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::NoQuery;
use crate::model::{Block, Mode, NestedBlock, Nesting, Shape, Type};
use crate::policy::{PACK_PATH, pack_outline, plan_outline};
use crate::serve::viewer::plans::PlanKind;
use crate::serve::viewer::{Result, ViewerError, Workspace};

const MODES: [Mode; 2] = [Mode::Managed, Mode::Data];

#[derive(Deserialize)]
pub struct TypeQuery {
    name: String,
}

/// The fields of a plan, the known types, and the members of the library's packages.
pub fn names(workspace: &Workspace, _: NoQuery) -> Result<Value> {
    let view = workspace.state_view()?;
    let catalog = view.types.catalog()?;
    let types = MODES.into_iter().flat_map(|mode| view.types.names(mode));
    let types = types.chain(catalog.kind_names());
    let records = view.snapshot.records();
    let in_use = records.map(|record| record.resource.facts.type_name.to_string());
    let mut in_use = BTreeSet::from_iter(in_use);
    for file in workspace.files.all_dropped() {
        if let Ok(opened) = workspace.open(&view, &PlanKind::Dropped.key(file.number)) {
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

/// The attribute tree of a resource type or, for a Kubernetes kind, one tree for each version.
pub fn attributes(workspace: &Workspace, TypeQuery { name }: TypeQuery) -> Result<Value> {
    let view = workspace.state_view()?;
    let schema = (MODES.into_iter()).find_map(|mode| view.types.get(mode, &name));
    let shapes = match schema {
        Some(schema) => vec![of_block(&schema.block)],
        None => view.types.catalog()?.kind_outlines(&name),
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
