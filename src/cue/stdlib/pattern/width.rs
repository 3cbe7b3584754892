//! Estimates the cost of a pattern by its *width*: how many positions in it a search may have to
//! track at once. A position is a character, a class or an operator.

#[derive(Debug, Default)]
pub struct Width {
    /// The positions in the pattern as it is written.
    written: usize,
    /// The positions in the innermost open group, with counted repetitions written out.
    unrolled: usize,
    /// The unrolled positions of the last item, to which a repetition would apply.
    last: usize,
    /// For each open group, the unrolled positions before it.
    outside: Vec<usize>,
}

impl Width {
    pub fn add_position(&mut self) {
        self.written += 1;
        self.add(1);
    }

    pub fn open_group(&mut self) {
        self.outside.push(std::mem::take(&mut self.unrolled));
    }

    pub fn close_group(&mut self) {
        let before = self.outside.pop().unwrap_or(0);
        let group = std::mem::replace(&mut self.unrolled, before);
        self.add(group);
    }

    pub fn repeat(&mut self, max: usize) {
        self.add(self.last.saturating_mul(max.saturating_sub(1)));
    }

    fn add(&mut self, positions: usize) {
        self.last = positions;
        self.unrolled = self.unrolled.saturating_add(positions);
    }

    pub fn unrolled(&self) -> usize {
        self.unrolled
    }

    /// The cost of searching one KiB. Copies made by repetition weigh more than written positions,
    /// since they are what defeats the `regex` crate's fast engine.
    pub fn steps_per_kib(&self) -> usize {
        let copies = self.unrolled.saturating_sub(self.written);
        copies.saturating_mul(8).saturating_add(self.written)
    }
}
