//! Data flow for the analysis: the paths of the document and the constants that a rule's value may
//! come from.

use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::{Data, Span};
use rustc_hash::FxBuildHasher;

use super::conditions::Implications;
use super::types::{TypeNames, TypeTests};
use crate::policy::rule::reads::{DocumentPath, PathStep};

/// The path of an entry, and the types that it must have for some value to be reached.
pub type TypeGuard = Option<(DocumentPath, TypeNames)>;

/// A table with more rows is not followed row by row.
const MAX_ROWS: usize = 128;

/// All that the analysis knows about the value of one expression.
#[derive(Clone, Default)]
pub struct ValueFlow {
    pub flows: Vec<SourceFlow>,
    /// The value's path for each type, if one of its keys came from a table by type.
    pub cases: Vec<(DocumentPath, TypeGuard)>,
    pub tests: TypeTests,
    pub conditions: Implications,
    pub span: Span,
}

/// One possible source of a value. The value is `source` itself, or holds it at `within` in a list
/// or a struct that the rule built.
#[derive(Clone)]
pub struct SourceFlow {
    source: ValueSource,
    /// The nesting around the source, outermost last.
    within: Vec<MemberPosition>,
    /// The source has been in such a list or struct, or was chosen from a table.
    was_gathered: bool,
    /// That list or struct collects the source from many entries, and not from one that an outer
    /// loop has fixed.
    spans_entries: bool,
    guard: TypeGuard,
}

/// Where a value is in the list or struct around it.
#[derive(Clone, PartialEq)]
pub enum MemberPosition {
    Field(Arc<str>),
    /// An element, or a field whose key is computed.
    Member,
    Key,
}

#[derive(Clone)]
enum ValueSource {
    Document(DocumentPath),
    /// One of these constants.
    Constants(Rc<[Data]>),
    Other,
}

impl SourceFlow {
    /// The path of the entry that the source is in.
    fn entry(&self) -> Option<&[PathStep]> {
        match &self.source {
            ValueSource::Document(place) => place.0.get(..2),
            _ => None,
        }
    }
}

impl ValueFlow {
    fn from(source: ValueSource) -> ValueFlow {
        let flow = SourceFlow {
            source,
            within: Vec::new(),
            was_gathered: false,
            spans_entries: false,
            guard: None,
        };
        ValueFlow {
            flows: vec![flow],
            ..ValueFlow::default()
        }
    }

    pub fn of(place: DocumentPath) -> ValueFlow {
        ValueFlow::from(ValueSource::Document(place))
    }

    pub fn of_constant(data: &Data) -> ValueFlow {
        ValueFlow::from(ValueSource::Constants([data.clone()].into()))
    }

    pub fn other() -> ValueFlow {
        ValueFlow::from(ValueSource::Other)
    }

    pub fn any_of(arms: Vec<ValueFlow>) -> ValueFlow {
        let mut all = ValueFlow::default();
        arms.into_iter()
            .for_each(|arm| all.gather(MemberPosition::Member, arm));
        all.flows
            .iter_mut()
            .for_each(|flow| drop(flow.within.pop()));
        all
    }

    /// Every path of the document that the value may be or may hold.
    pub fn places(&self) -> impl Iterator<Item = &DocumentPath> {
        self.flows.iter().filter_map(|flow| match &flow.source {
            ValueSource::Document(place) => Some(place),
            _ => None,
        })
    }

    /// The path of the document that the value certainly is, if there is exactly one.
    pub fn place(&self) -> Option<&DocumentPath> {
        let first = self.places().next()?;
        let is_it = |flow: &SourceFlow| {
            flow.within.is_empty()
                && matches!(&flow.source, ValueSource::Document(it) if it == first)
        };
        self.flows.iter().all(is_it).then_some(first)
    }

    pub fn is_document(&self) -> bool {
        self.place().is_some_and(|place| place.0.is_empty())
    }

    pub fn was_gathered(&self) -> bool {
        self.flows.iter().any(|flow| flow.was_gathered)
    }

