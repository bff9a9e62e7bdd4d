//! The Cooper-Frye sum E dN/d³p ∝ Σ p·dΣ (f + δf), with one lane for each momentum.
//!
//! A boost-invariant cell stands for all its boosts. In its place the momentum is boosted, to several nodes.

use std::array::from_fn;

use kernel::{Definition, Index, Input, Output, Value, Variable, arguments, for_range, item, when};

use crate::distribution::{Cell, Emitter, Hadron, Medium, clipped};
use crate::{Real, dot};

/// The cells that a lane sums at a time. Their records stay in a CPU's cache.
pub const CHUNK: usize = 128;

/// The sums that are taken at each momentum: of f + δf clipped and unclipped; of the clipped one where p·dΣ > 0; and,
/// also there, of f where δf exceeds it and of all f.
pub const SUMS: usize = 5;

arguments! {
    /// One hadron in some cells.
    pub struct Source {
        /// The gas.
        medium: Medium,
        /// The hadron's number.
        hadron: Value<i64>,
        /// Records of [`Cell`]s.
        cells: Input<f64>,
        /// The first cell of the launch.
        first: Value<i64>,
    }

    /// The arguments of [`emitters`] and of [`audit`].
    pub struct EachCell {
        /// The hadron and the cells.
        source: Source,
        /// A record for each cell of the launch.
        results: Output<f64>,
    }

    /// The arguments of [`sum`].
    pub struct Sum {
        /// The hadron and the cells.
        source: Source,
        /// The number of cells in the launch.
        count: Value<i64>,
        /// What [`emitters`] has made of them.
        emitters: Input<f64>,
        /// The length of a row of `momenta` and of `sums`.
        stride: Value<i64>,
        /// The number of nodes.
        nodes: Value<i64>,
        /// Rows of p_x and p_y, and then for each node rows of E, p_z and the weight.
        momenta: Input<f64>,
        /// For each chunk of the launch, a row for each of the [`SUMS`].
        sums: Output<f64>,
        /// Where the first of those rows starts.
        start: Value<i64>,
    }

    /// The arguments of [`add_pairs`].
    pub struct Pairs {
        /// Lists of sums.
        sums: Output<f64>,
        /// Where the first list starts.
        start: Value<i64>,
        /// The distance from each list to the next.
        distance: Value<i64>,
    }
}

impl Source {
    fn emitter(&self, cell: &Cell<Real>) -> Emitter {
        Emitter::new(&self.medium, self.hadron, &Hadron::read(&self.medium, self.hadron), cell)
    }
}

/// Prepares the hadron's distribution in each cell, which is the item.
pub fn emitters() -> Definition<EachCell> {
    Definition::map("emitters", |EachCell { source, results }: EachCell| {
        results.set_record(item(0), &source.emitter(&Cell::read(source.cells, source.first + item(0))).words());
    })
}

/// The largest |δf|/f of the hadron in each cell, at the momenta T, 3 T and 5 T along the principal axes.
pub fn audit() -> Definition<EachCell> {
    Definition::map("audit", |EachCell { source, results }: EachCell| {
        let cell = Cell::read(source.cells, source.first + item(0));
        let (emitter, largest) = (source.emitter(&cell), Variable::<f64>::zero());
        for_range(0.into()..18.into(), |n| {
            let size = (n / 3 * 2 - 5).cast::<f64>();
            let p = from_fn(|axis| (n % 3).equals(axis as i64).select(size, 0.0));
            let energy = (emitter.mass.squared() + size.squared()).sqrt();
            let (_, relative) = emitter.occupation(&source.medium, &cell, energy, p);
            largest.set(largest.get().max(relative.abs()));
        });
        results.set(item(0), largest.get());
    })
}

/// Adds up a chunk of cells. The items are the momentum and the chunk.
pub fn sum() -> Definition<Sum> {
    Definition::map("cooper_frye", |args: Sum| {
        let (medium, start) = (&args.source.medium, item(1) * CHUNK as i64);
        let rows = |first: Index, count: i64| {
            args.momenta.window(first * args.stride + item(0), [(args.stride, 0..=count - 1)])
        };
        let [px, py] = [0, 1].map(|row| rows(0.into(), 2).get([row]));
        let sums: [Variable<f64>; SUMS] = from_fn(|_| Variable::zero());

        for_range(start..args.count.min(start + CHUNK as i64), |number| {
            let (cell, emitter) =
                (Cell::read(args.source.cells, args.source.first + number), Emitter::read(args.emitters, number));
            let transverse = cell.frame.map(|vector| vector[1] * px + vector[2] * py);
            for_range(0.into()..args.nodes, |node| {
                let [lab_energy, pz, weight] = [0, 1, 2].map(|row| rows(2 + 3 * node, 3).get([row]));
                // E = p·u, and p′ₐ = −p·eₐ.
                let [energy, p @ ..]: [Real; 4] = from_fn(|k| match k {
                    0 => cell.frame[k][0] * lab_energy - transverse[k] - cell.frame[k][3] * pz,
                    _ => transverse[k] - cell.frame[k][0] * lab_energy + cell.frame[k][3] * pz,
                });
                let flux = dot(cell.normal, [energy, p[0], p[1], p[2]]);
                let energy = Variable::new(energy);
                when(medium.rescales(), || energy.set((emitter.mass.squared() + dot(p, p)).sqrt()));
                let (f, relative) = emitter.occupation(medium, &cell, energy.get(), p);

                let ideal = (flux * (weight * emitter.scale) * f).rounded();
                let (outgoing, bounded) = (ideal.max(0.0), 1.0 + clipped(relative));
                let exceeded = relative.abs().gt(1.0).select(outgoing, 0.0);
                let terms = [ideal * bounded, ideal * (1.0 + relative), outgoing * bounded, exceeded, outgoing];
                sums.iter().zip(terms).for_each(|(sum, term)| sum.increase(term));
            });
        });
        let first = args.start + item(1) * SUMS as i64 * args.stride + item(0);
        let place = args.sums.window(first, [(args.stride, 0..=SUMS as i64 - 1)]);
        (0..).zip(sums).for_each(|(row, sum)| place.set([row], sum.get()));
    })
}

/// Adds the second list of each pair to the first. The items are the place in a list and the pair.
pub fn add_pairs() -> Definition<Pairs> {
    Definition::map("add_pairs", |Pairs { sums, start, distance }: Pairs| {
        let pair = sums.window(start + 2 * item(1) * distance + item(0), [(distance, 0..=1)]);
        pair.set([0], pair.get([0]) + pair.get([1]));
    })
}
