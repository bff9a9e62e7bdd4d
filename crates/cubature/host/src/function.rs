//! Integrands that are kernels.

use std::sync::atomic::{AtomicUsize, Ordering};

use cubature_kernels::{Estimate, Evaluation, Integrand, Point};
use device::{Buffer, Catalogue, Device, Kernel};

use crate::driver::{Batch, integrate_batches};
use crate::problem::{Axis, Error, Integral, Options, Result, rule};

/// An integrand that runs on every device, with one lane for each point. A lane may do adaptive integrals of its own.
///
/// ```
/// use kernel::math::exp;
/// use triskele_cubature::{Axis, Function, Options};
///
/// // ∫₀^∞ dx ∫₀ˣ dy e^(−a x − y) = 1/(a (a + 1))
/// let function = Function::new(1, 1, |point| {
///     let (x, a) = (point.x[0], point.parameters.get(0));
///     point.inner.integrate([0.0.into(), x], |y, _| vec![exp(-a * x - y).into()])
/// });
/// let axes = [Axis::new(0.0, f64::INFINITY)];
/// let integral = function.integrate(&device::Device::cpu(), &axes, &[4.0], &Options::relative(1e-10))?;
/// assert!((integral.values[0] - 0.05).abs() < 5e-12);
/// # Ok::<(), triskele_cubature::Error>(())
/// ```
pub struct Function {
    dimensions: usize,
    components: usize,
    kernel: Kernel<Evaluation>,
}

impl Function {
    /// The function that `body` records. A GPU compiles it, and a CPU interprets it. Its code is kept for as long as the
    /// process runs, so make it once, and pass what changes as parameters.
    pub fn new(
        dimensions: usize,
        components: usize,
        body: impl Fn(&Point) -> Vec<Estimate> + Send + Sync + 'static,
    ) -> Self {
        // A GPU knows its kernels by name.
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!("integrand_{}", MADE.fetch_add(1, Ordering::Relaxed));
        let kernel = Kernel::interpreted(Integrand::new(name, dimensions, components, body).definition);
        Self { dimensions, components, kernel }
    }

    /// An integrand that a build script has printed into `catalogue`, which makes it several times faster on a CPU.
    pub fn printed(catalogue: &Catalogue, Integrand { dimensions, components, definition }: Integrand) -> Self {
        Self { dimensions, components, kernel: Kernel::new(catalogue, definition) }
    }

    /// Makes it ready to evaluate batches, with rules of `inner_points` in its inner integrals.
    pub fn on<'a>(&'a self, device: &'a Device, parameters: &[f64], inner_points: usize) -> Result<Evaluator<'a>> {
        let rule = device.upload(rule(inner_points)?.nodes().as_flattened())?;
        let arrays = [device.zeros(0)?, device.zeros(0)?, device.zeros(0)?, device.zeros(0)?];
        Ok(Evaluator { function: self, device, rule, inner_points, parameters: device.upload(parameters)?, arrays })
    }

    /// Its integral.
    pub fn integrate(&self, device: &Device, axes: &[Axis], parameters: &[f64], options: &Options) -> Result<Integral> {
        if axes.len() != self.dimensions {
            return Err(Error::Input(format!("the integrand has {} variables, not {}", self.dimensions, axes.len())));
        }
        let mut evaluator = self.on(device, parameters, options.inner_points)?;
        integrate_batches(axes, self.components, options, |batch| evaluator.evaluate(batch))
    }
}

/// A [`Function`] on a device, for callbacks that do more with its values.
pub struct Evaluator<'a> {
    function: &'a Function,
    device: &'a Device,
    rule: Buffer<f64>,
    inner_points: usize,
    parameters: Buffer<f64>,
    arrays: [Buffer<f64>; 4],
}

impl Evaluator<'_> {
    /// Fills the values and the errors of a batch.
    pub fn evaluate(&mut self, batch: Batch) -> Result<()> {
        let Self { function, device, rule, inner_points, parameters, arrays } = self;
        let len = batch.values.len();
        for (array, len) in arrays.iter_mut().zip([batch.points.len(), len, len, len]) {
            device.reserve(array, len)?;
        }
        let [points, allowed, values, errors] = arrays;
        points.fill(batch.points.len(), |place| place.copy_from_slice(batch.points))?;
        allowed.fill(len, |place| place.copy_from_slice(batch.allowed))?;
        let arguments = Evaluation {
            rule: &*rule,
            rule_points: *inner_points as i64,
            components: function.components as i64,
            parameters: &*parameters,
            points: &*points,
            allowed: &*allowed,
            values: values.writable(),
            errors: errors.writable(),
        };
        device.launch(&function.kernel, len / function.components, arguments)?;
        batch.values.copy_from_slice(&values.read_range(0..len)?);
        batch.errors.copy_from_slice(&errors.read_range(0..len)?);
        Ok(())
    }

    /// Fills a batch whose components are products: number k F + l is the function's component k times factor l, which
    /// `factors(point, place)` gives. All F products then share one inner integral.
    pub fn evaluate_products(&mut self, batch: Batch, factors: impl Fn(&[f64], &mut [f64])) -> Result<()> {
        let Function { dimensions, components, .. } = *self.function;
        let len = batch.points.len() / dimensions * components;
        let count = batch.values.len() / len;
        let mut all = vec![0.0; len / components * count];
        batch.points.chunks(dimensions).zip(all.chunks_mut(count)).for_each(|(point, place)| factors(point, place));
        let factors_of = |n: usize| &all[n / components * count..][..count];
        let strictest = |(n, allowed): (usize, &[f64])| {
            allowed
                .iter()
                .zip(factors_of(n))
                .map(|(allowed, factor)| allowed / factor.abs())
                .fold(f64::INFINITY, f64::min)
        };
        let allowed: Vec<f64> = batch.allowed.chunks(count).enumerate().map(strictest).collect();
        let (mut values, mut errors) = (vec![0.0; len], vec![0.0; len]);
        self.evaluate(Batch { points: batch.points, values: &mut values, allowed: &allowed, errors: &mut errors })?;
        for (n, (products, their_errors)) in
            batch.values.chunks_mut(count).zip(batch.errors.chunks_mut(count)).enumerate()
        {
            for ((product, error), factor) in products.iter_mut().zip(their_errors).zip(factors_of(n)) {
                (*product, *error) = (values[n] * factor, errors[n] * factor.abs());
            }
        }
        Ok(())
    }
}