    /// The constants that the value may be.
    pub fn constants(&self) -> Vec<Data> {
        let constants = self.flows.iter().flat_map(|flow| match &flow.source {
            ValueSource::Constants(all) if flow.within.is_empty() => &all[..],
            _ => &[],
        });
        constants.cloned().collect()
    }

    /// Whether the value is certainly one of its constants.
    pub fn is_enumerated(&self) -> bool {
        let is_listed = |flow: &SourceFlow| {
            flow.within.is_empty() && matches!(flow.source, ValueSource::Constants(_))
        };
        self.flows.iter().all(is_listed)
    }

    pub fn constant(&self) -> Option<&Data> {
        match &self.flows[..] {
            [only] if only.within.is_empty() && !only.was_gathered => match &only.source {
                ValueSource::Constants(all) => all.first(),
                _ => None,
            },
            _ => None,
        }
    }

    /// The flow of an arbitrary key of this value.
    pub fn key(&self) -> ValueFlow {
        let flows = self.flows.iter().filter_map(|flow| {
            let source = match (&flow.within[..], &flow.source) {
                ([MemberPosition::Key], source) => source.clone(),
                ([], ValueSource::Constants(all)) => {
                    let fields = all.iter().filter_map(Data::as_struct).flatten();
                    ValueSource::Constants(
                        fields.map(|(key, _)| Data::String(key.clone())).collect(),
                    )
                }
                ([], _) => ValueSource::Other,
                _ => return None,
            };
            Some(SourceFlow {
                source,
                within: Vec::new(),
                was_gathered: true,
                spans_entries: false,
                guard: flow.guard.clone(),
            })
        });
        ValueFlow {
            flows: flows.collect(),
            cases: Vec::new(),
            ..self.clone()
        }
    }

    /// The rows of a constant table, if `key` is an entry's type.
    pub fn rows(&self, key: &ValueFlow) -> Option<ValueFlow> {
        let (Some((entry, "type", [])), Some(Data::Struct(rows))) =
            (key.place()?.in_entry(), self.constant())
        else {
            return None;
        };
        let flows = rows.iter().map(|(name, row)| SourceFlow {
            source: ValueSource::Constants([row.clone()].into()),
            within: Vec::new(),
            was_gathered: true,
            spans_entries: false,
            guard: Some((entry.clone(), [name.clone()].into())),
        });
        (rows.len() <= MAX_ROWS).then(|| ValueFlow {
            flows: flows.collect(),
            ..ValueFlow::default()
        })
    }

    /// The constants that the value may be for particular types, each with its type.
    pub fn by_type(&self) -> impl Iterator<Item = (&[Data], &TypeGuard)> {
        self.flows.iter().filter_map(|flow| match &flow.source {
            ValueSource::Constants(all) if flow.within.is_empty() && flow.guard.is_some() => {
                Some((&all[..], &flow.guard))
            }
            _ => None,
        })
    }

    /// The paths that a claim about this value applies to.
    pub fn targets(&self) -> Vec<(DocumentPath, TypeGuard)> {
        if !self.cases.is_empty() {
            return self.cases.clone();
        }
        let mut targets = IndexMap::<_, Option<Vec<_>>, FxBuildHasher>::default();
        for flow in self.flows.iter().filter(|flow| flow.within.is_empty()) {
            if let ValueSource::Document(place) = &flow.source {
                let all = targets.entry(place).or_insert(Some(Vec::new()));
                match (all.as_mut(), &flow.guard) {
                    (Some(all), Some((_, types))) => all.extend(types.iter().cloned()),
                    _ => *all = None,
                }
            }
        }
        let given = |types: Vec<_>| (DocumentPath::default(), types.into());
        (targets
            .into_iter()
            .map(|(at, types)| (at.clone(), types.map(given))))
        .collect()
    }

    /// Whether the value is certainly at one of its [`targets`](ValueFlow::targets).
    pub fn is_of_document(&self) -> bool {
        let is_target = |flow: &SourceFlow| match &flow.source {
            ValueSource::Document(_) => flow.within.is_empty(),
            // The list is empty for a member of an empty default, for example.
            ValueSource::Constants(all) => all.is_empty(),
            ValueSource::Other => false,
        };
        !self.cases.is_empty() || self.flows.iter().all(is_target)
    }

