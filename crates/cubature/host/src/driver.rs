//! The rounds of refinement.
//!
//! Each round cuts the regions with the largest errors, as many as must go before the rest is within the tolerance, and
//! asks for all their points at once. Sums run in a fixed order, so results do not depend on the threads.

use cubature_kernels::formulas::NOISE;
use rayon::prelude::*;

use crate::problem::{Axis, Error, Integral, Options, Result, Status, rule};
use crate::region::{Part, Product, Side, place_points};

/// A batch has about this many values at most.
const BATCH: usize = 1 << 18;

/// The share of the tolerance that is left to inner integrals.
const INNER_SHARE: f64 = 0.2;

/// Errors below this share of ∫ |f| that cutting does not reduce are taken for the integrand's own rounding.
const SUSPECT: f64 = 1e-10;

/// Some points at which the integrand is wanted. Each slice holds one record after another.
pub struct Batch<'a> {
    /// The coordinates of each point.
    pub points: &'a [f64],
    /// The place for the components at each point.
    pub values: &'a mut [f64],
    /// The error that each value may have, if it is itself approximate. It is infinite in the first round.
    pub allowed: &'a [f64],
    /// The place for the errors of approximate values. It starts as zeros.
    pub errors: &'a mut [f64],
}

#[derive(Clone, Default)]
struct Region {
    sides: Vec<Side>,
    parts: Vec<Part>,
    /// A point at which the integrand is not finite.
    flaw: Option<Vec<f64>>,
    /// The cuts that have neither removed a flaw nor reduced an error that looks like rounding.
    stalls: usize,
    /// The largest error of a component over its ∫ |f|.
    roughness: f64,
    /// The tolerances that held when it was evaluated.
    goals: std::sync::Arc<[f64]>,
}

/// What can be done about a region's error.
enum Remedy {
    Cut {
        axis: usize,
        pieces: usize,
    },
    /// Its inner integrals were allowed more than they would be now.
    Repeat,
    None(Status),
}

impl Region {
    /// The largest share of a tolerance that it uses, and the component of that.
    fn badness(&self, goals: &[f64]) -> (f64, usize) {
        let shares = self.parts.iter().zip(goals).map(|(part, goal)| part.error() / goal.max(f64::MIN_POSITIVE));
        shares.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a component")
    }

    fn remedy(&self, component: usize, goal: f64, pieces: usize) -> Remedy {
        let (part, is_stalled) = (&self.parts[component], self.stalls > 2 * self.sides.len() + 1);
        match &self.flaw {
            // Halving moves a singular point from the middle of a region to its edge.
            Some(point) if is_stalled => Remedy::None(Status::NotFinite(point.clone())),
            Some(_) => Remedy::Cut { axis: self.stalls % self.sides.len(), pieces: 2 },
            None if part.own <= part.inherited && self.goals[component] > 2.0 * goal => Remedy::Repeat,
            None if part.own <= NOISE * part.magnitude && part.inherited <= NOISE * part.magnitude => {
                Remedy::None(Status::Rounding)
            }
            None if part.own <= 0.25 * part.inherited => Remedy::None(Status::Inner),
            None if is_stalled => Remedy::None(Status::Rounding),
            None if self.sides[part.worst_axis].can_be_cut(pieces) => Remedy::Cut { axis: part.worst_axis, pieces },
            None => Remedy::None(Status::Singular(self.sides.iter().map(|side| side.at(0.0).0).collect())),
        }
    }
}

struct Driver<'a, F> {
    options: &'a Options,
    components: usize,
    product: Product,
    /// The volume of all regions, in the variables that they are cut in.
    volume: f64,
    integrand: F,
    /// The points, stretches, values, allowed errors and errors of a batch.
    arrays: [Vec<f64>; 5],
}

