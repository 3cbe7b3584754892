//! Version constraints, in Terraform's syntax.

use semver::Version;

use super::error::InstallProblem;

/// Conditions that must all hold. Without any, every release is allowed.
#[derive(Clone, Debug, Default)]
pub struct Constraint {
    pub text: Option<String>,
    conditions: Vec<(Operator, Version)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Greater,
    AtLeast,
    Less,
    AtMost,
    /// `~> 1.2`: at least that, with the same major version.
    WithinMajor,
    /// `~> 1.2.3`: at least that, with the same major and minor version.
    WithinMinor,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [(&str, Operator); 8] = [
    ("~>", Operator::WithinMajor),
    (">=", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("!=", Operator::NotEqual),
    (">", Operator::Greater),
    ("<", Operator::Less),
    ("=", Operator::Equal),
    ("", Operator::Equal),
];

/// A constraint that none of the released versions meets.
#[derive(Debug)]
pub struct UnmetConstraint {
    constraint: Option<String>,
    newest: Option<String>,
}

impl UnmetConstraint {
    /// The words that follow "no version ".
    pub fn wanted(&self) -> String {
        let constraint = self.constraint.as_ref();
        constraint.map_or_else(String::new, |text| format!("that meets {text:?} "))
    }

    /// The words that end the message.
    pub fn hint(&self) -> String {
        let newest = self.newest.as_ref();
        newest.map_or_else(String::new, |version| format!("; the newest is {version}"))
    }
}

impl Constraint {
    pub fn unmet(&self, newest: Option<&impl ToString>) -> UnmetConstraint {
        UnmetConstraint {
            constraint: self.text.clone(),
            newest: newest.map(ToString::to_string),
        }
    }

    pub fn parse(text: Option<&str>) -> Result<Constraint, InstallProblem> {
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else {
            return Ok(Constraint::default());
        };
        let conditions = text.split(',').map(condition).collect::<Option<_>>();
        Ok(Constraint {
            conditions: conditions.ok_or_else(|| InstallProblem::Constraint(text.to_owned()))?,
            text: Some(text.to_owned()),
        })
    }

    /// A pre-release is allowed only where it is asked for exactly.
    pub fn allows(&self, version: &Version) -> bool {
        let is_named = || {
            self.conditions
                .iter()
                .any(|(operator, _)| *operator == Operator::Equal)
        };
        (version.pre.is_empty() || is_named())
            && self.conditions.iter().all(|(operator, bound)| {
                let order = version.cmp_precedence(bound);
                let same_major = order.is_ge() && version.major == bound.major;
                match operator {
                    Operator::Equal => order.is_eq(),
                    Operator::NotEqual => order.is_ne(),
                    Operator::Greater => order.is_gt(),
                    Operator::AtLeast => order.is_ge(),
                    Operator::Less => order.is_lt(),
                    Operator::AtMost => order.is_le(),
                    Operator::WithinMajor => same_major,
                    Operator::WithinMinor => same_major && version.minor == bound.minor,
                }
            })
    }

    pub fn newest(&self, versions: impl IntoIterator<Item = Version>) -> Option<Version> {
        versions
            .into_iter()
            .filter(|version| self.allows(version))
            .max()
    }
}

fn condition(text: &str) -> Option<(Operator, Version)> {
    let (operator, rest) = (SYMBOLS.iter()).find_map(|(symbol, operator)| {
        Some((*operator, text.trim().strip_prefix(symbol)?.trim()))
    })?;
    let rest = rest.strip_prefix('v').unwrap_or(rest);
    let (bound, missing) = padded(rest)?;
    Some(match (operator, missing) {
        (Operator::WithinMajor, 0) => (Operator::WithinMinor, bound),
        _ => (operator, bound),
    })
}

/// A version that may be cut short, like `1.2`.
pub fn parse(text: &str) -> Option<Version> {
    Some(padded(text)?.0)
}

/// A module registry may list a version as its tag is written, like `v1.2.3`.
pub fn of_module(text: &str) -> Option<Version> {
    parse(text.strip_prefix('v').unwrap_or(text))
}

/// The version, and how many of its three numbers were left out.
fn padded(text: &str) -> Option<(Version, usize)> {
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let missing = 3usize.checked_sub(numbers.split('.').count())?;
    let whole = format!("{numbers}{}{suffix}", ".0".repeat(missing));
    Some((whole.parse().ok()?, missing))
}
