//! Particles as the rows of a text or CSV table.

use std::path::Path;

use cluster::Cluster;
use job::table::Numbers;
use job::{Error, Result};

use super::read::Part;
use super::{Family, Units};
use crate::ranks::Together;

/// The names that each property may have. The first three are needed.
const NAMES: [&[&str]; 10] = [
    &["x", "posx"],
    &["y", "posy"],
    &["z", "posz"],
    &["vx", "velx"],
    &["vy", "vely"],
    &["vz", "velz"],
    &["mass", "m"],
    &["softening", "eps", "epsilon"],
    &["id", "particleid"],
    &["type", "parttype"],
];

const FIX: &str = "this is not a GADGET HDF5, GADGET binary or tipsy file, so it must be a table: name its columns in \
                   a first line, as in x y z vx vy vz mass";

/// The column of each property.
type Columns = [Option<usize>; NAMES.len()];

/// A name without its unit, blanks and underscores.
fn plain(name: &str) -> String {
    name.split(['[', '(']).next().unwrap_or("").chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The columns of a table without names: positions, then perhaps velocities, and perhaps masses before or after those.
fn guess(table: &Numbers, cluster: &Cluster) -> Option<Columns> {
    let vectors = if table.width < 6 { 3 } else { 6 };
    let is_mass = |column: usize| {
        !cluster.any(!table.rows().all(|row| row[column] >= 0.0))
            && cluster.any(table.rows().any(|row| row[column] > 0.0))
    };
    let mass = match (table.width.checked_sub(vectors)?, is_mass(0), is_mass(table.width - 1)) {
        (0, ..) => None,
        (1, true, false) => Some(0),
        (1, false, true) => Some(vectors),
        _ => return None,
    };
    let first = usize::from(mass == Some(0));
    Some(std::array::from_fn(|n| if n < vectors { Some(first + n) } else { mass.filter(|_| n == 6) }))
}

fn columns(table: &Numbers, cluster: &Cluster, remarks: &mut Vec<String>) -> std::result::Result<Columns, String> {
    let names: Vec<String> = table.names.iter().map(|name| plain(name)).collect();
    let named: Columns = NAMES.map(|known| names.iter().position(|name| known.contains(&name.as_str())));
    if named[..3].iter().all(Option::is_none) {
        let columns = guess(table, cluster).ok_or(format!("nothing tells what its {} columns are", table.width))?;
        let name = |column: usize| columns.iter().position(|&found| found == Some(column)).map_or("", |n| NAMES[n][0]);
        remarks
            .push(format!("the columns are taken to be {}", (0..table.width).map(name).collect::<Vec<_>>().join(" ")));
        return Ok(columns);
    }
    let needed = if named[3..6].iter().any(Option::is_some) { 6 } else { 3 };
    if let Some(missing) = named[..needed].iter().position(Option::is_none) {
        return Err(format!("it has no column {}", NAMES[missing][0]));
    }
    for (column, name) in names.iter().enumerate().filter(|&(column, _)| !named.contains(&Some(column))) {
        if NAMES.iter().any(|known| known.contains(&name.as_str())) {
            return Err(format!("its column {} says again what another does: {name}", column + 1));
        }
        remarks.push(format!("the column `{}` is left out", table.names[column]));
    }
    Ok(named)
}

pub(super) fn read(path: &Path, cluster: &Cluster) -> Result<Part> {
    let (table, mut remarks) = (Numbers::read_share(path, cluster).map_err(|error| error.fix(FIX))?, vec![]);
    let [x, y, z, vx, vy, vz, mass, softening, id, kind] =
        columns(&table, cluster, &mut remarks).map_err(|cause| Error::reading(path, cause).fix(FIX))?;
    let (own, count) = cluster.in_a_row(table.rows().len());
    remarks.extend(mass.is_none().then(|| "the table has no masses, so its particles share a mass of 1".into()));
    remarks.extend(vx.is_none().then(|| "the table has no velocities, so its particles are at rest".into()));

    let mut families = vec![Family::default(); 6];
    for (n, row) in table.rows().enumerate() {
        let value = |column: Option<usize>, usual: f64| column.map_or(usual, |column| row[column]);
        let whole = |what: &str, value: f64, end: f64| match (0.0..end).contains(&value) && value.fract() == 0.0 {
            true => Ok(value as u64),
            false => Err(table.error(n, format!("the {what} {value} is not a whole number from 0 to {}", end - 1.0))),
        };
        if let Some(negative) = [mass, softening].map(|column| value(column, 0.0)).into_iter().find(|&x| x < 0.0) {
            return Err(table.error(n, format!("a mass or a softening length is {negative}")));
        }
        let family = &mut families[whole("type", value(kind, 1.0), 6.0)? as usize];
        family.ids.push(whole("ID", value(id, (own.start + n + 1) as f64), 2.0_f64.powi(53))?);
        family.positions.push([x, y, z].map(|column| value(column, 0.0)));
        family.velocities.push([vx, vy, vz].map(|column| value(column, 0.0)));
        family.masses.push(value(mass, 1.0 / count as f64));
        family.softening.extend(softening.map(|column| row[column]));
    }
    let mut part = Part::new("table", 0.0, Units::SCALE_FREE, families);
    part.provenance.remarks = remarks;
    Ok(part)
}
