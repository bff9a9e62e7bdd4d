//! What can go wrong on a device.

/// A failure of a device or of a kernel.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The device that was asked for does not exist here.
    #[error("{0}")]
    Unavailable(String),
    /// An allocation failed.
    #[error("{device} has no room for another {:.3} GB", *bytes as f64 / 1e9)]
    OutOfMemory {
        /// The device's name.
        device: String,
        /// The size asked for.
        bytes: usize,
    },
    /// A kernel tried to leave one of its arrays. This is a bug in the kernel or in its launch.
    #[error("the kernel `{kernel}` reached outside `{array}`")]
    OutOfBounds {
        /// The kernel's name.
        kernel: String,
        /// The argument's name.
        array: String,
    },
    /// A GPU compiler rejected a kernel.
    #[error("the kernel `{kernel}` did not compile:\n{log}")]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// What the compiler said.
        log: String,
    },
    /// A call to a GPU driver failed.
    #[error("{0}")]
    Driver(String),
}

/// The result of work on a device.
pub type Result<T> = std::result::Result<T, Error>;
