//! Parses and prints OpenTofu's addresses of modules and providers.

use std::fmt;

use crate::model::{AttrStep, ProviderSource};

/// One `provider` block, or one instance of a block that has `for_each`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderBlock {
    /// The names of the module calls that lead to it. A module with a provider block cannot have
    /// instance keys.
    pub module: Vec<String>,
    pub source: ProviderSource,
    pub alias: Option<String>,
    pub key: Option<AttrStep>,
}

/// Parses `module.a["k"].module.b[0]` into steps, and into the form without keys that dependencies
/// use.
pub fn module(mut text: &str) -> Option<(Vec<AttrStep>, String)> {
    let (mut steps, mut keyless) = (Vec::new(), String::new());
    while !text.is_empty() {
        let rest = text.strip_prefix("module.")?;
        let (name, mut rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        steps.extend([AttrStep::from("module"), AttrStep::from(name)]);
        keyless.extend(["module.", name, "."]);
        if rest.starts_with('[') {
            let (key, after) = subscript(rest)?;
            steps.push(key);
            rest = after;
        }
        text = rest.strip_prefix('.').unwrap_or(rest);
    }
    Some((steps, keyless))
}

/// Reads `[0]` or `["key"]` from the front of the text.
fn subscript(text: &str) -> Option<(AttrStep, &str)> {
    let mut lists = serde_json::Deserializer::from_str(text).into_iter::<[AttrStep; 1]>();
    let key = match lists.next()?.ok()? {
        [AttrStep::Key(key)] => AttrStep::from(&*key.replace("$${", "${").replace("%%{", "%{")),
        [index] => index,
    };
    Some((key, &text[lists.byte_offset()..]))
}

/// A key as it follows a name in an address.
pub fn write_subscript(key: &AttrStep) -> String {
    let AttrStep::Key(key) = key else {
        return key.to_string();
    };
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    let escaped: String = key.chars().map(escape).collect();
    format!(
        "[\"{}\"]",
        escaped.replace("${", "$${").replace("%{", "%%{")
    )
}

/// The text with `_` for all but letters and digits.
pub fn underscored(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric(), "_")
}

/// Maps a provider at Terraform's registry to the default one. The two public registries serve the
/// same providers, so both names mean one provider.
pub fn at_default_host(source: &ProviderSource) -> ProviderSource {
    let moved = || {
        format!("{}/{}", source.namespace(), source.name())
            .parse()
            .ok()
    };
    let moved = (source.host() == ProviderSource::TERRAFORM_HOST).then(moved);
    moved.flatten().unwrap_or_else(|| source.clone())
}

impl ProviderBlock {
    /// Parses `module.m.provider["HOST/NS/TYPE"].alias["key"]`.
    pub fn parse(text: &str) -> Option<ProviderBlock> {
        let (module, rest) = text.split_once("provider[\"")?;
        let (source, rest) = rest.split_once("\"]")?;
        let (alias, key) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
        let names = module.split('.').skip(1).step_by(2);
        Some(ProviderBlock {
            module: names.map(str::to_owned).collect(),
            source: source.parse().ok()?,
            alias: alias.strip_prefix('.').map(str::to_owned),
            key: match key {
                "" => None,
                _ => Some(subscript(key)?.0),
            },
        })
    }

    /// The block itself, of which this may be one instance.
    pub fn without_key(&self) -> ProviderBlock {
        ProviderBlock {
            key: None,
            ..self.clone()
        }
    }
}

impl fmt::Display for ProviderBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.module.iter()).try_for_each(|name| write!(f, "module.{name}."))?;
        write!(f, "provider[\"{}\"]", self.source)?;
        (self.alias.iter()).try_for_each(|alias| write!(f, ".{alias}"))?;
        (self.key.iter()).try_for_each(|key| f.write_str(&write_subscript(key)))
    }
}
