//! Which granules of a slab start a block, so that an interior pointer finds its block in constant time.

pub struct Starts {
    bits: Vec<u64>,
    /// One bit for each word of `bits` that is not zero.
    summary: Vec<u64>,
}

/// The highest set bit at or below `position`.
fn last_set(words: &[u64], position: usize) -> Option<usize> {
    (0..=position / 64).rev().find_map(|word| {
        let bits = words[word] & (u64::MAX >> (word * 64 + 63).saturating_sub(position));
        (bits != 0).then(|| word * 64 + bits.ilog2() as usize)
    })
}

impl Starts {
    /// Granule 0 always starts a block. Only the first `granules` can start another.
    pub fn new(granules: usize) -> Self {
        let mut starts = Self { bits: vec![0; granules.div_ceil(64)], summary: vec![0; granules.div_ceil(64 * 64)] };
        starts.insert(0);
        starts
    }

    pub fn insert(&mut self, granule: usize) {
        let word = granule / 64;
        self.bits[word] |= 1 << (granule % 64);
        self.summary[word / 64] |= 1 << (word % 64);
    }

    pub fn remove(&mut self, granule: usize) {
        let word = granule / 64;
        self.bits[word] &= !(1 << (granule % 64));
        self.summary[word / 64] &= !(u64::from(self.bits[word] == 0) << (word % 64));
    }

    pub fn at_or_before(&self, granule: usize) -> usize {
        let granule = granule.min(self.bits.len() * 64 - 1);
        let in_word = |word: usize, last| last_set(&self.bits[word..=word], last).map(|bit| word * 64 + bit);
        in_word(granule / 64, granule % 64)
            .or_else(|| in_word(last_set(&self.summary, granule / 64 - 1)?, 63))
            .expect("granule 0 starts a block")
    }
}
