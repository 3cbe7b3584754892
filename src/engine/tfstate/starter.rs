//! CUE that declares an imported estate as it is, so that the first plan changes nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use pravo_cue::{Source, format, is_plain_label, syntax};

use super::TfstateError;
use super::arguments;
use super::estate::{Estate, Object};
use super::expressions::{Origins, Subject, Writer};
use super::tree::{Scope, Tree};
use crate::engine::root::local_names;
use crate::model::{Address, AttrPath, Mode, ProviderSource, Schema, Step, Value};
use crate::providers::{Launch, Marked, Package, Provider, without_types};

const HEADING: &str = "\
// Written by \"pravo state import-tfstate\" as a start: edit it freely.
// A state does not record how its providers were configured, so fill that in.
";
const SECRETS_HEADING: &str = "\
// Sensitive values from the imported state. Keep this file out of version control,
// or replace each value with a pravo.#Env or a reference.
";
/// The attributes by which one object usually names another.
const IDENTIFIERS: [&str; 3] = ["id", "arn", "self_link"];
/// A list is written out up to its last index.
const LARGEST_INDEX: usize = 1_000_000;

pub struct Starter {
    pub text: String,
    /// A second file, if some values are sensitive.
    pub secrets: Option<String>,
    /// What the user has to finish by hand.
    pub notes: Vec<String>,
}

/// An object and what its configuration sets.
struct Declared<'a> {
    object: &'a Object,
    arguments: Marked,
}

#[derive(Default)]
struct Survey<'a> {
    declared: Vec<Declared<'a>>,
    origins: Origins,
    notes: Vec<String>,
}

impl Estate {
    pub fn sources(&self) -> BTreeSet<&ProviderSource> {
        self.providers.keys().map(|block| &block.source).collect()
    }

    /// Starts each provider to validate what is written, but configures none.
    pub async fn starter(
        &self,
        name: &str,
        packages: &[Package],
        launch: &Launch,
    ) -> Result<Starter, TfstateError> {
        let mut survey = Survey::default();
        for package in packages {
            let provider = Provider::start(package, launch).await?;
            let surveyed = survey.add_provider(self, package, &provider).await;
            provider.shutdown().await;
            surveyed?;
        }
        self.write(name, survey)
    }

    fn write(&self, package: &str, survey: Survey) -> Result<Starter, TfstateError> {
        let Survey {
            declared,
            origins,
            mut notes,
        } = survey;
        let top_names = declared
            .iter()
            .filter_map(|each| top_name(&each.object.address));
        let scope = Scope(top_names.cloned().collect());
        let mut writer = Writer {
            scope: &scope,
            origins: &origins,
            secrets: Vec::new(),
        };
        let groups = self
            .objects
            .iter()
            .map(|o| (&o.address, &o.group))
            .collect();
        let mut tree = Tree::default();
        for each in &declared {
            let declaration =
                each.declaration(&self.providers[&each.object.provider], &groups, &mut writer);
            tree.insert(each.object.address.steps(), declaration);
        }
        let outputs = self.output_statements(&mut writer, &mut notes);
        let mut statements = self.preamble(!outputs.is_empty());
        statements.extend(tree.statements(&scope));
        statements.extend(outputs);
        let secrets =
            (!writer.secrets.is_empty()).then(|| file(SECRETS_HEADING, package, &writer.secrets));
        Ok(Starter {
            text: file(HEADING, package, &statements)?,
            secrets: secrets.transpose()?,
            notes,
        })
    }

    /// The imports and the provider structs.
    fn preamble(&self, has_outputs: bool) -> Vec<String> {
        let names = local_names(self.sources());
        let alias = |source| match names[source].as_str() {
            name if name == ProviderSource::name(source) => source.package_name(),
            name => name.replace(['-', '.'], "_"),
        };
        let mut imports = String::from(if has_outputs {
            "\"pravo.dev/pravo\"\n"
        } else {
            ""
        });
        for source in self.sources() {
            let alias = Some(alias(source)).filter(|alias| *alias != source.package_name());
            imports += &format!("{} {:?}\n", alias.unwrap_or_default(), source.import_path());
        }
        let structs = self.providers.iter();
        let structs = structs
            .map(|(block, field)| format!("{field}: {}.#Provider & {{}}\n", alias(&block.source)));
        vec![format!("import (\n{imports})"), structs.collect()]
    }

    fn output_statements(&self, writer: &mut Writer, notes: &mut Vec<String>) -> Vec<String> {
        let imported: HashSet<_> = self
            .sources()
            .iter()
            .map(|s| s.package_name())
            .chain(["pravo".into()])
            .collect();
        let mut statements = Vec::new();
        for (name, output) in &self.outputs {
            let address = name
                .parse::<Address>()
                .ok()
                .filter(|_| !writer.scope.0.contains(&**name));
            let Some(address) = address else {
                notes.push(format!(
                    "the output {name} is not declared: resources have that address"
                ));
                continue;
            };
            let path = AttrPath(vec!["value".into()]);
            let mut subject = Subject {
                address: &address,
                sensitive: output
                    .sensitive
                    .then_some(&path)
                    .map_or(&[], std::slice::from_ref),
                dependencies: None,
                referred: Vec::new(),
            };
            let value = writer.expression(&mut subject, &output.value, &path);
            let flag = if output.sensitive {
                "sensitive: true\n"
            } else {
                ""
            };
            let label = if imported.contains(name) {
                format::quote(name)
            } else {
                name.clone()
            };
            statements.push(format!(
                "{label}: pravo.#Output & {{\nvalue: {value}\n{flag}}}"
            ));
        }
        statements
    }
}

