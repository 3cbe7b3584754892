//! Finds the structs of a root that have a `$kind`: its nodes, providers, outputs and so on.
//!
//! A plan deletes any recorded resource that discovery does not find. So a value that might hold
//! nodes is never skipped just because it cannot be evaluated. If it depends on an unknown,
//! discovery waits for that, and otherwise it is an error.

use std::collections::BTreeSet;

use pravo_cue::{Diagnostic, Kind, Path, Position, Presence, Selector, Value, View, syntax};

use super::error::{fault, listed};
use super::groups::GROUP_FIELDS;
use super::kind::{MARKER, Marker};
use super::meta::DEPENDS_ON;
use super::settings::SETTINGS;
use super::specification::Specification;
use crate::model::{Address, ProviderSource};
use crate::state::shell_quote;

const MAX_POLICY_DEPTH: usize = 48;

/// The result of one search of the root.
#[derive(Default)]
pub struct DiscoveryResult {
    /// The structs with a `$kind`, in field order.
    pub marked: Vec<MarkedStruct>,
    /// The structs that are not nodes but have meta fields, such as `$depends_on` or `$moved`.
    pub groups: Vec<Group>,
    pub waiting: Vec<Unresolved>,
    /// The nodes whose values decide which fields exist in a struct or list that holds nodes, as
    /// the source of a `for` does.
    pub generators: BTreeSet<Address>,
    /// The same, for structs and lists that hold no nodes now. A different value could add some, so
    /// the root is searched again when one of these changes. Nothing waits for them, since every
    /// comprehension over plain data would then stall the run.
    pub possible_generators: BTreeSet<Address>,
    /// An error for each place that is not concrete enough to tell which nodes it holds.
    pub undiscoverable: Vec<Diagnostic>,
    pub faults: Vec<Diagnostic>,
}

/// A struct with a `$kind`.
pub struct MarkedStruct {
    pub address: Address,
    pub marker: Marker,
    pub value: Value,
}

/// A struct that is not a node but has meta fields.
pub struct Group {
    /// `None` for the root.
    pub address: Option<Address>,
    pub value: Value,
    pub holds_resources: bool,
}

/// A comprehension or meta field that decides which nodes exist, or how they are managed, and that
/// depends on an unknown value.
pub struct Unresolved {
    pub reads: Vec<Address>,
    /// The error to report if the value stays unknown.
    pub fault: Diagnostic,
}

struct DiscoveryWalk<'a> {
    specification: &'a mut Specification,
    path: Path,
    found: DiscoveryResult,
}

impl Unresolved {
    pub fn new(subject: &str, reads: Vec<Address>, at: Option<Position>) -> Unresolved {
        let message = format!(
            "{subject} a value of {} that is known only after apply. The nodes of a root must be known when planning: use values that the root or a data source gives, or apply that part first, with \"pravo apply --only {}\"",
            listed(&reads),
            shell_quote(&listed(&reads).replace(", ", ","))
        );
        let fault = fault(message, at);
        Unresolved { reads, fault }
    }
}

impl Specification {
    pub fn discover(&mut self) -> DiscoveryResult {
        let root = self.cue.root();
        let mut walk = DiscoveryWalk {
            specification: self,
            path: Path::default(),
            found: DiscoveryResult::default(),
        };
        walk.visit(root);
        walk.found
    }

    /// The regular fields or the elements of a value.
    pub fn children(&mut self, value: Value) -> Vec<(Selector, Value)> {
        if !self.cue.kind(value).overlaps(Kind::COMPOSITE) {
            return Vec::new();
        }
        let members = self.members(value).into_iter();
        let members = members.map(|(name, member)| (Selector::Field(name), member));
        let elements = self.cue.elements(value).into_iter().enumerate();
        let elements = elements.map(|(index, element)| (Selector::Index(index), element));
        members.chain(elements).collect()
    }

    /// The first struct with a `$kind` in a value, including the bodies of comprehensions that are
    /// blocked by an unknown.
    fn first_marked(&mut self, value: Value) -> Option<(Path, Marker)> {
        match self.cue.view(value) {
            View::Struct | View::List | View::Unknown
                if self.cue.host_value_of(value).is_none() => {}
            _ => return None,
        }
        if let Some(marker) = self.marker(value) {
            return Some((Path::default(), marker));
        }
        syntax::descend(|| {
            for (selector, child) in self.children(value) {
                if matches!(&selector, Selector::Field(name) if &**name == DEPENDS_ON) {
                    continue;
                }
                if let Some((mut path, marker)) = self.first_marked(child) {
                    path.0.insert(0, selector);
                    return Some((path, marker));
                }
            }
            let mut bodies = self.cue.blocked(value).into_iter();
            bodies.find_map(|body| self.first_marked(body))
        })
    }
}

