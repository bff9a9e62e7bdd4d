//! Counter-based random numbers. Each item has a stream of its own, so no result depends on which thread or rank draws
//! it, or in what order.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The random numbers of one item.
pub struct Stream(ChaCha8Rng);

impl Stream {
    /// The stream of `item` under `seed`.
    pub fn new(seed: u64, item: u64) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(item);
        Self(generator)
    }

    /// A number between 0 and 1, and neither of them.
    pub fn uniform(&mut self) -> f64 {
        self.0.sample(rand::distr::Open01)
    }

    /// A vector of this length in a random direction.
    pub fn isotropic(&mut self, length: f64) -> [f64; 3] {
        let cos_theta = 2.0 * self.uniform() - 1.0;
        let (sin_phi, cos_phi) = (std::f64::consts::TAU * self.uniform()).sin_cos();
        let across = length * (1.0 - cos_theta * cos_theta).sqrt();
        [across * cos_phi, across * sin_phi, length * cos_theta]
    }
}
