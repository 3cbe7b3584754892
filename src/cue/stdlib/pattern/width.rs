//! How many places of a pattern a search may have to follow at once.

#[derive(Debug, Default)]
pub struct Width {
    written: usize,
    /// With counted repetitions written out, within the innermost open group.
    unrolled: usize,
    /// Of the part that a repetition would apply to.
    last: usize,
    /// What comes before each open group.
    outside: Vec<usize>,
}

impl Width {
    pub fn add_place(&mut self) {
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

    pub fn repeat(&mut self, most: usize) {
        self.add(self.last.saturating_mul(most.saturating_sub(1)));
    }

    fn add(&mut self, places: usize) {
        self.last = places;
        self.unrolled = self.unrolled.saturating_add(places);
    }

    pub fn unrolled(&self) -> usize {
        self.unrolled
    }

    /// Most searches cost nothing for a place. It is repetitions that defeat the quick engine.
    pub fn steps_per_kib(&self) -> usize {
        let copies = self.unrolled.saturating_sub(self.written);
        copies.saturating_mul(8).saturating_add(self.written)
    }
}
