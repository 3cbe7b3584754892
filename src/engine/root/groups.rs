//! Reads the meta fields of a *group*: a struct that holds nodes, such as the root or a module
//! instance.

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::{Data, Value, View};

use super::discovery::Group;
use super::error::{fault, refuse_any};
use super::meta::{DEPENDS_ON, MetaReader};
use super::moves::Move;
use super::{Root, RootError};
use crate::model::{Address, AttrPath, AttrStep, Mode};

const MOVED: &str = "$moved";
const REMOVED: &str = "$removed";
const IMPORTS: &str = "$imports";
pub const GROUP_FIELDS: [&str; 5] = ["$from", DEPENDS_ON, MOVED, REMOVED, IMPORTS];

/// The meta fields of all of a root's groups, with addresses relative to the root.
#[derive(Default)]
pub struct GroupFields {
    pub from: Vec<Move>,
    pub moved: Vec<Move>,
    /// Each `$depends_on`, with the address of its struct.
    pub depends_on: Vec<(Option<Address>, Value)>,
    pub removals: Vec<Removal>,
    /// The entries of `$imports`, by the address of the resource to import.
    pub imports: BTreeMap<Address, Import>,
}

/// An entry of `$removed`.
pub struct Removal {
    address: Address,
    destroys: bool,
}

/// An entry of `$imports`.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// The address of the `$imports` that holds this entry.
    table: Address,
    key: Arc<str>,
    /// The nodes that its id reads.
    pub inputs: Vec<Address>,
}

impl Group {
    fn child(&self, steps: impl IntoIterator<Item = AttrStep>) -> Option<Address> {
        let own = self.address.iter().flat_map(Address::steps).cloned();
        Address::new(own.chain(steps))
    }
}

impl Removal {
    /// Whether this entry applies to `address`. HCL's `removed` names a resource in a module
    /// without the module's instance key, so it covers every instance.
    fn covers(&self, address: &Address) -> bool {
        fn covers(named: &[AttrStep], steps: &[AttrStep]) -> bool {
            match (named, steps) {
                ([], _) => true,
                ([AttrStep::Key(word), _, inside @ ..], [_, _, _, rest @ ..])
                    if &**word == "module" && named[..2] == steps[..2] =>
                {
                    covers(inside, &steps[2..]) || covers(inside, rest)
                }
                ([one, named @ ..], [other, steps @ ..]) => one == other && covers(named, steps),
                _ => false,
            }
        }
        covers(self.address.steps(), address.steps())
    }
}

impl MetaReader<'_> {
    pub fn groups(&mut self, found: &[Group]) -> Result<GroupFields, RootError> {
        let mut groups = GroupFields::default();
        for group in found {
            for field in GROUP_FIELDS {
                let value = self.specification.field(group.value, field);
                let Some((value, place)) = value.zip(group.child([field.into()])) else {
                    continue;
                };
                match field {
                    DEPENDS_ON => {
                        self.check_order(value, &place)?;
                        groups.depends_on.push((group.address.clone(), value));
                    }
                    MOVED | REMOVED | IMPORTS => {
                        self.read_table(group, (field, value), &place, &mut groups)?
                    }
                    _ => groups.from.extend(self.group_move(group, value)?),
                }
            }
        }
        Ok(groups)
    }

    fn group_move(&mut self, group: &Group, from: Value) -> Result<Option<Move>, RootError> {
        let Some(address) = &group.address else {
            return Ok(None);
        };
        if !group.holds_resources {
            let message = format!("{address}: $from on a struct that holds no resources");
            return Err(self.refusal(message, from));
        }
        self.read_move(address, from, true)
    }

    fn check_order(&mut self, list: Value, place: &Address) -> Result<(), RootError> {
        match self.specification.cue.view(list) {
            View::List | View::Unknown => self.check_depends_on(list, &place.to_string()),
            _ => Err(self.refusal(format!("{place} must be a list, as in [a, b]"), list)),
        }
    }

    /// Reads a `$moved`, a `$removed` or an `$imports`, whose keys are addresses.
    fn read_table(
        &mut self,
        group: &Group,
        (field, table): (&str, Value),
        place: &Address,
        groups: &mut GroupFields,
    ) -> Result<(), RootError> {
        if !self.has_all_fields(table, &place.to_string())? {
            return Ok(());
        }
        for (key, value) in self.specification.members(table) {
            if self.specification.cue.has_secret_label(value) {
                let message = format!(
                    "{place} has a key that is made from a sensitive value, and addresses are recorded in the clear"
                );
                return Err(self.refusal(message, value));
            }
            let address = self.address_in(group, &key, place, value)?;
            let name = place.child(&*key).to_string();
            if field == IMPORTS {
                let import = Import {
                    table: place.clone(),
                    inputs: self.specification.reads(value),
                    key,
                };
                if groups.imports.insert(address.clone(), import).is_some() {
                    return Err(self.refusal(format!("{address} is imported twice"), value));
                }
                continue;
            }
            let Some(data) = self.known_data(value, &name)? else {
                continue;
            };
            if field == MOVED {
                let to = self.destination(group, &data, place, value)?;
                let (from, group) = (address, true);
                groups.moved.push(Move { from, to, group });
                continue;
            }
            let settings = data.as_struct().filter(|fields| fields.len() == 1);
            let Some(destroys) = settings.and(data.get("destroy")).and_then(Data::as_bool) else {
                let message = format!("{name} must be {{destroy: false}} or {{destroy: true}}");
                return Err(self.refusal(message, value));
            };
            groups.removals.push(Removal { address, destroys });
        }
        Ok(())
    }

    fn destination(
        &mut self,
        group: &Group,
        data: &Data,
        place: &Address,
        value: Value,
    ) -> Result<Address, RootError> {
        match data.as_str() {
            Some(text) => self.address_in(group, text, place, value),
            None => {
                let message = format!("{place}: a new address must be a string, not a reference");
                Err(self.refusal(message, value))
            }
        }
    }

    fn address_in(
        &mut self,
        group: &Group,
        text: &str,
        place: &Address,
        value: Value,
    ) -> Result<Address, RootError> {
        match text.parse::<Address>() {
            Ok(inner) => Ok(group.child(inner.steps().to_vec()).unwrap_or(inner)),
            Err(error) => Err(self.refusal(format!("{place}: {error}"), value)),
        }
    }
}

