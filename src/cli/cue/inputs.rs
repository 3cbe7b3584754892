//! Resolves the arguments of `cue export`, `eval` and `vet` into packages, CUE files and data
//! documents.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pravo_cue::load::{Loader, PackageFiles, Tags};
use pravo_cue::syntax::{ast, documents, schema_language};
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Program, Source};

use super::input_failure;
use super::paths::{STDIN, directories_under, read_input};
use crate::cli::Failure;
use crate::modules::{self, UnlockedVersions};

const CONVERT: &str = "convert it to CUE with `cue import`";

/// One value of a JSON, YAML or TOML file.
pub struct DataDocument {
    pub source: Arc<Source>,
    pub value: ast::Expr,
}

impl DataDocument {
    /// Refuses a JSON Schema or OpenAPI document. cue would interpret it as a schema unless a
    /// qualifier states its language, and reading it as data instead would check nothing.
    fn refuse_schema(&self) -> Result<(), Failure> {
        let Some((schema, span)) = schema_language(&self.value) else {
            return Ok(());
        };
        let source = self.source.clone();
        let error = Diagnostic::new(Class::Source, format!("{schema} is not supported as input"))
            .at(Position { source, span }, "here")
            .with_hint(format!(
                "{CONVERT}, or put json:, yaml: or toml: before it to read it as data"
            ));
        Err(input_failure(error))
    }
}

pub enum PackageArgument {
    /// A directory, and the package's name if the argument gives one as `DIR:NAME`.
    Directory(PathBuf, Option<String>),
    Imported(String),
    /// Only the files that were named.
    Anonymous,
}

#[derive(Default)]
pub struct Inputs {
    /// Never empty.
    pub packages: Vec<PackageArgument>,
    pub documents: Vec<DataDocument>,
    /// CUE files, which join each package.
    files: Vec<Arc<Source>>,
}

#[derive(Clone, Copy)]
enum Language {
    Cue,
    Json,
    JsonLines,
    Yaml,
    Toml,
}

impl Language {
    fn named(name: &str) -> Option<Language> {
        match name.to_ascii_lowercase().as_str() {
            "cue" => Some(Language::Cue),
            "json" => Some(Language::Json),
            "jsonl" | "ndjson" => Some(Language::JsonLines),
            "toml" => Some(Language::Toml),
            "yaml" | "yml" => Some(Language::Yaml),
            _ => None,
        }
    }

    /// The language that a qualifier argument such as `yaml:` names.
    fn from_qualifier(qualifier: &str) -> Result<Language, Failure> {
        let schema = qualifier.split('+').find_map(|tag| match tag {
            "jsonschema" => Some("JSON Schema"),
            "openapi" => Some("OpenAPI"),
            _ => None,
        });
        Language::named(qualifier).ok_or_else(|| {
            Failure::error(match schema {
                Some(schema) => format!("{schema} is not supported as input; {CONVERT}"),
                None => format!("unknown file type {qualifier}; use cue, json, yaml or toml"),
            })
        })
    }
}

impl Inputs {
    /// Reads the arguments. A qualifier such as `yaml:` sets the language of the files after it.
    pub fn read(arguments: &[String], tags: &Tags) -> Result<Inputs, Failure> {
        let mut inputs = Inputs::default();
        let mut stated = None;
        for argument in arguments {
            let path = Path::new(argument);
            let implied = match path.extension() {
                _ if argument == STDIN => Some(Language::Cue),
                _ if path.is_dir() => None,
                extension => extension.and_then(|name| Language::named(name.to_str()?)),
            };
            if let Some(name) = argument.strip_suffix(':') {
                stated = Some(Language::from_qualifier(name)?);
            } else if let Some(language) = stated.or(implied) {
                let first = inputs.documents.len();
                inputs.add_file(argument, language).map_err(input_failure)?;
                if stated.is_none() && !matches!(language, Language::JsonLines) {
                    inputs.documents[first..]
                        .iter()
                        .try_for_each(DataDocument::refuse_schema)?;
                }
            } else {
                inputs.add_packages(argument, tags)?;
            }
        }
        if arguments.is_empty() {
            inputs.add_packages(".", tags)?;
        } else if inputs.packages.is_empty() {
            inputs.packages.push(PackageArgument::Anonymous);
        }
        inputs.require_tags_used(tags).map_err(input_failure)?;
        Ok(inputs)
    }

