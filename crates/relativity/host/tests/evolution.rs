//! The gauge, the boundary, and what a result must not depend on.

use cluster::Cluster;
use device::Device;
use triskele_relativity::evolution::Evolution;
use triskele_relativity::initial::{Adm, Puncture, Wave, brill_lindquist};
use triskele_relativity::mesh::{Boundary, Grid};
use triskele_relativity::scheme::{Order, Scheme};
use triskele_relativity::{FIELDS, Fields};

fn start(grid: Grid, scheme: Scheme, data: impl Fn([f64; 3]) -> Adm + Sync) -> Evolution {
    Evolution::new(&Device::cpu(), &Cluster::single(), grid, scheme, data).unwrap()
}

fn advance(evolution: &mut Evolution, steps: usize) {
    for _ in 0..steps {
        evolution.step_to(evolution.time() + 0.25 * evolution.grid().spacing).unwrap();
    }
}

/// The variables inside the boundary, in the order of their indices.
fn values(evolution: &Evolution) -> Vec<([i64; 3], [f64; FIELDS])> {
    let mut points = vec![];
    evolution
        .for_each_point(evolution.grid().interior(), |index, fields| points.push((index, fields.to_array())))
        .unwrap();
    points.sort_by_key(|&(index, _)| index);
    points
}

fn hole(x: [f64; 3]) -> Adm {
    brill_lindquist(&[Puncture { bare_mass: 1.0, position: [0.0; 3] }], x)
}

#[test]
fn flat_space_stays_flat_to_the_last_bit() {
    for (order, boundary) in
        Order::all().into_iter().zip([Boundary::Radiative, Boundary::Periodic, Boundary::Radiative])
    {
        let mut evolution =
            start(Grid::new([9, 5, 4], 0.3, boundary), Scheme::moving_punctures(order), |x| brill_lindquist(&[], x));
        let before = values(&evolution);
        advance(&mut evolution, 3);
        assert!(values(&evolution) == before);
    }
}

#[test]
fn patches_and_threads_change_no_bit() {
    let wave = |x| Wave { amplitude: 0.1, frequency: [0.2, 0.25, 0.5] }.gauge(x, 0.0);
    for (boundary, order) in [(Boundary::Periodic, Order::all()[2]), (Boundary::Radiative, Order::all()[0])] {
        let run = |pieces: [usize; 3], threads: usize| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let grid = Grid::new([70, 28, 14], 1.0 / 7.0, boundary).cut(pieces, &Cluster::single());
                let mut evolution = start(grid, Scheme::moving_punctures(order), wave);
                advance(&mut evolution, 2);
                (values(&evolution), evolution.constraints().unwrap())
            })
        };
        let whole = run([1; 3], 1);
        assert!(run([1; 3], 3) == whole, "{boundary:?}");
        assert!(run([3, 2, 5], 2).0 == whole.0, "{boundary:?}");
    }
}

#[test]
fn a_restored_state_goes_on_bit_for_bit() {
    let (folder, cluster) = (tempfile::tempdir().unwrap(), Cluster::single());
    let grid = Grid::new([12, 10, 9], 0.25, Boundary::Radiative).cut([2, 1, 1], &cluster);
    let mut unbroken = start(grid, Scheme::moving_punctures(Order::default()), hole);
    advance(&mut unbroken, 2);
    job::state::save(&folder.path().join("state"), &unbroken.state().unwrap()).unwrap();
    let mut restored =
        Evolution::restore(&Device::cpu(), &cluster, job::state::load(&folder.path().join("state")).unwrap()).unwrap();
    advance(&mut unbroken, 2);
    advance(&mut restored, 2);
    assert!(unbroken.state().unwrap() == restored.state().unwrap());
}

#[test]
fn a_pulse_leaves_through_a_radiative_boundary() {
    let pulse = |x: [f64; 3]| Adm {
        lapse: 1.0 + 1e-4 * (-x.iter().map(|x| x * x).sum::<f64>()).exp(),
        ..brill_lindquist(&[], x)
    };
    // The root mean square of K at t = 8, when the pulse has crossed the boundary at 4.
    let left_behind = |boundary: Boundary, side: usize| {
        let mut evolution =
            start(Grid::new([side; 3], 8.0 / side as f64, boundary), Scheme::moving_punctures(Order::default()), pulse);
        advance(&mut evolution, 4 * side);
        (values(&evolution).iter().map(|(_, point)| Fields::from_fn(|n| point[n]).k.powi(2)).sum::<f64>()
            / side.pow(3) as f64)
            .sqrt()
    };
    let [closed, coarse, fine] = [(Boundary::Periodic, 20), (Boundary::Radiative, 20), (Boundary::Radiative, 36)]
        .map(|(boundary, side)| left_behind(boundary, side));
    println!("the boundary returns {} and {}", coarse / closed, fine / closed);
    assert!(fine < 0.03 * closed && fine < 0.5 * coarse, "{coarse} and {fine} against {closed}");
}

/// The stationary 1+log slice has the lapse 0.3762 on the horizon, where the areal radius is 2M.
#[test]
fn a_puncture_on_a_grid_point_settles_towards_the_trumpet() {
    let mut evolution =
        start(Grid::new([49; 3], 0.25, Boundary::Radiative), Scheme::moving_punctures(Order::default()), hole);
    advance(&mut evolution, 320);
    let on_axis = values(&evolution).into_iter().filter(|&([i, j, k], _)| i > 24 && j == 24 && k == 24);
    let profile: Vec<(f64, f64)> = on_axis
        .map(|([i, ..], point)| {
            let fields = Fields::from_fn(|n| point[n]);
            (0.25 * (i - 24) as f64 * fields.metric[(1, 1)].sqrt() / fields.w, fields.lapse)
        })
        .collect();
    let pair = profile.windows(2).find(|pair| pair[1].0 > 2.0).unwrap();
    let lapse = pair[0].1 + (pair[1].1 - pair[0].1) * (2.0 - pair[0].0) / (pair[1].0 - pair[0].0);
    println!("the lapse on the horizon is {lapse}");
    assert!((lapse - 0.3762).abs() < 0.02, "{lapse}");
}

#[test]
fn a_breakdown_says_when_and_where() {
    let mut evolution =
        start(Grid::new([12; 3], 0.25, Boundary::Radiative), Scheme::moving_punctures(Order::default()), hole);
    let error = (1..50).find_map(|step| evolution.step_to(f64::from(step)).err()).unwrap();
    assert!(error.to_string().contains("not finite at") && error.kind == job::Kind::Failure, "{error}");
}
