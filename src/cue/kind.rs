//! Sets of basic types.

use std::fmt;
use std::ops::{BitAnd, BitOr};

/// The basic types that a value may still take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind(u8);

impl Kind {
    pub const NONE: Kind = Kind(0);
    pub const NULL: Kind = Kind(1);
    pub const BOOL: Kind = Kind(1 << 1);
    pub const INT: Kind = Kind(1 << 2);
    pub const FLOAT: Kind = Kind(1 << 3);
    pub const STRING: Kind = Kind(1 << 4);
    pub const BYTES: Kind = Kind(1 << 5);
    pub const LIST: Kind = Kind(1 << 6);
    pub const STRUCT: Kind = Kind(1 << 7);
    pub const NUMBER: Kind = Kind::INT.or(Kind::FLOAT);
    pub const TEXT: Kind = Kind::STRING.or(Kind::BYTES);
    pub const COMPOSITE: Kind = Kind::LIST.or(Kind::STRUCT);
    /// The kinds that have a length.
    pub const SIZED: Kind = Kind::TEXT.or(Kind::COMPOSITE);
    pub const ANY: Kind = Kind(u8::MAX);

    pub const fn or(self, other: Kind) -> Kind {
        Kind(self.0 | other.0)
    }

    pub const fn without(self, other: Kind) -> Kind {
        Kind(self.0 & !other.0)
    }

    pub const fn overlaps(self, other: Kind) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn within(self, other: Kind) -> bool {
        self.0 & !other.0 == 0
    }
}

impl BitAnd for Kind {
    type Output = Kind;

    fn bitand(self, other: Kind) -> Kind {
        Kind(self.0 & other.0)
    }
}

impl BitOr for Kind {
    type Output = Kind;

    fn bitor(self, other: Kind) -> Kind {
        self.or(other)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [(Kind, &str); 10] = [
            (Kind::ANY, "_"),
            (Kind::NULL, "null"),
            (Kind::BOOL, "bool"),
            (Kind::NUMBER, "number"),
            (Kind::INT, "int"),
            (Kind::FLOAT, "float"),
            (Kind::STRING, "string"),
            (Kind::BYTES, "bytes"),
            (Kind::LIST, "list"),
            (Kind::STRUCT, "struct"),
        ];
        let mut left = *self;
        let mut names = Vec::new();
        for (kind, name) in NAMES {
            if kind.within(left) {
                names.push(name);
                left = left.without(kind);
            }
        }
        match names[..] {
            [] => f.write_str("_|_"),
            [name] => f.write_str(name),
            _ => write!(f, "({})", names.join("|")),
        }
    }
}