    /// Records that this boolean is true only if `subject` is one of `values`. With `is_exact`, it
    /// is also true whenever that is so.
    pub fn restrict(&mut self, subject: &ValueFlow, values: &[Data], is_exact: bool) {
        self.tests.restrict(subject.place(), values);
        let more = Implications::one_of(subject.place(), values, is_exact);
        if !more.if_true.is_empty() {
            self.conditions = more;
        }
    }

    /// Records that the flows from index `first` on were added under a guard.
    pub fn assume(&mut self, tests: &TypeTests, first: usize) {
        for flow in self.flows[first..]
            .iter_mut()
            .filter(|it| it.guard.is_none())
        {
            let ValueSource::Document(place) = &flow.source else {
                continue;
            };
            let mut tested = tests
                .0
                .iter()
                .filter(|(entry, _)| place.0.starts_with(&entry.0));
            flow.guard = tested.find_map(|(entry, types)| Some((entry.clone(), types.clone()?)));
        }
    }

    /// Records that the flows from index `first` on were added by a loop that took each `element`
    /// from `source`.
    pub fn repeat(&mut self, source: &ValueFlow, element: &ValueFlow, first: usize) {
        let entries = |value_flow: &ValueFlow| {
            let picked = value_flow.flows.iter().filter(|flow| !flow.spans_entries);
            Vec::from_iter(picked.filter_map(SourceFlow::entry).map(<[_]>::to_vec))
        };
        let (outer, inner) = (entries(source), entries(element));
        let is_new = |entry: &[PathStep]| {
            inner.iter().any(|it| it == entry) && outer.iter().all(|it| it != entry)
        };
        for flow in &mut self.flows[first..] {
            flow.spans_entries |= flow.entry().is_some_and(is_new);
        }
    }

    pub fn member(&self, step: &PathStep) -> ValueFlow {
        let key = match step {
            PathStep::Key(key) => Some(key),
            PathStep::Any(_) => None,
        };
        let flows = self.flows.iter().filter_map(|flow| {
            let mut flow = flow.clone();
            match (flow.within.pop(), &mut flow.source) {
                (Some(MemberPosition::Field(own)), _) if key.is_some_and(|key| *key != own) => {
                    return None;
                }
                (Some(MemberPosition::Key), _) => return None,
                // Two loops over one list meet different entries, whatever the list was made from.
                (Some(_), ValueSource::Document(place)) if flow.spans_entries => {
                    flow.spans_entries = !flow.within.is_empty();
                    if let Some(PathStep::Any(number)) = place.0.get_mut(1) {
                        *number = FxBuildHasher.hash_one((*number, key.is_none().then_some(step)))
                            as usize;
                    }
                }
                (Some(_), _) | (None, ValueSource::Other) => {}
                (None, ValueSource::Document(place)) => *place = place.child(step.clone()),
                (None, ValueSource::Constants(all)) => {
                    *all = all
                        .iter()
                        .flat_map(|it| members(it, key))
                        .cloned()
                        .collect();
                    flow.was_gathered = true;
                }
            }
            Some(flow)
        });
        let cases = self.cases.iter();
        ValueFlow {
            flows: flows.collect(),
            cases: (cases.map(|(place, given)| (place.child(step.clone()), given.clone())))
                .collect(),
            conditions: Implications::default(),
            ..self.clone()
        }
    }

    /// Puts a value into this list or struct.
    pub fn gather(&mut self, position: MemberPosition, member: ValueFlow) {
        self.tests.mention(&member.tests);
        self.flows.extend(member.flows.into_iter().map(|mut flow| {
            flow.within.push(position.clone());
            flow.was_gathered = true;
            flow
        }));
    }
}

fn members<'a>(data: &'a Data, key: Option<&Arc<str>>) -> Vec<&'a Data> {
    match (data, key) {
        (_, Some(key)) => Vec::from_iter(data.get(key)),
        (Data::List(elements), None) => elements.iter().collect(),
        (Data::Struct(fields), None) => fields.iter().map(|(_, value)| value).collect(),
        _ => Vec::new(),
    }
}
