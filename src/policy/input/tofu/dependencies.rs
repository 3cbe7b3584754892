//! Which resources a resource of an OpenTofu plan refers to.
//!
//! The plan lists references for each block of the configuration, not for each instance, and
//! relative to its module: `var.bucket` may stand for `module.logs["eu"].aws_s3_bucket.b[0]`.

use std::collections::{BTreeMap, BTreeSet};

use pravo_cue::Data;
use rustc_hash::{FxHashMap as HashMap, FxHashSet as HashSet};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use smallvec::SmallVec;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    root_module: Block,
}

/// A module, a module call, a resource, a provisioner or an output: each has some of these keys.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    address: String,
    #[serde(deserialize_with = "by_address")]
    resources: HashMap<String, Block>,
    module_calls: HashMap<String, Block>,
    module: Option<Box<Block>>,
    outputs: BTreeMap<String, Block>,
    expressions: BTreeMap<String, References>,
    expression: References,
    #[serde(rename = "count_expression", alias = "for_each_expression")]
    repetition: References,
    depends_on: Vec<String>,
    provisioners: Vec<Block>,
}

fn by_address<'de, D: Deserializer<'de>>(from: D) -> Result<HashMap<String, Block>, D::Error> {
    let blocks = Vec::<Block>::deserialize(from)?.into_iter();
    Ok(blocks.map(|block| (block.address.clone(), block)).collect())
}

/// Those of an expression, or of all the expressions in a nested block.
#[derive(Default, Deserialize)]
#[serde(from = "Json")]
struct References(Vec<String>);

impl From<Json> for References {
    fn from(expression: Json) -> References {
        let mut found = References::default();
        found.collect(&expression);
        found
    }
}

impl References {
    fn collect(&mut self, expression: &Json) {
        match expression {
            Json::Array(blocks) => blocks.iter().for_each(|block| self.collect(block)),
            Json::Object(members) => {
                for (_, member) in members.iter().filter(|(key, _)| *key != "constant_value") {
                    let listed = member.as_array().into_iter().flatten();
                    self.add(listed.filter_map(Json::as_str));
                    self.collect(member);
                }
            }
            _ => {}
        }
    }

    /// `a.b[0].id` is followed by `a.b[0]` and `a.b`, which would stand for every instance.
    fn add<'a>(&mut self, listed: impl Iterator<Item = &'a str>) {
        let mut previous = "";
        for reference in listed {
            let rest = previous.strip_prefix(reference);
            if !rest.is_some_and(|rest| rest.starts_with(['.', '['])) {
                self.0.push(reference.to_owned());
            }
            previous = reference;
        }
    }
}

/// A name in an address, and its instance key with the brackets, which may be empty.
type Segment<'a> = (&'a str, &'a str);

fn segments(mut address: &str) -> SmallVec<[Segment<'_>; 6]> {
    let mut found = SmallVec::new();
    loop {
        address = address.trim_start_matches(['.', '[']);
        if address.is_empty() {
            return found;
        }
        let (name, rest) = address.split_at(address.find(['.', '[']).unwrap_or(address.len()));
        let (key, rest) = rest.split_at(key_length(rest).unwrap_or(0));
        found.push((name, key));
        address = rest;
    }
}

/// Of the `[0]` or `["a.b]"]` that the text starts with.
fn key_length(text: &str) -> Option<usize> {
    let mut bytes = text.strip_prefix('[')?.bytes().enumerate();
    let mut is_quoted = false;
    loop {
        match bytes.next()? {
            (_, b'"') => is_quoted = !is_quoted,
            (_, b'\\') if is_quoted => drop(bytes.next()),
            (at, b']') if !is_quoted => return Some(at + 2),
            _ => {}
        }
    }
}

/// An address taken apart.
pub struct Instance<'a> {
    /// The calls that lead to its module.
    pub modules: Vec<Segment<'a>>,
    /// As its module's configuration has it: `data.local_file.motd`.
    pub block: &'a str,
    key: &'a str,
}

impl<'a> Instance<'a> {
    pub fn parse(address: &'a str) -> Instance<'a> {
        let all = segments(address);
        let (mut modules, mut rest) = (Vec::new(), &all[..]);
        while let [("module", _), call, more @ ..] = rest {
            modules.push(*call);
            rest = more;
        }
        let length = match rest {
            [("data" | "ephemeral", _), ..] => 3,
            _ => 2,
        };
        let rest = &rest[..length.min(rest.len())];
        let offset = |name: &str| name.as_ptr().addr() - address.as_ptr().addr();
        let ends = rest.first().zip(rest.last());
        Instance {
            modules,
            block: ends.map_or("", |((first, _), (last, _))| {
                &address[offset(first)..offset(last) + last.len()]
            }),
            key: rest.last().map_or("", |(_, key)| key),
        }
    }
}

type Module<'a> = Vec<Segment<'a>>;

pub struct Resolver<'a> {
    root: &'a Block,
    /// For each instance of a module: its blocks, and their addresses by instance key.
    instances: BTreeMap<Module<'a>, HashMap<&'a str, HashMap<&'a str, &'a str>>>,
    /// All the instances of a block share one list.
    resolved: HashMap<(Module<'a>, &'a str), Data>,
}

#[derive(Default)]
struct Search<'a> {
    waiting: Vec<(Module<'a>, &'a str)>,
    seen: HashSet<(Module<'a>, &'a str)>,
    found: BTreeSet<String>,
}