impl<F: FnMut(Batch) -> Result<()>> Driver<'_, F> {
    fn evaluate(&mut self, regions: &mut [Region], goals: &[f64]) -> Result<()> {
        let (count, components, product) = (self.product.weights.len(), self.components, &self.product);
        let (shared, density) = (std::sync::Arc::<[f64]>::from(goals), INNER_SHARE / self.volume);
        for regions in regions.chunks_mut((BATCH / (count * components)).max(1)) {
            let dimensions = regions[0].sides.len();
            for (array, width) in self.arrays.iter_mut().zip([dimensions, 1, components, components, components]) {
                array.clear();
                array.resize(regions.len() * count * width, 0.0);
            }
            let [points, jacobians, values, allowed, errors] = &mut self.arrays;
            let (coordinates, record) = (count * dimensions, count * components);
            (
                &*regions,
                points.par_chunks_mut(coordinates),
                jacobians.par_chunks_mut(count),
                allowed.par_chunks_mut(record),
            )
                .into_par_iter()
                .for_each(|(region, points, jacobians, allowed)| {
                    place_points(&region.sides, product.rule, points, jacobians);
                    for (allowed, jacobian) in allowed.chunks_exact_mut(components).zip(jacobians) {
                        allowed.iter_mut().zip(goals).for_each(|(allowed, goal)| *allowed = goal * density / *jacobian);
                    }
                });
            (self.integrand)(Batch { points, values, allowed, errors })?;
            (
                regions,
                points.par_chunks(coordinates),
                jacobians.par_chunks(count),
                values.par_chunks_mut(record),
                errors.par_chunks_mut(record),
            )
                .into_par_iter()
                .for_each(|(region, points, jacobians, values, errors)| {
                    region.flaw = None;
                    let records = values.chunks_exact_mut(components).zip(errors.chunks_exact_mut(components));
                    for (((values, errors), jacobian), point) in
                        records.zip(jacobians).zip(points.chunks_exact(dimensions))
                    {
                        for (value, error) in values.iter_mut().zip(errors) {
                            (*value, *error) = (*value * jacobian, *error * jacobian);
                            if !(value.is_finite() && error.is_finite()) {
                                (*value, *error) = (0.0, 0.0);
                                region.flaw.get_or_insert_with(|| point.into());
                            }
                        }
                    }
                    region.parts = product.apply(&region.sides, values, errors);
                    let roughness = region.parts.iter().map(|part| part.own / part.magnitude).fold(0.0, f64::max);
                    region.stalls = match region.flaw {
                        Some(_) => region.stalls + 1,
                        None if roughness < SUSPECT => region.stalls + usize::from(roughness > 0.75 * region.roughness),
                        None => 0,
                    };
                    (region.roughness, region.goals) = (roughness, shared.clone());
                });
        }
        Ok(())
    }

    /// Takes regions out of `regions` and returns what replaces them, or else says why nothing more can be done.
    fn choose(
        &self,
        regions: &mut Vec<Region>,
        totals: &[Part],
        goals: &[f64],
        room: usize,
    ) -> std::result::Result<Vec<Region>, Status> {
        let mut order: Vec<(f64, usize, usize)> = (regions.iter().enumerate())
            .map(|(n, region)| {
                let (badness, component) = region.badness(goals);
                (if region.flaw.is_some() { f64::INFINITY } else { badness }, component, n)
            })
            .collect();
        order.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut left, mut stuck): (Vec<f64>, _) = (totals.iter().map(Part::error).collect(), vec![0.0; goals.len()]);
        let (mut fresh, mut cut, mut obstacle) = (vec![], 0, None);
        for (_, component, n) in order {
            let region = &regions[n];
            // Where regions that cannot improve exceed the tolerance, the others need only come close to them.
            let is_open = |c: usize| left[c] > if stuck[c] < goals[c] { goals[c] } else { 1.5 * stuck[c] };
            if cut == self.options.regions_per_round || (region.flaw.is_none() && !(0..goals.len()).any(is_open)) {
                break;
            }
            let (axis, pieces) = match region.remedy(component, goals[component], self.options.pieces) {
                Remedy::Cut { axis, pieces } => (axis, pieces),
                Remedy::Repeat => (0, 1),
                Remedy::None(status @ Status::NotFinite(_)) if fresh.is_empty() => return Err(status),
                Remedy::None(status) => {
                    stuck.iter_mut().zip(&region.parts).for_each(|(stuck, part)| *stuck += part.error());
                    obstacle.get_or_insert(status);
                    continue;
                }
            };
            if fresh.len() + pieces > room {
                obstacle = Some(Status::OutOfPoints);
                break;
            }
            let region = std::mem::take(&mut regions[n]);
            left.iter_mut().zip(&region.parts).for_each(|(left, part)| *left -= part.error());
            fresh.extend((0..pieces).map(|piece| {
                let mut sides = region.sides.clone();
                sides[axis] = sides[axis].piece(piece, pieces);
                Region { sides, stalls: region.stalls, roughness: region.roughness, ..Region::default() }
            }));
            cut += 1;
        }
        regions.retain(|region| !region.sides.is_empty());
        if fresh.is_empty() { Err(obstacle.unwrap_or(Status::Rounding)) } else { Ok(fresh) }
    }
}

