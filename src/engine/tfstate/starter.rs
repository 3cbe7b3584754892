//! Writes a starter: CUE that declares imported objects as they are, so the first plan changes
//! nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use pravo_cue::{Source, format, is_plain_label, syntax};

use super::TfstateError;
use super::converted::ConvertedState;
use super::declarations::DeclaredObject;
use super::expressions::{ExpressionWriter, GeneratedStrings, WriteTarget};
use super::tree::{Scope, Tree};
use crate::engine::root::local_names;
use crate::model::{Address, AttrPath, AttrStep, Mode, ProviderSource, Secrets, Value};

const HEADING: &str = "\
// Written by \"pravo state import-tfstate\" as a start: edit it freely.
// What a provider fills in is left out, and a replacement would not keep it: set what must stay.
";
const DRAFT_HEADING: &str = "\
// A draft by \"pravo state import-tfstate\", which no plan has checked.
// Configure its providers in another file, and import again with --force.
";
const SECRETS_HEADING: &str = "\
// Sensitive values from the imported state. Keep this file out of version control,
// or replace each value with a pravo.#Env or a reference.
";

pub struct Starter {
    pub text: String,
    /// A second file, if some values are sensitive.
    pub secrets: Option<String>,
    /// What the user has to finish by hand.
    pub notes: Vec<String>,
}

impl ConvertedState {
    pub(super) fn sources(&self) -> BTreeSet<&ProviderSource> {
        self.owners.values().map(|owner| &owner.source).collect()
    }

    pub(super) fn write(
        &self,
        package: &str,
        declared: &[DeclaredObject],
        is_draft: bool,
    ) -> Result<Starter, TfstateError> {
        let (mut origins, mut notes) = (GeneratedStrings::default(), Vec::new());
        for each in declared {
            each.add_origins(&mut origins);
            let address = &each.object.address;
            notes.extend(each.notes.iter().map(|note| format!("{address}: {note}")));
        }
        let top_names = declared
            .iter()
            .filter_map(|each| top_name(&each.object.address));
        let scope = Scope(top_names.cloned().collect());
        let mut writer = ExpressionWriter {
            scope: &scope,
            origins: &origins,
            secrets: Vec::new(),
        };
        let secrets = self.secrets(declared);
        let groups = self
            .objects
            .iter()
            .map(|o| (&o.address, &o.group))
            .collect();
        let mut tree = Tree::default();
        for each in declared {
            let provider = &self.owners[&each.object.provider].address;
            let declaration = each.declaration(provider, &groups, &secrets, &mut writer);
            tree.insert(each.object.address.steps(), declaration);
        }
        let outputs = self.output_statements(&secrets, &mut writer);
        let mut statements = self.preamble(!outputs.is_empty());
        statements.extend(tree.statements(&scope));
        statements.extend(outputs);
        let secrets =
            (!writer.secrets.is_empty()).then(|| file(SECRETS_HEADING, package, &writer.secrets));
        let heading = if is_draft { DRAFT_HEADING } else { HEADING };
        Ok(Starter {
            text: file(heading, package, &statements)?,
            secrets: secrets.transpose()?,
            notes,
        })
    }

    /// The secrets of the whole state. OpenTofu leaves a copy of one unmarked once it has passed
    /// through a provider, and such a copy must stay out of the public file too.
    fn secrets(&self, declared: &[DeclaredObject]) -> Secrets {
        let secrets = Secrets::default();
        for each in declared {
            secrets.add_seen(&each.recorded, &each.arguments.sensitive);
        }
        for output in self.outputs.values().filter(|output| output.sensitive) {
            secrets.add_seen(&output.value, &[AttrPath::default()]);
        }
        secrets.distinctive()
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
        let structs = self.owners.values();
        let structs =
            structs.map(|it| format!("{}: {}.#Provider & {{}}\n", it.address, alias(&it.source)));
        vec![format!("import (\n{imports})"), structs.collect()]
    }

    fn output_statements(&self, secrets: &Secrets, writer: &mut ExpressionWriter) -> Vec<String> {
        let imported: HashSet<_> = self
            .sources()
            .iter()
            .map(|s| s.package_name())
            .chain(["pravo".into()])
            .collect();
        let mut statements = Vec::new();
        for (name, output) in &self.outputs {
            // An output is named by its address by default, but resources may already use that
            // address.
            let field = match writer.scope.0.contains(&**name) || name.starts_with('$') {
                true => format!("output {name}"),
                false => name.clone(),
            };
            let Some(address) = Address::new([AttrStep::from(&*field)]) else {
                continue;
            };
            let path = AttrPath(vec!["value".into()]);
            let is_secret = output.sensitive || secrets.occur_within(&output.value);
            let mut target = WriteTarget {
                address: &address,
                sensitive: is_secret.then_some(&path).map_or(&[], std::slice::from_ref),
                dependencies: None,
                referred: Vec::new(),
            };
            let value = writer.expression(&mut target, &output.value, &path);
            let flag = if output.sensitive {
                "sensitive: true\n"
            } else {
                ""
            };
            let label = match imported.contains(&field) {
                true => format::quote(&field),
                false => address.to_string(),
            };
            let named = (address.to_string() != *name).then(|| format::quote(name));
            let named = named
                .map(|name| format!("name: {name}\n"))
                .unwrap_or_default();
            statements.push(format!(
                "{label}: pravo.#Output & {{\n{named}value: {value}\n{flag}}}"
            ));
        }
        statements
    }
}

impl DeclaredObject<'_> {
    fn declaration(
        &self,
        provider: &Address,
        groups: &HashMap<&Address, &Address>,
        secrets: &Secrets,
        writer: &mut ExpressionWriter,
    ) -> String {
        let facts = &self.object.resource.facts;
        let mut sensitive = self.arguments.sensitive.clone();
        let unmarked = self.arguments.value.replaced(&sensitive, &Value::Null);
        add_copies(secrets, &unmarked, &AttrPath::default(), &mut sensitive);
        let mut target = WriteTarget {
            address: &self.object.address,
            sensitive: &sensitive,
            dependencies: Some(&facts.dependencies),
            referred: Vec::new(),
        };
        let mut body = writer.fields(&mut target, &self.arguments.value, &AttrPath::default());
        let group_of = |address| groups.get(address).copied();
        let referred: HashSet<_> = target.referred.iter().filter_map(group_of).collect();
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
        if facts.lifecycle.skip_destroy {
            body += "$lifecycle: destroy: false\n";
        }
        format!(
            "{provider}.{member}.{} & {{\n{body}}}",
            AttrStep::from(&*facts.type_name)
        )
    }
}

/// Adds the paths below `path` that hold a copy of a secret. A map with such a value is added whole,
/// since its keys may be copies too. The elements of a list are mostly blocks, so they are searched
/// field by field.
fn add_copies(secrets: &Secrets, block: &Value, path: &AttrPath, found: &mut Vec<AttrPath>) {
    for (name, argument) in block.children() {
        let path = path.child(name);
        match argument {
            Value::List(elements) if elements.iter().all(|it| it.as_map().is_some()) => {
                for (index, element) in argument.children() {
                    add_copies(secrets, element, &path.child(index), found);
                }
            }
            _ if secrets.occur_within(argument) => found.push(path),
            _ => {}
        }
    }
}

pub fn top_name(address: &Address) -> Option<&Arc<str>> {
    match address.steps().first()? {
        AttrStep::Key(name) => Some(name),
        AttrStep::Index(_) => None,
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
