//! Converts pravo's addresses to OpenTofu's.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::engine::run::recorded_owner;
use crate::engine::tfstate::names::{ProviderBlock, at_default_host, underscored, write_subscript};
use crate::engine::tfstate::owners::{InstanceField, local_name};
use crate::model::{Address, AttrStep, Mode, ProviderSource};
use crate::state::Facts;

/// The most ways to parse one address that are tried. Only an address that repeats the word
/// `module` has more.
const MAX_PARSES: usize = 64;

/// One `resource` or `data` block in one instance of a module.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceName {
    pub module: Vec<(String, Option<AttrStep>)>,
    pub is_data: bool,
    pub type_name: String,
    pub name: String,
}

/// A resource, and the key of one of its instances.
pub type InstanceName = (ResourceName, Option<AttrStep>);

impl ResourceName {
    /// The OpenTofu names that an import would turn into this address, the likeliest first.
    ///
    /// In `module.a.b.c.d`, either `b` is an instance key of the module or `d` is one of the
    /// resource, and the record's type tells which. The result is ambiguous only if a key is a word
    /// such as `module`, or is the type's own name.
    pub fn candidates(address: &Address, facts: &Facts) -> Vec<InstanceName> {
        let (steps, is_data) = (address.steps(), facts.mode == Mode::Data);
        let read = |(steps, key): (&[AttrStep], Option<&AttrStep>)| {
            let [rest @ .., AttrStep::Key(type_name), name] = steps else {
                return None;
            };
            let calls = match is_data {
                true => rest.strip_suffix(&[AttrStep::from("data")])?,
                false => rest,
            };
            let name = identifier(name).filter(|_| **type_name == facts.type_name)?;
            let names = modules(calls).into_iter().map(|module| ResourceName {
                module,
                is_data,
                type_name: facts.type_name.clone(),
                name: name.clone(),
            });
            Some(Vec::from_iter(names.map(|name| (name, key.cloned()))))
        };
        let keyed = steps.split_last().map(|(key, rest)| (rest, Some(key)));
        keyed
            .into_iter()
            .chain([(steps, None)])
            .filter_map(read)
            .flatten()
            .collect()
    }

    /// Each module call that leads to the resource: its path of names, and whether it has keys.
    pub fn calls(&self) -> impl Iterator<Item = (Vec<String>, bool)> {
        self.module.iter().scan(Vec::new(), |path, (name, key)| {
            path.push(name.clone());
            Some((path.clone(), key.is_some()))
        })
    }

    /// Makes up a name for an address that has no OpenTofu form. It is a resource of the root
    /// module, whose name joins all of the steps. A final index stays an index, as if the resource
    /// had `count`.
    pub fn flat(address: &Address, facts: &Facts) -> InstanceName {
        let (steps, key) = match address.steps() {
            [rest @ .., index @ AttrStep::Index(_)] => (rest, Some(index.clone())),
            steps => (steps, None),
        };
        let unprefixed = steps.strip_prefix(&[AttrStep::from(&*facts.type_name)]);
        let name = ResourceName {
            module: Vec::new(),
            is_data: facts.mode == Mode::Data,
            type_name: facts.type_name.clone(),
            name: flat_name(unprefixed.filter(|rest| !rest.is_empty()).unwrap_or(steps)),
        };
        (name, key)
    }

    pub fn module_path(&self) -> String {
        let calls = self.module.iter().map(|(name, key)| {
            let key = key.as_ref().map(write_subscript);
            format!("module.{name}{}", key.unwrap_or_default())
        });
        calls.collect::<Vec<_>>().join(".")
    }

    /// The name without any instance key, which is how a tfstate names a dependency.
    pub fn keyless(&self) -> String {
        let calls = self.module.iter().flat_map(|(name, _)| ["module", name]);
        calls.chain(self.labels()).collect::<Vec<_>>().join(".")
    }

    pub fn with_key(&self, key: Option<&AttrStep>) -> String {
        let module = Some(self.module_path()).filter(|path| !path.is_empty());
        let words: Vec<_> = module.as_deref().into_iter().chain(self.labels()).collect();
        words.join(".") + &key.map(write_subscript).unwrap_or_default()
    }

    fn labels(&self) -> impl Iterator<Item = &str> {
        let mode = self.is_data.then_some("data");
        mode.into_iter().chain([&*self.type_name, &self.name])
    }
}

/// The ways to read steps as module calls.
fn modules(steps: &[AttrStep]) -> Vec<Vec<(String, Option<AttrStep>)>> {
    let (mut found, mut open) = (Vec::new(), vec![(Vec::new(), steps)]);
    while !open.is_empty() {
        for (calls, steps) in std::mem::take(&mut open).into_iter().take(MAX_PARSES) {
            match steps {
                [] => found.push(calls),
                [word, name, rest @ ..] if *word == AttrStep::from("module") => {
                    let keyed = rest
                        .split_first()
                        .map(|(key, rest)| (Some(key.clone()), rest));
                    open.extend(keyed.into_iter().chain([(None, rest)]).filter_map(
                        |(key, rest)| {
                            Some(([&calls[..], &[(identifier(name)?, key)]].concat(), rest))
                        },
                    ));
                }
                _ => {}
            }
        }
    }
    found
}

