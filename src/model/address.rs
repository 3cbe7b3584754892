//! Where a node is declared, which is also its name in the state.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use pravo_cue::{Path, Selector, is_plain_label};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::attr_path::{AttrPath, AttrStep, reference};

/// The CUE path of a node, such as `zones."ap-south".records[2]`. Never empty.
///
/// Addresses order step by step, so `a[2]` precedes `a[10]` and a group is contiguous.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address(Arc<[AttrStep]>);

#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not an address: {cause}")]
pub struct AddressError {
    text: String,
    cause: &'static str,
}

impl Address {
    /// `None` unless the steps begin with a key.
    pub fn new(steps: impl IntoIterator<Item = AttrStep>) -> Option<Address> {
        let steps: Arc<[AttrStep]> = steps.into_iter().collect();
        matches!(steps.first(), Some(AttrStep::Key(_))).then_some(Address(steps))
    }

    /// `None` for the root, and for a path through a definition or a hidden field.
    pub fn from_path(path: &Path) -> Option<Address> {
        Address::new(AttrPath::from_selectors(&path.0)?.0)
    }

    pub fn to_path(&self) -> Path {
        Path(self.0.iter().map(Selector::from).collect())
    }

    pub fn steps(&self) -> &[AttrStep] {
        &self.0
    }

    /// The last element, without quotes or brackets.
    pub fn name(&self) -> String {
        match &self.0[self.0.len() - 1] {
            AttrStep::Key(key) => key.to_string(),
            AttrStep::Index(index) => index.to_string(),
        }
    }

    pub fn child(&self, step: impl Into<AttrStep>) -> Address {
        Address(self.0.iter().cloned().chain([step.into()]).collect())
    }

    pub fn parent(&self) -> Option<Address> {
        Address::new(self.0[..self.0.len() - 1].iter().cloned())
    }

    /// This address, and then those of the structs and lists around it.
    pub fn self_and_ancestors(&self) -> impl Iterator<Item = Address> + use<> {
        std::iter::successors(Some(self.clone()), Address::parent)
    }

    /// Whether this is `group` or lies inside it.
    pub fn starts_with(&self, group: &Address) -> bool {
        self.0.starts_with(&group.0)
    }

    /// Where this address ends up when the group `from` is renamed `to`.
    pub fn rebase(&self, from: &Address, to: &Address) -> Option<Address> {
        let rest = self.0.strip_prefix(&*from.0)?;
        Some(Address(to.0.iter().chain(rest).cloned().collect()))
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Address, AddressError> {
        let parsed = parse_steps(text)
            .and_then(|steps| Address::new(steps).ok_or("it must begin with a field name"));
        parsed.map_err(|cause| AddressError {
            text: text.to_owned(),
            cause,
        })
    }
}

/// A path into an object is written as an address is: `tags."cost-centre"`.
impl FromStr for AttrPath {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<AttrPath, AddressError> {
        Ok(AttrPath(text.parse::<Address>()?.0.to_vec()))
    }
}

fn parse_steps(mut rest: &str) -> Result<Vec<AttrStep>, &'static str> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let (step, after) = match rest.strip_prefix('[') {
            Some(inside) => subscript(inside)?,
            None if steps.is_empty() => label(rest)?,
            None => label(rest.strip_prefix('.').ok_or("expected . or [")?)?,
        };
        steps.push(step);
        rest = after;
    }
    Ok(steps)
}

fn label(text: &str) -> Result<(AttrStep, &str), &'static str> {
    if text.starts_with('"') {
        return quoted(text);
    }
    let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    match name {
        "" => Err("a field name is missing"),
        _ if is_plain_label(name) => Ok((name.into(), rest)),
        _ => Err(r#"a name that is not an identifier needs quotes, as in zones."ap-south""#),
    }
}

fn subscript(text: &str) -> Result<(AttrStep, &str), &'static str> {
    let (step, rest) = if text.starts_with('"') {
        quoted(text)?
    } else {
        let end = text.find(|c: char| !c.is_ascii_digit());
        let (digits, rest) = text.split_at(end.unwrap_or(text.len()));
        let index = digits.parse().map_err(|_| "expected an index after [")?;
        (AttrStep::Index(index), rest)
    };
    Ok((step, rest.strip_prefix(']').ok_or("expected ]")?))
}

fn quoted(text: &str) -> Result<(AttrStep, &str), &'static str> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    match strings.next() {
        Some(Ok(key)) => Ok((AttrStep::Key(key.into()), &text[strings.byte_offset()..])),
        _ => Err("a quoted name is malformed"),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&reference(&self.0))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Address, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(de::Error::custom)
    }
}