    fn add_file(&mut self, argument: &str, language: Language) -> Result<(), Diagnostics> {
        let source = read_input(Path::new(argument))?;
        let values = match language {
            Language::Json | Language::JsonLines => documents::from_json(&source)?,
            Language::Yaml => documents::from_yaml(&source)?,
            Language::Toml => documents::from_toml(&source)?,
            Language::Cue => {
                self.files.push(source);
                return Ok(());
            }
        };
        self.documents
            .extend(values.into_iter().map(|value| DataDocument {
                source: source.clone(),
                value,
            }));
        Ok(())
    }

    fn add_packages(&mut self, argument: &str, tags: &Tags) -> Result<(), Failure> {
        let (path, name) = match argument.rsplit_once(':') {
            Some((path, name)) => (
                if path.is_empty() { "." } else { path },
                Some(name.to_owned()),
            ),
            None => (argument, None),
        };
        if let Some(directories) = directories_under(path)? {
            let before = self.packages.len();
            let mut loader = loader(tags).map_err(input_failure)?;
            for directory in directories {
                if loader.has_package(&directory, name.as_deref()) {
                    self.packages
                        .push(PackageArgument::Directory(directory, name.clone()));
                }
            }
            if self.packages.len() == before {
                return Err(Failure::error(format!("{argument} matches no package")));
            }
        } else if Path::new(path).is_file() {
            return Err(Failure::error(format!(
                "cannot tell what {path} holds from its name; put cue:, json:, yaml: or toml: before it"
            )));
        } else if Path::new(path).is_dir() || path.starts_with(['.', '/']) {
            self.packages
                .push(PackageArgument::Directory(path.into(), name));
        } else {
            self.packages
                .push(PackageArgument::Imported(argument.to_owned()));
        }
        Ok(())
    }

    pub fn has_cue(&self) -> bool {
        !self.files.is_empty() || !matches!(self.packages[..], [PackageArgument::Anonymous])
    }

    /// Refuses a tag that none of several packages uses. A single package is checked by `compile`.
    fn require_tags_used(&self, tags: &Tags) -> Result<(), Diagnostics> {
        if self.packages.len() == 1 || tags.values.is_empty() {
            return Ok(());
        }
        let mut loader = loader(tags)?;
        for package in &self.packages {
            self.load(package, &mut loader)?;
        }
        loader.require_tags_used()
    }

    fn load(
        &self,
        package: &PackageArgument,
        loader: &mut Loader,
    ) -> Result<PackageFiles, Diagnostics> {
        let mut main = match package {
            PackageArgument::Directory(path, name) => loader.directory(path, name.as_deref())?,
            PackageArgument::Imported(path) => loader.imported(path)?,
            PackageArgument::Anonymous => return loader.files(self.files.clone()),
        };
        main.files.extend(loader.files(self.files.clone())?.files);
        Ok(main)
    }

    /// Compiles a package with the named CUE files. Also gives its generated files.
    pub fn compile(
        &self,
        package: &PackageArgument,
        tags: &Tags,
    ) -> Result<(Program, Vec<Arc<Source>>), Diagnostics> {
        let mut loader = loader(tags)?;
        let main = self.load(package, &mut loader)?;
        if self.packages.len() == 1 {
            loader.require_tags_used()?;
        }
        let program = Program::compile(&main, &mut loader)?;
        Ok((program, loader.generated_sources().cloned().collect()))
    }
}

fn loader(tags: &Tags) -> Result<Loader, Diagnostics> {
    let loader = modules::loader(Path::new("."), tags, UnlockedVersions::Accept)?;
    Ok(loader.skimming().sharing_tags())
}
