//! The short range in domains on a card, for which the CPU stands in here.

use triskele_nbody::gravity::percentile;
use triskele_nbody::initial::Shape;

use super::ranks::{mixed, resting, share};
use super::*;

fn hybrid(cluster: &Cluster, state: State<'static>, options: Options) -> Simulation {
    let gravity = Gravity::new(&Device::cpu(), options).unwrap().with_card(&Device::cpu(), Some(700)).unwrap();
    resume_on(cluster, state, gravity, Stepping::accuracy(0.01))
}

#[test]
fn domains_keep_to_the_tolerance_on_one_rank_and_on_several() {
    let clump = Shape::Hernquist.positions(5000, 5).into_iter().map(|x| x.map(|x| 0.004 * x));
    let clump = resting(clump.chain(Shape::Uniform.positions(8000, 6)).collect(), Some(1.0), 1e-3);
    let disc = resting(Shape::Disc.positions(5000, 2), None, 0.005);
    for (snapshot, method, stop) in [
        (early_box(24, 72.0, 0.02), Method::TreePm, 0.0201),
        (early_box(16, 72.0, 0.02), Method::P3m, 0.0201),
        (mixed(clump), Method::TreePm, 1e-6),
        (disc, Method::TreePm, 1e-4),
    ] {
        let options = Options { method, ..options_for(&snapshot, 1e-3) };
        for ranks in [1, 3] {
            let errors = Cluster::threads(ranks, |cluster| {
                let mut simulation = hybrid(cluster, State::new(share(&snapshot, cluster), cluster), options);
                simulation.step(stop).unwrap();
                simulation.force_errors(1000).unwrap()
            });
            let [p99, worst] = [0.99, 1.0].map(|share| percentile(&errors[0], share));
            assert!(p99 <= 1e-3 && worst < 3e-2, "{method:?} to {stop} on {ranks}: {p99}, {worst}");
        }
    }
}

#[test]
fn a_hybrid_run_goes_on_bit_for_bit_from_its_state() {
    let (snapshot, cluster) = (early_box(16, 20.0, 0.2), Cluster::single());
    let options = options_for(&snapshot, 1e-3);
    let mut unbroken = hybrid(&cluster, State::new(snapshot, &cluster), options);
    unbroken.step(1.0).unwrap();
    let mut resumed = hybrid(&cluster, unbroken.state().unwrap().into_owned(), options);
    let [expected, found] = [&mut unbroken, &mut resumed].map(|simulation| run_to(simulation, 0.22).velocities);
    assert!(expected == found);
}
