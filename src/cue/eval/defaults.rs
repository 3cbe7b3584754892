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
    /// The sequences of arms that lead to the alternative. There are several if equal alternatives
    /// were merged.
    paths: SmallVec<[DefaultBits; 2]>,
    /// It came through an arm that is not the default, and lost to the default of a disjunction
    /// inside that arm.
    outranked: bool,
}

/// One sequence of arms that leads to an alternative, with a bit for each disjunction in which
/// some alternative took a default.
#[derive(Clone, Copy, Default)]
struct DefaultBits {
    /// A bit is set where the alternative took the default, and was not outranked inside that arm.
    deep: u64,
    /// A bit is set where the alternative took a marked arm, whatever it took inside that arm.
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

    /// The history after taking an arm. `bit_index` is the disjunction's bit, which it has only if
    /// some alternative took a default in it. `within` is the alternative's status inside the arm.
    pub fn after(
        &self,
        bit_index: Option<u32>,
        arm: ArmMark,
        within: DefaultStatus,
    ) -> DefaultHistory {
        let is_default = match arm {
            ArmMark::Default => within != DefaultStatus::Outranked,
            ArmMark::Unmarked => within == DefaultStatus::Default,
            ArmMark::Other => false,
        };
        // Disjunctions beyond the last bit share that bit. It stays set only for an alternative
        // that took the default in all of them.
        let last = 1 << (u64::BITS - 1);
        let noted = |bits: u64, is_set: bool| match bit_index {
            Some(number) if number < u64::BITS => bits | u64::from(is_set) << number,
            Some(_) if !is_set => bits & !last,
            _ => bits,
        };
        let path = |path: &DefaultBits| DefaultBits {
            deep: noted(path.deep, is_default),
            marked: noted(path.marked, arm == ArmMark::Default),
        };
        DefaultHistory {
            paths: self.paths.iter().map(path).collect(),
            outranked: self.outranked
                || arm == ArmMark::Other && within == DefaultStatus::Outranked,
        }
    }

    /// Adds the history of an equal alternative.
    pub fn merge(&mut self, other: &DefaultHistory) {
        self.outranked &= other.outranked;
        for &path in &other.paths {
            if !self.paths.iter().any(|own| own.covers(path)) {
                self.paths.retain(|own| !path.covers(*own));
                self.paths.push(path);
            }
        }
    }
}

type DefaultStatuses = SmallVec<[DefaultStatus; 8]>;

/// The status of each alternative. A default is one that took the default in every disjunction
/// where any survivor did.
pub fn default_statuses<'a>(
    histories: impl Iterator<Item = &'a DefaultHistory> + Clone,
) -> DefaultStatuses {
    let took_no_default = |own: &DefaultHistory| {
        !own.outranked && own.paths.iter().all(|path| path.deep | path.marked == 0)
    };
    if histories.clone().all(took_no_default) {
        return histories.map(|_| DefaultStatus::NoDefault).collect();
    }
    let in_any = |bits: &dyn Fn(&DefaultBits) -> u64| {
        let paths = histories.clone().flat_map(|history| &history.paths);
        paths.fold(0, |all, path| all | bits(path))
    };
    let statuses_by = |bits: &dyn Fn(&DefaultBits) -> u64,
                       is_excluded: fn(&DefaultHistory) -> bool|
     -> DefaultStatuses {
        let required = in_any(bits);
        let has_default = required != 0 || histories.clone().any(is_excluded);
        let took_all = |own: &DefaultHistory| own.paths.iter().any(|path| bits(path) == required);
        let status = |own| match has_default {
            false => DefaultStatus::NoDefault,
            true if !is_excluded(own) && took_all(own) => DefaultStatus::Default,
            true => DefaultStatus::Outranked,
        };
        histories.clone().map(status).collect()
    };
    // Where the default inside a marked arm has been eliminated, the rest of that arm takes its
    // place.
    let surviving = in_any(&|path| path.deep);
    let deep = statuses_by(&|path| path.deep | path.marked & !surviving, |own| {
        own.outranked
    });
    if deep.iter().any(|&own| own != DefaultStatus::Outranked) {
        return deep;
    }
    let shallow = statuses_by(&|path| path.marked, |_| false);
    match shallow.contains(&DefaultStatus::Default) {
        true => shallow,
        false => deep,
    }
}
