//! Drawing hadrons from cells, with one lane for each candidate.
//!
//! Candidates come from an envelope that is a product of simple factors: a cell, a species with a range of masses, a
//! bin of kinetic energy, and a direction. Each is kept with the ratio of the Cooper-Frye integrand to the envelope.
//! Thinning a Poisson process gives another, so the numbers of hadrons need never be integrated.
//!
//! Hadrons that fly into the fluid count as negative, and cannot be drawn. [`Inflow`] takes as many of the others away.

use std::array::from_fn;
use std::f64::consts::TAU;

use kernel::math::{exp, ln, sin_cos};
use kernel::{Definition, Index, Input, Output, Value, Variable, arguments, item, when};

use crate::distribution::{Cell, Emitter, Hadron, Medium, clipped};
use crate::{Real, dot, index, reader};

/// The bins of kinetic energy.
pub const BINS: usize = 96;

/// Their width in √((E − m)/T). They end at 50 T, beyond which lie 1e-18 of the hadrons.
pub const BIN_WIDTH: f64 = 0.074;

/// The transverse momenta of the [`Inflow`] are c j/(this − j) for j below this, where c² = 4 T (m + T).
pub const INFLOW_MOMENTA: usize = 16;

/// Its directions in the transverse plane, which are spread evenly over the square |x| + |y| = 1, from the x axis on.
pub const INFLOW_DIRECTIONS: usize = 24;

/// The rows that [`draw`] writes.
#[derive(Clone, Copy)]
pub enum Row {
    /// The integrand over the envelope, or −1 if the candidate was not kept.
    Verdict,
    /// The number of its cell.
    Cell,
    /// The number of its species.
    Hadron,
    /// |δf|/f before clipping.
    Correction,
    /// e^η of the boost that takes a boost-invariant cell to where the hadron is from.
    Boost,
    /// Its mass. The four rows of its momentum follow.
    Mass,
}

/// The number of rows.
pub const ROWS: usize = Row::Mass as usize + 5;

/// The envelope of a cell's p·dΣ/E, which is `isotropic + forward cos θ` where cos θ > 0 and `isotropic` elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct Flux<T> {
    /// Its constant part.
    pub isotropic: T,
    /// The factor of cos θ.
    pub forward: T,
    /// The unit vector from which θ is measured.
    pub axis: [T; 3],
    /// The inverse of the cell's other factors in the envelope.
    pub inverse: T,
    /// The first of the [`Slice`]s of its class of cells.
    pub slices: T,
}

impl Flux<f64> {
    /// The record.
    pub fn words(self) -> [f64; 7] {
        [self.isotropic, self.forward, self.axis[0], self.axis[1], self.axis[2], self.inverse, self.slices]
    }
}

/// A species with a range of masses, in a class of cells.
#[derive(Clone, Copy, Debug)]
pub struct Slice<T> {
    /// The species' number.
    pub hadron: T,
    /// The lowest mass, and the length of the range, in GeV.
    pub masses: [T; 2],
    /// 2/Γ, or 0 for a sharp mass.
    pub sharpness: T,
    /// The inverse of its factors in the envelope.
    pub inverse: T,
    /// The first of its bins of kinetic energy.
    pub bins: T,
    /// Where its mass is among those of the [`Inflow`].
    pub rung: T,
}

impl Slice<f64> {
    /// The record.
    pub fn words(self) -> [f64; 7] {
        [self.hadron, self.masses[0], self.masses[1], self.sharpness, self.inverse, self.bins, self.rung]
    }
}

arguments! {
    /// One of the envelope's factors.
    pub struct Choice {
        /// Walker's alias tables: for each entry, the chance of keeping it and the entry to take else.
        aliases: Input<f64>,
        /// The length of one table.
        count: Value<f64>,
        /// A record for each entry.
        records: Input<f64>,
    }

    /// The spectrum with its inflow, over that without.
    pub struct Inflow {
        /// For each of some masses, each rapidity, each transverse momentum and each direction. It may be empty.
        ratios: Input<f64>,
        /// The first rapidity, the inverse of their step, and their number, which is 0 if there are no ratios.
        rapidities: [Value<f64>; 3],
        /// The T in the scale of the transverse momenta.
        temperature: Value<f64>,
    }

    /// The arguments of [`draw`].
    pub struct Draw {
        /// The gas.
        medium: Medium,
        /// Records of [`Cell`]s.
        cells: Input<f64>,
        /// The choice of a cell, with its [`Flux`].
        fluxes: Choice,
        /// The choice of a [`Slice`].
        slices: Choice,
        /// The choice of a bin, with the inverse of its height.
        bins: Choice,
        /// What is taken away for inflow.
        inflow: Inflow,
        /// The lowest rapidity of a boost-invariant surface and the length of the range, which is 0 for other surfaces.
        rapidities: [Value<f64>; 2],
        /// A row of random keys, and one that says where the table of cells starts that each candidate comes from.
        candidates: Input<i64>,
        /// The length of a row.
        stride: Value<i64>,
        /// The [`Row`]s.
        rows: Output<f64>,
    }
}

