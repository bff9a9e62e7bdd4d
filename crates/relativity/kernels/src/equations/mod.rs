//! The physics. Nothing here knows of stencils or of memory.

pub mod adm;
pub mod bssn;
pub mod constraints;
pub mod gauge;
pub mod geometry;
pub mod horizon;
pub mod radiation;
pub mod weyl;
