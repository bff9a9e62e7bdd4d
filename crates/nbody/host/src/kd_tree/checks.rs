//! A GPU's trees against the CPU's.

use device::Device;
use device::verify::{Check, Result};

use super::{Among, Topology};
use crate::gravity::Bodies;
use crate::initial::Sphere;
use crate::mesh::Cube;

/// The links of a tree, the bodies of each leaf in rising order, and the leaves of a few bodies.
fn tree(device: &Device, positions: &[[f64; 3]], subset: Option<&[u32]>, cube: Option<Cube>) -> Result<Vec<f64>> {
    let bodies = &Bodies::new(device, positions, &[1.0], &[0.0])?;
    let (among, mut topology) = (Among { bodies, subset, cube, centre: [0.0; 3], size: 256.0 }, Topology::default());
    let (mut room, mut order) = (device.zeros::<f32>(4 * among.count())?, device.zeros(among.count())?);
    topology.build_among(device, &among, 8, &mut room, &mut order)?;
    let few: Vec<u32> = (0..among.count() as u32).step_by(97).collect();
    let holding = if subset.is_none() { topology.holding(device, &topology.leaves(), &order, &few)? } else { vec![] };
    let mut order = order.read()?.into_owned();
    for leaf in topology.leaves().into_iter().map(|leaf| topology.links[leaf as usize]) {
        order[leaf.start as usize..][..leaf.count as usize].sort_unstable();
    }
    Ok(topology.links.iter().flat_map(|links| links.words()).chain(order).chain(holding).map(f64::from).collect())
}

/// The two builds share no code before the wide nodes, and must give the same tree.
pub fn checks() -> Vec<Check> {
    vec![Check::new("nbody: building trees", 0.0, |device| {
        let (sphere, cube) = (Sphere::Plummer.draw(3001, 5).0, Cube { corner: [-1.0, 0.0, 2.0], side: 3.0 });
        let some: Vec<u32> = (0..3001).rev().step_by(3).collect();
        // Each shell is a tenth of the one around it.
        let nested: Vec<_> = (0..).zip(&sphere[..900]).map(|(n, x)| x.map(|x| x * 0.1_f64.powi(n % 18))).collect();
        let trees = [
            tree(device, &sphere, None, None)?,
            tree(device, &sphere, Some(&some), Some(cube))?,
            tree(device, &sphere, Some(&some[..32]), None)?,
            tree(device, &sphere[..33], None, None)?,
            tree(device, &nested, None, None)?,
            // Any particles may share a leaf here, so only the links count.
            tree(device, &[[1.0; 3]; 200], None, None)?[..6 * 8].into(),
        ];
        Ok(trees.concat())
    })]
}