impl Choice {
    /// An entry of the table that starts at `start`, counted from there.
    fn pick(&self, start: Index, uniform: Real) -> Real {
        let place = (uniform * self.count).rounded();
        let entry = place.floor().min(self.count - 1.0);
        let [chance, alias] = self.aliases.record(start + index(entry));
        (place - entry).lt(chance).select(entry, alias)
    }
}

impl Inflow {
    /// The ratio for a hadron. Each coordinate is rounded up or down at random, which interpolates linearly on average.
    fn ratio(&self, rung: Real, mass: Real, [energy, px, py, pz]: [Real; 4], random: Index) -> Real {
        let round = |place: Real, k: i64| (place + uniform(random >> (16 * k), 16)).floor();
        let ([first, density, count], pt2) = (self.rapidities, px * px + py * py);
        let row = Variable::<f64>::zero();
        when(count.gt(1.0), || {
            let size = 0.5 * ln((energy + pz.abs()).squared() / (mass * mass + pt2));
            row.set(round((pz.lt(0.0).select(-size, size) - first) * density, 0).max(0.0).min(count - 1.0));
        });
        let (momenta, directions) = (INFLOW_MOMENTA as f64, INFLOW_DIRECTIONS as f64);
        let scale = 2.0 * (self.temperature * (mass + self.temperature)).sqrt();
        let momentum = round(momenta * pt2.sqrt() / (pt2.sqrt() + scale), 1).min(momenta - 1.0);
        let upper = 0.25 * (1.0 - px / (px.abs() + py.abs()).max(1e-100));
        let direction = round(directions * py.lt(0.0).select(1.0 - upper, upper), 2);
        let place = ((round(rung, 3) * count + row.get()) * momenta + momentum) * directions;
        self.ratios.get(index(place + direction.lt(directions).select(direction, 0.0)))
    }
}

/// Random bits number `counter` under `key`, by the SplitMix64 function of Steele, Lea and Flood.
fn random_bits(key: Index, counter: Index) -> Index {
    let fold = |x: Index, shift: i64| x ^ ((x >> shift) & ((1_i64 << (64 - shift)) - 1));
    let x = key + counter * 0x9e37_79b9_7f4a_7c15_u64 as i64;
    fold(fold(fold(x, 30) * 0xbf58_476d_1ce4_e5b9_u64 as i64, 27) * 0x94d0_49bb_1331_11eb_u64 as i64, 31)
}

/// A number between 0 and 1, and neither of them, from the lowest `count` bits.
fn uniform(bits: Index, count: i64) -> Real {
    let mantissa = (bits & ((1_i64 << count) - 1)) << (52 - count);
    Real::from_bits(mantissa | 1.0_f64.to_bits() as i64) - (1.0 - 0.5_f64.powi(count as i32 + 1))
}

/// A direction drawn from a [`Flux`], and the envelope there.
fn direction(flux: &Flux<Real>, [part, polar, azimuth]: [Real; 3]) -> ([Real; 3], Real) {
    let (cos, (sin_phi, cos_phi)) = (2.0 * polar - 1.0, sin_cos(TAU * azimuth));
    let sin = ((1.0 - cos) * (1.0 + cos)).sqrt();
    // The sum of the axis and an isotropic unit vector points in a direction that is distributed as cos θ.
    let is_forward = (part * (flux.isotropic + 0.25 * flux.forward)).gt(flux.isotropic);
    let isotropic = [sin * cos_phi, sin * sin_phi, cos];
    let sum: [Real; 3] = from_fn(|k| isotropic[k] + is_forward.select(flux.axis[k], 0.0));
    let inverse = 1.0 / dot(sum, sum).max(1e-100).sqrt();
    let unit = sum.map(|part| (part * inverse).rounded());
    (unit, flux.isotropic + flux.forward * dot(unit, flux.axis).max(0.0))
}

