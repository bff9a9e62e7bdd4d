//! The short range on a card, for particles that live on the host. The card holds two *domains* at a time: each is a
//! node of the tree, with all that lies in its range.
//!
//! The errors of a leaf are measured against its whole force, of which the host is still computing the long range. So
//! the card first takes every leaf once, and then again those whose errors have turned out too large.

use std::array::from_fn;

use device::{Buffer, Device};
use job::Result;
use nbody_kernels::short_range::{CELL_WORDS, Outline, PROXIES, Packing, Reaches, relink};
use nbody_kernels::tree::Links;

use super::short_range::{Law, Report, ShortRange, Sources, Task};
use crate::gravity::{Force, Forces};

/// The bytes of a card that one particle of a domain may count on, for itself and for its neighbours.
const BYTES: u64 = 2000;

/// More particles in a domain would keep no card busier.
const LARGEST_DOMAIN: usize = 1 << 22;

/// The leaves whose forces the host looks at together.
const BATCH: usize = 4096;

/// A card that does the short range.
#[derive(Clone)]
pub(crate) struct Card {
    device: Device,
    /// The most particles in a domain.
    domain: usize,
}

impl Card {
    pub fn new(device: &Device, domain: Option<usize>) -> Self {
        let fitting = device.memory().map_or(LARGEST_DOMAIN, |bytes| LARGEST_DOMAIN.min((bytes / BYTES) as usize));
        Self { device: device.clone(), domain: domain.unwrap_or(fitting) }
    }
}

/// What a domain needs of the trees, as trees of its own. Nodes beyond its range are sealed.
#[derive(Default)]
struct Excerpt {
    cells: Vec<i32>,
    /// Where the particles are in the whole, and where the nodes are.
    particles: Vec<usize>,
    nodes: Vec<i32>,
}

impl Excerpt {
    fn new(cells: &[[i32; CELL_WORDS]], roots: &[i32], domain: i32, tick: f32) -> Self {
        let (domain, mut parents) = (Outline::of(&cells[domain as usize]), vec![0; roots.len()]);
        let mut excerpt = Self { nodes: roots.into(), ..Self::default() };
        let mut number = 0;
        while let Some(&node) = excerpt.nodes.get(number) {
            let (mut cell, outline) = (cells[node as usize], Outline::of(&cells[node as usize]));
            let (count, children) =
                if domain.reaches(&outline, tick) { (outline.count, outline.children) } else { (0, 0) };
            let [start, first_child] = [excerpt.particles.len(), excerpt.nodes.len()].map(|n| n as i32);
            relink(&mut cell, Links { start, count, first_child, children, parent: parents[number], next: 0 });
            excerpt.cells.extend(cell);
            excerpt.nodes.extend(outline.first..outline.first + children);
            parents.resize(excerpt.nodes.len(), number as i32);
            excerpt.particles.extend((outline.first as usize..).take(if children == 0 { count as usize } else { 0 }));
            number += 1;
        }
        excerpt
    }
}

/// A domain that the card is working on.
struct Launched {
    bodies: Vec<usize>,
    forces: Forces,
    reports: Buffer<f32>,
    /// Freeing these would wait for the card.
    _inputs: ([Buffer<i32>; 3], Buffer<f32>, Forces),
}

