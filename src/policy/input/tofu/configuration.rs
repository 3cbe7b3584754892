//! What a plan says of its configuration: the blocks, and for each expression either its constant
//! value or the references in it. Locals and dynamic blocks are left out.

use std::collections::BTreeMap;

use pravo_cue::Data;
use rustc_hash::FxHashMap as HashMap;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use super::address::{InstanceAddress, ReferencePath, steps, unquoted};
use super::credentials::without_credentials;

#[derive(Deserialize)]
pub struct Configuration {
    #[serde(default)]
    pub provider_config: BTreeMap<String, Provider>,
    #[serde(default)]
    pub root_module: Module,
}

#[derive(Deserialize)]
pub struct Provider {
    pub name: Option<String>,
    pub full_name: Option<String>,
    pub version_constraint: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module {
    #[serde(deserialize_with = "by_address")]
    pub resources: HashMap<String, Block>,
    pub module_calls: BTreeMap<String, Block>,
    pub outputs: BTreeMap<String, Output>,
    pub variables: BTreeMap<String, Variable>,
}

/// A resource, a data source or a module call.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    address: String,
    pub provider_config_key: String,
    pub expressions: Body,
    #[serde(rename = "count_expression", alias = "for_each_expression")]
    pub repetition: Option<PlanExpression>,
    pub depends_on: Vec<String>,
    pub provisioners: Vec<Provisioner>,
    #[serde(alias = "resolved_source")]
    pub source: Option<String>,
    version_constraint: String,
    pub module: Option<Box<Module>>,
}

#[derive(Deserialize)]
pub struct Provisioner {
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(default)]
    pub expressions: Body,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Output {
    pub expression: Option<PlanExpression>,
    pub depends_on: Vec<String>,
    pub sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub default: Json,
    sensitive: bool,
}

pub type Body = BTreeMap<String, PlanExpression>;

/// An attribute's expression, or the nested blocks of one name, as a plan lists it.
#[derive(Deserialize)]
#[serde(from = "Json")]
pub enum PlanExpression {
    Constant(Json),
    References(Vec<String>),
    Blocks(Vec<Body>),
}

fn by_address<'de, D: Deserializer<'de>>(from: D) -> Result<HashMap<String, Block>, D::Error> {
    let blocks = Vec::<Block>::deserialize(from)?.into_iter();
    Ok(blocks.map(|block| (block.address.clone(), block)).collect())
}

impl From<Json> for PlanExpression {
    fn from(mut json: Json) -> PlanExpression {
        let body = |block| match block {
            Json::Object(members) => members
                .into_iter()
                .map(|(name, it)| (name, it.into()))
                .collect(),
            _ => Body::new(),
        };
        // A block may have an attribute or a block that is named `references`.
        let references = json.get("references").map(Vec::<String>::deserialize);
        if let Some(Ok(references)) = references {
            return PlanExpression::References(references);
        }
        if let Some(value) = json.get_mut("constant_value") {
            return PlanExpression::Constant(value.take());
        }
        match json {
            Json::Array(blocks) => PlanExpression::Blocks(blocks.into_iter().map(body).collect()),
            Json::Object(ref members) if !members.is_empty() => {
                PlanExpression::Blocks(vec![body(json)])
            }
            _ => PlanExpression::References(Vec::new()),
        }
    }
}

impl PlanExpression {
    /// The list of references of each expression in it.
    pub fn reference_lists(&self) -> Vec<&[String]> {
        match self {
            PlanExpression::Constant(_) => Vec::new(),
            PlanExpression::References(references) => vec![references],
            PlanExpression::Blocks(bodies) => bodies
                .iter()
                .flat_map(Body::values)
                .flat_map(PlanExpression::reference_lists)
                .collect(),
        }
    }

    pub fn references(&self) -> impl Iterator<Item = &String> {
        self.reference_lists().into_iter().flatten()
    }
}

/// Recovers the references that the author wrote, in order, from the list that the plan gives.
///
/// In that list `a.b[0].id` is followed by its prefixes `a.b[0]` and `a.b`, which are dropped here.
/// Format 0.1 is `abridged`: it has only `a.b[0]`, so an `a.b` after that is another reference.
pub fn written_references(listed: &[String], abridged: bool) -> Vec<ReferencePath> {
    let mut paths = Vec::new();
    let mut listed = listed
        .iter()
        .filter(|it| !it.starts_with("provider::"))
        .peekable();
    while let Some(reference) = listed.next() {
        let all = steps(reference);
        let is_module = all.first() == Some(&"module");
        let block = match all.first() {
            Some(&"self") => 1,
            Some(&"data" | &"ephemeral") => 3,
            _ => 2,
        };
        let instance = block + usize::from(all.get(block).is_some_and(|it| it.starts_with('[')));
        let shortest = match is_module && all.len() > instance {
            true => instance,
            false => block,
        };
        if !abridged || all.len() > instance + usize::from(is_module) {
            for length in (shortest..all.len()).rev() {
                listed.next_if(|next| steps(next)[..] == all[..length]);
            }
        }
        paths.push(all.into_iter().map(unquoted).collect());
    }
    paths
}

impl Configuration {
    /// The module that these calls lead to.
    pub fn module(&self, calls: impl IntoIterator<Item = impl AsRef<str>>) -> Option<&Module> {
        calls
            .into_iter()
            .try_fold(&self.root_module, |caller, name| {
                caller.module_calls.get(name.as_ref())?.module.as_deref()
            })
    }

    /// The block that an instance comes from.
    pub fn resource(&self, instance: &InstanceAddress) -> Option<&Block> {
        let module = self.module(instance.modules.iter().map(|(name, _)| name))?;
        module.resources.get(instance.block)
    }

    pub fn declares(&self, address: &str) -> bool {
        self.resource(&InstanceAddress::parse(address)).is_some()
    }

    /// Every module call at any depth, under its address.
    pub fn calls(&self) -> Vec<(String, &Block)> {
        fn collect<'a>(module: &'a Module, prefix: &str, found: &mut Vec<(String, &'a Block)>) {
            for (name, call) in &module.module_calls {
                let address = format!("{prefix}module.{name}");
                let inner = format!("{address}.");
                found.push((address, call));
                call.module
                    .iter()
                    .for_each(|module| collect(module, &inner, found));
            }
        }
        let mut found = Vec::new();
        collect(&self.root_module, "", &mut found);
        found
    }

    /// The root, and the module of every call.
    pub fn all_modules(&self) -> impl Iterator<Item = &Module> {
        let called = self
            .calls()
            .into_iter()
            .filter_map(|(_, call)| call.module.as_deref());
        called.chain([&self.root_module])
    }

    pub fn has_data_sources(&self) -> bool {
        let mut addresses = self.all_modules().flat_map(|it| it.resources.keys());
        addresses.any(|address| address.starts_with("data."))
    }

    /// The document's `modules`.
    pub fn modules(&self) -> Data {
        let entry = |(address, call): (String, &Block)| {
            let source = call.source.as_deref().map(without_credentials);
            Data::from_iter([
                ("addr", address.into()),
                (
                    "source",
                    source.map_or(Data::Unknown(pravo_cue::Kind::STRING), Data::from),
                ),
                ("version", call.version_constraint.as_str().into()),
            ])
        };
        self.calls().into_iter().map(entry).collect()
    }
}

impl Module {
    pub fn has_sensitive_variable(&self, name: &str) -> bool {
        self.variables.get(name).is_some_and(|it| it.sensitive)
    }
}
