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
    /// With the defaults inside the arms that it took.
    deep: Ways,
    /// By the marks on those arms alone.
    shallow: Ways,
    /// It lost within an arm, in a disjunction that appeared only after that arm was taken.
    outranked: bool,
}

/// For each way of reaching an alternative, a bit for each disjunction whose default it took.
#[derive(Clone)]
struct Ways(SmallVec<[u64; 2]>);

impl Ways {
    fn after(&self, round: u32, is_default: bool) -> Ways {
        // Past the last bit, rounds share it, and it stays set only for a default in all of them.
        let bit = 1 << round.min(u64::BITS - 1);
        let way = |way: &u64| match (is_default, round < u64::BITS) {
            (true, true) => way | bit,
            (true, false) => *way,
            (false, _) => way & !bit,
        };
        Ways(self.0.iter().map(way).collect())
    }

    fn merge(&mut self, other: &Ways) {
        for &way in &other.0 {
            if !self.0.iter().any(|own| own & way == way) {
                self.0.retain(|own| *own & way != *own);
                self.0.push(way);
            }
        }
    }
}

impl Record {
    pub fn new() -> Record {
        Record {
            deep: Ways(smallvec![0]),
            shallow: Ways(smallvec![0]),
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
        Record {
            deep: self.deep.after(round, is_default),
            shallow: self.shallow.after(round, arm == Preference::Default),
            outranked: self.outranked || arm == Preference::Other && within == Standing::Outranked,
        }
    }

    /// Joins the record of an equal alternative.
    pub fn merge(&mut self, other: &Record) {
        self.outranked &= other.outranked;
        self.deep.merge(&other.deep);
        self.shallow.merge(&other.shallow);
    }
}

type Standings = SmallVec<[Standing; 8]>;

pub fn standings<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> Standings {
    let deep = by_ways(records.clone().map(|own| (&own.deep, own.outranked)));
    if deep.iter().any(|&own| own != Standing::Outranked) {
        return deep;
    }
    let shallow = by_ways(records.map(|own| (&own.shallow, false)));
    match shallow.contains(&Standing::Default) {
        true => shallow,
        false => deep,
    }
}

fn by_ways<'a>(all: impl Iterator<Item = (&'a Ways, bool)> + Clone) -> Standings {
    let ways = all.clone().flat_map(|(ways, _)| &ways.0);
    let counting = ways.fold(0, |all, way| all | way);
    let is_contested = counting != 0 || all.clone().any(|(_, outranked)| outranked);
    let standing = |(ways, outranked): (&Ways, bool)| match is_contested {
        false => Standing::Equal,
        true if !outranked && ways.0.contains(&counting) => Standing::Default,
        true => Standing::Outranked,
    };
    all.map(standing).collect()
}
