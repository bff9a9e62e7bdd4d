//! The little of HDF5 that waveforms need. This is the solver's only module that knows the library.

use std::path::Path;

use rust_hdf5::{DatatypeMessage, H5File, H5Group};

/// An attribute or a member of a group.
pub(super) enum Node {
    Real(f64),
    Integer(i64),
    Text(String),
    /// A dataset with its shape.
    Array(Vec<u64>, Vec<f64>),
    Group(Tree),
}

/// A group, or a whole file.
#[derive(Default)]
pub(super) struct Tree(Vec<(String, Node)>);

impl<Name: Into<String>> FromIterator<(Name, Node)> for Tree {
    fn from_iter<I: IntoIterator<Item = (Name, Node)>>(nodes: I) -> Self {
        Self(nodes.into_iter().map(|(name, node)| (name.into(), node)).collect())
    }
}

impl Node {
    /// A dataset with a row for each time: the time, and a real and an imaginary part.
    pub fn rows(rows: impl IntoIterator<Item = (f64, num_complex::Complex64)>) -> Self {
        let values: Vec<f64> = rows.into_iter().flat_map(|(time, value)| [time, value.re, value.im]).collect();
        Self::Array(vec![values.len() as u64 / 3, 3], values)
    }
}

impl Tree {
    pub fn add(&mut self, name: impl Into<String>, node: Node) {
        self.0.push((name.into(), node));
    }

    fn fill(&self, group: &H5Group) -> Result<(), Box<dyn std::error::Error>> {
        for (name, node) in &self.0 {
            match node {
                Node::Real(value) => group.set_attr_numeric(name, value)?,
                Node::Integer(value) => group.set_attr_numeric(name, value)?,
                Node::Text(text) => group.set_attr_typed(
                    name,
                    DatatypeMessage::fixed_string(text.len() as u32 + 1),
                    [text.as_bytes(), &[0]].concat(),
                )?,
                Node::Array(shape, values) => {
                    group.new_dataset::<f64>().shape(&shape[..]).create(name)?.write_raw(values)?
                }
                Node::Group(tree) => tree.fill(&group.create_group(name)?)?,
            }
        }
        Ok(())
    }

    /// Writes the file, whole or not at all.
    pub fn write(&self, path: &Path) -> job::Result<()> {
        job::write_whole(path, |partial| {
            let file = H5File::options().no_locking().create(partial)?;
            self.fill(&file.root_group())?;
            Ok(file.close()?)
        })
    }
}
