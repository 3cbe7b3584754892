//! Where a value of a rule may come from.

use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::{Data, Span};
use rustc_hash::FxBuildHasher;

use super::conditions::Conditions;
use super::types::{TypeTests, Types};
use crate::policy::rule::reads::{Place, Step};

/// An entry, and the types that it has wherever some value is met.
pub type Given = Option<(Place, Types)>;

/// A table with more rows is not followed row by row.
const MOST_ROWS: usize = 128;

#[derive(Clone, Default)]
pub struct Trace {
    pub flows: Vec<Flow>,
    /// The places that it is, type by type, if a table gave one of its keys.
    pub cases: Vec<(Place, Given)>,
    pub tests: TypeTests,
    pub conditions: Conditions,
    pub span: Span,
}

/// The value is `source`, or has it so far inside a list or a struct that the rule built.
#[derive(Clone)]
pub struct Flow {
    source: Source,
    /// Outermost last.
    within: Vec<Position>,
    /// It has been in such a list or struct, or was chosen from a table.
    was_gathered: bool,
    /// That list or struct has it of many entries, not of one that was already picked.
    spans_entries: bool,
    given: Given,
}

/// Where a value is in the list or struct around it.
#[derive(Clone, PartialEq)]
pub enum Position {
    Field(Arc<str>),
    /// An element, or a field whose key is computed.
    Member,
    Key,
}

#[derive(Clone)]
enum Source {
    Document(Place),
    /// One of these.
    Constants(Rc<[Data]>),
    Other,
}

impl Flow {
    /// The element of a list of the document that it is in.
    fn entry(&self) -> Option<&[Step]> {
        match &self.source {
            Source::Document(place) => place.0.get(..2),
            _ => None,
        }
    }
}

impl Trace {
    fn from(source: Source) -> Trace {
        let flow = Flow {
            source,
            within: Vec::new(),
            was_gathered: false,
            spans_entries: false,
            given: None,
        };
        Trace {
            flows: vec![flow],
            ..Trace::default()
        }
    }

    pub fn of(place: Place) -> Trace {
        Trace::from(Source::Document(place))
    }

    pub fn of_constant(data: &Data) -> Trace {
        Trace::from(Source::Constants([data.clone()].into()))
    }

    pub fn other() -> Trace {
        Trace::from(Source::Other)
    }

    pub fn any_of(arms: Vec<Trace>) -> Trace {
        let mut all = Trace::default();
        arms.into_iter()
            .for_each(|arm| all.gather(Position::Member, arm));
        all.flows
            .iter_mut()
            .for_each(|flow| drop(flow.within.pop()));
        all
    }

