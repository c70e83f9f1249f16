use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::Generator;

/// Which samples come when. It follows from the seed and a position, so nothing here is saved.
#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    shuffled: Vec<usize>,
    pass: u64,
    batch: Vec<usize>,
}

impl Order {
    /// The `size` samples after the first `used`. Each pass over the rows is shuffled afresh.
    pub(super) fn take(
        &mut self,
        seed: u64,
        rows: Option<usize>,
        used: u64,
        size: usize,
    ) -> &[usize] {
        self.batch.clear();
        match rows {
            None => self.batch.extend((used..).take(size).map(|sample| sample as usize)),
            Some(rows) if size >= rows => self.batch.extend(0..rows),
            Some(rows) => {
                while self.batch.len() < size {
                    let position = used + self.batch.len() as u64;
                    self.shuffle(seed, rows, position / rows as u64);
                    let rest = &self.shuffled[(position % rows as u64) as usize..];
                    self.batch.extend(rest.iter().take(size - self.batch.len()));
                }
            }
        }
        &self.batch
    }

    fn shuffle(&mut self, seed: u64, rows: usize, pass: u64) {
        if (self.pass, self.shuffled.len()) != (pass, rows) {
            let mut generator = Generator::seed_from_u64(seed);
            generator.set_stream(pass);
            self.shuffled.clear();
            self.shuffled.extend(0..rows);
            self.shuffled.shuffle(&mut generator);
            self.pass = pass;
        }
    }
}
