//! Evaluates a call of a function or an operator. One that cannot be computed gives an opaque
//! value, which keeps as much of its arguments' provenance as is certain.

use pravo_cue::Data;

use super::Resolver;
use super::functions::{collect, compute, pick};
use super::provenance::Budget;
use super::value::CollectionKind::{Bag, List, Set};
use super::value::{AbstractValue, OpaqueShape};

/// The functions whose result holds something of every argument.
const KEEP_ALL: &[&str] = &[
    "(template)",
    "(text)",
    "(splat)",
    "+",
    "-",
    "*",
    "/",
    "base64encode",
    "base64gzip",
    "base64sha256",
    "chomp",
    "chunklist",
    "cidrhost",
    "cidrsubnet",
    "cidrsubnets",
    "compact",
    "concat",
    "distinct",
    "flatten",
    "format",
    "formatlist",
    "indent",
    "join",
    "jsonencode",
    "lower",
    "md5",
    "reverse",
    "setproduct",
    "setunion",
    "sha1",
    "sha256",
    "sha512",
    "sort",
    "templatefile",
    "tolist",
    "tomap",
    "toset",
    "tostring",
    "trimspace",
    "upper",
    "urlencode",
    "values",
    "yamlencode",
    "zipmap",
];

/// The functions whose result says something about their arguments, and holds none of them.
const KEEP_NONE: &[&str] = &[
    "!", "!=", "&&", "<", "<=", "==", ">", ">=", "||", "alltrue", "anytrue", "can", "contains",
    "index", "length",
];

impl Resolver<'_> {
    pub fn call(&mut self, name: &str, arguments: &[AbstractValue]) -> AbstractValue {
        if let (Some(name), [first @ .., last]) = (name.strip_suffix("..."), arguments) {
            return match last
                .of_kind(&[List, Set])
                .filter(|it| self.budget.spend(it.items.len()))
            {
                Some(rest) => self.call(name, &[first, &rest.items].concat()),
                None => derived(name, arguments, &mut self.budget),
            };
        }
        let is_error = |it: &AbstractValue| matches!(it, AbstractValue::Error);
        let has = |wanted| arguments.iter().any(|it| it.bool() == Some(wanted));
        let known =
            match (name, arguments) {
                ("try", _) => Some(self.first_of(arguments, |this, it| this.fails(it))),
                ("can", [it]) => self.fails(it).map(|fails| AbstractValue::Bool(!fails)),
                ("&&", _) if has(false) => Some(AbstractValue::Bool(false)),
                ("||", _) if has(true) => Some(AbstractValue::Bool(true)),
                _ if arguments.iter().any(is_error) => Some(AbstractValue::Error),
                ("coalesce" | "coalescelist", _) => Some(self.first_of(arguments, |this, it| {
                    match it.as_collection() {
                        Some(all) => (!all.is_map())
                            .then_some(name == "coalescelist" && all.items.is_empty()),
                        None => this.is_blank(it),
                    }
                })),
                ("==" | "!=", [left, right]) => self
                    .equal(left, right)
                    .map(|it| AbstractValue::Bool(it == (name == "=="))),
                ("compact", [all]) => self.compact(all),
                _ => pick(name, arguments, &mut self.budget)
                    .or_else(|| collect(name, arguments, &mut self.budget))
                    .or_else(|| compute(name, arguments)),
            };
        known.unwrap_or_else(|| derived(name, arguments, &mut self.budget))
    }

    /// The first value that `passes_over` does not skip, as for `try` and `coalesce`. That test
    /// gives `None` if it cannot tell.
    fn first_of(
        &mut self,
        all: &[AbstractValue],
        passes_over: impl Fn(&mut Self, &AbstractValue) -> Option<bool>,
    ) -> AbstractValue {
        let mut possible = Vec::new();
        for value in all {
            match passes_over(self, value) {
                Some(true) => continue,
                Some(false) if possible.is_empty() => return value.clone(),
                is_passed => {
                    possible.push(value.clone());
                    if is_passed.is_some() {
                        break;
                    }
                }
            }
        }
        match possible.is_empty() {
            true => AbstractValue::Error,
            false => AbstractValue::either(&possible),
        }
    }

    fn fails(&mut self, value: &AbstractValue) -> Option<bool> {
        match value {
            AbstractValue::Error => Some(true),
            AbstractValue::Attribute(id, name) => self.planned_attribute(*id, name).map(|_| false),
            _ => (!value.has_opaque()).then_some(false),
        }
    }

    /// Whether it is null or `""`.
    fn is_blank(&mut self, value: &AbstractValue) -> Option<bool> {
        match value {
            AbstractValue::Null => Some(true),
            AbstractValue::Attribute(id, name) => match self.planned_attribute(*id, name)? {
                Data::Unknown(_) => matches!(&**name, "id" | "arn").then_some(false),
                known => Some(known == Data::Null || known.as_str() == Some("")),
            },
            AbstractValue::Opaque(..) => None,
            other => Some(other.as_key().is_some_and(|text| text.is_empty())),
        }
    }

    fn equal(&mut self, left: &AbstractValue, right: &AbstractValue) -> Option<bool> {
        let is_constant =
            |it: &AbstractValue| matches!(it, AbstractValue::Null) || it.text().is_some();
        match (is_constant(left), is_constant(right)) {
            (true, true) => Some(
                std::mem::discriminant(left) == std::mem::discriminant(right)
                    && left.text() == right.text(),
            ),
            (false, true) => self.equal(right, left),
            (true, false) => (self.is_blank(left)? && !self.is_blank(right)?).then_some(false),
            (false, false) => None,
        }
    }

    fn compact(&mut self, all: &AbstractValue) -> Option<AbstractValue> {
        let all = all
            .of_kind(&[List, Set, Bag])
            .filter(|it| self.budget.spend(it.items.len()))?;
        let mut kept = Vec::new();
        for item in &all.items {
            kept.extend((!self.is_blank(item)?).then(|| item.clone()));
        }
        Some(AbstractValue::collection(
            all.kind,
            Vec::new(),
            kept,
            &mut self.budget,
        ))
    }
}

/// The opaque result of a call that cannot be computed.
fn derived(name: &str, arguments: &[AbstractValue], budget: &mut Budget) -> AbstractValue {
    let origins = AbstractValue::origins_of(arguments, budget);
    let with_origins = Vec::from_iter(arguments.iter().filter(|it| !it.origins().is_empty()));
    let has_one_origin = matches!(with_origins[..], [only] if only.is_uniform());
    let constants = arguments.iter().filter(|it| it.text().is_some()).count();
    // A later argument of `merge` overrides the earlier ones, but only key by key.
    let is_merged = name == "merge"
        && with_origins
            .iter()
            .all(|it| it.is_uniform() || std::ptr::eq(*it, &arguments[arguments.len() - 1]));
    if KEEP_NONE.contains(&name) {
        AbstractValue::opaque(origins.as_mentioned())
    } else if has_one_origin && constants + 1 == arguments.len() {
        AbstractValue::Opaque(origins, OpaqueShape::Uniform)
    } else if has_one_origin || is_merged || KEEP_ALL.contains(&name) {
        AbstractValue::opaque(origins)
    } else {
        AbstractValue::opaque(origins.as_unknown())
    }
}
