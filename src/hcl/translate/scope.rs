//! What a module declares, which all of its files can refer to.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use pravo_cue::{Diagnostic, Position, nearest};

use super::cue;
use super::reference::{COUNT_INDEX, EACH_KEY, EACH_VALUE};
use crate::hcl::syntax::{Attribute, Block, File, TraversalStep, source_error};

/// The names that the translation gives a meaning of its own.
const RESERVED: [&str; 16] = [
    "var",
    "local",
    "data",
    "ephemeral",
    "module",
    "output",
    "input",
    "providers",
    "check",
    "hcl",
    "pravo",
    "self",
    super::TEMPLATE_VARIABLES,
    COUNT_INDEX,
    EACH_KEY,
    EACH_VALUE,
];

/// `TYPE.NAME`, `data.TYPE.NAME`, `ephemeral.TYPE.NAME` or `module.NAME`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub Vec<String>);

/// How many instances a block has.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Repetition {
    #[default]
    One,
    /// It has `enabled` in its `lifecycle`.
    Optional,
    Count,
    Each,
}

#[derive(Default)]
pub struct Scope<'a> {
    pub is_root: bool,
    /// Every name is one of a template's variables.
    pub is_template: bool,
    pub variables: BTreeMap<&'a str, &'a Block>,
    pub locals: BTreeMap<&'a str, &'a Attribute>,
    pub instances: BTreeMap<Address, &'a Block>,
    /// The identifier that stands for each type of managed resource.
    pub types: BTreeMap<&'a str, String>,
}

impl Address {
    pub fn of(block: &Block) -> Address {
        let kind = (block.kind != "resource").then(|| block.kind.clone());
        Address(
            kind.into_iter()
                .chain(block.labels.iter().cloned())
                .collect(),
        )
    }

    pub fn is_module(&self) -> bool {
        self.0[0] == "module"
    }

    pub fn is_managed(&self) -> bool {
        self.0.len() == 2 && !self.is_module()
    }
}

impl Repetition {
    pub fn of(block: &Block) -> Repetition {
        let is_optional = || {
            block
                .body
                .blocks_of("lifecycle")
                .any(|it| it.body.attribute("enabled").is_some())
        };
        match (
            block.body.attribute("count"),
            block.body.attribute("for_each"),
        ) {
            (Some(_), _) => Repetition::Count,
            (_, Some(_)) => Repetition::Each,
            _ if is_optional() => Repetition::Optional,
            _ => Repetition::One,
        }
    }
}

/// How many labels a top-level block has, if OpenTofu knows its kind.
fn label_count(kind: &str) -> Option<usize> {
    Some(match kind {
        "resource" | "data" | "ephemeral" => 2,
        "variable" | "output" | "module" | "provider" | "check" => 1,
        "terraform" | "locals" | "moved" | "removed" | "import" => 0,
        _ => return None,
    })
}

fn declare<K: Ord, T>(
    all: &mut BTreeMap<K, T>,
    key: K,
    new: T,
    place: fn(&T) -> &Position,
) -> Result<(), Diagnostic> {
    match all.entry(key) {
        Entry::Vacant(entry) => {
            entry.insert(new);
            Ok(())
        }
        Entry::Occupied(first) => Err(source_error("this is declared twice", place(&new))
            .at(place(first.get()).clone(), "and here")),
    }
}

