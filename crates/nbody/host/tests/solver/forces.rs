//! Forces against a plain double loop.

use device::Device;
use job::number::{Positive, Tolerance};
use rayon::prelude::*;
use triskele_nbody::gravity::{
    Bodies, Force, Gravity, Method, Options, Request, SofteningLaw, Targets, percentile, relative_errors,
};
use triskele_nbody::initial::Shape;

#[derive(Clone)]
struct System {
    positions: Vec<[f64; 3]>,
    masses: Vec<f64>,
    softening: Vec<f64>,
}

/// φ and a/r of a unit mass, as GADGET's code paper writes the spline.
fn spline(r: f64, softening: f64) -> (f64, f64) {
    let (h, u) = (2.8 * softening, r / (2.8 * softening));
    if r >= h {
        (-1.0 / r, r.powi(-3))
    } else if u < 0.5 {
        let potential = 16.0 / 3.0 * u * u - 9.6 * u.powi(4) + 6.4 * u.powi(5) - 2.8;
        (potential / h, (32.0 / 3.0 - 38.4 * u * u + 32.0 * u.powi(3)) / h.powi(3))
    } else {
        let potential =
            1.0 / (15.0 * u) + 32.0 / 3.0 * u * u - 16.0 * u.powi(3) + 9.6 * u.powi(4) - 32.0 / 15.0 * u.powi(5) - 3.2;
        (
            potential / h,
            (64.0 / 3.0 - 48.0 * u + 38.4 * u * u - 32.0 / 3.0 * u.powi(3) - 1.0 / (15.0 * u.powi(3))) / h.powi(3),
        )
    }
}

fn plummer(r: f64, softening: f64) -> (f64, f64) {
    (-1.0 / r.hypot(softening), r.hypot(softening).powi(-3))
}

impl System {
    fn new(positions: Vec<[f64; 3]>) -> Self {
        let count = positions.len();
        Self { positions, masses: vec![1.0 / count as f64; count], softening: vec![0.0; count] }
    }

    fn of(shape: Shape, count: usize) -> Self {
        Self::new(shape.positions(count, 42))
    }

    fn moved(mut self, place: impl Fn(usize, [f64; 3]) -> [f64; 3]) -> Self {
        self.positions.iter_mut().enumerate().for_each(|(n, x)| *x = place(n, *x));
        self
    }

    fn weighted(self, mass: impl Fn(usize) -> f64) -> Self {
        Self { masses: (0..self.masses.len()).map(mass).collect(), ..self }
    }

    fn softened(self, length: impl Fn(usize) -> f64) -> Self {
        Self { softening: (0..self.masses.len()).map(length).collect(), ..self }
    }

    fn bodies(&self) -> Bodies {
        Bodies::new(&Device::cpu(), &self.positions, &self.masses, &self.softening).unwrap()
    }

    fn forces(&self, options: Options) -> job::Result<Vec<Force>> {
        Gravity::new(&Device::cpu(), options)?.forces(&self.bodies())
    }

    fn field_at(&self, x: [f64; 3], softening: f64, skipped: Option<usize>, law: fn(f64, f64) -> (f64, f64)) -> Force {
        let mut force = Force::default();
        for j in (0..self.masses.len()).filter(|&j| Some(j) != skipped && self.masses[j] > 0.0) {
            let d = [0, 1, 2].map(|k| self.positions[j][k] - x[k]);
            let (potential, pull) = law(d.iter().map(|d| d * d).sum::<f64>().sqrt(), softening.max(self.softening[j]));
            force.potential += self.masses[j] * potential;
            (0..3).for_each(|k| force.acceleration[k] += self.masses[j] * pull * d[k]);
        }
        force
    }

    fn exact(&self, indices: &[usize], law: fn(f64, f64) -> (f64, f64)) -> Vec<Force> {
        indices.par_iter().map(|&i| self.field_at(self.positions[i], self.softening[i], Some(i), law)).collect()
    }

    fn all(&self) -> Vec<usize> {
        (0..self.masses.len()).collect()
    }
}

fn options(method: Method, tolerance: f64) -> Options {
    Options { method, tolerance: Tolerance::of(tolerance), ..Options::default() }
}

fn errors(found: &[Force], indices: &[usize], exact: &[Force]) -> Vec<f64> {
    relative_errors(indices.iter().map(|&i| found[i]).zip(exact.iter().copied()))
}

