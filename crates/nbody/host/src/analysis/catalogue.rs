//! Groups as the `fof_subhalo_tab` files of GADGET-4.

use std::path::Path;

use job::Result;

use super::{Halo, Halos};
use crate::snapshot::{Conversion, Problem, Snapshot, hdf5, write_parameters};

impl Halos {
    fn write_file(&self, snapshot: &Snapshot, to: Conversion, path: &Path) -> std::result::Result<(), Problem> {
        let (file, from) = (hdf5::create(path)?, &snapshot.header);
        let ([header, _], [length, mass, velocity]) = (write_parameters(&file, from, &to)?, to.factors);
        let members: Vec<u32> = self.list.iter().flat_map(|halo| &halo.members).copied().collect();
        // yt knows subhalos by AREPO's name for them, and pynbody by GADGET-4's.
        for (name, count) in
            [("Ngroups", self.list.len()), ("Nids", members.len()), ("Nsubhalos", 0), ("Nsubgroups", 0)]
        {
            hdf5::write_numbers(
                &header,
                &[(&format!("{name}_ThisFile"), count as i64), (&format!("{name}_Total"), count as i64)],
            )?;
        }
        hdf5::write_numbers(&header, &[("NumFiles", 1_i32)])?;
        hdf5::write_numbers(&header, &[("LinkingDistance", self.linking_distance * length)])?;
        let (group, ids) = (file.create_group("Group")?, file.create_group("IDs")?);
        hdf5::write_numbers(&group, &[("NTask", 1_i32)])?;
        file.create_group("Subhalo")?;
        hdf5::write(&ids, "ID", 0..members.len(), 1, |places| {
            Ok(members[places].iter().map(|&i| snapshot.ids.at(i as usize)).collect())
        })?;

        let (all, types) = (0..self.list.len(), from.counts.len());
        let of_type = |halo: &Halo, kind: usize| {
            let range = from.range(kind);
            let [start, end] =
                [range.start, range.end].map(|end| halo.members.partition_point(|&i| (i as usize) < end));
            halo.members[start..end].to_vec()
        };
        let lengths: Vec<i64> =
            self.list.iter().flat_map(|halo| (0..types).map(|kind| of_type(halo, kind).len() as i64)).collect();
        let mut offsets = vec![0; lengths.len()];
        (types..lengths.len()).for_each(|n| offsets[n] = offsets[n - types] + lengths[n - types]);
        let totals: Vec<i64> = self.lengths().into_iter().map(|length| length as i64).collect();
        let (none, first) = (vec![0; all.len()], vec![-1; all.len()]);
        for (name, width, values) in [
            ("GroupLen", 1, &totals),
            ("GroupLenType", types, &lengths),
            ("GroupOffsetType", types, &offsets),
            ("GroupNsubs", 1, &none),
            ("GroupFirstSub", 1, &first),
        ] {
            hdf5::write(&group, name, all.clone(), width, |rows| {
                Ok(values[width * rows.start..width * rows.end].to_vec())
            })?;
        }
        let write = |name: &str, width: usize, row: &dyn Fn(&Halo) -> Vec<f64>| {
            hdf5::write(&group, name, all.clone(), width, |rows| Ok(self.list[rows].iter().flat_map(row).collect()))
                .map(drop)
        };
        let mass_of = |members: Vec<u32>| members.iter().map(|&i| snapshot.masses.at(i as usize)).sum::<f64>() * mass;
        write("GroupMass", 1, &|halo| vec![halo.mass * mass])?;
        write("GroupMassType", types, &|halo| (0..types).map(|kind| mass_of(of_type(halo, kind))).collect())?;
        write("GroupPos", 3, &|halo| to.position(from, halo.position).into())?;
        write("GroupCM", 3, &|halo| to.position(from, halo.centre_of_mass).into())?;
        write("GroupVel", 3, &|halo| to.gadget_velocity(from, halo.velocity).into())?;
        write("GroupVmax", 1, &|halo| vec![halo.vmax * velocity])?;
        write("GroupVmaxRad", 1, &|halo| vec![halo.vmax_radius * length])?;
        if from.cosmology.is_some() {
            write("Group_M_Crit200", 1, &|halo| vec![halo.m200c * mass])?;
            write("Group_R_Crit200", 1, &|halo| vec![halo.r200c * length])?;
        }
        Ok(file.close()?)
    }

    /// Writes the catalogue in the units of an HDF5 snapshot, as pynbody expects it.
    pub fn write(&self, snapshot: &Snapshot, path: &Path) -> Result<()> {
        job::write_whole(path, |partial| self.write_file(snapshot, Conversion::for_hdf5(&snapshot.header), partial))
    }

    /// Writes the catalogue of `name.hdf5` as yt expects it: to `name.0.hdf5`, and in Mpc/h.
    pub fn write_for_yt(&self, snapshot: &Snapshot, path: &Path) -> Result<()> {
        let mut to = Conversion::for_hdf5(&snapshot.header);
        if snapshot.header.units.scale.is_some() {
            (to.scale[0], to.factors[0]) = (1e3 * to.scale[0], 1e-3 * to.factors[0]);
        }
        job::write_whole(&path.with_extension("0.hdf5"), |partial| self.write_file(snapshot, to, partial))
    }
}
