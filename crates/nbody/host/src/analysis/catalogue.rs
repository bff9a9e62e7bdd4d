//! Groups as the `fof_subhalo_tab` files of GADGET-4.

use std::path::Path;

use job::Result;

use super::{Halo, Halos};
use crate::ranks::Relay;
use crate::snapshot::{Conversion, Header, Order, Portion, Problem, hdf5, write_parameters};

impl Halos {
    fn write_file(
        &self,
        from: &Header,
        to: Conversion,
        members: &Relay<u64>,
        path: &Path,
    ) -> std::result::Result<(), Problem> {
        let file = hdf5::create(path)?;
        let ([header, _], [length, mass, velocity]) = (write_parameters(&file, from, &to)?, to.factors);
        let count = self.lengths().iter().sum();
        // yt knows subhalos by AREPO's name for them, and pynbody by GADGET-4's.
        for (name, count) in [("Ngroups", self.list.len()), ("Nids", count), ("Nsubhalos", 0), ("Nsubgroups", 0)] {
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
        hdf5::write(&ids, "ID", count, 1, |places| members.fetch(places))?;

        let (all, types) = (self.list.len(), from.counts.len());
        let lengths: Vec<i64> =
            self.list.iter().flat_map(|halo| &halo.by_type).map(|&(count, _)| count as i64).collect();
        let mut offsets = vec![0; lengths.len()];
        (types..lengths.len()).for_each(|n| offsets[n] = offsets[n - types] + lengths[n - types]);
        let totals: Vec<i64> = self.lengths().into_iter().map(|length| length as i64).collect();
        let (none, first) = (vec![0; all], vec![-1; all]);
        for (name, width, values) in [
            ("GroupLen", 1, &totals),
            ("GroupLenType", types, &lengths),
            ("GroupOffsetType", types, &offsets),
            ("GroupNsubs", 1, &none),
            ("GroupFirstSub", 1, &first),
        ] {
            hdf5::write(&group, name, all, width, |rows| values[width * rows.start..width * rows.end].to_vec())?;
        }
        let write = |name: &str, width: usize, row: &dyn Fn(&Halo) -> Vec<f64>| {
            hdf5::write(&group, name, all, width, |rows| self.list[rows].iter().flat_map(row).collect())
        };
        write("GroupMass", 1, &|halo| vec![halo.mass * mass])?;
        write("GroupMassType", types, &|halo| halo.by_type.iter().map(|&(_, own)| own * mass).collect())?;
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

    /// Has the root write the file, while the other ranks hand it their members.
    fn write_as(&self, Portion { cluster, own, .. }: &Portion, to: Conversion, path: &Path) -> Result<()> {
        let mut order = Order::default();
        self.own().for_each(|halo| order.extend(halo.starts[halo.starts.len() - 1], halo.members.iter().copied()));
        let members =
            Relay { cluster, own: &|places| order.within(places).map(|(place, i)| (place, own.ids.at(i))).unzip() };
        if cluster.is_root() {
            job::write_whole(path, |partial| self.write_file(&own.header, to, &members, partial))?;
        }
        members.finish();
        Ok(())
    }

    /// Writes the catalogue in the units of an HDF5 snapshot, as pynbody expects it.
    pub fn write(&self, portion: &Portion, path: &Path) -> Result<()> {
        self.write_as(portion, Conversion::for_hdf5(&portion.own.header), path)
    }

    /// Writes the catalogue of `name.hdf5` as yt expects it: to `name.0.hdf5`, and in Mpc/h.
    pub fn write_for_yt(&self, portion: &Portion, path: &Path) -> Result<()> {
        let mut to = Conversion::for_hdf5(&portion.own.header);
        if portion.own.header.units.scale.is_some() {
            (to.scale[0], to.factors[0]) = (1e3 * to.scale[0], 1e-3 * to.factors[0]);
        }
        self.write_as(portion, to, &path.with_extension("0.hdf5"))
    }
}
