//! No result depends on the ranks, on how they share the levels or on their threads.

mod common;

use cluster::Cluster;
use common::{binary, flat, nested_on, steps, usual, values};
use device::Device;
use triskele_relativity::evolution::{Crew, Design, Evolution, Sharing, Tracks};
use triskele_relativity::initial::Wave;
use triskele_relativity::measure::{Horizons, Spheres};
use triskele_relativity::mesh::{Boundary, Grid, Refinement, Rung};
use triskele_relativity::scheme::{Edges, Order, Scheme};

const EDGES: [Edges; 2] = [Edges::DenseOutput, Edges::BufferPoints];

/// Every rank's result of `work`, on ranks with these speeds.
fn on_ranks<T: Send>(sharing: Sharing, speeds: &[f64], work: impl Fn(Crew) -> T + Sync) -> Vec<T> {
    Cluster::threads(speeds.len(), |cluster| work(Crew { cluster: cluster.clone(), sharing, speeds: speeds.into() }))
}

#[test]
fn ranks_and_threads_change_no_bit_of_a_periodic_wave() {
    let wave = |x| Wave { amplitude: 0.1, frequency: [0.2, 0.25, 0.5] }.gauge(x, 0.0);
    for edges in EDGES {
        let run = |ranks: usize, threads: usize| {
            let scheme = Scheme { edges, ..Scheme::moving_punctures(Order::all()[1]) };
            let design = Design::uniform(Grid::new([70, 28, 14], 1.0 / 7.0, Boundary::Periodic), scheme);
            let results = on_ranks(Sharing::Ls, &vec![1.0; ranks], |crew| {
                rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                    let mut evolution =
                        Evolution::new(&Device::cpu(), crew, design.clone(), Tracks::default(), wave).unwrap();
                    steps(&mut evolution, 1);
                    (values(&evolution), evolution.constraints().unwrap())
                })
            });
            results.into_iter().next_back()
        };
        let whole = run(1, 1);
        assert!(run(1, 3) == whole && run(6, 2) == whole, "{edges:?}");
    }
}

#[test]
fn ranks_and_schemes_change_no_bit_of_a_binary_its_horizons_or_its_waves() {
    for (edges, count) in EDGES.into_iter().zip([6, 1]) {
        let run = |sharing: Sharing, speeds: &[f64]| {
            on_ranks(sharing, speeds, |crew| {
                let mut evolution = nested_on(crew, &binary(), Scheme { edges, ..usual() }, [38, 34, 32], |grid| grid);
                let first = evolution.boxes();
                steps(&mut evolution, count);
                assert!(count == 1 || evolution.boxes() != first, "no box has moved");
                let horizons = Horizons::default().find(&evolution, &mut Default::default()).unwrap();
                let waves = Spheres::new(3).read(&evolution, 4.5).unwrap();
                (values(&evolution), horizons, waves, evolution.constraints().unwrap(), evolution.tracks().clone())
            })
        };
        let whole = run(Sharing::Ls, &[1.0]).remove(0);
        assert!(!whole.1.is_empty());
        for (sharing, speeds) in [
            (Sharing::Ls, &[1.0, 3.0, 2.0][..]),
            (Sharing::Px, &[1.0; 2]),
            (Sharing::Px, &[1.0; 7]),
            (Sharing::P2, &[1.0; 4]),
        ] {
            assert!(run(sharing, speeds).iter().all(|found| *found == whole), "{edges:?}, {sharing:?} on {speeds:?}");
        }
    }
}

#[test]
fn buffer_points_need_one_message_for_each_level_and_step_and_dense_output_four() {
    let messages = |edges: Edges, refined: usize| {
        let rungs = Refinement(vec![Rung { fixed: [0.5; 3], ..Rung::default() }; refined]);
        let grid = Grid::new([24; 3], 0.25, Boundary::Radiative);
        let design = Design { refinement: rungs, ..Design::uniform(grid, Scheme { edges, ..usual() }) };
        on_ranks(Sharing::Ls, &[1.0; 2], |crew| {
            let mut evolution = Evolution::new(&Device::cpu(), crew, design.clone(), Tracks::default(), flat).unwrap();
            let count = |evolution: &Evolution| [evolution.cluster().traffic().messages, evolution.exchanges()];
            let before = count(&evolution);
            steps(&mut evolution, 3);
            [0, 1].map(|n| (count(&evolution)[n] - before[n]) as f64 / 3.0)
        })
    };
    for (edges, each) in EDGES.into_iter().zip([4.0, 1.0]) {
        assert_eq!(messages(edges, 0), [[each; 2]; 2]);
        // One coarse step and two fine ones, and one exchange of the coarse points that restriction has replaced.
        assert!(messages(edges, 1).iter().all(|[_, exchanges]| *exchanges == 3.0 * each + 1.0), "{edges:?}");
    }
}

#[test]
fn a_state_saved_in_mid_step_goes_on_bit_for_bit_on_other_ranks() {
    for (edges, before) in EDGES.into_iter().zip([5, 1]) {
        let start = |crew| nested_on(crew, &binary(), Scheme { edges, ..usual() }, [38, 34, 32], |grid| grid);
        let finish = |mut evolution: Evolution| {
            evolution.step().unwrap();
            values(&evolution)
        };
        let advanced = |crew| {
            let mut evolution = start(crew);
            (0..before).for_each(|_| evolution.advance().unwrap());
            evolution
        };
        let unbroken = finish(advanced((&Cluster::single()).into()));
        let parts = on_ranks(Sharing::Px, &[1.0; 4], |crew| advanced(crew).state().unwrap());
        for (sharing, ranks) in [(Sharing::Ls, 1), (Sharing::Ls, 3), (Sharing::Px, 4)] {
            let resumed = on_ranks(sharing, &vec![1.0; ranks], |crew| {
                let part = |rank: usize| Ok(parts[rank].clone());
                finish(Evolution::restore_parts(&Device::cpu(), crew, parts[0].clone(), part).unwrap())
            });
            assert!(resumed[0] == unbroken, "{edges:?} on {ranks}");
        }
    }
}

#[test]
fn levels_are_dealt_anew_when_one_of_them_goes() {
    let holes = [0.19, -0.19].map(|x| (1.0, [x, 0.0, 0.0]));
    let rungs =
        [(1.5, 1.5), (0.6, 0.0)].map(|(reach, remnant)| Rung { holes: vec![reach; 2], remnant, ..Rung::default() });
    let (solved, grid) = (common::at_rest(&holes), Grid::new([28; 3], 0.4, Boundary::Radiative));
    let design = Design { refinement: Refinement(rungs.into()), ..Design::uniform(grid, usual()) };
    let run = |crew: Crew| {
        // The holes are found to have merged after the first step.
        let tracks = Tracks { have_merged: false, ..Tracks::new(holes) };
        let data = |x| solved.at(x, triskele_relativity::initial::Lapse::Collapsed);
        let mut evolution = Evolution::new(&Device::cpu(), crew, design.clone(), tracks, data).unwrap();
        assert_eq!(evolution.boxes().len(), 3);
        steps(&mut evolution, 2);
        (
            values(&evolution),
            evolution.boxes().len(),
            evolution.owners(1).iter().map(|(_, rank)| rank.0).collect::<Vec<_>>(),
        )
    };
    let (whole, shared) = (run((&Cluster::single()).into()), on_ranks(Sharing::P2, &[1.0; 4], run).remove(0));
    assert!(shared.0 == whole.0);
    assert_eq!((shared.1, shared.2), (2, vec![2, 3]));
}