/// Draws a candidate and decides on it. The item is the candidate.
pub fn draw() -> Definition<Draw> {
    Definition::map("draw", |args: Draw| {
        let candidate = args.candidates.window(item(0), [(args.stride, 0..=1)]);
        let [key, start] = [0, 1].map(|row| candidate.get([row]));
        let bits: [Index; 8] = from_fn(|k| random_bits(key, (k as i64).into()));
        let [for_cell, for_slice, for_bin, for_verdict] = from_fn(|k| uniform(bits[k], 52));
        let [in_bin, in_slice, in_window, angles @ ..]: [Real; 6] =
            from_fn(|k| uniform(bits[4 + k / 2] >> (32 * (k as i64 % 2)), 32));

        let number = start.cast::<f64>() + args.fluxes.pick(start, for_cell);
        let mut next = reader(args.fluxes.records, index(number), 7);
        let flux =
            Flux { isotropic: next(), forward: next(), axis: from_fn(|_| next()), inverse: next(), slices: next() };
        let entry = index(flux.slices + args.slices.pick(index(flux.slices), for_slice));
        let mut next = reader(args.slices.records, entry, 7);
        let slice = Slice {
            hadron: next(),
            masses: from_fn(|_| next()),
            sharpness: next(),
            inverse: next(),
            bins: next(),
            rung: next(),
        };
        let bin = args.bins.pick(index(slice.bins), for_bin);
        let inverse_height = args.bins.records.get(index(slice.bins + bin));

        let (cell, listed) = (Cell::read(args.cells, index(number)), Hadron::read(&args.medium, index(slice.hadron)));
        let mass = slice.masses[0] + slice.masses[1] * in_slice;
        let emitter = Emitter::new(&args.medium, index(slice.hadron), &Hadron { mass, ..listed }, &cell);
        let root = (bin + in_bin) * BIN_WIDTH;
        let (rescaled_energy, size) = (root * root + emitter.mass, root * (root * root + 2.0 * emitter.mass).sqrt());
        let (unit, envelope) = direction(&flux, angles);
        let p = unit.map(|part| (size * part).rounded());
        let (f, relative) = emitter.occupation(&args.medium, &cell, rescaled_energy, p);

        // Each axis of the frame has the length 1/(T Λₐ).
        let temperature2 = 1.0 / cell.coldness.squared();
        let (stretch2, energy) = ([1, 2, 3].map(|_| Variable::new(1.0)), Variable::new(rescaled_energy));
        when(args.medium.rescales(), || {
            for (stretch2, [t, space @ ..]) in stretch2.iter().zip(cell.frame[1..].iter().copied()) {
                stretch2.set(1.0 / (temperature2 * (dot(space, space) - t * t)));
            }
            energy.set((emitter.mass.squared() + dot(stretch2.map(Variable::get), p.map(Real::squared))).sqrt());
        });
        let (energy, stretch2) = (energy.get(), stretch2.map(Variable::get));
        let parts = [energy, stretch2[0] * p[0], stretch2[1] * p[1], stretch2[2] * p[2]];
        let lab: [Real; 4] = from_fn(|k| temperature2 * dot(parts, cell.frame.map(|vector| vector[k])));

        let outflow = dot(cell.normal, [energy, p[0], p[1], p[2]]).max(0.0) * cell.coldness;
        let density = root * size * rescaled_energy * emitter.scale * f * (1.0 + clipped(relative));
        let line_shape = 1.0 + ((mass - listed.mass) * slice.sharpness).squared();
        let chance =
            outflow * density * (flux.inverse * slice.inverse * inverse_height) / (energy * envelope * line_shape);

        let (boost, longitudinal) = (Variable::new(1.0), [Variable::new(lab[0]), Variable::new(lab[3])]);
        when(args.rapidities[1].gt(0.0), || {
            let transverse = (mass * mass + lab[1] * lab[1] + lab[2] * lab[2]).sqrt();
            let growth = exp(args.rapidities[0] + args.rapidities[1] * in_window);
            let (plus, minus) = (0.5 * transverse * growth, 0.5 * transverse / growth);
            boost.set(2.0 * plus / (lab[0] + lab[3]));
            longitudinal[0].set(plus + minus);
            longitudinal[1].set(plus - minus);
        });

        let kept = Variable::new(chance);
        when(args.inflow.rapidities[2].gt(0.0), || {
            kept.set(chance * args.inflow.ratio(slice.rung, mass, lab, bits[7]))
        });
        let verdict = for_verdict.lt(kept.get()).select(chance, -1.0);
        let [lab_energy, pz] = longitudinal.map(Variable::get);
        let words = [verdict, number, slice.hadron, relative.abs(), boost.get(), mass, lab_energy, lab[1], lab[2], pz];
        let rows = args.rows.window(item(0), [(args.stride, 0..=ROWS as i64 - 1)]);
        (0..).zip(words).for_each(|(row, word)| rows.set([row], word));
    })
}
