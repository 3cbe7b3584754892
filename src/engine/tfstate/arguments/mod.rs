//! Chooses which of an imported object's recorded values its configuration should set.
//!
//! A state does not say which values were configured and which the provider computed. Setting a
//! computed value does harm that the first plan does not show. A security group that lists rules
//! from other resources puts them back once those are removed, and a name that was generated from a
//! prefix collides with its replacement.
//!
//! So a value is always set if only a configuration can have given it. One that the provider may
//! have computed is set only if validation or a plan fails without it, or if the state shows that
//! it was not computed.

mod evidence;
mod parts;
mod search;
mod verdict;

use std::sync::Arc;

pub use evidence::{IDENTIFIERS, Neighbours};
pub use parts::is_never_set;
use parts::{ArgumentKind, ArgumentSet, OptionalArgument};
use search::Search;
use verdict::ProviderVerdict;

use crate::model::{Block, Mode, Value};
use crate::providers::{Error, MarkedValue, Object, Provider};

/// The attributes to try for looking up a data source, if its other arguments do not find the
/// object.
const LOOKUP_KEYS: [&str; 3] = ["id", "arn", "name"];

/// One recorded object, with what is needed to choose its arguments.
pub struct ArgumentChooser<'a> {
    pub provider: &'a Provider,
    pub mode: Mode,
    pub type_name: &'a str,
    pub block: &'a Block,
    pub recorded: &'a MarkedValue,
    pub neighbours: &'a Neighbours<'a>,
}

pub struct Arguments {
    pub value: Value,
    /// Problems that the user should review.
    pub notes: Vec<String>,
}

