//! Works out which surviving alternatives are defaults.
//!
//! ```cue
//! (*1 | 2) & (1 | *2)        // no default
//! (*1 | 2 | 3) & (*2 | 3)    // 2: a default that is eliminated stops counting
//! (*1 | int) & (*d | int)    // 1, if d is `*2 | int`: a default inside an arm gives way
//! ```
//!
//! Whether a disjunction's default is eliminated is known only when all of them are decided. So
//! each alternative remembers in which disjunctions it took a default, and the verdict comes
//! last, which also keeps it independent of their order.

use smallvec::{SmallVec, smallvec};

/// How an arm is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Preference {
    Default,
    /// Another arm is marked.
    Other,
    /// No arm is marked.
    Unmarked,
}

/// Where an alternative stands among its rivals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Default,
    /// A rival is a default.
    Outranked,
    /// None is a default.
    Equal,
}

#[derive(Clone)]
pub struct Record {
    ways: SmallVec<[Way; 2]>,
    /// It lost within an arm, in a disjunction that appeared only after that arm was taken.
    outranked: bool,
}

/// One way of reaching an alternative, with a bit for each disjunction.
#[derive(Clone, Copy, Default)]
struct Way {
    /// It took the default, down to those inside the arm.
    deep: u64,
    /// It took a marked arm, whatever it took inside.
    marked: u64,
}

impl Way {
    fn covers(self, other: Way) -> bool {
        self.deep & other.deep == other.deep && self.marked & other.marked == other.marked
    }
}

impl Record {
    pub fn new() -> Record {
        Record {
            ways: smallvec![Way::default()],
            outranked: false,
        }
    }

    /// After taking an arm of disjunction number `round`, with this standing within the arm.
    pub fn after(&self, round: u32, arm: Preference, within: Standing) -> Record {
        let is_default = match arm {
            Preference::Default => within != Standing::Outranked,
            Preference::Unmarked => within == Standing::Default,
            Preference::Other => false,
        };
        // Past the last bit, rounds share it, and it stays set only for a default in all of them.
        let bit = 1 << round.min(u64::BITS - 1);
        let noted = |bits: u64, is_set| match (is_set, round < u64::BITS) {
            (true, true) => bits | bit,
            (true, false) => bits,
            (false, _) => bits & !bit,
        };
        let way = |way: &Way| Way {
            deep: noted(way.deep, is_default),
            marked: noted(way.marked, arm == Preference::Default),
        };
        Record {
            ways: self.ways.iter().map(way).collect(),
            outranked: self.outranked || arm == Preference::Other && within == Standing::Outranked,
        }
    }

    /// Joins the record of an equal alternative.
    pub fn merge(&mut self, other: &Record) {
        self.outranked &= other.outranked;
        for &way in &other.ways {
            if !self.ways.iter().any(|own| own.covers(way)) {
                self.ways.retain(|own| !way.covers(*own));
                self.ways.push(way);
            }
        }
    }
}

type Standings = SmallVec<[Standing; 8]>;

pub fn standings<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> Standings {
    let in_any = |bits: &dyn Fn(&Way) -> u64| {
        let ways = records.clone().flat_map(|record| &record.ways);
        ways.fold(0, |all, way| all | bits(way))
    };
    let by = |bits: &dyn Fn(&Way) -> u64, is_out: fn(&Record) -> bool| -> Standings {
        let counting = in_any(bits);
        let is_contested = counting != 0 || records.clone().any(is_out);
        let took_all = |own: &Record| own.ways.iter().any(|way| bits(way) == counting);
        let standing = |own| match is_contested {
            false => Standing::Equal,
            true if !is_out(own) && took_all(own) => Standing::Default,
            true => Standing::Outranked,
        };
        records.clone().map(standing).collect()
    };
    // Where the default inside a marked arm is gone by now, the rest of that arm takes its place.
    let alive = in_any(&|way| way.deep);
    let deep = by(&|way| way.deep | way.marked & !alive, |own| own.outranked);
    if deep.iter().any(|&own| own != Standing::Outranked) {
        return deep;
    }
    let shallow = by(&|way| way.marked, |_| false);
    match shallow.contains(&Standing::Default) {
        true => shallow,
        false => deep,
    }
}
