//! What the arguments of `cue export`, `eval` and `vet` name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pravo_cue::load::{Loader, PackageFiles, Tags};
use pravo_cue::syntax::{ast, documents, schema_language};
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Program, Source};

use super::paths::{STDIN, directories_under, read_input};
use super::refused;
use crate::cli::Failure;
use crate::modules::{self, Unlocked};

const CONVERT: &str = "convert it to CUE with `cue import`";

/// One value of a JSON, YAML or TOML file.
pub struct Document {
    pub source: Arc<Source>,
    pub value: ast::Expr,
}

impl Document {
    /// Unless its language is stated, cue reads a schema as one. As data it would check nothing.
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
        Err(refused(error))
    }
}

pub enum Package {
    Directory(PathBuf, Option<String>),
    Imported(String),
    /// Only the files that were named.
    Anonymous,
}

#[derive(Default)]
pub struct Inputs {
    /// Never empty.
    pub packages: Vec<Package>,
    pub documents: Vec<Document>,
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

    /// What a word such as `yaml:` says.
    fn stated(qualifier: &str) -> Result<Language, Failure> {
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
    /// A word such as `yaml:` sets the language of the files after it.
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
                stated = Some(Language::stated(name)?);
            } else if let Some(language) = stated.or(implied) {
                let first = inputs.documents.len();
                inputs.add_file(argument, language).map_err(refused)?;
                if stated.is_none() && !matches!(language, Language::JsonLines) {
                    inputs.documents[first..]
                        .iter()
                        .try_for_each(Document::refuse_schema)?;
                }
            } else {
                inputs.add_packages(argument, tags)?;
            }
        }
        if arguments.is_empty() {
            inputs.add_packages(".", tags)?;
        } else if inputs.packages.is_empty() {
            inputs.packages.push(Package::Anonymous);
        }
        inputs.require_tags_used(tags).map_err(refused)?;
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
            .extend(values.into_iter().map(|value| Document {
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
            let mut loader = loader(tags).map_err(refused)?;
            for directory in directories {
                if loader.has_package(&directory, name.as_deref()) {
                    self.packages
                        .push(Package::Directory(directory, name.clone()));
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
            self.packages.push(Package::Directory(path.into(), name));
        } else {
            self.packages.push(Package::Imported(argument.to_owned()));
        }
        Ok(())
    }

    pub fn has_cue(&self) -> bool {
        !self.files.is_empty() || !matches!(self.packages[..], [Package::Anonymous])
    }

    /// Refuses a tag that none of the packages has a use for. One package is checked as it compiles.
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

    fn load(&self, package: &Package, loader: &mut Loader) -> Result<PackageFiles, Diagnostics> {
        let mut main = match package {
            Package::Directory(path, name) => loader.directory(path, name.as_deref())?,
            Package::Imported(path) => loader.imported(path)?,
            Package::Anonymous => return loader.files(self.files.clone()),
        };
        main.files.extend(loader.files(self.files.clone())?.files);
        Ok(main)
    }

    /// Compiles a package with the named CUE files. Also gives its generated files.
    pub fn compile(
        &self,
        package: &Package,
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
    let loader = modules::loader(Path::new("."), tags, Unlocked::Accept)?;
    Ok(loader.skimming().sharing_tags())
}
