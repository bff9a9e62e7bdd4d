//! Slices and volumes as VTK's overlapping AMR: an index of the levels, and an image for each box.

use std::fmt::Write;
use std::path::Path;

use cluster::Rank;
use job::{Error, Result, write_text, write_whole};
use serde_json::json;

use super::joined;
use crate::FIELD;
use crate::evolution::Evolution;
use crate::mesh::Region;

/// What a picture holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Picture {
    /// The gauge, W and K̂, in the cells just above the plane z = 0.
    Slice,
    /// All the variables, everywhere.
    Volume,
}

impl Picture {
    fn name(self) -> &'static str {
        if self == Self::Slice { "slices" } else { "volumes" }
    }

    /// The arrays, with their variables. VTK orders a symmetric tensor xx, yy, zz, xy, yz, xz.
    fn arrays(self) -> Vec<(&'static str, Vec<usize>)> {
        let tensor = |fields: [usize; 6]| [0, 3, 5, 1, 4, 2].map(|n| fields[n]).to_vec();
        let mut arrays = vec![
            ("lapse", vec![FIELD.lapse]),
            ("w", vec![FIELD.w]),
            ("k", vec![FIELD.k]),
            ("shift", FIELD.shift.into()),
        ];
        if self == Self::Volume {
            arrays.extend([("metric", tensor(FIELD.metric.0)), ("a", tensor(FIELD.a.0))]);
            arrays.extend([("connection", FIELD.connection.into()), ("theta", vec![FIELD.theta])]);
        }
        arrays
    }

    /// This rank's points in `region`, each as its place there and then its variables.
    fn cells(self, evolution: &Evolution, level: usize, region: Region) -> Result<(Vec<usize>, Vec<f32>)> {
        let wanted: Vec<usize> = self.arrays().into_iter().flat_map(|(_, fields)| fields).collect();
        let (mut places, mut values) = (vec![], vec![]);
        evolution.for_each_point(level, &region.into(), |index, fields| {
            let fields = fields.to_array();
            places.push(region.place_of(index));
            values.extend(wanted.iter().map(|&field| fields[field] as f32));
        })?;
        if self == Self::Slice {
            let cluster = evolution.cluster();
            return Ok((cluster.gather_lists(&places).concat(), cluster.gather_lists(&values).concat()));
        }
        Ok((places, values))
    }

    fn image(self, region: Region, (places, cells): (Vec<usize>, Vec<f32>), place: &str) -> Vec<u8> {
        let (arrays, [nx, ny, nz], mut cells) = (self.arrays(), region.size(), cells.into_iter());
        let mut values: Vec<Vec<f32>> =
            arrays.iter().map(|(_, fields)| vec![0.0; fields.len() * region.len()]).collect();
        for place in places {
            for ((_, fields), values) in arrays.iter().zip(&mut values) {
                values[place * fields.len()..][..fields.len()]
                    .iter_mut()
                    .zip(&mut cells)
                    .for_each(|(to, from)| *to = from);
            }
        }
        let extent = format!("0 {nx} 0 {ny} 0 {}", if self == Self::Slice { 0 } else { nz });
        let (mut head, mut data) = (String::new(), vec![]);
        for ((name, fields), values) in arrays.iter().zip(values) {
            let (components, offset) = (fields.len(), data.len());
            _ = writeln!(
                head,
                r#"<DataArray type="Float32" Name="{name}" NumberOfComponents="{components}" format="appended" offset="{offset}"/>"#
            );
            data.extend(
                (4 * values.len() as u64)
                    .to_le_bytes()
                    .into_iter()
                    .chain(values.iter().flat_map(|value| value.to_le_bytes())),
            );
        }
        let head = format!(
            "<VTKFile type=\"ImageData\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n\
             <ImageData WholeExtent=\"{extent}\" {place}>\n<Piece Extent=\"{extent}\">\n<CellData>\n{head}</CellData>\n</Piece>\n\
             </ImageData>\n<AppendedData encoding=\"raw\">_"
        );
        [head.as_bytes(), &data, b"</AppendedData>\n</VTKFile>\n"].concat()
    }

    /// Writes the last of the pictures at `times`, and the list of all of them, which ParaView opens. The root writes
    /// a slice, and each rank its own boxes of a volume.
    pub fn write(self, folder: &Path, evolution: &Evolution, times: &[f64]) -> Result<()> {
        let (grid, number, is_slice) = (&evolution.design().grid, times.len() - 1, self == Self::Slice);
        let images = folder.join(self.name()).join(format!("{number:04}"));
        std::fs::create_dir_all(&images).map_err(|cause| Error::writing(&images, cause))?;
        let flattened = |[x, y, z]: [f64; 3]| joined([x, y, if is_slice { 0.0 } else { z }], " ");
        let (origin, axes) = (flattened(grid.corner), if is_slice { "XY" } else { "XYZ" });
        let mut index = format!(
            "<VTKFile type=\"vtkOverlappingAMR\" version=\"1.1\">\n<vtkOverlappingAMR origin=\"{origin}\" grid_description=\"{axes}\">\n"
        );
        for (level, boxes) in evolution.boxes().iter().enumerate() {
            let (h, plane) = (grid.spacing_of(level), (grid.cells_to(level, [0.0; 3])[2] + 1e-6).floor() as i64);
            let flat = boxes.within(Region::EVERYWHERE.along(2, plane..plane + 1));
            let boxes = if is_slice {
                flat.iter().map(|region| (region, Rank::ROOT)).collect()
            } else {
                evolution.owners(level)
            };
            if boxes.is_empty() {
                break;
            }
            _ = writeln!(index, r#"<Block level="{level}" spacing="{h:?} {h:?} {h:?}">"#);
            for (n, (region, writer)) in boxes.into_iter().enumerate() {
                let corner = flattened(grid.position(level, region.start).map(|x| x - 0.5 * h));
                let cells = self.cells(evolution, level, region)?;
                if writer == evolution.cluster().rank() {
                    let image = self.image(region, cells, &format!(r#"Origin="{corner}" Spacing="{h:?} {h:?} {h:?}""#));
                    write_whole(&images.join(format!("{level}_{n}.vti")), |path| Ok(std::fs::write(path, image)?))?;
                }
                let Region { start, end } = if is_slice { region.along(2, 0..0) } else { region };
                let cells = [0, 1, 2].map(|i| format!("{} {}", start[i], end[i] - 1)).join(" ");
                _ = writeln!(index, r#"<DataSet index="{n}" amr_box="{cells}" file="{number:04}/{level}_{n}.vti"/>"#);
            }
            index += "</Block>\n";
        }
        evolution.cluster().barrier();
        if !evolution.cluster().is_root() {
            return Ok(());
        }
        write_text(&images.with_extension("vthb"), &(index + "</vtkOverlappingAMR>\n</VTKFile>\n"))?;
        let entry = |(n, time): (usize, &f64)| json!({ "name": format!("{}/{n:04}.vthb", self.name()), "time": time });
        let list =
            json!({ "file-series-version": "1.0", "files": times.iter().enumerate().map(entry).collect::<Vec<_>>() });
        write_text(&folder.join(format!("{}.vthb.series", self.name())), &format!("{list:#}\n"))
    }
}