fn is_name_part(c: char) -> bool {
    c.is_alphabetic() || c.is_ascii_digit() || "_-".contains(c)
}

fn begins_a_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

/// The step, if HCL takes it as a name.
pub fn identifier(step: &AttrStep) -> Option<String> {
    match step {
        AttrStep::Key(key) if key.starts_with(begins_a_name) && key.chars().all(is_name_part) => {
            Some(key.to_string())
        }
        _ => None,
    }
}

/// The steps joined by `_`, which also stands for each character that a name may not have.
pub fn flat_name(steps: &[AttrStep]) -> String {
    let words = steps.iter().map(|step| match step {
        AttrStep::Key(key) => key
            .trim_start_matches('$')
            .replace(|c| !is_name_part(c), "_"),
        AttrStep::Index(index) => index.to_string(),
    });
    let name = words.collect::<Vec<_>>().join("_");
    match name.starts_with(begins_a_name) {
        true => name,
        false => format!("_{name}"),
    }
}

/// The name, or else the first of `NAME_2`, `NAME_3` and so on that `is_free`.
pub fn free_name(name: &str, is_free: impl Fn(&str) -> bool) -> String {
    let mut numbered = (2..).map(|number| format!("{name}_{number}"));
    let other = (!is_free(name)).then(|| numbered.find(|name| is_free(name)));
    other.flatten().unwrap_or_else(|| name.to_owned())
}

/// Chooses the OpenTofu provider block for each provider instance that owns a record.
pub struct ProviderBlocks {
    imported: BTreeMap<Address, ProviderBlock>,
    /// The names of the instances' fields, by provider (at the default host) and module.
    fields: HashMap<(ProviderSource, Vec<String>), HashSet<String>>,
    /// The sources as OpenTofu's lock file has them.
    locked: Vec<ProviderSource>,
}

impl ProviderBlocks {
    pub fn new<'a>(
        imported: HashMap<Address, ProviderBlock>,
        locked: Vec<ProviderSource>,
        records: impl Iterator<Item = (&'a ProviderSource, &'a Facts)>,
    ) -> ProviderBlocks {
        let mut fields = HashMap::<_, HashSet<_>>::new();
        for (source, owner) in records.filter_map(|(it, facts)| Some((it, recorded_owner(facts)?)))
        {
            let InstanceField { module, name, .. } = field(&owner);
            let names = fields.entry((at_default_host(source), module));
            names.or_default().insert(name);
        }
        ProviderBlocks {
            imported: imported.into_iter().collect(),
            fields,
            locked,
        }
    }

    /// The provider block of a record: the one that its instance was imported from, if any.
    /// Otherwise the alias comes from the instance's name: `$aws_west` and `$west` both give
    /// `west`.
    pub fn of(&self, source: &ProviderSource, facts: &Facts) -> ProviderBlock {
        let (plain, owner) = (at_default_host(source), recorded_owner(facts));
        let is_same = |other: &ProviderSource| at_default_host(other) == plain;
        let mut imported = self.imported.iter().filter(|(_, it)| is_same(&it.source));
        let sources = imported.clone().map(|(_, block)| &block.source);
        let mut sources = sources.chain(self.locked.iter().filter(|it| is_same(it)));
        let mut block = ProviderBlock {
            module: Vec::new(),
            source: sources.next().unwrap_or(source).clone(),
            alias: None,
            key: None,
        };
        if let Some((_, found)) = imported.find(|(at, _)| owner.as_ref().is_none_or(|it| it == *at))
        {
            return found.clone();
        }
        if let Some(InstanceField { module, name, key }) = owner.as_ref().map(field) {
            let names = self
                .fields
                .get(&(plain, module.clone()))
                .into_iter()
                .flatten();
            let local = local_name(source, &names.map(|it| &**it).collect::<Vec<_>>(), &[]);
            let rest = match underscored(&name).strip_prefix(&format!("{local}_")) {
                Some(_) => name.chars().skip(local.chars().count() + 1).collect(),
                None => name.clone(),
            };
            let is_default = underscored(&name) == local && key.is_none();
            block.alias = (!is_default).then(|| flat_name(&[AttrStep::from(&*rest)]));
            (block.module, block.key) = (module, key);
        }
        block
    }
}

fn field(address: &Address) -> InstanceField {
    let is_name = |name: &String| identifier(&AttrStep::from(&**name)).is_some();
    let field = InstanceField::of(address).filter(|field| field.module.iter().all(is_name));
    field.unwrap_or_else(|| InstanceField {
        module: Vec::new(),
        name: flat_name(address.steps()),
        key: None,
    })
}