impl DiscoveryWalk<'_> {
    fn place(&self) -> String {
        name_of(&self.path)
    }

    fn refuse(&mut self, message: String, value: Value) {
        let at = self.specification.position(value);
        self.found.faults.push(fault(message, at));
    }

    fn visit(&mut self, value: Value) {
        let cue = &mut self.specification.cue;
        // The result of a host function is data, even if it has a key called `$kind`.
        if cue.host_value_of(value).is_some() {
            return;
        }
        match cue.view(value) {
            // A conflict is reported later, when the whole root is checked.
            View::Scalar(_) | View::Failed(_) => {}
            View::Struct | View::List | View::Unknown => self.visit_composite(value),
            View::Open(kind) => {
                if kind.overlaps(Kind::STRUCT) && kind != Kind::ANY {
                    self.note_undiscoverable(value);
                }
            }
            View::Incomplete(_) => {
                if !cue.kind(value).overlaps(Kind::COMPOSITE) {
                    return;
                }
                // A missing value inside a node is reported later, when the node's configuration is
                // read.
                if self.specification.marker(value).is_some() {
                    return self.visit_composite(value);
                }
                self.note_undiscoverable(value);
                self.visit_children(value);
            }
        }
    }

    fn note_undiscoverable(&mut self, value: Value) {
        let cause = self.specification.not_concrete(value, &self.place());
        let message = format!("{cause}; pravo cannot tell which resources it declares");
        let mut undiscoverable = fault(message, self.specification.position(value));
        if let View::Incomplete(error) = self.specification.cue.view(value) {
            undiscoverable.message.extend(
                error
                    .marks
                    .first()
                    .map(|mark| format!(":\n    {}", mark.position)),
            );
            undiscoverable.marks = error.marks;
        }
        self.found.undiscoverable.push(undiscoverable);
    }

    fn visit_composite(&mut self, value: Value) {
        if let Some(marker) = self.specification.field(value, MARKER) {
            return self.visit_marked(value, marker);
        }
        let before = (self.found.marked.len(), self.found.waiting.len());
        let has_meta_fields = self.visit_children(value);
        self.note_generators(value, self.found.marked.len() > before.0);
        for body in self.specification.cue.blocked(value) {
            if let Some(made) = self.added_by(body) {
                let subject = format!("{}: a comprehension makes {made} from", self.place());
                let reads = self.deciding_nodes(value, body);
                let at = self.specification.position(body);
                self.found
                    .waiting
                    .push(Unresolved::new(&subject, reads, at));
            }
        }
        if has_meta_fields {
            let mut inside = self.found.marked[before.0..].iter();
            let holds_resources = self.found.waiting.len() > before.1
                || inside.any(|marked| matches!(marked.marker, Marker::ProviderNode(_)));
            self.found.groups.push(Group {
                address: Address::from_path(&self.path),
                value,
                holds_resources,
            });
        }
    }

    /// What a blocked comprehension would add that a plan must know of: `"nodes"`, or the name of a
    /// meta field. `None` if it adds neither.
    fn added_by(&mut self, body: Value) -> Option<&'static str> {
        if self.specification.first_marked(body).is_some() {
            return Some("nodes");
        }
        (GROUP_FIELDS.into_iter()).find(|name| self.specification.field(body, name).is_some())
    }

    /// The nodes whose results decide whether a blocked `body` becomes part of `value`.
    fn deciding_nodes(&mut self, value: Value, body: Value) -> Vec<Address> {
        let clauses = self.specification.cue.shape_reads(value);
        let clauses = BTreeSet::from_iter(clauses.iter().filter_map(Address::from_path));
        if !clauses.is_empty() {
            return clauses.into_iter().collect();
        }
        // No clause reads a node, so `body` may be the operand of an unknown index, as in
        // `body[key]`. Then it is `value` that reads the key.
        let is_picked = self.specification.children(value).is_empty();
        self.specification
            .reads(if is_picked { value } else { body })
    }

    fn note_generators(&mut self, value: Value, holds_nodes: bool) {
        let cue = &mut self.specification.cue;
        let noted = if holds_nodes {
            &mut self.found.generators
        } else if matches!(cue.view(value), View::Struct | View::List) {
            &mut self.found.possible_generators
        } else {
            return;
        };
        noted.extend(cue.shape_reads(value).iter().filter_map(Address::from_path));
    }

    /// Returns whether the value has any of the meta fields of a group.
    fn visit_children(&mut self, value: Value) -> bool {
        let mut has_meta_fields = false;
        for field in self.specification.cue.fields(value) {
            let Selector::Field(name) = &field.selector else {
                continue;
            };
            has_meta_fields |= GROUP_FIELDS.contains(&&**name);
            if &**name == DEPENDS_ON || self.path.0.is_empty() && &**name == SETTINGS {
                continue;
            }
            if self.specification.cue.has_secret_label(field.value) {
                self.refuse_secret_address(field.value);
                continue;
            }
            self.path.0.push(field.selector);
            match field.presence {
                Presence::Regular => syntax::descend(|| self.visit(field.value)),
                presence => self.visit_absent(field.value, presence),
            }
            self.path.0.pop();
        }
        for (index, element) in self
            .specification
            .cue
            .elements(value)
            .into_iter()
            .enumerate()
        {
            self.path.0.push(Selector::Index(index));
            syntax::descend(|| self.visit(element));
            self.path.0.pop();
        }
        has_meta_fields
    }

    fn refuse_secret_address(&mut self, value: Value) {
        if self.specification.first_marked(value).is_some() {
            let message = format!(
                "{} names a field after a sensitive value, and addresses are recorded in the clear",
                self.place()
            );
            self.refuse(message, value);
        }
    }

    /// Checks an optional or required field, which declares nothing. That is an error if it holds a
    /// policy, or if it is a required provider that was not supplied.
    fn visit_absent(&mut self, value: Value, presence: Presence) {
        let place = self.place();
        let message = match self.specification.first_marked(value) {
            Some((_, Marker::Policy)) => format!(
                "{place} is an optional or required field, so the policy in it would never be in force; make it a regular field"
            ),
            Some((below, Marker::Provider))
                if below.0.is_empty() && presence == Presence::Required =>
            {
                let source = self
                    .specification
                    .text(value, "$source")
                    .unwrap_or_default();
                let source = source.parse().map_or(source, |s: ProviderSource| s.short());
                let Some((field, parent)) = self.path.0.split_last() else {
                    return;
                };
                let owner = name_of(&Path(parent.to_vec()));
                format!(
                    "provider {place} was not supplied: {owner} requires a {source} provider in its field {field}. Set that field to a provider of the root"
                )
            }
            _ => return,
        };
        self.refuse(message, value);
    }

    fn visit_marked(&mut self, value: Value, marker_field: Value) {
        let place = self.place();
        let Some(address) = Address::from_path(&self.path) else {
            return self.refuse(
                format!("{place} cannot be a node itself; put it in a field"),
                value,
            );
        };
        let Some(marker) = self.specification.marker(value) else {
            let message = format!("{place}.{MARKER} is not a kind that pravo knows");
            return self.refuse(message, marker_field);
        };
        if marker != Marker::Policy {
            self.refuse_nesting(value, marker);
        } else if self.path.0.len() > MAX_POLICY_DEPTH {
            self.refuse(
                format!("the policy {place} lies more than {MAX_POLICY_DEPTH} levels down"),
                value,
            );
        }
        self.found.marked.push(MarkedStruct {
            address,
            marker,
            value,
        });
    }

    fn refuse_nesting(&mut self, node: Value, marker: Marker) {
        for (name, attribute) in self.specification.attributes(node) {
            if self.specification.cue.is_only_generated(attribute) {
                continue;
            }
            if let Some((below, inner)) = self.specification.first_marked(attribute) {
                let steps = [&self.path.0[..], &[Selector::Field(name)], &below.0].concat();
                let message = format!(
                    "{} is {}, so it cannot contain {}, which is {}",
                    self.place(),
                    marker.noun(),
                    name_of(&Path(steps)),
                    inner.noun()
                );
                self.refuse(message, attribute);
            }
        }
    }
}

/// Formats a path for a message, as an address where possible.
pub fn name_of(path: &Path) -> String {
    match Address::from_path(path) {
        Some(address) => address.to_string(),
        None if path.0.is_empty() => "the root".to_owned(),
        None => path.to_string(),
    }
}