/// Both methods keep to a loose and to a tight tolerance, and no single force or potential is far off.
fn assert_right(what: &str, system: &System) {
    let (all, exact) = (system.all(), system.exact(&system.all(), spline));
    for (method, tolerance) in
        [Method::Tree, Method::Direct].into_iter().flat_map(|method| [(method, 1e-3), (method, 1e-5), (method, 1e-6)])
    {
        let found = system.forces(options(method, tolerance)).unwrap();
        let errors = errors(&found, &all, &exact);
        let (p99, worst) = (percentile(&errors, 0.99), percentile(&errors, 1.0));
        assert!(
            p99 <= tolerance && worst <= 30.0 * tolerance,
            "{what}, {method:?} at {tolerance}: p99 {p99:e}, worst {worst:e}"
        );
        let is_right = |(found, exact): (&Force, &Force)| {
            (found.potential - exact.potential).abs() <= tolerance * exact.potential.abs()
        };
        assert!(found.iter().zip(&exact).all(is_right), "{what}, {method:?} at {tolerance}: a potential is off");
    }
}

fn assert_tolerance_holds(count: usize, tolerances: &[f64]) {
    for shape in Shape::ALL {
        let system = System::of(shape, count);
        let mut by_radius = system.all();
        by_radius.sort_by_cached_key(|&i| system.positions[i].iter().map(|x| x * x).sum::<f64>().to_bits());
        let (sample, outermost) = (&system.all()[..4000], &by_radius[count - 1000..]);
        let (exact, exact_outermost) = (system.exact(sample, spline), system.exact(outermost, spline));
        for &tolerance in tolerances {
            let found = system.forces(options(Method::Tree, tolerance)).unwrap();
            let (p99, outer) =
                (percentile(&errors(&found, sample, &exact), 0.99), errors(&found, outermost, &exact_outermost));
            let [p99, outer_p99, outer_worst] =
                [p99, percentile(&outer, 0.99), percentile(&outer, 1.0)].map(|error| error / tolerance);
            println!(
                "{count} {shape:?} {tolerance:e}: p99 {p99:.2}, outermost p99 {outer_p99:.2} and worst {outer_worst:.2}"
            );
            assert!(p99 <= 1.0 && outer_p99 <= 3.0, "{shape:?} at {tolerance}: {p99} and {outer_p99} of the tolerance");
        }
    }
}

#[test]
fn the_tolerance_bounds_the_99th_percentile() {
    assert_tolerance_holds(20_000, &[1e-1, 1e-2, 1e-3, 5e-4, 1e-4, 3e-5, 1e-5, 1e-6, 1e-8, 1e-11]);
}

#[test]
#[ignore = "takes two minutes"]
fn the_tolerance_bounds_the_99th_percentile_of_a_million_particles() {
    assert_tolerance_holds(1_000_000, &[1e-2, 1e-3, 1e-4, 1e-5, 1e-6]);
}

#[test]
fn a_few_particles_have_the_right_forces() {
    assert!(System::new(vec![]).forces(Options::default()).unwrap().is_empty());
    assert_eq!(System::new(vec![[1.0, 2.0, 3.0]]).forces(Options::default()).unwrap(), [Force::default()]);
    for count in [2, 3, 32, 33, 64, 65, 257] {
        assert_right(&format!("{count} particles"), &System::of(Shape::Plummer, count));
    }
}

#[test]
fn degenerate_shapes_have_the_right_forces() {
    let cube = System::of(Shape::Uniform, 4096);
    assert_right("a plane", &cube.clone().moved(|_, [x, y, _]| [x, y, 0.25]));
    assert_right("a line", &cube.clone().moved(|_, [x, ..]| [x, 2.0 * x, 1.0]));
    let lattice = |n: usize, x: [f64; 3]| [0, 1, 2].map(|k| (n >> (4 * k) & 15) as f64 + 1e-6 * x[k]);
    assert_right("a lattice", &cube.clone().moved(lattice));
    assert_right("an even line", &cube.clone().moved(|n, _| [0.3, 0.5, 0.7].map(|slope| slope * n as f64)));
    let angle = |n: usize| n as f64 / 4096.0 * std::f64::consts::TAU;
    assert_right("an even ring", &cube.clone().moved(|n, _| [angle(n).cos(), angle(n).sin(), 0.0]));
    assert_right("an even sheet", &cube.clone().moved(|n, _| [0.1 * (n % 64) as f64, 0.1 * (n / 64) as f64, 0.0]));
    assert_right("a shell", &cube.clone().moved(|_, x| x.map(|c| c / x[0].hypot(x[1]).hypot(x[2]))).softened(|_| 0.01));
    assert_right("nested scales", &cube.moved(|n, x| x.map(|c| c * 0.5_f64.powi(n as i32 / 40))));
}