impl<'a> Survey<'a> {
    async fn add_provider(
        &mut self,
        estate: &'a Estate,
        package: &Package,
        provider: &Provider,
    ) -> Result<(), TfstateError> {
        let schemas = package.schemas()?;
        for object in &estate.objects {
            let (address, facts) = (&object.address, &object.resource.facts);
            // A deposed object is not declared: the first apply finishes destroying it.
            if object.provider.source != package.source || facts.deposed {
                continue;
            }
            if let Some(cause) = address.steps().iter().find_map(why_undeclarable) {
                let resource = address.to_string();
                return Err(TfstateError::Resource { resource, cause });
            }
            let schema = schemas.get(facts.mode, &facts.type_name)?;
            let recorded = recorded(object, &schema);
            self.note_origins(address, &schema, &recorded);
            let chosen = arguments::choose(
                provider,
                facts.mode,
                &facts.type_name,
                &schema.block,
                &recorded,
            )
            .await?;
            self.notes
                .extend(chosen.notes.iter().map(|note| format!("{address}: {note}")));
            let arguments = Marked {
                value: chosen.value,
                ..recorded
            };
            self.declared.push(Declared { object, arguments });
        }
        Ok(())
    }

    fn note_origins(&mut self, address: &Address, schema: &Schema, recorded: &Marked) {
        if !top_name(address).is_some_and(|name| is_plain_label(name)) {
            return;
        }
        for (name, attribute) in &schema.block.attributes {
            let is_made_up =
                IDENTIFIERS.contains(&&**name) || (attribute.sensitive && !attribute.optional);
            if let Some(Value::String(text)) = recorded.value.get(name)
                && attribute.computed
                && is_made_up
            {
                self.origins.add(address, name, text, attribute.sensitive);
            }
        }
    }
}

impl Declared<'_> {
    fn declaration(
        &self,
        provider: &str,
        groups: &HashMap<&Address, &Address>,
        writer: &mut Writer,
    ) -> String {
        let facts = &self.object.resource.facts;
        let mut subject = Subject {
            address: &self.object.address,
            sensitive: &self.arguments.sensitive,
            dependencies: Some(&facts.dependencies),
            referred: Vec::new(),
        };
        let mut body = writer.fields(&mut subject, &self.arguments.value, &AttrPath::default());
        let group_of = |address| groups.get(address).copied();
        let referred: HashSet<_> = subject.referred.iter().filter_map(group_of).collect();
        let others: BTreeSet<_> = facts.dependencies.iter().filter_map(group_of).collect();
        let others = others.into_iter().filter(|group| {
            !referred.contains(group) && top_name(group).is_some_and(|name| is_plain_label(name))
        });
        let others: Vec<_> = others.map(Address::to_string).collect();
        if !others.is_empty() {
            body += &format!("$depends_on: [{}]\n", others.join(", "));
        }
        let member = facts.mode.table();
        if facts.lifecycle.create_before_destroy && facts.mode == Mode::Managed {
            body += "$lifecycle: create_before_destroy: true\n";
        }
        format!(
            "{provider}.{member}.{} & {{\n{body}}}",
            Step::from(&*facts.type_name)
        )
    }
}

/// Older states do not list what the schema marks sensitive.
fn recorded(object: &Object, schema: &Schema) -> Marked {
    let values = &object.resource.values;
    let value = without_types(&values.attributes, schema.ty());
    let mut sensitive = schema
        .block
        .paths_where(&value, &|attribute| attribute.sensitive);
    sensitive.extend(values.sensitive.iter().cloned());
    Marked { value, sensitive }
}

fn why_undeclarable(step: &Step) -> Option<&'static str> {
    match step {
        Step::Index(index) if *index > LARGEST_INDEX => Some("its index is too large for a list"),
        Step::Key(key) if matches!(&**key, "$kind" | "$from") => {
            Some("its key has a meaning in a root; rename it with \"tofu state mv\"")
        }
        _ => None,
    }
}

fn top_name(address: &Address) -> Option<&Arc<str>> {
    match address.steps().first()? {
        Step::Key(name) => Some(name),
        Step::Index(_) => None,
    }
}

fn file(heading: &str, package: &str, statements: &[String]) -> Result<String, TfstateError> {
    let clause = if package.is_empty() {
        String::new()
    } else {
        format!("package {package}")
    };
    let text = format!("{heading}\n{clause}\n\n{}\n", statements.join("\n\n"));
    let parsed = syntax::parse(&Source::new("the starter", text));
    Ok(format::file(&parsed.map_err(TfstateError::Unwritable)?))
}
