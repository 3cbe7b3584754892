//! A root as `pravo eval` shows it: evaluated, with records in place of results.
//!
//! It is for finding out why a root does not plan, so it is less strict than a plan: only the part
//! that is shown has to be valid.

use std::collections::HashMap;
use std::path::Path;

use pravo_cue::load::Tags;
use pravo_cue::{Data, Kind, RenderOptions, Selector, Source, Value, View, syntax};

use super::kind::Marker;
use super::meta::LIFECYCLE;
use super::specification::Specification;
use super::{ConditionKind, Root, RootError, Settings, Variables};
use crate::model::{Address, Mode, Secrets};
use crate::providers::Functions;
use crate::state::Snapshot;

pub struct Inspection {
    root: Root,
    records: HashMap<Address, Data>,
}

impl Inspection {
    pub fn load(
        directory: &Path,
        tags: &Tags,
        functions: &Functions,
    ) -> Result<Inspection, RootError> {
        let mut inspection = Inspection {
            root: Root::unchecked(directory, tags, functions)?,
            records: HashMap::new(),
        };
        inspection.find_nodes();
        Ok(inspection)
    }

    /// Adds the root's secrets to `secrets`. Environment variables are read into a separate
    /// evaluator for this, so they stay unset in what is shown.
    pub fn find_secrets(&mut self, variables: &Variables, secrets: &Secrets) {
        let specification = &mut self.root.specification;
        specification.secrets = secrets.clone();
        specification.with_scratch_evaluator(|apart| apart.evaluate_for_secrets(variables));
    }

    /// The root's settings, for opening its state. `None` if the root has no resource or data
    /// source, so that the state is not needed.
    pub fn settings(&mut self, variables: &Variables) -> Result<Option<Settings>, RootError> {
        let has_records = !self.root.graph.marked(is_recorded).is_empty();
        has_records
            .then(|| self.root.settings(variables))
            .transpose()
    }

    pub fn fill_from(&mut self, snapshot: &Snapshot) {
        self.root.declare_recorded(snapshot);
        loop {
            let known = self.records.len();
            for address in self.root.graph.marked(is_recorded) {
                if let Some(record) = snapshot
                    .get(&address)
                    .filter(|_| !self.records.contains_key(&address))
                {
                    let values = &record.resource.values;
                    let mut sensitive = self.root.marks_on(&address, &values.attributes);
                    sensitive.extend_from_slice(&values.sensitive);
                    (self.root.specification.secrets)
                        .mark_copies(&[&values.attributes], &mut sensitive);
                    let result = values.attributes.to_data(&sensitive);
                    self.root
                        .specification
                        .cue
                        .fill(&address.to_path(), result.clone());
                    self.root.specification.secrets.add_seen_from_data(&result);
                    self.records.insert(address, result);
                }
            }
            if self.records.len() == known {
                return;
            }
            self.find_nodes();
        }
    }

    fn find_nodes(&mut self) {
        let found = self.root.specification.discover();
        let marked = found.marked.into_iter();
        self.root.graph.markers = marked.map(|each| (each.address, each.marker)).collect();
    }

    /// The whole root, or an expression in its scope. Fails on a conflict in it.
    pub fn select(&mut self, expression: Option<&str>) -> Result<Value, RootError> {
        let Some(text) = expression else {
            self.root.check()?;
            return Ok(self.root.specification.cue.root());
        };
        let source = Source::new("--expression", text);
        let parsed = syntax::parse_expression(&source).map_err(RootError::Loading)?;
        let cue = &mut self.root.specification.cue;
        let value = cue
            .expression(&source, &parsed)
            .map_err(RootError::Evaluating)?;
        cue.check(value, false).map_err(RootError::Evaluating)?;
        Ok(value)
    }

    /// If `expression` is `NAME.rule` for a policy, the rule's text as the state would store it.
    pub fn rule(&mut self, expression: &str) -> Result<Option<String>, RootError> {
        let name = expression
            .trim()
            .strip_suffix(".rule")
            .and_then(|name| name.parse::<Address>().ok());
        let Some(name) =
            name.filter(|name| self.root.graph.markers.get(name) == Some(&Marker::Policy))
        else {
            return Ok(None);
        };
        let mut declared = self.root.policies()?.into_iter();
        Ok(declared
            .find(|policy| policy.name == name.to_string())
            .map(|policy| policy.text))
    }

