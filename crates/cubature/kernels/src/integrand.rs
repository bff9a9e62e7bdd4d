//! An integrand as a kernel, with one lane for each point.

use std::rc::Rc;

use kernel::{Definition, Index, Input, Output, Value, arguments, item};

use crate::{Estimate, Inner, Real};

arguments! {
    /// The arguments of every integrand's kernel.
    pub struct Evaluation {
        /// The [nodes](crate::Node) of the rule for inner integrals.
        rule: Input<f64>,
        /// Their number.
        rule_points: Value<i64>,
        /// The number of components. A compiler that knew it would unroll the loops over them, and run out of registers.
        components: Value<i64>,
        /// Whatever numbers the integrand depends on.
        parameters: Input<f64>,
        /// The coordinates of each point.
        points: Input<f64>,
        /// For each point, the error that each component may have.
        allowed: Input<f64>,
        /// For each point, the components.
        values: Output<f64>,
        /// Their errors.
        errors: Output<f64>,
    }
}

/// What an integrand is given.
pub struct Point {
    /// The coordinates.
    pub x: Vec<Real>,
    /// The numbers that were given with the integral.
    pub parameters: Input<f64>,
    /// Makes inner integrals.
    pub inner: Inner,
}

/// A function with several components of several variables, written in the kernel language.
pub struct Integrand {
    /// The number of variables that the driver integrates over. Those of inner integrals do not count.
    pub dimensions: usize,
    /// The number of components.
    pub components: usize,
    /// The kernel, which a build script may print.
    pub definition: Definition<Evaluation>,
}

impl Integrand {
    /// The integrand that `function` records. `name` is an identifier that no other kernel has.
    pub fn new(
        name: impl Into<String>,
        dimensions: usize,
        components: usize,
        function: impl Fn(&Point) -> Vec<Estimate> + Send + Sync + 'static,
    ) -> Self {
        let definition = Definition::map(name, move |args: Evaluation| {
            let allowed = Rc::new(move |c: Index| args.allowed.get(item(0) * components as i64 + c));
            let inner = Inner {
                anew: 0.into(),
                rule: args.rule,
                points: args.rule_points,
                components,
                count: args.components,
                allowed,
            };
            let point = args.points.run(item(0) * dimensions as i64, dimensions);
            let x = (0..dimensions as i64).map(|k| point.get([k])).collect();
            let estimates = function(&Point { x, parameters: args.parameters, inner });
            assert_eq!(estimates.len(), components, "an integrand has the wrong number of components");
            let (values, errors): (Vec<Real>, Vec<Real>) = estimates.iter().map(|f| (f.value, f.error)).unzip();
            args.values.set_record(item(0), &values);
            args.errors.set_record(item(0), &errors);
        });
        Self { dimensions, components, definition }
    }
}
