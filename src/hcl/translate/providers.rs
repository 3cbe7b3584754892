//! Providers: which a module requires, which it configures, and which its caller must pass.

use std::collections::BTreeMap;

use pravo_cue::Position;

use super::cue::{self, Decl, Label, hcl};
use super::resources::in_source_order;
use super::scope::Repetition;
use super::{RequiredProvider, Translator};
use crate::hcl::syntax::{Attribute, Block, Expr, File, Kind, TraversalStep};
use crate::model::{ProviderSource, SourceError};

const META_ARGUMENTS: [&str; 3] = ["alias", "version", "for_each"];

/// One configuration of a provider: its source and its alias.
pub type Configuration = (ProviderSource, Option<String>);

#[derive(Default)]
pub struct Providers<'a> {
    /// The sources by their local names.
    sources: BTreeMap<String, ProviderSource>,
    blocks: BTreeMap<Configuration, &'a Block>,
}

/// Terraform's registry has the same providers as OpenTofu's, which is pravo's default.
fn parse_source(text: &str) -> Result<ProviderSource, SourceError> {
    let rest = text
        .strip_prefix(ProviderSource::TERRAFORM_HOST)
        .and_then(|it| it.strip_prefix('/'));
    rest.unwrap_or(text).parse()
}

fn alias_of(block: &Block) -> Option<String> {
    block
        .body
        .value("alias")
        .and_then(Expr::as_text)
        .map(str::to_owned)
}

/// In a module, a block with no settings only says that the caller may pass that provider.
fn is_empty(block: &Block) -> bool {
    let mut settings = block.body.attributes.iter();
    block.body.blocks.is_empty() && settings.all(|it| matches!(&*it.name, "alias" | "version"))
}

fn entry<'e>(requirement: &'e Expr, name: &str) -> Option<&'e Expr> {
    let Kind::Object(entries) = &requirement.kind else {
        return (name == "version").then_some(requirement);
    };
    entries
        .iter()
        .find(|(key, _)| key.as_text() == Some(name))
        .map(|(_, value)| value)
}

impl<'a> Translator<'a> {
    pub(super) fn read_providers(&mut self, files: &'a [File]) {
        let blocks = |kind| files.iter().flat_map(move |file| file.body.blocks_of(kind));
        let required = blocks("terraform").flat_map(|it| it.body.blocks_of("required_providers"));
        let required = Vec::from_iter(required.flat_map(|it| &it.body.attributes));
        for Attribute { name, value, at } in &required {
            let source =
                entry(value, "source").map(|it| parse_source(it.as_text().unwrap_or_default()));
            match source.transpose() {
                Ok(source) => self
                    .providers
                    .sources
                    .extend(source.map(|it| (name.clone(), it))),
                Err(error) => drop(self.refuse(error.to_string(), at)),
            }
        }
        for block in blocks("provider") {
            let configuration = (self.source_of(&block.labels[0], &block.at), alias_of(block));
            if self.providers.blocks.insert(configuration, block).is_some() {
                self.refuse("this provider is configured twice", &block.at);
            }
        }
        let aliases = required
            .iter()
            .filter_map(|it| entry(&it.value, "configuration_aliases"));
        for aliases in aliases.filter(|_| !self.scope.is_root).collect::<Vec<_>>() {
            if let Kind::Tuple(all) = &aliases.kind {
                all.iter().for_each(|it| drop(self.provider_reference(it)));
            }
        }
    }

    fn source_of(&mut self, local_name: &str, at: &Position) -> ProviderSource {
        let implied = || match local_name {
            "terraform" => Ok(ProviderSource::built_in()),
            name => parse_source(name),
        };
        let source = self
            .providers
            .sources
            .get(local_name)
            .cloned()
            .map_or_else(implied, Ok);
        source.unwrap_or_else(|error| {
            self.refuse(error.to_string(), at);
            ProviderSource::built_in()
        })
    }

    fn local_name(&self, source: &ProviderSource) -> String {
        let sources = &self.providers.sources;
        match sources.iter().find(|(_, it)| *it == source) {
            Some((name, _)) => name.clone(),
            None if sources.contains_key(source.name()) => {
                format!("{}_{}", source.namespace(), source.name())
            }
            None => source.name().to_owned(),
        }
    }

    /// `aws`, or `aws_west` for an alias.
    fn provider_label(&self, (source, alias): &Configuration) -> String {
        let words = Vec::from_iter([self.local_name(source)].into_iter().chain(alias.clone()));
        words.join("_").replace('-', "_")
    }

