//! The long lists of a plan, whose elements are resource instances: `resource_changes`, and the
//! `resources` of each module in the planned values and in the prior state.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{Actions, Delta, Entry};
use crate::model::Mode;
use crate::policy::input::error::JsonError;
use crate::policy::input::outline::{Element, Outline};

/// A module opens with `address` too, so the key after that is needed to tell an instance.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let next_key = "mode|module_address|previous_address";
    let opening = format!(r#"\{{\s*"address":\s*"([^"\\]|\\.)*",\s*"({next_key})""#);
    Regex::new(&opening).expect("a constant pattern")
});

pub type PlanOutline<'a> = Outline<'a, InstanceRun<'a>>;

/// What is kept of consecutive instances. Only their place in the outline tells which list they are
/// from, so a run is used only if all of it has the form of that list's elements.
#[derive(Default)]
pub struct InstanceRun<'a> {
    entries: Vec<Entry<'a>>,
    data_sources: Vec<Object<'a>>,
    has_objects: bool,
    has_managed: bool,
}

/// The parts of the prior state, or of the planned values, that the document needs.
#[derive(Default)]
pub struct Values<'a> {
    pub outputs: BTreeMap<String, Output>,
    /// Each data source, as an entry that changes nothing.
    pub data_sources: Vec<Entry<'a>>,
    pub has_managed: bool,
}

#[derive(Deserialize)]
pub struct Output {
    #[serde(default)]
    pub sensitive: bool,
}

#[derive(Deserialize)]
struct StateOutline<'o> {
    #[serde(borrow)]
    values: Option<&'o RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ValuesOutline<'o> {
    outputs: BTreeMap<String, Output>,
    #[serde(borrow)]
    root_module: ModuleOutline<'o>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModuleOutline<'o> {
    address: String,
    #[serde(borrow)]
    resources: Option<&'o RawValue>,
    child_modules: Vec<ModuleOutline<'o>>,
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(borrow)]
    address: Cow<'a, str>,
    mode: Mode,
    #[serde(borrow, rename = "type")]
    type_name: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    index: Option<&'a RawValue>,
    provider_name: Option<&'a RawValue>,
    values: Option<&'a RawValue>,
    sensitive_values: Option<&'a RawValue>,
}

pub fn outline(text: &str) -> PlanOutline<'_> {
    Outline::new(text, &OPENING, |element, run: &mut InstanceRun| {
        run.read(element)
    })
}

/// The entries of `resource_changes`, in runs.
pub fn entries<'a>(
    outline: &PlanOutline<'a>,
    list: &RawValue,
) -> Result<Vec<Vec<Entry<'a>>>, JsonError> {
    match outline.take_runs(list) {
        Some(runs) if !runs.iter().any(|run| run.has_objects) => {
            Ok(runs.into_iter().map(|run| run.entries).collect())
        }
        _ => Ok(vec![outline.read(list)?]),
    }
}

fn objects<'a>(
    outline: &PlanOutline<'a>,
    list: &RawValue,
) -> Result<Vec<InstanceRun<'a>>, JsonError> {
    match outline.take_runs(list) {
        Some(runs) if runs.iter().all(|run| run.entries.is_empty()) => Ok(runs),
        _ => {
            let mut run = InstanceRun::default();
            let objects: Vec<Object> = outline.read(list)?;
            objects.into_iter().for_each(|object| run.add(object));
            Ok(vec![run])
        }
    }
}

impl<'a> InstanceRun<'a> {
    fn read(&mut self, element: &mut Element<'a>) -> Option<()> {
        match (!self.has_objects).then(|| element.parse()).flatten() {
            Some(entry) => self.entries.push(entry),
            None => self.add(element.parse()?),
        }
        Some(())
    }

    fn add(&mut self, object: Object<'a>) {
        self.has_objects = true;
        self.has_managed |= object.mode == Mode::Managed;
        if object.mode == Mode::Data {
            self.data_sources.push(object);
        }
    }
}

impl<'a> Values<'a> {
    pub fn of_state(outline: &PlanOutline<'a>, state: &RawValue) -> Result<Values<'a>, JsonError> {
        let state: StateOutline = outline.skim(state.get())?;
        (state.values).map_or(Ok(Values::default()), |values| {
            Values::read(outline, values)
        })
    }

    pub fn read(outline: &PlanOutline<'a>, values: &RawValue) -> Result<Values<'a>, JsonError> {
        let ValuesOutline {
            outputs,
            root_module,
        } = outline.skim(values.get())?;
        let mut values = Values {
            outputs,
            ..Values::default()
        };
        let mut waiting = vec![root_module];
        while let Some(module) = waiting.pop() {
            waiting.extend(module.child_modules.into_iter().rev());
            let Some(list) = module.resources else {
                continue;
            };
            for run in objects(outline, list)? {
                values.has_managed |= run.has_managed;
                let read = run.data_sources.into_iter();
                (values.data_sources).extend(read.map(|it| it.into_entry(&module.address)));
            }
        }
        Ok(values)
    }
}

impl<'a> Object<'a> {
    fn into_entry(self, module: &str) -> Entry<'a> {
        Entry {
            address: self.full_address(module).into(),
            previous_address: None,
            deposed: None,
            action_reason: None,
            mode: self.mode,
            type_name: self.type_name,
            name: self.name,
            provider_name: (self.provider_name).and_then(|it| serde_json::from_str(it.get()).ok()),
            change: Delta {
                actions: Actions::NoOp,
                after: self.values,
                after_sensitive: self.sensitive_values,
                ..Delta::default()
            },
        }
    }

    /// A state of Terraform 0.12 leaves the module and the key out of an address.
    fn full_address(&self, module: &str) -> String {
        let mut address = match module.is_empty() || self.address.starts_with("module.") {
            true => self.address.to_string(),
            false => format!("{module}.{}", self.address),
        };
        if let Some(key) = self.index.filter(|_| !address.ends_with(']')) {
            address += &format!("[{key}]");
        }
        address
    }
}
