//! When an expansion is good enough: its estimated error must be a small share of the sink's acceleration.

use kernel::group::{LANES, any, lane};
use kernel::{Definition, Index, Input, Mask, Output, Value, Variable, arguments, for_range, item, repeat_while, when};

use super::{Cell, Links, Tree, add_to, zeros};
use crate::Precision;
use crate::particle::norm2;

/// The weight of the error that sources share. Tuned on the outskirts of Hernquist spheres and of discs.
const COHERENT: f64 = 2.0;

arguments! {
    /// The opening rule.
    pub struct Rule<T: Precision> {
        /// The order of the expansions, below 16.
        order: Value<i32>,
        /// The error of one term, as a share of the sink's acceleration. Infinity leaves only the angle.
        error_share: Value<T>,
        /// The largest (r_sink + r_source)/distance.
        angle: Value<T>,
    }

    /// The arguments of [`estimate`].
    pub struct Estimate<T: Precision> {
        /// The trees that attract.
        sources: Tree<T>,
        /// Their roots: this rank's, and those of what other ranks have sent.
        roots: Input<i32>,
        /// Their number.
        trees: Value<i64>,
        /// Records of the targets' [`Cell`]s.
        cells: Input<T>,
        /// The targets' leaves, in the order of their particles.
        leaves: Input<i32>,
        /// Their number.
        count: Value<i64>,
        /// For each target node, the least acceleration in it.
        accelerations: Output<T>,
    }

    /// The arguments of [`weakest`].
    pub struct Weakest<T: Precision> {
        /// The level's first node.
        first: Value<i64>,
        /// Records of the targets' [`Links`].
        links: Input<i32>,
        /// For each target node, the least acceleration in it.
        accelerations: Output<T>,
    }
}

/// What a source's expansion is to be evaluated on: a ball, or a single point.
#[derive(Clone, Copy)]
pub(super) struct Sink<T> {
    pub radius: Value<T>,
    pub reach2: Value<T>,
    pub acceleration: Value<T>,
}

impl<T: Precision> Rule<T> {
    /// Whether the expansion of `source` serves a sink whose centre is at `distance`.
    ///
    /// The first term left out is about M ((r_sink + ρ_source)/d)ᵖ / gap², where ρ is the source's spread. Expansions
    /// are Newtonian, so no pair may be within reach of its softening.
    pub(super) fn accepts(&self, sink: Sink<T>, source: Cell<T>, distance: Value<T>) -> Mask {
        let radii = sink.radius + source.radius;
        let converges = radii.lt(self.angle * distance);
        let is_newtonian = sink.reach2.max(source.body.reach2).le((distance - radii).squared());

        let power = |length: Value<T>| {
            let ratio = length * (1.0 / distance);
            (0..4).fold(1.0.into(), |power: Value<T>, bit| {
                (self.order & (1 << bit)).equals(0).select(power, power * ratio.powi(1 << bit))
            })
        };
        // Seen from the outskirts, all parts of a system err the same way at the sink's edge, however light each is.
        // There a d² nears the whole mass, which is about 1; deeper inside it is small.
        let bulk = sink.acceleration * distance.squared();
        let shared = COHERENT * bulk * bulk.min(1.0).squared() * power(sink.radius);
        let error = source.body.mass * power(sink.radius + source.spread) + shared;
        let gap2 = (distance - 0.9 * radii).squared();
        // Asked this way round, an infinite share of no acceleration accepts.
        converges & is_newtonian & !error.gt(self.error_share * sink.acceleration * gap2)
    }
}

/// Estimates the least acceleration in each target leaf, from monopoles at a wide angle. A group takes 32 neighbouring
/// leaves through one depth-first walk.
pub fn estimate<T: Precision>() -> Definition<Estimate<T>> {
    Definition::group(format!("estimate_{}", T::NAME), |args: Estimate<T>| {
        let place = item(0) * LANES as i64 + lane();
        let leaf: Index = args.leaves.get(place.min(args.count - 1)).cast();
        let sink = Cell::read(args.cells, leaf);
        let (acceleration, tide) = (zeros(3), Variable::zero());
        for_range(0.into()..args.trees, |tree| {
            let (node, is_first) = (Variable::new(args.roots.get(tree).cast::<i64>()), Variable::<i32>::new(1));
            repeat_while(
                || is_first.get().equals(1) | node.get().gt(0),
                || {
                    let (links, source) =
                        (Links::read(args.sources.links, node.get()), Cell::read(args.sources.cells, node.get()));
                    let separation = sink.centre().to(source.centre());
                    let opens = any(norm2(separation).lt(source.radius.squared())) & !links.is_leaf();
                    let smoothing2 = sink.radius.squared()
                        + 0.25 * source.spread.squared()
                        + 0.25 * sink.body.reach2.max(source.body.reach2);
                    let inverse = (norm2(separation) + smoothing2).rsqrt();
                    let pull = opens.select(Value::zero(), source.body.mass) * inverse * inverse.squared();
                    add_to(&acceleration, separation.map(|x| pull * x));
                    tide.increase(pull);
                    node.set(opens.select(links.first_child, links.next));
                    is_first.set(0);
                },
            );
        });
        // Across the leaf the acceleration changes by about the radius times the tide.
        let size = [0, 1, 2].map(|k| acceleration[k].get().cast::<f64>());
        let size = norm2(size).sqrt().cast::<T>();
        let least = size.gt(0.0).select(size / (1.0 + 0.5 * sink.radius * tide.get() / size), 0.0);
        when(place.lt(args.count), || args.accelerations.set(leaf, least));
    })
}

/// Gives each node of a level the least acceleration of its children.
pub fn weakest<T: Precision>() -> Definition<Weakest<T>> {
    Definition::map(format!("weakest_{}", T::NAME), |Weakest { first, links, accelerations }: Weakest<T>| {
        let node = first + item(0);
        let (links, least) = (Links::read(links, node), Variable::new(f64::INFINITY));
        for_range(links.child_nodes(), |child| least.set(least.get().min(accelerations.get(child))));
        when(!links.is_leaf(), || accelerations.set(node, least.get()));
    })
}