impl<'a> Scope<'a> {
    pub fn of(files: &'a [File], is_root: bool) -> Result<Scope<'a>, Vec<Diagnostic>> {
        let mut scope = Scope {
            is_root,
            ..Scope::default()
        };
        let (mut outputs, mut errors) = (BTreeMap::new(), Vec::new());
        for file in files {
            let strays = file.body.attributes.iter();
            errors.extend(
                strays.map(|it| source_error("an argument must be inside a block", &it.at)),
            );
            for block in &file.body.blocks {
                errors.extend(scope.add(block, &mut outputs).err());
            }
        }
        if errors.is_empty() {
            Ok(scope)
        } else {
            Err(errors)
        }
    }

    fn add(
        &mut self,
        block: &'a Block,
        outputs: &mut BTreeMap<&'a str, &'a Block>,
    ) -> Result<(), Diagnostic> {
        let kind = &*block.kind;
        match label_count(kind) {
            Some(count) if count == block.labels.len() => {}
            Some(count) => {
                return Err(source_error(
                    format!("a {kind} block takes {count} labels"),
                    &block.at,
                ));
            }
            None => {
                return Err(source_error(
                    format!("a {kind} block has no translation"),
                    &block.at,
                ));
            }
        }
        match kind {
            "variable" => declare(&mut self.variables, &block.labels[0], block, |it| &it.at),
            "output" => declare(outputs, &block.labels[0], block, |it| &it.at),
            "locals" => (block.body.attributes.iter())
                .try_for_each(|local| declare(&mut self.locals, &local.name, local, |it| &it.at)),
            "check" => block
                .body
                .blocks_of("data")
                .try_for_each(|data| self.add(data, outputs)),
            "resource" if RESERVED.contains(&&*block.labels[0]) => Err(source_error(
                "the translation has another use for this type's name",
                &block.at,
            )),
            "resource" | "data" | "ephemeral" | "module" => {
                if kind == "resource" && !self.types.contains_key(&*block.labels[0]) {
                    let identifier = cue::identifier(&block.labels[0], |it| self.is_reserved(it));
                    self.types.insert(&block.labels[0], identifier);
                }
                declare(&mut self.instances, Address::of(block), block, |it| &it.at)
            }
            _ => Ok(()),
        }
    }

    /// Whether the module may have an ephemeral value. The outputs of called modules are not
    /// checked.
    pub fn has_ephemerals(&self) -> bool {
        let mut variables = self.variables.values();
        variables.any(|it| it.body.attribute("ephemeral").is_some())
            || self.instances.keys().any(|it| it.0[0] == "ephemeral")
    }

    pub fn is_reserved(&self, identifier: &str) -> bool {
        RESERVED.contains(&identifier) || self.types.values().any(|it| it == identifier)
    }

    /// The types, each with the identifier that stands for it.
    pub fn types(&self) -> impl Iterator<Item = (&str, &str)> {
        self.types
            .iter()
            .map(|(name, identifier)| (*name, &**identifier))
    }

    /// Finds the block that a reference names, and returns how many of the `steps` that consumed.
    pub fn declared(
        &self,
        name: &str,
        steps: &[TraversalStep],
    ) -> Result<(Address, Repetition, usize), NameError> {
        let (skipped, count) = match name {
            "resource" => (1, 2),
            "data" | "ephemeral" => (0, 2),
            _ => (0, 1),
        };
        let names = [name]
            .into_iter()
            .chain(steps.iter().take(count).map_while(TraversalStep::name));
        let address = Address(names.skip(skipped).map(str::to_owned).collect());
        match self.instances.get(&address) {
            Some(block) => Ok((address, Repetition::of(block), count)),
            None => {
                let known = Vec::from_iter(self.instances.keys().map(|it| it.0.join(".")));
                Err(NameError::undeclared(
                    "",
                    &address.0.join("."),
                    known.iter().map(String::as_str),
                ))
            }
        }
    }

    pub fn repetition(&self, address: &Address) -> Repetition {
        self.instances
            .get(address)
            .map_or(Repetition::One, |block| Repetition::of(block))
    }

    pub fn reference(&self, Address(steps): &Address) -> cue::Expr {
        let first = cue::Expr::name(self.types.get(&*steps[0]).unwrap_or(&steps[0]));
        steps[1..]
            .iter()
            .fold(first, |whole, step| whole.select(step))
    }
}

/// Why a reference names nothing.
#[derive(Debug, thiserror::Error)]
pub enum NameError {
    #[error("{prefix}{name} is not declared{}", suggestion(.nearest.as_deref()))]
    Undeclared {
        /// Such as `var.`. It is empty for the address of a block.
        prefix: &'static str,
        name: String,
        nearest: Option<String>,
    },
    #[error("local.{0} depends on itself")]
    Cycle(String),
    #[error("count.index exists only in a block that has count")]
    NoCount,
    #[error("each.key and each.value exist only in a block that has for_each")]
    NoForEach,
    #[error("self exists only in a postcondition")]
    NoSelf,
    #[error("{0} has no translation")]
    Untranslatable(String),
}

impl NameError {
    pub fn undeclared<'n>(
        prefix: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'n str>,
    ) -> NameError {
        NameError::Undeclared {
            prefix,
            name: name.to_owned(),
            nearest: nearest(name, known).map(str::to_owned),
        }
    }
}

fn suggestion(nearest: Option<&str>) -> String {
    nearest.map_or_else(String::new, |name| format!("; did you mean {name}?"))
}