/// The sum over regions. Halving the list keeps rounding from growing with their number.
fn total(regions: &[Region]) -> Vec<Part> {
    let (first, second) = regions.split_at(regions.len() / 2);
    if first.is_empty() {
        return second[0].parts.clone();
    }
    let mut sums = total(first);
    for (sum, part) in sums.iter_mut().zip(total(second)) {
        sum.value += part.value;
        sum.magnitude += part.magnitude;
        sum.own += part.own;
        sum.inherited += part.inherited;
    }
    sums
}

fn first_regions(axes: &[Axis], options: &Options) -> Result<Vec<Region>> {
    let is_range = |axis: &Axis| axis.edges.windows(2).all(|ends| !(ends[1] - ends[0]).is_nan());
    if axes.is_empty() || !axes.iter().all(is_range) {
        return Err(Error::Input(
            "an integral needs an axis, and ends that are neither NaN nor the same infinity".into(),
        ));
    }
    let needed: f64 = axes.iter().map(|axis| ((axis.edges.len() - 1) * options.points) as f64).product();
    if needed > options.most_points as f64 {
        return Err(Error::Input(format!(
            "the first round needs {needed:e} points, and the limit is {}",
            options.most_points
        )));
    }
    let extend = |boxes: Vec<Vec<Side>>, axis: &Axis| {
        let sides = || axis.edges.windows(2).map(|ends| Side::new([ends[0], ends[1]]));
        boxes.iter().flat_map(|first| sides().map(move |side| [&first[..], &[side]].concat())).collect()
    };
    Ok(axes.iter().fold(vec![vec![]], extend).into_iter().map(|sides| Region { sides, ..Region::default() }).collect())
}

/// Integrates a function with this many components, which `integrand` evaluates for many points at a time. It is
/// called on this thread only, and its first error ends the integration.
pub fn integrate_batches(
    axes: &[Axis],
    components: usize,
    options: &Options,
    integrand: impl FnMut(Batch) -> Result<()>,
) -> Result<Integral> {
    options.check(components)?;
    let rule = rule(options.points)?;
    let mut fresh = first_regions(axes, options)?;
    let volume = |region: &Region| region.sides.iter().map(|side| 2.0 * side.half().abs()).product::<f64>();
    let (product, volume) = (Product::new(rule.nodes(), axes.len()), fresh.iter().map(volume).sum());
    let count = product.weights.len();
    let mut driver = Driver { options, components, product, volume, integrand, arrays: Default::default() };
    let (mut regions, mut goals, mut points, mut rounds) = (vec![], vec![f64::INFINITY; components], 0, 0);
    loop {
        driver.evaluate(&mut fresh, &goals)?;
        (points, rounds) = (points + fresh.len() * count, rounds + 1);
        regions.append(&mut fresh);
        let totals = total(&regions);
        let wanted =
            |c: usize| (options.relative * totals[c].value.abs()).max(options.absolute[c % options.absolute.len()]);
        let is_finite = regions.iter().all(|region| region.flaw.is_none());
        goals = (0..components).map(|c| wanted(c).max(axes.len() as f64 * NOISE * totals[c].magnitude)).collect();
        let next = if is_finite && (0..components).all(|c| totals[c].error() <= wanted(c)) {
            Err(Status::Converged)
        } else {
            driver.choose(&mut regions, &totals, &goals, (options.most_points - points) / count)
        };
        match next {
            Ok(next) => fresh = next,
            Err(status) => {
                let values = totals.iter().map(|total| total.value).collect();
                let errors = totals.iter().map(|total| if is_finite { total.error() } else { f64::INFINITY }).collect();
                return Ok(Integral { values, errors, status, points, rounds });
            }
        }
    }
}

/// Integrates `integrand(point, components)`, which is called on all threads.
pub fn integrate(
    axes: &[Axis],
    components: usize,
    options: &Options,
    integrand: impl Fn(&[f64], &mut [f64]) + Sync,
) -> Result<Integral> {
    integrate_batches(axes, components, options, |Batch { points, values, .. }| {
        let pairs = points.par_chunks_exact(axes.len()).zip(values.par_chunks_exact_mut(components));
        pairs.with_min_len(64).for_each(|(point, values)| integrand(point, values));
        Ok(())
    })
}