    /// Every part of the document that it may be or hold.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.flows.iter().filter_map(|flow| match &flow.source {
            Source::Document(place) => Some(place),
            _ => None,
        })
    }

    /// The one part of the document that it surely is.
    pub fn place(&self) -> Option<&Place> {
        let first = self.places().next()?;
        let is_it = |flow: &Flow| {
            flow.within.is_empty() && matches!(&flow.source, Source::Document(it) if it == first)
        };
        self.flows.iter().all(is_it).then_some(first)
    }

    pub fn is_document(&self) -> bool {
        self.place().is_some_and(|place| place.0.is_empty())
    }

    pub fn was_gathered(&self) -> bool {
        self.flows.iter().any(|flow| flow.was_gathered)
    }

    /// The constants that it may be.
    pub fn constants(&self) -> Vec<Data> {
        let constants = self.flows.iter().flat_map(|flow| match &flow.source {
            Source::Constants(all) if flow.within.is_empty() => &all[..],
            _ => &[],
        });
        constants.cloned().collect()
    }

    /// Whether it is surely one of its constants.
    pub fn is_enumerated(&self) -> bool {
        let is_listed =
            |flow: &Flow| flow.within.is_empty() && matches!(flow.source, Source::Constants(_));
        self.flows.iter().all(is_listed)
    }

    pub fn constant(&self) -> Option<&Data> {
        match &self.flows[..] {
            [only] if only.within.is_empty() && !only.was_gathered => match &only.source {
                Source::Constants(all) => all.first(),
                _ => None,
            },
            _ => None,
        }
    }

    /// Any one of its keys.
    pub fn key(&self) -> Trace {
        let flows = self.flows.iter().filter_map(|flow| {
            let source = match (&flow.within[..], &flow.source) {
                ([Position::Key], source) => source.clone(),
                ([], Source::Constants(all)) => {
                    let fields = all.iter().filter_map(Data::as_struct).flatten();
                    Source::Constants(fields.map(|(key, _)| Data::String(key.clone())).collect())
                }
                ([], _) => Source::Other,
                _ => return None,
            };
            Some(Flow {
                source,
                within: Vec::new(),
                was_gathered: true,
                spans_entries: false,
                given: flow.given.clone(),
            })
        });
        Trace {
            flows: flows.collect(),
            cases: Vec::new(),
            ..self.clone()
        }
    }

    /// The rows of a constant table, if `key` is an entry's type.
    pub fn rows(&self, key: &Trace) -> Option<Trace> {
        let (Some((entry, "type", [])), Some(Data::Struct(rows))) =
            (key.place()?.in_entry(), self.constant())
        else {
            return None;
        };
        let flows = rows.iter().map(|(name, row)| Flow {
            source: Source::Constants([row.clone()].into()),
            within: Vec::new(),
            was_gathered: true,
            spans_entries: false,
            given: Some((entry.clone(), [name.clone()].into())),
        });
        (rows.len() <= MOST_ROWS).then(|| Trace {
            flows: flows.collect(),
            ..Trace::default()
        })
    }

    /// The constants that it may be for one type, each with that type.
    pub fn by_type(&self) -> impl Iterator<Item = (&[Data], &Given)> {
        self.flows.iter().filter_map(|flow| match &flow.source {
            Source::Constants(all) if flow.within.is_empty() && flow.given.is_some() => {
                Some((&all[..], &flow.given))
            }
            _ => None,
        })
    }

    /// The places about which something can be claimed.
    pub fn targets(&self) -> Vec<(Place, Given)> {
        if !self.cases.is_empty() {
            return self.cases.clone();
        }
        let mut targets = IndexMap::<_, Option<Vec<_>>, FxBuildHasher>::default();
        for flow in self.flows.iter().filter(|flow| flow.within.is_empty()) {
            if let Source::Document(place) = &flow.source {
                let all = targets.entry(place).or_insert(Some(Vec::new()));
                match (all.as_mut(), &flow.given) {
                    (Some(all), Some((_, types))) => all.extend(types.iter().cloned()),
                    _ => *all = None,
                }
            }
        }
        let given = |types: Vec<_>| (Place::default(), types.into());
        (targets
            .into_iter()
            .map(|(at, types)| (at.clone(), types.map(given))))
        .collect()
    }

    /// Whether it is surely at one of its [`targets`](Trace::targets).
    pub fn is_of_document(&self) -> bool {
        let is_target = |flow: &Flow| match &flow.source {
            Source::Document(_) => flow.within.is_empty(),
            // Such as a member of a default that is empty.
            Source::Constants(all) => all.is_empty(),
            Source::Other => false,
        };
        !self.cases.is_empty() || self.flows.iter().all(is_target)
    }

    /// Notes that it is true only if `subject` is one of `values`, and if `is_exact`, whenever it is.
    pub fn restrict(&mut self, subject: &Trace, values: &[Data], is_exact: bool) {
        self.tests.restrict(subject.place(), values);
        let more = Conditions::one_of(subject.place(), values, is_exact);
        if !more.if_true.is_empty() {
            self.conditions = more;
        }
    }

    /// Notes that the members from number `first` on were gathered under a guard.
    pub fn assume(&mut self, tests: &TypeTests, first: usize) {
        for flow in self.flows[first..]
            .iter_mut()
            .filter(|it| it.given.is_none())
        {
            let Source::Document(place) = &flow.source else {
                continue;
            };
            let mut tested = tests
                .0
                .iter()
                .filter(|(entry, _)| place.0.starts_with(&entry.0));
            flow.given = tested.find_map(|(entry, types)| Some((entry.clone(), types.clone()?)));
        }
    }

    /// Notes that the members from number `first` on were gathered in a loop that took each
    /// `element` from `source`.
    pub fn repeat(&mut self, source: &Trace, element: &Trace, first: usize) {
        let entries = |trace: &Trace| {
            let picked = trace.flows.iter().filter(|flow| !flow.spans_entries);
            Vec::from_iter(picked.filter_map(Flow::entry).map(<[_]>::to_vec))
        };
        let (outer, inner) = (entries(source), entries(element));
        let is_new = |entry: &[Step]| {
            inner.iter().any(|it| it == entry) && outer.iter().all(|it| it != entry)
        };
        for flow in &mut self.flows[first..] {
            flow.spans_entries |= flow.entry().is_some_and(is_new);
        }
    }

    pub fn member(&self, step: &Step) -> Trace {
        let key = match step {
            Step::Key(key) => Some(key),
            Step::Any(_) => None,
        };
        let flows = self.flows.iter().filter_map(|flow| {
            let mut flow = flow.clone();
            match (flow.within.pop(), &mut flow.source) {
                (Some(Position::Field(own)), _) if key.is_some_and(|key| *key != own) => {
                    return None;
                }
                (Some(Position::Key), _) => return None,
                // Two loops over one list meet different entries, whatever the list was made from.
                (Some(_), Source::Document(place)) if flow.spans_entries => {
                    flow.spans_entries = !flow.within.is_empty();
                    if let Some(Step::Any(number)) = place.0.get_mut(1) {
                        *number = FxBuildHasher.hash_one((*number, key.is_none().then_some(step)))
                            as usize;
                    }
                }
                (Some(_), _) | (None, Source::Other) => {}
                (None, Source::Document(place)) => *place = place.then(step.clone()),
                (None, Source::Constants(all)) => {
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
        Trace {
            flows: flows.collect(),
            cases: (cases.map(|(place, given)| (place.then(step.clone()), given.clone())))
                .collect(),
            conditions: Conditions::default(),
            ..self.clone()
        }
    }

    /// Puts a value into this list or struct.
    pub fn gather(&mut self, position: Position, member: Trace) {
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
