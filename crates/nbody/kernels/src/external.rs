//! Fixed potentials in which the bodies move.

use std::array::from_fn;

use kernel::math::{ln, polynomial};
use kernel::{Definition, Input, Value, Variable, arguments, for_range, item, when};

use crate::bodies::{Bodies, NewForces};
use crate::pair::Field;
use crate::particle::{Vector, norm2};

/// The shape of a potential.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// φ = −GM/(r + a).
    Hernquist,
    /// φ = −GM ln(1 + r/a)/r, where M = 4πρ₀a³.
    Nfw,
    /// φ = −GM/√(R² + (a + √(z² + b²))²).
    MiyamotoNagai,
}

arguments! {
    /// A list of potentials.
    pub struct Externals {
        /// Their number.
        count: Value<i64>,
        /// Records of the [`Profile`]'s number, GM, a, b and the centre.
        records: Input<f64>,
    }

    /// The arguments of [`add_external`].
    pub struct AddExternal {
        /// The potentials.
        externals: Externals,
        /// The bodies.
        bodies: Bodies,
        /// The bodies that the items stand for, if `is_listed` is 1.
        listed: Input<i32>,
        /// 0 if each item is the body of that number.
        is_listed: Value<i32>,
        /// The forces to add to.
        forces: NewForces,
    }
}

/// The field of a sphere, given |a| and φ. There is no force at the very centre.
fn central(x: Vector<f64>, r: Value<f64>, pull: Value<f64>, potential: Value<f64>) -> Field<f64> {
    let [x, y, z] = x.map(|x| r.gt(0.0).select(-pull * (x / r), 0.0));
    [x, y, z, potential]
}

fn hernquist(x: Vector<f64>, a: Value<f64>) -> Field<f64> {
    let r = norm2(x).sqrt();
    central(x, r, 1.0 / (r + a).squared(), -1.0 / (r + a))
}

fn nfw(x: Vector<f64>, a: Value<f64>) -> Field<f64> {
    let r = norm2(x).sqrt();
    let s = r / a;
    // Near the centre the closed forms cancel, and their Taylor series stand in.
    let series = |term: fn(f64) -> f64| polynomial(-s, &from_fn::<_, 8, _>(|k| term(k as f64)));
    let depth = s.lt(0.01).select(series(|k| 1.0 / (k + 1.0)), ln(1.0 + s) / s);
    let pull = s.lt(0.01).select(series(|k| (k + 1.0) / (k + 2.0)), (depth - 1.0 / (1.0 + s)) / s);
    central(x, r, pull / a.squared(), -depth / a)
}

fn miyamoto_nagai([x, y, z]: Vector<f64>, a: Value<f64>, b: Value<f64>) -> Field<f64> {
    let zeta = (z * z + b * b).sqrt();
    let depth = 1.0 / (x * x + y * y + (a + zeta).squared()).sqrt();
    let pull = -depth.powi(3);
    [pull * x, pull * y, pull * z * ((a + zeta) / zeta), -depth]
}

impl Externals {
    /// The acceleration and the potential at a position.
    pub fn field(&self, position: Vector<f64>) -> Field<f64> {
        let total: [Variable<f64>; 4] = from_fn(|_| Variable::zero());
        for_range(0.into()..self.count, |n| {
            let [profile, gm, a, b, centre @ ..] = self.records.record::<7>(n);
            let x = from_fn(|k| position[k] - centre[k]);
            let add = |kind: Profile, field: &dyn Fn() -> Field<f64>| {
                when(profile.equals(f64::from(kind as u8)), || {
                    total.iter().zip(field()).for_each(|(sum, term)| sum.increase(gm * term));
                });
            };
            add(Profile::Hernquist, &|| hernquist(x, a));
            add(Profile::Nfw, &|| nfw(x, a));
            add(Profile::MiyamotoNagai, &|| miyamoto_nagai(x, a, b));
        });
        total.map(Variable::get)
    }
}

/// Adds the potentials' field to the force on one body for each item.
pub fn add_external() -> Definition<AddExternal> {
    Definition::map("add_external", |args: AddExternal| {
        let body = Variable::new(item(0));
        when(args.is_listed.equals(1), || body.set(args.listed.get(item(0)).cast::<i64>()));
        let body = body.get();
        args.forces.deliver(body, args.externals.field(args.bodies.position(body)), 1.into());
    })
}
