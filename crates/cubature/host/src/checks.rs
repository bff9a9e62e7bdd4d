//! A computation that every device must reproduce.

use device::verify::Check;
use kernel::math::{exp, sin_cos};

use crate::{Axis, Function, Options};

/// Two nested inner integrals with a kink and an infinite range, in a kernel that is made at run time.
pub fn checks() -> Vec<Check> {
    let function = Function::new(1, 2, |point| {
        let x = point.x[0];
        point.inner.integrate([x, f64::INFINITY.into()], |y, inner| {
            inner.integrate([0.0.into(), 1.0.into()], |z, _| {
                vec![(exp(-y) * sin_cos(x * z).1).into(), (exp(-y * y) * (z - x).abs().powi(3)).into()]
            })
        })
    });
    vec![Check::new("cubature: nested integrals", 0.0, move |device| {
        Ok(function.integrate(device, &[Axis::new(0.0, 1.0)], &[], &Options::relative(1e-6))?.values)
    })]
}