#[test]
fn any_place_and_scale_has_the_right_forces() {
    let sphere = System::of(Shape::Plummer, 3000);
    assert_right("an outlier", &sphere.clone().moved(|n, x| if n == 7 { [1e12, -1e12, 3e11] } else { x }));
    assert_right("far from the origin", &sphere.clone().moved(|_, x| x.map(|c| c + 1e9)));
    assert_right("two distant clusters", &sphere.clone().moved(|n, x| x.map(|c| c + 1e8 * (n % 2) as f64)));
    assert_right("cgs", &sphere.clone().moved(|_, x| x.map(|c| c * 1e20)).weighted(|_| 2e33));
    assert_right("tiny", &sphere.clone().moved(|_, x| x.map(|c| c * 1e-20)).weighted(|_| 1e-24));
    for separation in [1e-5, 1e-9, 1e-14] {
        let partner = sphere.positions.clone();
        assert_right(
            "hard binaries",
            &sphere.clone().moved(|n, _| partner[n / 2].map(|c| c * (1.0 + separation * (n % 2) as f64))),
        );
    }
}

#[test]
fn any_masses_have_the_right_forces() {
    let sphere = System::of(Shape::Hernquist, 3000);
    assert_right("tracers", &sphere.clone().weighted(|n| f64::from(n % 3 == 0)));
    assert_right("one mass among tracers", &sphere.clone().weighted(|n| f64::from(n == 5)));
    assert_right("only tracers", &sphere.clone().weighted(|_| 0.0));
    assert_right("a ratio of 1e9", &sphere.clone().weighted(|n| if n % 500 == 0 { 1e9 } else { 1.0 }));
    assert_right("a ratio of 1e40", &sphere.weighted(|n| if n == 0 { 1e40 } else { 1.0 }));
}

#[test]
fn a_pair_uses_the_larger_softening() {
    assert_right("mixed lengths", &System::of(Shape::Disc, 4000).softened(|n| [0.0, 0.01, 0.3][n % 3]));
    assert_right("all within reach", &System::of(Shape::Uniform, 500).softened(|_| 50.0));
    // So many neighbours that the lists must grow.
    let crowd = System::of(Shape::Uniform, 40_000).softened(|_| 0.5);
    let sample = &crowd.all()[..200];
    assert!(
        percentile(&errors(&crowd.forces(Options::default()).unwrap(), sample, &crowd.exact(sample, spline)), 1.0)
            < 1e-3
    );
}

#[test]
fn particles_at_one_point_need_softening() {
    let heap = System::of(Shape::Plummer, 1000).moved(|n, x| if n < 300 { [0.5; 3] } else { x });
    assert_right("a heap", &heap.clone().softened(|_| 0.01));
    assert_right("only a heap", &System::new(vec![[3.0; 3]; 300]).softened(|_| 0.01));
    assert_right("a heap of tracers", &heap.clone().weighted(|n| f64::from(n >= 300)));
    for method in [Method::Tree, Method::Direct] {
        let message = heap.forces(options(method, 1e-3)).unwrap_err().to_string();
        assert!(message.contains("particles 0 and 1 are both at") && message.contains("softening"), "{message}");
    }
}

#[test]
fn plummers_law_keeps_to_the_tolerance() {
    let system = System::of(Shape::Plummer, 8000).softened(|n| [0.002, 0.01][n % 2]);
    let (all, exact) = (system.all(), system.exact(&system.all(), plummer));
    for (method, tolerance) in
        [(Method::Tree, 1e-2), (Method::Tree, 1e-4), (Method::Direct, 1e-3), (Method::Direct, 1e-12)]
    {
        let found = system.forces(Options { law: SofteningLaw::Plummer, ..options(method, tolerance) }).unwrap();
        assert!(percentile(&errors(&found, &all, &exact), 0.99) <= tolerance, "{method:?} at {tolerance}");
    }
}

