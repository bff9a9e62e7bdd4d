//! The collision matrix of elastic, isotropic scattering.
//!
//! A pair is described by its mass M, its rapidity y, and the cosine c between particle 1 and the pair's momentum in
//! the pair's own frame. The directions before and after a collision are independent and equally distributed, so with
//! Φ = φ₁ + φ₂ the mean of ΔΦ ΔΦ′ is twice a covariance over c:
//!
//! ```text
//! A = Σ_{i≤j} 1/(1 + δᵢⱼ) ∫ dR(M, y) ( ⟨W⟩ ⟨W Φ·Φ′⟩ − ⟨WΦ⟩·⟨WΦ′⟩ ),      W = (1 + a f₁)(1 + a f₂)
//! ```
//!
//! For bulk, Φ is the basis function b. For shear it is a tensor: the product of the two particles' terms carries
//! P₂ of the angle between them, and only the component along the pair's momentum has a mean.
//!
//! [`features`] tabulates the basis functions at the points of a *task*, which is some (M, y) nodes of one pair of
//! species. The means follow as further points, with negative weights. [`gram`] then sums the products.

use std::array::from_fn;

use kernel::group::{LANES, lane, sums};
use kernel::{Definition, Index, Input, Output, Value, Variable, arguments, for_range, for_step, item, when};

use crate::Real;
use crate::species::{Channel, Species};

/// The most basis functions of a species.
pub const MOST_FUNCTIONS: usize = 32;

/// The matrix is summed in blocks of this many rows and columns, whose sums fill a CPU's registers.
pub const BLOCK: usize = 4;

/// The most points of a task, with its means. It is an odd number of cache lines, and a task's table stays in cache.
pub const POINTS: usize = 1544;

/// A task's table has two rows of weights, for products of one particle's functions and for products of both
/// particles'. The functions of the first particle follow, and then those of the second.
pub const WEIGHT_ROWS: usize = 2;

/// Some (M, y) nodes of one pair of species.
#[derive(Clone, Copy, Debug)]
pub struct Task<I> {
    /// The two species.
    pub species: [I; 2],
    /// The first of its nodes, and their number.
    pub nodes: [I; 2],
    /// The first of its cosines, and their number.
    pub cosines: [I; 2],
}

impl<I> Task<I> {
    /// The record.
    pub fn words(self) -> [[I; 2]; 3] {
        [self.species, self.nodes, self.cosines]
    }
}

arguments! {
    /// The tasks of a launch.
    pub struct Tasks {
        /// Records of [`Task`]s.
        table: Input<i64>,
        /// The launch's first task.
        first: Value<i64>,
        /// The basis functions of each species, a multiple of [`BLOCK`].
        functions: Value<i64>,
    }

    /// The arguments of [`features`].
    pub struct Features {
        /// The tasks.
        tasks: Tasks,
        /// Records of [`Species`].
        species: Input<f64>,
        /// For each species and each k, (u, v, w) in qₖ = (u x + v) qₖ₋₁ + w qₖ₋₂, starting from 0 and 1.
        recurrences: Input<f64>,
        /// Records of the momentum in the pair's frame, cosh y − 1, and the share of dR.
        nodes: Input<f64>,
        /// Records of c and its share of the mean.
        cosines: Input<f64>,
        /// The table of each task of the launch.
        tables: Output<f64>,
    }

    /// The arguments of [`gram`].
    pub struct Gram {
        /// The tasks.
        tasks: Tasks,
        /// Their tables.
        tables: Input<f64>,
        /// The number of blocks in a task's matrix.
        count: Value<i64>,
        /// For each, its first row and its first column.
        corners: Input<i64>,
        /// The blocks of every task of the table.
        blocks: Output<f64>,
    }
}

impl Tasks {
    fn task(&self, n: Index) -> Task<Index> {
        let words: [Index; 6] = self.table.record(self.first + n);
        let [species, nodes, cosines] = from_fn(|k| [words[2 * k], words[2 * k + 1]]);
        Task { species, nodes, cosines }
    }

    /// Where a row of the table of task number `n` starts.
    fn row(&self, n: Index, row: Index) -> Index {
        (n * (2 * self.functions + WEIGHT_ROWS as i64) + row) * POINTS as i64
    }
}

/// One particle of a pair, in the frame of the fluid.
struct Particle {
    /// E − m.
    kinetic: Real,
    /// The momentum along the pair's.
    along: Real,
    /// The square of the momentum across it.
    across2: Real,
}

impl Particle {
    /// The particle that has the momentum `k` at the cosine `c` in a frame with cosh y = 1 + `boost`.
    fn new(mass: Real, k: Real, c: Real, boost: Real) -> Self {
        let (energy, sinh) = ((k * k + mass * mass).sqrt(), (boost * (boost + 2.0)).sqrt());
        Self {
            kinetic: k * k / (energy + mass) + energy * boost + k * sinh * c,
            along: energy * sinh + k * (1.0 + boost) * c,
            across2: k * k * (1.0 - c * c),
        }
    }