impl ShortRange {
    /// The bodies of a leaf.
    fn bodies_in<'a>(&self, order: &'a [i32], leaf: i32) -> impl Iterator<Item = usize> + use<'a> {
        let Links { start, count, .. } = self.topology.links[leaf as usize];
        order[start as usize..][..count as usize].iter().map(|&body| body as usize)
    }

    fn launch(
        &self,
        card: &Device,
        law: &Law,
        task: &Task,
        domain: i32,
        [leaves, roots]: [&[i32]; 2],
    ) -> Result<Launched> {
        let (cells, points, reaches, order) =
            (self.cells.read()?, self.points.read()?, self.reaches.read()?, self.order.read()?);
        let (Packing { count, tick, .. }, varies) = (self.packing(task), task.request.sources.softening_varies());
        let Excerpt { cells, particles, nodes } = Excerpt::new(cells.as_chunks().0, roots, domain, tick);
        let proxies = nodes.iter().flat_map(|&node| (count as usize + PROXIES * node as usize..).take(PROXIES));
        let places: Vec<usize> = particles.iter().copied().chain(proxies).collect();
        let (mut own, mut bodies, mut targets) = (vec![], vec![], vec![0; particles.len()]);
        let mut numbers: Vec<(i32, usize)> = nodes.iter().copied().zip(0..).collect();
        numbers.sort_unstable();
        for &leaf in leaves {
            let number = numbers[numbers.partition_point(|&(node, _)| node < leaf)].1;
            own.push(number as i32);
            for (target, body) in targets[Outline::of(&cells[number * CELL_WORDS..]).first as usize..]
                .iter_mut()
                .zip(self.bodies_in(&order, leaf))
            {
                *target = bodies.len() as i32;
                bodies.push(body);
            }
        }

        let words: [Vec<i32>; 4] = from_fn(|k| places.iter().map(|place| points[k * self.stride + place]).collect());
        let reaches: Vec<f32> =
            if varies { places.iter().map(|&place| reaches[place]).collect() } else { vec![reaches[0]] };
        let (arrays, reaches) =
            ([card.upload(&cells)?, card.upload(&words.concat())?, card.upload(&targets)?], card.upload(&reaches)?);
        let [mut long_range, mut forces] =
            [Forces::zeros(card, bodies.len(), false)?, Forces::zeros(card, bodies.len(), false)?];
        if let Some(known) = task.long_range {
            long_range.put(card, 0..bodies.len(), &known.pick(bodies.iter().copied())?)?;
        }
        let sources = Sources {
            cells: &arrays[0],
            packing: Packing { count: particles.len() as i64, stride: places.len() as i64, tick },
            points: &arrays[1],
            reaches: Reaches { values: &reaches, stride: varies.into() },
            order: &arrays[2],
            long_range: &long_range,
        };
        let (task, roots) = (Task { includes_long_range: false, ..*task }, Vec::from_iter(0..roots.len() as i32));
        let reports = law.launch(card, &task, sources, [&own, &roots], &mut forces)?;
        Ok(Launched { bodies, forces, reports, _inputs: (arrays, reaches, long_range) })
    }

    /// Takes `leaves` through the card. It works on one domain while the next is cut out.
    pub(super) fn stream(
        &self,
        card: &Card,
        task: &Task,
        [mut leaves, roots]: [&[i32]; 2],
        forces: &mut Forces,
    ) -> Result<Vec<Report>> {
        let (law, links, mut reports) = (Law::new(&card.device, task.design)?, &self.topology.links, vec![]);
        let mut finish = |launched: Option<Launched>| {
            let Some(Launched { bodies, forces: found, reports: own, .. }) = &launched else { return Ok(()) };
            reports.extend_from_slice(bytemuck::cast_slice(&own.read()?));
            forces.put(&Device::cpu(), bodies.iter().copied(), &found.read()?)
        };
        let mut before = None;
        for domain in self.topology.highest_within(card.domain.min(i32::MAX as usize) as i32) {
            let Links { start, count, .. } = links[domain as usize];
            let inside = leaves.partition_point(|&leaf| links[leaf as usize].start < start + count);
            if let Some(own) = leaves.split_off(..inside).filter(|own| !own.is_empty()) {
                finish(before.replace(self.launch(&card.device, &law, task, domain, [own, roots])?))?;
            }
        }
        finish(before).map(|()| reports)
    }

    /// Finishes the forces in `leaves`, which have been [streamed](Self::stream) once with no long range.
    pub(super) fn settle(
        &self,
        card: &Card,
        task: &Task,
        [leaves, roots]: [&[i32]; 2],
        reports: &mut [Report],
        forces: &mut Forces,
    ) -> Result<()> {
        let (order, long_range) = (self.order.read()?, task.long_range.expect("the long range is known by now"));
        let whole = |forces: &Forces, leaves: &[i32]| -> Result<(Vec<usize>, Vec<Force>)> {
            let bodies: Vec<usize> = leaves.iter().flat_map(|&leaf| self.bodies_in(&order, leaf)).collect();
            let [short, long] = [forces, long_range].map(|part| part.pick(bodies.iter().copied()));
            Ok((bodies, short?.into_iter().zip(long?).map(|(short, long)| short.plus(1.0, long)).collect()))
        };
        let (allowed, mut failed) = (f64::from(task.shares()[1]) * task.range() / task.potential_unit(), vec![]);
        for (first, batch) in (0..).step_by(BATCH).zip(leaves.chunks(BATCH)) {
            let mut sizes =
                whole(forces, batch)?.1.into_iter().map(|force| force.acceleration.iter().map(|a| a * a).sum::<f64>());
            for (n, &leaf) in (first..).zip(batch) {
                let least = sizes
                    .by_ref()
                    .take(self.topology.links[leaf as usize].count as usize)
                    .fold(f64::INFINITY, f64::min);
                failed.extend((f64::from(reports[n].error) > allowed * least.sqrt()).then_some((n, leaf)));
            }
        }
        let (places, again): (Vec<usize>, Vec<i32>) = failed.into_iter().unzip();
        places
            .into_iter()
            .zip(self.stream(card, task, [&again, roots], forces)?)
            .for_each(|(n, report)| reports[n] = report);
        for batch in leaves.chunks(BATCH).filter(|_| task.includes_long_range) {
            let (bodies, whole) = whole(forces, batch)?;
            forces.put(&Device::cpu(), bodies.into_iter(), &whole)?;
        }
        Ok(())
    }
}
