//! The variables and their derivatives at any point, and what is measured there.

use std::array::from_fn;

use kernel::{Definition, Input, Output, Value, Variable, Window, arguments, for_range, item};

use crate::Real;
use crate::equations::geometry::Geometry;
use crate::equations::{adm, horizon, weyl};
use crate::fields::{Derivatives, Fields, RECORD};
use crate::stencil::Order;
use crate::tensor::{Sym3, Vec3, cross, dot};

/// How often each record of a jet is differentiated along x, y and z.
const DEGREES: [[i64; 3]; 10] =
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [2, 0, 0], [1, 1, 0], [1, 0, 1], [0, 2, 0], [0, 1, 1], [0, 0, 2]];

/// The numbers in a *jet*: a record of values, three of first derivatives and six of second derivatives.
pub const JET: usize = DEGREES.len() * RECORD;

arguments! {
    /// The arguments of [`sample`]. The items are the variable and the point.
    pub struct Sample {
        /// The variables of one level.
        grid: Input<f64>,
        /// Their layout, as in [`Tiles`](super::Tiles).
        strides: [Value<i64>; 3],
        /// For each point: where its stencil starts, the number of its jet, and the record of its parities.
        points: Input<i64>,
        /// For each point, each axis and each point of the stencil: its weights in the value and two derivatives.
        weights: Input<f64>,
        /// Records of signs, for points behind mirrors.
        parities: Input<f64>,
        /// The jets.
        jets: Output<f64>,
    }

    /// The arguments of [`on_sphere`] and [`on_horizon`]. Each item is a point.
    pub struct Probe {
        /// A jet for each point.
        jets: Input<f64>,
        /// What else is known of each.
        given: Input<f64>,
        /// What is measured at each.
        results: Output<f64>,
    }
}

/// The jets of the polynomials through p + 2 points along each axis.
pub fn sample(order: Order) -> Definition<Sample> {
    Definition::map(format!("sample_{}", order.get()), move |args: Sample| {
        let (field, point, support) = (item(0), item(1), order.support() as i64);
        let ([start, jet, parity], [row, plane, stride]) = (args.points.record(point), args.strides);
        let weights = |axis: i64, k: kernel::Index| args.weights.record::<3>((3 * point + axis) * support + k);
        let totals = DEGREES.map(|_| Variable::zero());
        for_range(0.into()..support.into(), |z| {
            for_range(0.into()..support.into(), |y| {
                let values = args.grid.run(field * stride + (start + z * plane + y * row), order.support());
                let along_x: [Real; 3] =
                    from_fn(|n| (0..support).map(|x| weights(0, x.into())[n] * values.get([x])).sum());
                let (along_y, along_z) = (weights(1, y), weights(2, z));
                for (total, [i, j, k]) in totals.iter().zip(DEGREES.map(|degrees| degrees.map(|n| n as usize))) {
                    total.increase(along_x[i] * (along_y[j] * along_z[k]));
                }
            });
        });
        let sign = args.parities.get(parity * RECORD as i64 + field);
        for (n, total) in (0..).zip(totals) {
            args.jets.set(jet * JET as i64 + n * RECORD as i64 + field, sign * total.get());
        }
    })
}

/// The jet of this item.
struct Jet(Window<f64, 1>);

impl Jet {
    fn new(jets: Input<f64>) -> Self {
        Self(jets.run(item(0) * JET as i64, JET))
    }

    fn get(&self, record: usize, field: usize) -> Real {
        self.0.get([(record * RECORD + field) as i64])
    }

    fn fields(&self) -> Fields {
        Fields::from_fn(|field| self.get(0, field))
    }
}

impl Derivatives for Jet {
    fn first(&self, field: usize) -> Vec3 {
        from_fn(|i| self.get(1 + i, field))
    }

    fn second(&self, field: usize) -> Sym3 {
        Sym3(from_fn(|n| self.get(4 + n, field)))
    }
}

/// Given a position on a sphere about the origin: ψ₄, and the ADM mass, momentum and angular momentum in a unit of
/// solid angle. That is nine numbers.
pub fn on_sphere() -> Definition<Probe> {
    Definition::map("on_sphere", |Probe { jets, given, results }: Probe| {
        let (d, x) = (Jet::new(jets), given.record(item(0)));
        let fields = d.fields();
        let geometry = Geometry::new(&fields, &d);
        let psi4 = weyl::psi4(&fields, &d, &geometry, geometry.ricci(&fields, geometry.metric_laplacian(&d), &d), x);
        let (mass, momentum) = adm::charges(&fields, &geometry, x.map(|component| component * dot(x, x).sqrt()));
        results.set_record(item(0), &[&psi4[..], &[mass], &momentum, &cross(x, momentum)].concat());
    })
}

/// Given the radial direction and a surface's gradient and Hessian: the six numbers of its
/// [`Element`](horizon::Element), and the lapse.
pub fn on_horizon() -> Definition<Probe> {
    Definition::map("on_horizon", |Probe { jets, given, results }: Probe| {
        let (d, given) = (Jet::new(jets), given.record::<12>(item(0)));
        let (radial, gradient, hessian) = (from_fn(|i| given[i]), from_fn(|i| given[3 + i]), from_fn(|n| given[6 + n]));
        let fields = d.fields();
        let horizon::Element { expansion, flow_weight, area, stress: [x, y, z] } =
            horizon::element(&fields, &Geometry::new(&fields, &d), radial, gradient, Sym3(hessian));
        results.set_record(item(0), &[expansion, flow_weight, area, x, y, z, fields.lapse]);
    })
}