    fn own_block(&self, configuration: &Configuration) -> Option<&'a Block> {
        let block = self.providers.blocks.get(configuration).copied();
        block.filter(|it| self.scope.is_root || !is_empty(it))
    }

    /// A reference to the instance of a provider configuration. If no block configures it, it is
    /// recorded as required: a root then declares it, and a module gets it from its caller.
    pub(super) fn provider(&mut self, configuration: Configuration, at: &Position) -> cue::Expr {
        let label = self.provider_label(&configuration);
        let own = cue::Expr::name(&format!("${label}"));
        if self.own_block(&configuration).is_some() {
            return own;
        }
        if let (true, Some(alias)) = (self.scope.is_root, &configuration.1) {
            let name = self.local_name(&configuration.0);
            return self
                .refuse(format!("no provider {name} has the alias {alias}"), at)
                .expr;
        }
        let needed = RequiredProvider {
            local_name: self.local_name(&configuration.0),
            has_empty_block: self.providers.blocks.contains_key(&configuration),
            configuration,
        };
        self.interface.providers.insert(label.clone(), needed);
        if self.scope.is_root {
            own
        } else {
            cue::Expr::name("providers").select(&label)
        }
    }

    /// Translates `aws`, `aws.west` or `aws.by_region[KEY]`.
    pub(super) fn provider_reference(&mut self, written: &Expr) -> cue::Expr {
        let quoted = written.as_text().map(|text| {
            text.split_once('.')
                .map_or((text, None), |(name, alias)| (name, Some(alias)))
        });
        let (name, alias, key) = match (written.as_reference(), quoted) {
            (Some((name, [])), _) => (name, None, None),
            (Some((name, [TraversalStep::Attribute(alias)])), _) => (name, Some(&**alias), None),
            (Some((name, [TraversalStep::Attribute(alias), TraversalStep::Index(key)])), _) => {
                (name, Some(&**alias), Some(key))
            }
            (None, Some((name, alias))) => (name, alias, None),
            _ => return self.refuse("this names no provider", &written.at).expr,
        };
        let configuration = (self.source_of(name, &written.at), alias.map(str::to_owned));
        let all = self.provider(configuration, &written.at);
        key.into_iter()
            .fold(all, |all, key| self.instance(all, key, Repetition::Each))
            .at(&written.at)
    }

    pub(super) fn provider_of(&mut self, resource: &Block) -> cue::Expr {
        if let Some(written) = resource.body.value("provider") {
            return self.provider_reference(written);
        }
        let implied = resource.labels[0].split('_').next().unwrap_or_default();
        let source = self.source_of(implied, &resource.at);
        self.provider((source, None), &resource.at)
    }

    /// The source of a provider whose function is called. The provider is recorded as required
    /// unless it is configured, since the root must have some instance of it.
    pub(super) fn function_provider(&mut self, local_name: &str, at: &Position) -> String {
        let source = self.source_of(local_name, at);
        if !self
            .providers
            .blocks
            .keys()
            .any(|(configured, _)| *configured == source)
        {
            self.provider((source.clone(), None), at);
        }
        source.short()
    }

    /// `PACKAGE.#Provider`
    pub(super) fn provider_type(&mut self, source: &ProviderSource) -> cue::Expr {
        self.imported(&source.import_path(), &source.package_name(), "provider")
            .member("#Provider")
    }

    pub(super) fn provider_block(&mut self, block: &Block) -> Vec<Decl> {
        let configuration = (self.source_of(&block.labels[0], &block.at), alias_of(block));
        let version = block.body.attribute("version");
        let mut decls = Vec::from_iter(version.and_then(|it| {
            self.add_version_constraint(&configuration.0, it.value.as_text()?, &it.at)
        }));
        if self.own_block(&configuration).is_none() {
            self.provider(configuration, &block.at);
            return decls;
        }
        let label = format!("${}", self.provider_label(&configuration));
        let mut instances = self.repeated(&label, block, |this| {
            let settings = cue::Expr::structure(in_source_order(this.members(
                &block.body,
                &META_ARGUMENTS,
                &[],
            )));
            this.provider_type(&configuration.0)
                .binary("&", hcl("block", [settings.at(&block.at)]))
                .at(&block.at)
        });
        if let cue::DeclKind::Field(name, ..) = &mut instances.kind {
            *name = Label::Bound(label);
        }
        decls.insert(0, instances.at(&block.at));
        decls
    }

    pub(super) fn required_providers(&mut self, block: &Block) -> Vec<Decl> {
        let each = block
            .body
            .attributes
            .iter()
            .filter_map(|Attribute { name, value, at }| {
                let source = self.source_of(name, at);
                self.requirement(&source, entry(value, "version"), at)
            });
        each.collect()
    }

    /// Translates an entry of `required_providers`. A root gets an instance of the provider, which
    /// carries the version constraint.
    fn requirement(
        &mut self,
        source: &ProviderSource,
        version: Option<&Expr>,
        at: &Position,
    ) -> Option<Decl> {
        let constraint = version.and_then(Expr::as_text);
        if !self.scope.is_root {
            return self.add_version_constraint(source, constraint?, at);
        }
        let mut configured = self
            .providers
            .blocks
            .iter()
            .filter(|((it, _), _)| it == source);
        let single = configured.find(|(_, block)| Repetition::of(block) == Repetition::One);
        let configuration = single.map_or((source.clone(), None), |(it, _)| it.clone());
        let label = format!("${}", self.provider_label(&configuration));
        self.provider(configuration, at);
        Some(
            Decl::field("$version", cue::Expr::string(constraint?))
                .within(&label)
                .at(at),
        )
    }

    /// Records a version constraint, which is added to the root's own when providers are installed.
    /// A migration also gets it as an entry of `$versions`.
    fn add_version_constraint(
        &mut self,
        source: &ProviderSource,
        constraint: &str,
        at: &Position,
    ) -> Option<Decl> {
        self.interface
            .requirements
            .push((source.clone(), constraint.to_owned()));
        let wanted = Decl::field(
            &source.short(),
            cue::Expr::list([cue::Expr::string(constraint)]),
        );
        self.options
            .is_migration
            .then(|| wanted.within(super::REQUIREMENTS).at(at))
    }

    /// Declares the required providers: in a root as instances with no settings, and in a module as
    /// fields that the caller must give.
    pub(super) fn declare_required_providers(&mut self) -> Vec<Decl> {
        let needed = self.interface.providers.clone().into_iter();
        let each = needed.map(
            |(
                label,
                RequiredProvider {
                    configuration: (source, _),
                    ..
                },
            )| {
                let provider = self.provider_type(&source);
                match self.scope.is_root {
                    true => Decl::bound(
                        &format!("${label}"),
                        provider.binary("&", hcl("block", [cue::Expr::structure([])])),
                    ),
                    false => Decl::labelled(Label::Data(label, "!"), provider).within("providers"),
                }
            },
        );
        each.collect()
    }
}
