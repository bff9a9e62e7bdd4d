//! Flow coefficients of many events, with their errors.
//!
//! Each event has the flow vector Vₙ of its reference hadrons, and Vₙ(p_T) of others. All events count the same:
//!
//! ```text
//! vₙ{2} = √⟨|Vₙ|²⟩,      vₙ{SP}(p_T) = ⟨Re Vₙ(p_T) Vₙ*⟩ / vₙ{2}
//! ```
//!
//! Smooth spectra have no self-correlations to remove. Errors are the jackknife's.

use serde::Serialize;

/// A coefficient from some events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Measurement {
    /// Its value.
    pub value: f64,
    /// Its standard error, which one event cannot give.
    pub error: Option<f64>,
}

/// A coefficient, and what it is without each event in turn.
#[derive(Clone, Debug)]
pub struct Coefficient {
    value: f64,
    without: Vec<f64>,
}

impl Coefficient {
    /// vₙ{SP} from the two flow vectors of each event: of the hadrons in question, and of the reference. If those are
    /// the same, it is vₙ{2}.
    pub fn scalar_product(events: &[[[f64; 2]; 2]]) -> Self {
        let terms = |[own, reference]: &[[f64; 2]; 2]| {
            [own, reference].map(|vector| vector[0] * reference[0] + vector[1] * reference[1])
        };
        let sums = events.iter().map(terms).fold([0.0; 2], |sums, terms| [sums[0] + terms[0], sums[1] + terms[1]]);
        let ratio = |[product, square]: [f64; 2], count: usize| {
            if square > 0.0 { product / (square * count as f64).sqrt() } else { 0.0 }
        };
        let without =
            events.iter().map(terms).map(|terms| ratio([sums[0] - terms[0], sums[1] - terms[1]], events.len() - 1));
        Self { value: ratio(sums, events.len()), without: without.collect() }
    }

    /// This less another from the same events. What they share of the fluctuations cancels in its error.
    pub fn minus(&self, other: &Self) -> Self {
        Self {
            value: self.value - other.value,
            without: self.without.iter().zip(&other.without).map(|(a, b)| a - b).collect(),
        }
    }

    /// The value with its error.
    pub fn measurement(&self) -> Measurement {
        let count = self.without.len() as f64;
        let mean = self.without.iter().sum::<f64>() / count;
        let squares: f64 = self.without.iter().map(|value| (value - mean).powi(2)).sum();
        Measurement { value: self.value, error: (count > 1.0).then(|| (squares * (count - 1.0) / count).sqrt()) }
    }
}
