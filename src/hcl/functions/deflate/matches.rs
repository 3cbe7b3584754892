//! LZ77 match finding for DEFLATE. Matching is lazy: a match is put off by one byte to see whether
//! a longer one starts there.

use super::Token;

const WINDOW: usize = 1 << 15;
const MIN_MATCH: usize = 4;
const MAX_MATCH: usize = 258;
/// Beyond this distance, a match of the shortest length costs more bits than it saves.
const MAX_SHORT_MATCH_DISTANCE: usize = 4096;
/// A match that is this long is taken without looking for a better one after it.
const GOOD_ENOUGH_TO_TAKE: usize = 16;
/// A match that is this long ends the search.
const GOOD_ENOUGH_TO_STOP: usize = 128;
const MAX_TRIES: usize = 128;
const HASH_BITS: u32 = 17;
const TOKENS_IN_BLOCK: usize = 1 << 14;

/// Calls `emit` with the tokens of each block, and its bytes if they are still in the buffer.
pub fn blocks(data: &[u8], mut emit: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut finder = MatchFinder {
        data,
        buffer_start: 0,
        latest: vec![None; 1 << HASH_BITS],
        earlier: vec![None; WINDOW],
    };
    let (mut tokens, mut block_start, mut covered) = (Vec::new(), 0, 0);
    let (mut at, mut held) = (0, None);
    while covered < data.len() {
        finder.slide(at);
        let candidate = finder.insert(at);
        let held_length = held.map_or(0, |(length, _)| length);
        let found = candidate
            .filter(|_| held_length < GOOD_ENOUGH_TO_TAKE && data.len() - at > held_length);
        let found = found.and_then(|candidate| finder.longest(at, candidate));
        match held.take() {
            Some((length, distance)) if found.is_none_or(|(better, _)| better <= length) => {
                tokens.push(Token::Match { length, distance });
                covered += length;
                for inside in at + 1..covered {
                    finder.insert(inside);
                }
                at = covered;
            }
            _ => {
                if covered < at {
                    tokens.push(Token::Literal(data[covered]));
                    covered += 1;
                }
                (at, held) = (at + 1, found);
            }
        }
        if tokens.len() == TOKENS_IN_BLOCK || covered == data.len() {
            let is_buffered = block_start >= finder.buffer_start;
            emit(&tokens, is_buffered.then(|| &data[block_start..covered]));
            tokens.clear();
            block_start = covered;
        }
    }
}

struct MatchFinder<'a> {
    data: &'a [u8],
    /// Go reads through a buffer of two windows, and forgets what leaves it.
    buffer_start: usize,
    /// For each hash of four bytes, the last offset that had it.
    latest: Vec<Option<u32>>,
    /// For each offset in the window, the previous offset with the same hash.
    earlier: Vec<Option<u32>>,
}

impl MatchFinder<'_> {
    fn slide(&mut self, at: usize) {
        let end = self.buffer_start + 2 * WINDOW;
        if end < self.data.len() && at + MIN_MATCH + MAX_MATCH > end {
            self.buffer_start += WINDOW;
        }
    }

    /// Adds `at` to its hash chain, and returns the previous offset with the same hash.
    fn insert(&mut self, at: usize) -> Option<usize> {
        let word = u32::from_be_bytes(*self.data.get(at..)?.first_chunk()?);
        let hash = word.wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        let previous = self.latest[hash as usize].replace(at as u32);
        self.earlier[at % WINDOW] = previous;
        previous.map(|place| place as usize)
    }

    /// The length and distance of the nearest of the longest matches.
    fn longest(&self, at: usize, first: usize) -> Option<(usize, usize)> {
        let wanted = &self.data[at..self.data.len().min(at + MAX_MATCH)];
        let oldest = at.saturating_sub(WINDOW).max(self.buffer_start);
        let before = |place: &usize| {
            self.earlier[place % WINDOW]
                .filter(|_| *place > oldest)
                .map(|p| p as usize)
        };
        let places =
            std::iter::successors(Some(first), before).take_while(|place| *place >= oldest);
        let mut best = None;
        for place in places.take(MAX_TRIES) {
            let length = (wanted.iter().zip(&self.data[place..]))
                .take_while(|(a, b)| a == b)
                .count();
            let is_worth = length > MIN_MATCH
                || (length == MIN_MATCH && at - place <= MAX_SHORT_MATCH_DISTANCE);
            if is_worth && best.is_none_or(|(longest, _)| length > longest) {
                best = Some((length, at - place));
                if length >= GOOD_ENOUGH_TO_STOP.min(wanted.len()) {
                    break;
                }
            }
        }
        best
    }
}
