//! Spectra, yields and flow.
//!
//! | Module | Holds |
//! |---|---|
//! | `harmonics` | spectra as harmonics in the azimuth, on a grid |
//! | `feed_down` | what resonance decays add |
//! | [`flow`] | flow coefficients of many events, with their errors |

mod feed_down;
pub mod flow;
mod harmonics;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use feed_down::FeedDown;
use harmonics::{Grid, Rapidities, Table};
pub use harmonics::{HIGHEST, Harmonics, Rule};
use job::{Error, Result};

use crate::emission::Emission;
use crate::hadrons::List;
use crate::journal::Journal;

/// The step between the rapidities of a grid.
const RAPIDITY_STEP: f64 = 0.4;

/// The steps by which the grid of parents reaches beyond that of their daughters.
const PARENT_MARGIN: usize = 6;

/// The points of the Cooper-Frye sum.
#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    /// In the transverse momentum.
    pub momenta: usize,
    /// In the azimuth.
    pub angles: usize,
    /// In the boosts of a boost-invariant cell.
    pub boosts: usize,
}

impl Default for Resolution {
    fn default() -> Self {
        Self { momenta: 24, angles: 32, boosts: 10 }
    }
}

/// Which spectra are wanted. One plan serves any number of surfaces and corrections.
pub struct Plan {
    hadrons: Vec<usize>,
    rapidities: [f64; 2],
    resolution: Resolution,
    highest_pt: f64,
    feed_down: Option<FeedDown>,
}

impl Plan {
    /// For these hadrons of a list, between two rapidities and up to at least `highest_pt`, from surfaces near this
    /// temperature. With `decays`, a spectrum includes the hadrons that heavier ones decay into.
    pub fn new(
        list: &List,
        hadrons: &[usize],
        rapidities: [f64; 2],
        highest_pt: f64,
        temperature: f64,
        resolution: Resolution,
        decays: bool,
    ) -> Result<Self> {
        let Resolution { momenta, angles, boosts } = resolution;
        if !((8..=512).contains(&momenta) && (20..=512).contains(&angles) && (4..=256).contains(&boosts)) {
            return Err(Error::input("spectra need 8 to 512 momenta, 20 to 512 angles and 4 to 256 boosts"));
        }
        let decays = decays && list.decays.iter().any(|decays| !decays.is_empty());
        if let Some(one) = hadrons.iter().map(|&n| &list.species[n]).find(|one| decays && one.mass == 0.0) {
            return Err(Error::input(format!("{} is massless, so its spectrum is only without decays", one.name)));
        }
        let feed_down = decays.then(|| FeedDown::new(list, hadrons, temperature));
        Ok(Self { hadrons: hadrons.into(), rapidities, resolution, highest_pt, feed_down })
    }

    /// The rapidities of the grid, and `margin` more on each side.
    fn rapidities(&self, emission: &Emission, margin: usize) -> Rapidities {
        let [low, high] = self.rapidities;
        let steps = if high > low { ((high - low) / RAPIDITY_STEP).ceil().max(3.0) } else { 0.0 };
        let step = if high > low { ((high - low) / steps).max(0.5 * RAPIDITY_STEP) } else { RAPIDITY_STEP };
        let margin = (margin as f64 * RAPIDITY_STEP / step).round();
        let count = if emission.surface.boost_invariant { 1.0 } else { steps + 1.0 + 2.0 * margin };
        Rapidities { first: low - margin * step, step, count: count as usize }
    }

    fn grid(&self, emission: &Emission, hadron: usize, count: usize, rapidities: Rapidities) -> Grid {
        let (mass, temperature) = (emission.species[hadron].mass, emission.temperature);
        let scale = (2.0 * temperature * (mass + 0.1 * temperature)).sqrt();
        let top = (55.0 * temperature + 2.0 * mass).max(1.3 * self.highest_pt);
        Grid { scale, step: (top / scale).asinh() / (count as f64 - 0.5), count, rapidities }
    }

    /// A parent that is not `wanted` itself gets fewer points, since decays smooth its spectrum.
    fn primary(
        &self,
        emission: &Emission,
        hadron: usize,
        wanted: bool,
        rapidities: Rapidities,
        journal: &mut Journal,
    ) -> Result<Table> {
        let [momenta, angles] =
            [self.resolution.momenta, self.resolution.angles].map(|count| if wanted { count } else { count * 3 / 4 });
        let grid = self.grid(emission, hadron, momenta, rapidities);
        let directions: Vec<(f64, f64)> = (0..angles).map(|k| Harmonics::angle(k, angles).sin_cos()).collect();
        let ring = |(pt, rapidity): (f64, f64)| directions.iter().map(move |(sin, cos)| [pt * cos, pt * sin, rapidity]);
        let values = journal.step(|_| {
            let (points, phases): (Vec<_>, _) = (grid.points().flat_map(ring).collect(), Harmonics::phases(angles));
            let densities = emission.spectrum(hadron, &points, self.resolution.boosts)?;
            Ok(densities.chunks(angles).map(|ring| Harmonics::of_ring(ring, &phases)).collect())
        })?;
        Ok(Table::new(grid, &values))
    }