#[test]
fn bad_numbers_are_refused() {
    let refusal = |x: f64, mass: f64, softening: f64| {
        Bodies::new(&Device::cpu(), &[[0.0; 3], [x; 3]], &[1.0, mass], &[0.0, softening]).err().unwrap().to_string()
    };
    assert!(refusal(f64::NAN, 1.0, 0.0).contains("particle 1 has the position"));
    assert!(refusal(1.0, -1.0, 0.0).contains("particle 1 has the mass -1"));
    assert!(refusal(1.0, 1.0, f64::INFINITY).contains("particle 1 has the softening length"));
}

#[test]
fn targets_may_be_a_subset_or_other_points() {
    let (system, probes) =
        (System::of(Shape::Plummer, 5000).softened(|_| 0.01), System::of(Shape::Disc, 700).weighted(|_| 0.0));
    let sources = system.bodies();
    for method in [Method::Tree, Method::Direct] {
        let mut gravity = Gravity::new(&Device::cpu(), options(method, 1e-5)).unwrap();
        let mut compute = |targets: Targets| {
            let mut forces = gravity.allocate(5000).unwrap();
            gravity.compute(Request { targets, ..Request::mutual(&sources) }, &mut forces).unwrap();
            forces.read().unwrap()
        };
        let active: Vec<usize> = (3..5000).step_by(7).collect();
        let found = compute(Targets::Active(&active.iter().map(|&i| i as u32).collect::<Vec<_>>()));
        assert!(percentile(&errors(&found, &active, &system.exact(&active, spline)), 0.99) < 1e-5);
        let exact: Vec<Force> = probes.positions.iter().map(|&x| system.field_at(x, 0.0, None, spline)).collect();
        assert!(percentile(&errors(&compute(Targets::Points(&probes.bodies())), &probes.all(), &exact), 0.99) < 1e-5);
    }
}

#[test]
fn a_kept_tree_serves_many_active_particles_that_have_moved() {
    let before = System::of(Shape::Hernquist, 200_000).softened(|_| 0.001);
    let after = before.clone().moved(|n, [x, y, z]| [x + 0.02 * (n % 5) as f64, y, z]);
    let mut gravity = Gravity::new(&Device::cpu(), Options::default()).unwrap();
    let (mut forces, active) = (gravity.allocate(200_000).unwrap(), (0..200_000).step_by(2).collect::<Vec<u32>>());
    gravity.compute(Request::mutual(&before.bodies()), &mut forces).unwrap();
    gravity
        .compute(Request { sources: &after.bodies(), targets: Targets::Active(&active), keeps_tree: true }, &mut forces)
        .unwrap();
    let sample: Vec<usize> = (0..200_000).step_by(400).collect();
    assert!(percentile(&errors(&forces.read().unwrap(), &sample, &after.exact(&sample, spline)), 0.99) < 1e-3);
}

#[test]
fn an_experts_choices_are_honoured() {
    let system = System::of(Shape::Plummer, 10_000);
    let (sample, exact) = (&system.all()[..1000], system.exact(&system.all()[..1000], spline));
    let p99 = |options: Options| percentile(&errors(&system.forces(options).unwrap(), sample, &exact), 0.99);
    for node_width in [2, 3, 16, 32] {
        assert!(p99(Options { node_width, ..Options::default() }) < 1e-3, "width {node_width}");
    }
    let at_angle = |order: usize, angle: f64| {
        p99(Options { order: Some(order), opening_angle: Some(Positive::of(angle)), ..Options::default() })
    };
    let by_order = [4, 5, 6, 8].map(|order| at_angle(order, 0.6));
    assert!(by_order.is_sorted_by(|a, b| *a > 1.5 * b), "{by_order:?}");
    assert!(at_angle(4, 0.3) < by_order[0] / 10.0);
}

#[test]
fn forces_do_not_depend_on_the_thread_count_or_on_earlier_calls() {
    let (system, other) = (System::of(Shape::Hernquist, 70_000), System::of(Shape::Disc, 9000));
    let on_threads = |threads: usize| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut gravity = Gravity::new(&Device::cpu(), Options::default()).unwrap();
            (1..threads).for_each(|_| drop(gravity.forces(&other.bodies())));
            gravity.forces(&system.bodies()).unwrap()
        })
    };
    assert!(on_threads(1) == on_threads(3));
}