    fn p2(&self) -> Real {
        self.along.squared() + self.across2
    }
}

/// Tabulates weights and basis functions. The items are the node and the task.
pub fn features(channel: Channel) -> Definition<Features> {
    Definition::map(format!("features_{channel:?}").to_lowercase(), move |args: Features| {
        let Features { tasks, tables, .. } = args;
        let (node, n) = (item(0), item(1));
        let Task { species: indices, nodes: [first_node, nodes], cosines: [first_cosine, cosines] } = tasks.task(n);
        when(node.lt(nodes), || {
            let species = indices.map(|index| Species::read(args.species, index));
            let [k, boost, rate] = args.nodes.record(first_node + node);
            let place = |row: Index, cosine: Index| tasks.row(n, row) + cosine * nodes + node;
            let function_row = |particle: usize, k: Index| k + particle as i64 * tasks.functions + WEIGHT_ROWS as i64;
            for_range(function_row(0, 0.into())..function_row(2, 0.into()), |row| {
                tables.set(place(row, cosines), Real::zero())
            });

            let mean_enhancement = Variable::<f64>::zero();
            for_range(0.into()..cosines, |cosine| {
                let [c, share] = args.cosines.record(first_cosine + cosine);
                let pair @ [one, two] =
                    &[Particle::new(species[0].mass, k, c, boost), Particle::new(species[1].mass, k, -c, boost)];
                let weight = Variable::new(share);
                when(!(species[0].statistics.equals(0.0) & species[1].statistics.equals(0.0)), || {
                    weight.set(share * species[0].enhancement(one.kinetic) * species[1].enhancement(two.kinetic));
                });
                let weight = weight.get();
                mean_enhancement.increase(weight);
                let legendre = |product: Real, norm2: Real| match channel {
                    Channel::Shear => 1.5 * product.squared() / norm2 - 0.5,
                    Channel::Bulk => 1.0.into(),
                };
                tables.set(place(0.into(), cosine), weight);
                tables.set(
                    place(1.into(), cosine),
                    weight * legendre(one.along * two.along - one.across2, one.p2() * two.p2()),
                );

                let prefactor = |i: usize| match channel {
                    Channel::Shear => pair[i].p2() / (pair[i].kinetic + species[i].mass),
                    Channel::Bulk => species[i].bulk_prefactor(pair[i].kinetic),
                };
                let x = [0, 1].map(|i| species[i].argument(pair[i].kinetic));
                let mean_weight = [0, 1].map(|i| weight * legendre(pair[i].along, pair[i].p2()));
                let (latest, earlier) = ([0, 1].map(|i| Variable::new(prefactor(i))), [0, 1].map(|_| Variable::zero()));
                for_range(0.into()..tasks.functions, |k| {
                    for i in 0..2 {
                        let [u, v, w] = args.recurrences.record(indices[i] * MOST_FUNCTIONS as i64 + k);
                        let function = (u * x[i] + v) * latest[i].get() + w * earlier[i].get();
                        earlier[i].set(latest[i].get());
                        latest[i].set(function);
                        let (point, mean) = (place(function_row(i, k), cosine), place(function_row(i, k), cosines));
                        tables.set(point, function);
                        tables.set(mean, tables.get(mean) + mean_weight[i] * function);
                    }
                });
            });

            for row in (0..WEIGHT_ROWS as i64).map(Index::from) {
                let factor = rate * mean_enhancement.get();
                for_range(0.into()..cosines, |cosine| {
                    tables.set(place(row, cosine), factor * tables.get(place(row, cosine)))
                });
                tables.set(place(row, cosines), -rate);
            }
        });
    })
}

/// Sums one block of one task's matrix. The items are the block and the task.
pub fn gram() -> Definition<Gram> {
    Definition::group("gram", |Gram { tasks, tables, count, corners, blocks }: Gram| {
        let (block, n) = (item(0), item(1));
        let (Task { nodes: [_, nodes], cosines: [_, cosines], .. }, [row, column]) =
            (tasks.task(n), corners.record(block));
        let weights = tasks.row(n, (row.lt(tasks.functions) ^ column.lt(tasks.functions)).select(1.into(), 0));
        let products: [Variable<f64>; BLOCK * BLOCK] = from_fn(|_| Variable::zero());
        for_step(lane()..nodes * (cosines + 1), LANES, |point| {
            let functions = |first: Index| -> [Real; BLOCK] {
                let rows = tables.window(
                    tasks.row(n, first + WEIGHT_ROWS as i64) + point,
                    [((POINTS as i64).into(), 0..=BLOCK as i64 - 1)],
                );
                from_fn(|k| rows.get([k as i64]))
            };
            let (left, right) =
                (functions(row).map(|function| function * tables.get(weights + point)), functions(column));
            products.iter().enumerate().for_each(|(k, sum)| sum.increase(left[k / BLOCK] * right[k % BLOCK]));
        });
        let start = ((tasks.first + n) * count + block) * products.len() as i64;
        sums(&products.map(Variable::get), |k, total| blocks.set(start + k, total));
    })
}
