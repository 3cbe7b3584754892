//! Puts the changes and resources of a document through the screen.

use std::ops::Range;

use pravo_cue::screen::{Fact, Reader, Store};

use super::Policy;
use super::document::{Document, Facts};
use super::judge::{Effort, JUDGING};
use super::list::List;
use super::rule::{Rule, Use};

/// The steps that one change may take.
const CHANGE_STEPS: usize = 100_000;
/// The steps that a rule may take if it needs the whole document. Both are well within the
/// evaluator's limits, and bound the memory and the time that are spent before it takes over.
const DOCUMENT_STEPS: usize = 6_000_000;

/// Some entries of a list as facts, which are read once for all rules.
pub struct Share<'a> {
    document: &'a Document,
    head: &'a [(&'a str, Fact<'a>)],
    list: List,
    range: Range<usize>,
    entries: &'a [Fact<'a>],
}

/// Whether all but the entries surely passes, and the entries that may not.
type Screened = (bool, Vec<usize>);

impl<'a> Share<'a> {
    /// `None` if an entry cannot be read, which is for the evaluator's side to report.
    pub fn new(
        document: &'a Document,
        head: &'a [(&'a str, Fact<'a>)],
        list: List,
        range: Range<usize>,
        store: &'a Store,
    ) -> Option<Share<'a>> {
        let (mut reader, mut entries) = (Reader::new(store), Vec::with_capacity(range.len()));
        match list {
            List::Changes => {
                for change in &document.changes[range.clone()] {
                    entries.push(change.to_fact(&mut reader).ok()?);
                }
            }
            List::Resources => {
                let all = document.resources()?.ok()?;
                let resources = all.as_list()?[range.clone()].iter();
                entries.extend(resources.map(|resource| store.keep(resource.clone())));
            }
        }
        Some(Share {
            document,
            head,
            list,
            range,
            entries: store.slice(&entries),
        })
    }

    /// The entries that the evaluator must judge, or `None` if it need not judge anything.
    /// A rule that is not local must be given all the changes.
    pub fn screen(
        &self,
        policy: &Policy,
        scratch: &mut Store,
        effort: &mut Effort,
    ) -> Option<Vec<usize>> {
        let screened = match policy.rule.is_local() {
            true => self.screen_local(&policy.rule, scratch, effort),
            false => self.screen_whole(&policy.rule, scratch, effort),
        };
        let (head_passes, unsure) =
            screened.unwrap_or_else(|| (false, self.range.clone().collect()));
        (!head_passes || !unsure.is_empty()).then_some(unsure)
    }

    /// `None` if nothing can be said of any entry.
    fn screen_local(
        &self,
        rule: &Rule,
        scratch: &mut Store,
        effort: &mut Effort,
    ) -> Option<Screened> {
        let mut keys = Facts::from_slice(self.head);
        keys.push(("changes", Fact::List(&[])));
        if rule.resources != Use::None {
            self.document.resources()?.ok()?;
            keys.push(("resources", Fact::List(&[])));
        }
        let mut left = self.numbered().peekable();
        // The first share answers for the other keys.
        let mut head_passes = (self.range.start > 0).then_some(true);
        let mut unsure = Vec::new();
        while head_passes.is_none() || left.peek().is_some() {
            scratch.clear();
            let mut screening = rule.screen.open(Fact::Struct(&keys), &JUDGING, scratch);
            head_passes.get_or_insert_with(|| screening.passes(CHANGE_STEPS));
            // Starting afresh keeps the memory small enough for the processor's cache. But the first
            // entry pays for all that the entries share, which must not happen too often.
            let mut enough = None;
            while let Some((index, entry)) =
                left.next_if(|_| enough.is_none_or(|n| screening.steps < n))
            {
                if !screening.passes_element(self.list.key(), entry, CHANGE_STEPS) {
                    unsure.push(index);
                }
                enough.get_or_insert((32 * screening.steps).min(4 * CHANGE_STEPS));
            }
            effort.screen_steps += screening.steps;
        }
        Some((head_passes == Some(true), unsure))
    }

    /// `None` if nothing can be said of any change.
    fn screen_whole(
        &self,
        rule: &Rule,
        scratch: &mut Store,
        effort: &mut Effort,
    ) -> Option<Screened> {
        scratch.clear();
        let (mut keys, mut size) = (Facts::from_slice(self.head), self.entries.len());
        let listed = match rule.changes {
            Use::Whole => self.entries,
            Use::Templates | Use::None => &[],
        };
        keys.push(("changes", Fact::List(listed)));
        if rule.resources != Use::None {
            let resources = self.document.resources()?.ok()?;
            size += resources.as_list()?.len();
            keys.push(("resources", scratch.keep(resources)));
        }
        let budget = DOCUMENT_STEPS.min(CHANGE_STEPS.saturating_mul(1 + size));
        let mut screening = rule.screen.open(Fact::Struct(&keys), &JUDGING, scratch);
        let head_passes = screening.passes(budget);
        // The screen reads resources on trust, so what it says of a change rests on their passing.
        let mut passes = |change| match rule.changes {
            Use::None => true,
            Use::Templates if head_passes => {
                screening.passes_element("changes", change, budget - screening.steps)
            }
            Use::Templates | Use::Whole => head_passes,
        };
        let unsure = self.numbered().filter(|&(_, change)| !passes(change));
        let unsure = unsure.map(|(index, _)| index).collect();
        effort.screen_steps += screening.steps;
        Some((head_passes, unsure))
    }

    fn numbered(&self) -> impl Iterator<Item = (usize, Fact<'a>)> {
        self.range.clone().zip(self.entries.iter().copied())
    }
}

impl Document {
    /// Whether the screen alone finds that no rule has anything to say. Its work is bounded.
    pub fn surely_passes(&self, policies: &[Policy]) -> bool {
        let (store, mut scratch) = (Store::default(), Store::default());
        let head = self.lend_head(&store);
        Share::new(self, &head, List::Changes, 0..self.len(), &store).is_some_and(|share| {
            let mut effort = Effort::default();
            policies.iter().all(|policy| {
                !policy.rule.takes_resources_in_shares()
                    && share.screen(policy, &mut scratch, &mut effort).is_none()
            })
        })
    }
}
