//! Analysis against plain sums and against models.

use std::f64::consts::TAU;

use job::number::{Count, Finite};
use triskele_nbody::analysis::{Assignment, Axis, HaloSettings, ImageSettings, PowerSettings, ProfileSettings};
use triskele_nbody::gravity::Bodies;
use triskele_nbody::initial::{Shape, Sphere};

use super::*;

#[test]
fn the_power_is_that_of_a_plain_fourier_sum() {
    let (positions, masses) =
        (Shape::Plummer.positions(500, 1), (0..500).map(|n| f64::from(1 + n % 4)).collect::<Vec<_>>());
    let (side, mass, mut sums) = (7.0, masses.iter().sum::<f64>(), [[0.0; 2]; 16]);
    for n in (0..15_i32.pow(3)).map(|n| [n % 15, n / 15 % 15, n / 225].map(|i| f64::from(i - 7))) {
        let phase = |x: &[f64; 3]| TAU * (0..3).map(|k| n[k] * x[k]).sum::<f64>() / side;
        let [re, im] = [f64::cos, f64::sin]
            .map(|part| positions.iter().zip(&masses).map(|(x, m)| m * part(phase(x))).sum::<f64>() / mass);
        let sum = &mut sums[norm(n).round() as usize];
        *sum = [sum[0] + 1.0, sum[1] + (re * re + im * im) * side.powi(3)];
    }
    let bodies = Bodies::new(&Device::cpu(), &positions, &masses, &[0.0]).unwrap();
    for (assignment, interlacing, mesh, bound) in
        [(Assignment::Pcs, true, 16, 3e-3), (Assignment::Tsc, true, 32, 1e-3), (Assignment::Cic, false, 64, 1e-2)]
    {
        let settings = PowerSettings { mesh: Some(Count(mesh)), assignment, interlacing, subtract_shot_noise: true };
        for band in &settings.measure(&Device::cpu(), &bodies, Some(side)).unwrap().0[..7] {
            assert_eq!(band.modes as f64, sums[band.n][0]);
            assert_near(band.power + band.shot_noise, sums[band.n][1] / sums[band.n][0], bound);
            assert_near(band.shot_noise, side.powi(3) * 7.5 / 6.25 / 500.0, 1e-12);
        }
    }
}

#[test]
fn groups_are_those_of_a_search_through_all_pairs() {
    let clump = Shape::Hernquist.positions(1500, 1).into_iter().map(|x| x.map(|x| 0.02 * x));
    let positions: Vectors = clump.chain(Shape::Uniform.positions(2400, 2)).chain([[0.3; 3]; 100]).collect();
    for (box_size, length) in [(Some(1.0), 0.01), (Some(1.0), 0.05), (None, 0.04)] {
        let distance = |i: usize, j: usize| {
            norm(minus(positions[i], positions[j]).map(|x| if box_size.is_some() { x - x.round() } else { x }))
        };
        let (mut left, mut expected): (Vec<usize>, Vec<Vec<u32>>) = ((0..4000).collect(), vec![]);
        while let Some(first) = left.pop() {
            let (mut group, mut done) = (vec![first], 0);
            while let Some(&member) = group.get(done) {
                group.extend(left.extract_if(.., |&mut other| distance(member, other) <= length));
                done += 1;
            }
            group.sort_unstable();
            expected.extend((group.len() >= 3).then(|| group.iter().map(|&i| i as u32).collect()));
        }
        expected.sort_by_key(|group| (std::cmp::Reverse(group.len()), group[0]));
        let particles = snapshot(
            Header { box_size, ..Header::isolated(Units::SCALE_FREE) },
            (positions.clone(), positions.clone()),
            1.0,
            0.0,
        );
        let settings = HaloSettings {
            linking_distance: Some(Positive::of(length)),
            min_members: Count(3),
            ..HaloSettings::default()
        };
        let found: Vec<Vec<u32>> =
            settings.find(&particles).unwrap().list.into_iter().map(|halo| halo.members).collect();
        assert!(
            expected.len() > 5 && found == expected,
            "{box_size:?}, {length}: {} against {} groups",
            found.len(),
            expected.len()
        );
    }
}

#[test]
fn a_hernquist_halo_across_the_boundary_has_its_masses_and_speeds() {
    let (a, radius, centre, velocity) = (0.5, 0.2, [0.05, 9.9, 5.0], [100.0, -50.0, 0.0]);
    let positions =
        Shape::Hernquist.positions(60_000, 3).iter().map(|x| [0, 1, 2].map(|k| centre[k] + radius * x[k])).collect();
    let particles = expanding(lcdm(), a, 10.0, (positions, vec![velocity; 60_000]), 0.002);
    let (g, halo) = (particles.header.units.g, HaloSettings::default().find(&particles).unwrap().list.remove(0));
    let enclosed = |r: f64| particles.total_mass() * (1.01 * r / (r + radius)).powi(2);
    assert!(
        norm(minus(halo.position, centre)) < 0.02 && norm(minus(halo.velocity, velocity)) < 1e-6,
        "{:?}",
        halo.position
    );
    assert_near(halo.m200c, enclosed(halo.r200c), 0.01);
    assert_near(halo.m200c, 100.0 * 1e4 * (0.3 / a.powi(3) + 0.7) * (a * halo.r200c).powi(3) / g, 1e-9);
    assert_near(halo.vmax, (g * enclosed(radius) / (a * radius)).sqrt(), 0.02);
}

#[test]
fn a_plummer_sphere_has_its_profile_and_its_image() {
    let (positions, velocities) = Sphere::Plummer.draw(200_000, 1);
    let moved = |vectors: Vectors, by: f64| vectors.into_iter().map(|[x, y, z]| [x + by, y, z]).collect();
    let particles = isolated((moved(positions, 30.0), moved(velocities, 2.0)), 0.0);
    let settings = ProfileSettings {
        shells: Count(12),
        inner_radius: Some(Positive::of(0.4)),
        outer_radius: Some(Positive::of(4.0)),
        ..Default::default()
    };
    let profile = settings.measure(&particles).unwrap();
    assert!(norm(minus(profile.centre, [30.0, 0.0, 0.0])) < 0.1, "{:?}", profile.centre);
    for shell in &profile.shells[1..] {
        let (r, outer) = (0.5 * (shell.inner_radius + shell.outer_radius), shell.outer_radius);
        assert_near(shell.density, 0.75 / PI * r.hypot(1.0).powi(-5), 0.05);
        assert_near(shell.circular_velocity, outer * outer.hypot(1.0).powf(-1.5), 0.02);
        [shell.radial_dispersion, shell.tangential_dispersion]
            .into_iter()
            .for_each(|found| assert_near(found, (6.0 * r.hypot(1.0)).powf(-0.5), 0.03));
    }

    let (centre, width) = (Some([29.0, 0.0, 0.0].map(Finite::of)), Some(Positive::of(4.2)));
    let image = ImageSettings { axis: Axis::Y, pixels: Count(21), centre, width, ..Default::default() }
        .project(&particles)
        .unwrap();
    for (column, r) in [(15, 0.0_f64), (10, 1.0), (20, 1.0)] {
        assert_near(image.surface_density[10 * 21 + column], 1.0 / (PI * (1.0 + r * r).powi(2)), 0.08);
    }
}
