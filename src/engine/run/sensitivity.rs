//! Decides which parts of an object are sensitive, beyond what its schema and configuration say.
//!
//! A *mark* is a path that is flagged as sensitive. There are two kinds.
//!
//! A *recorded* mark is stored in the state. It spreads to everything that reads the attribute, and
//! can hide an output from other roots. So a copy of a secret gets one only if a provider made the
//! copy, from a secret that the node had access to.
//!
//! A *display* mark only affects what is shown. Copies of a secret that the root itself sets get
//! one too.

use std::rc::Rc;

use super::evaluated_node::EvaluatedNode;
use super::evaluation::Evaluation;
use super::values::{changed_attributes, hide_same_parts, where_they_differ};
use crate::model::{Address, AttrPath, AttrStep, Mode, SENSITIVE, Secrets, Value, is_sensitive};
use crate::providers;
use crate::state::{Resource, Values};

/// Works out marks from the root and from the run's secrets.
pub struct Sensitivity {
    evaluation: Rc<Evaluation>,
    secrets: Secrets,
}

impl Sensitivity {
    pub fn new(evaluation: &Rc<Evaluation>, secrets: Secrets) -> Sensitivity {
        Sensitivity {
            evaluation: evaluation.clone(),
            secrets,
        }
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Adds to `sensitive` the other marks to record for an object that a provider returned.
    pub fn add_recorded_marks(
        &self,
        evaluated: &EvaluatedNode,
        object: &Value,
        sensitive: &mut Vec<AttrPath>,
    ) {
        let (config, count) = (&evaluated.config, sensitive.len());
        let marked = self.evaluation.root().marks_on(evaluated.address(), object);
        let mut generated = evaluated.schema.block.paths_where(object, &|a| a.sensitive);
        if evaluated.mode == Mode::Data {
            // A data source only looks values up, so its schema does not declare secrets. A
            // parameter store's schema calls every parameter sensitive, secret or not.
            generated.clear();
        }
        generated.extend_from_slice(&marked);
        generated.retain(|path| !config.value.holds(path));
        self.secrets.add_declared(object, &generated);

        let accessible = match evaluated.mode {
            Mode::Data => self.readable_by(evaluated),
            _ => Secrets::default(),
        };
        accessible.add_seen(&config.value, &config.sensitive);
        accessible.add_seen(object, &generated);
        let attributes = object.children().take_while(|_| !accessible.is_empty());
        let copies = attributes.filter_map(|(name, attribute)| {
            let path = AttrPath(vec![name]);
            let is_unmarked = !config.value.holds(&path) && !is_sensitive(&path, sensitive);
            (is_unmarked && accessible.occur_within(attribute)).then_some(path)
        });
        let ty = evaluated.schema.ty();
        let marked = marked.iter().map(|path| providers::outside_sets(path, ty));
        let new: Vec<_> = copies.chain(marked).collect();
        sensitive.extend(new);
        if sensitive.len() > count {
            AttrPath::keep_outermost(sensitive);
        }
    }

    /// The secrets that a data source's result may hold a copy of: all declared ones, and those in
    /// the results of its dependencies.
    fn readable_by(&self, evaluated: &EvaluatedNode) -> Secrets {
        let secrets = self.secrets.declared();
        (evaluated.dependencies.iter()).for_each(|need| {
            self.evaluation
                .root()
                .collect_result_secrets(need, &secrets)
        });
        secrets
    }

    /// The marks that a recorded object should have now. They can differ from the recorded ones, as
    /// an attribute's source may have become or ceased to be sensitive without changing its value.
    pub fn current_marks(&self, evaluated: &EvaluatedNode, recorded: &Values) -> Vec<AttrPath> {
        let (object, config) = (&recorded.attributes, &evaluated.config);
        let mut paths = evaluated.schema.block.paths_where(object, &|a| a.sensitive);
        paths.extend_from_slice(&config.sensitive);
        let inherited =
            providers::inherited_marks(object, &recorded.sensitive, &config.value, object);
        paths.extend(inherited);
        self.add_recorded_marks(evaluated, object, &mut paths);
        if hide_same_parts(object, &paths, &recorded.sensitive) {
            return recorded.sensitive.clone();
        }
        paths.sort();
        paths.dedup();
        paths
    }

    /// Adds to `sensitive` the paths to hide when these versions of a node's object are displayed.
    pub fn add_display_marks(
        &self,
        address: &Address,
        versions: &[&Value],
        sensitive: &mut Vec<AttrPath>,
    ) {
        for version in versions {
            let marked = self.evaluation.root().marks_on(address, version);
            let new = marked
                .into_iter()
                .filter(|path| !is_sensitive(path, sensitive));
            sensitive.extend(new.collect::<Vec<_>>());
        }
        self.secrets.mark_copies(versions, sensitive);
    }

    /// Formats a change for the state's log: one line for each changed attribute, with secrets
    /// redacted.
    pub fn logged_diff(
        &self,
        address: &Address,
        sides: [&Value; 2],
        mut sensitive: Vec<AttrPath>,
    ) -> String {
        self.add_display_marks(address, &sides, &mut sensitive);
        let masked = sides.map(|side| side.replaced(&sensitive, &SENSITIVE.into()));
        let lines = changed_attributes(sides[0], sides[1])
            .into_iter()
            .map(|name| {
                let [old, new] = masked.each_ref().map(|side| {
                    serde_json::to_string(side.get(&name).unwrap_or(&Value::Null))
                        .unwrap_or_default()
                });
                let [old, new] = where_they_differ(&old, &new);
                format!("{}: {old} -> {new}", AttrStep::Key(name))
            });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// An object's `id`, if it has one that may be shown.
    pub fn public_id(&self, object: &Value, sensitive: &[AttrPath]) -> Option<String> {
        let id = object.get("id")?.as_str()?;
        let secrets = self.secrets.declared();
        secrets.add_seen(object, sensitive);
        let is_hidden = is_sensitive(&AttrPath::default().child("id"), sensitive);
        (!is_hidden && !secrets.occur_in(id)).then(|| id.to_owned())
    }

    pub fn id_of(&self, Resource { values, .. }: &Resource) -> Option<String> {
        self.public_id(&values.attributes, &values.sensitive)
    }
}
