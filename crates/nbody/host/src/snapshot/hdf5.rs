//! What snapshots, catalogues and images need of the HDF5 library.

use std::ops::Range;
use std::path::Path;

use rust_hdf5::{DatatypeMessage, H5Type, ReadNumeric};
pub use rust_hdf5::{H5Dataset as Dataset, H5File as File, H5Group as Group};

use super::Problem;

/// The rows that are written at a time.
pub const ROWS: usize = 1 << 15;

/// Opens a file without locking it, which cluster file systems often refuse.
pub fn open(path: &Path) -> Result<File, Problem> {
    Ok(File::options().no_locking().open(path)?)
}

/// Creates a file in the same way.
pub fn create(path: &Path) -> Result<File, Problem> {
    Ok(File::options().no_locking().create(path)?)
}

/// The attributes of some groups, of which the first that has a name counts.
pub struct Attributes(Vec<Group>);

impl Attributes {
    /// Those of the groups with these names that exist.
    pub fn of(file: &File, groups: &[&str]) -> Self {
        Self(groups.iter().filter_map(|name| file.root_group().group(name).ok()).collect())
    }

    /// The numbers under a name. The blanks in names vary between versions of SWIFT, so they do not count.
    pub fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        let is_wanted = |other: &String| other.split_whitespace().eq(name.split_whitespace());
        let attribute =
            self.0.iter().find_map(|group| group.attr(&group.attr_names().ok()?.into_iter().find(is_wanted)?).ok())?;
        let integers = || Some(attribute.read_numeric_as::<i64>().ok()?.into_iter().map(|n| n as f64).collect());
        attribute.read_numeric_as::<f64>().ok().or_else(integers)
    }

    /// The first of them.
    pub fn number(&self, name: &str) -> Option<f64> {
        self.numbers(name)?.first().copied()
    }

    /// The same, if it is finite and above 0.
    pub fn positive(&self, name: &str) -> Option<f64> {
        self.number(name).filter(|x| x.is_finite() && *x > 0.0)
    }
}

/// Some `rows` of a dataset that must have this shape.
pub fn read<T: ReadNumeric>(file: &File, name: &str, shape: &[u64], rows: Range<usize>) -> Result<Vec<T>, Problem> {
    let dataset = file.dataset(name).map_err(|_| format!("it has no dataset {name}"))?;
    let (corner, size) = ([rows.start as u64, 0], [&[rows.len() as u64], &shape[1..]].concat());
    match dataset.shape()? {
        found if found != shape => {
            Err(format!("{name} has the shape {found:?}, but the header promises {shape:?}").into())
        }
        _ if rows.is_empty() => Ok(vec![]),
        _ => Ok(dataset
            .read_numeric_slice_as(&corner[..shape.len()], &size)
            .map_err(|cause| format!("{name}: {cause}"))?),
    }
}

/// A dataset whose rows of `width` numbers are written a few at a time.
pub struct Rows {
    pub dataset: Dataset,
    width: usize,
}

impl Rows {
    pub fn create<T: H5Type>(group: &Group, name: &str, count: usize, width: usize) -> Result<Self, Problem> {
        let shape = &[count as u64, width as u64][..width.min(2)];
        Ok(Self { dataset: group.new_dataset::<T>().shape(shape).create(name)?, width })
    }

    /// Writes the rows from number `first` on.
    pub fn write<T: H5Type>(&self, first: usize, numbers: &[T]) -> Result<(), Problem> {
        let (corner, size) = ([first as u64, 0], [(numbers.len() / self.width) as u64, self.width as u64]);
        Ok(self.dataset.write_slice(&corner[..self.width.min(2)], &size[..self.width.min(2)], numbers)?)
    }
}

/// Writes a dataset of `count` rows with `width` numbers. `rows` gives those of a part of them.
pub fn write<T: H5Type>(
    group: &Group,
    name: &str,
    count: usize,
    width: usize,
    rows: impl Fn(Range<usize>) -> Vec<T>,
) -> Result<(), Problem> {
    let all = Rows::create::<T>(group, name, count, width)?;
    (0..count).step_by(ROWS).try_for_each(|first| all.write(first, &rows(first..count.min(first + ROWS))))
}

/// Writes numbers as attributes.
pub fn write_numbers<T: H5Type>(group: &Group, numbers: &[(&str, T)]) -> Result<(), Problem> {
    Ok(numbers.iter().try_for_each(|(name, value)| group.set_attr_numeric(name, value))?)
}

/// Writes text as an attribute of fixed length, since yt cannot read the other kind.
pub fn write_text(group: &Group, name: &str, text: &str) -> Result<(), Problem> {
    let bytes = format!("{text}\0").into_bytes();
    Ok(group.set_attr_typed(name, DatatypeMessage::fixed_string(bytes.len() as u32), bytes)?)
}