    /// The spectrum of each hadron of the plan.
    pub fn spectra(&self, emission: &Emission) -> Result<Vec<Spectrum>> {
        self.spectra_with(emission, &mut Journal::default())
    }

    /// The same, with a step of the journal for each sum over the cells.
    pub(crate) fn spectra_with(&self, emission: &Emission, journal: &mut Journal) -> Result<Vec<Spectrum>> {
        let (species, representatives) = (emission.species, emission.representatives());
        let share = |n: usize| species[n].degeneracy / species[representatives[n]].degeneracy;
        let parents: Vec<usize> =
            (0..species.len()).filter(|&n| self.feed_down.as_ref().is_some_and(|decays| decays.feeds(n))).collect();
        let (narrow, wide) = (self.rapidities(emission, 0), self.rapidities(emission, PARENT_MARGIN));
        let velocities = FeedDown::velocities(wide);
        let (mut primaries, mut by_velocity) = (BTreeMap::new(), BTreeMap::new());
        let sums = parents.iter().chain(&self.hadrons).map(|&n| representatives[n]).collect::<BTreeSet<_>>().len();
        for (hadrons, rapidities) in [(&parents, wide), (&self.hadrons, narrow)] {
            for hadron in hadrons.iter().map(|&n| representatives[n]) {
                journal.done = primaries.len() as f64 / sums as f64;
                if let Entry::Vacant(entry) = primaries.entry(hadron) {
                    let wanted = self.hadrons.iter().any(|&n| representatives[n] == hadron);
                    entry.insert(self.primary(emission, hadron, wanted, rapidities, journal)?);
                }
            }
        }
        for parent in parents.iter().map(|&n| representatives[n]) {
            let (mass, table) = (species[parent].mass, &primaries[&parent]);
            let values = || {
                velocities
                    .points()
                    .map(|(u, rapidity)| table.at(mass * u, rapidity).times(mass * mass))
                    .collect::<Vec<_>>()
            };
            by_velocity.entry(parent).or_insert_with(values);
        }
        let parents: Vec<_> = parents.iter().map(|&n| (n, share(n), &by_velocity[&representatives[n]][..])).collect();
        let spectrum = |(k, &hadron): (usize, &usize)| {
            let (mass, direct) = (species[hadron].mass, &primaries[&representatives[hadron]]);
            let grid = self.grid(emission, hadron, self.resolution.momenta, narrow);
            let mut values: Vec<Harmonics> =
                grid.points().map(|(pt, rapidity)| direct.at(pt, rapidity).times(share(hadron))).collect();
            if let Some(decays) = &self.feed_down {
                values
                    .iter_mut()
                    .zip(decays.spectrum(k, grid, velocities, &parents, &emission.surface.cluster)?)
                    .for_each(|(sum, fed)| sum.add(1.0, &fed));
            }
            Ok(Spectrum { mass, table: Table::new(grid, &values) })
        };
        self.hadrons.iter().enumerate().map(spectrum).collect()
    }
}

/// A range along the beam.
#[derive(Clone, Copy, Debug)]
pub enum Window {
    /// Per unit of rapidity, at this one.
    At(f64),
    /// Between two rapidities.
    Rapidity([f64; 2]),
    /// Between two pseudorapidities.
    Pseudorapidity([f64; 2]),
}

/// The spectrum of one hadron.
pub struct Spectrum {
    mass: f64,
    table: Table,
}

impl Spectrum {
    /// dN/(p_T dp_T) in GeV⁻² at each transverse momentum, with its harmonics.
    pub fn at(&self, momenta: &[f64], window: Window) -> Vec<Harmonics> {
        let rule = cubature::Rule::legendre(self.table.grid.rapidities.count.max(2));
        let value = |&pt: &f64| {
            let [low, high] = match window {
                Window::At(rapidity) => return self.table.at(pt, rapidity),
                Window::Rapidity(ends) => ends,
                Window::Pseudorapidity(ends) => {
                    ends.map(|eta| (pt * eta.sinh() / pt.hypot(self.mass).max(1e-100)).asinh())
                }
            };
            let mut sum = Harmonics::ZERO;
            rule.on(low, high).for_each(|(rapidity, width)| sum.add(width, &self.table.at(pt, rapidity)));
            sum
        };
        momenta.iter().map(value).collect()
    }

    /// ∫ dN and ∫ p_T dN between two transverse momenta, of which the higher may be infinite.
    pub fn integrals(&self, range: [f64; 2], window: Window) -> [Harmonics; 2] {
        let grid = self.table.grid;
        let [low, high] = range.map(|pt| (pt.min(2.0 * grid.top()) / grid.scale).asinh());
        let node = |(x, dx): (f64, f64)| (grid.scale * x.sinh(), grid.scale * x.cosh() * dx);
        let (momenta, widths): (Vec<f64>, Vec<f64>) = cubature::Rule::legendre(48).on(low, high).map(node).unzip();
        let mut sums = [Harmonics::ZERO; 2];
        for ((pt, width), value) in momenta.iter().zip(widths).zip(self.at(&momenta, window)) {
            sums[0].add(pt * width, &value);
            sums[1].add(pt * pt * width, &value);
        }
        sums
    }
}
