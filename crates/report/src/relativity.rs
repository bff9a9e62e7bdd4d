//! The figures of a relativity run.

use job::Result;
use relativity::files::{Sheet, last_lapse};
use relativity::waveform::{Options, RunFolder, analyse, mode_index};

use crate::plot::Scale::{Linear, Log};
use crate::plot::{ColourKey, Curve, Figure, Image, short};
use crate::run::{Run, spread};

/// The pixels along a side of the lapse's picture.
const PIXELS: usize = 400;

const TIME: (&str, crate::plot::Scale) = ("t (M)", Linear);

fn waves(run: &Run) -> Result<Vec<Figure>> {
    let modes = ["2_2", "2_1", "2_0", "3_3", "4_4"];
    let names: Vec<String> = modes.iter().flat_map(|mode| [format!("re_{mode}"), format!("im_{mode}")]).collect();
    let columns: Vec<&str> = ["time", "radius"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let Some((_, rows)) = run.table("psi4.csv", &columns)?.by("radius").pop() else { return Ok(vec![]) };
    let (times, radius) = (rows.column("time"), rows.column("radius")[0]);
    let part = |mode: usize, part: fn(f64, f64) -> f64| -> Vec<(f64, f64)> {
        let values = rows.points(&names[2 * mode], &names[2 * mode + 1]);
        times.iter().zip(values).map(|(&time, (re, im))| (time, radius * part(re, im))).collect()
    };
    let peak = |mode: usize| part(mode, f64::hypot).into_iter().fold(0.0, |most, (_, size)| size.max(most));
    let (main, label) =
        (if peak(2) > peak(0) { 2 } else { 0 }, |mode: usize| format!("({})", modes[mode].replace('_', ", ")));
    let place = format!("On the sphere of radius {}.", short(radius, 4));
    let parts = [
        ("real part", part(main, |re, _| re)),
        ("imaginary part", part(main, |_, im| im)),
        ("size", part(main, f64::hypot)),
    ];
    // A symmetry leaves only rounding in some modes.
    let sizes = (0..modes.len())
        .filter(|&mode| peak(mode) > 1e-6 * peak(main))
        .map(|mode| (label(mode), part(mode, f64::hypot)));
    Ok(vec![
        Figure::new(&format!("Waveform: the mode {}", label(main)), [TIME, ("r ψ₄ (1/M)", Linear)])
            .with(parts.map(|(name, points)| (name.into(), points)))
            .captioned(&place),
        Figure::new("Modes", [TIME, ("|r ψ₄| (1/M)", Log)]).with(sizes).captioned(place),
    ])
}

/// The main mode at infinity, once the waves have passed the spheres.
fn strain(run: &Run) -> Option<Figure> {
    let (waveform, report) = analyse(&RunFolder::open(&run.folder).ok()?, Options::default()).ok()?;
    let ((l, m), energy, kick) = (report.main_mode, short(report.energy.value, 3), report.kick.value.round());
    let mode = &waveform.strain[mode_index(l, m)];
    let part = |part: usize| mode.values.iter().enumerate().map(|(n, h)| (mode.time(n), [h.re, h.im][part])).collect();
    let figure =
        Figure::new(&format!("Strain: the mode ({l}, {m})"), [("retarded time (M)", Linear), ("r h (M)", Linear)]);
    let caption = format!("At infinity. These waves carry the energy {energy} M, and give a kick of {kick} km/s.");
    Some(figure.with([("real part".into(), part(0)), ("imaginary part".into(), part(1))]).captioned(caption))
}

/// The last slice around the holes, with both sides of each mirror.
fn lapse(run: &Run, half_width: f64) -> Result<Option<Figure>> {
    let Some((time, sheets)) = last_lapse(&run.folder)? else { return Ok(None) };
    let is_mirrored = ["x", "y"]
        .map(|axis| run.settings["grid"]["mirrors"].as_array().is_some_and(|axes| axes.contains(&axis.into())));
    let ends =
        |sheet: &Sheet| [0, 1].map(|i| [sheet.corner[i], sheet.corner[i] + sheet.size[i] as f64 * sheet.spacing]);
    let half_width = sheets.first().map_or(0.0, |sheet| ends(sheet)[0][1]).min(half_width);
    let at = |pixel: usize| {
        let place = [pixel % PIXELS, PIXELS - 1 - pixel / PIXELS]
            .map(|n| half_width * ((2 * n + 1) as f64 / PIXELS as f64 - 1.0));
        let place = [0, 1].map(|i| if is_mirrored[i] { place[i].abs() } else { place[i] });
        sheets.iter().rev().find_map(|sheet| sheet.at(place)).unwrap_or(1.0)
    };
    let mut figure = Figure::new(&format!("Lapse at t = {}", short(time, 4)), [("x (M)", Linear), ("y (M)", Linear)])
        .captioned("In the plane z = 0, with the edges of the evolved boxes.");
    let key = ColourKey { colours: colorous::VIRIDIS, label: "lapse".into(), ends: [0.0, 1.0] };
    figure.image =
        Some(Image::new(&(0..PIXELS * PIXELS).map(at).collect::<Vec<_>>(), [-half_width; 2], 2.0 * half_width, key)?);
    for [[left, right], [low, high]] in
        sheets.iter().map(ends).filter(|ends| ends.as_flattened().iter().all(|x| x.abs() < half_width))
    {
        let points = vec![(left, low), (right, low), (right, high), (left, high), (left, low)];
        figure.curves.push(Curve { name: String::new(), colour: [255; 3], is_dashed: false, points });
    }
    Ok(Some(figure))
}

pub(crate) fn figures(run: &Run) -> Result<Vec<Figure>> {
    let tracks = run.table("tracks.csv", &["hole", "x", "y", "z"])?;
    let reach = |axis: &str| tracks.column(axis).into_iter().fold(0.0, |most, x| x.abs().max(most));
    let (holes, up) = (tracks.by("hole"), if reach("z") > reach("y") { "z" } else { "y" });
    let mut orbits = Figure::new("Orbits", [("x (M)", Linear), (&format!("{up} (M)"), Linear)])
        .with(holes.iter().map(|(hole, rows)| (format!("hole {hole}"), rows.points("x", up))));
    orbits.is_square = true;

    let horizons = run.table("horizons.csv", &["time", "horizon", "mass", "spin"])?;
    let name = |number: &str| {
        if number.parse().is_ok_and(|n: usize| n > holes.len()) { "common".into() } else { format!("hole {number}") }
    };
    let of_horizons = |title: &str, column: &str, label: &str| {
        Figure::new(title, [TIME, (label, Linear)])
            .with(horizons.by("horizon").into_iter().map(|(n, rows)| (name(&n), rows.points("time", column))))
    };
    let levels = spread(&run.table("constraints.csv", &["time", "level", "hamiltonian"])?.by("level"), 6);
    let constraints = Figure::new("Hamiltonian constraint", [TIME, ("root mean square (1/M²)", Log)])
        .with(levels.into_iter().map(|(level, rows)| (format!("level {level}"), rows.points("time", "hamiltonian"))));

    let mut figures = vec![orbits];
    if holes.is_empty() {
        let times = spread(&run.table("axis.csv", &["time", "x", "metric_xx"])?.by("time"), 4).into_iter();
        let profiles =
            times.map(|(_, rows)| (format!("t = {}", short(rows.column("time")[0], 3)), rows.points("x", "metric_xx")));
        figures.push(
            Figure::new("The wave along the x axis", [("x (M)", Linear), ("conformal metric, xx", Linear)])
                .with(profiles),
        );
    } else {
        let mass = horizons.column("mass").into_iter().fold(0.0, f64::max);
        figures.extend(lapse(
            run,
            (2.0 * reach("x").max(reach("y"))).max(if mass > 0.0 { 7.0 * mass } else { f64::INFINITY }),
        )?);
    }
    figures.extend(strain(run));
    figures.extend(waves(run)?);
    figures.push(of_horizons("Horizon masses", "mass", "mass (M)"));
    // A symmetry may leave only rounding.
    let has_spin = horizons.column("spin").into_iter().any(|spin| spin > 1e-9);
    figures.extend(has_spin.then(|| of_horizons("Horizon spins", "spin", "S/m²")));
    figures.push(constraints.captioned("Outside the horizons. M is the run file's unit of mass."));
    Ok(figures)
}
