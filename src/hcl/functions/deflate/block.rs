//! Writes each block in the smallest of the three forms of RFC 1951.

use super::Token;

const END: usize = 256;
const LITERALS_AND_LENGTHS: usize = 286;
const DISTANCES: usize = 30;
/// The order in which a block's header lists the lengths of the code-length code.
const ORDER: [usize; 19] = [
    16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15,
];

/// A symbol of a Huffman code, and the extra bits that follow it uncoded.
#[derive(Clone, Copy)]
struct Symbol {
    index: usize,
    extra: usize,
    extra_bits: u32,
}

impl Symbol {
    fn new(index: usize, extra: usize, extra_bits: u32) -> Symbol {
        Symbol {
            index,
            extra,
            extra_bits,
        }
    }

    /// The symbol for a length or a distance. These have `2^group` symbols for each number of extra
    /// bits, starting at the symbol `first`.
    fn of_range(first: usize, value: usize, group: u32) -> Symbol {
        let bits = value.max(1).ilog2().saturating_sub(group);
        Symbol::new(
            first + ((bits as usize) << group) + (value >> bits),
            value % (1 << bits),
            bits,
        )
    }
}

/// The symbol of a token's literal or length, and the symbol of its distance if it has one.
fn symbols(token: &Token) -> (Symbol, Option<Symbol>) {
    match *token {
        Token::Literal(byte) => (Symbol::new(byte.into(), 0, 0), None),
        Token::Match { length, distance } => {
            let length = match length {
                258 => Symbol::new(LITERALS_AND_LENGTHS - 1, 0, 0),
                _ => Symbol::of_range(END + 1, length - 3, 2),
            };
            (length, Some(Symbol::of_range(0, distance - 1, 1)))
        }
    }
}

fn counts(size: usize, symbols: impl Iterator<Item = Symbol>) -> Vec<usize> {
    let mut counts = vec![0; size];
    symbols.for_each(|symbol| counts[symbol.index] += 1);
    counts
}

/// A canonical Huffman code, given as the length in bits of each symbol.
struct HuffmanCode(Vec<u32>);

impl HuffmanCode {
    /// The best code with no length above the limit, by package-merge. A package goes before a
    /// symbol of the same weight.
    fn for_counts(counts: &[usize], limit: usize) -> HuffmanCode {
        let used = (0..counts.len()).filter(|index| counts[*index] > 0);
        let mut leaves: Vec<(usize, Option<usize>)> =
            used.map(|index| (counts[index], Some(index))).collect();
        leaves.sort_unstable();
        let mut levels = vec![leaves.clone()];
        for below in 0..limit.min(leaves.len() - 1).saturating_sub(1) {
            let packages = levels[below]
                .chunks_exact(2)
                .map(|pair| (pair[0].0 + pair[1].0, None));
            let mut level: Vec<_> = packages.chain(leaves.iter().copied()).collect();
            level.sort_unstable();
            levels.push(level);
        }
        let (mut lengths, mut taken) = (vec![0; counts.len()], (2 * leaves.len() - 2).max(1));
        for level in levels.iter().rev() {
            let symbols = level[..taken].iter().filter_map(|(_, symbol)| *symbol);
            taken = 2 * (taken - symbols.clone().count());
            symbols.for_each(|symbol| lengths[symbol] += 1);
        }
        HuffmanCode(lengths)
    }

    fn cost(&self, counts: &[usize]) -> usize {
        self.0
            .iter()
            .zip(counts)
            .map(|(length, count)| *length as usize * count)
            .sum()
    }

    /// The code lengths, up to the last symbol that is in use.
    fn used(&self) -> &[u32] {
        &self.0[..self
            .0
            .iter()
            .rposition(|length| *length > 0)
            .map_or(0, |last| last + 1)]
    }

    /// The bits of each symbol, in the order in which they are written, and their number.
    fn table(&self) -> Vec<(usize, u32)> {
        let (mut table, mut next) = (vec![(0, 0); self.0.len()], 0_usize);
        for length in 1..=15 {
            next <<= 1;
            for index in (0..self.0.len()).filter(|index| self.0[*index] == length) {
                table[index] = (next.reverse_bits() >> (usize::BITS - length), length);
                next += 1;
            }
        }
        table
    }
}

/// Run-length encodes code lengths for a block's header.
fn runs(lengths: &[u32]) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let (length, mut left) = (run[0] as usize, run.len());
        while left > 0 {
            let (symbol, taken) = match (length, left) {
                (0, 11..) => (Symbol::new(18, left.min(138) - 11, 7), left.min(138)),
                (0, 3..) => (Symbol::new(17, left - 3, 3), left),
                (_, 3..) if left < run.len() => (Symbol::new(16, left.min(6) - 3, 2), left.min(6)),
                _ => (Symbol::new(length, 0, 0), 1),
            };
            symbols.push(symbol);
            left -= taken;
        }
    }
    symbols
}

