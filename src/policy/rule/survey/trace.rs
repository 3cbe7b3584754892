//! Where a value of a rule may come from.

use std::rc::Rc;
use std::sync::Arc;

use pravo_cue::{Data, Span};

use crate::policy::rule::reads::{Place, Step};

pub type Types = Arc<[Arc<str>]>;

#[derive(Clone, Default)]
pub struct Trace {
    pub flows: Vec<Flow>,
    pub tests: TypeTests,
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

/// The entries whose type a value depends on, with the types for which it can be true, if known.
#[derive(Clone, Default)]
pub struct TypeTests(pub Vec<(Place, Option<Types>)>);

impl Trace {
    fn from(source: Source) -> Trace {
        let flow = Flow {
            source,
            within: Vec::new(),
            was_gathered: false,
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
            })
        });
        Trace {
            flows: flows.collect(),
            ..self.clone()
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
        Trace {
            flows: flows.collect(),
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

impl TypeTests {
    fn of(&mut self, entry: &Place) -> &mut Option<Types> {
        let at = self.0.iter().position(|(known, _)| known == entry);
        let at = at.unwrap_or_else(|| {
            self.0.push((entry.clone(), None));
            self.0.len() - 1
        });
        &mut self.0[at].1
    }

    /// It depends on the same types, in a way that says nothing of them.
    pub fn mention(&mut self, other: &TypeTests) {
        (other.0.iter()).for_each(|(entry, _)| _ = self.of(entry));
    }

    /// If `subject` is an entry's type, then this holds only where that is one of `names`.
    pub fn restrict(&mut self, subject: &Trace, names: &[Data]) {
        if let Some((entry, "type", [])) = subject.place().and_then(Place::in_entry) {
            let names = names.iter().filter_map(|name| Some(name.as_str()?.into()));
            *self.of(&entry) = Some(names.collect()).filter(|all: &Types| !all.is_empty());
        }
    }

    pub fn and(mut self, other: TypeTests) -> TypeTests {
        for (entry, types) in other.0 {
            let own = self.of(&entry);
            *own = types.or(own.take());
        }
        self
    }

    pub fn or(mut self, mut other: TypeTests) -> TypeTests {
        self.mention(&other);
        for (entry, types) in &mut self.0 {
            let both = types.take().zip(other.of(entry).take());
            *types = both.map(|(own, more)| own.iter().chain(&*more).cloned().collect());
        }
        self
    }
}
