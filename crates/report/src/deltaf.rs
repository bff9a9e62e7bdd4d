//! The figures of a δf run.

use std::io::{BufRead, BufReader};

use job::Result;

use crate::plot::Figure;
use crate::plot::Scale::{Linear, Log};
use crate::run::{Run, spread};

/// The hadrons that are shown if the gas has them, by their codes.
const FAMILIAR: [(&str, &str); 5] = [("211", "π⁺"), ("321", "K⁺"), ("2212", "p"), ("3122", "Λ"), ("3334", "Ω⁻")];

fn hadron(code: &str) -> &str {
    FAMILIAR.iter().find(|(known, _)| *known == code).map_or(code, |(_, name)| name)
}

fn corrections(run: &Run) -> Result<Vec<Figure>> {
    let table = run.table(
        "chi.csv",
        &["species", "pdg", "p", "shear_over_grad", "chi_bulk", "temperature", "mu_b", "mu_s", "mu_q"],
    )?;
    let state = ["temperature", "mu_b", "mu_s", "mu_q"].into_iter().fold(table, |rows, name| rows.like_first(name));
    let mut species = state.by("species");
    let is_familiar = |rows: &crate::run::Rows| FAMILIAR.iter().any(|(code, _)| rows.by("pdg")[0].0 == *code);
    if species.len() > 6 && species.iter().any(|(_, rows)| is_familiar(rows)) {
        species.retain(|(_, rows)| is_familiar(rows));
    }
    let figure = |title: &str, column: &str, label: &str| {
        let curves = spread(&species, 6).into_iter().map(|(name, rows)| (name, rows.points("p", column)));
        Figure::new(title, [("p (GeV)", Linear), (label, Linear)]).with(curves)
    };
    let mut shear = figure("Shear correction against Grad's", "shear_over_grad", "χ over Grad's form");
    let highest = state.column("p").into_iter().fold(f64::NAN, f64::max);
    shear.add("Grad", 7, true, vec![(0.0 * highest, 1.0), (highest, 1.0)]);
    Ok(vec![shear, figure("Bulk correction", "chi_bulk", "χ (fm)")])
}

fn scan(run: &Run) -> Result<[Figure; 2]> {
    let lines = run
        .table("scan.csv", &["temperature", "mu_b", "mu_s", "mu_q", "eta", "zeta"])?
        .like_first("mu_s")
        .like_first("mu_q")
        .by("mu_b");
    Ok([("Shear viscosity", "eta", "η (1/fm³)"), ("Bulk viscosity", "zeta", "ζ (1/fm³)")].map(
        |(title, column, label)| {
            let curves = spread(&lines, 6)
                .into_iter()
                .map(|(mu, rows)| (format!("μB = {mu} GeV"), rows.points("temperature", column)));
            Figure::new(title, [("T (GeV)", Linear), (label, Linear)]).with(curves)
        },
    ))
}

fn spectra(run: &Run) -> Result<[Figure; 2]> {
    let table = run
        .table("spectra.csv", &["surface", "correction", "rule", "pdg", "pt", "spectrum", "v2_re"])?
        .like_first("surface");
    let rule = if run.settings["correction"]["clip"] == false { "unclipped" } else { "clipped" };
    let corrections = table
        .by("rule")
        .into_iter()
        .find(|(name, _)| name == rule)
        .map(|(_, rows)| rows.by("correction"))
        .unwrap_or_default();
    let figures = [
        ("Spectra", "spectrum", ("dN/(2π pT dpT dy) (1/GeV²)", Log)),
        ("Elliptic flow", "v2_re", ("v₂ about the x axis", Linear)),
    ];
    Ok(figures.map(|(title, column, axis)| {
        let mut figure =
            Figure::new(title, [("pT (GeV)", Linear), axis]).captioned(format!("Of the first surface, {rule}."));
        for (nth, (correction, rows)) in corrections.iter().take(2).enumerate() {
            for (colour, (code, rows)) in rows.by("pdg").into_iter().take(6).enumerate() {
                figure.add(format!("{}, {correction}", hadron(&code)), colour, nth > 0, rows.points("pt", column));
            }
        }
        figure
    }))
}

/// The transverse momenta of the first hadrons in a file of OSCAR2013 events, if the run has one.
fn sampled(run: &Run) -> Option<Figure> {
    const LINES: usize = 200_000;
    const BIN: f64 = 0.1;
    let mut counts = [[0.0; 30]; FAMILIAR.len()];
    let file = BufReader::new(std::fs::File::open(run.folder.join("particles.oscar")).ok()?);
    let mut lines = file.lines().map_while(|line| line.ok());
    lines.next().filter(|first| first.starts_with("#!OSCAR2013"))?;
    for line in lines.take(LINES) {
        let [_, _, _, _, _, _, px, py, _, code, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let (Ok(px), Ok(py)) = (px.parse(), py.parse()) else { continue };
        let bins = FAMILIAR.iter().position(|(known, _)| *known == code).map(|hadron| &mut counts[hadron]);
        bins.and_then(|bins| bins.get_mut((f64::hypot(px, py) / BIN) as usize))
            .into_iter()
            .for_each(|count| *count += 1.0);
    }
    let curve = |((_, name), counts): (&(&str, &str), [f64; 30])| {
        (name.to_string(), (0..).map(|n| BIN * (f64::from(n) + 0.5)).zip(counts).collect())
    };
    let figure = Figure::new("Sampled hadrons", [("pT (GeV)", Linear), ("hadrons in 0.1 GeV", Log)]);
    Some(
        figure
            .with(FAMILIAR.iter().zip(counts).take(4).map(curve))
            .captioned(format!("From the first {LINES} lines of the events.")),
    )
}

pub(crate) fn figures(run: &Run) -> Result<Vec<Figure>> {
    Ok(spectra(run)?.into_iter().chain(sampled(run)).chain(corrections(run)?).chain(scan(run)?).collect())
}