fn extra_bits(symbols: impl Iterator<Item = Symbol>) -> usize {
    symbols.map(|symbol| symbol.extra_bits as usize).sum()
}

pub struct Writer {
    bytes: Vec<u8>,
    /// How many bits of the last byte are free.
    free: u32,
}

impl Writer {
    pub fn after(bytes: Vec<u8>) -> Writer {
        Writer { bytes, free: 0 }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn bits(&mut self, mut value: usize, mut count: u32) {
        while count > 0 {
            if self.free == 0 {
                self.bytes.push(0);
                self.free = 8;
            }
            let (last, taken) = (self.bytes.len() - 1, count.min(self.free));
            self.bytes[last] |= (value << (8 - self.free)) as u8;
            (value, count, self.free) = (value >> taken, count - taken, self.free - taken);
        }
    }

    fn symbol(&mut self, table: &[(usize, u32)], symbol: Symbol) {
        self.bits(table[symbol.index].0, table[symbol.index].1);
        self.bits(symbol.extra, symbol.extra_bits);
    }

    pub fn stored(&mut self, bytes: &[u8], is_last: bool) {
        self.bits(is_last.into(), 3);
        self.free = 0;
        let length = bytes.len() as u16;
        self.bytes
            .extend([length, !length].map(u16::to_le_bytes).concat());
        self.bytes.extend(bytes);
    }

    /// Writes one block. It can be stored uncompressed only if `source` gives its bytes.
    pub fn block(&mut self, tokens: &[Token], source: Option<&[u8]>) {
        let all = || {
            tokens
                .iter()
                .map(symbols)
                .chain([(Symbol::new(END, 0, 0), None)])
        };
        let literal_counts = counts(LITERALS_AND_LENGTHS, all().map(|pair| pair.0));
        let mut distance_counts = counts(DISTANCES, all().filter_map(|pair| pair.1));
        // A header cannot give a code with no symbols.
        if distance_counts.iter().all(|count| *count == 0) {
            distance_counts[0] = 1;
        }
        let extra = extra_bits(all().flat_map(|pair| pair.1.into_iter().chain([pair.0])));
        let cost = |(literals, distances): &(HuffmanCode, HuffmanCode)| {
            3 + literals.cost(&literal_counts) + distances.cost(&distance_counts) + extra
        };

        let fixed = [[8; 144].as_slice(), &[9; 112], &[7; 24], &[8; 8]].concat();
        let fixed = (HuffmanCode(fixed), HuffmanCode(vec![5; DISTANCES]));
        let own = (
            HuffmanCode::for_counts(&literal_counts, 15),
            HuffmanCode::for_counts(&distance_counts, 15),
        );
        let header = runs(&[own.0.used(), own.1.used()].concat());
        let header_counts = counts(ORDER.len(), header.iter().copied());
        let header_code = HuffmanCode::for_counts(&header_counts, 7);
        let listed = ORDER
            .iter()
            .rposition(|index| header_counts[*index] > 0)
            .unwrap_or(0)
            .max(3)
            + 1;
        let header_cost =
            14 + 3 * listed + header_code.cost(&header_counts) + extra_bits(header.iter().copied());
        let (fixed_cost, own_cost) = (cost(&fixed), cost(&own) + header_cost);

        let is_smallest = |bytes: &&[u8]| {
            bytes.len() <= u16::MAX.into() && (bytes.len() + 5) * 8 < fixed_cost.min(own_cost)
        };
        if let Some(bytes) = source.filter(is_smallest) {
            return self.stored(bytes, false);
        }
        let (literals, distances) = if own_cost < fixed_cost {
            self.bits(0b100, 3);
            self.bits(own.0.used().len() - 257, 5);
            self.bits(own.1.used().len() - 1, 5);
            self.bits(listed - 4, 4);
            ORDER[..listed]
                .iter()
                .for_each(|index| self.bits(header_code.0[*index] as usize, 3));
            let table = header_code.table();
            header
                .iter()
                .for_each(|symbol| self.symbol(&table, *symbol));
            (own.0.table(), own.1.table())
        } else {
            self.bits(0b010, 3);
            (fixed.0.table(), fixed.1.table())
        };
        for (first, distance) in all() {
            self.symbol(&literals, first);
            distance
                .into_iter()
                .for_each(|symbol| self.symbol(&distances, symbol));
        }
    }
}
