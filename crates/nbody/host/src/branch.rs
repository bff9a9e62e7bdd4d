//! Parts of trees on their way between ranks.

use std::ops::Range;

use bytemuck::Pod;
use cluster::Cluster;
use nbody_kernels::tree::Links;

use crate::kd_tree::Topology;

/// The top of a tree, down to the nodes that the receiver need not open. Those are *sealed*: they have neither children
/// nor particles.
#[derive(Clone)]
pub struct Branch<T> {
    links: Vec<[i32; 6]>,
    nodes: Vec<T>,
    particles: Vec<T>,
}

impl<T> Branch<T> {
    /// Nothing of a tree.
    pub fn empty() -> Self {
        Self { links: vec![], nodes: vec![], particles: vec![] }
    }
}

/// The branches that a rank has received, one after the other.
pub struct Grafts<T> {
    pub roots: Vec<i32>,
    /// They count nodes and particles as the receiver does.
    pub links: Vec<Links<i32>>,
    /// A record for each node.
    pub nodes: Vec<T>,
    /// A record for each particle of the leaves that are not sealed.
    pub particles: Vec<T>,
}

impl Topology {
    /// The most particles in a node of the *crown*: the nodes by which other ranks know where this one's particles are.
    /// Finer ones spare particles in messages, but every rank hears of all of them.
    pub fn crown_limit(&self, cluster: &Cluster) -> i32 {
        self.links.first().map_or(0, |root| root.count / (8192 / cluster.size() as i32).clamp(16, 256))
    }

    /// The nodes of the crown, in the order of their particles.
    pub fn crown(&self, cluster: &Cluster) -> Vec<i32> {
        self.highest_within(self.crown_limit(cluster))
    }

    /// The branch in which the nodes that `is_opened` names are open. `node` and `particles` append their records.
    pub fn branch<T>(
        &self,
        is_opened: impl Fn(usize) -> bool,
        mut node: impl FnMut(usize, &mut Vec<T>),
        mut particles: impl FnMut(Range<usize>, &mut Vec<T>),
    ) -> Branch<T> {
        let mut branch = Branch::empty();
        // Each node in the queue has the parent and the follower that it will have in the branch.
        let (mut queue, mut start) = (Vec::from_iter(self.links.first().map(|_| (0, 0, 0))), 0);
        while let Some(&(own, parent, next)) = queue.get(branch.links.len()) {
            let (old, number, first_child) = (self.links[own], branch.links.len() as i32, queue.len() as i32);
            let (count, children) = if is_opened(own) { (old.count, old.children) } else { (0, 0) };
            branch.links.push(Links { start, count, first_child, children, parent, next }.words());
            node(own, &mut branch.nodes);
            let follower = |k: i32| if k + 1 < children { first_child + k + 1 } else { next };
            queue.extend((0..children).map(|k| ((old.first_child + k) as usize, number, follower(k))));
            if children == 0 {
                particles(old.start as usize..(old.start + count) as usize, &mut branch.particles);
                start += count;
            }
        }
        branch
    }
}

impl<T: Pod> Grafts<T> {
    /// Sends each rank its branch. What arrives is numbered from `first_node` on, and its particles from what
    /// `first_particle` makes of the number of its nodes.
    pub fn exchange(
        cluster: &Cluster,
        branches: Vec<Branch<T>>,
        first_node: usize,
        first_particle: impl FnOnce(usize) -> usize,
    ) -> Self {
        let (all_links, (nodes, particles)): (Vec<_>, (Vec<_>, Vec<_>)) =
            branches.into_iter().map(|branch| (branch.links, (branch.nodes, branch.particles))).unzip();
        let (all_links, mut roots, mut links) = (cluster.all_to_all(all_links), vec![], vec![]);
        let mut start = first_particle(all_links.iter().map(Vec::len).sum()) as i32;
        for branch in all_links.into_iter().filter(|branch| !branch.is_empty()) {
            let root = (first_node + links.len()) as i32;
            roots.push(root);
            for [_, count, first_child, children, parent, next] in branch {
                let (first_child, parent, next) =
                    (root + first_child, root + parent, if next > 0 { root + next } else { 0 });
                links.push(Links { start, count, first_child, children, parent, next });
                start += if children == 0 { count } else { 0 };
            }
        }
        Self {
            roots,
            links,
            nodes: cluster.all_to_all(nodes).concat(),
            particles: cluster.all_to_all(particles).concat(),
        }
    }
}
