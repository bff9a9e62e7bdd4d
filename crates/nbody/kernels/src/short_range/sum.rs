//! The short-range pair law: a softened point mass, less its cloud.

use std::array::from_fn;

use kernel::{Index, Output, Variable, for_range, when};

use super::{Point, Real, ShortRange};
use crate::pair::{Field, Law};
use crate::particle::norm2;
use crate::split::Cloud;

/// The sum of the fields at one target.
pub(super) struct Sum<'a> {
    args: &'a ShortRange,
    cloud: Cloud<f32>,
    target: Point,
    reach2: Real,
    /// The acceleration in ticks/R³, and −φ.
    total: [Variable<f32>; 4],
    /// −φ of the sources at the very place of the target, which is one of them.
    heap: Variable<f32>,
    /// ∂φ/∂ ln ε.
    softening_slope: Variable<f32>,
}

impl<'a> Sum<'a> {
    /// The sum for the particle with this index.
    pub fn new(args: &'a ShortRange, degree: usize, index: Index) -> Self {
        let reach2 = Variable::new(args.reaches.values.get(0));
        when(args.reaches.stride.gt(0), || reach2.set(args.reaches.values.get(index)));
        Self {
            args,
            cloud: Cloud::read(args.cloud, degree),
            target: args.packing.read(args.points, index),
            reach2: reach2.get(),
            total: from_fn(|_| Variable::zero()),
            heap: Variable::zero(),
            softening_slope: Variable::zero(),
        }
    }

    /// Forgets all that has been added.
    pub fn clear(&self) {
        self.total.iter().chain([&self.heap, &self.softening_slope]).for_each(|sum| sum.set(0.0));
    }

    /// −φ at the centre of a mass, which is m/ε by either law, and is huge without softening.
    fn central_depth(&self, mass: Real, reach2: Real) -> Real {
        (mass * (self.args.softening_share * reach2).max(1e-36).rsqrt()).rounded()
    }

    /// Adds the first `count` points of `list`, whose softening has the squared reach `reach2` or less.
    pub fn add(&self, list: Output<i32>, count: Index, reach2: Real) {
        let ShortRange { packing, points, reaches, .. } = self.args;
        let (close2, tick2) = (self.reach2.max(reach2), packing.tick.squared());
        let block: [Variable<f32>; 4] = from_fn(|_| Variable::zero());
        for_range(0.into()..count, |place| {
            let index = list.get(place).cast();
            let source = packing.read(*points, index);
            let [x, y, z] = from_fn(|k| (source.position[k] - self.target.position[k]).cast::<f32>());
            let add = |[depth, pull]: [Real; 2]| {
                block.iter().zip([pull * x, pull * y, pull * z, depth]).for_each(|(sum, term)| sum.increase(term));
            };
            // At the edge of the cloud the two fields cancel, so that is where more distant sources are put.
            let u2 = (norm2([x, y, z]) * tick2).min(1.0);
            let is_distant = u2.gt(close2);
            let (inverse, [depth, pull]) = (is_distant.select(u2.rsqrt(), 0.0), self.cloud.strength(u2));
            add([source.mass * (inverse - depth), source.mass * (inverse * inverse.squared() - pull)]);
            when(!is_distant, || {
                let reach2 = self.reach2.max(reaches.values.get(index * reaches.stride));
                when(u2.equals(0.0), || self.heap.increase(self.central_depth(source.mass, reach2)));
                for law in Law::ALL {
                    when(self.args.law.equals(law as i64) & u2.gt(0.0), || {
                        let [depth, pull] = law.strength(source.mass, u2, reach2, self.args.softening_share);
                        add([depth, pull]);
                        // φ is homogeneous in r and ε.
                        self.softening_slope.increase(depth - pull * u2);
                    });
                }
            });
        });
        self.total.iter().zip(block).for_each(|(sum, term)| sum.increase(term.get()));
    }

    /// −φ of the other sources at the very place of the target.
    pub fn heap(&self) -> Real {
        self.heap.get() - self.central_depth(self.target.mass, self.reach2)
    }

    /// The acceleration and −φ.
    pub fn field(&self) -> Field<f32> {
        let ([x, y, z, depth], tick) = (self.total.map(Variable::get), self.args.packing.tick);
        [x * tick, y * tick, z * tick, depth + self.heap()]
    }

    /// The target's share of ∂U/∂ ln ε.
    pub fn softening_work(&self) -> Real {
        0.5 * self.target.mass * (self.softening_slope.get() + self.heap())
    }
}
