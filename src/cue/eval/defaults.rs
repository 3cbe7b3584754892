//! Works out which surviving alternatives are defaults.
//!
//! ```cue
//! (*1 | 2) & (1 | *2)        // no default
//! (*1 | 2 | 3) & (*2 | 3)    // 2: a default that is eliminated stops counting
//! (*1 | int) & (*d | int)    // 1, if d is `*2 | int`: a default inside an arm gives way
//! ```
//!
//! Whether a disjunction's default is eliminated is known only when all disjunctions are decided.
//! So each alternative remembers in which of them it took a default, and the defaults are chosen
//! last, which also keeps the result independent of their order.

use smallvec::{SmallVec, smallvec};

/// Whether an arm is marked as a default with `*`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ArmMark {
    Default,
    /// Another arm is marked.
    Other,
    /// No arm is marked.
    Unmarked,
}

/// Whether an alternative is a default among the survivors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultStatus {
    Default,
    /// It is not a default, and the disjunction has one.
    Outranked,
    /// No alternative is a default.
    NoDefault,
}

/// The disjunctions in which an alternative took a default.
#[derive(Clone)]
pub struct DefaultHistory {
    /// There are several if equal alternatives were merged.
    paths: SmallVec<[DefaultBits; 2]>,
    /// It was outranked within a non-default arm, in a disjunction that appeared only after that
    /// arm was taken.
    outranked: bool,
}

/// One sequence of arms that leads to an alternative, with a bit for each disjunction in which
/// some alternative took a default.
#[derive(Clone, Copy, Default)]
struct DefaultBits {
    /// Set where it took the default, also in the disjunctions inside the arm.
    deep: u64,
    /// Set where it took a marked arm, whatever it took inside.
    marked: u64,
}

impl ArmMark {
    /// Whether taking this arm can make an alternative a default, given its status within the arm.
    pub fn may_be_default(self, within: DefaultStatus) -> bool {
        self == ArmMark::Default || self == ArmMark::Unmarked && within == DefaultStatus::Default
    }
}

impl DefaultBits {
    fn covers(self, other: DefaultBits) -> bool {
        self.deep & other.deep == other.deep && self.marked & other.marked == other.marked
    }
}

impl DefaultHistory {
    pub fn new() -> DefaultHistory {
        DefaultHistory {
            paths: smallvec![DefaultBits::default()],
            outranked: false,
        }
    }

    /// The history after taking an arm. `contest` numbers the disjunction among those in which some
    /// alternative took a default, and `within` is the alternative's status inside the arm.
    pub fn after(
        &self,
        contest: Option<u32>,
        arm: ArmMark,
        within: DefaultStatus,
    ) -> DefaultHistory {
        let is_default = match arm {
            ArmMark::Default => within != DefaultStatus::Outranked,
            ArmMark::Unmarked => within == DefaultStatus::Default,
            ArmMark::Other => false,
        };
        // Past the last bit, contests share it, and it stays set only for a default in all of them.
        let last = 1 << (u64::BITS - 1);
        let noted = |bits: u64, is_set: bool| match contest {
            Some(number) if number < u64::BITS => bits | u64::from(is_set) << number,
            Some(_) if !is_set => bits & !last,
            _ => bits,
        };
        let way = |way: &DefaultBits| DefaultBits {
            deep: noted(way.deep, is_default),
            marked: noted(way.marked, arm == ArmMark::Default),
        };
        DefaultHistory {
            paths: self.paths.iter().map(way).collect(),
            outranked: self.outranked
                || arm == ArmMark::Other && within == DefaultStatus::Outranked,
        }
    }

    /// Adds the history of an equal alternative.
    pub fn merge(&mut self, other: &DefaultHistory) {
        self.outranked &= other.outranked;
        for &way in &other.paths {
            if !self.paths.iter().any(|own| own.covers(way)) {
                self.paths.retain(|own| !way.covers(*own));
                self.paths.push(way);
            }
        }
    }
}

type DefaultStatuses = SmallVec<[DefaultStatus; 8]>;

/// The status of each alternative. A default is one that took the default in every disjunction
/// where any survivor did.
pub fn default_statuses<'a>(
    records: impl Iterator<Item = &'a DefaultHistory> + Clone,
) -> DefaultStatuses {
    let is_blank = |own: &DefaultHistory| {
        !own.outranked && own.paths.iter().all(|way| way.deep | way.marked == 0)
    };
    if records.clone().all(is_blank) {
        return records.map(|_| DefaultStatus::NoDefault).collect();
    }
    let in_any = |bits: &dyn Fn(&DefaultBits) -> u64| {
        let ways = records.clone().flat_map(|record| &record.paths);
        ways.fold(0, |all, way| all | bits(way))
    };
    let by = |bits: &dyn Fn(&DefaultBits) -> u64,
              is_out: fn(&DefaultHistory) -> bool|
     -> DefaultStatuses {
        let counting = in_any(bits);
        let is_contested = counting != 0 || records.clone().any(is_out);
        let took_all = |own: &DefaultHistory| own.paths.iter().any(|way| bits(way) == counting);
        let standing = |own| match is_contested {
            false => DefaultStatus::NoDefault,
            true if !is_out(own) && took_all(own) => DefaultStatus::Default,
            true => DefaultStatus::Outranked,
        };
        records.clone().map(standing).collect()
    };
    // Where the default inside a marked arm has been eliminated, the rest of that arm takes its
    // place.
    let alive = in_any(&|way| way.deep);
    let deep = by(&|way| way.deep | way.marked & !alive, |own| own.outranked);
    if deep.iter().any(|&own| own != DefaultStatus::Outranked) {
        return deep;
    }
    let shallow = by(&|way| way.marked, |_| false);
    match shallow.contains(&DefaultStatus::Default) {
        true => shallow,
        false => deep,
    }
}