impl<'a> Search<'a> {
    fn follow(&mut self, module: &[Segment<'a>], references: &'a [String]) {
        for reference in references {
            if self.seen.insert((module.to_vec(), reference)) {
                self.waiting.push((module.to_vec(), reference));
            }
        }
    }
}

impl<'a> Resolver<'a> {
    pub fn new(configuration: &'a Configuration, addresses: impl Iterator<Item = &'a str>) -> Self {
        let mut instances = BTreeMap::<_, HashMap<_, HashMap<_, _>>>::new();
        for address in addresses {
            let Instance {
                modules,
                block,
                key,
            } = Instance::parse(address);
            for length in 0..modules.len() {
                instances.entry(modules[..length].to_vec()).or_default();
            }
            let blocks = instances.entry(modules).or_default();
            blocks.entry(block).or_default().insert(key, address);
        }
        Resolver {
            root: &configuration.root_module,
            instances,
            resolved: HashMap::default(),
        }
    }

    /// A sorted list of addresses.
    pub fn dependencies(&mut self, address: &'a str) -> Data {
        let Instance { modules, block, .. } = Instance::parse(address);
        let key = (modules, block);
        if let Some(known) = self.resolved.get(&key) {
            return known.clone();
        }
        let found = Data::from_iter(self.search(&key.0, key.1).into_iter().map(Data::from));
        self.resolved.insert(key, found.clone());
        found
    }

    /// Whether the configuration has the block that an instance comes from.
    pub fn declares(&self, address: &str) -> bool {
        let Instance { modules, block, .. } = Instance::parse(address);
        self.resource(&modules, block).is_some()
    }

    fn search(&self, module: &[Segment<'a>], block: &str) -> BTreeSet<String> {
        let mut search = Search::default();
        if let Some(resource) = self.resource(module, block) {
            let bodies = resource.provisioners.iter().chain([resource]);
            let expressions = bodies.flat_map(|body| body.expressions.values());
            for references in expressions.chain([&resource.repetition]) {
                search.follow(module, &references.0);
            }
            self.depend_on(module, resource, &mut search);
        }
        for length in 1..=module.len() {
            if let Some(call) = self.call(&module[..length]) {
                self.depend_on(&module[..length - 1], call, &mut search);
            }
        }
        while let Some((module, reference)) = search.waiting.pop() {
            self.resolve(&module, reference, &mut search);
        }
        search.found
    }

    /// To depend on a module is to depend on everything in it, not only on its outputs.
    fn depend_on(&self, module: &[Segment<'a>], block: &'a Block, search: &mut Search<'a>) {
        search.follow(module, &block.depends_on);
        for reference in &block.depends_on {
            if let [("module", _), call] = segments(reference)[..] {
                let blocks = self.under(module, call).flat_map(|(_, all)| all.values());
                let addresses = blocks.flat_map(HashMap::values);
                search.found.extend(addresses.map(|&addr| addr.to_owned()));
            }
        }
    }

    fn resolve(&self, module: &[Segment<'a>], reference: &'a str, search: &mut Search<'a>) {
        match &segments(reference)[..] {
            [("var", _), (name, _), ..] => {
                let (Some(call), Some((_, caller))) = (self.call(module), module.split_last())
                else {
                    return;
                };
                let given = call.expressions.get(*name).map_or(&[][..], |refs| &refs.0);
                search.follow(caller, given);
                if given.iter().any(|reference| reference.starts_with("each.")) {
                    search.follow(caller, &call.repetition.0);
                }
            }
            [("module", _), call, rest @ ..] => {
                let known = self.under(module, *call).map(|(path, _)| path.clone());
                let mut called: Vec<_> = known.filter(|p| p.len() == module.len() + 1).collect();
                if called.is_empty() {
                    // A module with no resources still passes values through.
                    called.push([module, &[*call]].concat());
                }
                for path in called {
                    let outputs = self.module(&path).into_iter().flat_map(|m| &m.outputs);
                    for (name, output) in outputs {
                        if rest.first().is_none_or(|(wanted, _)| wanted == name) {
                            search.follow(&path, &output.expression.0);
                            self.depend_on(&path, output, search);
                        }
                    }
                }
            }
            _ => search.found.extend(self.instances_of(module, reference)),
        }
    }

    fn instances_of(&self, module: &[Segment<'a>], reference: &str) -> Vec<String> {
        let Instance { block, key, .. } = Instance::parse(reference);
        let instances = self.instances.get(module).and_then(|all| all.get(block));
        match instances.map(|all| (all, all.get(key))) {
            Some((_, Some(&one))) => vec![one.to_owned()],
            Some((all, None)) => all.values().map(|&addr| addr.to_owned()).collect(),
            // A data source that was read during the plan is not among its changes.
            None if block.starts_with("data.") => {
                let calls = module
                    .iter()
                    .map(|(name, key)| format!("module.{name}{key}."));
                vec![format!("{}{block}{key}", calls.collect::<String>())]
            }
            None => Vec::new(),
        }
    }

    /// The modules at and below a call; of all its instances, if the call has no key.
    fn under(
        &self,
        caller: &[Segment<'a>],
        call: Segment<'a>,
    ) -> impl Iterator<Item = (&Module<'a>, &HashMap<&'a str, HashMap<&'a str, &'a str>>)> {
        let from = self.instances.range([caller, &[call]].concat()..);
        from.take_while(move |(path, _)| {
            let next = path.strip_prefix(caller).and_then(|rest| rest.first());
            next.is_some_and(|next| *next == call || (next.0, "") == call)
        })
    }

    fn resource(&self, module: &[Segment], block: &str) -> Option<&'a Block> {
        self.module(module)?.resources.get(block)
    }

    fn call(&self, module: &[Segment]) -> Option<&'a Block> {
        let ((name, _), caller) = module.split_last()?;
        self.module(caller)?.module_calls.get(*name)
    }

    fn module(&self, module: &[Segment]) -> Option<&'a Block> {
        (module.iter()).try_fold(self.root, |caller, (name, _)| {
            caller.module_calls.get(*name)?.module.as_deref()
        })
    }
}
