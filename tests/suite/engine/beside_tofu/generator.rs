//! Random steps from a seed. Nothing that pravo does steers them, so a seed can be replayed.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::config::{Config, Dependency, Drift, Link, Resource, Step};

const MAX_RESOURCES: usize = 7;

/// `id` and `revision` are computed. A replacement always changes the id, and often leaves the
/// revision as it was, so that a planned update turns out to have nothing to do.
const READABLE: [&str; 6] = ["id", "id", "id", "revision", "name", "value"];

/// Changes the resource at this index and says how, or finds that it cannot.
type Edit = fn(&mut Generator, usize) -> Option<String>;

const EDITS: [(Edit, u32); 11] = [
    (Generator::add, 4),
    (Generator::remove, 3),
    (Generator::rename, 1),
    (Generator::rename_with_move, 2),
    (Generator::update, 5),
    (Generator::force_replacement, 5),
    (Generator::add_dependency, 4),
    (Generator::remove_dependency, 2),
    (Generator::reverse_dependency, 2),
    (Generator::toggle_create_before_destroy, 2),
    (Generator::toggle_ignore_changes, 1),
];

pub struct Generator {
    random: StdRng,
    /// Numbers keys, addresses and values, so that none is used twice.
    serial: u32,
    /// As last applied.
    applied: Config,
    config: Config,
    /// Only a whole apply that reads everything is sure to see drift.
    has_unseen_drift: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator {
            random: StdRng::seed_from_u64(seed),
            serial: 0,
            applied: Config::default(),
            config: Config::default(),
            has_unseen_drift: false,
        }
    }

    pub fn applied(&self) -> &Config {
        &self.applied
    }

    /// Makes this step the one that the next starts from.
    pub fn accept(&mut self, step: Step) {
        self.has_unseen_drift &= !step.only.is_empty();
        self.applied = step.config;
    }

    pub fn step(&mut self) -> Step {
        self.config = self.applied.clone();
        let mut step = Step::default();
        if self.config.resources.is_empty() {
            let size = self.random.gen_range(3..MAX_RESOURCES);
            step.edits = (0..size).filter_map(|index| self.add(index / 2)).collect();
        } else {
            let count = *[0, 1, 1, 2, 2, 3, 3, 4, 6]
                .choose(&mut self.random)
                .unwrap();
            while step.edits.len() < count {
                let edit = EDITS.choose_weighted(&mut self.random, |edit| edit.1);
                let (edit, index) = (edit.unwrap().0, self.index());
                step.edits.extend(edit(self, index));
            }
            step.drift = self.random.gen_bool(0.15).then(|| self.drift());
            step.destroy = self.random.gen_bool(0.04);
        }
        // OpenTofu refuses targets that leave out either end of a move.
        if !step.destroy && !self.has_pending_move() && self.random.gen_bool(0.12) {
            let count = self.random.gen_range(1..=2);
            let targets = self
                .config
                .resources
                .choose_multiple(&mut self.random, count);
            step.only = targets.map(|target| target.address.clone()).collect();
        }
        if !step.destroy && self.random.gen_bool(0.12) {
            let index = self.index();
            let any = &self.config.resources[index].address;
            step.replace = Some(step.only.first().unwrap_or(any).clone());
        }
        self.has_unseen_drift |= step.drift.is_some();
        step.refresh = self.random.gen_bool(0.1) || self.has_unseen_drift;
        step.config = self.config.clone();
        step
    }

    fn index(&mut self) -> usize {
        self.random.gen_range(0..self.config.resources.len())
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}{}", self.serial)
    }

    fn was_applied(&self, address: &str) -> bool {
        let mut applied = self.applied.resources.iter();
        applied.any(|resource| resource.address == address)
    }

    fn has_pending_move(&self) -> bool {
        let mut sources = self.config.resources.iter().flat_map(|r| &r.moved_from);
        sources.any(|source| self.was_applied(source))
    }

    fn drift(&mut self) -> Drift {
        let drifted = self.applied.resources.choose(&mut self.random).unwrap();
        let attributes = [None, None, Some("value"), Some("value"), Some("name")];
        Drift {
            key: drifted.key.clone(),
            attribute: *attributes.choose(&mut self.random).unwrap(),
        }
    }

    /// Now and then one that others have too, which must not be taken for a name.
    fn value(&mut self) -> String {
        match self.random.gen_bool(0.15) {
            true => "common".into(),
            false => self.fresh("v"),
        }
    }

    fn link(&mut self) -> Link {
        let read = *READABLE.choose(&mut self.random).unwrap();
        let reference = |into| Link::Reference { read, into };
        match self.random.gen_range(0..12) {
            0..5 => reference("value"),
            5..8 => reference("name"),
            8..10 => Link::DependsOn,
            10 => Link::Trigger(None),
            _ => Link::Trigger(Some(read)),
        }
    }

    /// Makes `from` depend on `to`, unless that closes a cycle.
    fn connect(&mut self, from: usize, to: usize) -> Option<String> {
        let link = self.link();
        let key = self.config.resources[to].key.clone();
        let own = &self.config.resources[from].key;
        if self.config.upstream(&key).contains(own.as_str()) {
            return None;
        }
        let edit = format!("make {own} depend on {key}");
        let dependencies = &mut self.config.resources[from].dependencies;
        dependencies.push(Dependency { key, link });
        Some(edit)
    }

    fn add(&mut self, index: usize) -> Option<String> {
        if self.config.resources.len() == MAX_RESOURCES {
            return None;
        }
        let key = self.fresh("r");
        let resource = Resource {
            key: key.clone(),
            address: key.clone(),
            moved_from: None,
            edition: 0,
            value: self.value(),
            create_before_destroy: self.random.gen_bool(0.15),
            ignore_changes: None,
            dependencies: Vec::new(),
        };
        self.config.resources.insert(index, resource);
        for _ in 0..self.random.gen_range(1..=2) {
            let other = self.index();
            match self.random.gen_bool(0.7) {
                true => self.connect(index, other),
                false => self.connect(other, index),
            };
        }
        Some(format!("add {key}"))
    }

    fn remove(&mut self, index: usize) -> Option<String> {
        if self.config.resources.len() == 1 {
            return None;
        }
        let key = self.config.resources.remove(index).key;
        for resource in &mut self.config.resources {
            resource.dependencies.retain(|other| other.key != key);
        }
        Some(format!("remove {key}"))
    }

    fn rename(&mut self, index: usize) -> Option<String> {
        let address = self.fresh("r");
        let resource = &mut self.config.resources[index];
        resource.moved_from = None;
        let old = std::mem::replace(&mut resource.address, address);
        Some(format!("rename {old} to {}", resource.address))
    }

    fn rename_with_move(&mut self, index: usize) -> Option<String> {
        let old = self.config.resources[index].address.clone();
        if !self.was_applied(&old) {
            return None;
        }
        let edit = self.rename(index)?;
        self.config.resources[index].moved_from = Some(old);
        Some(edit + " with a move")
    }

    fn update(&mut self, index: usize) -> Option<String> {
        let value = self.value();
        let resource = &mut self.config.resources[index];
        resource.value = value;
        Some(format!("edit the value of {}", resource.key))
    }

    fn force_replacement(&mut self, index: usize) -> Option<String> {
        let resource = &mut self.config.resources[index];
        resource.edition += 1;
        Some(format!("edit the name of {}", resource.key))
    }

    fn add_dependency(&mut self, index: usize) -> Option<String> {
        let other = self.index();
        self.connect(index, other)
    }

    /// Cuts every link to one of the resource's dependencies, and returns its key.
    fn disconnect(&mut self, index: usize) -> Option<String> {
        let dependencies = &mut self.config.resources[index].dependencies;
        let key = dependencies.choose(&mut self.random)?.key.clone();
        dependencies.retain(|dependency| dependency.key != key);
        Some(key)
    }

    fn remove_dependency(&mut self, index: usize) -> Option<String> {
        let key = self.disconnect(index)?;
        let own = &self.config.resources[index].key;
        Some(format!("cut {own} from {key}"))
    }

    fn reverse_dependency(&mut self, index: usize) -> Option<String> {
        let before = self.config.clone();
        let key = self.disconnect(index)?;
        let other = before.resources.iter().position(|other| other.key == key)?;
        let Some(edit) = self.connect(other, index) else {
            self.config = before;
            return None;
        };
        Some(edit + ", and not the reverse")
    }

    fn toggle_create_before_destroy(&mut self, index: usize) -> Option<String> {
        let resource = &mut self.config.resources[index];
        resource.create_before_destroy ^= true;
        Some(format!("toggle create_before_destroy of {}", resource.key))
    }

    fn toggle_ignore_changes(&mut self, index: usize) -> Option<String> {
        let attribute = ["value", "value", "name", "*"].choose(&mut self.random);
        let resource = &mut self.config.resources[index];
        resource.ignore_changes = resource.ignore_changes.xor(attribute.copied());
        Some(format!("toggle ignore_changes of {}", resource.key))
    }
}
