//! Which parts of an object are sensitive, beyond what its schema and its configuration say.
//!
//! A mark that is *recorded* flows on to all that reads the attribute, and can keep an output from
//! other roots. So it goes only on what a provider chose, for a secret that the node could have come
//! by. What is *shown* also goes without the copies that the root itself spells out.

use super::Runner;
use super::subject::Subject;
use super::values::{changed_attributes, hide_the_same, where_they_differ};
use crate::model::{Address, AttrPath, Mode, SENSITIVE, Secrets, Step, Value, is_sensitive};
use crate::providers;
use crate::state::{Resource, Values};

impl Runner {
    pub(super) fn secrets(&self) -> &Secrets {
        &self.state.run().secrets
    }

    /// Completes the marks to record for an object that a provider has given.
    pub(super) fn mark(&self, subject: &Subject, object: &Value, sensitive: &mut Vec<AttrPath>) {
        let (config, count) = (&subject.config, sensitive.len());
        let marked = self.root().marks_on(subject.address(), object);
        let mut made = subject.schema.block.paths_where(object, &|a| a.sensitive);
        if subject.mode == Mode::Data {
            // It looks values up, and a parameter store calls them all sensitive.
            made.clear();
        }
        made.extend_from_slice(&marked);
        made.retain(|path| !config.value.holds(path));
        self.secrets().declare(object, &made);

        let near = match subject.mode {
            Mode::Data => self.readable_by(subject),
            _ => Secrets::default(),
        };
        near.see(&config.value, &config.sensitive);
        near.see(object, &made);
        let attributes = object.children().take_while(|_| !near.is_empty());
        let copies = attributes.filter_map(|(name, attribute)| {
            let path = AttrPath(vec![name]);
            let is_unmarked = !config.value.holds(&path) && !is_sensitive(&path, sensitive);
            (is_unmarked && near.occur_within(attribute)).then_some(path)
        });
        let ty = subject.schema.ty();
        let marked = marked.iter().map(|path| providers::outside_sets(path, ty));
        let new: Vec<_> = copies.chain(marked).collect();
        sensitive.extend(new);
        if sensitive.len() > count {
            AttrPath::keep_outermost(sensitive);
        }
    }

    /// The secrets that a data source may read back.
    fn readable_by(&self, subject: &Subject) -> Secrets {
        let secrets = self.secrets().declared();
        (subject.dependencies.iter()).for_each(|need| self.root().see_result(need, &secrets));
        secrets
    }

    /// What is sensitive in a recorded object today: a secret may have started or ceased to flow
    /// into an attribute without changing its value.
    pub(super) fn marks_today(&self, subject: &Subject, recorded: &Values) -> Vec<AttrPath> {
        let (object, config) = (&recorded.attributes, &subject.config);
        let mut paths = subject.schema.block.paths_where(object, &|a| a.sensitive);
        paths.extend_from_slice(&config.sensitive);
        let inherited =
            providers::inherited_marks(object, &recorded.sensitive, &config.value, object);
        paths.extend(inherited);
        self.mark(subject, object, &mut paths);
        if hide_the_same(object, &paths, &recorded.sensitive) {
            return recorded.sensitive.clone();
        }
        paths.sort();
        paths.dedup();
        paths
    }

    /// Completes the marks with which these versions of a node's object are shown.
    pub(super) fn mark_shown(
        &self,
        address: &Address,
        versions: &[&Value],
        sensitive: &mut Vec<AttrPath>,
    ) {
        for version in versions {
            let marked = self.root().marks_on(address, version);
            let new = marked
                .into_iter()
                .filter(|path| !is_sensitive(path, sensitive));
            sensitive.extend(new.collect::<Vec<_>>());
        }
        self.secrets().mark_copies(versions, sensitive);
    }

    /// A change for the log: a line for each attribute that differs, with no secret in it.
    pub(super) fn logged_diff(
        &self,
        address: &Address,
        sides: [&Value; 2],
        mut sensitive: Vec<AttrPath>,
    ) -> String {
        self.mark_shown(address, &sides, &mut sensitive);
        let masked = sides.map(|side| side.replaced(&sensitive, &SENSITIVE.into()));
        let lines = changed_attributes(sides[0], sides[1])
            .into_iter()
            .map(|name| {
                let [old, new] = masked.each_ref().map(|side| {
                    serde_json::to_string(side.get(&name).unwrap_or(&Value::Null))
                        .unwrap_or_default()
                });
                let [old, new] = where_they_differ(&old, &new);
                format!("{}: {old} -> {new}", Step::Key(name))
            });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// An object's `id`, if it has one that may be shown.
    pub(super) fn public_id(&self, object: &Value, sensitive: &[AttrPath]) -> Option<String> {
        let id = object.get("id")?.as_str()?;
        let secrets = self.secrets().declared();
        secrets.see(object, sensitive);
        let is_hidden = is_sensitive(&AttrPath::default().child("id"), sensitive);
        (!is_hidden && !secrets.occur_in(id)).then(|| id.to_owned())
    }

    pub(super) fn id_of(&self, Resource { values, .. }: &Resource) -> Option<String> {
        self.public_id(&values.attributes, &values.sensitive)
    }
}