impl Root {
    /// Whether `$removed` says to destroy the object of a record that has no node. `None` if no
    /// entry covers the record. The most specific entry wins.
    pub fn removal(&self, record: &Address) -> Option<bool> {
        let removals = &self.graph.removals;
        let trail = (!removals.is_empty()).then(|| self.graph.candidate_addresses(record))?;
        let covering = removals
            .iter()
            .filter(|it| trail.iter().any(|at| it.covers(at)));
        let nearest = covering.max_by_key(|it| (it.address.steps().len(), !it.destroys));
        nearest.map(|it| it.destroys)
    }

    /// The id or the identity that `$import` or `$imports` gives a resource.
    pub fn import_target(
        &mut self,
        address: &Address,
    ) -> Result<Option<crate::model::Value>, RootError> {
        let (holder, key) = match self.graph.imports.get(address) {
            Some(import) => (import.table.clone(), import.key.clone()),
            None => (address.clone(), "$import".into()),
        };
        let target = self.specification.node_field(&holder, &key)?;
        let cause = match &target {
            Some(it) if !it.sensitive.is_empty() => {
                "$import may not be sensitive: plans print it; use pravo import"
            }
            _ if holder == *address => return Ok(target.map(|it| it.value)),
            Some(it) if is_target(&it.value) => return Ok(target.map(|it| it.value)),
            _ => "its entry in $imports must be an id or an identity",
        };
        let at = self.position(&holder, &AttrPath(vec![AttrStep::Key(key)]));
        Err(RootError::unusable(format!("{address}: {cause}"), at))
    }

    /// Fails if `$moved`, `$removed` or `$imports` contradicts the nodes that are declared.
    pub fn check_groups(&mut self) -> Result<(), RootError> {
        let graph = &self.graph;
        let mut faults = Vec::new();
        for (address, node) in &graph.nodes {
            if let Some(to) = graph.successor(address) {
                let message = format!("$moved takes {address} to {to}, but it is still declared");
                faults.push((address.clone(), message));
            }
            if node.mode() == Some(Mode::Managed)
                && graph.removals.iter().any(|it| it.covers(address))
            {
                let message = format!("$removed covers {address}, but it is still declared");
                faults.push((address.clone(), message));
            }
        }
        for (target, Import { table, key, .. }) in &graph.imports {
            let node = graph.nodes.get(target);
            let may_appear = node.is_none() && !graph.waiting.is_empty();
            if !may_appear && node.and_then(|node| node.mode()) != Some(Mode::Managed) {
                let message = format!("{table}: {target} is not a resource of this root");
                faults.push((table.child(&**key), message));
            }
        }
        let located = faults.into_iter().map(|(address, message)| {
            fault(message, self.position(&address, &AttrPath::default()))
        });
        refuse_any(located.collect())
    }
}

fn is_target(value: &crate::model::Value) -> bool {
    !value.is_known() || value.as_map().is_some() || value.as_str().is_some_and(|id| !id.is_empty())
}
