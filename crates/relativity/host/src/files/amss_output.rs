//! AMSS-NCKU's four tables. They list the spheres from the outermost inwards, and the levels from the coarsest on.
//! Its ψ₄ is multiplied by the radius, and has the opposite sign.

use std::path::{Path, PathBuf};

use job::table::Numbers;
use job::{Result, write_text};

use super::joined;
use crate::waveform::{RunFolder, labels};

/// The rows of a table, in groups that share the time in column `time`.
fn by_time(table: &Numbers, time: usize) -> Vec<Vec<&[f64]>> {
    table.rows().collect::<Vec<_>>().chunk_by(|a, b| a[time] == b[time]).map(<[_]>::to_vec).collect()
}

pub(super) fn write(run: &RunFolder, out: &Path) -> Result<Vec<PathBuf>> {
    let (tracks, constraints) = (run.table("tracks.csv", 5)?, run.table("constraints.csv", 11)?);
    let positions =
        |rows: Vec<&[f64]>| [rows[0][0]].into_iter().chain(rows.iter().flat_map(|row| row[2..5].to_vec())).collect();
    let mut tables: Vec<(&str, String, Vec<Vec<f64>>)> = vec![
        ("BH", String::new(), by_time(&tracks, 0).into_iter().map(positions).collect()),
        (
            "constraint",
            "Ham Px Py Pz Gx Gy Gz".into(),
            constraints.rows().map(|row| [&row[1..2], &row[4..11]].concat()).collect(),
        ),
    ];
    if run.path.join("psi4.csv").exists() {
        let inwards = |table: &Numbers, factor: fn(f64) -> f64| -> Vec<Vec<f64>> {
            let row =
                |row: &[f64]| [row[0]].into_iter().chain(row[2..].iter().map(|value| value * factor(row[1]))).collect();
            by_time(table, 0).into_iter().flat_map(|rows| rows.into_iter().rev().map(row)).collect()
        };
        let psi4 = run.table("psi4.csv", 12)?;
        let names: Vec<String> =
            labels(psi4.width / 2 - 1).map(|(l, m)| format!("R{l:02}m{m:03} I{l:02}m{m:03}")).collect();
        tables.push(("psi4", names.join(" "), inwards(&psi4, |radius| -radius)));
        tables.push((
            "ADMQs",
            "ADMmass ADMPx ADMPy ADMPz ADMSx ADMSy ADMSz".into(),
            inwards(&run.table("adm.csv", 9)?, |_| 1.0),
        ));
    }
    let write = |(name, columns, rows): (&str, String, Vec<Vec<f64>>)| {
        let (path, rows): (_, String) =
            (out.join(format!("bssn_{name}.dat")), rows.into_iter().map(|row| joined(row, " ") + "\n").collect());
        write_text(&path, &format!("# File created by Triskele {}\n#\n# time {columns}\n{rows}", job::VERSION))?;
        Ok(path)
    };
    tables.into_iter().map(write).collect()
}