    pub fn is_sensitive(&mut self, value: Value) -> bool {
        self.root.specification.cue.is_sensitive(value)
    }

    pub fn string(&mut self, value: Value) -> Option<String> {
        self.root
            .specification
            .scalar(value)?
            .as_str()
            .map(str::to_owned)
    }

    /// Formats a value as CUE.
    pub fn render(&mut self, value: Value, optional: bool, reveal: bool) -> String {
        let options = RenderOptions {
            optional,
            reveal,
            results: true,
            ..RenderOptions::default()
        };
        self.root.specification.cue.render(value, options)
    }

    pub fn render_data(&mut self, data: Data) -> String {
        let value = self.root.specification.cue.data(data);
        self.render(value, false, false)
    }

    /// Exports a value as data, which may hold unknowns. Policies are left out, since a rule has no
    /// value without a plan.
    pub fn export(&mut self, value: Value) -> Result<Data, RootError> {
        self.export_within(value, false)
    }

    fn export_within(&mut self, value: Value, in_node: bool) -> Result<Data, RootError> {
        let specification = &mut self.root.specification;
        if let Some(path) = specification.cue.mentioned_group(value) {
            return Ok(path.to_string().into());
        }
        let fields = specification.cue.fields(value);
        let has_secret_label = fields
            .iter()
            .any(|it| specification.cue.has_secret_label(it.value));
        let data = match specification.cue.view(value) {
            View::Struct => self.export_struct(value, in_node)?,
            View::List => {
                let elements = specification.cue.elements(value).into_iter();
                let elements = elements
                    .map(|element| syntax::descend(|| self.export_within(element, in_node)));
                elements.collect::<Result<_, _>>()?
            }
            // The attribute is only a type or a constraint, so the provider will choose its value.
            View::Open(_) if in_node => Data::Unknown(Kind::ANY),
            _ => {
                return specification
                    .cue
                    .export(value)
                    .map_err(RootError::Evaluating);
            }
        };
        Ok(if has_secret_label || self.is_sensitive(value) {
            Data::Sensitive(data.into())
        } else {
            data
        })
    }

    fn export_struct(&mut self, value: Value, in_node: bool) -> Result<Data, RootError> {
        let specification = &mut self.root.specification;
        let marker = specification.marker(value);
        let record = marker.and_then(|_| {
            self.records
                .get(&Address::from_path(&specification.cue.path(value))?)
        });
        let record = record.and_then(Data::as_struct).map(<[_]>::to_vec);
        let mut members = specification.members(value);
        let label = specification.cue.path(value).0.pop();
        let is_lifecycle = label == Some(Selector::Field(LIFECYCLE.into()));
        members.retain(|(name, member)| {
            // A postcondition has no value without its `self`.
            if is_lifecycle && &**name == ConditionKind::Post.name() {
                return false;
            }
            let is_recorded = record.is_some() && !name.starts_with('$');
            !is_recorded && !is_policy(specification, *member)
        });
        let mut fields = Vec::new();
        for (name, member) in members {
            let is_left_open = match marker {
                Some(Marker::Provider) if is_open(&mut self.root.specification, member) => continue,
                Some(marker) => marker != Marker::Output,
                None => in_node,
            };
            fields.push((
                name,
                syntax::descend(|| self.export_within(member, is_left_open))?,
            ));
        }
        Ok(fields
            .into_iter()
            .chain(record.into_iter().flatten())
            .collect())
    }
}

fn is_recorded(marker: Marker) -> bool {
    matches!(marker, Marker::ProviderNode(Mode::Managed | Mode::Data))
}

fn is_policy(specification: &mut Specification, value: Value) -> bool {
    specification.marker(value) == Some(Marker::Policy)
}

fn is_open(specification: &mut Specification, value: Value) -> bool {
    matches!(specification.cue.view(value), View::Open(_))
}