impl ArgumentChooser<'_> {
    /// Chooses the arguments by validation alone, which needs no configured provider.
    pub async fn draft(&self) -> Result<Arguments, Error> {
        let mut search = self.validated().await?;
        if self.mode == Mode::Managed {
            self.add_chosen(&mut search).await?;
            return Ok(self.arguments(&search));
        }
        Ok(Arguments {
            value: self.lookups(&search).swap_remove(0),
            ..self.arguments(&search)
        })
    }

    /// The arguments of a data source that find the recorded object again.
    pub async fn by_reading(&self) -> Result<Arguments, Error> {
        let search = self.validated().await?;
        let (mut arguments, mut lookups) = (self.arguments(&search), self.lookups(&search));
        let mut chosen = 0;
        for (place, value) in lookups.iter().enumerate().filter(|_| lookups.len() > 1) {
            let config = MarkedValue {
                value: value.clone(),
                sensitive: self.recorded.sensitive.clone(),
            };
            let found = self.provider.read_data(self.type_name, &config).await;
            if found.is_ok_and(|it| it.value.value.get("id") == self.recorded.value.get("id")) {
                chosen = place;
                break;
            }
        }
        arguments.value = lookups.swap_remove(chosen);
        Ok(arguments)
    }

    /// The arguments of a resource with which a plan from `prior` changes nothing.
    pub async fn by_planning(&self, prior: &Object) -> Result<Arguments, Error> {
        let draft = self.validated().await?;
        let blocks = draft.parts(ArgumentKind::Block, true);
        let is_mirror = |part: &OptionalArgument| {
            let blocks = self.recorded.value.get(&part.names[0]);
            part.deprecated || blocks.is_some_and(|it| self.neighbours.is_mirror(it))
        };
        let (mirrors, own): (Vec<_>, Vec<_>) = blocks.into_iter().partition(is_mirror);

        let mut set = &draft.set | &self.inputs();
        for mirror in self.computed_among(&mirrors, &draft.set).await? {
            set.remove(&mirror);
        }
        let mut search = Search::start(self, Some(prior), set).await?;
        search.minimize_diff().await?;
        if !search.verdict.plans_no_change() {
            // A block that the provider filled in may conflict with what the configuration really
            // set. Leave such blocks out, and then add back those that do no harm.
            let computed = self.computed_among(&own, &draft.set).await?;
            search.toggle(&computed, |_, _| true).await?;
            search.minimize_diff().await?;
            for block in search.parts(ArgumentKind::Block, false) {
                let is_own = computed.contains(&block);
                let accept = |new: &ProviderVerdict, old: &ProviderVerdict| {
                    new.is_better_than(old) || is_own && new.is_as_good_as(old)
                };
                search.toggle(&[block], accept).await?;
            }
            search.drop_rejected_inputs().await?;
        }
        self.add_chosen(&mut search).await?;
        Ok(self.arguments(&search))
    }

    /// Sets the computed attributes that a configuration evidently set. Without them a replacement
    /// would be made somewhere else, or under another name.
    async fn add_chosen(&self, search: &mut Search<'_>) -> Result<(), Error> {
        let accept = |new: &ProviderVerdict, old: &ProviderVerdict| {
            new.is_as_good_as(old) && !new.warns_more_than(old)
        };
        for part in search.parts(ArgumentKind::Computed, false) {
            let (recorded, names) = (&self.recorded.value, &part.names[..]);
            let is_link = |name| {
                let config = self.configuration(&search.set).value;
                self.neighbours.is_link(name, recorded, &config)
            };
            let is_chosen = evidence::is_chosen_name(recorded, names)
                || matches!(names, [name] if is_link(name));
            if is_chosen && !part.deprecated {
                search.toggle(&[part], accept).await?;
            }
        }
        Ok(())
    }

    /// The inputs and blocks to start from: all that are not inside a computed attribute.
    fn inputs(&self) -> ArgumentSet {
        let mut set = ArgumentSet::new();
        parts::configuration(self.block, &self.recorded.value, &mut |part| {
            let is_set = matches!(part.kind, ArgumentKind::Input | ArgumentKind::Block);
            set.extend(is_set.then_some(part));
            is_set
        });
        set
    }

    async fn validated(&self) -> Result<Search<'_>, Error> {
        let mut search = Search::start(self, None, self.inputs()).await?;
        search.minimize_diff().await?;
        search.drop_rejected_inputs().await?;
        Ok(search)
    }

    /// Finds which of `blocks` the provider fills in, by planning a create without them and seeing
    /// which become unknown. `valid` is a valid set of arguments that includes them.
    async fn computed_among(
        &self,
        blocks: &[OptionalArgument],
        valid: &ArgumentSet,
    ) -> Result<Vec<OptionalArgument>, Error> {
        let without = |blocks: &[OptionalArgument]| valid - &blocks.iter().cloned().collect();
        let is_unknown =
            |after: &Value, it: &OptionalArgument| after.get(&it.names[0]) == Some(&Value::Unknown);
        let mut computed = Vec::new();
        if blocks.len() > 1
            && let Some(planned) = self.plan_creation(&without(blocks)).await?
        {
            computed.extend(
                blocks
                    .iter()
                    .filter(|it| is_unknown(&planned.after, it))
                    .cloned(),
            );
            return Ok(computed);
        }
        for block in blocks {
            let alone = without(std::slice::from_ref(block));
            let planned = self.plan_creation(&alone).await?;
            computed.extend(
                planned
                    .filter(|it| is_unknown(&it.after, block))
                    .map(|_| block.clone()),
            );
        }
        Ok(computed)
    }

    /// The ways to configure a data source, the likeliest first. There is at least one.
    fn lookups(&self, search: &Search) -> Vec<Value> {
        let plain = self.configuration(&search.set).value;
        let with_key = |key: &str| {
            let attribute = self.block.attributes.get(key)?;
            let found = self.recorded.value.get(key)?;
            let is_key = attribute.optional && !attribute.deprecated && !found.is_null();
            let mut fields = plain.as_map().filter(|_| is_key)?.clone();
            let is_new = fields.insert(key.into(), found.clone()).is_none();
            is_new.then(|| Value::Map(Arc::new(fields)))
        };
        // The older SDK adds an optional `id` to every data source. If that is the only argument,
        // it is not a key to look up by.
        let mut attributes = self.block.attributes.iter();
        let takes_any = attributes.any(|(name, it)| !is_never_set(name, it));
        let keys = LOOKUP_KEYS.into_iter().filter(|_| takes_any);
        let mut lookups: Vec<_> = keys.filter_map(with_key).collect();
        let is_open = plain.children().all(|(_, value)| parts::is_zero(value));
        lookups.insert(if is_open { lookups.len() } else { 0 }, plain);
        lookups
    }

    fn arguments(&self, search: &Search) -> Arguments {
        let dropped = search
            .parts(ArgumentKind::Input, false)
            .into_iter()
            .map(|part| {
                let name = part.names.join(".");
                format!("{name} is left out, because the provider rejects it as recorded")
            });
        let errors = match &search.verdict {
            ProviderVerdict::Invalid(messages) | ProviderVerdict::PlanRejected(messages) => {
                messages.iter().cloned().collect()
            }
            ProviderVerdict::Accepted { .. } => Vec::new(),
        };
        Arguments {
            value: self.configuration(&search.set).value,
            notes: dropped.chain(errors).collect(),
        }
    }
}
