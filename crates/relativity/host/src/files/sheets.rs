//! The lapse of a run's last slice, read back from the images that `vtk` writes.

use std::path::Path;

use job::{Error, Result, read_text};

/// The lapse in one box of a slice.
#[derive(Clone, Debug)]
pub struct Sheet {
    /// Its lowest x and y.
    pub corner: [f64; 2],
    /// The side of a cell.
    pub spacing: f64,
    /// Its cells along x and y.
    pub size: [usize; 2],
    /// The lapse, with x running fastest.
    pub lapse: Vec<f32>,
}

/// The numbers in the first attribute with this name.
fn numbers(head: &str, name: &str) -> Option<Vec<f64>> {
    head.split_once(&format!("{name}=\""))?.1.split('"').next()?.split(' ').map(|word| word.parse().ok()).collect()
}

impl Sheet {
    fn parse(bytes: &[u8]) -> Option<Self> {
        const START: &[u8] = br#""raw">_"#;
        let (head, data) = bytes.split_at(bytes.windows(START.len()).position(|window| window == START)? + START.len());
        let [extent, origin, spacing] =
            ["Extent", "Origin", "Spacing"].map(|name| numbers(str::from_utf8(head).ok()?, name));
        let (&[_, nx, _, ny, ..], &[x, y, _]) = (&extent?[..], &origin?[..]) else { return None };
        let size @ [nx, ny] = [nx as usize, ny as usize];
        // The lapse is the first array, after its length.
        let words = data.get(8..)?.as_chunks().0.get(..nx.checked_mul(ny)?)?;
        let lapse = words.iter().copied().map(f32::from_le_bytes).collect();
        Some(Self { corner: [x, y], spacing: *spacing?.first()?, size, lapse })
    }

    /// The lapse of the cell that holds a place, if one does.
    pub fn at(&self, place: [f64; 2]) -> Option<f64> {
        let [i, j] = [0, 1].map(|axis| {
            let cells = (place[axis] - self.corner[axis]) / self.spacing;
            (0.0..self.size[axis] as f64).contains(&cells).then_some(cells as usize)
        });
        self.lapse.get(i? + self.size[0] * j?).copied().map(f64::from)
    }
}

/// The time of the last slice in a run's folder, and its boxes from the coarsest to the finest.
pub fn last_lapse(folder: &Path) -> Result<Option<(f64, Vec<Sheet>)>> {
    let series = folder.join("slices.vthb.series");
    if !series.exists() {
        return Ok(None);
    }
    let list: serde_json::Value =
        serde_json::from_str(&read_text(&series)?).map_err(|cause| Error::reading(&series, cause))?;
    let last = list["files"].as_array().and_then(|files| files.last());
    let Some((name, time)) = last.and_then(|last| last["name"].as_str().zip(last["time"].as_f64())) else {
        return Ok(None);
    };
    let sheet = |rest: &str| {
        let path = folder.join("slices").join(rest.split('"').next().unwrap_or(""));
        let bytes = std::fs::read(&path).map_err(|cause| Error::reading(&path, cause))?;
        Sheet::parse(&bytes).ok_or_else(|| Error::reading(&path, "it is cut off or damaged"))
    };
    Ok(Some((time, read_text(&folder.join(name))?.split("file=\"").skip(1).map(sheet).collect::<Result<_>>()?)))
}
