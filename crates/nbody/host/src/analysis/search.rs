//! A tree for finding the neighbours of points and of boxes.

use std::array::from_fn;
use std::ops::Range;

use cluster::Cluster;
use rayon::prelude::*;

use super::{norm2, separation};
use crate::gravity::Span;
use crate::kd_tree::{Points, Topology};
use crate::mesh::Cube;

/// A box, by its centre and half its sides.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Bounds {
    centre: [f64; 3],
    half: [f64; 3],
}

impl Bounds {
    pub fn point(centre: [f64; 3]) -> Self {
        Self { centre, half: [0.0; 3] }
    }

    fn around(span: Span) -> Self {
        // The margin covers the rounding of the centre.
        let half = from_fn(|k| 0.5 * (span.high[k] - span.low[k]) + 1e-15 * span.low[k].abs().max(span.high[k].abs()));
        Self { centre: from_fn(|k| 0.5 * (span.low[k] + span.high[k])), half }
    }
}

/// Particles sorted into a tree. Each has a *place* in its order.
pub(super) struct Search<'a> {
    pub box_size: Option<f64>,
    positions: &'a [[f64; 3]],
    /// The particle at each place.
    order: Vec<i32>,
    topology: Topology,
    pub bounds: Vec<Bounds>,
}

impl<'a> Search<'a> {
    pub fn new(positions: &'a [[f64; 3]], box_size: Option<f64>) -> Self {
        let (count, span) = (positions.len(), Span::of(positions));
        let position =
            |i: u32| box_size.map_or(positions[i as usize], |side| Cube::new(side).wrapped(positions[i as usize]));
        let size = box_size.unwrap_or(span.extent().max(f64::MIN_POSITIVE));
        let points = Points {
            count,
            index: |n| n as u32,
            position,
            centre: if count > 0 { position(0) } else { [0.0; 3] },
            size,
        };
        let (mut topology, mut order) = (Topology::default(), vec![0; count]);
        topology.build(&points, 4, &mut vec![0.0; 4 * count], &mut order);

        let of_leaf = |links: &nbody_kernels::tree::Links<i32>| {
            let members = &order[links.start as usize..][..if links.children == 0 { links.count as usize } else { 0 }];
            members.iter().fold(Span::EMPTY, |span, &i| span.with(position(i as u32)))
        };
        let mut spans: Vec<Span> = topology.links.par_iter().map(of_leaf).collect();
        for (node, links) in topology.links.iter().enumerate().skip(1).rev() {
            spans[links.parent as usize] = spans[links.parent as usize].join(spans[node]);
        }
        Self { box_size, positions, order, topology, bounds: spans.into_iter().map(Bounds::around).collect() }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// For each other rank, boxes that hold all its particles.
    pub fn crowns(&self, cluster: &Cluster) -> Vec<Vec<Bounds>> {
        let own: Vec<Bounds> = self.topology.crown(cluster).iter().map(|&node| self.bounds[node as usize]).collect();
        let mut crowns = cluster.gather_lists(&own);
        crowns[cluster.rank().0].clear();
        crowns
    }

    pub fn leaves(&self) -> Vec<usize> {
        self.topology.leaves().into_iter().map(|leaf| leaf as usize).collect()
    }

    /// The places of a node's particles.
    pub fn places(&self, node: usize) -> Range<usize> {
        let links = self.topology.links[node];
        links.start as usize..(links.start + links.count) as usize
    }

    /// The particle at a place.
    pub fn particle(&self, place: usize) -> usize {
        self.order[place] as usize
    }

    pub fn position(&self, place: usize) -> [f64; 3] {
        self.positions[self.particle(place)]
    }

    /// The squared distance between two boxes.
    pub fn gap2(&self, a: Bounds, b: Bounds) -> f64 {
        let between = separation(self.box_size, a.centre, b.centre);
        norm2(from_fn(|k| (between[k].abs() - a.half[k] - b.half[k]).max(0.0)))
    }

    /// Visits the leaves within `radius` of a box that have a place from `first` on.
    pub fn for_leaves_near(&self, bounds: Bounds, radius: f64, first: usize, mut visit: impl FnMut(usize)) {
        let mut node = 0;
        while let Some(&links) = self.topology.links.get(node) {
            let is_near = self.places(node).end > first && self.gap2(bounds, self.bounds[node]) <= radius * radius;
            if is_near && links.children == 0 {
                visit(node);
            }
            node = if is_near && links.children > 0 { links.first_child } else { links.next } as usize;
            if node == 0 {
                break;
            }
        }
    }

    /// The particles within `radius` of a point, each with its distance.
    pub fn within(&self, centre: [f64; 3], radius: f64) -> Vec<(f64, usize)> {
        let mut found = vec![];
        self.for_leaves_near(Bounds::point(centre), radius, 0, |leaf| {
            let with_distance = |place: usize| {
                (norm2(separation(self.box_size, centre, self.position(place))).sqrt(), self.particle(place))
            };
            found.extend(self.places(leaf).map(with_distance).filter(|&(distance, _)| distance <= radius));
        });
        found
    }
}
